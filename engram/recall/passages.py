"""The part of a text that answers a query, cut so that it reads alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engram.recall import excerpts
from engram.recall.excerpts import Highlighter

# Where a text may be cut, best first: between paragraphs, list items or table rows, sentences, lines.
_BREAKS = [
    re.compile(it) for it in (r"\n\s*\n", r"\n(?=\s*(?:[-*•|#]|\d+[.)]))", r"(?<=[.!?])\s+|(?<=[。！？])", r"\n")
]
_LONGEST_TITLE = 100
_SHORTEST = 200  # Characters. In fewer, only the words around the match fit.
# What a passage gains, beside the share of the query that it holds: for lying in the chunk that matched, and for
# opening a paragraph.
_MATCHED, _OPENING = 0.4, 0.25


class _Piece(NamedTuple):
    start: int
    end: int
    depth: int  # Of the break before it: 0 where a paragraph begins.


class Passages:
    """Of one text, in any width."""

    def __init__(self, text: str, matched: str, highlighter: Highlighter, *, titled: bool = False) -> None:
        """Takes the chunk that matched best, or "" for the opening; and whether the first line is a title."""
        self._text, self._matched = text, matched
        self._highlighter = highlighter if matched else Highlighter({})
        self._start = max(text.find(matched), 0)
        self._end = self._start + len(self._matched)
        first_line = text[: _LONGEST_TITLE + 1].partition("\n")[0]
        self._title = first_line if titled and len(first_line) <= _LONGEST_TITLE else ""

    def best(self, width: int) -> str:
        text = self._text
        if len(text) <= width:
            return text
        if width < _SHORTEST or not (span := self._best_span(width)):
            return excerpts.around(text, self._start + self._highlighter.focus(self._matched, width * 3 // 4), width)
        start, end = span
        title = f"{self._title}\n" if self._title and start > len(self._title) else ""
        return title + "…" * (start > 0) + text[start:end].strip() + "…" * bool(text[end:].strip())

    def _best_span(self, width: int) -> tuple[int, int] | None:
        """None where the match lies in a sentence that is wider."""
        text, highlighter = self._text, self._highlighter
        start, end = max(0, self._start - width // 2), min(len(text), self._end + width + 1)
        pieces = list(_pieces(text, _Piece(start, end, len(_BREAKS) if start else 0), width // 2))
        terms = [highlighter.terms(text[it.start : it.end]) for it in pieces]

        def held(run: range) -> float:
            return highlighter.worth_of(set().union(*terms[run.start : run.stop]))

        def worth(run: range) -> float:
            first, last = pieces[run[0]], pieces[run[-1]]
            matched = max(0, min(last.end, self._end) - max(first.start, self._start)) / width
            return held(run) + _MATCHED * matched + _OPENING * (first.depth == 0)

        best = max(filter(None, (_run(text, pieces, at, width) for at in range(len(pieces)))), key=worth, default=None)
        if not best or held(best) < max(map(highlighter.worth_of, terms)) / 2:
            return None
        return pieces[best[0]].start, pieces[best[-1]].end


def opening(text: str, width: int) -> str:
    """As many whole paragraphs, list items or sentences as fit."""
    if len(text := text.strip()) <= width:
        return text
    pieces = list(_pieces(text, _Piece(0, min(len(text), 2 * width), 0), width // 2))
    run = _run(text, pieces, 0, width)
    if not run:
        return excerpts.around(text, 0, width)
    return (
        re.sub(r"\n[\s*#]*\d+\.\Z", "", text[: pieces[run[-1]].end]).rstrip() + " […]"
    )  # An item's number is no sentence.


def opening_and_end(text: str, width: int) -> str:
    """An answer's last paragraph tends to say what is left, or to ask what to do next."""
    text = text.strip()
    breaks = [it.end() for it in _BREAKS[0].finditer(text) if len(text) - it.end() <= 2 * width // 3]
    end = next((it for it in breaks if len(text) - it <= width // 3), max(breaks, default=0))
    if len(text) <= width or not end:
        return opening(text, width)
    return f"{opening(text[:end], width - len(text[end:]))}\n\n{text[end:]}"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip("# ")


def _pieces(text: str, whole: _Piece, longest: int, depth: int = 0) -> Iterator[_Piece]:
    """Paragraphs, and the parts of those that are too long."""
    start, end, before = whole
    if depth and (end - start <= longest or depth == len(_BREAKS)):
        yield from [whole] * (end > start)
        return
    for found in _BREAKS[depth].finditer(text, start, end):
        yield from _pieces(text, _Piece(start, found.start(), before), longest, depth + 1)
        start, before = found.end(), depth
    yield from _pieces(text, _Piece(start, end, before), longest, depth + 1)


def _run(text: str, pieces: list[_Piece], first: int, width: int) -> range:
    """As many pieces from the first on as fit, without a heading or a lead-in whose sequel doesn't."""
    if pieces[first].depth == len(_BREAKS) or text.startswith(("|-", "---"), pieces[first].start):  # No beginning.
        return range(0)
    stop, whole = first, len(pieces) - (pieces[-1].end < len(text.rstrip()))  # The last may end so too.
    while stop < whole and pieces[stop].end - pieces[first].start <= width:
        stop += 1
    while stop > first + 1 and _leads_in(text[pieces[stop - 1].start : pieces[stop - 1].end]):
        stop -= 1
    return range(first, stop)


def _leads_in(piece: str) -> bool:
    return piece.rstrip("* \n").endswith(":") or ("\n" not in piece and piece.startswith(("#", "---")))
