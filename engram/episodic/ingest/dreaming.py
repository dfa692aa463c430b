"""Leaving out what an agent says and does while it dreams, which only repeats the history."""

import re
from collections.abc import Callable

from engram.core.store import Database, scalar
from engram.episodic.events import DREAM, HostConversation
from engram.episodic.ingest.entries import Entry

_SPAN = "conversation = ?1 AND began <= ?2 AND coalesce(?2 < ended, 1)"
# Where a host has no record of its own for a skill, the user's prompt names it or holds its text, or a tool loads it.
_SKILL = {
    "user": re.compile(r"[$/]engram-dream(?!\S)|Engram hands you digests of past work, "),
    "tool": re.compile(r"\w*[Ss]kill\w* engram-dream(?!\S)"),
}


def without(db: Database, entries: dict[str, Entry], id_of: Callable[[HostConversation], str]) -> dict[str, Entry]:
    """A dream lasts from its first call until the user's next request, or until the agent turns to the code."""
    dreamers = {it.conversation for it in entries.values() if _begins_dream(it)}
    for conversation in {it.conversation for it in entries.values()}:
        if scalar(db, "SELECT 1 FROM dreaming_spans WHERE conversation = ?", id_of(conversation)):
            dreamers.add(conversation)
    if not dreamers:
        return entries
    return {
        uid: it
        for uid, it in entries.items()
        if it.conversation not in dreamers or not _is_dreamt(db, id_of(it.conversation), it)
    }


def _begins_dream(entry: Entry) -> bool:
    skill = _SKILL.get(entry.message.role)
    return entry.message.tool == DREAM or bool(skill and skill.match(entry.text))


def _is_dreamt(db: Database, conversation: str, entry: Entry) -> bool:
    message, begins = entry.message, _begins_dream(entry)
    moment = conversation, message.time
    changes_code = message.changes_files and not all(it.endswith(".json") for it in message.files)
    if changes_code or (message.role == "user" and not begins):
        if not message.part_of and message.origin != "answer":
            db.execute(f"UPDATE dreaming_spans SET ended = ?2 WHERE {_SPAN} AND began < ?2", moment)
        return False
    is_dreaming = bool(scalar(db, f"SELECT 1 FROM dreaming_spans WHERE {_SPAN}", *moment))
    if begins and not is_dreaming:
        db.execute("INSERT OR IGNORE INTO dreaming_spans VALUES (?, ?, NULL)", moment)
    return is_dreaming or begins
