"""A soft delete moves rows to the trash, from where `restore` gives them back. Each runs in one write transaction.

Forgettings form a stack. To restore or erase, lift those on top, act, and apply them again: so no step ever has to
look into the trash, and each forgetting holds just what it would have taken from the store as it then is.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from engram.core import changes, forgettings, labels, trash
from engram.core.changes import Cause
from engram.core.errors import Forbidden, InvalidInput, NotFound
from engram.core.forgettings import Forgetting, Kind, Selection
from engram.core.store import Database, listed
from engram.dream import dependents
from engram.episodic import conversations, projects, tombstones
from engram.episodic import forgetting as episodic_forgetting
from engram.forgetting import of_commitments, of_memories, old_secrets
from engram.forgetting.results import Forgotten, Passage
from engram.graph.build import linking
from engram.semantic import decay, memories
from engram.semantic.commitments import records
from engram.semantic.commitments.model import Commitment
from engram.semantic.lookup import identify
from engram.semantic.model import Memory

_LABEL_CHARACTERS = 100


@dataclass(frozen=True)
class Taken:
    conversations: list[int]
    messages: dict[str, int]
    memories: list[Memory]
    commitments: list[Commitment]


class Choice(NamedTuple):
    scope: str
    name: str  # The beginning of an id, or the project as the user named it.
    project: int | None = None


class Target(NamedTuple):
    scope: str
    kind: Kind
    id: str | None
    selection: Selection
    label: str


def forget(db: Database, target: Target, cause: Cause, *, force: bool) -> Forgotten:
    forgetting = forgettings.register(db, *target, cause)
    return finish(db, forgetting, apply(db, forgetting, cause), cause, "forgotten", force=force)


def forget_memory(db: Database, memory: Memory, cause: Cause) -> None:
    """For a memory that was deleted elsewhere: in the vault, in another store or in another program."""
    forget(db, memory_target(db, memories.row_of(db, memory.id)), cause, force=True)


def apply(db: Database, forgetting: Forgetting, cause: Cause) -> Taken:
    cause, chosen = replace(cause, run=forgetting.run), forgetting.selection
    family = episodic_forgetting.with_subagents(db, chosen.conversations)
    messages = episodic_forgetting.messages_of(db, family)
    rows = [*chosen.memories, *dependents.of(db, chosen.memories, messages)]
    taken = Taken(
        family,
        messages,
        of_memories.take(db, forgetting, rows, messages, cause),
        of_commitments.take(db, forgetting, messages, cause),
    )
    episodic_forgetting.take(db, forgetting.row, family)
    sql = "SELECT uid FROM contributions WHERE id IN (SELECT value FROM json_each(?))"
    contribution_ids = [uid for (uid,) in db.execute(sql, (listed(chosen.contributions),))]
    trash.take(db, forgetting.row, "changes", "subject", contribution_ids)
    trash.take(db, forgetting.row, "contributions", "uid", contribution_ids)
    linking.queue_contributions(db, chosen.contributions)
    return taken


def finish(db: Database, forgetting: Forgetting, taken: Taken, cause: Cause, reason: str, *, force: bool) -> Forgotten:
    """Refuse a permanent memory without `force`. Or else note in the change log, with no text, what is gone."""
    gone = [it for it in taken.memories if it.status != "deleted"]
    if not force and (guarded := next((it for it in gone if it.type in decay.PERMANENT), None)):
        raise Forbidden(f"The memory {guarded.id} is of the type {guarded.type}. Forgetting it needs force.")
    for subject in forgetting.id, *(it.id for it in taken.memories), *(it.id for it in taken.commitments):
        changes.record(db, replace(cause, run=forgetting.run), reason, changes.NOTICE, subject, None, None)
    promised = [it for it in taken.commitments if it.status != "deleted"]
    revived = [memories.from_state(it.after) for it in changes.states_of_run(db, forgetting.run) if _revives(it)]
    return Forgotten(
        id=forgetting.id,
        memories=[it.id for it in gone],
        conversations=len(taken.conversations),
        messages=len(taken.messages),
        commitments=len(promised),
        passages=[
            *(Passage("memory", it.id, it.content) for it in gone),
            *(Passage("commitment", it.id, it.content) for it in promised),
        ],
        revived=[it.id for it in revived],
        returning=[Passage("memory", it.id, it.content) for it in revived],
        pinned=[it.id for it in gone if it.pinned],
    )


def lift(db: Database, forgetting: Forgetting, cause: Cause) -> None:
    """Give back what it took. Its tombstones stay."""
    cause = replace(cause, run=forgetting.run)
    trash.put_back(db, forgetting.row)
    episodic_forgetting.reveal(db, forgetting.selection.conversations)
    linking.queue_contributions(db, forgetting.selection.contributions)
    for change in changes.states_of_run(db, forgetting.run):
        (of_memories if change.kind == "memory" else of_commitments).reverse(db, change, cause)


@contextmanager
def lifted(db: Database, stack: Sequence[Forgetting], cause: Cause) -> Iterator[None]:
    """The block sees the store as it would be without these forgettings."""
    for forgetting in reversed(stack):
        lift(db, forgetting, cause)
        changes.erase_states_of_run(db, forgetting.run)
    yield
    for forgetting in stack:
        name = label(db, forgetting.selection)  # The block may have erased what the old one quoted.
        if forgetting.kind == "project":
            name = forgetting.label if _holds_anything(db, forgetting) else None
        forgettings.relabel(db, forgetting, name)
        if name is not None:
            apply(db, forgetting, cause)


def restore(db: Database, forgetting: Forgetting, cause: Cause) -> None:
    with lifted(db, [it for it in forgettings.restorable(db) if it.row > forgetting.row], cause):
        lift(db, forgetting, cause)
        tombstones.remove(db, forgetting.row)
        forgettings.remove(db, forgetting)
    old_secrets.look_again(db, forgetting.time)
    changes.record(db, cause, "restored", changes.NOTICE, forgetting.id, None, None)


def _holds_anything(db: Database, forgetting: Forgetting) -> bool:
    chosen = forgetting.selection
    if not projects.named(db, forgetting.label):
        return False
    remembered = (memory.content for memory in memories.load(db, chosen.memories).values())
    is_spoken = bool(episodic_forgetting.with_subagents(db, chosen.conversations))
    return is_spoken or bool(chosen.contributions or chosen.commitments) or any(remembered)


def _revives(change: changes.Change) -> bool:
    if not (change.kind == "memory" and change.before and change.after):
        return False
    return memories.from_state(change.after).is_current and not memories.from_state(change.before).is_current


def find_target(db: Database, choice: Choice) -> Target:
    scope, name, project = choice
    if project:
        if (selection := _of_project(db, project, scope)) == Selection():
            raise NotFound(f"The project {name!r} holds nothing to forget.")
        return Target(scope, "project", None, selection, str(projects.name_of(db, project)))
    kind, row = identify(db, name, (scope,))
    if kind == "message":
        within = conversations.messages(db, [row])[row].conversation
        raise InvalidInput(f"{name} is a message. Forget a memory, or its whole conversation, {within}.")
    if kind == "memory":
        return memory_target(db, row)
    selection, uid = Selection(conversations=(row,)), conversations.conversations(db, [row])[row].id
    return Target(scope, kind, uid, selection, label(db, selection) or "")


def memory_target(db: Database, row: int) -> Target:
    memory = memories.load(db, [row])[row]
    return Target(memory.scope, "memory", memory.id, Selection(memories=(row,)), memory.content[:_LABEL_CHARACTERS])


def label(db: Database, selection: Selection) -> str | None:
    """How to recognise one chosen memory or conversation. None if nothing of the selection is left."""
    titles = (it.title for it in conversations.conversations(db, selection.conversations[:1]).values())
    contents = (it.content for it in memories.load(db, selection.memories).values() if it.content)
    found = next(titles, next(contents, None))
    return found and found[:_LABEL_CHARACTERS]


def _of_project(db: Database, project: int, scope: str) -> Selection:
    sql = "SELECT id FROM contributions WHERE project = ? AND scope = ? AND NOT owner"
    from_code_files = tuple(row for (row,) in db.execute(sql, (project, labels.numbers(db, "scope").get(scope))))
    remembered, spoken = of_memories.of_project(db, project, scope), episodic_forgetting.of_project(db, project, scope)
    return Selection(remembered, spoken, from_code_files, records.without_messages(db, project, scope))
