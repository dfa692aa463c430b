"""Makes a thread's report from the record."""

import re
import shlex

from msgspec.structs import replace

from engram.core import times
from engram.core.index.chunks import LONGEST_NARRATION
from engram.core.store import Database
from engram.episodic import conversations, projects
from engram.episodic.hosts import REOPENERS
from engram.episodic.work import commit_messages, goals, merge_sightings, refs, successors, tasks
from engram.episodic.work.endings import Ending
from engram.episodic.work.progress import Progress
from engram.episodic.work.threads import Thread
from engram.recall import excerpts, passages
from engram.recall.threads.quotes import Quote, Quoter
from engram.recall.threads.report import Report, Successor, ThreadCommit, ThreadConversation, ThreadPullRequest
from engram.semantic.extraction import summaries

_MOST_BOXES, _LONGEST_BOX = 3, 160
_MOST_SUCCESSORS = 2
_SIGNATURE = re.compile(r"\s*^🤖 Generated with .*", re.M)


def report(db: Database, thread: Thread, *, for_prose: bool = False) -> Report:
    """Prose shows no successors, which take other threads to be derived."""
    progress, quoter = Progress(db, thread), Quoter(db, thread.scope)
    project = projects.name_of(db, thread.project) if thread.project else None
    ending = _ending(db, progress, quoter)
    conclusion = ending.pop(0) if ending and ending[0].text and not ending[0].is_cut_off else None
    last = thread.stretches[-1].conversation
    listed = conversations.conversations(db, thread.conversations)
    host_id, folder = conversations.at_host(db, last)
    goal = quoter.of_message(progress.goal) if progress.goal else None
    if goal and any(commit_messages.subject(goal.text) == it.subject for it in progress.commits):
        goal = replace(goal, text=commit_messages.cleaned(goal.text))
    items = open_items(progress, quoter, project)
    following = [] if for_prose else successors.of(db, progress, _MOST_SUCCESSORS)
    # An amended or rebased copy has no message of its own, or git has only the other one with its subject.
    in_git = {it.subject for it in progress.commits if it.is_in_git}
    named = [it for it in progress.commits if it.subject and (it.is_in_git or it.subject not in in_git)]
    named = named or progress.commits
    unseen = {it: progress.added_elsewhere(it) for it in progress.pull_requests}
    made = [(it.hash, it.subject, it.time) for it in named]
    made += [(None, it, progress.merged_at or thread.ended.timestamp()) for some in unseen.values() for it in some]
    last_word = ending[-1] if ending else conclusion
    steps = _next(progress, items, last_word) + _merged_by_now(db, progress, [conclusion, *ending])
    return Report(
        id=thread.id,
        title=quoter.still_true(thread.title, project),
        state=progress.state,
        project=project,
        branch=thread.branch,
        started=thread.started,
        ended=thread.ended,
        only_last_seen=progress.is_only_last_seen,
        next=quoter.still_true(steps, project),
        goal=goal,
        summary=quoter.still_true(summaries.supplied(db, last) or "", project),
        conclusion=conclusion,
        afterwards=[
            it for it in ending if it.text or (it is ending[-1] and it.request and it.id != (goal and goal.id))
        ],
        open_items=items,
        pull_requests=[
            ThreadPullRequest(
                it.number,
                quoter.still_true(_SIGNATURE.sub("", it.text), project),
                progress.has_merged(it),
                sum(not commit.merged and commit.time > (it.written or times.LATEST) for commit in named)
                + len(unseen[it]),
            )
            for it in progress.pull_requests
        ],
        commits=[ThreadCommit(name, quoter.still_true(it, project), times.local(time)) for name, it, time in made],
        files=list(progress.files),
        successors=[
            Successor(it.id, quoter.still_true(subject or it.title, project), it.ended, files)
            for it, files, subject in following
        ],
        conversations=[
            ThreadConversation(it.id, quoter.still_true(it.title, project), it.host, it.ended)
            for it in reversed(listed.values())
        ],
        reopen=_reopening(listed[last].host, host_id),
        folder=folder,
    )


def _ending(db: Database, progress: Progress, quoter: Quoter) -> list[Quote]:
    ending = Ending(db, progress)
    turns = ending.turns()
    turns += ending.follow_ups(turns[-1]) if turns else []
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
    items = _left_undone(progress, quoter)
    return [kept for it in items if (kept := quoter.still_true(it, project))]


def _left_undone(progress: Progress, quoter: Quoter) -> list[str]:
    if progress.state in ("merged", "reverted"):
        return [f"Skipped in its task list: {it}" for it in progress.skipped_tasks if progress.state == "merged"]
    doubt = " (perhaps done: the list is older than the last commit)" * progress.has_commits_after_tasks
    items = [f"{it}{doubt}" for it in progress.unfinished_tasks]
    if progress.waiting_plan:
        items.append(f"Carry out the plan: {passages.first_line(quoter.of_message(progress.waiting_plan).text)}")
    if progress.commits and (files := progress.uncommitted_files):
        more = f" and {len(files) - 3} more" if len(files) > 3 else ""
        items.append(f"Edited after the last known commit: {', '.join(files[:3])}{more}")
    if push := progress.failed_push:
        items.append(f"The last push failed: {push}")
    return items


def _next(progress: Progress, items: list[str], last: Quote | None) -> str:
    """What the record leaves to do."""
    if progress.state in ("merged", "reverted"):
        is_later = last and progress.state == "merged" and progress.merged_at > last.time.timestamp()
        step = "See whether later work did what was skipped" if items else "Nothing recorded"
        return f"{step}: the work was {progress.state}{', after all that is quoted here' if is_later else ''}."
    is_partly_merged = progress.merged_at or any(map(progress.has_merged, progress.pull_requests))
    if not is_partly_merged and (deleted := progress.branch_deleted):
        return (
            f"Its branch was deleted on {times.local(deleted):%Y-%m-%d} with no known merge: it may have been given up."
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
    elif progress.thread.owns_branch:
        left = [it for it in progress.commits if not it.merged]
        if not progress.pull_requests and (left or (progress.files and not progress.commits)):
            steps.append("The branch has no known pull request or merge.")
        elif left and left[-1].subject:
            steps.append(
                f"Get “{left[-1].subject}” merged, unless it has been since: it came after the pull request's merge."
            )
    if progress.state == "committed" and progress.is_missing_from_the_checkout:
        steps.append("The checkout has none of its commits: they were undone, or made in another clone or repository.")
    if progress.state == "discussed" and progress.thread.owns_branch:
        steps.append("No stored conversation changed anything on this branch: any work on it was done elsewhere.")
    return " ".join([*steps, *_unchecked(progress)]) or "Nothing recorded."


def _merged_by_now(db: Database, progress: Progress, quotes: list[Quote | None]) -> str:
    """Of the other pull requests that the quotes name, and may still give as waiting."""
    thread, own = progress.thread, {str(it.number) for it in progress.pull_requests}
    said = {
        ref.name: it.time.timestamp()
        for it in filter(None, quotes)
        for ref in refs.in_text(it.text)
        if ref.kind == "pull_request" and ref.name not in own
    }
    seen = merge_sightings.find(db, thread.scope, thread.project, said, None) if said else []
    first = merge_sightings.first_times(seen)
    merged = [f"#{name}" for name, time in said.items() if first.get(name, 0) > time]
    return f" Merged by now: {', '.join(merged)}." if merged else ""


def _unchecked(progress: Progress) -> list[str]:
    """One sentence, or none."""
    boxes = [box.text for it in progress.pull_requests[-1:] for box in tasks.parse(it.text) if box.status == "pending"]
    more = f" (and {len(boxes) - _MOST_BOXES} more)" if len(boxes) > _MOST_BOXES else ""
    named = "; ".join(excerpts.around(it, 0, _LONGEST_BOX) for it in boxes[:_MOST_BOXES])
    return [f"Unchecked in the pull request when it was written: {named}{more}"] if boxes else []


def _reopening(host: str, host_id: str) -> str | None:
    """An id comes from a transcript, and must pass neither for an option nor for more than one word."""
    host_id = host_id.partition("@")[0] if host == "goose" else host_id  # Its reader adds the time.
    is_id = re.fullmatch(r"\w[^\x00-\x1f\x7f]{0,200}", host_id)
    return f"{REOPENERS[host]} {shlex.quote(host_id)}" if host in REOPENERS and is_id else None
