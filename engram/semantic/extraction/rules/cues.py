"""The ways in which people say that something is to last."""

import re
from dataclasses import dataclass

from engram.semantic.model import MemoryType

_VERB = (
    "(?:use|utili[sz]e|start|begin|end|prefix|suffix|append|name|add|include|write|run|keep|put|call|prefer|avoid"
    "|follow|ensure|make|check|import|commit|push|merge|rebase|squash|format|indent|sort|test|ask|answer|reply|respond"
    "|log|store|wrap|return|raise|throw|document|pin|set|create|update|edit|touch|modify|change|delete|remove|mock"
    "|install|deploy|stick|go|leave|place|handle|validate|refrain|stop|switch|read|open|send|show|give|tell|explain|be"
    "|lint|branch|rely|depend|work|build|wait|look|start|sign|pull|reuse|apply|verify|confirm|review|comment|fall)"
)
_OCCASION = r"(?:(?:as for|for|in|on|at|when(?:ever)?|before|after|if|every time|to)\b[^,]{2,70}, ){0,2}"
_ASKING = (
    r"(?:(?:please|I(?: want| need| expect|'d like| would like) you to|remember to|don't forget to"
    r"|(?:make|be) sure (?:to|you)|ensure (?:that )?you) )*"
)
_OPENING = f"^{_OCCASION}{_ASKING}"
_CLAUSE = r"(?:^|(?<=, )|(?<=but )|(?<=so )|(?<=because )|(?<=I think )|(?<=I know )|(?<=- ))"
_NO_NAME = "it|so|both|more|that|this|them|those|these|red|green|blue|yellow|orange|purple|black|white|gr[ae]y"
_NAME = rf"((?!(?:{_NO_NAME})\b)(?:`[^`]{{1,60}}`|[\w@./+#-]{{1,40}}\w))"
_NO_VERB = (
    r"(?:an?|the|been|had|seen|happy|glad|here|good|great|nice|too|so|in|on|again|get|got|same|once"
    r"|did|made|saw|said|ran|went|knew|thought|heard|found|able|\d+|\w+(?:[^s]s|[^e]ed)|\w*[aeiouy]\w*ing)\b"
)
# "Always slow on Mondays" gives no order. A word that is not known as a verb needs an object.
_NO_OBJECT = r"(?:on|in|at|for|with|when\w*|after|before|during|since|if|and|but|here|there|again|\w+ly)\b"
_BEFALLS = r"(?:have to|need to|end up|run into|hit|see|receive)\b"
_END = r"(?: instead| then)?(?:,? please)?[.!]*$"

_LEADS_UP = re.compile("(?:because|I think|I know) ", re.I)
ASKING = re.compile(f"^{_ASKING}", re.I)
ORDER = re.compile(rf"{_OPENING}(?:always |only |just |also |don't |do not )?{_VERB}\b", re.I)
FROM_NOW_ON = re.compile(
    r",? ?\b(?:from (?:now|here|today) on(?:wards?)?|(?:going|moving) forward|in (?:the )?future(?=,|\W*$)"
    r"|henceforth)\b,? ?",
    re.I,
)


@dataclass(frozen=True)
class Cue:
    type: MemoryType
    pattern: str
    firm: bool = False  # It leaves no doubt that it is meant to last.
    corrects: bool = False
    incidental: bool = False  # Beside a task, it is only a condition of that task.
    wording: str | None = None  # The memory's, if not that of the sentence.


_RULES = (
    Cue(
        "convention",
        rf"{_OPENING}(?:always|never) (?!{_BEFALLS})(?:{_VERB} |(?!{_NO_VERB})\w+ (?!{_NO_OBJECT}))",
        firm=True,
    ),
    Cue(
        "convention",
        rf"^{_OCCASION}(?:we|you(?= should| must)) (?:should |must )?(?:always|never) "
        r"(?!\w+[^e]ed\b|had|have|get|seem)",
        firm=True,
    ),
    Cue("convention", r"^[\w `./-]{3,40} (?:must|should) (?:always|never) ", firm=True),
    Cue(
        "convention", r"^(?:all|every|each|no) [\w -]{3,40} (?:must|should|ha(?:ve|s) to) ", firm=True, incidental=True
    ),
    Cue("convention", r"^(?!(?:the|these|those|this|my)\b)(?:[\w-]+ ){0,3}\w+s must (?!have been)", incidental=True),
    Cue(
        "convention", rf"{_OPENING}(?:use|don't|do not|avoid|prefer) .* in this (?:repo\w*|project|codebase)", firm=True
    ),
    Cue("convention", rf"{_OPENING}(?:start|begin|end|prefix|suffix) (?:[\w-]+ ){{1,4}}names with ", firm=True),
    Cue("convention", r"^(?:our|the|my) (?:\w+ )?(?:convention|rule|policy) is(?: to| that|:) ", firm=True),
    Cue("convention", r"^(?:convention:|policy:|by convention,) ", firm=True),
    Cue(
        "convention",
        r"^(?:(?:whenever|every time) [^,]{3,70},|in this (?:repo\w*|project|codebase),?)"
        rf" (?:we |please )?(?:don't |{_VERB} )",
        firm=True,
    ),
)
_CORRECTIONS = (
    Cue(
        "preference",
        rf"^{_ASKING}(?:don't|do not|stop) us(?:e|ing) {_NAME}[,;]? (?:[-—] )?use {_NAME}{_END}",
        corrects=True,
        wording=r"Use \2, not \1",
    ),
    Cue(
        "preference",
        rf"^(?:please |we )?use {_NAME}(?: here)?,? (?:not|instead of|rather than) {_NAME}{_END}",
        corrects=True,
        wording=r"Use \1, not \2",
    ),
    Cue("preference", rf"^(?:please )?use {_NAME}{_END}", corrects=True, wording=r"Use \1"),
    Cue("preference", rf"{_OPENING}(?:use .*(?:instead of|rather than|, not)|prefer) ", corrects=True),
    Cue(
        "preference",
        rf"^{_ASKING}(?:(?:don't|do not)(?: ever)? (?:use|add|put|commit|push|mock|edit|touch|modify|write|include"
        r"|hard-?code)|stop (?!running|working|trying)\w+ing|avoid) (?!any(?:thing|more))",
        corrects=True,
        incidental=True,
    ),
)
_PREFERENCES = (
    Cue("preference", rf"{_OPENING}use {_NAME} for (?!(?:the|this|that|these|those|it|an?|my)\b)", incidental=True),
    Cue(
        "preference",
        r"^my (?:preferred|favou?rite) [\w ]{3,30} is |^I (?:always|never|usually) (?:use|write) ",
        firm=True,
    ),
    Cue(
        "preference",
        rf"{_CLAUSE}(?:I|we)(?: \w+ly| much| always| now)? (?:prefer|hate|dislike|can't stand) ",
        firm=True,
    ),
    Cue("preference", r"^I(?: really)? (?:don't )?(?:like|love) (?!(?:the|your|how|what|where|you|much)\b)", firm=True),
    Cue("preference", rf"{_CLAUSE}(?:I|we)(?:'d| would)(?: much| really)? (?:rather|prefer|like to keep) "),
    Cue("preference", rf"{_CLAUSE}(?:(?:I|we) (?:\w+ly )?(?:don't|do not|never) want |we want (?!to |you ))"),
)
_DECISIONS = (
    Cue(
        "decision",
        r"^(?:we|I)(?:'ve| have)? (?:decided|chose|settled on|opted|agreed (?:on|to)|(?<=we )went with) ",
        firm=True,
    ),
    Cue("decision", r"^we(?:'re| are) (?:going|sticking) with ", firm=True),
    Cue("decision", r"^decision: (.+)", firm=True, wording=r"\1"),
    Cue(
        "decision",
        r"^we(?:'ve| have|'re| are)? (?:now )?(?:mov|switch|migrat|replac|upgrad|dropp)(?:ed|ing) (?!on )"
        r".*\b(?:to|with|for|because) ",
        firm=True,
    ),
    Cue("decision", rf"^let's (?:just )?(?:do|go with|use) {_NAME}{_END}", wording=r"We decided to use \1"),
    Cue(
        "decision",
        r"^(?:let's|we'll|we will|we're going to) (?:also |just )?"
        r"((?:use|go with|stick (?:with|to)|switch (?:to|from)|migrate|adopt|keep|standardi[sz]e) (?!some|\w+ing\b).*)",
        wording=r"We decided to \1",
    ),
    Cue("decision", r"(?:^|(?<=I think ))we (?:should|need to) (?:use|support|keep|switch|adopt) "),
    Cue("decision", r"\bwe should .*\b(?:rather than|instead of|because) "),
    Cue("decision", r"\bI(?:'ve)? changed my mind\b.*:$"),
)
_FACTS = (
    Cue("fact", r"^(?:our [\w -]{2,30}|th(?:e|is) (?:project|repo\w*|codebase)) (?:now )?uses (?!an? )", firm=True),
    Cue(
        "fact",
        r"^(?:we|I) (?:now |currently |no longer |don't |only )?(?:use|deploy (?:to|on|with)|host) (?!to )",
        firm=True,
    ),
    Cue(
        "fact",
        r"^(?!(?:I|you|what|which|where|how|why|if|when|please)\b)(?:[\w./-]+ ){1,4}"
        r"(?:(?:runs|listens) on|(?:is|are) (?:now )?(?:hosted|deployed|stored) (?:on|in|to|at)|now uses?)"
        r" (?-i:[A-Z`\d]|port )",
        firm=True,
    ),
)
_COMPILED = [(cue, re.compile(cue.pattern, re.I)) for cue in _RULES + _CORRECTIONS + _PREFERENCES + _DECISIONS + _FACTS]


def match(sentence: str) -> tuple[Cue, str] | None:
    """The first cue that fits, and the memory's words."""
    for cue, pattern in _COMPILED:
        if found := pattern.search(sentence):
            whole = sentence[found.start() :] if _LEADS_UP.fullmatch(sentence, 0, found.start()) else sentence
            return cue, found.expand(cue.wording) if cue.wording else whole
    return None
