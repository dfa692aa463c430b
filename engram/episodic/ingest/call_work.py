"""Follows each call's work from its arguments to its result, which may come in a later sync.

A call's long texts are stored with it, since some hosts keep no results. A result that shows a failure removes them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from engram.core.redaction import redact
from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic import tombstones
from engram.episodic.events import DECLINED, HostConversation, HostMessage, Position, ToolResult
from engram.episodic.ingest import copies, work_rows
from engram.episodic.ingest.entries import Entry
from engram.episodic.projects import worktrees
from engram.episodic.work import actions, outcomes, refs, tasks
from engram.episodic.work.actions import Text, Work

_LONGEST_BRANCH = 250


class CallWork:
    def __init__(
        self, message_id: Callable[[str, str], str], conversation_id: Callable[[HostConversation], str]
    ) -> None:
        self._message_id, self._conversation_id = message_id, conversation_id
        self._reader = actions.Reader()
        self._positions: dict[HostConversation, Position] = {}

    def read(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            message = entry.message
            entry.branch = message.branch
            if message.call:
                entry.work = self._reader.work(message.call, message.files, is_redacted=entry.text == message.text)

    def move(self, position: Position) -> None:
        self._positions[position.conversation] = position

    def place(self, entry: Entry) -> None:
        if self._positions and (position := self._positions.pop(entry.conversation, None)):
            entry.branch, entry.remote = position.branch, position.remote

    def settle(self, call: Entry, result: ToolResult) -> None:
        if call.work:
            outcomes.settle(call.work, result)

    def ids_of_texts(self, call: Entry) -> list[str]:
        count = len(call.work.texts) + bool(call.work.tasks) if call.work else 0
        return self._ids(call.conversation.host, call.message.key, count) if count else []

    def with_texts(self, db: Database, entries: dict[str, Entry]) -> dict[str, Entry]:
        """The entries with their branches, and each call followed by what it wrote."""
        self._follow_branches(db, entries)
        self._list_tasks(db, entries)
        result = {}
        for uid, entry in entries.items():
            result[uid] = entry
            if entry.work and entry.work.texts:
                result |= self._texts(uid, entry, entry.work)
        return result

    def remove_unmade(self, db: Database, call: Entry) -> None:
        """Those of a stored call's texts that it turns out not to have written."""
        uids = self._ids(call.conversation.host, call.message.key, actions.MOST_TEXTS)
        made = {uid for uid, text in zip(uids, call.work.texts if call.work else (), strict=False) if text.is_made}
        sql = f"SELECT id FROM messages WHERE uid {IN_LISTED} AND origin != 'tasks'"
        work_rows.remove(db, column(db, sql, listed({*uids} - made)))

    def settle_stored(self, db: Database, rows: work_rows.WorkRows, uid: str, result: ToolResult) -> None:
        """The result of a call that an earlier batch stored."""
        call = db.execute("SELECT id, conversation, branch FROM messages WHERE uid = ?", (uid,)).fetchone()
        if not call or tombstones.among(db, [uid]):
            return
        row, conversation, branch = call
        sql = "SELECT m.id, origin, text FROM json_each(?) CROSS JOIN messages m ON uid = value WHERE origin != 'tasks'"
        stored = db.execute(sql, (listed(self._ids(result.host, result.key, actions.MOST_TEXTS)),)).fetchall()
        texts = {it: Text(origin, text, self._own_refs(db, it, origin)) for it, origin, text in stored}
        work = Work(rows.take_runs(row), list(texts.values()))
        outcomes.settle(work, result)
        rows.add_runs((row, run) for run in work.runs)
        if not any(run.folder for run in work.runs):
            rows.set_remote(conversation, work)
        if result.failed or result.text == DECLINED:
            db.execute("UPDATE touched_files SET added = '' WHERE message = ?", (row,))
        if (now := _stored_name(work.branch or branch or work.branch_seen)) != branch:
            db.execute("UPDATE messages SET branch = ? WHERE conversation = ? AND id >= ?", (now, conversation, row))
        rows.add_refs((row, *ref) for ref in work.commits)
        rows.add_refs((row, "merge", name) for name in work.merges)
        rows.add_refs((it, *ref) for it, text in texts.items() for ref in text.refs)
        rows.add_refs((it, *ref) for it, text in texts.items() if text.branch for ref in refs.in_branch(now or ""))
        work_rows.remove(db, [it for it, text in texts.items() if not text.is_made])

    def _own_refs(self, db: Database, message: int, origin: str) -> list[refs.Ref]:
        sql = "SELECT kind, name FROM work_refs WHERE message = ? AND kind = ?"
        return [refs.Ref(*it) for it in db.execute(sql, (message, origin))]

    def _ids(self, host: str, key: str, count: int) -> list[str]:
        return [self._message_id(host, f"{key}/text/{number}") for number in range(count)]

    def _texts(self, uid: str, call: Entry, work: Work) -> Iterator[tuple[str, Entry]]:
        it = call.message
        for number, (own, text) in enumerate(zip(self.ids_of_texts(call), work.texts, strict=False)):
            key = f"{it.key}/text/{number}"
            message = HostMessage(it.conversation, key, "assistant", text.text, it.time, it.host_id, origin=text.origin)
            message.part_of, message.corrects = it.key, it.corrects
            entry = Entry.of(message, call.source, call.line)
            entry.made_by, entry.refs, entry.branch = uid, text.refs, _stored_name(text.branch) or call.branch
            if text.is_made and entry.text.strip():
                yield own, entry

    def _follow_branches(self, db: Database, entries: dict[str, Entry]) -> None:
        """Where its host names no branch, a message is on that of the one before, or that a command went to."""
        branches: dict[tuple[str, str], str | None] = {}
        for uid, entry in entries.items():
            name, branch = (entry.conversation.host, entry.conversation.id), entry.branch
            if branch is None:
                branch = branches[name] if name in branches else self._branch_before(db, uid, entry.conversation)
            if (work := entry.work) and work.runs and _is_near(entry):
                asked = outcomes.branch_by_command(work.runs) if entry.message.branch is None else None
                branch = work.branch or (None if entry.failed else asked) or branch or work.branch_seen
            branches[name] = entry.branch = _stored_name(branch)

    def _branch_before(self, db: Database, uid: str, conversation: HostConversation) -> str | None:
        sql = f"""
            SELECT branch FROM messages
            WHERE conversation = (SELECT id FROM conversations WHERE {copies.MATCHES_ID_OR_ALIAS})
            AND id < coalesce((SELECT id FROM messages WHERE uid = ?2), 1 << 62) ORDER BY id DESC LIMIT 1"""
        branch: str | None = scalar(db, sql, self._conversation_id(conversation), uid)
        return branch

    def _list_tasks(self, db: Database, entries: dict[str, Entry]) -> None:
        """Each conversation's last change of its tasks writes the whole list."""
        changes: defaultdict[str, list[Work]] = defaultdict(list)
        for entry in entries.values():
            if entry.work and entry.work.tasks:
                changes[self._conversation_id(entry.conversation)].append(entry.work)
        for conversation, some in changes.items():
            row = scalar(db, f"SELECT id FROM conversations WHERE {copies.MATCHES_ID_OR_ALIAS}", conversation)
            text = tasks.changed(work_rows.task_list(db, row), (it.tasks for it in some if it.tasks))
            some[-1].texts = [Text("tasks", text)]


def _is_near(call: Entry) -> bool:
    """Whether its git commands ran in the conversation's folder, or in a worktree named after it."""
    folder = (call.conversation.folder or "").replace("\\", "/")
    name = folder.rpartition("/")[2]
    runs = [run.folder for run in call.work.runs if "git " in run.command] if call.work else []
    return all(
        not folder or f"{it}/".startswith(f"{folder}/") or folder.startswith(it) or _is_worktree(it, name)
        for it in runs
    )


def _is_worktree(path: str, name: str) -> bool:
    found = worktrees.layout(path)
    return bool(found and found.name == name)


@lru_cache(256)
def _stored_name(branch: str | None) -> str | None:
    return redact(branch.replace("\0", ""))[:_LONGEST_BRANCH] or None if branch else None
