"""Marking the passages whose work was never committed, was taken back, or has left the checkout."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from engram.core import times
from engram.core.changes import Cause
from engram.core.store import Database
from engram.dream import journal
from engram.dream.context import Dream
from engram.episodic import projects
from engram.graph.code.staleness import Checkouts
from engram.semantic import memories
from engram.semantic.model import MARKS, Mark, Memory
from engram.semantic.passages.marks import Marks

_GRACE = timedelta(days=30)  # For which a passage outlasts its code, in case that comes back.


def run(dream: Dream, scope: str) -> None:
    with dream.store.read() as db:
        marks = Marks(db)
        due = [it for project in memories.count_by_project(db, [scope]) for it in _due(db, marks, scope, project)]
    for some in dream.pace.batches("Marking passages", due):
        with dream.store.write() as db:
            for memory, mark in some:
                if memories.get(db, memory.id) == memory and not journal.was_undone(db, memory.id, "changed"):
                    put(db, memory, mark, dream.cause)


def put(db: Database, memory: Memory, mark: Mark | None, cause: Cause) -> None:
    tags = (*(it for it in memory.tags if it not in MARKS), *filter(None, [mark]))
    reason = MARKS[mark] if mark else f"no longer so: {memory.caveat}"
    end = _end(memory, mark, times.local(cause.time))
    memories.save(db, replace(memory, tags=tags, valid_until=end), cause, reason)


def _end(memory: Memory, mark: Mark | None, now: datetime) -> datetime | None:
    """A diagnosis that later work followed was wrong or has been fixed, so it holds no longer."""
    if mark in ("overtaken", "edited-since") and memory.type == "solution":
        return now
    return now + _GRACE if mark == "code-gone" else None


def _due(db: Database, marks: Marks, scope: str, project: int | None) -> list[tuple[Memory, Mark | None]]:
    """Those whose mark is no longer right, each with its new one."""
    checkouts = Checkouts(db, project, None) if project and projects.folders(db, project) else None
    due = []
    for memory in memories.load(db, memories.accounts_of_work(db, scope, project)).values():
        mark, files, is_on_a_branch = marks.of(memory.support)
        if not (mark or is_on_a_branch) and files and checkouts and all(map(checkouts.has_lost, files)):
            mark = "code-gone"
        if not mark and memory.is_passage and marks.is_edited_since(memory.support):
            mark = "edited-since"
        if memory.caveat != (mark and MARKS[mark]):
            due.append((memory, mark))
    return due
