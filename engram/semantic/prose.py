"""Splitting a message into lines and sentences, without its code and markup."""

import re
from collections.abc import Iterator

from engram.episodic.readers.markup import without_elements

LONGEST_SENTENCE = 400
OMITTED = "\ufffc"  # Stands where a fence, an element or a quotation was.
# Quoted, tabled or indented. An indented list is still prose.
SET_APART = re.compile(rf"\s*(?:[>|]|{OMITTED}[\s{OMITTED}]*$)|(?: {{4}}|\t)(?!\s*(?:[-*•]|\d+\.)\s)")
MACHINE_MADE = re.compile(
    r"\s*(?:[$❯➜{}@+#]+(?:\s|$)|\[?\d\d[\d:/-]{5}|\d+[→\t]|\[[A-Z]|diff --git|Traceback|at \S+[:(]|//|/\*|[-_=*—─]{3}"
    r"|<[A-Za-z!]|(?:\w*(?:Error|Exception|Warning)|error|warning|hint|fatal|npm \w+|(?!NOTE|RULE|TODO)[A-Z]{4,5})"
    r"(?:\[\S+\])?[:!] |(?:WARN|INFO|DEBUG|ERROR)\b)|.*[;{]$"
)

_STRAIGHT_QUOTES = str.maketrans("‘’“”„«»", '\'\'"""""')
_FENCED = re.compile(r"(`{3,}(?!`)|~{3,}(?!~)|\"\"\"|''')(?:[^\n]*?\1|.*?(?:\1[`~]*(?![\w`~])|\Z))", re.S)
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{1,40})(?: [^<>\n]{0,200})?>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w-]{1,40})(?: [^<>\n]{0,200})?>")
_LIST_MARK = re.compile(r"^\s*(?:#{1,6}|[-*•]|\d{1,2}[.)])\s+")
_BREAKS_OFF = re.compile(r"[\w`,)]$")
_GOES_ON = re.compile(r"\s*[a-z`(]")
_LONGEST_ABBREVIATION = 5  # Characters, with its stop.
_WRAPPED = 50  # Characters.
# A link, bold text, or code, in which neither is markup. Stars beside a slash or a digit are a glob's or a power's.
_MARKED = re.compile(
    r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)|`[^`\n]*`"
    r"|(?<![A-Za-z0-9/])\*\*(?![\s/])((?:`[^`\n]{0,200}`|[^`]){1,400}?)(?<!\s)\*\*"
)
_DECORATION = re.compile(r"^\*\*(?=[A-Z])|(?<=[\w.:!])\*\*$|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]|\\$")
_STOP = re.compile(rf"(?<!\.)[.!?][\"')]? |(?:{OMITTED}|\[forgotten\]) (?=[A-Z])")
# An initial, letters with stops between them, a title with no vowel, or one of the few that have no such shape.
_ABBREVIATION = re.compile(
    r"(?<![\w.'/-])(?:[A-Z]|(?:[A-Za-z]\.)+[A-Za-z]|[A-Z][b-df-hj-np-tv-xz]{1,2}"
    r"|(?i:dr|mrs?|prof|vs|cf|approx|incl|excl|esp))\.$"
)


def sentences(text: str) -> list[str]:
    return [it for line in lines(text) for it in split(line) if len(it) <= LONGEST_SENTENCE]


def lines(text: str) -> list[str]:
    """Those of prose. A paragraph that was wrapped is one line again."""
    return [line.replace(OMITTED, "") for line in unwrapped(without_blocks(text)) if line and not SET_APART.match(line)]


def without_blocks(text: str) -> str:
    """With a mark in the place of each tagged element and each fence."""
    text = _CLOSING_TAG.sub(rf"</\1>{OMITTED}", text.translate(_STRAIGHT_QUOTES))
    return _FENCED.sub(OMITTED, without_elements(f"\0{text}", _OPENING_TAG)[1:])  # The first line keeps its indent.


def unwrapped(text: str) -> Iterator[str]:
    """The lines, empty ones too, each with those onto which its last sentence runs."""
    held: list[str] = []
    for line in text.splitlines():
        line = line.rstrip().removesuffix("\\").rstrip()
        if held and _runs_on(held, line):
            held.append(line.lstrip())
            continue
        if held:
            yield " ".join(held)
        held = [line]
    if held:
        yield " ".join(held)


def split(line: str) -> list[str]:
    line, found, start = plain(line), [], 0
    for stop in _STOP.finditer(line):
        if stop[0] != ". " or not _ends_abbreviation(line, start, stop.end() - 1):
            found.append(line[start : stop.end() - 1])
            start = stop.end()
    return [*found, line[start:]] if line else []


def plain(line: str) -> str:
    return " ".join(_LIST_MARK.sub("", _DECORATION.sub("", unmarked(line))).split())


def unmarked(text: str) -> str:
    """Without bold, and with only the words of each link."""
    return _MARKED.sub(lambda it: unmarked(inner) if (inner := it[1] or it[2]) else it[0], text)


def is_listed(line: str) -> bool:
    return bool(_LIST_MARK.match(line)) and not line.lstrip().startswith("#")


def finished(text: str) -> str:
    """With a full stop, and a capital unless it begins with a name from code."""
    first = (text := stopped(text)).partition(" ")[0].removesuffix(".").rstrip(",:").replace("'", "")
    is_word = first.isalpha() and first.islower() and (len(first) > 1 or text[:2] in ("i ", "a "))
    return f"{text[0].upper()}{text[1:]}" if is_word and not text.endswith(".)") else text


def stopped(text: str) -> str:
    """With a full stop. For a model's sentence, which begins in lower case only with a name such as `make`."""
    text = text.strip(" ,;:.!?-–—")
    return text if text.endswith(".)") else f"{text}."


def _ends_abbreviation(line: str, start: int, end: int) -> bool:
    """A short word is one if a number follows, or a small letter from a writer who begins with capitals."""
    word, following = line[max(start, end - 12) : end].rpartition(" ")[2], line[end + 1]
    goes_on = following.isdigit() or (following.islower() and line[start : start + 2].istitle() and line[start] != "I")
    return bool(_ABBREVIATION.search(word)) or (goes_on and word[:-1].isalpha() and len(word) <= _LONGEST_ABBREVIATION)


def _runs_on(held: list[str], line: str) -> bool:
    last = held[-1]
    if not (_BREAKS_OFF.match(last[-1:]) and _GOES_ON.match(line)) or MACHINE_MADE.match(line):
        return False
    if SET_APART.match(held[0]) or held[0].startswith("#"):
        return False
    return len(last) > _WRAPPED or last.endswith(",") or line[0].isspace() or plain(held[0][:20])[:1].isupper()
