"""What earlier rules missed is redacted at the next sync, also where the transcript is gone."""

from contextlib import contextmanager

import pytest

from engram.core import redaction
from engram.core.secrets import patterns
from tests.support import ClaudeSession, write_lines
from tests.test_forgetting import files_holding
from tests.work_history import Claude, Repository

SECRET = "q8Zr2Lw9Xk4Vb7Nc1Md6Hs3J"


@pytest.fixture
def earlier_rules(monkeypatch):
    @contextmanager
    def in_force():
        with monkeypatch.context() as patch:
            patch.setattr(patterns, "find_secrets", lambda _: [])
            patch.setattr(patterns, "has_a_word_for_secret", lambda _: False)
            patch.setattr(redaction, "VERSION", 0)
            yield

    return in_force


@pytest.fixture
def store_a_conversation(keyword_engram, tmp_path):
    def store():
        it = Claude(Repository(tmp_path / "shop"), "a").user(f"The staging password is {SECRET}, log in there.")
        it.run("printenv DB_PASSWORD", SECRET).run(f"mysql -p{SECRET} shop", "Welcome")
        it.assistant(f"I'll rotate the password {SECRET} of the staging database tomorrow.")
        it.save(tmp_path / "transcripts")
        keyword_engram.sync(tmp_path / "transcripts")
        return keyword_engram.recall("staging").hits[0].conversation

    return store


def sync_something_else(engram, tmp_path):
    engram.sync(write_lines(tmp_path / "other.jsonl", ClaudeSession("b").user("Hello there").records))


def test_no_file_keeps_it(keyword_engram, tmp_path, earlier_rules, store_a_conversation):
    keyword_engram.config_set("vault_path", "vault")
    with earlier_rules():
        store_a_conversation()
        memory = keyword_engram.remember(f"The token for the ledger is {SECRET} since March.").id
        keyword_engram.remember("The ledger is slow.", tags=[f"token={SECRET}"], topic_key=f"token={SECRET}")
        edited = keyword_engram.remember(f"The password for the queue is {SECRET} for now.").id
        keyword_engram.memories_update(edited, content="The queue has no password.")
        keyword_engram.dream()
        keyword_engram.vault_sync()
    assert files_holding(keyword_engram, SECRET) and keyword_engram.commitments().commitments
    sync_something_else(keyword_engram, tmp_path)
    assert files_holding(keyword_engram, SECRET) == []
    assert not [it for it in keyword_engram.data_dir.rglob("*") if SECRET in it.name]
    hits = {it.id: it.text for it in keyword_engram.recall("ledger token, staging password, mysql").hits}
    assert hits[memory] == "The token for the ledger is [REDACTED] since March."
    assert {"The staging password is [REDACTED], log in there.", "Bash mysql -p[REDACTED] shop\n→ Welcome"} <= {
        *hits.values()
    }
    assert keyword_engram.validate().ok


def test_nor_does_it_come_back_from_the_trash(keyword_engram, tmp_path, earlier_rules, store_a_conversation):
    with earlier_rules():
        keyword_engram.forget(conversation := store_a_conversation())
    sync_something_else(keyword_engram, tmp_path)
    keyword_engram.restore(conversation)
    sync_something_else(keyword_engram, tmp_path)
    assert files_holding(keyword_engram, SECRET) == []


def test_a_memory_loses_what_only_its_source_showed_to_be_secret(keyword_engram, tmp_path, earlier_rules):
    said = f"I rotated the staging password. From now on, always use {SECRET} for the ledger."
    with earlier_rules():
        keyword_engram.sync(write_lines(tmp_path / "old.jsonl", ClaudeSession().user(said).records))
        keyword_engram.dream()
    sync_something_else(keyword_engram, tmp_path)
    assert [it.content for it in keyword_engram.memories_list().memories] == ["Always use [REDACTED] for the ledger."]
    assert files_holding(keyword_engram, SECRET) == []
    assert keyword_engram.dream_undo().undone and not keyword_engram.memories_list().memories
