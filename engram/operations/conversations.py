"""Reading what a search found, and what happened lately."""

import time
from itertools import takewhile
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from engram.core import ids
from engram.core.errors import InvalidInput, NotFound
from engram.core.paths import expanded
from engram.core.store import Database
from engram.episodic import conversations
from engram.episodic.conversations import Conversation, Message
from engram.episodic.work.file_history import History
from engram.episodic.work.threads import Threads
from engram.operations.code_history import show_commit
from engram.operations.declaration import Location, about, operation
from engram.operations.parameters import Budget, Limit, Project, ReadScopes, Scope
from engram.operations.session import Session
from engram.recall import excerpts, transcripts
from engram.recall.threads import gathering, report
from engram.recall.transcripts import Shown
from engram.semantic import memories, usage
from engram.semantic.lookup import Kind, identify

Id = Annotated[str, about("Of a hit, memory, conversation, thread or commit, or a prefix")]
_MESSAGES_A_PAGE = 400
_ROOM_FOR_MORE = 14  # Tokens.


class Recent(Struct):
    conversations: list[Conversation]
    prompts: list[Message]


@operation(
    profile="core", positional=("id",), aliases={"start_line": "startLine", "end_line": "endLine"}, stays_in_scopes=True
)
def show(
    session: Session,
    id: Id | None = None,
    *,
    path: Annotated[Location | None, about("Instead of id: a synced transcript")] = None,
    start_line: Annotated[int, about("First message of a conversation, or line of path", ge=1, le=10**9)] = 1,
    end_line: Annotated[int, about("The last", ge=1, le=10**9)] | None = None,
    offset: Annotated[int, about("Character at which to go on in a long text", ge=0)] = 0,
    budget: Budget = 3000,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Shown:
    """Open a hit in full with the turns around it, a memory, thread or commit, or a range of a conversation."""
    scopes = session.caller.scopes_to_read(scope, read_scopes)
    if end_line and end_line < start_line:
        raise InvalidInput("endLine can't come before startLine.")
    if id and ("/" in id or id.endswith(".jsonl")):
        id, path = None, id
    with session.store.read() as db:
        if id:
            try:
                return _by_id(session, db, id, scopes, budget, offset, slice(start_line - 1, end_line))
            except (InvalidInput, NotFound):  # A commit's hash looks like an id, and may be longer.
                if shown := show_commit(session, History(db, scopes, None), id, offset, budget):
                    return shown
                raise
        if not path:
            raise InvalidInput("Give the id of what to show.")
        file = str(expanded(path).resolve())
        return _range(db, conversations.rows_from_file(db, file, start_line, end_line, scopes), budget)


@operation(positional=("id",), stays_in_scopes=True)
def timeline(
    session: Session,
    id: Annotated[str, about("A message's id, or a prefix")],
    *,
    before: Annotated[int, about("Turns before it", ge=0, le=100)] = 5,
    after: Annotated[int, about("Turns after it", ge=0, le=100)] = 5,
    budget: Budget = 3000,
    scope: Scope = None,
    read_scopes: ReadScopes = None,
) -> Shown:
    """Show what led to a message and what came of it."""
    with session.store.read() as db:
        kind, row = identify(db, id, session.caller.scopes_to_read(scope, read_scopes))
        if kind != "message":
            raise InvalidInput(f"{id} is a {kind}, and a timeline lies around a message. Use show.")
        return _message(db, row, budget, before, after, own_budget=max(100, budget // 3))


@operation(stays_in_scopes=True)
def recent(
    session: Session, *, project: Project = None, limit: Limit = 10, scope: Scope = None, read_scopes: ReadScopes = None
) -> Recent:
    """List the latest conversations, and the user's latest prompts in them."""
    with session.store.read() as db:
        chosen = session.require_project(db, project) if project else None
        rows = conversations.recent(db, session.caller.scopes_to_read(scope, read_scopes), chosen, limit)
        order = conversations.latest_prompts(db, rows, limit)
        prompts = conversations.messages(db, order)
        return Recent(
            list(conversations.conversations(db, rows).values()),
            [replace(prompts[row], text=excerpts.around(prompts[row].text, 0, 200)) for row in order],
        )


def open_item(session: Session, db: Database, kind: Kind, row: int, budget: int, *, offset: int = 0) -> Shown:
    if kind == "message":
        return _message(db, row, budget, before=2, after=2, own_budget=budget, offset=offset)
    memory = memories.load(db, [row])[row]
    usage.note(session.store, "opened", [memory.id], time.time())
    shown = transcripts.with_text(Shown(memory=memory), memory.content, offset, budget)
    support = filter(None, (conversations.by_id(db, it) for it in memory.support[:_MESSAGES_A_PAGE]))
    return transcripts.priced(transcripts.with_more(shown, [], list(support), budget))


def _by_id(
    session: Session, db: Database, id: str, scopes: tuple[str, ...], budget: int, offset: int, messages: slice
) -> Shown:
    if threads := Threads(db).with_id(id, scopes):
        whole = gathering.report(db, ids.only(threads, id, ""))
        return transcripts.priced(Shown(thread=report.within(whole, budget, report.render)))
    kind, row = identify(db, id, scopes)
    if kind != "conversation":
        return open_item(session, db, kind, row, budget, offset=offset)
    return _range(db, conversations.message_rows(db, row)[messages], budget, first_number=messages.start + 1)


def _message(
    db: Database, row: int, budget: int, before: int, after: int, *, own_budget: int, offset: int = 0
) -> Shown:
    conversation = conversations.conversation_of(db, row)
    rows = conversations.message_rows(db, conversation)
    place = rows.index(row)
    earlier, later = rows[max(0, place - before) : place], rows[place + 1 : place + 1 + after]
    messages = conversations.messages(db, [*earlier, row, *later])
    shown = Shown(conversation=conversations.conversations(db, [conversation])[conversation], messages=[messages[row]])
    shown = transcripts.with_text(shown, messages[row].text, offset, own_budget)
    sides = [messages[it] for it in earlier], [messages[it] for it in later]
    return transcripts.priced(transcripts.with_more(shown, *sides, budget))


def _range(db: Database, rows: list[int], budget: int, first_number: int | None = None) -> Shown:
    """Messages from the first on. `more` counts from `first_number` or, without one, in lines of the file."""
    if not rows:
        raise NotFound("No stored message lies in that range. A transcript must be synced before it can be shown.")
    conversation = conversations.conversation_of(db, rows[0])
    messages = list(conversations.messages(db, rows[: _MESSAGES_A_PAGE + 1]).values())
    # A file can hold several conversations, and a page only one.
    page = list(takewhile(lambda it: it.conversation == messages[0].conversation, messages[:_MESSAGES_A_PAGE]))
    shown = Shown(conversation=conversations.conversations(db, [conversation])[conversation])
    shown = transcripts.with_more(shown, [], page, budget - _ROOM_FOR_MORE)
    if (count := len(shown.messages)) < len(rows):
        shown.more = f"startLine={first_number + count if first_number else messages[count].line}"
    return transcripts.priced(shown)
