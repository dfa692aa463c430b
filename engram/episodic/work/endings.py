"""The turns that tell how a thread's work ended."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile

from engram.core import times
from engram.core.store import IN_LISTED, Database, listed, scalar
from engram.episodic import conversations
from engram.episodic.work import goals, stretches, turns
from engram.episodic.work.progress import Progress
from engram.episodic.work.stretches import Stretch
from engram.episodic.work.turns import Turn

_SHORTEST_CONCLUSION = 200  # Characters. "Done." concludes nothing.
_SHORTEST_REMARK = 100  # A shorter one only announces the next step.
_LAST_REMARKS = 4
_FOLLOW_UPS, _TELLING_WORDS = 2, 3
_TURNS_LOOKED_AT = 12


class Ending:
    def __init__(self, db: Database, progress: Progress) -> None:
        self._db, self._progress = db, progress
        self._turns = cache(partial(turns.of_conversation, db))

    def turns(self, before: float = times.LATEST) -> list[Turn]:
        """The turn that concludes it, and those after. Of merged work, those that went into it, and its last word."""
        edits = {row for row, _, _ in self._progress.lasting_edits}
        kept = (edits & self._progress.held or edits) if self._progress.is_merged else edits
        merge = self._progress.sightings[0].message if self._progress.is_merged and self._progress.sightings else None
        described = {row for (row,) in self._progress.select("m.id", "origin = 'pull_request'")}
        later: list[Turn] = []
        for turn in self._turns_backwards(before):
            own = kept.intersection(turn.work)
            is_last_word = not later and turn.answer and self._time(turn.answer) < self._progress.merged_at
            if self._progress.is_merged and not (own or is_last_word or self._delivers(turn)):
                continue
            later.insert(0, turn := self._on_its_work(turn, max(own)) if own else turn)
            if turn.answer and merge in turn.work:
                return later  # What was said to be left before the merge is stale.
            if own and self._length(turn.remark) >= _SHORTEST_REMARK:
                return later
            if turn.remark and edits.intersection(turn.work) and described.intersection(turn.work):
                return later  # A description that was written after the edits is newer than any earlier answer.
            if len(later) >= _TURNS_LOOKED_AT and any(it.answer for it in later):
                break
        # No turn told much of an edit. So the last answer of substance counts and, where all are brief, the fullest.
        sizes = [min(self._substance(it), _SHORTEST_CONCLUSION) for it in later]
        return later[max(range(len(later)), key=lambda at: (sizes[at], at), default=0) :]

    def follow_ups(self, last: Turn) -> list[Turn]:
        """Its conversation's later turns, until that took up other work. Of merged work, those that speak of it."""
        conversation = conversations.conversation_of(self._db, last.rows[0])
        later = (it for it in self._turns(conversation) if it.rows[0] > last.rows[-1])
        talk = [it for it in takewhile(lambda it: not self._work_of(it), later) if it.answer]
        if self._progress.is_merged:
            work = " ".join([self._progress.thread.title, *(it.subject for it in self._progress.commits)])
            talk = [it for it in talk if goals.shared(work, self._text(it.answer)) >= _TELLING_WORDS]
        return talk[-_FOLLOW_UPS:]

    def _turns_backwards(self, before: float) -> Iterator[Turn]:
        for stretch in reversed(self._progress.thread.stretches):
            for turn in reversed(self._turns(stretch.conversation)):
                rows = turn.rows
                is_within = rows[0] <= stretch.last and rows[-1] >= stretch.first
                if is_within and (rows[0] < stretch.first or rows[-1] > stretch.last):
                    # A turn that spans two stretches tells of those in which it worked.
                    work = stretches.work_in(self._db, stretch.conversation, rows[0], rows[-1])
                    is_within = not work or any(stretch.first <= row <= stretch.last for row in work)
                if is_within and self._time(rows[-1]) < before:
                    yield self._within(stretch, turn)

    def _within(self, stretch: Stretch, turn: Turn) -> Turn:
        """Where it went on to other work and closes with no word of this, what it said on finishing this."""
        if not turn.answer or turn.answer <= stretch.last:
            return turn
        if not stretches.work_in(self._db, stretch.conversation, stretch.last + 1, turn.answer):
            return turn
        answer = self._text(turn.answer)
        names = [
            stretch.branch,
            *(it.number for it in self._progress.pull_requests),
            *(it.hash for it in self._progress.commits),
        ]
        if any(str(it) in answer for it in names if it):
            return turn
        sql = """
            SELECT min(id) FROM messages WHERE conversation = ?1 AND role = 'assistant' AND origin IS NULL AND id <= ?3
            AND id > coalesce((SELECT max(id) FROM messages WHERE conversation = ?1 AND id BETWEEN ?2 AND ?3
                AND origin IN ('commit', 'pull_request')), ?3)"""
        remark = scalar(self._db, sql, stretch.conversation, turn.rows[0], stretch.last)
        work = [row for row in turn.work if row <= stretch.last and row != remark]
        return replace(turn, work=work, answer=remark, remark=remark) if remark else turn

    def _on_its_work(self, turn: Turn, last_edit: int) -> Turn:
        """It may have been cut off, or have gone on to something else. Then the remark on what it committed counts."""
        sql = f"SELECT id, origin, substr(text, 1, 300) FROM messages WHERE id {IN_LISTED} AND role = 'assistant'"
        said = sorted(self._db.execute(sql, (listed([row for row in turn.rows if row > last_edit]),)))
        work = " ".join(text for _, origin, text in said if origin == "commit")
        remarks = [(row, text) for row, origin, text in said if not origin][-_LAST_REMARKS:]
        telling = [it for it in remarks if it[0] == turn.remark or len(it[1]) >= _SHORTEST_REMARK]
        on_it = [row for row, text in telling if goals.shared(work, text) >= 2]
        return replace(turn, remark=on_it[-1]) if on_it else turn

    def _substance(self, turn: Turn) -> int:
        """The length of its answer, and little if all that it did was to commit or to push."""
        if not (size := self._length(turn.answer)):
            return int(bool(turn.remark and self._work_of(turn)))
        return size // 5 + 1 if self._delivers(turn) else size

    def _text(self, message: int | None) -> str:
        return scalar(self._db, "SELECT text FROM messages WHERE id = ?", message) or ""

    def _length(self, message: int | None) -> int:
        return scalar(self._db, "SELECT length(text) FROM messages WHERE id = ?", message) or 0

    def _time(self, message: int) -> float:
        return float(scalar(self._db, "SELECT time FROM messages WHERE id = ?", message))

    def _delivers(self, turn: Turn) -> bool:
        """Whether it committed, pushed, or opened or merged a pull request."""
        sql = f"""
            SELECT 1 FROM runs WHERE message {IN_LISTED}
            AND (command GLOB '*git push*' OR command GLOB '*gh pr create*' OR command GLOB '*gh pr merge*')"""
        return any(self._work_of(turn)) or bool(scalar(self._db, sql, listed(turn.work)))

    def _work_of(self, turn: Turn) -> list[bool]:
        """False for each edit, and true for each commit."""
        rows = turn.rows
        conversation = conversations.conversation_of(self._db, rows[0])
        return list(stretches.work_in(self._db, conversation, rows[0], rows[-1]).values())
