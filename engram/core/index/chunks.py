"""Chunks: how messages and memories enter and leave the indexes, in the transaction that writes them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from itertools import islice, tee, zip_longest
from typing import NamedTuple

from engram.core import chunking
from engram.core.index import keywords
from engram.core.store import IN_LISTED, Database, column, insert, listed, scalar


class Kind(IntEnum):
    USER = 1
    ASSISTANT = 2
    TOOL = 3
    FAILED_TOOL = 4
    MEMORY = 5


class Document(NamedTuple):
    """A message or a memory, as the indexes see it. Scope and speaker are label numbers; 0 is none."""

    kind: Kind
    owner: int
    scope: int
    project: int
    conversation: int
    speaker: int
    time: float
    text: str


class Holder(NamedTuple):
    """A chunk that holds some words."""

    id: int
    kind: int
    owner: int
    scope: int
    project: int
    conversation: int


LONGEST_NARRATION = 160  # Characters.
# SQL for the chunks that have one whatever follows them.
NEEDS_A_VECTOR = f"(kind IN ({Kind.USER}, {Kind.MEMORY}) OR (kind = {Kind.ASSISTANT} AND length > {LONGEST_NARRATION}))"
_CALLS = Kind.TOOL, Kind.FAILED_TOOL
_OF_OWNERS = f"owner {IN_LISTED} AND (kind = {Kind.MEMORY}) = ? AND text != ''"
_tracked: ContextVar[list[int] | None] = ContextVar("tracked", default=None)


@contextmanager
def tracked() -> Iterator[list[int]]:
    """The ids of the chunks that the block adds, and not those of other writers."""
    added: list[int] = []
    token = _tracked.set(added)
    try:
        yield added
    finally:
        _tracked.reset(token)


def add(db: Database, documents: Iterable[Document], strategy: chunking.Strategy = "adaptive") -> None:
    rows = []
    documents, next_ones = tee(documents)
    for it, following in zip_longest(documents, islice(next_ones, 1, None)):
        # sqlite3 binds plain ints several times faster than bools and enums.
        about = +it.kind, *it[1:-1]
        unembedded = +_needs_a_vector(it, following)
        for piece in chunking.split(it.text, strategy):
            rows.append((*about, len(piece), +piece.rstrip().endswith(("?", "？")), unembedded, piece))
    first = count(db) + 1
    insert(
        db, "chunks (kind, owner, scope, project, conversation, speaker, time, length, asks, unembedded, text)", rows
    )
    keywords.add(db, enumerate([str(row[-1]) for row in rows], first))
    if (added := _tracked.get()) is not None:
        added += range(first, first + len(rows))


def _needs_a_vector(it: Document, following: Document | None) -> bool:
    """Tool calls outnumber all else, and are looked for by their very words. So is the line that announces one."""
    if following and following.kind in _CALLS and it.kind == Kind.ASSISTANT and len(it.text) <= LONGEST_NARRATION:
        return following.conversation != it.conversation
    return it.kind not in _CALLS


def retire(db: Database, owners: Sequence[int], *, memories: bool) -> None:
    """Take the owners' present text out of the indexes for good."""
    chosen = listed(owners), memories
    keywords.remove(db, db.execute(f"SELECT id, text FROM chunks WHERE {_OF_OWNERS}", chosen).fetchall())
    db.execute(f"UPDATE chunks SET text = '', hidden = 1, unembedded = 0 WHERE {_OF_OWNERS}", chosen)


def retire_empty(db: Database, memory: int) -> None:
    """For a memory that was stored with no text, whose chunk `retire` and `hide` pass over."""
    db.execute("UPDATE chunks SET hidden = 1, unembedded = 0 WHERE owner = ? AND kind = ?", (memory, Kind.MEMORY))


def erase_retired(db: Database) -> None:
    """Empty what still tells of the retired chunks' text: their vectors, and their speakers' names."""
    from engram.core.index import mirror

    retired = "SELECT id FROM chunks WHERE hidden AND text = ''"
    db.execute(f"UPDATE embeddings SET scale = 0, vector = zeroblob(length(vector)) WHERE chunk IN ({retired})")
    db.execute(f"UPDATE chunks SET speaker = 0 WHERE speaker AND id IN ({retired})")
    db.execute("DELETE FROM labels WHERE kind = 'speaker' AND id NOT IN (SELECT speaker FROM chunks)")
    mirror.invalidate(db, "chunks")
    mirror.invalidate(db, "embeddings")


def hide(db: Database, owners: Sequence[int], *, memories: bool, hidden: bool = True) -> None:
    """Keep the owners out of search results, or let them back in."""
    db.execute(f"UPDATE chunks SET hidden = ? WHERE {_OF_OWNERS}", (hidden, listed(owners), memories))


def first_embedded(db: Database, memory: int) -> int | None:
    """The id of the first of a memory's chunks that has a vector."""
    sql = f"SELECT min(id) FROM chunks WHERE owner = ? AND kind = {Kind.MEMORY} AND NOT hidden AND NOT unembedded"
    return int(first) if (first := scalar(db, sql, memory)) else None


def count(db: Database) -> int:
    return int(scalar(db, "SELECT max(id) FROM chunks") or 0)


def owners(db: Database, ids: Iterable[int], scope: str) -> tuple[set[int], set[int]]:
    """The rows of the messages, and those of the memories, that these chunks belong to in one scope."""
    sql = f"""
        SELECT owner, kind = {Kind.MEMORY} FROM chunks WHERE id {IN_LISTED}
        AND scope = (SELECT id FROM labels WHERE kind = 'scope' AND name = ?)"""
    found = db.execute(sql, (listed(ids), scope)).fetchall()
    return {row for row, is_memory in found if not is_memory}, {row for row, is_memory in found if is_memory}


def memories_of(db: Database, ids: Iterable[int]) -> list[int]:
    sql = f"SELECT DISTINCT owner FROM chunks WHERE id {IN_LISTED} AND +kind = {Kind.MEMORY}"
    return column(db, sql, listed(ids))


def holding(
    db: Database, words: Iterable[str], kinds: Iterable[Kind], most: int, project: int | None = None
) -> list[Holder]:
    """The latest that hold all the words. With a project, only its own and memories, which may be personal."""
    match = " ".join('"{}"'.format(it.replace('"', '""').replace("\0", " ")) for it in words)
    sql = f"""
        SELECT {", ".join(Holder._fields)} FROM chunk_words CROSS JOIN chunks ON id = chunk_words.rowid
        WHERE chunk_words MATCH ?1 AND kind IN ({", ".join(map(str, kinds))}) AND NOT hidden
        AND (?2 IS NULL OR project = ?2 OR kind = {Kind.MEMORY}) ORDER BY chunk_words.rowid DESC LIMIT ?3"""
    return [Holder(*row) for row in db.execute(sql, (match, project, most))]


def text_of(db: Database, chunk: int) -> str:
    return str(scalar(db, "SELECT text FROM chunks WHERE id = ?", chunk))


def texts(db: Database, ids: Iterable[int]) -> dict[int, str]:
    return dict(db.execute(f"SELECT id, text FROM chunks WHERE id {IN_LISTED}", (listed(ids),)))


def set_message_time(db: Database, message: int, time: float) -> None:
    from engram.core.index import mirror

    db.execute(f"UPDATE chunks SET time = ? WHERE owner = ? AND kind != {Kind.MEMORY}", (time, message))
    mirror.invalidate(db, "chunks")
