"""What a sync keeps of the work: branches, edits, runs, the long texts, and what they name."""

import json
import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram import Engram
from engram.episodic.work import edits, refs, shell, turns
from tests import work_history
from tests.support import ClaudeSession, write_lines
from tests.work_history import Claude, Codex, Repository

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
WORK = (
    "SELECT c.host_id, m.uid, role, origin, branch, text FROM messages m"
    " JOIN conversations c ON c.id = conversation ORDER BY c.host_id, m.id",
    "SELECT uid, kind, name FROM work_refs JOIN messages ON id = message ORDER BY 1, 2, 3",
    "SELECT uid, command, worked, checked FROM runs JOIN messages ON id = message ORDER BY 1, 2",
    "SELECT uid, path, changed, repo_path, added FROM touched_files JOIN messages ON id = message ORDER BY 1, 2",
    "SELECT host_id, remote FROM conversations ORDER BY 1",
)


@pytest.fixture
def engram(keyword_engram):
    return keyword_engram


@pytest.fixture
def history(tmp_path):
    return work_history.build(tmp_path)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "shop")


@pytest.fixture
def sync(engram, tmp_path):
    def sync(*sessions):
        for it in sessions:
            write_lines(tmp_path / "transcripts" / f"{it.session}.jsonl", it.records)
        return engram.sync(tmp_path / "transcripts")

    return sync


def connect(engram):
    return closing(sqlite3.connect(engram.data_dir / "memory.db", isolation_level=None))


def rows(engram, sql, *parameters):
    with connect(engram) as db:
        return [row if len(row) > 1 else row[0] for row in db.execute(sql, parameters)]


def work(engram):
    return [rows(engram, sql) for sql in WORK]


def texts(engram, origin):
    """Each with the name of what it is the text of."""
    name = "SELECT name FROM work_refs WHERE message = id AND kind = origin"
    return rows(engram, f"SELECT text, ({name}) FROM messages WHERE origin = ? ORDER BY id", origin)


def runs(engram):
    return dict(rows(engram, "SELECT command, worked FROM runs"))


def bash(command, output="", *, failed=False, **session):
    return ClaudeSession(**session).user("Go on with it.").tool("Bash", output, failed=failed, command=command)


def is_anywhere(engram, word):
    return any(word.encode() in path.read_bytes() for path in engram.data_dir.rglob("*") if path.is_file())


def test_a_history_gives_its_commits_pull_requests_tasks_recaps_and_notes(engram, history):
    engram.sync(history.transcripts)
    assert dict(texts(engram, "commit")) == {
        work_history.REFUND_COMMIT: history.refunds.commits[0][:7],
        work_history.EXPORT_COMMIT: history.export.commits[0][:7],
    }
    description = "Fix the rounding of split refunds\n\nCloses PAY-412. Refunds now round as the provider does."
    assert texts(engram, "pull_request") == [(description, "17")]
    assert {text for text, _ in texts(engram, "tasks")} == {
        "- [x] Write the CSV export\n- [ ] Add the download button",
        "- [x] Use semicolons\n- [ ] Add the download button",
    }
    assert texts(engram, "recap")[0][0].startswith("The invoice export is written.")
    assert texts(engram, "note") == [("Exports use semicolons, because German Excel splits columns at them.", None)]
    assert rows(engram, "SELECT DISTINCT name FROM work_refs WHERE kind = 'ticket'") == ["PAY-412"]
    sql = "SELECT branch FROM messages m JOIN conversations c ON c.id = conversation WHERE host = 'codex' ORDER BY m.id"
    first, *later = rows(engram, sql)
    assert (first, set(later)) == ("main", {"feat/invoice-export"})
    for line, path in (
        ("return round_half_even(amount/2)", "billing/refunds.py"),
        ("\tyield from load_invoices(year)", "billing/invoices.py"),
    ):
        assert rows(engram, "SELECT repo_path FROM touched_files WHERE added = ?", edits.line_hash(line)) == [path]


def test_a_line_that_an_edit_only_repeats_is_not_its_own(engram, history):
    engram.sync(history.transcripts)
    sql = "SELECT count(*) FROM touched_files WHERE instr(added, ?)"
    assert rows(engram, sql, edits.line_hash("def export(year):")) == [1]


def test_a_turn_ends_with_what_was_said_and_not_with_what_was_written(engram, sync, repository):
    it = Claude(repository, "s").user("Add the file.").write("a.py", "print(1)\n").assistant("It is added.")
    sync(it.recap("A file was added.").user("Commit it.").assistant("Committing.").commit("Add a file"))
    with connect(engram) as db:
        first, second = turns.of_conversation(db, 1)
        assert turns.of_message(db, second.work[-1]) == second
    assert rows(engram, "SELECT text FROM messages WHERE id = ?", first.answer) == ["It is added."]
    assert second.answer is None


def test_syncing_after_every_line_gives_the_same_as_one_sync(engram, history, tmp_path):
    it = history.refunds.run('git commit -m "Never made"', "Exit code 1\nlint failed", failed=True)
    it.tool("TaskCreate", "Task #1 created successfully", subject="Tell support")
    it.tool("TaskUpdate", "Updated", taskId="1", status="completed").save(history.transcripts)
    for agent in history.refunds, history.export, history.export_again, history.question:
        for record in agent.records:
            engram.sync(write_lines(tmp_path / "growing" / f"{agent.session}.jsonl", [record], "a"))
    with Engram(tmp_path / "at-once") as other:
        other.sync(history.transcripts)
        assert work(engram) == work(other)


def test_a_store_of_an_earlier_reader_gains_the_work_in_its_place(engram, history):
    engram.sync(history.transcripts)
    whole = work(engram)
    with connect(engram) as db:
        db.executescript("""
            DELETE FROM messages WHERE origin NOT IN ('plan'); DELETE FROM runs; DELETE FROM work_refs;
            UPDATE messages SET branch = NULL; UPDATE touched_files SET repo_path = NULL, added = '';
            UPDATE conversations SET remote = NULL; UPDATE sources SET reader = 1""")
    engram.sync(history.transcripts)
    assert work(engram) == whole


MESSAGE = 'Fix it\n\nIt\'s "broken" (twice).'


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "Fix it" -m "It\'s \\"broken\\" (twice)."',
        f"git add . && git commit -m \"$(cat <<'EOF'\n{MESSAGE}\nEOF\n)\" && git push",
        f'git commit -am "$(cat <<EOF\n{MESSAGE}\n   EOF\n   )"',
        f"git commit -q -F - <<'MSG'\n{MESSAGE}\nMSG\ngit status",
        f"cat <<'EOF' | git commit --file=-\n{MESSAGE}\nEOF",
        f"cat > /tmp/message <<'EOF'\n{MESSAGE}\nEOF\ngit commit -F /tmp/message",
        f"text=$(cat <<'EOF'\n{MESSAGE}\nEOF\n)\ngit commit --amend --message \"$text\"",
        "cd /home/dev/shop/api; HUSKY=0 git -c user.name=A commit -m $'Fix it\\n\\nIt\\'s \"broken\" (twice).'",
        "(git -C api commit \\\n  --message='Fix it' -m'It'\\''s \"broken\" (twice).') 2>&1 | tail -3",
        "printf '%s\\n' 'Fix it' '' \"It's \\\"broken\\\" (twice).\" | rtk git commit -F -",
    ],
)
def test_a_commit_message_is_whole_however_it_was_given(engram, sync, command):
    noise = "checking a file\n" * 200
    sync(bash(command, f"{noise}[fix/it 1a2b3c4] Fix it\n{noise}"))
    assert texts(engram, "commit") == [(MESSAGE, "1a2b3c4")]
    assert rows(engram, "SELECT branch FROM messages WHERE origin = 'commit'") == ["fix/it"]


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        ('git commit -m "Fix it"', "Exit code 1\nlint failed", True),
        ('git commit -m "Fix it"', "The user doesn't want to proceed with this tool use.", True),
        ('git commit -m "Fix it" | tail -1', "nothing to commit, working tree clean", False),
        ('git commit --dry-run -m "Fix it"', "", False),
        ("echo 'git commit -m \"Fix it\"'", "[main 1a2b3c4] Fix it", False),
        ("cat > run.sh <<'EOF'\ngit commit -m \"Fix it\"\nEOF", "", False),
        ("gh pr create -t Fix -b Text", "a pull request already exists:\nhttps://github.com/a/b/pull/3", True),
    ],
)
def test_what_failed_or_never_ran_made_nothing(engram, sync, command, output, failed):
    sync(bash(command, output, failed=failed))
    assert rows(engram, "SELECT text FROM messages WHERE origin IS NOT NULL") == []
    assert rows(engram, "SELECT name FROM work_refs") == []


def test_each_commit_of_a_chain_has_its_hash_though_the_push_failed(engram, sync):
    command = "git commit -m One && git commit -m Two && git commit --amend --no-edit && git push"
    sync(bash(command, "[main 1111111] One\n[main 2222222] Two\n[main 3333333] Two\nrejected", failed=True))
    assert texts(engram, "commit") == [("One", "1111111"), ("Two", "2222222")]
    assert rows(engram, "SELECT name FROM work_refs JOIN messages ON id = message WHERE role = 'tool'") == ["3333333"]


def test_a_commit_that_was_tried_again_is_stored_once(engram, sync):
    it = bash('git commit -m "Fix it" | tail -1', "3 problems")
    sync(it)
    sync(it.tool("Bash", "4d5e6f7 Fix it", command='git commit -q -m "Fix it" && git log --oneline -1'))
    assert texts(engram, "commit") == [("Fix it", "4d5e6f7")]


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "origin", "name"),
    [
        ("Bash", "gh pr create -t Title --body-file /tmp/body.md", "https://x.io/a/b/pull/7", "pull_request", "7"),
        ("Bash", "gh pr edit 8 --title=Title -b 'The text'", "", "pull_request", "8"),
        ("Bash", "gh issue create --title Title --body 'The text'", "https://x.io/a/b/issues/9", "ticket", "#9"),
        ("Bash", "glab mr create -t Title -d 'The text'", " https://x.io/a/b/-/merge_requests/4", "pull_request", "4"),
        ("mcp__gh__create_pull_request", {"title": "Title", "body": "The text"}, '{"number":5}', "pull_request", "5"),
        ("mcp__linear__save_issue", {"title": "Title", "description": "The text"}, '{"id":"PAY-6"}', "ticket", "PAY-6"),
        ("mcp__jira__createJiraIssue", {"summary": "Title", "description": "The text"}, "OPS-2", "ticket", "OPS-2"),
    ],
)  # fmt: skip
def test_pull_requests_and_tickets_have_their_text_and_name(engram, sync, tool, arguments, output, origin, name):
    it = ClaudeSession().tool("Write", file_path="/tmp/body.md", content="The text\n")
    sync(it.tool(tool, output, **({"command": arguments} if tool == "Bash" else arguments)))
    assert texts(engram, origin) == [("Title\n\nThe text", name)]


@pytest.mark.parametrize(
    ("command", "output", "failed", "expected"),
    [
        ("cd /home/dev/shop && time pytest -q > log 2>&1", "", False, {"pytest -q": 1}),
        ("cd web && npm ci && npm test", "", False, {"cd web && npm ci": 1, "cd web && npm test": 1}),
        ("cd /home/dev/shop/.worktrees/x/web && npm test", "", True, {"cd web && npm test": 0}),
        ("(cd web && make); ruff check /home/dev/shop/api", "", False, {"cd web && make": None, "ruff check api": 1}),
        ("go test ./... 2>&1 | tail -5", "ok", False, {"go test ./...": None}),
        ("go test ./... 2>&1 | tail -5", "FAIL\tshop", False, {"go test ./...": 0}),
        ("go test ./... | grep FAIL", "", True, {"go test ./...": None}),
        ("set -euo pipefail\nmake | tee log\nmake docs", "", False, {"make": 1, "make docs": 1}),
        ("make lint || true", "", False, {"make lint": None}),
        ("make lint && make test", "", True, {"make lint": None, "make test": None}),
        ("make lint && echo done", "", True, {"make lint": 0}),
        ("npm run dev &", "", False, {"npm run dev": None}),
        ("npm run dev", "Command running in background with ID: b1", False, {"npm run dev": None}),
        ("cat schema.sql | psql shop", "", False, {"psql shop": 1}),
        ("rm -rf build", "The user doesn't want to proceed with this tool use.", True, {}),
    ],
)
def test_a_run_worked_only_if_its_status_shows_it(engram, sync, command, output, failed, expected):
    sync(bash(command, output, failed=failed))
    assert runs(engram) == expected


@given(st.lists(st.sampled_from([*"'\"\\$()`|&;<>\n #{}=", "<<E\n", "\nE\n", "cat ", "cd ", "$(", "a", "\0"])))
def test_any_script_can_be_split(pieces):
    script = shell.Script("".join(pieces), "/shop", {})
    assert all(isinstance(script.value(word), str) for command in script.commands for word in command.words)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Fix PAY-412 and #12, see PR 7", ["PAY-412", "#12", "7"]),
        ("https://github.com/a/b/pull/3 and https://github.com/a/b/issues/4", ["3", "#4"]),
        ("UTF-8, SHA-256, L125-127, CVE-2024-1234, color: #123; &#39;\n```\n#1 main\n```", []),
    ],
)
def test_what_a_text_names(text, names):
    assert [it.name for it in refs.in_text(text)] == names


@pytest.mark.parametrize(
    ("branch", "names"),
    [
        ("ana/pay-412-refunds", ["PAY-412"]),
        ("fix-OPS-7", ["OPS-7"]),
        ("fix/123-rounding", ["#123"]),
        ("issue-9", ["#9"]),
        ("feat/phase-12-login", []),
        ("refactor/2026-03-20-jobs", []),
    ],
)
def test_what_a_branch_names(branch, names):
    assert [it.name for it in refs.in_branch(branch)] == names


def test_numbered_tasks_make_one_list(engram, sync):
    it = ClaudeSession()
    for number, subject in enumerate(["Parse", "Print", "Polish"], 4):
        it.tool("TaskCreate", f"Task #{number} created successfully: {subject}", subject=subject, description="More")
    sync(it)
    sync(it.tool("TaskUpdate", taskId="4", status="completed").tool("TaskUpdate", taskId="6", status="deleted"))
    assert texts(engram, "tasks") == [("- [x] 4. Parse\n- [ ] 5. Print", None)]


def test_a_checkout_in_another_repository_leaves_the_branch(engram, sync, repository):
    it = Codex(repository, "s").user("Update the wiki.")
    it.run("git checkout -b pages", "Switched to a new branch 'pages'", workdir="/home/dev/wiki")
    it.run("git switch -c broken", "fatal: it exists", failed=True).assistant("Half done.")
    sync(it.run("git switch -q -c next").assistant("Done."))
    assert rows(engram, "SELECT branch FROM messages WHERE role = 'assistant' ORDER BY id") == ["main", "next"]


@pytest.mark.parametrize("has_own_transcript", [False, True])
def test_a_subagents_work_is_kept_once_under_its_parent(engram, sync, tmp_path, has_own_transcript):
    agent = ClaudeSession().user("Greet.").assistant("Editing.")
    agent.tool("Edit", file_path="/home/dev/shop/a.py", new_string="greet()")
    agent.tool("Bash", "[main 1a2b3c4] Greet", command="git commit -m Greet")
    records = [it | {"uuid": f"sub-{it['uuid']}", "isSidechain": True, "agentId": "x"} for it in agent.records]
    if has_own_transcript:
        write_lines(tmp_path / "transcripts/s1/subagents/agent-x.jsonl", records)
    parent = ClaudeSession().user("Have an agent add a greeting.")
    relayed = ({"type": "agent_progress", "agentId": "x", "message": it} for it in records)
    parent.records += ({"type": "progress", "sessionId": "s1", "cwd": parent.cwd, "data": it} for it in relayed)
    sync(parent)
    sql = "SELECT coalesce(tool, origin, role) FROM messages m JOIN conversations c ON c.id = conversation"
    assert rows(engram, f"{sql} WHERE parent = 1 ORDER BY m.id") == [
        *["assistant"] * has_own_transcript,
        "Edit",
        "Bash",
        "commit",
    ]
    assert rows(engram, "SELECT repo_path, added FROM touched_files") == [("a.py", edits.hashes("greet()"))]
    assert texts(engram, "commit") == [("Greet", "1a2b3c4")]


def test_a_command_that_the_user_ran_has_no_status(engram, sync):
    sync(ClaudeSession().user("<bash-input>make test</bash-input>").user("<bash-stdout>1 failed</bash-stdout>"))
    assert runs(engram) == {"make test": None}


def test_a_live_turn_records_its_work(engram):
    calls = [
        {"name": "write_file", "input": {"path": "app/main.py", "content": "print('hello')"}},
        {"name": "shell", "input": {"command": "git commit -m 'Greet'"}, "output": "[greeting 1a2b3c4] Greet"},
    ]
    for _ in range(2):
        engram.ingest_turn(session_id="s", turn_index=1, user_text="Greet.", assistant_text="Done.", tool_calls=calls)
    assert texts(engram, "commit") == [("Greet", "1a2b3c4")]
    assert rows(engram, "SELECT repo_path, added FROM touched_files") == [
        ("app/main.py", edits.hashes("print('hello')"))
    ]


def gemini(calls):
    made = [{"id": name, "name": name, "args": given, "result": "[b 1a2b3c4] Greet"} for name, given in calls.items()]
    snapshot = {"id": "2", "type": "user", "content": "<state_snapshot>So far.</state_snapshot>"}
    return [{"sessionId": "s", "projectHash": "0"}, {"id": "1", "type": "gemini", "toolCalls": made}, snapshot]


def cursor(calls):
    blocks = [{"type": "tool_use", "name": name, "input": given} for name, given in calls.items()]
    return [{"role": "assistant", "message": {"content": blocks}}]


def openclaw(calls):
    blocks = [{"type": "toolCall", "id": name, "name": name, "arguments": given} for name, given in calls.items()]
    message = {"type": "message", "id": "1", "message": {"role": "assistant", "content": blocks}}
    return [{"type": "session", "id": "s"}, message, {"type": "compaction", "summary": "So far."}]


@pytest.mark.parametrize(
    ("host", "names", "recaps"),
    [
        (gemini, "run_shell_command replace file_path old_string new_string", 1),
        (cursor, "Shell StrReplace path old_string new_string", 0),
        (openclaw, "exec edit path oldText newText", 1),
    ],
)
def test_other_hosts_record_the_same_work(engram, tmp_path, host, names, recaps):
    run, edit, path, old, new = names.split()
    calls = {
        edit: {path: "a.py", old: "hello()", new: "greet()"},
        run: {"command": "git switch -c b; git commit -m Greet"},
    }
    engram.sync(write_lines(tmp_path / "s.jsonl", host(calls)))
    assert rows(engram, "SELECT text, branch FROM messages WHERE origin = 'commit'") == [("Greet", "b")]
    assert rows(engram, "SELECT repo_path, added FROM touched_files") == [("a.py", edits.hashes("greet()"))]
    assert texts(engram, "recap") == [("So far.", None)] * recaps


def test_titles_come_from_the_host_the_plan_the_pull_request_or_the_request(engram, sync, repository):
    planned = Claude(repository, "a").user("Look at the refunds.").plan("# Plan: Round refunds\n\nHow.")
    proposed = (
        Claude(repository, "b").user("Ship it, please.").plan("## Context\nX").pull_request(1, "Add export", "Why.")
    )
    asked = Claude(repository, "c").assistant("Let me look.").user("hi").user("Which queue do we use?")
    named = Claude(repository, "d").plan("# Another")
    named.records.append({"type": "ai-title", "sessionId": "d", "aiTitle": "The host's own"})
    sync(planned, proposed, asked, named, Claude(repository, "e").assistant("Let me look."))
    titles = {it.title for it in engram.recent().conversations}
    assert titles == {"Round refunds", "Add export", "Which queue do we use?", "The host's own", ""}


def test_written_texts_are_labelled_and_are_no_rules_or_promises_of_the_user(engram, sync, repository):
    words = "From now on, always use tabs. I will send the report tomorrow."
    sync(Claude(repository, "s").user("Go on.").recap(words).write("AGENTS.md", words).commit(words))
    engram.dream()
    assert rows(engram, "SELECT content FROM memories WHERE provenance = 'user_input'") == []
    assert engram.commitments().commitments == []
    shown = engram.show(engram.recent().conversations[0].id).messages
    assert [it.origin for it in shown if it.origin] == ["recap", "note", "commit"]


def test_secrets_reach_no_new_row(engram, sync):
    it = bash(f"curl -H 'Authorization: Bearer {TOKEN}' x.io; git commit -m 'Use {TOKEN}'", f"[{TOKEN} 1a2b3c4] Use")
    it.tool("Bash", f"To https://ana:{TOKEN}@github.com/acme/shop.git", command="git push")
    it.tool("Write", file_path="/home/dev/shop/CLAUDE.md", content=f"key = {TOKEN}")
    it.tool("TodoWrite", todos=[{"content": f"Revoke {TOKEN}"}]).user("Go.", gitBranch=f"fix/{TOKEN}")
    sync(it.user(f"The key is {TOKEN}", isCompactSummary=True))
    assert len(rows(engram, "SELECT text FROM messages WHERE origin IS NOT NULL")) == 4
    assert not is_anywhere(engram, TOKEN[4:]) and not is_anywhere(engram, TOKEN[4:].lower())
    assert not is_anywhere(engram, edits.line_hash(f"key = {TOKEN}"))


def test_forgetting_takes_the_work_and_restoring_brings_it_back(engram, history):
    engram.sync(history.transcripts)
    whole = work(engram)
    forgotten = engram.forget(project="shop")
    engram.sync(history.transcripts)
    assert not any(work(engram))
    engram.restore(forgotten.id)
    engram.sync(history.transcripts)
    assert work(engram) == whole


def test_erasing_a_project_leaves_no_branch_ticket_command_or_remote(engram, history):
    engram.sync(history.transcripts)
    words = "feat/invoice-export", "PAY-412", "ruff check", "acme/shop", "billing/", history.export.commits[0][:7]
    assert all(is_anywhere(engram, it) for it in words)
    engram.forget(project="shop", hard=True)
    assert [it for it in words if is_anywhere(engram, it)] == []


def test_erasing_a_fact_takes_it_out_of_the_work_for_good(engram, sync, repository):
    fact = "The Zanzibar takeover is tracked in MERGE-77."
    it = Claude(repository, "s")
    repository.git("checkout", "-b", "feat/zanzibar-takeover")
    padding = "ls " + "folder " * 60
    it.user(f"{fact} Keep the tests green.").run(f"{padding}; notify '{fact}'; {padding}").run("make test")
    it.run(f"git commit -m 'Add notes' -m '{fact}'", "[main 1a2b3c4] Add notes")
    sync(it)
    engram.forget(engram.remember(fact).id, hard=True)
    with connect(engram) as db:
        db.execute("UPDATE sources SET reader = 0")
    sync(it)
    assert [word for word in ("Zanzibar", "zanzibar", "MERGE-77") if is_anywhere(engram, word)] == []
    assert texts(engram, "commit") == [("Add notes\n\n[forgotten]", "1a2b3c4")]
    assert runs(engram)["make test"] == 1


def test_an_export_carries_the_work(engram, history, tmp_path):
    engram.sync(history.transcripts)
    engram.export(tmp_path / "all.jsonl")
    with Engram(tmp_path / "other") as other:
        for _ in range(2):
            other.import_(tmp_path / "all.jsonl")
        assert work(other) == work(engram)
        other.sync(history.transcripts)
        assert work(other) == work(engram)
        assert other.validate().ok


def test_a_backup_carries_the_work(engram, history, tmp_path):
    engram.sync(history.transcripts)
    whole = work(engram)
    engram.backup(tmp_path / "backup.db")
    engram.forget(project="shop", hard=True)
    engram.restore_backup(tmp_path / "backup.db")
    assert work(engram) == whole


def test_files_whose_transcripts_are_gone_get_their_paths(engram, history, tmp_path):
    engram.sync(history.transcripts)
    whole = work(engram)
    with connect(engram) as db:
        db.executescript("UPDATE touched_files SET repo_path = NULL; REPLACE INTO meta VALUES ('files_to_place', 1)")
    (tmp_path / "empty").mkdir()
    engram.sync(tmp_path / "empty")
    assert work(engram) == whole


def test_an_export_of_the_first_format_gets_its_paths(engram, history, tmp_path):
    engram.sync(history.transcripts)
    engram.export(tmp_path / "all.jsonl")
    records = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert records[0]["version"] == 2
    records[0]["version"] = 1
    for it in records:
        it["files"] = [{"path": file["path"]} for file in it.get("files", ())]
    with Engram(tmp_path / "other") as other:
        other.import_(write_lines(tmp_path / "old.jsonl", records))
        sql = "SELECT repo_path FROM touched_files ORDER BY 1"
        assert rows(other, sql) == rows(engram, sql)


def test_each_scope_has_its_own_work(engram, history):
    engram.sync(history.transcripts, scope="ana")
    engram.sync(history.transcripts, scope="bob")
    sql = "SELECT scope FROM messages JOIN conversations c ON c.id = conversation WHERE origin = 'tasks' ORDER BY 1"
    assert rows(engram, sql) == ["ana", "ana", "bob", "bob"]


@pytest.mark.parametrize(
    ("cwd", "branch", "tree"),
    [
        ("/home/dev/shop", "main", "/home/dev/shop/.worktrees/ana/feat/refunds"),
        ("/home/dev/shop", "feat/src", "/home/dev/shop/.worktrees/shop/feat/src"),
        ("/home/dev/shop", "main", "/home/dev/shop/.claude/worktrees/quiet-fox"),
        ("/home/dev/shop", "main", "/home/dev/shop.worktrees/refunds"),
        ("/home/dev/shop", "main", "/home/dev/shop-refunds"),
        ("/home/dev/shop/.worktrees/ana/refunds/src", "main", "/home/dev/shop/.worktrees/ana/refunds"),
        ("/home/dev/.codex/worktrees/a1b2/shop", "main", "/home/dev/.codex/worktrees/a1b2/shop"),
        ("/home/dev/conductor/workspaces/shop/oslo", "main", "/home/dev/conductor/workspaces/shop/oslo"),
        ("/home/dev/worktrees/shop/feat/refunds", "main", "/home/dev/worktrees/shop/feat/refunds"),
    ],
)
def test_a_file_is_one_file_in_every_worktree_that_is_gone(engram, sync, cwd, branch, tree):
    main = bash("git worktree add -b refunds ../shop-refunds", session="a")
    main.tool("Edit", file_path="/home/dev/shop/src/pay.py", new_string="a = 1")
    other = ClaudeSession("b", cwd).tool("Edit", file_path=f"{tree}/src/pay.py", new_string="a = 2")
    other.tool("Read", file_path="/home/dev/wiki/src/pay.md")
    other.records[0]["gitBranch"] = branch
    sync(main, other)
    assert rows(engram, "SELECT repo_path FROM touched_files ORDER BY message") == ["src/pay.py", "src/pay.py", None]
    assert [it.name for it in engram.projects().projects] == ["shop"]
    assert rows(engram, "SELECT name FROM entities WHERE name LIKE '%pay.py' AND supported") == ["src/pay.py"]


def test_only_the_projects_own_folders_show_where_a_worktrees_name_ends(engram, sync):
    wiki = ClaudeSession("a", "/home/dev/wiki").tool("Read", file_path="/home/dev/wiki/feat/src/notes.md")
    main = ClaudeSession("b", "/home/dev/shop")
    for path in "src/pay.py", "feat/src-old/pay.py":
        main.tool("Read", file_path=f"/home/dev/shop/{path}")
    other = ClaudeSession("c", "/home/dev/shop")
    other.tool("Read", file_path="/home/dev/shop/.worktrees/ana/feat/src/deep/tax.py")
    main.tool("Read", file_path="/home/dev/shop/src/deep/vat.py")
    sync(wiki, main, other)
    assert rows(engram, "SELECT repo_path FROM touched_files WHERE name = 'tax.py'") == ["src/deep/tax.py"]


def test_a_worktree_on_disk_and_a_folder_called_worktrees(engram, sync, repository, tmp_path):
    repository.write("src/worktrees/list/a.py", "")
    repository.commit("Start")
    repository.git("worktree", "add", str(tmp_path / "anywhere"))
    it = ClaudeSession(cwd=repository.path / "src")
    for tree in repository.path, tmp_path / "anywhere":
        it.tool("Read", file_path=f"{tree}/src/worktrees/list/a.py")
    sync(it)
    assert rows(engram, "SELECT repo_path FROM touched_files") == ["src/worktrees/list/a.py"] * 2


def pushed(session, cwd, remote, command="git push"):
    return bash(command, f"To github.com:{remote}.git\n", session=session, cwd=cwd)


def projects(engram):
    return {it.name: it.conversations for it in engram.projects().projects}


def test_folders_that_are_gone_join_the_project_of_their_remote_with_their_memories(engram, sync, repository):
    sync(pushed("a", "/gone/one", "acme/shop"), bash("ls", session="b", cwd="/gone/two"))
    engram.remember("Refunds round half to even.", project="two")
    later = bash("gh pr create --fill", "https://github.com/acme/shop/pull/2", session="c", cwd="/gone/two")
    listed = bash("git remote -v", "origin\tgit@github.com:acme/shop.git (fetch)", session="d", cwd="/gone/three")
    sync(later, listed, Claude(repository, "e").user("Hello."))
    assert [(it.conversations, it.memories) for it in engram.projects().projects] == [(5, 1)]
    assert projects(engram) == {"shop": 5}


def test_workspaces_are_named_after_their_repository(engram, sync):
    sync(*(bash("ls", session=it, cwd=f"/home/dev/conductor/workspaces/shop/{it}") for it in ("oslo", "lima")))
    assert projects(engram) == {"shop": 2}
    sync(bash("ls", session="main", cwd="/home/dev/code/shop"))
    assert projects(engram) == {"shop": 3}


@pytest.mark.parametrize(
    "sessions",
    [
        [pushed("a", "/home/dev/api", "acme/api"), pushed("b", "/home/dev/conductor/workspaces/api/oslo", "zeta/api")],
        [pushed("a", "/gone/shop", "acme/shop"), pushed("b", "/gone/wiki", "acme/shop", "cd ../shop && git push")],
        [pushed("a", "/gone/shop", "acme/shop"), pushed("b", "/gone/fork", "acme/shop", "git push upstream main")],
        [pushed("a", "/gone/shop", "acme/shop"), pushed("b", "/gone/wiki", "acme/shop", "cat push.log")],
        [bash("ls", session=it[0], cwd=f"/home/dev/{it}") for it in ("a/api", "b/api", "worktrees/api/x")],
        [bash("ls", session=it, cwd=f"/home/dev/git-worktrees/{it}") for it in ("shop", "wiki")],
        [bash("ls", session=it, cwd=f"/home/dev/.worktrees/{it}/fix") for it in ("shop", "wiki")],
    ],
)  # fmt: skip
def test_unrelated_projects_stay_apart(engram, sync, sessions):
    sync(*sessions)
    assert len(projects(engram)) == len(sessions)


def test_a_folder_that_held_two_repositories_joins_neither(engram, sync):
    reused = pushed("b", "/gone/work", "acme/shop"), pushed("c", "/gone/work", "acme/wiki")
    sync(pushed("a", "/gone/shop", "acme/shop"), *reused)
    assert projects(engram) == {"shop": 1, "work": 2}


def test_the_text_that_edits_replaced_does_not_pile_up_in_memory(keyword_engram, tmp_path):
    agent = Claude(Repository(tmp_path / "shop"), "a").user("Cut the generated tables down")
    for _ in range(100):
        agent.tool("Edit", file_path="/shop/tables.py", old_string="ROW = 'some old value'\n" * 20_000, new_string="x")
    agent.save(tmp_path / "transcripts")
    shutil.rmtree(tmp_path / "shop")  # Room for all that git may print would count too.
    tracemalloc.start()
    try:
        keyword_engram.sync(tmp_path / "transcripts")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < sum(it.stat().st_size for it in (tmp_path / "transcripts").rglob("*.jsonl")) * 0.7
