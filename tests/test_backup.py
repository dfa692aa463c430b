"""Backup, restore and validation."""

import gzip
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from engram import Engram
from engram.core import changes, store
from engram.core.caller import Caller
from engram.core.errors import EngramError, Forbidden, InvalidInput, StoreError
from engram.core.tokens import Token
from tests.support import run, said, write_lines


def contents(engram):
    return [content for (content,) in sql(engram.store.path, "SELECT content FROM memories ORDER BY id")]


def sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return [db.execute(it).fetchall() for it in statements][-1]


@pytest.mark.slow
def test_a_process_that_stays_open_follows_a_restore(engram):
    engram.remember("The bakery uses PostgreSQL for orders")
    backup = engram.backup()
    engram.remember("The kennel uses Redis for poodles")
    assert "poodles" in engram.recall("dogs").hits[0].text and engram.explore("Redis", 2)
    last = changes.latest(engram.store.connection)
    with Engram() as elsewhere:
        kept = elsewhere.restore(backup.path).backup.kept
        elsewhere.remember("The harbour uses Kafka for ferries")
    assert "ferries" in engram.recall("boats and ships").hits[0].text
    assert not any("poodles" in hit.text for hit in engram.recall("kennel poodles").hits)
    assert "Kafka" in repr(engram.explore("Kafka", 2)) and "Redis" not in repr(engram.entities())
    assert [it.reason for it in changes.between(engram.store.connection, last, 10**6, "memory", ["default"])] == [
        "remembered"
    ]
    assert engram.validate().ok
    assert "1 memory" not in run("restore", kept).stdout
    assert "poodles" in engram.recall("dogs").hits[0].text


def test_no_acknowledged_write_is_lost_to_a_restore(keyword_engram):
    backup = keyword_engram.backup().path
    script = """
import itertools
from engram import Engram
with Engram() as e:
    for n in itertools.count():
        print(e.remember(f"Item {n}", project=f"p{n}").id, flush=True)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as writer:
        files, acknowledged = [keyword_engram.store.path], []
        try:
            for _ in range(3):
                acknowledged += [writer.stdout.readline().strip() for _ in range(3)]
                assert sql(keyword_engram.backup().path, "PRAGMA integrity_check") == [("ok",)]
                files.append(keyword_engram.restore_backup(backup).kept)
        finally:
            writer.kill()
        acknowledged += writer.stdout.read().split()
    assert set(acknowledged) <= {uid for file in files for (uid,) in sql(file, "SELECT uid FROM memories")}


def test_work_that_spans_a_restore_stops_and_can_be_run_again(keyword_engram, tmp_path):
    backup = keyword_engram.backup().path
    lines = [said(f"{n} " + "word " * 20_000, id=n) for n in range(40)]
    transcript = write_lines(tmp_path / "long.jsonl", lines)
    restores = [backup]
    with Engram(progress=lambda *_: restores and run("restore", restores.pop())) as syncing:
        with store.guard_against_restore(), pytest.raises(StoreError, match="restored while"):
            syncing.sync(transcript, embed=False)
        assert syncing.sync(transcript, embed=False).messages == 40


def test_tokens_are_the_present_s_and_reach_no_backup(keyword_engram):
    keyword_engram.token_create("old")
    backup = keyword_engram.backup().path
    keyword_engram.token_revoke("old")
    keyword_engram.token_create("new")
    keyword_engram.restore(backup)
    assert sql(keyword_engram.store.path, "SELECT name FROM tokens") == [("new",)]
    token = Token("new", ("default",), (), True, 0)
    for caller in Caller("t", None, token=token), Caller("agent", None):
        limited = keyword_engram.as_caller(caller)
        with pytest.raises((InvalidInput, Forbidden), match=r"not an id|admin"):
            limited.restore(backup)
        for name in "restore_backup", "backup", "export", "import_":
            with pytest.raises(Forbidden):
                getattr(limited, name)(backup)


def test_a_hard_delete_names_the_copies(keyword_engram, tmp_path):
    e = keyword_engram
    memory = e.remember("The vault code is in the blue folder").id
    first = e.backup().path
    paths = [first, e.export(tmp_path / "a.jsonl").path, e.restore_backup(first).kept]
    e.export(tmp_path / "moved.jsonl")
    (tmp_path / "moved.jsonl").unlink()
    notes = " ".join(e.forget(memory, hard=True).notes)
    assert all(path in notes for path in paths) and "moved or deleted: 1" in notes
    assert "Hard deletes made since the backup: 1" in e.restore_backup(first).notes[0]


def test_a_wrong_backup_is_refused_and_changes_nothing(keyword_engram, tmp_path):
    e = keyword_engram
    e.remember("The logo is teal")
    e.backup(path := tmp_path / "backup.db")
    assert path.stat().st_mode & 0o777 == 0o600
    good = path.read_bytes()
    for spoil, message in (
        (lambda: path.write_bytes(good[: len(good) // 2]), "damaged"),
        (lambda: path.write_bytes(good[:-9000] + b"\7" * 9000), "damaged"),
        (lambda: path.write_bytes(b""), "not a backup"),
        (lambda: sql(path, "PRAGMA user_version = 999"), "newer"),
        (lambda: sql(path, "PRAGMA application_id = 0"), "another program"),
        (lambda: sql(path, "DROP TABLE memory_keys"), "lacks"),
    ):
        path.write_bytes(good)
        spoil()
        with pytest.raises(InvalidInput, match=message):
            e.restore(path)
    with pytest.raises(InvalidInput, match="own file"):
        e.restore(e.store.path)
    with pytest.raises(InvalidInput, match="exists already"):
        e.backup(path)
    assert contents(e) == ["The logo is teal"]


def test_an_older_gzipped_backup_is_migrated(keyword_engram, tmp_path):
    with closing(sqlite3.connect(old := tmp_path / "old.db")) as db:
        db.executescript("PRAGMA page_size = 8192;" + "\n".join(it.read_text() for it in store.migrations()[:11]))
        db.executescript(f"PRAGMA application_id = {store.APPLICATION_ID}; PRAGMA user_version = 11")
        db.executescript("INSERT INTO projects (name) VALUES ('attic')")
    (packed := tmp_path / "old.db.gz").write_bytes(gzip.compress(old.read_bytes()))
    keyword_engram.restore(packed)
    keyword_engram.remember("The logo is teal", project="attic")
    assert sql(keyword_engram.store.path, "SELECT id, name FROM projects") == [(1, "attic")]


@pytest.mark.parametrize("start", [0, 8192 * 3])
def test_a_damaged_store_can_be_restored(monkeypatch, start):
    monkeypatch.setenv("ENGRAM_EMBEDDING_MODEL", "none")
    with Engram() as e:
        e.remember("The logo is teal")
        backup, path = e.backup().path, e.store.path
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\7" * 8192 * 3)
    found = run("validate")
    assert found.returncode == 1 and "engram restore FILE" in found.stdout
    assert "1 memory" in run("restore", backup).stdout
    with Engram() as e:
        assert e.validate().ok and contents(e) == ["The logo is teal"]


@pytest.fixture
def filled(engram, tmp_path):
    lines = [said("We decided to use Redis for the cache."), said("I'll send the invoice report to Dana by Friday.")]
    engram.sync(write_lines(tmp_path / "talk.jsonl", [*lines, said("The shop uses Kafka and Docker.")]))
    engram.dream()
    engram.remember("The kennel uses Django for poodles", title="Kennel", tags=["dogs"], context="in May")
    engram.entities_rename("Kafka", "Apache Kafka")
    return engram


def faults(result):
    return [check.part for check in result.checks if check.state != "ok"]


def test_each_fault_is_found_and_repaired(filled):
    def seen():
        hits = filled.recall("kennel poodles redis cache", limit=20).hits
        return {hit.text for hit in hits if hit.kind != "entity"}, filled.stats().entities, filled.stats().relationships

    before = seen()
    assert faults(filled.validate()) == []
    for part, statement in (
        ("text index", "INSERT INTO chunk_words (rowid, words) VALUES (99, 'ghost')"),
        ("text index", "DELETE FROM chunk_words_data WHERE id > 10"),
        ("references", "INSERT INTO memory_support VALUES (77, 0, 'abc')"),
        ("chunks", "UPDATE chunks SET hidden = 1 WHERE text LIKE '%poodles%'"),
        ("chunks", "DELETE FROM chunks WHERE id = 1"),
        ("chunks", "DELETE FROM chunks WHERE id = (SELECT max(id) FROM chunks)"),
        ("vectors", "DELETE FROM embeddings WHERE id = 2"),
        ("write gate", "DELETE FROM memory_keys"),
        ("write gate", "DELETE FROM commitment_words"),
        ("graph", "DELETE FROM mentions WHERE entity = (SELECT max(entity) FROM mentions)"),
        ("graph", "UPDATE edges SET weight = weight + 1"),
    ):
        sql(filled.store.path, statement)
        for _ in range(2):  # Looking changes nothing.
            assert part in faults(filled.validate()), statement
        assert faults(filled.validate(repair=True)) == faults(filled.validate()) == [], statement
        filled.index.embed_pending()
        assert seen() == before, statement
    assert "Apache Kafka" in repr(filled.entities())


def test_the_command_fails_on_a_fault_and_says_how_to_mend_it(keyword_engram):
    keyword_engram.remember("The logo is teal")
    sql(
        keyword_engram.store.path,
        "DELETE FROM memory_keys",
        "INSERT INTO migrated_sources VALUES (1, '/x', 'default', NULL, 0)",
    )
    done = run("validate")
    assert done.returncode == 1 and "validate --repair" in done.stdout and "engram migrate /x" in done.stdout


def test_missing_event_times_come_from_the_sources(keyword_engram, tmp_path):
    e, never = keyword_engram, "1970-01-01T00:00:00Z"
    lines = [
        said("Good morning", time="2026-03-02T10:00:00Z"),
        said("We decided to use Redis for the cache.", time=never),
        said("I'll send the invoice report to Dana by Friday.", time=never),
        said("Nobody knows when this was.", time=never, conversation="lost"),
    ]
    e.sync(write_lines(tmp_path / "talk.jsonl", lines))
    e.dream()
    assert faults(e.validate()) == ["event times"] and e.validate().ok
    done = e.backfill_event_ts()
    assert (done.messages, done.memories, done.commitments, done.unknown) == (2, 1, 1, 1)
    assert {str(hit.time.date()) for hit in e.recall("redis cache").hits if hit.kind != "entity"} == {"2026-03-02"}
    assert str(e.commitments().commitments[0].due.date()) == "2026-03-06"
    assert faults(e.validate()) == [] and e.backfill_event_ts().messages == 0


@pytest.mark.parametrize("command", ["export", "backup"])
@pytest.mark.parametrize(
    ("name", "cause"), [("-", "standard output"), ("new/", "no folder"), ("all.zip", ".zip files")]
)
def test_a_name_that_promises_something_else_is_refused(keyword_engram, tmp_path, monkeypatch, command, name, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EngramError, match=cause):
        getattr(keyword_engram, command)(name)
    assert not (tmp_path / name).exists()
