"""Views of what the history knows of the code."""

from collections.abc import Iterator

import click

from engram.interfaces.cli.views.layout import body, cell, counted, dim, heading, lines, notes
from engram.operations.code_history import Files, How
from engram.recall import excerpts
from engram.recall.hits import SHOWN_ID
from engram.recall.why.results import CommitInfo, FileChange, Why, named_files

_LONGEST_TITLE = 72
_REASONS = {"answer": "closing answer", "remark": "said before the edit", "pull_request": "pull request"}


@lines.register
def _why(result: Why) -> Iterator[str]:
    yield from notes(result.notes)
    for it in result.in_order:
        yield from commit_lines(it) if isinstance(it, CommitInfo) else _change(it)
        yield ""
    if not (result.changes or result.commits or result.notes):
        yield "No stored conversation changed it."


def commit_lines(commit: CommitInfo) -> Iterator[str]:
    number = commit.pull_request and f"#{commit.pull_request}"
    yield heading(f"commit {commit.short_hash}", commit.time, number, commit.state)
    yield from body(commit.message)


def _change(change: FileChange) -> Iterator[str]:
    yield heading(change.id[:SHOWN_ID], change.time, change.project, excerpts.around(change.title, 0, _LONGEST_TITLE))
    if change.files:
        place = f" · line{'s' * (not cell(change.lines).isdigit())} {cell(change.lines)}" * bool(change.lines)
        yield from map(dim, body(f"{counted(change.edits, 'edit')} of {named_files(change.files)}{place}"))
    for note in change.notes:
        yield from body(f"Note: {note}")
    yield from body(f"Asked: {change.request}") if change.request else ()
    if change.reason and change.reason not in (it.message for it in change.commits):
        source = _REASONS.get(change.reason_from or "", change.reason_from)
        yield from body(f"Reason ({source}): {change.reason}".replace("\n", "\n  "))
    for commit in change.commits:
        yield from body(_labelled(f"Commit {commit.short_hash or ''}", commit.state, commit.message))
    if it := change.pull_request:
        yield from body(_labelled(f"Pull request #{it.number}", it.state, it.title))


def _labelled(name: str, state: str | None, text: str | None) -> str:
    return name.strip() + f" ({state})" * bool(state) + f": {text}" * bool(text)


@lines.register
def _files(result: Files) -> Iterator[str]:
    for file in result.files:
        yield click.style(cell(file.path), fg="cyan")
        yield from body(file.reason)
    if not result.files:
        yield "No stored conversation of this project changed any other file. `--project` names another project."


@lines.register
def _how(result: How) -> Iterator[str]:
    for it in result.commands:
        yield heading(
            it.command,
            it.purpose,
            "only a part" if it.is_partial and it.purpose else None,
            counted(it.as_written, "conversation"),
            f"last {it.last_run:%Y-%m-%d}",
            f"{it.conversations} with its variants" if it.conversations > it.as_written else None,
        )
        yield from map(dim, body(f"For a part: {it.example}")) if it.example else ()
    if not result.commands:
        yield "No such command has worked in this project's stored conversations. `--project` names another project."
