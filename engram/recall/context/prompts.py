"""What a prompt is about, and whether a passage shares enough of that to be given unasked.

Most prompts get nothing, and `may_be_answered` tells so from the text index alone. Keep this module's imports light.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from math import log
from typing import NamedTuple

from engram.core.index import chunks, keywords
from engram.core.index.chunks import Kind
from engram.core.index.keywords import STOP_WORDS
from engram.core.store import Database

_OPENING, _LONGEST_QUESTION = 600, 250  # Characters. A long prompt says in its opening what it is about.
_WORD = re.compile(r"""[^\s!"$-*,-/:-@\[-^`{-~]+""")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w")
_QUESTION_MARK = re.compile(r"[?？؟](?!\w)")
_INTERROGATIVES = frozenset("how what where which who why".split())
_POLITE_ORDER = re.compile(r"\b(?:can|could|would|will) you\b", re.I)
# It goes on from what has just been said, which the agent knows better than any history does.
_SEQUEL = re.compile(r"^\W*(?:ok|okay|so|also|but|and|yes|no)\b|\b(?:you|your|this|these|those)\b", re.I)
_LOOKS_BACK = re.compile(r"\b(?:(?:did|was|were|had)(?:n['’]t)?|we|our|ever|happened|earlier|previously)\b", re.I)
# A word is rare if it is in at most a hundredth of the chunks, and next to weightless if it is in a tenth.
_RARE, _COMMON, _LEAST_WEIGHT = 0.01, 0.1, 0.05
_SMALLEST_SAMPLE = 1000  # Chunks. A smaller history is taken for the beginning of one so large.
_LATEST_HOLDERS, _CHUNKS_READ = 200, 6
_SHORTEST_QUESTION, _SHORTEST_TASK = 3, 6  # Words; for a task, apart from stop words.
_FOREIGN_SHARE = 0.55  # With no list of its stop words, another language must share more.
_SURE = 0.5  # The relevance at which a stored fact answers a question with no word in common.


class _Bar(NamedTuple):
    """What a passage must share with the prompt. A word that the history lacks weighs 1."""

    words: int
    rare_words: int
    weight: float
    share: float  # Of the weight of all the prompt's words.
    relevance: float  # As the ranking has it.


_ASKED_FACT = _Bar(words=1, rare_words=0, weight=0, share=0.5, relevance=0)
_TOUCHED_FACT = _Bar(words=2, rare_words=1, weight=0, share=0.5, relevance=0.4)
_ANSWER = _Bar(words=2, rare_words=0, weight=0.2, share=0.05, relevance=0.2)
_EARLIER_WORK = _Bar(words=4, rare_words=2, weight=2.3, share=0.21, relevance=0.5)


class _Word(NamedTuple):
    text: str
    weight: float
    is_known: bool
    is_rare: bool


class Prompt:
    def __init__(self, db: Database, text: str, conversations: Collection[int] = ()) -> None:
        """`conversations` are the rows of the one that it is typed in."""
        self._db, self._conversations = db, conversations
        opening = text[:_OPENING]
        words = _WORD.findall(keywords.spaced(opening))
        lowered = [it.lower() for it in words]
        self._is_english = any(len(it) > 2 and it in STOP_WORDS for it in lowered)
        self._words = _weighed(db, [it for it in words if it.lower() not in STOP_WORDS], is_english=self._is_english)
        is_order = _POLITE_ORDER.search(opening) and _INTERROGATIVES.isdisjoint(lowered)
        has_mark = bool(_QUESTION_MARK.search(opening)) and not is_order
        is_short = len(words) >= _SHORTEST_QUESTION and len(text) <= _LONGEST_QUESTION
        self._asks = is_short and (has_mark or lowered[0] in _INTERROGATIVES)
        # In the middle of a conversation, a question is about the work at hand unless it says otherwise.
        is_at_hand = bool(conversations) and self._is_english and not _LOOKS_BACK.search(opening)
        self.asks_of_the_past = is_short and has_mark and not (is_at_hand or _SEQUEL.search(opening))
        # A long one, such as a plan, brings its own background.
        self._lacks_background = len(self._words) >= _SHORTEST_TASK and len(text) <= _OPENING
        self.is_task = self._lacks_background and not self._asks

    def may_be_answered(self) -> bool:
        """Whether a search is worth its cost. This looks at all projects and scopes, and gives nothing away."""
        if self._is_open_question or self._is_met_among(Kind.MEMORY):
            return True
        kinds = [Kind.ASSISTANT, *[Kind.USER] * self.asks_of_the_past]
        return bool(self._bars(is_stated=False)) and self._is_met_among(*kinds)

    def is_met_by(self, passage: str, relevance: float, *, is_stated: bool) -> bool:
        """`is_stated` is for a rule, or a fact that somebody stored on purpose. Those need share less."""
        if is_stated and self._is_open_question and relevance >= _SURE:
            return True
        shared = [self._words[it] for it in self._words.keys() & keywords.terms(self._db, [passage])[0]]
        names = [it for it in self._words.values() if _IDENTIFIER.search(it.text)]
        if not shared or (self._asks and names and set(names).isdisjoint(shared)):
            return False
        if not is_stated:
            shared = [it for it in shared if it not in self._at_hand]
        weight = sum(it.weight for it in shared)
        share = weight / sum(it.weight for it in self._words.values())
        reached = len(shared), sum(it.is_rare for it in shared), weight, share, relevance
        is_enough = any(all(map(operator.ge, reached, bar)) for bar in self._bars(is_stated=is_stated))
        return is_enough and (self._is_english or share >= _FOREIGN_SHARE)

    @cached_property
    def _at_hand(self) -> set[_Word]:
        """The words that the agent has used in this conversation. They are about the present work, not earlier."""
        known = (it for it in self._words.values() if it.is_known and self._conversations)
        holders = ((it, holder) for it in known for holder in self._holders(it, Kind.ASSISTANT))
        return {word for word, holder in holders if holder.conversation in self._conversations}

    def _holders(self, word: _Word, *kinds: Kind) -> list[chunks.Holder]:
        return chunks.holding(self._db, [word.text.replace("_", "")], kinds, _LATEST_HOLDERS)

    @property
    def _is_open_question(self) -> bool:
        """Whether it may be answered in other words. To the model, all texts in another language are alike."""
        return self._asks and self._is_english and any(it.is_rare for it in self._words.values())

    def _is_met_among(self, *kinds: Kind) -> bool:
        """Reads only the few chunks that hold the most of its rare words."""
        weights: dict[int, float] = defaultdict(float)
        for word in self._words.values():
            if word.is_known and (word.is_rare or self._asks):
                for holder in self._holders(word, *kinds):
                    weights[holder.id] += word.weight
        best = sorted(weights, key=weights.__getitem__, reverse=True)[:_CHUNKS_READ]
        return any(self.is_met_by(chunks.text_of(self._db, it), 1, is_stated=Kind.MEMORY in kinds) for it in best)

    def _bars(self, *, is_stated: bool) -> list[_Bar]:
        """A bare order has none for a conclusion: what once followed it is no help with the next."""
        return [
            *[_ASKED_FACT if self._asks else _TOUCHED_FACT] * is_stated,
            *[_ANSWER] * self.asks_of_the_past,
            *[_EARLIER_WORK] * self._lacks_background,
        ]


def _weighed(db: Database, words: list[str], *, is_english: bool) -> dict[str, _Word]:
    """By their terms. One that the history lacks weighs most: that subject has never come up."""
    size, weighed = max(chunks.count(db), _SMALLEST_SAMPLE), {}
    for word, terms in zip(words, keywords.terms(db, words), strict=True):
        if (term := max(terms, key=len, default="")) and term not in weighed:
            holders = keywords.holders(db, term)
            rarity = max(1 - log(holders + 1) / log(size * _COMMON), _LEAST_WEIGHT)
            # Short words say less. In a language that is rare here, only that tells "por" from "servidor".
            length = len(word) / 5 if is_english else max(len(word) - 2, 1) / 6
            weight = rarity * (1 if word.isupper() else min(length, 1))
            weighed[term] = _Word(word, weight, holders > 0, holders <= size * _RARE)
    return weighed
