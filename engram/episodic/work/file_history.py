"""Which conversations changed a file or a symbol, or did the work of a commit, a pull request or a ticket."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from engram.core.index.chunks import Kind
from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic.work import commits, turns
from engram.episodic.work.commits import Commit
from engram.episodic.work.stretches import Stretch

# What ties a conversation to the question: it wrote the line, has work in the commit or the pull request, changed the
# file, has the symbol in an edit, or only named the ticket, the pull request or the file.
Match = Literal["line", "commit", "pull_request", "file", "symbol", "named"]
# How that tie falls short of "it wrote this code, here".
Caveat = Literal["moved", "earlier", "shell", "unseen", "other_files", "gone", "nearby", "outside"]

_JUST_BEFORE = 3600  # Seconds.
_DAYS_BEFORE = 3 * 86400
_IN_KEY = "IN (SELECT value FROM json_each(:key))"
_READABLE = "c.scope IN (SELECT value FROM json_each(:scopes)) AND (:project IS NULL OR c.project = :project)"
_SHOWN = f"NOT EXISTS (SELECT 1 FROM chunks WHERE owner = m.id AND kind = {Kind.TOOL:d} AND hidden AND text != '')"
_INPUT = "substr(m.text, 1, coalesce(result_at, length(m.text)))"
_MAY_WRITE = re.compile(r"\b(?:sed|perl)\b[^|;&]* -\w*i|\b(?:python3?|node) ")
_WRITTEN_TO = re.compile(r"(?:\btee (?:-a )?|> ?)[\"']?([^\s\"'|;&<>]+)")
_EDITS = f"""
    SELECT m.id, c.id, c.project, m.time, coalesce(t.repo_path, t.path), t.path, added, m.tool = 'Write'
    FROM touched_files t CROSS JOIN messages m ON m.id = t.message CROSS JOIN conversations c ON c.id = m.conversation
    WHERE t.changed AND NOT m.failed AND {_READABLE} AND {_SHOWN}
"""


class Edit(NamedTuple):
    call: int
    conversation: int
    project: int | None
    time: float
    path: str  # Relative to the repository, if it lies in one.
    given_path: str
    added: str
    is_whole: bool = False  # It wrote the whole file, so `added` also has the lines that were there before.

    @property
    def is_outside(self) -> bool:
        return self.path.startswith("/") or self.path[1:2] == ":"


class Author(NamedTuple):
    """A conversation's share in a commit."""

    paths: list[str]  # One for each edit.
    messages: list[str]  # Of the commits that it made: this one, or those that were squashed into it.


@dataclass
class Work:
    """One conversation's part in what was asked about."""

    conversation: int
    match: Match
    edits: list[Edit] = field(default_factory=list)  # The earliest first.
    message: int | None = None  # That made or named the commit, the pull request or the ticket.
    commits: list[Commit] = field(default_factory=list)  # If they are known already.
    lines: list[int] = field(default_factory=list)
    caveat: Caveat | None = None

    @property
    def first(self) -> int:
        return self.edits[0].call if self.edits else self.message or 0


@dataclass(frozen=True)
class History:
    """As much as a caller may read of it. None is any project."""

    db: Database
    scopes: Sequence[str]
    project: int | None

    def edits_of(self, paths: Collection[str]) -> list[Edit]:
        return self._edits(f"t.repo_path {_IN_KEY}", listed(paths))

    def edits_ending_in(self, path: str) -> list[Edit]:
        ending = _comparable(path.replace("\\", "/").removeprefix("./"))
        named = self._edits("t.name = :key", ending.rpartition("/")[2])
        found = [it for it in named if any(_comparable(name).endswith(ending) for name in (it.path, it.given_path))]
        # The same file may have been changed in other worktrees. Its path here ends in its path in the repository.
        same = {(it.project, it.path) for it in found} if path.startswith("/") else ()
        others = [it for it in named if (it.project, it.path) in same]
        return others or found or self._in_checkout(named, path)

    def edits_holding(self, symbol: str) -> list[Edit]:
        matching = "SELECT rowid FROM chunk_words WHERE chunk_words MATCH :key"
        holds = f"t.message IN (SELECT owner FROM chunks WHERE kind = {Kind.TOOL:d} AND id IN ({matching}))"
        return self._edits(holds, '"{}"'.format(symbol.replace('"', '""').replace("\0", "")))

    def edits_adding(self, line_hash: str) -> list[Edit]:
        return self._edits("instr(added, :key)", line_hash)

    def edits_among(self, messages: Iterable[int]) -> list[Edit]:
        return self._edits(f"t.message {_IN_KEY}", listed(messages))

    def inputs(self, calls: Iterable[int]) -> dict[int, str]:
        """As they are stored: the middle of a long one is left out."""
        return dict(self.db.execute(f"SELECT id, {_INPUT} FROM messages m WHERE id {IN_LISTED}", (listed(calls),)))

    def unrecorded_edits(self, path: str, time: float) -> list[tuple[Edit, str]]:
        """Of the days before, with their inputs: shell commands that may write the file, and edits that failed.

        An agent whose edit fails often makes it with a script, too long to be stored whole.
        """
        sql = f"""
            SELECT m.id, c.id, c.project, m.time, m.tool, {_INPUT}
            FROM conversations c CROSS JOIN messages m ON m.conversation = c.id
            WHERE {_READABLE} AND started <= {time:f} AND ended > {time - _DAYS_BEFORE:f} AND m.time <= {time:f}
              AND m.tool = iif(failed, 'Edit', 'Bash') AND instr({_INPUT}, :key) AND {_SHOWN} ORDER BY m.time, m.id"""
        found = self._select(sql, name := path.rpartition("/")[2])
        scripts = {call: row for call, row, _, _, tool, text in found if tool == "Bash" and _may_write(text, name)}
        last_script = {conversation: call for call, conversation in scripts.items()}
        return [
            (Edit(call, conversation, project, at, path, path, ""), text)
            for call, conversation, project, at, tool, text in found
            if call in scripts or (tool == "Edit" and call < last_script.get(conversation, 0))
        ]

    def readable(self, conversations: Iterable[int]) -> list[int]:
        sql = f"SELECT id FROM conversations c WHERE id {_IN_KEY} AND {_READABLE}"
        return [row for (row,) in self._select(sql, listed(conversations))]

    def commits_called(self, prefix: str) -> list[Commit]:
        rows = self.readable(commits.conversations_with(self.db, prefix))
        return [it for it in commits.of_conversations(self.db, family(self.db, rows)) if commits.is_called(it, prefix)]

    def behind(self, some: Sequence[Commit], match: Match = "commit") -> list[Work]:
        """The conversations with work in the commits, those with the most first."""
        sources = {row for it in some for row in it.sources}
        found = {it.conversation: it for it in grouped(self.edits_among(sources), match)}
        sql = f"SELECT conversation, min(id) FROM messages WHERE id {IN_LISTED} GROUP BY conversation"
        for conversation, message in self.db.execute(sql, (listed(sources),)).fetchall():
            if conversation not in found and self.readable([conversation]):
                edits = self._uncommitted(message)
                found[conversation] = Work(conversation, match, edits, message)
        for work in found.values():
            work.commits = [it for it in some if work.conversation in it.conversations]
        return sorted(found.values(), key=lambda it: -sum(len(edit.added) + 1 for edit in it.edits))

    def on_ref(self, name: str) -> list[Work]:
        """For a ticket, or a pull request as `#123`: the work in it, and then the conversations that name it."""
        number = name.removeprefix("#")
        sql = f"""
            SELECT c.id, min(m.id), max(kind = 'pull_request' AND origin IS kind) FROM work_refs
            CROSS JOIN messages m ON m.id = message CROSS JOIN conversations c ON c.id = conversation
            WHERE (kind = 'ticket' AND name = :key OR kind = 'pull_request' AND name = ltrim(:key, '#')) AND {_READABLE}
            GROUP BY c.id ORDER BY c.ended DESC"""
        naming = self._select(sql, name)
        rows = column(self.db, "SELECT conversation FROM commits WHERE pull_request = ?", number)
        rows = family(self.db, self.readable([*rows, *(row for row, _, opened in naming if opened)]))
        held = [it for it in commits.of_conversations(self.db, rows) if str(it.pull_request) == number]
        found = {it.conversation: it for it in self.behind(held, "pull_request")}
        others = [
            Work(row, "pull_request", self._uncommitted(message), message)
            if opened
            else Work(row, "named", self._edits_for(message), message)
            for row, message, opened in naming
            if row not in found
        ]
        return [*found.values(), *sorted(others, key=lambda it: (it.match == "named", not it.edits))]

    def shortly_before(self, time: float, paths: Collection[str]) -> list[Work]:
        """The conversation that last dealt with the file: it changed it in the days before, or just then named it."""
        edits = [it for it in self.edits_of(paths) if 0 <= time - int(it.time) < _DAYS_BEFORE]
        sql = f"""
            SELECT c.id, max(m.id) FROM conversations c CROSS JOIN messages m ON m.conversation = c.id
            WHERE {_READABLE} AND started <= {time:f} AND ended > {time - _JUST_BEFORE:f}
              AND time BETWEEN {time - _JUST_BEFORE:f} AND {time:f} AND instr(text, :key)
            GROUP BY c.id ORDER BY max(time) DESC LIMIT 1"""
        if edits and time - edits[-1].time < _JUST_BEFORE:
            return grouped(edits, "file")[:1]
        naming = self._select(sql, min(paths).rpartition("/")[2])
        return [Work(row, "named", message=message) for row, message in naming] or grouped(edits, "file")[:1]

    def _uncommitted(self, message: int) -> list[Edit]:
        """Where git doesn't say what a commit holds: the edits since the one before."""
        sql = """
            SELECT m.id FROM messages own JOIN messages m ON m.conversation = own.conversation
            WHERE own.id = ? AND m.id < own.id AND m.id > coalesce((
                SELECT max(id) FROM messages WHERE conversation = own.conversation AND origin = 'commit' AND id < own.id
            ), 0)"""
        return _in_repository(self.edits_among(column(self.db, sql, message)))

    def _edits_for(self, message: int) -> list[Edit]:
        """Those of its turn; or, if that only planned or asked, all that followed."""
        sql = "SELECT m.id FROM messages own JOIN messages m USING (conversation) WHERE own.id = ?1 AND m.id > ?1"
        if scalar(self.db, "SELECT origin FROM messages WHERE id = ?", message) == "ticket":
            return []  # It was filed for later.
        own = _in_repository(self.edits_among(turns.of_message(self.db, message).work))
        return own or _in_repository(self.edits_among(column(self.db, sql, message)))

    def _in_checkout(self, edits: list[Edit], path: str) -> list[Edit]:
        sql = "SELECT project, key FROM project_keys WHERE kind IN ('root', 'folder') AND instr(?, key || '/') = 1"
        inside = {(project, path[len(folder) + 1 :]) for project, folder in self.db.execute(sql, (path,))}
        return [it for it in edits if (it.project, it.path) in inside]

    def _edits(self, condition: str, key: str) -> list[Edit]:
        return [Edit(*row) for row in self._select(f"{_EDITS} AND {condition} ORDER BY m.time, m.id", key)]

    def _select(self, sql: str, key: str) -> list[Any]:
        return self.db.execute(sql, {"key": key, "scopes": listed(self.scopes), "project": self.project}).fetchall()


def grouped(edits: Sequence[Edit], match: Match) -> list[Work]:
    """By conversation, the latest first."""
    found = {it.conversation: Work(it.conversation, match) for it in reversed(edits)}
    for edit in edits:
        found[edit.conversation].edits.append(edit)
    return list(found.values())


def paths_ending_in(db: Database, end: str, project: int | None) -> set[str]:
    """Those inside the repository, of the files that the project's conversations read or changed."""
    sql = """
        SELECT DISTINCT repo_path FROM touched_files JOIN messages m ON m.id = message
        JOIN conversations c ON c.id = conversation WHERE name = ? AND project = ? AND repo_path NOT NULL"""
    return {it for it in column(db, sql, end.rpartition("/")[2], project) if f"/{it}".endswith(f"/{end}")}


def family(db: Database, conversations: Iterable[int]) -> list[int]:
    """With their parents: a subagent's edits are committed by the conversation that started it."""
    sql = f"SELECT id, parent FROM conversations WHERE id {IN_LISTED}"
    return list({row for pair in db.execute(sql, (listed(conversations),)) for row in pair if row})


def authors(db: Database, commit: Commit, conversation: int) -> dict[int, Author]:
    """The conversations of this one's scope that have edits in the commit. A subagent counts as its parent."""
    sql = """
        SELECT coalesce(c.parent, c.id), iif(m.origin = 'commit', m.text, NULL), repo_path
        FROM messages m CROSS JOIN conversations c ON c.id = m.conversation
        LEFT JOIN touched_files t ON t.message = m.id AND changed
        WHERE m.id IN (SELECT message FROM commit_sources WHERE hash = ? UNION SELECT value FROM json_each(?))
          AND c.scope = (SELECT scope FROM conversations WHERE id = ?)"""
    found: dict[int, Author] = {}
    for row, message, path in db.execute(sql, (commit.hash, listed(commit.sources), conversation)):
        author = found.setdefault(row, Author([], []))
        author.paths.extend([path] if path else ())
        author.messages.extend([message] if message else ())
    return {row: it for row, it in found.items() if it.paths}


def _may_write(command: str, name: str) -> bool:
    return bool(_MAY_WRITE.search(command)) or name in (it.rpartition("/")[2] for it in _WRITTEN_TO.findall(command))


def _in_repository(edits: list[Edit]) -> list[Edit]:
    return [it for it in edits if not it.is_outside]


def _comparable(path: str) -> str:
    return "/" + path.replace("\\", "/").lstrip("/").lower()


def changed_in(db: Database, stretches: Iterable[Stretch]) -> list[str]:
    """A file's path for each edit of it."""
    sql = """SELECT repo_path FROM messages CROSS JOIN touched_files ON message = id
        WHERE conversation = ? AND id BETWEEN ? AND ? AND changed AND NOT failed AND repo_path NOT NULL"""
    return [path for it in stretches for (path,) in db.execute(sql, it.rows)]
