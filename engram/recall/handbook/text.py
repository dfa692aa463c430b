"""A handbook in words: as Markdown, and as a model reads it."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from engram.core import token_counts
from engram.recall.handbook.results import HEADINGS, Chapter, Handbook, Line
from engram.recall.hits import SHOWN_ID
from engram.recall.markup import NOTE, as_markdown, escape, parent

EMPTY = "Nothing is known of this project yet. `engram dream` reads its history."
_OVERVIEW = "This is an overview, with titles only. Ask for an area by its name, or show an id."
_ITEM = re.compile(r"((?:  )*)(-|\d{1,2}[.)]) ")


def markdown(book: Handbook) -> str:
    blocks = [f"# Handbook of {as_markdown(book.project or 'this folder')}", *remarks(book)]
    for chapter in (it for it in book.chapters if it.lines):
        blocks.append(f"## {as_markdown(chapter.name)}")
        for heading, lines in sections(chapter):
            blocks += [f"### {heading}", "\n".join(map(_entry, lines, [None, *lines]))]
        blocks += [f"And {chapter.more:,} more."] * bool(chapter.more)
    if others := [f"{as_markdown(it.name)} ({it.more:,})" for it in book.chapters if not it.lines]:
        blocks.append(f"No room for the entries of: {', '.join(others)}.")
    return "\n\n".join(blocks)


def bullet(line: Line, cite: Callable[[str], str]) -> str:
    return f"- {_title(line)}{as_markdown(line.text, keep_code=True)}{_citation(line, cite)}"


def _title(line: Line) -> str:
    return f"**{as_markdown(line.title, keep_code=True)}** " if line.title else ""


def _citation(line: Line, cite: Callable[[str], str]) -> str:
    return f" ({', '.join([*labels(line), *map(cite, line.sources)])})"


def _as_code(source: str) -> str:
    return f"`{source[:SHOWN_ID]}`"


def _entry(line: Line, above: Line | None = None) -> str:
    """Like `bullet`, but its paragraphs and items keep their lines. With the title of the one above, it goes on."""
    goes_on = bool(above and line.title and above.title == line.title)
    rows = [] if goes_on else [f"- {_title(line)}"]
    blocks = [*filter(None, line.text.splitlines())]
    for place, block in enumerate(blocks):
        item = _ITEM.match(block)
        shown = as_markdown(block[item.end() :] if item else block, keep_code=True)
        if item and (place or line.title):
            indent = " " * (2 + 3 * len(item[1]) // 2)
            # Markdown takes a list for more of the paragraph above, unless it begins with 1.
            is_late = item[2][:-1] not in ("", "1") and not (place and _ITEM.match(blocks[place - 1]))
            rows += [*[""] * is_late, f"{indent}{item[2]} {shown}"]
        elif place or goes_on:
            rows += ["", f"  {shown}"]
        else:
            rows[0] += f"{item[2]} {shown}" if item and item[2] != "-" else shown
    return "\n".join(it.rstrip() for it in rows) + _citation(line, _as_code)


def for_a_model(book: Handbook) -> str:
    areas = [parent("area", [*_plain_lines(it)], name=it.name, more=it.more or None) for it in book.chapters]
    return parent("engram_handbook", [*remarks(book), *areas], project=book.project, note=NOTE)


def sections(chapter: Chapter) -> Iterator[tuple[str, list[Line]]]:
    return ((HEADINGS[section], list(lines)) for section, lines in groupby(chapter.lines, lambda it: it.section))


def said(line: Line) -> str:
    return " ".join(" — ".join(filter(None, [line.title, line.text])).split())


def labels(line: Line) -> list[str]:
    return [*filter(None, [line.caveat]), f"{line.date:%Y-%m-%d}"]


def remarks(book: Handbook) -> list[str]:
    if book.more_areas:
        return [f"A larger budget shows {book.more_areas:,} more areas."]
    return [EMPTY] if not book.chapters else [_OVERVIEW] * book.is_overview


def tokens(book: Handbook) -> int:
    """In whichever form takes more."""
    return max(token_counts.estimate(markdown(book)), token_counts.estimate(for_a_model(book)))


def line_tokens(line: Line) -> int:
    return max(token_counts.estimate(_entry(line)), token_counts.estimate(_plain(line))) + 2


def _plain_lines(chapter: Chapter) -> Iterator[str]:
    for heading, lines in sections(chapter):
        yield f"{heading}:"
        yield from map(_plain, lines)


def _plain(line: Line) -> str:
    return escape(f"- {said(line)} ({', '.join([*labels(line), *(it[:SHOWN_ID] for it in line.sources)])})")
