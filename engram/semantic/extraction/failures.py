"""Failed commands: the line that names the error, and the errors that keep costing time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from engram.core.store import Database
from engram.episodic.work import purposes
from engram.episodic.work.fixes import ERROR
from engram.semantic.extraction import wording
from engram.semantic.extraction.proposals import OFTEN, Proposal
from engram.semantic.extraction.turns import VISIBLE

_STEPS_LOOKED_AT = 6
_VARYING = re.compile(r"\S*[/\d]\S*")
_LONGEST_QUOTED = 160
_TROUBLE = re.compile(r"\b(?:cannot find|not found|no matching|No module named|failed to)\b|^[A-Z]{1,4}\d{3,4} ", re.I)


class _Step(NamedTuple):
    message: str
    ends: bool  # A prompt or an edit, after which a success says nothing of the failure.
    command: str
    worked: bool | None
    failed: bool  # Its call did. In a pipeline, only the output suggests that a command failed.
    output: str | None


class _Detour(NamedTuple):
    message: str
    conversation: int
    failed: str
    error: str
    remedy: str
    difference: str  # The words in which the two commands differ.


def error_line(output: str) -> str | None:
    lines = [line.strip() for line in output[:5000].splitlines() if "Traceback (" not in line and "[…]" not in line]
    found = next((line for line in lines if ERROR.search(line) or _TROUBLE.search(line)), None)
    return found and " ".join(found.split())[:_LONGEST_QUOTED]


def recurring(db: Database, conversations: Sequence[int]) -> Iterator[Proposal]:
    """The errors that came up in several conversations, and that the same command got around each time."""
    alike: defaultdict[tuple[str, str], list[_Detour]] = defaultdict(list)
    worked_in: Counter[str] = Counter()
    for conversation in conversations:
        steps = _steps(db, conversation)
        worked_in.update({it.command for it in steps if it.worked})
        for it in _detours(steps, conversation):
            alike[_VARYING.sub("", it.error), it.difference].append(it)
    best: dict[str, list[_Detour]] = {}
    for (error, _), group in sorted(alike.items(), key=lambda it: -len(it[1])):
        best.setdefault(error, group)
    for error, group in best.items():
        if (count := len({it.conversation for it in group})) >= OFTEN:
            usual = Counter((it.failed, it.error, it.remedy) for it in group).most_common(1)[0][0]
            # A linter that reports faults isn't broken, and needs no substitute. It may still need a step before it.
            if worked_in[usual[0]] > count and not usual[2].endswith(f" && {usual[0]}"):
                continue
            words = frozenset(wording.stems(f"{usual[0]} {group[0].difference}"))
            yield Proposal(
                key=error,
                text='`{}` fails with "{}". What works: `{}`.'.format(*usual),
                evidence=f"It failed so in {count} conversations.",
                messages=[it.message for it in group],
                words=words,
                nearby=words,
                provenance="reflection",
            )


def _steps(db: Database, conversation: int) -> list[_Step]:
    sql = f"""
        SELECT uid, role = 'user' OR EXISTS (SELECT 1 FROM touched_files WHERE message = id AND changed),
            command, coalesce(worked, iif(failed, NULL, 1)), failed,
            iif(worked = 0 OR failed, substr(text, result_at + 4), '')
        FROM messages m LEFT JOIN runs ON message = id WHERE conversation = ? AND role != 'assistant' AND {VISIBLE}
        ORDER BY id, instr(text, command)"""
    return [it for it in map(_Step._make, db.execute(sql, (conversation,))) if it.ends or _does_something(it.command)]


def _detours(steps: list[_Step], conversation: int) -> Iterator[_Detour]:
    """Each failure that the next few commands got past, with no edit and no prompt between."""
    for place, step in enumerate(steps):
        if step.ends or step.worked or not (error := error_line(step.output or "")):
            continue
        following = takewhile(lambda it: not it.ends, steps[place + 1 : place + _STEPS_LOOKED_AT])
        worked = [it.command for it in following if it.worked and it.message != step.message]
        failed = set(step.command.split())
        again = next((at for at, it in enumerate(worked) if _is_variant(it, step.command)), None)
        if again is not None and (step.failed or worked[again] != step.command):
            before = filter(_prepares, worked[:again]) if worked[again] == step.command else []
            remedy = " && ".join([*before, worked[again]])
            if (difference := failed ^ {*remedy.split()}) and len(remedy) <= _LONGEST_QUOTED:
                yield _Detour(step.message, conversation, step.command, error, remedy, " ".join(sorted(difference)))


def _is_variant(command: str, failed: str) -> bool:
    """It has most of the words of the one that failed, and the same purpose."""
    one, other, words = purposes.understand(command), purposes.understand(failed), set(failed.split())
    return bool(one and other and one.purpose == other.purpose) and 2 * len(words & {*command.split()}) >= len(words)


def _prepares(command: str) -> bool:
    """To lint or to test first mends nothing."""
    understood = purposes.understand(command)
    return bool(understood and understood.purpose in (None, "install", "build", "generate", "start"))


def _does_something(command: str | None) -> bool:
    return bool(command and purposes.understand(command))
