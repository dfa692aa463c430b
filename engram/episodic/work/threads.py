"""Threads: the conversations on one piece of work, across hosts and days.

A branch is a thread. On a long-lived branch, which holds unrelated work, each conversation is one, unless it shares a
plan, a ticket or a pull request with another. Nothing is stored: a thread is derived from the rows near it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import NamedTuple

from engram.core import ids, times
from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic import conversations, titles
from engram.episodic.work import commits, refs, stretches
from engram.episodic.work.stretches import Stretch

# A thread's id is that of its first message, mirrored. So it needs no table, and still leads to the same work after
# an earlier conversation has joined.
_MIRROR = str.maketrans("0123456789abcdef", "fedcba9876543210")
# A branch with no ticket in its name is long-lived once it has seen work on so many days, or so many pull requests.
_MANY_DAYS = 12
_MANY_PULL_REQUESTS = 3
_FEW_COMMITS = 3  # The first of more is only a step, and no title.
_IN_STRETCH = "conversation = ? AND m.id BETWEEN ? AND ?"


@dataclass(frozen=True)
class Thread:
    id: str
    title: str
    scope: str
    project: int | None
    branch: str | None  # Where its latest work was done.
    owns_branch: bool  # Or else the branch holds other work too.
    started: datetime
    ended: datetime
    stretches: tuple[Stretch, ...]  # In the order in which they ended. A subagent's work is not among them.

    @property
    def conversations(self) -> list[int]:
        return list(dict.fromkeys(it.conversation for it in self.stretches))


class _Home(NamedTuple):
    scope: str
    project: int | None


class _Anchor(NamedTuple):
    """What the stretches of one thread have in common: one of the last three."""

    home: _Home
    branch: str | None = None
    ref: str | None = None
    stretch: Stretch | None = None


class _Ref(NamedTuple):
    name: str  # A pull request is `#123`, as a request names it.
    message: int
    is_asked: bool
    is_own_pull_request: bool  # It was opened or edited there.


class Threads:
    """Finds threads within one transaction, and derives each only once."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._stretches = cache(lambda conversation: stretches.of(db, conversation))
        self._home, self._refs, self._span = cache(self._find_home), cache(self._find_refs), cache(self._find_span)
        self._anchor, self._thread = cache(self._find_anchor), cache(self._gather)
        self._on_branch, self._is_own = cache(self._find_on_branch), cache(self._is_one_piece_of_work)
        self._naming, self._branch_for = cache(self._find_naming), cache(self._find_branch_for)

    def of_message(self, message: int) -> Thread:
        return self._thread(self._anchor(self._stretch_at(conversations.conversation_of(self._db, message), message)))

    def of_conversation(self, conversation: int) -> Thread | None:
        """The one that it worked on last. None if it has no messages."""
        last = scalar(self._db, "SELECT max(id) FROM messages WHERE conversation = ?", conversation)
        return self.of_message(last) if last else None

    def with_id(self, prefix: str, scopes: Sequence[str]) -> list[Thread]:
        """Up to two whose ids begin with `prefix`."""
        mirrored = ids.prefix_range(prefix)[0].translate(_MIRROR)
        found = map(self.of_message, conversations.find_messages(self._db, mirrored, scopes))
        return list({it.id: it for it in found}.values())

    def on_branch(self, branch: str, scopes: Sequence[str], project: int | None) -> Iterator[Thread]:
        """Those with work on the branch, also under a former name; the latest first."""
        sql = f"""
            SELECT id FROM conversations c WHERE project IS ? AND parent IS NULL AND +scope {IN_LISTED}
            AND EXISTS (SELECT 1 FROM messages WHERE conversation = c.id AND branch = ?) ORDER BY ended DESC"""
        if stretches.has_long_lived_name(branch):
            rows: Iterable[int] = (row for (row,) in self._db.execute(sql, (project, listed(scopes), branch)))
        else:
            rows = [row for scope in scopes for row in self._on_branch(_Home(scope, project), branch)]
        on_it = (it for row in rows for it in self._stretches(row)[::-1] if branch in (it.branch, *it.former_names))
        return self._threads_of(on_it)

    def passing_through(self, branch: str, scopes: Sequence[str], project: int | None) -> Iterator[Thread]:
        """Those that were on the branch at some time, as when it is made for a commit that is there already."""
        visits = (it for scope in scopes for it in self.last_visits(branch, scope, project))
        return self._threads_of(self._stretch_at(conversations.conversation_of(self._db, it), it) for it in visits)

    def last_visits(self, branch: str, scope: str, project: int | None) -> list[int]:
        """Each conversation's last message on the branch, the latest first."""
        sql = "SELECT max(id) FROM messages WHERE conversation = ? AND branch = ?"
        return [scalar(self._db, sql, row, branch) for row in self._on_branch(_Home(scope, project), branch)]

    def with_ref(self, name: str, scopes: Sequence[str], project: int | None) -> list[Thread]:
        """Those that made, went into or named a ticket, or a pull request as `#123`: first those that are about it."""
        found = [it for scope in scopes for it in self._naming(_Home(scope, project), name)]
        found.sort(key=lambda it: self._span(it)[1], reverse=True)
        about = [it for it in found if self._is_about(it, name)]
        number = name.removeprefix("#")
        merged = commits.sources_of_pull_request(self._db, int(number), scopes, project) if number.isdecimal() else []
        return list(self._threads_of([*about, *(self._stretch_at(*it) for it in merged), *found]))

    def latest(
        self, scopes: Sequence[str], project: int | None, after: float = -times.LATEST, before: float = times.LATEST
    ) -> Iterator[Thread]:
        """Those that were worked on in a period, the latest first, as they are asked for. None is any project."""
        sql = f"""
            SELECT id FROM conversations WHERE parent IS NULL AND {"project = ?" if project else "? IS NULL"}
            AND +scope {IN_LISTED} AND ended >= ? AND started < ? ORDER BY ended DESC"""
        rows = self._db.execute(sql, (project, listed(scopes), after, before))
        said = f"SELECT 1 FROM messages m WHERE {_IN_STRETCH} AND time >= ? AND time < ? LIMIT 1"
        every = (it for (row,) in rows for it in self._stretches(row)[::-1])
        return self._threads_of(it for it in every if scalar(self._db, said, *it.rows, after, before))

    def _threads_of(self, some: Iterable[Stretch]) -> Iterator[Thread]:
        seen = set()
        for anchor in map(self._anchor, some):
            if anchor not in seen:
                seen.add(anchor)
                yield self._thread(anchor)

    def _stretch_at(self, conversation: int, message: int) -> Stretch:
        """A subagent works for the stretch in which it was started."""
        sql = """
            SELECT m.conversation, coalesce(max(iif(time <= started, m.id, NULL)), min(m.id)) FROM conversations c
            JOIN messages m ON m.conversation = c.parent WHERE c.id = ? GROUP BY m.conversation"""
        if starter := self._db.execute(sql, (conversation,)).fetchone():
            return self._stretch_at(*starter)
        return next(it for it in self._stretches(conversation) if message <= it.last)

    def _find_anchor(self, stretch: Stretch) -> _Anchor:
        home = self._home(stretch.conversation)
        if carried_out := self._carrying_out(stretch):
            return self._anchor(carried_out)
        if stretch.branch and self._is_own(home, stretch.branch):
            return _Anchor(home, branch=self._last_name(home, stretch))
        if not (ref := self._subject(stretch)):
            return _Anchor(home, stretch=stretch)
        on_branch = self._branch_for(home, ref)
        return _Anchor(home, branch=self._last_name(home, on_branch)) if on_branch else _Anchor(home, ref=ref)

    def _gather(self, anchor: _Anchor) -> Thread:
        db, home = self._db, anchor.home
        if anchor.branch:
            near = [it for row in self._on_branch(home, anchor.branch) for it in self._stretches(row)]
        else:
            near = [anchor.stretch] if anchor.stretch else list(self._naming(home, anchor.ref))
        members, seen = [], set()
        while near:
            if (stretch := near.pop()) not in seen and self._anchor(stretch) == anchor:
                members.append(stretch)
                near += self._neighbours(home, stretch)
            seen.add(stretch)
        members.sort(key=lambda it: (self._span(it)[1], it.rows))
        opening = min(members, key=lambda it: (self._span(it)[0], it.rows))
        uid = scalar(db, f"SELECT uid FROM messages m WHERE {_IN_STRETCH} ORDER BY id LIMIT 1", *opening.rows)
        return Thread(
            id=uid.translate(_MIRROR),
            title=self._title(members, opening, anchor.branch),
            scope=home.scope,
            project=home.project,
            branch=anchor.branch or members[-1].branch,
            owns_branch=bool(anchor.branch),
            started=times.local(self._span(opening)[0]),
            ended=times.local(self._span(members[-1])[1]),
            stretches=tuple(members),
        )

    def _neighbours(self, home: _Home, stretch: Stretch) -> Iterator[Stretch]:
        """Those that may be in its thread because of it."""
        for name in stretch.former_names:
            yield from (it for row in self._on_branch(home, name) for it in self._stretches(row))
        for name in {ref.name for ref in self._refs(stretch) if self._is_about(stretch, ref.name)}:
            yield from self._naming(home, name)
        yield from self._with_the_plan(stretch, "user", "assistant")

    def _title(self, members: list[Stretch], opening: Stretch, branch: str | None) -> str:
        """Its first pull request's, or else its first conversation's if that is whole and did no other work."""
        sql = f"SELECT substr(text, 1, 200) FROM messages m WHERE {_IN_STRETCH} AND origin = ? ORDER BY id"

        def first_lines(origin: str) -> list[str]:
            texts = (text for it in members for text in column(self._db, sql, *it.rows, origin))
            return [text.strip().partition("\n")[0] for text in texts]

        if title := next(iter(first_lines("pull_request")), None):
            return title
        subjects = first_lines("commit")
        if branch and (title := commits.squashed_title(self._db, {it.conversation for it in members}, subjects)):
            return title
        row = opening.conversation
        own = conversations.conversations(self._db, [row])[row].title
        if len(self._stretches(row)) == 1 and 0 < len(own) < titles.LONGEST - 1:
            return own
        derived = (titles.derived_title(self._db, *it.rows) for it in (opening, *members))
        title = titles.shortened(next(filter(None, derived), "")) or own
        return title if not subjects else subjects[0] if len(subjects) <= _FEW_COMMITS else branch or title

    def _find_home(self, conversation: int) -> _Home:
        sql = "SELECT scope, project FROM conversations WHERE id = ?"
        return _Home(*self._db.execute(sql, (conversation,)).fetchone())

    def _find_span(self, stretch: Stretch) -> tuple[float, float]:
        sql = f"SELECT time FROM messages m WHERE {_IN_STRETCH} ORDER BY id {{}} LIMIT 1"
        return scalar(self._db, sql.format("ASC"), *stretch.rows), scalar(self._db, sql.format("DESC"), *stretch.rows)

    def _find_on_branch(self, home: _Home, branch: str) -> list[int]:
        """The conversations that were on it, the latest first. It skips through the index from one to the next."""
        sql = """
            WITH RECURSIVE visitor (id) AS (
                SELECT min(conversation) FROM messages WHERE branch = ?1
                UNION ALL
                SELECT (SELECT min(conversation) FROM messages WHERE branch = ?1 AND conversation > visitor.id)
                FROM visitor WHERE id NOT NULL)
            SELECT id FROM visitor CROSS JOIN conversations USING (id)
            WHERE scope = ?2 AND project IS ?3 AND parent IS NULL ORDER BY ended DESC"""
        return column(self._db, sql, branch, *home)

    def _is_one_piece_of_work(self, home: _Home, branch: str) -> bool:
        if stretches.has_long_lived_name(branch):
            return False
        if refs.in_branch(branch) or len(rows := self._on_branch(home, branch)) == 1:
            return True
        sql = f"SELECT count(DISTINCT date(started, 'unixepoch')) FROM conversations WHERE id {IN_LISTED}"
        if scalar(self._db, sql, listed(rows)) >= _MANY_DAYS:
            return False
        on_it = (it for row in rows for it in self._stretches(row) if it.branch == branch)
        return (
            len({ref.name for it in on_it for ref in self._refs(it) if ref.is_own_pull_request}) < _MANY_PULL_REQUESTS
        )

    def _last_name(self, home: _Home, stretch: Stretch) -> str | None:
        """Its branch's, after the renamings that followed. A workspace's first name is used again for other work."""
        later = [
            it
            for row in self._on_branch(home, stretch.branch or "")
            for it in self._stretches(row)
            if stretch.branch in it.former_names and self._span(it)[0] > self._span(stretch)[0]
        ]
        renamed = min(later, key=self._span, default=None)
        is_followed = renamed and renamed.branch and self._is_own(home, renamed.branch)
        return self._last_name(home, renamed) if renamed and is_followed else stretch.branch

    def _carrying_out(self, stretch: Stretch) -> Stretch | None:
        """The later one that took up its plan, if planning is all that it did."""
        others = [
            it for it in self._with_the_plan(stretch, "assistant", "user") if self._span(it) > self._span(stretch)
        ]
        return min(others, key=self._span) if others and not stretches.work_in(self._db, *stretch.rows) else None

    def _with_the_plan(self, stretch: Stretch, own_role: str, other_role: str) -> list[Stretch]:
        """A plan is the assistant's where it is proposed, and the user's where it opens the next conversation."""
        sql = f"""
            SELECT other.conversation, other.id FROM messages m CROSS JOIN messages other
            ON substr(other.text, 1, 200) = substr(m.text, 1, 200) AND other.origin = 'plan'
            WHERE m.{_IN_STRETCH} AND m.origin = 'plan' AND m.role = ? AND other.role = ?"""
        found = self._db.execute(sql, (*stretch.rows, own_role, other_role)).fetchall()
        return [self._stretch_at(*it) for it in found if self._home(it[0]) == self._home(stretch.conversation)]

    def _find_refs(self, stretch: Stretch) -> list[_Ref]:
        sql = f"""
            SELECT iif(kind = 'pull_request', '#' || name, name), m.id, role = 'user',
                kind = 'pull_request' AND origin IS kind
            FROM messages m JOIN work_refs ON message = m.id WHERE {_IN_STRETCH}
            AND +kind IN ('pull_request', 'ticket') ORDER BY m.id"""
        return [_Ref(*row) for row in self._db.execute(sql, stretch.rows)]

    def _subject(self, stretch: Stretch) -> str | None:
        """The one ticket or pull request that it is about. To name several is to be about none."""
        named = self._refs(stretch)
        first_asked = {it.name for it in named if it.message == named[0].message and it.is_asked}
        return next((names.pop() for names in (first_asked, {it.name for it in named}) if len(names) == 1), None)

    def _is_about(self, stretch: Stretch, name: str) -> bool:
        """A ticket that was filed along the way is other work."""
        own = [it for it in self._refs(stretch) if it.name == name]
        is_asked_for = name == self._subject(stretch) and any(it.is_asked for it in own)
        is_in_name = refs.Ref("ticket", name) in refs.in_branch(stretch.branch or "")
        return is_asked_for or is_in_name or any(it.is_own_pull_request for it in own)

    def _find_naming(self, home: _Home, name: str) -> list[Stretch]:
        sql = """
            SELECT conversation, m.id FROM work_refs JOIN messages m ON m.id = message
            JOIN conversations c ON c.id = conversation
            WHERE (kind = 'ticket' AND name = ?1 OR kind = 'pull_request' AND name = ?2)
            AND scope = ?3 AND project IS ?4"""
        found = self._db.execute(sql, (name, name.removeprefix("#"), *home)).fetchall()
        return list(dict.fromkeys(self._stretch_at(*it) for it in found))

    def _find_branch_for(self, home: _Home, name: str) -> Stretch | None:
        """The first work on a ticket or pull request that had a branch of its own."""
        about = (it for it in self._naming(home, name) if self._is_about(it, name))
        return min((it for it in about if it.branch and self._is_own(home, it.branch)), key=self._span, default=None)
