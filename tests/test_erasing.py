"""A hard delete takes a fact with its echoes and nothing else, and what no longer holds isn't repeated unasked."""

import os
import pty
import subprocess
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram.episodic import passages
from engram.interfaces.mcp.views import text as as_mcp
from engram.vault import sync as vault_sync
from tests.support import ENGRAM, ClaudeSession, run, said, write_lines
from tests.test_forgetting import conversation_with, extracted, files_holding, tables

FACT = "The Zorblatt deal closes in March"
PORT = "The staging database listens on port 5433"


@pytest.fixture
def engram(keyword_engram):
    return keyword_engram


def texts(engram):
    with engram.store.read() as db:
        return [text for (text,) in db.execute("SELECT text FROM messages ORDER BY id")]


def talk(engram, tmp_path, *turns, conversation="c1", project="shop", **options):
    """The user and the assistant take turns."""
    about = {"conversation": conversation, "project": project}
    lines = [said(text, role=("user", "assistant")[at % 2], **about) for at, text in enumerate(turns)]
    engram.sync(write_lines(tmp_path / f"{conversation}.jsonl", lines), **options)


def learn(engram, how, content, source):
    if how == "extracted":
        return extracted(engram, content, source, project="shop")
    return engram.remember(content, project="shop").id


@pytest.mark.parametrize("how", ["extracted", "on purpose"])
def test_a_fact_goes_with_all_its_echoes_and_stays_gone(engram, tmp_path, how):
    first = (
        ClaudeSession("s1")
        .user("Remember that the Zorblatt deal closes in March. The release closes on Monday.")
        .assistant("Noted: the Zorblatt deal closes in March. The release closes on Monday, too.")
        .tool("Write", "ok", file_path="/home/dev/shop/zorblatt.md", content="# Dates\nZorblatt: closing in March")
        .assistant("I'll remind you about Zorblatt tomorrow.")
    )
    first.records.append({"type": "summary", "summary": "Zorblatt timeline planning", "leafUuid": "s1-0"})
    later = (
        ClaudeSession("s2", day="2026-03-09")
        .user("As you know, Zorblatt should be signed in March, and the ferns need water.")
        .tool("Bash", "ok", command="git commit -m 'Plan ahead\n\nWe wait, since the Zorblatt\ndeal closes in March.'")
    )
    for session in first, later:
        engram.sync(session.write(tmp_path / "shop"))
    engram.commitments_extract()
    engram.summarize(conversation_with(engram, "release Monday"), "Zorblatt closes in March. The release is on track.")
    memory = learn(engram, how, FACT, "Remember release Monday")
    engram.extract()
    assert engram.commitments().commitments and "Zorblatt" in str(engram.entities())

    result = engram.forget(memory, hard=True)

    assert sorted(Path(it).name for it in result.transcripts) == ["s1.jsonl", "s2.jsonl"]
    assert "zorblatt" not in msgspec.json.encode(result).decode().lower()
    left = texts(engram)
    assert left[:2] == ["[forgotten] The release closes on Monday.", "[forgotten] The release closes on Monday, too."]
    assert "[forgotten], and the ferns need water." in left
    assert engram.summary(conversation_with(engram, "release Monday")).text.endswith("The release is on track.")
    for session in first, later:
        engram.sync(session.write(tmp_path / "copy"))
    engram.dream()
    assert texts(engram) == left
    assert files_holding(engram, "Zorblatt") == []


@pytest.mark.parametrize(
    ("fact", "echoes", "others"),
    [
        (
            FACT,
            ["Zorblatt closes in March.", "Is the Zorblatt deal still closing in March?"],
            ["The Acme deal closes in March.", "The Zorblatt deal is worth two million.", "The deal closes soon."],
        ),
        (
            PORT,
            ["Noted: port 5433.", "The staging database runs on port 5433."],
            ["The test database listens on port 5433.", "The staging database listens on port 6000.", "See PR 5433."],
        ),
        (
            "Always run the linter before a commit",
            ["You said to always run the linter before each commit."],
            ["Always run the tests before a commit.", "The linter is slow."],
        ),
        ("My salary is 185000 dollars", ["With your $185,000 salary, it is affordable."], ["The salary run is done."]),
        ("We use Redis for the cache", ["Redis is our cache."], ["Redis is used for sessions."]),
        ("Never push to main", ["I won't push to main."], ["git push origin main", "Push the fix to main."]),
        ("CI runs on Python 3.11", ["Our CI is running Python 3.11."], ["CI runs on Python 3.12."]),
        ("Сделка с Зорблатт закроется в марте", ["Итак, сделка с Зорблатт закроется в марте."], ["Релиз в марте."]),
        ("并购交易将在三月完成", ["好的，并购交易将在三月完成。"], ["发布将在周一完成。"]),
    ],
)
def test_elsewhere_only_the_same_fact_goes(engram, tmp_path, fact, echoes, others):
    for number, text in enumerate([*echoes, *others]):
        talk(engram, tmp_path, text, conversation=f"c{number}")
    engram.forget(engram.remember(fact, project="shop").id, hard=True, force=True)
    assert texts(engram) == ["[forgotten]"] * len(echoes) + others


@pytest.mark.parametrize(
    ("fact", "turns", "left"),
    [
        (
            "Marta is pregnant and goes on leave in June",
            [
                "Marta is pregnant and goes on leave in June. Tom leaves in July.",
                "Her leave is in June, and Tom's in July.",
            ],
            ["[forgotten] Tom leaves in July.", "[forgotten], and Tom's in July."],
        ),
        (
            "The staging DB is at db.staging.example.com",
            [
                "The staging DB is at db.staging.example.com.",
                "Staging is db.staging.example.com and prod is db.prod.example.com.",
            ],
            ["[forgotten]", "[forgotten] and prod is db.prod.example.com."],
        ),
        (
            "The wifi hint is zebrafish",
            ["The wifi hint is zebrafish. The printer is upstairs.", "Got it: zebrafish. The printer is upstairs."],
            ["[forgotten] The printer is upstairs."] * 2,
        ),
    ],
)
def test_a_reply_may_put_it_loosely_and_keeps_the_rest(engram, tmp_path, fact, turns, left):
    engram.ingest_turn("c1", 0, *turns, project="shop", timestamp="2026-03-02T10:00:00Z")
    engram.forget(engram.remember(fact, project="shop").id, hard=True)
    talk(engram, tmp_path, *turns)  # Its transcript turns up.
    assert texts(engram) == left


def test_one_answer_of_three_goes(engram, tmp_path):
    answers = [
        '"Which database should staging use?"="Postgres" user notes: as before',
        '"It holds orders. Which database should production use?"="Quokkazil. It is cheap"',
        '"Which database should the tests use?"="SQLite"',
    ]
    talk(engram, tmp_path, ", ".join(answers), "Production gets Quokkazil. The tests will use the SQLite database.")
    facts = "staging use? Postgres.", "production use? Quokkazil. It is cheap.", "the tests use? SQLite."
    ids = [extracted(engram, f"Which database should {it}", "holds orders", project="shop") for it in facts]

    assert engram.forget(ids[1], hard=True).memories == [ids[1]]

    engram.dream()
    assert texts(engram) == [
        f"{answers[0]}, [forgotten], {answers[2]}",
        "[forgotten] The tests will use the SQLite database.",
    ]
    assert {ids[0], ids[2]} <= {it.id for it in engram.memories_list().memories}
    engram.forget(ids[0], hard=True)
    assert texts(engram)[0] == f"[forgotten], [forgotten], {answers[2]}"


def test_an_answer_to_the_agent_s_form_goes_from_the_call_too(engram, tmp_path):
    chosen = {
        "Which database should the ledger use?": "Quokkazil",
        "Where should the nightly backups be stored?": "In cold storage",
        "How should the invoices be numbered?": "By year and month",
    }
    questions = [{"question": it, "options": [{"label": answer}, {"label": "Other"}]} for it, answer in chosen.items()]
    session = ClaudeSession("s1").user("Plan the ledger.").tool("AskUserQuestion", "Answered.", questions=questions)
    session.records[-1]["toolUseResult"] = {"questions": questions, "answers": chosen}
    engram.sync(session.assistant("Quokkazil it is. Backups go to cold storage.").write(tmp_path / "shop"))
    engram.extract()
    before = {it.content: it.id for it in engram.memories_list().memories}

    engram.forget(before.pop(next(it for it in before if "Quokkazil" in it)), hard=True)

    engram.sync(session.write(tmp_path / "copy"))
    engram.dream()
    assert len(before) == 2 and {it.content: it.id for it in engram.memories_list().memories} == before
    assert "By year and month" in engram.show(before.popitem()[1]).messages[0].text
    assert files_holding(engram) == []


def test_erasing_one_sentence_leaves_the_message_its_other_memories(engram, tmp_path):
    talk(engram, tmp_path, "Remember that the Zorblatt deal closes in March. Always run the linter before a commit.")
    engram.extract()
    before = {it.content: it.id for it in engram.memories_list().memories}
    engram.forget(before.pop(next(it for it in before if "Zorblatt" in it)), hard=True)
    engram.dream()
    assert before and {it.content: it.id for it in engram.memories_list().memories} == before


def test_another_memory_loses_only_the_fact(engram, tmp_path):
    engram.config_set("vault_path", str(tmp_path / "vault"))
    memory = engram.remember(FACT, project="shop").id
    notes = "Dana joins the sales team next week. The Zorblatt deal closes in March. Invoices go out in euros."
    other = engram.remember("Dana joins the sales team", project="shop").id
    engram.memories_update(other, content=notes)
    engram.vault_sync()

    engram.forget(memory, hard=True)

    assert engram.memories_get(other).memory.content == notes.replace(f"{FACT}.", "[forgotten]")
    assert files_holding(engram, "Zorblatt") == []
    assert not [it for it in (tmp_path / "vault").rglob("*") if it.is_file() and b"Zorblatt" in it.read_bytes()]


def test_it_keeps_to_its_scope_and_names_what_it_leaves(engram, tmp_path):
    talk(engram, tmp_path, f"{FACT}. Zorblatt has an office in Oslo.")
    talk(engram, tmp_path, f"{FACT}, I hear.", conversation="c2", scope="other")
    theirs = engram.remember(FACT, project="blog").id
    engram.remember(FACT, project="shop", scope="other")

    result = engram.forget(engram.remember(FACT, project="shop").id, hard=True)

    assert [(it.kind, it.text) for it in result.remaining] == [
        ("memory", FACT),
        ("message", "Zorblatt has an office in Oslo."),
    ]
    assert result.remaining[0].id == theirs
    assert texts(engram) == ["[forgotten] Zorblatt has an office in Oslo.", f"{FACT}, I hear."]
    assert len(engram.memories_list(scope="other").memories) == 1


@pytest.mark.parametrize("softly_first", [False, True])
def test_a_dry_run_quotes_what_would_go_and_changes_nothing(engram, tmp_path, softly_first):
    talk(engram, tmp_path, f"{FACT}. The release closes on Monday.", f"Noted: {FACT}.")
    memory = engram.remember(FACT, project="shop").id
    if softly_first:
        engram.forget(memory)
    before = tables(engram), engram.forgotten()

    preview = engram.forget(memory, hard=True, dry_run=True)

    assert (tables(engram), engram.forgotten()) == before
    assert not preview.id and not engram.purge().pending
    assert [it.text for it in preview.passages] == [FACT, f"{FACT}.", f"Noted: {FACT}."]
    assert f">Noted: {FACT}.</goes>" in as_mcp(preview)
    assert engram.forget(memory, hard=True).erased_passages == preview.erased_passages == 2


@pytest.mark.slow
def test_the_command_shows_the_passages_and_asks_at_a_terminal(engram, tmp_path):
    talk(engram, tmp_path, f"{FACT}.", f"Noted: {FACT}.")
    memory = engram.remember(FACT, project="shop").id

    def answering(answer):
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "wb", buffering=0) as keyboard:
            keyboard.write(answer)
            done = subprocess.run([ENGRAM, "forget", memory, "--hard"], stdin=theirs, capture_output=True, text=True)
        os.close(theirs)
        return done

    assert "Would be erased: 1 memory, 2 passages." in run("forget", memory, "--hard", "--dry-run").stdout
    refused = answering(b"n\n")
    assert refused.returncode == 1 and f"Noted: {FACT}." in refused.stderr
    assert texts(engram) == [f"{FACT}.", f"Noted: {FACT}."]
    assert answering(b"y\n").stdout.startswith("Erased: 1 memory, 2 passages.")
    assert files_holding(engram, "Zorblatt") == []


def test_with_no_terminal_the_command_prints_nothing_of_what_it_erases(engram, tmp_path):
    talk(engram, tmp_path, f"{FACT}.", f"Noted: {FACT}.")
    done = run("forget", engram.remember(FACT, project="shop").id, "--hard")
    assert done.stdout.startswith("Erased: 1 memory, 2 passages.") and "Zorblatt" not in done.stdout + done.stderr


def test_a_hard_delete_reads_the_vault_once(engram, tmp_path, monkeypatch):
    engram.config_set("vault_path", str(tmp_path / "vault"))
    memory = engram.remember(FACT, project="shop").id
    engram.vault_sync()
    scans, scan = [], vault_sync.sync
    monkeypatch.setattr(vault_sync, "sync", lambda run: scans.append(scan(run)))
    engram.forget(memory, hard=True)
    assert len(scans) == 1


def test_a_hard_delete_removes_the_page_that_a_killed_sync_was_writing(engram, tmp_path):
    engram.config_set("vault_path", str(tmp_path / "vault"))
    memory = engram.remember(FACT, project="shop").id
    engram.vault_sync()
    folder = next((tmp_path / "vault").rglob("*.md")).parent
    (half_written := folder / ".shop.md.0123abcd").write_text(f"- {FACT}")
    (users_own := folder / ".plan.md.swp").write_text("The user's own.")
    engram.forget(memory, hard=True)
    assert (half_written.exists(), users_own.exists()) == (False, True)


def unasked(engram, prompt):
    return engram.context(project="shop").text + engram.inject(prompt, project="shop").text


@pytest.mark.parametrize("how", ["extracted", "on purpose"])
def test_the_echo_of_a_softly_forgotten_fact_is_not_given_until_it_is_restored(engram, tmp_path, how):
    talk(engram, tmp_path, "Remember that the Zorblatt deal closes in March.", f"Noted: {FACT}.")
    prompt = "When does the Zorblatt deal close?"
    forgotten = engram.forget(learn(engram, how, FACT, "Remember"))
    assert "Zorblatt" not in unasked(engram, prompt)
    assert len(engram.recall(prompt).hits) == 2
    engram.restore(forgotten.id)
    assert f"Noted: {FACT}" in unasked(engram, prompt)


@pytest.mark.parametrize("how", ["extracted", "on purpose"])
def test_emptying_the_trash_does_not_bring_an_echo_back_into_prompts(engram, tmp_path, how):
    talk(engram, tmp_path, "Remember that the Zorblatt deal closes in March.", f"Noted: {FACT}. The build is green.")
    prompt = "When does the Zorblatt deal close?"
    engram.forget(learn(engram, how, FACT, "Remember"))
    engram.forgotten_erase(all=True)
    assert engram.inject(prompt, project="shop").hits == []
    for text in engram.context(project="shop").text, engram.resume(project="shop").text:
        assert "Zorblatt" not in text and "The build is green." in text
    assert len(engram.recall(prompt).hits) == 2 and engram.validate().ok


@pytest.mark.parametrize("how", ["extracted", "on purpose"])
@pytest.mark.parametrize(
    "echo",
    [
        "Noted: port 5433",
        "Noted: the staging database listens on port 5433.",
        "Understood, I will connect to staging on 5433 from here on.",
    ],
)
def test_the_echo_of_a_superseded_value_is_marked_and_never_given_unasked(engram, tmp_path, how, echo):
    talk(engram, tmp_path, "Remember that the staging database listens on port 5433.", echo)
    old = learn(engram, how, PORT, "Remember")
    prompt = "Which port does the staging database listen on? Is it port 5433?"
    assert not any(hit.superseded for hit in engram.recall(prompt).hits)

    engram.remember("The staging database listens on port 6543", project="shop", supersedes=old)

    assert "5433" not in unasked(engram, prompt)
    marks = {hit.text: hit.superseded for hit in engram.recall(prompt).hits if "5433" in hit.text}
    assert echo in marks and all(marks.values())


def test_what_only_resembles_a_superseded_value_is_not_marked(engram, tmp_path):
    true = ["The test database listens on port 5433.", "The staging database moved from port 5433 to port 6543."]
    for number, text in enumerate(true):
        talk(engram, tmp_path, text, conversation=f"c{number}")
    talk(engram, tmp_path, f"{PORT}!", conversation="c2", project="blog")
    talk(engram, tmp_path, f"{PORT}.", conversation="c3")
    old = engram.remember(PORT, project="shop").id
    new = engram.remember("The staging database listens on port 6543", project="shop", supersedes=old).id

    def marked():
        return [hit.text for hit in engram.recall("database port 5433", sources=["episodic"]).hits if hit.superseded]

    assert marked() == [f"{PORT}."]
    engram.remember(f"{PORT} again", project="shop", supersedes=new)
    assert marked() == []


@given(
    st.lists(st.sampled_from(["a b", "c", ". ", "\n", ", and ", "; ", '"q?"="a"', ", ", "[forgotten]"])).map("".join)
)
def test_every_piece_that_is_offered_can_be_erased(text):
    assert passages.without(text, ()) == text
    for passage in passages.of(text):
        for piece in passage, *passages.clauses(passage):
            assert passages.without(text, [piece]) != text
