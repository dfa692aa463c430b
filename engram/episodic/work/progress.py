"""How far a thread has come: its goal, what it changed and what is left."""

import re
from collections import Counter
from functools import cached_property
from typing import Any, Literal, NamedTuple

from engram.core import times
from engram.core.index import chunks
from engram.core.index.chunks import Kind
from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic.work import commit_messages, commits, goals, merge_sightings, stretches, tasks
from engram.episodic.work.commits import Commit
from engram.episodic.work.merge_sightings import Sighting
from engram.episodic.work.stretches import END
from engram.episodic.work.threads import Thread

# Of work on a long-lived branch, `committed` is the end, and `edited` says only that no commit is known.
State = Literal["open", "merged", "reverted", "committed", "edited", "discussed"]

_CALLS_LOOKED_AT = 20
_SHORTEST_OWN_SUBJECT = 25  # Many commits are called "Fix the tests".
# Tools keep their notes in hidden folders, which are seldom committed.
_SCRATCH = re.compile(r"(?:\.(?!git(?:hub|lab)/|changeset/|circleci/|husky/)[^/]+|tmp|temp|scratch)/|\.env(?!.*ample)")
_OF_THREAD = """json_each(?) rows CROSS JOIN messages m ON conversation = json_extract(rows.value, '$[0]')
    AND m.id BETWEEN json_extract(rows.value, '$[1]') AND json_extract(rows.value, '$[2]')"""


class PullRequest(NamedTuple):
    number: int | None
    text: str  # The title, and then the description or, if only git tells of it, the subjects that were squashed.
    written: float | None = None  # When that text was.


class Progress:
    """Each part is read when it is first asked for. Messages are given as rows."""

    def __init__(self, db: Database, thread: Thread) -> None:
        self._db, self.thread = db, thread

    @cached_property
    def state(self) -> State:
        if self.is_merged:
            return "reverted" if self.commits and all(it.reverted for it in self.commits) else "merged"
        if self.unfinished_tasks or self.waiting_plan:
            return "open"
        if not (self.commits or self.files or self.pull_requests or self._edits_through_the_shell):
            return "discussed"
        if self.thread.owns_branch:
            return "open"
        return "reverted" if self.commits and self.commits[-1].reverted else "committed" if self.commits else "edited"

    @property
    def is_only_last_seen(self) -> bool:
        """It is open for all that the transcripts tell, and git has none of its commits to tell more."""
        has_left = bool(self.commits or self.pull_requests)
        return self.state == "open" and has_left and not any(it.is_in_git for it in self.commits)

    @property
    def is_missing_from_the_checkout(self) -> bool:
        """Git was read after its last change, and has none of its commits."""
        sql = f"""
            SELECT 1 FROM git_bookmarks WHERE project = ? AND tips NOT NULL
            AND NOT EXISTS (SELECT 1 FROM commit_queue WHERE conversation {IN_LISTED})"""
        was_read = scalar(self._db, sql, self.thread.project, listed(self.thread.conversations))
        return bool(was_read) and not any(it.is_in_git for it in self.commits)

    @property
    def merged_at(self) -> float:
        """By git. 0 if git doesn't tell."""
        return max((it.merged or 0 for it in self.commits), default=0)

    @cached_property
    def goal(self) -> int | None:
        asked = "(role = 'user' AND origin IS NOT 'answer' OR origin = 'plan')"
        opens = "NOT EXISTS (SELECT 1 FROM messages WHERE conversation = m.conversation AND id < m.id)"
        rows = self.select(f"m.id, time, origin IS 'plan', {opens}, substr(text, 1, 1000)", asked, own=True)
        written = self.select("m.id, time, origin, substr(text, 1, 200)", "origin IN ('commit', 'pull_request')")
        made = [it for it in written if it[2] == "commit"]
        began = min([times.LATEST, *(it[1] for it in made), *(time for _, time, _ in self._edits)])
        names = [*(it.subject for it in self.commits[:3]), *(it.text.partition("\n")[0] for it in self.pull_requests)]
        work = " ".join([*names, self.thread.branch or ""] if self.thread.owns_branch else names)
        kept = [it for it in made if it[0] not in self._amended] + [it for it in written if it not in made]
        fits = {row: goals.shared(self.thread.title, commit_messages.subject(text)) for row, *_, text in kept}
        telling = max(fits, key=lambda row: min(fits[row], 3), default=None)  # The first that fits well enough.
        return goals.choose([goals.Said(*it) for it in rows], began, work, telling)

    @property
    def unfinished_tasks(self) -> list[str]:
        return [it.text for it in self._tasks if it.status != "completed"]

    @property
    def skipped_tasks(self) -> list[str]:
        """Those that it passed over. The last of a list may only not have been ticked off."""
        last_done = max((place for place, it in enumerate(self._tasks) if it.status == "completed"), default=0)
        return [it.text for it in self._tasks[:last_done] if it.status != "completed"]

    @property
    def has_commits_after_tasks(self) -> bool:
        """Agents often finish without ticking off their last tasks."""
        return any(it.time > time for _, time in self._task_lists[-1:] for it in self.commits)

    @cached_property
    def waiting_plan(self) -> int | None:
        """The last plan, if nothing was edited or committed after it."""
        plans = self.select("m.id, time", "origin = 'plan' AND role = 'assistant'", own=True)
        return (
            plans[-1][0] if plans and plans[-1][1] > self._last_work and not self._is_taken_up(plans[-1][0]) else None
        )

    @cached_property
    def files(self) -> dict[str, float]:
        """Those that it edited, the most edited first, each with the time of its last edit."""
        counts = Counter(path for _, _, path in self._edits)
        last = {path: time for _, time, path in sorted(self._edits, key=lambda it: it[1])}
        return {path: last[path] for path in sorted(counts, key=lambda it: (-counts[it], it))}

    @property
    def uncommitted_files(self) -> list[str]:
        """Those that were edited after the last commit that is known."""
        last = max((it.time for it in self.commits), default=0)
        edited = {path for _, time, path in self.lasting_edits if int(time) > last}
        return [path for path in self.files if path in edited]

    @property
    def failed_push(self) -> str | None:
        """Its last push, if that was refused and its conversation didn't try again, be that from another branch."""
        is_push = "instr(command, 'git push') AND NOT instr(command, '--delete')"
        sql = f"""
            SELECT command, m.id, conversation FROM {_OF_THREAD} CROSS JOIN runs ON message = m.id
            WHERE {is_push} ORDER BY time DESC, m.id DESC LIMIT 1"""
        if not (last := self._db.execute(sql, (listed(self._rows),)).fetchone()):
            return None
        sql = f"""
            SELECT 1 FROM messages CROSS JOIN runs ON message = id WHERE id >= ? AND conversation = ?
            AND worked IS NOT 0 AND ({is_push} OR instr(command, 'gh pr create'))"""
        return None if scalar(self._db, sql, *last[1:]) else str(last[0])

    @property
    def branch_deleted(self) -> float | None:
        """When a conversation deleted its branch from the remote, if that was after all its work."""
        thread = self.thread
        if not (thread.owns_branch and thread.branch):
            return None
        calls = chunks.holding(self._db, [thread.branch, "push"], [Kind.TOOL], _CALLS_LOOKED_AT, thread.project)
        sql = f"""
            SELECT command, time FROM runs CROSS JOIN messages m ON m.id = message
            CROSS JOIN conversations c ON c.id = conversation
            WHERE message {IN_LISTED} AND command GLOB 'git push*' AND worked IS NOT 0 AND time > ? AND scope = ?"""
        runs = self._db.execute(sql, (listed(it.owner for it in calls), self._last_work, thread.scope))
        return max((time for command, time in runs if {"--delete", thread.branch} <= {*command.split()}), default=None)

    def has_merged(self, pull_request: PullRequest) -> bool:
        number = pull_request.number
        in_git = any(it.merged and it.pull_request == number for it in self._linked)
        return bool(number) and (in_git or any(it.name == str(number) for it in self.sightings))

    @cached_property
    def commits(self) -> list[Commit]:
        """The oldest first. A later one of other work counts if it took up most of what was left, not a few lines."""
        own, ended = {it.number for it in self.pull_requests}, self.thread.ended.timestamp()
        if not any(it.merged and it.pull_request in own for it in self._linked):
            own.add(None)
        found = [it for it in self._linked if it.pull_request in own or it.time <= ended or not self.thread.owns_branch]
        last = max((it.time for it in found), default=0)
        left = {row for row, time, path in self._edits if int(time) > last and not _SCRATCH.match(path)}
        return [it for it in self._linked if it in found or 2 * len(it.sources & left) > len(left)]

    @cached_property
    def pull_requests(self) -> list[PullRequest]:
        """Those that it opened, or else the one that git has for most of its commits."""
        name = "(SELECT name + 0 FROM work_refs WHERE message = m.id AND kind = 'pull_request')"
        found: dict[int | None, PullRequest] = {}
        for number, text, time in self.select(f"{name}, text, time", "origin = 'pull_request'"):
            # An edit may give only the title, or only the description.
            old, new = (it.partition("\n") for it in (found[number].text if number in found else "", text))
            found[number] = PullRequest(number, f"{new[0] or old[0]}\n{new[2] or old[2]}".rstrip(), time)
        unnumbered = found.pop(None).text if None in found else ""  # Its call printed nothing, or edited another.
        if found:
            return list(found.values())
        if not self.thread.owns_branch:
            return [PullRequest(None, unnumbered)] if unnumbered else []
        # A branch that was made from this one holds its commits too, but has another title.
        titled = [it for it in self._of_conversations if commit_messages.title(it.message) == self.thread.title]
        numbers = [commit_messages.pull_request(it.message) for it in titled]
        in_git = Counter(filter(None, numbers)) or Counter(it.pull_request for it in self._linked if it.pull_request)
        number = max(in_git, key=in_git.__getitem__, default=None)
        text = unnumbered or commit_messages.outline(self._squashed(number))
        return [PullRequest(number, text)] if number or unnumbered else []

    def added_elsewhere(self, pull_request: PullRequest) -> list[str]:
        """The subjects that its squashed commit lists after the last that a conversation made."""
        subjects = commit_messages.squashed_subjects(self._squashed(pull_request.number), only_sure=True)
        known = {it.subject for it in self._of_conversations}
        last = max((place for place, it in enumerate(subjects) if it in known), default=len(subjects))
        return [it for it in subjects[last + 1 :] if it not in pull_request.text]

    def _squashed(self, pull_request: int | None) -> str:
        """The message that it was merged with. That also tells of the commits which no conversation made."""
        if not pull_request:
            return ""
        messages = (it.message for it in self._of_conversations)
        return next((it for it in messages if commit_messages.pull_request(it) == pull_request), "")

    @property
    def _edits_through_the_shell(self) -> bool:
        forms = " OR ".join(f"command GLOB '{it}'" for it in ("sed -i*", "perl -*i *", "git apply [^-]*", "git mv *"))
        sql = f"SELECT 1 FROM {_OF_THREAD} CROSS JOIN runs ON message = m.id WHERE worked IS NOT 0 AND ({forms})"
        return bool(scalar(self._db, sql, listed(self._rows)))

    @property
    def _last_work(self) -> float:
        return max([0, *self.files.values(), *(it.time for it in self.commits)])

    @cached_property
    def _task_lists(self) -> list[tuple[str, float]]:
        return self.select("text, time", "origin = 'tasks'", own=True)

    @cached_property
    def _tasks(self) -> list[tasks.Task]:
        """Those of the latest list, which stands in for the earlier ones."""
        return [it for text, _ in self._task_lists[-1:] for it in tasks.parse(text)]

    @cached_property
    def _linked(self) -> list[Commit]:
        """The commits that hold its work. One into which a squash or a rebase turned others is not beside them."""
        found = self._of_conversations
        if any((it.first, it.last) != (0, END) for it in self.thread.stretches):
            own = {row for (row,) in self.select("m.id", "true")}
            found = [it for it in found if max(it.sources, default=0) in own]
        squashes = {it.merged_as for it in found if it.merged_as}
        kept = [it for it in found if it.hash not in squashes]
        return [it for it in kept if it.is_in_git or self._amended.isdisjoint(it.sources)]

    @cached_property
    def held(self) -> set[int]:
        """The rows whose work git has. An edit that was undone is not among them."""
        squashes = {it.merged_as for it in self._linked}
        in_git = (it for it in self._of_conversations if it.hash in squashes or it in self._linked)
        return {row for it in in_git if it.is_in_git for row in it.sources}

    @cached_property
    def _of_conversations(self) -> list[Commit]:
        return commits.of_conversations(self._db, {conversation for conversation, *_ in self._rows})

    @cached_property
    def _amended(self) -> set[int]:
        """The commit messages that `git commit --amend` replaced with another."""
        beside = "FROM messages WHERE conversation = m.conversation"
        sql = f"""
            SELECT (SELECT max(id) {beside} AND origin = 'commit' AND id < m.id)
            FROM {_OF_THREAD} CROSS JOIN runs ON message = m.id WHERE command GLOB 'git commit*--amend*'
            AND (SELECT origin {beside} AND id > m.id ORDER BY id LIMIT 1) = 'commit'"""
        return set(column(self._db, sql, listed(self._rows)))

    @cached_property
    def _edits(self) -> list[tuple[int, float, str]]:
        """Each one's row, time and file. Where git has the commits, without the scratch files that are in none."""
        sql = f"""
            SELECT m.id, time, repo_path FROM {_OF_THREAD} CROSS JOIN touched_files ON message = m.id
            WHERE changed AND NOT failed AND repo_path NOT NULL"""
        edits = self._db.execute(sql, (listed(self._rows),)).fetchall()
        committed = {path for row, _, path in edits if row in self.held}
        return [it for it in edits if not committed or it[2] in committed or not _SCRATCH.match(it[2])]

    @cached_property
    def lasting_edits(self) -> list[tuple[int, float, str]]:
        """Without the scratch files that came after its last commit."""
        last = max((it.time for it in self.commits), default=times.LATEST)
        earlier = {path for _, time, path in self._edits if time <= last}
        return [it for it in self._edits if it[2] in earlier or not _SCRATCH.match(it[2])]

    @cached_property
    def is_merged(self) -> bool:
        """By git or by what any conversation saw, and with no work since."""
        has_own_way = self.thread.owns_branch or self.pull_requests
        was_squashed = any(it.merged_as and it.pull_request for it in self.commits)  # So it was moved to a branch.
        if not (has_own_way or was_squashed) and stretches.has_default_name(self.thread.branch or "HEAD"):
            return False
        last_edit = max((time for _, time, _ in self.lasting_edits), default=0)
        last_commit = max((it.time for it in self.commits), default=0)
        if self.merged_at and self.merged_at >= int(max(last_edit, last_commit)):
            return True
        if not has_own_way:
            return False
        earlier = {str(it.number) for it in self.pull_requests[:-1]}
        seen = [it for it in self.sightings if it.name not in earlier]
        # A log goes on showing a merge, so only git or the first sighting tells that a commit came before it.
        first = merge_sightings.first_times(seen)
        first |= {str(it.pull_request): it.merged for it in self.commits if it.merged}
        own_commit = max((it.time for it in self.commits if not it.merged), default=0)
        if any(it.time >= last_edit and first[it.name] >= own_commit for it in seen):
            return True
        sql = f"""
            SELECT command FROM {_OF_THREAD} CROSS JOIN runs ON message = m.id
            WHERE instr(command, 'git merge ') AND coalesce(worked, NOT failed) AND time >= ?"""
        return any(self.thread.branch in it.split() for (it,) in self._db.execute(sql, (listed(self._rows), last_edit)))

    @cached_property
    def sightings(self) -> list[Sighting]:
        """Of its pull requests or, where it opened none, of its branch and its commits' subjects."""
        thread, subjects = self.thread, [it.subject for it in self.commits if not it.merged]
        branch = thread.branch if thread.owns_branch else None
        numbers = [it.number for it in self.pull_requests if it.number] or self._merged_by_number
        # Its own commit that is called like a squash shows in a log before any merge.
        names = [str(number) for number in numbers if not any(it.endswith(f"(#{number})") for it in subjects)]
        if branch:
            own = [] if numbers else [it for it in subjects if len(it) >= _SHORTEST_OWN_SUBJECT]
            names += map(merge_sightings.key, [branch, *own])
        found = merge_sightings.find(self._db, thread.scope, thread.project, names, thread.branch)
        began = thread.started.timestamp()  # A branch's name may have been used before.
        known = {it.name for it in found if it.time < began and it.name != merge_sightings.CURRENT}
        return [it for it in found if it.time >= began and it.name not in known]

    @property
    def _merged_by_number(self) -> list[int]:
        """A pull request that it merged is its own, where it is known to have opened none."""
        sql = f"SELECT command FROM {_OF_THREAD} CROSS JOIN runs ON message = m.id WHERE instr(command, 'r merge ')"
        commands = column(self._db, sql, listed(self._rows))
        return [int(number) for it in commands for number in re.findall(r"\b[pm]r merge (\d{1,9})\b", it)]

    def _is_taken_up(self, plan: int) -> bool:
        sql = """
            SELECT 1 FROM messages WHERE origin = 'plan' AND role = 'user'
            AND substr(text, 1, 200) = (SELECT substr(text, 1, 200) FROM messages WHERE id = ?)"""
        return bool(scalar(self._db, sql, plan))

    @cached_property
    def _rows(self) -> list[tuple[int, int, int]]:
        """Its stretches, and the subagents that were started in them."""
        sql = """
            WITH RECURSIVE helper (id) AS (
                SELECT id FROM conversations c WHERE parent = ?1 AND coalesce((
                    SELECT max(id) FROM messages WHERE conversation = ?1 AND time <= c.started), 0) BETWEEN ?2 AND ?3
                UNION SELECT c.id FROM conversations c JOIN helper ON parent = helper.id)
            SELECT id FROM helper"""
        own = [it.rows for it in self.thread.stretches]
        return own + [(row, 0, END) for rows in own for (row,) in self._db.execute(sql, rows)]

    def select(self, columns: str, condition: str, *, own: bool = False) -> list[Any]:
        """Of its messages, the oldest first. With `own`, of none that is a subagent's."""
        rows = [it.rows for it in self.thread.stretches] if own else self._rows
        sql = f"SELECT {columns} FROM {_OF_THREAD} WHERE {condition} ORDER BY time, m.id"
        return self._db.execute(sql, (listed(rows),)).fetchall()
