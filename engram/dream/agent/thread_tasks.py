"""Reading a thread: which comes next, and the digest that the agent is given of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from engram.core import token_counts
from engram.core.store import Database
from engram.dream.agent import backlog, distilling, known
from engram.dream.agent.distilling import Reading
from engram.dream.agent.kinds import Kind, Offer, Request
from engram.dream.extraction import Extraction
from engram.episodic.work.threads import Thread, Threads
from engram.semantic.extraction.llm import digests
from engram.semantic.extraction.watermarks import Unread

_FOR_THE_DIGEST = 0.8  # Its share of the room. The rest is for what is known.
_GOES_ON = "(The thread goes on in a later task.)\n"
_HEADINGS = "Known from this work", "Known from earlier in this work: mend what it overturns", "Known from other work"


def _offers(request: Request) -> Iterator[Offer[Reading]]:
    Extraction(request.store, [request.place.scope], request.cause).by_rules(request.model)  # For the agent to judge.
    with request.store.read() as db:
        unread = backlog.unread(db, *request.place)
    by_conversation = defaultdict(list)
    for it in unread:
        by_conversation[it.conversation].append(it)
    for conversation in list(by_conversation):
        if conversation not in by_conversation:
            continue
        with request.store.read() as db:
            threads = Threads(db)
            if not (thread := threads.of_conversation(conversation)):
                continue
            members = [it for it in thread.conversations if it in by_conversation]
            members = [it for it in members if threads.of_conversation(it) == thread] or [conversation]
        stretches = [it for row in members for it in sorted(by_conversation.pop(row), key=lambda it: it.seen)]
        if thread.id not in request.taken and (offer := _offer(request, thread, stretches)):
            yield offer


def _offer(request: Request, thread: Thread, stretches: list[Unread]) -> Offer[Reading] | None:
    """As much of its beginning as fits. The rest follows once that is answered."""
    with request.store.read() as db:
        parts, to_come = _fitting(db, stretches, int(request.room * _FOR_THE_DIGEST))
        digest = digests.of(db, parts)
        shown = known.beside(db, digest, thread, to_come)
        text = "".join(f"--- {time}\n{it.text}" for time, it in known.by_day(digest)) + _GOES_ON * bool(to_come)
        for heading, some in zip(_HEADINGS, shown, strict=True):
            lines = [known.line(db, it, digest, is_own=some is shown.own) for it in some]
            text += f"\n{heading}:\n{''.join(lines)}" if some else ""
        unjudged = [it.id for it in shown.own if it.is_passage and known.is_open_to_change(db, it)]
    reading = Reading(parts, [it.id for some in shown for it in some], unjudged=unjudged)
    if not digest.entries:
        with request.store.write() as db:
            distilling.mark_read(db, reading)
        return None
    return Offer(thread.id, reading, known.heading(thread), text)


def _fitting(db: Database, stretches: list[Unread], room: int) -> tuple[list[Unread], set[str]]:
    """And the messages that are left. A part ends before a request, unless that leaves it half empty."""
    entries, used, end = digests.of(db, stretches).entries, 0, 0
    for place, entry in enumerate(entries):
        if entry.kind == "user" and used > room / 2:
            end = place
        used += token_counts.estimate(entry.line)
        if used > room and place:
            last = entries[(end or place) - 1]
            at = next(
                at
                for at, it in enumerate(stretches)
                if it.conversation == last.conversation and it.seen < last.turn.row <= it.last
            )
            return [*stretches[:at], replace(stretches[at], last=last.turn.row)], {
                it.turn.id for it in entries[end or place :]
            }
    return stretches, set()


KIND = Kind(
    "thread",
    "conversations",
    distilling.TASK,
    distilling.EXAMPLE,
    Reading,
    lambda db, place: backlog.count(db, *place),
    _offers,
    distilling.accept,
)
