"""Words, and what kind of thing each one is."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from engram.semantic.language import lexicon

_TOKEN = re.compile(
    r"""(?<!\w)(?P<quote>['"`])(?P<quoted>\S[^\n]{0,80}?)(?P=quote)(?!\w)
    |(?P<number>(?<![\w-])v?-?\d+(?:[.,:/-]\d+)*)(?:st|nd|rd|th)?(?=(?:[smhkx]|ms|min|[kmgt]b|[ap]m|kg|km|px)?\b(?![-./]\w))
    |(?:--?|(?<!\w)!|(?:[@#~]|(?<!\*)\*(?=[./])|(?<![\w.])[./])[@#~./]*)?
     \w+(?:(?:[-./@]|::|:/*)\w+)*[+#/]*(?:(?<=/)\*)?
    |[^\s.,;!()"'`*–—-]|[,()]""",
    re.X | re.I,
)
_RESPELLINGS = [
    (re.compile(pattern, re.I), spelled)
    for pattern, spelled in (
        (r"\bcan(?:'t|not)", "can not"),
        (r"(?<=\w)'s(?= (?:called|named|now|not|an?|in|on|at)\b)", " is"),
        (r"\b(is|are|now|turned|switched) on(?= by | for | in |$)", r"\1 enabled"),
        (r"\b(is|are|now|turned|switched) off(?= by | for | in |$)", r"\1 disabled"),
        (r"(?<=\d) ?([ap])\.m\b\.?", r"\1m"),
        # In a unit, case has a meaning: Mb and MB, mW and MW, 5m and 5M.
        (r"(?<=\d) ?(?-i:([KMGT]i?)b)(?=(?:ps)?\b)", r" \1bit"),
        (r"(?<=\d) ?(?-i:m(?=[A-Z][a-z]?\b))", " milli"),
        (r"(?<=\d)(?-i:M)\b", " million"),
        (r"\bmidnight\b", "12am"),
        (r"\b(?:noon|midday)\b", "12pm"),
        (r"!==?", " is not "),
        (r"\bwon't", "will not"),
        (r"\Bn't\b", " not"),
        (r"\b(i)'m\b|\b(we|you|they)'re\b|\b(it|that|he|she|there)'s\b", r"\1\2\3 is"),
        (r"(?<=\w)'ll\b", " will"),
        (r"(?<=\w)'d\b", " would"),
        (r"(?<=\w)'ve\b", " have"),
        (r"(?<=\w)'s\b", ""),
    )
]


class Kind(IntEnum):
    GRAMMAR = 0  # Says nothing by itself.
    WORD = 1
    NAME = 2
    LITERAL = 3  # Quoted, or spelled like code.
    NUMBER = 4


class Term(NamedTuple):
    text: str
    stem: str
    kind: Kind
    place: int


def respelled(text: str) -> str:
    text = text.replace("’", "'")
    for pattern, spelled in _RESPELLINGS:
        text = pattern.sub(spelled, text)
    return text


def read(text: str) -> list[Term]:
    terms: list[Term] = []
    for place, token in enumerate(_TOKEN.finditer(text)):
        spelling, kind = _classify(token, terms[-1] if terms else None)
        terms.append(Term(spelling, stem(lexicon.SYNONYMS.get(spelling.lower(), spelling.lower())), kind, place))
    return terms


@lru_cache(8192)
def stem(word: str) -> str:
    if not word.isalpha():
        return word
    word = lexicon.IRREGULAR.get(word, word)
    for suffix, ending in ("ies", "y"), ("s", ""), ("ied", "y"), ("ing", ""), ("ed", ""):
        if word.endswith(suffix) and len(word) - len(suffix) > 2 and not word.endswith(("ss", "us", "is")):
            word = word.removesuffix(suffix) + ending
    word = word.removesuffix("e") if len(word) > 3 else word
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def stems(words: frozenset[str]) -> frozenset[str]:
    return frozenset(stem(lexicon.SYNONYMS.get(word, word)) for word in words)


_GRAMMAR = (
    lexicon.SELF - {"user"}
    | lexicon.ARTICLES - {"his", "her", "their"}
    | lexicon.COPULAS
    | lexicon.AUXILIARIES
    | lexicon.FILLERS
    | lexicon.PREPOSITIONS
    | lexicon.NEGATIONS
    | lexicon.CHANGE_ADVERBS
    | lexicon.LIGHT_VERBS
    | set(",()")
)


def _classify(token: re.Match[str], previous: Term | None) -> tuple[str, Kind]:
    if quoted := token["quoted"]:
        return quoted, Kind.NUMBER if quoted.isdigit() else Kind.LITERAL
    if number := token["number"]:
        return re.sub(r"^v|,(?=\d{3}\b)|:00$", "", number.lower()), Kind.NUMBER
    text, word = token[0], token[0].lower()
    after_number = previous is not None and previous.kind is Kind.NUMBER
    if word in lexicon.NUMBERS:
        return lexicon.NUMBERS[word], Kind.NUMBER
    if word in lexicon.ORDINALS and previous and previous.text == "the":
        return str(lexicon.ORDINALS.index(word) + 1), Kind.NUMBER
    if after_number and word in lexicon.AFTER_A_NUMBER:
        return lexicon.AFTER_A_NUMBER[word], Kind.WORD
    is_capital = text.isupper() and previous is not None and (text == "A" or word in ("us", "it"))
    if word in _GRAMMAR and not is_capital:
        return word, Kind.GRAMMAR
    if word not in lexicon.SPELLINGS and (not word.replace("-", "").isalpha() or word.startswith("-")):
        return text, Kind.LITERAL if len(text) > 1 else Kind.WORD
    is_name = not text[1:].islower() if previous is None else text != word
    if text[0].islower() and text != word:
        return text, Kind.LITERAL
    return lexicon.SPELLINGS.get(word, word), Kind.NAME if is_name and text != word else Kind.WORD
