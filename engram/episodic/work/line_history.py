"""Blame for conversations: git says which commit a line comes from, and the edits' hashes say who wrote it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path, PurePath

from engram.core.store import IN_LISTED, column, listed, scalar
from engram.episodic import projects
from engram.episodic.work import commit_matching, commit_messages, edits, repository
from engram.episodic.work.ancestry import Ancestry
from engram.episodic.work.commits import Commit
from engram.episodic.work.file_history import Edit, History, Work, grouped
from engram.episodic.work.repository import Blamed

_NEIGHBOURS = 4  # Lines on either side. They tell apart the edits that added the same line.
_MOST_COMMITS = 12
_MOST_ALIKE = 20
_MOST_UNSURE = 2
_TELLING_LINES = 5
_MOST_REFORMATTINGS = 2
_MOST_LOOKS_BACK = 3
_ALIKE = 0.7  # The share of its characters that a line keeps in a small change.
_LONG_LINE = 25  # Characters. A shorter one turns up in other files by chance.
_NOT_A_WORD = re.compile(r"\W+")


@dataclass
class File:
    checkout: Path
    path: str  # Relative to it.
    lines: list[str]
    revision: str = "HEAD"  # That the lines are of, or are uncommitted changes to.


@dataclass
class Blame:
    work: list[Work] = field(default_factory=list)  # The best first.
    unexplained: list[Commit] = field(default_factory=list)  # No stored conversation is behind these.
    paths: set[str] = field(default_factory=set)  # The names that the file has had.


def of(history: History, file: File, first: int, last: int) -> Blame:
    """`history.project` is the checkout's, or -1. A project whose folders are gone may be this one too."""
    return _Search(history, file, range(first, last + 1)).result()


def edits_of(history: History, checkout: Path, path: str) -> list[Edit]:
    """The file's, through renames. Those of a project whose folders are gone count if the file has their lines."""
    unplaced = projects.without_checkout(history.db)
    sql = f"SELECT min(started) FROM conversations WHERE project = ? OR project {IN_LISTED}"
    start = scalar(history.db, sql, history.project, listed(unplaced))
    former = repository.former_paths(checkout, path, start) if start is not None else []
    found = replace(history, project=None).edits_of([path, *former])
    gone = {it.project for it in found} & {*unplaced}
    lines = set(map(edits.line_hash, repository.lines_at(checkout, "HEAD", path))) if gone else set()
    shared = {(it.project, line) for it in found if it.project in gone for line in lines.intersection(it.added.split())}
    counts = Counter(project for project, _ in shared)
    return [it for it in found if it.project == history.project or counts[it.project] >= _TELLING_LINES]


class _Search:
    def __init__(self, history: History, file: File, numbers: range, looks_back: int = _MOST_LOOKS_BACK) -> None:
        self._looks_back = looks_back
        self._own, self._file, self._numbers = history, file, numbers
        self._history = replace(history, project=None)
        self._projects = {history.project, *projects.without_checkout(history.db)}
        self._blamed = _blame(file, numbers)
        self._paths = {file.path, *(it.path for it in self._blamed.values())}
        self._edits = self._ours(self._history.edits_of(self._paths))
        self._commits: dict[str, Commit | None] = {}

    def result(self) -> Blame:
        found: dict[int, Work] = {}
        unexplained = {}
        for blamed, numbers in self._by_commit():
            works, commit = self._explain(blamed, numbers)
            if commit and not (works and (commit.sources or works[0].match == "line")):
                unexplained[commit.hash] = commit
            if all(it.caveat == "other_files" for it in works):
                works += self._before_small_change(numbers)
            for work in works:
                _merge(found, work)
        # Among several lines, those that an edit shows count for more than a share in a commit.
        is_range = len(self._numbers) > 1
        ordered = sorted(found.values(), key=lambda it: (is_range and it.caveat == "other_files", -len(it.lines)))
        return Blame(ordered, list(unexplained.values()), self._paths)

    def _by_commit(self) -> list[tuple[Blamed | None, list[int]]]:
        groups: defaultdict[Blamed | None, list[int]] = defaultdict(list)
        for number in self._numbers:
            groups[self._blamed.get(number)].append(number)
        return sorted(groups.items(), key=lambda it: -len(it[1]))[:_MOST_COMMITS]

    def _explain(self, blamed: Blamed | None, numbers: list[int], depth: int = 0) -> tuple[list[Work], Commit | None]:
        """For lines of one commit, or of none."""
        commit = self._commit(blamed.commit) if blamed else None
        writers = self._writers(self._edits, numbers, commit)
        if not commit:
            return writers or self._writers_elsewhere(numbers, None), None
        if scripted := self._by_shell(commit, numbers, writers):
            rest = [it for it in numbers if not any(it in work.lines for work in scripted)]
            return [*scripted, *(self._explain(blamed, rest, depth)[0] if rest else ())], commit
        if any(work.commits for work in writers):
            return writers, commit
        near, far = self._in_commit(commit, numbers)
        if near or writers:  # An edit that moves a line, or indents it, doesn't add it.
            return [*near, *writers], commit
        if depth < _MOST_REFORMATTINGS and (earlier := self._before_reformatting(numbers)):
            works, origin = self._explain(earlier, numbers, depth + 1)
            return works or far, origin
        return self._writers_elsewhere(numbers, commit) + far, commit

    def _writers(self, candidates: Sequence[Edit], numbers: list[int], commit: Commit | None) -> list[Work]:
        """For each line, the edit that most likely wrote it. What came after its commit only repeated it."""
        hashes = {it: set(it.added.split()) for it in candidates if not commit or int(it.time) <= commit.time + 60}
        written: defaultdict[Edit, list[int]] = defaultdict(list)
        for number in numbers:
            own, around = self._hashes(number)
            ranks = {
                it: (bool(commit and it.call in commit.sources), len(added & around), -it.time if commit else it.time)
                for it, added in hashes.items()
                if own in added
            }
            best = max(ranks, key=ranks.__getitem__, default=None)
            if not best:
                continue
            is_in_commit, neighbours, _ = ranks[best]
            is_whole = neighbours > 0 and neighbours + 1 == len(hashes[best])
            if is_in_commit or neighbours > 1 or is_whole or self._is_telling(best, number):
                written[best].append(number)
        works = grouped(sorted(written, key=lambda it: it.time), "line")
        for work in works:
            work.lines = sorted(number for it in work.edits for number in written[it])
            work.caveat = None if any(it.path == self._file.path for it in work.edits) else "moved"
            work.commits = [commit] if commit and any(it.call in commit.sources for it in work.edits) else []
        return works

    def _by_shell(self, commit: Commit, numbers: list[int], writers: list[Work]) -> list[Work]:
        """No hash shows what a command wrote, and whoever writes the whole file next seems to have added it."""
        shown = {number for work in writers if not any(it.is_whole for it in work.edits) for number in work.lines}
        letters = {it: _NOT_A_WORD.sub("", self._file.lines[it - 1]) for it in numbers if it not in shown}
        sought = {number: it for number, it in letters.items() if len(it) >= _LONG_LINE}
        written: dict[int, Edit] = {}
        for edit, text in self._own.unrecorded_edits(self._file.path, commit.time) if sought else ():
            held = _NOT_A_WORD.sub("", text)
            knowing = [it for it in writers if it.conversation == edit.conversation or it.edits[0].time < edit.time]
            for number, words in sought.items():
                if words in held and not any(number in it.lines for it in knowing):
                    written.setdefault(number, edit)
        works = grouped(sorted({*written.values()}), "line")
        for work in works:
            work.lines = sorted(number for number, it in written.items() if it in work.edits)
            work.commits, work.caveat = [commit], "shell"
        return works

    def _is_telling(self, edit: Edit, number: int) -> bool:
        """Whether the line alone shows that the edit wrote it."""
        line = self._file.lines[number - 1].strip()
        is_here = edit.project == self._own.project and edit.path in self._paths
        return is_here and sum(it.strip() == line for it in self._file.lines) == 1

    def _writers_elsewhere(self, numbers: list[int], commit: Commit | None) -> list[Work]:
        """The code may have been moved here from another file."""
        longest = max((self._file.lines[it - 1].strip() for it in numbers), key=len)
        own = edits.line_hash(longest) if len(longest) >= _LONG_LINE else None
        found = [it for it in self._ours(self._history.edits_adding(own)) if not it.is_outside] if own else []
        return self._writers(found, numbers, commit)

    def _in_commit(self, commit: Commit, numbers: list[int]) -> tuple[list[Work], list[Work]]:
        """The conversations behind it: those that wrote the lines around these, and the others."""
        around = {it for number in numbers for it in self._hashes(number)[1]}
        works, nearness = self._history.behind([commit]), {}
        for work in works:
            here = [it for it in work.edits if it.path in self._paths]
            near = [it for it in here if around.intersection(it.added.split())]
            work.edits, work.lines = near or here or self._nearest(work.edits), numbers
            work.caveat = "unseen" if here else "other_files"
            nearness[work.conversation] = len(around & {line for it in near for line in it.added.split()}), bool(here)
        works.sort(key=lambda it: nearness[it.conversation], reverse=True)
        count = sum(bool(lines) for lines, _ in nearness.values())
        return works[:count], works[count : max(count, _MOST_UNSURE)]

    def _nearest(self, some: list[Edit]) -> list[Edit]:
        """Those whose paths share the most folders with the file's."""
        shared = [len({*PurePath(it.path).parents} & {*PurePath(self._file.path).parents}) for it in some]
        return [it for it, length in zip(some, shared, strict=True) if length == max(shared)]

    def _before_reformatting(self, numbers: list[int]) -> Blamed | None:
        """Where the line comes from, if its commit only wrapped it, or changed its quotes or its punctuation."""
        file, number = self._file, max(numbers, key=lambda it: len(self._file.lines[it - 1].strip()))
        blamed, words = self._blamed[number], _NOT_A_WORD.sub("", file.lines[number - 1])
        before, after = (
            _NOT_A_WORD.sub("", "".join(repository.lines_at(file.checkout, commit, blamed.path))).count(words)
            for commit in (f"{blamed.commit}^", blamed.commit)
        )
        if not (words and 0 < after <= before):
            return None
        earlier = _blame(file, range(number, number + 1), [*self._commits]).get(number)
        if not earlier or earlier.commit in self._commits:
            return None
        self._blamed[number] = earlier
        self._paths.add(earlier.path)
        return earlier

    def _before_small_change(self, numbers: list[int]) -> list[Work]:
        """Who wrote the longest of the lines as it was, before a change that no conversation explains."""
        file, number = self._file, max(numbers, key=lambda it: len(self._file.lines[it - 1].strip()))
        if not (self._looks_back and self._edits):
            return []
        self._looks_back -= 1
        blamed = self._blamed.get(number)
        path, revision = (blamed.path, f"{blamed.commit}^") if blamed else (file.path, file.revision)
        before = File(file.checkout, path, repository.lines_at(file.checkout, revision, path), revision)
        after = repository.lines_at(file.checkout, blamed.commit, path) if blamed else file.lines
        if not (earlier := _earlier_form(file.lines, number, before.lines, after)):
            return []
        found = _Search(self._own, before, range(earlier, earlier + 1), self._looks_back).result()
        return [replace(it, lines=[number], caveat="earlier") for it in found.work if it.match == "line"]

    def _commit(self, name: str) -> Commit | None:
        if name not in self._commits:
            known = (it for it in self._own.commits_called(name) if it.hash == name)
            self._commits[name] = next(known, None) or read_commit(self._own, self._file.checkout, name)
        return self._commits[name]

    def _hashes(self, number: int) -> tuple[str | None, set[str | None]]:
        """The line's, and its neighbours'."""
        lines = self._file.lines
        own = edits.line_hash(lines[number - 1])
        return own, set(map(edits.line_hash, _around(lines, number - 1))) - {own}

    def _ours(self, found: list[Edit]) -> list[Edit]:
        return [it for it in found if it.project in self._projects]


def read_commit(history: History, checkout: Path, name: str) -> Commit | None:
    """One that no sync has linked, with what the conversations of its time have in it."""
    among = {history.project, *projects.without_checkout(history.db)}
    for entry in repository.commits(checkout, [name]):
        sql = "SELECT id, project FROM conversations WHERE started <= ?1 + 60 AND ended > ?1 - ?2"
        recent = history.db.execute(sql, (entry.time, commit_matching.LONGEST_WAIT))
        rows = replace(history, project=None).readable(row for row, project in recent if project in among)
        found = commit_matching.sources(history.db, rows, checkout, Ancestry([entry], [entry.hash])) if rows else {}
        sources = found.get(entry.hash, set())
        sql = f"SELECT DISTINCT conversation FROM messages WHERE id {IN_LISTED}"
        return Commit(
            entry.hash,
            entry.time,
            commit_messages.cleaned(entry.message),
            commit_messages.pull_request(entry.message),
            conversations=set(column(history.db, sql, listed(sources))),
            sources=sources,
        )
    return None


def _blame(file: File, numbers: range, ignored: Sequence[str] = ()) -> dict[int, Blamed]:
    """By the lines' numbers on disk. One that is not committed is left out."""
    committed = repository.lines_at(file.checkout, file.revision, file.path)
    at_head = dict(_same_lines(file.lines, committed, numbers))
    if not at_head:
        return {}
    first, last = min(at_head.values()), max(at_head.values())
    blamed = repository.blame(file.checkout, file.path, first, last, ignored, file.revision)
    return {number: blamed[it] for number, it in at_head.items() if it in blamed}


def _same_lines(now: list[str], before: list[str], numbers: range) -> Iterator[tuple[int, int]]:
    """Each line's number now and before. Of several that are alike, it is the one with the most like neighbours."""
    now, before = ([line.strip() for line in lines] for lines in (now, before))
    places = defaultdict(list)
    for place, line in enumerate(before):
        places[line].append(place)
    for number in numbers:
        own = number - 1
        nearest = sorted(places[now[own]], key=lambda it: abs(it - own))[:_MOST_ALIKE]
        likeness = [len(set(_around(now, own)) & set(_around(before, it))) for it in nearest]
        if nearest and (max(likeness) > 1 or len(now) == len(before)):
            yield number, nearest[likeness.index(max(likeness))] + 1


def _earlier_form(now: list[str], number: int, before: list[str], after: list[str]) -> int | None:
    """The number of a line that a change took away, which was much like this one and had some of its neighbours."""
    now, before, after = ([line.strip() for line in lines] for lines in (now, before, after))
    removed, around = Counter(before) - Counter(after), set(filter(edits.line_hash, _around(now, number - 1)))
    shared = {place: len(around & {*_around(before, place)}) for place, line in enumerate(before) if line in removed}
    nearest = sorted(filter(shared.get, shared), key=lambda it: -shared[it])[:_MOST_ALIKE]
    likeness = {it: SequenceMatcher(None, before[it][:300], now[number - 1][:300], False).ratio() for it in nearest}
    alike = [it for it in nearest if likeness[it] >= _ALIKE]
    return max(alike, key=lambda it: (likeness[it], shared[it])) + 1 if alike else None


def _around(lines: list[str], place: int) -> list[str]:
    return lines[max(0, place - _NEIGHBOURS) : place + 1 + _NEIGHBOURS]


def _merge(found: dict[int, Work], work: Work) -> None:
    known = found.setdefault(work.conversation, work)
    if known.caveat == "other_files" != work.caveat:
        found[work.conversation] = work
    elif known is not work and (work.caveat != "other_files" or known.caveat == "other_files"):
        known.caveat = known.caveat and work.caveat and (work if work.match == "line" else known).caveat
        known.match = "line" if work.match == "line" else known.match
        known.edits = sorted({*known.edits, *work.edits}, key=lambda it: it.time)
        known.commits += [it for it in work.commits if it not in known.commits]
        known.lines = sorted({*known.lines, *work.lines})
