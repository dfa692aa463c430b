"""What the user lays down: conventions, preferences, corrections and decisions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from engram.semantic import authorship, prose
from engram.semantic.authorship import Sentence
from engram.semantic.commitments import lead_phrases
from engram.semantic.extraction import answers, qualifiers, wording
from engram.semantic.extraction.findings import CORRECTION, Finding
from engram.semantic.extraction.rules import cues, naming
from engram.semantic.extraction.rules.cues import FROM_NOW_ON, ORDER
from engram.semantic.extraction.turns import Exchange, Turn
from engram.semantic.model import ANSWER

_NORMATIVE = re.compile(
    r"\b(?:should|must|always|you to|that you|ensure|make sure|convention|rule|standard|is to"
    r"|I(?:'d)? (?:like|want|prefer)|we(?:'ve|'re|'ll)? (?:now |also )?"
    r"(?:use|prefer|want|start|end|prefix|name|decided|going to|be))\b",
    re.I,
)
_REQUEST = re.compile(r"(?:fix|try|look|find|build|implement|refactor|launch|(?:can|could|would) you)\b", re.I)
_FURTHER_REQUEST = re.compile(r",? (?:(?:and |so )?(?:can|could|would) you|otherwise (?:\w+ )?\w+\W*$).*", re.I)
_EVERYWHERE = re.compile(r"\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:project|repo\w*)s?\b", re.I)
_COURTESY = re.compile(
    r"\b(?:feel free|hesitate|worry|reach out|let me know|in mind|welcome|keep (?:up|in touch|(?:\w+ ){0,2}going)"
    r"|want (?:you )?to (?:talk|discuss|know|hear|see|ask|feel|keep you|overwhelm))\b",
    re.I,
)
_TO_REMEMBER = re.compile(r"(?:also,? |and )?remember(?: that|:) ", re.I)
_ASKED_FOR_GOOD = re.compile(r"^(?:can|could|would) you (?:please )?((?:always|never) .*|.* from now on)\?$", re.I)
_LONGEST_PASSAGE = 500  # Characters, which is what a briefing shows.
_REPLIES_LOOKED_AT = 10


def stated(exchange: Exchange) -> Iterator[Finding]:
    """Each with the sentences that belong to it. What can't be quoted whole gives nothing."""
    prompt = exchange.prompt
    if not prompt or prompt.origin:
        return
    said, replies = prompt.layout, exchange.work[:_REPLIES_LOOKED_AT]
    has_task = any(_is_task(sentence) for sentence in prompt.sentences)
    quoted_up_to = 0
    for place, sentence in enumerate(said):
        if not sentence.own:
            continue
        conventions = _conventions(sentence.text, said[place - 1].text if place else "", prompt, replies)
        wish = place >= quoted_up_to and _wish(sentence.text, prompt, beside_a_task=has_task)
        if not (conventions or wish) or qualifiers.is_framed(said, place, is_separate):
            continue
        sequel = qualifiers.sequel(
            said, place, is_separate, is_rule=not wish or wish.type in ("convention", "preference")
        )
        if conventions and not sentence.introduces and not any(qualifiers.restricts(it.text) for it in sequel):
            yield from conventions
        elif wish:
            quoted_up_to = place + 1 + len(sequel)
            yield from filter(None, [_with_sequel(wish, sentence, sequel)])


def chosen(exchange: Exchange) -> Iterator[Finding]:
    """The user's answers to a form that asked how something should be."""
    prompt = exchange.prompt
    if prompt and prompt.origin == "answer" and prompt.layout:
        for question, answer in answers.settled(prompt.text):
            if re.search(r"\bshould (?!I\b)", question, re.I) and not wording.is_passing(question):
                yield Finding(f"{question} {answer}", "decision", (prompt,), firm=True, tags=(ANSWER,))


def is_separate(sentence: str) -> bool:
    """Whether it is a request, a question, a promise or a wish in its own right."""
    rule = _timeless(sentence)
    is_wish = cues.match(rule) or naming.read(rule) or FROM_NOW_ON.search(sentence) or _TO_REMEMBER.match(sentence)
    is_promise = lead_phrases.CUE.search(sentence) and any(lead.pattern.search(sentence) for lead in lead_phrases.ALL)
    return bool(is_wish or is_promise or _is_task(sentence) or sentence.endswith("?") or _COURTESY.search(sentence))


def is_one_off(sentence: str) -> bool:
    """Whether it only asks for something to be done, asks a question, or is meant for the moment."""
    return _is_task(sentence) or sentence.endswith("?") or wording.is_passing(sentence)


def sounds_like_a_rule(sentence: str) -> bool:
    is_general = _NORMATIVE.search(sentence) or FROM_NOW_ON.search(sentence) or cues.match(sentence)
    return bool(is_general or ORDER.match(wording.core(sentence)))


def _timeless(sentence: str) -> str:
    sentence = _ASKED_FOR_GOOD.sub(r"\1.", sentence)
    lead, colon, rest = sentence.partition(": ")
    if colon and authorship.is_neutral(lead) and not cues.match(sentence):
        sentence = rest
    bare = wording.core(FROM_NOW_ON.sub(" ", wording.core(sentence)).strip())
    return re.sub(r" ([.!])$", r"\1", cues.ASKING.sub("", bare))


def _is_task(sentence: str) -> bool:
    sentence = wording.core(sentence)
    is_request = ORDER.match(sentence) or _REQUEST.match(sentence)
    return bool(is_request) and not (FROM_NOW_ON.search(sentence) or cues.match(sentence) or naming.read(sentence))


def _conventions(sentence: str, before: str, prompt: Turn, replies: list[Turn]) -> list[Finding]:
    rule = _timeless(sentence)
    is_rule = ORDER.match(re.split(": |—", rule)[-1]) or _NORMATIVE.search(sentence) or FROM_NOW_ON.search(sentence)
    if not is_rule or rule.endswith("?") or wording.is_hedged(rule) or wording.is_passing(rule):
        return []
    return [
        Finding(
            str(convention),
            "convention",
            # A reply that repeats the rule goes out of date with it.
            (prompt, *(it for it in replies if it.role == "assistant" and convention.value.lower() in it.text.lower())),
            firm=True,
            topic_key=convention.topic_key,
            context=convention.reason,
            personal=bool(_EVERYWHERE.search(rule)),
        )
        for convention in naming.read(_EVERYWHERE.sub("", rule), before)
    ]


def _wish(sentence: str, prompt: Turn, *, beside_a_task: bool) -> Finding | None:
    is_standing = bool(FROM_NOW_ON.search(sentence))
    if _TO_REMEMBER.match(sentence) and not cues.match(fact := _timeless(sentence)):
        is_clear = wording.stands_alone(fact) and not is_one_off(fact) and not _COURTESY.search(fact)
        return Finding(prose.finished(fact), "fact", (prompt,), firm=True) if is_clear else None
    sentence = _FURTHER_REQUEST.sub("", _timeless(sentence))
    cue, text = cues.match(sentence) or (None, sentence)
    is_order = ORDER.match(sentence) or re.match(r"we\b|.*\b(?:should|must)\b", sentence, re.I)
    if not ((is_standing and is_order) or (cue and not (cue.incidental and beside_a_task))):
        return None
    is_open = text.endswith("?") and not sentence.lower().startswith("i think")
    if is_open or wording.is_hedged(sentence) or wording.is_passing(sentence) or _COURTESY.search(text):
        return None
    if not wording.stands_alone(text) or not wording.stems(text):
        return None
    return Finding(
        prose.finished(text),
        cue.type if cue and not is_standing else "convention",
        (prompt,),
        firm=is_standing or bool(cue and cue.firm),
        tags=(CORRECTION,) if cue and cue.corrects else (),
        personal=bool(_EVERYWHERE.search(sentence)),
    )


def _with_sequel(wish: Finding, first: Sentence, sequel: Sequence[Sentence]) -> Finding | None:
    # A question or a request that only points back at it is no part of it.
    while sequel and sequel[-1].own and is_one_off(sequel[-1].text) and not qualifiers.restricts(sequel[-1].text):
        if sequel[-1].text.endswith("?") and sequel[-1].paragraph != first.paragraph:
            return None  # It asks about the text above it.
        if not sequel[-1].text.endswith("?") and sequel[-1].paragraph == first.paragraph:
            break
        sequel = sequel[:-1]
    whole = [first, *sequel]
    if whole[-1].introduces or any(it.introduces and it.paragraph != after.paragraph for it, after in pairwise(whole)):
        return None
    text = wish.content
    for before, it in pairwise(whole):
        text = f"{text[:-1]}: {it.text.rstrip('.')}." if before.introduces else f"{text} {prose.finished(it.text)}"
    is_unsure = any(qualifiers.is_for_the_moment(it.text) or it.text.endswith("?") for it in sequel)
    if is_unsure or prose.OMITTED in text or len(text) > _LONGEST_PASSAGE:
        return None
    return replace(
        wish, content=text, personal=wish.personal and not any(qualifiers.restricts(it.text) for it in sequel)
    )
