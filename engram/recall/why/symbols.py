"""Which edits changed a symbol. A call's stored text is clipped, and holds unchanged lines too: the hashes decide."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PurePath

from engram.core.errors import InvalidInput
from engram.episodic.work import edits, repository
from engram.episodic.work.file_history import Edit, History, Work, grouped
from engram.episodic.work.line_history import File
from engram.graph.code import structure
from engram.recall.why.changes import indent

_NAME = re.compile(r"[\w$][\w$.:-]{2,}")
_MOST_FILES = 12
_MOST_PARSED = 3


@dataclass
class Checkout:
    folder: Path
    project: int | None
    read: Callable[[str], list[str] | None]  # A file's lines. None if it is there, but not for the caller to read.


def files_with(history: History, checkout: Checkout, name: str) -> list[File]:
    """The most edited first."""
    paths = repository.files_with(checkout.folder, name) if _NAME.fullmatch(name) else []
    counts = Counter(it.path for it in replace(history, project=checkout.project or -1).edits_of(paths))
    paths.sort(key=lambda it: -counts[it])
    files = (File(checkout.folder, it, checkout.read(it) or []) for it in paths[:_MOST_FILES])
    return [it for it in files if _numbers(it, name)]


def main_place(files: list[File], name: str) -> tuple[File, int]:
    """Most likely its definition: the outermost line with it that opens a block."""
    places = [(it, number) for it in files for number in _numbers(it, name)]

    def rank(place: tuple[File, int]) -> tuple[bool, int]:
        line, following = [*place[0].lines[place[1] - 1 : place[1] + 1], ""][:2]
        return indent(following) <= indent(line), indent(line)

    return min(places, key=rank)


def work_on(history: History, name: str, checkout: Checkout | None, files: list[File]) -> list[Work]:
    """First those whose lines are still there, then those whose lines are gone, then those that only had it nearby."""
    own = replace(history, project=(checkout and checkout.project) or -1)
    parsed = [it for it in files if _opens_a_block(it, name)][:_MOST_PARSED]
    changed = {edit for it in files for edit in _writers(own, it, name, is_parsed=it in parsed)}
    present = {edits.line_hash(it.lines[number - 1]) for it in files for number in _numbers(it, name)}
    holding = [it for it in history.edits_holding(name) if it not in changed]
    texts = history.inputs(it.call for it in holding)
    # A name that the checkout has is meant as it is spelt there. Other words are looked for as a search would.
    word = _as_a_word(name) if files else re.compile(re.escape(name), re.I)
    gone, nearby, outside = set[Edit](), set[Edit](), set[Edit]()
    for edit in holding:
        lines = list(filter(word.search, texts[edit.call].split("\n")[1:]))
        added = set(map(edits.line_hash, lines)) & set(edit.added.split())
        if edit.is_outside:
            outside.add(edit)
        elif added and checkout and edit.project == checkout.project and not added & present:
            now = checkout.read(edit.path)
            (gone if now is not None and added.isdisjoint(map(edits.line_hash, now)) else changed).add(edit)
        elif lines and edit.added and not added and "[…]" not in "".join(lines):
            nearby.add(edit)
        elif lines or not files:
            changed.add(edit)

    live = {it.conversation for it in changed}
    wrote = grouped(_in_order(changed | gone), "symbol")
    for work in wrote:
        work.caveat = None if work.conversation in live else "gone"
    wrote.sort(key=lambda it: bool(it.caveat))
    known = {it.conversation for it in wrote}
    named = [replace(it, caveat="nearby") for it in grouped(_in_order(nearby), "named") if it.conversation not in known]
    if wrote or named or files:
        return wrote + named
    return [replace(it, caveat="outside") for it in grouped(_in_order(outside), "named")]


def _writers(history: History, file: File, name: str, *, is_parsed: bool) -> list[Edit]:
    """The edits that added a line with the name, or one that only its definition has."""
    hashes = list(map(edits.line_hash, file.lines))
    wanted = {hashes[it - 1] for it in _numbers(file, name)}
    with suppress(InvalidInput):
        for it in structure.symbols(PurePath(file.path), file.lines) if is_parsed else ():
            if it.name == name:
                wanted |= {*hashes[it.start - 1 : it.end]} - {*hashes[: it.start - 1], *hashes[it.end :]}
    found, unwritten = [], set(wanted)
    for edit in history.edits_of([file.path]):
        # To write a whole file again repeats its lines.
        if added := (unwritten if edit.is_whole else wanted).intersection(edit.added.split()):
            found.append(edit)
            unwritten -= added
    return found


def _numbers(file: File, name: str) -> list[int]:
    word = _as_a_word(name)
    return [number for number, line in enumerate(file.lines, 1) if name in line and word.search(line)]


def _as_a_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")


def _opens_a_block(file: File, name: str) -> bool:
    """Only then can the file define it at length, and parsing is slow."""
    lines = [(indent(it), it) for it in file.lines if it.strip()]
    return any(name in line and depth < following for (depth, line), (following, _) in pairwise(lines))


def _in_order(some: set[Edit]) -> list[Edit]:
    return sorted(some, key=lambda it: (it.time, it.call, it.path))
