"""Context that reaches an agent unasked."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Annotated, NamedTuple

from msgspec import Struct

from engram.core import times, token_counts
from engram.core.store import Database
from engram.episodic.ingest import live
from engram.episodic.projects import checkouts
from engram.episodic.readers.markup import own_words
from engram.episodic.work import turns
from engram.operations.briefing import BRIEFING_BUDGET
from engram.operations.declaration import about, operation
from engram.operations.parameters import Budget, Now, Project, ReadScopes, Scope
from engram.operations.search import find_hits
from engram.operations.session import Session
from engram.recall.budget import FullHit
from engram.recall.context import briefing, injection
from engram.recall.context.briefing import Context
from engram.recall.context.injection import Elsewhere, Given
from engram.recall.context.prompts import Prompt
from engram.recall.files.results import SuggestedFile
from engram.recall.hits import Hit
from engram.recall.query import questions
from engram.recall.search import Options
from engram.recall.threads import as_hits, current
from engram.semantic import usage

SessionId = Annotated[str, about("The host's id for the conversation", pattern=r"\S", max_length=500)]
NO_PROJECT = -1  # Matches nothing, which leaves what is personal.
_CANDIDATES = 10
_NOTES_ON_A_FILE = 2
_LIKELY = 0.4  # The chance that a file is edited.


class Injection(Struct):
    text: str  # To add to the prompt; empty when nothing is worth it.
    hits: list[Hit]
    tokens_used: int


class _Request(NamedTuple):
    session_id: str | None
    project: str | None
    scope: str | None
    read_scopes: list[str] | None


@operation(positional=("session_id",), stays_in_scopes=True)
def start_conversation(
    session: Session,
    session_id: SessionId,
    *,
    compacted: Annotated[bool, about("It has lost what it was given, and is told of its own work")] = False,
    budget: Budget = BRIEFING_BUDGET,
    project: Project = None,
    now: Now = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Context:
    """The briefing for a conversation that begins or resumes. inject won't repeat what is in it."""
    scopes = session.caller.scopes_to_read(scope, read_scopes)
    with session.store.read() as db, _given_to(session, session_id, scope) as given:
        chosen = session.find_project(db, project or ".") or NO_PROJECT
        own = live.conversations_called(db, session_id, scopes)
        branch, moment = session.current_branch(db, project or "."), times.parse_or_now(now)
        context = briefing.compose(db, scopes, chosen, budget, moment, branch, own, compacted=compacted)
        if compacted:
            given.ids.clear()
        for item in context.items:
            given.add(db, item.id)
    return context


@operation(positional=("query",), stays_in_scopes=True)
def inject(
    session: Session,
    query: Annotated[str, about("The prompt", max_length=1_000_000)],
    *,
    session_id: SessionId | None = None,
    budget: Budget = 1200,
    limit: Annotated[int, about("Most results", ge=1, le=_CANDIDATES)] = 3,
    project: Project = None,
    now: Now = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Injection:
    """The few things worth adding to a prompt, from this project and what is personal; often none.

    With session_id, never what that conversation has said or been given already.
    """
    request, text = _Request(session_id, project, scope, read_scopes), own_words(query)
    moment = times.parse_or_now(now)
    with session.store.read() as db:
        where = _elsewhere(session, db, request)
        prompt = Prompt(db, text, where.conversations)
        if questions.asks_to_resume(text):
            return _left_off(session, db, request, where, budget)
        if not prompt.may_be_answered():
            return Injection("", [], 0)
        understood, found, _ = find_hits(session, text, where, moment, Options(_CANDIDATES))
        true = injection.still_true(db, found, where, moment)
        # What is found for "what did we do yesterday?" is that day's threads.
        fitting = true if understood.is_only_a_time else injection.for_prompt(db, prompt, true)
        # Only the best count. Once they are given, lesser ones don't move up.
        best = list(islice(fitting, limit))
        opens_a_task = best and prompt.is_task and not where.conversations
        files = _likely_files(session, db, text, where, moment.timestamp()) if opens_a_task else []
    return _give(session, request, best, budget, files)


@operation(positional=("error",), stays_in_scopes=True)
def earlier_fix(
    session: Session,
    error: Annotated[str, about("What the command printed", max_length=1_000_000)],
    *,
    session_id: SessionId | None = None,
    budget: Budget = 500,
    project: Project = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Injection:
    """How this error was fixed before in this project, if it was. With session_id, only once."""
    from engram.recall.context import errors, remedies

    request, now = _Request(session_id, project, scope, read_scopes), times.parse_or_now(None)
    with session.store.read() as db:
        where = _elsewhere(session, db, request)
        found = remedies.find(db, errors.Error(error), where, now.timestamp())
        best = list(islice(injection.still_true(db, found, where, now), 1))
    return _give(session, request, best, budget)


@operation(positional=("file",), stays_in_scopes=True)
def before_edit(
    session: Session,
    file: Annotated[str, about("Its path: absolute, or inside the repository", pattern=r"\S", max_length=4096)],
    *,
    session_id: SessionId | None = None,
    budget: Budget = 400,
    project: Project = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Injection:
    """The standing warnings and decisions about this very file, if there are any. With session_id, only once."""
    request, now = _Request(session_id, project, scope, read_scopes), times.parse_or_now(None)
    tree = None if session.caller.token else checkouts.working_tree(file)
    inner = file.removeprefix(f"{tree or session.caller.folder}/").removeprefix("./")
    with session.store.read() as db:
        where = _elsewhere(session, db, request)
        found = injection.for_file(db, file, inner, where, now.timestamp())
        best = list(islice(injection.still_true(db, found, where, now), _NOTES_ON_A_FILE))
    return _give(session, request, best, budget)


def _elsewhere(session: Session, db: Database, request: _Request) -> Elsewhere:
    scopes = session.caller.scopes_to_read(request.scope, request.read_scopes)
    own = live.conversations_called(db, request.session_id, scopes) if request.session_id else []
    return Elsewhere(scopes, session.find_project(db, request.project or ".") or NO_PROJECT, conversations=own)


def _left_off(session: Session, db: Database, request: _Request, where: Elsewhere, budget: int) -> Injection:
    branch = session.current_branch(db, request.project or ".")
    thread = current.thread(db, where.scopes, where.project, branch, where.conversations)
    # In a conversation that is under way, it means that one's own work.
    is_under_way = any(turn.answer for row in where.conversations for turn in turns.of_conversation(db, row))
    if not thread or (is_under_way and not (branch and thread.owns_branch)):
        return Injection("", [], 0)
    hit = as_hits.of_resumed(db, thread, budget, lambda it: injection.render([it]))
    with _given_to(session, request.session_id, request.scope) as given:
        if not hit or given.holds(db, hit.id):
            return Injection("", [], 0)
        given.add(db, hit.id)
    return Injection(text := injection.render([hit]), [hit], token_counts.estimate(text))


def _likely_files(session: Session, db: Database, task: str, where: Elsewhere, now: float) -> list[SuggestedFile]:
    from engram.recall.files.suggestions import suggest

    found = suggest(db, session.index, task, where.scopes, where.project or NO_PROJECT, now, limit=3)
    return [it for it in found if it.confidence >= _LIKELY]


def _give(
    session: Session, request: _Request, found: list[FullHit], budget: int, files: Sequence[SuggestedFile] = ()
) -> Injection:
    if not found:
        return Injection("", [], 0)
    with session.store.read() as db, _given_to(session, request.session_id, request.scope) as given:
        chosen = injection.fit((it for it in found if not given.holds(db, it.hit.id)), budget)
        for hit in chosen:
            given.add(db, hit.id)
    usage.note(session.store, "shown", (hit.id for hit in chosen if hit.kind == "memory"), time.time())
    if token_counts.estimate(text := injection.render(chosen, files)) > budget:
        text = injection.render(chosen)
    return Injection(text, chosen, token_counts.estimate(text))


def _given_to(session: Session, session_id: str | None, scope: str | None) -> AbstractContextManager[Given]:
    conversation = (session.caller.scope, scope or session.caller.scope, session_id) if session_id else None
    return injection.given_to(session.store, conversation, time.time())
