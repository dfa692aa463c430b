"""A project's briefing: what an agent should know before its first prompt, within a token budget."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, islice, takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from engram.core import token_counts
from engram.core.progress import batched
from engram.core.store import Database
from engram.episodic import projects
from engram.episodic.work import commands
from engram.episodic.work.threads import Thread, Threads
from engram.recall import excerpts
from engram.recall.hits import SHOWN_ID
from engram.recall.markup import NOTE, element, parent
from engram.recall.threads import current, gathering, report, standup
from engram.recall.threads.quotes import Quoter
from engram.semantic import decay, memories
from engram.semantic.commitments import records
from engram.semantic.model import CURRENT, Memory

# `thread` is the work at hand. `last_conversation` is only the latest, where the branch doesn't tell what is at hand.
Kind = Literal["rule", "decision", "thread", "last_conversation", "commands", "commitment", "open_thread"]

# What each kind is sure of when all is too much. What one leaves goes to the others, in this order.
_SHARES: dict[Kind, float] = {
    "thread": 0.35,
    "last_conversation": 0.3,
    "rule": 0.3,
    "decision": 0.15,
    "commands": 0.08,
    "commitment": 0.08,
    "open_thread": 0.04,
}
_CHEAPEST_ITEM = 20  # Tokens.
_WIDEST_ITEM = 500  # Characters.
_MOST_FOR_A_THREAD = 700  # Tokens. `resume` has the rest.
_OPEN_THREADS = 3
_LOADED_AT_ONCE = 25
_CHECKS = "build", "test", "lint", "typecheck", "format", "check"


class Item(Struct):
    kind: Kind
    id: str
    text: str
    labels: dict[str, str]


class Context(Struct):
    project: str | None
    items: list[Item]
    text: str  # As a model reads it; empty when there are no items.
    tokens_used: int


def compose(
    db: Database,
    scopes: Sequence[str],
    project: int,
    budget: int,
    now: datetime,
    branch: str | None,
    own: Sequence[int] = (),
    *,
    compacted: bool = False,
) -> Context:
    """`own` are the rows of the conversation that is being briefed."""
    lost = current.of_conversation(db, own[0], project) if compacted and own else None
    thread = lost or current.thread(db, scopes, project, branch, own)
    at_hand = lost or (branch and thread and thread.owns_branch)
    most, name, quoter = budget // _CHEAPEST_ITEM, projects.name_of(db, project), Quoter(db, *scopes)
    room = budget - token_counts.estimate(_render(name, [], truncated=True))
    remembered, owed = list(_remembered(db, scopes, project, most, now)), list(_owed(db, scopes, project, most, now))
    for item in owed:
        item.text = quoter.still_true(item.text, name)
    for item in *remembered, *owed:
        # A rule's limits come last, so it is left out rather than cut to fit.
        width = _WIDEST_ITEM if item.kind == "rule" else min(_WIDEST_ITEM, budget // 2)
        item.text = excerpts.around(item.text, 0, width)
    rest = [*_commands(db, scopes, project, now), *owed, *_open_elsewhere(db, scopes, project, thread, quoter)]
    items = [*remembered, *(it for it in rest if it.text)]
    if thread:
        kind: Kind = "thread" if at_hand else "last_conversation"
        unused = room - sum(map(_cost, items)) if at_hand else 0
        most_tokens = min(_MOST_FOR_A_THREAD, max(int(_SHARES[kind] * room), unused))
        items.insert(len(remembered), _of_thread(db, thread, kind, most_tokens))
    chosen = _fitting(items, room)
    text = _render(name, chosen, truncated=len(chosen) < len(items)) if chosen else ""
    return Context(name, chosen, text, token_counts.estimate(text))


def _remembered(db: Database, scopes: Sequence[str], project: int, most: int, now: datetime) -> Iterator[Item]:
    quoted = {row for scope in scopes for row in memories.passages_of(db, scope, project)}

    def latest(*types: str) -> Iterator[Memory]:
        every = (row for status in CURRENT for row in memories.newest(db, scopes, project, [status], types))
        for rows in batched(islice((row for row in every if row not in quoted), most * 4), _LOADED_AT_ONCE):
            held = (it for it in map(memories.load(db, rows).__getitem__, rows) if not it.awaits_acceptance)
            yield from (it for it in held if not it.valid_until or it.valid_until > now)

    stated = [it for it in chain(latest(*decay.PERMANENT), latest("preference", "convention")) if not it.is_hearsay]
    stated.sort(key=lambda it: (it.type not in decay.PERMANENT, -it.importance))
    # A draft is a guess, and commands nothing.
    rules = {it.id: it for it in [*takewhile(lambda it: it.pinned, latest()), *stated] if it.status == "active"}
    yield from (_of_memory("rule", it, type=it.type) for it in rules.values())
    # What a dream took from an assistant's words, or from a form about one task, is for a search to find.
    own = (it for it in latest("decision") if it.is_vouched_for or (it.provenance == "user_input" and not it.is_answer))
    decisions = islice((it for it in own if it.id not in rules), most)
    yield from (_of_memory("decision", it, date=f"{it.stated:%Y-%m-%d}") for it in decisions)


def _of_memory(kind: Kind, memory: Memory, **labels: str) -> Item:
    if memory.status == "draft":
        labels["status"] = "draft"
    if memory.author:
        labels["author"] = memory.author
    if memory.personal:
        labels["applies"] = "everywhere"
    if memory.provenance != "user_input":
        labels["origin"] = memory.provenance
    return Item(kind, memory.id, memory.content, labels)


def _owed(db: Database, scopes: Sequence[str], project: int, most: int, now: datetime) -> Iterator[Item]:
    for it in records.by_urgency(db, scopes, ["pending"], project, None, most)[0]:
        when = ("overdue" if it.is_overdue(now) else "due") if it.due else "date"
        yield Item("commitment", it.id, it.content, {"by": it.owed_by, when: f"{it.due or it.created:%Y-%m-%d}"})


def _of_thread(db: Database, thread: Thread, kind: Kind, budget: int) -> Item:
    def told(it: report.Report) -> Item:
        labels = {"branch": it.branch, "state": it.state} if it.branch else {}
        title = "" if it.goal and it.title in it.goal.text else it.title
        text = it.summary if it.summary and kind == "last_conversation" else f"{title}\n{report.prose(it)}".strip()
        return Item(kind, it.id, text, labels | {"date": f"{it.ended:%Y-%m-%d}"})

    whole = gathering.report(db, thread, for_prose=True)
    if kind == "last_conversation":
        conclusion = whole.conclusion and replace(whole.conclusion, request=None)
        whole = replace(report.bare(whole), summary=whole.summary, conclusion=conclusion, open_items=whole.open_items)
    return told(report.within(whole, budget - 1, lambda it: _element(told(it))))


def _commands(db: Database, scopes: Sequence[str], project: int, now: datetime) -> Iterator[Item]:
    usual = commands.overview(db, scopes, project, now.timestamp())
    lines = [f"{it.label}: {it.command}" for it in usual if it.purpose in _CHECKS and it.conversations > 1]
    yield Item("commands", "", "\n".join(lines), {})


def _open_elsewhere(
    db: Database, scopes: Sequence[str], project: int, told: Thread | None, quoter: Quoter
) -> Iterator[Item]:
    """Only by name, so that none can pass for the work at hand."""
    latest = standup.still_open(db, Threads(db).latest(scopes, project), standup.FEW_THREADS)
    others = (it.thread for it in latest if it.state == "open" and not (told and told.id == it.thread.id))
    for it in islice(others, _OPEN_THREADS):
        labels = ({"branch": it.branch} if it.branch else {}) | {"date": f"{it.ended:%Y-%m-%d}"}
        yield Item("open_thread", it.id, quoter.still_true(it.title, projects.name_of(db, project)), labels)


def _fitting(items: list[Item], room: int) -> list[Item]:
    cost = cache(lambda place: _cost(items[place]))  # In a large project, most never get their turn.
    chosen: set[int] = set()
    left = room
    for kind, share in [*_SHARES.items(), *dict.fromkeys(_SHARES, 1.0).items()]:
        floor = max(0, left - share * room)
        for place, item in enumerate(items):
            if item.kind == kind and place not in chosen:
                if left - cost(place) < floor:
                    break
                chosen.add(place)
                left -= cost(place)
    return [items[place] for place in sorted(chosen)]


def _cost(item: Item) -> int:
    return token_counts.estimate(_element(item)) + 1


def _render(project: str | None, items: list[Item], *, truncated: bool) -> str:
    return parent("engram_context", [*map(_element, items)], project=project, note=NOTE, truncated=truncated)


def _element(item: Item) -> str:
    return element(item.kind, item.text, id=item.id[:SHOWN_ID] or None, **item.labels)
