"""What was said of a thread's work outside it: as its conversation went on, or in a later one."""

import re
from itertools import takewhile

from engram.core.index import chunks
from engram.core.index.chunks import Kind
from engram.core.store import IN_LISTED, Database, column, listed, scalar
from engram.episodic import conversations
from engram.episodic.work import goals, stretches, turns
from engram.episodic.work.progress import Progress
from engram.episodic.work.turns import Turn

_TELLING_WORDS = 3
_FOLLOW_UPS = 2
_LOOKED_AT = 30  # Chunks that hold one of its names.


def follow_ups(db: Database, progress: Progress, last: Turn) -> list[Turn]:
    """The last turns after this one that speak of the work, before the conversation took up another."""
    conversation = conversations.conversation_of(db, last.rows[0])
    later = (it for it in turns.of_conversation(db, conversation) if it.rows[0] > last.rows[-1])
    talk = takewhile(lambda it: not stretches.work_in(db, conversation, it.rows[0], it.rows[-1]), later)
    work = " ".join([progress.thread.title, *(it.subject for it in progress.commits)])
    return [it for it in talk if it.answer and goals.shared(work, _text(db, it.answer)) >= _TELLING_WORDS][
        -_FOLLOW_UPS:
    ]


def last_mention(db: Database, progress: Progress, after: float) -> tuple[Turn, str] | None:
    """The project's latest turn whose answer names its branch or its pull request, and how it spells that."""
    thread = progress.thread
    names = {str(it.number): rf"(?:#|/pull/){it.number}\b" for it in progress.pull_requests[-3:] if it.number}
    # A branch whose name is one word can't be told from that word.
    if thread.owns_branch and thread.branch and re.search(r"\w[-/_]\w", thread.branch):
        names[thread.branch] = rf"(?<![\w-]){re.escape(thread.branch)}(?![\w/-])"
    held = (
        it.owner for name in names for it in chunks.holding(db, [name], [Kind.ASSISTANT], _LOOKED_AT, thread.project)
    )
    sql = f"""
        SELECT m.id FROM messages m CROSS JOIN conversations c ON c.id = conversation
        WHERE m.id {IN_LISTED} AND time > ? AND scope = ? AND project IS ? AND parent IS NULL ORDER BY time DESC"""
    for row in column(db, sql, listed(held), after, thread.scope, thread.project):
        found = re.search("|".join(names.values()), _text(db, row))
        if found and (turn := turns.of_message(db, row)).answer == row:
            return turn, found[0]
    return None


def _text(db: Database, message: int) -> str:
    return str(scalar(db, "SELECT text FROM messages WHERE id = ?", message))
