"""Relationships that a sentence states outright. What is asked, wished or supposed states nothing."""

import re
from collections.abc import Iterator

from engram.graph.vocabulary import RelationshipType, Span, Statement, Thing

# A sentence is matched in outline: each thing in it is one character of Unicode's private use area.
_FIRST = 0xE000
_THING = "[\ue000-\ue3ff]"
_FILLER = r"(?:(?:the|a|an|our|my|its|both|plain) )?"
_ONE = rf"{_FILLER}{_THING}(?: v?\d[\d.]*)?"
_MANY = rf"{_ONE}(?:(?:,| and|, and) {_ONE}){{0,6}}"
_ADVERB = r"(?:(?:now|also|still|already|currently|just|always|only|then|ha(?:s|ve)|is|are|am|was|were|been) ){0,3}"
_WE = r"\b(?:we|i|(?:this|the|our) (?:project|app|repo|codebase|team))(?:'ve|'re|'m|'ll)?"
_KIND = r"(?: (?:service|module|class|function|file|package|library|server|app|component|project|script|error))?"
# The subject: a thing, or the speaker's side, which a sentence that opens with its verb means too.
_WHO = rf"(?:(?P<who>{_THING}){_KIND} |{_WE} |^(?:[-*] )?){_ADVERB}(?:(?:decided|chose|agreed) to )?"
_WHAT = rf"(?P<who>{_THING}){_KIND} {_ADVERB}"
_SOMETHING = r"(?:(?!from |to |with )[a-z-]+ ){0,3}"
_MOVE = r"(?:mov(?:ed|ing)|migrat(?:ed|ing)|switch(?:ed|ing)|changed|ported)"

_CUE = re.compile(
    r"\b(?:us(?:e|ing)|mov|migrat|switch|changed|ported|went|replac|swapped|drop|ditch|remov|stopped|depend|requir|import"
    r"|rel[iy]|built|written|runs|power|part of|belong|live|defined|locat|contain|includ|defines|configur|fixed|solved"
    r"|resolved|chose|picked|adopted|call|extends|works?|maintain|owns)",
    re.I,
)
_SENTENCE = re.compile(r"(?:[^.!?;\n]|[.!?](?=\S))+[.!?]?")
# Table rows, code blocks, and three words or more in quotes or backticks: examples, and what others say.
_CITED = re.compile(r"^[ \t]*\|[^\n]*|```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”", re.M | re.S)
_OURS = re.compile(rf"(?!i\b){_WE}")
_UNSURE = re.compile(
    r"\?$|\b(?:if|whether|unless|should|could|would|might|maybe|perhaps|consider\w*|suppose|option|thinking|planning)\b"
)

# `new` is what a relationship now holds with, and `old` what it held with. They are compiled when first needed.
_NEW, _OLD = f"(?P<new>{_MANY})", f"(?P<old>{_MANY})"
_RULES: tuple[tuple[RelationshipType, str], ...] = (
    ("uses", rf"{_WHO}{_MOVE} {_SOMETHING}from {_OLD}(?: over| back)? to {_NEW}"),
    ("uses", rf"{_WHO}{_MOVE} {_SOMETHING}to {_NEW}(?: from {_OLD})?"),
    ("uses", rf"{_WHO}{_MOVE} {_SOMETHING}(?:off|off of|away from) {_OLD}"),
    ("uses", rf"{_WHO}(?:replaced|swapped(?: out)?|dropped|ditched) {_OLD} (?:with|by|for|in favou?r of) {_NEW}"),
    ("uses", rf"{_OLD} (?:was|were|is|has been|got) replaced (?:with|by) {_NEW}"),
    ("uses", rf"{_WHO}(?:chose|picked|adopted|went with) {_NEW}"),
    ("uses", rf"{_WHO}(?:uses?|using) {_NEW}(?:(?: [a-z]+){{0,3}},? (?:instead of|rather than|not) {_OLD})?"),
    ("uses", rf"{_WHO}(?:dropped|ditched|stopped using|no longer (?:uses?|using)) {_OLD}"),
    (
        "uses",
        rf"{_WHO}do(?:es)?(?:n't| not) use {_OLD}(?! for| in)",
    ),
    ("uses", rf"{_WHO}(?:built (?:with|on)|written in|runs on|powered by|calls) {_NEW}"),
    ("depends_on", rf"{_WHO}(?:depends? on|rel(?:y|ies) on|requires|imports|extends) {_NEW}"),
    ("depends_on", rf"{_WHO}no longer (?:depends? on|rel(?:y|ies) on|requires?|imports?) {_OLD}"),
    ("part_of", rf"{_WHAT}(?:(?:a )?part of|belongs to|lives in|defined in|located in) {_NEW}"),
    ("contains", rf"{_WHAT}(?:contains|includes|defines) {_NEW}"),
    ("configured_by", rf"{_WHAT}configured (?:by|in|via|through|with) {_NEW}"),
    ("solved_by", rf"{_WHAT}(?:fixed|solved|resolved) (?:by|with|in) {_SOMETHING}{_NEW}"),
    ("solved_by", rf"\b(?:fixed|solved|resolved) {_FILLER}{_WHAT}(?:in {_ONE} )?(?:by|with) {_SOMETHING}{_NEW}"),
    ("related_to", rf"{_WHAT}(?:works? (?:at|on|for|with)|maintains|owns) {_NEW}"),
)


def stated(text: str, spans: list[Span], speaker: Thing | None, *, in_work: bool) -> list[Statement]:
    """`speaker` is who "we" are: the project, or else the person.

    In work, "I'll use X" and a bare "Use X" are steps of it, so there a sentence must name its subject or say "we".
    """
    if not (spans and _CUE.search(text)):
        return []
    outline, things = _outline(text, spans)
    sentences = [found[0].strip() for found in _SENTENCE.finditer(outline)]
    return [
        statement
        for sentence in sentences
        if not sentence.isascii() and _CUE.search(sentence) and not _UNSURE.search(sentence)
        for type_, pattern in _RULES
        for found in re.finditer(pattern, sentence)
        if not in_work or found.groupdict().get("who") or _OURS.match(found[0])
        for statement in _statements(type_, found, things, speaker)
    ]


def _outline(text: str, spans: list[Span]) -> tuple[str, dict[str, Thing]]:
    text = re.sub(_THING, " ", text)
    things: dict[str, Thing] = {}
    parts, done = [], 0
    for span in spans:
        if span.start >= done and (not span.doubtful or span.thing.type != "concept"):
            things[mark := chr(_FIRST + len(things))] = span.thing
            parts += [text[done : span.start], mark]
            done = span.end
    outline = "".join([*parts, text[done:]]).lower().replace("’", "'")
    outline = _CITED.sub(lambda found: "\n" if found[0].count(" ") > 1 else found[0], outline)
    return re.sub(r"`|\*\*|\(\)", "", outline), things


def _statements(
    type_: RelationshipType, found: re.Match[str], things: dict[str, Thing], speaker: Thing | None
) -> Iterator[Statement]:
    groups = found.groupdict()
    who, new, old = (
        [things[mark] for mark in groups.get(name) or "" if mark in things] for name in ("who", "new", "old")
    )
    subject = who[0] if who else speaker
    if type_ == "uses" and subject and subject.type == "person" and all(it.type == "concept" for it in new + old):
        type_ = "related_to"  # People move to places too.
    if subject:
        yield from (Statement(subject, type_, thing) for thing in new)
        yield from (Statement(subject, type_, thing, ends=True) for thing in old)
    yield from (Statement(successor, "replaces", thing) for successor in new for thing in old if type_ == "uses")
