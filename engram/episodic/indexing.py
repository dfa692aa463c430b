"""Puts messages into the search index."""

from engram.core import labels
from engram.core.chunking import Strategy
from engram.core.index import chunks
from engram.core.index.chunks import Document, Kind
from engram.core.store import Database

_KINDS = {
    ("user", False): Kind.USER,
    ("assistant", False): Kind.ASSISTANT,
    ("tool", False): Kind.TOOL,
    ("tool", True): Kind.FAILED_TOOL,
}


def index(db: Database, first: int, last: int, scope: str, strategy: Strategy) -> None:
    """Make the messages in these rows searchable."""
    label = labels.number(db, "scope", scope)
    rows = db.execute(
        "SELECT role, failed, messages.id, coalesce(project, 0), conversation, speaker, time, text"
        " FROM messages JOIN conversations ON conversations.id = conversation WHERE messages.id BETWEEN ? AND ?"
        " ORDER BY messages.id",
        (first, last),
    ).fetchall()
    speakers = {name: labels.number(db, "speaker", name) for name in {row[5] for row in rows} if name}
    documents = [
        Document(_KINDS[role, failed], message, label, project, conversation, speakers.get(name, 0), time, text)
        for role, failed, message, project, conversation, name, time, text in rows
    ]
    chunks.add(db, documents, strategy)
