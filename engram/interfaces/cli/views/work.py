"""Views of threads."""

import shlex
from collections.abc import Iterator
from itertools import groupby
from typing import cast

import click

from engram.interfaces.cli.views.layout import body, counted, dim, heading, inert, lines
from engram.operations.work import Resumed, Work
from engram.recall.hits import SHOWN_ID
from engram.recall.threads import report, standup
from engram.recall.threads.report import Report
from engram.recall.threads.standup import Entry


@lines.register
def _report(result: Report) -> Iterator[str]:
    yield heading(result.id[:SHOWN_ID], result.title)
    yield from body(" · ".join(filter(None, (report.standing(result), result.branch, result.project, _days(result)))))
    for name, text, labels in report.sections(result):
        number, more, later = map(labels.get, ("number", "more", "later_commits"))
        yield ""
        yield heading(
            name.replace("_", " ").capitalize(),
            number and f"#{number}",
            labels.get("state"),
            later and f"(written before the last {counted(cast(int, later), 'commit')})",
            labels.get("date"),
            labels.get("id"),
            more and f"({more} more not shown)",
        ).rstrip()
        if request := labels.get("request"):
            yield from map(dim, body(f"Asked: {request}"))
        yield from body(f"cd {shlex.quote(result.folder)} && {text}" if name == "reopen" and result.folder else text)


@lines.register
def _resumed(result: Resumed) -> Iterator[str]:
    if result.thread:
        yield from [*map(dim, body(result.note)), ""] if result.note else ()
        yield from lines(result.thread)
    else:
        yield f"{result.note} `engram work` lists this project's threads."
    if result.others:
        yield "\nOther threads" if result.thread else "\nStill open"
    for entry in result.others:
        yield from _entry(entry)


@lines.register
def _work(result: Work) -> Iterator[str]:
    by_project = sorted(result.threads, key=lambda it: [other.project for other in result.threads].index(it.project))
    for project, entries in groupby(by_project, lambda it: it.project):
        yield ""
        yield click.style(inert(project or "No project"), bold=True)
        for entry in entries:
            yield from _entry(entry)
    if result.after and not result.before:
        yield dim(f"\nThreads before {result.after:%Y-%m-%d} were not looked at: give a period for those.")
    if result.more:
        yield dim("\nThere are more: raise --limit.")
    if not result.threads:
        yield "There are no such threads. `engram sync` reads what is new."


def _entry(it: Entry) -> Iterator[str]:
    sizes = (
        counted(count, name)
        for count, name in ((it.conversations, "conversation"), (it.commits, "commit"))
        if count > 1
    )
    yield ""
    yield from body(it.title)
    yield from map(dim, body("  " + " · ".join([it.id[:SHOWN_ID], _days(it), *standup.standing(it), *sizes])))
    yield from body("\n".join(f"  {line}" for line in standup.details(it)))


def _days(it: Report | Entry) -> str:
    return " to ".join(dict.fromkeys(f"{time:%Y-%m-%d}" for time in (it.started, it.ended)))
