import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engram import Engram
from engram.core import changes, ids, times
from engram.core.changes import Cause
from engram.core.errors import Forbidden, InvalidInput, NotFound
from engram.episodic.events import HostConversation, HostMessage
from engram.episodic.ingest.recorder import Arrival, Recorder
from engram.graph.build import contributions
from engram.graph.vocabulary import Reading, Statement, Thing
from engram.semantic import gate
from engram.semantic.model import Memory
from tests.support import ClaudeSession, run, said, write_lines

WORD = "Quokkazil"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "claude" / "shop"


def secret_session():
    return (
        ClaudeSession("s1")
        .user(f"Good morning. We decided to use {WORD} for billing because it is cheap. The office opens at nine.")
        .assistant(f"The billing service depends on `{WORD}Client` now.")
        .tool("Edit", "ok", file_path=f"/home/dev/shop/{WORD}.py", old_string="a", new_string="b")
        .user(f"I'll send the {WORD} contract to Dana on Friday.")
    )


def fill(engram, folder):
    """Two conversations, of which the first holds the word. Returns that one's id."""
    session = secret_session()
    session.records.append({"type": "summary", "summary": f"Adopting {WORD}", "leafUuid": "s1-0"})
    session.write(folder)
    ClaudeSession("s2", day="2026-03-03").user("Always run the linter before a commit.").write(folder)
    engram.sync()
    engram.extract()
    engram.commitments_extract()
    first = engram.recent().conversations[-1].id
    engram.summarize(first, f"Chose {WORD}.")
    return first


def everything_readable(engram):
    reads = [
        lambda: engram.recall(f"{WORD} billing contract").hits,
        lambda: engram.recall(f"{WORD} billing contract", as_of="2100-01-01").hits,
        lambda: engram.recent(),
        lambda: engram.why(f"{WORD}.py"),
        lambda: [engram.memories_list(status=status) for status in ("current", "superseded", "archived")],
        lambda: [engram.memories_history(it.id) for it in engram.memories_list().memories],
        lambda: [engram.summary(it.id) for it in engram.recent().conversations],
        lambda: engram.commitments(status="all").commitments,
        lambda: engram.entities(),
        lambda: engram.projects(),
    ]
    with engram.store.read() as db:
        log = db.execute("SELECT reason, before, after FROM changes").fetchall()
    return msgspec.json.encode([log, *(read() for read in reads)]).decode().lower()


def files_holding(engram, word=WORD):
    """Searched by another process: closing the store's file in this one would drop SQLite's locks on it."""
    found = subprocess.run(["grep", "-rlai", word[:-2], engram.data_dir], capture_output=True, text=True)
    return [Path(line).name for line in found.stdout.splitlines()]


def tables(engram):
    names = "conversations messages touched_files memories memory_support commitments conversation_summaries"
    engram.entities()  # The graph catches up.
    with engram.store.read() as db:
        found = {name: sorted(db.execute(f"SELECT * FROM {name}"), key=repr) for name in names.split()}
        visible = sorted(db.execute("SELECT kind, owner, text FROM chunks WHERE NOT hidden"))
        return found | {"chunks": visible, "entities": sorted(db.execute("SELECT name, chunks FROM entities"))}


def extracted(engram, content, *messages, **fields):
    """Admit a memory as a reader of messages would."""
    now = times.parse_or_now(None)
    support = tuple(engram.recall(text, sources=["episodic"]).hits[0].id for text in messages)
    about = {"scope": "default", "extracted": True, "valid_from": now, "learned": now} | fields
    with engram.store.write() as db:
        memory = Memory(id=ids.new(), content=content, support=support, **about)
        return gate.admit(db, memory, Cause("test", now.timestamp())).id


def conversation_with(engram, text):
    return engram.recall(text, sources=["episodic"]).hits[0].conversation


@contextmanager
def reader_elsewhere(engram):
    script = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN');"
        "print(db.execute('SELECT count(*) FROM messages').fetchone(), flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, engram.store.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        yield


@pytest.mark.parametrize("by", ["conversation", "project"])
def test_what_is_forgotten_is_in_no_read_and_restoring_gives_it_all_back(keyword_engram, folder, by):
    engram = keyword_engram
    first = fill(engram, folder)
    message = engram.recall(WORD, sources=["episodic"]).hits[0].id
    before, stats = tables(engram), engram.stats()
    assert WORD.lower() in everything_readable(engram)

    result = engram.forget(**{by: first if by == "conversation" else "shop"})

    assert result.memories and result.commitments == 1
    assert WORD.lower() not in everything_readable(engram)
    assert engram.stats().conversations == stats.conversations - result.conversations
    for gone in first, message, *result.memories:
        with pytest.raises(NotFound):
            engram.show(gone)
    with pytest.raises(NotFound):
        engram.show(path=folder / "s1.jsonl")
    assert [(it.id, it.kind) for it in engram.forgotten().forgotten] == [(result.id, by)]

    engram.restore(result.id[:8])
    assert tables(engram) == before
    assert engram.sync().messages == 0
    assert engram.forgotten().forgotten == []


@pytest.mark.parametrize("hard", [False, True])
def test_no_transcript_brings_a_conversation_back(keyword_engram, folder, hard):
    engram = keyword_engram
    forgotten = engram.forget(fill(engram, folder), hard=hard)
    grown = secret_session().user(f"More about {WORD}.")
    grown.write(folder)
    fork = ClaudeSession("s3")
    fork.records = [record | {"sessionId": "s3"} for record in grown.records]
    fork.user("A fresh thought about penguins.").write(folder)
    subagent = ClaudeSession("s1").assistant(f"On {WORD}.", uuid="a", parentUuid="x", isSidechain=True, agentId="a1")
    write_lines(folder / "agent-a1.jsonl", subagent.records)

    assert engram.sync().messages == 1
    engram.extract()
    engram.commitments_extract()

    assert WORD.lower() not in everything_readable(engram)
    assert engram.recall("penguins").hits
    if hard:
        assert files_holding(engram) == []
    else:
        engram.restore(forgotten.id)
        assert engram.sync().messages == 2  # What was said meanwhile is not lost.


def test_a_hard_delete_leaves_no_byte_and_no_vector(engram, folder):
    first = fill(engram, folder)
    engram.explore(WORD, 2)
    engram.recall(WORD)
    engram.logs_dir.mkdir()
    for name in "engram.log", "engram.log.1":
        (engram.logs_dir / name).write_text(WORD)
    with engram.store.read() as db:
        sql = "SELECT vector FROM embeddings JOIN chunks ON chunks.id = chunk WHERE text LIKE ?"
        vectors = [vector for (vector,) in db.execute(sql, (f"%{WORD}%",))]
    assert vectors and len(files_holding(engram)) >= 4

    result = engram.forget(conversation=first, hard=True)

    assert not result.purge_pending
    assert result.transcripts == [str(folder / "s1.jsonl")]
    assert files_holding(engram) == []
    assert "linter" in engram.recall("lint before committing").hits[0].text
    assert engram.health().ok
    with pytest.raises(NotFound):
        engram.restore(result.id)
    engram.close()
    data = b"".join(path.read_bytes() for path in engram.data_dir.rglob("*") if path.is_file())
    assert not any(vector in data for vector in vectors)


@pytest.mark.parametrize("finish", ["purge", "sync"])
@pytest.mark.slow
def test_a_purge_waits_for_a_reader_in_another_process(keyword_engram, folder, finish):
    engram = keyword_engram
    first = fill(engram, folder)
    with reader_elsewhere(engram):
        assert engram.forget(first, hard=True).purge_pending
        assert WORD.lower() not in everything_readable(engram)
        assert files_holding(engram)
    getattr(engram, finish)()
    assert files_holding(engram) == []
    assert not engram.purge().pending


def test_erasing_a_memory_erases_its_passage_and_no_more(keyword_engram, folder):
    engram = keyword_engram
    session = ClaudeSession("s1").user(
        f"Good morning. I'll send the {WORD} contract to Dana on Friday.\nRemind me to water the ferns."
    )
    session.records.append({"type": "summary", "summary": f"The {WORD} deal", "leafUuid": "s1-0"})
    session.write(folder)
    engram.sync()
    engram.commitments_extract()
    engram.summarize(conversation_with(engram, "ferns"), f"About {WORD}.")
    memory = extracted(engram, f"Dana gets the {WORD} contract", "ferns")
    engram.memories_update(memory, content="Dana gets a contract", tags=[WORD])

    assert engram.forget(memory, hard=True).commitments == 1

    session.write(folder / "copy")
    (folder / "s1.jsonl").touch()
    engram.sync()
    assert files_holding(engram) == []
    assert [hit.text for hit in engram.recall("ferns").hits] == [
        "Good morning. [forgotten]\nRemind me to water the ferns."
    ]
    assert [it.action for it in engram.commitments().commitments] == ["water the ferns"]


def test_erasing_a_project_takes_its_name_speakers_and_code_but_not_another_scopes(keyword_engram, tmp_path):
    engram = keyword_engram
    engram.sync(write_lines(tmp_path / "a.jsonl", [said("Hello there", project=WORD, speaker=f"Mr {WORD}")]))
    engram.remember("The cache is warm", project=WORD)
    engram.remember("I like tea", personal=True)
    engram.remember("Ours stays", project="shared", scope="other")
    engram.remember("Ours goes", project="shared")
    with engram.store.write() as db:
        reading = Reading([], [Statement(Thing(f"{WORD}.py", "file"), "contains", Thing("run", "function"))])
        contributions.contribute(db, reading, Cause("test", 0), origin="index", scope="default", project=1)
    soft = engram.forget(project=WORD)
    assert WORD.lower() not in everything_readable(engram)
    engram.restore(soft.id)
    assert f"{WORD}.py" in str(engram.entities())

    engram.forget(project=WORD, hard=True)
    engram.forget(project="shared", hard=True)

    assert files_holding(engram) == []
    assert [it.content for it in engram.memories_list().memories] == ["I like tea"]
    assert [it.project for it in engram.memories_list(scope="other").memories] == ["shared"]


def test_erasing_reaches_an_entity_that_the_user_renamed(keyword_engram, folder):
    first = fill(keyword_engram, folder)
    keyword_engram.entities_rename(WORD, "Billing vendor")
    keyword_engram.forget(first)
    keyword_engram.forget(first, hard=True)
    assert files_holding(keyword_engram) == []


def test_a_sync_that_is_under_way_stores_nothing_of_what_is_forgotten_meanwhile(keyword_engram, folder):
    engram = keyword_engram
    first = fill(engram, folder)
    recorder = Recorder(engram.settings, "default")
    late = HostMessage(HostConversation("claude-code", "s1"), "late", "user", f"More about {WORD}", 0)
    recorder.take([Arrival(late)])
    engram.forget(first, hard=True)
    with engram.store.write() as db:
        recorder.write(db)
    assert files_holding(engram) == []


def two_tellings(engram, tmp_path):
    lines = [said(f"Deploys go through the staging cluster because of {WORD}.", project="p")]
    lines.append(said("Deploys go through the staging cluster.", conversation="c2", project="p"))
    engram.sync(write_lines(tmp_path / "a.jsonl", lines))
    memory = extracted(engram, lines[0]["text"], WORD, project="p")
    first = conversation_with(engram, WORD)
    second = next(it.id for it in engram.recent().conversations if it.id != first)
    with engram.store.write() as db:
        known = engram.memories_get(memory).memory
        again = replace(known, id=ids.new(), content=lines[1]["text"], support=(engram.show(second).messages[0].id,))
        assert gate.admit(db, again, Cause("test", known.learned.timestamp())).id == memory
    return memory, first, second


@pytest.mark.parametrize("hard", [False, True])
def test_a_memory_with_another_source_keeps_what_that_one_said(keyword_engram, tmp_path, hard):
    engram = keyword_engram
    memory, first, second = two_tellings(engram, tmp_path)

    assert engram.forget(first, hard=hard).memories == []

    shown = engram.show(memory)
    assert shown.memory.content == "Deploys go through the staging cluster."
    assert [message.conversation for message in shown.messages] == [second]
    assert WORD.lower() not in everything_readable(engram)
    assert not hard or files_holding(engram) == []
    assert engram.forget(second).memories == [memory]


@pytest.mark.parametrize("soft", ["memory", "conversation", "project"])
@pytest.mark.parametrize("hard", ["memory", "conversation"])
def test_a_hard_delete_reaches_into_what_was_forgotten_softly(keyword_engram, tmp_path, soft, hard):
    engram = keyword_engram
    memory, first, _ = two_tellings(engram, tmp_path)
    targets = {"memory": {"memory_id": memory}, "conversation": {"conversation": first}, "project": {"project": "p"}}
    engram.forget(**targets[soft])

    engram.forget(**targets[hard], hard=True)

    assert files_holding(engram) == []
    for it in engram.forgotten().forgotten:
        engram.restore(it.id)
    assert WORD.lower() not in everything_readable(engram)


@settings(max_examples=8)
@given(st.permutations(range(5)), st.permutations(range(5)))
@pytest.mark.slow
def test_forgetting_and_restoring_in_any_order_changes_nothing(tmp_path_factory, forgets, restores):
    folder = tmp_path_factory.mktemp("order")
    (folder / "config.toml").write_text('embedding_model = "none"')
    with Engram(folder) as engram:
        memory, first, second = two_tellings(engram, folder)
        ports = [engram.remember(f"The port is {port}", project="p").id for port in (80, 81, 82)]
        before = tables(engram)
        targets, done = [memory, first, second, *ports[1:]], {}
        for place in forgets:
            try:
                done[place] = engram.forget(targets[place]).id
            except NotFound:
                assert targets[place] == memory  # It went with its conversations.
        assert [it.id for it in engram.memories_list().memories] == ports[:1]
        for place in restores:
            if place in done:
                engram.restore(done[place])
        assert tables(engram) == before


def test_what_a_forgotten_memory_had_superseded_holds_again(keyword_engram):
    engram = keyword_engram
    redis, memcached, valkey = (
        engram.remember(f"The cache is {name}", topic_key="cache").id for name in ("Redis", "Memcached", "Valkey")
    )
    assert engram.forget(memcached).revived == []
    assert engram.memories_get(redis).memory.superseded_by == valkey
    assert engram.forget(valkey).revived == [redis]
    assert [(hit.id, hit.superseded) for hit in engram.recall("cache", sources=["semantic"]).hits] == [(redis, False)]

    newest = engram.remember("The cache is Dragonfly", topic_key="cache").id
    engram.restore(valkey)
    assert [(pair.older.id, pair.newer.id) for pair in engram.review().pairs] == [(valkey, newest)]


def test_a_forgotten_memory_is_not_extracted_again_and_leaves_nothing_to_undo(keyword_engram, folder):
    engram = keyword_engram
    fill(engram, folder)
    memory = engram.recall("linter", sources=["semantic"]).hits[0].id
    engram.forget(memory)
    with engram.store.write() as db:
        db.execute("DELETE FROM extraction_marks")
        assert [(it.kind, it.before, it.after) for it in changes.history(db, memory)] == [("forgetting", None, None)]
    engram.extract()
    assert "linter" not in str(engram.memories_list())
    assert engram.remember("Always run the linter before a commit.", project="shop").decision == "added"


def test_restoring_follows_a_merged_project(keyword_engram, folder):
    engram = keyword_engram
    first = fill(engram, folder)
    engram.remember("A fact", project="mall")
    engram.forget(first)
    engram.projects_merge("shop", "mall")
    engram.restore(first)
    assert {hit.project for hit in engram.recall(WORD, project="mall").hits} == {"mall"}
    assert [it.project for it in engram.commitments().commitments] == ["mall"]


def test_by_query_needs_confirmation_and_one_match(keyword_engram):
    engram = keyword_engram
    tea = engram.remember("Dana likes green tea").id
    engram.remember("Dana owns the billing service")
    assert [it.id for it in engram.forget(query="green tea").candidates] == [tea]
    assert len(engram.forget(query="Dana", confirm=True).candidates) == 2
    assert engram.forget(query="green coffee", confirm=True).id is None
    assert engram.stats().memories == 2
    assert engram.forget(query="Dana's tea", confirm=True).memories == [tea]


def test_guards(keyword_engram, folder):
    engram = keyword_engram
    first = fill(engram, folder)
    rule = extracted(engram, "Never deploy on a Friday", "Good morning", type="directive")
    fact, other = engram.remember("A fact").id, engram.remember("Elsewhere", scope="other").id
    before = tables(engram)
    with Engram(admin=False) as agent:
        refused = [
            (engram, {"memory_id": rule}, Forbidden),
            (engram, {"conversation": first, "hard": True}, Forbidden),
            (engram, {"memory_id": other}, NotFound),
            (engram, {"memory_id": engram.show(first).messages[0].id}, InvalidInput),
            (engram, {"memory_id": fact, "project": "shop"}, InvalidInput),
            (engram, {"project": " "}, InvalidInput),
            (engram, {"memory_id": fact, "query": " "}, InvalidInput),
            (engram, {"project": "typo"}, NotFound),
            (agent, {"memory_id": rule, "force": True}, Forbidden),
            (agent, {"memory_id": fact, "hard": True}, Forbidden),
            (agent, {"memory_id": first}, Forbidden),
            (agent, {"project": "shop"}, Forbidden),
            (agent, {"memory_id": other, "scope": "other"}, Forbidden),
        ]
        for caller, arguments, error in refused:
            with pytest.raises(error):
                caller.forget(**arguments)
        assert tables(engram) == before
        assert agent.forget(fact).memories == [fact]
    assert engram.forget(rule, force=True).memories == [rule]


def test_showing_a_memory_counts_as_opening_it(keyword_engram):
    memory = keyword_engram.remember("A fact").id
    keyword_engram.show(memory)
    assert f"{memory} opened" in (keyword_engram.store.derived_folder / "usage.log").read_text()


def test_the_commands(keyword_engram):
    memory = keyword_engram.remember(f"We use {WORD}").id
    assert "engram restore" in run("forget", memory).stdout
    assert WORD in run("forgotten").stdout
    assert WORD in run("restore", memory).stdout
    assert run("forget", memory, "--hard").stdout.startswith("Erased")
    assert files_holding(keyword_engram) == []
