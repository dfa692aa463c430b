"""Redacts what was stored under earlier rules. Hosts delete their transcripts, so to read those again isn't enough."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec
from msgspec import structs

from engram.core import changes, purge, redaction
from engram.core.changes import Cause
from engram.core.chunking import Strategy
from engram.core.progress import Pace, Progress, with_progress
from engram.core.redaction import REDACTED, redact, redact_printed
from engram.core.store import IN_LISTED, Database, Store, column, listed, meta, set_meta
from engram.episodic import indexing
from engram.semantic import memories, redacting
from engram.semantic.commitments import records
from engram.semantic.commitments.model import Commitment

_VERSION, _TIME = "redaction_version", "redaction_time"
_ROWS_A_COMMIT = 1000
_WORD = re.compile(r"\w{4,}")


def redact_all(store: Store, cause: Cause, strategy: Strategy, progress: Progress) -> None:
    """Once for each version of the rules. If it finds anything, it leaves a purge pending."""
    with store.read() as db:
        if meta(db, _VERSION) == redaction.VERSION:
            return
    pace = Pace(progress)
    for table, step in _STEPS.items():
        with store.read() as db:
            every = column(db, f"SELECT id FROM {table}")
        for rows in with_progress(pace, "Redacting", every, _ROWS_A_COMMIT):
            with store.write() as db:
                before = db.total_changes
                step(_Redactor(db, cause, strategy), rows)
                if db.total_changes > before:
                    purge.request(db)
    with store.write() as db:
        set_meta(db, _VERSION, redaction.VERSION)
        set_meta(db, _TIME, cause.time)


def look_again(db: Database, hidden_since: float) -> None:
    """What lay in the trash at the time was passed over."""
    if hidden_since < (meta(db, _TIME) or 0):
        set_meta(db, _VERSION, None)


@dataclass(frozen=True)
class _Redactor:
    """Each public method takes rows of the table of its name."""

    db: Database
    cause: Cause
    strategy: Strategy
    clean: Callable[[str], str] = redact

    def messages(self, rows: Sequence[int]) -> None:
        sql = f"""
            SELECT m.id, m.uid, text, result_at, failed, scope
            FROM messages m CROSS JOIN conversations c ON c.id = conversation WHERE m.id {IN_LISTED}"""
        for row, uid, text, result_at, failed, scope in self.db.execute(sql, (listed(rows),)).fetchall():
            said = redact(text[:result_at])
            opening, arrow, output = ("" if result_at is None else text[result_at:]).partition("→ ")
            if (kept := said + opening + arrow + redact(redact_printed(output, said))) != text:
                indexing.revise(self.db, row, kept, result_at and len(said), failed, scope, self.strategy)
                self._in_what_cites(uid, {*_WORD.findall(text)} - {*_WORD.findall(kept)})
        self._in_column("runs", "command", "message", rows)

    def conversations(self, rows: Sequence[int]) -> None:
        self._in_column("conversations", "title", "id", rows)
        self._in_column("commits", "message", "conversation", rows)
        self._in_column("conversation_summaries", "text", "conversation", rows)

    def memories(self, rows: Sequence[int]) -> None:
        for memory in memories.load(self.db, rows).values():
            if texts := redacting.changed_texts(structs.asdict(memory), self.clean):
                memories.save(self.db, structs.replace(memory, **texts), self.cause, changes.REDACTION)
            self._in_history(memory.id)

    def commitments(self, rows: Sequence[int]) -> None:
        uids = column(self.db, f"SELECT uid FROM commitments WHERE id {IN_LISTED}", listed(rows))
        self._in_commitments(filter(None, (records.get(self.db, it) for it in uids)))

    def _in_commitments(self, some: Iterable[Commitment]) -> None:
        for commitment in some:
            if texts := redacting.changed_texts(structs.asdict(commitment), self.clean):
                records.save(self.db, structs.replace(commitment, **texts), self.cause, changes.REDACTION)
            self._in_history(commitment.id)

    def _in_what_cites(self, message: str, secrets: set[str]) -> None:
        """What was extracted may have a secret without the word beside it that gave it away."""
        by_value = replace(self, clean=lambda text: _WORD.sub(lambda it: REDACTED if it[0] in secrets else it[0], text))
        by_value.memories(column(self.db, "SELECT memory FROM memory_support WHERE message = ?", message))
        by_value._in_commitments(records.citing(self.db, [message]))

    def _in_history(self, subject: str) -> None:
        """A change's reason may quote another wording."""
        sql = "SELECT id, reason, before, after FROM changes WHERE subject = ?"
        for row, *stored in self.db.execute(sql, (subject,)).fetchall():
            if (kept := [self.clean(stored[0]), *map(self._in_json, stored[1:])]) != stored:
                self.db.execute("UPDATE changes SET (reason, before, after) = (?, ?, ?) WHERE id = ?", (*kept, row))

    def _in_json(self, text: str) -> str:
        state = msgspec.json.decode(text) or {}
        texts = redacting.changed_texts(state, self.clean)
        return msgspec.json.encode(state | texts).decode() if texts else text

    def _in_column(self, table: str, name: str, key: str, rows: Sequence[int]) -> None:
        sql = f"SELECT {key}, {name} FROM {table} WHERE {key} {IN_LISTED} AND {name} != ''"
        found = self.db.execute(sql, (listed(rows),))
        changed = [(kept, row, text) for row, text in found if (kept := redact(text)) != text]
        self.db.executemany(f"UPDATE OR REPLACE {table} SET {name} = ? WHERE {key} = ? AND {name} = ?", changed)


_STEPS = {
    "messages": _Redactor.messages,
    "conversations": _Redactor.conversations,
    "memories": _Redactor.memories,
    "commitments": _Redactor.commitments,
}
