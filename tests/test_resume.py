"""What `resume` says of a branch whose checkout is gone: its state, its goal, and what is next."""

import shutil
from datetime import timedelta

import pytest

from engram import Engram
from tests.test_threads import shop, sync
from tests.work_history import Claude, Codex

__all__ = ["shop"]

ASKED = "Let customers redeem coupons at the till"
SUBJECT = "Redeem coupons at the till"


def coupons(shop, agent=None, *, number=37):
    it = (agent or Claude(shop, "a").user(ASKED)).checkout("coupons").write("coupons.py", "RATE = 1\n").commit(SUBJECT)
    return it.pull_request(number, SUBJECT, "Coupons expire softly.") if number else it


@pytest.fixture
def resumed(keyword_engram, shop):
    def resume(*agents):
        shutil.rmtree(shop.path)
        sync(keyword_engram, *agents)
        return keyword_engram.resume("coupons", project="shop")

    return resume


def later(shop, command, output, **how):
    shop.git("checkout", "main")
    return Claude(shop, "b", "2026-03-04").user("What is new?").run(command, output, **how).assistant("Not much.")


NOISE = "".join(f"abc{it:04} Change something else\n" for it in range(200))


@pytest.mark.parametrize(
    ("number", "command", "output"),
    [
        (37, "git log --oneline", f"{NOISE}1234abc (origin/main) Coupons (#37)\n{NOISE}"),
        (37, "git pull && git log -1", "commit 1234abc\n\n    Merge pull request #37 from acme/other-name"),
        (37, "gh pr merge --squash https://github.com/acme/shop/pull/37", ""),
        (37, "gh pr view 37 --json state --jq .state", "MERGED"),
        (37, "gh pr list --state all", "38\tOther\tother\tOPEN\n37\tCoupons\tcoupons\tMERGED\t2026-03-03"),
        (None, "gh pr list --json state,headRefName", '[{"headRefName":"coupons","state":"MERGED"},{"headRefN'),
        (None, "git log --oneline", f"1234abc {SUBJECT} (#40)"),
    ],
    ids=range(7),
)
def test_another_conversation_saw_it_merge(resumed, shop, number, command, output):
    found = resumed(coupons(shop, number=number).assistant("Shall I merge?"), later(shop, command, output)).thread
    assert (found.state, found.next) == ("merged", "Nothing recorded: the work was merged.")


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        ("gh pr merge 37 --auto", "", False),
        ("gh pr merge 37", "X Pull request #37 is not mergeable", True),
        ("gh pr view 37 --repo acme/warehouse --json state", '{"state":"MERGED"}', False),
        ("cd /srv/warehouse && git log --oneline", "1234abc Count the stock (#37)", False),
        ("gh pr list --json number,state", '[{"number":37,"state":"OPEN"},{"number":36,"state":"MERGED"}]', False),
    ],
)
def test_otherwise_it_was_open_when_last_seen(resumed, shop, command, output, failed):
    found = resumed(coupons(shop).assistant("It is up."), later(shop, command, output, failed=failed))
    assert 'state="open when last seen, on 2026-03-02"' in found.text
    assert "<next>Get pull request #37 merged, unless it has been since.</next>" in found.text


def test_a_commit_after_the_merge_opens_it_again(resumed, shop):
    it = coupons(shop).run("gh pr merge 37").write("coupons.py", "RATE = 2\n").commit("Double the rate")
    assert resumed(it, later(shop, "git log --oneline", "1234abc Coupons (#37)")).thread.state == "open"


def test_what_was_left_before_the_merge_is_not_told(resumed, shop):
    it = coupons(shop).write(".agents/review.md", "Review it\n").assistant("Still outstanding: an approval. " * 9)
    found = resumed(it.user("merge it").run("gh pr merge --squash").assistant("Merged."))
    assert (found.thread.state, found.thread.conclusion.text) == ("merged", "Merged.")


def test_the_goal_is_the_request_that_led_to_the_work(resumed, shop):
    it = Claude(shop, "a").user("Which queue do the workers use these days?").assistant("Redis.")
    it.user(ASKED).assistant("In a new module?").user("Yes, that sounds fine, go ahead with it")
    assert resumed(coupons(shop, it)).thread.goal.text == ASKED


def test_the_conclusion_is_not_that_of_the_next_branch(resumed, shop):
    it = coupons(shop).assistant("Coupons are up for review.").checkout("main", new=False).checkout("mail")
    it.write("mail.py", "PORT = 25\n").commit("Send mail").assistant("Mail is sent now.")
    assert resumed(it).thread.conclusion.text == "Coupons are up for review."


def test_a_turn_that_was_cut_off_tells_how_far_it_came(resumed, shop):
    it = coupons(shop, Codex(shop, "a").user(ASKED), number=None).run("git push", "! [rejected]", failed=True)
    found = resumed(it.assistant("The push was refused.").run("git status")).thread
    assert [it.text for it in found.afterwards] == ["The push was refused."]
    assert found.open_items == ["The last push failed: git push"]


def test_a_pull_request_reads_as_it_was_last_edited(resumed, shop):
    it = coupons(shop).run('gh pr edit 37 --body "Coupons expire at once."')
    (found,) = resumed(it.write("coupons.py", "RATE = 2\n").commit("Double the rate")).thread.pull_requests
    assert (found.text, found.later_commits) == (f"{SUBJECT}\n\nCoupons expire at once.", 1)


@pytest.mark.parametrize(("failures", "known"), [(0, True), (2, False)])
def test_a_passing_suite_may_log_errors(keyword_engram, shop, failures, known):
    output = f"error: no such user\n\n 12 pass\n {failures} fail\nRan 12 tests"
    sync(keyword_engram, Claude(shop, "a").user("Run the tests").run("bun test 2>&1 | tail", output))
    assert ("bun test" in str(keyword_engram.how("test", project="shop"))) == known


def test_work_that_the_assistant_proposed_has_its_commit_for_a_goal(resumed, shop):
    it = Claude(shop, "a").user("Which queue do the workers use these days?").assistant("Redis.")
    it.user("And is anything else worth doing?").assistant("1. Coupons").user("1")
    assert resumed(coupons(shop, it)).thread.goal.text == SUBJECT


def test_it_merged_a_pull_request_that_was_opened_by_hand(resumed, shop):
    assert resumed(coupons(shop, number=None).run("gh pr merge 41 --squash")).thread.state == "merged"


def test_an_export_keeps_a_merge(resumed, keyword_engram, shop, tmp_path):
    resumed(coupons(shop), later(shop, "git log --oneline", "1234abc Coupons (#37)"))
    keyword_engram.export(tmp_path / "all.jsonl")
    with Engram(tmp_path / "other") as other:
        other.import_(tmp_path / "all.jsonl")
        assert other.resume("coupons", project="shop").thread.state == "merged"


DONE = "Coupons can now be redeemed at the till. The rate is read once for each sale, and expired ones are refused."
MENU = "Pending todos:\n" + "".join(f"{it}. Look into something else entirely\n" for it in range(9))


def merged(shop):
    return later(shop, "git log --oneline", "1234abc Coupons (#37)")


def test_work_on_a_release_branch_has_merged_when_git_says_so(keyword_engram, shop):
    it = Claude(shop, "a").user(ASKED).checkout("release/v2").write("coupons.py", "RATE = 1\n").commit(SUBJECT)
    sync(keyword_engram, it)
    assert keyword_engram.resume("release/v2", project="shop").thread.state == "committed"
    shop.git("checkout", "main")
    shop.git("merge", "release/v2")
    sync(keyword_engram, it)
    assert keyword_engram.resume("release/v2", project="shop").thread.state == "merged"


def test_the_title_is_that_of_the_squashed_pull_request(keyword_engram, shop):
    it = coupons(shop, Claude(shop, "a").user("How do I list the tags?"), number=None)
    shop.git("checkout", "main")
    shop.git("merge", "--squash", "coupons")
    shop.commit(f"Coupons for everyone (#37)\n\n* {SUBJECT}")
    sync(keyword_engram, it)
    assert keyword_engram.resume("coupons", project="shop").thread.title == "Coupons for everyone"


def test_talk_after_merged_work_is_left_out(resumed, shop):
    it = coupons(shop).assistant(DONE).user("What else is there?").assistant(MENU).user("and push").run("git push")
    found = resumed(it, merged(shop)).thread
    assert (found.conclusion.text, found.afterwards) == (DONE, [])


def test_a_menu_that_ends_the_turn_is_no_conclusion(resumed, shop):
    assert resumed(coupons(shop).assistant(DONE).run("ls todos").assistant(MENU)).thread.conclusion.text == DONE


def test_a_turn_that_was_cut_off_concludes_merged_work(resumed, shop):
    it = Claude(shop, "a").user("Audit the tracker").assistant(MENU).user(ASKED).checkout("coupons")
    it.write("coupons.py", "RATE = 1\n").assistant(DONE).run("git diff").assistant("Staging it.").commit(SUBJECT)
    assert resumed(it.pull_request(37, SUBJECT, "Softly."), merged(shop)).thread.conclusion.text == DONE


def test_a_turn_that_worked_only_on_the_next_branch_is_not_told(resumed, shop):
    it = coupons(shop).assistant("It is up.").user("7").run("cat todos/7").checkout("mail")
    it.write("mail.py", "PORT = 25\n").commit("Send mail").assistant("Mail is sent now. " * 20)
    assert "Mail" not in resumed(it).text


def test_a_reply_to_a_menu_is_no_goal(resumed, shop):
    it = Claude(shop, "a").assistant(MENU).user("5 seems like a great one to tackle")
    assert resumed(coupons(shop, it)).thread.goal.text == SUBJECT


def test_a_message_that_was_amended_away_is_not_listed(resumed, shop):
    it = coupons(shop, number=None).run("git commit --amend -m 'Accept vouchers'", "[coupons 1234abc] Accept vouchers")
    assert [commit.subject for commit in resumed(it).thread.commits] == ["Accept vouchers"]


@pytest.mark.parametrize("has_merged", [False, True])
def test_an_unchecked_box_and_an_announced_step_count_until_the_merge(resumed, shop, has_merged):
    step = "I am pushing the branch now, and then I will check its state."
    it = coupons(shop, number=None).pull_request(37, SUBJECT, "- [x] Tests pass\n- [ ] Try it on staging")
    found = resumed(it.user("Tidy it up").assistant(step).run("git push", ""), *[merged(shop)] * has_merged)
    box = "Unchecked in the pull request when it was written: Try it on staging"
    assert (box in found.thread.next, step in found.text) == (not has_merged, not has_merged)


def test_an_answer_that_later_edits_overtook_is_not_told(resumed, shop):
    it = coupons(shop, number=None).assistant(DONE).user("Take the expired ones too").write("coupons.py", "ALL = 1\n")
    it.commit("Take all").pull_request(37, SUBJECT, "Even expired ones.").assistant("It is up.")
    assert "refused" not in resumed(it).text


def test_a_branch_that_was_made_from_it_is_not_its_pull_request(keyword_engram, shop):
    it = coupons(shop, number=None).write("till.py", "KEY = 1\n").commit("Send a key")
    shop.git("checkout", "main")
    for name, message in ("coupons.py", f"Mail (#38)\n\n* {SUBJECT}\n* Mail\n* More"), ("till.py", "Send a key (#37)"):
        shop.git("checkout", "coupons", "--", name)
        shop.commit(message)
    sync(keyword_engram, it)
    assert [pull.number for pull in keyword_engram.resume("coupons", project="shop").thread.pull_requests] == [37]


def test_a_branch_that_was_made_after_the_commit_leads_to_that_work(resumed, shop):
    it = Claude(shop, "a").user(ASKED).write("coupons.py", "RATE = 1\n").commit(SUBJECT).checkout("coupons")
    assert resumed(it.assistant("Next, publish it.")).thread.conclusion.text == "Next, publish it."


def test_a_pull_request_is_shown_without_its_signature_or_an_emptied_heading(resumed, shop):
    ticks = "- [x] The till takes a coupon\n" * 60
    body = f"Coupons expire softly.\n\n## Test plan\n{ticks}\n🤖 Generated with [Claude Code](https://example.com)"
    found = resumed(coupons(shop, number=None).pull_request(37, SUBJECT, body)).thread
    assert [it.text for it in found.pull_requests] == [f"{SUBJECT}\n\nCoupons expire softly."]


def test_a_conversation_with_no_request_is_named_for_its_commit(keyword_engram, shop):
    sync(keyword_engram, coupons(shop, Claude(shop, "a").assistant("I will read the attached plan."), number=None))
    assert [it.title for it in keyword_engram.recent().conversations] == [SUBJECT]


def test_edits_that_were_committed_by_hand_take_the_title_of_their_pull_request(keyword_engram, shop):
    it = Claude(shop, "a").user("Do the second point").checkout("coupons")
    it.write("coupons.py", "RATE_OF_A_COUPON_AT_THE_TILL = 1\n").assistant("It is done.")
    shop.git("checkout", "main")
    shop.time = it.time
    shop.commit(f"{SUBJECT} (#38)")
    sync(keyword_engram, it)
    assert keyword_engram.resume("coupons", project="shop").thread.title == SUBJECT


def test_a_pull_request_that_only_git_knows_tells_of_the_commits_made_by_hand(keyword_engram, shop):
    it = coupons(shop, number=None)
    shop.git("checkout", "main")
    shop.git("merge", "--squash", "coupons")
    shop.commit(f"Coupons for everyone (#37)\n\n* Print coupons\n\nOn thin paper.\n\n* {SUBJECT}")
    sync(keyword_engram, it)
    (pull_request,) = keyword_engram.resume("coupons", project="shop").thread.pull_requests
    assert pull_request.text == f"Coupons for everyone\n\n- Print coupons\n- {SUBJECT}"


def squash(shop):
    shop.git("checkout", "main")
    shop.git("merge", "--squash", "coupons")
    shop.commit(f"{SUBJECT} (#37)")
    shop.git("checkout", "coupons")


def test_work_that_went_on_after_a_merge_has_merged_with_the_next_pull_request(keyword_engram, shop):
    first = coupons(shop)
    squash(shop)
    second = Claude(shop, "b", "2026-03-04").user("Let them expire").write("expiry.py", "DAYS_A_COUPON_LASTS = 30\n")
    sync(keyword_engram, first, second)
    assert keyword_engram.resume("coupons", project="shop").thread.state == "open"
    shop.git("checkout", "main")
    shop.time = second.time + timedelta(hours=5)
    shop.commit("Let coupons expire (#41)")
    sync(keyword_engram, first, second)
    found = keyword_engram.resume("coupons", project="shop").thread
    assert (found.state, found.commits[-1].subject) == ("merged", "Let coupons expire (#41)")


def test_it_says_that_the_merge_came_after_what_was_left_to_do(keyword_engram, shop):
    it = coupons(shop).assistant("The pull request is open. It still needs a review, and then a merge.")
    shop.time = it.time + timedelta(hours=5)
    squash(shop)
    sync(keyword_engram, it)
    found = keyword_engram.resume("coupons", project="shop").thread
    assert found.next == "Nothing recorded: the work was merged, after all that is quoted here."


def test_a_shortened_plan_has_no_headings_over_nothing(resumed, shop):
    plan = "# Coupons\n\n## Files\n\n```\n" + "coupons.py\n" * 200 + "```\n\n## Steps\n\n### First\n\nAdd the rate."
    goal = resumed(coupons(shop, Claude(shop, "a").user(plan))).thread.goal
    assert goal.text == "# Coupons\n\n## Steps\n\n### First\n\nAdd the rate."


def test_a_follow_up_after_the_merge_is_shown_if_it_speaks_of_the_work(resumed, shop):
    it = coupons(shop).run("gh pr merge 37 --squash", "").assistant("It is merged. The check on staging is left.")
    it.user("Try it there").assistant("On staging the till fails to redeem coupons that have expired.")
    it.user("What is a monad?").assistant("A monoid in the category of endofunctors.")
    assert [quote.request for quote in resumed(it).thread.afterwards] == ["Try it there"]


def test_tasks_that_a_commit_followed_may_be_done(resumed, shop):
    it = Claude(shop, "a").user(ASKED).tasks(pending=["Add the rate"])
    items = resumed(coupons(shop, it)).thread.open_items
    assert items == ["Add the rate (perhaps done: the list is older than the last commit)"]


def test_talk_on_a_branch_does_not_pass_for_its_work(resumed, shop):
    shop.git("checkout", "-b", "coupons")
    found = resumed(Claude(shop, "a").user("Reply with exactly OK").assistant("OK")).thread
    assert found.next.startswith("No stored conversation changed anything on this branch")


@pytest.mark.parametrize(
    ("day", "file", "follows"), [(4, "coupons.py", True), (4, "tax.py", False), (20, "coupons.py", False)]
)
def test_work_that_soon_changed_its_files_is_named(resumed, shop, day, file, follows):
    it = coupons(shop)
    mend = Claude(shop, "b", f"2026-03-{day:02}").user("Mend the crash at the till").checkout("crash")
    found = resumed(it, mend.write(file, "RATE = 2\n"))
    assert (f"Mend the crash at the till ({file})" in found.text) == follows


@pytest.mark.parametrize(("deleted", "is_its_own"), [("old coupons", True), ("coupons-v2", False)])
def test_a_deleted_branch_awaits_no_merge(resumed, shop, deleted, is_its_own):
    found = resumed(coupons(shop), later(shop, f"git push origin --delete {deleted}", "")).thread
    assert ("Its branch was deleted on 2026-03-04" if is_its_own else "Get pull request #37") in found.next


@pytest.mark.parametrize("again", ["git push -u origin HEAD", "GIT_TRACE=1 git push", "gh pr create --fill"])
def test_a_push_that_was_made_good_is_not_open(resumed, shop, again):
    it = coupons(shop, number=None).run("git push", "! [rejected]", failed=True)
    assert resumed(it.run(again, "Done")).thread.open_items == []


def test_it_says_why_the_work_is_on_another_branch(keyword_engram, shop):
    shop.git("checkout", "-b", "idle")
    it = coupons(shop, Claude(shop, "a").user(ASKED).assistant("I will branch off."), number=None)
    it.run("git branch -m vouchers", lambda: shop.git("branch", "-m", "vouchers")).assistant("It is renamed.")
    sync(keyword_engram, it)
    notes = {name: keyword_engram.resume(branch=name, project="shop").note for name in ("idle", "coupons", "vouchers")}
    assert notes["idle"].startswith("No work is recorded on that branch")
    assert f"Last asked there: {ASKED}" in notes["idle"]
    assert (notes["coupons"], notes["vouchers"]) == ("That branch was renamed.", "")


def test_a_commit_that_missed_the_merge_is_left_to_do(keyword_engram, shop):
    it = coupons(shop)
    squash(shop)
    it.time = shop.time + timedelta(minutes=5)
    it.user("Add a note").write("NOTES.md", "Coupons are new in this release.\n").commit("Note the coupons")
    sync(keyword_engram, it, later(shop, "git log --oneline", f"1234abc {SUBJECT} (#37)"))
    found = keyword_engram.resume("coupons", project="shop").thread
    assert found.state == "open"
    assert "Get “Note the coupons” merged" in found.next


def test_a_commit_on_the_default_branch_may_have_merged_as_a_pull_request(keyword_engram, shop):
    it = Claude(shop, "a").user(ASKED).write("coupons.py", "RATE_OF_A_COUPON = 1\n").commit(SUBJECT)
    shop.git("reset", "--soft", "HEAD~")
    shop.commit(f"{SUBJECT} (#37)")
    sync(keyword_engram, it.assistant("It is committed. Shall I push it?"))
    assert keyword_engram.resume(project="shop", branch="main").thread.state == "merged"


def test_the_last_word_before_the_merge_is_told(keyword_engram, shop):
    it = coupons(shop).assistant(DONE).user("Is anything left?").assistant("No, it is finished.")
    shop.git("checkout", "main")
    shop.git("merge", "--squash", "coupons")
    shop.time = it.time + timedelta(minutes=5)
    shop.commit(f"{SUBJECT} (#37)")
    sync(keyword_engram, it)
    found = keyword_engram.resume("coupons", project="shop").thread
    assert (found.state, [turn.text for turn in found.afterwards]) == ("merged", ["No, it is finished."])


def test_commits_that_joined_the_pull_request_elsewhere_are_listed(keyword_engram, shop):
    it = coupons(shop)
    shop.git("checkout", "main")
    shop.git("merge", "--squash", "coupons")
    shop.commit(f"Coupons for everyone (#37)\n\n* Print coupons\n\n* {SUBJECT}\n\n* Let coupons never expire")
    sync(keyword_engram, it)
    found = keyword_engram.resume("coupons", project="shop").thread
    assert [it.subject for it in found.commits] == [SUBJECT, "Let coupons never expire"]
    assert found.pull_requests[0].later_commits == 1


def test_a_task_that_was_passed_over_outlasts_the_merge(resumed, shop):
    states = {"Add the table": "completed", "Port the plugins": "pending", "Lint": "completed", "Push": "pending"}
    todos = [{"content": task, "status": status} for task, status in states.items()]
    it = coupons(shop, Claude(shop, "a").user(ASKED).tool("TodoWrite", todos=todos))
    found = resumed(it.run("gh pr merge 37 --squash")).thread
    assert (found.state, found.open_items) == ("merged", ["Skipped in its task list: Port the plugins"])
    assert found.next.startswith("See whether later work did what was skipped")


def test_a_pull_request_that_it_waited_for_has_merged_since(resumed, shop):
    it = coupons(shop).assistant("The coupons need PR #30 and PR #31, which are both still in review.")
    found = resumed(it, later(shop, "git log --oneline", "1234abc Add the till (#30)")).thread
    assert found.next.endswith("unless it has been since. Merged by now: #30.")


def test_the_next_change_of_its_files_goes_by_its_commit(keyword_engram, shop):
    first = coupons(shop)
    second = Claude(shop, "b", "2026-03-04").user("It does not work properly").checkout("rates")
    second.edit("coupons.py", "RATE = 1", "RATE_IN_PERCENT = 100").commit("Give the rate in percent")
    sync(keyword_engram, first, second.write("till.py", "OPEN = True\n").pull_request(38, "Tidy up", "Various."))
    (successor,) = keyword_engram.resume("coupons", project="shop").thread.successors
    assert successor.title == "Give the rate in percent"


def test_a_long_last_paragraph_is_not_cut_from_an_answer(keyword_engram, shop):
    left = "What remains is that the till " + "rounds the rate twice and " * 14 + "loses a cent."
    sync(keyword_engram, coupons(shop).assistant("\n\n".join([*["The endpoint is healthy again."] * 60, left])))
    assert keyword_engram.resume("coupons", project="shop", budget=800).thread.conclusion.text.endswith(left)
