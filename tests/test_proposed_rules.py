"""What the user keeps typing, and what keeps failing, is proposed as a rule."""

import pytest

from tests.support import ClaudeSession

DRAFTS = ["Create a PR and open it as a draft", "commit, push and open the PR as a draft", "Please create a draft PR."]


@pytest.fixture
def dream(keyword_engram, tmp_path):
    """Each session, or each prompt, is a conversation on a day of its own."""
    folder, days = tmp_path / "shop", iter(range(1, 29))
    folder.mkdir()

    def after(*some):
        for it in some:
            session = ClaudeSession(f"s{(day := next(days))}", folder, f"2026-03-{day:02}")
            it(session) if callable(it) else session.user(it).assistant("Done.")
            keyword_engram.sync(session.write(tmp_path / "transcripts"))
        keyword_engram.dream(phase=["extract", "consolidate"], now="2026-04-01")
        return keyword_engram.memories_list().memories

    return after


def rules(engram):
    return [it.text for it in engram.context(project="shop").items if it.kind == "rule"]


def test_a_repeated_instruction_is_a_draft_until_one_step_accepts_it(keyword_engram, dream):
    assert dream(*DRAFTS[:2]) == []
    (first,) = dream(DRAFTS[2])
    assert (first.content, first.status) == ("Please create a draft PR.", "draft")
    (again,) = dream(DRAFTS[0])
    assert (again.id, again.status) == (first.id, "draft")
    assert again.context.startswith('Typed in 4 conversations: "Create a PR and open it as a draft."')
    assert rules(keyword_engram) == []
    keyword_engram.memories_accept(first.id)
    assert len(dream(DRAFTS[1])) == 1
    assert rules(keyword_engram) == [first.content]


@pytest.mark.parametrize(
    "prompt", ["File a ticket and put it in project Atlas", "Add it to the wiki", "Rebase, but run the linter first"]
)
def test_other_instructions_on_how_to_work_are_proposed(dream, prompt):
    assert [it.content for it in dream(*[prompt] * 3) if it.is_proposed] == [f"{prompt}."]


@pytest.mark.parametrize(
    "prompt",
    [
        "commit and push",
        "Create a PR",
        "merge it into main",
        "Fix the failing CI actions. I've attached the logs to this message.",
        "Is it in the changelog?",
        "The build is broken in staging",
        "Here is their guide:\nOpen pull requests as drafts.",
        "Skip the linter in CI for now",
    ],
)
def test_bare_orders_and_what_is_no_order_are_not(dream, prompt):
    assert dream(*[prompt] * 3) == []


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_what_the_project_says_already_is_not_proposed(dream, tmp_path, name):
    (tmp_path / "shop" / name).write_text("Blog posts begin as drafts.\n")
    assert len(dream(*DRAFTS)) == 1
    (tmp_path / "shop" / name).write_text("- Open pull requests as drafts.\n")
    assert dream(DRAFTS[0]) == []


def test_a_proposal_that_was_forgotten_is_not_made_again(keyword_engram, dream):
    keyword_engram.forget(dream(*DRAFTS)[0].id)
    assert dream(*DRAFTS) == []


def needs_node(session):
    session.user("test it").tool("Bash", "sh: tox: command not found", failed=True, command="tox")
    session.tool("Bash", "ok", command="nvm use && tox")


def fixes_the_code(session):
    session.user("test it").tool("Bash", "AssertionError: 1 != 2", failed=True, command="pytest")
    session.tool("Edit", "ok", file_path=f"{session.cwd}/a.py", new_string="2").tool("Bash", "ok", command="pytest -q")


def test_a_command_that_mostly_works_gets_no_substitute_but_may_get_a_step_before_it(dream):
    def finds_faults(session):
        session.user("tidy up").tool("Bash", "error: unused import", failed=True, command="ruff check .")
        session.tool("Bash", "ok", command="ruff check . --fix")

    def passes(session):
        session.user("look it over").tool("Bash", "ok", command="ruff check .").tool("Bash", "ok", command="tox")

    proposed = dream(*[passes] * 4, *[finds_faults] * 3, *[needs_node] * 3)
    assert [it.content.partition(" fails")[0] for it in proposed] == ["`tox`"]


def test_a_failure_that_keeps_costing_time_is_proposed_with_what_works(keyword_engram, dream):
    assert dream(needs_node, needs_node, *[fixes_the_code] * 3) == []
    (memory,) = dream(needs_node)
    assert memory.content == '`tox` fails with "sh: tox: command not found". What works: `nvm use && tox`.'
    assert (memory.status, memory.context) == ("draft", "It failed so in 3 conversations.")
    keyword_engram.memories_accept(memory.id)
    assert rules(keyword_engram) == [memory.content]
