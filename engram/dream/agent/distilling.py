"""The agent's answer to a thread's digest: facts, which may take the place of known memories, and what to drop."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import replace as changed
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from engram.core import ids
from engram.core.changes import Cause
from engram.core.errors import InvalidInput
from engram.core.llm import Task
from engram.core.store import Database
from engram.dream import marking
from engram.dream.agent import known, verdicts
from engram.dream.agent.kinds import Receipt, Reply
from engram.episodic.work.threads import Threads
from engram.recall.hits import SHOWN_ID
from engram.semantic import memories, prose
from engram.semantic.extraction import findings, watermarks
from engram.semantic.extraction.findings import Finding
from engram.semantic.extraction.llm import digests, evidence, facts
from engram.semantic.extraction.llm.digests import Digest
from engram.semantic.extraction.watermarks import Unread
from engram.semantic.model import DISTILLED, RULES, Memory
from engram.semantic.passages.marks import Marks

_LEAST_SHARED = 3  # The words that a fact has in common with a memory that it replaces.
_IMPORTANCE, _CONFIDENCE = 0.65, 0.8  # Above a passage's, and below the user's word.


class Reading(Struct):
    parts: list[Unread]
    known: list[str]  # The ids of the memories that were shown. No other can be changed.
    owed: dict[str, int] = {}  # For each of them, how many refused facts were to replace it.
    unjudged: list[str] = []  # The passages among them that no answer has named yet.


class Fact(facts.Fact):
    title: Annotated[str, Meta(max_length=100)] = ""
    replaces: Annotated[tuple[str, ...], Meta(max_length=8)] = ()


class Drop(Struct):
    id: str
    why: Literal["useless", "wrong", "overtaken", "repeated"]


class Answer(Struct, forbid_unknown_fields=True):
    facts: Annotated[list[Fact], Meta(max_length=30)] = []
    drop: Annotated[list[Drop], Meta(max_length=40)] = []
    keep: Annotated[list[str], Meta(max_length=40)] = []


TASK = Task(
    f"""{facts.INSTRUCTIONS}
Give each distinct thing a fact of its own, with a short "title". Don't sum up or pick the best: go through every \
message, since a side remark, a limit or a thing left for later counts as much as the main result. Keep the \
particulars that one would search for: identifiers, flags, versions, error texts. A chore holds none, and long work \
twenty.
"Known" lists the memories that exist: repeat none. Those marked "quoted" were cut out by a program, and many are \
poor. Name each in one way:
- It holds something lasting: write that as facts, each with its id in "replaces". Lose none of its names, numbers \
and reasons.
- It holds nothing lasting, is wrong, was overtaken, or repeats another: list it in "drop".
- It is true, reads well alone and has no filler: list it in "keep".
"replaces" also merges several memories into one, and supersedes an older one that this work has made untrue. \
Those marked "fixed" can't be changed.""",
    Answer,
)
EXAMPLE = (
    '"facts": [{"quote": "…", "title": "…", "text": "…", "type": "decision|solution|fact|convention|preference", '
    '"replaces": ["ID"]}], "drop": [{"id": "ID", "why": "useless|wrong|overtaken|repeated"}], "keep": ["ID"]'
)


def accept(db: Database, scope: str, reading: Reading, reply: Reply[Answer], cause: Cause) -> Receipt:
    """A known memory stays until every fact that was to replace it is kept, be that in a later answer."""
    receipt, answer, digest = Receipt(), reply.value, digests.of(db, reading.parts)
    named = [*(it for fact in answer.facts for it in fact.replaces), *(it.id for it in answer.drop)]
    judged, kept = [*known.matching(reading.known, named), *reading.owed], known.matching(reading.known, answer.keep)
    going = [*judged, *(it for it in _passages(db, digest, scope) if it not in kept)]  # No fact repeats these.
    heirs: dict[str, list[Memory]] = defaultdict(list)
    refused = Counter(it for item in reply.unfit for it in reading.known if it[: ids.SHORTEST_PREFIX] in str(item))
    marks = Marks(db)
    for fact in answer.facts:
        try:
            done, new = _keep(db, marks, fact, digest, reading, going, cause)
        except InvalidInput as problem:
            receipt.refused.append((fact.text, str(problem)))
            refused.update(known.matching(reading.known, fact.replaces))
            continue
        receipt.done[done] += 1
        for old in known.matching(reading.known, fact.replaces):
            heirs[old] += [new] if new and new.id != old else []
    reading.owed = dict(Counter(reading.owed) - Counter({old: len(new) for old, new in heirs.items()}) | refused)
    replaced = (_replace(db, old, new, digest, cause) for old, new in heirs.items() if new and old not in reading.owed)
    receipt.done.update(filter(None, replaced))
    for drop in answer.drop:
        try:
            receipt.done["dropped"] += _drop(db, reading, drop, refused, cause)
        except InvalidInput as problem:
            receipt.refused.append((drop.id, str(problem)))
    reading.unjudged = receipt.unjudged = [it for it in reading.unjudged if it not in {*judged, *kept, *refused}]
    mark_read(db, reading)
    return receipt


def mark_read(db: Database, reading: Reading) -> None:
    for part in reading.parts:
        watermarks.pass_over(db, part)


def _passages(db: Database, digest: Digest, scope: str) -> list[str]:
    cited = memories.load(db, memories.citing(db, [it.turn.id for it in digest.entries], scope))
    return [it.id for it in cited.values() if it.is_passage and known.is_open_to_change(db, it)]


def _drop(db: Database, reading: Reading, drop: Drop, needed: Container[str], cause: Cause) -> bool:
    memory = known.changeable(db, reading.known, drop.id)
    if memory.id in needed:
        raise InvalidInput("it stays, since a fact that was to replace it was refused: mend that fact")
    if memory.is_current:
        verdicts.drop(db, memory, drop.why, cause)
    return memory.is_current


def _checked(
    db: Database, fact: Fact, digest: Digest, reading: Reading, going: list[str]
) -> tuple[Finding, list[Memory]]:
    """With the memories that it replaces. The error has every objection."""
    shown = [it for it in (memories.get(db, memory_id) for memory_id in reading.known) if it and it.status != "deleted"]
    objections, replaced = [], []
    for prefix in dict.fromkeys(fact.replaces):
        try:
            replaced.append(old := known.changeable(db, reading.known, prefix))
        except InvalidInput as problem:
            objections.append(str(problem))
            continue
        if len(evidence.words(old.content) & evidence.words(fact.text)) < min(_LEAST_SHARED, len(old.content) // 20):
            objections.append(f"{old.id[:SHOWN_ID]} is about something else: take it out of replaces")
    quoted = tuple(it.turn for it in digest.entries if evidence.quotes(it.text, fact.quote))
    wording = Finding(prose.stopped(fact.text), "fact", quoted, reworded=True, replaces=tuple(going))
    if quoted and (repeated := findings.repeated(db, wording)) not in (None, wording.id):
        objections.append(f"{repeated:.{SHOWN_ID}} says it already: name that in replaces, or leave it at that")
    thread = Threads(db).of_conversation(reading.parts[0].conversation)
    try:
        sound = [it for it in shown if facts.TRANSLATED not in it.tags]
        days = [time for time, _ in known.by_day(digest)]
        finding = facts.checked(fact, digest, sound, " ".join([known.heading(thread) if thread else "", *days]))
    except InvalidInput as problem:
        raise InvalidInput("; ".join([str(problem), *objections])) from None
    if replaced and facts.TRANSLATED in finding.tags:
        objections.append("a translation can't replace a memory: write it in the digest's own language")
    if objections:
        raise InvalidInput("; ".join(objections))
    return finding, replaced


def _keep(
    db: Database, marks: Marks, fact: Fact, digest: Digest, reading: Reading, going: list[str], cause: Cause
) -> tuple[str, Memory | None]:
    """What was done, and the memory if it is new to this answer and holds.

    It passes the write gate as a draft, which can displace nothing that is firm.
    """
    finding, replaced = _checked(db, fact, digest, reading, going)
    if (kept := memories.get(db, finding.id)) and kept.is_current:
        return "known already", None
    is_checked = facts.TRANSLATED not in finding.tags
    source = next(it for it in digest.entries if it.turn is finding.support[0])
    cited = [it.id for it in finding.support]
    here = {it.turn.id for it in digest.entries if it.conversation == source.conversation}
    finding = changed(
        finding,
        support=tuple(it for it in finding.support if it.id in here),  # Two conversations would confirm a draft.
        title=_title(fact, digest),
        context=_context(db, finding, replaced),
        tags=(*finding.tags, DISTILLED),
        replaces=tuple(going),
    )
    outcome = findings.keep(db, finding, source.conversation, cause)
    if not outcome or not (new := memories.get(db, outcome.id)):
        raise InvalidInput("let it go: it is known, or holds a secret, or the user took back a memory of that message")
    if not new.is_current:
        return outcome.decision, None
    if new.id == finding.id and is_checked and new.type not in RULES and not _contradicts_the_user(db, outcome.review):
        support = dict.fromkeys([*cited, *(it for old in replaced if old.is_passage for it in old.support)])
        firm = replace(new, status="active", importance=_IMPORTANCE, confidence=_CONFIDENCE, support=tuple(support))
        memories.save(db, firm, cause, "its source bears it out")
        if (mark := marks.of(firm.support).mark) in ("uncommitted", "reverted"):  # A digest shows neither.
            marking.put(db, firm, mark, cause)
    return "added" if new.id == finding.id else "known already", new


def _replace(db: Database, memory_id: str, heirs: list[Memory], digest: Digest, cause: Cause) -> str | None:
    """What the same work said is merged into the fact, and what earlier work said is superseded."""
    if not (old := memories.get(db, memory_id)) or not old.is_current:
        return None
    is_earlier = old.stated < heirs[0].stated and not {it.turn.id for it in digest.entries} & set(old.support)
    return verdicts.give_way(db, old, heirs, cause, is_overtaken=is_earlier)


def _contradicts_the_user(db: Database, doubted: list[str]) -> bool:
    return any(it and it.is_vouched_for for it in (memories.get(db, memory_id) for memory_id in doubted))


def _title(fact: Fact, digest: Digest) -> str | None:
    """None if it brings in anything of its own."""
    words, source = evidence.words(fact.title), f"{fact.text} {digest.text}"
    is_sound = evidence.names(fact.title) <= evidence.pieces(source) and 2 * len(words - evidence.words(source)) < len(
        words
    )
    return " ".join(fact.title.split()) if is_sound and fact.type not in facts.ONLY_THE_USERS else None


def _context(db: Database, finding: Finding, replaced: list[Memory]) -> str:
    """A passage's names the files too."""
    thread = Threads(db).of_message(finding.support[0].row)
    own = f"From thread {thread.id[:SHOWN_ID]}" + (f", on {thread.branch}" if thread.branch else "")
    return next((it.context for it in replaced if it.is_passage and it.context), own)
