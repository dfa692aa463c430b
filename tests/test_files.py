"""`files`: the files that a request is likely to need."""

from datetime import date, timedelta

import pytest

from engram.interfaces.mcp.views import text
from tests import work_history
from tests.support import ClaudeSession, run

NOW = "2026-02-01"
# Each conversation's request, and the line that it added to each file.
WORK = [
    (
        "Export invoices as CSV",
        {"billing/export.py": "def write_csv(invoices):", "tests/test_export.py": "assert rows"},
    ),
    (
        "Let people sign in with Google",
        {"auth/providers.py": "def oauth_callback(token):", "auth/session.py": "ttl = 9"},
    ),
    ("Orders need a discount column", {"db/schema.sql": "discount INTEGER", "api/serializers.py": "discount: int"}),
    ("The cart total is off by a cent", {"cart/totals.py": "round(amount, ROUND_HALF_EVEN)"}),
    ("Retry webhooks that time out", {"jobs/worker.py": "backoff = 2**attempt", "config/queues.yml": "attempts: 5"}),
    ("Store a phone number for customers", {"db/schema.sql": "phone TEXT", "api/serializers.py": "phone: str"}),
    ("Translate the footer", {"web/footer.tsx": "t('imprint')", "web/locales/de.json": "Impressum"}),
    ("Search ignores accents", {"catalog/search.py": "unaccent(query)", "tests/test_search.py": "assert found"}),
    ("Give the logo more room", {"web/header.tsx": "<Logo wide />", "web/theme.css": "padding: 2rem"}),
    ("Describe the release steps", {"docs/releasing.md": "Tag the commit", "README.md": "See the docs"}),
    ("Cache the images of products", {"catalog/images.py": "@lru_cache", "config/cdn.yml": "max_age: 600"}),
]


@pytest.fixture
def shop(keyword_engram, tmp_path):
    """The folder of a project whose history is stored, and which isn't there."""
    folder = tmp_path / "shop"
    for number, (request, edits) in enumerate(WORK):
        session = ClaudeSession(f"s{number}", folder, date(2026, 1, 1) + timedelta(number)).user(request)
        for path, line in edits.items():
            session.tool("Edit", "ok", file_path=f"{folder}/{path}", old_string="pass", new_string=line)
        session.assistant("Done.").write(tmp_path / "transcripts")
    keyword_engram.sync(tmp_path / "transcripts")
    return folder


@pytest.fixture
def paths(keyword_engram, shop):
    return lambda request, now=NOW, **options: [
        it.path for it in keyword_engram.files(request, "shop", now, **options).files
    ]


@pytest.mark.parametrize(
    ("asked", "path", "reason"),
    [
        ("Add a column for VAT in billing/export.py", "tests/test_export.py", "A test for export.py."),
        ("tests/test_search.py is red", "catalog/search.py", "Named like test_search.py."),
        ("db/schema.sql lacks a birthday", "api/serializers.py", "Changed with db/schema.sql 2 of 2 times."),
        ("The OAuth callback loses its token", "auth/providers.py", 'Its edits mention "'),
        ("Cap the backoff at a minute", "jobs/worker.py", 'Its edits mention "backoff". Changed on 2026-01-05.'),
        ("Make the headers sticky", "web/header.tsx", 'Its path has "header".'),
        ("We are off by a cent again", "cart/totals.py", 'Part of "The cart total is off by a cent".'),
    ],
)
def test_the_likeliest_file_comes_first_with_its_reason(keyword_engram, shop, asked, path, reason):
    first = keyword_engram.files(asked, project="shop", now=NOW).files[0]
    assert first.path == path and reason in first.reason


@pytest.fixture
def monorepo(keyword_engram, tmp_path):
    """Gives the reasons by path."""
    folder = tmp_path / "mono"
    paths = [f"libs/{lib}/{name}" for lib in ("mail", "pay") for name in ("queue.py", "test_queue.py", "setup.py")]
    for number, path in enumerate(paths):
        session = ClaudeSession(f"m{number}", folder, "2026-01-05").user(f"Improve part {number}")
        session.assistant("I will improve it.").tool("Write", "ok", file_path=f"{folder}/{path}", content="x = 1")
        session.write(tmp_path / "transcripts")
    keyword_engram.sync(tmp_path / "transcripts")
    return lambda request: {it.path: it.reason for it in keyword_engram.files(request, "mono", NOW, 10).files}


def test_a_test_belongs_to_the_nearest_file_of_its_name(monorepo):
    reasons = monorepo("libs/pay/queue.py")
    assert [path for path, reason in reasons.items() if "queue.py." in reason] == ["libs/pay/test_queue.py"]


def test_words_that_are_everywhere_are_no_reason(monorepo):
    assert {it.partition(". ")[0] for it in monorepo("Improve the libs").values()} == {
        "A guess: nothing specific ties it to the request"
    }


def test_no_slot_goes_to_a_file_that_the_request_names(paths, shop):
    found = paths(f"Compare ./billing/export.py, {shop}/db/schema.sql:12, `worker.py` and web\\footer.tsx.", limit=100)
    every = {path for _, edits in WORK for path in edits}
    assert every - set(found) == {"billing/export.py", "db/schema.sql", "jobs/worker.py", "web/footer.tsx"}


def test_nothing_later_than_now_counts(keyword_engram, paths, shop, tmp_path):
    asked = "Retry the invoice export", "shop", "2026-01-04T23:00Z", 100
    before = keyword_engram.files(*asked)
    assert "jobs/worker.py" not in [it.path for it in before.files] and paths("Retry", now="2025-01-01") == []
    later = ClaudeSession("s3", shop, "2026-01-20").user("Retry the invoice export", uuid="later")
    keyword_engram.sync(later.write(tmp_path / "later"))
    assert keyword_engram.files(*asked) == before


def test_both_hosts_work_counts_and_files_that_the_checkout_lacks_are_left_out(keyword_engram, tmp_path):
    history = work_history.build(tmp_path)
    keyword_engram.sync(history.transcripts)
    folder, worktree = history.repository.path, tmp_path / "elsewhere"

    def first(request, project="shop"):
        return keyword_engram.files(request, project, "2026-03-09").files[0].path

    assert first("Round down in billing/refunds.py") == "tests/test_refunds.py"
    assert first("The accountants want the export in tabs") == "billing/export.py"
    assert first("Load invoices by month") == "billing/invoices.py"
    history.repository.git("worktree", "add", "--detach", worktree)
    (folder / "billing/export.py").unlink()
    assert first("Export with tabs") != "billing/export.py" == first("Export with tabs", str(worktree))
    assert run("files", "Export", "with", "tabs", cwd=worktree / "billing").stdout.startswith("billing/export.py\n")


def test_confidence_is_low_for_a_bare_order(keyword_engram, shop):
    def confidence(request):
        return keyword_engram.files(request, "shop", NOW).files[0].confidence

    assert confidence("commit and push") < 0.05 and confidence("?") < 0.05
    assert confidence("The OAuth callback of the auth providers loses its token when people sign in with Google") > 0.15


def test_failed_edits_other_scopes_and_other_projects_dont_count(keyword_engram, paths, shop, tmp_path):
    def edited(name, folder, **options):
        session = ClaudeSession(name, folder, "2026-01-20").user("Refund payments")
        return session.tool("Write", "", file_path=f"{folder}/{name}.py", content="refund()", **options).write(tmp_path)

    keyword_engram.sync(edited("failed", shop, failed=True))
    keyword_engram.sync(edited("elsewhere", tmp_path / "blog"))
    keyword_engram.sync(edited("private", shop), scope="other")
    assert not {"failed.py", "elsewhere.py", "private.py"} & {*paths("Refund payments", limit=100)}
    assert paths("Refund payments", scope="other") == ["private.py"]


@pytest.mark.parametrize("hard", [False, True])
def test_a_forgotten_conversation_leaves_no_file(keyword_engram, paths, hard):
    assert "catalog/images.py" in paths("Cache images")
    keyword_engram.forget(conversation=keyword_engram.recent().conversations[0].id, hard=hard)
    assert "catalog/images.py" not in paths("Cache images", limit=100)


def test_a_model_gets_paths_and_reasons_escaped(keyword_engram, shop, tmp_path):
    session = ClaudeSession("odd", shop, "2026-01-20").user("Refund payments")
    keyword_engram.sync(session.tool("Write", "", file_path=f'{shop}/"><b>.py', content="refund()").write(tmp_path))
    assert '<file path="&quot;&gt;&lt;b&gt;.py"' in text(keyword_engram.files("Refund payments", "shop", NOW))
