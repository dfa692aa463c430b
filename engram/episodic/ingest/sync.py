"""Finds transcripts, and reads what is new in them."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from engram.core.paths import as_text
from engram.core.progress import Progress
from engram.core.redaction import redact, redact_path
from engram.core.settings import Settings
from engram.core.store import Store, listed
from engram.episodic import readers
from engram.episodic.events import Event, HostMessage, Unknown
from engram.episodic.ingest import host_scopes, rereading, unknown_shapes
from engram.episodic.ingest.locations import Place
from engram.episodic.ingest.recorder import CHARACTERS_AN_EVENT, Arrival, Recorder
from engram.episodic.ingest.rereading import Rereading
from engram.episodic.readers.source import Bookmark, NoTranscript, Problem, Source, Unreadable
from engram.episodic.work.actions import unknown_shape

# A batch bounds both the memory that a sync needs and the time for which it holds the write lock.
_CHARACTERS_A_BATCH = 3_000_000
_CHARACTERS_A_RUN = 400_000
_BYTES_A_RUN = 8_000_000  # It holds its calls' arguments, which may be far longer than their text.
_NAMED_FOR_A_SESSION = re.compile(r"[0-9a-f]{8}[^/]*\.jsonl\Z")


class _File(NamedTuple):
    size: int
    stamp: str  # Changes when the file does.
    is_expected: bool  # Whether to report it if this is no transcript.


class _Registered(NamedTuple):
    path: str
    source: int
    is_outdated: bool  # An earlier version of the readers read it.
    bookmark: Bookmark


class Sync:
    """One pass over files and folders. A file's bookmark moves in the transaction that stores its messages."""

    def __init__(self, store: Store, settings: Settings, data_dir: Path, scope: str, progress: Progress) -> None:
        self.problems: list[Problem] = []
        self.files: Counter[str] = Counter()  # Those that had something new, by host.
        self.recorder = Recorder(settings, scope)
        self._store = store
        self._own_file = store.path.stat()
        self._scope = scope
        self._progress = progress
        connected = host_scopes.of_connected_hosts(data_dir) | host_scopes.of_plugins(store)
        self._reserved_hosts = {host: own for host, own in connected.items() if own != scope}
        self._exclusions = listed([*settings.exclude_projects, *(f"host:{host}" for host in self._reserved_hosts)])
        self._bookmarks: dict[int, tuple[str, Bookmark]] = {}
        self._reread: list[Rereading] = []  # Of the files that ended in this batch.
        self._run: list[Arrival] = []  # Read, and not yet given to the recorder.
        self._characters = 0  # In the run.
        self._run_began = 0  # Among the bytes of all files.
        self._unknown = unknown_shapes.Tally()
        self._bytes_done = self._bytes_in_all = 0

    def run(self, places: Sequence[Place]) -> None:
        readable = [place for place in places if place.host not in self._reserved_hosts]
        if places and not readable:
            self.problems.append(Problem(str(places[0].path), None, self._why_not_read(str(places[0].host))))
        found = dict(file for place in readable for file in self._files(place))
        with self._store.read() as db:
            sql = "SELECT path, stamp FROM sources WHERE scope = ? AND exclusions = ? AND reader >= ?"
            stamps = dict(db.execute(sql, (self._scope, self._exclusions, readers.VERSION)))
            is_rereading = rereading.is_due(db, self._scope)
        changed = {
            path: file
            for path, file in found.items()
            if stamps.get(path) != file.stamp and stamps.get(redact_path(path, flattened=True)) != file.stamp
        }
        self._bytes_in_all = sum(file.size for file in changed.values())
        for it in self._register(list(changed)):
            may_repeat = it.is_outdated or (is_rereading and not it.bookmark.line)
            try:
                self._read(it, changed[it.path], Rereading(it.source) if may_repeat else None)
            except OSError as error:
                self._unreadable(error, it.path)
            self._bytes_done += changed[it.path].size
        if changed:
            self._commit(0)

    def _files(self, place: Place) -> Iterator[tuple[str, _File]]:
        """A parent's transcript comes before its subagents', and a project's folder before its subfolders'."""
        root = place.path.resolve()
        is_folder = root.is_dir()
        for path in self._walk(str(root), place) if is_folder else [str(root)]:
            try:
                status = os.stat(path)  # noqa: PTH116 (a Path for each file would double an idle sync's time)
            except OSError as error:
                self._unreadable(error)
                continue
            if not path.isascii() and as_text(path) != as_text(path).encode(errors="replace").decode():
                self.problems.append(Problem(ascii(path), None, "The name is not UTF-8: rename the file"))
            elif os.path.samestat(status, self._own_file):
                continue  # To open and close the store's file would release this process's locks on it.
            elif S_ISREG(status.st_mode):
                yield path, _File(status.st_size, _stamp(path, status), place.expects(path, is_folder))
            else:  # Opening a pipe would wait for ever, and it has no place for a bookmark.
                self.problems.append(Problem(path, None, "Not a regular file: save it to one first"))

    def _walk(self, root: str, place: Place) -> Iterator[str]:
        """People move a large folder to another disk, and leave a link. One that leads up or in a circle is passed."""
        seen = set()
        for folder, subfolders, names in os.walk(root, onerror=self._unreadable, followlinks=True):
            subfolders.sort()
            if os.path.islink(folder):  # noqa: PTH114
                target = Path(folder).resolve()
                if target in seen or target.is_relative_to(root) or Path(root).is_relative_to(target):
                    subfolders.clear()
                    continue
                seen.add(target)
            for name in sorted(names, key=lambda name: (name.startswith("agent-"), name)):
                path = f"{folder}{os.sep}{name}"
                is_lost_folder = place.host and "." not in name and not os.path.exists(path)  # noqa: PTH110
                if place.may_hold(name) or is_lost_folder:
                    yield path

    def _register(self, paths: list[str]) -> list[_Registered]:
        if not paths:
            return []
        rows = [(redact_path(path, flattened=True), self._scope, readers.VERSION, self._exclusions) for path in paths]
        with self._store.write() as db:
            db.executemany(
                "INSERT INTO sources (path, scope, reader, exclusions) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (path, scope) DO UPDATE SET exclusions = excluded.exclusions, reader = 0"
                " WHERE exclusions != excluded.exclusions",
                rows,
            )
            sql = (
                "SELECT id, reader < ?3, offset, line, fingerprint, context FROM sources WHERE path = ?1 AND scope = ?2"
            )
            sources = [db.execute(sql, row[:3]).fetchone() for row in rows]
        return [
            _Registered(path, source, is_outdated, Bookmark() if is_outdated else Bookmark(*bookmark))
            for path, (source, is_outdated, *bookmark) in zip(paths, sources, strict=True)
        ]

    def _read(self, registered: _Registered, file: _File, again: Rereading | None) -> None:
        from engram.episodic.readers.containers import transcripts_in  # Few commands read a file.

        hosts: set[str] = set()
        bookmark = registered.bookmark
        try:
            for host, source, events in transcripts_in(registered.path, bookmark, self.problems):
                if host in self._reserved_hosts:
                    raise Unreadable(self._why_not_read(host))
                if not hosts and not source.bookmark().line:
                    self._unknown.restart(registered.source)
                hosts.add(host)
                self._record(host, source, events, registered, again)
                bookmark = source.bookmark()
        except Unreadable as error:
            if isinstance(error, NoTranscript) and _NAMED_FOR_A_SESSION.search(registered.path):
                self._unknown.add(registered.source, "file format", "")
            if file.is_expected or not isinstance(error, NoTranscript):
                self.problems.append(Problem(registered.path, None, str(error)))
        self.files.update(hosts)
        self._bookmarks[registered.source] = file.stamp, bookmark
        self._reread += [again] if again else []

    def _record(
        self, host: str, source: Source, events: Iterator[Event], registered: _Registered, again: Rereading | None
    ) -> None:
        """Also counts what is unknown: events, calls whose work can't be read, and records that don't fit."""
        source.is_read_again = bool(again)
        for event in events:
            if type(event) is Unknown:
                self._unknown.add(registered.source, f"{host} {event.shape}", event.key or source.line)
                continue
            if type(event) is HostMessage and event.call and (shape := unknown_shape(event.call, event.files)):
                self._unknown.add(registered.source, f"{host} {shape}", event.key)
            self._run.append(Arrival(event, registered.source, source.line, again))
            self._characters += len(getattr(event, "text", "")) + CHARACTERS_AN_EVENT
            position = self._bytes_done + source.offset
            if self._characters < _CHARACTERS_A_RUN and abs(position - self._run_began) < _BYTES_A_RUN:
                continue
            self._run_began = position
            self._end_run()
            if self.recorder.pending_characters > _CHARACTERS_A_BATCH:
                if not registered.is_outdated:  # An interrupted re-reading must start over.
                    self._bookmarks[registered.source] = "", source.bookmark()
                self._commit(source.offset)
        for place in source.misfits:
            self._unknown.add(registered.source, f"{host} record with other fields", place)

    def _end_run(self) -> None:
        self.recorder.take(self._run)
        self._run, self._characters = [], 0

    def _commit(self, bytes_into_file: int) -> None:
        self._end_run()
        with self._store.write() as db:
            self.recorder.write(db)
            self._unknown.write(db)
            for again in self._reread:
                again.finish(db)
            db.executemany(
                "UPDATE sources SET (reader, stamp, offset, line, fingerprint, context) = (?, ?, ?, ?, ?, ?)"
                " WHERE id = ?",
                [
                    (readers.VERSION, stamp, *_without_secrets(bookmark), source)
                    for source, (stamp, bookmark) in self._bookmarks.items()
                ],
            )
        self._bookmarks, self._reread = {}, []
        self._progress("Reading", min(self._bytes_done + bytes_into_file, self._bytes_in_all), self._bytes_in_all)

    def _why_not_read(self, host: str) -> str:
        return f"Not read: {host} has the scope {self._reserved_hosts[host]!r} to itself. Sync it with that --scope"

    def _unreadable(self, error: OSError, path: str | None = None) -> None:
        self.problems.append(Problem(path or str(error.filename), None, f"Can't be read: {error.strerror or error}"))


def _without_secrets(bookmark: Bookmark) -> Bookmark:
    """A reader may have noted a folder with a secret in its name. Then the file is read from its start next time."""
    context = bookmark.context.decode()
    return bookmark if not context or redact(context) == context else Bookmark()


def _stamp(path: str, status: os.stat_result) -> str:
    stamp = f"{status.st_size}:{status.st_mtime_ns}"
    if not path.endswith((".jsonl", ".json")):
        with suppress(OSError):  # A database's newest rows are in the log beside it.
            log = os.stat(f"{path}-wal")  # noqa: PTH116
            stamp += f":{log.st_size}:{log.st_mtime_ns}"
    return stamp
