"""What `why` returns, and how a model reads it. Budgets count this rendering."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from engram.episodic.work.file_history import Match
from engram.recall.hits import SHOWN_ID
from engram.recall.markup import element, parent

ReasonSource = Literal["commit", "pull_request", "ticket", "plan", "answer", "remark"]
State = Literal["merged", "reverted"]
_SHOWN_FILES = 3
_SHOWN_HASH = 8


class CommitInfo(Struct):
    hash: str | None  # None if the transcript doesn't show it, and no checkout has it.
    time: datetime
    message: str  # Only its subject, where a change gives the reason.
    pull_request: int | None
    state: State | None

    @property
    def short_hash(self) -> str | None:
        return self.hash and self.hash[:_SHOWN_HASH]


class PullRequest(Struct):
    number: int
    title: str | None
    state: State | None


class FileChange(Struct):
    id: str  # Of the first edit; `timeline` shows what surrounds it.
    conversation: str
    title: str
    time: datetime
    project: str | None
    files: list[str]
    edits: int
    request: str | None  # What the user had asked.
    reason: str | None  # The passage that explains the change.
    reason_from: ReasonSource | None
    match: Match
    lines: list[str]  # Those of the asked lines that it accounts for, as "12" or "12-20".
    commits: list[CommitInfo]
    pull_request: PullRequest | None
    notes: list[str] = []  # Where it explains less than it seems to.


class Why(Struct):
    changes: list[FileChange]
    commits: list[CommitInfo] = []  # Those that only git knows: no stored conversation is behind them.
    notes: list[str] = []
    tokens_used: int = 0

    @property
    def in_order(self) -> list[FileChange | CommitInfo]:
        """The surest first: git's commit comes before a conversation that only may have to do with it."""
        is_sure = any(it.match == "line" for it in self.changes)
        return [*self.changes, *self.commits] if is_sure else [*self.commits, *self.changes]


def named_files(files: list[str]) -> str:
    more = len(files) - _SHOWN_FILES
    return ", ".join(files[:_SHOWN_FILES]) + f" and {more} more" * (more > 0)


def render(why: Why) -> str:
    parts = (render_commit(it) if isinstance(it, CommitInfo) else _render_change(it) for it in why.in_order)
    return parent("engram_why", [*(element("note", it) for it in why.notes), *parts])


def render_commit(commit: CommitInfo) -> str:
    about = {"date": commit.time.date(), "pull_request": commit.pull_request, "state": commit.state}
    return element("commit", commit.message, hash=commit.short_hash, **about)


def _render_change(change: FileChange) -> str:
    children = [element("note", it) for it in change.notes]
    children += [element("request", change.request)] if change.request else []
    children += [element("reason", change.reason, source=change.reason_from)] if change.reason else []
    children += [element("commit", it.message, hash=it.short_hash, state=it.state) for it in change.commits]
    if it := change.pull_request:
        children.append(element("pull_request", it.title or "", number=it.number, state=it.state))
    return parent(
        "change",
        children,
        id=change.id[:SHOWN_ID],
        date=change.time.date(),
        project=change.project,
        match=change.match,
        lines=",".join(change.lines) or None,
        files=named_files(change.files) or None,
    )
