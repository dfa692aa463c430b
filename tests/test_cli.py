"""The `engram` command, as a process."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import click
import pytest
from click.shell_completion import BashComplete
from click.testing import CliRunner

from engram import EngramError
from engram.interfaces.cli import first_run, help_texts
from engram.interfaces.cli.commands import root
from engram.operations import OPERATIONS, Engram
from tests import references
from tests.support import ENGRAM, ClaudeSession, run, said, write_lines
from tests.work_history import Repository


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serch x", "serch"),
        ("search x --limit many", "limit"),
        ("search x --limt 3", "--limt"),
        ("sync nowhere", "nowhere"),
        ("mcp --tools=nope", "nope"),
    ],
)
def test_a_wrong_argument_gets_one_line(arguments, cause):
    done = run(*arguments.split())
    assert done.returncode != 0 and done.stdout == ""
    assert len(done.stderr.splitlines()) == 1 and cause in done.stderr and "Unexpected" not in done.stderr


def test_health_names_a_broken_configuration(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "config.toml").write_text("scope = ")
    done = run("health")
    assert done.returncode == 1 and "config.toml" in done.stdout and done.stderr == ""


def test_json_is_the_operations_result_and_text_cant_steer_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGRAM_EMBEDDING_MODEL", "none")
    path = write_lines(tmp_path / "t.jsonl", [said("Build with -Werror \x1b]0;title\x07", id="m1")])
    assert json.loads(run("sync", path, "--json").stdout)["messages"] == 1
    assert json.loads(run("search", "-Werror", "--json").stdout)["hits"][0]["message_id"] == "m1"
    shown = run("search", "-", input="Werror").stdout
    assert "Build with -Werror" in shown and "\x1b" not in shown


def test_help_loads_no_model_library_and_writes_nothing(tmp_path):
    done = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "search" in done.stdout and "click" in imported
    assert not imported & {"onnxruntime", "tokenizers", "huggingface_hub", "torch", "litellm", "kuzu", "mcp", "rich"}
    assert not (tmp_path / "data").exists()


def test_every_operation_is_a_command():
    for operation in OPERATIONS.values():
        assert "--json" in CliRunner().invoke(root, [*operation.command.split(), "--help"]).output, operation.name


def test_no_group_of_operations_shadows_another():
    groups = Engram.__mro__[:-1]
    clashes = [
        (first.__name__, second.__name__, name)
        for first, second in combinations(groups, 2)
        for name in vars(first).keys() & vars(second).keys()
        if not name.startswith("__") and not issubclass(first, second)
    ]
    assert clashes == []


def test_start_shows_the_demo_from_a_store_of_its_own(keyword_engram, tmp_path):
    done = run("start")
    assert done.returncode == 0 and "Memcached" in done.stdout and "claude mcp add" in done.stdout
    assert keyword_engram.stats().messages == 0
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    quoted = "".join(re.findall(r"```console\n(.*?)```", readme, re.S))
    # A result's first line begins with its id, and has a time or a score.
    lines = [line.rstrip() for line in quoted.splitlines() if line != "…" and not re.match(r"[0-9a-f]{10} ", line)]
    assert "$ engram handbook" in lines
    shown = done.stdout + why_a_line_of_the_demo(keyword_engram, tmp_path / "shop")
    assert set(lines) <= {line.rstrip() for line in shown.splitlines()}


def why_a_line_of_the_demo(engram, checkout):
    """The demo has no checkout, so this makes one."""
    Repository(checkout).write("billing/refunds.py", "def refund(amount):\n    return round_half_even(amount / 2)\n")
    transcript = checkout.with_name("refunds.jsonl")
    made_up = (first_run.DEMO_WORK / "made-up-refunds.jsonl").read_text("utf-8")
    transcript.write_text(made_up.replace("/made-up/shop", str(checkout)), "utf-8")
    engram.sync(transcript)
    return "$ engram why billing/refunds.py:2\n" + run("why", "billing/refunds.py:2", cwd=checkout).stdout


def test_start_shows_the_demo_again(keyword_engram):
    run("start")
    kept = run("start").stdout.partition("$ engram memories")[2].partition("$ engram handbook")[0]
    assert kept.count("Never push to main.") == 1 and "half to even" in kept


def test_start_shows_the_users_own_history(engram, tmp_path):
    ClaudeSession().user("Why is checkout slow?").assistant("Checkout lacks an index").write(tmp_path / "claude")
    done = run("start")
    assert "Checkout lacks an index" in done.stdout and "Memcached" not in done.stdout
    assert (engram.stats().messages, engram.stats().unembedded) == (2, 0)


@pytest.mark.parametrize("operation", ["show", "why", "sync"])
def test_a_path_in_nobodys_home_is_only_a_path(keyword_engram, operation):
    with suppress(EngramError):
        assert getattr(keyword_engram, operation)(path="~no-such-user/x.jsonl").changes == []


def every_command():
    return [it.command for it in references.contexts()]


def test_every_option_and_argument_has_help():
    options = [(command, it) for command in every_command() for it in command.params if isinstance(it, click.Option)]
    assert not [(command.name, it.name) for command, it in options if not it.help or it.help.startswith("Default")]
    assert not [command.name for command in every_command() if ": ." in command.help]


def test_the_wording_names_only_what_exists():
    parameters = {it.command: it.parameters.__struct_fields__ for it in OPERATIONS.values()}
    known = {text for command, names in parameters.items() for name in names for text in (name, f"{command} {name}")}
    assert help_texts.PARAMETERS.keys() <= known
    assert help_texts.DESCRIPTIONS.keys() | help_texts.CONFIRMATIONS.keys() <= parameters.keys()


def test_the_help_names_each_command_once_and_fits_the_terminal():
    shown = CliRunner().invoke(root, ["-h"], terminal_width=78).output
    described = re.findall(r"^  (\w+)  ", shown, re.M)
    named = re.findall(r"[a-z-]+", " ".join(re.findall(r"^  ([a-z-]+(?:, [a-z-]+)*,?)$", shown, re.M)))
    assert sorted([*described, *named]) == root.list_commands(click.Context(root))
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("serch x", "Did you mean search"),
        ("search x --date-hint date_hint", "No period in --date-hint 'date_hint'"),
        ("search x --limit 0", "give a whole number from 1 up to 500"),
        ("memories --type nope", "choose from convention"),
        ("serve --port abc", "'--port'"),
        ("forget", "Give one of MEMORY_ID, --query, --conversation and --project."),
    ],
)
def test_an_error_speaks_of_what_was_typed(keyword_engram, arguments, message):
    assert message in run(*arguments.split()).stderr


def test_asking_for_help_stores_nothing_and_a_flag_with_an_h_is_text(keyword_engram):
    for arguments in ["remember", "-h"], ["help", "remember"]:
        assert run(*arguments).stdout.startswith("Usage: engram remember")
    run("remember", "-pthread", "is", "needed")
    assert [it.content for it in keyword_engram.memories_list().memories] == ["-pthread is needed"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sea", ["search"]),
        ("dream u", ["undo"]),
        ("search - --date-b", ["--date-basis"]),
        ("remember --type d", ["decision", "directive"]),
        ("reflect b", ["bridges"]),
        ("config set vault", ["vault_path"]),
        ("export o", ["a path"]),
    ],
)
def test_completion(typed, offered):
    *before, begun = typed.split()
    items = BashComplete(root, {}, "engram", "_ENGRAM_COMPLETE").get_completions(before, begun)
    assert ["a path" if it.type == "file" else it.value for it in items] == offered


def test_bash_completes_with_the_printed_script():
    script = 'eval "$("$0" completion bash)"; COMP_WORDS=(engram rev); COMP_CWORD=1; _engram_completion "$0"'
    done = subprocess.run(["bash", "-c", f"{script}; echo $COMPREPLY", ENGRAM], capture_output=True, text=True)
    assert done.stdout == "review\n"


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "TERM": "xterm"} | variables
    shown = b""
    with subprocess.Popen([ENGRAM, *arguments], stdout=theirs, env=environment), suppress(OSError):
        os.close(theirs)
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    return shown.decode(errors="replace")


def test_a_table_keeps_every_column_and_no_color_is_obeyed(keyword_engram, tmp_path):
    long = f"src/{'deeply/nested/' * 8}cart.py"
    keyword_engram.sync(write_lines(tmp_path / "t.jsonl", [said(f"Redis is called in {long}", project="shop")]))
    shown = on_a_terminal("entities", NO_COLOR="1")
    assert re.search(r"1 +technology +Redis", shown) and re.search(r"1 +file +shop +src/deeply", shown)
    assert "\x1b" not in shown and max(map(len, shown.splitlines())) <= 80
    assert "\x1b[36m" in on_a_terminal("projects", NO_COLOR="")


def test_a_character_that_the_terminal_lacks_costs_only_itself(keyword_engram):
    keyword_engram.remember("The price is 5 € → 6 €")
    assert "The price is 5 ? ? 6 ?" in on_a_terminal("memories", PYTHONIOENCODING="latin-1")
