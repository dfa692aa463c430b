"""A passage as a memory. It is the assistant's word, so it passes the write gate by: it ends nothing."""

import re
import textwrap
from collections.abc import Iterable

from msgspec.structs import replace

from engram.core import times
from engram.core.changes import Cause
from engram.core.redaction import redact
from engram.core.store import Database
from engram.episodic.work.threads import Thread
from engram.semantic.extraction import findings
from engram.semantic.model import QUOTED, Memory, MemoryType
from engram.semantic.passages import sections, sources
from engram.semantic.passages.selection import Passage

_MOST_FILES = 4
_SHOWN_ID = 10
_CAUSE = re.compile(r"\b(?:cause[ds]?|bug|fail(?:s|ed|ing)|broke|crash\w*)\b", re.I)
_CHOICE = re.compile(r"\b(?:decision|decided|chose|instead|rather than|deliberate\w*|intentional\w*)", re.I)
_TAGS = {
    "rejected": re.compile(r"(?:.* / )?rejected\b.*:\n", re.I).match,  # By its heading. Prose also names what won.
    "deferred": re.compile(
        r"\b(?:(?:is|are|was|were) deferred|out of scope)\b|^.*\b(?:deferred|follow-ups?)\b.*:$", re.I | re.M
    ).search,
}


def finding_id(passage: Passage) -> str:
    return findings.id_of(passage.source.message.id, passage.text)


def importance(passage: Passage) -> float:
    """Below that of anything that the user said outright."""
    return round(min(0.3 + passage.score / 10, 0.65), 3)


def title(passage: Passage) -> str | None:
    source = passage.source
    subject = (source.kind == "note" and passage.section.heading) or source.subject  # Its turn may be about anything.
    return redact(textwrap.shorten(subject, sources.LONGEST_SUBJECT, placeholder="…")) or None


def as_memory(passage: Passage, thread: Thread, project: str | None, cause: Cause) -> Memory:
    source, text = passage.source, passage.text
    tags = [tag for tag, fits in _TAGS.items() if fits(text)]
    place = f"From a {source.kind.replace('_', ' ').replace('closing', 'closing answer')}"
    place += f" in thread {thread.id[:_SHOWN_ID]}" + (f", on {source.branch}" if source.branch else "")
    files = sorted(source.files, key=lambda it: it.rpartition("/")[2] not in text)[:_MOST_FILES]
    return Memory(
        id=finding_id(passage),
        content=redact(text),
        title=title(passage),
        context=redact(f"{place}. Files: {', '.join(files)}" if files else place),
        type="decision" if "rejected" in tags else _type(passage),
        scope=thread.scope,
        project=project,
        provenance="reflection",
        source="dream",
        extracted=True,
        importance=importance(passage),
        confidence=0.7,
        tags=(QUOTED, *tags),
        support=(source.message.id,),
        valid_from=times.local(source.message.time),
        learned=times.local(cause.time),
    )


def is_from_a_note(memory: Memory) -> bool:
    """From what the agent wrote for those who come after it, as in CLAUDE.md."""
    return memory.is_passage and (memory.context or "").startswith("From a note ")


def also_said_in(memory: Memory, content: str, passage: Passage) -> Memory:
    said = times.local(passage.source.message.time)
    return replace(
        memory,
        content=redact(content),
        importance=max(memory.importance, importance(passage)),
        support=tuple(dict.fromkeys([*memory.support, passage.source.message.id])),
        restated=said if said > memory.stated else memory.restated,
    )


def as_said_now(db: Database, memory: Memory, messages: Iterable[int]) -> Memory | None:
    """With only the lines that its messages still have. None if that leaves nothing."""
    lines = memory.content.splitlines()
    found = filter(None, (sources.at(db, row) for row in messages))
    said = {it.message.id: "\n".join(line for part in sections.of(it.body) for line in part.lines) for it in found}
    kept = [line for line in lines if not line or any(line in it for it in said.values())]
    if all(not line or line.endswith(":") for line in kept):
        return None
    content = re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()
    return replace(memory, content=content, support=tuple(it for it in memory.support if it in said))


def _type(passage: Passage) -> MemoryType:
    if _CAUSE.search(f"{passage.source.subject} {passage.text}"):
        return "solution"
    return "decision" if passage.source.kind in sources.TITLED or _CHOICE.search(passage.text) else "fact"
