"""Quoted passages as a handbook shows them: without their chatter and repeats. What stays is still whole."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from engram.recall.handbook.results import Line
from engram.semantic.extraction import wording
from engram.semantic.passages import sections, selection

# The share of its words that were said already, from which a text is left out.
_REPEATED = 0.65
_FAMILIAR = 0.4  # If it gives no reason.
_MOST_COMPARED = 30  # The entries above it.
_SHORTEST = 50  # Characters, of what is left of an entry.
_KIND_OF_COMMIT = re.compile(
    r"^[^\w`“@.]*(?:(?:feat|fix|bug fix|chore|docs|refactor|perf|test|ci)(?:\(.*?\))?!?: )?", re.I
)
# It names the part of a plan or an answer, or announces what follows.
_SIGNPOST = re.compile(
    r"(?:context|summary|changes|problem|root cause|fix|approach|errors and|done|what (?:was )?changed)[\w ]{0,12}:"
    r"|(?:.* )?here['’]s [^:]*:",
    re.I,
)
_BULLET = re.compile(r"^( *)[-*•] (?:✅ )?", re.M)


def edited(lines: Sequence[Line], quoted: set[str]) -> Iterator[Line]:
    """Of one chapter, in order. `quoted` has the ids of the passages."""
    for _, some in groupby(lines, lambda it: it.section):
        above: list[tuple[str | None, set[str]]] = []
        for line in some:
            if line.page or line.sources[0] not in quoted:
                yield line
                continue
            title = _title(line.title)
            own = {word for other, words in above if title and other == title for word in words}
            # A rule on commits and merges would pass for a status report.
            text = _shortened(line.text, own, keeps_status=line.section == "conventions")
            words = _stems(text)
            is_said = any(_share(words, it) >= _REPEATED for _, it in above[-_MOST_COMPARED:])
            if len(text) >= _SHORTEST and not is_said:
                above.append((title, words))
                yield replace(line, title=title, text=text)


def _title(title: str | None) -> str | None:
    """A request says what the answer is about only if it is a question."""
    if not title or title.startswith("“"):
        return title if title and "?" in title else None
    rest = _KIND_OF_COMMIT.sub("", title)
    return rest[:1].upper() + rest[1:] if rest.partition(" ")[0].isalpha() else rest or None


def _shortened(text: str, said: set[str], *, keeps_status: bool) -> str:
    """Each telling of a thing adds what is new. A plan's context goes to the top."""
    blocks: list[str] = []
    tellings = text.split("\n\n")
    for telling in tellings:
        is_last_word = len(tellings) > 1 and telling is tellings[-1]
        parts = (part for it in sections.paragraphs(sections.blocks_of(telling)) for part in _parts(it, keeps_status))
        new = [block for it in parts if _is_new("\n".join(it), said, is_last_word=is_last_word) for block in it]
        while new and new[-1].endswith(":"):
            new.pop()
        blocks = new + blocks if telling.startswith("Context:") else blocks + new
        said = said | _stems(telling)
    return "\n".join(blocks)


def _parts(paragraph: list[str], keeps_status: bool) -> list[list[str]]:
    """Those that can be left out alone."""
    blocks = [it for it in map(_without_chatter, paragraph) if it and (keeps_status or not _is_status(it))]
    return [blocks] if sections.is_bound(paragraph) else [[it] for it in blocks]


def _is_new(text: str, said: set[str], *, is_last_word: bool) -> bool:
    return _share(_stems(text), said) < (_REPEATED if is_last_word or selection.gives_reason(text) else _FAMILIAR)


def _without_chatter(block: str) -> str:
    """A table's row becomes an item."""
    if block.startswith("|"):
        return f"- {' · '.join(it.strip() for it in block.strip('|').split(' | '))}"
    if sections.is_item(block):
        return _BULLET.sub(r"\1- ", block)
    block = block if selection.gives_reason(block.partition(". ")[0]) else selection.ALL_WELL.sub("", block)
    if block.endswith(":"):
        block = " / ".join(it for it in block[:-1].split(" / ") if not _SIGNPOST.fullmatch(f"{it}:"))
        return block and f"{block}:"
    return block


def _is_status(block: str) -> bool:
    is_prose = not (sections.is_item(block) or block.endswith(":"))
    return is_prose and selection.is_status(block) and not selection.gives_reason(block)


def _stems(text: str) -> set[str]:
    return set().union(*map(_stems_of_line, text.splitlines()))


# Reading words is most of a handbook's time, and each line is asked for three times.
_stems_of_line = lru_cache(4096)(wording.stems)


def _share(words: set[str], said: set[str]) -> float:
    return len(words & said) / max(1, len(words))
