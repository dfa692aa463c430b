"""Searching: at once, or in several steps on one budget."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from msgspec import Struct

from engram.core import times, token_counts
from engram.core.embeddings.base import PendingReading
from engram.core.errors import InvalidInput, ModelUnavailable
from engram.core.index import is_behind
from engram.episodic.work.threads import Threads
from engram.operations.conversations import open_item
from engram.operations.declaration import Moment, about, operation
from engram.operations.parameters import Budget, Limit, Now, Project, ReadScopes, Scope
from engram.operations.session import Session
from engram.recall import hits, sessions
from engram.recall.budget import Depth, FullHit, fit
from engram.recall.filters import DateBasis, Filters, Source
from engram.recall.hits import Hit, Recall
from engram.recall.query import dates, questions
from engram.recall.query.dates import Period
from engram.recall.query.understanding import Query, understand
from engram.recall.ranking import relevance, reranking
from engram.recall.search import Options, lists_work, search
from engram.recall.threads import as_hits, current
from engram.recall.transcripts import Shown
from engram.semantic import usage
from engram.semantic.lookup import identify
from engram.semantic.model import MemoryType, Provenance

QueryText = Annotated[str, about("A question, keywords, a file, an error, or a time", max_length=1_000_000)]
SessionId = Annotated[str, about("From recall_session")]
# What the session's own element adds to a rendered result.
SESSION_TOKENS = 70
_HITS_A_STEP = 8
_DRILL_TOKENS = 1200


class SessionRecall(Struct):
    session_id: str
    budget_remaining: int
    first_index: int  # The `result_index` of the first of these hits.
    recall: Recall


class Drilled(Struct):
    budget_remaining: int
    shown: Shown


@operation(
    profile="core",
    command="search",
    positional=("query",),
    aliases={"date_hint": "dateHint", "date_basis": "dateBasis"},
    stays_in_scopes=True,
)
def recall(
    session: Session,
    query: QueryText,
    budget: Budget = 1500,
    *,
    limit: Limit = 10,
    project: Project = None,
    after: Annotated[Moment | None, about("ISO date")] = None,
    before: Annotated[Moment | None, about("ISO date, left out")] = None,
    date_hint: Annotated[str | None, about('Such as "last week"')] = None,
    date_basis: DateBasis = "event",
    depth: Depth = "shallow",
    sources: list[Source] | None = None,
    type: list[MemoryType] | None = None,
    tags: list[str] | None = None,
    provenance: list[Provenance] | None = None,
    rerank: Annotated[bool | None, about("Slower, a little better")] = None,
    explain: Annotated[bool, about("Show the signals")] = False,
    as_of: Annotated[Moment | None, about("As at this ISO time")] = None,
    now: Now = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
    remote: bool | None = None,
) -> Recall:
    """Search past conversations and memories. Use it when earlier work, a decision or an error may matter."""
    then = times.parse(as_of, "as_of") if as_of else None
    moment = times.parse_or_now(now or then)
    filters = Filters(
        scopes=session.caller.scopes_to_read(scope, read_scopes),
        sources=sources or (),
        periods=periods_of(after, before, date_hint, moment),
        date_basis=date_basis,
        types=type or (),
        tags=tags or (),
        provenances=provenance or (),
        as_of=then.timestamp() if then else None,
    )
    reranks = session.settings.rerank_enabled if rerank is None else rerank
    options = Options(limit, reranking.load(session.settings.rerank_model) if reranks else None, explain)
    if remote:
        from engram.operations.remote_search import loaded_candidates

        with loaded_candidates(session, query, filters, project, moment, limit) as remote_session:
            return recall_within(remote_session, query, filters, moment, budget, options, depth)
    if project:
        with session.store.read() as db:
            filters = replace(filters, project=session.require_project(db, project))
    return recall_within(session, query, filters, moment, budget, options, depth)


@operation(profile="agent", positional=("query",), stays_in_scopes=True)
def recall_session(
    session: Session,
    query: QueryText,
    *,
    session_id: Annotated[str | None, about("Leave out to begin")] = None,
    budget: Annotated[int, about("Tokens for the whole session", ge=100, le=20_000)] = 3000,
    sources: list[Source] | None = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> SessionRecall:
    """Search in several steps that share one budget and never repeat a hit. recall_drill opens one."""
    if not session_id:
        scopes = list(session.caller.scopes_to_read(scope, read_scopes))
        session_id = sessions.begin(session.store, session.caller.scope, scopes, budget, time.time())
    with sessions.resumed(session.store, session_id, session.caller.scope, time.time()) as state:
        readable = session.caller.scopes_to_read(more=state.scopes)
        filters = Filters(readable, sources=sources or (), seen=state.results)
        # A third of what is left, so that there is room to ask again and to drill.
        least = sessions.SMALLEST_ANSWER + SESSION_TOKENS
        allowance = state.allowance(max(400, state.budget_left // 3), least) - SESSION_TOKENS
        recall = recall_within(session, query, filters, times.parse_or_now(None), allowance, Options(_HITS_A_STEP))
        first_index = len(state.results)
        state.results += [hit.id for hit in recall.hits]
        state.budget_left = max(0, state.budget_left - recall.tokens_used - SESSION_TOKENS)
    return SessionRecall(state.id, state.budget_left, first_index, recall)


@operation(profile="agent", positional=("session_id", "result_index"), stays_in_scopes=True)
def recall_drill(
    session: Session,
    session_id: SessionId,
    result_index: Annotated[int, about("Counts the session's hits from 0", ge=0)],
) -> Drilled:
    """Open a hit of a recall_session in full, with the turns around it."""
    with (
        sessions.resumed(session.store, session_id, session.caller.scope, time.time()) as state,
        session.store.read() as db,
    ):
        if result_index >= len(state.results):
            raise InvalidInput(f"The session has {len(state.results)} results, counted from 0.")
        kind, row = identify(db, state.results[result_index], session.caller.scopes_to_read(more=state.scopes))
        shown = open_item(session, db, kind, row, state.allowance(_DRILL_TOKENS) - SESSION_TOKENS // 3)
        state.budget_left = max(0, state.budget_left - shown.tokens_used - SESSION_TOKENS // 3)
    return Drilled(state.budget_left, shown)


def recall_within(
    session: Session,
    text: str,
    filters: Filters,
    now: datetime,
    budget: int,
    options: Options,
    depth: Depth = "shallow",
) -> Recall:
    if not filters.is_narrowed and (it := _resumed(session, text, filters, budget)):
        return it
    query, found, notes = find_hits(session, text, filters, now, options)
    if _relevance(found) < relevance.WEAK and session.settings.reformulate_queries and query.words:
        found, notes = _search_in_other_words(session, text, filters, now, options) or (found, notes)
    if _relevance(found) < relevance.WEAK:
        notes.insert(0, "No open work is known." if query.asks_what_is_open else "Nothing matches well.")
    after, before = period_bounds(filters.periods or (query.periods if query.is_only_a_time else ()))
    empty = Recall(query=text[:200], hits=[], after=after, before=before, notes=notes)
    recall = fit(empty, found, budget, depth)
    if lists_work(query, filters) and (len(recall.hits) < len(found) or len(found) == options.limit):
        empty.notes.insert(0, "Only the latest are shown. Ask for a shorter period, or see `engram work`.")
        recall = fit(empty, found, budget, depth)
    shown = (hit.id for hit in recall.hits if hit.kind == "memory" and hit.relevance >= relevance.RELEVANT)
    usage.note(session.store, "shown", shown, time.time())
    return recall


def find_hits(
    session: Session, text: str, filters: Filters, now: datetime, options: Options
) -> tuple[Query, list[FullHit], list[str]]:
    notes: list[str] = []

    def read(text: str) -> PendingReading | None:
        try:
            return session.index.model.load()[1].begin_reading(text)
        except ModelUnavailable as error:
            notes.extend(session.keyword_only_note(error))
            return None

    with session.store.read() as db:
        query = understand(db, text, now, read)
        favoured = None if filters.project else session.find_project(db)
        query = replace(query, project=favoured, folder=session.caller.folder)
        found = search(db, session.index, query, filters, options)
        if query.reading and is_behind(db):
            notes.append("The index is behind: some history is found by keyword only so far.")
    return query, found, notes


def _resumed(session: Session, text: str, filters: Filters, budget: int) -> Recall | None:
    """For a question that one thread answers."""

    def shown(hit: Hit) -> str:
        return hits.render(Recall(query=text, hits=[hit], tokens_used=budget))

    if not ((named := questions.work_asked_about(text)) or questions.asks_to_resume(text)):
        return None
    with session.store.read() as db:
        here = session.find_project(db)
        if named:
            thread = next(iter(Threads(db).with_ref(named, filters.scopes, filters.project or here)), None)
        else:
            branch = session.current_branch(db) if filters.project in (None, here) else None
            thread = current.thread(db, filters.scopes, filters.project or here, branch)
        hit = as_hits.of_resumed(db, thread, budget, shown) if thread else None
    return Recall(query=text, hits=[hit], tokens_used=token_counts.estimate(shown(hit))) if hit else None


def _search_in_other_words(
    session: Session, text: str, filters: Filters, now: datetime, options: Options
) -> tuple[list[FullHit], list[str]] | None:
    from engram.core.llm import Cascade
    from engram.recall.query.reformulation import reword

    for other in reword(Cascade(session.store, session.settings), text, time.time()):
        _, found, notes = find_hits(session, other, filters, now, options)
        if _relevance(found) >= relevance.RELEVANT:
            return found, [f"Searched instead for: {other}", *notes]
    return None


def _relevance(found: list[FullHit]) -> float:
    return max((it.hit.relevance for it in found), default=0)


def periods_of(
    after: Moment | None, before: Moment | None, hint: str | None, now: datetime, name: str = "dateHint"
) -> list[Period]:
    if after or before:
        start = times.parse(after, "after").timestamp() if after else -times.LATEST
        end = times.parse(before, "before").timestamp() if before else times.LATEST
        if start >= end:
            raise InvalidInput("after must be earlier than before; before's own day is left out.")
        return [Period(start, end)]
    if hint and not (periods := dates.find(hint[:200], now).periods):
        raise InvalidInput(f'No period in {name} {hint[:40]!r}. Try "last week", "in March" or "2027-01-31".')
    return periods if hint else []


def period_bounds(periods: Sequence[Period]) -> tuple[datetime | None, datetime | None]:
    start = min((period.start for period in periods), default=-times.LATEST)
    end = max((period.end for period in periods), default=times.LATEST)
    return (times.local(start) if start > -times.LATEST else None), (times.local(end) if end < times.LATEST else None)
