"""Memories that quote the assistant: which passages are kept, how they merge, and what became of their work."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram.semantic.passages import sections
from tests.work_history import Claude, Repository

REASON = "Floats lost a cent on large orders, because 0.1 has no exact binary form."
COMMIT = f"Store prices as integers\n\n{REASON}"
CAUSE = "The export hung because the worker held the lock while it waited for the queue."


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "shop")
    repository.write("prices.py", "PRICE = 0.1\n")
    repository.commit("Start the shop")
    return repository


@pytest.fixture
def agent(repository):
    return working(repository, "s1", "2026-03-02")


def working(repository, session, day, name="cents.py"):
    it = Claude(repository, session, day).user("Orders are off by a cent, please look into it")
    return it.write(name, f"def in_cents_for_{session}(price):\n    return round(price * 100)\n")


def dream(engram, *agents, now="2026-03-20"):
    for it in agents:
        engram.sync(it.save(it.repository.path.parent / "transcripts"))
    engram.dream(phase=["extract", "consolidate", "prune"], now=now)
    return engram.memories_list(limit=100).memories


def test_a_commits_reason_is_kept_whole_with_its_subject_thread_and_files(keyword_engram, agent):
    wrapped = COMMIT.replace("orders, ", "orders,\n") + "\n\nCo-Authored-By: Claude <noreply@example.com>"
    (memory,) = dream(keyword_engram, agent.checkout("fix/cents").commit(wrapped))
    assert (memory.title, memory.content, memory.provenance) == ("Store prices as integers", REASON, "reflection")
    assert all(it in memory.context for it in ("commit", "thread", "fix/cents", "cents.py"))
    (hit,) = keyword_engram.recall("floats cent", sources=["semantic"]).hits
    assert hit.thread == memory.title


GERMAN = "Bei großen Bestellungen ging ein Cent verloren, weil Gleitkommazahlen 0,1 nicht genau darstellen können."
FINDING = (
    f"{CAUSE} The queue only drains when that lock is free, so the two waited for each other without any error. "
    "A timeout would not help, since the worker takes the lock again on its next try."
)
PLAN = """# Cache the rates

## Rejected alternatives
### Redis
It would be one more server to run, and a rate is never read twice within the hour anyway.

## Verification
Run the tests, because they cover the cache and nothing else does."""


def midway(agent, remark):
    return agent.assistant(remark).run("pytest", "1 passed").assistant("Done.")


SOURCES = {
    "closing answer": (lambda it: it.assistant(f"All 12 tests pass.\n\n{CAUSE}\n\nShall I commit?"), CAUSE),
    "after a tool of a server": (lambda it: it.user("Why?").tool("mcp__db__query", "1").assistant(CAUSE), CAUSE),
    "a finding midway": (lambda it: midway(it, f"Now I see the problem. {FINDING} Let me fix that."), FINDING),
    "with advice": (lambda it: it.assistant(f"{CAUSE} I'd drop the lock."), f"{CAUSE} I'd drop the lock."),
    "pull request": (lambda it: it.pull_request(3, "Use integers", f"{REASON}\n\n## Test plan\n- [x] pytest"), REASON),
    "note": (lambda it: it.write("CLAUDE.md", f"{CAUSE}\n"), CAUSE),
    "recap": (lambda it: it.recap(f"4. Errors and fixes:\n   {CAUSE}"), f"Errors and fixes:\n{CAUSE}"),
    "another language": (lambda it: it.commit(f"Preise als ganze Zahlen speichern\n\n{GERMAN}"), GERMAN),
    "plan": (lambda it: it.plan(PLAN), f"Rejected alternatives / Redis:\n{PLAN.splitlines()[4]}"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_each_source_gives_its_explanation_and_nothing_around_it(keyword_engram, agent, name):
    act, expected = SOURCES[name]
    assert [it.content for it in dream(keyword_engram, act(agent))] == [expected]


PAGE = "Always run ./upload.sh before a commit, because the build otherwise fails without any message at all."
PAGES = "cart", "order", "invoice", "refund", "account", "history"
NOTHING = {
    "changes": lambda it: it.commit("Tidy up\n\n- Add the cents module to the shop\n- Update the imports in the cart"),
    "status": lambda it: it.assistant("Committed and pushed the branch. The PR is open, and all of its checks passed."),
    "a short remark midway": lambda it: midway(it, CAUSE),
    "thinking aloud": lambda it: midway(it, f"{FINDING} Or it might be the disk."),
    "a file's words midway": lambda it: midway(it.run("cat notes.txt", FINDING), FINDING),
    "a page's words midway": lambda it: midway(it.tool("WebFetch", "…", url="https://example.com"), FINDING),
    "changes in detail": lambda it: it.assistant(
        "Here is what changed:\n"
        + "".join(f"- The {n} page now has a badge, which shows only when it was not paid\n" for n in PAGES)
    ),
    "a review's finding": lambda it: it.user("Review it").assistant(f"## Bug 3: The export hangs\n{FINDING}"),
    "a plan's step": lambda it: it.plan(f"# Fix the export\n\nOne line.\n\n## The worker\n{FINDING}"),
    "a failure of that day": lambda it: it.assistant(f"The one failure is pre-existing. {CAUSE}"),
    "a recap of what is unsolved": lambda it: it.recap(f"5. Problem Solving:\n   - Ongoing: {FINDING}"),
    "the agent's own limits": lambda it: it.assistant(f"I can't restart the worker for you. {CAUSE}"),
    "a picture": lambda it: it.assistant(f"That is what your screenshot shows. {CAUSE}"),
    "half a piece of code": lambda it: it.write("CLAUDE.md", f'"export": {{\n  "note": "{CAUSE}",\n'),
    "a guess": lambda it: it.assistant(f"My hypothesis is this. {CAUSE}"),
    "red, then green": lambda it: it.run("tox", "tox: command not found", failed=True).run("nvm use && tox", "ok"),
    "a quotation": lambda it: it.assistant(f"Done.\n\n> {PAGE}\n\n```\n{PAGE}\n```"),
    "a file's words": lambda it: it.run("cat notes.txt", PAGE).assistant(PAGE),
    "a page": lambda it: it.user("Read it").tool("WebFetch", "…", url="https://example.com").assistant(PAGE),
    "a secret": lambda it: it.assistant(f"{CAUSE} Its token is ghp_{'a1B2c3D4e5' * 3}f6G7h8."),
}


@pytest.mark.parametrize("name", NOTHING)
def test_what_explains_nothing_or_is_not_the_assistants_own_is_not_kept(keyword_engram, agent, name):
    assert dream(keyword_engram, NOTHING[name](agent)) == []


def test_a_passage_is_no_rule_ends_nothing_and_waits_in_no_queue(keyword_engram, agent, repository):
    stored = keyword_engram.remember("We use Redis for the cache.", project=str(repository.path), now="2026-03-01")
    agent.commit("Drop Redis\n\nWe no longer use Redis for the cache. Always use Memcached, because it is up.")
    assert len(dream(keyword_engram, agent)) == 2
    assert keyword_engram.memories_get(stored.id).memory.status == "active"
    assert keyword_engram.review().pairs == []
    assert not [it for it in keyword_engram.context(project="shop").items if it.kind in ("rule", "decision")]
    assert keyword_engram.share_review(project="shop").waiting == []


def three_accounts(agent):
    agent.plan("# Fix totals\n\n## Context\nTotals are a cent off because prices are floats, which can't hold 0.1.")
    agent.commit("Store cents\n\nFloats can't hold 0.1, so totals were a cent off. Decimal was too slow.")
    return agent.assistant(
        "The sums came out wrong by one cent since the amounts were stored as floating point numbers. "
        "Orders from before March were not converted."
    )


def test_a_plan_a_commit_and_an_answer_become_one_memory_that_loses_nothing(engram, agent):
    (memory,) = dream(engram, three_accounts(agent))
    assert len(memory.support) == 3
    assert all(it in memory.content for it in ("0.1", "Decimal was too slow", "before March"))


def test_a_repeat_adds_only_its_source_and_another_subject_stays_apart(keyword_engram, agent):
    dream(keyword_engram, agent.checkout("fix/cents").commit(COMMIT))
    kept = dream(keyword_engram, agent.pull_request(3, "Use integers", REASON).assistant(CAUSE))
    assert sorted((it.content, len(it.support)) for it in kept) == [(REASON, 2), (CAUSE, 1)]
    assert keyword_engram.dream(phase=["extract", "consolidate"], now="2026-03-21").changes == 0


def test_work_is_marked_until_it_is_committed_and_again_when_it_is_reverted(keyword_engram, agent, repository):
    (memory,) = dream(keyword_engram, agent.assistant(REASON))
    assert "uncommitted" in memory.tags
    assert "no commit" in keyword_engram.recall("floats cent", sources=["semantic"]).hits[0].stale
    repository.time = datetime(2026, 3, 3, tzinfo=UTC)
    repository.commit("Committed by hand")
    assert [it.caveat for it in dream(keyword_engram, agent)] == [None]
    repository.time += timedelta(days=1)
    repository.git("revert", "--no-edit", "HEAD")
    assert "reverted" in dream(keyword_engram, agent)[0].tags


@pytest.mark.parametrize("how", ["a complaint", "a rewrite", "another plan"])
def test_what_its_thread_overtook_is_marked(keyword_engram, agent, how):
    if how == "another plan":
        agent.plan(f"# Use integers\n\n{REASON}").user("No").plan("# Round at the end\n\nOne line.")
    else:
        agent.assistant(REASON).user("It still fails" if how == "a complaint" else "Try again")
    agent.write("cents.py", "from decimal import Decimal\n\nPRICE_OF_A_STAMP = Decimal('0.1')\n").commit("Use Decimal")
    (memory,) = dream(keyword_engram, agent)
    assert ("edited-since" if how == "a rewrite" else "overtaken") in memory.tags  # A rewrite may only refine it.


@pytest.mark.parametrize("is_dreamed_between", [False, True])
def test_a_plan_that_was_written_again_leaves_only_its_final_version(keyword_engram, agent, is_dreamed_between):
    final = "The ledger only takes whole numbers, so prices can't stay as they are."
    agent.commit("Start").user("Plan it").plan(f"# Use integers\n\n{REASON}").user("Say more")
    if is_dreamed_between:
        dream(keyword_engram, agent, now="2026-03-19")
    agent.plan(f"# Use integers\n\n{final}").write("cart.py", "TOTAL_IN_CENTS = 0\n").commit("Use integers")
    assert [it.content for it in dream(keyword_engram, agent)] == [final]
    assert not keyword_engram.dream_report().overtaken.total


def test_a_design_whose_files_never_reached_a_commit_is_marked(keyword_engram, repository):
    agent = working(repository, "s1", "2026-03-02", "prices.py").assistant(REASON).user("Put it into the cart instead")
    repository.git("checkout", "prices.py")
    agent.write("cart.py", "TOTAL_IN_CENTS = 0\n").commit("Count cents in the cart")
    assert [it.tags for it in dream(keyword_engram, agent)] == [("quoted", "edited-since")]


def test_what_was_said_before_the_code_changed_is_marked_and_a_diagnosis_ends(keyword_engram, agent):
    limit = "The cart has no discounts, because a price is read only once and never changes after that."
    agent.commit("Start").user("Why?").assistant(CAUSE.replace("hung", "failed"))
    agent.user("And discounts?").assistant(limit)
    assert [it.caveat for it in dream(keyword_engram, agent)] == [None, None]
    agent.user("Do both").write("cart.py", "DISCOUNT_FOR_MEMBERS = 10\n").commit("Add discounts")
    (memory,) = dream(keyword_engram, agent, now="2026-03-21")
    assert (memory.content, memory.tags) == (limit, ("quoted", "edited-since"))


def test_a_guess_that_later_work_followed_is_not_merged_into_the_commit(keyword_engram, agent):
    guess = "The export failed because the worker held the lock while it waited for the disk."
    agent.commit("Start").user("Why?").assistant(guess).user("Look again, and mend it")
    agent.write("lock.py", "RELEASE_BEFORE_WAITING = True\n").commit(f"Release the lock\n\n{CAUSE}")
    assert [it.content for it in dream(keyword_engram, agent)] == [CAUSE]


def test_a_repeat_that_only_adds_backticks_adds_nothing(keyword_engram, agent):
    reason = "We round in to_cents() rather than in the cart, because every caller needs whole cents."
    agent.commit(f"Round once\n\n{reason}").assistant(reason.replace("to_cents()", "`to_cents()`"))
    (memory,) = dream(keyword_engram, agent)
    assert (memory.content, len(memory.support)) == (reason, 2)


def test_what_was_said_earlier_stands_before_the_conclusion(keyword_engram, agent):
    early = "Large orders seem a cent short, because floats are rounded at some step of the sum."
    late = f"{REASON} So sums of large orders can't use floats, and are never rounded."
    agent.commit(f"Look at the sums\n\n{early}").write("cart.py", "TOTAL_IN_CENTS = 0\n")
    agent.commit(f"Store cents\n\n{late}")
    assert [it.content for it in dream(keyword_engram, agent)] == [f"{early}\n\n{late}"]


def test_a_passing_thought_is_not_added_to_the_answer_that_followed_it(keyword_engram, agent):
    thought = (
        "The worker waits for the queue in `drain`, and the export takes its lock in `begin`, two calls further up. "
        "The lock of the export is in the worker's module, so the queue can be handed a second one from there."
    )
    agent.assistant(thought).run("pytest", "1 passed").assistant(FINDING)
    assert [it.content for it in dream(keyword_engram, agent)] == [FINDING]


def test_other_work_of_a_thread_hours_later_stays_apart_though_it_shares_words(keyword_engram, agent):
    other = "Large orders are split, because the exact weight of a parcel was lost by the carrier."
    agent.checkout("shop").commit(COMMIT).user("Now the parcels")
    agent.time += timedelta(hours=3)
    agent.write("parcels.py", "HEAVIEST_PARCEL = 30\n").commit(f"Split parcels\n\n{other}")
    assert sorted(it.content for it in dream(keyword_engram, agent)) == [REASON, other]


WHOLE = {
    "a glob": f"{REASON} Only `src/**/prices/**/*.py` and lib/**/*.py use them.",
    "an announced list": f"{REASON} Two things change:\n- Wire the cart up\n- Round last, since sums drift",
    "a numbered list": f"{REASON}\n1. Wire the cart up\n2. Round last, since sums drift",
    "a nested list": f"{REASON}\n- Round last, since sums drift\n  - In the cart\n  - On the invoice",
}


@pytest.mark.parametrize("name", WHOLE)
def test_what_is_quoted_keeps_its_shape(keyword_engram, agent, name):
    assert [it.content for it in dream(keyword_engram, agent.commit(f"Use cents\n\n{WHOLE[name]}"))] == [WHOLE[name]]


def test_a_series_of_paragraphs_is_quoted_whole(keyword_engram, agent):
    series = ["Both faults are mended:", f"Fault 1: {FINDING}", "Fault 2: a typo."]
    assert [it.content for it in dream(keyword_engram, agent.assistant("\n\n".join(series)))] == ["\n".join(series)]


def test_bullets_stay_under_their_numbered_line_and_a_list_that_is_cut_says_so(keyword_engram, agent):
    steps = [
        f"**{n}. The {PAGES[n]}** in `{PAGES[n]}.py`\n- {FINDING.replace('export', PAGES[n])}" for n in range(1, 6)
    ]
    kept = dream(keyword_engram, agent.commit("Mend the locks\n\nFive places hung:\n\n" + "\n\n".join(steps)))
    assert kept and all("- […]" in it.content.splitlines() for it in kept)
    assert all(it.content.count(".py`\n  - The") == it.content.count(".py`") for it in kept)


@pytest.mark.parametrize("rest", ["```\nheld = True\n```", "> Keep the lock."])
def test_a_lead_in_goes_with_what_is_left_out(keyword_engram, agent, rest):
    assert [it.content for it in dream(keyword_engram, agent.write("CLAUDE.md", f"{CAUSE}\n\nIt said:\n{rest}\n"))] == [
        CAUSE
    ]


def test_a_commit_keeps_only_the_items_that_explain(keyword_engram, agent):
    (memory,) = dream(keyword_engram, agent.commit(f"{COMMIT}\n\n- Wire the cart up\n- Round last, since sums drift"))
    assert memory.content == f"{REASON}\n- Round last, since sums drift"


@pytest.mark.parametrize(
    ("heading", "is_rejected"), [("Rejected alternatives", True), ("Why not the alternative", False)]
)
def test_only_a_heading_says_that_something_was_rejected(keyword_engram, agent, heading, is_rejected):
    (memory,) = dream(keyword_engram, agent.plan(f"# Prices\n\n## {heading}\nWe considered floats. {REASON}"))
    assert ("rejected" in memory.tags) == is_rejected


def test_a_plans_diagnosis_that_did_not_help_holds_no_longer(keyword_engram, agent):
    agent.plan(f"# Fix the export\n\n## Root cause\n{CAUSE}").write("lock.py", "RELEASE_BEFORE_WAITING = True\n")
    assert len(dream(keyword_engram, agent.commit("Release the lock").assistant("Done."))) == 1
    assert dream(keyword_engram, agent.user("It still fails"), now="2026-03-21") == []


def test_a_notes_subjects_stay_apart_and_its_tallies_go(keyword_engram, agent):
    agent.write("CLAUDE.md", f"## Prices\n{REASON}\n\nTasks completed: 3/3\n\n## Export\n{CAUSE}\n")
    assert sorted(it.content for it in dream(keyword_engram, agent)) == [f"Export:\n{CAUSE}", f"Prices:\n{REASON}"]


def test_a_memory_whose_code_has_gone_fades_unless_the_code_returns(keyword_engram, agent, repository):
    dream(keyword_engram, agent.commit(COMMIT))
    repository.git("rm", "-q", "cents.py")
    assert "code-gone" in dream(keyword_engram, now="2026-03-21")[0].tags
    repository.git("checkout", "HEAD", "cents.py")
    assert dream(keyword_engram, now="2026-05-01")[0].caveat is None
    repository.git("rm", "-q", "cents.py")
    dream(keyword_engram, now="2026-05-02")
    assert dream(keyword_engram, now="2026-06-02") == []


def test_age_alone_archives_no_reason_whose_work_stands(keyword_engram, agent):
    agent.commit(COMMIT).user("Now the export.").write("export.py", "rows = []\n").assistant(CAUSE)
    before = {it.id: it.caveat for it in dream(keyword_engram, agent)}
    assert sorted(map(bool, before.values())) == [False, True]
    assert [it.id for it in dream(keyword_engram, now="2031-01-01")] == [it for it in before if not before[it]]


def test_by_day_fresh_last_words_wait_and_go_if_their_turn_goes_on(keyword_engram, agent, tmp_path):
    agent.time = datetime.now(UTC) - timedelta(seconds=30)
    keyword_engram.sync(agent.assistant(CAUSE).save(tmp_path / "transcripts"))
    assert keyword_engram.extract().memories == []
    assert len(dream(keyword_engram, now=None)) == 1
    assert dream(keyword_engram, agent.run("pytest", "1 failed", failed=True), now=None) == []


def test_a_full_project_keeps_its_best_passages_in_whichever_order_they_come(keyword_engram, agent):
    for number in range(20):
        words = " ".join(f"{stem}{'x' * number}" for stem in "cart tax fee rate coupon basket gift stock".split())
        agent.user("go on").assistant(f"The {words} broke because of it.")
    assert len(dream(keyword_engram, agent)) == 15
    kept = dream(keyword_engram, agent.user("commit").commit(f"{COMMIT} Decimal was slower, so it can't be used."))
    assert len(kept) == 15
    assert "Store prices as integers" in [it.title for it in kept]


@pytest.mark.parametrize("how", ["forget", "erase", "undo"])
def test_what_was_removed_stays_away_as_the_conversation_goes_on(keyword_engram, agent, how):
    (memory,) = dream(keyword_engram, agent.commit(COMMIT))
    keyword_engram.dream_undo() if how == "undo" else keyword_engram.forget(memory.id, hard=how == "erase")
    assert dream(keyword_engram, agent.assistant("Committed.")) == []


LINES = ["", "## Why", "**Bold**", "- item", "  - inner", "1. Step:", "```", "> quote", "| a | b |", "word " * 90, "x:"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(LINES), max_size=30))
def test_a_section_is_never_too_long_and_has_only_its_texts_words(lines):
    text = "\n".join(lines)
    for section in sections.of(text):
        assert section.blocks
        assert len("\n".join(section.lines)) <= sections.LONGEST + 2
        assert all(word.strip("`") in text for word in section.text.split() if word not in sections.GAP)


def test_two_plans_that_are_only_called_plan_are_not_a_draft_and_its_final_version(keyword_engram, agent):
    agent.plan(f"# Plan\n\n## Context\n{REASON}").user("Good. Now plan the export, and we'll do both later.")
    kept = [it.content for it in dream(keyword_engram, agent.plan(f"# Plan\n\n## Context\n{CAUSE}"))]
    assert any(REASON in it for it in kept) and any(CAUSE in it for it in kept)
