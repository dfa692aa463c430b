"""The work that changed a thread's files next. That is where a fault in it was mended, or what it left was done."""

from collections import defaultdict
from typing import NamedTuple

from engram.core.store import IN_LISTED, Database, listed, scalar
from engram.core.times import DAY
from engram.episodic.work import commit_messages
from engram.episodic.work.progress import Progress
from engram.episodic.work.threads import Thread, Threads

_MOST_FILES = 20
_SOON = 7 * DAY
_LEAST_SHARE = 1 / 6  # Of its files. One of many is a file that all work touches.


class NextChange(NamedTuple):
    thread: Thread
    files: list[str]
    subject: str  # Of the first commit that holds one of those edits, if git has any.


def of(db: Database, progress: Progress, most: int) -> list[NextChange]:
    """Those with the most files come first."""
    thread, files, since = progress.thread, [*progress.files][:_MOST_FILES], max(progress.files.values(), default=0)
    sql = f"""
        SELECT repo_path, m.id, min(time) FROM touched_files CROSS JOIN messages m ON m.id = message
        CROSS JOIN conversations c ON c.id = conversation
        WHERE repo_path {IN_LISTED} AND changed AND NOT failed AND time > ?2 AND time < ?2 + {_SOON}
        AND +scope = ?3 AND +project IS ?4 GROUP BY repo_path ORDER BY 3"""
    threads = Threads(db)
    found: defaultdict[Thread, dict[str, int]] = defaultdict(dict)
    for path, row, _ in db.execute(sql, (listed(files), since, thread.scope, thread.project)):
        found[threads.of_message(row)][path] = row
    others = [it for it in found if it != thread and len(found[it]) >= _LEAST_SHARE * len(files)]
    others.sort(key=lambda it: -len(found[it]))
    return [NextChange(it, [*found[it]], _subject(db, [*found[it].values()])) for it in others[:most]]


def _subject(db: Database, edits: list[int]) -> str:
    sql = f"""
        SELECT c.message FROM commit_sources s CROSS JOIN messages m ON m.id = s.message
        CROSS JOIN commits c USING (conversation, hash) WHERE s.message {IN_LISTED} ORDER BY c.time LIMIT 1"""
    return commit_messages.subject(scalar(db, sql, listed(edits)) or "")
