"""Chooses the passage that explains a change, among all that was written about the work around it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import log, log1p
from typing import NamedTuple

from engram.core.index import keywords
from engram.episodic import passages
from engram.recall.query.words import CHATTER
from engram.recall.why.results import ReasonSource
from engram.semantic.passages import sections, selection

Focus = Mapping[str, float]  # The terms of what was changed, by how much each says of it.

_LONGEST = 600  # Characters.
_LONGEST_READ = 20_000
_SHORTEST = 40
_TERM = re.compile(r"[^\W\d]\w{2,}|\d{2,}")
_NAME = re.compile(r"\w_\w|[a-z][A-Z]")  # From code.
_ASIDE = re.compile(r" \([^()]*\)")
_STEM = 6  # Letters.
_SOURCES: dict[ReasonSource, float] = {
    "commit": 0.9,
    "pull_request": 0.5,
    "ticket": 0.4,
    "plan": 0.4,
    "answer": 0.5,
    "remark": 0.0,
}


class Text(NamedTuple):
    source: ReasonSource
    text: str
    is_next_to_it: bool = False  # The last remark before the edit.
    is_mixed: bool = False  # It tells of other work too, as a squashed commit's message does.


class _Passage(NamedTuple):
    of: Text
    heading: str
    text: str
    place: int


def terms(text: str) -> set[str]:
    """Its words and the parts of its identifiers, roughly stemmed. A compound is a term too."""
    words = set(_TERM.findall(keywords.searchable(text)))
    whole = {it.lower() for it in words if "_" in it or not it[1:].islower()}
    return whole | {it.removesuffix("s")[:_STEM] for it in set(map(str.lower, words)) - whole - CHATTER}


def choose(texts: Sequence[Text], focus: Focus) -> tuple[str, ReasonSource] | None:
    found = [it for text in texts for it in _passages(text)]
    held = [focus.keys() & terms(f"{it.heading} {it.text}") for it in found]
    counts = Counter(term for some in held for term in some)
    relevance = [sum(focus[term] * log(1 + len(found) / counts[term]) for term in some) for some in held]
    scale = max([*relevance, 2 * log(1 + len(found))])
    scored = [
        (2 * worth / scale + _explains(it), it)
        for it, worth in zip(found, relevance, strict=True)
        if (worth > scale / 2 if it.of.is_mixed else worth or _stands_alone(it))
    ]
    if not scored:
        return None
    best = max(scored, key=lambda it: it[0])[1]
    return f"{best.heading}: {best.text}" if best.heading else best.text, best.of.source


def _stands_alone(passage: _Passage) -> bool:
    """Whether it can be the reason, though it has none of the change's words."""
    return len(passage.text) >= _SHORTEST and (passage.of.source != "remark" or selection.gives_reason(passage.text))


def _explains(passage: _Passage) -> float:
    text = passage.text
    in_code = sum(map(len, text.split("`")[1::2])) / len(text)
    return (
        _SOURCES[passage.of.source]
        + 0.3 * passage.of.is_next_to_it
        - 0.7 * passage.of.is_mixed
        + 0.7 * selection.gives_reason(text)
        + 0.4 * bool(selection.EXPLAINING.search(passage.heading))
        + 0.3 * (passage.place == 0 and passage.of.source != "remark")
        + 0.7 * log1p(min(len(text), 250) / 100)
        - in_code
        - 0.6 * (passage.of.source == "remark" and bool(text.startswith("Now ") or selection.TALK.search(text)))
        - 0.4 * sections.is_item(text)
        - 0.5 * (sections.LEFT_OUT in text)
        - 0.8 * ("\n|" in text or text.startswith("|"))
    )


def _passages(text: Text) -> Iterator[_Passage]:
    pieces = (
        (heading, piece)
        for section in sections.of(text.text[:_LONGEST_READ])
        if not selection.ROUTINE.search(heading := section.heading.rpartition(" / ")[2])
        for blocks in sections.paragraphs(section.blocks)
        for piece in _pieces(_without_talk(blocks) if text.source in ("remark", "answer") else blocks)
        if not (text.source == "remark" and _is_next_step(piece))
    )
    return (_Passage(text, heading, piece, place) for place, (heading, piece) in enumerate(pieces))


def _is_next_step(remark: str) -> bool:
    return remark.startswith("Now ") and len(passages.sentences(remark)) == 1 and not selection.gives_reason(remark)


def _pieces(blocks: list[str]) -> list[str]:
    """A paragraph with its list; or, if that is long, each of its parts."""
    whole = "\n".join(blocks)
    return [whole] if 0 < len(whole) <= _LONGEST else [it for it in blocks if not it.endswith(":")]


def _without_talk(blocks: list[str]) -> list[str]:
    """Without the sentences that ask, announce or report progress."""
    kept = [block if sections.is_item(block) else _told(block, has_sequel=bool(blocks[1:])) for block in blocks]
    return [it for it in kept if it]


def _told(block: str, *, has_sequel: bool) -> str:
    sentences = passages.sentences(block)
    telling = [it for it in sentences if _gives_reason(it) or not _is_idle(it, has_sequel=has_sequel)]
    # One from the middle stays, or the others might no longer read right.
    return " ".join(sentences[sentences.index(telling[0]) : sentences.index(telling[-1]) + 1]) if telling else ""


def _gives_reason(sentence: str) -> bool:
    """An aside, as in "remove the check (which was above):", doesn't make an announcement a reason."""
    return selection.gives_reason(_ASIDE.sub("", sentence) if sentence.endswith(":") else sentence)


def _is_idle(sentence: str, *, has_sequel: bool) -> bool:
    if sentence.endswith(":"):
        return not (has_sequel and "`" in sentence)
    is_talk = bool(selection.TALK.search(sentence)) and not _NAME.search(sentence)
    return is_talk or selection.is_status(sentence) or bool(selection.ALL_WELL.fullmatch(sentence))
