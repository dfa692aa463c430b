"""Writes events into the record. Recording the same events again changes nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

from msgspec import Struct

from engram.core import ids
from engram.core.redaction import redact, redact_path
from engram.core.settings import Settings
from engram.core.store import Database, column, insert, listed, scalar
from engram.episodic import indexing, tombstones
from engram.episodic.events import Event, HostConversation, HostMessage, Position, Seen, Title, ToolResult
from engram.episodic.ingest import copies, dreaming, forgotten_copies, rereading, work_rows
from engram.episodic.ingest.call_work import CallWork
from engram.episodic.ingest.entries import Entry, Stored, answered, was_declined
from engram.episodic.ingest.project_assignment import ProjectAssigner
from engram.episodic.ingest.rereading import IS_OUTDATED, Rereading

# A conversation's row and its project's; None for one that is not to be stored.
_ConversationRows = tuple[int, int] | None
CHARACTERS_AN_EVENT = 500  # About the memory that one takes beside its text.
_PLAIN_ID = re.compile(r"[0-9a-f-]*")


class Arrival(Struct, gc=False):
    """An event, and where it was read."""

    event: Event
    source: int | None = None
    line: int | None = None
    again: Rereading | None = None


class Recorder:
    """Gathers events outside any transaction, then writes them in a short one."""

    def __init__(self, settings: Settings, scope: str) -> None:
        self.added: defaultdict[str, Counter[str]] = defaultdict(Counter)  # By host.
        self.pending_characters = 0
        self._settings = settings
        self._scope = scope
        self._entries: dict[str, Entry] = {}
        self._reread: dict[str, Entry] = {}  # The entries whose files are being read again.
        self._results: list[tuple[Entry, ToolResult]] = []  # With their calls.
        self._late_results: dict[str, ToolResult] = {}
        self._titles: list[Title] = []
        self._begun: set[HostConversation] = set()  # By this batch, and so with nothing to be a copy of.
        self._work = CallWork(partial(_uid, scope, "message"), self._conversation_id)
        self._written: dict[str, tuple[int, int, Entry]] = {}  # New or read anew, with its row and its conversation's.
        self._projects = ProjectAssigner(settings)
        self._uid = lru_cache(partial(_uid, scope))  # A result follows its call.
        self._redact_name = lru_cache(1024)(redact)

    def take(self, arrivals: Sequence[Arrival]) -> None:
        """One step for all of them and then the next is much quicker than by turns, for the processor's caches."""
        entries = [Entry.of(it.event, it.source, it.line) if type(it.event) is HostMessage else None for it in arrivals]
        self._work.read(filter(None, entries))
        for it, entry in zip(arrivals, entries, strict=True):
            event = it.event
            if entry:
                self._take_message(entry, it.again)
            elif isinstance(event, ToolResult):
                self._take_result(event)
            elif isinstance(event, Seen) and it.again:
                it.again.records[self._conversation_id(event.conversation)].add((it.line, event.time))
            elif isinstance(event, Position):
                self._work.move(event)
            elif isinstance(event, Title):
                self._titles.append(event)
                self.pending_characters += len(event.text)
        self._answer_calls()

    def write(self, db: Database) -> None:
        rows = work_rows.WorkRows(db)
        for uid, result in self._late_results.items():
            self._work.settle_stored(db, rows, uid, result)
        self._entries = dreaming.without(db, self._entries, self._conversation_id)
        self._entries = self._work.with_texts(db, self._entries)
        if has_forgotten := tombstones.exist(db):
            self._skip_forgotten_conversations(db)
            self._skip_parts_of_erased_calls(db)
            self._skip_words_gained_after_erasure(db)
        self._reconcile(db, [*self._entries, *self._late_results])
        if has_forgotten:
            self._erase_again(db)
        rows.clear([row for row, *_ in self._written.values()])
        self._insert(db)
        rows.write(list(self._written.values()))
        self._remove_superseded(db)
        for title in self._titles:
            self._set_title(db, title)
        self._entries, self._reread, self._late_results, self._titles, self._begun = {}, {}, {}, [], set()
        self._written, self.pending_characters = {}, 0

    def _take_message(self, entry: Entry, again: Rereading | None) -> None:
        if not entry.text:  # It was nothing but NULs.
            return
        message = entry.message
        self._gather(uid := self._uid("message", message.conversation.host, message.key), entry)
        if again:
            again.messages += uid, entry.variant(uid), *self._work.ids_of_texts(entry)
            self._reread[uid] = entry
        self.pending_characters += len(entry.text) + CHARACTERS_AN_EVENT
        for text in entry.work.texts if entry.work else ():
            self.pending_characters += len(text.text)
        message.text, message.call = "", None  # Unclipped, they can be megabytes.

    def _take_result(self, result: ToolResult) -> None:
        if call := self._entries.get(uid := self._uid("message", result.host, result.key)):
            self._results.append((call, result))
        else:
            self._late_results[uid] = result
            self.pending_characters += len(result.text) + CHARACTERS_AN_EVENT

    def _answer_calls(self) -> None:
        for call, result in self._results:
            call.answer(result)
            self._work.settle(call, result)
        self._results = []

    def _gather(self, uid: str, entry: Entry) -> None:
        known = self._entries.setdefault(uid, entry)
        if known is entry:
            self._work.place(entry)
            return
        self._answer_calls()  # What came before the copy counts first.
        if entry.contradicts(known.text, known.source):
            self._entries[entry.variant(uid)] = entry
        elif entry.message.corrects and entry.source == known.source:
            self._entries[uid], entry.branch, entry.remote = entry, known.branch, known.remote
        elif not known.text.startswith(entry.text) or (entry.message.corrects and entry.message.tool):
            known.text, known.result_at, known.failed, known.work = entry.text, None, False, entry.work

    def _conversation_id(self, conversation: HostConversation) -> str:
        return conversation.uid or self._uid("conversation", conversation.host, conversation.id)

    def _skip_forgotten_conversations(self, db: Database) -> None:
        """What they and their subagents have said since gets a tombstone too, since a fork would bring it in."""
        conversations: dict[str, set[HostConversation]] = {}
        for conversation in {entry.conversation for entry in self._entries.values()}:
            for name in filter(None, (conversation.id, conversation.parent)):
                uid = conversation.uid or self._uid("conversation", conversation.host, name)
                conversations.setdefault(uid, set()).add(conversation)
                if not scalar(db, f"SELECT 1 FROM conversations WHERE {copies.MATCHES_ID_OR_ALIAS}", uid):
                    conversations.setdefault(self._name(db, conversation, name).tombstone(), set()).add(conversation)
        forgotten: dict[HostConversation, list[int]] = {}
        for uid, forgetting in tombstones.among(db, conversations):
            for conversation in conversations[uid]:
                forgotten.setdefault(conversation, []).append(forgetting)
        for uid, entry in self._entries.items() if forgotten else ():
            # A fork's copy of another conversation's message gets no tombstone: that conversation keeps it.
            if entry.conversation in forgotten and not scalar(db, "SELECT 1 FROM messages WHERE uid = ?", uid):
                for forgetting in forgotten[entry.conversation]:
                    tombstones.add(db, forgetting, uid, entry.source)
        self._entries = {uid: entry for uid, entry in self._entries.items() if entry.conversation not in forgotten}

    def _skip_parts_of_erased_calls(self, db: Database) -> None:
        for uid, entry in list(self._entries.items()):
            call = entry.message.part_of
            if call and tombstones.among(db, [self._uid("message", entry.conversation.host, call)]):
                del self._entries[uid]

    def _skip_words_gained_after_erasure(self, db: Database) -> None:
        """An erasure searched only what was stored. What else had been said by then may state the fact in any words."""
        last_erasure = cache(partial(rereading.last_erasure, db))
        texts = {uid: entry for uid, entry in self._entries.items() if entry.made_by in self._reread}
        for uid, entry in (self._reread | texts).items():
            erasure = last_erasure(self._conversation_id(entry.conversation))
            if erasure and entry.message.time <= erasure.time:
                if rereading.may_add_words(db, uid, entry):
                    tombstones.add(db, erasure.forgetting, uid)
                    continue
                entry.branch = scalar(db, "SELECT branch FROM messages WHERE uid = ?", uid)
                if entry.work:
                    entry.work.runs = [run for run in entry.work.runs if run.command in entry.text]

    def _erase_again(self, db: Database) -> None:
        conversations: defaultdict[HostConversation, dict[str, Entry]] = defaultdict(dict)
        for uid, entry in self._entries.items():
            conversations[entry.conversation][uid] = entry
        for conversation, entries in conversations.items():
            forgotten_copies.erase_again(db, self._name(db, conversation, conversation.id), entries)
        # The plan that opens a conversation was proposed in another, and may have been erased there.
        plans = {uid: it for uid, it in self._entries.items() if _is_opening_plan(it.message)}
        sql = "SELECT DISTINCT conversation FROM tombstones CROSS JOIN messages USING (uid)"
        for row in column(db, sql) if plans else ():
            if (name := forgotten_copies.name_of(db, row)).scope == self._scope:
                forgotten_copies.erase_again(db, name, plans)

    def _name(self, db: Database, conversation: HostConversation, host_id: str) -> forgotten_copies.Name:
        project = self._projects.name(db, conversation)
        return forgotten_copies.Name(self._scope, conversation.host, redact(host_id), project)

    def _reconcile(self, db: Database, uids: list[str]) -> None:
        """Apply to the record what concerns its messages, so that only new ones are left to insert."""
        for uid, _ in tombstones.among(db, uids):
            self._entries.pop(uid, None)
            self._late_results.pop(uid, None)
        for uid in copies.among(db, uids):
            self._entries.pop(uid, None)
        sql = f"""
            SELECT uid, m.id, text, result_at, failed, role, tool, origin, source, line, {IS_OUTDATED},
                conversation
            FROM json_each(?) CROSS JOIN messages m ON uid = value"""
        for uid, *columns, conversation in db.execute(sql, (listed(dict.fromkeys(uids)),)).fetchall():
            stored = Stored(*columns)
            if entry := self._entries.pop(uid, None):
                if _is_another_message(db, uid, entry, stored):
                    self._entries[variant := entry.variant(uid)] = entry
                    self._reconcile(db, [variant])
                elif (is_replaced := entry.replaces(stored)) or stored.is_outdated:
                    if is_replaced:
                        self._replace(db, stored, entry)
                    db.execute("UPDATE messages SET branch = ? WHERE id = ?", (entry.branch, stored.row))
                    self._written[uid] = stored.row, conversation, entry
                    if entry.work and (is_replaced or entry.work.texts):
                        self._work.remove_unmade(db, entry)
            elif result := self._late_results.get(uid):
                revision = answered(stored.text[: stored.result_at], stored.tool, result)
                is_corrected = stored.is_outdated and revision != (stored.text, stored.result_at, stored.failed)
                if is_corrected or stored.lacks(*revision[:2]):
                    self._revise(db, stored.row, *revision)

    def _replace(self, db: Database, stored: Stored, entry: Entry) -> None:
        message = entry.message
        sql = "UPDATE messages SET role = ?, tool = ?, origin = ? WHERE id = ?"
        db.execute(sql, (message.role, message.tool and self._redact_name(message.tool), message.origin, stored.row))
        revision = entry.text, entry.result_at, entry.failed
        if revision != (stored.text, stored.result_at, stored.failed) or message.role != stored.role:
            self._revise(db, stored.row, *revision)

    def _remove_superseded(self, db: Database) -> None:
        hosts = {row: it.conversation.host for _, row, it in self._written.values() if it.made_by}
        for conversation, host in hosts.items():
            removed = work_rows.remove_superseded(db, conversation)
            self.added[host]["messages"] = max(0, self.added[host]["messages"] - removed)

    def _insert(self, db: Database) -> None:
        places: dict[HostConversation, _ConversationRows] = {}
        originals: dict[HostConversation, copies.Originals] = {}
        rows: list[tuple[Any, ...]] = []
        indexed: list[indexing.Indexed] = []
        first = row = (scalar(db, "SELECT seq FROM sqlite_sequence WHERE name = 'messages'") or 0) + 1
        for uid, entry in self._entries.items():
            message, conversation = entry.message, entry.conversation
            if entry.made_by and entry.made_by not in self._written:
                continue  # Its call is known, with all that it wrote.
            if conversation not in places:
                places[conversation] = place = self._place(db, entry)
                if place and conversation not in self._begun:
                    is_live = copies.is_live(entry.source, message.host_id)
                    originals[conversation] = copies.Originals(db, place[0], is_live)
            if not (place := places[conversation]):
                self.added[conversation.host]["excluded"] += 1
            elif conversation in originals and (original := originals[conversation].claim(uid, entry)):
                self._complete(db, original, entry)
            else:
                speaker = message.speaker and redact(message.speaker)
                rows.append(self._row(row, uid, place[0], speaker, entry))
                indexed.append((message.role, entry.failed, row, place[1], place[0], speaker, message.time, entry.text))
                self._written[uid] = row, place[0], entry
                self.added[conversation.host]["tool_calls" if message.tool else "messages"] += 1
                row += 1
        insert(db, "messages", rows)
        db.execute(
            "UPDATE conversations SET started = min(started, first), ended = max(ended, last)"
            " FROM (SELECT conversation, min(time) AS first, max(time) AS last FROM messages NOT INDEXED"
            "       WHERE id >= ? GROUP BY conversation)"
            " WHERE id = conversation",
            (first,),
        )
        indexing.add(db, indexed, self._scope, self._settings.chunking_strategy)

    def _row(self, row: int, uid: str, conversation: int, speaker: str | None, entry: Entry) -> tuple[Any, ...]:
        """Of the table `messages`."""
        it = entry.message
        host_id = it.host_id and (it.host_id if _PLAIN_ID.fullmatch(it.host_id) else redact(it.host_id))
        about = row, uid, conversation, host_id, it.role, speaker, it.time, entry.source, entry.line
        tool = it.tool and self._redact_name(it.tool)
        return *about, tool, +entry.failed, entry.result_at, entry.text, it.origin, entry.branch

    def _complete(self, db: Database, message: int, copy: Entry) -> None:
        """A call's copy may know more: its result, and that it changed its files."""
        sql = "SELECT text FROM messages WHERE id = ? AND result_at IS NULL"
        if copy.result_at is not None and (call := scalar(db, sql, message)):
            self._revise(db, message, call + copy.text[copy.result_at :], len(call), copy.failed)
        if copy.message.changes_files and not was_declined(copy.text):
            db.execute("UPDATE touched_files SET changed = 1 WHERE message = ?", (message,))

    def _revise(self, db: Database, message: int, text: str, result_at: int | None, failed: bool) -> None:
        indexing.revise(db, message, text, result_at, failed, self._scope, self._settings.chunking_strategy)
        if was_declined(text):
            db.execute("UPDATE touched_files SET changed = 0 WHERE message = ?", (message,))

    def _place(self, db: Database, entry: Entry) -> _ConversationRows:
        conversation, time = entry.conversation, entry.message.time
        find = f"SELECT id, coalesce(project, 0) FROM conversations WHERE {copies.MATCHES_ID_OR_ALIAS}"
        uid = self._conversation_id(conversation)
        known: _ConversationRows = db.execute(find, (uid,)).fetchone()
        parent: _ConversationRows = None
        if conversation.parent:
            parent = db.execute(find, (self._uid("conversation", conversation.host, conversation.parent),)).fetchone()
        if self._projects.is_excluded(db, conversation, (known or parent or (0, 0))[1]):
            return None
        own_project = partial(self._projects.ensure, db, conversation, time)
        if known := known or copies.join(db, self._scope, uid, entry, own_project):
            return known
        project = parent[1] if parent else own_project()
        folder = conversation.folder and redact_path(conversation.folder)
        names = uid, self._scope, conversation.host, redact(conversation.id)
        sql = """INSERT INTO conversations (uid, scope, host, host_id, parent, project, folder, started, ended)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        row = scalar(db, sql, *names, parent and parent[0], project or None, folder, time, time)
        self.added[conversation.host]["conversations"] += 1
        self._begun.add(conversation)
        return row, project

    def _set_title(self, db: Database, title: Title) -> None:
        entitled = db.execute(
            f"SELECT uid FROM conversations WHERE {copies.MATCHES_ID_OR_ALIAS}"
            " OR id = (SELECT conversation FROM messages WHERE uid = ?2)",
            (
                self._uid("conversation", title.host, title.conversation or ""),
                self._uid("message", title.host, title.key or ""),
            ),
        )
        for (uid,) in entitled.fetchall():
            if not tombstones.among(db, [tombstones.of_title(uid)]):
                db.execute("UPDATE conversations SET title = ? WHERE uid = ?", (redact(title.text)[:200], uid))


def _is_another_message(db: Database, uid: str, entry: Entry, stored: Stored) -> bool:
    if not entry.contradicts(stored.text, stored.source):
        return False
    if entry.message.corrects or not stored.is_outdated:
        return True
    # The two may differ only in how they were read.
    variant = entry.variant(uid)
    return bool(scalar(db, "SELECT 1 FROM messages WHERE uid = ?", variant) or tombstones.among(db, [variant]))


def _is_opening_plan(message: HostMessage) -> bool:
    return message.role == "user" and message.origin == "plan"


def _uid(scope: str, kind: str, host: str, key: str) -> str:
    return ids.derived(kind, scope, host, key)
