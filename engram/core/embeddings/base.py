"""What every embedding backend has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# The model cards of these families ask for a prefix on queries, and one on documents.
_PREFIXES = {
    "e5-": ("query: ", "passage: "),
    "nomic-embed-text": ("search_query: ", "search_document: "),
}


class Reading(NamedTuple):
    """A query as the model reads it."""

    vector: Floats
    token_starts: list[int]  # The character at which each token begins.
    token_vectors: Floats


PendingReading = Callable[[], Reading]  # Waits for the model.


class Embedder(ABC):
    """Turns texts into rows of length 1."""

    def __init__(self, model: str, dimensions: int) -> None:
        self._dimensions = dimensions or None
        prefixes = (pair for family, pair in _PREFIXES.items() if family in model.lower())
        self._query_prefix, self._document_prefix = next(prefixes, ("", ""))

    def documents(self, texts: Sequence[str]) -> Floats:
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self._unit(self._encode([self._document_prefix + text for text in distinct]))
        return vectors[[distinct[text] for text in texts]]

    def query(self, text: str) -> Floats:
        return self.read(text).vector

    def read(self, text: str) -> Reading:
        whole, starts, tokens = self._read(self._query_prefix + text)
        return Reading(self._unit(whole)[0], [start - len(self._query_prefix) for start in starts], self._unit(tokens))

    def begin_reading(self, text: str) -> PendingReading:
        """A backend may read while the caller goes on."""
        reading = self.read(text)
        return lambda: reading

    def _read(self, text: str) -> tuple[Floats, list[int], Floats]:
        """The text's vector as a row, and where a backend has them, its tokens' starts and vectors."""
        whole = self._encode([text])
        return whole, [], whole[:0]

    @abstractmethod
    def _encode(self, texts: list[str]) -> Floats: ...

    def _unit(self, vectors: Floats) -> Floats:
        kept = np.asarray(vectors, np.float32)[:, : self._dimensions]
        return np.asarray(kept / np.maximum(np.linalg.norm(kept, axis=1, keepdims=True), 1e-9), np.float32)
