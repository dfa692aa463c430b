"""What a note says about a memory, in a form in which a file and the store can be compared."""

import re
from datetime import datetime
from hashlib import blake2b
from typing import Any, get_args

from engram.core import times
from engram.core.redaction import quoted, redact
from engram.semantic import redacting
from engram.semantic.language import topics
from engram.semantic.model import Memory, MemoryType, Provenance, Status
from engram.vault import names
from engram.vault.names import Folders, Home
from engram.vault.notes import Note

Fields = dict[str, Any]

ID, REVISION = "engram_id", "engram_revision"
# Each field in the front matter with its keys, of which Engram writes the first.
KEYS = {
    "title": ("title",),
    "type": ("type",),
    "status": ("status",),
    "importance": ("importance",),
    "pinned": ("pinned",),
    "tags": ("tags", "tag"),
    "topic_key": ("topic_key",),
    "context": ("context",),
    "provenance": ("provenance",),
    "valid_from": ("created", "valid_from", "date"),
    "valid_until": ("valid_until",),
}
LOCATION = "folder", "name"
ALL = ("content", *KEYS, *LOCATION)  # Stored hashes are in this order.

_ALWAYS_SET = "type", "status", "importance", "provenance", "valid_from"
_HASH_BYTES = 8


def of(memory: Memory, folders: Folders) -> Fields:
    """As its note would read back. `name` is the one that it gets unless a person has chosen another."""
    fields = {name: getattr(memory, name) for name in KEYS}
    fields |= {name: (fields[name] or "").strip() or None for name in ("title", "context")}
    content = memory.content.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip()
    return fields | {
        "content": content,
        "tags": _plain(memory.tags),
        "valid_from": _whole(memory.valid_from),
        "valid_until": _whole(memory.valid_until),
        "folder": names.folded(folders.of(home(memory))),
        "name": name_for(fields["title"], content),
    }


def read(note: Note, path: str, folders: Folders) -> Fields:
    """As it is written, secrets included. A field that the note is silent on is left out."""
    end = note.time("valid_until")
    if end and ":" not in (written := str(note.text("valid_until"))) and not written.isdigit():
        end = end.replace(hour=23, minute=59, second=59)  # A bare date includes its day.
    fields = {
        "content": note.body,
        "title": note.text("title"),
        "type": _choice(note, "type", get_args(MemoryType)),
        "status": _choice(note, "status", tuple(it for it in get_args(Status) if it != "deleted")),
        "importance": note.importance(),
        "pinned": note.flag("pinned") or (False if note.text(ID) else None),
        "tags": _plain(note.tags()),
        "topic_key": _topic_key(note.text("topic_key") or "") or None,
        "context": note.text("context"),
        "provenance": _choice(note, "provenance", get_args(Provenance)),
        "valid_from": _whole(note.time(*KEYS["valid_from"])),
        "valid_until": _whole(end),
        "folder": names.folded(folders.around(path)),
        "name": names.stem(path),
    }
    # Where Engram wrote the front matter, a missing line was taken out on purpose.
    may_be_empty = () if not note.text(ID) else fields.keys() - _ALWAYS_SET
    return {name: it for name, it in fields.items() if it not in (None, (), "") or name in may_be_empty}


def redacted(fields: Fields) -> Fields:
    return fields | redacting.changed_texts(fields)


def home(memory: Memory) -> Home:
    return Home(memory.scope, None if memory.personal else memory.project, memory.personal)


def name_for(title: str | None, content: str) -> str:
    return names.safe(title or re.split(r"\n|(?<=\w\w[.!?]) ", content[:200], maxsplit=1)[0])


def hashes(fields: Fields) -> bytes:
    return b"".join(_hash(fields.get(name)) for name in ALL)


def revision(hashed: bytes) -> str:
    """Begins with a letter, so that no editor takes it for a number."""
    return f"r{blake2b(hashed, digest_size=5).hexdigest()}"


def changed(fields: Fields, base: bytes) -> set[str]:
    earlier = {name: base[place * _HASH_BYTES : (place + 1) * _HASH_BYTES] for place, name in enumerate(ALL)}
    return {name for name, value in fields.items() if _hash(value) != earlier[name]}


def _hash(value: object) -> bytes:
    plain = value.timestamp() if isinstance(value, datetime) else value
    return blake2b((plain if isinstance(plain, str) else f"\0{plain!a}").encode(), digest_size=_HASH_BYTES).digest()


def _topic_key(written: str) -> str:
    """One with a secret stays as it is written: in lower case, that would no longer be recognised."""
    return topics.normal(written) if not written or redact(written) == written else written


def _plain(tags: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (re.sub(r"^[#\s]+", "", tag).strip() for tag in tags))))


def _whole(time: datetime | None) -> datetime | None:
    return time and times.local(time.timestamp() // 1)


def _choice(note: Note, key: str, choices: tuple[str, ...]) -> str | None:
    if not (text := note.text(key)):
        return None
    if (choice := re.sub(r"[\s-]", "_", text.lower())) not in choices:
        raise note.refusal(f"the {key} {quoted(text)} is none of {', '.join(choices)}.")
    return choice
