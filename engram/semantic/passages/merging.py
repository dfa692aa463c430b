"""Passages that tell one thing become one memory, which keeps every paragraph that says something new."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from engram.core.embeddings import StoreModel
from engram.core.embeddings.base import Floats
from engram.core.errors import ModelUnavailable
from engram.core.settings import DEFAULT_EMBEDDING_MODEL
from engram.core.store import Store
from engram.semantic import prose
from engram.semantic.extraction import wording
from engram.semantic.language import lexicon
from engram.semantic.passages import sections
from engram.semantic.passages.sections import Section

_LEAST_COSINE = 0.5  # Within one thread, by the default model. Other models have other scales, and aren't asked.
_LEAST_OVERLAP = 0.4  # A share of the shorter text's words.
LEAST_ACROSS_WORK = 1.4  # Of `Likeness`. A long thread has many subjects, which share their words.
_LEAST_REPEATED = 0.7  # A share of the longer text's words.
_SAID_ALREADY = 0.8  # A share of a sentence's words.
_EXACT = re.compile(rf"`[^`]+`|\d+(?:\.\d+)*|n['’]t|\b(?:{'|'.join(sorted(lexicon.NEGATIONS))})\b")
_NAME = re.compile(r"[\w@./:*-]*[\w*](?:\(\))?")
_stems = lru_cache(2048)(wording.stems)


class Likeness:
    """How near two texts are, by meaning or by words: from 1 on, they tell one thing."""

    def __init__(self, store: Store, model: StoreModel) -> None:
        with store.read() as db:
            self._model = model if model.name(db)[0] == DEFAULT_EMBEDDING_MODEL else None
        self._vectors: dict[str, Floats] = {}

    def read(self, texts: Sequence[str]) -> None:
        """Embed the texts that will be compared next. Call it outside any transaction."""
        model, self._model, self._vectors = self._model, None, {}
        with suppress(ModelUnavailable):
            if model and len(texts) > 1:
                self._vectors = dict(zip(texts, model.load()[1].documents(texts), strict=True))
            self._model = model

    def __call__(self, one: str, other: str) -> float:
        words = _stems(one), _stems(other)
        by_words = len(words[0] & words[1]) / max(1, min(map(len, words))) / _LEAST_OVERLAP
        if one not in self._vectors or other not in self._vectors:
            return by_words
        return max(by_words, float(self._vectors[one] @ self._vectors[other]) / _LEAST_COSINE)


def repetition(one: str, other: str) -> float:
    """Like `Likeness`, for texts from different threads, which must be nearly the same."""
    words = _stems(one), _stems(other)
    return len(words[0] & words[1]) / max(1, *map(len, words)) / _LEAST_REPEATED


def addition(content: str, section: Section) -> str:
    """What the section adds to `content`, under its heading."""
    new: list[str] = []
    for paragraph in sections.paragraphs(section.blocks):
        parts = [paragraph] if sections.is_bound(paragraph) else [[it] for it in paragraph]
        new += (block for it in parts if not _is_said(it, content) for block in it)
    return "\n".join([*section.lines[: bool(section.heading)], *new]) if new else ""


def _is_said(blocks: list[str], content: str) -> bool:
    """Each sentence, with all of its names, numbers and denials. A commit message has its names without backticks."""
    known, plain = _stems(content), content.lower()
    exact = {*_EXACT.findall(plain), *(f"`{it}`" for it in _NAME.findall(plain))}
    sentences = (sentence for block in blocks for sentence in prose.split(block))
    return all(
        len(_stems(it) & known) >= _SAID_ALREADY * len(_stems(it)) and exact.issuperset(_EXACT.findall(it.lower()))
        for it in sentences
    )
