"""The commits that hold conversations' work: those that git has, and those that only the transcript tells of."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engram.core.store import IN_LISTED, Database, column, listed
from engram.episodic import passages
from engram.episodic.work import commit_messages

SHORT_HASH = 7
_WHOLE_HASH = 40


class Made(NamedTuple):
    """A commit or a pull request, as the transcript tells of it."""

    kind: Literal["commit", "pull_request"]
    name: str | None  # The hash or the number, if it was printed.
    message: int
    conversation: int
    branch: str | None
    time: float
    text: str


@dataclass
class Commit:
    hash: str | None  # Whole if git has it, and else as it was printed, if it was.
    time: float
    message: str
    pull_request: int | None = None
    merged: float | None = None  # When it reached the default branch.
    reverted: float | None = None
    merged_as: str | None = None  # The commit that took its place in a squash or a rebase.
    branch: str | None = None
    conversations: set[int] = field(default_factory=set)
    sources: set[int] = field(default_factory=set)  # The edits in it, and the messages that made it.

    @property
    def is_in_git(self) -> bool:
        return len(self.hash or "") >= _WHOLE_HASH

    @property
    def subject(self) -> str:
        return commit_messages.subject(self.message)


def of_conversations(db: Database, conversations: Iterable[int]) -> list[Commit]:
    """The oldest first. Those with `merged_as` are in the list twice, in effect: leave them out to count."""
    rows = list(conversations)
    made = made_in(db, rows)
    found = _in_git(db, rows)
    found += [_told_of(it) for it in made if it.kind == "commit" and not _is_known(it, found)]
    found.sort(key=lambda it: it.time)
    _add_pull_requests(found, [it for it in made if it.kind == "pull_request" and it.name])
    _follow_squashes(found, {it.message for it in made if it.kind == "commit"})
    return found


def made_in(db: Database, conversations: Sequence[int]) -> list[Made]:
    """The oldest first."""
    sql = f"""
        SELECT origin, name, id, conversation, branch, time, text FROM messages INDEXED BY messages_by_origin
        LEFT JOIN work_refs ON message = id AND kind = origin
        WHERE conversation {IN_LISTED} AND origin IN ('commit', 'pull_request')
        UNION ALL
        SELECT kind, name, id, conversation, branch, time, '' FROM work_refs CROSS JOIN messages ON id = message
        WHERE kind = 'commit' AND role = 'tool' AND +conversation {IN_LISTED}
        ORDER BY time, id"""
    return [Made(*row) for row in db.execute(sql, (listed(conversations),) * 2)]


def conversations_with(db: Database, prefix: str) -> list[int]:
    """Those behind the commits whose hashes begin so, in any scope."""
    sql = """
        SELECT conversation FROM commits WHERE hash BETWEEN ?1 AND ?1 || 'g'
        UNION SELECT conversation FROM work_refs CROSS JOIN messages ON id = message
        WHERE kind = 'commit' AND name BETWEEN ?2 AND ?2 || 'g' AND (instr(?1, name) = 1 OR instr(name, ?1) = 1)"""
    return column(db, sql, prefix, prefix[:SHORT_HASH])


def sources_of_pull_request(
    db: Database, number: int, scopes: Sequence[str], project: int | None
) -> list[tuple[int, int]]:
    """The conversations whose work git has in it, each with the last such message. The one with the most is first."""
    sql = f"""
        SELECT c.id, max(m.id) FROM conversations c CROSS JOIN commits ON commits.conversation = c.id
        CROSS JOIN commit_sources s USING (hash) CROSS JOIN messages m ON m.id = s.message AND m.conversation = c.id
        WHERE project IS ? AND +scope {IN_LISTED} AND pull_request = ? GROUP BY c.id ORDER BY count(*) DESC"""
    return db.execute(sql, (project, listed(scopes), number)).fetchall()


def squashed_title(db: Database, conversations: Iterable[int], subjects: Collection[str]) -> str | None:
    """That of the first pull request which was squashed from mostly these commits, or from edits with none."""
    sql = f"SELECT message FROM commits WHERE conversation {IN_LISTED} AND pull_request NOT NULL ORDER BY time"
    for message in column(db, sql, listed(conversations)):
        if (title := commit_messages.title(message)) != commit_messages.subject(message):
            parts = commit_messages.squashed_subjects(message)
            if not subjects or title in subjects or 0 < len(parts) <= 2 * sum(it in subjects for it in parts):
                return title
    return None


def is_called(commit: Commit, prefix: str) -> bool:
    return bool(commit.hash and (commit.hash.startswith(prefix) or prefix.startswith(commit.hash)))


def messages_in(db: Database, scope: str) -> list[tuple[int, str | None, str, str]]:
    """What git gave: each conversation's row and project, with a hash and that commit's message."""
    sql = """
        SELECT c.id, p.name, hash, message FROM commits JOIN conversations c ON c.id = conversation
        LEFT JOIN projects p ON p.id = c.project WHERE scope = ?"""
    return db.execute(sql, (scope,)).fetchall()


def erase_passages(db: Database, conversation: int, commit: str, erased: Collection[str]) -> None:
    chosen = "WHERE conversation = ? AND hash = ?"
    for message in column(db, f"SELECT message FROM commits {chosen}", conversation, commit):
        db.execute(
            f"UPDATE commits SET message = ? {chosen}", (passages.without(message, erased), conversation, commit)
        )


def _in_git(db: Database, conversations: list[int]) -> list[Commit]:
    found: dict[str, Commit] = {}
    columns = "conversation, hash, time, message, pull_request, merged, reverted"
    given = (listed(conversations),)
    for conversation, commit, *rest in db.execute(
        f"SELECT {columns} FROM commits WHERE conversation {IN_LISTED}", given
    ):
        found.setdefault(commit, Commit(commit, *rest)).conversations.add(conversation)
    sql = f"""
        SELECT hash, m.id, branch FROM commit_sources CROSS JOIN messages m ON m.id = message
        WHERE hash {IN_LISTED} AND +conversation {IN_LISTED} ORDER BY time"""
    for commit, message, branch in db.execute(sql, (listed(found), *given)):
        found[commit].sources.add(message)
        found[commit].branch = branch
    return list(found.values())


def _is_known(made: Made, in_git: list[Commit]) -> bool:
    """Whether git has this very commit, or a rebased copy of it."""
    for it in in_git:
        if made.message in it.sources:
            it.message = it.message or commit_messages.cleaned(made.text)
            if (made.name and is_called(it, made.name)) or it.subject == commit_messages.subject(made.text):
                return True
    return False


def _told_of(made: Made) -> Commit:
    message = commit_messages.cleaned(made.text)
    return Commit(
        made.name, made.time, message, branch=made.branch, conversations={made.conversation}, sources={made.message}
    )


def _add_pull_requests(commits: list[Commit], opened: list[Made]) -> None:
    """Where git doesn't say: the first that was opened from the commit's branch and had not merged before it."""
    merged = {it.pull_request: it.merged for it in commits if it.merged}
    for commit in commits:
        if not (commit.pull_request or commit.merged):
            numbers = (int(it.name or 0) for it in opened if it.branch == commit.branch)
            commit.pull_request = next((it for it in numbers if merged.get(it, commit.time) >= commit.time), None)


def _follow_squashes(commits: list[Commit], makers: set[int]) -> None:
    """One that never reached the default branch has merged if its work did, in another commit."""
    holders: defaultdict[int, list[Commit]] = defaultdict(list)
    for commit in commits:
        for source in commit.sources if commit.merged else ():
            holders[source].append(commit)
    of_pull_request = {it.pull_request: it for it in commits if it.merged and it.pull_request}
    for commit in [it for it in commits if not it.merged]:
        candidates = (
            other
            for source in sorted(commit.sources, reverse=True)
            for other in holders[source]
            if source in makers or 2 * len(commit.sources & other.sources) >= len(commit.sources)
        )
        other = next(candidates, of_pull_request.get(commit.pull_request or 0))
        if other and other.merged and other.merged >= int(commit.time):
            commit.merged, commit.reverted, commit.merged_as = other.merged, other.reverted, other.hash
            commit.pull_request = other.pull_request or commit.pull_request
