"""Redacts what was stored under earlier rules. Hosts delete their transcripts, so to read those again isn't enough."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from engram.core import purge, redaction
from engram.core.changes import Cause
from engram.core.chunking import Strategy
from engram.core.progress import Pace, Progress, with_progress
from engram.core.redaction import redact, redact_printed
from engram.core.store import IN_LISTED, Database, Store, column, listed, meta, set_meta
from engram.episodic import indexing
from engram.semantic import memories
from engram.semantic.commitments import records

_VERSION, _TIME = "redaction_version", "redaction_time"
_ROWS_A_COMMIT = 1000
_REASON = "a secret was redacted"
_TEXTS = "content", "title", "context", "action"  # Of a memory or a commitment.


def redact_all(store: Store, cause: Cause, strategy: Strategy, progress: Progress) -> None:
    """Once for each version of the rules. If it finds anything, it leaves a purge pending."""
    with store.read() as db:
        if meta(db, _VERSION) == redaction.VERSION:
            return
    steps: dict[str, Callable[[Database, Sequence[int]], None]] = {
        "messages": partial(_in_messages, strategy=strategy),
        "conversations": _in_conversations,
        "memories": partial(_in_memories, cause=cause),
        "commitments": partial(_in_commitments, cause=cause),
        "changes": _in_changes,  # Last, since it gets a copy of what the others replace.
    }
    pace = Pace(progress)
    for table, step in steps.items():
        with store.read() as db:
            every = column(db, f"SELECT id FROM {table}")
        for rows in with_progress(pace, "Redacting", every, _ROWS_A_COMMIT):
            with store.write() as db:
                before = db.total_changes
                step(db, rows)
                if db.total_changes > before:
                    purge.request(db)
    with store.write() as db:
        set_meta(db, _VERSION, redaction.VERSION)
        set_meta(db, _TIME, cause.time)


def look_again(db: Database, hidden_since: float) -> None:
    """What lay in the trash at the time was passed over."""
    if hidden_since < (meta(db, _TIME) or 0):
        set_meta(db, _VERSION, None)


def _in_messages(db: Database, rows: Sequence[int], strategy: Strategy) -> None:
    sql = f"""
        SELECT m.id, text, result_at, failed, scope FROM messages m CROSS JOIN conversations c ON c.id = conversation
        WHERE m.id {IN_LISTED}"""
    for row, text, result_at, failed, scope in db.execute(sql, (listed(rows),)).fetchall():
        said = redact(text[:result_at])
        opening, arrow, output = ("" if result_at is None else text[result_at:]).partition("→ ")
        if (kept := said + opening + arrow + redact(redact_printed(output, said))) != text:
            indexing.revise(db, row, kept, result_at and len(said), failed, scope, strategy)
    _in_column(db, "runs", "command", "message", rows)


def _in_conversations(db: Database, rows: Sequence[int]) -> None:
    _in_column(db, "conversations", "title", "id", rows)
    _in_column(db, "commits", "message", "conversation", rows)
    _in_column(db, "conversation_summaries", "text", "conversation", rows)


def _in_memories(db: Database, rows: Sequence[int], cause: Cause) -> None:
    for memory in memories.load(db, rows).values():
        if texts := _redacted(asdict(memory)):
            memories.save(db, replace(memory, **texts), cause, _REASON)


def _in_commitments(db: Database, rows: Sequence[int], cause: Cause) -> None:
    uids = column(db, f"SELECT uid FROM commitments WHERE id {IN_LISTED}", listed(rows))
    for commitment in filter(None, (records.get(db, it) for it in uids)):
        if texts := _redacted(asdict(commitment)):
            records.save(db, replace(commitment, **texts), cause, _REASON)


def _in_changes(db: Database, rows: Sequence[int]) -> None:
    """A reason may quote another wording."""
    sql = f"SELECT id, reason, before, after FROM changes WHERE id {IN_LISTED} AND kind IN ('memory', 'commitment')"
    for row, *stored in db.execute(sql, (listed(rows),)).fetchall():
        if (kept := [redact(stored[0]), *map(_redacted_json, stored[1:])]) != stored:
            db.execute("UPDATE changes SET (reason, before, after) = (?, ?, ?) WHERE id = ?", (*kept, row))


def _in_column(db: Database, table: str, name: str, key: str, rows: Sequence[int]) -> None:
    found = db.execute(f"SELECT {key}, {name} FROM {table} WHERE {key} {IN_LISTED} AND {name} != ''", (listed(rows),))
    changed = [(kept, row, text) for row, text in found if (kept := redact(text)) != text]
    db.executemany(f"UPDATE OR REPLACE {table} SET {name} = ? WHERE {key} = ? AND {name} = ?", changed)


def _redacted_json(text: str) -> str:
    state = msgspec.json.decode(text) or {}
    return msgspec.json.encode(state | texts).decode() if (texts := _redacted(state)) else text


def _redacted(fields: dict[str, Any]) -> dict[str, Any]:
    """Those of the texts that held a secret."""
    return {name: kept for name in _TEXTS if fields.get(name) and (kept := redact(fields[name])) != fields[name]}
