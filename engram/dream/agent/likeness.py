"""Which memories a text is about: by the cosine of their words, weighed by their rarity among those memories."""

from collections import Counter
from collections.abc import Iterable, Mapping
from heapq import nlargest
from math import log, sqrt

from engram.semantic.extraction.llm import evidence
from engram.semantic.model import Memory


class Likeness:
    def __init__(self, some: Mapping[int, Memory]) -> None:
        self._words = {row: evidence.words(f"{it.title or ''} {it.content}") for row, it in some.items()}
        counts = Counter(word for words in self._words.values() for word in words)
        self._weights = {word: log(1 + len(some) / count) ** 2 for word, count in counts.items()}
        self._lengths = {row: sqrt(self._weight(words)) or 1 for row, words in self._words.items()}

    def nearest(self, text: str, among: Iterable[int], most: int, least: float = 0) -> list[int]:
        """Their rows, the nearest first."""
        said = evidence.words(text) & self._weights.keys()
        length = sqrt(self._weight(said)) or 1
        cosines = {row: self._weight(said & self._words[row]) / self._lengths[row] / length for row in among}
        return [row for row in nlargest(most, cosines, key=cosines.__getitem__) if cosines[row] >= least]

    def _weight(self, words: set[str]) -> float:
        return sum(map(self._weights.__getitem__, words))
