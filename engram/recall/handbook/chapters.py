"""Arranging a project's handbook, and fitting it to a budget."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import zip_longest

from msgspec.structs import replace

from engram.core import token_counts
from engram.core.errors import NotFound
from engram.core.store import Database
from engram.episodic import projects
from engram.episodic.work import commands
from engram.episodic.work.threads import Threads
from engram.recall import excerpts
from engram.recall.handbook import editing, pages, sources, text
from engram.recall.handbook.results import GENERAL, HEADINGS, Chapter, Handbook, Line
from engram.recall.handbook.sources import Areas, Source
from engram.recall.threads import standup
from engram.recall.threads.quotes import Quoter
from engram.semantic import prose
from engram.semantic.commitments import records

_MOST_COMMITMENTS = 100
_LONGEST_TITLE = 120  # Characters, of a line that stands for its own title.
_FOR_THE_BASICS = 0.45  # Of an overview's budget: commands and conventions.
_GUESSED = 0.65  # Up to this, an importance is a score of the wording, which says less than the date.
_BASICS = "commands", "conventions"
_ORDER = list(HEADINGS)


def compose(
    db: Database, scopes: Sequence[str], project: int, now: datetime, area: str | None = None, budget: int | None = None
) -> Handbook:
    places, by_area = Areas(db, scopes, project), defaultdict(list)
    held = sources.of(db, scopes, project, places, now)
    for name, line in _lines(db, scopes, project, places, held, now):
        by_area[name].append(line)
    quoted = {it.memory.id for it in held if it.memory.is_passage and not it.memory.is_vouched_for}

    @cache
    def chapter(name: str) -> Chapter:
        return Chapter(name, list(editing.edited(_in_order(by_area[name]), quoted)))

    def written(names: Iterable[str]) -> list[Chapter]:
        return [it for it in map(chapter, names) if it.lines]

    chapters = next(filter(None, map(written, _meant_by(area, places))), []) if area else written(places.names)
    if area and not chapters and (others := written(places.names)):
        raise NotFound(f"The handbook has nothing on {area!r}. Its areas: {', '.join(it.name for it in others)}.")
    book = Handbook(projects.name_of(db, project), chapters)
    if budget and text.tokens(book) > budget:
        book = _within(book, budget, is_overview=not area and len(chapters) > 1)
    return replace(book, text=text.markdown(book))


def _lines(
    db: Database, scopes: Sequence[str], project: int, places: Areas, held: list[Source], now: datetime
) -> Iterator[tuple[str, Line]]:
    for usual in commands.overview(db, scopes, project, now.timestamp()):
        said = f"{usual.label}: `{usual.command}`" + (f"; for a part, `{usual.example}`" if usual.example else "")
        yield GENERAL, Line("commands", said, (usual.id,), usual.last_run, importance=3)
    yield from pages.rewritten(held, pages.standing(db, scopes, project, held))
    yield from ((it.area, it.line) for it in sources.replaced(db, scopes, project, held))
    yield from (it for it in _open(db, scopes, project, places) if it[1].text)


def _open(db: Database, scopes: Sequence[str], project: int, places: Areas) -> Iterator[tuple[str, Line]]:
    quoter, name = Quoter(db, *scopes), projects.name_of(db, project)
    for owed in records.by_urgency(db, scopes, ["pending"], project, None, _MOST_COMMITMENTS)[0]:
        if cited := owed.sources[:1] * (not owed.author):  # A teammate's messages aren't here to be shown.
            due = f"due {owed.due:%Y-%m-%d}" if owed.due else None
            line = Line("open", quoter.still_true(owed.content, name), cited, owed.created, caveat=due)
            yield places.of_text(owed.content, cited), line
    for progress in standup.still_open(db, Threads(db).latest(scopes, project), standup.FEW_THREADS):
        if progress.state == "open":
            thread = progress.thread
            title = quoter.still_true(thread.title, name)
            yield places.of_thread(thread), Line("open", title, (thread.id,), thread.ended, caveat="not finished")


def _in_order(lines: Sequence[Line]) -> list[Line]:
    """The latest first, but lines with one title stay together, the best of them first."""
    latest = {it.title: it.date for it in sorted(lines, key=lambda it: it.date) if it.title}

    def place(line: Line) -> tuple[int, float, float]:
        date = latest[line.title] if line.title else line.date
        return _ORDER.index(line.section), line.section != "commands" and -date.timestamp(), -line.importance

    return sorted(lines, key=place)


def _meant_by(asked: str, places: Areas) -> Iterator[list[str]]:
    """The area of that name, or else all whose names hold the word, or else that of a file."""
    word = asked.removeprefix("./").strip("/").casefold()
    yield [it for it in places.names if it.strip("/").casefold() == word]
    yield [it for it in places.names if word in it.casefold()]
    yield [it for it in places.names if it == places.of_file(asked.removeprefix("./"))]


def _within(book: Handbook, budget: int, *, is_overview: bool) -> Handbook:
    """The areas' names come first. Then the areas take turns, each with its best line."""
    kept = [Chapter(it.name, [], len(it.lines)) for it in book.chapters]
    short = Handbook(book.project, kept, is_overview=is_overview)
    while kept and text.tokens(short) > budget:
        kept.pop()
        short.more_areas += 1
    room = budget - text.tokens(short)
    best = [sorted(it.lines, key=_precedence) for it in book.chapters]
    turns = [(it, line) for turn in zip_longest(*best) for it, line in zip(kept, turn, strict=False) if line]
    usual, rules = ([(it, line) for it, line in turns if line.section == section] for section in _BASICS)
    rest = [(it, _as_title(line) if is_overview else line) for it, line in turns if line.section not in _BASICS]
    cut: defaultdict[str, list[Line]] = defaultdict(list)
    for some, floor in (usual, 0), (rules, room * (1 - _FOR_THE_BASICS) * bool(rest)), (rest, 0):
        for chapter, whole in some:
            line, cost = whole, _cost(whole, chapter)
            if is_overview and room - cost < floor and line.section == "conventions" and line.importance <= _GUESSED:
                line = _as_title(whole)
                cost = _cost(line, chapter)
            if is_overview and any(it.text == line.text for it in chapter.lines):
                continue
            # An earlier version must not stand alone because it is shorter than the one that replaced it.
            if room - cost < floor or any(_may_replace(it, line) for it in cut[chapter.name]):
                cut[chapter.name].append(line)
            else:
                chapter.lines, chapter.more = _in_order([*chapter.lines, line]), chapter.more - 1
                room -= cost
    return short


def _cost(line: Line, chapter: Chapter) -> int:
    is_headed = any(it.section == line.section for it in chapter.lines)
    return text.line_tokens(line) + (0 if is_headed else token_counts.estimate(HEADINGS[line.section]) + 4)


def _precedence(line: Line) -> tuple[float, bool, float, float]:
    """What a person stored comes first. Of the rest, the later may have replaced the earlier."""
    return -max(line.importance, _GUESSED), bool(line.caveat), -line.date.timestamp(), -line.importance


def _may_replace(line: Line, other: Line) -> bool:
    return line.section == other.section and line.date > other.date and other.importance <= _GUESSED


def _as_title(line: Line) -> Line:
    return replace(line, title=None, text=line.title or excerpts.around(prose.plain(line.text), 0, _LONGEST_TITLE))
