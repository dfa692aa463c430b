"""Memories in the store, and the one way to write them: row, index entries and change, in one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, get_args

import msgspec
from msgspec.structs import asdict, replace

from engram.core import changes, ids, labels, times
from engram.core.changes import Cause
from engram.core.index import chunks
from engram.core.index.chunks import Document, Kind
from engram.core.store import IN_LISTED, Database, listed, scalar
from engram.episodic import projects
from engram.semantic import neighbours
from engram.semantic.model import DISTILLED, HIDDEN, PROPOSED, QUOTED, Memory, MemoryType

_TIMES = "valid_from", "valid_until", "restated", "learned", "reviewed"
_COLUMNS = [name for name in Memory.__struct_fields__ if name not in ("id", "support")]
_INSERT = f"INSERT INTO memories (uid, {', '.join(_COLUMNS)}) VALUES (:id, :{', :'.join(_COLUMNS)})"
_UPDATE = f"UPDATE memories SET {', '.join(f'{name} = :{name}' for name in _COLUMNS)} WHERE uid = :id"
IS_PASSAGE, IS_PROPOSED = (f"""(extracted AND instr(tags, '"{tag}"'))""" for tag in (QUOTED, PROPOSED))
# One that nobody has accepted, edited or pinned.
_OPEN = "status = 'active' AND NOT pinned AND confidence < 1 AND author IS NULL"
_OPEN_PASSAGE = f"{IS_PASSAGE} AND {_OPEN}"


def save(db: Database, memory: Memory, cause: Cause, reason: str) -> int:
    """Make the store hold exactly `memory`, new or changed, and return its row. Its text must be redacted already."""
    before = get(db, memory.id)
    if before == memory:
        return row_of(db, memory.id)
    row, project = _write(db, before, memory, cause, reason)
    if not before or _as_searched(before) != _as_searched(memory):
        scope = labels.number(db, "scope", memory.scope)
        time = memory.valid_from.timestamp()
        chunks.retire(db, [row], memories=True)
        chunks.add(db, [Document(Kind.MEMORY, row, scope, project or 0, 0, 0, time, _text(memory))])
    chunks.hide(db, [row], memories=True, hidden=memory.status in HIDDEN)
    return row


def from_state(state: dict[str, Any] | None) -> Memory:
    """The memory in a change's `before` or `after`."""
    return msgspec.convert(state, Memory)


def move(db: Database, source: int, target: int, cause: Cause) -> None:
    """Give one project's memories to another. Their chunks move with the project, and so keep their vectors."""
    name = projects.name_of(db, target)
    for memory in load(db, _rows(db, "project = ?", source)).values():
        _write(db, memory, replace(memory, project=name), cause, "projects merged")


def load(db: Database, rows: Iterable[int]) -> dict[int, Memory]:
    cursor = db.execute(
        "SELECT m.*, p.name, (SELECT group_concat(message, ' ') FROM"
        " (SELECT message FROM memory_support WHERE memory = m.id ORDER BY place)) AS support"
        f" FROM memories m LEFT JOIN projects p ON p.id = m.project WHERE m.id {IN_LISTED}",
        (listed(rows),),
    )
    columns = [column[0] for column in cursor.description]
    loaded = {}
    for values in cursor:
        row = dict(zip(columns, values, strict=True))
        fields = row | {"id": row["uid"], "project": row["name"], "tags": msgspec.json.decode(row["tags"])}
        fields |= {name: times.local(row[name]) for name in _TIMES if row[name] is not None}
        fields["support"] = (row["support"] or "").split()
        loaded[row["id"]] = msgspec.convert(fields, Memory, strict=False)
    return loaded


def erase(db: Database, gone: Iterable[str]) -> None:
    """Empty deleted memories. Their ids stay, so that none is admitted again."""
    sql = "UPDATE memories SET content = '', title = NULL, context = NULL, topic_key = NULL, tags = '[]'"
    db.execute(f"{sql}, project = NULL WHERE uid {IN_LISTED}", (listed(gone),))


def get(db: Database, memory_id: str) -> Memory | None:
    return next(iter(load(db, _rows(db, "uid = ?", memory_id)).values()), None)


def row_of(db: Database, memory_id: str) -> int:
    return int(scalar(db, "SELECT id FROM memories WHERE uid = ?", memory_id))


def find(db: Database, prefix: str, scopes: Sequence[str]) -> list[int]:
    """The rows of up to two memories whose ids begin with `prefix`."""
    return _rows(db, f"uid BETWEEN ? AND ? AND +scope {IN_LISTED} LIMIT 2", *ids.prefix_range(prefix), listed(scopes))


def require(db: Database, prefix: str, scopes: Sequence[str]) -> Memory:
    """The one memory, not deleted, that a caller means by `prefix`."""
    found = [memory for memory in load(db, find(db, prefix, scopes)).values() if memory.status != "deleted"]
    return ids.only(found, prefix, f"No memory has the id {prefix}.")


def predecessors(db: Database, memory_id: str) -> list[Memory]:
    """The memories that this one superseded."""
    return list(load(db, _rows(db, "superseded_by = ? AND status = 'superseded'", memory_id)).values())


def newest(
    db: Database, scopes: Sequence[str], project: int | None, statuses: Sequence[str], types: Sequence[str] = ()
) -> list[int]:
    """Rows, the pinned first and then the latest. A project's memories include the personal ones."""
    in_scope = f"scope {IN_LISTED}"
    given: list[object] = [listed(scopes)]
    if project is not None:
        own = f"SELECT id FROM memories WHERE {in_scope} AND project = ?"
        in_scope = f"id IN ({own} UNION ALL SELECT id FROM memories WHERE personal AND +{in_scope})"
        given += [project, listed(scopes)]
    where = f"{in_scope} AND status {IN_LISTED} AND type {IN_LISTED} ORDER BY pinned DESC, valid_from DESC, id DESC"
    return _rows(db, where, *given, listed(statuses), listed(types or get_args(MemoryType)))


def matching(db: Database, types: Sequence[str], tags: Sequence[str], provenances: Sequence[str]) -> list[int]:
    """The rows of the memories with one of the types, all of the tags and one of the provenances; empty means any."""
    sql = """
        SELECT id FROM memories
        WHERE (:types = '[]' OR type IN (SELECT value FROM json_each(:types)))
          AND (:provenances = '[]' OR provenance IN (SELECT value FROM json_each(:provenances)))
          AND (:tags = '[]' OR NOT EXISTS (
            SELECT lower(value) FROM json_each(:tags) EXCEPT SELECT lower(value) FROM json_each(tags)))
    """
    wanted = {"types": listed(types), "tags": listed(tags), "provenances": listed(provenances)}
    return [row for (row,) in db.execute(sql, wanted)]


def containing(db: Database, rows: Sequence[int], text: str) -> list[int]:
    """Those whose title, content or tags have every word of the text, in any case."""
    words = text.casefold().split()
    sql = f"SELECT id, coalesce(title, '') || ' ' || content || ' ' || tags FROM memories WHERE id {IN_LISTED}"
    texts = {row: said.casefold() for row, said in db.execute(sql, (listed(rows),))}
    return [row for row in rows if all(word in texts[row] for word in words)]


def successors(db: Database, memory: Memory) -> Iterator[Memory]:
    """What replaced it, what replaced that, and so on."""
    seen = {memory.id}
    while (successor := get(db, memory.superseded_by or "")) and successor.id not in seen:
        seen.add(successor.id)
        yield (memory := successor)


def count_by_project(db: Database, scopes: Sequence[str]) -> dict[int | None, int]:
    """How many memories are active or drafts."""
    sql = f"""
        SELECT project, count(*) FROM memories
        WHERE scope {IN_LISTED} AND status IN ('active', 'draft') GROUP BY project
    """
    return dict(db.execute(sql, (listed(scopes),)))


def citing(db: Database, messages: Iterable[str], scope: str) -> list[int]:
    """The rows of the current ones that rest on any of these messages."""
    cited = f"SELECT memory FROM memory_support WHERE message {IN_LISTED}"
    return _rows(db, f"id IN ({cited}) AND +scope = ? AND status IN ('active', 'draft')", listed(messages), scope)


def passages_from(db: Database, conversations: Iterable[int]) -> list[int]:
    """The rows of those that may still be added to."""
    cited = f"SELECT memory FROM messages JOIN memory_support ON message = uid WHERE conversation {IN_LISTED}"
    return _rows(db, f"id IN ({cited}) AND {_OPEN_PASSAGE} ORDER BY id", listed(conversations))


def passages_quoting(db: Database, message: int) -> list[int]:
    cited = "SELECT memory FROM messages m JOIN memory_support ON message = uid WHERE m.id = ?"
    return _rows(db, f"id IN ({cited}) AND {_OPEN_PASSAGE}", message)


def passages_of(db: Database, scope: str, project: int | None) -> list[int]:
    return _rows(db, f"scope = ? AND project IS ? AND {_OPEN_PASSAGE} ORDER BY valid_from, id", scope, project)


def distilled(db: Database, scope: str, project: int | None) -> list[int]:
    """What the user's agent has made of the assistant's words, in the order in which it did."""
    is_distilled = f"""{_OPEN} AND extracted AND provenance = 'reflection' AND instr(tags, '"{DISTILLED}"')"""
    return _rows(db, f"scope = ? AND project IS ? AND {is_distilled} ORDER BY id", scope, project)


def accounts_of_work(db: Database, scope: str, project: int | None) -> list[int]:
    return passages_of(db, scope, project) + distilled(db, scope, project)


def weakest_passage(db: Database, scope: str, project: int | None) -> Memory | None:
    """Of those that nobody has opened or brought back."""
    where = f"scope = ? AND project IS ? AND {_OPEN_PASSAGE} AND stability IS NULL ORDER BY importance, id LIMIT 1"
    return next(iter(load(db, _rows(db, where, scope, project)).values()), None)


def personal(db: Database) -> list[int]:
    return _rows(db, "personal")


def learned_in(db: Database, start: float, end: float) -> list[int]:
    return _rows(db, "learned >= ? AND learned < ?", start, end)


def _rows(db: Database, where: str, *parameters: object) -> list[int]:
    return [row for (row,) in db.execute(f"SELECT id FROM memories WHERE {where}", parameters)]


def _write(db: Database, before: Memory | None, memory: Memory, cause: Cause, reason: str) -> tuple[int, int | None]:
    project = projects.ensure_named(db, memory.project) if memory.project else None
    fields = {name: it.timestamp() if isinstance(it, datetime) else it for name, it in asdict(memory).items()}
    db.execute(_UPDATE if before else _INSERT, fields | {"project": project, "tags": listed(memory.tags)})
    row = row_of(db, memory.id)
    db.execute("DELETE FROM memory_support WHERE memory = ?", (row,))
    db.executemany("INSERT INTO memory_support VALUES (?, ?, ?)", ((row, *it) for it in enumerate(memory.support)))
    if not before or neighbours.as_filed(before) != neighbours.as_filed(memory):
        neighbours.index(db, row, memory, project)
    changes.record(db, cause, reason, "memory", memory.id, before, memory)
    return row, project


def _text(memory: Memory) -> str:
    return " ".join(filter(None, [memory.title, memory.content, memory.context, *memory.tags]))


def _as_searched(memory: Memory) -> tuple[object, ...]:
    return _text(memory), memory.scope, memory.project, memory.valid_from
