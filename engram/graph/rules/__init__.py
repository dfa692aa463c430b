"""Reads entities and relationships out of a chunk, with no model."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from engram.core.index.chunks import Kind
from engram.episodic.work import refs
from engram.graph import names
from engram.graph.rules import calls, lexicon, prose, relations, technical
from engram.graph.vocabulary import SUBJECT, Mention, Reading, Span, Thing, referred_to

_MOST_MENTIONS = 40
_EARLY = 400  # Characters.
_IN_CODE = frozenset({"function", "class", "symbol", "error"})
_HYPHENATED = re.compile(r"(?<![\w./@-])[a-z][a-z\d]*(?:-[a-z\d]+)+(?![\w/-]|\.\w)|\b[a-z]+\d[a-z\d]*\b")


class Setting(NamedTuple):
    """Where a text was said."""

    project: str | None = None
    speaker: str | None = None
    branch: str | None = None
    files: Sequence[str] = ()  # A call's, within the repository.


def read(kind: Kind, text: str, opening: str | None, setting: Setting) -> Reading:
    """`opening` is how the message began, if `text` is a later piece of it."""
    home = Thing(setting.project, "project") if setting.project else None
    if kind in (Kind.TOOL, Kind.FAILED_TOOL):
        spans, reading = calls.read(text, opening, home, setting.files)
        return Reading([replace(it, paired=False) for it in reading.mentions + _mentions(spans)], reading.statements)
    spans = _in_prose(_spaced(text), in_project=bool(home))
    person = Thing(setting.speaker, "person") if setting.speaker else None
    mentions = [Mention(it, SUBJECT * 4 // 5 if opening else SUBJECT) for it in prose.subjects(opening or text)]
    mentions += _mentions(spans)
    statements = relations.stated(text, spans, home or person, in_work=bool(setting.branch))
    if setting.branch:
        mentions = _paired_in_work(mentions)
        # "We use parse_row" is a step of the work, and no fact about the project.
        statements = [it for it in statements if it.source != home or it.target.type not in _IN_CODE]
    if home:
        mentions += _in_project(text, is_users=kind != Kind.ASSISTANT)
    if home and kind == Kind.MEMORY:
        mentions.append(Mention(home, SUBJECT // 10, paired=False))
    return Reading(mentions, statements)


def thing_named(name: str) -> Thing:
    """What a name given on its own most likely is."""
    whole = (span.thing for span in technical.spans(name, in_project=False) if span.end - span.start == len(name))
    return lexicon.known(name) or next(whole, Thing(name))


def _paired_in_work(mentions: list[Mention]) -> list[Mention]:
    """Work has exact edges. Being named together adds only one thing to them: which file a name has to do with."""
    files = [it for it in mentions if it.thing.type == "file"]
    chosen = files + [it for it in mentions if it.thing.type in _IN_CODE][:1] if len(files) == 1 else []
    return [it if it in chosen else replace(it, paired=False) for it in mentions]


def _in_project(text: str, *, is_users: bool) -> Iterator[Mention]:
    """Tickets, pull requests, and the words that may be libraries. An agent numbers its own lists like tickets."""
    for ref in refs.in_text(text):
        yield Mention(referred_to(*ref), SUBJECT * 3 // 5, doubtful=ref.kind == "ticket" and not is_users, paired=False)
    for word in dict.fromkeys(_HYPHENATED.findall(text)):
        yield Mention(Thing(word, "package"), SUBJECT // 2, doubtful=True, paired=False)


def _spaced(text: str) -> str:
    """With a space for each letter of an unspaced script that touches Latin text, so that places stay the same."""
    letter = f"[{names.UNSPACED}]"
    return text if text.isascii() else re.sub(f"(?<=[!-~]){letter}|{letter}(?=[!-~])", " ", text)


def _in_prose(text: str, *, in_project: bool) -> list[Span]:
    shaped = list(technical.spans(text, in_project=in_project))
    # A name that is no more than a part of a file's or a symbol's is theirs.
    named = [
        span
        for span in prose.spans(text)
        if not any(other.start <= span.start < other.end and span.end <= other.end for other in shaped)
    ]
    return sorted(shaped + named, key=lambda span: (span.start, -span.end))


def _mentions(spans: list[Span]) -> list[Mention]:
    by_thing: dict[Thing, list[Span]] = {}
    for span in spans:
        by_thing.setdefault(span.thing, []).append(span)
    mentions = [Mention(thing, _salience(its), all(span.doubtful for span in its)) for thing, its in by_thing.items()]
    return sorted(mentions, key=lambda mention: -mention.salience)[:_MOST_MENTIONS]


def _salience(spans: list[Span]) -> int:
    """Below a subject's. Coarse steps leave it to time to order an entity's chunks."""
    early = max(0, 1 - spans[0].start / _EARLY)
    score = (4 + 2 * early + min(2, len(spans) - 1)) * max(span.prominence for span in spans)
    return round(score) * SUBJECT // 10
