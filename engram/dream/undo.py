"""Undoing a dream, and restoring what that removed. Both append changes, and leave alone what was built on since."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from engram.core import changes, ids
from engram.core.changes import Cause, Change
from engram.core.errors import InvalidInput, NotFound
from engram.core.progress import Pace, Progress
from engram.core.store import Database, Store
from engram.dream import dependents, journal
from engram.dream.results import Kept, Run, Undone
from engram.graph.build import contributions, edges, linking
from engram.recall.hits import SHOWN_ID
from engram.semantic import memories, review_queue
from engram.semantic.commitments import records
from engram.semantic.commitments.model import Commitment
from engram.semantic.extraction.llm import review
from engram.semantic.model import CURRENT, Memory

# These fields follow from use and repetition. A later change to them blocks no undo, and is kept.
_BOOKKEEPING = {"stability", "difficulty", "reviewed"}
# What a person vouches for by editing, pinning or accepting a memory.
_SUBSTANCE = {"content", "status", "type"}
_CHANGED_SINCE = "it has been changed since"


class Removal(NamedTuple):
    """What an undo removed: all of it, or else one memory or commitment."""

    run: str
    subject: str | None
    label: str
    undoing: Change  # The undo's last change.


def chosen(db: Database, run_id: str | None, number: int | None, scope: str) -> tuple[Run, list[Change]]:
    """A run's changes in the scope, or else one change with those of its run that make no sense without it."""
    if number is None:
        run = journal.require_run(db, run_id, changed=[scope])
        return run, list(changes.of_run(db, run.label, [scope]))
    change = changes.get(db, number)
    if not change or not _is_dreamt(change) or _scope_of(change) != scope:
        raise NotFound(f"No dream made a change with the number {number} in this scope. `engram dream log` lists them.")
    run = journal.require_run(db, _run_of(change))
    if run_id and journal.require_run(db, run_id).id != run.id:
        raise NotFound(f"The change {number} belongs to the dream {run.id}, not to {run_id}.")
    return run, [it for it in changes.of_run(db, run.label, [scope]) if it.id == number or _goes_with(it, change)]


def reverse(store: Store, run: Run, some: list[Change], scope: str, cause: Cause, progress: Progress) -> Undone:
    """In short transactions; if it is cut short, running it again does the rest."""
    cause, result = replace(cause, run=f"undo-{run.id}"), Undone(run.id, scope, 0, [])
    # What was added goes last, when it is known whether anything still rests on it.
    ordered = sorted(some, key=lambda it: (journal.action(it) == "added", -it.id))
    with store.read() as db:
        vouched = _kept_in_review(db, some[0].id, scope) if some else set()
    for batch in Pace(progress).batches("Undoing", ordered):
        with store.write() as db:
            for change in batch:
                # What was forgotten meanwhile has left the log.
                if journal.is_undone(db, change.id) or not changes.get(db, change.id):
                    continue
                if why := _obstacle(db, change, vouched):
                    result.kept.append(Kept(change.id, change.subject, why))
                else:
                    _revert(db, change, cause)
                    journal.note_undone(db, change)
                    result.undone += 1
                    result.restorable |= journal.action(change) in journal.CREATING
    _update_graph(store, some, progress)
    return result


def removals(db: Database, scopes: Sequence[str]) -> Iterator[Removal]:
    """One for each dream whose undoing removed something that can still be restored."""
    for label, count in journal.removed(db, scopes).items():
        run = label.removeprefix("dream-")
        if undoing := changes.last_of_run(db, f"undo-{run}", scopes):
            yield Removal(run, None, f"Items removed by undoing the dream {run[:SHOWN_ID]}: {count:,}", undoing)


def removal(db: Database, prefix: str, scope: str) -> Removal | None:
    """The one that a caller means, by the id of the dream or of what was removed."""
    found = [it for it in removals(db, [scope]) if it.run.startswith(prefix)]
    for change in filter(None, (changes.get(db, it) for it in journal.undone_additions(db, *ids.prefix_range(prefix)))):
        if _scope_of(change) == scope and (present := _present(db, change)) and present.content:
            found.append(Removal(_run_of(change), present.id, present.content, changes.states(db, present.id)[-1]))
    if len(found) > 1:
        raise InvalidInput(f"Several ids begin with {prefix}. Give more of it.")
    return found[0] if found else None


def restore(store: Store, removed: Removal, scope: str, cause: Cause, progress: Progress) -> None:
    """Make the undone changes again, so that they are the dream's once more, and can be undone again."""
    cause = replace(cause, run=f"redo-{removed.run}")
    with store.read() as db:
        some = list(changes.of_run(db, f"dream-{removed.run}", [scope]))
    if subject := removed.subject:
        some = [it for it in some if subject == it.subject or subject in it.reason]
    ordered = sorted(some, key=lambda it: (journal.action(it) != "added", it.id))
    for batch in Pace(progress).batches("Restoring", ordered):
        with store.write() as db:
            for change in batch:
                if journal.is_undone(db, change.id) and changes.get(db, change.id) and _redo(db, change, cause):
                    journal.note_restored(db, change)
    linking.update(store, progress, queued_only=True)


def _update_graph(store: Store, some: list[Change], progress: Progress) -> None:
    """Read the undone links' messages again: the rules accept any known name, so an LLM's would otherwise stay."""
    linking.update(store, progress, queued_only=True)
    messages = [it.after["message"] for it in some if it.kind == "contribution" and it.after]
    with store.write() as db:
        chunks = contributions.chunks_of(db, messages, memories=False)
        edges.replace(db, chunks, [], [])
        linking.queue(db, chunks)
    linking.update(store, progress, queued_only=True)


def _goes_with(other: Change, change: Change) -> bool:
    if journal.action(change) == "added":
        return other.subject == change.subject or change.subject in other.reason
    # What followed from a change names its subject, and the two halves of a merge name each other.
    has_followed = journal.action(change) == "archived" and other.id > change.id
    return change.subject in other.reason and (has_followed or other.subject in change.reason)


def _kept_in_review(db: Database, since: int, scope: str) -> set[str]:
    """The memories of which a person has said, since that change, that they hold beside another."""
    pairs = changes.between(db, since, changes.latest(db), review_queue.PAIR, [scope])
    return {memory_id for it in pairs if not _is_automatic(it) for memory_id in it.subject.split()}


def _obstacle(db: Database, change: Change, vouched: set[str]) -> str | None:
    """Why the change must stay."""
    if change.kind == review_queue.PAIR:
        return None
    if change.kind == "contribution":
        return _CHANGED_SINCE if any(_later(db, change.subject, change)) else None
    present = _present(db, change)
    if not present or present.status == "deleted":
        return "it has been removed since"
    if not change.before:
        if change.subject in vouched:
            return "it has been kept in review"
        if any(not _is_routine(it) for it in _later(db, change.subject, change)):
            return _CHANGED_SINCE
        is_needed = memories.predecessors(db, change.subject) or dependents.has_duplicates(db, change.subject)
        return "it has taken another memory's place" if is_needed else None
    before, after = (msgspec.convert(state, type(present)) for state in (change.before, change.after))
    if _differences(before, after) & _differences(after, present):
        return _CHANGED_SINCE
    if after.status in CURRENT and _differences(before, after) & _SUBSTANCE and _was_touched(db, change):
        return _CHANGED_SINCE
    heir = after.superseded_by if after.superseded_by != before.superseded_by else None
    if not heir or not _was_added_with(db, heir, change):
        return None
    has_changed = heir in vouched or any(not _is_routine(it) for it in _later(db, heir, change))
    return f"{heir}, which replaced it, has been changed since" if has_changed else None


def _revert(db: Database, change: Change, cause: Cause) -> None:
    if change.kind == review_queue.PAIR:
        review.reopen(db, *change.subject.split())
    elif change.kind == "contribution":
        contributions.revert(db, change, cause)
    elif present := _present(db, change):
        _save(db, _without(present, change), cause, f"undid change {change.id}")


def _redo(db: Database, change: Change, cause: Cause) -> bool:
    """Returns whether the change could be made again. A pair that is back in review stays there."""
    inverse = msgspec.structs.replace(change, before=change.after, after=change.before)
    if change.kind == "contribution":
        if is_free := not any(_later(db, change.subject, change)):
            contributions.revert(db, inverse, cause)
        return is_free
    if change.kind == review_queue.PAIR or not (present := _present(db, change)):
        return False
    if not change.before:
        statuses = (it.after["status"] for it in reversed(changes.states(db, change.subject)) if it.after)
        again = msgspec.structs.replace(present, status=next(it for it in statuses if it != "deleted"))
    elif _can_redo(db, change, present):
        again = changes.reversed_on(present, inverse)
    else:
        return False
    _save(db, again, cause, f"restored change {change.id}")
    return True


def _can_redo(db: Database, change: Change, present: Memory | Commitment) -> bool:
    before, after = (msgspec.convert(state, type(present)) for state in (change.before, change.after))
    heir = memories.get(db, after.superseded_by or "")
    if present.status == "deleted" or (heir and heir.status == "deleted"):
        return False
    changed = _differences(before, after)
    return not (changed & _differences(before, present) or (changed & _SUBSTANCE and _was_touched(db, change)))


def _save(db: Database, state: Memory | Commitment, cause: Cause, reason: str) -> None:
    if isinstance(state, Memory):
        memories.save(db, state, cause, reason)
    else:
        records.save(db, state, cause, reason)


def _without(present: Memory | Commitment, change: Change) -> Memory | Commitment:
    return changes.reversed_on(present, change) if change.before else msgspec.structs.replace(present, status="deleted")


def _present(db: Database, change: Change) -> Memory | Commitment | None:
    return memories.get(db, change.subject) if change.kind == "memory" else records.get(db, change.subject)


def _differences(one: Memory | Commitment, other: Memory | Commitment) -> set[str]:
    return {name for name in one.__struct_fields__ if getattr(one, name) != getattr(other, name)} - _BOOKKEEPING


def _later(db: Database, subject: str, than: Change) -> Iterator[Change]:
    """The changes since then that still stand."""
    for change in changes.states(db, subject):
        is_undoing = (change.run or "").startswith(("undo-", "redo-"))
        counts = change.id > than.id and not is_undoing and change.reason != changes.REDACTION
        if counts and not journal.is_undone(db, change.id):
            yield change


def _was_touched(db: Database, change: Change) -> bool:
    """Whether a person has changed its subject since."""
    return not all(map(_is_automatic, _later(db, change.subject, change)))


def _is_routine(change: Change) -> bool:
    """Whether it is an automatic change of status or strength only, which no undo need respect."""
    before, after = change.before or {}, change.after or {}
    return _is_automatic(change) and all(
        before.get(name) == after[name] for name in after.keys() - {"status", *_BOOKKEEPING}
    )


def _was_added_with(db: Database, subject: str, change: Change) -> bool:
    return any(it.run == change.run and not it.before for it in changes.states(db, subject))


def _is_dreamt(change: Change) -> bool:
    return (change.run or "").startswith("dream-")


def _is_automatic(change: Change) -> bool:
    return _is_dreamt(change) or change.run == changes.EXTRACTION


def _run_of(change: Change) -> str:
    return str(change.run).removeprefix("dream-")


def _scope_of(change: Change) -> str:
    return str((change.after or {})["scope"])
