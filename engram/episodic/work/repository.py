"""What Engram asks git about a repository. A question that git can't answer gets an empty answer."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from engram.episodic.work import git

_MOST_COMMITS = 10_000
_LARGEST_FILE = 500_000  # Bytes.
_FILES_AT_ONCE = 50
_MOST_RENAMES = 5
_SECONDS_FOR_A_HISTORY = 20
_USUAL_DEFAULTS = "main", "master", "trunk", "develop"
_BRANCH_PLACES = "refs/heads/", "refs/remotes/origin/", "refs/remotes/upstream/"
_FORMAT = "--format=%x00%H %at %ct %P%n%B%x00"
_LOGGED = re.compile(r"\0([0-9a-f]{40,64}) (\d{1,11}) (\d{1,11}) ([0-9a-f ]*)\n([^\0]*)\0")
_CHANGED = re.compile(r"([0-9a-f]{40,64})\0|:\d+ \d+ (\w+) (\w+) \w+\0([^\0]+)\0")
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+).*\n((?:[^\t].*\n)*)\t", re.MULTILINE)
_OBJECT = re.compile(rb"(\w+) (?:blob (\d+)|missing)\n")


class LogEntry(NamedTuple):
    hash: str
    authored: float  # A rebase keeps it.
    time: float
    parents: list[str]
    message: str  # Not yet redacted.


class ChangedFile(NamedTuple):
    commit: str
    path: str
    before: str  # The hashes of its contents; all zeros where there was no file.
    after: str


class Blamed(NamedTuple):
    commit: str
    path: str  # As the file was called then.


def resolve(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The whole hash of each name that means a commit."""
    plain = [name for name in dict.fromkeys(names) if not re.search(r"[\s\0:^~]|@\{", name)]
    asked = (f"{name}^{{commit}} {name}" for name in plain)
    found = _text(git.run(folder, "cat-file", "--batch-check=%(objecttype) %(objectname) %(rest)", lines=asked))
    return {name: commit for commit, name in re.findall(r"(?m)^commit (\w+) (\S+)\n", found)}


def refs(branches: Iterable[str]) -> list[str]:
    """The names that the branches may have here and on the remotes."""
    return [place + branch for branch in branches for place in _BRANCH_PLACES]


def default_branch(folder: Path) -> str | None:
    remote_head = _text(git.run(folder, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")).strip()
    if remote_head:
        return remote_head.removeprefix("refs/remotes/origin/")
    existing = resolve(folder, refs(_USUAL_DEFAULTS))
    return next((branch for branch in _USUAL_DEFAULTS if existing.keys() & refs([branch])), None)


def is_shallow(folder: Path) -> bool:
    """If so, its first commits seem to have written all that came before them."""
    return git.run(folder, "rev-parse", "--is-shallow-repository") == b"true\n"


def log(folder: Path, tips: Iterable[str], *, since: float, without: Iterable[str] = ()) -> list[LogEntry]:
    """The latest commits that lead to `tips` and not to `without`. Both are whole hashes."""
    if not (wanted := list(tips)):
        return []
    limits = f"--max-count={_MOST_COMMITS}", f"--max-age={max(0, int(since))}"
    return _log(folder, limits, [*wanted, *(f"^{it}" for it in without)])


def commits(folder: Path, hashes: Sequence[str]) -> list[LogEntry]:
    return _log(folder, ["--no-walk=unsorted"], hashes) if hashes else []


def changed_files(folder: Path, hashes: Iterable[str]) -> Iterator[ChangedFile]:
    """A merge changes none, and a renamed file is one that went and one that came."""
    options = "--stdin", "-r", "-z", "--root", "--no-renames", "--no-abbrev", "--ignore-submodules"
    commit = ""
    listing = git.run(folder, "diff-tree", *options, lines=hashes, seconds=_SECONDS_FOR_A_HISTORY)
    for heading, before, after, path in _CHANGED.findall(_text(listing)):
        commit = heading or commit
        if path:
            yield ChangedFile(commit, path, before, after)


def added_lines(folder: Path, files: Sequence[ChangedFile]) -> Iterator[tuple[ChangedFile, list[str]]]:
    """The lines that each file gained. One that is large, or that a partial clone lacks, is left out."""
    asked = {blob for it in files for blob in (it.before, it.after) if blob.strip("0")}
    sizes = _OBJECT.findall(git.run(folder, "cat-file", "--batch-check", lines=asked)) if asked else []
    small = {blob.decode() for blob, size in sizes if size and int(size) <= _LARGEST_FILE}
    unreadable = asked - small
    # One commit's file after is the next one's before, so each is read once.
    readable = sorted((it for it in files if not {it.before, it.after} & unreadable), key=attrgetter("path"))
    for start in range(0, len(readable), _FILES_AT_ONCE):
        some = readable[start : start + _FILES_AT_ONCE]
        wanted = dict.fromkeys(blob for it in some for blob in (it.before, it.after) if blob in small)
        if len(contents := dict(_blobs(folder, wanted))) < len(wanted):
            return
        for it in some:
            before, after = map(Counter, _differing_lines(contents.get(it.before, b""), contents.get(it.after, b"")))
            yield it, [_text(line) for line, count in after.items() if count > before.get(line, 0)]


def _differing_lines(before: bytes, after: bytes) -> tuple[list[bytes], list[bytes]]:
    """Without the lines with which both begin and end, which are most."""
    lengths = range(1, min(len(before), len(after)) + 1)
    same_start = bisect(lengths, False, key=lambda length: not after.startswith(before[:length]))
    start = before.rfind(b"\n", 0, same_start) + 1
    same_end = bisect(lengths[: len(lengths) - start], False, key=lambda length: not after.endswith(before[-length:]))
    end = len(before[len(before) - same_end :].partition(b"\n")[2])
    return before[start : len(before) - end].splitlines(), after[start : len(after) - end].splitlines()


def lines_at(folder: Path, commit: str, path: str) -> list[str]:
    contents = [] if "\n" in path else [data for _, data in _blobs(folder, [f"{commit}:{path}"])]
    return _text(contents[0]).removesuffix("\n").split("\n") if contents else []


def former_paths(folder: Path, path: str, since: float) -> list[str]:
    options = "--follow", "--diff-filter=R", "--name-status", "-z", "--format=", f"--max-count={_MOST_RENAMES}"
    listing = _text(git.run(folder, "log", *options, f"--max-age={max(0, int(since))}", "HEAD", "--", path, seconds=1))
    return re.findall(r"R\d+\0([^\0]+)\0", listing)


def files_with(folder: Path, word: str) -> list[str]:
    """The working tree's text files that have it, but for ignored ones. `git grep` runs no filter."""
    options = "--untracked", "--no-recurse-submodules", "--no-textconv", "-I", "-F", "-w", "-l", "-z", "-f", "-"
    return _text(git.run(folder, "grep", *options, lines=[word], seconds=1)).split("\0")[:-1]


def blame(
    folder: Path, path: str, first: int, last: int, ignored: Sequence[str] = (), revision: str = "HEAD"
) -> dict[int, Blamed]:
    """Where the revision's lines come from, through renames, and past the ignored commits."""
    options = "--porcelain", f"-L{first},{last}", *(f"--ignore-rev={it}" for it in ignored)
    listing = git.run(folder, "blame", *options, revision, "--", path, seconds=3)
    names: dict[str, str] = {}
    found = {}
    for commit, number, about in (lines := _BLAMED.findall(_text(listing))):
        if name := re.search(r"(?m)^filename (.+)", about):
            names[commit] = name[1]
        found[int(number)] = Blamed(commit, names.get(commit, path))
    firsts = {commit for commit, _, about in lines if "\nboundary\n" in about}
    unknown = firsts if firsts and is_shallow(folder) else ()
    return {number: it for number, it in found.items() if it.commit not in unknown}


def _log(folder: Path, options: Sequence[str], revisions: Iterable[str]) -> list[LogEntry]:
    arguments = _FORMAT, *options, "--ignore-missing", "--stdin", "--"
    listing = _text(git.run(folder, "log", *arguments, lines=revisions, seconds=_SECONDS_FOR_A_HISTORY))
    return [
        LogEntry(commit, float(authored), float(time), parents.split(), message)
        for commit, authored, time, parents, message in _LOGGED.findall(listing)
    ]


def _blobs(folder: Path, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    output, position = git.run(folder, "cat-file", "--batch", lines=names), 0
    while (heading := _OBJECT.match(output, position)) and heading[2]:
        position = heading.end() + int(heading[2]) + 1
        yield heading[1].decode(), output[heading.end() : position - 1]


def _text(output: bytes) -> str:
    return output.decode(errors="replace")
