"""The dream's work for the user's own agent."""

from typing import Annotated, Any

from engram.core import times
from engram.core.changes import EXTRACTION
from engram.core.store import Database
from engram.dream.results import Batch, Submitted, Waiting
from engram.operations.declaration import about, operation
from engram.operations.parameters import Now, Scope
from engram.operations.session import Session

DreamProject = Annotated[str, about("Else this one, or all")]


@operation("agent", "writes", command="dream next", stays_in_scopes=True)
def dream_next(
    session: Session,
    *,
    budget: Annotated[int, about("Tokens left to read", ge=0)] | None = None,
    project: DreamProject | None = None,
    now: Now = None,
    scope: Scope = None,
) -> Batch:
    """Get a dream's next tasks, if the user asks for one."""
    from engram.dream.agent import desk
    from engram.dream.agent.kinds import Place

    with session.store.read() as db:
        row = _project(session, db, project)
    place = Place(session.caller.scope_to_write(scope), row)
    cause = session.cause(EXTRACTION, at=times.parse_or_now(now))
    return desk.next_batch(session.store, session.index.model, place, budget, cause)


@operation("agent", "writes", command="dream submit", positional=("answers",), stays_in_scopes=True)
def dream_submit(
    session: Session,
    answers: Annotated[list[dict[str, Any]], about("One a task", max_length=50)],
    *,
    now: Now = None,
    scope: Scope = None,
) -> Submitted:
    """Answer a dream's tasks."""
    from engram.dream.agent import desk

    cause = session.cause(at=times.parse_or_now(now))
    return desk.submit(session.store, session.caller.scope_to_write(scope), answers, cause)


@operation(command="dream waiting", stays_in_scopes=True)
def dream_waiting(session: Session, *, project: DreamProject | None = None, scope: Scope = None) -> Waiting:
    """Count the conversations that no model has read, and so wait for your agent's dream."""
    from engram.dream.agent import backlog

    with session.store.read() as db:
        count = backlog.count(
            db, session.caller.scopes_to_read(scope or session.caller.scope)[0], _project(session, db, project)
        )
    return Waiting(count, is_notable=session.settings.dream_notice and count >= backlog.MUCH)


def _project(session: Session, db: Database, name: str | None) -> int | None:
    return session.require_project(db, name) if name else session.find_project(db)
