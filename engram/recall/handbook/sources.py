"""The memories that a handbook is made of, each as a line in its section and its area."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from engram.core import labels
from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic import conversations
from engram.episodic.work import file_history, turns
from engram.episodic.work.threads import Thread, Threads
from engram.graph import areas
from engram.recall.handbook.results import GENERAL, Line, Section
from engram.semantic import file_notes, memories
from engram.semantic.model import CURRENT, RULES, Memory
from engram.semantic.passages import quoting

_MOST_MEMORIES = 3000  # The project's latest.
_MOST_NAMESAKES = 2  # A name that more files have, such as index.ts, points to no area.
_FEW_TURNS = 12  # A thread with more wanders from subject to subject.
_OF_A_FAULT = re.compile(r"^\W*fix\b|\bthe (?:problem|issue) (?:is|was)\b", re.I)


class Source(NamedTuple):
    memory: Memory
    area: str
    line: Line


class Areas:
    """A project's areas in some scopes, by name. It lasts for one transaction."""

    def __init__(self, db: Database, scopes: Sequence[str], project: int) -> None:
        numbers = labels.numbers(db, "scope")
        found = [it for scope in scopes if scope in numbers for it in areas.of_project(db, numbers[scope], project)]
        self.names = list(dict.fromkeys([GENERAL, *(it.name for it in found)]))
        self._db, self._locator, self._threads = db, areas.Locator(found), Threads(db)
        self._by_name: defaultdict[str, set[str]] = defaultdict(set)
        for path in (path for it in found for path in it.files):
            self._by_name[path.rpartition("/")[2]].add(path)
        self.of_thread, self._is_short = cache(self._find_for_thread), cache(self._has_few_turns)

    def of_file(self, path: str) -> str | None:
        return self._of_files(self._called(path))

    def of_text(self, text: str, messages: Sequence[str]) -> str:
        """That of the files which it names, or else of those that its turns edited, or else of its short thread."""
        if not self._by_name:
            return GENERAL
        if named := self._of_files([path for it in file_notes.paths_in(text) for path in self._called(it)]):
            return named
        rows = [row for it in messages if (row := conversations.row_of(self._db, it))]
        sql = f"SELECT repo_path FROM touched_files WHERE message {IN_LISTED} AND changed AND repo_path NOT NULL"
        work = {call for row in rows for call in turns.of_message(self._db, row).work}
        if edited := self._of_files(column(self._db, sql, listed(work))):
            return edited
        thread = self._threads.of_message(rows[0]) if rows else None
        return self.of_thread(thread) if thread and self._is_short(thread) else GENERAL

    def _called(self, name: str) -> list[str]:
        paths = [it for it in self._by_name.get(name.rpartition("/")[2], ()) if f"/{it}".endswith(f"/{name}")]
        return (paths or [name] * ("/" in name)) if len(paths) <= _MOST_NAMESAKES else []

    def _has_few_turns(self, thread: Thread) -> bool:
        sql = "SELECT count(*) FROM messages WHERE conversation = ? AND id BETWEEN ? AND ? AND role = 'user'"
        return sum(int(scalar(self._db, sql, *it.rows)) for it in thread.stretches) <= _FEW_TURNS

    def _find_for_thread(self, thread: Thread) -> str:
        return self._of_files(file_history.changed_in(self._db, thread.stretches)) or GENERAL

    def _of_files(self, paths: Sequence[str]) -> str | None:
        area = self._locator.of_files(paths)
        return area.name if area else None


def of(db: Database, scopes: Sequence[str], project: int, places: Areas, now: datetime) -> list[Source]:
    rows = memories.newest(db, scopes, project, CURRENT)[:_MOST_MEMORIES]
    found = [_source(it, places) for it in memories.load(db, rows).values() if _belongs(it, now)]
    # What was told of one piece of work stays in one place: that of its best line.
    best = {it.line.title: it for it in sorted(found, key=lambda it: it.line.importance) if _is_of_a_work(it)}
    return [_beside(it, best[it.line.title]) if _is_of_a_work(it) else it for it in found]


def _is_of_a_work(source: Source) -> bool:
    return source.memory.is_passage and bool(source.line.title) and source.line.section not in ("dropped", "open")


def _beside(source: Source, other: Source) -> Source:
    return Source(source.memory, other.area, replace(source.line, section=other.line.section))


def replaced(db: Database, scopes: Sequence[str], project: int, held: Sequence[Source]) -> list[Source]:
    """What was decided before, in the area of what took its place."""
    heirs, found = {it.memory.id: it for it in held}, []
    rows = memories.newest(db, scopes, project, ["superseded"], ["decision"])[:_MOST_MEMORIES]
    for it in memories.load(db, rows).values():
        if (heir := heirs.get(it.superseded_by or "")) and not it.is_hearsay:
            line = Line("dropped", it.content, (it.id, heir.memory.id), it.stated, it.title, "no longer holds", 0)
            found.append(Source(it, heir.area, line))
    return found


def _belongs(memory: Memory, now: datetime) -> bool:
    """What is personal is not the project's, and a guess commands nothing."""
    has_expired = memory.valid_until and memory.valid_until <= now
    is_unfit = memory.personal or memory.is_hearsay or memory.is_unconfirmed_rule or memory.type == "identity"
    return not (is_unfit or has_expired or "code-gone" in memory.tags)


def _source(memory: Memory, places: Areas) -> Source:
    section = _section(memory)
    said = " ".join(filter(None, [memory.title, memory.content]))
    area = GENERAL if section == "conventions" else places.of_text(said, memory.support)
    title = None if quoting.is_from_a_note(memory) else memory.title  # A note has headings of its own.
    caveat = memory.caveat or ("unconfirmed" if memory.status == "draft" else None)
    importance = memory.importance + memory.pinned - 0.2 * bool(caveat)
    return Source(memory, area, Line(section, memory.content, (memory.id,), memory.stated, title, caveat, importance))


def _section(memory: Memory) -> Section:
    if memory.type in RULES or quoting.is_from_a_note(memory):
        return "conventions"
    if not {"rejected", "reverted", "overtaken"}.isdisjoint(memory.tags):
        return "dropped"
    # Such a diagnosis is current only if later work has left some of its files alone.
    if "deferred" in memory.tags or (memory.type == "solution" and "edited-since" in memory.tags):
        return "open"
    if memory.type == "solution" or (memory.is_passage and _OF_A_FAULT.search(f"{memory.title} {memory.content}")):
        return "traps"
    return "decisions" if memory.type == "decision" else "workings"
