"""The commands that work in a project, by how many of its conversations ran them with success, and how lately."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from engram.core import times
from engram.core.index.keywords import STOP_WORDS
from engram.core.store import IN_LISTED, Database, listed, scalar
from engram.episodic.work import purposes
from engram.episodic.work.purposes import PURPOSES, Command, Purpose

# Age is counted in conversations, so that a project which lay idle for a year keeps its commands.
_HALF_LIFE = 15
_LATEST = 150  # Earlier ones weigh next to nothing.
# A command or a form for the whole project comes first unless it is this much rarer than the most usual one.
_WHOLE_SHARE = 0.1
_ESTABLISHED = 5  # Conversations. Beside a command that so many ran, what ran once is no habit.
# Most runs are piped, which hides their status. They count if the call went through and printed no error.
_PASSED = "coalesce(worked, NOT failed)"


class UsualCommand(Struct):
    command: str
    purpose: Purpose | None
    conversations: int  # That ran it, or a variant of it, with success.
    as_written: int  # Those of them that ran this very form.
    last_run: datetime  # Of this form.
    id: str  # Of the last call that ran it, for `show`.
    example: str | None = None  # Its most usual form for a part of the project.
    is_partial: bool = False  # It is itself for a part: no form for the whole project is usual.

    @property
    def label(self) -> str:
        return f"{self.purpose}, only a part" if self.is_partial else str(self.purpose)


class _Form(NamedTuple):
    """One spelling of a command."""

    text: str
    command: Command
    ages: set[int]  # Of the conversations that ran it; the latest has 1.
    last_run: float
    last_call: str


def overview(db: Database, scopes: Sequence[str], project: int, now: float) -> list[UsualCommand]:
    """The most usual command for each purpose."""
    forms = [it for it in _forms(db, scopes, project, now, _LATEST) if not it.command.dangers]
    found = _ranked(it for it in forms if it.command.purpose)
    if any(it.conversations >= _ESTABLISHED for it in found):
        found = [it for it in found if _is_habit(it) or it.purpose == "test"]
    return [best for purpose in PURPOSES if (best := next((it for it in found if it.purpose == purpose), None))]


def matching(db: Database, scopes: Sequence[str], project: int, now: float, words: str) -> list[UsualCommand]:
    """The commands for the purpose that the words name, which hold most of the other words. The most usual first."""
    asked = set(purposes.parts(words)) - STOP_WORDS - {"run", "command", "commands"}
    meant = set(filter(None, map(purposes.meant_by, asked)))
    others = _stems(it for it in asked if not purposes.meant_by(it))
    for latest in _LATEST, None:
        forms = [
            it
            for it in _forms(db, scopes, project, now, latest)
            if (not meant or it.command.purpose in meant) and _stems(it.command.dangers) <= _stems(asked)
        ]
        # A word among the arguments can choose between tests, but `tsc release.ts` is no way to release.
        held = [len(others & _stems(purposes.parts(it.text if meant else it.command.wording))) for it in forms]
        if forms and ((most := max(held)) or meant or not others):
            return _ranked(it for it, count in zip(forms, held, strict=True) if count == most)
    return []


def _is_habit(usual: UsualCommand) -> bool:
    """A linter that was given other files each time has no form that is worth repeating."""
    return (usual.as_written if usual.is_partial else usual.conversations) > 1


def _stems(words: Iterable[str]) -> set[str]:
    """A word's first six letters stand for it, so that "migrations" finds `db:migrate`."""
    return {it[:6] for it in words}


def _forms(db: Database, scopes: Sequence[str], project: int, now: float, latest: int | None) -> list[_Form]:
    sql = f"""
        WITH chosen AS (
            SELECT c.id, dense_rank() OVER (ORDER BY coalesce(p.started, c.started) DESC, coalesce(p.id, c.id)) AS age
            FROM conversations c LEFT JOIN conversations p ON p.id = c.parent
            WHERE c.project = ?1 AND c.started <= ?2 AND c.scope {IN_LISTED})
        SELECT command, group_concat(iif({_PASSED}, age, NULL)), max(iif({_PASSED}, time, NULL)), m.uid, m.id,
            total(worked), group_concat(iif(NOT worked, age, NULL))
        FROM chosen CROSS JOIN messages m ON m.conversation = chosen.id JOIN runs ON message = m.id
        WHERE time <= ?2 AND age <= coalesce(?4, age) GROUP BY command"""
    forms = []
    for text, passed, time, call, row, proofs, failed in db.execute(sql, (project, now, listed(scopes), latest)):
        if passed and (command := purposes.understand(text)):
            ages = _numbers(passed)
            # A pipe may hide the error too. That is likelier than success where the same run was seen to fail.
            if proofs or not failed or ages - _numbers(failed) or _follows_a_mend(db, text, row):
                forms.append(_Form(text, command, ages, time, call))
    return forms


def _numbers(joined: str) -> set[int]:
    return set(map(int, joined.split(",")))


def _follows_a_mend(db: Database, command: str, call: int) -> bool:
    """Whether a file was changed between the command's last failure in the call's conversation and the call."""
    sql = """
        WITH own AS (SELECT id FROM messages WHERE conversation = (SELECT conversation FROM messages WHERE id = ?2))
        SELECT 1 FROM own CROSS JOIN touched_files ON message = id WHERE changed AND id < ?2 AND id > (
            SELECT coalesce(max(id), 0) FROM own CROSS JOIN runs ON message = id WHERE command = ?1 AND NOT worked)"""
    return bool(scalar(db, sql, command, call))


def _ranked(forms: Iterable[_Form]) -> list[UsualCommand]:
    by_name = defaultdict(list)
    for form in forms:
        by_name[form.command.name].append(form)
    # A name that ends in another is that command behind a wrapper: `doppler run -- bun test`, `uv run pytest`.
    variants: dict[tuple[str, ...], list[_Form]] = defaultdict(list)
    for name, its in by_name.items():
        endings = (name[start:] for start in reversed(range(len(name))))
        variants[next(it for it in endings if it in by_name)] += its
    lasting = [its for its in variants.values() if len(_ages(its)) > 1 or not its[0].command.is_script]
    weighed = [(_usual(its), _weight(_ages(its))) for its in lasting]
    weighed.sort(key=lambda it: it[1] * (_WHOLE_SHARE if it[0].is_partial else 1), reverse=True)
    return [usual for usual, _ in weighed]


def _usual(variants: list[_Form]) -> UsualCommand:
    ordered = sorted(variants, key=lambda it: (-_weight(it.ages), len(it.text)))
    least = _WHOLE_SHARE * len(ordered[0].ages)
    shown = next((it for it in ordered if not it.command.is_partial and len(it.ages) >= least), ordered[0])
    example = None if shown.command.is_partial else next((it.text for it in ordered if it.command.is_partial), None)
    return UsualCommand(
        shown.text,
        shown.command.purpose,
        conversations=len(_ages(variants)),
        as_written=len(shown.ages),
        last_run=times.local(shown.last_run),
        id=shown.last_call,
        example=example,
        is_partial=shown.command.is_partial,
    )


def _ages(forms: list[_Form]) -> set[int]:
    return set().union(*(it.ages for it in forms))


def _weight(ages: set[int]) -> float:
    return sum(0.5 ** (age / _HALF_LIFE) for age in sorted(ages))
