"""The graph fills itself from what is synced and remembered, and follows the record."""

import random
import sqlite3
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram import Engram
from engram.core import changes
from engram.core.errors import Forbidden, InvalidInput, NotFound
from engram.core.index import chunks
from engram.core.index.chunks import Kind
from engram.graph import lookup, rules
from engram.graph.build import cleanup, contributions, linking
from engram.graph.kuzu import database
from engram.graph.vocabulary import Mention, Reading, Statement, Thing
from tests.support import ClaudeSession, said, write_lines


@pytest.fixture
def e(keyword_engram):
    return keyword_engram


def tell(engram, *lines, scope=None, **fields):
    """Sync these texts, or lines of a plain transcript, as one more conversation."""
    number = len(list(engram.data_dir.parent.glob("told*.jsonl")))
    fields = {"conversation": f"c{number}"} | fields
    records = [said(line, **fields) if isinstance(line, str) else line for line in lines]
    engram.sync(write_lines(engram.data_dir.parent / f"told{number}.jsonl", records), scope=scope)


def names(engram, **filters):
    return sorted(entity.name for entity in engram.entities(limit=500, **filters).entities)


def stated(engram, entity=None):
    found = engram.relationships(entity, limit=500).relationships
    return {(it.source, it.type, it.target): it for it in found if it.type != "mentioned_with"}


def read(text, project=None, speaker=None):
    return rules.read(Kind.USER, text, None, rules.Setting(project, speaker))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the bug is in src/app/main.py, near parse_config()", {"src/app/main.py": "file", "parse_config": "function"}),
        ("it raises KeyError, then ECONNREFUSED", {"KeyError": "error", "ECONNREFUSED": "error"}),
        (
            "is postgres slower than node.js on k8s",
            dict.fromkeys(["PostgreSQL", "Node.js", "Kubernetes"], "technology"),
        ),
        ("add @prisma/client and `httpx`", {"@prisma/client": "package", "httpx": "symbol"}),
        ("she left the Bank of England", {"Bank of England": "concept", "England": "concept"}),
        ("設定はconfig.tomlにあり、Redisを使う", {"config.toml": "file", "Redis": "technology"}),
        ("a film by Jean-Luc Godard", {"Jean-Luc Godard": "concept"}),
        ("I saw my friend Priya and Dr. Élodie Roux", {"Priya": "person", "Élodie Roux": "person"}),
        ('we sang "Live at Dawn" twice', {"Live at Dawn": "concept", "Dawn": "concept"}),
        ("Perfect! Let me go and react. Thanks, see you on Monday.", {}),
        ("## Key Features Tested\n- **Breaking Change Rules**: none, see `ebc91a2`", {}),
        ("see https://example.com/docs/index.html or [REDACTED]", {}),
    ],
)
def test_finds_what_a_text_names(text, expected):
    assert {it.thing.name: it.thing.type for it in read(text).mentions if not it.doubtful} == expected


@pytest.mark.parametrize(
    ("text", "subjects"),
    [
        ("Breathless (1960 film)\nIt was shot in Paris by a small crew.", {"Breathless (1960 film)", "Breathless"}),
        ("Tide mill\nA tide mill is driven by the rise and fall of the sea.", {"Tide mill"}),
        ("Let me check that\nThe tests are failing on the second run.", set()),
        ("It works.\nNow we can go on to the next part of it.", set()),
        ("ok\nplease run the tests again", set()),
    ],
)
def test_a_title_is_the_subject(text, subjects):
    assert {it.thing.name for it in read(text).mentions if it.salience == 100} == subjects


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We use Redis and Kafka.", {"shop uses Redis", "shop uses Kafka"}),
        ("Replaced Jest with Vitest.", {"shop uses Vitest", "shop uses Jest ENDS", "Vitest replaces Jest"}),
        ("We no longer use Redis.", {"shop uses Redis ENDS"}),
        ("`OrderService` depends on PostgreSQL", {"OrderService depends_on PostgreSQL"}),
        ("ESLint is configured in eslint.config.js", {"ESLint configured_by eslint.config.js"}),
        ("The KeyError was fixed by calling load_defaults()", {"KeyError solved_by load_defaults"}),
        ("Alice works at Acme.", {"Alice related_to Acme"}),
        ("Should we use Redis?", set()),
        ("If we moved from Redis to Memcached it would be slower.", set()),
        ("We never use Redis.", set()),
        ("We don't use Redis for sessions.", set()),
    ],
)
def test_reads_stated_relationships(text, expected):
    statements = read(text, "shop").statements
    assert {f"{it.source.name} {it.type} {it.target.name}{' ENDS' * it.ends}" for it in statements} == expected


def test_steps_of_the_work_and_cited_text_state_nothing(e, tmp_path):
    session = ClaudeSession().user('We use Kafka. A poor rule would be "We use Redis for all of it".')
    session.assistant("I'll use Docker to try it.\n- Uses Django for the form\n\n| note | nginx uses Lua |")
    session.user("Reword `We use Vite because it is quick`. `load_cart` calls `price_of`.")
    for command in "od -c a.bin", "KEY=$(gh secret list)", 'grep "a\\"|word b" c', "terraform plan":
        session.tool("Bash", "ok", command=command)
    e.sync(session.write(tmp_path))
    used = {(source, target) for source, type_, target in stated(e) if type_ == "uses"}
    assert used == {("shop", "Kafka"), ("shop", "Terraform"), ("load_cart", "price_of")}


def test_explore_takes_the_name_as_spelt_or_else_the_most_mentioned(e, tmp_path):
    session = ClaudeSession().user("The export goes to Ledgerly.").assistant("I set `ledgerly` to true.")
    e.sync(session.user("Does it reach Ledgerly now?").write(tmp_path))
    types = [e.explore(it, project="shop").center.type for it in ("Ledgerly", "ledgerly", "LEDGERLY")]
    assert types == ["concept", "symbol", "concept"]


def test_moving_house_is_not_a_change_of_tools():
    statements = read("I moved from Leeds to York.", speaker="Ana").statements
    assert {(it.type, it.target.name, it.ends) for it in statements} == {
        ("related_to", "York", False),
        ("related_to", "Leeds", True),
    }


@given(
    st.lists(
        st.sampled_from([*"`\"“'\n .,(/@\ue000é-", "The ", "of ", "Dr. ", "Aa ", "uses ", "x.py", "Go"]) | st.text()
    )
)
@pytest.mark.slow
def test_any_text_can_be_read(parts):
    for kind in Kind:
        assert all(
            0 < it.salience <= 100 for it in rules.read(kind, "".join(parts), None, rules.Setting("p", "s")).mentions
        )


def test_spellings_are_one_entity_and_namesakes_are_two(e):
    tell(e, "Postgres is set up in main.py", "the postgresql pool, see `userId`", "check `user_id`", project="shop")
    tell(e, "PostgreSQL again, in main.py", project="blog")
    found = {(it.name, it.project): it.mentions for it in e.entities().entities}
    assert found == {("PostgreSQL", None): 3, ("main.py", "shop"): 1, ("main.py", "blog"): 1, ("userId", "shop"): 2}
    assert e.explore("main.py", project="blog").center.project == "blog"
    assert len(e.explore("main.py").namesakes) == 1


def test_tool_calls_give_files_commands_packages_and_errors(e, tmp_path):
    session = ClaudeSession().user("look at pool.py")
    session.tool("Write", file_path="/home/dev/shop/db/pool.py", content="def open_pool(size):\n    pass")
    session.tool("Read", "x", file_path="/home/dev/shop/.claude/worktrees/7/db/pool.py")
    session.tool("Read", "x", file_path="/home/dev/shop/README.md").tool(
        "Read", "x", file_path="/home/dev/shop/db/README.md"
    )
    session.tool("Bash", "ok", command="cd db && uv add httpx==0.28 && uv run pytest -q | tail")
    session.tool("Bash", "ModuleNotFoundError: no", failed=True, command="uv remove httpx")
    session.tool("TodoWrite", todos=[{"content": "tidy up"}])
    e.sync(session.write(tmp_path / "claude"))
    assert names(e, type=["file"]) == ["README.md", "db/README.md", "db/pool.py"]
    assert names(e, type=["tool", "error", "symbol"]) == ["ModuleNotFoundError", "pytest", "uv"]
    assert e.explore("pool.py").center.mentions == 3
    assert e.explore("README.md").center.name == "README.md"
    assert ("db/pool.py", "contains", "open_pool") in stated(e)
    assert stated(e)["shop", "depends_on", "httpx"].until


@pytest.mark.parametrize("order", [1, -1])
def test_a_move_ends_an_edge_in_whatever_order_it_arrives(e, order):
    history = [("We use Redis.", "2026-01-05"), ("We moved from Redis to Memcached.", "2026-02-05")]
    for text, day in history[::order]:
        tell(e, text, project="shop", time=f"{day}T10:00:00Z")
    old, new = stated(e)["shop", "uses", "Redis"], stated(e)["shop", "uses", "Memcached"]
    assert (str(old.since.date()), str(old.until.date()), new.until) == ("2026-01-05", "2026-02-05", None)
    assert len(old.support) == 2
    assert [step.target for step in e.graph_path("shop", "Redis").steps] == ["Memcached", "Redis"]

    tell(e, "We switched to Redis.", project="shop", time="2026-03-05T10:00:00Z")
    again = stated(e)["shop", "uses", "Redis"]
    assert (str(again.since.date()), again.until) == ("2026-03-05", None)


def test_long_messages_and_hubs_tie_weakly(e):
    tell(e, "redis with kafka", "redis, " + ", ".join(f"part_{n}" for n in range(30)))
    tell(e, *(f"json and file_{n}" for n in range(20)), "redis and json")
    with e.store.read() as db:
        (redis,) = lookup.named_in(db, "なぜREDISを使う?", [1])
        edges = lookup.neighbours_of(db, [redis.entity], 50)
        strengths = {lookup.names_of(db, [it.other])[it.other]: it.strength for it in edges}
    assert strengths["Kafka"] > 2 * strengths["JSON"] > 2 * strengths["part_0"]
    assert len(e.relationships(limit=500).relationships) < 70


def test_recall_can_hop_from_a_mention_to_its_subject(e):
    tell(
        e,
        "Breathless (film)\nBreathless was made by Jean-Luc Godard.",
        "Jean-Luc Godard\nHe was born in Paris, in 1930.",
    )
    with e.store.read() as db:
        (godard,) = lookup.named_in(db, "where was jean luc godard born", [1])
        assert godard.entity in {it.entity for it in lookup.entities_of(db, [1])}
        assert [(it.chunk, it.salience, it.chunks) for it in lookup.chunks_of(db, [godard.entity], 1)] == [(2, 1, 2)]
        assert lookup.named_in(db, "jean luc godard", [2]) == []
    with e.store.write() as db:
        chunks.hide(db, [2], memories=False)
        assert [it.chunk for it in lookup.chunks_of(db, [godard.entity], 5)] == [1]
        assert lookup.entities_of(db, [2]) == []
    assert "Paris" not in names(e)


def test_an_idle_sync_writes_nothing_and_a_quick_one_skips_the_graph(e, tmp_path):
    path = write_lines(tmp_path / "t.jsonl", [said("we use redis")])
    e.sync(path, embed=False)
    assert linking.backlog(e.store.connection) == 1
    e.sync(path)
    written = e.store.connection.total_changes
    e.sync(path)
    assert (linking.backlog(e.store.connection), e.store.connection.total_changes) == (0, written)


def contents(engram):
    entities = {(it.name, it.mentions) for it in engram.entities().entities}
    edges = engram.relationships(limit=500).relationships
    return entities, {(frozenset((it.source, it.target)), it.type, it.weight, it.since, it.until) for it in edges}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_hiding_chunks_leaves_the_graph_of_the_rest(e, tmp_path, seed):
    chance, tools = random.Random(seed), ["Redis", "Kafka", "nginx", "Django", "SQLite", "Vite", "Deno"]
    forms = "We use {} and {}.", "We moved from {} to {}.", "{}, {} and {}"
    lines = [
        said(chance.choice(forms).format(*chance.sample(tools, 3)), project="shop", time=f"2026-03-{day:02}T10:00:00Z")
        for day in range(1, 25)
    ]
    hidden = chance.sample(range(1, 25), 16)
    tell(e, *lines)
    whole = contents(e)
    with e.store.write() as db:
        chunks.hide(db, hidden, memories=False)
    with Engram(tmp_path / "rest") as rest:
        tell(rest, *(line for row, line in enumerate(lines, 1) if row not in hidden))
        assert contents(e) == contents(rest) != whole
    with e.store.write() as db:
        chunks.hide(db, hidden, memories=False, hidden=False)
    assert contents(e) == whole


def test_scopes_share_nothing(e):
    tell(e, "redis and kafka")
    tell(e, "redis and nginx", scope="other")
    assert [node.name for node in e.explore("Redis").nodes] == ["Kafka"]
    assert e.graph_query("MATCH (e) RETURN e.name ORDER BY e.name", scope="other").rows == [["Redis"], ["nginx"]]
    with pytest.raises(NotFound, match="lists them"):
        e.explore("nginx")
    with Engram(admin=False) as agent, pytest.raises(Forbidden):
        agent.explore("nginx", scope="other")


def test_what_was_remembered_shows_in_the_next_explore(e):
    first = e.remember("We use Redis for the cache.", project="shop", topic_key="cache", now="2026-01-01")
    assert [it.id for it in e.explore("redis").memories] == [first.id]
    batch = e.remember_batch([{"content": "Eviction is by age.", "relates_to_entities": ["Redis", "cache policy"]}])
    assert batch.entities_linked == 2
    assert "cache policy" in [node.name for node in e.explore("redis").nodes]
    second = batch.details[0].id
    assert [(it.id, it.through) for it in e.memories_related(first.id).memories] == [(second, ["Redis"])]
    assert [it.id for it in e.memories_related(second).memories] == [first.id]

    e.remember("We use Memcached for the cache.", project="shop", topic_key="cache", now="2026-02-01")
    assert str(stated(e)["shop", "uses", "Redis"].until.date()) == "2026-02-01"


def test_corrections_are_logged_and_stick(e):
    text = "ask Bob and Robert about Zed, redis and lib/old.py"
    tell(e, text)
    merged = e.explore("Bob").center.id
    e.entities_merge("Bob", "Robert")
    e.entities_rename("Robert", "Robert Hale")
    e.entities_rename("old.py", "src/old.py")
    e.entities_delete("Zed")
    tell(e, text)
    assert {it.name: it.mentions for it in e.entities().entities} == {"Robert Hale": 2, "Redis": 2, "src/old.py": 2}
    assert e.explore("bob").center.name == "Robert Hale"
    assert [change.reason for change in changes.history(e.store.connection, merged)] == ["merged"]
    with pytest.raises(InvalidInput, match="already"):
        e.entities_rename("Redis", "robert hale")
    with pytest.raises(InvalidInput, match="same"):
        e.entities_merge("Bob", "Robert Hale")
    assert e.entities_restore("zed").mentions == e.entities_restore(merged[:8]).mentions == 2


def test_an_ambiguous_name_is_not_edited(e):
    tell(e, "see main.py", project="shop")
    tell(e, "see main.py", project="blog")
    with pytest.raises(InvalidInput, match="Several"):
        e.entities_delete("main.py")
    e.entities_delete("main.py", project="blog")
    assert [it.project for it in e.entities().entities] == ["shop"]


def test_merged_and_renamed_projects_take_their_entities_along(e):
    tell(e, "We use Redis. See main.py", project="shop")
    tell(e, "We use Kafka. See main.py", project="store")
    e.projects_merge("store", "shop")
    e.projects_rename("shop", "market")
    assert [(it.project, it.mentions) for it in e.entities(type=["file"]).entities] == [("market", 2)]
    assert set(stated(e)) == {("market", "uses", "Redis"), ("market", "uses", "Kafka")}


def test_contributions_replace_each_other_and_can_be_reverted(e):
    file, cause = Thing("./a.py", "file"), changes.Cause("test", 0)
    for function in "first", "second":
        with e.store.write() as db:
            reading = Reading(statements=[Statement(file, "contains", Thing(function, "function", 'Does\n"it", \\'))])
            contributions.contribute(db, reading, cause, origin="code a.py", scope="default")
    assert set(stated(e)) == {("a.py", "contains", "second")}
    assert e.graph_query("MATCH (e {name: 'second'}) RETURN e.description").rows == [['Does "it", \\']]
    with e.store.write() as db:
        (uid,) = db.execute("SELECT uid FROM contributions").fetchone()
        contributions.revert(db, changes.history(db, uid)[-1], cause)
    assert names(e) == ["a.py", "first"]


def test_forgetting_leaves_no_trace_in_the_graph(e):
    tell(e, "the Zanzibar plan needs redis", "redis and kafka")
    e.entities_rename("Zanzibar", "Zanzibar Two")
    with e.store.write() as db:
        added = Reading([Mention(Thing("Zanzibar launch")), Mention(Thing("Redis", description="For Zanzibar"))])
        contributions.contribute(db, added, changes.Cause("test", 0), origin="llm", scope="default", message=1)
    e.reflect()
    with e.store.write() as db:
        chunks.retire(db, [1], memories=False)
        cleanup.forget(db, [1], memories=False)
    database.discard(e.store)
    assert not list(e.store.derived_folder.glob("graph/*"))
    with sqlite3.connect(e.store.path) as db:
        for table in "entities", "entity_keys", "contributions", "changes":
            assert "zanzibar" not in str(db.execute(f"SELECT * FROM {table}").fetchall()).lower()
    assert names(e) == ["Kafka", "Redis"]


def test_the_graphs_file_holds_nothing_of_the_processs_memory(keyword_engram):
    keyword_engram.remember("We use Redis for the cache")
    pieces = [b"zebraquux" * size for size in [*range(60, 14_000, 97)] * 3]
    del pieces[1::2]  # Freed, but not given back to the system.
    keyword_engram.explore("Redis", 2)
    (file,) = (keyword_engram.store.derived_folder / "graph").iterdir()
    assert b"zebraquux" not in file.read_bytes()


@pytest.mark.parametrize(
    ("text", "name"), [("Keeping Redis would cost more.", "Redis"), ("Restarted Docker Compose.", "Docker Compose")]
)
def test_the_verb_that_opens_a_sentence_is_no_part_of_a_name(keyword_engram, text, name):
    tell(keyword_engram, text)
    assert names(keyword_engram) == [name]


def test_entities_and_a_walk_of_one_step_need_no_graph_file(e):
    e.remember("Django depends on Redis")
    assert names(e, search="RED") == ["Redis"]
    assert e.explore("Django").total_neighbors == 1
    assert not list(e.store.derived_folder.glob("graph/*"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Others don't enforce the limit")
def test_the_graph_is_built_and_read_within_a_limit_on_address_space(e):
    e.remember("Django depends on Redis")
    e.remember("Redis depends on Docker")
    script = "import sys, engram; print(engram.Engram(sys.argv[1]).explore('Django', 2))"
    command = ["sh", "-c", 'ulimit -v 8000000 && exec "$@"', "sh", sys.executable, "-c", script, e.data_dir]
    assert "Docker" in subprocess.check_output(command, text=True)
