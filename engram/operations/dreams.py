"""Dreaming, reading what the dreams did, and undoing it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, get_args

from engram.core import times
from engram.core.errors import EngramError
from engram.core.store import Store
from engram.dream import journal
from engram.dream.results import Journal, Phase, ReflectionCheck, Report, Run, RunList, RunSummary, Undone
from engram.operations import indexing
from engram.operations.declaration import about, operation
from engram.operations.forgetting import finish_purge
from engram.operations.ingestion import scope_of_history, sync
from engram.operations.parameters import Limit, Now, Offset, ReadScopes, Scope
from engram.operations.session import Session

if TYPE_CHECKING:
    from engram.dream.context import Dream

RunId = Annotated[str, about("A dream's id, or a prefix; the last if left out", max_length=100)]
Markdown = Annotated[bool, about("Give the report as Markdown")]
_DRY_RUN_NOTE = "Nothing was changed, and no LLM was asked."
_ITEMS_A_SECTION = 5


@operation(effect="writes", long=True, indexes_itself=True)
def dream(
    session: Session,
    *,
    phase: Annotated[list[Phase], about("Only these phases")] | None = None,
    dry_run: Annotated[bool, about("Show what the rules would do; change nothing and spend nothing")] = False,
    markdown: Markdown = False,
    now: Now = None,
    scope: Annotated[str, about("Only this scope; all of them if left out")] | None = None,
) -> Report:
    """Turn new history into memories, and tidy and prune them. Safe to interrupt, and it can be undone."""
    time, phases = times.parse_or_now(now), phase or get_args(Phase)
    scopes = session.caller.scopes_to_read(scope)
    if dry_run:
        with session.dry_run() as dry:
            run = _run_phases(dry, phases, time, scope)
            run.notes += [_DRY_RUN_NOTE, *_left_to_the_llm(session, dry.store, scopes)]
            return _report(dry, run, scope, None, time, markdown=markdown)
    with _dream_lock(session):
        run = _run_phases(session, phases, time, scope)
        indexing.catch_up(session, download=False)
    return _report(session, run, scope, None, time, markdown=markdown)


@operation(command="dream report", positional=("run",), stays_in_scopes=True)
def dream_report(
    session: Session,
    run: RunId | None = None,
    *,
    markdown: Markdown = False,
    limit: Annotated[int, about("Most items in a section", ge=1, le=500)] = _ITEMS_A_SECTION,
    now: Now = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Report:
    """The morning report: what was learned, changed and archived, what needs review or is overdue, and the cost."""
    with session.store.read() as db:
        found = journal.require_run(db, run)
        return _report(session, found, scope, read_scopes, times.parse_or_now(now), markdown=markdown, limit=limit)


@operation(command="dream log", positional=("run",), stays_in_scopes=True)
def dream_log(
    session: Session,
    run: RunId | None = None,
    *,
    limit: Limit = 100,
    offset: Offset = 0,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Journal:
    """List a dream's changes, each with its reason: by default, those of the last that changed anything."""
    scopes = _journal_scopes(session, scope, read_scopes)
    with session.store.read() as db:
        found = journal.require_run(db, run, changed=scopes)
        total = sum(made for name, (made, _) in journal.counts(db, found).items() if name in scopes)
        return Journal(found.id, found.started, journal.entries(db, found, scopes, limit, offset), total)


@operation(command="dream runs", stays_in_scopes=True)
def dream_runs(session: Session, *, limit: Limit = 20, scope: Scope = None, read_scopes: ReadScopes = None) -> RunList:
    """List the dreams, the latest first."""
    scopes, listed = _journal_scopes(session, scope, read_scopes), []
    with session.store.read() as db:
        for run in (_as_shown(session, it) for it in journal.latest_runs(db, limit)):
            counts = [it for name, it in journal.counts(db, run).items() if name in scopes]
            made, undone = sum(it[0] for it in counts), sum(it[1] for it in counts)
            listed.append(RunSummary(run.id, run.started, bool(run.finished), made, undone, run.dollars))
    return RunList(listed)


@operation(effect="writes", command="dream undo", positional=("run",), long=True)
def dream_undo(
    session: Session,
    run: RunId | None = None,
    *,
    change: Annotated[int, about("Only the change with this number in the log", ge=1, le=10**15)] | None = None,
    now: Now = None,
    scope: Scope = None,
) -> Undone:
    """Reverse the last dream that changed this scope, another, or one change. What was done since is kept."""
    from engram.dream import journal, undo

    time, own = times.parse_or_now(now), session.caller.scope_to_write(scope)
    with _dream_lock(session):
        with session.store.write() as db:
            found, changes = undo.chosen(db, run, change, own)
            if not found.finished and change is None:  # The next dream starts afresh.
                found.finished = time
                journal.save_run(db, found)
        cause = session.cause(at=time)
        return undo.reverse(session.store, found, changes, own, cause, session.progress)


@operation(command="dream due", stays_in_scopes=True)
def dream_due(session: Session, *, scope: Scope = None, read_scopes: ReadScopes = None) -> ReflectionCheck:
    """Say whether enough has been learned for an LLM to reflect on it, and why."""
    from engram.core.llm import Cascade
    from engram.dream import llm_insights

    with session.store.read() as db:
        return llm_insights.check(
            db, session.caller.scopes_to_read(scope, read_scopes), Cascade(session.store, session.settings)
        )


@contextmanager
def _dream_lock(session: Session) -> Iterator[None]:
    with session.store.lock("dream", wait=False) as acquired:
        if not acquired:
            raise EngramError("Another dream is running, or being undone. Try again when it has finished.")
        yield


def _run_phases(session: Session, chosen: Collection[Phase], time: datetime, scope: str | None) -> Run:
    """The first phase is a sync, and the last ends with any hard delete that had to wait."""
    from engram.dream import phases

    with phases.dreaming(session.store, session.settings, time, scope, session.progress) as dream:
        if "ingest" in chosen:
            with dream.phase("ingest"):
                if scope in (None, scope_of_history(session)):
                    _ingest(session, dream)
        phases.run(dream, chosen)
        if "prune" in chosen:
            finish_purge(session)
    return dream.run


def _ingest(session: Session, dream: "Dream") -> None:
    paced = copy(session)
    paced.progress = dream.pace
    synced = sync(paced, embed=not session.store.is_dry_run)
    dream.run.messages += synced.messages
    dream.run.notes += synced.notes
    if synced.problems:
        where = "" if session.store.is_dry_run else " The log has them."
        dream.run.notes.append(f"Problems in transcripts: {len(synced.problems):,}.{where}")


def _left_to_the_llm(session: Session, store: Store, scopes: tuple[str, ...]) -> list[str]:
    from engram.core.llm import Cascade
    from engram.dream import llm_insights
    from engram.semantic.extraction import watermarks

    cascade = Cascade(store, session.settings)
    if not cascade.available:
        return [cascade.hint] if cascade.hint else []
    with store.read() as db:
        unread, check = len(watermarks.pending(db, "llm", scopes)), llm_insights.check(db, scopes, cascade)
    return [
        f"Conversations for the LLM to read, at up to ${session.settings.llm_daily_cap:g} a day: {unread:,}.",
        f"Its reflection is {'due' if check.due else 'not due'}. {check.why}",
    ]


def _journal_scopes(session: Session, scope: str | None, read_scopes: Sequence[str] | None) -> tuple[str, ...]:
    """Those asked for, or else the one that an undo would change."""
    return session.caller.scopes_to_read(scope, read_scopes) if scope or read_scopes else (session.caller.scope,)


def _report(
    session: Session,
    run: Run,
    scope: str | None,
    read_scopes: Sequence[str] | None,
    time: datetime,
    *,
    markdown: bool,
    limit: int = _ITEMS_A_SECTION,
) -> Report:
    from engram.dream import journal, report, report_text

    scopes, readable = _journal_scopes(session, scope, read_scopes), session.caller.scopes_to_read(scope, read_scopes)
    with session.store.read() as db:
        result = report.build(db, _as_shown(session, run, scopes), scopes, readable, time, limit)
        result.other_scopes = {
            name: made - undone
            for name, (made, undone) in journal.counts(db, run).items()
            if made > undone and name not in scopes and (session.caller.admin or name in readable)
        }
    result.dry_run = session.store.is_dry_run
    result.markdown = report_text.markdown(result) if markdown else None
    return result


def _as_shown(session: Session, run: Run, scopes: Sequence[str] = ()) -> Run:
    """A run's figures and notes are about the whole store, and so only for its owner."""
    if session.caller.admin:
        return run
    own = [scope for scope in run.regrouped if scope in scopes]
    return Run(id=run.id, started=run.started, finished=run.finished, phases=run.phases, regrouped=own)
