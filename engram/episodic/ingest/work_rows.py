"""Writes what a message did beside its text: its files, runs and refs, its branch and its conversation's remote."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from engram.core.index import chunks
from engram.core.paths import joined
from engram.core.redaction import redact, redact_path
from engram.core.store import IN_LISTED, Database, column, insert, listed, scalar
from engram.episodic.ingest.entries import Entry, was_declined
from engram.episodic.projects.repo_paths import RepoPaths
from engram.episodic.work import refs
from engram.episodic.work.actions import Run, Work

_redact_name = lru_cache(1024)(redact)
_IN_FOLDER = re.compile(r"(?:cd (.+?) && )?(.*)", re.S)


class WorkRows:
    """For one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._paths: dict[int, RepoPaths] = {}

    def write(self, messages: list[tuple[int, int, Entry]]) -> None:
        """Each is a message's row, its conversation's, and what it was read as."""
        for _, conversation, entry in messages:
            if entry.branch and (entry.work or entry.message.files):
                self.paths(conversation).branches.add(entry.branch)
        runs = []
        for row, conversation, entry in messages:
            if entry.remote:
                self._db.execute("UPDATE conversations SET remote = ? WHERE id = ?", (entry.remote, conversation))
            if entry.work and entry.work.runs:
                runs += [(row, self._stored(run, self.paths(conversation))) for run in entry.work.runs]
                self.set_remote(conversation, entry.work)
        self.add_runs(runs)
        # What the main checkout holds shows where a worktree's own name ends.
        for in_worktree in False, True:
            some = [
                it for it in messages if it[2].message.files and in_worktree == ("trees/" in it[2].message.files[0])
            ]
            insert(self._db, "touched_files", [file for it in some for file in self._touched(*it)])
        self.add_refs((row, *ref) for row, _, entry in messages for ref in _refs(entry))
        self.add_refs((row, "merge", name) for row, _, it in messages if it.work for name in it.work.merges)

    def clear(self, messages: list[int]) -> None:
        for table in "touched_files", "runs", "work_refs":
            self._db.execute(f"DELETE FROM {table} WHERE message {IN_LISTED}", (listed(messages),))

    def add_runs(self, runs: Iterable[tuple[int, Run]]) -> None:
        """Each after its message's row. Of a command that a call repeats, the last counts."""
        found = {(row, f"cd {it.folder} && {it.command}" if it.folder else it.command): it for row, it in runs}
        insert(self._db, "runs", [(*key, it.worked, int(it.is_checked)) for key, it in found.items()])

    def take_runs(self, message: int) -> list[Run]:
        """Remove them, to be added again with their outcome."""
        rows = self._db.execute("DELETE FROM runs WHERE message = ? RETURNING command, checked", (message,)).fetchall()
        found = ((_IN_FOLDER.fullmatch(command), checked) for command, checked in rows)
        return [Run(it[2], it[1] or "", bool(checked)) for it, checked in found if it]

    def add_refs(self, rows: Iterable[tuple[int, str, str]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO work_refs VALUES (?, ?, ?)", rows)

    def set_remote(self, conversation: int, work: Work) -> None:
        """Only from commands at the top of its own repository. A pull request may go to a fork's parent."""
        if not (said := work.remote or work.pull_request_remote):
            return
        if all(not it.folder or self.paths(conversation).of_folder(it.folder) == "" for it in work.runs):
            sql = "UPDATE conversations SET remote = ? WHERE id = ? AND (remote IS NULL OR ?)"
            self._db.execute(sql, (said, conversation, bool(work.remote)))

    def paths(self, conversation: int) -> RepoPaths:
        if conversation not in self._paths:
            self._paths[conversation] = RepoPaths.of(self._db, conversation)
        return self._paths[conversation]

    def _touched(self, row: int, conversation: int, entry: Entry) -> Iterable[tuple[object, ...]]:
        changed = entry.message.changes_files and not was_declined(entry.text)
        added = entry.work.added if entry.work else {}
        for path, written in {_redact_name(it): it for it in entry.message.files}.items():
            whole = joined(entry.conversation.folder or "", written)
            inner = self.paths(conversation).of_file(redact_path(whole))
            yield row, path, file_name(path), int(changed), inner, added.get(whole, "")

    def _stored(self, run: Run, paths: RepoPaths) -> Run:
        """Its folder and its paths made relative, so that it reads the same in every worktree."""
        folder, command = redact_path(run.folder), run.command
        if not (root := paths.root(folder)):
            return Run(command, "" if folder in (".", paths.start) else folder, run.is_checked, run.worked)
        if root in command:
            inside = rf"(?<![\w./:-]){re.escape(root)}(?:/[^\s\"']*|(?![^\s\"']))"
            command = re.sub(inside, lambda it: posixpath.relpath(it[0], folder) + "/" * it[0].endswith("/"), command)
        return Run(command, folder[len(root) + 1 :], run.is_checked, run.worked)


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def remove(db: Database, messages: list[int]) -> None:
    if messages:
        chunks.retire(db, messages, memories=False)
        db.execute(f"DELETE FROM messages WHERE id {IN_LISTED}", (listed(messages),))


def remove_superseded(db: Database, conversation: int) -> int:
    """Task lists before the last, and commit messages that got no hash and were used again. Returns how many."""
    sql = """
        SELECT id FROM messages m WHERE conversation = ?1 AND origin IN ('tasks', 'commit')
        AND NOT EXISTS (SELECT 1 FROM work_refs WHERE message = m.id AND kind = 'commit')
        AND EXISTS (SELECT 1 FROM messages WHERE conversation = ?1 AND origin = m.origin
            AND (time, id) > (m.time, m.id) AND (origin = 'tasks' OR text = m.text))"""
    remove(db, rows := column(db, sql, conversation))
    return len(rows)


def task_list(db: Database, conversation: int | None) -> str:
    sql = "SELECT text FROM messages WHERE conversation = ? AND origin = 'tasks' ORDER BY id DESC LIMIT 1"
    return scalar(db, sql, conversation) or ""


def _refs(entry: Entry) -> Sequence[refs.Ref]:
    message = entry.message
    if message.role == "tool":
        return entry.work.commits if entry.work else []
    if message.role != "user" and message.origin not in ("commit", "pull_request"):
        return entry.refs
    named = [it for it in refs.in_text(entry.text) if message.role == "user" or it.kind == "ticket"]
    if message.origin == "plan":  # Its own items are numbered so.
        named = [it for it in named if not re.fullmatch(r"#\d\d?", it.name)]
    return [*entry.refs, *named, *refs.in_branch(entry.branch or "")]
