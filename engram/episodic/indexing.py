"""Puts messages into the search index."""

from collections.abc import Sequence

from engram.core import labels, purge
from engram.core.chunking import Strategy
from engram.core.index import chunks
from engram.core.index.chunks import Document, Kind
from engram.core.redaction import REDACTED
from engram.core.store import Database, scalar

# A message's role, whether it failed, its row, its project's (or 0), its conversation's, its speaker, time and text.
Indexed = tuple[str, bool, int, int, int, str | None, float, str]
_KINDS = {
    ("user", False): Kind.USER,
    ("assistant", False): Kind.ASSISTANT,
    ("tool", False): Kind.TOOL,
    ("tool", True): Kind.FAILED_TOOL,
}


def index(db: Database, first: int, last: int, scope: str, strategy: Strategy) -> None:
    """Make the messages in these rows searchable."""
    sql = """
        SELECT role, failed, messages.id, coalesce(project, 0), conversation, speaker, time, text
        FROM messages JOIN conversations ON conversations.id = conversation WHERE messages.id BETWEEN ? AND ?
        ORDER BY messages.id"""
    add(db, db.execute(sql, (first, last)).fetchall(), scope, strategy)


def revise(
    db: Database, row: int, text: str, result_at: int | None, failed: bool, scope: str, strategy: Strategy
) -> None:
    """Give a stored message another text."""
    stored = scalar(db, "SELECT text FROM messages WHERE id = ?", row)
    if not text.startswith(stored) and text.count(REDACTED) > stored.count(REDACTED):
        purge.request(db)  # The secret is still in free pages and in the text index.
    db.execute("UPDATE messages SET text = ?, result_at = ?, failed = ? WHERE id = ?", (text, result_at, failed, row))
    chunks.retire(db, [row], memories=False)
    index(db, row, row, scope, strategy)


def add(db: Database, messages: Sequence[Indexed], scope: str, strategy: Strategy) -> None:
    """The same, for a writer that has them at hand."""
    label = labels.number(db, "scope", scope)
    speakers = {name: labels.number(db, "speaker", name) for name in {it[5] for it in messages} if name}
    documents = (
        Document(_KINDS[role, failed], row, label, project, conversation, speakers[name] if name else 0, time, text)
        for role, failed, row, project, conversation, name, time, text in messages
    )
    chunks.add(db, documents, strategy)
