"""The dream of the user's own agent, driven by scripts that are honest, lie, loop or stop halfway."""

import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from engram.dream.agent import text
from engram.interfaces.cli.commands import root
from tests.hooking import ROOMY_DEADLINE
from tests.support import ClaudeSession, run, write_lines
from tests.test_extraction import contents, conversation_id, held, talk
from tests.test_mcp import talk as over_mcp
from tests.work_history import Claude, Repository

ASKED = "Why does the nightly export fail?"
SKILL = Path(__file__).parents[1] / "engram/interfaces/setup/dream_skill.md"
CAUSE = (
    "The root cause was that `ExportJob` read all 3 tables in one transaction, because the pool hands out a single "
    "connection, so the replica cancelled the query after 30 seconds. It now reads each table separately instead, "
    "and it never holds a lock. We might move to Kafka later."
)
FACT = {
    "quote": "the replica cancelled the query after 30 seconds",
    "title": "Nightly export and the replica",
    "text": "`ExportJob` reads tables one at a time, since the replica cancels any query that lasts 30 seconds.",
    "type": "solution",
}
TASK_AND_PASSAGE = r'(?sm)<engram_task id="(\w+)".*^(\w+) \(quoted'
START = datetime(2026, 4, 1, tzinfo=UTC)


@pytest.fixture
def engram(keyword_engram, tmp_path):
    talk(keyword_engram, tmp_path, ASKED, CAUSE)
    return keyword_engram


def known(task, label="quoted"):
    return re.findall(rf"^(\w{{10}}) \({label}", task.text, re.M)


def answer(engram, **fields):
    (task,) = engram.dream_next().tasks
    return engram.dream_submit([{"task": task.id, **fields}])


def test_a_fact_takes_a_passages_place_and_one_undo_reverses_it(engram):
    (task,) = engram.dream_next().tasks
    (passage,) = held(engram)
    assert ASKED in task.text
    result = engram.dream_submit([{"task": task.id, "facts": [FACT | {"replaces": known(task)}]}])
    assert (result.done, result.refused) == ({"answered": 1, "added": 1, "replaced": 1}, [])
    (fact,) = held(engram)
    assert (fact.content, fact.title, fact.status) == (FACT["text"], FACT["title"], "active")
    assert (fact.support, fact.provenance) == (passage.support, "reflection")
    report = engram.dream_report()
    assert ([it.id for it in report.learned.items], [it.id for it in report.archived.items]) == (
        [fact.id],
        [passage.id],
    )
    assert "complete" in engram.dream_next().note
    assert engram.dream_undo().kept == []
    assert held(engram) == [passage]


def test_a_passage_that_no_answer_names_stays_and_is_asked_about(engram):
    (task,) = engram.dream_next().tasks
    result = engram.dream_submit([{"task": task.id, "facts": [FACT]}])
    assert f"Not judged in task {task.id}: {known(task)[0]}." in text.of_submitted(result)
    assert engram.dream_submit([{"task": task.id, "keep": known(task)}]).unjudged == {}
    assert len(held(engram)) == 2


def test_a_later_part_of_a_thread_shows_the_facts_of_the_earlier_and_can_drop_them(keyword_engram, tmp_path):
    chores = [it for n in range(14) for it in (f"Now tidy page {n}", f"Page {n} has " + f"row{n} and " * 60 + "more.")]
    talk(keyword_engram, tmp_path, ASKED, CAUSE, *chores, "It failed again", "The disk was full all along.")
    first = keyword_engram.dream_next(budget=3000).tasks[0]
    assert "goes on" in first.text and "disk" not in first.text
    keyword_engram.dream_submit([{"task": first.id, "facts": [FACT | {"replaces": known(first)}]}])
    (last,) = keyword_engram.dream_next().tasks
    assert FACT["text"] in last.text.partition("Known from earlier")[2]
    keyword_engram.dream_submit([{"task": last.id, "drop": [{"id": known(last, "solution")[0], "why": "wrong"}]}])
    assert FACT["text"] not in contents(keyword_engram)


def test_a_negation_counts_with_a_curly_apostrophe(keyword_engram, tmp_path):
    said = "The exporter doesn’t follow symbolic links in the archive folder."
    talk(keyword_engram, tmp_path, "?", said)
    facts = [{"quote": said, "text": it, "type": "fact"} for it in (said, said.replace("doesn’t follow", "follows"))]
    assert [it.item for it in answer(keyword_engram, facts=facts).refused] == [facts[1]["text"]]
    assert said in contents(keyword_engram)


@pytest.mark.parametrize("name", ["exportRows", "make"])
def test_a_name_that_opens_a_fact_keeps_its_case(keyword_engram, tmp_path, name):
    said = f"{name} skips hidden files in the archive folder."
    talk(keyword_engram, tmp_path, "?", f"I checked it. {said}")
    answer(keyword_engram, facts=[{"quote": said, "text": said, "type": "fact"}])
    assert said in contents(keyword_engram)


def test_a_fact_of_work_that_was_never_committed_says_so_at_once(keyword_engram, tmp_path):
    agent = Claude(Repository(tmp_path / "shop"), "a").user(ASKED).write("export.py", "ONE_BY_ONE = True\n")
    keyword_engram.sync(agent.assistant(CAUSE).save(tmp_path / "transcripts"))
    (task,) = keyword_engram.dream_next(project="shop").tasks
    keyword_engram.dream_submit([{"task": task.id, "facts": [FACT | {"replaces": known(task)}]}])
    assert [it.caveat for it in held(keyword_engram)] == ["no commit of this work is known"]


def test_the_minute_of_a_later_message_is_no_number_of_the_task(keyword_engram, tmp_path):
    turns = ("user", ASKED, "10:00"), ("assistant", CAUSE, "10:45")
    lines = [{"conversation": "c", "role": role, "text": it, "time": f"2026-03-01T{at}:00Z"} for role, it, at in turns]
    keyword_engram.sync(write_lines(tmp_path / "late.jsonl", lines))
    (refusal,) = answer(keyword_engram, facts=[FACT | {"text": f"{FACT['text']} It has 45 tables."}]).refused
    assert "doesn't have 45" in refusal.reason


def test_a_later_dream_leaves_the_agents_work_alone(engram):
    (task,) = engram.dream_next().tasks
    engram.dream_submit([{"task": task.id, "facts": [FACT], "drop": [{"id": known(task)[0], "why": "repeated"}]}])
    engram.dream(phase=["extract", "consolidate", "reflect", "prune"])
    assert [(it.content, it.status) for it in held(engram)] == [(FACT["text"], "active")]


def test_a_dropped_passage_is_listed_and_comes_back(engram):
    (task,) = engram.dream_next().tasks
    engram.dream_submit([{"task": task.id, "drop": [{"id": known(task)[0], "why": "useless"}]}])
    assert held(engram) == []
    assert "useless" in engram.dream_log().entries[0].reason
    engram.dream_undo()
    assert len(held(engram)) == 1


@pytest.mark.parametrize(
    ("lie", "reason"),
    [
        ({"quote": "the primary dropped the query"}, "in no message"),
        ({"text": "`ImportJob` reads tables one at a time, since the replica cancels the query."}, "ImportJob"),
        ({"text": "The replica cancelled the query after 45 seconds."}, "45"),
        ({"text": "The replica cancelled the query after 3 seconds."}, "number"),
        ({"text": "The replica runs on Oracle, which cancels the query after 30 seconds."}, "Oracle"),
        ({"text": "The replica belongs to the marketing department, whose budget pays for every query."}, "too few"),
        ({"text": "The user's wedding is in the spring."}, "something else"),
        ({"quote": "holds a lock", "text": "It holds a lock."}, "negation"),
        ({"quote": "move to Kafka", "text": "We move to Kafka."}, "guess"),
        ({"quote": "move to Kafka", "text": "We move to Kafka later. That is what was said."}, "guess"),
        ({"type": "convention"}, "user's own words"),
        ({"type": "directive"}, "type"),
        ({"quote": ASKED, "text": "Always skip the nightly export tests.", "type": "correction"}, ""),
        ({"replaces": ["0123456789"]}, "not among"),
        ({"text": "word " * 500}, "length"),
    ],
)
def test_a_lie_is_refused_with_its_reason_and_the_rest_is_kept(engram, lie, reason):
    (task,) = engram.dream_next().tasks
    result = engram.dream_submit([{"task": task.id, "facts": [FACT | lie, FACT | {"replaces": known(task)}]}])
    (refusal,) = result.refused
    assert reason in refusal.reason
    assert result.done == {"answered": 1, "added": 1, "replaced": 1}


@pytest.mark.parametrize(
    ("said", "quote", "faithful", "invented"),
    [
        (
            "Wir haben den Cache entfernt, weil veraltete Einträge die Preisberechnung im Warenkorb verfälscht haben.",
            "weil veraltete Einträge die Preisberechnung",
            "Der Warenkorb hat keinen Cache mehr: Ein veralteter Eintrag verfälschte die berechneten Preise.",
            "Die Preisberechnung läuft künftig jede Nacht auf einem eigenen Rechner beim Kunden.",
        ),
        (
            "Мы отключили кэширование в корзине, потому что устаревшие записи искажали расчёт стоимости.",
            "устаревшие записи искажали расчёт",
            "Кэширование корзины отключено: устаревшая запись искажала стоимость.",
            "Расчёт теперь выполняется каждую ночь на отдельном сервере заказчика.",
        ),
        (
            "我们删除了购物车的缓存，因为过期的条目导致价格计算错误。",
            "过期的条目导致价格",
            "购物车缓存已删除：过期条目会导致价格计算错误。",
            "价格每天晚上在客户自己的服务器上重新生成。",
        ),
    ],
)
def test_a_paraphrase_passes_in_any_language_and_an_invention_does_not(
    keyword_engram, tmp_path, said, quote, faithful, invented
):
    talk(keyword_engram, tmp_path, "?", said)
    result = answer(
        keyword_engram, facts=[{"quote": quote, "text": it, "type": "decision"} for it in (faithful, invented)]
    )
    assert [it.item for it in result.refused] == [invented[:70]]
    assert faithful in "".join(contents(keyword_engram))


LOCK = {"quote": "it never holds a lock", "text": "`ExportJob` reads each table separately and never holds a lock."}


@pytest.mark.parametrize("fault", [{"quote": "not in the digest"}, {"type": "trap"}])
def test_a_passage_stays_until_all_that_name_it_are_kept(engram, fault):
    (task,) = engram.dream_next().tasks
    (passage,) = held(engram)
    pool = {"quote": "the pool hands out", "text": "The pool hands out a single connection."}
    first, second, third = (FACT | it | {"replaces": known(task)} for it in ({}, LOCK, pool))
    drop = [{"id": known(task)[0], "why": "repeated"}]
    engram.dream_submit([{"task": task.id, "facts": [first, second | fault, third | fault], "drop": drop}])
    assert passage in held(engram)
    assert engram.dream_submit([{"task": task.id, "facts": [first, second]}]).refused == []
    assert passage in held(engram)
    result = engram.dream_submit([{"task": task.id, "facts": [third]}])
    assert sorted(contents(engram)) == sorted(it["text"] for it in (first, second, third))
    assert result.total == {"answered": 3, "added": 3, "known already": 1, "replaced": 1}
    assert "so far: answered 3, added 3" in text.of_submitted(result)


def reasons(engram, tmp_path, said, quote, fact, kind="fact"):
    talk(engram, tmp_path, *said)
    return "".join(it.reason for it in answer(engram, facts=[{"quote": quote, "text": fact, "type": kind}]).refused)


@pytest.mark.parametrize(
    ("said", "fact", "reason"),
    [
        ("The job queue uses Postgres, Redis lost jobs.", "The job queue uses Postgres rather than Redis.", ""),
        ("The job queue moved from Redis to Postgres.", "Postgres was chosen over Redis for the job queue.", ""),
        ("The job queue uses Postgres instead of Redis.", "Postgres replaced Redis in the job queue.", ""),
        ("The job queue uses Postgres, not Redis.", "The job queue uses Postgres instead of Redis.", ""),
        ("The job queue uses Postgres rather than Redis.", "The job queue doesn't use Redis.", ""),
        ("The job queue sends events over sockets.", "The job queue sends socket events.", ""),
        ("The job queue uses Postgres instead of Redis.", "The job queue uses Redis.", "turned down"),
        ("The job queue uses Postgres, not Redis.", "The job queue uses Redis rather than Postgres.", "turned down"),
        ("The job queue chose Postgres over Redis.", "The job queue chose Redis over Postgres.", "turned down"),
        ("The job queue uses Postgres instead of Redis.", "The job queue doesn't use Postgres.", "turned down"),
    ],
)
def test_a_choice_can_be_reworded_and_not_reversed(keyword_engram, tmp_path, said, fact, reason):
    found = reasons(keyword_engram, tmp_path, ["Which one?", said], "The job queue", fact)
    assert (reason in found) if reason else not found, found


@pytest.mark.parametrize(
    ("name", "is_known"), [("SQLite", True), ("HTTP", True), ("API", True), ("HKDF", True), ("E2E", False)]
)
def test_a_name_may_stand_anywhere_in_the_thread(keyword_engram, tmp_path, name, is_known):
    said = ["Look at sqlite, the http api and `deriveHkdfKey`.", "Done.", ASKED, CAUSE]
    fact = f"The replica cancelled the {name} query after 30 seconds."
    found = reasons(keyword_engram, tmp_path, said, FACT["quote"], fact)
    assert not found if is_known else f"doesn't have {name}:" in found, found


def test_a_known_memory_bears_a_fact_out_but_makes_no_rule(engram):
    engram.remember("The nightly export reads the replica, in one transaction on `db7`.", project="shop")
    (task,) = engram.dream_next().tasks
    fact = {"quote": "one transaction on db7", "text": "`ExportJob` read 3 tables in one transaction on `db7`."}
    result = engram.dream_submit([{"task": task.id, "facts": [fact | {"type": it} for it in ("convention", "fact")]}])
    assert ["user's own words" in it.reason for it in result.refused] == [True]
    assert fact["text"] in contents(engram)


@pytest.mark.parametrize(
    ("fact", "kind", "is_kept"),
    [
        ("The invoices were to be added to the billing schema.", "fact", True),
        ("The invoices were to be added to the billing schema.", "decision", False),
        ("Add the invoices to the billing schema.", "fact", False),
        ("Invoices must always be added to the billing schema.", "fact", False),
    ],
)
def test_a_request_can_be_told_as_a_fact_and_never_as_a_rule(keyword_engram, tmp_path, fact, kind, is_kept):
    said = ["Add the invoices to the billing schema.", "Done."]
    found = reasons(keyword_engram, tmp_path, said, "Add the invoices", fact, kind)
    assert not found if is_kept else 'give it the type "fact"' in found


def test_a_digest_has_findings_from_the_middle_of_a_turn_and_the_end_of_a_long_answer(keyword_engram, tmp_path):
    finding = CAUSE[:220]
    closing = "\n\n".join(f"Step {it} is this. " + "More words follow here. " * 20 for it in range(10))
    session = ClaudeSession().user(ASKED).assistant(finding).tool("Bash", "ok", command="ls").assistant(closing)
    keyword_engram.sync(session.write(tmp_path))
    digest = "".join(it.text for it in keyword_engram.dream_next().tasks)
    assert f"remark: {finding.strip()}" in digest
    assert "Step 9 is this." in digest


def test_a_refusal_has_every_objection(engram):
    lie = {"quote": "holds a lock", "text": "It holds a lock. See `LockJob`.", "type": "convention", "replaces": ["x"]}
    (refusal,) = answer(engram, facts=[lie]).refused
    assert all(it in refusal.reason for it in ("LockJob", "user's own words", "negation", "not among"))


def test_what_the_user_stored_or_laid_down_cannot_be_displaced(keyword_engram, tmp_path):
    engram = keyword_engram
    engram.remember("The replica cancelled the query after 60 seconds.", project="shop", now="2026-01-01")
    talk(engram, tmp_path, f"Never push to main. {ASKED}", CAUSE)
    (task,) = engram.dream_next().tasks
    fixed = known(task, "fixed")
    users = [it for it in held(engram) if it.id[:10] in fixed]
    assert len(users) == 2
    rival = FACT | {
        "text": "The replica cancelled the query after 30 seconds.",
        "type": "fact",
        "replaces": known(task),
    }
    facts = [*(rival | {"replaces": [it]} for it in fixed), rival]
    result = engram.dream_submit(
        [{"task": task.id, "facts": facts, "drop": [{"id": it, "why": "wrong"} for it in fixed]}]
    )
    assert len(result.refused) == 4
    assert [it for it in held(engram) if it.status == "active"] == users
    assert len(engram.review(project="shop").pairs) == 1
    assert engram.dream_next().tasks == []


def test_another_scope_is_out_of_reach(engram):
    assert engram.dream_next(scope="other").tasks == []
    (task,) = engram.dream_next().tasks
    assert engram.dream_submit([{"task": task.id, "facts": [FACT]}], scope="other").run is None


def test_a_source_that_is_forgotten_meanwhile_leaves_nothing(engram):
    (task,) = engram.dream_next().tasks
    engram.forget(conversation=conversation_id(engram))
    assert engram.dream_submit([{"task": task.id, "facts": [FACT]}]).refused
    assert held(engram) == []


def test_an_unanswered_task_comes_back_ever_more_seldom(engram):
    handed = [bool(engram.dream_next(now=START + timedelta(minutes=20 * it)).tasks) for it in range(8)]
    assert handed == [True, True, False, False, True, False, False, False]
    (task,) = engram.dream_next(now=START + timedelta(days=1)).tasks
    assert engram.dream_submit([{"task": task.id, "facts": [FACT]}]).run


def test_a_loop_of_answers_ends(engram):
    (task,) = engram.dream_next().tasks
    same = {"task": task.id, "facts": [FACT | {"replaces": known(task)}]}
    assert [bool(engram.dream_submit([same]).run) for _ in range(5)] == [True, True, True, False, False]
    assert contents(engram) == [FACT["text"]]


@pytest.mark.parametrize("malformed", [{"task": "none"}, {"facts": "none"}, {"fact": [FACT]}])
def test_a_malformed_answer_leaves_its_task_waiting(engram, malformed):
    assert answer(engram, **malformed).run is None
    assert engram.dream_next().waiting == {"conversations": 1}


def test_a_long_thread_comes_in_parts_within_the_budget_and_nothing_is_skipped(keyword_engram, tmp_path):
    engram, words = keyword_engram, "More words follow here. " * 35
    talk(engram, tmp_path, *(f"Part {number} begins. {words}" for number in range(60)))
    read, budget = "", 6000
    while (batch := engram.dream_next(budget=budget)).tasks:
        budget, read = batch.budget_left, read + batch.tasks[0].text
        engram.dream_submit([{"task": it.id} for it in batch.tasks])
    assert 0 <= budget < 3000
    assert "budget" in batch.note
    while tasks := engram.dream_next().tasks:
        read += tasks[0].text
        engram.dream_submit([{"task": it.id} for it in tasks])
    assert re.findall(r"Part (\d+) begins", read) == [str(it) for it in range(60)]
    assert len(engram.dream_runs().runs) == 1


def test_a_translation_is_kept_as_a_draft_if_its_names_and_numbers_are_the_sources(engram):
    german = "`ExportJob` liest jede Tabelle einzeln, weil das Replikat lange Abfragen nach {} Sekunden abbricht."
    result = answer(engram, facts=[FACT | {"text": german.format(it)} for it in (30, 45)])
    assert ["45" in it.reason for it in result.refused] == [True]
    assert [it.status for it in held(engram) if it.content == german.format(30)] == ["draft"]


def test_a_pair_is_judged_and_that_can_be_undone(keyword_engram, tmp_path):
    engram, texts = keyword_engram, [f"The nightly export is a {it} file." for it in ("CSV", "Parquet")]
    for day, said in enumerate(texts, 1):
        talk(engram, tmp_path, "What is it?", said, day=day)
        answer(engram, facts=[{"quote": said, "text": said, "type": "fact"}])
    answer(engram)
    (task,) = engram.dream_next().tasks
    verdict = {"task": task.id, "only_in_a": "CSV", "only_in_b": "Parquet", "outdated": "A"}
    assert engram.dream_submit([verdict | {"only_in_a": "XML"}]).refused
    assert engram.dream_submit([verdict]).done["settled"] == 1
    assert contents(engram) == texts[1:]
    engram.dream_undo(change=engram.dream_log().entries[-1].change)
    assert contents(engram) == texts


def test_long_facts_that_share_a_clause_are_no_pair_to_judge(keyword_engram, tmp_path):
    texts = [
        "The worker retries three times. Invoices are exported at two in the morning, when the replica is idle and no "
        "customer waits for it, one table after the other.",
        "The worker retries three uploads. Thumbnails of product photos are resized in the browser before that, since "
        "the server has too little memory for a large original.",
    ]
    for day, said in enumerate(texts, 1):
        talk(keyword_engram, tmp_path, "What about it?", said, day=day)
        assert answer(keyword_engram, facts=[{"quote": said, "text": said, "type": "fact"}]).done["added"] == 1
    assert not keyword_engram.review().pairs


def test_a_fact_may_give_the_day_that_its_task_shows(engram):
    (task,) = engram.dream_next().tasks
    fact = FACT | {"text": f"Since {re.search('--- (.+)', task.text)[1]}, {FACT['text']}"}
    assert engram.dream_submit([{"task": task.id, "facts": [fact]}]).refused == []


def test_the_commands_take_json_from_standard_input_or_a_file(engram, tmp_path):
    def command(*words, **options):
        return CliRunner().invoke(root, ["dream", *words], **options)

    task, passage = re.search(TASK_AND_PASSAGE, command("next").stdout).groups()
    assert command("submit", input="[{").exit_code == 2
    assert (
        "Refused" in command("submit", input=json.dumps({"task": task, "facts": [FACT | {"quote": "not so"}]})).stdout
    )
    (file := tmp_path / "answers.json").write_text(
        json.dumps([{"task": task, "facts": [FACT | {"replaces": [passage]}]}])
    )
    assert "added 1, replaced 1" in command("submit", str(file)).stdout


@pytest.mark.parametrize(
    "begin",
    [
        lambda it: it.tool("mcp__engram__dream_next", CAUSE),
        lambda it: it.tool("Bash", CAUSE, command="engram dream next --budget 9000"),
        lambda it: it.user("<command-name>/engram:dream</command-name><command-args>all</command-args>"),
        lambda it: it.user("$engram-dream for the shop"),
        lambda it: it.user(SKILL.read_text().split("---")[2]),
        lambda it: it.tool("activate_skill", CAUSE, skill="engram-dream"),
    ],
)
def test_the_agents_dreaming_is_no_history_and_what_follows_it_is(keyword_engram, tmp_path, begin):
    session = begin(ClaudeSession())
    keyword_engram.sync(session.write(tmp_path))
    session.assistant(CAUSE).tool("Write", "Done", file_path="/tmp/answers.json", content=CAUSE).assistant(CAUSE)
    keyword_engram.sync(session.write(tmp_path))
    assert keyword_engram.recent().conversations == []
    session.user("Now rename the invoices.").assistant("The invoices have their new names.")
    assert keyword_engram.sync(session.write(tmp_path)).messages == 2


def test_the_plugins_skill_is_the_one_that_setup_installs():
    copies = (Path(__file__).parents[1] / "integrations").glob("*/skills/*dream/SKILL.md")
    assert [it.read_text().replace("name: engram-", "name: ") for it in copies] == [SKILL.read_text()] * 2


@pytest.mark.slow
def test_the_person_is_told_once_a_day_when_much_is_waiting(engram, tmp_path):
    event = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
    assert not engram.dream_waiting().is_notable
    for day in range(2, 22):
        talk(engram, tmp_path, ASKED, day=day)
    first, second = (run("hook", "claude-code", input=event, env=os.environ | ROOMY_DEADLINE) for _ in range(2))
    assert "21 conversations" in json.loads(first.stdout)["systemMessage"]
    assert first.stdout.count("21 conversations") == 1
    assert "systemMessage" not in second.stdout


@pytest.mark.slow
def test_an_agent_that_only_asks_is_stopped_and_loses_nothing(keyword_engram, tmp_path):
    for day in range(1, 25):
        talk(
            keyword_engram,
            tmp_path,
            *(f"Day {day}, part {it}. " + "More words follow here. " * 80 for it in range(16)),
            day=day,
        )
    handed = 0
    while (batch := keyword_engram.dream_next()).tasks:
        handed += len(batch.tasks)
    assert 0 < handed < batch.waiting["conversations"] == 24


@pytest.mark.slow
def test_the_default_tools_dream_over_mcp(engram):
    async def conversation(client):
        batch = (await client.call_tool("dream_next", {"project": "shop"})).content[0].text
        task, passage = re.search(TASK_AND_PASSAGE, batch).groups()
        answers = [{"task": task, "facts": [FACT | {"replaces": [passage]}]}]
        return (await client.call_tool("dream_submit", {"answers": answers})).content[0].text

    assert "added 1, replaced 1" in over_mcp(conversation)
    assert contents(engram) == [FACT["text"]]
