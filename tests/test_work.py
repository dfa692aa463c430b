"""`resume`, `work`, and the threads in a search and in the briefing."""

import shlex
import shutil
from xml.etree import ElementTree

import pytest

from engram.core import token_counts
from engram.core.caller import Caller
from engram.core.errors import InvalidInput, NotFound
from engram.interfaces.hooks import first_look
from engram.interfaces.mcp.views import text
from tests.support import run
from tests.test_threads import shop, sync, worked
from tests.work_history import Claude, build

__all__ = ["shop"]

NOW = "2026-03-10T12:00:00Z"
BUTTON = "Add the download button"
CAUSE = (
    "The till charged twice because the retry ran after the provider had already accepted the payment. Each attempt now"
    " carries an idempotency key, so a repeated one is dropped."
)


@pytest.fixture
def history(keyword_engram, tmp_path, monkeypatch):
    built = build(tmp_path)
    monkeypatch.chdir(built.repository.path)
    keyword_engram.sync(built.transcripts)
    return built


@pytest.fixture
def e(keyword_engram, history):
    return keyword_engram


@pytest.fixture
def in_shop(keyword_engram, shop, monkeypatch):
    monkeypatch.chdir(shop.path)
    return keyword_engram


def of_kind(context, kind):
    return "\n".join(it.text for it in context.items if it.kind == kind)


def test_resume_tells_where_the_current_branch_stands_across_hosts(e, history):
    resumed = e.resume()
    it = resumed.thread
    assert (it.state, it.branch) == ("open", "feat/invoice-export")
    assert it.goal.text == "Add an export of invoices as CSV for the accountants."
    assert "The export now uses semicolons." in resumed.text
    assert it.open_items == [BUTTON, "Edited after the last known commit: billing/export.py, CLAUDE.md"]
    assert [(commit.hash, commit.subject) for commit in it.commits] == [
        (*history.export.commits, "Export invoices as CSV")
    ]
    assert it.files[0] == "billing/export.py"
    assert [conversation.host for conversation in it.conversations] == ["codex", "claude-code"]
    assert ElementTree.fromstring(resumed.text).find("reopen").text == "claude --resume export-again"
    assert "refund" not in resumed.text and text(resumed) == resumed.text
    assert f"cd {history.repository.path} && claude --resume export-again" in run("resume").stdout


@pytest.mark.parametrize(
    "words", ["ana/pay-412-refunds", "PAY-412", "pay-412", "#17", "PR 17", "split refunds rounding"]
)
def test_resume_finds_a_thread_by_what_names_it(e, words):
    it = e.resume(words).thread
    assert (it.title, it.state, it.open_items) == ("Fix the rounding of split refunds", "merged", [])
    assert [pull.number for pull in it.pull_requests] == [17]
    assert it.conclusion.text.startswith("Refunds were too high because")


@pytest.mark.parametrize("asked", [{"branch": "feat/invoice"}, {"words": "feat/invoice"}, {"words": "PAY-413"}])
def test_an_unknown_branch_or_ticket_is_not_taken_for_another(e, asked):
    resumed = e.resume(**asked)
    assert resumed.thread is None and [it.branch for it in resumed.others] == ["feat/invoice-export"]


def test_the_current_branch_is_read_in_a_worktree_and_in_a_rebase(e, history, tmp_path):
    history.repository.git("worktree", "add", str(tmp_path / "second"), "ana/pay-412-refunds")
    assert e.resume(project=str(tmp_path / "second")).thread.state == "merged"
    git = history.repository.path / ".git"
    (git / "HEAD").write_text("0" * 40)
    (git / "rebase-merge").mkdir()
    (git / "rebase-merge/head-name").write_text("refs/heads/ana/pay-412-refunds\n")
    assert e.resume().thread.state == "merged"


def test_the_last_conclusion_is_one_of_substance(in_shop, shop):
    it = Claude(shop, "a").user("Why are some cards charged twice?").checkout("till").write("till.py", "KEY = 1\n")
    it.assistant(CAUSE).user("commit and push").commit("Send a key").run("git push")
    sync(in_shop, it.assistant("Committed and pushed. " + "The remote has it now. " * 12).user("and the refunds?"))
    found = in_shop.resume().thread
    assert found.conclusion.text == CAUSE
    assert [(it.request, it.text[:9]) for it in found.afterwards] == [
        ("commit and push", "Committed"),
        ("and the refunds?", ""),
    ]


@pytest.mark.parametrize(
    ("command", "failed", "state"),
    [
        ("gh pr merge 31 --squash", False, "merged"),
        ("git checkout main && git merge coupons", False, "merged"),
        ("gh pr merge 31 --squash", True, "open"),
        ("gh pr merge 31 --auto", False, "open"),
        ("gh pr merge 30", False, "open"),
        ("git merge origin/main", False, "open"),
    ],
)
def test_without_the_checkout_the_transcript_says_what_merged(keyword_engram, shop, command, failed, state):
    it = worked(Claude(shop, "a").user("Add coupons").checkout("coupons"), "Go on", "coupons.py")
    it.pull_request(31, "Add coupons", "For the till.").run(command, failed=failed)
    shutil.rmtree(shop.path)
    sync(keyword_engram, it)
    assert keyword_engram.resume("coupons", project="shop").thread.state == state


def test_a_plan_that_nobody_carried_out_is_open(in_shop, shop):
    sync(
        in_shop,
        Claude(shop, "a").user("Why is the price list slow?").plan("# Cache the prices\n\nThey are read often."),
    )
    assert [it.open_items for it in in_shop.work(open=True).threads] == [["Carry out the plan: Cache the prices"]]


def test_any_budget_is_kept_with_whole_passages(in_shop, shop):
    paragraphs = [
        f"Step {number} moved the 本番 <cache> & its keys, which had to happen first." for number in range(60)
    ]
    it = Claude(shop, "a").user("Move the cache. " * 200).checkout("x" * 150).write("cache.py", "A = 1\n")
    sync(in_shop, it.tasks(pending=paragraphs).assistant("\n\n".join([*paragraphs, "Shall I drop the old one?"])))
    for budget in 100, 130, 200, 400, 1000, 3000:
        resumed = in_shop.resume(budget=budget)
        assert token_counts.estimate(resumed.text) == resumed.tokens_used <= budget
        assert in_shop.context(budget=budget).tokens_used <= budget
        recalled = in_shop.recall("where did I leave off?", budget)
        assert token_counts.estimate(text(recalled)) <= recalled.tokens_used <= budget
    quoted = ElementTree.fromstring(resumed.text).find("last_conclusion").text.replace(" […]", "").split("\n\n")
    assert (quoted[0], quoted[-1]) == (paragraphs[0], "Shall I drop the old one?")
    assert set(quoted[:-1]) < set(paragraphs)


@pytest.mark.parametrize("session", ["a'; touch $(x) `y`", "--dangerously-skip-permissions"])
def test_the_command_to_reopen_holds_the_id_as_one_argument_or_is_left_out(in_shop, shop, session):
    sync(in_shop, Claude(shop, session).user("Hello there").assistant("Hello."))
    command = in_shop.resume().thread.reopen
    assert command is None if session.startswith("-") else shlex.split(command) == ["claude", "--resume", session]


def test_work_lists_threads_by_period_and_state(e):
    def listed(*period, **options):
        return [(it.branch, it.state) for it in e.work(*period, now=NOW, **options).threads]

    export, talk, refunds = ("feat/invoice-export", "open"), ("main", "discussed"), ("ana/pay-412-refunds", "merged")
    assert listed() == listed("last week") == [export, talk, refunds]
    assert listed("2026-03-03") == [talk] and listed(before="2026-03-03") == [refunds] and listed("yesterday") == []
    assert listed(open=True) == [export]
    assert e.work(limit=2).more and not e.work(limit=3).more
    assert all(it in run("work").stdout for it in ("Export invoices as CSV", f"Next: {BUTTON}", "#17"))
    with pytest.raises(InvalidInput):
        e.work("soonish")


def test_only_the_latest_edits_without_a_commit_count_as_open(in_shop, shop):
    agents = [
        Claude(shop, f"s{day}", f"2026-03-0{day}").user(f"Job {day}").write(f"{day}.py", "A = 1\n") for day in (2, 3)
    ]
    sync(in_shop, *agents)
    assert [(it.title, it.state) for it in in_shop.work(open=True).threads] == [("Job 3", "edited")]


def test_recall_leads_to_the_threads(e):
    week = e.recall("What did I do last week?", now=NOW).hits
    assert len(week) == 3 and "Round refunds half to even" in week[2].text and "merged" in week[2].text
    assert e.recall("last week", now=NOW, sources=["semantic"]).hits == []
    for question in "what is still open?", "Anything unfinished?", "what's left to do":
        (hit,) = e.recall(question).hits
        assert BUTTON in hit.text and e.show(hit.id).messages
    for question in "Continue where I left off", "where were we?", "let's pick up where we left off yesterday":
        (hit,) = e.recall(question).hits
        assert all(it in hit.text for it in ("for the accountants", "semicolons", BUTTON, "Export invoices as CSV"))
    assert "Pull request 17 is open." in [it.text for it in e.recall("is the pull request open?").hits]


def test_show_opens_a_thread_in_its_scope(e):
    thread = e.resume().thread
    shown = e.show(thread.id[:10])
    assert shown.thread == thread and BUTTON in text(shown) and BUTTON in run("show", thread.id).stdout
    with pytest.raises(NotFound):
        e.show(thread.id, scope="other")
    assert e.resume(scope="other").thread is None and e.work(scope="other").threads == []


@pytest.mark.parametrize("hard", [False, True])
def test_a_forgotten_conversation_leaves_its_thread(e, hard):
    e.forget(conversation=e.resume().thread.conversations[-1].id, hard=hard)
    resumed = e.resume()
    assert resumed.thread.reopen == "codex resume export"
    assert "semicolon" not in resumed.text + e.work().text + e.context().text


def test_the_briefing_tells_of_this_branch_and_names_what_is_open(e, history):
    here = e.context()
    assert all(it in of_kind(here, "thread") for it in ("for the accountants", "semicolons", BUTTON))
    assert of_kind(here, "commands") == "test: pytest -q"
    assert "not a request" in here.text and "efund" not in here.text
    history.repository.git("checkout", "-b", "feat/new")
    new = e.context()
    assert [(it.kind, it.labels.get("branch")) for it in new.items] == [
        ("commands", None),
        ("open_thread", "feat/invoice-export"),
    ]
    assert "semicolon" not in new.text
    history.repository.git("checkout", "-f", "main")
    assert "Redis queue" in of_kind(e.context(), "last_conversation")


def test_with_no_checkout_the_latest_work_is_not_given_as_the_work_at_hand(e):
    (item, *_) = e.as_caller(Caller("http", None, "shop")).context().items
    assert (item.kind, item.labels["branch"]) == ("last_conversation", "feat/invoice-export")


def test_after_a_compaction_the_briefing_is_of_the_conversations_own_work(in_shop, shop):
    own = Claude(shop, "own").user("Why are some cards charged twice?").assistant(CAUSE)
    sync(in_shop, own, worked(Claude(shop, "other", "2026-03-03"), "Queue the mail", "mail.py"))
    compacted = in_shop.start_conversation("own", compacted=True)
    assert CAUSE in of_kind(compacted, "thread") and "mail" not in compacted.text
    assert CAUSE not in in_shop.start_conversation("own").text


def test_the_briefing_has_the_users_decisions_and_not_the_dreams_passages(e):
    e.remember("We chose SQLite for the queue.", "decision")
    e.dream()
    assert len(e.memories_list().memories) > 1
    assert of_kind(e.context(), "decision") == "We chose SQLite for the queue."


def test_inject_gives_the_thread_to_whoever_asks_to_go_on_with_it(e):
    assert BUTTON in e.inject("Continue where I left off", session_id="new").text
    assert e.inject("Continue where I left off", session_id="new").text == ""
    assert e.inject("continue", session_id="newer").text == ""
    assert first_look.may_answer("continue where we left off")


def test_a_question_after_the_work_does_not_hide_what_was_done(in_shop, shop):
    it = Claude(shop, "a").user("Stop the double charge").write("till.py", "KEY = 1\n").assistant(CAUSE)
    it.user("<task-notification>\n<status>done</status>\n</task-notification>\nRead the result: /tmp/tasks/a1.output")
    sync(in_shop, it.user("Tool loaded.").user("How long are keys kept?").assistant("For a day, by the provider. " * 9))
    found = in_shop.resume().thread
    assert found.conclusion.text == CAUSE and found.afterwards[-1].request == "How long are keys kept?"
    assert [it.text for it in in_shop.recent().prompts] == ["How long are keys kept?", "Stop the double charge"]


def test_a_pull_request_that_only_git_knows_leads_to_its_thread(in_shop, shop):
    it = Claude(shop, "a").user("Redeem coupons at the till").checkout("coupons").write("coupons.py", "RATE = 1\n")
    it.commit("Redeem coupons at the till")
    shop.git("checkout", "main")
    shop.git("merge", "--squash", "coupons")
    shop.commit("Redeem coupons at the till (#38)")
    other = Claude(shop, "b", "2026-03-05").checkout("tax").user("Do for taxes what #38 did, see PR #12")
    sync(in_shop, it, other.write("tax.py", "VAT = 19\n"))
    assert [in_shop.resume(name).thread.branch for name in ("#38", "38")] == ["coupons", "coupons"]


@pytest.mark.parametrize("question", ["was PR #17 merged?", "is #17 still open", "What is the status of PAY-412?"])
def test_recall_answers_for_the_pull_request_or_ticket_that_was_asked_about(e, question):
    (hit,) = e.recall(question).hits
    assert "(merged, on ana/pay-412-refunds;" in hit.text


def test_a_question_about_a_state_is_told_whether_the_work_landed(in_shop, shop):
    it = Claude(shop, "a").user("Mend the double charge").checkout("retry").write("till.py", "KEY = 1\n")
    sync(in_shop, it.assistant(CAUSE))
    threads = [in_shop.recall(f"{it} the till that charged twice fixed?").hits[0].thread for it in ("Is", "How was")]
    assert threads == ["Mend the double charge (not known to have merged)", "Mend the double charge"]


@pytest.mark.parametrize("question", ["sum up last week", "Sum up what we did last week", "what did we do last week?"])
def test_recall_says_when_it_lists_only_some_of_a_period(e, question):
    whole, cut = (e.recall(question, limit=limit, now=NOW) for limit in (10, 2))
    assert len(whole.hits) == 3 and not [it for it in whole.notes if "Only the latest" in it]
    assert cut.notes[0].startswith("Only the latest are shown")


def test_with_nothing_open_recall_says_so(in_shop, shop):
    sync(in_shop, Claude(shop, "a").user("What does the till do?").assistant(CAUSE))
    assert in_shop.recall("what is still open?").notes[0] == "No open work is known."


def test_work_says_how_far_back_it_looked_for_what_is_open(in_shop, shop):
    talk = [Claude(shop, f"s{it}", f"2026-04-{1 + it // 2:02}").user(f"What is till {it} for?") for it in range(50)]
    sync(in_shop, *talk)
    assert in_shop.work(open=True).after is None
    sync(in_shop, Claude(shop, "old").user("Add coupons").checkout("coupons").write("coupons.py", "RATE = 1\n"))
    assert "Threads before 2026-04-01 were not looked at" in run("work", "--open").stdout
    assert [it.branch for it in in_shop.work("March 2026", open=True).threads] == ["coupons"]


@pytest.mark.parametrize(
    ("command", "state"),
    [("sed -i 's/Till/Checkout/' till.py", "edited"), ("git apply fix.patch", "edited"), ("sed -n 1p a", "discussed")],
)
def test_an_edit_through_the_shell_is_more_than_talk(in_shop, shop, command, state):
    sync(in_shop, Claude(shop, "a").user("Rename the label").run(command).assistant("Done."))
    assert in_shop.work().threads[0].state == state


def test_a_period_tells_what_was_said_in_it(in_shop, shop):
    first = Claude(shop, "a").user("Mend it").checkout("retry").write("till.py", "KEY = 1\n").assistant(CAUSE)
    second = Claude(shop, "b", "2026-03-05").user("What is missing?").assistant("The refunds have no key yet.")
    sync(in_shop, first, second)
    assert in_shop.work("2026-03-05").threads[0].done == ["The refunds have no key yet."]
    (hit,) = in_shop.recall("what did we do yesterday?", now="2026-03-06T12:00").hits
    assert hit.text.endswith("- The refunds have no key yet.")


@pytest.mark.parametrize("is_there", [True, False])
def test_a_commit_that_the_checkout_lacks_is_not_taken_on_trust(in_shop, shop, is_there):
    it = Claude(shop, "a").user("Guard the hook against a crash")
    if is_there:
        it.write("hook.py", "GUARDED = True\n").commit("Guard the hook")
    else:
        it.run("git commit -m 'Guard the hook'", "[main a87a777] Guard the hook")
    sync(in_shop, it.assistant("Committed."))
    assert in_shop.resume().thread.next.startswith("The checkout has none of its commits") != is_there


def test_the_command_line_knows_recall_by_that_name_too(e):
    assert run("recall", "refunds").stdout == run("search", "refunds").stdout != ""


def test_a_form_about_one_task_neither_fills_the_briefing_nor_awaits_review(in_shop, shop):
    chosen = {
        "For the export plan, should the rows be sorted by date or by number?": "By date",
        "For the export plan, should the rows be written to one file or to several?": "One file",
    }
    it = Claude(shop, "a").user("Plan the export").tool("AskUserQuestion", "Answered.", questions=[])
    it.records[-1]["toolUseResult"] = {"answers": chosen}
    sync(in_shop, it.assistant("So be it."))
    in_shop.dream()
    first, second = in_shop.memories_list().memories
    assert not of_kind(in_shop.context(), "decision") and not in_shop.review().pairs
    in_shop.memories_pin(first.id)
    assert first.content in in_shop.context().text and second.content not in in_shop.context().text


def test_a_guess_at_a_remedy_is_no_decision(in_shop, shop):
    sync(in_shop, Claude(shop, "a").user("I think the nightly export needs to be run with `--force` to get past that."))
    assert not in_shop.extract().memories
