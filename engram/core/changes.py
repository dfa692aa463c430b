"""The change log. Whatever changes a memory, entity, relationship or commitment says so here, in its transaction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from engram.core import times
from engram.core.store import Database, column, listed, scalar

EXTRACTION = "extraction"  # The run of what is extracted between dreams, until the next one adopts it.
# The kind of the change that stays in the log, with no text, to tell its readers that a subject is forgotten or back.
NOTICE = "forgetting"
REDACTION = "a secret was redacted"  # The reason of a change that is nobody's doing.
UNDID = "undid: "  # Begins the reason of a change that takes back one made by hand. That one's reason follows.

State = TypeVar("State", bound=msgspec.Struct)

_IN_SCOPES = "json_extract(after, '$.scope') IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Cause:
    """Who makes a change, when, and in which run."""

    actor: str
    time: float
    run: str | None = None


class Change(msgspec.Struct):
    id: int
    time: datetime
    actor: str
    run: str | None
    reason: str
    kind: str
    subject: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None


def record(db: Database, cause: Cause, reason: str, kind: str, subject: str, before: object, after: object) -> None:
    """Log that the `kind` with the id `subject` went from `before` to `after`; None is absence."""
    db.execute(
        "INSERT INTO changes (time, actor, run, reason, kind, subject, before, after) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (cause.time, cause.actor, cause.run, reason, kind, subject, _json(before), _json(after)),
    )


def history(db: Database, subject: str) -> list[Change]:
    return list(_load(db, "subject = ? ORDER BY id", subject))


def states(db: Database, subject: str) -> list[Change]:
    """The changes that hold copies of the subject."""
    return list(_load(db, "subject = ? AND +kind != ? ORDER BY id", subject, NOTICE))


def states_of_run(db: Database, run: str) -> list[Change]:
    """The latest first."""
    return list(_load(db, "run = ? AND +kind != ? ORDER BY id DESC", run, NOTICE))


def get(db: Database, number: int) -> Change | None:
    return next(_load(db, "id = ?", number), None)


def latest(db: Database) -> int:
    """The number of the last change. None is ever used twice."""
    return scalar(db, "SELECT seq FROM sqlite_sequence WHERE name = 'changes'") or 0


def since(db: Database, number: int) -> list[int]:
    return column(db, "SELECT id FROM changes WHERE id > ? ORDER BY id", number)


def differences(change: Change) -> dict[str, tuple[Any, Any]]:
    """The fields that it changed, each with its value before and after."""
    before, after = change.before or {}, change.after or {}
    return {name: (before.get(name), value) for name, value in after.items() if before.get(name) != value}


def standing(entries: Iterable[Change]) -> list[Change]:
    """One subject's changes, without those that were taken back by hand, and without their undoings.

    They are matched by what they did, since an import gives them other numbers.
    """
    kept: list[Change] = []
    for change in entries:
        candidates = reversed(kept) if change.reason.startswith(UNDID) else ()
        if undone := next((it for it in candidates if _undoes(change, it)), None):
            kept.remove(undone)
        else:
            kept.append(change)
    return kept


def _undoes(later: Change, earlier: Change) -> bool:
    inverse = {name: (after, before) for name, (before, after) in differences(later).items()}
    did = differences(earlier)
    return later.reason == UNDID + earlier.reason and all(did.get(name) == it for name, it in inverse.items())


def between(db: Database, after: int, last: int, kind: str, scopes: Sequence[str]) -> Iterator[Change]:
    return _load(db, f"id > ? AND id <= ? AND kind = ? AND {_IN_SCOPES} ORDER BY id", after, last, kind, listed(scopes))


def of_run(db: Database, run: str, scopes: Sequence[str], limit: int = -1, offset: int = 0) -> Iterator[Change]:
    return _load(db, f"run = ? AND {_IN_SCOPES} ORDER BY id LIMIT ? OFFSET ?", run, listed(scopes), limit, offset)


def last_of_run(db: Database, run: str, scopes: Sequence[str]) -> Change | None:
    return next(_load(db, f"run = ? AND {_IN_SCOPES} ORDER BY id DESC LIMIT 1", run, listed(scopes)), None)


def adopt_extraction(db: Database, run: str, scopes: Sequence[str]) -> None:
    db.execute(f"UPDATE changes SET run = ? WHERE run = ? AND {_IN_SCOPES}", (run, EXTRACTION, listed(scopes)))


def erase_states(db: Database, subjects: Iterable[str]) -> None:
    sql = "DELETE FROM changes WHERE subject IN (SELECT value FROM json_each(?)) AND kind != ?"
    db.execute(sql, (listed(subjects), NOTICE))


def erase_states_of_run(db: Database, run: str) -> None:
    db.execute("DELETE FROM changes WHERE run = ? AND kind != ?", (run, NOTICE))


def reversed_on(present: State, change: Change) -> State:
    """Take back what `change` did, but for the fields that have changed again since."""
    before, after = (msgspec.convert(state, type(present)) for state in (change.before, change.after))
    untouched = (name for name in present.__struct_fields__ if getattr(present, name) == getattr(after, name))
    return msgspec.structs.replace(present, **{name: getattr(before, name) for name in untouched})


def drop(db: Database, number: int) -> None:
    db.execute("DELETE FROM changes WHERE id = ?", (number,))


def drop_after(db: Database, number: int) -> None:
    db.execute("DELETE FROM changes WHERE id > ?", (number,))


def _load(db: Database, where: str, *parameters: object) -> Iterator[Change]:
    rows = db.execute(f"SELECT * FROM changes WHERE {where}", parameters)
    for id_, time, actor, run, reason, kind, subject, *states in rows:
        yield Change(id_, times.local(time), actor, run, reason, kind, subject, *map(msgspec.json.decode, states))


def _json(state: object) -> str:
    return msgspec.json.encode(state).decode()
