"""Finds the messages behind git's commits: by the hash that was printed, the subject, the pull request, the lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from engram.core.store import IN_LISTED, Database, listed
from engram.episodic.work import commit_messages, commits, edits, repository
from engram.episodic.work.ancestry import Ancestry
from engram.episodic.work.commits import Made
from engram.episodic.work.repository import ChangedFile, LogEntry

_HOUR = 3600
_CLOCKS_DIFFER = 60  # Seconds.
LONGEST_WAIT = 90 * 24 * _HOUR  # Between the work and the commit that holds it.
_LONGEST_WAIT_UNSEEN = 4 * _HOUR  # Where no lines show that the commit holds it.
_TELLING_LINES = 8  # So many are no chance, however much of the edit was rewritten.
_TELLING_WORDS = 4  # Of a subject. "Fix lint" is in every other squashed commit.
# A file's first few commits are read first: once its edits are found, the later ones need not be.
_ROUNDS = 0, 3, None


class _Edit(NamedTuple):
    message: int
    time: float
    added: frozenset[str]
    merged: float | None  # When a commit that is known to hold it reached the default branch.


def sources(db: Database, conversations: Sequence[int], folder: Path, history: Ancestry) -> dict[str, set[int]]:
    """For each commit that has any, the rows of those conversations' messages that went into it."""
    found: defaultdict[str, set[int]] = defaultdict(set)
    for commit, message in (
        *_by_name(commits.made_in(db, conversations), history),
        *_by_content(db, conversations, folder, history),
    ):
        found[commit].add(message)
    return found


def _by_name(made: list[Made], history: Ancestry) -> Iterator[tuple[str, int]]:
    named: defaultdict[tuple[str, str], list[Made]] = defaultdict(list)
    for it in made:
        if it.name:
            named[it.kind, it.name[: commits.SHORT_HASH]].append(it)
        if it.kind == "commit" and it.text:
            named["subject", commit_messages.title(it.text)].append(it)
    for entry in history.commits:
        printed = named.get(("commit", entry.hash[: commits.SHORT_HASH]), ())
        found = [it for it in printed if entry.hash.startswith(it.name or "")]
        # A rebase keeps the subject and the author's time.
        alike = named.get(("subject", commit_messages.title(entry.message)), [])
        found += (
            found[:1]
            or sorted(
                (it for it in alike if abs(it.time - entry.authored) < _HOUR),
                key=lambda it: abs(it.time - entry.authored),
            )[:1]
        )
        number = history.pull_requests.get(entry.hash)
        if number and number == commit_messages.pull_request(entry.message):
            found += named.get(("pull_request", str(number)), ())
        if len(entry.parents) == 1:
            found += _squashed(entry, named, is_pull_request=bool(commit_messages.pull_request(entry.message)))
        yield from ((entry.hash, it.message) for it in found)


def _squashed(entry: LogEntry, named: dict[tuple[str, str], list[Made]], *, is_pull_request: bool) -> Iterator[Made]:
    """The latest commit with each of the subjects that it lists. A pull request of one commit takes that one's."""
    own = [commit_messages.title(entry.message)] if is_pull_request else []
    for subject in *own, *commit_messages.squashed_subjects(entry.message):
        if len(subject.split()) >= _TELLING_WORDS:
            yield from [it for it in named.get(("subject", subject), ()) if _is_before(it.time, entry)][-1:]


def _by_content(
    db: Database, conversations: Sequence[int], folder: Path, history: Ancestry
) -> Iterator[tuple[str, int]]:
    entries = {
        it.hash: it
        for it in history.commits
        if len(it.parents) == 1 or not (it.parents or repository.is_shallow(folder))
    }
    changed = list(repository.changed_files(folder, entries))
    edited = _edits(db, conversations, {it.path for it in changed})
    holders: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def awaiting(file: ChangedFile) -> list[_Edit]:
        entry = entries[file.commit]
        earlier = (it for it in edited[file.path] if _is_before(it.time, entry))
        return [it for it in earlier if not _was_committed(it, holders[it.message, file.path], entry, history)]

    by_path = defaultdict(list)
    for file in changed:
        if any(_is_before(it.time, entries[file.commit]) for it in edited.get(file.path, ())):
            by_path[file.path].append(file)
    for start, stop in pairwise(_ROUNDS):
        some = [it for files in by_path.values() for it in files[start:stop] if awaiting(it)]
        added = {it: set(edits.hashes("\n".join(lines)).split()) for it, lines in repository.added_lines(folder, some)}
        for file in some:
            for edit in awaiting(file):
                if _holds(entries[file.commit], added.get(file), edit):
                    holders[edit.message, file.path].append(file.commit)
                    yield file.commit, edit.message


def _is_before(time: float, entry: LogEntry) -> bool:
    return -_CLOCKS_DIFFER <= entry.time - time <= LONGEST_WAIT


def _holds(entry: LogEntry, added: set[str] | None, edit: _Edit) -> bool:
    if added is None or not edit.added:
        return 0 <= entry.time - int(edit.time) < _LONGEST_WAIT_UNSEEN
    return len(edit.added & added) >= min(len(edit.added) / 2, _TELLING_LINES)


def _was_committed(edit: _Edit, holders: list[str], entry: LogEntry, history: Ancestry) -> bool:
    """A commit that adds the same lines on top of those is other work. One that takes their place is not."""
    return (edit.merged is not None and edit.merged < entry.time) or any(
        history.follows(entry.hash, it) for it in holders
    )


def _edits(db: Database, conversations: Sequence[int], paths: set[str]) -> dict[str, list[_Edit]]:
    sql = f"""
        SELECT repo_path, m.id, m.time, added, (
            SELECT min(merged) FROM commit_sources s JOIN commits USING (hash)
            WHERE s.message = m.id AND commits.conversation = m.conversation)
        FROM touched_files t CROSS JOIN messages m ON m.id = t.message
        WHERE repo_path {IN_LISTED} AND changed AND NOT failed AND +m.conversation {IN_LISTED}"""
    found = defaultdict(list)
    for path, message, time, added, merged in db.execute(sql, (listed(paths), listed(conversations))):
        found[path].append(_Edit(message, time, frozenset(added.split()), merged))
    return found
