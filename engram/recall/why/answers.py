"""Answers a question about lines, a file, a symbol, a commit, a pull request or a ticket, within a budget."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from engram.core import token_counts
from engram.episodic import conversations
from engram.episodic.work import file_history, line_history, occasions, refs, repository
from engram.episodic.work.commits import Commit
from engram.episodic.work.file_history import History, Work
from engram.episodic.work.line_history import File
from engram.recall import excerpts, transcripts
from engram.recall.transcripts import Shown
from engram.recall.why import changes, reasons, requests, symbols
from engram.recall.why.reasons import Focus
from engram.recall.why.results import FileChange, Why, render
from engram.recall.why.symbols import Checkout

_HASH = re.compile(r"[0-9a-f]{7,64}")
_WIDTHS = 700, 400, 200, 100  # Characters of a quotation, from the first change's to the briefest.
_MOST_BY_FILE = 3
_MOST_CALLS = 50
_MOST_UNEXPLAINED = 3


@dataclass
class Found:
    work: list[Work]
    commits: list[Commit] = field(default_factory=list)  # That no conversation explains.
    notes: list[str] = field(default_factory=list)
    focus: Callable[[Work], Focus] = lambda _: {}


def of_lines(history: History, file: File, first: int, last: int) -> Found:
    blame = line_history.of(history, file, first, last)
    found = Found(blame.work, blame.unexplained[:_MOST_UNEXPLAINED])
    found.focus = lambda work: changes.focus_on_lines(file.lines, work.lines or range(first, last + 1))
    lines = "the line" if first == last else "these lines"
    if blame.unexplained:
        some = "some of " * any(it.match == "line" and it.caveat != "earlier" for it in blame.work)
        found.notes = [f"No stored conversation wrote {some}{lines}: only git's commit is known."]
        if first == last and any(it.caveat == "earlier" for it in blame.work):
            found.notes = ["No stored conversation made the line's last change: git's commit for that is below."]
        elif not blame.work and (earlier := history.shortly_before(blame.unexplained[0].time, blame.paths)):
            found.work = earlier
            found.notes += ["The conversation below dealt with the file shortly before it, and may be unrelated."]
    elif blame.work and all(it.match == "commit" for it in blame.work):
        found.notes = [f"No stored edit shows {lines}. It comes from a commit that holds this work."]
        found.work = [dataclasses.replace(it, caveat=None) if it.caveat == "unseen" else it for it in found.work]
    elif not blame.work:
        found.work = file_history.grouped(history.edits_of(blame.paths), "file")[:_MOST_BY_FILE]
        found.notes = [f"No stored conversation is known to have written {lines}."]
        found.notes += ["These only changed the file."] * bool(found.work)
    return found


def of_unread_lines(history: History, name: str, problem: str) -> Found:
    work = of_file(history, name, None).work
    return Found(work, notes=[problem, *["So the line is unknown. These only changed the file."] * bool(work)])


def of_file(history: History, name: str, checkout: Path | None) -> Found:
    """In a checkout, `name` is the path in it, and the file is followed through renames."""
    edits = line_history.edits_of(history, checkout, name) if checkout else []
    return Found(file_history.grouped(edits or history.edits_ending_in(name), "file"))


def of_name(history: History, name: str, checkout: Checkout | None) -> Found:
    """Of a commit, a pull request or a ticket; or else of a file, a folder or a symbol."""
    if commit := commit_called(history, name, checkout.folder if checkout else None):
        work = history.behind([commit])
        note = "No stored conversation is behind it: only git's commit is known."
        return Found(work, focus=lambda _: _weighted(commit.subject)) if work else Found([], [commit], [note])
    if ref := _ref(name):
        if work := history.on_ref(ref):
            return Found(work)
        if ref.startswith("#"):
            return Found([])
    if (found := of_file(history, name, None)).work:
        return found
    folder = f"/{name.removeprefix('./').strip('/')}/"
    if "/" in name and (inside := [it for it in history.edits_holding(name) if folder in f"/{it.path}"]):
        return Found(file_history.grouped(inside, "file"))
    return _of_symbol(history, name, checkout if checkout and history.project in (None, checkout.project) else None)


def _of_symbol(history: History, name: str, checkout: Checkout | None) -> Found:
    files = symbols.files_with(history, checkout, name) if checkout else []
    work = symbols.work_on(history, name, checkout, files)
    if not (checkout and files) or any(it.match == "symbol" for it in work):
        return Found(work, focus=lambda _: _weighted(name))
    # Blame follows renames and formatters, and knows the commit at least.
    file, number = symbols.main_place(files, name)
    found = of_lines(dataclasses.replace(history, project=checkout.project or -1), file, number, number)
    found.work = [it for it in found.work if it.match in ("line", "commit")]
    found.notes = [
        f"No stored edit shows this name. This is about {file.path}:{number}, which has it.",
        *found.notes[:1],
    ]
    found.work += [it for it in work if all(it.conversation != other.conversation for other in found.work)]
    return found


def commit_called(history: History, name: str, checkout: Path | None) -> Commit | None:
    if not _HASH.fullmatch(name := name.lower()):
        return None
    if known := history.commits_called(name):
        return known[-1]
    whole = checkout and repository.resolve(checkout, [name]).get(name)
    return line_history.read_commit(history, checkout, whole) if checkout and whole else None


def shown(history: History, commit: Commit, offset: int, budget: int) -> Shown:
    """Its whole message, and then the requests and the closing answers of the turns that it came from."""
    own = transcripts.with_text(Shown(commit=changes.info(commit, "")), commit.message, offset, budget)
    calls = [row for work in history.behind([commit]) for row in [it.call for it in work.edits] or [work.first]]
    follows_up = partial(requests.follows_up, focus=_weighted(commit.subject))
    around = (
        it for call in {*calls[:_MOST_CALLS], *calls[-1:]} for it in occasions.of(history.db, call, follows_up).said
    )
    said = conversations.messages(history.db, (it.row for it in around if it.kind != "remark"))
    return transcripts.priced(transcripts.with_more(own, [], list(said.values()), budget))


def compose(history: History, found: Found, limit: int, budget: int) -> Why:
    """The first changes get the most room, and as many as fit get some."""
    whole = Why([changes.describe(history.db, it, found.focus(it)) for it in found.work[:limit]], notes=found.notes)
    whole.commits = [changes.info(it, it.message) for it in found.commits]
    for why in _ever_briefer(whole, len(found.work)):
        if (cost := token_counts.estimate(render(why))) <= budget:
            break
    return replace(why, tokens_used=cost)


def _ever_briefer(whole: Why, total: int) -> Iterator[Why]:
    def cut(count: int, widths: Sequence[int], notes: list[str]) -> Why:
        shown = [_cut(it, widths[min(rank, len(widths) - 1)]) for rank, it in enumerate(whole.changes[:count])]
        width = widths[0] if len(whole.commits) == 1 else min(widths[0], _WIDTHS[2])
        commits = [replace(it, message=excerpts.around(it.message, 0, width)) for it in whole.commits[:count]]
        more = total - len(shown)
        return Why(shown, commits, [*notes, *[f"{more} more: raise limit or budget."] * (more > 0)])

    most = max(len(whole.changes), len(whole.commits), 1)
    for levels in range(1, len(_WIDTHS)):
        yield cut(most, _WIDTHS[:levels], whole.notes)
    for count in range(most, 0, -1):
        yield cut(count, _WIDTHS, whole.notes)
    for width in *_WIDTHS[1:], 0:
        yield cut(1, [width], whole.notes)
    yield cut(0, _WIDTHS, [])


def _cut(change: FileChange, width: int) -> FileChange:
    if not width:
        return replace(
            change, request=None, reason=None, reason_from=None, commits=[], pull_request=None, files=[], notes=[]
        )
    request = change.request and excerpts.around(change.request, 0, max(width // 2, _WIDTHS[-1]))
    reason = change.reason and excerpts.around(change.reason, 0, width)
    commits = change.commits[: None if width > _WIDTHS[2] else 1]
    return replace(change, request=request, reason=reason, commits=commits)


def _ref(name: str) -> str | None:
    """A ticket's name, or `#123`, if that is all that `name` is: also as a link, or as "PR 123"."""
    is_ticket = re.fullmatch(r"[A-Za-z][A-Za-z0-9]{1,9}-\d+", name)
    named = refs.in_text(name) if re.fullmatch(r"https?://\S+|(?i:pr|mr)? ?[#!]?\d{1,9}", name) else []
    if is_ticket or not named:
        return name.upper() if is_ticket else None
    return f"#{named[0].name}" if named[0].kind == "pull_request" else named[0].name


def _weighted(text: str) -> Focus:
    return dict.fromkeys(reasons.terms(text), 1.0)
