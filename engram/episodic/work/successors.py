"""The work that changed a thread's files next. That is where a fault in it was mended, or what it left was done."""

from collections import defaultdict

from engram.core.store import IN_LISTED, Database, listed
from engram.core.times import DAY
from engram.episodic.work.progress import Progress
from engram.episodic.work.threads import Thread, Threads

_MOST_FILES = 20
_SOON = 7 * DAY
_LEAST_SHARE = 1 / 6  # Of its files. One of many is a file that all work touches.


def of(db: Database, progress: Progress, most: int) -> list[tuple[Thread, list[str]]]:
    """Each with the files that it was the next to change. Those with the most come first."""
    thread, files, since = progress.thread, [*progress.files][:_MOST_FILES], max(progress.files.values(), default=0)
    sql = f"""
        SELECT repo_path, m.id, min(time) FROM touched_files CROSS JOIN messages m ON m.id = message
        CROSS JOIN conversations c ON c.id = conversation
        WHERE repo_path {IN_LISTED} AND changed AND NOT failed AND time > ?2 AND time < ?2 + {_SOON}
        AND +scope = ?3 AND +project IS ?4 GROUP BY repo_path ORDER BY 3"""
    threads, found = Threads(db), defaultdict(list)
    for path, row, _ in db.execute(sql, (listed(files), since, thread.scope, thread.project)):
        found[threads.of_message(row)].append(path)
    others = [(it, paths) for it, paths in found.items() if it != thread and len(paths) >= _LEAST_SHARE * len(files)]
    return sorted(others, key=lambda it: -len(it[1]))[:most]
