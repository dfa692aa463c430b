"""Keeps the graph in step with the chunks: those above a mark, and those that were queued to be read again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from engram.core.index import chunks
from engram.core.index.chunks import Kind
from engram.core.progress import Progress, silent, with_progress
from engram.core.store import IN_LISTED, Database, Store, column, listed, meta, scalar, set_meta
from engram.graph.build import edges
from engram.graph.build.resolution import Resolver
from engram.graph.vocabulary import Reading

RULES_VERSION = 3  # Raise it when the rules find something else, and every store reads its chunks again.
_CHUNKS_A_COMMIT = 400


class _Source(NamedTuple):
    chunk: int
    scope: int
    project: int
    time: float
    contributed: str  # A JSON list of readings.
    kind: int = 0
    text: str = ""
    opening: str | None = None  # How the message began, if this is a later piece of it.
    project_name: str | None = None
    speaker: str | None = None
    memory: int = 0
    superseded: float | None = None  # When what the memory says ceased to hold.
    branch: str | None = None  # On which it was said, or what a memory came from was.
    files: str | None = None  # A call's, within the repository, one a line.


def backlog(db: Database) -> int:
    return chunks.count(db) - _mark(db) + int(scalar(db, "SELECT count(*) FROM graph_queue"))


def update(store: Store, progress: Progress = silent, *, queued_only: bool = False) -> int:
    """Read what is new or queued, in short transactions. Returns how many chunks that was."""
    done = 0
    while True:
        with store.read() as db:
            if not (batch := _next_batch(db, queued_only)):
                return done
            total = done + backlog(db)
            sources = _sources(db, batch)
        readings = {source: _read(source) for source in sources}
        with store.write() as db:
            # Another process may have done this batch, or changed its chunks, meanwhile.
            batch = _next_batch(db, queued_only)
            _enter(db, batch, {source: readings.get(source) or _read(source) for source in _sources(db, batch)})
        done += len(batch)
        progress("Linking entities", min(done, total), total)


def batches(ids: Sequence[int], progress: Progress) -> Iterator[Sequence[int]]:
    """As many chunks at a time as a short transaction can read."""
    return with_progress(progress, "Linking entities", ids, _CHUNKS_A_COMMIT)


def queue(db: Database, ids: Iterable[int]) -> None:
    db.execute("INSERT OR IGNORE INTO graph_queue SELECT value FROM json_each(?)", (listed(ids),))


def queue_contributions(db: Database, rows: Iterable[int]) -> None:
    """One that belongs to no message or memory has no chunk, and goes by its negated row instead."""
    queue(db, (-row for row in rows))


def queue_work(db: Database, homes: Iterable[tuple[int, int]]) -> None:
    """Have the threads and areas of these projects, each given after its scope, derived again."""
    sql = "INSERT INTO work_queue (scope, project) VALUES (?, ?) ON CONFLICT DO UPDATE SET changes = changes + 1"
    db.executemany(sql, [home for home in homes if home[1]])


def read_now(db: Database, ids: list[int]) -> None:
    """Read a few chunks within the caller's write transaction."""
    _enter(db, ids, {source: _read(source) for source in _sources(db, ids)})


def _mark(db: Database) -> int:
    """The chunks up to this one were read by today's rules."""
    return int(meta(db, "graph_mark")) if meta(db, "graph_rules") == RULES_VERSION else 0


def _next_batch(db: Database, queued_only: bool) -> list[int]:
    """New ones first, since many of the queued are among them."""
    mark = _mark(db)
    new = range(mark + 1, min(mark + _CHUNKS_A_COMMIT, chunks.count(db)) + 1)
    return (
        list(new) if new and not queued_only else column(db, "SELECT chunk FROM graph_queue LIMIT ?", _CHUNKS_A_COMMIT)
    )


def _sources(db: Database, batch: list[int]) -> list[_Source]:
    chosen = (listed(batch),)
    of_chunks = db.execute(
        f"""
        SELECT it.id, scope, project, time,
            (SELECT json_group_array(json(reading)) FROM contributions
             WHERE owner = it.owner AND of_memory = (it.kind = {Kind.MEMORY})),
            kind, text,
            (SELECT substr(text, 1, 400) FROM chunks WHERE owner = it.owner AND kind = it.kind AND id < it.id
             AND NOT hidden ORDER BY id LIMIT 1),
            (SELECT name FROM projects WHERE id = project), (SELECT name FROM labels WHERE id = speaker),
            iif(kind = {Kind.MEMORY}, owner, 0),
            (SELECT valid_until FROM memories WHERE kind = {Kind.MEMORY} AND id = owner AND superseded_by IS NOT NULL),
            iif(kind = {Kind.MEMORY},
                (SELECT branch FROM memory_support JOIN messages ON uid = message WHERE memory = owner),
                (SELECT branch FROM messages WHERE id = owner)),
            (SELECT group_concat(repo_path, char(10)) FROM touched_files
             WHERE kind != {Kind.MEMORY} AND message = owner)
        FROM chunks AS it WHERE it.id IN (SELECT value FROM json_each(?)) AND NOT hidden""",
        chosen,
    )
    ownerless = db.execute(
        "SELECT -id, scope, project, time, '[' || reading || ']' FROM contributions"
        " WHERE id IN (SELECT -value FROM json_each(?) WHERE value < 0)",
        chosen,
    )
    return [_Source(*row) for row in (*of_chunks, *ownerless)]


def _read(source: _Source) -> Reading:
    from engram.graph import rules

    reading = Reading()
    if source.text:
        files = source.files.split("\n") if source.files else []
        setting = rules.Setting(source.project_name, source.speaker, source.branch, files)
        reading = rules.read(Kind(source.kind), source.text, source.opening, setting)
    for added in msgspec.json.decode(source.contributed, type=list[Reading]):
        reading.mentions += added.mentions
        reading.statements += added.statements
    return reading


def _enter(db: Database, batch: list[int], readings: dict[_Source, Reading]) -> None:
    resolver = Resolver(db, edges.named_by(db, batch))
    statements = set(_statements(resolver, readings))
    edges.replace(db, batch, _mentions(resolver, readings), sorted(statements))
    edges.settle(db, resolver.changed)
    homes = f"SELECT DISTINCT scope, project FROM chunks WHERE id {IN_LISTED} AND project"
    queue_work(db, db.execute(f"{homes} AND kind != {Kind.MEMORY}", (listed(batch),)))
    # With no `changes`, only the project's memories wait for their threads and areas.
    db.execute(f"INSERT OR IGNORE INTO work_queue SELECT *, 0 FROM ({homes})", (listed(batch),))
    db.execute(f"DELETE FROM graph_queue WHERE chunk {IN_LISTED}", (listed(batch),))
    mark, read = _mark(db), set(batch)
    while mark + 1 in read:
        mark += 1
    set_meta(db, "graph_mark", mark)
    set_meta(db, "graph_rules", RULES_VERSION)


def _mentions(resolver: Resolver, readings: dict[_Source, Reading]) -> list[edges.MentionRow]:
    rows: dict[tuple[int, int], edges.MentionRow] = {}
    named = [(it, mention) for it, reading in readings.items() if it.chunk > 0 for mention in reading.mentions]
    # Doubtful names come last, when the rest of the batch has made its names known.
    for it, mention in sorted(named, key=lambda pair: pair[1].doubtful):
        if entity := resolver.entity(mention.thing, it.scope, it.project, create=not mention.doubtful, chunk=it.chunk):
            row = it.chunk, entity, mention.salience, it.time, it.memory, mention.paired
            rows[it.chunk, entity] = max(row, rows.get((it.chunk, entity), row))
    return list(rows.values())


def _statements(resolver: Resolver, readings: dict[_Source, Reading]) -> Iterator[edges.StatementRow]:
    for it, reading in readings.items():
        for said in reading.statements:
            ends = said.source, said.target
            source, target = (resolver.entity(thing, it.scope, it.project, chunk=it.chunk) for thing in ends)
            if source and target and source != target:
                yield it.chunk, source, target, said.type, said.ends, it.time, 0
                if it.superseded is not None and not said.ends and said.type != "replaces":
                    yield it.chunk, source, target, said.type, True, it.superseded, 0
