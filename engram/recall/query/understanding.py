"""Query understanding: what a text asks for, in the terms that the indexes and signals use."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from engram.core import labels
from engram.core.embeddings.base import Floats, PendingReading, Reading
from engram.core.index import keywords
from engram.core.index.chunks import Kind
from engram.core.store import Database
from engram.episodic.work import fixes
from engram.recall.query import dates, questions, tense
from engram.recall.query.dates import Dated, Period
from engram.recall.query.tense import Tense
from engram.recall.query.words import ACTIVITY_WORDS, BREADTH, FRAMING_WORDS, IRREGULAR_FORMS, STOP_WORDS, WORD

_MOST_CHARACTERS = 2000
_MOST_WORDS = 48
# What differs between two occurrences of one error: folders, line numbers, addresses, ids and clock times.
_INCIDENTALS = (
    r"(?<![\w@/])(?:[A-Za-z]:|~|\.{1,2})?(?:[\\/][\w.@+-]+)+[\\/]|\bline \d+|(?<=[a-z])(?::\d+){1,2}\b"
    r"|\b0x[0-9a-fA-F]+|\b(?=[a-f]*\d)[0-9a-f]{7,}(?:-[0-9a-f]{4,})*\b|\d\d:\d\d:\d\d(?:[.,]\d+)?"
)


# The forms under which the text index may hold one term: mostly one, but ("choos", "chose", "chosen").
Spellings = tuple[str, ...]


class Word(Struct, frozen=True):
    """One of the words that say what a query is about."""

    text: str
    terms: list[Spellings]
    span: tuple[int, int]  # In the query's text.


@dataclass(frozen=True)
class Query:
    text: str
    now: float
    vocabulary: frozenset[str]  # All its words, in lower case.
    words: list[Word]
    reading: PendingReading | None  # None without a model.
    periods: list[Period]
    has_subject: bool  # It asks for more than "what did we do".
    asks_for_breadth: bool
    asks_what_is_open: bool
    is_error: bool
    sought: list[Kind]  # The kinds of message that it asks for, if not conclusions.
    tense: Tense
    speakers: list[int]  # The label numbers of those whom it names.
    project: int | None = None  # The one to favour.
    folder: Path | None = None  # Where the caller works.

    @property
    def is_only_a_time(self) -> bool:
        return bool(self.periods) and not self.has_subject

    def quotes(self, text: str) -> bool:
        return self.vocabulary.issubset(WORD.findall(text.lower()))


def understand(db: Database, text: str, now: datetime, read: Callable[[str], PendingReading | None]) -> Query:
    # A long paste says most at its ends: what was run, and the error.
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]}\n{text[-_MOST_CHARACTERS // 2 :]}"
    if is_error := bool(fixes.ERROR.search(text)):
        text = re.sub(_INCIDENTALS, " ", text)
    reading = read(text) if WORD.search(text) else None
    # The dates in a pasted log are not the period that is asked about.
    dated = Dated([], text) if is_error and "\n" in text else dates.find(text, now)
    framing = [range(*it.span()) for it in BREADTH.finditer(text)]
    rest = BREADTH.sub(" ", dated.rest) if framing else dated.rest
    found = list(WORD.finditer(text))
    subject = [word for word in found if not any(word.start() in span for span in framing)] or found
    vocabulary = frozenset(word[0].lower() for word in found)
    speakers = {
        label: first
        for name, label in labels.numbers(db, "speaker").items()
        if (first := _first_word(name)) in vocabulary
    }
    return Query(
        text=text,
        now=now.timestamp(),
        vocabulary=vocabulary,
        words=_words(db, _telling(subject, {*speakers.values(), *(ACTIVITY_WORDS if framing else ())})),
        reading=reading,
        periods=dated.periods,
        has_subject=bool({*WORD.findall(rest.lower())} - STOP_WORDS - ACTIVITY_WORDS),
        asks_for_breadth=bool(framing) and not is_error,
        asks_what_is_open=questions.asks_what_is_open(dated.rest),
        is_error=is_error,
        sought=[Kind.FAILED_TOOL] if is_error else questions.sought_kinds(text),
        tense=tense.of(text),
        speakers=list(speakers),
    )


def _first_word(name: str) -> str:
    return next((word for word in WORD.findall(name.lower()) if word not in STOP_WORDS), "")


def _telling(words: list[re.Match[str]], idle: set[str]) -> list[re.Match[str]]:
    """Without stop words and `idle` ones (speakers seldom say their own names), unless nothing else is left."""
    for ignored in STOP_WORDS | FRAMING_WORDS | idle, STOP_WORDS, frozenset():
        if kept := list({word[0].lower(): word for word in words if word[0].lower() not in ignored}.values()):
            return kept if len(kept) <= _MOST_WORDS else kept[: _MOST_WORDS // 2] + kept[-_MOST_WORDS // 2 :]
    return []


def _words(db: Database, found: list[re.Match[str]]) -> list[Word]:
    forms = [IRREGULAR_FORMS.get(word[0].lower(), [word[0]]) for word in found]
    indexed = keywords.terms(db, [" ".join(it) for it in forms])
    return [
        Word(
            word[0],
            [tuple(dict.fromkeys(terms))] if len(its_forms) > 1 else [(term,) for term in terms[:_MOST_WORDS]],
            word.span(),
        )
        for word, its_forms, terms in zip(found, forms, indexed, strict=True)
    ]


def meaning(reading: Reading, word: Word) -> Floats:
    """The word's tokens together or, from a model that gives none, the whole query."""
    first, last = (bisect_left(reading.token_starts, it) for it in word.span)
    return unit(reading.token_vectors[first:last].sum(axis=0)) if last > first else reading.vector


def unit(vector: Floats) -> Floats:
    return vector / max(math.sqrt(vector @ vector), 1e-9)
