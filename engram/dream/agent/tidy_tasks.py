"""Reading the agent's facts side by side. Each was written with only its own thread in view."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from engram.core import ids, token_counts
from engram.core.changes import Cause
from engram.core.errors import InvalidInput
from engram.core.llm import Task
from engram.core.store import Database
from engram.dream import journal
from engram.dream.agent import backlog, known, verdicts
from engram.dream.agent.kinds import Kind, Offer, Place, Receipt, Reply, Request
from engram.dream.agent.likeness import Likeness
from engram.recall.hits import SHOWN_ID
from engram.semantic import memories, prose
from engram.semantic.extraction.llm import evidence
from engram.semantic.model import Memory

_STEP = "tidy"
_MANY = 40  # New facts. So many don't wait until all threads have been read.
_MOST_COMPARED = 3000  # The project's latest.
_NEAREST, _LEAST_LIKENESS = 4, 0.1


class Shown(Struct):
    project: int
    last: int  # The row of the last new fact.
    known: list[str]


class Drop(Struct):
    id: str
    why: Literal["repeated", "overtaken", "wrong", "useless"]
    by: str = ""


class Cut(Struct):
    id: str
    quote: Annotated[str, Meta(max_length=400)]


class Answer(Struct, forbid_unknown_fields=True):
    drop: Annotated[list[Drop], Meta(max_length=80)] = []
    cut: Annotated[list[Cut], Meta(max_length=40)] = []


TASK = Task(
    """These memories of one project were written thread by thread, out of order. Here they are in order of time. \
Read each against the others on its subject, for a colleague who joins next month. List in "drop":
- "overtaken": a later one shows that it no longer holds, or that its diagnosis was mistaken. Name that in "by".
- "repeated": another tells the same lesson, even if this adds a small detail. Name the fuller in "by".
- "useless": nobody would miss it. It is a one-off chore, a slip that was fixed and teaches nothing, the state of \
one day, or a detail that a glance at the code shows. Its conversation can still be searched.
Where only one sentence is overtaken, list the memory in "cut" with a few words of that sentence. \
Whatever you don't name stays. As a rule, about one in five should go.""",
    Answer,
)


def _new(db: Database, place: Place) -> Iterator[tuple[int, list[int]]]:
    """Each project with the rows of the facts that no such task has had."""
    for project in [place.project] if place.project else filter(None, memories.count_by_project(db, [place.scope])):
        rows, mark = memories.distilled(db, place.scope, project), journal.mark(db, _STEP, place.scope, project)
        if len(rows) > 1 and (new := [row for row in rows if row > mark]):
            yield project, new


def _offers(request: Request) -> Iterator[Offer[Shown]]:
    with request.store.read() as db:
        due = [it for it in _new(db, request.place) if len(it[1]) >= _MANY or not backlog.count(db, *request.place)]
        offers = [_offer(db, request, project, new) for project, new in due]
    yield from offers


def _offer(db: Database, request: Request, project: int, new: list[int]) -> Offer[Shown]:
    """As many new facts as fit, each with the nearest of those that were written before it."""
    earlier = [row for row in memories.distilled(db, request.place.scope, project) if row < new[0]]
    facts = memories.load(db, [*earlier[-_MOST_COMPARED:], *new[:_MOST_COMPARED]])
    likeness, shown, last = Likeness(facts), set[int](), new[0]
    for row in new:
        before = (it for it in facts if it < row)
        wider = shown | {row, *likeness.nearest(facts[row].content, before, _NEAREST, _LEAST_LIKENESS)}
        if shown and sum(token_counts.estimate(_line(facts[it])) for it in wider) > request.room:
            break
        shown, last = wider, row
    listed = sorted((facts[row] for row in shown), key=lambda it: (it.stated, it.id))
    subject = Shown(project, last, [it.id for it in listed])
    return Offer(ids.derived(_STEP, str(project)), subject, listed[0].project or "", "".join(map(_line, listed)))


def _line(memory: Memory) -> str:
    labels = ", ".join(filter(None, [f"{memory.stated:%Y-%m-%d %H:%M}", memory.caveat]))
    return f"{memory.id[:SHOWN_ID]} ({labels}) {memory.content}\n"


def _accept(db: Database, scope: str, shown: Shown, reply: Reply[Answer], cause: Cause) -> Receipt:
    receipt = Receipt()
    items: list[Cut | Drop] = [*reply.value.cut, *reply.value.drop]
    for item in items:
        try:
            memory = known.changeable(db, shown.known, item.id)
            if memory.is_current:
                done = _cut(db, memory, item, cause) if isinstance(item, Cut) else _drop(db, shown, memory, item, cause)
                receipt.done[done] += 1
        except InvalidInput as problem:
            receipt.refused.append((item.id, str(problem)))
    journal.advance(db, _STEP, scope, max(shown.last, journal.mark(db, _STEP, scope, shown.project)), shown.project)
    return receipt


def _cut(db: Database, memory: Memory, cut: Cut, cause: Cause) -> str:
    sentences = prose.split(memory.content)
    kept = [it for it in sentences if not evidence.quotes(it, cut.quote)]
    if len(kept) != len(sentences) - 1:
        raise InvalidInput("the quote must be a few words in a row that only one of its sentences has")
    if not kept:
        raise InvalidInput("that is its only sentence: drop it, or leave it")
    memories.save(db, replace(memory, content=" ".join(kept)), cause, "the agent cut what was overtaken")
    return "cut"


def _drop(db: Database, shown: Shown, memory: Memory, drop: Drop, cause: Cause) -> str:
    if drop.why in ("wrong", "useless"):
        verdicts.drop(db, memory, drop.why, cause)
        return "dropped"
    heir = known.named(db, shown.known, drop.by)
    if not heir or heir.id == memory.id or not heir.is_current:
        raise InvalidInput('"by" must name another memory of this task, which stays')
    if (is_overtaken := drop.why == "overtaken") and heir.stated < memory.stated:
        raise InvalidInput("only a later memory overtakes one")
    return verdicts.give_way(db, memory, [heir], cause, is_overtaken=is_overtaken)


KIND = Kind(
    "tidy",
    "new facts",
    TASK,
    '"drop": [{"id": "ID", "why": "overtaken|repeated|useless", "by": "ID"}], "cut": [{"id": "ID", "quote": "…"}]',
    Shown,
    lambda db, place: sum(len(new) for _, new in _new(db, place)),
    _offers,
    _accept,
)
