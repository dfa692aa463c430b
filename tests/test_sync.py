"""Sync is incremental and idempotent, and reads on past what is broken."""

import gc
import json
import os
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram import Engram
from engram.core import chunking
from engram.core.errors import NotFound
from tests.history import found, messages, turns
from tests.support import ClaudeSession, said, write_lines

SECRET = "q8Zr2Lw9Xk4Vb7Nc1Md6Hs3Jf5Gt0PyQa8Ue2Ri4"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "chat.jsonl"


def test_a_grown_file_adds_only_its_new_lines(keyword_engram, file):
    write_lines(file, [said("one"), said("two"), "broken"])
    assert keyword_engram.sync(file).problems
    write_lines(file, [said("we chose port 8443")], "a")
    grown, again = keyword_engram.sync(file), keyword_engram.sync(file)
    assert (grown.messages, grown.problems, again.messages, again.files) == (1, [], 0, {})
    assert found(keyword_engram, "8443")[0] == "we chose port 8443"


def test_a_half_written_line_waits(keyword_engram, file):
    whole = write_lines(file, [said("one"), said("two")]).read_bytes()
    for length, added in (10, 0), (len(whole) - 9, 1), (len(whole), 1):
        file.write_bytes(whole[:length])
        synced = keyword_engram.sync(file)
        assert (synced.messages, synced.problems) == (added, [])


def test_a_rewritten_file_makes_no_duplicates_and_loses_nothing(keyword_engram, file):
    for texts in ["one", "two"], ["zero", "one", "two"], ["two"], ["six"]:
        keyword_engram.sync(write_lines(file, map(said, texts)))
    assert [words for _, words in turns(keyword_engram)] == ["one", "two", "zero", "six"]


def test_resumed_and_forked_sessions_store_shared_history_once(keyword_engram, tmp_path):
    original = ClaudeSession().user("Shared").tool("Bash", "ok", command="ls")
    for name in "resumed", "forked":
        copy = ClaudeSession(name)
        copy.records = [record | {"sessionId": name} for record in original.records * 2]
        copy.user(name).write(tmp_path / "claude")
        original.write(tmp_path / "claude")
        keyword_engram.sync()
    assert [words for _, words in turns(keyword_engram)] == ["Shared", "Bash ls\n→ ok", "resumed", "forked"]


@pytest.mark.parametrize("together", [False, True])
def test_an_edited_copy_adds_to_the_original_and_an_edit_in_place_corrects_it(keyword_engram, tmp_path, together):
    folder = tmp_path / "claude"
    ClaudeSession().user("Original").write(folder / "a")
    if not together:
        keyword_engram.sync()
    for copy in "b", "c":
        ClaudeSession().user("Edited").write(folder / copy)
        keyword_engram.sync()
    assert turns(keyword_engram) == [("user", "Original"), ("user", "Edited")]
    keyword_engram.sync(ClaudeSession().user("Corrected").write(folder / "a"))
    assert turns(keyword_engram) == [("user", "Corrected"), ("user", "Edited")]


def test_a_deleted_transcript_can_still_be_shown(keyword_engram, tmp_path):
    path = ClaudeSession().user("Use port 8443").write(tmp_path / "claude")
    keyword_engram.sync()
    path.unlink()
    keyword_engram.sync()
    assert found(keyword_engram, "8443") == ["Use port 8443"]
    assert keyword_engram.show(path=path).messages[0].text == "Use port 8443"


def test_a_result_joins_a_call_that_an_earlier_sync_stored(keyword_engram, file):
    call, result = ClaudeSession().tool("Bash", "KeyError: sku", failed=True, command="pytest").records
    keyword_engram.sync(write_lines(file, [call]))
    keyword_engram.sync(write_lines(file, [result], "a"))
    assert found(keyword_engram, "pytest") == found(keyword_engram, "sku") == ["Bash pytest\n→ KeyError: sku"]


def varied_transcript():
    aside = {"isSidechain": True, "agentId": "a"}
    session = ClaudeSession().user("Warmup", **aside).assistant("Ready", **aside).assistant("Still ready", **aside)
    session.user("Mend the café's 設定").tool("Bash", "error: no", failed=True, command="make")
    session.tool("Bash", "", failed=True, command="false").tool("Read", "  1→x = 1", file_path="/a.py")
    session.tool("Edit", "The user doesn't want to go on; the user said: no", failed=True, file_path="/a.py")
    session.tool("Edit", "The file /a.py has been updated", file_path="/a.py").assistant("Draft")
    session.assistant("Done", uuid=session.records[-1]["uuid"])
    return b"".join(json.dumps(it, ensure_ascii=False).encode() + b"\n" for it in session.records)


@cache
def stored_after(content, cuts):
    with tempfile.TemporaryDirectory() as folder, Engram(folder) as engram:
        path = Path(folder) / "s.jsonl"
        for cut in [*sorted(cuts), len(content)]:
            path.write_bytes(content[:cut])
            engram.sync(path, embed=False)
        with engram.store.read() as db:
            rest = [
                sorted(db.execute(sql))
                for sql in ("SELECT * FROM touched_files", "SELECT kind, text FROM chunks WHERE text != ''")
            ]
        return messages(engram), engram.recent(), rest


VARIED = varied_transcript()
LINE_ENDS = [at + 1 for at, byte in enumerate(VARIED) if byte == ord("\n")]


@settings(max_examples=15)
@given(st.sets(st.integers(0, len(VARIED)) | st.sampled_from(LINE_ENDS), max_size=6) | st.just(LINE_ENDS))
def test_any_way_of_appending_gives_the_same_store(cuts):
    assert stored_after(VARIED, tuple(cuts)) == stored_after(VARIED, ())


def test_an_interrupted_read_goes_on_without_duplicates(file):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    write_lines(file, [said(f"message {number}") for number in range(8000)])
    with Engram(progress=interrupt) as engram, pytest.raises(KeyboardInterrupt):
        engram.sync(file, embed=False)
    with Engram() as engram:
        assert 0 < engram.sync(file, embed=False).messages < 8000
        assert engram.stats().messages == 8000


def test_interrupted_embedding_did_the_newest_and_resumes(file):
    def interrupt(stage, done, total):
        if stage == "Embedding" and done:
            raise KeyboardInterrupt

    write_lines(file, [said("my puppy", time="2026-04-01"), *(said("ok", id=number) for number in range(140))])
    with Engram(progress=interrupt) as engram, pytest.raises(KeyboardInterrupt):
        engram.sync(file)
    with Engram() as engram:
        left = engram.stats().unembedded
        assert 0 < left < 141
        assert found(engram, "dog")[0] == "my puppy"
        resumed = engram.sync(file)
        assert (resumed.embedded, resumed.unembedded) == (left, 0)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{not json", "not JSON"),
        (b'{"text": "caf\xe9"}', "UTF-8"),
        (b"[" * 100_000, "nested"),
        (json.dumps(said("x", role="robot")).encode(), "role"),
        (json.dumps(said("x", time="01/02/2026")).encode(), "ISO 8601"),
        (b'{"conversation": "c", "role": "user", "text": "x"}', "time"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_line_is_reported_and_the_rest_read(keyword_engram, file, line, cause):
    file.write_bytes(b"\n".join([json.dumps(said("one")).encode(), line, json.dumps(said("two")).encode(), b""]))
    synced = keyword_engram.sync(file)
    assert [(it.path, it.line) for it in synced.problems] == [(str(file), 2)]
    assert cause in synced.problems[0].message
    assert synced.messages == 2


def test_problems_of_one_file_are_bounded(keyword_engram, file):
    write_lines(file, [said("x", role="robot")] * 1000 + [said("fine")])
    synced = keyword_engram.sync(file)
    assert (len(synced.problems), synced.messages) == (101, 1)


def test_a_line_that_can_be_mended_is_read_after_many_broken_ones(keyword_engram, file):
    lines = [
        json.dumps(said("one")),
        *["{broken"] * 200,
        json.dumps(said("cut \ud83d")),
        f"\ufeff{json.dumps(said('two'))}",
    ]
    file.write_text("\n".join([*lines, ""]), "utf-8")
    synced = keyword_engram.sync(file)
    assert (len(synced.problems), synced.messages) == (101, 3)


def test_files_that_cant_be_read_are_reported_and_the_rest_read(keyword_engram, tmp_path):
    folder = write_lines(tmp_path / "in" / "good.jsonl", [said("one")]).parent
    write_lines(folder / "other.jsonl", [{"price": 1}])
    (folder / "gone.jsonl").symlink_to(folder / "nowhere")
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "empty.jsonl").touch()
    synced = keyword_engram.sync(folder)
    assert {Path(it.path).stem for it in synced.problems} == {"other", "gone", "pipe"}
    assert synced.messages == 1
    with pytest.raises(NotFound):
        keyword_engram.sync(folder / "missing")


def test_a_plain_transcript_as_windows_saves_it(keyword_engram, file):
    line = {"Conversation": 1, "Role": "User", "Text": "\x1b[32mHi\x1b[0m", "Time": "2026-03-02 11:00+01:00"}
    file.write_text(json.dumps(line | {"id": 7, "speaker": "Ada", "project": "shop"}) + "\r\n\r\n", "utf-8-sig")
    assert not keyword_engram.sync(file).problems
    (it,) = messages(keyword_engram)
    assert (it.text, it.role, it.time.hour, it.message_id, it.speaker, it.project) == (
        "Hi",
        "user",
        10,
        "7",
        "Ada",
        "shop",
    )


def test_recalled_text_in_a_plain_transcript_is_not_captured(keyword_engram, file):
    keyword_engram.sync(write_lines(file, [said("<engram_memory>We use tabs</engram_memory>\nok thanks")]))
    assert turns(keyword_engram) == [("user", "ok thanks")]


@pytest.mark.parametrize("pattern", ["secret-app", "SECRET-*", "/home/dev/secret-app", "/home/dev/secret-app/"])
def test_an_excluded_project_is_read_only_once_it_is_let_in(keyword_engram, tmp_path, pattern):
    ClaudeSession("a", "/home/dev/secret-app/web").user("Hidden").write(tmp_path / "claude")
    ClaudeSession("b", "/home/dev/shop").user("Open").write(tmp_path / "claude")
    keyword_engram.config_set("exclude_projects", pattern)
    assert keyword_engram.sync().excluded == 1
    assert turns(keyword_engram) == [("user", "Open")]
    keyword_engram.config_unset("exclude_projects")
    assert keyword_engram.sync().messages == 1


def test_secrets_reach_no_file_of_the_data_folder(keyword_engram, tmp_path):
    leak = f"export API_TOKEN={SECRET}"
    session = ClaudeSession().user(leak).assistant(f"<private>{SECRET}</private>").tool("Bash", leak, command=leak)
    session.tool("Bash", "\0".join(leak), command="cat utf16.env")
    session.records.append({"type": "ai-title", "sessionId": "s1", "aiTitle": leak})
    keyword_engram.sync(session.write(tmp_path))
    keyword_engram.remember(f"Deploys need {leak}")
    contents = [path.read_bytes().lower() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert any(b"api_token" in content for content in contents)
    assert not any(SECRET[-14:-2].lower().encode() in content for content in contents)


FILLER = "an ordinary line\n"


@pytest.mark.parametrize(
    "output",
    [
        FILLER * 900 + "<private>\n" + f"{SECRET}\n" * 900 + "</private>",
        FILLER * 900 + "<PRIVATE>\n" + f"{SECRET}\n" * 900,
        FILLER * 900 + "-----BEGIN RSA PRIVATE KEY-----\n" + f"{SECRET}\n" * 90,
        FILLER * 900 + f"password: |\n  {SECRET * 90}\nend",
        FILLER * 900 + f"API_TOKEN={SECRET * 90}",
    ],
    ids=["private", "unclosed", "key", "label above", "long value"],
)
def test_clipping_exposes_no_secret_that_began_in_the_dropped_middle(keyword_engram, tmp_path, output):
    keyword_engram.sync(ClaudeSession().tool("Bash", output, command="cat a").write(tmp_path))
    ((_, words),) = turns(keyword_engram)
    assert "[REDACTED]" in words and SECRET[:8] not in words


@pytest.mark.parametrize("opening", ["password: |", "<private>", "-----BEGIN RSA PRIVATE KEY-----"])
def test_of_a_file_that_was_read_only_the_opening_is_kept_and_redacted(keyword_engram, tmp_path, opening):
    lines = ["# deploy settings", opening, *[f"  {SECRET}"] * 90, "the last line"]
    listing = "".join(f"{number}\t{line}\n" for number, line in enumerate(lines, 1))
    keyword_engram.sync(ClaudeSession().tool("Read", listing, file_path="/a").write(tmp_path))
    ((_, words),) = turns(keyword_engram)
    assert words.startswith("Read /a\n→ # deploy settings") and "[REDACTED]" in words
    assert SECRET[:8] not in words and "last line" not in words


def test_clipping_never_cuts_a_secret_in_half(keyword_engram, tmp_path):
    session = ClaudeSession()
    for shift in range(0, 900, 13):
        padding = ("word\n" * 200)[:shift]
        session.tool("Bash", f"{padding} API_TOKEN={SECRET}\n{FILLER * 200}API_TOKEN={SECRET} {padding}", command="env")
    keyword_engram.sync(session.write(tmp_path))
    assert not [words for _, words in turns(keyword_engram) if SECRET[:4] in words or SECRET[-4:] in words]


@given(
    st.lists(st.sampled_from(["word", " ", "\n", "\n\n", "\n```\n", ". ", "設定。", "x" * 50])).map("".join),
    st.sampled_from(["adaptive", "fixed"]),
    st.integers(10, 80),
)
def test_chunks_are_the_whole_text_in_bounded_pieces(text, strategy, size):
    pieces = chunking.split(text, strategy, size)
    assert "".join(pieces) == text
    assert all(len(piece) <= size for piece in pieces) and all(len(piece) >= size // 2 for piece in pieces[:-1])


def test_adaptive_chunks_end_with_paragraphs():
    paragraph = "A sentence here. " * 40 + "\n\n"
    assert chunking.split(paragraph * 3) == [paragraph] * 3
    assert len(chunking.split(paragraph * 3, "fixed")[0]) > len(paragraph)


@pytest.mark.parametrize("threshold", [700, 0, 80_000])
def test_it_leaves_the_garbage_collector_as_the_program_had_set_it(keyword_engram, tmp_path, threshold):
    before = gc.get_threshold()
    gc.set_threshold(threshold)
    try:
        keyword_engram.sync(write_lines(tmp_path / "h.jsonl", [said("Use Redis for the cache.")]))
        assert gc.get_threshold()[0] == threshold
    finally:
        gc.set_threshold(*before)
