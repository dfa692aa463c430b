"""Threads as the hits of a search, for the questions that `work` and `resume` answer."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from msgspec.structs import replace

from engram.core import times, token_counts
from engram.core.index.chunks import Kind
from engram.core.index.mirror import Rows
from engram.core.store import Database
from engram.episodic.work.endings import Ending
from engram.episodic.work.progress import Progress
from engram.episodic.work.threads import Thread, Threads
from engram.recall import full_hits
from engram.recall.budget import PASSAGE, FullHit
from engram.recall.excerpts import Highlighter
from engram.recall.filters import Filters
from engram.recall.full_hits import Ranked
from engram.recall.hits import SHOWN_ID, Hit
from engram.recall.passages import Passages
from engram.recall.query.understanding import Query
from engram.recall.threads import gathering, report, standup
from engram.recall.threads.quotes import Quoter


def of_work(db: Database, chunks: Rows, query: Query, filters: Filters, limit: int) -> list[FullHit]:
    """One for each thread that has some of these chunks, and then the memories among them, the latest first."""
    found = list(islice(_entries(db, chunks[chunks["kind"] != Kind.MEMORY], query, filters), limit))
    if not query.asks_what_is_open:
        rows = np.unique(chunks["owner"][chunks["kind"] == Kind.MEMORY])[::-1][: limit - len(found)].tolist()
        found += full_hits.load(
            db, [Ranked(True, it, 1, 1) for it in rows], Highlighter({}), query.now, as_of=filters.as_of
        )
    for rank, it in enumerate(found, 1):
        it.hit.score = round(1 / rank, 3)
    return found


def _entries(db: Database, said: Rows, query: Query, filters: Filters) -> Iterator[FullHit]:
    if not len(said):
        return
    after, before = float(said["time"].min()), float(np.nextafter(said["time"].max(), times.LATEST))
    project = filters.project or (query.project if query.asks_what_is_open else None)
    threads, quoter = Threads(db).latest(filters.scopes, project, after, before), Quoter(db, *filters.scopes)
    for it in standup.still_open(db, threads) if query.asks_what_is_open else standup.progress_of(db, threads):
        if row := next((row for row in _last_words(db, it, before) if row in said["owner"]), None):
            entry = standup.entry(db, it, quoter, after, before)
            text = "\n".join([_headline(entry.id, entry.title, standup.standing(entry)), *standup.details(entry)])
            yield FullHit(replace(_hit(db, row), text=text), Passages(text, "", Highlighter({})), PASSAGE)


def of_resumed(db: Database, thread: Thread, budget: int, shown: Callable[[Hit], str]) -> Hit | None:
    if not (row := next(_last_words(db, Progress(db, thread)), None)):
        return None
    hit = _hit(db, row)

    def told(it: report.Report) -> Hit:
        headline = _headline(it.id, it.title, [report.standing(it), *([f"on {it.branch}"] if it.branch else [])])
        return replace(hit, text=f"{headline}\n{report.prose(it)}".strip())

    cut = told(report.within(gathering.report(db, thread, for_prose=True), budget, lambda it: shown(told(it))))
    return cut if token_counts.estimate(shown(cut)) <= budget else None


def _last_words(db: Database, progress: Progress, before: float = times.LATEST) -> Iterator[int]:
    """The messages that can stand for the thread, its conclusion first."""
    return (turn.answer or turn.rows[0] for turn in Ending(db, progress).turns(before))


def _hit(db: Database, message: int) -> Hit:
    return full_hits.load(db, [Ranked(False, message, score=1, relevance=1)], Highlighter({}), now=0)[0].hit


def _headline(uid: str, title: str, standing: list[str]) -> str:
    return f"{title} ({', '.join(standing)}; thread {uid[:SHOWN_ID]})"
