"""What became of the work that a passage tells of. A mark is a tag, and hides nothing."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic import titles
from engram.episodic.work import commits, turns
from engram.episodic.work.commits import Commit
from engram.episodic.work.threads import Thread, Threads
from engram.semantic import file_notes
from engram.semantic.model import Mark

_COMPLAINT = re.compile(
    r"\bstill (?:\w+n't|not|fail|broke|get|see|the same|happen|crash)|\b(?:did|does)(?:n't| not) (?:work|help|fix)"
    r"|\bsame (?:error|problem|issue|reason)",
    re.I,
)
_IN_ROWS = "conversation = ? AND id BETWEEN ? AND ?"


class Edit(NamedTuple):
    row: int
    time: float
    path: str


class Work(NamedTuple):
    mark: Mark | None = None
    files: Sequence[str] = ()
    is_on_a_branch: bool = False  # That has not merged, so a checkout may well lack its files.


class Marks:
    """It lasts for one transaction."""

    def __init__(self, db: Database) -> None:
        self._db, self._threads = db, Threads(db)
        self._commits, self._edits = cache(self._find_commits), cache(self._find_edits)

    def of(self, messages: Sequence[str]) -> Work:
        """The last of a memory's messages that tells of any work decides."""
        found = (self._work(*it) for it in reversed(self._said(messages)))
        return next((it for it in found if it.mark or it.files), Work())

    def is_edited_since(self, messages: Sequence[str]) -> bool:
        """Whether later turns edited code: all that the last one's turn had, if any, or else in the place of that."""
        said = self._said(messages)
        if not said or any(origin not in (None, "plan") for _, origin, _ in said):
            return False
        row, _, time = said[-1]
        thread, (own, later) = self._threads.of_message(row), self._own_and_later(row, time)
        in_git = {source for it in self._commits(thread) for source in it.sources}
        lost = own - {it.path for it in self._edits(thread) if it.row in in_git}
        if 2 * len(lost) > len(own) and any(it.row in in_git for it in later):
            return True
        return bool(later) and not any(origin for _, origin, _ in said) and own <= {it.path for it in later}

    def is_partly_mended(self, messages: Sequence[str], text: str) -> bool:
        """Whether it only lists findings, and later turns edited some of the files that it names, but not all."""
        if not (said := self._said(messages)):
            return False
        own, later = self._own_and_later(said[-1][0], said[-1][2])
        edited = {PurePosixPath(it.path).name for it in later}
        kinds = {PurePosixPath(it).suffix for it in edited} - {""}
        named = {it.name for it in map(PurePosixPath, file_notes.paths_in(text)) if it.suffix in kinds}
        return not own and bool(named & edited) and bool(named - edited)

    def is_draft(self, messages: Sequence[str]) -> bool:
        """Whether they are plans that were written again under their title, before any edit."""
        said = self._said(messages)
        return bool(said) and all(origin == "plan" and self._was_rewritten(row, time) for row, origin, time in said)

    def is_outdated(self, messages: Sequence[str]) -> bool:
        """Whether their thread has moved on from what they say."""
        return self.of(messages).mark in ("overtaken", "reverted", "edited-since") or self.is_edited_since(messages)

    def _said(self, messages: Sequence[str]) -> list[tuple[int, str | None, float]]:
        sql = f"SELECT id, origin, time FROM messages WHERE uid {IN_LISTED} ORDER BY time, id"
        return self._db.execute(sql, (listed(messages),)).fetchall()

    def _own_and_later(self, row: int, time: float) -> tuple[set[str], list[Edit]]:
        """The files that its turn edited, and the edits of its thread's later turns."""
        own, edits = set(turns.of_message(self._db, row).work), self._edits(self._threads.of_message(row))
        return {it.path for it in edits if it.row in own}, [it for it in edits if it.time > time and it.row not in own]

    def _was_rewritten(self, row: int, time: float) -> bool:
        sql = """
            SELECT m.time, m.text FROM messages it JOIN messages m USING (conversation)
            WHERE it.id = ? AND m.id > it.id AND m.origin = 'plan' AND m.role = 'assistant' AND m.text != it.text
            AND instr(m.text, substr(it.text, 1, instr(it.text, char(10)))) = 1 AND it.text GLOB '#*'
            ORDER BY m.id LIMIT 1"""
        again, text = self._db.execute(sql, (row,)).fetchone() or (0, "")
        if not titles.heading(text.partition("\n")[0]):  # Many are only called "Plan".
            return False
        return not any(time <= it.time <= again for it in self._edits(self._threads.of_message(row)))

    def _work(self, row: int, origin: str | None, time: float) -> Work:
        if origin in ("note", "recap", "ticket"):
            return Work()
        turn, thread = turns.of_message(self._db, row), self._threads.of_message(row)
        made, every, rows = self._commits(thread), self._edits(thread), set(turn.work)
        if origin in ("commit", "pull_request"):
            holding = [it for it in made if row in it.sources]
            edits = [edit for edit in every if edit.row in rows or any(edit.row in it.sources for it in holding)]
            return self._committed(thread, holding, edits)
        if origin == "plan":
            following = self._next_plan(thread, row, time)
            edits = [it for it in every if time <= it.time <= (following or it.time)]
            if not edits:
                return Work("overtaken" if following else None if made and made[-1].time >= time else "uncommitted")
        elif not (edits := [it for it in every if it.row in rows]):
            return Work("overtaken" if self._did_not_help(row) else None)
        work = self._edited(thread, edits)
        return work._replace(mark="overtaken") if self._did_not_help(edits[0].row if origin else row) else work

    def _edited(self, thread: Thread, edits: list[Edit]) -> Work:
        files = list(dict.fromkeys(it.path for it in edits))
        later = [it for it in self._commits(thread) if it.time >= int(edits[0].time)]
        if holding := [it for it in later if any(edit.row in it.sources for edit in edits)]:
            return self._committed(thread, holding, edits)
        # Git has other edits of these files, and none of these. They may as well have refined it as replaced it.
        in_git = {row for it in later for row in it.sources}
        if {it.path for it in self._edits(thread) if it.row in in_git and it.time > edits[-1].time}.issuperset(files):
            return Work("edited-since", files)
        return self._committed(thread, later[:1], edits) if later else Work("uncommitted", files)

    def _committed(self, thread: Thread, holding: list[Commit], edits: list[Edit]) -> Work:
        is_reverted = holding and all(it.reverted or self._reverted_here(thread, it) for it in holding)
        is_open = thread.owns_branch and not any(it.merged for it in holding)
        return Work("reverted" if is_reverted else None, list(dict.fromkeys(it.path for it in edits)), is_open)

    def _reverted_here(self, thread: Thread, commit: Commit) -> bool:
        """By a command of the thread, which tells so where there is no checkout."""
        sql = f"""SELECT command FROM messages CROSS JOIN runs ON message = id
            WHERE {_IN_ROWS} AND time > ? AND command GLOB '*git revert *' AND coalesce(worked, NOT failed)"""
        ran = (command for it in thread.stretches for command in column(self._db, sql, *it.rows, commit.time))
        names = (word for it in ran for word in it.split() if len(word) >= commits.SHORT_HASH)
        return any(commits.is_called(commit, name) for name in names)

    def _next_plan(self, thread: Thread, row: int, time: float) -> float | None:
        """Its time. A plan appears again when it opens the conversation that carries it out."""
        sql = f"""SELECT min(time) FROM messages WHERE {_IN_ROWS} AND origin = 'plan' AND role = 'assistant'
            AND time > ? AND text != (SELECT text FROM messages WHERE id = ?)"""
        return min(filter(None, (scalar(self._db, sql, *it.rows, time, row) for it in thread.stretches)), default=None)

    def _did_not_help(self, row: int) -> bool:
        """By the user's next words."""
        sql = """SELECT substr(m.text, 1, 200) FROM messages it JOIN messages m USING (conversation)
            WHERE it.id = ? AND m.id > it.id AND m.role = 'user' ORDER BY m.id LIMIT 1"""
        return bool(_COMPLAINT.search(scalar(self._db, sql, row) or ""))

    def _find_commits(self, thread: Thread) -> list[Commit]:
        return commits.of_conversations(self._db, self._with_subagents(thread))

    def _find_edits(self, thread: Thread) -> list[Edit]:
        sql = f"""SELECT id, time, repo_path FROM messages CROSS JOIN touched_files ON message = id
            WHERE conversation {IN_LISTED} AND changed AND NOT failed AND repo_path NOT NULL ORDER BY time, id"""
        return [Edit(*row) for row in self._db.execute(sql, (listed(self._with_subagents(thread)),))]

    def _with_subagents(self, thread: Thread) -> list[int]:
        sql = f"SELECT id FROM conversations WHERE parent {IN_LISTED}"
        return [*thread.conversations, *column(self._db, sql, listed(thread.conversations))]
