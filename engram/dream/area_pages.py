"""Writing an area of the handbook as prose: the task and its checks, for an LLM and the user's agent alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from engram.core import token_counts
from engram.core.changes import Cause
from engram.core.errors import InvalidInput
from engram.core.llm import Task
from engram.core.store import Database
from engram.dream import insights
from engram.dream.context import Dream
from engram.dream.insights import Insight
from engram.recall.handbook import pages, sources, text
from engram.recall.handbook.results import GENERAL
from engram.recall.handbook.sources import Areas, Source
from engram.recall.hits import SHOWN_ID
from engram.semantic import memories, prose
from engram.semantic.extraction.llm import evidence

_FEWEST_SOURCES, _MOST_SOURCES = 3, 16
_LONGEST_SOURCE = 3000  # Characters.
_LEAST_SHARED = 3  # The words that a line has in common with each source that it takes the place of.
_FROM_THE_CITED = 0.55  # The share of its words.
# A few opening words belong to what follows, as in "Without a lock, it hangs".
_CLAUSE = re.compile(r"((?:\S+ ){0,3}.+?)(?:[,;] |\Z)")


class Written(Struct):
    sources: Annotated[list[str], Meta(min_length=1, max_length=5)]
    section: Literal["workings", "decisions", "dropped", "traps", "open"]
    text: Annotated[str, Meta(max_length=700)]


class Answer(Struct, forbid_unknown_fields=True):
    lines: Annotated[list[Written], Meta(max_length=24)] = []


TASK = Task(
    """You write a project's handbook for a new colleague. The notes are about one area of it, the oldest first.
Rewrite them as "lines", each one to three plain sentences that read alone, in at most 700 characters. Tell a thing \
once, even if several notes do. Keep every reason, limit, name and number that would matter later, and leave out \
progress reports. Where a later note overturns an earlier one, say what holds now and what it replaced. Keep to the \
notes' language and terms, and add nothing.
"sources": the ids of up to five notes that the line draws on. It is shown in their place. A note that no line cites \
stays, so leave out one that reads well and shares its subject with no other.
"section": "workings" (how it works), "decisions" (with the reason), "dropped" (tried or rejected, and why), \
"traps" (what goes wrong, and the way around it) or "open".""",
    Answer,
    reply_tokens=2048,
)


def due(db: Database, scope: str, project: int | None, now: datetime) -> list[tuple[int, list[Source]]]:
    """The areas with enough sources that no standing page was written from, the largest first. None is all projects."""
    chosen = filter(None, [project] if project else memories.count_by_project(db, [scope]))
    found = ((it, some) for it in chosen for some in _unwritten(db, scope, it, now) if len(some) >= _FEWEST_SOURCES)
    return sorted(found, key=lambda it: -len(it[1]))


def _unwritten(db: Database, scope: str, project: int, now: datetime) -> list[list[Source]]:
    places = Areas(db, [scope], project)
    held = sources.of(db, [scope], project, places, now)
    seen = {it.memory.id for page in pages.standing(db, [scope], project, held) for it in page.given}
    by_area = defaultdict(list)
    for it in sorted(held, key=lambda it: (it.line.date, it.memory.id)):
        # What the user stands behind keeps its own words.
        is_open = not (it.memory.is_vouched_for or it.memory.author) and len(it.line.text) <= _LONGEST_SOURCE
        if is_open and it.area != GENERAL and it.memory.id not in seen:
            by_area[it.area].append(it)
    return list(by_area.values())


def fitting(some: Sequence[Source], room: int, count: Callable[[str], int]) -> list[Source]:
    chosen: list[Source] = []
    for it in some:
        if len(chosen) < _MOST_SOURCES and (size := count(question([it]))) <= room:
            room -= size
            chosen.append(it)
    return chosen


def question(given: Sequence[Source]) -> str:
    return "".join(
        f"{it.memory.id[:SHOWN_ID]} ({', '.join(text.labels(it.line))}) {text.said(it.line)}\n" for it in given
    )


def keep(db: Database, given: Sequence[Source], answer: Answer, cause: Cause) -> list[tuple[str, str]]:
    """Returns the lines that were refused, each with its reason. With no line, the page only notes what was read."""
    kept, refused = [], []
    for line in answer.lines:
        try:
            kept.append((line.section, line.text, [it.memory.id for it in _cited(line, given)]))
        except InvalidInput as problem:
            refused.append((line.text, str(problem)))
    content, read = pages.content(given[0].area, kept), tuple(it.memory for it in given)
    insights.keep(db, Insight(pages.key(given, content), content, read, "a page of the handbook", is_page=True), cause)
    return refused


def by_llm(dream: Dream, scope: str) -> None:
    """One question for each area that is due. With no answer, it and the rest stay due."""
    with dream.store.read() as db:
        areas = due(db, scope, None, dream.now)
    for done, (_, some) in enumerate(areas, 1):
        if given := fitting(some, TASK.room(dream.settings.llm_context), token_counts.upper_bound):
            if not (answer := dream.cascade.ask(TASK, question(given), dream.cause.time)):
                return
            with dream.store.write() as db:
                keep(db, given, answer.value, dream.cause)
        dream.pace("Writing the handbook", done, len(areas))


def _cited(line: Written, given: Sequence[Source]) -> list[Source]:
    """Its sources. If they don't bear it out, the error says why."""
    cited = [it for it in given if it.memory.id[:SHOWN_ID] in {name[:SHOWN_ID] for name in line.sources}]
    if len(cited) < len(set(line.sources)):
        raise InvalidInput("its sources must be ids of this task's notes")
    said, source = evidence.words(line.text), "\n".join(text.said(it.line) for it in cited)
    days = " ".join(f"{it.line.date:%Y-%m-%d}" for it in cited)
    if unknown := evidence.invented(line.text, f"{source}\n{days}"):
        raise InvalidInput(f"its sources don't have {', '.join(sorted(unknown))}")
    if len(said & evidence.words(source)) < _FROM_THE_CITED * len(said):
        raise InvalidInput("too few of its words are its sources': keep to their language and terms, and add nothing")
    for it in cited:
        if len(said & evidence.words(text.said(it.line))) < _LEAST_SHARED:
            raise InvalidInput(f"{it.memory.id[:SHOWN_ID]} is about something else")
    originals = {clause: evidence.words(clause) for it in cited for clause in _clauses(it.line.text)}
    for clause in _clauses(line.text):
        own = evidence.words(clause)
        nearest = max(originals, key=lambda it: len(originals[it] & own), default="")
        if len(own) >= _LEAST_SHARED and (problem := "; ".join(evidence.distortions(clause, nearest))):
            raise InvalidInput(f'"{clause[:200]}" against "{nearest[:200]}": {problem}')
    return cited


def _clauses(said: str) -> list[str]:
    sentences = (it for line in said.splitlines() for it in prose.sentences(line))
    return [clause for it in sentences for clause in _CLAUSE.findall(it)]
