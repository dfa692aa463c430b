"""Where a thread stands, and how a model or a person reads that within a budget."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from engram.core import token_counts
from engram.episodic.work.progress import State
from engram.recall import excerpts, passages
from engram.recall.hits import SHOWN_ID
from engram.recall.markup import NOTE, element, parent
from engram.recall.threads.quotes import Quote

T = TypeVar("T")
_LATER_TURNS = 3
_LONGEST_REQUEST = 160
_SHORTEST_QUOTE = 60  # Characters. In fewer, nothing reads alone.
_SHOWN_HASH = 8
_CODE_AND_TICKS = re.compile(r"^```.*?^```[^\n]*\n?|^[-*] (?:\[x\]|✅)[^\n]*\n?", re.M | re.S)
_EMPTY_SECTION = re.compile(r"^(#++) .*+\s*+(?=\Z|(?!\1#)#+ )", re.M)


class ThreadCommit(Struct):
    hash: str | None
    subject: str
    time: datetime


class ThreadPullRequest(Struct):
    number: int | None
    text: str  # The title, and then the description.
    merged: bool = False
    later_commits: int = 0  # The text may not hold for these.


class ThreadConversation(Struct):
    id: str
    title: str
    host: str
    ended: datetime


class Successor(Struct):
    """A thread that was the next to change some of the files."""

    id: str
    title: str
    ended: datetime
    files: list[str]


class Report(Struct, kw_only=True):
    id: str
    title: str
    state: State
    project: str | None
    branch: str | None
    started: datetime
    ended: datetime
    only_last_seen: bool = False  # It was open when it ended, and no checkout tells what became of it.
    next: str = ""
    goal: Quote | None = None
    summary: str = ""  # Of the last conversation, if it was given one.
    conclusion: Quote | None = None  # What was said of the last edits or, with none, the last answer of substance.
    # The last turns since then. If the very last got no answer, it has only its `request`.
    afterwards: list[Quote] = []
    open_items: list[str] = []
    pull_requests: list[ThreadPullRequest] = []
    commits: list[ThreadCommit] = []  # This and `conversations` have the oldest first.
    files: list[str] = []  # The most edited first.
    successors: list[Successor] = []
    conversations: list[ThreadConversation] = []
    left_out: dict[str, int] = {}  # For each list that the budget cut, how many more it has.
    reopen: str | None = None  # The host's command for the last conversation, quoted for a POSIX shell.
    folder: str | None = None  # Where to run it.


class Section(NamedTuple):
    name: str
    text: str
    labels: dict[str, object]


def within(report: Report, budget: int, shown: Callable[[Report], str]) -> Report:
    """As much of it as fits when it is shown so."""
    width = 4 * budget
    while token_counts.estimate(shown(cut := _cut(report, width))) > budget:
        if width < _SHORTEST_QUOTE:
            branch = report.branch if token_counts.estimate(report.branch or "") <= budget // 6 else None
            return replace(
                bare(report), title=token_counts.clip(report.title, budget // 8), branch=branch, project=None
            )
        width = width * 5 // 6
    return cut


def bare(it: Report) -> Report:
    """Only its name and its state."""
    return Report(
        id=it.id,
        title=it.title,
        state=it.state,
        project=it.project,
        branch=it.branch,
        started=it.started,
        ended=it.ended,
        only_last_seen=it.only_last_seen,
    )


def _cut(report: Report, width: int) -> Report:
    """Each part gets its share of `width` characters."""

    def quoted(quote: Quote | None, share: float, cut: Callable[[str, int], str] = passages.opening) -> Quote | None:
        if not quote or (room := int(share * width)) < _SHORTEST_QUOTE:
            return None
        request = quote.request and " ".join(passages.opening(quote.request, min(room, _LONGEST_REQUEST)).split())
        return replace(quote, text=cut(quote.text, room), request=request)

    # The last word says what is left.
    shown = report.afterwards[-_LATER_TURNS:]
    later = [quoted(it, 0.3 if it is shown[-1] else 0.1, passages.opening_and_end) for it in shown]
    room = int(0.12 * width) // max(1, len(report.pull_requests))
    cut = replace(
        report,
        next=report.next if len(report.next) <= width // 4 else "",
        goal=quoted(report.goal, 0.15, _gist),
        summary=passages.opening(report.summary, width // 4),
        conclusion=quoted(report.conclusion, 0.4, passages.opening_and_end),
        afterwards=list(filter(None, later)),
        open_items=_leading(report.open_items, len, 0.3 * width),
        pull_requests=[
            replace(it, text=_gist(it.text, room) if room >= _SHORTEST_QUOTE else "")
            for it in report.pull_requests[-3:]
        ],
        commits=_leading(report.commits[::-1], lambda it: len(it.subject) + _SHOWN_HASH, 0.14 * width)[::-1],
        files=_leading(report.files, len, 0.1 * width),
        successors=_leading(report.successors, lambda it: len(_successor(it)), 0.08 * width),
        conversations=_leading(report.conversations[::-1], lambda it: len(it.title) + 30, 0.1 * width)[::-1],
    )
    lists = "open_items", "commits", "files", "conversations"
    cut.left_out = {it: more for it in lists if (more := len(getattr(report, it)) - len(getattr(cut, it)))}
    return cut


def _gist(text: str, width: int) -> str:
    """Blocks of code and ticked checklists give way first."""
    if len(text) <= width:
        return text
    left = _CODE_AND_TICKS.sub("", text)
    return passages.opening(re.sub(r"\n{3,}", "\n\n", _EMPTY_SECTION.sub("", left)).strip() or text, width)


def _leading(items: Sequence[T], size: Callable[[T], int], room: float) -> list[T]:
    for count, item in enumerate(items):
        if (room := room - size(item)) < 0:
            return list(items[:count])
    return list(items)


def sections(report: Report) -> Iterator[Section]:
    def quoted(name: str, it: Quote) -> Section:
        request = it.request if not report.goal or it.request_id != report.goal.id else None
        return Section(name, it.text, {"id": it.id[:SHOWN_ID], "date": f"{it.time:%Y-%m-%d}", "request": request})

    def listing(name: str, lines: list[str], between: str = "\n") -> list[Section]:
        return [Section(name, between.join(lines), {"more": report.left_out.get(name)})] if lines else []

    yield from [quoted("goal", report.goal)] if report.goal else ()
    for it in report.pull_requests:
        labels: dict[str, object] = {"number": it.number, "state": "merged" if it.merged else None}
        yield Section("pull_request", it.text, labels | {"later_commits": it.later_commits or None})
    yield from [Section("summary", report.summary, {})] if report.summary else ()
    yield from [quoted("last_conclusion", report.conclusion)] if report.conclusion else ()
    yield from (
        quoted("unanswered" if not it.text else "last_remark" if it.is_cut_off else "afterwards", it)
        for it in report.afterwards
    )
    yield from [Section("next", report.next, {})] if report.next else ()
    yield from listing("open_items", [f"- {it}" for it in report.open_items])
    yield from listing("commits", [f"{(it.hash or '')[:_SHOWN_HASH]} {it.subject}".strip() for it in report.commits])
    yield from listing("files", report.files, ", ")
    yield from listing("files_changed_next_by", [*map(_successor, report.successors)])
    if len(report.conversations) > 1:
        lines = [
            f"{it.id[:SHOWN_ID]} {it.ended:%Y-%m-%d} {it.host}: {it.title or '(no request)'}"
            for it in report.conversations
        ]
        yield from listing("conversations", lines)
    if report.reopen:
        yield Section("reopen", report.reopen, {"folder": report.folder})


def _successor(it: Successor) -> str:
    more = f" and {len(it.files) - 2} more" * (len(it.files) > 2)
    return f"{it.id[:SHOWN_ID]} {it.ended:%Y-%m-%d}: {it.title} ({', '.join(it.files[:2])}{more})"


def standing(report: Report) -> str:
    return f"open when last seen, on {report.ended:%Y-%m-%d}" if report.only_last_seen else report.state


def render(report: Report, more: Sequence[str] = ()) -> str:
    children = [*(element(it.name, it.text, **it.labels) for it in sections(report)), *more]
    labels = {"title": report.title, "state": standing(report), "branch": report.branch, "project": report.project}
    return parent(
        "engram_thread", children, id=report.id[:SHOWN_ID], **labels, date=f"{report.ended:%Y-%m-%d}", note=NOTE
    )


def prose(report: Report) -> str:
    """For a place that holds only text. It has no command, which a quoted passage could imitate there."""
    lines = []
    for name, text, labels in sections(replace(report, reopen=None, successors=[], conversations=[])):
        number, request = labels.get("number"), labels.get("request")
        lines.append(
            name.replace("_", " ").capitalize()
            + (f" #{number}" if number else f' ("{excerpts.around(str(request), 0, 100)}")' if request else "")
            + (f":\n{text}" if "\n" in text or name == "open_items" else f": {text}" if text else "")
        )
    return "\n".join(lines)
