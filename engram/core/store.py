"""The record: one SQLite file in WAL mode, which every process opens for itself."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from engram.core import files
from engram.core.errors import StoreError

APPLICATION_ID = int.from_bytes(b"Engm")
BUSY_SECONDS = 60
IN_LISTED = "IN (SELECT value FROM json_each(?))"
_ROWS_A_STATEMENT = 256
_CACHE_KB = 8000
_ROOM_TO_WORK = 2**20  # Bytes.
_UNWRITABLE = sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL

RESTORED = "restored"  # In meta: it changes whenever a backup is restored.

Database = sqlite3.Connection

_first_seen: ContextVar[dict[Path, object] | None] = ContextVar("first_seen", default=None)


@contextmanager
def guard_against_restore() -> Iterator[None]:
    """Refuse the block's writes once a backup is restored: the row numbers that it holds would mean other rows."""
    outer = _first_seen.get()
    token = _first_seen.set({} if outer is None else outer)
    try:
        yield
    finally:
        _first_seen.reset(token)


@cache
def migrations() -> list[Path]:
    """Each package keeps the SQL for its own tables; the numbers in the file names order them all."""
    return sorted(Path(__file__).parents[1].glob("*/migrations/*.sql"), key=lambda path: path.name)


def derived_folder_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-derived")


class Store:
    """Hands out transactions. Each thread has a connection of its own, and nested transactions join the outer one."""

    is_dry_run = False  # Whether it is a dry run's copy, for which no file may be changed.

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connections: dict[int, Database] = {}
        with self._explained():
            files.private_folder(path.parent)
            self.derived_folder = derived_folder_of(path)
            if not path.exists():
                path.touch(mode=0o600)
            try:
                with self._reader() as db:
                    is_outdated, journal = self._version() < len(migrations()), scalar(db, "PRAGMA journal_mode")
                if is_outdated:
                    with self.lock("migration"):
                        self._migrate()
                elif journal != "wal":  # A backup that was copied into place, or a read-only store.
                    with suppress(StoreError, sqlite3.OperationalError):  # It can be read even so.
                        self.connection.execute("PRAGMA journal_mode = WAL")
            except BaseException:
                self.close()
                raise

    def read(self) -> AbstractContextManager[Database]:
        """A consistent view. It never waits for a writer, and must not be written to."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Database]:
        """A write that is on disk when the block ends. Keep it short: no model calls inside."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        with ExitStack() as held:
            with self._explained():
                path = files.private_folder(self.derived_folder) / f"{name}.lock"
                is_had = held.enter_context(files.lock(path, wait=wait))
            yield is_had

    @contextmanager
    def larger_cache(self) -> Iterator[None]:
        """For bulk writes, whose changed pages would otherwise be written out several times before a commit."""
        self.connection.execute(f"PRAGMA cache_size = -{4 * _CACHE_KB}")
        try:
            yield
        finally:
            self.connection.execute(f"PRAGMA cache_size = -{_CACHE_KB}")

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    @property
    def connection(self) -> Database:
        """This thread's connection, for the few statements that can't run in a transaction."""
        thread = threading.get_ident()
        if thread not in self._connections:
            with self._explained():
                self._connections[thread] = self._connect()
        return self._connections[thread]

    def _connect(self, options: str = "") -> Database:
        address = f"{self.path.absolute().as_uri()}?{options}"
        db = sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            db.executescript(
                # Without fullfsync, macOS leaves commits and checkpoints in the drive's cache.
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;"
                "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
                f"PRAGMA cache_size = -{_CACHE_KB}; PRAGMA journal_size_limit = 32000000"
            )
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _reader(self) -> AbstractContextManager[Database]:
        try:
            return nullcontext(self.connection)
        except StoreError as error:
            log = self.path.with_name(f"{self.path.name}-wal")
            if failure_code(error) not in _UNWRITABLE or (log.exists() and log.stat().st_size):
                raise
            return self._immutable()

    @contextmanager
    def _immutable(self) -> Iterator[Database]:
        """For one read, where SQLite can't make the files by which processes share the store. It takes no lock."""
        thread, modified = threading.get_ident(), self.path.stat().st_mtime_ns
        with closing(self._connect("immutable=1")) as self._connections[thread]:
            try:
                yield self._connections[thread]
            finally:
                del self._connections[thread]
                if self.path.stat().st_mtime_ns != modified:
                    raise StoreError(f"{self.path} was changed while it was being read. Run this again.")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Database]:
        with self._explained(), self._reader() if begin == "BEGIN" else nullcontext(self.connection) as db:
            if db.in_transaction:
                yield db
                return
            try:
                db.execute(begin)
                self._version()  # Another process may have upgraded the file since this one opened it.
                self._require_not_restored(db, writes=begin != "BEGIN")
                yield db
                db.commit()
            finally:
                db.rollback()

    def _require_not_restored(self, db: Database, *, writes: bool) -> None:
        if (seen := _first_seen.get()) is not None and (writes or self.path not in seen):
            restored = meta(db, RESTORED)
            if seen.setdefault(self.path, restored) != restored:
                raise StoreError("A backup was restored while this was running. Run it again.")

    def _version(self) -> int:
        application, version, tables = self.connection.execute(
            "SELECT *, EXISTS (SELECT 1 FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or tables):
            raise StoreError(f"{self.path} is another program's database. Point ENGRAM_DB_PATH elsewhere.")
        if version > len(migrations()):
            raise StoreError(f"{self.path} was written by a newer Engram. Upgrade this one, and restart it.")
        return int(version)

    def _migrate(self) -> None:
        db = self.connection
        db.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL")
        done = self._version()
        steps = "\n".join(path.read_text("utf-8") for path in migrations()[done:])
        db.executescript(
            f"BEGIN IMMEDIATE; {steps}\n"
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(migrations())}; COMMIT"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # Our bug, not the file's fault.
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreError(f"Can't use the store {self.path}: {error}{_diagnosis(self.path)}") from error


def _diagnosis(path: Path) -> str:
    """SQLite says "disk I/O error" or "unable to open database file" for these."""
    import shutil

    with suppress(OSError):
        if not all(os.access(it, os.W_OK) for it in (path, path.parent) if it.exists()):
            return ". It or its folder is read-only for this process."
        if shutil.disk_usage(path.parent).free < _ROOM_TO_WORK:
            return ". The disk is full: make room, and run this again."
    return ""


@contextmanager
def rolled_back(db: Database) -> Iterator[None]:
    """Inside a write: do the work to see what comes of it, and keep none."""
    yield
    db.rollback()  # After a savepoint's rollback, the commit would still write the pages.


def failure_code(error: StoreError) -> int:
    """SQLite's primary result code, or 0 if the failure wasn't SQLite's."""
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF


def scalar(db: Database, sql: str, *parameters: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(sql, parameters).fetchone()
    return row[0] if row else None


def column(db: Database, sql: str, *parameters: object) -> list[Any]:
    """The only column of every row."""
    return [value for (value,) in db.execute(sql, parameters)]


def insert(db: Database, table: str, rows: Sequence[Sequence[object]]) -> None:
    """Insert into `table`, which may list its columns. Many rows a statement are much quicker than `executemany`."""
    start = 0
    while left := len(rows) - start:
        # Powers of two, since a statement of each size is compiled and then kept.
        some = rows[start : start + min(_ROWS_A_STATEMENT, 2 ** (left.bit_length() - 1))]
        start += len(some)
        places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"INSERT INTO {table} VALUES {places}", tuple(chain.from_iterable(some)))


def size_in_bytes(db: Database) -> int:
    return int(scalar(db, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))


def meta(db: Database, key: str) -> Any:
    return scalar(db, "SELECT value FROM meta WHERE key = ?", key)


def set_meta(db: Database, key: str, value: str | float | None) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def listed(values: Iterable[str | int | tuple[int, ...]]) -> str:
    """Any number of values as one parameter, for `IN_LISTED`."""
    import msgspec

    return msgspec.json.encode(list(values)).decode()
