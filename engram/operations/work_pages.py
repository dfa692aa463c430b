"""What the web UI's pages about work read: the threads, a file's history and the handbook."""

from itertools import islice
from typing import Annotated, Literal

from msgspec import Struct

from engram.core import labels, times
from engram.core.errors import InvalidInput, NotFound
from engram.core.store import Database
from engram.episodic import conversations
from engram.episodic.work import file_history
from engram.episodic.work.progress import State
from engram.episodic.work.threads import Thread, Threads
from engram.graph import areas
from engram.operations.declaration import about, operation
from engram.operations.parameters import Limit, Offset, Project, ReadScopes, Scope
from engram.operations.session import Session
from engram.recall.handbook.results import GENERAL, HEADINGS, Line
from engram.recall.threads import gathering, standup
from engram.recall.threads.quotes import Quoter
from engram.recall.threads.report import Report
from engram.recall.threads.standup import Entry
from engram.recall.why.results import FileChange
from engram.semantic import memories
from engram.semantic.model import Memory

Path = Annotated[str, about("Relative to the repository", max_length=4096)]
SourceKind = Literal["memory", "message", "thread"]


class WorkPage(Struct):
    threads: list[Entry]  # By when their conversations ended, the latest first.


class ThreadPage(Struct):
    thread: Report
    goal_is_plan: bool
    memories: list[Memory]  # The current ones that were drawn from it.


class FilePage(Struct):
    changes: list[FileChange]  # One for each conversation, the latest first.
    total: int


class ChapterLink(Struct):
    name: str
    path: str  # A folder or a file in the area. Unlike a name, it leads somewhere after the areas are regrouped.
    lines: int


class HandbookPage(Struct):
    name: str
    contents: list[ChapterLink]
    sections: dict[str, list[Line]]  # By their headings.
    sources: dict[str, SourceKind]  # What the ids that the lines cite stand for.
    files: tuple[str, ...]  # The most worked on first.


@operation(profile="web", stays_in_scopes=True)
def view_work(
    session: Session,
    *,
    project: Project = None,
    state: State | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> WorkPage:
    """List the latest threads, or those in one state."""
    scopes = session.caller.scopes_to_read(scope, read_scopes)
    with session.store.read() as db:
        threads = Threads(db).latest(scopes, session.require_project(db, project) if project else None)
        chosen = (it for it in standup.progress_of(db, threads) if state in (None, it.state))
        quoter = Quoter(db, *scopes)
        return WorkPage([standup.entry(db, it, quoter) for it in islice(chosen, offset, offset + limit)])


@operation(profile="web", stays_in_scopes=True)
def view_thread(
    session: Session,
    id: Annotated[str, about("A thread's id, or a prefix")],
    *,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> ThreadPage:
    """Read all of a thread's report, and the memories that came of it."""
    with session.store.read() as db:
        found = Threads(db).with_id(id, session.caller.scopes_to_read(scope, read_scopes))
        if not found:
            raise NotFound(f"No thread has the id {id}.")
        if len(found) > 1:
            raise InvalidInput(f"Several threads have ids that begin with {id}.")
        whole = gathering.report(db, found[0])
        goal = conversations.by_id(db, whole.goal.id) if whole.goal else None
        return ThreadPage(whole, bool(goal and goal.origin == "plan"), _drawn_from(db, found[0]))


@operation(profile="web", stays_in_scopes=True)
def view_file(
    session: Session,
    path: Path,
    *,
    project: Project = None,
    limit: Limit = 50,
    offset: Offset = 0,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> FilePage:
    """List every conversation that changed a file, each with its request, reason and commits."""
    from engram.recall.why import changes

    scopes = session.caller.scopes_to_read(scope, read_scopes)
    with session.store.read() as db:
        history = file_history.History(db, scopes, session.require_project(db, project) if project else None)
        found = file_history.grouped(history.edits_of([path]), "file")
        found.sort(key=lambda it: it.edits[0].time, reverse=True)
        return FilePage([changes.describe(db, it, {}) for it in found[offset : offset + limit]], len(found))


@operation(profile="web", stays_in_scopes=True)
def view_handbook(
    session: Session,
    project: Annotated[str, about("Its name")],
    *,
    path: Path = "",
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> HandbookPage:
    """Read the handbook's contents, and the chapter on the area that holds `path`, or else the general one."""
    from engram.graph.build import work
    from engram.recall.handbook import chapters

    work.update(session.store)
    scopes = session.caller.scopes_to_read(scope, read_scopes)
    with session.store.read() as db:
        chosen, numbers = session.require_project(db, project), labels.numbers(db, "scope")
        found = [it for name in scopes if name in numbers for it in areas.of_project(db, numbers[name], chosen)]
        lines = {it.name: it.lines for it in chapters.compose(db, scopes, chosen, times.parse_or_now(None)).chapters}
        paths = {GENERAL: ""} | {it.name: it.name if it.name.endswith("/") else it.files[0] for it in found}
        area = areas.Locator(found).of_file(path)
        name = area.name if area else GENERAL
        shown = lines.get(name, [])
        return HandbookPage(
            name,
            [ChapterLink(it, paths[it], len(lines.get(it, ()))) for it in paths if it in (*lines, name, GENERAL)],
            {HEADINGS[it.section]: [line for line in shown if line.section == it.section] for it in shown},
            {source: _kind_of(db, source) for it in shown for source in it.sources},
            area.files if area else (),
        )


def _drawn_from(db: Database, thread: Thread) -> list[Memory]:
    said = [it for stretch in thread.stretches for it in conversations.ids_between(db, *stretch.rows)]
    return sorted(memories.load(db, memories.citing(db, said, thread.scope)).values(), key=lambda it: it.stated)


def _kind_of(db: Database, source: str) -> SourceKind:
    return "memory" if memories.get(db, source) else "message" if conversations.row_of(db, source) else "thread"
