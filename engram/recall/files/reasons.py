"""Why a file is suggested, in words."""

from collections.abc import Callable, Mapping

import numpy as np

from engram.core import times
from engram.core.store import Database
from engram.episodic import conversations
from engram.recall import excerpts
from engram.recall.files.signals import Evidence

_LONGEST_TITLE = 70
_USUALLY = 0.35  # Of the signal `changes_with`.
_NO_TIE = "A guess: nothing specific ties it to the request."


def of(db: Database, evidence: Evidence, weights: Mapping[str, float], file: int) -> str:
    """What ties the file to the request most strongly, and how often and lately it has changed."""
    signals = evidence.signals
    strongest = sorted(_TIES, key=lambda name: weights[name] * signals[name][file], reverse=True)
    # These two are the plainest to a reader.
    plainest = ["namesake"] + ["changes_with"] * bool(signals["changes_with"][file] >= _USUALLY)
    ties = (_TIES[name](db, evidence, file) for name in plainest + strongest if signals[name][file])
    count, touches = int(evidence.times_changed[file]), evidence.touches
    last = f"{times.local(touches.time[touches.changed & (touches.file == file)].max()):%Y-%m-%d}"
    history = f"Changed in {count} conversations, last on {last}." if count > 1 else f"Changed on {last}."
    return f"{next(filter(None, ties), _NO_TIE)} {history}"


def _namesake(db: Database, evidence: Evidence, file: int) -> str:
    return (
        f"{'A test for' if evidence.names.tests_a_named_file[file] else 'Named like'} {evidence.names.namesakes[file]}."
    )


def _changes_with(db: Database, evidence: Evidence, file: int) -> str:
    together, counts = evidence.changed_with(file) * evidence.names.named, evidence.times_changed
    named = int(np.argmax(together / np.sqrt(counts + 1)))
    return f"Changed with {evidence.touches.paths[named]} {together[named]:.0f} of {counts[named]:.0f} times."


def _path_words(db: Database, evidence: Evidence, file: int) -> str | None:
    return f"Its path has {_quoted(words)}." if (words := evidence.names.shared_words(file)) else None


def _edit_words(db: Database, evidence: Evidence, file: int) -> str | None:
    scores, path = evidence.in_edits[:, file] * evidence.is_distinctive, evidence.touches.paths[file].lower()
    held = (evidence.words[it] for it in np.argsort(-scores) if scores[it])
    beyond_path = [it for it in held if it.lower() not in path]  # Every edit holds its file's path.
    return f"Its edits mention {_quoted(beyond_path)}." if beyond_path else None


def _similar_work(db: Database, evidence: Evidence, file: int) -> str | None:
    changers = evidence.changes[0][evidence.changes[1] == file]
    best = changers[evidence.similarity[changers].argmax()]
    if evidence.similarity[best] < 0.5:  # The similar conversations only read it.
        return None
    if not evidence.in_conversations[evidence.is_distinctive, best].any():
        return None
    row = int(evidence.conversations[best])
    return f'Part of "{excerpts.around(conversations.conversations(db, [row])[row].title, 0, _LONGEST_TITLE)}".'


def _quoted(words: list[str]) -> str:
    return ", ".join(f'"{it}"' for it in list(dict.fromkeys(words))[:3])


_TIES: dict[str, Callable[[Database, Evidence, int], str | None]] = {
    "namesake": _namesake,
    "changes_with": _changes_with,
    "name_words": _path_words,
    "path_words": _path_words,
    "edit_words": _edit_words,
    "similar_work": _similar_work,
}
