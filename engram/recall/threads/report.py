"""Where a thread stands, and how a model or a person reads that within a budget."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from engram.core import times, token_counts
from engram.core.index.chunks import LONGEST_NARRATION
from engram.core.store import Database
from engram.episodic import conversations, projects
from engram.episodic.hosts import REOPENERS
from engram.episodic.work import commit_messages, goals, sequels, tasks
from engram.episodic.work.progress import Progress, State
from engram.episodic.work.threads import Thread
from engram.recall import excerpts, passages
from engram.recall.hits import SHOWN_ID
from engram.recall.markup import NOTE, element, parent
from engram.recall.threads.quotes import Quote, Quoter
from engram.semantic.extraction import summaries

T = TypeVar("T")
_LATER_TURNS = 3
_MOST_BOXES = 3
_LONGEST_REQUEST = 160
_LONGEST_MENTION = 600
_SHORTEST_QUOTE = 60  # Characters. In fewer, nothing reads alone.
_SHOWN_HASH = 8
_CODE_AND_TICKS = re.compile(r"^```.*?^```[^\n]*\n?|^[-*] (?:\[x\]|✅)[^\n]*\n?", re.M | re.S)
_SIGNATURE = re.compile(r"\s*^🤖 Generated with .*", re.M)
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
    afterwards: list[
        Quote
    ] = []  # The last turns since then. If the very last got no answer, it has only its `request`.
    mention: Quote | None = None  # The latest answer since then that names its branch or its pull request.
    open_items: list[str] = []
    pull_requests: list[ThreadPullRequest] = []
    commits: list[ThreadCommit] = []  # This and `conversations` have the oldest first.
    files: list[str] = []  # The most edited first.
    conversations: list[ThreadConversation] = []
    left_out: dict[str, int] = {}  # For each list that the budget cut, how many more it has.
    reopen: str | None = None  # The host's command for the last conversation, quoted for a POSIX shell.
    folder: str | None = None  # Where to run it.


class Section(NamedTuple):
    name: str
    text: str
    labels: dict[str, object]


def of(db: Database, thread: Thread) -> Report:
    progress, quoter = Progress(db, thread), Quoter(db, thread.scope)
    project = projects.name_of(db, thread.project) if thread.project else None
    ending = _ending(db, progress, quoter)
    conclusion = ending.pop(0) if ending and ending[0].text and not ending[0].is_cut_off else None
    latest = ending[-1] if ending else conclusion
    mention = _mention(db, progress, quoter, latest)
    last = thread.stretches[-1].conversation
    listed = conversations.conversations(db, thread.conversations)
    host_id, folder = conversations.at_host(db, last)
    goal = quoter.of_message(progress.goal) if progress.goal else None
    if goal and any(commit_messages.subject(goal.text) == it.subject for it in progress.commits):
        goal = replace(goal, text=commit_messages.cleaned(goal.text))
    items = open_items(progress, quoter, project)
    # An amended or rebased copy has no message of its own, or git has only the other one with its subject.
    in_git = {it.subject for it in progress.commits if it.is_in_git}
    named = [it for it in progress.commits if it.subject and (it.is_in_git or it.subject not in in_git)]
    named = named or progress.commits
    return Report(
        id=thread.id,
        title=quoter.still_true(thread.title, project),
        state=progress.state,
        project=project,
        branch=thread.branch,
        started=thread.started,
        ended=thread.ended,
        only_last_seen=progress.is_only_last_seen,
        next=quoter.still_true(_next(progress, items, latest, mention), project),
        goal=goal,
        summary=quoter.still_true(summaries.supplied(db, last) or "", project),
        conclusion=conclusion,
        afterwards=[
            it for it in ending if it.text or (it is ending[-1] and it.request and it.id != (goal and goal.id))
        ],
        mention=mention,
        open_items=items,
        pull_requests=[
            ThreadPullRequest(
                it.number,
                quoter.still_true(_SIGNATURE.sub("", it.text), project),
                progress.has_merged(it),
                sum(not commit.merged and commit.time > (it.written or times.LATEST) for commit in named),
            )
            for it in progress.pull_requests
        ],
        commits=[ThreadCommit(it.hash, quoter.still_true(it.subject, project), times.local(it.time)) for it in named],
        files=list(progress.files),
        conversations=[
            ThreadConversation(it.id, quoter.still_true(it.title, project), it.host, it.ended)
            for it in reversed(listed.values())
        ],
        reopen=_reopening(listed[last].host, host_id),
        folder=folder,
    )


def _mention(db: Database, progress: Progress, quoter: Quoter, last: Quote | None) -> Quote | None:
    if not (
        found := sequels.last_mention(db, progress, (last.time if last else progress.thread.ended).timestamp() + 1)
    ):
        return None
    quote, name = quoter.of_turn(found[0]), found[1]
    if name not in quote.text:  # That passage is outdated or forgotten.
        return None
    return replace(quote, text=excerpts.around(quote.text, quote.text.index(name), _LONGEST_MENTION))


def _ending(db: Database, progress: Progress, quoter: Quoter) -> list[Quote]:
    turns = progress.ending()
    turns += sequels.follow_ups(db, progress, turns[-1]) if turns else []
    quotes = [(it, quoter.of_turn(it)) for it in turns]
    if progress.state not in ("merged", "reverted"):
        return [quote for _, quote in quotes]
    # A turn that was cut off left nothing undone, and a step that it announced is no conclusion.
    work = " ".join(it.subject for it in progress.commits)
    return [
        replace(quote, is_cut_off=False)
        for turn, quote in quotes
        if len(quote.text) > (0 if turn.answer else LONGEST_NARRATION) or goals.shared(work, quote.text) >= 2
    ]


def open_items(progress: Progress, quoter: Quoter, project: str | None) -> list[str]:
    if progress.state in ("merged", "reverted"):
        return []
    items = list(progress.unfinished_tasks)
    if progress.waiting_plan:
        items.append(f"Carry out the plan: {passages.first_line(quoter.of_message(progress.waiting_plan).text)}")
    if progress.commits and (files := progress.uncommitted_files):
        more = f" and {len(files) - 3} more" if len(files) > 3 else ""
        items.append(f"Edited after the last known commit: {', '.join(files[:3])}{more}")
    if push := progress.failed_push:
        items.append(f"The last push failed: {push}")
    return [kept for it in items if (kept := quoter.still_true(it, project))]


def _next(progress: Progress, items: list[str], last: Quote | None, mention: Quote | None) -> str:
    """What the record leaves to do."""
    if progress.state in ("merged", "reverted"):
        said = mention or last
        is_later = said and progress.state == "merged" and progress.merged_at > said.time.timestamp()
        return (
            f"Nothing recorded: the work was {progress.state}{', after all that is quoted here' if is_later else ''}."
        )
    steps = ["See to the open items."] if items else []
    if last and last.is_cut_off and not progress.waiting_plan:
        steps.append("Check that the last request was carried out: it has no closing answer.")
    elif last and last.text.rstrip("*_ \n").endswith("?"):
        steps.append("Reply to the question that ends the last answer.")
    if progress.state == "edited" or (progress.state == "open" and progress.files and not progress.commits):
        steps.append("Commit the edits, unless that was done by hand.")
    if waiting := [it for it in progress.pull_requests if not progress.has_merged(it)]:
        name = f"pull request #{waiting[-1].number}" if waiting[-1].number else "the pull request"
        steps.append(f"Get {name} merged, unless it has been since.")
    elif progress.thread.owns_branch and (left := [it for it in progress.commits if not it.merged]):
        if not progress.pull_requests:
            steps.append("The branch has no known pull request or merge.")
        elif left[-1].subject:
            steps.append(
                f"Get “{left[-1].subject}” merged, unless it has been since: it came after the pull request's merge."
            )
    return " ".join([*steps, *_unchecked(progress)]) or "Nothing recorded."


def _unchecked(progress: Progress) -> list[str]:
    """One sentence, or none."""
    boxes = [box.text for it in progress.pull_requests[-1:] for box in tasks.parse(it.text) if box.status == "pending"]
    more = f" (and {len(boxes) - _MOST_BOXES} more)" if len(boxes) > _MOST_BOXES else ""
    named = "; ".join(excerpts.around(it, 0, _LONGEST_REQUEST) for it in boxes[:_MOST_BOXES])
    return [f"Unchecked in the pull request when it was written: {named}{more}"] if boxes else []


def _reopening(host: str, host_id: str) -> str | None:
    """An id comes from a transcript, and must pass neither for an option nor for more than one word."""
    host_id = host_id.partition("@")[0] if host == "goose" else host_id  # Its reader adds the time.
    is_id = re.fullmatch(r"\w[^\x00-\x1f\x7f]{0,200}", host_id)
    return f"{REOPENERS[host]} {shlex.quote(host_id)}" if host in REOPENERS and is_id else None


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

    later = [quoted(it, 0.12, passages.opening_and_end) for it in report.afterwards[-_LATER_TURNS:]]
    room = int(0.12 * width) // max(1, len(report.pull_requests))
    cut = replace(
        report,
        next=report.next if len(report.next) <= width // 4 else "",
        goal=quoted(report.goal, 0.15, _gist),
        summary=passages.opening(report.summary, width // 4),
        conclusion=quoted(report.conclusion, 0.4, passages.opening_and_end),
        afterwards=list(filter(None, later)),
        mention=report.mention if width >= 8 * _LONGEST_MENTION else None,
        open_items=_leading(report.open_items, len, 0.3 * width),
        pull_requests=[
            replace(it, text=_gist(it.text, room) if room >= _SHORTEST_QUOTE else "")
            for it in report.pull_requests[-3:]
        ],
        commits=_leading(report.commits[::-1], lambda it: len(it.subject) + _SHOWN_HASH, 0.14 * width)[::-1],
        files=_leading(report.files, len, 0.1 * width),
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
    yield from [quoted("mentioned_later", report.mention)] if report.mention else ()
    yield from [Section("next", report.next, {})] if report.next else ()
    yield from listing("open_items", [f"- {it}" for it in report.open_items])
    yield from listing("commits", [f"{(it.hash or '')[:_SHOWN_HASH]} {it.subject}".strip() for it in report.commits])
    yield from listing("files", report.files, ", ")
    if len(report.conversations) > 1:
        lines = [
            f"{it.id[:SHOWN_ID]} {it.ended:%Y-%m-%d} {it.host}: {it.title or '(no request)'}"
            for it in report.conversations
        ]
        yield from listing("conversations", lines)
    if report.reopen:
        yield Section("reopen", report.reopen, {"folder": report.folder})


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
    for name, text, labels in sections(replace(report, reopen=None, conversations=[])):
        number, request = labels.get("number"), labels.get("request")
        lines.append(
            name.replace("_", " ").capitalize()
            + (f" #{number}" if number else f' ("{excerpts.around(str(request), 0, 100)}")' if request else "")
            + (f":\n{text}" if "\n" in text or name == "open_items" else f": {text}" if text else "")
        )
    return "\n".join(lines)
