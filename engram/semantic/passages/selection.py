"""Which sections of a source explain something, and how much each is worth.

Structure decides most: the kind of source, the place in it, length, and prose against lists and code. A few
connectives do the rest for English. Text in another language is judged by its structure alone.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import dropwhile
from math import log, log1p

from engram.core.redaction import REDACTED
from engram.episodic.passages import FORGOTTEN, sentences
from engram.semantic.extraction.rules import learnings
from engram.semantic.passages import sections
from engram.semantic.passages.sections import Section
from engram.semantic.passages.sources import SPOKEN, TITLED, Kind, Source

_REASON = re.compile(
    r"\b(?:because|since|so that|caus\w+|reason|why|due to|instead|rather than|otherwise|can(?:not|['’]t)|silently"
    r"|deliberate\w*|intentional\w*|on purpose|limitation|workaround|trade-?off|reject\w*|defer\w*|follow-up"
    r"|out of scope)\b|, so\b",
    re.I,
)
_CAUSE = re.compile(r"\b(?:because|cause[ds]?|reason)\b", re.I)
# Any explanation is full of these, and a list of changes isn't.
_CONTRAST = re.compile(
    r"\b(?:so|but|however|not|no|never|only|without|unless|must|would|when|which|was|were|previously"
    r"|(?:fail|limit|avoid|prevent)\w*)\b|n['’]t",
    re.I,
)
# It asks, offers, guesses, says what comes next, or points to what only the user can see.
TALK = re.compile(
    r"\b(?:I['’](?:ll|m)|I (?:will|am|can['’]t)|let me|want me|you want|you['’]d like|hypothesis|maybe|still waiting"
    r"|your screenshot)\b|[?？]\W*$|^You\b.*:$",
    re.I,
)
# In the middle of a turn, it is still thinking aloud.
_UNSURE = re.compile(r"\b(?:wait|actually|likely|probably|might|seems?|looks like|I (?:\w+ )?(?:need|should))\b", re.I)
# One of a series, as in "Fix 3" or "H1.": a step of the work, or a finding that is about to be fixed.
_NUMBERED = re.compile(r"(?:^|/ )(?:[^\W\d]+ #?|[A-Z])?\d{1,2}[a-z]?(?:[.:)]| [—–(-])(?!\d)|#\d{1,2}[) ]")
_NOT_MINE = re.compile(r"\bpre-existing\b", re.I)  # Of the checks that failed that day.
# A recap is written in the middle of things, so it tells of what is unsolved, and of slips with the agent's own tools.
_UNSETTLED = re.compile(r"\b(?:ongoing|current|not yet|still|re-?read\w*|been read|replace_all)\b", re.I)
_HOUSEKEEPING = re.compile(
    r"\b(?:branch|commit(?:ted)?|pushed|PRs?|merged|worktree|checkout|pass(?:es|ed)?|\d+ tests)\b|#\d+", re.I
)
_CHANGE = re.compile(r"\S+ (?:`[^`]*`[^:—]{0,30}[:—] ?)?(?:[A-Z]\w+ed|(?:Add|Update|Remove|Rename)s?)\b")
ALL_WELL = re.compile(
    r"^(?:[\w'’ ,]{0,25}\b(?:pass\w*|done|clean|green|succeeded|pushed|committed|summary)\b[\w ]{0,20}[.!:](?: |$))+",
    re.I,
)
# It tells of what happened, as general advice doesn't.
_REPORT = re.compile(
    r"\b(?:cause was|root cause|(?:was|were|failed) [^.]{0,40}because|I(?:['’]ve| have)? (?:\w+ed|chose|kept))\b", re.I
)
_ENGLISH = re.compile(r"\b(?:the|and|to|of|is|are|with|for|that|from|now|on|at|it|by|when|because)\b", re.I)
_LINE_NUMBER = re.compile(r"\.\w+:\d|\blines? ~?\d")  # It won't be true for long.
_CODE = re.compile(r"`[^`]*`")
ROUTINE = re.compile(
    r"verif|acceptance|test plan|\bfiles\b|next step|messages|concepts|\bwork$|pending|^option|intent$", re.I
)
EXPLAINING = re.compile(r"context|cause|why|problem|decision|rationale|alternative|error|limit|scope|caveat", re.I)

_SHORTEST = 50  # Characters.
_SHORTEST_PARAGRAPH = 160  # That is taken to explain something by its length alone.
_LONGEST_FILLER = 8  # Words.
_MOST_HOUSEKEEPING = 2  # Words of branches and checks. With more, it is a status report, even if it gives a reason.
_WORDS_IN_A_RUN = 5
_LEAST_SCORE = 1.0
_LEAST_SCORE_TO_ADD = 0.2
_WORTH: dict[Kind, float] = {
    "note": 1.0,
    "commit": 0.4,
    "ticket": 0.4,
    "pull_request": 0.1,
    "closing": 0.2,
    "plan": -0.1,
    "recap": -0.2,
    "remark": -0.2,
}


@dataclass(frozen=True)
class Passage:
    source: Source
    section: Section
    score: float
    stands_alone: bool  # Or else it is only worth adding to another that tells the same thing.

    @property
    def text(self) -> str:
        return "\n".join(self.section.lines)


def of(source: Source) -> Iterator[Passage]:
    """A section is judged by the blocks that explain, and quoted with the rest of their lists."""
    for whole in sections.of(source.body):
        paragraphs = [_quotable(it, source) for it in sections.paragraphs(whole.blocks)]
        explaining = [block for it in paragraphs for block in _explaining(it, source)]
        section = replace(whole, blocks=tuple(explaining))
        if len(_words(section.text)) < _SHORTEST or not _lasts(section, source):
            continue
        if (score := _score(section, source)) >= _LEAST_SCORE_TO_ADD:
            stands_alone = score >= _LEAST_SCORE and _explains(section, source)
            kept = explaining if stands_alone else _without_items(explaining)
            quoted = [block for it in paragraphs for block in _completed(it, kept)]
            while quoted and _is_hollow(quoted[-1]):
                quoted.pop()
            if quoted and (stands_alone or not source.is_chat):
                section = replace(whole, blocks=tuple(quoted))
                yield Passage(replace(source, given=""), section, score, stands_alone)


def interest(section: Section) -> int:
    """By its heading and place alone: 1 if it is where reasons are given, -1 if it is routine, or else 0."""
    heading = section.heading.rpartition(" / ")[2]
    return 1 if EXPLAINING.search(heading) or not section.place else -bool(ROUTINE.search(heading))


def _quotable(paragraph: list[str], source: Source) -> list[str]:
    """Nothing of one that only talks, or that isn't the assistant's own."""
    text = "\n".join(paragraph)
    if REDACTED in text or FORGOTTEN in text or repeats(text, source.given):
        return []
    if source.kind == "note":  # An edit may begin or end within a piece of code.
        return paragraph if _words(text).count("{") == _words(text).count("}") else []
    if source.kind in SPOKEN:
        return [] if _NOT_MINE.search(text) else _without_talk(paragraph, source)
    if source.kind == "recap":
        settled = [it for it in paragraph if not (_UNSETTLED.search(it) or _NOT_MINE.search(it))]
        return [] if settled != paragraph and sections.is_bound(paragraph) else settled
    return paragraph


def _is_hollow(block: str) -> bool:
    """It only announces something, which is missing or was left out."""
    words = _words(block).removesuffix(sections.LEFT_OUT)
    is_bare = block.endswith(sections.LEFT_OUT) and len(words) < _SHORTEST and not gives_reason(words)
    return (is_bare and not sections.is_item(block)) or block.endswith(":")


def _completed(paragraph: list[str], kept: Sequence[str]) -> list[str]:
    """What is kept of it: of a list that is announced or numbered, all or nothing."""
    own = [it for it in paragraph if it in kept]
    has_a_part = any(sections.is_item(it) or sections.is_bound([it]) for it in own)
    return paragraph if has_a_part and sections.is_bound(paragraph) else own


def _explaining(paragraph: list[str], source: Source) -> list[str]:
    """Nothing of one that reports progress, and no item that only names a change."""
    paragraph = [it for it in paragraph if it != sections.GAP]
    if source.kind == "note":
        return paragraph
    is_a_log = source.kind in ("commit", "pull_request", "recap")
    kept = _without_items(paragraph, _only_names_a_change if is_a_log else _CHANGE.match)
    words = _words("\n".join(kept))
    if source.kind not in SPOKEN or gives_reason(words):
        return kept
    return kept if not is_status(words) and (_contrasts(words) or len(words) >= _SHORTEST_PARAGRAPH) else []


def _only_names_a_change(item: str) -> bool:
    return bool(_CHANGE.match(item)) or (len(item) < _SHORTEST_PARAGRAPH and not _contrasts(_words(item)))


def _without_talk(paragraph: list[str], source: Source) -> list[str]:
    """Without the "Found it." that opens it and the "Let me fix that." that ends it. Nothing, if talk is left."""
    first, *others = paragraph
    if (status := ALL_WELL.match(first)) and not _contrasts(status[0]):
        first = first[status.end() :]
    if source.kind == "remark":
        said = list(dropwhile(_is_filler, sentences(first)))
        while said and not others and (TALK.search(_words(said[-1])) or said[-1].endswith(":")):
            said.pop()
        first = first[first.find(said[0]) : first.rfind(said[-1]) + len(said[-1])] if said else ""
    kept = [*filter(None, [first]), *others]
    is_unsure = source.kind == "remark" and _UNSURE.search(_words(" ".join(kept)))
    return [] if is_unsure or any(TALK.search(_words(it)) for it in kept) else kept


def _is_filler(sentence: str) -> bool:
    is_plain = sentence.endswith((".", "!")) and "`" not in sentence and not _contrasts(sentence)
    return is_plain and len(sentence.split()) <= _LONGEST_FILLER and not sentence[0].isdigit()


def _without_items(blocks: Sequence[str], is_dropped: Callable[[str], object] = bool) -> list[str]:
    """One that gives a reason stays. A line that led to the others goes with them."""
    kept: list[str] = []
    for paragraph in sections.paragraphs(blocks):
        kept += (it for it in paragraph if not (sections.is_item(it) and is_dropped(it)) or gives_reason(it))
        while kept and kept[-1].endswith(":"):
            kept.pop()
    return kept


def is_status(text: str) -> bool:
    """Whether it reports on commits, branches and tests, more than it explains."""
    return len(_HOUSEKEEPING.findall(_words(text))) > _contrasts(_words(text))


def gives_reason(text: str) -> bool:
    words = _words(text)
    return bool(_REASON.search(words)) or _contrasts(words) > 1


def _explains(section: Section, source: Source) -> bool:
    words = _words(section.text)
    if source.kind == "note":
        return True
    if source.is_chat and source.kind in SPOKEN:
        return bool(_REASON.search(words) and _REPORT.search(words))
    if source.kind in SPOKEN and len(_HOUSEKEEPING.findall(words)) > max(_MOST_HOUSEKEEPING, _contrasts(words) / 2):
        return False
    is_opening = source.kind in TITLED and _is_for_reasons(section, source)
    if not is_english(words):
        longest = max((len(_words(it)) for it in section.blocks if not sections.is_item(it)), default=0)
        return longest >= (_SHORTEST if is_opening else _SHORTEST_PARAGRAPH)
    if _REASON.search(f"{section.heading} {words}"):
        return True
    if source.kind in TITLED or (source.kind in SPOKEN and source.files):  # Its lists are of changes.
        words = _words("\n".join(it for it in section.blocks if not sections.is_item(it)))
    return _contrasts(words) >= (1 if is_opening else 3)


def _lasts(section: Section, source: Source) -> bool:
    """Steps, findings and routine parts are of their moment. Listed learnings are left to the rules."""
    own_heading = section.heading.rpartition(" / ")[2]
    if learnings.HEADING.fullmatch(own_heading):
        return False
    if source.kind != "note" and (ROUTINE.search(own_heading) or _NUMBERED.search(section.heading)):
        return False
    return source.kind != "plan" or _is_for_reasons(section, source) or bool(_REASON.search(section.heading))


def _score(section: Section, source: Source) -> float:
    text, words = section.text, _words(section.text)
    in_prose = sum(len(it) for it in section.blocks if not sections.is_item(it)) / len(text)
    reasons = len(_REASON.findall(f"{section.heading} {words}"))
    wording = 0.6 * log1p(_contrasts(words)) + 0.7 * log1p(reasons) if is_english(words) else 0.8
    return (
        _WORTH[source.kind]
        + wording
        + 0.8 * log(max(len(text), 300 * in_prose * (source.kind != "remark")) / 400)
        + 0.4 * in_prose
        + 0.2 * (not section.place)
        + 0.4 * _is_for_reasons(section, source)
        + 0.3 * bool(_CAUSE.search(words))
        - (1 - len(words) / len(text))
        - 0.3 * min(text.count(sections.LEFT_OUT), 2)
        - 0.6 * any(it.startswith("|") for it in section.blocks)
        - 0.4 * (source.kind == "plan" and "`" in section.heading)
        - 0.3 * (source.kind in SPOKEN) * log1p(words.split().count("I"))
        - 0.3 * log1p(len(_LINE_NUMBER.findall(text)))
        - 0.4 * (source.kind != "note") * log1p(len(_HOUSEKEEPING.findall(words)))
    )


def _is_for_reasons(section: Section, source: Source) -> bool:
    """By its heading, or as the opening of a text that has a title."""
    return bool(EXPLAINING.search(section.heading)) or (source.kind in TITLED and not section.place)


def _contrasts(words: str) -> int:
    return len({it.lower() for it in _CONTRAST.findall(words)})


def is_english(words: str) -> bool:
    return 20 * len(_ENGLISH.findall(words)) >= len(words.split())


def _words(text: str) -> str:
    return _CODE.sub("", text)


def repeats(text: str, given: str) -> bool:
    """Whether a third of it stands in what the assistant was handed."""
    return bool(given) and 3 * len(_runs(text) & _runs(given)) > len(_runs(text))


@lru_cache(4)
def _runs(text: str) -> frozenset[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return frozenset(zip(*(words[start:] for start in range(_WORDS_IN_A_RUN)), strict=False))
