"""Writes conversations. A transcript knows more than an exchange does, so one that still exists is read first."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from engram.core import ids
from engram.core.progress import silent
from engram.core.store import Database, scalar
from engram.episodic import conversations, tombstones
from engram.episodic.events import Event, HostMessage, ToolResult
from engram.episodic.ingest import locations, recorder
from engram.episodic.ingest.entries import Entry
from engram.episodic.ingest.locations import Place
from engram.episodic.ingest.sync import Sync
from engram.semantic.extraction import summaries
from engram.transfer.migrate import duplicates, exchanges, journal
from engram.transfer.migrate.destination import (
    EXCLUDED,
    FORGOTTEN_HERE,
    Citations,
    Passage,
    Run,
    cleaned,
    item_id,
    version_of,
)
from engram.transfer.migrate.items import Conversation, Exchange
from engram.transfer.migrate.report import Counted, Outcome

_NO_WORDS = "none of its messages is kept"


class _Stored(NamedTuple):
    time: float
    row: int
    id: str
    text: str


@dataclass
class _PlannedTurn:
    """What is to become of one turn of an exchange."""

    turn: HostMessage
    events: list[Event]  # With its result.
    item: str  # Its id in the journal.
    version: str
    target: str  # The id of the message that holds it here.
    own: bool  # Whether the migration wrote that message, and not a sync.
    outcome: Outcome
    is_due: bool = False  # To be recorded.


class ConversationWriter:
    def __init__(self, run: Run, citations: Citations) -> None:
        self._run = run
        self._citations = citations
        self._passages: dict[str, Passage] = {}  # By the exchange's time and text, which a fork repeats.
        with run.to.store.read() as db:
            self._last_conversation, self._last_message = (
                scalar(db, f"SELECT max(id) FROM {table}") or 0 for table in ("conversations", "messages")
            )

    def write(self, batch: Sequence[Conversation]) -> None:
        scopes: dict[str, list[Conversation]] = {}
        for conversation in batch:
            scopes.setdefault(self._run.scope_of(conversation.scope), []).append(conversation)
        for scope, alike in scopes.items():
            self._read_transcripts(alike, scope)
            self._write(alike, scope)

    def _read_transcripts(self, batch: Sequence[Conversation], scope: str) -> None:
        paths = []
        for it in batch:
            name = f"agent-{it.thread.id.rpartition('/')[2]}" if it.thread.parent else it.thread.id
            kept = (path for path in it.archived if path.suffix == ".jsonl")
            candidates = self._transcripts_by_name.get(name), *kept
            if readable := next((path for path in candidates if path and os.access(path, os.R_OK)), None):
                paths.append(readable)
        if paths:
            to = self._run.to
            Sync(to.store, to.settings, to.data_dir, scope, silent).run([Place(path) for path in paths])
            duplicates.drop(to.store, to.settings)

    @cached_property
    def _transcripts_by_name(self) -> dict[str, Path]:
        places = locations.on_this_machine(self._run.to.settings, "claude-code")
        return {path.stem: path for place in places for path in place.path.rglob("*.jsonl")}

    def _write(self, batch: Sequence[Conversation], scope: str) -> None:
        store, writer = self._run.to.store, recorder.Recorder(self._run.to.settings, scope)
        with store.read() as db:
            plans = [list(self._plan(db, conversation, scope)) for conversation in batch]
        writer.take([recorder.Arrival(it) for some in plans for plan in some if plan.is_due for it in plan.events])
        with store.write() as db:
            writer.write(db)
            for conversation, some in zip(batch, plans, strict=True):
                self._count_and_record(db, conversation, scope, some)

    def _plan(self, db: Database, conversation: Conversation, scope: str) -> Iterator[_PlannedTurn]:
        uid = _uid(conversation, scope)
        transcribed, began = _transcribed(db, uid), 0.0
        for exchange in conversation.exchanges:
            said = version_of(scope, exchange.time, exchange.user_text, exchange.assistant_text)
            if (original := self._passages.get(said)) and original.conversation != uid:
                self._run.report.skip("messages", "an exchange that a fork repeats", exchange.id)
            else:
                plans = list(self._plan_exchange(db, conversation, exchange, scope, transcribed, began))
                self._passages[said] = Passage(
                    uid, began, exchange.time, [it.target for it in plans if not it.turn.tool]
                )
                yield from plans
            self._citations.passages[exchange.id], began = self._passages[said], exchange.time

    def _plan_exchange(
        self,
        db: Database,
        conversation: Conversation,
        exchange: Exchange,
        scope: str,
        transcribed: dict[str, list[_Stored]],
        began: float,
    ) -> Iterator[_PlannedTurn]:
        events: dict[str, list[HostMessage | ToolResult]] = {}
        for event in exchanges.events_of(conversation.thread, exchange):
            events.setdefault(event.key, []).append(event)
        spoken = sum(bool(text.strip()) for text in (exchange.user_text, exchange.assistant_text))
        left: dict[Counted, int] = {"messages": spoken, "tool calls": len(exchange.calls)}
        for key, (turn, *results) in events.items():
            if not isinstance(turn, HostMessage):
                continue
            left[_counted(turn)] -= 1
            own = ids.derived("message", scope, turn.conversation.host, key)
            # Not a hash of the text, which is not redacted yet.
            item, version = item_id(scope, own), version_of(turn.time, *(len(it.text) for it in (turn, *results)))
            known = journal.get(db, item)
            if known and (known.version == version or not known.own):
                yield _PlannedTurn(turn, [], item, version, known.target, known.own, "already_there")
            elif copy := _counterpart(turn, transcribed, began, exchange.time):
                outcome: Outcome = "added" if copy.row > self._last_message else "already_there"
                yield _PlannedTurn(turn, [], item, version, copy.id, False, outcome)
            else:
                outcome = "updated" if known else "already_there" if _exists(db, own) else "added"
                yield _PlannedTurn(turn, [turn, *results], item, version, own, True, outcome, is_due=True)
        for kind, count in left.items():
            for _ in range(count):
                self._run.report.skip(kind, "the host's own words, or a question to Engram", exchange.id)

    def _count_and_record(
        self, db: Database, conversation: Conversation, scope: str, plans: Sequence[_PlannedTurn]
    ) -> None:
        report, thread, uid = self._run.report, conversation.thread, _uid(conversation, scope)
        forgotten = {target for target, _ in tombstones.among(db, [uid, *(plan.target for plan in plans)])}
        for plan in plans:
            if plan.is_due and not _exists(db, plan.target) and (original := conversations.by_id(db, plan.target)):
                plan.target, plan.own, plan.outcome, uid = original.id, False, "already_there", original.conversation
            if not _exists(db, plan.target) or (plan.is_due and plan.target in forgotten):
                report.skip(_counted(plan.turn), FORGOTTEN_HERE if plan.target in forgotten else EXCLUDED, thread.id)
                continue
            report.count(_counted(plan.turn), plan.outcome)
            entry = journal.Entry("message", plan.version, 0, plan.target, plan.own)
            if entry != journal.get(db, plan.item):
                journal.put(db, self._run.source, plan.item, entry)
        if not (row := scalar(db, "SELECT id FROM conversations WHERE uid = ?", uid)):
            report.skip("conversations", FORGOTTEN_HERE if forgotten else EXCLUDED if plans else _NO_WORDS, thread.id)
            return
        report.count("conversations", "added" if row > self._last_conversation else "already_there")
        # It may tell of what was forgotten.
        if conversation.summary and not forgotten and not summaries.supplied(db, row):
            summaries.supply(db, row, cleaned(conversation.summary, 4000))


def _uid(conversation: Conversation, scope: str) -> str:
    return ids.derived("conversation", scope, conversation.thread.host, conversation.thread.id)


def _counted(turn: HostMessage) -> Counted:
    return "tool calls" if turn.tool else "messages"


def _exists(db: Database, message: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM messages WHERE uid = ?", message))


def _transcribed(db: Database, conversation: str) -> dict[str, list[_Stored]]:
    """What a sync has stored of the conversation, by role and then by time."""
    sql = """
        SELECT role, time, m.id, m.uid, text FROM conversations c JOIN messages m ON m.conversation = c.id
        WHERE c.uid = ? AND source NOTNULL ORDER BY time
    """
    found: dict[str, list[_Stored]] = {}
    for role, *said in db.execute(sql, (conversation,)):
        found.setdefault(role, []).append(_Stored(*said))
    return found


def _counterpart(
    turn: HostMessage, transcribed: dict[str, list[_Stored]], began: float, ended: float
) -> _Stored | None:
    """The transcript's message for a turn. A transcript is read from its start, so it has all before its last."""
    if not transcribed:
        return None
    last = max(said[-1] for said in transcribed.values())
    alike = transcribed.get(turn.role, [last])
    if ended <= last.time:
        return alike[max(0, bisect_right(alike, turn.time, key=lambda it: it.time) - 1)]
    since = [it for it in alike if it.time >= began]
    return since[-1] if since and duplicates.holds(" ".join(it.text for it in since), Entry.of(turn).text) else None
