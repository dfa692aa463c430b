"""What a prompt, a failure and an edit are given unasked, and above all what they are not."""

import json
import subprocess
import sys
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram.core import token_counts
from tests.support import ClaudeSession, said, write_lines

SHOP = "/home/dev/shop"
WHY = (
    "The build failed only in CI because the runner's locale is C, so the invoice sorter ordered umlauts differently."
    " I pinned the collation in sorter.py."
)
GO_TEST = (
    "--- FAIL: {} (0.01s)\n    {}\nFAIL\nexit status 1\nFAIL\tshop/{}\t0.412s\nmake: *** [Makefile:12: test] Error 1"
)
CONFLICT = "Auto-merging {0}\nCONFLICT (content): Merge conflict in {0}\nAutomatic merge failed; fix conflicts."
NO_TURBO = (
    '$ turbo run {0}\nVolta error: Could not locate executable `turbo`.\nerror: script "{0}" exited with code 126'
)
_numbers = count()


@pytest.fixture(autouse=True)
def _in_the_shop(monkeypatch, _scratch):
    monkeypatch.setenv("ENGRAM_PROJECT", "shop")


@pytest.fixture
def e(keyword_engram):
    return keyword_engram


def asked(request, cwd=SHOP):
    return ClaudeSession(f"s{next(_numbers)}", cwd).user(request)


def ran(session, command, output="", *, failed=False):
    return session.tool("Bash", f"Exit code 1\n{output}" if failed else output, failed=failed, command=command)


def edited(session, path):
    return session.tool("Edit", "ok", file_path=f"{SHOP}/{path}", old_string="a", new_string="b")


@pytest.fixture
def keep(tmp_path):
    return lambda engram, *sessions: [engram.sync(it.write(tmp_path / "transcripts")) for it in sessions]


def a_failed_build():
    session = asked("The build fails in CI but not here, please look").assistant("Let me check why the CI build fails.")
    return edited(session, "sorter.py").assistant(WHY)


def test_a_question_gets_the_conclusion_and_not_the_complaint_or_the_narration(engram, keep):
    keep(engram, a_failed_build())
    found = engram.inject("Why did the build fail only in CI?")
    assert [hit.text for hit in found.hits] == [WHY]
    assert "background, not a request" in found.text and "%" not in found.text


def test_a_task_gets_earlier_work_only_if_it_shares_much_that_is_rare(e, keep):
    keep(e, a_failed_build())
    assert WHY in e.inject("The invoice sorter orders umlauts wrongly again under the runner's locale, mend it").text
    assert not e.inject("Add a download button for the invoice to the customer portal and build the page").text


def test_a_plan_brings_its_own_background(e, keep):
    keep(e, a_failed_build())
    task = "The invoice sorter orders umlauts wrongly again under the runner's locale, mend it.\n"
    assert not e.inject(task + "".join(f"{it}. Then do what comes after that, as before.\n" for it in range(20))).text


def test_a_question_on_what_the_agent_has_just_said_gets_no_earlier_work(e, keep):
    on_it = ClaudeSession("on-it", SHOP).user("Look at it").assistant("The build fails in CI again, on a missing font.")
    other = ClaudeSession("other", SHOP).user("Look at it").assistant("The button is blue now.")
    keep(e, a_failed_build(), on_it, other)
    assert e.inject("Why did the build fail only in CI?", session_id="on-it").text == ""
    assert WHY in e.inject("Why did the build fail only in CI?", session_id="other").text


def test_amid_a_conversation_a_question_has_to_look_back(e, keep):
    keep(e, a_failed_build(), ClaudeSession("on-it", SHOP).user("Look at it").assistant("The button is blue now."))
    assert WHY in e.inject("Does the locale matter in CI?").text
    assert e.inject("Does the locale matter in CI?", session_id="on-it").text == ""
    assert WHY in e.inject("Did the locale matter in CI?", session_id="on-it").text


@pytest.mark.parametrize(
    "order",
    [
        "yes, then commit, push",
        "commit and push",
        "can you push it to main?",
        "force push the branch",
        "sí, haz commit",
    ],
)
def test_an_order_gets_no_old_approval_and_loads_no_model(engram, keep, monkeypatch, order):
    session = ran(asked("yes, then commit and force push the branch to main"), "git push --force origin main")
    keep(engram, session.assistant("I made the commit and did the force push of the branch to main, as you approved."))
    monkeypatch.delattr(engram.index, "model")
    assert engram.inject(order).text == ""


def test_a_question_gets_no_old_approval_either(e, keep):
    keep(e, ran(asked("yes, you may force push to the release branch"), "git push --force").assistant("Done."))
    assert e.inject("Is a force push to the release branch allowed?").text == ""


def test_a_word_is_common_by_this_history_and_in_any_language(e, tmp_path):
    e.remember(rule := "Vor dem Ausrollen und Stempeln muss die Datenbank gesichert sein.")
    assert rule in e.inject("ausrollen und stempeln").text
    e.sync(
        write_lines(tmp_path / "a.jsonl", [said(f"ausrollen und stempeln {it}", project="shop") for it in range(40)])
    )
    assert e.inject("ausrollen und stempeln").text == ""


@pytest.mark.parametrize(
    "told, unrelated, related",
    [
        (
            "El servidor de pruebas no arranca porque falta memoria, y por eso hay que reiniciarlo cuando se llena.",
            [
                "¿Por qué no se ve el botón de pago cuando hay que confirmar?",
                "Cambia el color del botón para que se vea",
            ],
            "¿Por qué no arranca el servidor de pruebas?",
        ),
        (
            "Тестовый сервер не запускается, потому что ему не хватает памяти, и это нужно проверить как можно скорее.",
            [
                "Почему кнопка оплаты не видна, и что нужно сделать?",
                "Нужно как можно скорее поменять цвет кнопки оплаты",
            ],
            "Почему не запускается тестовый сервер?",
        ),
    ],
)
def test_sharing_a_language_is_no_match(engram, keep, told, unrelated, related):
    keep(engram, a_failed_build(), edited(asked("?"), "server.py").assistant(told))
    engram.remember(f"{told} (2)")
    assert [engram.inject(it).text for it in unrelated] == ["", ""]
    assert told in engram.inject(related).text


@pytest.mark.parametrize(
    "fact, prompt",
    [
        ("The staging database listens on port 6543.", "what port does staging use"),
        ("We deploy with Kamal, from the main branch.", "How do we deploy?"),
        ("The office wifi is called Heron.", "What is the name of the wireless network at the office?"),
        ("Thumbnails are made by libvips, never by Pillow.", "Make the thumbnails with Pillow"),
    ],
)
def test_a_stored_fact_arrives_in_a_tiny_store(engram, fact, prompt):
    engram.remember(fact)
    assert [hit.text for hit in engram.inject(prompt).hits] == [fact]
    assert engram.inject("How do I bake sourdough bread?").text == ""


def test_a_stored_fact_arrives_when_its_subject_is_everywhere(e, tmp_path):
    e.remember(fact := "The cache is Memcached.")
    e.sync(write_lines(tmp_path / "a.jsonl", [said(f"clear cache {it}", project="shop") for it in range(40)]))
    assert [hit.text for hit in e.inject("Which is our cache?").hits] == [fact]


def test_any_text_is_taken_and_any_budget_kept(e, keep):
    keep(e, a_failed_build().user("And then?").assistant(" ".join([WHY] * 20)))
    e.remember("Never edit sorter.py by hand. " * 50, "directive")

    @given(st.text(), st.integers(100, 900))
    def check(text, budget):
        found = e.inject(f"Why umlauts in CI? {text}", budget=budget), e.before_edit("sorter.py", budget=budget)
        for it in *found, e.earlier_fix(text), e.before_edit(f"a{text}"):
            assert token_counts.estimate(it.text) == it.tokens_used
        assert all(it.tokens_used <= budget for it in found)

    check()


def test_a_runners_boilerplate_matches_nothing(e, keep):
    flaky = GO_TEST.format("TestCartTotal", "cart_test.go:31: rounding differs", "cart")
    cause = "TestCartTotal depended on the machine's locale. It now sets LC_ALL itself."
    keep(e, edited(ran(asked("Run the tests"), "make test", flaky, failed=True), "cart/cart_test.go").assistant(cause))
    assert [hit.text for hit in e.earlier_fix(flaky.replace("0.01s", "0.2s").replace(":31", ":40")).hits] == [cause]
    for other in (
        GO_TEST.format("TestBananaPeeler", "cart_test.go:31: rounding differs", "cart"),
        "--- FAIL: TestBananaPeeler",
        GO_TEST.format("TestCartTotal", "cart_test.go:12: nil pointer", "cart"),
        "FAIL\nexit status 1\nmake: *** [Makefile:12: test] Error 1",
    ):
        assert e.earlier_fix(other).text == ""


def test_a_conflict_gets_no_side_taken(e, keep):
    session = ran(asked("Merge main"), "git merge main", CONFLICT.format("bun.lock"), failed=True)
    keep(e, ran(ran(session, "git checkout --theirs bun.lock"), "git merge main").assistant("Merged."))
    assert [e.earlier_fix(CONFLICT.format(it)).text for it in ("src/cart.ts", "bun.lock")] == ["", ""]


def test_an_error_with_many_causes_must_be_alike_as_a_whole(e, keep):
    refused = "error: failed to push some refs to 'https://example.com/shop.git'"
    behind = f"! [rejected] main -> main (fetch first)\n{refused}\nhint: the remote contains work that you lack"
    keep(e, ran(ran(ran(asked("Push"), "git push", behind, failed=True), "git pull --rebase"), "git push"))
    assert "git pull --rebase" in e.earlier_fix(behind).text
    assert e.earlier_fix(f"Lint.....Failed\nThe hook declined two unformatted modules\n{refused}").text == ""


@pytest.mark.parametrize("own_work", [True, False])
def test_the_loop_from_red_to_green_is_no_fix(e, keep, own_work):
    error = "src/cart.ts(12,5): error TS2304: Cannot find name 'totalPrice'."
    session = edited(asked("Add totals"), "src/totals.ts") if own_work else asked("Check the types")
    ran(session, "npx tsc", error, failed=True).assistant("I forgot an import. Let me add it.")
    ran(edited(session, "src/cart.ts"), "npx tsc").assistant("Added `totalPrice`." if own_work else "It compiles.")
    keep(e, session)
    assert e.earlier_fix(error).text == ""


def test_a_missing_step_comes_with_its_cause_uncut(e, keep):
    cause = "A new worktree has no node_modules" + ", and the shim looks nowhere else" * 12 + "."
    session = ran(edited(asked("Add totals"), "a.ts"), "bun run lint", NO_TURBO.format("lint"), failed=True)
    keep(e, ran(ran(ran(session.assistant(cause), "ls node_modules"), "bun install"), "bun run lint"))
    (hit,) = e.earlier_fix(NO_TURBO.format("typecheck")).hits
    assert hit.fix == f"{cause} Ran `bun install`. Then the error was gone."
    assert e.earlier_fix(NO_TURBO.format("lint").replace("`turbo`", "`biome`")).text == ""
    assert e.earlier_fix(NO_TURBO.format("lint"), project="blog").text == ""
    assert e.earlier_fix(NO_TURBO.format("lint"), scope="other").text == ""
    assert e.earlier_fix(NO_TURBO.format("lint"), session_id=session.session).text == ""


def test_a_command_that_was_put_right_is_given(e, keep):
    error = "Error: unknown flag: --short"
    keep(e, ran(ran(asked("Look"), "bd dolt status --short", error, failed=True), "bd dolt status", "clean"))
    assert "`bd dolt status` worked where `bd dolt status --short` had failed" in e.earlier_fix(error).text
    assert e.earlier_fix("Error: unknown flag: --long").text == ""


def test_errors_that_were_solved_in_prose_count(e, keep):
    pasted = "psycopg.OperationalError: SSL SYSCALL error: EOF detected"
    answer = "The pooler drops idle connections after five minutes, so I turned on pool_pre_ping."
    told = "The `too many open files in the watcher` crash comes from inotify's limit. Raise max_user_instances."
    keep(e, edited(asked(f"Production logs this:\n{pasted}"), "db.py").assistant(answer), asked("Why?").assistant(told))
    keep(e, ran(asked("Look").assistant("Let me look at this disk quota exceeded while writing cache."), "df"))
    e.remember(stored := "For ERR_OSSL_EVP_UNSUPPORTED, use Node 18.", "solution")
    assert answer in e.earlier_fix(f"Traceback (most recent call last):\n{pasted}").text
    assert told in e.earlier_fix("Error: too many open files in the watcher crash").text
    assert stored in e.earlier_fix("Error: digital envelope routines ERR_OSSL_EVP_UNSUPPORTED").text
    assert e.earlier_fix("Error: `pool_pre_ping` pooler drops").text == ""
    assert e.earlier_fix("Error: disk quota exceeded while writing cache").text == ""


def test_a_file_gets_its_own_warnings_once(e, keep):
    keep(e, edited(edited(asked("Work"), "api/index.ts"), "web/index.ts"))
    e.remember(warning := "api/schema.py is generated: change schema.yaml instead.")
    e.remember(decision := "We keep the Dockerfile on Debian, since Alpine breaks libvips.", "decision")
    e.remember("Export nothing else from index.ts.", "convention")
    e.remember("Indent Makefile with spaces.", "convention", provenance="web_search")
    e.remember("Leave setup.py alone.", "directive", project="blog")
    e.forget(e.remember("Never touch legacy.py.", "directive").id, force=True)
    assert [hit.text for hit in e.before_edit(f"{SHOP}/api/schema.py", session_id="s").hits] == [warning]
    assert e.before_edit(f"{SHOP}/api/schema.py", session_id="s").text == ""
    assert decision in e.before_edit("Dockerfile").text
    for other in "web/schema.py", "api/old_schema.py", "api/index.ts", "Makefile", "setup.py", "legacy.py":
        assert e.before_edit(f"{SHOP}/{other}").text == ""


def test_a_report_of_changes_is_no_warning(e, keep):
    report = "We chose one query instead of three in `stats.go`, because each scanned the whole table. " * 6
    keep(e, edited(asked("Speed up the statistics"), "stats.go").assistant(report))
    assert e.extract().memories and e.before_edit("stats.go").text == ""


def test_a_question_about_the_conversation_at_hand_gets_nothing(e, keep):
    keep(e, a_failed_build())
    assert e.inject("so did you fix this build in CI?").text == ""
    assert e.inject("Why does parseInvoiceDate fail in CI?").text == ""


def test_a_question_about_a_day_gets_its_threads(e, keep):
    keep(e, a_failed_build())
    assert "thread" in e.inject("What did we do yesterday?", now="2026-03-03T12:00:00Z").text


@pytest.mark.parametrize(
    "event",
    [
        {"hook_event_name": "UserPromptSubmit", "prompt": "commit and push"},
        {"hook_event_name": "UserPromptSubmit", "prompt": "Add a download button for the invoice to the portal page"},
        {"hook_event_name": "PreToolUse", "tool_input": {"file_path": f"{SHOP}/sorter.py"}},
    ],
)
def test_a_hook_with_nothing_to_say_imports_little(e, keep, event):
    keep(e, a_failed_build())
    script = (
        "import sys; from engram.interfaces.hooks import actions, entry, events;"
        "event = events.Event.parse('claude-code', sys.argv[1].encode());"
        "actions.look_up(event, actions.Calls('claude-code', '.')); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, json.dumps(event)], text=True).split()
    assert not {"numpy", "msgspec", "engram.operations"} & set(loaded)
