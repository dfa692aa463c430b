"""From the store into the vault's notes."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from engram.core.redaction import redact
from engram.core.store import IN_LISTED, listed
from engram.semantic import memories
from engram.semantic.model import Memory
from engram.vault import fields, names, notes, records, rendering
from engram.vault.fields import Fields
from engram.vault.folder import SET_ASIDE, ChangedMeanwhile, short_hash
from engram.vault.names import Folders, Links
from engram.vault.records import File
from engram.vault.run import Run


class _Existing(NamedTuple):
    path: str
    data: bytes
    note: notes.Note
    written: Fields  # As the file has them.
    said: Fields  # The same, redacted.
    is_plain: bool  # It holds nothing but what the store has had.


class _Write(NamedTuple):
    file: File  # As it will be.
    base: bytes | None = None  # Of a new revision.
    act: Callable[[], None] = lambda: None


def write_notes(run: Run, due: Sequence[str]) -> None:
    with run.store.read() as db:
        writer = _Writer(run, run.folders(db))
    for batch in run.batches("Writing notes", due):
        writer.write(batch)


class _Writer:
    def __init__(self, run: Run, folders: Folders) -> None:
        self.run, self.folders = run, folders
        self._names_in = cache(run.folder.names_in)

    def write(self, batch: Sequence[str]) -> None:
        run = self.run
        with run.store.read() as db:
            rows = [row for (row,) in db.execute(f"SELECT id FROM memories WHERE uid {IN_LISTED}", (listed(batch),))]
            loaded, files = memories.load(db, rows), records.of(db, batch)
            links = Links(db, self.folders).of_memories(rows)
        own, writes = {it.memory: it for it in files if it.is_note}, []
        gone = self._remove({it.id: it for it in loaded.values() if it.status == "deleted"}, files)
        for _, memory in sorted(loaded.items()):
            if memory.status != "deleted" and memory.id not in run.skipped:
                file = own.get(memory.id)
                with run.reporting((file and run.path_of(file)) or memory.id, memory.id):
                    writes.append(self._plan(memory, file, links[memory.id]))
        # Before the files: after a crash, what Engram did to a note must not be taken for a person's doing.
        with run.store.write() as db:
            records.keep_bases(db, ((it.file.memory, it.file.revision, it.base) for it in writes if it.base))
            records.record_moves(db, (it.file for it in writes if it.file.memory in own))
        done = []
        for write in writes:
            with run.reporting(run.path_of(write.file) or "", write.file.memory):
                write.act()
                done.append(write.file)
        with run.store.write() as db:
            records.drop(db, [*gone, *(own[it.memory] for it in done if it.memory in own)])
            records.keep(db, done)
            records.clear_due(db, set(batch) - run.skipped)

    def _plan(self, memory: Memory, file: File | None, links: list[str]) -> _Write:
        wanted, old = fields.of(memory, self.folders), self._existing(memory.id, file)
        said = old.said if old else {}
        changes = {name: it for name, it in wanted.items() if name not in fields.LOCATION and said.get(name) != it}
        path = self._path_for(memory, wanted, old if file else None)
        kept = File(short_hash(path), path, memory.id, True, "", 0, links=short_hash("\n".join(links)))
        if old:
            if file and path == old.path and not changes and _is_current(old.note, file, links):
                return _Write(file._replace(links=kept.links))
            kept, self.run.paths[kept.path_hash] = kept._replace(path=records.storable(path)), path
        base = fields.hashes(wanted | {"name": names.stem(path)})
        revision = fields.revision(base)
        if old and not old.is_plain:
            data = rendering.revised(old.note, memory.id, revision, changes, links)
            data = data.replace(b"\n", b"\r\n") if b"\r\n" in old.data else data
        else:
            data = rendering.fresh(memory.id, revision, wanted, links)
        act = partial(self._put, memory.id, path, data, old, changes)
        return _Write(kept._replace(revision=revision, digest=short_hash(data)), base, act)

    def _path_for(self, memory: Memory, wanted: Fields, old: _Existing | None) -> str:
        """A note keeps its folder and its name until the memory is moved or reworded in the store."""
        folder, name = self.folders.of(fields.home(memory)), wanted["name"]
        if old and old.said["folder"] == wanted["folder"]:
            folder = old.path.rpartition("/")[0]
        if old and _is_well_named(old, wanted):
            name = old.said["name"]
            if folder == old.path.rpartition("/")[0]:
                return old.path
        taken = self._names_in(folder)
        for file in f"{name}.md", f"{name} ({memory.id[:6]}).md", f"{name} ({memory.id}).md":
            path = f"{folder}/{file}".lstrip("/")
            if (old and names.folded(path) == names.folded(old.path)) or names.folded(file) not in taken:
                break
        taken.add(names.folded(file))
        return path

    def _put(self, memory_id: str, path: str, data: bytes, old: _Existing | None, changes: Fields) -> None:
        run = self.run
        if old and any(old.written.get(name) != old.said.get(name) for name in changes):
            aside = self._set_aside(memory_id, old.data)
            run.report.notes.append(f"{path}: it held secret or private text, so its earlier version is in {aside}.")
        if old and old.path != path:
            run.folder.move(old.path, path)
            run.has_moved = True
        run.folder.write(path, data, old and old.data, is_only_copy=bool(old and not old.is_plain))
        run.report.written += 1
        run.has_changed = True

    def _remove(self, deleted: dict[str, Memory], files: list[File]) -> list[File]:
        """Every file of an erased memory goes. Of one that was forgotten softly, only its own note."""
        run, gone = self.run, []
        for file in (it for it in files if it.memory in deleted):
            is_erased, path = not deleted[file.memory].content, run.path_of(file)
            if path and (is_erased or (file.is_note and file.memory not in run.skipped)):
                with run.reporting(path, file.memory):
                    if is_erased:
                        run.folder.remove(path)
                    else:
                        self._withdraw(file)
                    gone.append(file)
        run.report.removed += len(gone)
        run.has_changed |= bool(gone)
        run.has_moved |= bool(gone)
        return gone

    def _withdraw(self, file: File) -> None:
        """A note that holds anything of a person's waits for its memory to be restored."""
        folder, waiting = self.run.folder, _waiting(file.memory)
        if (old := self._existing(file.memory, file)) and not old.is_plain:
            if earlier := folder.read(waiting):
                self._set_aside(file.memory, earlier)
            folder.write(waiting, old.data, earlier, is_only_copy=True)
        if old:
            folder.remove(old.path, old.data)

    def _set_aside(self, memory_id: str, data: bytes) -> str:
        path = f"{SET_ASIDE}/{memory_id} {short_hash(data) % 16**8:08x}.md"
        self.run.folder.write(path, data, self.run.folder.read(path), is_only_copy=True)
        return path

    def _existing(self, memory_id: str, file: File | None) -> _Existing | None:
        if not file and f"{memory_id}.md" not in self._names_in(SET_ASIDE):
            return None
        path = self.run.path_of(file) if file else _waiting(memory_id)
        data = self.run.folder.read(path) if path else None
        if path is None or data is None or (file and short_hash(data) != file.digest):
            raise ChangedMeanwhile
        note = notes.parse(data, path)
        written = fields.read(note, path, self.folders)
        # A secret that a person typed stays in their note. One that Engram wrote there, under earlier rules, goes.
        is_unedited = note.text(fields.REVISION) == fields.revision(fields.hashes(written))
        said = written if is_unedited else fields.redacted(written)
        return _Existing(path, data, note, written, said, data == rendering.as_generated(note, said))


def _is_well_named(old: _Existing, wanted: Fields) -> bool:
    name = old.said["name"]
    fits_the_text = wanted["name"] in (name, fields.name_for(old.said.get("title"), old.said["content"]))
    return (fits_the_text or redact(name) == wanted["title"]) and not names.is_conflict_copy(old.path)


def _is_current(note: notes.Note, file: File, links: list[str]) -> bool:
    """An edited note keeps its revision, so that Engram doesn't write to a file that somebody is typing in."""
    has_links = list(filter(rendering.is_generated, rendering.links_in(note))) == links
    return has_links and (note.text(fields.ID), note.text(fields.REVISION)) == (file.memory, file.revision)


def _waiting(memory_id: str) -> str:
    return f"{SET_ASIDE}/{memory_id}.md"
