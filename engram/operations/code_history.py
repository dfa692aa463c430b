"""What the history knows of a project's code: why it is so, which files a request needs, and which commands work."""

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct

from engram.core import times
from engram.core.errors import Forbidden, InvalidInput, NotFound
from engram.core.paths import expanded
from engram.core.store import Database
from engram.episodic import projects
from engram.episodic.projects import checkouts
from engram.episodic.work import commands
from engram.episodic.work.commands import UsualCommand
from engram.episodic.work.file_history import History
from engram.graph.code import sources
from engram.operations.declaration import Location, about, operation
from engram.operations.parameters import Budget, Limit, Now, Project, ReadScopes, Scope
from engram.operations.session import Session
from engram.recall.files.results import SuggestedFile
from engram.recall.transcripts import Shown
from engram.recall.why.results import Why

if TYPE_CHECKING:
    from engram.recall.why.answers import Found
    from engram.recall.why.symbols import Checkout

# As editors, compilers and forges write it: FILE:12, FILE:12-20, FILE:12:5 and FILE#L12-L20.
_LINES = re.compile(r"(.+?)(?::L?|#L)(\d{1,9})(?:(?:[-–,]|\.\.)L?(\d{1,9})|:\d+)?:?")


class Files(Struct):
    files: list[SuggestedFile]


class How(Struct):
    commands: list[UsualCommand]


@operation(profile="core", positional=("path",), stays_in_scopes=True)
def why(
    session: Session,
    path: Annotated[
        Location, about("FILE:LINE, FILE:A-B, a file, symbol, commit, #123 or ticket", pattern=r"\S", max_length=4096)
    ],
    *,
    project: Project = None,
    limit: Limit = 10,
    budget: Budget = 1500,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Why:
    """Find why code is as it is: the request, the reason given, the commit and the pull request."""
    from engram.recall.why import answers

    with session.store.read() as db:
        chosen = session.require_project(db, project) if project else None
        history = History(db, session.caller.scopes_to_read(scope, read_scopes), chosen)
        return answers.compose(history, _find(session, history, str(path).strip(), project), limit, budget)


@operation("core", positional=("request",), stays_in_scopes=True)
def files(
    session: Session,
    request: Annotated[str, about("The task, or a file's path", pattern=r"\S")],
    project: Project = None,
    now: Now = None,
    limit: Limit = 5,
    *,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Files:
    """Find the files that such work has touched before, and those that change with the files it names."""
    from engram.recall.files import suggestions

    scopes, moment = session.caller.scopes_to_read(scope, read_scopes), times.parse_or_now(now).timestamp()
    with session.store.read() as db:
        chosen = session.require_project(db, project or ".")
        tree = _working_tree(session, db, project or ".", chosen)
        return Files(
            suggestions.suggest(db, session.index, request, scopes, chosen, moment, limit=limit, checkout=tree)
        )


@operation("agent", positional=("words",), stays_in_scopes=True)
def how(
    session: Session,
    words: Annotated[str, about('Such as "test" or "migrate"', max_length=1000)] | None = None,
    *,
    project: Project = None,
    now: Now = None,
    limit: Limit | None = None,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> How:
    """List the commands that have built, tested and linted this project, the most usual first."""
    scopes, moment = session.caller.scopes_to_read(scope, read_scopes), times.parse_or_now(now).timestamp()
    with session.store.read() as db:
        chosen = session.require_project(db, project or ".")
        if words and words.strip():
            return How(commands.matching(db, scopes, chosen, moment, words)[: limit or 5])
        return How(commands.overview(db, scopes, chosen, moment)[:limit])


def show_commit(session: Session, history: History, name: str, offset: int, budget: int) -> Shown | None:
    from engram.recall.why import answers

    commit = answers.commit_called(history, name.strip(), _own_checkout(session))
    return answers.shown(history, commit, offset, budget) if commit else None


def _find(session: Session, history: History, target: str, project: str | None) -> "Found":
    from engram.episodic.work.line_history import File
    from engram.recall.why import answers

    place = None if "://" in target else _LINES.fullmatch(target)
    name, first, last = (place[1], int(place[2]), int(place[3] or place[2])) if place else (target, 1, 1)
    if not 1 <= first <= last:
        raise InvalidInput(f"{first}-{last} is no range of lines: they count from 1, and the start comes first.")
    try:
        file, tree = _readable(session, _in_project(session, history, name, project) if place else name)
        lines = sources.read(file, redacted=False) if place else []
    except (Forbidden, InvalidInput, NotFound) as error:
        if place:
            return answers.of_unread_lines(history, name, str(error))
        return answers.of_name(history, name, _searchable(session, history))
    own = history.project or projects.at(history.db, checkouts.locate(str(tree)))
    history, inner = replace(history, project=own or -1), file.relative_to(tree).as_posix()
    if not place:
        return answers.of_file(history, inner, tree)
    if first > len(lines):
        raise InvalidInput(f"{file.name} has only {len(lines)} lines.")
    return answers.of_lines(history, File(tree, inner, lines), first, min(last, len(lines)))


def _searchable(session: Session, history: History) -> "Checkout | None":
    """The caller's checkout. Its files are redacted, so that no guess at a name finds a secret."""
    from engram.recall.why.symbols import Checkout

    if not (tree := _own_checkout(session)):
        return None

    @cache
    def read(path: str) -> list[str] | None:
        try:
            return sources.read(sources.permit(str(tree / path), session.caller, session.data_dir).path)
        except NotFound:
            return []
        except (Forbidden, InvalidInput):
            return None

    return Checkout(tree, projects.at(history.db, checkouts.locate(str(tree))), read)


def _in_project(session: Session, history: History, name: str, project: str | None) -> str:
    """A file may be named by the end of its path, or from the top of another project."""
    if not project and os.path.lexists((session.caller.folder or Path("/")) / expanded(name)):
        return name
    edited, here = {(it.project, it.path) for it in history.edits_ending_in(name)}, session.find_project(history.db)
    edited = {it for it in edited if it[0] == here} or edited
    row, inner = edited.pop() if len(edited) == 1 else (history.project, name)
    tree = _working_tree(session, history.db, project or ".", row) if row else None
    return str(tree / inner) if tree else name


def _readable(session: Session, name: str) -> tuple[Path, Path]:
    """The file and its working tree, if the file tools may read it. The user in person may name any repository's."""
    caller = session.caller
    if "\0" in name:
        raise InvalidInput("A path can't hold a null character.")
    if caller.is_in_person and (tree := _checkout_around(((caller.folder or Path()) / expanded(name)).parent)):
        caller = replace(caller, file_roots=(*caller.file_roots, str(tree)))
    file, root = sources.permit(name, caller, session.data_dir)
    if not file.is_file():
        raise InvalidInput(f"{name} is not a file.")
    return file, _checkout_around(file.parent) or root


def _own_checkout(session: Session) -> Path | None:
    return _checkout_around(session.caller.folder)


def _checkout_around(folder: Path | None) -> Path | None:
    tree = sources.working_tree(folder)
    return tree if tree and os.path.lexists(tree / ".git") else None


def _working_tree(session: Session, db: Database, name: str, project: int) -> Path | None:
    """The project's checkout on this disk: the folder that is named, or else the caller's, or else one seen before."""
    here = session.caller.folder
    named = [] if isinstance(session.locate_project(name), str) else [(here or Path()) / expanded(name.strip())]
    trees = map(_checkout_around, [*named, here, *map(Path, projects.folders(db, project))])
    return next((it for it in trees if it and projects.at(db, checkouts.locate(str(it))) == project), None)
