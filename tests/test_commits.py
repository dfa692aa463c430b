"""A sync links git's commits to conversations, and notes what has merged."""

import shutil
import subprocess
import time
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram.episodic.work import commits, git, merges, repository
from tests.repositories import Repository

ROUNDING = "def total_tax(lines):\n    return round(sum(line.tax for line in lines), 2)\n"
REQUEST = "Round the tax once for each invoice"


@pytest.fixture
def shop(tmp_path):
    return Repository(tmp_path / "shop")


@pytest.fixture
def sync(keyword_engram, tmp_path):
    def run(*conversations):
        (tmp_path / "transcripts").mkdir(exist_ok=True)
        for it in conversations:
            it.write(tmp_path / "transcripts")
        keyword_engram.sync(tmp_path / "transcripts")
        return linked(keyword_engram)

    return run


def rows(db, name=None):
    return [row for (row,) in db.execute("SELECT id FROM conversations WHERE host_id = coalesce(?, host_id)", (name,))]


def linked(engram, name=None):
    with engram.store.read() as db:
        return commits.of_conversations(db, rows(db, name))


def state(engram, kind, name):
    with engram.store.read() as db:
        merge = merges.find(db, rows(db), kind, name)
    return merge and merge.state


def on_a_branch(shop):
    shop.git("switch", "-c", "tax")
    return shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING).commit("Round the tax for the whole invoice")


def squash(shop, message):
    shop.git("switch", "main")
    shop.git("merge", "--squash", "tax")
    shop.git("branch", "-D", "tax")
    return shop.commit(message, "2026-03-05T09:00")


@pytest.mark.parametrize("synced_before", [False, True])
def test_a_commit_made_by_hand_finds_its_conversation(keyword_engram, shop, sync, synced_before):
    other = shop.conversation("s0", "Try another way", "2026-03-01")
    other.tool("Write", file_path=f"{shop.path}/tax.py", content="TAX = 'abandoned'\n")
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING)
    assert not synced_before or sync(other, talk) == []
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    commit = shop.commit(
        f"Round once\n\nFound with {token}.\n\nChange-Id: I12\nSigned-off-by: A <a@b.c>", "2026-03-04T09:00"
    )
    (found,) = sync(other, talk)
    assert (found.hash, found.message) == (commit, "Round once\n\nFound with [REDACTED].")
    assert linked(keyword_engram, "s0") == []


def test_a_later_commit_that_adds_the_same_line_is_other_work(shop, sync):
    talk = shop.conversation("s1", REQUEST).edit("tax.py", "    return None\n").commit("Give up early")
    sync(talk)
    shop.write("tax.py", "def other():\n    return None\n", "a")
    shop.commit("Something else", "2026-03-04T09:00")
    assert [it.hash for it in sync()] == [talk.hash]


@pytest.mark.parametrize("synced_before", [False, True])
def test_a_squashed_branch_has_merged(keyword_engram, shop, sync, synced_before):
    talk = on_a_branch(shop).pull_request(12, "Round once")
    asked = ("branch", "tax"), ("commit", talk.hash[:7]), ("pull_request", 12)
    if synced_before:
        assert sync(talk)[0].pull_request == 12
        assert [state(keyword_engram, *it) for it in asked] == [None] * 3
    squashed = squash(shop, "Round once (#12)")
    assert [(it.hash, it.merged_as) for it in sync(talk)] == [(talk.hash, squashed), (squashed, None)]
    assert [state(keyword_engram, *it) for it in asked] == ["merged"] * 3


def test_a_squash_is_known_by_its_lines_or_by_its_subjects(keyword_engram, shop, sync):
    first = on_a_branch(shop)
    shop.write("rates.csv", "7,19\n")
    second = shop.conversation("s2", "Generate the rates", "2026-03-03").commit(
        "Generate the table of rates", quiet=True
    )
    squashed = squash(shop, "Taxes\n\n* Generate the table of rates")
    sync(first, second)
    assert linked(keyword_engram, "s1")[-1].hash == linked(keyword_engram, "s2")[-1].hash == squashed


def test_a_rebased_commit_finds_its_conversation(keyword_engram, shop, sync):
    shop.git("switch", "-c", "tax")
    shop.write("rates.csv", "7,19\n")
    talk = shop.conversation("s1", "Generate the rates").commit("Rates")
    shop.git("switch", "main")
    shop.commit("Elsewhere", "2026-03-03T09:00")
    shop.git("rebase", "main", "tax")
    shop.git("switch", "main")
    shop.git("merge", "tax")
    assert sync(talk)[-1].hash == shop.git("rev-parse", "HEAD") != talk.hash
    assert state(keyword_engram, "commit", talk.hash) == "merged"


def test_a_merge_gives_its_pull_request_and_later_work_opens_the_branch_again(keyword_engram, shop, sync):
    sync(on_a_branch(shop))
    shop.git("switch", "main")
    shop.git("merge", "--no-ff", "tax", "-m", "Merge pull request #7 from acme/tax", at="2026-03-03T09:00")
    assert [it.pull_request for it in sync()] == [7]
    assert state(keyword_engram, "branch", "tax") == "merged"
    shop.git("switch", "tax")
    sync(shop.conversation("s2", "Now the refunds too", "2026-03-04").edit("refund.py", "REFUND_DAYS = 30\n"))
    assert (state(keyword_engram, "branch", "tax"), state(keyword_engram, "pull_request", 7)) == (None, "merged")


def test_a_revert_and_its_revert(keyword_engram, shop, sync):
    talk = on_a_branch(shop)
    squash(shop, "Round once (#12)")
    for expected in "reverted", "merged":
        shop.git("revert", "--no-edit", "HEAD", at=f"2026-03-0{7 + (expected == 'merged')}T09:00")
        sync(talk)
        assert state(keyword_engram, "branch", "tax") == state(keyword_engram, "pull_request", 12) == expected


def test_an_idle_sync_runs_no_git(shop, sync, monkeypatch):
    sync(on_a_branch(shop))
    monkeypatch.setattr(subprocess, "Popen", None)
    assert len(sync()) == 1


def test_forgetting_takes_the_commits_and_restoring_brings_them_back(keyword_engram, shop, sync):
    sync(on_a_branch(shop))
    forgotten = keyword_engram.forget(conversation=keyword_engram.recent().conversations[0].id)
    squash(shop, "Round once (#12)")
    assert sync() == []
    keyword_engram.restore(forgotten.id)
    assert [it.pull_request for it in sync()] == [12, 12]


def test_a_hard_delete_reaches_the_message_that_git_gave_and_its_later_copies(keyword_engram, shop, sync):
    fact = "The Quokka ledger runs on port 5433."
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING)
    shop.git("switch", "-c", "tax")
    shop.commit(f"Round once\n\n{fact}", "2026-03-03T09:00")
    assert fact in sync(talk)[0].message
    keyword_engram.forget(keyword_engram.remember(fact, project="shop").id, hard=True)
    squash(shop, f"Round once (#12)\n\n{fact}")
    assert [it.message for it in sync()] == ["Round once\n\n[forgotten]", ""]
    assert not any(b"Quokka" in it.read_bytes() for it in keyword_engram.data_dir.rglob("*") if it.is_file())


def gone(shop, _):
    shutil.rmtree(shop.path)


def broken(shop, _):
    for file in (shop.path / ".git/objects").glob("??/*"):
        file.unlink()
        file.write_bytes(b"rubbish")


def misconfigured(shop, _):
    shop.write(".git/config", "[[[")


def without_git(_, monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.mark.parametrize("damage", [gone, broken, misconfigured, without_git])
def test_without_git_s_answers_the_transcript_s_commit_is_left(shop, sync, monkeypatch, damage):
    talk = on_a_branch(shop)
    squash(shop, "Round once (#12)")
    damage(shop, monkeypatch)
    (found,) = sync(talk)
    assert (found.hash, found.message, found.merged) == (talk.hash[:7], "Round the tax for the whole invoice", None)


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_is_read_and_nothing_is_fetched(shop, sync, tmp_path, option):
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING).commit("Round the tax")
    shop.write("tax.py", "RATE = 19\n")
    shop.commit("Replace it", "2026-03-03T09:00")
    shop.git("config", "uploadpack.allowFilter", "true")
    (shop.path / ".git").rename(origin := tmp_path / "origin.git")
    shutil.rmtree(shop.path)
    subprocess.run(["git", "clone", "-q", option, origin.as_uri(), shop.path], check=True)
    before = {it: it.stat().st_mtime_ns for it in (shop.path / ".git").rglob("*")}
    assert [(it.subject, bool(it.merged)) for it in sync(talk)] == [("Round the tax", option != "--depth=1")]
    assert before == {it: it.stat().st_mtime_ns for it in (shop.path / ".git").rglob("*")}


def test_of_a_huge_history_the_latest_commits_are_read(shop, sync, monkeypatch):
    monkeypatch.setattr("engram.episodic.work.repository._MOST_COMMITS", 1)
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING)
    shop.commit("Early", "2026-03-03T09:00")
    talk.edit("refund.py", "REFUND_DAYS = 30\n")
    shop.commit("Late", "2026-03-04T09:00")
    assert [it.message for it in sync(talk)] == ["Late"]


@pytest.mark.parametrize("script", ["sleep 60", "yes"])
def test_a_git_that_hangs_or_never_ends_is_stopped(tmp_path, monkeypatch, script):
    (tmp_path / "git").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    start = time.monotonic()
    assert len(git.run(tmp_path, "log", seconds=0.2)) <= 64_000_000
    assert time.monotonic() - start < 10


_TEXTS = st.lists(st.sampled_from(["a\n", "ab\n", "b\n", "\n", "a"]), max_size=8).map("".join)


@settings(max_examples=15)
@given(st.lists(_TEXTS, min_size=2, max_size=5, unique=True))
def test_a_commit_adds_the_lines_that_its_file_has_more_often_than_before(tmp_path_factory, versions):
    shop, hashes = Repository(tmp_path_factory.mktemp("lines") / "shop"), []
    for text in versions:
        shop.write("notes.txt", text)
        hashes.append(shop.commit("Change the notes", "2026-03-02T10:00"))
    found = repository.added_lines(shop.path, list(repository.changed_files(shop.path, hashes)))
    counts = [Counter(text.splitlines()) for text in ["", *versions]]
    expected = {commit: set(after - before) for commit, (before, after) in zip(hashes, pairwise(counts), strict=True)}
    assert {file.commit: set(lines) for file, lines in found} == expected
