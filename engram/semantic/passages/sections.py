"""Cutting a Markdown text into pieces that read alone: whole paragraphs and list items, under their heading."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engram.semantic import prose

LONGEST = 1000  # Characters.
LEFT_OUT = "[…]"  # Stands for a long piece of code, or a quotation.
GAP = f"- {LEFT_OUT}"  # Stands for the items of a list that had no room.
_LONGEST_CODE = 160
_LONGEST_HEADING = 100
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})([^\n`]*)\n(.*?)(?:^[ \t]*\1[`~]*[ \t]*$|\Z)", re.S | re.M)
# Also a line in bold, and the numbered parts of a recap.
_HEADING = re.compile(
    r"(#{1,6}) +\S|(?:\d{1,2}\. )?\*\*[^*]{2,120}[^*.!]\*\*:?$|\d{1,2}\. [A-Z][^\W\d]*(?: \w+){0,4}:$"
)
_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]) |\|")
_NUMBERED = re.compile(r"\d{1,2}[.)] ")
_STEP = re.compile(r"(?:[^\W\d]+ ){1,2}#?\d{1,2}(?:[:.] | [—–(-])")  # A paragraph of a series: "Fix 2: …".
# A rule, a table's rule, a trailer, a signature, a box to tick or a tally such as "Done: 3/3".
_FURNITURE = re.compile(r"[-_=*|: ─`★]*$|[A-Z]\w*(?:-\w+)+: \S.*$|🤖|[-*] \[[ xX]\] |.{0,40}\b(\d+)/\1\b.{0,20}$")


@dataclass(frozen=True)
class Section:
    heading: str  # With those above it.
    place: int  # How many sections of its text come before it.
    blocks: tuple[str, ...]  # Paragraphs and list items, without emphasis. An item's own items are indented lines.

    @property
    def text(self) -> str:
        return "\n".join(self.blocks)

    @property
    def lines(self) -> list[str]:
        """The heading stays with them, since it may be all that says they were rejected."""
        return [f"{self.heading}:", *self.blocks] if self.heading else list(self.blocks)


def of(text: str, longest: int = LONGEST) -> Iterator[Section]:
    """What is too long to be quoted whole is left out, and so is what the text itself quotes."""
    place = 0
    for heading, lines in _under_headings(_FENCE.sub(_inline, text)):
        for blocks in _packed([*map(prose.unmarked, _blocks(lines))], longest - len(heading)):
            yield Section(heading, place, tuple(blocks))
            place += 1


def is_item(block: str) -> bool:
    return bool(_ITEM.match(block))


def is_bound(paragraph: Sequence[str]) -> bool:
    """Whether its parts are announced or numbered, so that some of them would pass for all."""
    return any(it.endswith(":") or _NUMBERED.match(it) or _STEP.match(it) for it in paragraph)


def blocks_of(text: str) -> list[str]:
    """Those of a section's text."""
    return re.split(r"\n(?! )", text)


def _inline(fence: re.Match[str]) -> str:
    """A fence with no language may hold somebody else's prose."""
    language, code = fence[2].strip(), " ".join(fence[3].split())
    is_short = len(code) <= _LONGEST_CODE and fence[3].count("\n") <= 2 and "`" not in code
    return f"\0`{code}`" if is_short and language not in ("", "text", "md", "markdown") else f"\0{LEFT_OUT}"


def _under_headings(text: str) -> Iterator[tuple[str, list[str]]]:
    above: dict[int, str] = {}
    lines: list[str] = []
    for line in " ".join(it.rstrip() for it in text.split("\0")).splitlines():
        if found := _HEADING.match(line.rstrip()):
            yield _path(above), lines
            level = len(found[1] or "#" * 7)
            name = prose.plain(prose.plain(line.removesuffix(LEFT_OUT))).rstrip(":")
            above, lines = {it: above[it] for it in above if it < level} | {level: name}, []
        else:
            lines.append(line)
    yield _path(above), lines


def _path(headings: dict[int, str]) -> str:
    return " / ".join(textwrap.shorten(it, _LONGEST_HEADING, placeholder="…") for it in list(headings.values())[-2:])


def _blocks(lines: list[str]) -> Iterator[str]:
    """A wrapped line is joined to the one before, and a list within an item stays in that item."""
    held, first, is_apart = "", "", False
    indents: list[int] = []  # Of the item that is held, and of those open within it.
    for line in lines:
        text, indent = " ".join(line.split()), len(line) - len(line.lstrip())
        bare = text.replace("**", "")
        if not text:
            is_apart = True
            continue
        if _NUMBERED.match(first) and bare[:2] in ("- ", "* ") and not (is_apart and not first.endswith(":")):
            indent += 1  # Under a numbered line, bullets are its own even with no indent.
        is_inside = is_item(first) and indent > indents[0]
        if _FURNITURE.match(bare) or text.startswith(">"):
            is_announced = text.startswith(">") and held.rstrip("*").endswith(":")
            yield from filter(None, [f"{held} {LEFT_OUT}" if is_announced else held])
            held = first = ""
        elif is_inside and is_item(bare):
            indents = [*(it for it in indents if it < indent), indent]
            held += f"\n{'  ' * (len(indents) - 1)}{text}"
        elif held and (is_inside or not (is_apart or is_item(bare))):
            held += f" {text}"
        else:
            yield from filter(None, [held])
            held, first, indents = text, bare, [indent]
        is_apart = False
    yield from filter(None, [held])


def _packed(blocks: list[str], room: int) -> Iterator[list[str]]:
    """As many paragraphs as fit, each with its list."""
    held: list[str] = []
    for paragraph in paragraphs(blocks):
        for part in [paragraph] if _length(paragraph) <= room else _parts(paragraph, room):
            if held and _length(held + part) > room:
                yield held
                held = []
            held += part
    yield from filter(None, [held])


def _parts(paragraph: list[str], room: int) -> Iterator[list[str]]:
    """Of a list that is too long. Each gets the line above it, and shows where items are missing."""
    first = paragraph[0]
    lead = [first] if first.startswith("|") or not (is_item(first) or _STEP.match(first)) else []
    items, gap = paragraph[len(lead) :], [GAP] * is_bound(paragraph)

    def part(start: int, stop: int) -> list[str]:
        return [*lead, *gap * (start > 0), *items[start:stop], *gap * (stop < len(items))]

    start = 0
    while start < len(items):
        stop = start
        while stop < len(items) and _length(part(start, stop + 1)) <= room:
            stop += 1
        if stop > start:
            yield part(start, stop)
        start = max(stop, start + 1)


def paragraphs(blocks: Sequence[str]) -> list[list[str]]:
    """Each with what it announces, its list, and the rest of its series."""
    found: list[list[str]] = []
    for block in blocks:
        last = found[-1] if found else []
        if last and (is_item(block) or last[-1].endswith(":") or (_STEP.match(block) and any(map(_STEP.match, last)))):
            last.append(block)
        else:
            found.append([block])
    return found


def _length(blocks: list[str]) -> int:
    return sum(map(len, blocks)) + len(blocks) - 1
