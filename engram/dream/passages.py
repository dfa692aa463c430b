"""Keeping the best passages of new turns: merged within their thread, and a few for each conversation."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from engram.core.changes import Cause
from engram.core.embeddings import StoreModel
from engram.core.progress import Progress, with_progress
from engram.core.store import Database, Store
from engram.episodic import conversations, projects
from engram.episodic.work.threads import Thread, Threads
from engram.semantic import memories
from engram.semantic.extraction import findings, turns
from engram.semantic.extraction.watermarks import Unread
from engram.semantic.model import Memory, Outcome
from engram.semantic.passages import merging, quoting, sections, selection, sources
from engram.semantic.passages.marks import Marks
from engram.semantic.passages.selection import Passage

# A project's allowance. A long conversation uses what the short ones leave.
_A_CONVERSATION = 3.8
_FEWEST_CONVERSATIONS = 4
_MOST_COMPARED = 200  # The latest memories of a thread, and of its project.
_A_SITTING = 1800  # Seconds.
_MEMORIES_A_TRANSACTION = 50


class _Part(NamedTuple):
    """They sort as they were said, so that a memory ends with the last word."""

    time: float
    place: int
    text: str


@dataclass
class _Account:
    """One thing, as one or more passages tell it."""

    stored: Memory | None
    memory: Memory
    texts: list[str]  # What others are compared with.
    is_outdated: bool  # Its thread has moved on. Merged with the last word, a wrong guess would lose its mark.
    parts: list[_Part]  # Of its content, in order.
    passages: list[Passage] = field(default_factory=list)  # The new ones.


@dataclass
class Passages:
    store: Store
    model: StoreModel
    cause: Cause
    progress: Progress

    def keep(self, pending: Sequence[Unread]) -> list[Outcome]:
        """Repeating it changes nothing."""
        by_project: defaultdict[tuple[str, int | None], list[tuple[Thread, list[Passage]]]] = defaultdict(list)
        for thread, passages in sorted(self._new(pending), key=lambda it: it[0].started):
            by_project[thread.scope, thread.project].append((thread, passages))
        return [it for place, new in by_project.items() for it in self._store(self._merged(new, *place), *place)]

    def _new(self, pending: Sequence[Unread]) -> list[tuple[Thread, list[Passage]]]:
        found: dict[str, tuple[Thread, list[Passage]]] = {}
        with self.store.read() as db:
            threads, marks = Threads(db), Marks(db)
            for (unread,) in with_progress(self.progress, "Finding passages", pending, 1):
                for source in sources.of(db, unread.conversation, unread.seen):
                    new = [it for it in selection.of(source) if _is_new(db, it)]
                    if new and source.message.row <= unread.last and not marks.is_draft([source.message.id]):
                        thread = threads.of_message(source.message.row)
                        found.setdefault(thread.id, (thread, []))[1].extend(new)
        return list(found.values())

    def _merged(self, new: list[tuple[Thread, list[Passage]]], scope: str, project: int | None) -> list[_Account]:
        """A thread's best passage opens a memory, and gives it its title."""
        likeness = merging.Likeness(self.store, self.model)
        accounts: dict[str, _Account] = {}

        def stored(rows: list[int]) -> list[_Account]:
            loaded = memories.load(db, rows[-_MOST_COMPARED:]).values()
            for it in (it for it in loaded if it.id not in accounts):
                whole = _Part(int(it.stated.timestamp()), -1, it.content)
                accounts[it.id] = _Account(it, it, [it.content], marks.is_outdated(it.support), [whole])
            return [accounts[it.id] for it in loaded]

        with self.store.read() as db:
            name, marks = projects.name_of(db, project) if project else None, Marks(db)
            told = {it.source.message.id for _, passages in new for it in passages}
            outdated = {it for it in told if marks.is_outdated([it])}
            recent = deque(stored(memories.passages_of(db, scope, project)), _MOST_COMPARED)
            known = {thread.id: stored(memories.passages_from(db, thread.conversations)) for thread, _ in new}
        for ((thread, passages),) in with_progress(self.progress, "Merging passages", new, 1):
            own = deque(known[thread.id], _MOST_COMPARED)
            if own or any(it.stands_alone for it in passages):
                likeness.read([*(text for it in own for text in it.texts), *(it.text for it in passages)])
            for passage in sorted(passages, key=lambda it: (not it.stands_alone, -it.score, it.source.message.time)):
                is_outdated = passage.source.message.id in outdated
                if _join(passage, is_outdated, own, likeness, merging.LEAST_ACROSS_WORK) or not passage.stands_alone:
                    continue
                if not _join(passage, is_outdated, recent, merging.repetition):
                    memory = quoting.as_memory(passage, thread, name, self.cause)
                    part = _Part(passage.source.message.time, passage.section.place, passage.text)
                    accounts[memory.id] = _Account(None, memory, [passage.text], is_outdated, [part], [passage])
                    own.append(accounts[memory.id])
                    recent.append(accounts[memory.id])
        return [it for it in accounts.values() if it.passages]

    def _store(self, accounts: list[_Account], scope: str, project: int | None) -> list[Outcome]:
        """The best first. With no room left, one takes the place of a weaker one that nobody has used."""
        accounts.sort(key=lambda it: (not it.stored, -it.memory.importance, it.memory.id))
        outcomes: list[Outcome] = []
        for some in with_progress(self.progress, "Keeping passages", accounts, _MEMORIES_A_TRANSACTION):
            with self.store.write() as db:
                held = len(memories.passages_of(db, scope, project))
                room = _A_CONVERSATION * max(conversations.count(db, scope, project), _FEWEST_CONVERSATIONS) - held
                for it in (it for it in some if _is_unchanged(db, it)):
                    if not (it.stored or room >= 1 or self._make_room(db, it.memory, project)):
                        return outcomes
                    room -= not it.stored
                    findings.mark_seen(db, [*map(quoting.finding_id, it.passages)])
                    memories.save(db, it.memory, self.cause, "told again" if it.stored else "extracted")
                    outcomes.append(Outcome(it.memory.id, "merged" if it.stored else "added"))
        return outcomes

    def _make_room(self, db: Database, new: Memory, project: int | None) -> bool:
        weakest = memories.weakest_passage(db, new.scope, project)
        if not weakest or weakest.importance >= new.importance:
            return False
        memories.save(db, replace(weakest, status="archived"), self.cause, f"made room for {new.id}")
        return True


def _join(
    passage: Passage,
    is_outdated: bool,
    accounts: Iterable[_Account],
    likeness: Callable[[str, str], float],
    strictness: float = 1,
) -> bool:
    """To the nearest that tells the same thing and has room for what it adds.

    `strictness` is the likeness that it takes for one that has another title and was told at another time.
    """
    source, section, title = passage.source, passage.section, quoting.title(passage)

    def near(account: _Account) -> float:
        # A text has one subject, as a rule, but a note or a recap has many.
        is_same_text = source.message.id in account.memory.support and source.kind not in ("note", "recap")
        is_far = all(abs(source.message.time - it.time) > _A_SITTING for it in account.parts)
        least = strictness if is_far and title != account.memory.title else 1
        return max(is_same_text, *(likeness(passage.text, text) / least for text in account.texts))

    def is_of_its_kind(account: _Account) -> bool:
        """A note is written to be followed, and the story of its making is not."""
        return account.is_outdated == is_outdated and quoting.is_from_a_note(account.memory) == (source.kind == "note")

    nearness = [(near(it), it) for it in accounts if is_of_its_kind(it) or passage.text in it.texts]
    for _, account in sorted((it for it in nearness if it[0] >= 1), key=lambda it: -it[0]):
        if source.kind == "remark" and not passage.stands_alone and source.message.time < account.parts[-1].time:
            return False  # A thought on the way, and a better account came after it.
        new = _Part(source.message.time, section.place, merging.addition(account.memory.content, section))
        parts = sorted([*account.parts, new]) if new.text else account.parts
        # An empty line ends the heading before it.
        if len(content := "\n\n".join(it.text for it in parts)) <= sections.LONGEST:
            account.parts = parts
            account.memory = quoting.also_said_in(account.memory, content, passage)
            account.texts.append(passage.text)
            account.passages.append(passage)
            return True
    return False


def _is_new(db: Database, passage: Passage) -> bool:
    message = passage.source.message
    return not (findings.was_seen(db, quoting.finding_id(passage)) or findings.was_rejected(db, message.id))


def _is_unchanged(db: Database, account: _Account) -> bool:
    """Another process may have extracted, edited or forgotten any of it meanwhile."""
    messages = [it.source.message for it in account.passages]
    is_new = all(_is_new(db, it) for it in account.passages)
    return is_new and memories.get(db, account.memory.id) == account.stored and turns.still_there(db, messages)
