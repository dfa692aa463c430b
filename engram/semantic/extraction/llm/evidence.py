"""Whether a text bears out what a model made of it."""

import html
import re
from collections.abc import Iterator
from itertools import permutations

from engram.semantic import prose
from engram.semantic.extraction import wording
from engram.semantic.language import lexicon, terms
from engram.semantic.language.terms import Kind

_FROM_THE_QUOTE = 0.5  # Shares of a fact's words.
_FROM_THE_SOURCE = 0.75
# Words that a fact may add, to say whose it is and of what kind.
_FRAMING = wording.stems("user assistant project team prefers wants decided should because fixed caused error")
_DENIALS = lexicon.NEGATIONS | {"without", "stop", "stopped", "dislike", "dislikes", "hate", "hates"}
_CONTRAST = re.compile(r"(?:instead of|rather than|, not|\bover) (?:the |an? )?([\w.@/`-]*\w)", re.I)
# What was chosen, and what it was chosen over.
_CHOICE = re.compile(
    r"(?:\binstead of|\brather than|, not|\b(?:chose|chosen|picked|prefer\w*)\b(?P<chosen>[^.,;]{0,60}?) over) "
    r"(?P<rejected>.+?)(?=[,;:.](?:\s|$)| (?:because|since|so|as|which|for|to|in|and|but)\b|$)",
    re.I,
)
_CHOOSING = _FRAMING | wording.stems("use used chose chosen picked over rather than instead")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, Japanese, Chinese, Korean.
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_CAMEL = re.compile("(?<=[a-z])(?=[A-Z])")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_STEM = 4  # Letters.
_PIECE = re.compile(r"\d+|[^\W\d_]+")
_NAME = re.compile(r"`[^`]+`|\d+|(?<!\w)--[\w-]+|\b\w+(?:[._]\w{2,})+|(?<!\w)/[\w/]+|\b\w*[a-z][A-Z]\w*")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z]\w{2,}")  # Within a sentence.
_MOST_CAPITALS = 0.1  # Their share of a text's words, where they are names.
_REPORTED = re.compile(r"\b(?:says?|said|according to)\b", re.I)
_COUNT = re.compile(r"(?<![\w.,])(\d+) ?([^\W\d]{4,})")


def quotes(text: str, quote: str) -> bool:
    """Whether `quote` is whole words of `text`, but for case, spacing and markup."""
    return bool(wanted := _bare(quote)) and f" {wanted} " in f" {_bare(text)} "


def draws_on(fact: str, quote: str) -> bool:
    said = wording.stems(fact) - _FRAMING
    return bool(said) and len(said & wording.stems(quote)) >= _FROM_THE_QUOTE * len(said)


def bears_out(fact: str, quote: str, source: str) -> bool:
    """`quote` is the whole of the sentences that were quoted, and `source` all that the model was shown."""
    said, known = wording.stems(fact) - _FRAMING, wording.stems(source)
    quoted = wording.stems(quote)
    values = [term for term in terms.read(terms.respelled(fact)) if term.kind > Kind.WORD and term.stem in said]
    return (
        draws_on(fact, quote)
        and len(said & known) >= _FROM_THE_SOURCE * len(said)
        and all(it.stem in quoted if it.kind is Kind.NUMBER else quotes(source, it.text) for it in values)
        and not said & quoted & (_denied(fact) ^ _denied(quote))
        and (wording.is_hedged(fact) or not wording.is_hedged(quote))
    )


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(html.unescape(text).casefold())


def words(text: str) -> set[str]:
    """In any language: the beginnings of its longer words, and pairs of characters where words have no spaces."""
    text = _CAMEL.sub(" ", text).casefold()
    pairs = {run[at : at + 2] for run in _UNSPACED_RUN.findall(text) for at in range(len(run) - 1)}
    return pairs | {it[:_STEM] for it in _LONG_WORD.findall(_UNSPACED_RUN.sub(" ", text))}


def names(text: str) -> set[str]:
    """Its identifiers and numbers, piece by piece. No paraphrase changes those."""
    text = _UNSPACED_RUN.sub(" ", text)
    return {piece for found in _NAME.finditer(text) for piece in pieces(found[0])}


def proper_names(text: str) -> set[str]:
    return {piece for word in _CAPITALISED.findall(text) for piece in pieces(word)}


def invented(text: str, source: str, *, is_translation: bool = False) -> set[str]:
    """Its identifiers, numbers and proper names that the source lacks. In German, a capital marks no name."""
    text, capitals = _UNSPACED_RUN.sub(" ", text), _CAPITALISED.findall(source)
    found = list(_NAME.finditer(text))
    if not is_translation and len(capitals) < _MOST_CAPITALS * len(source.split()) + 2:
        said = words(source)
        found += (it for it in _CAPITALISED.finditer(text) if not words(it[0]) & said)
    known = pieces(source) | pieces(_CAMEL.sub(" ", source))
    lacking = [it for it in found if pieces(it[0]) - known]
    whole = re.finditer(r"[\w-]+(?:[./][\w-]+)*", text)
    return {
        word[0]
        for word in whole
        if pieces(word[0]) - known and any(it.start() < word.end() and word.start() < it.end() for it in lacking)
    }


def pieces(text: str) -> set[str]:
    return {it.removesuffix("s") or it for it in _PIECE.findall(_UNSPACED_RUN.sub(" ", text).casefold())}


def distortions(fact: str, quote: str) -> Iterator[str]:
    """How a sentence that keeps close to the quoted ones departs from them, and how to mend that."""
    own, given, quoted = set(_COUNT.findall(fact)), set(_COUNT.findall(quote)), wording.stems(quote)
    if recounted := ({it for _, it in own} & {it for _, it in given}) - {it for _, it in own & given}:
        yield f"its source has another number before {min(recounted)!r}: give that one, or cite where yours stands"
    for sentence in prose.sentences(fact):
        if (said := wording.stems(sentence) - _CHOOSING) and len(said & quoted) >= _FROM_THE_SOURCE * len(said):
            if any(said & _negated(_CHOICE.sub(" ", a)) and not _denied(b) for a, b in permutations((sentence, quote))):
                yield f'only one of "{sentence[:60]}" and its source has a negation: keep to the source\'s words'
            if _reverses(sentence, quote):
                yield "it reverses what its source chose and turned down: say what was chosen over what"
            if _drops_doubt(fact, quote):
                yield "its source is only a guess: keep the doubt, or cite where it was settled"


def _drops_doubt(fact: str, quote: str) -> bool:
    """Another word for "says" will do for that one, but for no "might"."""
    unkept = _REPORTED.sub("", quote) if _REPORTED.search(fact) else quote
    return wording.is_hedged(unkept) and not wording.is_hedged(fact)


def _reverses(sentence: str, quote: str) -> bool:
    """Whether it denies what the quote chooses, or has what the quote rejects in its place."""
    said = wording.stems(sentence)
    refused = _negated(sentence).union(*(wording.stems(it["rejected"]) for it in _CHOICE.finditer(sentence)))
    for choice in _CHOICE.finditer(quote):
        before, after = quote[: choice.start()] + (choice["chosen"] or ""), quote[choice.end() :]
        rejected = wording.stems(choice["rejected"]) - wording.stems(f"{before} {after}")
        nearest = (wording.stems(it) - _CHOOSING for it in before.split()[::-1] or after.split())
        chosen = next(filter(None, nearest), None)
        keeps_rejected = rejected and rejected <= said - refused
        if chosen and (chosen <= _negated(sentence) or (keeps_rejected and not chosen & (said - refused))):
            return True
    return False


def _denied(text: str) -> set[str]:
    """The stem that each denial is about: "don't use npm", "pnpm rather than npm"."""
    return _negated(text) | {stem for rejected in _CONTRAST.findall(text) for stem in wording.stems(rejected)}


def _negated(text: str) -> set[str]:
    negated, is_pending = set(), False
    for word in terms.read(terms.respelled(text)):
        if word.text in _DENIALS:
            is_pending = True
        elif is_pending and word.kind and word.stem not in _FRAMING:
            negated.add(word.stem)
            is_pending = False
    return negated


def _bare(text: str) -> str:
    return " ".join(tokens(text))
