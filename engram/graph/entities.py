"""Entities as they are shown, with their relationships, memories and passages, and the one that a name means."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import islice
from math import log2

from msgspec import Struct

from engram.core import times
from engram.core.index.chunks import Kind
from engram.core.store import IN_LISTED, Database, listed, scalar
from engram.episodic.work.commits import SHORT_HASH
from engram.graph import lookup, names
from engram.graph.build import contributions
from engram.graph.results import Entity, LinkedMemory, Passage, Related, Relationship
from engram.graph.vocabulary import CO_OCCURRENCE

_BEFORE, _CHARACTERS = 60, 220
_SUPPORT_SHOWN = 3
_EDGE = "source = ?1 AND target = ?2 AND type = ?3"
_LEAST_STRENGTH = 0.25  # One entity that up to 15 memories mention, or several commoner ones.
_MENTIONING = "FROM mentions INDEXED BY mentions_in_memories WHERE memory AND entity"


class Edge(Struct, frozen=True):
    """A relationship between rows of entities."""

    source: int
    target: int
    type: str
    weight: float
    ended: float | None


def load(db: Database, rows: Iterable[int]) -> dict[int, Entity]:
    """In the order of `rows`."""
    sql = """
        SELECT it.id, uid, it.name, it.type, projects.name, chunks, description
        FROM json_each(?) AS asked CROSS JOIN entities AS it ON it.id = asked.value
        LEFT JOIN projects ON projects.id = project"""
    return {row: Entity(*fields) for row, *fields in db.execute(sql, (listed(rows),))}


def most_mentioned(
    db: Database, scope: int, types: Collection[str], text: str, project: int | None, limit: int
) -> list[int]:
    sql = f"""SELECT id, name FROM entities WHERE scope = ? AND supported AND type {IN_LISTED}
        AND project = coalesce(?, project) ORDER BY chunks DESC, name LIMIT ?"""
    rows = db.execute(sql, (scope, listed(types), project, -1 if text else limit))
    # Not in SQL, which knows only ASCII's letter case.
    return list(islice((row for row, name in rows if text.lower() in name.lower()), limit))


def scope_of(db: Database, entity: int) -> int:
    return int(scalar(db, "SELECT scope FROM entities WHERE id = ?", entity) or 0)


def called(db: Database, name: str, scopes: Sequence[int], project: int | None) -> dict[int, int]:
    """The entities with this name or id, each with its project, the likeliest first."""
    name = name.strip().strip("`'\"").removeprefix("./")
    if re.fullmatch("[0-9a-f]{8,64}", name) and (commits := _commits(db, name, scopes)):
        return commits
    by_id = (name.lower(), f"{name.lower()}g") if re.fullmatch("[0-9a-fA-F]{6,16}", name) else ("", "")
    # What belongs to no project is as near as the project's own, which wins only where both are spelt as asked.
    rows = db.execute(
        """SELECT it.id, it.project, it.scope, spelt.type, spelt.name, key FROM (
               SELECT entity, key FROM entity_keys WHERE key IN (?1, ?2)
               UNION ALL SELECT id, NULL FROM entities WHERE uid BETWEEN ?3 AND ?4)
           CROSS JOIN entities AS spelt ON spelt.id = entity
           CROSS JOIN entities AS it ON it.id = coalesce(spelt.merged_into, spelt.id)
           WHERE it.supported AND NOT it.deleted
           ORDER BY ?5 IS NULL OR it.project IN (0, ?5) DESC, spelt.name = ?6 DESC,
               spelt.name = ?6 AND it.project IS ?5 DESC, it.chunks DESC, it.id""",
        (names.key(name), names.key_of(name, "file"), *by_id, project or None, name),
    )
    return {
        entity: home
        for entity, home, scope, type_, spelling, key in rows
        if scope in scopes
        and (key is None or (key == names.key_of(name, type_) and ("/" not in name or _at(type_, spelling, name))))
    }


def _commits(db: Database, hash_: str, scopes: Sequence[int]) -> dict[int, int]:
    sql = f"""SELECT id, project FROM entity_keys CROSS JOIN entities ON id = entity
        WHERE key = ? AND type = 'commit' AND scope {IN_LISTED}"""
    return dict(db.execute(sql, (hash_[:SHORT_HASH], listed(scopes))))


def _at(type_: str, spelling: str, path: str) -> bool:
    return type_ != "file" or names.same_file(spelling, path)


def relationships(db: Database, edges: Sequence[Edge], *, cited: bool = False) -> list[Relationship]:
    """The edges by name, those that were stated with their time. `cited` adds what supports each."""
    known = load(db, {end for edge in edges for end in (edge.source, edge.target)})
    return [
        Relationship(
            known[edge.source].name,
            edge.type,
            known[edge.target].name,
            round(edge.weight, 2),
            _since(db, edge),
            None if edge.ended is None else times.local(edge.ended),
            _support(db, edge) if cited else [],
        )
        for edge in edges
        if edge.source in known and edge.target in known
    ]


def _since(db: Database, edge: Edge) -> datetime | None:
    """When it was first affirmed, or affirmed anew after an earlier end."""
    if edge.type == CO_OCCURRENCE:
        return None
    sql = f"""
        SELECT min(time) FROM statements WHERE {_EDGE} AND ends = 0 AND time >= coalesce(
            (SELECT max(time) FROM statements WHERE {_EDGE} AND ends = 1 AND time < coalesce(?4, 1e18)), -1e18)"""
    time = scalar(db, sql, edge.source, edge.target, edge.type, edge.ended)
    return None if time is None else times.local(time)


def _support(db: Database, edge: Edge) -> list[str]:
    supporting = f"SELECT chunk FROM statements WHERE {_EDGE}"
    arguments: list[int | str] = [edge.source, edge.target, edge.type]
    if edge.type == CO_OCCURRENCE:
        arguments = sorted(arguments[:2], key=lambda end: scalar(db, "SELECT chunks FROM entities WHERE id = ?", end))
        supporting = """SELECT chunk FROM mentions AS rarer
            WHERE entity = ?1 AND EXISTS (SELECT 1 FROM mentions WHERE chunk = rarer.chunk AND entity = ?2)"""
    sql = f"""
        SELECT DISTINCT iif(kind = {Kind.MEMORY},
            (SELECT uid FROM memories WHERE id = owner), (SELECT uid FROM messages WHERE id = owner))
        FROM ({supporting} ORDER BY time DESC LIMIT {_SUPPORT_SHOWN}) CROSS JOIN chunks ON id = chunk
        WHERE NOT hidden"""
    return [uid for (uid,) in db.execute(sql, arguments)]


def degree(db: Database, entity: int) -> int:
    others = "SELECT target FROM edges WHERE source = ?1 UNION SELECT source FROM edges WHERE target = ?1"
    return int(scalar(db, f"SELECT count(*) FROM ({others})", entity))


def counts(db: Database, scopes: Iterable[int]) -> tuple[int, int]:
    """How many entities and relationships the scopes have."""
    shown = f"FROM entities WHERE supported AND scope {IN_LISTED}"
    sql = f"SELECT count(*), total((SELECT count(*) FROM edges WHERE source = id)) {shown}"
    entities, edges = db.execute(sql, (listed(scopes),)).fetchone()
    return entities, int(edges)


def related(db: Database, entity: int, limit: int) -> list[Related]:
    """By the relationships that still hold: for each type, the `limit` with the heaviest."""
    sql = """
        SELECT type, id FROM (
            SELECT target AS other, weight FROM edges WHERE source = ?1 AND ended IS NULL
            UNION ALL SELECT source, weight FROM edges WHERE target = ?1 AND ended IS NULL)
        CROSS JOIN entities ON id = other GROUP BY id ORDER BY sum(weight) DESC, chunks DESC, id DESC"""
    by_type = defaultdict(list)
    for type_, row in db.execute(sql, (entity,)):
        by_type[type_].append(row)
    return [Related(type_, len(rows), list(load(db, rows[:limit]).values())) for type_, rows in by_type.items()]


def passages_about(db: Database, entity: int, name: str, limit: int) -> tuple[list[Passage], int]:
    """One from each of the latest conversations in which it came up, and how many those are in all.

    What people and agents said goes before what tools did.
    """
    sql = f"""
        SELECT chunk, max(iif(kind IN ({Kind.USER}, {Kind.ASSISTANT}), 1000, 0) + salience)
        FROM mentions CROSS JOIN chunks ON id = chunk WHERE entity = ? AND NOT memory AND NOT hidden
        GROUP BY conversation ORDER BY chunks.time DESC, chunk DESC"""
    best = [chunk for chunk, _ in db.execute(sql, (entity,))]
    sql = """
        SELECT messages.uid, chunks.time, chunks.text, coalesce(title, '')
        FROM json_each(?) AS asked CROSS JOIN chunks ON chunks.id = asked.value
        CROSS JOIN messages ON messages.id = owner
        CROSS JOIN conversations ON conversations.id = messages.conversation"""
    rows = db.execute(sql, (listed(best[:limit]),))
    return [Passage(uid, times.local(time), excerpt(text, name), title) for uid, time, text, title in rows], len(best)


def excerpt(text: str, name: str) -> str:
    """A line or two around the name."""
    text = " ".join(text.split())
    found = text.lower().find(name.rpartition("/")[2].lower())
    start = text.find(" ", found - _BEFORE, found) + 1 or found if found > _BEFORE else 0
    end = start + _CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def related_memories(db: Database, memory: int, limit: int) -> list[LinkedMemory]:
    own = {it.entity for it in lookup.entities_of(db, contributions.chunks_of(db, [memory], memories=True))}
    strengths: defaultdict[int, float] = defaultdict(float)
    shared: defaultdict[int, list[str]] = defaultdict(list)
    for entity, it in load(db, own).items():
        if it.type == "project":
            continue  # All of its memories share it.
        mentioning = [row for (row,) in db.execute(f"SELECT DISTINCT memory {_MENTIONING} = ?", (entity,))]
        for other in set(mentioning) - {memory}:
            strengths[other] += 1 / log2(1 + len(mentioning))
            shared[other].append(it.name)
    strong = sorted(
        (row for row in strengths if strengths[row] >= _LEAST_STRENGTH), key=lambda it: (-strengths[it], -it)
    )
    current = _current(db, strong)
    return [LinkedMemory(*current[row], round(strengths[row], 2), shared[row]) for row in strong if row in current][
        :limit
    ]


def key_memories(db: Database, among: Iterable[int], limit: int | None = None) -> list[LinkedMemory]:
    """The memories that mention most of these entities, and of those the most important."""
    names = lookup.names_of(db, among)
    shared: defaultdict[int, list[str]] = defaultdict(list)
    sql = f"SELECT DISTINCT memory, entity {_MENTIONING} IN (SELECT value FROM json_each(?))"
    for memory, entity in db.execute(sql, (listed(names),)):
        shared[memory].append(names[entity])
    current = _current(db, shared)
    best = Counter({row: len(shared[row]) for row in current}).most_common(limit)
    return [LinkedMemory(*current[row], count, shared[row]) for row, count in best]


def _current(db: Database, memories: Iterable[int]) -> dict[int, tuple[str, str]]:
    sql = """SELECT id, uid, content FROM memories WHERE id IN (SELECT value FROM json_each(?))
        AND status IN ('active', 'draft') ORDER BY importance DESC, id DESC"""
    return {row: (uid, content) for row, uid, content in db.execute(sql, (listed(memories),))}
