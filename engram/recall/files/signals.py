"""The evidence that a request will need each of the files that its project has changed before."""

from collections import Counter
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engram.core.index import Index, keywords
from engram.core.index.chunks import Kind
from engram.core.index.keywords import STOP_WORDS
from engram.core.store import Database
from engram.recall.files.names import Names, is_common
from engram.recall.files.touches import Touches
from engram.recall.query.words import WORD

Values = NDArray[np.float64]
Indexes = NDArray[np.intp]

_MOST_CHARACTERS = 20_000
_MOST_TERMS = 24
_SATURATION, _LENGTH_PENALTY = 1.2, 0.75  # BM25's k1 and b.
_DAY = 86_400


class Evidence:
    """Files are numbered as in `touches.paths`, and conversations as in `conversations`."""

    def __init__(self, db: Database, index: Index, touches: Touches, request: str, now: float) -> None:
        request = request[:_MOST_CHARACTERS]
        self.touches, self.now = touches, now
        self.names = Names(request, touches.paths)
        self.conversations, self._conversation = np.unique(touches.conversation, return_inverse=True)
        # Each pair of a conversation and a file once, in two arrays.
        self.changes, self._reads = self._pairs(touches.changed), self._pairs(~touches.changed)
        self.words, weights, holders = _telling_words(db, request)
        chunks = index.catalogue.rows(db)
        # These two have a row for each word.
        self.in_conversations = self._in_conversations(chunks, holders, weights)
        self.in_edits = self._in_edits(chunks, holders, weights)
        self.similarity = _scaled(self.in_conversations.sum(axis=0))

    @cached_property
    def signals(self) -> dict[str, Values]:
        """Each has a value for each file."""
        return {
            "edit_words": _scaled(self.in_edits.sum(axis=0), doubt=2),
            "similar_work": self._similar_work() * len(self.words) / (len(self.words) + 4),
            "name_words": self.names.in_name(),
            "path_words": _scaled(self.names.in_path(), doubt=1),
            "namesake": np.array([it is not None for it in self.names.namesakes], float),
            "test_of_named": np.array(self.names.tests_a_named_file, float),
            "changes_with": self._changes_with(),
            "recency": self._recency(),
        }

    @cached_property
    def times_changed(self) -> Values:
        """By how many conversations."""
        return self._by_file(self.changes, np.ones(len(self.conversations)))

    @cached_property
    def is_distinctive(self) -> NDArray[np.bool_]:
        """For each word."""
        holders = np.count_nonzero(self.in_conversations, axis=1).tolist()
        return np.array([not is_common(it, len(self.conversations)) for it in holders], np.bool_)

    def changed_with(self, file: int) -> Values:
        """For each file, how many conversations changed both it and this one."""
        conversation, files = self.changes
        return self._by_file(self.changes, np.bincount(conversation[files == file], minlength=len(self.conversations)))

    def _changes_with(self) -> Values:
        """The highest cosine with a named file, over the conversations that changed them."""
        counts, best = self.times_changed + 1, np.zeros(len(self.touches.paths))
        for file in np.flatnonzero(self.names.named).tolist():
            best = np.maximum(best, self.changed_with(file) / np.sqrt(counts[file] * counts))
        return best

    def _similar_work(self) -> Values:
        """The few most similar conversations vote for what they changed and read."""
        votes = self.similarity**4
        return np.sqrt(
            (self._by_file(self.changes, votes) + self._by_file(self._reads, votes)) / (2 * votes.sum() or 1)
        )

    def _recency(self) -> Values:
        """A power law, so that it suits any pace of work. A sweeping change says less of each of its files."""
        ended = np.zeros(len(self.conversations))
        np.maximum.at(ended, self._conversation, self.touches.time)
        sizes = np.bincount(self.changes[0], minlength=len(ended)).clip(1)
        return np.log(_scaled(self._by_file(self.changes, 1 / ((self.now - ended) / _DAY + 0.1) / np.sqrt(sizes))))

    def _in_conversations(self, chunks: NDArray[np.void], holders: list[Indexes], weights: Values) -> Values:
        """BM25 over what was said in each conversation."""
        count = len(self.conversations)
        numbers = np.full(max(chunks["conversation"].max(), self.conversations.max()) + 1, count)
        numbers[self.conversations] = np.arange(count)
        is_said = (chunks["kind"] <= Kind.ASSISTANT) & (chunks["time"] <= self.now)
        owners = np.where(is_said, numbers[chunks["conversation"]], count)
        counts = [np.bincount(owners[it], minlength=count + 1)[:count] for it in holders]
        return _bm25(counts, np.bincount(owners, chunks["length"], count + 1)[:count], weights)

    def _in_edits(self, chunks: NDArray[np.void], holders: list[Indexes], weights: Values) -> Values:
        """BM25 over each file's edits, each with what the assistant said just before it."""
        edits, files = self.touches.message[self.touches.changed], self.touches.file[self.touches.changed]
        calls, call_of_edit = np.unique(edits, return_inverse=True)
        numbers = np.full(max(chunks["owner"].max(), calls.max()) + 2, len(calls))
        numbers[calls] = np.arange(len(calls))
        owners = numbers[chunks["owner"] + (chunks["kind"] == Kind.ASSISTANT)]
        # Conversations that are recorded side by side have their rows mixed. A memory has no conversation.
        conversations = np.full(len(calls) + 1, -1)
        is_call = chunks["kind"] == Kind.TOOL
        conversations[owners[is_call]] = chunks["conversation"][is_call]
        owners[chunks["conversation"] != conversations[owners]] = len(calls)

        def by_file(its_owners: Indexes, amounts: Values | None = None) -> Values:
            by_call = np.bincount(its_owners, amounts, len(calls) + 1)
            return np.bincount(files, by_call[call_of_edit], len(self.touches.paths)).astype(float)

        return _bm25([by_file(owners[it]) for it in holders], by_file(owners, chunks["length"]), weights)

    def _pairs(self, chosen: NDArray[np.bool_]) -> tuple[Indexes, Indexes]:
        count = len(self.touches.paths)
        return np.divmod(np.unique(self._conversation[chosen] * count + self.touches.file[chosen]), count)

    def _by_file(self, pairs: tuple[Indexes, Indexes], of_conversations: Values | Indexes) -> Values:
        return np.bincount(pairs[1], of_conversations[pairs[0]], len(self.touches.paths)).astype(float)


def _telling_words(db: Database, request: str) -> tuple[list[str], Values, list[Indexes]]:
    """The words that the request uses most, their weights, and for each the chunk of its every occurrence."""
    words = Counter(it for it in WORD.findall(request) if len(it) > 1 and it.lower() not in STOP_WORDS)
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for word, terms in zip(words, keywords.terms(db, list(words)), strict=True):
        for term in terms:
            counts[term] += words[word]
            spellings.setdefault(term, word)
    chosen = dict(counts.most_common(_MOST_TERMS))
    holders = [keywords.occurrences(db, it) // keywords.PLACES - 1 for it in chosen]
    return [spellings[it] for it in chosen], 1 + np.log(list(chosen.values())), holders


def _bm25(rows: list[Values] | list[Indexes], lengths: Values | Indexes, weights: Values) -> Values:
    """From how often each document holds each term, the same table of scores."""
    counts = np.reshape(rows, (len(rows), len(lengths)))
    holders = np.count_nonzero(counts, axis=1)
    rarity = np.log1p((len(lengths) - holders + 0.5) / (holders + 0.5))
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths / (lengths.mean() or 1))
    return np.asarray((weights * rarity)[:, None] * counts / (counts + damping))


def _scaled(values: Values, doubt: float = 0) -> Values:
    """As shares of the highest. `doubt` keeps the best of a few poor matches from counting as a good one."""
    return values / (values.max() + doubt or 1)
