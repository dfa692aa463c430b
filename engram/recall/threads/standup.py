"""Threads in brief, as a stand-up note: what was worked on, how it stands, and what is next."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from msgspec import Struct

from engram.core import times
from engram.core.store import Database
from engram.episodic import projects
from engram.episodic.work.endings import Ending
from engram.episodic.work.progress import Progress, State
from engram.episodic.work.threads import Thread
from engram.recall import passages
from engram.recall.hits import SHOWN_ID
from engram.recall.markup import element
from engram.recall.threads import gathering
from engram.recall.threads.quotes import Quoter

# With no period, what is open is looked for among so many of the latest threads. What lies further back was dropped.
LATEST_THREADS = 50
FEW_THREADS = 12  # Where it is told in passing.
_MOST_LINES = 3
_LONGEST_OUTCOME = 280


class Entry(Struct):
    id: str
    title: str
    state: State
    project: str | None
    branch: str | None
    started: datetime
    ended: datetime
    conversations: int
    commits: int
    pull_requests: list[int]
    done: list[str]  # The subjects of its last commits in the period or, with none, how its last conclusion begins.
    open_items: list[str]
    only_last_seen: bool = False  # It was open when it ended, and no checkout tells what became of it.


def progress_of(db: Database, threads: Iterable[Thread], *, only_open: bool = False) -> Iterator[Progress]:
    """Edits with no known commit are open until later work on their branch suggests a commit by hand."""
    moved_on = set()
    for thread in threads:
        it, place = Progress(db, thread), (thread.project, thread.branch)
        if not only_open or it.state == "open" or (it.state == "edited" and place not in moved_on):
            yield it
        if only_open and it.state != "discussed":
            moved_on.add(place)


def still_open(db: Database, threads: Iterable[Thread], among: int = LATEST_THREADS) -> Iterator[Progress]:
    return progress_of(db, islice(threads, among), only_open=True)


def entry(
    db: Database, progress: Progress, quoter: Quoter, after: float = -times.LATEST, before: float = times.LATEST
) -> Entry:
    thread = progress.thread
    project = projects.name_of(db, thread.project) if thread.project else None
    subjects = list(dict.fromkeys(it.subject for it in progress.commits if after <= it.time < before and it.subject))
    done = [quoter.still_true(it, project) for it in subjects[-_MOST_LINES:]]
    if not done and (ending := Ending(db, progress).turns(before)):
        quotes = [quoter.of_turn(it) for it in ending]
        # Its conclusion or, in a period after that, its last answer.
        told = next((it for it in (quotes[0], *quotes[::-1]) if it.time.timestamp() >= after and it.text), quotes[0])
        said = re.sub(r"(?m)^[|#].*", "", told.text)  # Tables and headings don't read in a line.
        done = [" ".join(passages.opening(said, _LONGEST_OUTCOME).split())]
    title = quoter.still_true(thread.title, project)
    return Entry(
        id=thread.id,
        title=title,
        state=progress.state,
        project=project,
        branch=thread.branch,
        started=thread.started,
        ended=thread.ended,
        conversations=len(thread.conversations),
        commits=len(progress.commits),
        pull_requests=[it.number for it in progress.pull_requests if it.number],
        done=[it for it in done if it and it != title],
        open_items=gathering.open_items(progress, quoter, project),
        only_last_seen=progress.is_only_last_seen,
    )


def standing(it: Entry) -> list[str]:
    """Such as "open", "on coupons", "#31"."""
    state = "open when last seen" if it.only_last_seen else it.state
    return [state, *([f"on {it.branch}"] if it.branch else []), *(f"#{number}" for number in it.pull_requests)]


def details(it: Entry) -> list[str]:
    more = f" (and {len(it.open_items) - _MOST_LINES} more)" if len(it.open_items) > _MOST_LINES else ""
    left = [f"Next: {'; '.join(it.open_items[:_MOST_LINES])}{more}"] if it.open_items else []
    return [*(f"- {line}" for line in it.done), *left]


def render(entries: Sequence[Entry], *, in_detail: bool = True) -> list[str]:
    return [
        element(
            "thread",
            "\n".join([f"{it.title} ({', '.join(standing(it))})", *(details(it) if in_detail else ())]),
            id=it.id[:SHOWN_ID],
            date=f"{it.ended:%Y-%m-%d}",
            project=it.project,
        )
        for it in entries
    ]
