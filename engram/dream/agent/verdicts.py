"""The ways in which the agent ends a memory."""

from collections.abc import Sequence

from msgspec.structs import replace

from engram.core.changes import Cause
from engram.core.store import Database
from engram.dream import dependents
from engram.semantic import memories, review_queue
from engram.semantic.model import Memory


def drop(db: Database, memory: Memory, why: str, cause: Cause) -> None:
    memories.save(db, replace(memory, status="archived"), cause, f"dropped by the agent as {why}")


def give_way(db: Database, old: Memory, heirs: Sequence[Memory], cause: Cause, *, is_overtaken: bool) -> str:
    """It is superseded by the first of them, or else merged into them. Returns which, as a receipt names it."""
    for it in heirs:
        review_queue.remove(db, old.id, it.id)
    new = heirs[0]
    if is_overtaken:
        memories.save(db, old.ended_by(new), cause, f"superseded by {new.id}")
        return "superseded"
    memories.save(db, replace(old, status="archived"), cause, f"merged into {new.id}")
    dependents.add(db, old.id, [it.id for it in heirs])
    return "replaced"
