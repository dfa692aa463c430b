"""The memories that are shown beside a digest, so that the agent repeats none and can mend them."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from engram.core import ids, times
from engram.core.errors import InvalidInput
from engram.core.store import Database
from engram.dream import journal
from engram.dream.agent.likeness import Likeness
from engram.episodic import forgetting as episodic_forgetting
from engram.episodic.work.threads import Thread
from engram.recall.hits import SHOWN_ID
from engram.semantic import memories, versions
from engram.semantic.extraction.llm.digests import Digest
from engram.semantic.model import CURRENT, RULES, Memory

_MOST_COMPARED = 3000  # The project's latest.
_MOST_EARLIER, _MOST_RELATED = 8, 4
_LEAST_LIKENESS = 0.2
_ENDS = 90, 50  # The characters that are shown of each end of a passage that the digest holds.


class Known(NamedTuple):
    own: list[Memory]  # Drawn from the digest's messages.
    earlier: list[Memory]  # From the thread's other parts, which this one may overturn.
    related: list[Memory]  # From other work.


def beside(db: Database, digest: Digest, thread: Thread, to_come: set[str]) -> Known:
    """A passage that also cites a message still `to_come` waits for that, so it is judged with the outcome in view."""

    def citing(messages: Iterable[str]) -> dict[int, Memory]:
        return memories.load(db, memories.citing(db, messages, thread.scope))

    own = citing(it.turn.id for it in digest.entries)
    rest = {
        row: it
        for row, it in citing(episodic_forgetting.messages_of(db, thread.conversations)).items()
        if row not in own
    }
    latest = memories.newest(db, [thread.scope], thread.project, CURRENT)[:_MOST_COMPARED] if thread.project else []
    others = memories.load(db, [row for row in latest if row not in own and row not in rest])
    return Known(
        [it for it in own.values() if not it.is_passage or to_come.isdisjoint(it.support)],
        _nearest(rest, digest, _MOST_EARLIER),
        _nearest(others, digest, _MOST_RELATED, _LEAST_LIKENESS),
    )


def is_open_to_change(db: Database, memory: Memory) -> bool:
    """Only what was drawn from the history, and that nobody has stood behind since."""
    is_users = memory.is_vouched_for or memory.author or (memory.type in RULES and memory.status == "active")
    is_spared = any(journal.was_undone(db, memory.id, done) for done in ("archived", "superseded"))
    return not (is_users or is_spared or memory.is_proposed or versions.is_vouched_for(db, memory.id))


def matching(shown: Sequence[str], prefixes: Iterable[str]) -> list[str]:
    """Among the ids of the memories that a task showed."""
    long_enough = tuple(it for it in prefixes if len(it) >= ids.SHORTEST_PREFIX)
    return [it for it in shown if it.startswith(long_enough)]


def named(db: Database, shown: Sequence[str], prefix: str) -> Memory | None:
    found = matching(shown, [prefix])
    return memories.get(db, found[0]) if len(found) == 1 else None


def changeable(db: Database, shown: Sequence[str], prefix: str) -> Memory:
    if not (memory := named(db, shown, prefix)):
        raise InvalidInput(
            f"{prefix[:20]} is not among this task's known memories: copy its id from the task, or leave it out"
        )
    if not is_open_to_change(db, memory):
        raise InvalidInput(f"{prefix} is fixed: leave it out, since only the user changes it")
    return memory


def heading(thread: Thread) -> str:
    return thread.title + (f" ({thread.branch})" if thread.branch else "")


def by_day(digest: Digest) -> list[tuple[str, Digest]]:
    """Each conversation's messages of one day, after the time that is shown above them."""
    days = groupby(digest.entries, lambda it: (it.conversation, times.local(it.turn.time).date()))
    parts = (list(entries) for _, entries in days)
    return [(f"{times.local(it[0].turn.time):%Y-%m-%d %H:%M}", Digest(it)) for it in parts]


def line(db: Database, memory: Memory, digest: Digest, *, is_own: bool) -> str:
    state = "fixed" if not is_open_to_change(db, memory) else "quoted" if memory.is_passage else memory.type
    labels = ", ".join(filter(None, [state, "" if is_own else f"{memory.stated:%Y-%m-%d}", memory.caveat]))
    return f"{memory.id[:SHOWN_ID]} ({labels}) {_abridged(memory.content, digest) if is_own else memory.excerpt}\n"


def _abridged(content: str, digest: Digest) -> str:
    """Of the lines that the digest has too, only where they begin and end."""
    runs = groupby(content.splitlines(), lambda it: it in digest.text or it.endswith(":"))
    texts = ((is_above, " ".join(filter(None, lines))) for is_above, lines in runs)
    return " ".join(
        f"{it[: _ENDS[0]]} [as above] {it[-_ENDS[1] :]}" if is_above and len(it) > 1.2 * sum(_ENDS) else it
        for is_above, it in texts
    )


def _nearest(some: dict[int, Memory], digest: Digest, most: int, least: float = 0) -> list[Memory]:
    facts = {row: it for row, it in some.items() if not (it.is_passage or it.is_proposed)}
    return [facts[row] for row in Likeness(facts).nearest(digest.text, facts, most, least)]
