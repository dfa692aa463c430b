"""The task of finding lasting facts in a digest, and the checks that each must pass."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from engram.core.errors import InvalidInput
from engram.core.llm import Task
from engram.semantic import prose
from engram.semantic.extraction import qualifiers, wording
from engram.semantic.extraction.findings import CORRECTION, Finding
from engram.semantic.extraction.llm import evidence
from engram.semantic.extraction.llm.digests import Digest, Entry
from engram.semantic.extraction.rules import instructions
from engram.semantic.extraction.turns import Turn
from engram.semantic.model import Memory
from engram.semantic.passages import selection

Name = Annotated[str, Meta(max_length=80)]


class Fact(Struct):
    quote: Annotated[str, Meta(max_length=400)]
    text: Annotated[str, Meta(max_length=900)]
    type: Literal["preference", "correction", "convention", "decision", "solution", "fact"]


class Entity(Struct):
    name: Name
    type: Literal["project", "tool", "technology", "package", "person", "error", "concept"]


class Relationship(Struct):
    source: Name
    type: Literal["uses", "depends_on", "part_of", "configured_by", "solved_by", "replaces"]
    target: Name


class Facts(Struct):
    facts: Annotated[list[Fact], Meta(max_length=8)]
    entities: Annotated[list[Entity], Meta(max_length=10)] = []
    relationships: Annotated[list[Relationship], Meta(max_length=8)] = []


INSTRUCTIONS = """You keep a coding agent's long-term memory. From this digest of work, list all that a colleague \
would want to know in a month: decisions and designs with their reasons, what was tried and dropped, causes of bugs \
with their fixes, limits of libraries and services, traps, how things are done here, what was put off, and the user's \
standing wishes. Leave out lists of changes, progress, test results, one-off requests, guesses, general knowledge, \
and proposals that nobody took up. Where the work changed its mind, keep how it ended. Tell what was only planned as a \
plan.
For each fact, first copy into "quote" five to twenty words of one message that prove it, exactly. Then give as \
"text" one to three sentences that are clear without the conversation: name the subject, and keep the reason, what \
was turned down, and the exact names, values and numbers. Use the digest's own language and terms, and add nothing to \
it. The types preference, correction and convention are only for what the user laid down for good, in the user's own \
words and no others. A decision quotes the assistant, unless the user stated it as one."""
TASK = Task(
    f"""{INSTRUCTIONS} An empty list is often right.
Also list the named things that the facts are about, and the relationships between them that a message states.""",
    Facts,
    reply_tokens=1536,
)
ONLY_THE_USERS = "preference", "correction", "convention"
TRANSLATED = "translated"  # The tag of a fact whose words could not be checked.
_FEWEST_WORDS = 2
_FEWEST_TRANSLATED = 7  # Words. Fewer don't show their language.
_MOST_QUOTED = 4  # Sentences.
_MOST_CITED = 4  # Messages.
_FROM_THE_CITED = 0.55  # The share of a fact's words.


@dataclass(frozen=True)
class Things:
    """What one message says for the graph."""

    turn: Turn
    entities: list[Entity]
    relationships: list[Relationship]


def findings(answer: Facts, digest: Digest) -> list[Finding]:
    """The facts that pass, in the order in which they were said. All are drafts."""
    found = []
    for fact in answer.facts:
        with suppress(InvalidInput):
            found.append(checked(fact, digest))
    return sorted(found, key=lambda finding: finding.support[0].row)


def checked(fact: Fact, digest: Digest, known: Sequence[Memory] = (), title: str = "") -> Finding:
    """The fact with the messages that it rests on. If nothing shown bears it out, the error has every objection."""
    if min(len(evidence.tokens(it)) for it in (fact.quote, fact.text)) < _FEWEST_WORDS or fact.text.endswith("?"):
        raise InvalidInput("it needs a statement and a quote of several words")
    entries = [*digest.entries, *filter(None, (_as_entry(it, fact, digest) for it in known))]
    shown = "\n".join([title, digest.text, *(it.content for it in known)])
    objections: list[list[str]] = []
    for entry in (it for it in entries if evidence.quotes(it.text, fact.quote)):
        cited = _cited(fact.text, entry, entries)
        users = entry.turn if entry.kind == "user" else None
        quoted = _sentences_quoted(users.sentences if users else _split(entry.text), fact.quote)
        source = "\n".join(it.text for it in cited)
        if not (found := list(dict.fromkeys(_problems(users, quoted, fact.text, fact.type, source, shown)))):
            text, support = prose.stopped(fact.text), tuple(dict.fromkeys(it.turn for it in cited))
            if fact.type == "correction":
                return Finding(text, "preference", support, tags=(CORRECTION,), reworded=True)
            tags = (TRANSLATED,) if _is_translation(fact.text, source) else ()
            return Finding(text, fact.type, support, tags=tags, reworded=True)
        objections.append(found)
    unquoted = "its quote is in no message of the digest: copy a few words in a row exactly, with no ellipsis"
    nearest = min(objections, key=len) if objections else [unquoted, *_inventions(fact.text, shown, shown)]
    raise InvalidInput("; ".join(nearest))


def things(answer: Facts, found: Sequence[Finding]) -> Iterator[Things]:
    """For each message that a fact rests on: the entities that it names, and relationships within one sentence."""
    for turn in dict.fromkeys(finding.support[0] for finding in found):
        said = " ".join(turn.sentences)
        named = {it.name: it for it in answer.entities if wording.stems(it.name) and evidence.quotes(said, it.name)}
        related = [
            it
            for it in answer.relationships
            if it.source != it.target and {it.source, it.target} <= named.keys()
            if any(evidence.quotes(one, it.source) and evidence.quotes(one, it.target) for one in turn.sentences)
        ]
        if named:
            yield Things(turn, list(named.values()), related)


def still_says(turn: Turn, fact: str, kind: str, source: str) -> bool:
    """Whether some quotation from the message would bear out a fact that was found earlier."""
    said = turn.sentences if turn.role == "user" else _split(turn.text)
    quotations = (said[start : start + size] for size in range(1, _MOST_QUOTED + 1) for start in range(len(said)))
    users = turn if turn.role == "user" else None
    return any(
        evidence.draws_on(fact, " ".join(it)) and not any(_problems(users, it, fact, kind, source, source))
        for it in quotations
    )


def _as_entry(memory: Memory, fact: Fact, digest: Digest) -> Entry | None:
    """A known memory speaks for its own message, or else for one of the assistant's that shares words with the fact."""
    said = evidence.words(fact.text)
    written = [it for it in digest.entries if it.turn.role != "user"]
    near = [it for it in written if it.turn.id in memory.support] or [
        it for it in written if len(said & evidence.words(it.text)) > _FEWEST_WORDS
    ]
    best = max(near, key=lambda it: len(said & evidence.words(it.turn.text)), default=None)
    return best and Entry(best.turn, best.conversation, "known", memory.content)


def _cited(fact: str, quoted: Entry, entries: Sequence[Entry]) -> list[Entry]:
    """The quoted message, and the few others that supply most of what that lacks."""

    def supplied(entry: Entry) -> set[tuple[bool, str]]:
        return {(True, it) for it in evidence.pieces(entry.text)} | {(False, it) for it in evidence.words(entry.text)}

    names = evidence.names(fact) | evidence.proper_names(fact)
    wanted = {(True, it) for it in names} | {(False, it) for it in evidence.words(fact)}
    cited, lacking = [quoted], wanted - supplied(quoted)
    offers = [(it, supplied(it) & lacking) for it in entries]
    while len(cited) < _MOST_CITED:
        entry, more = max(offers, key=lambda it: (sum(is_name for is_name, _ in it[1] & lacking), len(it[1] & lacking)))
        if len(more & lacking) <= _FEWEST_WORDS and not any(is_name for is_name, _ in more & lacking):
            break
        cited.append(entry)
        lacking -= more
    return cited


def _problems(users: Turn | None, quoted: list[str], fact: str, kind: str, source: str, shown: str) -> Iterator[str]:
    """Each with its remedy. `users` is the quoted message if the user wrote it, and `source` all that is cited."""
    quote, said = " ".join(quoted), evidence.words(fact)
    yield from _inventions(fact, source, shown)
    if users:
        yield from _overreach(users, quoted, fact, kind)
    if kind in ONLY_THE_USERS and users:
        if not evidence.bears_out(fact, quote, source):
            yield f"a {kind} must keep to the user's own words, doubts and spelling too: repeat “{quote[:300]}”"
        return
    if kind in ONLY_THE_USERS:
        yield f"only the user's own words make a {kind}: quote the user, or call it a decision or a fact"
    if not said & evidence.words(quote) and not evidence.names(fact) & evidence.pieces(quote):
        yield "its quote is about something else: quote the words that state it"
    if not _is_translation(fact, source):
        if len(said & evidence.words(source)) < _FROM_THE_CITED * len(said):
            yield "too few of its words are the digest's: keep to its language and terms, and add nothing"
        yield from evidence.distortions(fact, quote)


def _inventions(fact: str, source: str, shown: str) -> Iterator[str]:
    if unknown := evidence.invented(fact, shown, is_translation=_is_translation(fact, source)):
        yield f"the task's text doesn't have {', '.join(sorted(unknown))}: write it as the text does, or leave it out"


def _overreach(turn: Turn, quoted: list[str], fact: str, kind: str) -> Iterator[str]:
    """What the user asked for once may be told as a thing that happened, and never as a rule."""
    if not _keeps_conditions(turn, quoted, fact):
        yield "the user said it with a condition: keep that, or quote the assistant on what was done"
    if not all(map(instructions.is_one_off, quoted)):
        return
    if all(it.endswith("?") for it in quoted):
        yield "the user only asked: quote the answer"
    elif kind != "fact" or any(map(instructions.sounds_like_a_rule, prose.sentences(fact))):
        yield (
            'the user said it for that moment: give it the type "fact" and tell what was asked for then, '
            "with no order, always or should, or else quote the assistant on what was done"
        )
    elif any(map(wording.is_passing, quoted)) and not wording.is_passing(fact):
        yield "the user said it for that moment: keep the words that say so"


def _is_translation(fact: str, source: str) -> bool:
    """To or from English. Only its names and numbers can then be compared."""
    said = evidence.words(fact)
    is_foreign = len(said) >= _FEWEST_TRANSLATED and len(said & evidence.words(source)) < _FROM_THE_CITED * len(said)
    return is_foreign and bool(evidence.names(fact)) and selection.is_english(fact) != selection.is_english(source)


def _keeps_conditions(turn: Turn, quoted: list[str], fact: str) -> bool:
    said = turn.layout
    return not any(
        qualifiers.is_framed(said, place, instructions.is_separate)
        or not qualifiers.are_kept(fact, it.text, qualifiers.sequel(said, place, instructions.is_separate))
        for place, it in enumerate(said)
        if it.text in quoted and not turn.origin
    )


def _split(text: str) -> list[str]:
    return [sentence for line in text.splitlines() for sentence in prose.split(line)]


def _sentences_quoted(sentences: list[str], quote: str) -> list[str]:
    """Whole, since a part may leave out a "never"."""
    parts = prose.sentences(quote)
    whole = [it for it in sentences if any(evidence.quotes(it, part) or evidence.quotes(part, it) for part in parts)]
    return whole or [quote]
