"""The write gate: whether a new memory repeats, extends or replaces one that is there.

It calls no model, so it can read and write in one transaction, where racing writers can't miss each other.
"""

from datetime import timedelta

from msgspec.structs import replace

from engram.core import times
from engram.core.changes import Cause
from engram.core.store import IN_LISTED, Database, listed
from engram.semantic import decay, memories, neighbours, review_queue
from engram.semantic.language import statements
from engram.semantic.language.comparison import Relation, compare
from engram.semantic.model import RULES, Memory, Outcome, Similar

_MANY_WORDS = 50  # Of two memories together.
# A repeat belongs to the superseded memory of its own time, if there is one.
_PRECEDENCE = {"superseded": -1, "archived": 1}
_MOST_DOUBTS = 3
_LAST_WORD = "max(coalesce(restated, valid_from), iif(status = 'superseded', coalesce(valid_until, 0), 0))"
_A_MOMENT = timedelta(milliseconds=1)


def admit(db: Database, new: Memory, cause: Cause, *, supersedes: Memory | None = None, part: bool = False) -> Outcome:
    """Store `new`, whose text is redacted. A `part` of a longer text can only be an exact repeat, or new."""
    if memories.get(db, new.id):
        return Outcome(new.id, "reinforced")  # A derived id, admitted before.
    if new.is_hearsay and new.type in ("directive", "preference"):
        new = replace(new, type="fact")
    related = _related(db, new, part=part)
    outcome = _decide(db, new, related, cause, supersedes)
    if outcome.decision != "reinforced" and not outcome.superseded_by and (kept := memories.get(db, outcome.id)):
        for old in [it for it in related[Relation.DOUBT] if it.id not in outcome.replaced][:_MOST_DOUBTS]:
            if not review_queue.both_were_kept(db, old, kept):
                review_queue.add(db, old, kept)
                outcome.review.append(old.id)
                outcome.similar.append(Similar(old.id, old.excerpt))
    return outcome


def _decide(
    db: Database, new: Memory, related: dict[Relation, list[Memory]], cause: Cause, supersedes: Memory | None
) -> Outcome:
    repeated = [old for old in related[Relation.SAME] if old.id != (supersedes and supersedes.id)]
    if supersedes:
        heir = _reinforce(db, repeated[0], new, cause) if repeated and repeated[0].is_current else None
        return _replace(db, heir or replace(new, topic_key=new.topic_key or supersedes.topic_key), [supersedes], cause)
    rivals = related[Relation.CONFLICT]
    if repeated and (not rivals or repeated[0].status != "archived"):
        kept = _reinforce(db, repeated[0], new, cause)
        if kept.is_current and (outdated := [old for old in rivals if _share_topic(old, new)]):
            return _contest(db, kept, outdated, cause)
        return Outcome(kept.id, "reinforced", superseded_by=kept.superseded_by)
    if rivals:
        return _contest(db, new, rivals, cause)
    if fuller := related[Relation.LESS_DETAIL]:
        return Outcome(_reinforce(db, fuller[0], new, cause).id, "reinforced")
    for old in related[Relation.MORE_DETAIL]:
        memories.save(db, replace(combined(old, new), content=new.content), cause, "detail added")
        return Outcome(old.id, "merged")
    memories.save(db, new, cause, _origin(new))
    return Outcome(new.id, "added")


def _related(db: Database, new: Memory, *, part: bool) -> dict[Relation, list[Memory]]:
    rows = neighbours.of(db, new)
    loaded = memories.load(db, rows)
    related: dict[Relation, list[Memory]] = {relation: [] for relation in Relation}
    for old in sorted((loaded[row] for row in rows), key=lambda it: _PRECEDENCE.get(it.status, 0)):
        relation = relation_of(old, new)
        if relation is Relation.SAME or (old.is_current and not part):
            related[relation].append(old)
    return related


def relation_of(old: Memory, new: Memory) -> Relation:
    """What the texts say of each other, corrected by all else that is known of the two."""
    if old.status == "superseded" and not (old.valid_until and old.valid_from <= new.stated < old.valid_until):
        return Relation.NONE  # If it is true again, that is a new memory.
    relation = _in_order_of_events(old, new)
    if _would_become_rule(old, new) and (new.extracted or new.content != old.content):
        return Relation.NONE if relation is Relation.NONE else Relation.DOUBT
    is_guarded = is_guarded_from(old, new) or (old.stated > new.stated and is_guarded_from(new, old))
    if _share_topic(old, new):
        return relation if relation is Relation.SAME else Relation.DOUBT if is_guarded else Relation.CONFLICT
    if relation is Relation.NONE or (old.topic_key and new.topic_key):
        return Relation.NONE
    if "event" in (old.type, new.type) and (
        relation in (Relation.CONFLICT, Relation.DOUBT) or old.valid_from.date() != new.valid_from.date()
    ):
        return Relation.NONE  # What happened once can happen again.
    if relation is not Relation.SAME and any(it.extracted and it.type == "solution" for it in (old, new)):
        return Relation.NONE  # Accounts of fixes share many words, and don't compete.
    are_long = old.is_distilled and new.is_distilled and len(f"{old.content} {new.content}".split()) > _MANY_WORDS
    if relation is Relation.DOUBT and (are_long or (old.is_answer and new.is_answer)):
        return Relation.NONE  # Some clause of theirs is often alike, and they hardly ever compete.
    if old.is_hearsay and not new.is_hearsay and relation is Relation.LESS_DETAIL:
        return Relation.NONE  # The user's word must not vouch for the rest of a web page's.
    if old.title and new.title and statements.plain(old.title) != statements.plain(new.title):
        return Relation.DOUBT  # The titles may name different subjects.
    if relation is Relation.LESS_DETAIL:
        return Relation.DOUBT if is_guarded_from(new, old) else relation
    return relation if relation is Relation.SAME or (_may_alter(old, new) and not is_guarded) else Relation.DOUBT


def _in_order_of_events(old: Memory, new: Memory) -> Relation:
    """Only what was said later can end the other, or add to it."""
    if old.stated <= new.stated:
        return compare(old.content, new.content)
    relation = compare(new.content, old.content)
    return {Relation.MORE_DETAIL: Relation.LESS_DETAIL, Relation.LESS_DETAIL: Relation.MORE_DETAIL}.get(
        relation, relation
    )


def is_guarded_from(held: Memory, other: Memory) -> bool:
    """What is merely extracted never displaces a pinned memory, nor a rule that somebody stands behind."""
    if other.is_vouched_for or not held.is_vouched_for:
        return False
    return held.pinned or held.type in RULES or other.is_distilled or not statements.read(held.content).only_describes


def _would_become_rule(old: Memory, new: Memory) -> bool:
    """Whether joining the two could make a standing rule of somebody else's words."""
    if not old.author:
        return False
    return old.status in ("draft", "archived") if old.type in decay.PERMANENT else new.type in decay.PERMANENT


def _may_alter(old: Memory, new: Memory) -> bool:
    """A guess, hearsay or a passing state doesn't overrule what is firm."""
    return not (
        (old.status == "active" and new.status == "draft")
        or (new.is_hearsay and not old.is_hearsay)
        or (new.valid_until and not old.valid_until)
        or (new.is_distilled and old.type in RULES and new.type not in RULES)
    )


def _share_topic(old: Memory, new: Memory) -> bool:
    return bool(new.topic_key) and old.topic_key == new.topic_key


def _reinforce(db: Database, old: Memory, new: Memory, cause: Cause) -> Memory:
    if new.extracted and new.support and set(new.support) <= set(old.support):
        return old  # The same messages, read again, prove nothing new.
    joined = combined(old, new)
    # The history keeps the new wording, so that not even that is lost.
    memories.save(db, joined, cause, "stated again" + (f": {new.content}" if new.content != old.content else ""))
    return joined


def combined(old: Memory, new: Memory) -> Memory:
    """`old`, now that `new` has said it too."""
    is_later = new.stated > old.stated
    ended = old.status == "superseded" or not is_later
    still_ahead = old.valid_until if old.valid_until and old.valid_until > new.stated else None
    return replace(
        decay.reviewed(old, new.stated),
        title=old.title or new.title,
        context=new.context or old.context,
        topic_key=old.topic_key or new.topic_key,
        type=new.type if not new.extracted and new.type != "fact" and decay.outlasts(new.type, old.type) else old.type,
        status=new.status if old.status == "draft" or (old.status == "archived" and is_later) else old.status,
        provenance=new.provenance if old.is_hearsay else old.provenance,
        extracted=old.extracted and new.extracted,
        pinned=old.pinned or new.pinned,
        importance=max(old.importance, new.importance),
        confidence=max(new.confidence, old.confidence + (1 - old.confidence) * new.confidence / 2),
        tags=tuple(dict.fromkeys(old.tags + new.tags)),
        support=tuple(dict.fromkeys(old.support + new.support)),
        restated=new.stated if is_later else old.restated,
        valid_until=old.valid_until or new.valid_until if ended else new.valid_until or still_ahead,
    )


def _contest(db: Database, new: Memory, rivals: list[Memory], cause: Cause) -> Outcome:
    """The later event wins, whichever was written first."""
    later = [old for old in rivals if old.stated > new.stated]
    if not later:
        inherited = new.topic_key or next((old.topic_key for old in rivals if old.topic_key), None)
        return _replace(db, replace(new, topic_key=inherited), rivals, cause)
    heir = min(later, key=lambda old: old.stated)
    while between := [old for old in memories.predecessors(db, heir.id) if heir.stated > old.stated > new.stated]:
        heir = min(between, key=lambda old: old.stated)
    for old in memories.predecessors(db, heir.id):
        if old.stated <= new.stated and relation_of(replace(old, status="active"), new) is Relation.CONFLICT:
            memories.save(db, old.ended_by(new), cause, f"superseded by {new.id}")
    memories.save(db, new.ended_by(heir), cause, f"{_origin(new)}, and superseded already by {heir.id}")
    return Outcome(new.id, "added", superseded_by=heir.id)


def _replace(db: Database, new: Memory, outdated: list[Memory], cause: Cause) -> Outcome:
    pinned = new.pinned or any(old.pinned for old in outdated)
    lasting = next((old.type for old in outdated if new.type == "fact" and old.type in decay.PERMANENT), new.type)
    kept_type = new.type if new.is_hearsay else lasting
    tags = new.tags or tuple(dict.fromkeys(tag for old in outdated if not old.is_passage for tag in old.tags))
    memories.save(db, replace(new, pinned=pinned, type=kept_type, tags=tags), cause, _origin(new))
    for old in outdated:
        memories.save(db, old.ended_by(new), cause, f"superseded by {new.id}")
    return Outcome(new.id, "superseded", replaced=[old.id for old in outdated])


def _origin(memory: Memory) -> str:
    return "extracted" if memory.extracted else "remembered"


def as_last_word(db: Database, new: Memory) -> Memory:
    """What is said now must supersede earlier memories, even if a wrong clock dated them later. Its own date stays."""
    near = neighbours.of(db, new)
    sql = f"SELECT id, {_LAST_WORD} AS time FROM memories WHERE id {IN_LISTED} AND time > ?"
    ahead = dict(db.execute(sql, (listed(near), new.stated.timestamp())))
    rivals = [ahead[row] for row, old in memories.load(db, ahead).items() if _share_subject(old, new)]
    return replace(new, restated=times.local(max(rivals)) + _A_MOMENT) if rivals else new


def _share_subject(old: Memory, new: Memory) -> bool:
    return bool(new.topic_key and old.topic_key == new.topic_key) or compare(old.content, new.content) != Relation.NONE
