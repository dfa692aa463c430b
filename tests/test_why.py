"""`why` for lines, files, commits, pull requests and tickets, and `show` for a commit."""

import json
import shutil

import pytest

from engram import EngramError
from engram.core import token_counts
from engram.core.caller import Caller
from engram.interfaces.mcp.views import text
from tests.repositories import Repository
from tests.support import run

REQUEST = "Invoices are a cent off in PAY-412, round the tax once"
CAUSE = "Rounding each line made the errors add up, so total_tax now rounds only the sum."
ROUNDING = "def total_tax(lines):\n    return round(sum(line.tax for line in lines), ndigits=2)\n"
RATES = "RATES = {'standard': 19, 'reduced': 7}\nEXEMPT = ['books', 'stamps']\n"


@pytest.fixture
def shop(tmp_path):
    return Repository(tmp_path / "work")


@pytest.fixture
def sync(keyword_engram, tmp_path):
    def run(*conversations):
        for it in conversations:
            it.write(tmp_path / "transcripts")
        keyword_engram.sync(tmp_path / "transcripts")
        return keyword_engram

    return run


@pytest.fixture
def e(shop, sync):
    """The first conversation's branch was squashed, and the second's edit committed by hand."""
    shop.git("switch", "-c", "tax")
    first = shop.conversation("s1", REQUEST).assistant("I can round the sum. Shall I?").user("yes, do it")
    first.assistant("Applying the fix now.").edit("shop/tax.py", ROUNDING).commit(f"Round the tax once\n\n{CAUSE}")
    first.pull_request(12, "Fix invoices").assistant("Done. All tests pass.")
    shop.git("switch", "main")
    shop.git("merge", "--squash", "tax")
    shop.git("branch", "-D", "tax")
    shop.squashed = shop.commit(f"Fix invoices (#12)\n\n{CAUSE}\n\nChange-Id: I12", "2026-03-03T09:00")
    second = shop.conversation("s2", "Add the rates for Germany", "2026-03-04").edit("shop/tax.py", RATES)
    second.assistant("I added RATES.\n\nBooks and stamps are EXEMPT because the law of 2026 frees them from tax.")
    shop.commit("Rates", "2026-03-04T18:00")
    return sync(first, second)


def requests(why):
    return [it.request for it in why.changes]


def test_a_line_gives_the_request_the_reason_the_commit_and_the_pull_request(e, shop):
    for place in ["shop/tax.py:2", "tax.py:2", "shop/tax.py#L2", "./shop/tax.py:2:11", "tax.py:1-2"]:
        why = e.why(place)
        (change,) = why.changes
        assert (change.request, change.reason, change.match, why.notes) == (REQUEST, CAUSE, "line", [])
        assert (change.commits[0].hash, change.commits[0].state) == (shop.squashed, "merged")
        assert (change.pull_request.number, change.pull_request.title) == (12, "Fix invoices")


def test_the_reason_is_the_passage_about_that_line(e):
    (change,) = e.why("shop/tax.py:4").changes
    assert change.reason == "Books and stamps are EXEMPT because the law of 2026 frees them from tax."
    assert [it.message for it in change.commits] == ["Rates"]


def test_a_range_gives_each_conversation_its_lines(e):
    assert [(it.request, it.lines) for it in e.why("shop/tax.py:2-99").changes] == [
        ("Add the rates for Germany", ["3-4"]),
        (REQUEST, ["2"]),
    ]


@pytest.mark.parametrize("reply", ["ok, go ahead", "ja, mach das so", "go with option 2", "はい、お願いします"])
def test_an_agreement_is_no_request_and_an_announcement_no_reason(shop, sync, reply):
    talk = shop.conversation("s1", REQUEST).assistant("Shall I?").user(reply).assistant("Let me apply the fix now:")
    (change,) = sync(talk.edit("tax.py", ROUNDING).assistant("Committed, and the tests pass.")).why("tax.py:2").changes
    assert (change.request, change.reason, change.commits) == (REQUEST, None, [])


def test_a_short_request_for_other_work_stands_alone(shop, sync):
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING).assistant("Done. Anything else?")
    assert requests(sync(talk.user("add rates").edit("rates.py", RATES)).why("rates.py:1")) == ["add rates"]


def test_a_squashed_commit_s_passage_on_other_work_is_no_reason(shop, sync):
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING)
    other = "Retry the upload, because the storage is only eventually consistent."
    shop.commit(f"Several things (#5)\n\n* Fix the upload\n\n{other}\n\n* Round once", "2026-03-03T09:00")
    assert sync(talk).why("tax.py:2").changes[0].reason == "Several things (#5)"


def test_a_plan_gives_its_title_and_its_context(shop, sync):
    plan = (
        f"# Plan: Round once\n\n## Context\n\n{CAUSE}\n\n## Verification\n\nRun the tests of total_tax, so it is safe."
    )
    talk = shop.conversation("s1", "Hello").user(f"Implement the following plan:\n\n{plan}", planContent=plan)
    (change,) = sync(talk.edit("tax.py", ROUNDING)).why("tax.py:1").changes
    assert (change.request, change.reason, change.reason_from) == ("Plan: Round once", f"Context: {CAUSE}", "plan")


def test_a_line_is_followed_through_a_rename_a_formatter_and_uncommitted_edits(e, shop):
    shop.git("mv", "shop/tax.py", "shop/vat.py")
    shop.commit("Rename", "2026-03-05T09:00")
    wrapped = "def total_tax(lines):\n\treturn round(\n\t\tsum(line.tax for line in lines),\n\t\tndigits=2,\n\t)\n"
    shop.write("shop/vat.py", wrapped + RATES.replace("'", '"'))
    shop.commit("Format", "2026-03-06T09:00")
    shop.write("shop/vat.py", "import decimal\n" + wrapped + RATES.replace("'", '"'))
    assert requests(e.why("shop/vat.py:2")) == requests(e.why("shop/vat.py:4")) == [REQUEST]
    assert requests(e.why("shop/vat.py:7")) == ["Add the rates for Germany"]
    assert requests(e.why("shop/vat.py")) == ["Add the rates for Germany", REQUEST]
    unknown = e.why("shop/vat.py:1")
    assert "No stored conversation is known to have written the line." in unknown.notes


def test_code_that_moved_to_another_file_keeps_its_conversation(e, shop):
    shop.write("shop/tax.py", ROUNDING)
    shop.write("shop/rates.py", "# Germany\n" * 9 + RATES + "FIRST_YEAR = 2020\n")
    shop.commit("Split", "2026-03-20T09:00")
    assert e.why("shop/rates.py:10").changes[0].request == "Add the rates for Germany"


def test_a_line_that_only_git_knows_is_not_given_to_a_conversation_that_rewrote_the_file(shop, sync):
    shop.write("tax.py", RATES)
    commit = shop.commit("Add the rates\n\nFrom the ministry's table.\n\nSigned-off-by: A <a@b.c>", "2026-02-01T09:00")
    shop.write("tax.py", RATES + ROUNDING)
    talk = shop.conversation("s1", REQUEST).tool("Write", file_path=f"{shop.path}/tax.py", content=RATES + ROUNDING)
    e = sync(talk.commit("Round"))
    for why in e.why("tax.py:1"), e.why(commit[:9]):
        assert (why.changes, "only git's commit is known" in why.notes[0]) == ([], True)
        assert [(it.hash, it.message) for it in why.commits] == [
            (commit, "Add the rates\n\nFrom the ministry's table.")
        ]


def test_a_commit_a_pull_request_and_a_ticket(e, shop):
    link = "https://github.com/acme/shop/pull/12"
    for name in shop.squashed, shop.squashed[:7], "#12", "PR 12", link, "PAY-412", "pay-412":
        (change,) = e.why(name).changes
        assert (change.request, change.reason, change.files) == (REQUEST, CAUSE, ["shop/tax.py"])
    assert e.why("#13").changes == e.why("PAY-413").changes == e.why("0123abc").changes == []


def test_show_opens_a_commit_with_its_turn(e, shop):
    shown = e.show(shop.squashed[:8])
    assert (shown.commit.message, shown.commit.pull_request) == (f"Fix invoices (#12)\n\n{CAUSE}", 12)
    assert shown.messages[0].text == REQUEST
    assert CAUSE in text(shown) and CAUSE in run("show", shop.squashed).stdout


def test_without_the_checkout_the_transcript_answers(shop, sync, tmp_path, monkeypatch):
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING).commit(f"Round\n\n{CAUSE}").pull_request(3, "Tax")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(shop.path)
    e = sync(talk)
    for name in f"{shop.path}/tax.py:2", "tax.py:2", talk.hash, "#3":
        (change,) = e.why(name).changes
        assert (change.reason, change.commits[0].hash, change.pull_request.number) == (CAUSE, talk.hash[:7], 3)
    assert e.why("tax.py:2").changes[0].match == "file" and "the line is unknown" in e.why("tax.py:2").notes[1]


def test_a_new_clone_finds_the_conversations_of_a_folder_that_is_gone(shop, sync):
    talk = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING + RATES + "YEAR = 2026\n")
    shop.commit("Round", "2026-03-02T12:00")
    talk.records = json.loads(json.dumps(talk.records).replace(str(shop.path), "/home/ana/gone"))
    e = sync(talk)
    (change,) = e.why("tax.py:2").changes
    assert (change.request, change.commits[0].message, requests(e.why("tax.py"))) == (REQUEST, "Round", [REQUEST])


@pytest.mark.parametrize("damage", ["no git", "broken", "no repository"])
def test_without_git_the_line_s_hash_finds_its_conversation(e, shop, monkeypatch, damage):
    if damage == "no git":
        monkeypatch.setenv("PATH", "")
    else:
        shutil.rmtree(shop.path / (".git/objects" if damage == "broken" else ".git"))
    assert requests(e.why("shop/tax.py:2")) == [REQUEST]


def test_no_program_of_the_repository_s_configuration_runs(e, shop, sync, tmp_path):
    program = f"touch {tmp_path}/ran; cat"
    shop.write("--output=x", "Some text\n")
    shop.commit("An odd name", "2026-03-05T09:00")
    shop.write(".git/info/attributes", "* diff=own filter=own\n")
    for name in "core.fsmonitor core.pager diff.external diff.own.textconv filter.own.clean gpg.program".split():
        shop.git("config", name, program)
    shop.git("config", "blame.ignoreRevsFile", "missing")
    sync(shop.conversation("s3", "Change it again", "2026-03-01").edit("shop/tax.py", "LAST_LINE = 1\n"))
    assert e.why("shop/tax.py:2").changes[0].commits[0].hash == shop.squashed and e.why("shop/tax.py").changes
    assert e.why("total_tax").changes
    assert e.why("--output=x:1").commits[0].message == "An odd name"
    assert not (tmp_path / "ran").exists() and not (shop.path / "x").exists()


def test_an_agent_keeps_to_its_project_and_its_scopes(e, shop, tmp_path):
    other = Repository(tmp_path / "other")
    (shop.path / "link.md").symlink_to(other.path / "README.md")
    assert e.why(f"{other.path}/README.md:1").commits
    agent = e.as_caller(Caller("mcp", shop.path))
    for name in f"{other.path}/README.md:1", "../other/README.md:1", "link.md:1":
        why = agent.why(name)
        assert (why.changes, why.commits, "outside the project" in why.notes[0]) == ([], [], True)
    assert requests(agent.why("shop/tax.py:2")) == [REQUEST]
    stranger, remote = e.as_caller(Caller("mcp", shop.path, scope="other")), Caller("http", None, scope="other")
    for name in "shop/tax.py:2", "shop/tax.py", "total_tax", shop.squashed, "#12", "PAY-412":
        assert stranger.why(name).changes == []
        assert "Fix invoices" not in str(e.as_caller(remote).why(name))


def test_a_forgotten_conversation_is_not_given(e):
    e.forget(conversation=e.why("shop/tax.py:2").changes[0].conversation)
    for name in "shop/tax.py:2", "#12", "PAY-412":
        assert e.why(name).changes == []


def test_the_answer_keeps_to_its_budget(e):
    for budget in [100, 130, 200, 300, 1500]:
        why = e.why("shop/tax.py", budget=budget)
        assert token_counts.estimate(text(why)) == why.tokens_used <= budget
        assert budget < 200 or why.changes[0].reason


def test_a_line_that_is_not_there_is_refused(e):
    for place in ["shop/tax.py:0", "shop/tax.py:3-2", "shop/tax.py:5"]:
        with pytest.raises(EngramError, match="lines"):
            e.why(place)


def test_an_odd_name_finds_nothing(e):
    for name in ["a\0b", "a\0b:1", "shop:1", "-L1,1", "x" * 4000 + ":1", '"', "~nobody/x:1", "/", ":1"]:
        assert e.why(name).changes == []


def test_the_command_reads_well(e, shop):
    printed = run("why", "shop/tax.py:2").stdout
    assert f"Asked: {REQUEST}" in printed and f"Reason (commit): {CAUSE}" in printed
    assert "Pull request #12 (merged): Fix invoices" in printed


FILLER = "".join(f"STEP_{it} = 'one of many steps'\n" for it in range(40))
REFUND = "def refund(order):\n    amount = order.total\n    fee = 0\n    return amount - fee\n"


def change(talk, name, old, new):
    file = talk.repository.path / name
    file.write_text(file.read_text().replace(old, new))
    return talk.tool("Edit", "Done", file_path=str(file), old_string=old, new_string=new)


def test_a_symbol_is_found_in_the_middle_of_a_long_edit_and_not_in_an_edit_beside_it(shop, sync):
    limit = "MOST_ITEMS = 50\n"
    first = shop.conversation("s1", "Limit the cart").edit("cart.py", FILLER + limit + FILLER.replace("STEP", "LATER"))
    second = change(shop.conversation("s2", "Name the currency", "2026-03-04"), "cart.py", limit, f"{limit}EURO = 1\n")
    found = sync(first, second).why("MOST_ITEMS").changes
    assert [(it.request, it.match) for it in found] == [("Limit the cart", "symbol"), ("Name the currency", "named")]
    assert found[1].notes == ["It only changed lines next to this name."]


def test_a_function_is_changed_by_an_edit_of_its_body(shop, sync):
    shop.write("pay.py", REFUND)
    shop.commit("Refund", "2026-02-01T09:00")
    fee = change(shop.conversation("s1", "Charge for refunds"), "pay.py", "fee = 0", "fee = order.postage")
    other = shop.conversation("s2", "Add the rates", "2026-03-04").edit("pay.py", RATES)
    assert requests(sync(fee, other).why("refund")) == ["Charge for refunds"]


def test_a_symbol_that_no_conversation_changed_gives_git_s_commit(shop, sync):
    shop.write("cart.py", "from pay import refund\n")
    shop.commit("Import", "2026-01-20T09:00")
    shop.write("pay.py", REFUND)
    commit = shop.commit("Refund", "2026-02-01T09:00")
    why = sync(shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING)).why("refund")
    assert (why.changes, [it.hash for it in why.commits], "pay.py:1" in why.notes[0]) == ([], [commit], True)


def test_a_symbol_that_is_gone_is_said_to_be(e, shop):
    assert e.why("EXEMPT").changes[0].notes == []
    shop.write("shop/tax.py", ROUNDING)
    assert "The checkout doesn't have" in e.why("EXEMPT").changes[0].notes[0]
    assert "The checkout doesn't have" in run("why", "EXEMPT").stdout and "The checkout" in text(e.why("EXEMPT"))


def test_a_plan_file_outside_the_repository_is_no_edit_of_the_code(shop, sync):
    plan = {"file_path": "/home/ana/.claude/plans/tax.md", "content": "Change total_tax in shop/billing."}
    planner = shop.conversation("s1", "Think about the tax").tool("Write", **plan)
    e = sync(planner, shop.conversation("s2", REQUEST).tool("Write", **plan).edit("shop/billing/tax.py", ROUNDING))
    for name in "total_tax", "shop/billing":
        assert [it.files for it in e.why(name).changes] == [["shop/billing/tax.py"]]


def test_the_message_of_a_commit_that_only_swept_an_edit_up_is_not_its_reason(shop, sync):
    own, other = (
        "I changed it, as the cents were adding up wrongly.",
        "Tax rates differ, because each land has its own.",
    )
    first = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING).assistant(own)
    second = shop.conversation("s2", "Add rates", "2026-03-04").edit("tax.py", RATES).commit(f"Add rates\n\n{other}")
    e = sync(first, second)
    for name in "tax.py", second.hash:
        found = {it.request: (it.reason, bool(it.notes)) for it in e.why(name).changes}
        assert found == {REQUEST: (own, True), "Add rates": (other, False)}


def test_a_conversation_that_only_commits_writes_about_the_work_before_it(shop, sync):
    first = shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING)
    second = shop.conversation("s2", "Commit it", "2026-03-04").commit(f"Round\n\n{CAUSE}")
    assert sync(first, second).why("tax.py:2").changes[0].reason == CAUSE


def test_another_conversation_s_part_of_a_squash_is_no_reason(shop, sync):
    part = "Log the sum of each invoice\n\nThe total_tax lines are logged, because the rounded sum was disputed."
    shop.git("switch", "-c", "both")
    other = shop.conversation("s1", "Log more").edit("log.py", RATES).commit(part)
    talk = shop.conversation("s2", REQUEST, "2026-03-03").edit("tax.py", ROUNDING)
    shop.commit("More", "2026-03-03T12:00")
    shop.git("switch", "main")
    shop.git("merge", "--squash", "both")
    shop.git("branch", "-D", "both")
    shop.commit(f"Invoices (#5)\n\n* {part}\n\n* More", "2026-03-04T09:00")
    assert sync(other, talk).why("tax.py:2").changes[0].reason == "Invoices (#5)"


@pytest.mark.parametrize("step", ["Now replace total_tax (which was at the top):", "Now the sum in total_tax."])
def test_the_next_step_is_no_reason(shop, sync, step):
    talk = shop.conversation("s1", REQUEST).assistant(step).edit("tax.py", ROUNDING)
    assert sync(talk).why("tax.py:2").changes[0].reason is None


def test_lines_are_not_given_to_edits_of_other_files(shop, sync):
    shop.write("rates.py", RATES)
    (found,) = sync(shop.conversation("s1", REQUEST).edit("tax.py", ROUNDING).commit("Both")).why("rates.py:1").changes
    assert (found.files, found.lines, "no stored edit of this file" in found.notes[0]) == (["tax.py"], [], True)


@pytest.mark.parametrize(
    ("command", "asked"),
    [
        ("sed -i 's/TITLE = None/{}/' page.py", "Reword the title"),
        ("echo '{}' > /work/shop/page.py", "Reword the title"),
        ("grep -n '{}' page.py 2>/dev/null", "Add rates"),
        ("grep -n '{}' page.py > hits.txt", "Add rates"),
    ],
)
def test_a_line_that_a_command_wrote_is_not_given_to_the_next_to_write_the_file(shop, sync, command, asked):
    line = "TITLE = translated(your_invoices_of_this_year)"
    shop.write("page.py", "TITLE = None\n")
    shop.commit("Page", "2026-02-01T09:00")
    first = shop.conversation("s1", "Reword the title").tool("Bash", command=command.format(line))
    shop.write("page.py", whole := f"{line}\n{RATES}")
    second = shop.conversation("s2", "Add rates", "2026-03-03")
    e = sync(first, second.tool("Write", file_path=f"{shop.path}/page.py", content=whole).commit("Rates"))
    assert (requests(e.why("page.py:1")), requests(e.why("page.py:2"))) == ([asked], ["Add rates"])


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_line_is_followed_past_a_small_change_by_hand(e, shop, is_committed):
    shop.write("shop/tax.py", ROUNDING.replace("=2", "=DIGITS") + "import decimal\n" + RATES.partition("\n")[2])
    commits = [shop.commit("Name the digits", "2026-03-20T09:00")] if is_committed else []
    why = e.why("shop/tax.py:2")
    assert [(it.reason, it.lines, "earlier form" in it.notes[0]) for it in why.changes] == [(CAUSE, ["2"], True)]
    assert [it.hash for it in why.commits] == commits
    assert all(it.match != "line" for it in e.why("shop/tax.py:3").changes)


def test_a_longer_name_is_another_symbol(shop, sync):
    shop.write("users.py", "def load_user(number):\n    return USERS[number]\n")
    by_hand = shop.commit("Load a user", "2026-02-01T09:00")
    other = shop.conversation("s1", "Add settings").edit("settings.py", "def load_user_settings():\n    return {}\n")
    why = sync(other.commit("Settings")).why("load_user")
    assert (why.changes, [it.hash for it in why.commits]) == ([], [by_hand])
