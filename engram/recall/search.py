"""One search, from the understood query to its hits, still uncut."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from engram.core.index import Index
from engram.core.store import Database
from engram.episodic import conversations
from engram.episodic.work.progress import Progress
from engram.graph import lookup
from engram.recall import full_hits
from engram.recall.budget import EXCERPT, LINE, PASSAGE, FullHit
from engram.recall.filters import Filters
from engram.recall.full_hits import Ranked
from engram.recall.query import questions
from engram.recall.query.understanding import Query
from engram.recall.ranking import ordering, relevance, reranking, scoring
from engram.recall.ranking.candidates import Candidates
from engram.recall.ranking.matching import Matches
from engram.recall.ranking.reranking import Reranker
from engram.recall.ranking.scoring import Scored
from engram.recall.ranking.shortlist import Shortlist
from engram.recall.ranking.spreading import FAINT
from engram.recall.threads import as_hits

_WITH_A_STATE = 6  # Hits. No more fit the usual budget.
_STATES = {
    "open": "not known to have merged",
    "edited": "no commit is known",
    "reverted": "reverted",
    "merged": "merged",
    "committed": "committed",
}


class Options(Struct, frozen=True):
    limit: int
    reranker: Reranker | None = None
    explain: bool = False


def lists_work(query: Query, filters: Filters) -> bool:
    """Whether its hits are threads, the latest first."""
    return query.asks_what_is_open or (bool(query.periods or filters.periods) and not query.has_subject)


def search(db: Database, index: Index, query: Query, filters: Filters, options: Options) -> list[FullHit]:
    if lists_work(query, filters):
        chunks = index.catalogue.rows(db)
        allowed = filters.allowed(db, chunks)
        if query.periods:
            allowed &= filters.in_periods(db, chunks, query.periods)
        return as_hits.of_work(db, chunks[allowed], query, filters, options.limit)
    matches = Matches(db, index, query, filters)
    found = Candidates(db, matches, options.limit, through_graph=not filters.sources or "graph" in filters.sources)
    if not len(found):
        return []
    scored = scoring.score(db, found, options.limit, filters.as_of)
    if options.reranker:
        scored = replace(scored, scores=reranking.blend(options.reranker, scored.listed, scored.scores))
    return full_hits.load(
        db,
        _ranked(db, scored, options),
        scored.listed.highlighter,
        query.now,
        about_an_error=query.is_error,
        as_of=filters.as_of,
    )


def _ranked(db: Database, scored: Scored, options: Options) -> list[Ranked]:
    listed = scored.listed
    order, overtaken = ordering.arrange(listed, scored.scores, options.limit)
    # Hits that changed places change their figures too, so that these always descend.
    scores, relevances = np.sort(scored.scores[order])[::-1], relevance.in_order(relevance.of(listed)[order])
    routes = _routes(db, listed, order[1:])  # The best match needed no help.
    titles = _titles(db, listed, order)
    states = _states(db, listed, order) if questions.asks_for_a_state(listed.query.vocabulary) else {}
    # An overview wants more hits, and the beginning of each document, which says what it is for.
    is_overview = listed.query.asks_for_breadth
    width = EXCERPT if is_overview else PASSAGE
    return [
        Ranked(
            is_memory=bool(listed.is_memory[place]),
            row=listed.owners[place],
            score=round(float(scores[rank]), 3),
            relevance=round(float(relevances[rank]), 3),
            passage="" if is_overview and listed.found.is_document[listed.chosen[place]] else listed.texts[place],
            least_width=width if listed.explains[place] else LINE,
            thread=titles.get(place),
            state=states.get(place),
            request=listed.requests[place],
            overtaken_by=overtaken.get(place),
            superseded=bool(listed.superseded[place]),
            stale=listed.stale.get(place),
            via=routes.get(place),
            signals=_explained(scored, place) if options.explain else None,
        )
        for rank, place in enumerate(order)
    ]


def _titles(db: Database, listed: Shortlist, places: list[int]) -> dict[int, str | None]:
    """Work goes by its thread, and a chat by its conversation."""
    chats = {place: listed.owners[place] for place in places if not (listed.in_work[place] or listed.is_memory[place])}
    titles = conversations.titles(db, list(chats.values())) if chats else {}
    threads = {place: thread.title for place in places if (thread := listed.thread(place))}
    return threads | {place: titles[row] for place, row in chats.items()}


def _states(db: Database, listed: Shortlist, places: list[int]) -> dict[int, str]:
    threads = {place: thread for place in places[:_WITH_A_STATE] if (thread := listed.thread(place))}
    states = {it: Progress(db, it).state for it in set(threads.values())}
    return {place: _STATES[states[it]] for place, it in threads.items() if states[it] in _STATES}


def _routes(db: Database, listed: Shortlist, places: list[int]) -> dict[int, str]:
    """For the hits that the graph helped, the entity through which it did."""
    nodes = {place: listed.found.reached.get(int(listed.found.chunks[listed.chosen[place]])) for place in places}
    entities = {place: it.via for place, it in nodes.items() if it and it.via and it.completion > FAINT}
    names = lookup.names_of(db, entities.values()) if entities else {}
    return {place: names[entity] for place, entity in entities.items()}


def _explained(scored: Scored, place: int) -> dict[str, float]:
    shares = {name: round(float(values[place]), 2) for name, values in scored.shares.items()}
    return {name: share for name, share in sorted(shares.items(), key=lambda item: -item[1]) if share}
