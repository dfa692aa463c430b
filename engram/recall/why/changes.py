"""Turns a conversation's part in some code into a change: its request, its reason, its commits and its pull request."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath

from engram.core import times
from engram.core.store import Database
from engram.episodic import conversations
from engram.episodic.work import commit_messages, commits, file_history, occasions
from engram.episodic.work.commits import Commit, Made
from engram.episodic.work.file_history import Author, Caveat, Work
from engram.episodic.work.occasions import Said
from engram.recall.why import reasons, requests
from engram.recall.why.reasons import Focus, Text
from engram.recall.why.results import CommitInfo, FileChange, PullRequest, State

_MOST_COMMITS = 3
_AROUND = 3  # Lines.
_CAVEATS: dict[Caveat | None, str] = {
    "moved": "It wrote this code under that path, and the code has moved since.",
    "earlier": "It wrote an earlier form of the line, which was changed since.",
    "shell": "It seems to have written this with a shell command.",
    "unseen": "None of its edits shows these lines: it changed the file in their commit.",
    "other_files": "It has no stored edit of this file, only other work in the same commit.",
    "gone": "The checkout doesn't have the lines that it wrote with this name: changed, removed or never committed.",
    "nearby": "It only changed lines next to this name.",
    "outside": "It has this name only in a file outside the repository.",
}
_SWEPT = "Its edits went into another conversation's commit, whose message may be about other work."


def describe(db: Database, work: Work, focus: Focus) -> FileChange:
    largest = max(work.edits, key=lambda it: len(it.added), default=None)
    main = largest.call if largest else work.first
    focus = {term: 0.5 for it in work.edits[:20] for term in _terms_of_file(it.path)} | dict(focus)
    occasion = occasions.of(db, main, partial(requests.follows_up, focus=focus))
    request = requests.wording(occasion)
    family = file_history.family(db, [work.conversation])
    made, known = commits.made_in(db, family), commits.of_conversations(db, family)
    held = _holding(work, largest.time if largest else 0, known)
    number = next((it.pull_request for it in held if it.pull_request), None) or _opened(work, made)
    described = [it for it in made if it.kind == "pull_request" and number and it.name == str(number)]
    told = [(it, _of_commit(db, it, work.conversation, family)) for it in held[: _MOST_COMMITS + 1]]
    texts = [
        *(text for _, text in told if text),
        *(Text("pull_request", _body(it.text)) for it in described[-1:]),
        *_said(occasion.said, main),
    ]
    focus = dict.fromkeys(reasons.terms(request or ""), 0.1) | focus
    subject = next(filter(None, (it.subject for it, text in told if text)), None)
    reason, source = reasons.choose(texts, focus) or (subject, "commit" if subject else None)
    notes = [_CAVEATS.get(work.caveat), _SWEPT if told and not any(text for _, text in told) else None]
    first = conversations.messages(db, [work.first])[work.first]
    return FileChange(
        first.id,
        first.conversation,
        conversations.conversations(db, [work.conversation])[work.conversation].title,
        first.time,
        first.project,
        list(dict.fromkeys(it.path for it in work.edits)),
        len({it.call for it in work.edits}),
        request,
        reason,
        source,
        work.match,
        [] if work.caveat == "other_files" else list(_ranges(work.lines)),
        _listed(held),
        _pull_request(number, described, [*held, *known]) if number else None,
        list(filter(None, notes)),
    )


def info(commit: Commit, message: str) -> CommitInfo:
    return CommitInfo(commit.hash, times.local(commit.time), message, commit.pull_request, _state(commit))


def focus_on_lines(lines: Sequence[str], numbers: Sequence[int]) -> Focus:
    """The lines themselves say most; then those around them, and the ones that open the blocks that they are in."""
    first, last = numbers[0] - 1, numbers[-1]
    openers, depth = [], indent(lines[first])
    for line in reversed(lines[:first]):
        if line.strip() and indent(line) < depth:
            openers.append(line)
            depth = indent(line)
    around = " ".join([*openers, *lines[max(0, first - _AROUND) : first], *lines[last : last + _AROUND]])
    own = " ".join(lines[it - 1] for it in numbers)
    return dict.fromkeys(reasons.terms(around[:3000]), 0.35) | dict.fromkeys(reasons.terms(own[:3000]), 1.0)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _terms_of_file(path: str) -> set[str]:
    file = PurePosixPath(path)
    return reasons.terms(f"{file.parent.name} {file.stem}")


def _holding(work: Work, main: float, known: list[Commit]) -> list[Commit]:
    """With the conversation's next commit after the main edit, where git has lost that one or says nothing."""
    calls, hashes = {it.call for it in work.edits}, {it.hash for it in work.commits}
    held = [
        it for it in known if it.sources & calls and it.hash not in hashes and (not hashes or it.merged_as in hashes)
    ]
    held[:0] = work.commits
    following = next((it for it in known if it.time >= main), None)
    if work.edits and following and not following.is_in_git and following not in held:
        is_part = any(following.merged_as == it.hash or following.sources & it.sources for it in held)
        held += [following] * (is_part or not held)
    return held


def _listed(held: list[Commit]) -> list[CommitInfo]:
    """Those on the default branch first, and each subject once."""
    ordered = sorted(held, key=lambda it: bool(it.merged_as))
    by_title = {commit_messages.title(it.message) or it.hash: it for it in reversed(ordered)}
    return [info(it, it.subject) for it in ordered if it in by_title.values()][:_MOST_COMMITS]


def _of_commit(db: Database, commit: Commit, conversation: int, family: list[int]) -> Text | None:
    """Its body, without what other conversations wrote of their own edits. None if they wrote it all."""
    authors = file_history.authors(db, commit, conversation)
    own = next((it for row, it in authors.items() if row in family), Author([], []))
    others = [it for row, it in authors.items() if row not in family]
    # One that only added a little to these files, and then committed them, wrote about this work.
    apart = (it for it in others if len(it.paths) >= len(own.paths) or {*it.paths}.isdisjoint(own.paths))
    theirs = {commit_messages.subject(text) for it in apart for text in it.messages}
    body = _body(commit.message)
    if commit_messages.pull_request(commit.subject) and len(commit_messages.squashed_subjects(commit.message)) > 1:
        opening, *parts = (it.partition("\n") for it in re.split(r"(?m)^\* ", f"\n{body}"))
        kept = [text for subject, _, text in (opening, *parts) if subject.strip() not in theirs]
        return Text("commit", "".join(kept).strip(), is_mixed=True)
    if not others or own.messages:
        return Text("commit", body)
    return None if theirs else Text("commit", body, is_mixed=True)


def _opened(work: Work, made: list[Made]) -> int | None:
    return next(
        (int(it.name) for it in made if it.message == work.message and it.kind == "pull_request" and it.name), None
    )


def _said(said: list[Said], call: int) -> Iterator[Text]:
    last_remark = max((it.row for it in said if it.row < call and it.kind == "remark"), default=0)
    for it in said:
        if it.kind != "request":
            yield Text(it.kind, it.text, is_next_to_it=it.row == last_remark)


def _body(text: str) -> str:
    return text.partition("\n")[2].strip()


def _pull_request(number: int, described: list[Made], known: list[Commit]) -> PullRequest:
    own = [it for it in known if it.pull_request == number]
    squashed = (commit_messages.title(it.message) for it in own if commit_messages.pull_request(it.subject) == number)
    title = next(filter(None, (it.text.partition("\n")[0] for it in reversed(described))), next(squashed, None))
    states = {_state(it) for it in own}
    return PullRequest(number, title, "merged" if "merged" in states else "reverted" if "reverted" in states else None)


def _state(commit: Commit) -> State | None:
    return "reverted" if commit.reverted else "merged" if commit.merged else None


def _ranges(numbers: list[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)
