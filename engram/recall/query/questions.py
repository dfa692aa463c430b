"""Kinds of question: those about the work as a whole, which have no subject, and those for one kind of message."""

import re

from engram.core import regexes
from engram.core.index.chunks import Kind
from engram.episodic.work import refs
from engram.recall.query.words import ACTIVITY_WORDS, CHATTER, vocabulary

_LONGEST = 200  # Characters.
_LEFT_OFF = re.compile(r"\b(?:le(?:ft|ave) off|where (?:did )?(?:(?:was|were) (?:i|we)|(?:i|we) (?:was|were|stop)))")
_OPEN = frozenset("left open outstanding pending progress remaining remains todo todos unfinished unmerged".split())
_NO_SUBJECT = ACTIVITY_WORDS | CHATTER
_NO_SUBJECT |= frozenset("back branch branches items last pick resume still stopped tasks threads time".split())
_STATE = frozenset("status state merged landed shipped released fixed finished implemented closed".split())
_NAMING_WORK = frozenset("pr mr pull request ticket issue yet".split())
_OWN_WORDS = regexes.lazy(
    r"\b(?:did|didn.t|have|had) I (?:ever |last |first )?(?:ask|complain|insist|mention|object|point"
    r"|prefer|propos|push back|report|request|sa[iy]|suggest|tell|told|want)",
    re.I,
)
_A_COMMAND = regexes.lazy(r"\b(?:what|which)(?:.s| is| was)?(?: the)?(?: (?!the )\S+){0,2} commands?\b", re.I)


def sought_kinds(text: str) -> list[Kind]:
    """In work, a conclusion answers most questions, but not "what did I ask for" or "which command did it"."""
    return [kind for kind, form in ((Kind.USER, _OWN_WORDS), (Kind.TOOL, _A_COMMAND)) if form.search(text)]


def asks_to_resume(text: str) -> bool:
    """Such as "continue where I left off yesterday". A bare "continue" is meant for the conversation at hand."""
    if len(text) > _LONGEST or not _LEFT_OFF.search(text := text.lower()):
        return False
    return vocabulary(_LEFT_OFF.sub(" ", text.replace("stopped", "stop"))) <= _NO_SUBJECT | {"yesterday"}


def asks_for_a_state(words: frozenset[str]) -> bool:
    """Such as "is the rounding bug fixed?", which an old answer may say of work that never landed."""
    return bool(words & _STATE) and not words & {"how", "why"}


def work_asked_about(text: str) -> str | None:
    """The pull request or ticket in a question such as "was #47 merged?", if that has no other subject."""
    words = vocabulary(text[:_LONGEST])
    if len(text) > _LONGEST or not words & (_STATE | _OPEN) or len(named := refs.in_text(text)) != 1:
        return None
    kind, name = named[0]
    is_all = words <= _NO_SUBJECT | _STATE | _OPEN | _NAMING_WORK | vocabulary(name)
    return (f"#{name}" if kind == "pull_request" else name) if is_all else None


def asks_what_is_open(text: str) -> bool:
    """Takes the text without its dates. "open" alone is a keyword."""
    words = vocabulary(text)
    return bool(words & _OPEN) and len(words) > 1 and words <= _NO_SUBJECT | _OPEN
