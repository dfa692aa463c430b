"""The first pass: how well each chunk that a search may return matches the query, by keyword and by vector."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engram.core.embeddings.base import Floats
from engram.core.index import Index, keywords
from engram.core.index.chunks import Kind
from engram.core.store import Database
from engram.recall.filters import Filters, Mask
from engram.recall.query.understanding import Query, Spellings, meaning, unit

Indexes = NDArray[np.intp]

_SATURATION = 1.2  # BM25's k1.
_LENGTH_PENALTY = 0.75  # BM25's b.
_COMMON_HOLDERS, _COMMON_SHARE = 40_000, 0.04
_SAMPLE = 256
_PHRASE_GAP = 3
_STAND_IN = 0.7
_RAREST, _COMMON = 0.5, 0.75


class Term(NamedTuple):
    rarity: float  # Inverse document frequency, among the allowed chunks.
    places: NDArray[np.int64]  # As the text index gives them.
    chunks: Indexes
    scores: Floats


class Matches:
    """Arrays have an entry for every chunk of the store, that with id n at index n - 1."""

    def __init__(self, db: Database, index: Index, query: Query, filters: Filters) -> None:
        self.query = query
        self.chunks = index.catalogue.rows(db)
        self.vectors = index.vectors.view(db, len(self.chunks))
        self.allowed = filters.allowed(db, self.chunks)
        self.scopes = filters.scope_labels(db)
        self.is_memory = self.chunks["kind"] == Kind.MEMORY
        # What is usual and what is rare is learned from what was said: memories and tool calls mostly repeat it.
        said = self.allowed & (self.chunks["kind"] <= Kind.ASSISTANT)
        self._counted = said if np.count_nonzero(said) >= _SAMPLE else self.allowed
        everything = np.flatnonzero(self._counted)
        self.count = len(everything)
        self._sample = everything[:: self.count // _SAMPLE + 1]
        self._usual_length = float(self.chunks["length"][self._sample].mean()) if self.count else 1
        asked = list(dict.fromkeys(term for word in query.words for term in word.terms))
        self.terms = {term: self._term(db, term) for term in _worth_reading(db, asked, len(self.chunks))}
        self.has_vectors = query.reading is not None and len(self.vectors.owners) > 0

    @cached_property
    def bm25(self) -> Floats:
        scores = np.zeros(len(self.chunks), np.float32)
        for term in self.terms.values():
            scores[term.chunks] += term.scores
        return scores

    @cached_property
    def phrases(self) -> Floats:
        """The share of the query's pairs of terms that follow each other in the chunk too."""
        shares = np.zeros(len(self.chunks), np.float32)
        for first, second in pairwise(term.places for term in self.terms.values()):
            following = np.append(second, np.iinfo(np.int64).max)[np.searchsorted(second, first, "right")]
            shares[first[following - first <= _PHRASE_GAP] // keywords.PLACES - 1] += 1 / (len(self.terms) - 1)
        return shares

    @cached_property
    def term_weights(self) -> Floats:
        """Each term's share of the query, by its rarity. A term that is nowhere has none."""
        rarities = np.array([term.rarity * bool(len(term.chunks)) for term in self.terms.values()], np.float32)
        return rarities / max(rarities.sum(), 1e-6)

    @cached_property
    def term_shares(self) -> Floats:
        """The same, but a term that is nowhere counts, and most of all."""
        rarities = np.array([term.rarity for term in self.terms.values()], np.float32)
        return rarities / max(rarities.sum(), 1e-6)

    @cached_property
    def focus(self) -> Floats:
        """The query's vector, drawn towards its rarest words and away from what all texts have in common.

        Like all that follows, only for when `has_vectors`.
        """
        assert self.query.reading
        words, reading = self.query.words, self.query.reading()
        rarities = np.array([max(map(self._rarity, word.terms), default=0) for word in words], np.float32)
        rarest = unit(rarities @ np.array([meaning(reading, word) for word in words], np.float32))
        return unit(_RAREST * rarest + reading.vector - (1 + _RAREST) * _COMMON * self.usual_vector)

    @cached_property
    def cosines(self) -> Floats:
        """With `focus`; NaN where there is no vector."""
        return self.vectors.cosines(self.focus) if self.has_vectors else np.full(len(self.chunks), np.nan, np.float32)

    @cached_property
    def usual_vector(self) -> Floats:
        sample = self._embedded_sample
        return np.asarray(self.vectors.total(sample) / (len(sample) + 6))

    @cached_property
    def _embedded_sample(self) -> Indexes:
        """Models differ in their range of cosines, and queries in how near they lie to everything."""
        return self._sample[self.vectors.rows[self._sample] >= 0]

    def holds(self, chunks: Indexes) -> Mask:
        """A row for each term: which of these chunks hold it."""
        found = np.zeros((len(self.terms), len(chunks)), bool)
        for row, term in zip(found, self.terms.values(), strict=True):
            holds = np.zeros(len(self.chunks), bool)
            holds[term.chunks] = True
            holds.take(chunks, out=row)
        return found

    def scores(self, chunks: Indexes) -> tuple[Floats, Floats]:
        """BM25 as a share of the best among these chunks, and the standardised cosine.

        Where there is no vector the first stands in for the second, so that the two kinds can be ranked together.
        """
        bm25 = self.bm25[chunks]
        keyword = bm25 / max(bm25.max(initial=0), 1e-6)
        if not self.has_vectors:
            return keyword, keyword
        meaning = self._standardised(self.cosines[chunks])
        return keyword, np.where(np.isnan(meaning), keyword * _STAND_IN, meaning)

    def leading(self, among: Mask, count: int) -> Indexes:
        """The `count` best chunks by keyword and the `count` best by vector."""
        by_keyword = self._with_a_term[among[self._with_a_term]]
        by_vector = np.flatnonzero(among & (self.cosines > self._cosine_bar))
        if len(by_vector) < count:
            by_vector = np.flatnonzero(among & ~np.isnan(self.cosines))
        return np.concatenate([_best(self.bm25, by_keyword, count), _best(self.cosines, by_vector, count)])

    @cached_property
    def _with_a_term(self) -> Indexes:
        return np.flatnonzero(self.bm25 > 0)

    @cached_property
    def _cosine_bar(self) -> float:
        """Most chunks fall under it, so the best are picked from few."""
        cosines = np.sort(self.cosines[self._embedded_sample])
        return float(cosines[len(cosines) * 9 // 10]) if len(cosines) else 0

    def _standardised(self, cosines: Floats) -> Floats:
        """Cosines in standard deviations above the sample's, over five: about 1 for a good match."""
        mean, spread = self._usual_cosine
        return np.asarray((cosines - mean) / (5 * spread))

    @cached_property
    def _usual_cosine(self) -> tuple[float, float]:
        of_sample = self.cosines[self._embedded_sample]
        # A made-up cosine of 0.1, give or take as much, keeps the estimate sane in a store of three chunks.
        mean = (of_sample.sum() + 0.1) / (len(of_sample) + 1)
        spread = np.sqrt((np.square(of_sample - mean).sum() + 2 * 0.1**2) / (len(of_sample) + 2))
        return float(mean), float(spread)

    def _rarity(self, term: Spellings) -> float:
        return self.terms[term].rarity if term in self.terms else -math.log(2 * _COMMON_SHARE)

    def _term(self, db: Database, spellings: Spellings) -> Term:
        found = [keywords.occurrences(db, it) for it in spellings]
        places = np.sort(np.concatenate(found), kind="stable") if len(found) > 1 else found[0]
        places = places[self.allowed[places // keywords.PLACES - 1]]
        holders = places // keywords.PLACES - 1
        is_first = firsts(holders)
        chunks, counts = holders[is_first], np.bincount(is_first.cumsum())[1:]
        frequency = np.count_nonzero(self._counted[chunks])
        rarity = float(np.log(1 + (self.count - frequency + 0.5) / (frequency + 0.5)))
        length = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY / self._usual_length * self.chunks["length"][chunks]
        scores = rarity * (_SATURATION + 1) * counts / (counts + _SATURATION * length)
        return Term(rarity, places, chunks, scores.astype(np.float32))


def _worth_reading(db: Database, terms: list[Spellings], chunk_count: int) -> list[Spellings]:
    """In a large store, a very common term takes long to read and tells little. The rarest always counts."""
    if chunk_count < 4 * _COMMON_HOLDERS:
        return terms
    holders = {term: sum(keywords.holders(db, spelling) for spelling in term) for term in terms}
    most = max(_COMMON_HOLDERS, _COMMON_SHARE * chunk_count, min(filter(None, holders.values()), default=0))
    return [term for term in terms if holders[term] <= most]


def union(*parts: Indexes) -> Indexes:
    """Ascending. numpy's own is slower, and like its percentile imports `numpy.ma`: 3% of a cold search."""
    ordered = np.sort(np.concatenate([np.empty(0, np.intp), *parts]))
    return ordered[firsts(ordered)]


def firsts(keys: NDArray[Any]) -> Mask:
    """Where each run of equal keys begins."""
    is_first = np.empty(len(keys), bool)
    is_first[:1], is_first[1:] = True, keys[1:] != keys[:-1]
    return is_first


def _best(scores: Floats, candidates: Indexes, count: int) -> Indexes:
    """The `count` candidates with the highest scores, in no order."""
    if len(candidates) <= count:
        return candidates
    return candidates[np.argpartition(scores[candidates], -count)[-count:]]
