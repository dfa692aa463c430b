"""Handing tasks out and taking answers in, whatever their kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from engram.core import ids, times, token_counts
from engram.core.changes import Cause
from engram.core.embeddings import StoreModel
from engram.core.redaction import redact
from engram.core.store import Database, Store
from engram.dream import journal
from engram.dream.agent import area_tasks, handed, pair_tasks, thread_tasks, tidy_tasks
from engram.dream.agent.kinds import Kind, Offer, Place, Receipt, Reply, Request
from engram.dream.results import AgentTask, Batch, Refusal, Run, Submitted

# In the order in which they are handed out: each works on what those before it leave. Tidying is due only after many
# threads, or the last.
KINDS: dict[str, Kind[Any, Any]] = {
    it.name: it for it in (tidy_tasks.KIND, thread_tasks.KIND, pair_tasks.KIND, area_tasks.KIND)
}

_BATCH = 10_000  # Tokens. Hosts cut a tool's result at about 30,000 characters.
_FOR_INSTRUCTIONS = 1000
_LEAST_ROOM = 1000
_MOST_TASKS = 10
_MOST_UNANSWERED = 8 * _BATCH  # Enough for several subagents at once, and the end of a loop that never answers.
_MOST_ANSWERS = 3  # To one task: refused items can be mended twice.
_A_SITTING = 3600  # Seconds. Answers that follow each other within it belong to one dream.
_LONGEST_ITEM = 70  # Characters by which a refusal names its item.


def waiting(db: Database, place: Place) -> dict[str, int]:
    return {it.unit: count for it in KINDS.values() if (count := it.waiting(db, place))}


def next_batch(store: Store, model: StoreModel, place: Place, budget: int | None, cause: Cause) -> Batch:
    size = min(budget if budget is not None else _BATCH, _BATCH)
    with store.read() as db:
        taken, unanswered = handed.out(db, place.scope, cause.time)
    is_open = size - _FOR_INSTRUCTIONS >= _LEAST_ROOM and unanswered < _MOST_UNANSWERED
    request = Request(store, model, place, cause, size - _FOR_INSTRUCTIONS, taken)
    batch = Batch(tasks=[], instructions={}, tokens=0, budget_left=None, waiting={})
    for kind, offer in _offers(request) if is_open else ():
        instructions = "" if kind.name in batch.instructions else _instructions(kind)
        tokens = token_counts.estimate(instructions + offer.title + offer.text) + 20
        if batch.tokens + tokens > size and (batch.tasks or tokens > (budget or tokens)):
            break
        with store.write() as db:
            task = handed.add(db, place.scope, kind.name, offer, tokens, cause.time)
        if task:
            batch.tasks.append(AgentTask(task, kind.name, redact(offer.title), redact(offer.text)))
            batch.instructions.setdefault(kind.name, instructions)
            batch.tokens += tokens
        if len(batch.tasks) == _MOST_TASKS:
            break
    with store.read() as db:
        batch.waiting = waiting(db, place)
    batch.budget_left = None if budget is None else budget - batch.tokens
    batch.note = None if batch.tasks else _why_none(batch, is_cramped=size < _BATCH and unanswered < _MOST_UNANSWERED)
    return batch


def submit(store: Store, scope: str, answers: Sequence[dict[str, Any]], cause: Cause) -> Submitted:
    """Each answer in a transaction of its own."""
    done: Counter[str] = Counter()
    result = Submitted(None, {}, [])
    for answer in answers:
        task = str(answer.get("task", ""))[:_LONGEST_ITEM]
        with store.write() as db:
            run = _sitting(db, cause.time)
            receipt = _accept(db, scope, task, answer, replace(cause, run=run.label))
            if receipt.done["answered"]:
                run.answers, run.finished, result.run = run.answers + 1, times.local(cause.time), run.id
                run.done = result.total = dict(Counter(run.done) + receipt.done)
                journal.save_run(db, run)
        done += receipt.done
        result.unjudged |= {task: receipt.unjudged} if receipt.unjudged else {}
        result.refused += (Refusal(task, _named(item), redact(reason)) for item, reason in receipt.refused)
    result.done = dict(done)
    return result


def _offers(request: Request) -> Iterator[tuple[Kind[Any, Any], Offer[Any]]]:
    """A kind waits until those before it have nothing more to offer."""
    for kind in KINDS.values():
        offers = (it for it in kind.offers(request) if it.topic not in request.taken)
        if first := next(offers, None):
            yield kind, first
            yield from ((kind, it) for it in offers)
            return


def _instructions(kind: Kind[Any, Any]) -> str:
    return f'{kind.task.instructions}\nAnswer: {{"task": "ID", {kind.example}}}'


def _why_none(batch: Batch, *, is_cramped: bool) -> str:
    if not batch.waiting:
        return "The dream is complete: nothing is waiting."
    if is_cramped:
        return "The budget is spent. Stop here; the rest waits for the next dream."
    return "Submit the answers to the tasks that are out, or stop here: those tasks come back later."


def _accept(db: Database, scope: str, task: str, answer: dict[str, Any], cause: Cause) -> Receipt:
    if not (found := handed.get(db, scope, task)):
        return Receipt(refused=[("the answer", '"task" must be the id of a task that dream_next handed out')])
    if found.answers >= _MOST_ANSWERS:
        return Receipt(refused=[("the answer", f"this task has been answered {_MOST_ANSWERS} times: go on")])
    kind = KINDS[found.kind]
    try:
        value, unfit = kind.task.convert({name: it for name, it in answer.items() if name != "task"})
    except msgspec.ValidationError as error:
        return Receipt(refused=[("the answer", str(error)[:200])])
    subject = msgspec.json.decode(found.subject, type=kind.subject)
    receipt = kind.accept(db, scope, subject, Reply(value, [item for item, _ in unfit]), cause)
    handed.note_answer(db, task, subject)
    return Receipt(Counter(answered=1) + receipt.done, unfit + receipt.refused, receipt.unjudged)


def _sitting(db: Database, now: float) -> Run:
    """The dream that the agent is in the middle of, unless any of it was undone, or else a new one."""
    last = next(journal.latest_runs(db), None)
    is_recent = last and last.answers and last.finished and abs(now - last.finished.timestamp()) < _A_SITTING
    return (
        last
        if last and is_recent and not journal.was_reversed(db, last)
        else Run(id=ids.new(), started=times.local(now))
    )


def _named(item: Any) -> str:
    text = item.get("text") or item.get("id") or item if isinstance(item, dict) else item
    return redact(" ".join(str(text).split()))[:_LONGEST_ITEM]
