"""Getting history in: from transcripts, and live from hosts whose transcripts Engram doesn't read."""

import logging
import shlex
import time
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from engram.core import settings, times
from engram.core.changes import EXTRACTION
from engram.core.errors import ModelUnavailable, NotFound
from engram.core.index import keywords, unembedded, vectors
from engram.core.paths import expanded
from engram.core.redaction import redact, require_harmless
from engram.episodic import conversations, hosts
from engram.episodic.events import HostConversation
from engram.episodic.ingest import live, locations
from engram.episodic.ingest.entries import LONGEST_MESSAGE
from engram.episodic.ingest.live import Author, Exchange, ToolCall
from engram.episodic.ingest.project_assignment import ProjectAssigner
from engram.episodic.projects import spellings
from engram.episodic.projects.checkouts import Checkout
from engram.episodic.readers.markup import own_words
from engram.episodic.readers.source import Problem
from engram.operations import indexing
from engram.operations.context import SessionId
from engram.operations.declaration import Location, Moment, about, operation
from engram.operations.extraction import run_extraction
from engram.operations.forgetting import finish_purge
from engram.operations.parameters import Project, Scope
from engram.operations.projects import join_split_projects
from engram.operations.session import Session

log = logging.getLogger(__name__)
Host = Annotated[str, about("The framework's name", pattern=r"^[\w .:/-]{1,40}$")]
Said = Annotated[str, about("May be empty", max_length=LONGEST_MESSAGE)]
_USUAL_HOST = "hermes"


class Initialised(Struct):
    store: str
    model: str | None
    notes: list[str]


class Added(Struct):
    conversations: int
    messages: int
    tool_calls: int


class Synced(Struct):
    """What one sync added."""

    files: dict[str, int]  # Those with something new, by host.
    hosts: dict[str, Added]
    conversations: int
    messages: int
    tool_calls: int
    excluded: int
    embedded: int
    unembedded: int
    problems: list[Problem]
    notes: list[str]


class Reindexed(Struct):
    model: str
    embedded: int


class IngestedTurn(Struct, rename="camel"):
    """The ids are null if nothing is kept: the turn is empty or forgotten, or its project excluded."""

    conversation_id: str | None
    exchange_id: str | None  # That of its first message.
    created: bool


class EndedConversation(Struct):
    conversation: str | None = None  # Null if nothing of it is kept.
    summary: str = ""
    memories: list[str] = []  # The ids of those that were written.


@operation(effect="writes", long=True)
def init(session: Session) -> Initialised:
    """Create the store and download the embedding model."""
    from engram.core.llm import Cascade

    notes = [hint] if (hint := Cascade(session.store, session.settings).hint) else []
    notes += _offer_to_migrate(session)
    session.progress("Loading the model", 0, 1)
    try:
        (model, _), _ = session.index.model.load(download=True)
    except ModelUnavailable as error:
        return Initialised(str(session.store.path), None, session.keyword_only_note(error) + notes)
    session.progress("Loading the model", 1, 1)
    return Initialised(str(session.store.path), model, notes)


@operation(effect="writes", positional=("path",), long=True, indexes_itself=True)
def sync(
    session: Session,
    path: Annotated[Location | None, about("A transcript, an export or a folder; every host's if left out")] = None,
    *,
    host: Annotated[hosts.Host, about("Without a path, only this host's")] | None = None,
    embed: Annotated[bool, about("Go on to link entities and embed; without, keywords alone find new text")] = True,
    scope: Scope = None,
) -> Synced:
    """Read what is new in the transcripts, then embed it, newest first. Safe to interrupt and to repeat."""
    from engram.episodic.ingest import elsewhere
    from engram.episodic.ingest.sync import Sync
    from engram.episodic.work import commit_sync
    from engram.forgetting import old_secrets
    from engram.transfer.migrate import duplicates

    places = [locations.Place(expanded(path))] if path else locations.on_this_machine(session.settings, host)
    missing = [place.path for place in places if not place.path.exists()]
    if path and missing:
        raise NotFound(f"There is no file or folder {missing[0]}.")
    nothing = f"There is no history of {host} on this machine." if host else locations.NONE_FOUND
    notes = [f"There are no transcripts in {folder}." for folder in missing] if places else [nothing]
    own = session.caller.scope_to_write(scope or (None if path or host else scope_of_history(session)))
    old_secrets.redact_all(session.store, session.cause(), session.settings.chunking_strategy, session.progress)
    sync = Sync(session.store, session.settings, session.data_dir, own, session.progress)
    sync.run([place for place in places if place.path not in missing])
    join_split_projects(session)
    for problem in sync.problems:
        log.warning("%s:%s: %s", problem.path, problem.line or "", problem.message)
    added = sync.recorder.added
    for (source, name), count in duplicates.drop(session.store, session.settings).items():
        added[source][name] = max(0, added[source][name] - count)
    commit_sync.update(session.store)
    embedded, index_notes = indexing.catch_up(session, embed=embed)
    finish_purge(session)
    with session.store.read() as db:
        left = unembedded(db)
        notes += [] if path or host else elsewhere.notes(db, places)
    hosts = {host: Added(*(added[host][name] for name in Added.__struct_fields__)) for host in sync.files}
    totals = {name: sum(it[name] for it in added.values()) for name in (*Added.__struct_fields__, "excluded")}
    return Synced(
        dict(sync.files),
        hosts,
        **totals,
        embedded=embedded,
        unembedded=left,
        problems=sync.problems,
        notes=notes + index_notes,
    )


@operation(effect="writes", long=True)
def reindex(
    session: Session,
    model: Annotated[str | None, about("Another embedding model; the configured one if left out")] = None,
    dims: Annotated[int, about("Dimensions to keep of a Matryoshka model", ge=0)] | None = None,
) -> Reindexed:
    """Build the text index and all embeddings anew. This is the only way to change a store's model."""
    name = model or session.settings.embedding_model, session.settings.embedding_dims if dims is None else dims
    session.index.model.load(download=True, name=name)  # Before anything is thrown away.
    with session.store.write() as db:
        keywords.rebuild(db)
        vectors.clear(db)
        session.index.model.assign(db, name)
    if model or dims is not None:
        settings.save(session.data_dir, "embedding_model", name[0])
        settings.save(session.data_dir, "embedding_dims", str(name[1]))
    embedded = indexing.embed_backlog(session)
    session.index.refresh()
    return Reindexed(name[0], embedded)


def scope_of_history(session: Session) -> str:
    """Where this machine's transcripts belong. An HTTP client's own scope is no place for them: others read it."""
    return session.caller.scope if session.caller.folder else session.settings.scope


def _offer_to_migrate(session: Session) -> list[str]:
    from engram.transfer.migrate import journal

    other = session.store.path.with_name("engram.db").resolve()
    with session.store.read() as db:
        if not other.is_file() or other.samefile(session.store.path) or journal.is_finished(db, str(other)):
            return []
    return [f"Another Engram's database lies beside this one. `engram migrate {shlex.quote(str(other))}` brings it in."]


@operation(effect="writes", stays_in_scopes=True)
def ingest_turn(
    session: Session,
    session_id: SessionId,
    turn_index: Annotated[int, about("Counts the conversation's turns from 0", ge=0)],
    user_text: Said,
    assistant_text: Said,
    *,
    tool_calls: Annotated[list[ToolCall], about("In their order", max_length=1000)] | None = None,
    timestamp: Annotated[Moment, about("ISO time; now if left out")] | None = None,
    source: Host = _USUAL_HOST,
    author: Annotated[Author, about("Who wrote user_text")] | None = None,
    project: Project = None,
    scope: Scope = None,
) -> IngestedTurn:
    """Store one turn of a live conversation. A repeat stores nothing, and a changed text revises the turn."""
    moment = times.parse_or_now(timestamp, "timestamp").timestamp()
    conversation = _live_conversation(session, source, session_id, project)
    exchange = Exchange(
        conversation, turn_index, moment, user_text, assistant_text, tool_calls or (), author, corrects=True
    )
    return _capture(session, exchange, session.caller.scope_to_write(scope))


@operation(effect="writes", positional=("session_id",), stays_in_scopes=True)
def end_conversation(
    session: Session,
    session_id: SessionId,
    *,
    summary: Annotated[str, about("What was asked, decided and left open", max_length=4000)] | None = None,
    source: Host | None = None,
    llm: Annotated[bool, about("Also ask the LLM now, rather than in the next dream")] = False,
    project: Project = None,
    scope: Scope = None,
) -> EndedConversation:
    """Keep a conversation's summary, or make one, and extract its memories and commitments. Safe to repeat."""
    from engram.core.llm import Cascade
    from engram.semantic.commitments import scanning
    from engram.semantic.extraction import summaries

    own, cause, summary = session.caller.scope_to_write(scope), session.cause(EXTRACTION), own_words(summary or "")
    conversation = _live_conversation(session, source or _USUAL_HOST, session_id, project)
    if summary and not _stored_row(session, conversation, own, source):
        # No turn was handed in, so the summary is all that there is to keep.
        _capture(session, Exchange(conversation, "summary", time.time(), "", summary), own)
    if not (row := _stored_row(session, conversation, own, source)):
        return EndedConversation()
    if summary := redact(summary):
        with session.store.write() as db:
            summaries.supply(db, row, summary)
    extracted = run_extraction(session, [own], cause, Cascade(session.store, session.settings) if llm else None, row)
    scanning.update(session.store, own, cause, session.progress)
    with session.store.read() as db:
        uid = conversations.conversations(db, [row])[row].id
        return EndedConversation(uid, summaries.of(db, row), [memory.id for memory in extracted.memories])


def _capture(session: Session, exchange: Exchange, scope: str) -> IngestedTurn:
    from engram.episodic.ingest.recorder import Arrival, Recorder

    recorder = Recorder(session.settings, scope)
    with session.store.write() as db:
        project = ProjectAssigner(session.settings).to_be(db, exchange.conversation, exchange.time)
        conversation = live.in_project(db, scope, exchange.conversation, *project)
        if conversation.uid and not exchange.is_stored_in_any_project(db, scope):
            exchange = replace(exchange, conversation=conversation)
    recorder.take([Arrival(it) for it in exchange.events()])
    with session.store.write() as db:
        recorder.write(db)
        first = next(filter(None, (conversations.by_id(db, uid) for uid in exchange.ids(scope))), None)
    added = recorder.added[exchange.conversation.host]
    created = bool(added["messages"] or added["tool_calls"])
    return IngestedTurn(first.conversation, first.id, created) if first else IngestedTurn(None, None, False)


def _stored_row(session: Session, conversation: HostConversation, scope: str, host: str | None) -> int | None:
    with session.store.write() as db:
        project, _ = ProjectAssigner(session.settings).to_be(db, conversation, time.time())
        return next(iter(live.conversations_called(db, conversation.id, [scope], host, project)), None)


def _live_conversation(session: Session, host: str, session_id: str, project: str | None) -> HostConversation:
    host, name = require_harmless(host, "source"), (project or "").strip() or "."
    if not isinstance(place := session.locate_project(name), Checkout):
        return HostConversation(host, session_id, project=place or None)
    # The folder itself, not its repository's root: an exclusion may name either.
    folder = expanded((session.caller.project if name == "." else None) or name)
    is_foreign = spellings.is_absolute(str(folder)) and not folder.is_absolute()  # As a Windows host's, from WSL.
    path = folder if is_foreign else ((session.caller.folder or Path()) / folder).resolve()
    return HostConversation(host, session_id, folder=str(path))
