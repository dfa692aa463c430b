"""From ranked rows to hits with their text."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from msgspec import Struct

from engram.core.store import Database
from engram.episodic import conversations
from engram.episodic.conversations import Message
from engram.episodic.work import fixes
from engram.recall import excerpts
from engram.recall.budget import LINE, FullHit
from engram.recall.excerpts import Highlighter
from engram.recall.hits import Hit
from engram.recall.passages import Passages
from engram.recall.query.words import CHATTER, vocabulary
from engram.recall.ranking.ordering import LONGEST_REQUEST
from engram.semantic import memories, standing
from engram.semantic.model import Memory

_LONGEST_TITLE = 48
_TITLED = "commit", "pull_request", "ticket", "plan"
_SIGNATURES = re.compile(r"\n+[\w-]+-by: .*", re.I)  # Trailers such as Signed-off-by.
_FIXES_SHOWN = 3


class Ranked(Struct):
    is_memory: bool
    row: int
    score: float
    relevance: float
    passage: str = ""  # The chunk that matched best.
    least_width: int = LINE
    thread: str | None = None
    state: str | None = None  # The thread's, where that was asked for.
    request: int | None = None  # This and the next are rows of messages.
    overtaken_by: int | None = None
    superseded: bool = False
    stale: str | None = None
    via: str | None = None
    signals: dict[str, float] | None = None


def load(
    db: Database,
    ranked: Sequence[Ranked],
    highlighter: Highlighter,
    now: float,
    *,
    about_an_error: bool = False,
    as_of: float | None = None,
) -> list[FullHit]:
    cited = {row for it in ranked for row in (it.request, it.overtaken_by) if row}
    messages = conversations.messages(db, cited | {it.row for it in ranked if not it.is_memory})
    rows = [it.row for it in ranked if it.is_memory]
    remembered = {} if not rows else memories.load(db, rows) if as_of is None else standing.load_at(db, rows, as_of)
    hits = []
    for rank, it in enumerate(ranked):
        hit = _memory_hit(db, remembered[it.row], it, now) if it.is_memory else _message_hit(messages[it.row], it)
        if not it.is_memory and rank < _FIXES_SHOWN and _is_error(messages[it.row], it.passage, about_an_error):
            hit.fix = _describe_fix(db, it.row)
        hit.overtaken_by = messages[it.overtaken_by].id if it.overtaken_by else None
        hit.thread = _brief(it.thread or hit.thread or "", _LONGEST_TITLE)
        hit.request = _request(messages[it.request].text, hit.thread) if it.request else None
        hit.thread = f"{hit.thread} ({it.state})" if hit.thread and it.state else hit.thread
        passages = Passages(hit.text, it.passage, highlighter, titled=hit.origin in _TITLED)
        hits.append(FullHit(hit, passages, it.least_width))
    return hits


def _request(text: str, title: str | None) -> str | None:
    """Unless the title says it, or it is only "yes, go on"."""
    request = _brief(text, LONGEST_REQUEST) or ""
    is_title = title and title.rstrip("…") in request and not (title.endswith("…") and len(text) <= LONGEST_REQUEST)
    return None if is_title or vocabulary(request) <= CHATTER else request


def _brief(text: str, width: int) -> str | None:
    """Its heading, or else its first words, in one line."""
    opening = text[: 4 * width]
    line = opening.partition("\n")[0].lstrip("# ") if opening.startswith("# ") else opening
    return excerpts.around(" ".join(line.split()), 0, width) or None


def _message_hit(message: Message, ranked: Ranked) -> Hit:
    return Hit(
        id=message.id,
        kind="message",
        text=_SIGNATURES.sub("", message.text) if message.origin == "commit" else message.text,
        time=message.time,
        project=message.project,
        score=ranked.score,
        relevance=ranked.relevance,
        superseded=ranked.superseded,
        message_id=message.message_id,
        by=message.speaker or message.role,
        origin=message.origin,
        conversation=message.conversation,
        via=ranked.via,
        signals=ranked.signals,
    )


def _memory_hit(db: Database, memory: Memory, ranked: Ranked, now: float) -> Hit:
    has_ended = memory.is_current and memory.valid_until is not None and memory.valid_until.timestamp() <= now
    source = conversations.by_id(db, memory.support[0]) if memory.support else None
    return Hit(
        id=memory.id,
        kind="memory",
        text=memory.content,
        time=memory.valid_from,
        project=memory.project,
        score=ranked.score,
        relevance=ranked.relevance,
        superseded=memory.status == "superseded",
        message_id=source.message_id if source else None,
        conversation=source.conversation if source else None,
        thread=memory.title if memory.is_passage else None,
        type=memory.type,
        status="expired" if has_ended else memory.status,
        provenance=memory.provenance,
        author=memory.author,
        stale=memory.caveat or ranked.stale,
        via=ranked.via,
        signals=ranked.signals,
    )


def _is_error(message: Message, passage: str, about_an_error: bool) -> bool:
    return message.failed or (about_an_error and message.role != "assistant" and bool(fixes.ERROR.search(passage)))


def _describe_fix(db: Database, error: int) -> str | None:
    if not (fix := fixes.after(db, error)):
        return None
    said = conversations.messages(db, filter(None, (fix.explanation, fix.success)))
    parts = []
    if fix.files:
        parts.append(f"Changed {', '.join(PurePath(path).name for path in fix.files[:4])}.")
    if fix.success:
        parts.append("Then it passed." if fix.files else f"This worked: {said[fix.success].text.splitlines()[0]}.")
    if fix.explanation:
        parts.append(" ".join(said[fix.explanation].text[:1000].split()))
    return " ".join(parts)
