"""The merges that a call made or printed. They tell what became of work where there is no checkout to ask.

Each is a ref of kind `merge`. Its name is a pull request's number, the `key` of a branch's name or of a subject, or
`CURRENT`. Keys are hashes, so that nothing is kept of the output that was clipped.
"""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from engram.core import regexes
from engram.core.store import IN_LISTED, Database, column, listed
from engram.episodic.work.actions import Run

CURRENT = "current"  # The branch on which the call ran.
_MOST = 300  # Of one output.
# These begin with a letter, which is many times quicker to look for than a word's edge.
_HISTORY = regexes.lazy(r"git(?<!\wgit) (?:log|show|pull|reset|checkout|switch|worktree|branch)\b")
_FORGE = regexes.lazy(r"g(?<!\wg)(?:(?:h pr|lab mr) (merge|view|list|status)\b(.*)|h api .*?/pulls\b(?:/(\d+))?)")
_TARGET = regexes.lazy(
    r"""(?: (?:-R|--repo) \S+| --(?:squash|merge|rebase|admin|delete-branch))* ["']?#?(\w[^\s"']*)"""
)
_LOGGED = regexes.lazy(r"(?:    |[*|\\/<> ]*(?:HEAD is now at )?[0-9a-f]{7,40} (?:\([^)]*\) )?)(\S.*)")
_SQUASHED = regexes.lazy(r" \(#(\d+)\)(?: \(.*\))?$")
_MERGE_COMMIT = regexes.lazy(r"Merge pull request #(\d+) from [^/\s]+/(\S+)")
_ANNOUNCED = regexes.lazy(r"[Mm]erged pull request \S*#(\d+)|#(\d+) was already merged")
_LISTED = regexes.lazy(r"^#?(\d+)\t[^\t\n]*\t([^\t\n]+)\tMERGED\b", re.M)
_STATE = regexes.lazy(r'^(?:state:\s*)?"?MERGED\b|"state": ?"MERGED"|"merged": ?true|"merged_?[aA]t": ?"\d', re.M)
_OBJECT = regexes.lazy(r'\{\s*"')
_ELSEWHERE = regexes.lazy(r"cd (?:[/~$]|\.\.)")
_REPOSITORY = regexes.lazy(r"(?: -R | --repo[ =]| /?repos/|github\.com/)[\"']?[\w.-]+/([\w.-]+)")


class Sighting(NamedTuple):
    name: str
    time: float
    message: int


def key(text: str) -> str:
    return f"~{zlib.crc32(text.strip().encode(errors='replace')):08x}"


def in_output(runs: Sequence[Run], output: str, *, failed: bool) -> list[str]:
    names: list[str] = []
    if "#" in output and any(_HISTORY.search(it.command) for it in runs):
        names += islice(_in_log(output), _MOST)
    if asked := [(run, found) for run in runs if (found := _FORGE.search(run.command))]:
        names += islice(_in_answer(output), _MOST)
        about_one = {_target(found) for _, found in asked}
        if len(about_one) == 1 and _STATE.search(output):
            names += filter(None, about_one)
        for run, found in asked:
            is_at_once = found[1] == "merge" and not re.search(r" --(?:auto|disable-auto|help)\b", run.command)
            if is_at_once and (run.worked or (run.worked is None and not failed)):
                names.append(_target(found))
    return list(dict.fromkeys(names))


def find(db: Database, scope: str, project: int | None, names: Iterable[str], branch: str | None) -> list[Sighting]:
    """In any of the project's conversations, the oldest first."""
    sql = f"""
        SELECT r.name, time, m.id, p.name, c.remote FROM work_refs r CROSS JOIN messages m ON m.id = message
        CROSS JOIN conversations c ON c.id = conversation LEFT JOIN projects p ON p.id = c.project
        WHERE kind = 'merge' AND r.name {IN_LISTED} AND c.scope = ? AND c.project IS ? AND (r.name != ? OR branch = ?)
        ORDER BY time"""
    rows = db.execute(sql, (listed([*names, CURRENT]), scope, project, CURRENT, branch)).fetchall()
    return [Sighting(name, time, row) for name, time, row, *own in rows if _ran_at_home(db, row, own)]


def first_times(sightings: list[Sighting]) -> dict[str, float]:
    """When each name was first seen merged. Takes them as `find` gives them."""
    return {it.name: it.time for it in reversed(sightings)}


def _ran_at_home(db: Database, call: int, own_names: list[str | None]) -> bool:
    """Another repository's pull requests have the same numbers."""
    own = {it.rpartition("/")[2].lower() for it in own_names if it}
    commands = column(db, "SELECT command FROM runs WHERE message = ?", call)
    named = {name.lower() for it in commands for name in _REPOSITORY.findall(it)}
    return named <= own if named else not any(map(_ELSEWHERE.match, commands))


def _target(command: re.Match[str]) -> str:
    """The one pull request that it is about. Empty for a list."""
    if command[1] not in ("merge", "view"):
        return command[3] or ""
    if not (found := _TARGET.match(command[2])):
        return "" if "$" in command[2].partition(" -")[0] else CURRENT
    number = found[1].rpartition("/pull/")[2]
    return number if number.isdigit() else key(found[1])


def _in_log(output: str) -> Iterator[str]:
    for line in output.splitlines():
        if "#" in line and (logged := _LOGGED.match(line[:400].rstrip())):
            if found := _MERGE_COMMIT.match(logged[1]):
                yield from (found[1], key(found[2]))
            elif found := _SQUASHED.search(logged[1]):
                yield from (found[1], key(logged[1][: found.start()]))


def _in_answer(output: str) -> Iterator[str]:
    yield from (merged or already for merged, already in _ANNOUNCED.findall(output))
    if "MERGED" in output:
        for number, branch in _LISTED.findall(output):
            yield from (number, key(branch))
        for it in _objects(output):
            if it.get("state") == "MERGED":
                yield from [str(it["number"])] if isinstance(it.get("number"), int) else ()
                yield from [key(it["headRefName"])] if isinstance(it.get("headRefName"), str) else ()


def _objects(output: str) -> Iterator[dict[str, Any]]:
    """The outermost whole ones. Other commands print around them, and a host may have cut the list short."""
    decoder, position = json.JSONDecoder(), 0
    for _ in range(_MOST):
        if not (start := _OBJECT.search(output, position)):
            return
        try:
            found, position = decoder.raw_decode(output, start.start())
        except (ValueError, RecursionError):
            position = start.end()
        else:
            yield found
