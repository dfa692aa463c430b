"""Threads: where one piece of work stands, and what was worked on in a period."""

import re
from collections import Counter
from datetime import datetime
from itertools import islice
from typing import Annotated

from msgspec import Struct

from engram.core import times, token_counts
from engram.core.errors import InvalidInput
from engram.core.store import Database
from engram.episodic.work import exchanges, refs, turns
from engram.episodic.work.threads import Thread, Threads
from engram.operations.declaration import Moment, about, operation
from engram.operations.parameters import Budget, Limit, Now, Project, ReadScopes, Scope
from engram.operations.session import Session
from engram.recall import excerpts
from engram.recall.markup import NOTE, element, parent
from engram.recall.query import questions
from engram.recall.threads import current, gathering, report, standup
from engram.recall.threads.quotes import Quoter
from engram.recall.threads.report import Report
from engram.recall.threads.standup import Entry

_OTHERS = 3
_LONGEST_IN_A_NOTE = 400  # Characters of a request or an answer.
_HITS_THAT_VOTE = 10


class Resumed(Struct):
    thread: Report | None
    others: list[Entry]  # That may have been meant: with no thread, those that are open.
    text: str  # As a model reads it.
    tokens_used: int
    note: str = ""  # Why there is no thread, or why it is not on the branch that was asked for.


class Work(Struct):
    threads: list[Entry]  # The latest first.
    more: bool  # Whether the limit left some out.
    after: datetime | None  # With no period, how far back it looked for what is open, if not all the way.
    before: datetime | None
    text: str


@operation("core", positional=("words",), stays_in_scopes=True)
def resume(
    session: Session,
    words: Annotated[str, about("A branch, ticket, #123 or subject", max_length=2000)] | None = None,
    *,
    branch: Annotated[str, about("Exactly this branch", max_length=2000)] | None = None,
    budget: Budget = 2000,
    project: Project = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Resumed:
    """Where a piece of work stands, by default the current branch's: goal, last conclusion, open items, commits."""
    scopes = session.caller.scopes_to_read(scope, read_scopes)
    with session.store.read() as db:
        chosen = session.require_project(db, project or ".")
        if branch := (branch or "").strip():
            found = _named(db, branch, scopes, chosen)
        elif (words := (words or "").strip()) and not questions.asks_to_resume(words):
            found = _named(db, words, scopes, chosen) or _about(session, db, words, scopes, chosen)
        else:
            here = current.thread(db, scopes, chosen, session.current_branch(db, project or "."))
            found = [here] if here else []
        if found:
            others = standup.progress_of(db, found[1:])
        else:
            others = standup.still_open(db, Threads(db).latest(scopes, chosen), standup.FEW_THREADS)
        quoter = Quoter(db, *scopes)
        entries = [standup.entry(db, it, quoter) for it in islice(others, _OTHERS)]
        whole = gathering.report(db, found[0]) if found else None
        if found:
            note = _other_branch(db, asked, found[0], quoter, budget) if (asked := branch or words) else ""
        else:
            note = f"No stored conversation worked on {'that' if branch or words else 'this branch'}."
    room, heading = (budget // 4, "") if whole else (budget, note)
    while entries and token_counts.estimate(_render(None, entries, heading)) > room:
        entries.pop()
    cut = whole and report.within(whole, budget, lambda it: _render(it, entries, note))
    text = _render(cut, entries, note)
    return Resumed(cut, entries, text, token_counts.estimate(text), note)


def _named(db: Database, name: str, scopes: tuple[str, ...], project: int) -> list[Thread]:
    """By a branch, a ticket, a pull request or an id."""
    threads = Threads(db)
    if found := list(islice(threads.on_branch(name, scopes, project), 1 + _OTHERS)):
        return found
    for kind, ref in refs.in_text(f"#{name}" if name.isdigit() else name) or refs.in_branch(name):
        found += threads.with_ref(f"#{ref}" if kind == "pull_request" else ref, scopes, project)
    found = found or list(islice(threads.passing_through(name, scopes, project), 1 + _OTHERS))
    return found or (threads.with_id(name, scopes) if re.fullmatch("[0-9a-f]{6,16}", name) else [])


def _other_branch(db: Database, asked: str, thread: Thread, quoter: Quoter, budget: int) -> str:
    if any(asked in it.former_names for it in thread.stretches) and asked != thread.branch:
        return "That branch was renamed."
    if any(asked == it.branch for it in thread.stretches):
        return ""
    threads = Threads(db)
    visits = (it for it in threads.last_visits(asked, thread.scope, thread.project) if threads.of_message(it) == thread)
    if not (visit := next(visits, None)):
        return ""
    turn, room = quoter.of_turn(turns.of_message(db, visit)), min(budget // 5, _LONGEST_IN_A_NOTE)
    said = (("Last asked there", turn.request), ("Answered", "" if turn.is_cut_off else turn.text))
    quotes = (f"\n{label}: {' '.join(excerpts.around(text, 0, room).split())}" for label, text in said if text)
    return "No work is recorded on that branch. This conversation was on it, and worked on another." + "".join(quotes)


def _about(session: Session, db: Database, words: str, scopes: tuple[str, ...], project: int) -> list[Thread]:
    """Those whose messages a search finds. An unknown branch or ticket must not pass for its neighbour."""
    from engram.operations.search import find_hits
    from engram.recall.filters import Filters
    from engram.recall.ranking import relevance
    from engram.recall.search import Options

    if " " not in words and ("/" in words or refs.in_text(words)):
        return []
    filters = Filters(scopes, project, sources=["episodic"])
    _, found, _ = find_hits(session, words, filters, times.parse_or_now(None), Options(_HITS_THAT_VOTE))
    threads, votes = Threads(db), Counter[Thread]()
    for hit in (it.hit for it in found if it.hit.relevance >= relevance.WEAK):
        for row in exchanges.rows_of(db, [hit.id]):
            votes[threads.of_message(row)] += round(100 * hit.relevance**2)
    return [thread for thread, _ in votes.most_common()]


def _render(found: Report | None, others: list[Entry], note: str) -> str:
    listed = standup.render(others, in_detail=False)
    if found:
        more = [element("note", note)] if note else []
        return report.render(found, [*more, parent("other_threads", listed)] if others else more)
    nothing = element("note", note + " These are open:" * bool(others))
    return parent("engram_threads", [nothing, *listed])


@operation("agent", positional=("period",), stays_in_scopes=True)
def work(
    session: Session,
    period: Annotated[str, about('Such as "last week"', max_length=200)] | None = None,
    *,
    project: Project = None,
    open: Annotated[bool, about("Only what is unfinished")] = False,
    after: Annotated[Moment | None, about("ISO date")] = None,
    before: Annotated[Moment | None, about("ISO date, left out")] = None,
    limit: Limit = 15,
    now: Now = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Work:
    """List what was worked on, thread by thread with its state, as for a stand-up."""
    from engram.operations.search import period_bounds, periods_of

    scopes = session.caller.scopes_to_read(scope, read_scopes)
    if period and (after or before):
        raise InvalidInput("Give a period, or after and before, but not both.")
    first, last = period_bounds(periods_of(after, before, period, times.parse_or_now(now), "the words"))
    span = first.timestamp() if first else -times.LATEST, last.timestamp() if last else times.LATEST
    with session.store.read() as db:
        threads = Threads(db).latest(scopes, session.require_project(db, project) if project else None, *span)
        if open and not first:
            latest = list(islice(threads, standup.LATEST_THREADS))
            first, threads = latest[-1].ended if next(threads, None) else None, iter(latest)
        chosen = standup.progress_of(db, threads, only_open=open)
        quoter = Quoter(db, *scopes)
        entries = [standup.entry(db, it, quoter, *span) for it in islice(chosen, limit)]
        more = next(chosen, None) is not None
    text = parent("engram_threads", standup.render(entries), after=first and f"{first:%Y-%m-%d}", more=more, note=NOTE)
    return Work(entries, more, first, last, text)
