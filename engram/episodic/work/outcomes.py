"""What came of a call, read from its whole output before that is clipped."""

import re

from engram.core.redaction import redact
from engram.episodic.events import DECLINED, ToolResult
from engram.episodic.ingest.entries import has_error
from engram.episodic.projects.checkouts import remote_of
from engram.episodic.work import merge_sightings
from engram.episodic.work.actions import Run, Text, Work
from engram.episodic.work.refs import Ref

_GIT = re.compile(r"g(?<![^ ]g)(?:it ([a-z-]+)|(?:h|lab) [pm]r (create))(.*)")
_COMMITTING = {"commit", "cherry-pick", "revert", "merge", "rebase"}
_COMMITTED = re.compile(r"^\[(detached HEAD|\S+) (?:\(root-commit\) )?([0-9a-f]{7,40})\] (.*)", re.M)
_LOGGED = re.compile(r"^([0-9a-f]{7,40}) (?:\([^)\n]*\) )?(.*)", re.M)
_NOT_COMMITTED = re.compile(
    r"^(?:nothing (?:added )?to commit|no changes added to commit|FAILED: git commit|husky - .* (?:failed|exited))",
    re.M,
)
_SWITCHED = re.compile(
    r"^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch"
    r"|Preparing worktree \((?:new branch|checking out)) '(\S+)'",
    re.M,
)
_SWITCH = re.compile(
    r"""(?:checkout(?: -q)? -[bB]|switch(?: -q)?(?: -[cC])?|branch -[mM](?= \S+\Z))"""
    r""" ["']?(\w[\w./+-]*)["']?(?: |\Z)"""
)
_STATUS = re.compile(r"^(?:On branch |## )(\w[\w./+-]*?)(?:\.\.\.|\r?$)", re.M)
_PUSHED = re.compile(r"^To (\S+)", re.M)
_MOVED = re.compile(r"Please use the new location:\s+remote:\s+(\S+)")
_ORIGIN = re.compile(r"^origin\s+(\S+) \(fetch\)|\A(\S+)\s*\Z", re.M)
_TO_ORIGIN = re.compile(r"(?: -\S+)*(?: origin(?: .*)?)?")
_PULL_REQUEST = r"(https?://[^\s\"]+?)(?:/-)?/(?:pull|merge_requests)/(\d+)"
_ISSUE = r"(https?://[^\s\"]+?)(?:/-)?/(?:issues|work_items)/(\d+)"
_PRINTED_ALONE = {
    "pull_request": re.compile(rf"^ *{_PULL_REQUEST}\s*$", re.M),
    "ticket": re.compile(rf"^ *{_ISSUE}\s*$", re.M),
}
_RETURNED = {
    "pull_request": re.compile(rf'{_PULL_REQUEST}|"(?:number|iid)": ?(\d+)'),
    "ticket": re.compile(
        rf'"(?:identifier|key|id)": ?"([A-Z][A-Z0-9]+-\d+)"|{_ISSUE}|"(?:number|iid)": ?(\d+)'
        r"|\A[^{\n]*?\b([A-Z][A-Z0-9]+-\d+)"
    ),
}
_TASK_NUMBER = re.compile(r"Task #([0-9]{1,9}) created")


def settle(work: Work, result: ToolResult) -> None:
    """Complete the work with its result. A long command may have several, each with the output since the last."""
    output, is_declined = result.text, result.text == DECLINED
    shows_error = bool(work.runs) and has_error(output)
    if is_declined:
        work.runs = []
    if result.failed or is_declined:
        work.added, work.tasks = {}, None
    elif work.tasks and work.tasks.is_new and (found := _TASK_NUMBER.match(output)):
        work.tasks.tasks[0].number = found[1]
    if not (work.runs or work.texts):
        return
    _judge(work.runs, result, shows_error)
    work.merges = merge_sightings.in_output(work.runs, output, failed=result.failed or shows_error)
    git = [(found[1] or found[2], found[3], run) for run in work.runs if (found := _GIT.search(run.command))]
    if git:
        _find_branch(work, output, git)
        _find_remote(work, output, git)
    if any(verb in _COMMITTING for verb, *_ in git):
        _find_commits(work, output)
    for text in work.texts:
        if text.origin == "commit":
            is_sure = result.has_status and any(verb == "commit" and run.is_checked for verb, _, run in git)
            went_wrong = result.failed or (not is_sure and (shows_error or bool(_NOT_COMMITTED.search(output))))
            text.is_made = bool(text.refs) or not (is_declined or went_wrong or "FAILED: git commit" in output)
        else:
            is_printed = text.origin != "note" and _find_number(work, text, result)
            text.is_made = is_printed or not (is_declined or result.failed or shows_error)


def branch_by_command(runs: list[Run]) -> str | None:
    """The last that was checked out by name. For hosts that keep no output, and for `--quiet`."""
    for run in reversed(runs):
        if "git " in run.command and run.worked is not False and (found := _SWITCH.search(run.command)):
            return found[1]
    return None


def _judge(runs: list[Run], result: ToolResult, shows_error: bool) -> None:
    """A failure is put down to a command only if there is no other that it could be due to."""
    suspects = [run for run in runs if run.is_checked] if result.failed else runs
    for run in runs:
        if not (result.has_status or result.failed):
            run.worked = None
        elif result.failed or shows_error:
            is_due_to_it = len(suspects) == 1 and suspects[0] is run and (result.failed or not run.is_checked)
            run.worked = False if is_due_to_it or (shows_error and len(runs) == 1 and not run.is_checked) else None
        else:
            run.worked = run.is_checked or None


def _find_commits(work: Work, output: str) -> None:
    texts = [it for it in work.texts if it.origin == "commit"]
    printed = _COMMITTED.findall(output)
    for branch, name, subject in printed:
        ref, subject = Ref("commit", name), redact(subject.strip())
        work.branch = None if branch == "detached HEAD" else branch
        if any(ref in it.refs for it in texts):
            continue
        text = next((it for it in texts if not it.refs and _subject(it) == subject), None)
        if text := text or (texts[0] if len(texts) == len(printed) == 1 else None):  # A hook may reword it.
            text.refs, text.branch = [ref], work.branch
        else:
            work.commits.append(ref)
    for text in texts:
        if not text.refs:  # It was quiet, but a log may follow.
            logged = (name for name, subject in _LOGGED.findall(output) if subject.strip() == _subject(text))
            text.refs = [Ref("commit", name) for name in logged][:1]


def _subject(commit: Text) -> str:
    return " ".join(commit.text.partition("\n\n")[0].split())


def _find_number(work: Work, text: Text, result: ToolResult) -> bool:
    """Give a pull request or a ticket the first name in the output that no other has. Returns whether it is there."""
    if ("already exists" in result.text and work.runs) or (result.failed and not work.runs):
        return False
    taken = {ref for it in work.texts if it is not text for ref in it.refs}
    for found in (_PRINTED_ALONE if work.runs else _RETURNED)[text.origin].finditer(result.text):
        name = found[found.lastindex or 0]
        is_ticket = text.origin == "ticket"
        ref = Ref("ticket", f"#{name}" if name.isdigit() else name) if is_ticket else Ref("pull_request", name)
        if ref not in taken:
            text.refs = text.refs or [ref]
            return True
    return False


def _find_branch(work: Work, output: str, git: list[tuple[str, str, Run]]) -> None:
    verbs = {verb for verb, *_ in git}
    if verbs & {"checkout", "switch", "worktree"}:
        work.branch = [None, *_SWITCHED.findall(output)][-1]
    if "status" in verbs and (found := _STATUS.search(output)):
        work.branch_seen = found[1]
    elif len(work.runs) == 1 and git[0][1] in (" --show-current", " --abbrev-ref HEAD") and git[0][2].worked:
        work.branch_seen = output.strip() if len(output.split()) == 1 and output.strip() != "HEAD" else None


def _find_remote(work: Work, output: str, git: list[tuple[str, str, Run]]) -> None:
    for verb, arguments, _ in git:
        if verb == "push" and _TO_ORIGIN.fullmatch(arguments):
            if found := _MOVED.search(output) or _PUSHED.search(output):
                work.remote = remote_of(found[1])
        elif verb == "remote" and arguments in (" -v", " get-url origin") and (found := _ORIGIN.search(output)):
            work.remote = remote_of(found[1] or found[2])
        elif verb == "create" and not re.search(" (?:-R|--repo)", arguments):
            found = _PRINTED_ALONE["pull_request"].search(output)
            work.pull_request_remote = remote_of(found[1]) if found else None
