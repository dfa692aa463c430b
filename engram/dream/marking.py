"""Marking the passages whose work was never committed, was taken back, or has left the checkout."""

from datetime import timedelta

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
            for memory, mark, is_over in some:
                if memories.get(db, memory.id) == memory and not journal.was_undone(db, memory.id, "changed"):
                    put(db, memory, mark, dream.cause, is_over=is_over)


def put(db: Database, memory: Memory, mark: Mark | None, cause: Cause, *, is_over: bool = False) -> None:
    tags = (*(it for it in memory.tags if it not in MARKS), *filter(None, [mark]))
    reason = MARKS[mark] if mark else f"no longer so: {memory.caveat}"
    now = times.local(cause.time)
    end = now if is_over else now + _GRACE if mark == "code-gone" else None
    memories.save(db, replace(memory, tags=tags, valid_until=end), cause, reason)


def _is_over(marks: Marks, memory: Memory, mark: Mark | None) -> bool:
    """A diagnosis that later work followed was wrong or has been fixed, and a plan's draft has its final version."""
    if mark == "overtaken":
        return memory.type == "solution" or (memory.is_passage and marks.is_draft(memory.support))
    is_diagnosis = mark == "edited-since" and memory.type == "solution"
    return is_diagnosis and not marks.is_partly_mended(memory.support, memory.content)


def _due(db: Database, marks: Marks, scope: str, project: int | None) -> list[tuple[Memory, Mark | None, bool]]:
    """Those whose mark is no longer right, each with its new one, and whether it holds no longer."""
    checkouts = Checkouts(db, project, None) if project and projects.folders(db, project) else None
    due = []
    for memory in memories.load(db, memories.accounts_of_work(db, scope, project)).values():
        mark, files, is_on_a_branch = marks.of(memory.support)
        if not (mark or is_on_a_branch) and files and checkouts and all(map(checkouts.has_lost, files)):
            mark = "code-gone"
        if not mark and memory.is_passage and marks.is_edited_since(memory.support):
            mark = "edited-since"
        if memory.caveat != (mark and MARKS[mark]):
            due.append((memory, mark, _is_over(marks, memory, mark)))
    return due
