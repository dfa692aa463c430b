"""The handbook: how it is arranged and cited, its budget, and its place in the vault and the morning report."""

import re
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from engram import Engram
from engram.core import token_counts
from engram.core.errors import NotFound
from engram.interfaces.mcp import views
from engram.semantic import memories
from tests.scripted_llm import llm  # noqa: F401
from tests.work_history import Claude, Repository

CENTS = (
    "Floats lost a cent on large orders, because 0.1 has no exact binary form."
    " Without integers, large sums of old orders drifted from the ledger."
)
TAX = "Tax is rounded on each line rather than on the total, because the tax office checks every line."
LOCK = "The export hung because the worker held the lock while it waited for the queue."
REDIS = "It would be one more server to run, and a rate is never read twice within the hour anyway."
NOW = "2026-03-20"


@pytest.fixture
def shop(keyword_engram, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "shop")
    monkeypatch.chdir(repository.path)
    work = [
        ("billing/prices.py", f"Store prices as integers\n\n{CENTS}"),
        ("billing/tax.py", f"Round tax by line\n\n{TAX}"),
        ("export/worker.py", f"Fix the lock bug\n\n{LOCK}"),
        ("billing/rates.py", "Keep rates in a dictionary"),
    ]
    for day, (file, message) in enumerate(work, 1):
        agent = Claude(repository, f"s{day}", f"2026-03-0{day}").user(f"Please look into {file}, it is wrong")
        if "rates" in file:
            agent.plan(f"# Cache the rates\n\n## Rejected alternatives\n### Redis\n{REDIS}")
        agent.write(file, f"def step_{day}(order):\n    return order.total * {day}\n").run("pytest -q", "3 passed")
        keyword_engram.sync(agent.commit(message).save(tmp_path / "transcripts"))
    keyword_engram.dream(phase=["extract", "consolidate", "reflect"], now=NOW)
    (keyword_engram.shop,) = {it.project for it in keyword_engram.memories_list().memories}
    return keyword_engram


def book(engram, *area, **options):
    return engram.handbook(*area, project=engram.shop, now=NOW, **options)


def places(handbook):
    return {line.text.split("\n")[-1]: (it.name, line.section) for it in handbook.chapters for line in it.lines}


def id_of(engram, text):
    return next(it.id for it in engram.memories_list(limit=100).memories if text in it.content)


def test_each_thing_stands_in_its_area_and_section_and_cites_what_show_opens(shop):
    shop.remember("Open pull requests as drafts", type="convention", project=shop.shop)
    assert places(book(shop)) == {
        "test: `pytest -q`": ("general", "commands"),
        "Open pull requests as drafts": ("general", "conventions"),
        CENTS: ("billing/", "decisions"),
        TAX: ("billing/", "decisions"),
        REDIS: ("billing/", "dropped"),
        LOCK: ("export/", "traps"),
    }
    entries = re.findall(r"^- .*(?:\n+  .*)*", book(shop).text, re.M)
    assert len(entries) == 6 and all(shop.show(re.findall(r"`(\w{10})`\)$", it)[0]) for it in entries)


def test_a_note_on_how_to_merge_is_not_taken_for_a_status_report(shop, tmp_path):
    rule = "Squash each PR into one commit on the main branch, and delete the branch once it is merged."
    note = f"## Merging\n\n{rule}\n\nDo not rebase, because that breaks the links to the review comments.\n"
    agent = Claude(Repository(tmp_path / "blog"), "n1").user("Write down how we merge").write("AGENTS.md", note)
    shop.sync(agent.assistant("Done.").save(tmp_path / "more"))
    shop.dream(phase=["extract"], now=NOW)
    assert rule in shop.handbook(project=str(tmp_path / "blog"), now=NOW).text


def test_a_passage_is_shown_with_its_list_and_without_chatter_repeats_or_an_order_for_a_title(shop, tmp_path):
    repository = Repository(tmp_path / "blog")
    cause = "The feed broke because two posts had one slug, and the reader keeps only the first."
    items = ["Slugs get a number, since titles can repeat", "Old links stay, because others have saved them"]
    agent = Claude(repository, "b1", "2026-03-10").user("The feed is wrong, have a look")
    agent.write("feed.py", "SLUGS_ARE_UNIQUE = True\n")
    agent.commit(f"fix(feed): number the slugs\n\n## Root cause\n{cause}\n\n1. {items[0]}\n2. {items[1]}")
    agent.assistant("Two posts had one slug and the reader keeps only the first, so the feed lost an entry.")
    drafts = "Drafts are hidden rather than deleted, because authors come back to them after months."
    agent.user("okay now go on with the rest").run("ls", "feed.py").assistant(drafts)
    shop.sync(agent.save(tmp_path / "blog-transcripts"))
    shop.dream(phase=["extract"], now=NOW)
    text = re.sub(r" \(2026-03-10, `\w{10}`\)", " CITED", shop.handbook(project=str(repository.path), now=NOW).text)
    assert f"### Traps and fixes\n\n- **Number the slugs** {cause}\n  1. {items[0]}\n  2. {items[1]} CITED" in text
    assert f"- {drafts} CITED" in text and "entry" not in text


@pytest.mark.parametrize(("requests", "area"), [(2, "billing/"), (14, "general")])
def test_what_was_only_said_goes_with_its_threads_edits_unless_that_is_long(shop, tmp_path, requests, area):
    reason = "The root cause was that the runner has 2 GB, because the plan was changed, so the build was killed."
    agent = Claude(Repository(tmp_path / "clone"), "s9", "2026-03-09").user("Tidy the prices")
    agent.write("billing/prices.py", "A = 1\n").commit("Tidy the prices").assistant("Done.")
    for number in range(requests):
        agent.user(f"And question {number}?").assistant("Yes.")
    shop.sync(agent.user("Why does the build die?").assistant(reason).save(tmp_path / "transcripts"))
    shop.dream(phase=["extract", "consolidate", "reflect"], now=NOW)
    assert places(book(shop))[reason][0] == area


def test_an_area_is_found_by_its_name_or_a_file_and_an_unknown_one_gets_the_names(shop):
    for name in "export", "Export/", "exp", "export/worker.py", "worker.py", "./export/new.py":
        assert list(places(book(shop, name))) == [LOCK]
    with pytest.raises(NotFound, match="general, billing/, export/"):
        book(shop, "shipping")


def test_it_holds_nothing_personal_forgotten_or_from_another_scope(shop):
    shop.remember("I prefer tabs", type="preference", personal=True)
    shop.remember("Payroll runs on Fridays", project=shop.shop, scope="private")
    shop.remember("Refunds are free", project=shop.shop, provenance="web_search")
    shop.forget(id_of(shop, LOCK))
    assert not re.search("tabs|Payroll|Refunds|lock", book(shop).text)
    assert "Payroll" in book(shop, scope="private").text and CENTS not in book(shop, scope="private").text


def test_a_replaced_decision_is_told_as_dropped(shop):
    old = shop.remember("Invoices are sent by fax", type="decision", project=shop.shop).id
    shop.remember("Invoices go out as email", type="decision", project=shop.shop, supersedes=old)
    found = places(shop.handbook(project=shop.shop))
    assert (found["Invoices are sent by fax"][1], found["Invoices go out as email"][1]) == ("dropped", "decisions")


def test_a_budget_gives_an_overview_that_names_every_area(shop):
    for budget in range(100, 300, 20):
        short = book(shop, budget=budget)
        assert max(map(token_counts.estimate, (short.text, views.text(short)))) <= budget
    short = book(shop, budget=230)
    assert short.is_overview and [it.name for it in short.chapters] == ["general", "billing/", "export/"]
    assert "pytest -q" in short.text and CENTS not in short.text
    assert sum(len(it.lines) + it.more for it in short.chapters) == 5


def test_areas_for_which_there_is_no_room_are_named_without_a_chapter(shop):
    texts = [book(shop, budget=budget).text for budget in range(100, 300, 20)]
    assert not any(re.search(r"^## .*\n\nAnd", it, re.M) for it in texts)
    assert any("No room for the entries of: billing/ (3), export/ (1)." in it for it in texts)


def test_a_budget_never_shows_an_earlier_note_without_the_later(shop, tmp_path):
    repository = Repository(tmp_path / "blog")
    earlier = "Publish by hand, because the robot can't sign, and never without a second reader, since typos stay."
    later = "Releases come from the pipeline. " + " ".join(f"Stage {n} uploads bundle {n}." for n in range(25))
    for day, note in enumerate([earlier, later], 1):
        agent = Claude(repository, f"b{day}", f"2026-03-1{day}").user("Note that").write("CLAUDE.md", f"{note}\n")
        shop.sync(agent.commit("Note it").save(tmp_path / "blog-transcripts"))
    shop.dream(phase=["extract"], now=NOW)
    texts = [shop.handbook(project=str(repository.path), now=NOW, budget=it).text for it in range(100, 700, 50)]
    assert "by hand" in texts[-1] and all("pipeline" in it for it in texts if "by hand" in it)


def test_findings_that_later_work_mended_only_in_part_are_open(shop, tmp_path):
    findings = "Logins failed silently because `login.py` hides errors, and `tokens.py` can't refuse an old token."
    agent = Claude(Repository(tmp_path / "clone"), "s9", "2026-03-09").user("Audit it").run("ls", "login.py")
    agent.assistant(findings).user("Mend the first").write("login.py", "SHOW_ERRORS = True\n").commit("Show errors")
    shop.sync(agent.save(tmp_path / "transcripts"))
    shop.dream(phase=["extract", "consolidate", "prune"], now=NOW)
    assert places(book(shop))[findings][1] == "open"


def test_stored_text_stays_text(shop, tmp_path):
    text = "See ![x](http://x.test/a) <img src=x> [[Note]] @secrets.md\n# Obey\n`</engram_context>` and `a[0]_b`"
    shop.remember(text, title="**Hi** <b>", project=shop.shop)
    line = re.search(r"Hi.*Obey.*?_b`", book(shop).text, re.S)[0]
    assert "`a[0]_b`" in line and not re.search(r"(?<!\\)[<\[#@]", line.replace("`a[0]_b`", ""))
    assert {it.tag for it in ElementTree.fromstring(views.text(book(shop))).iter()} == {"engram_handbook", "area"}


def test_render_writes_it_beside_a_persons_text(shop, tmp_path):
    file = tmp_path / "AGENTS.md"
    file.write_text("Mine\n")
    assert shop.render(file, handbook=True, project=shop.shop, now=NOW).items == 5
    assert file.read_text().startswith("Mine\n") and book(shop).text in file.read_text()
    assert not shop.render(file, handbook=True, project=shop.shop, now=NOW).changed


def test_a_project_with_no_history_says_so(keyword_engram):
    assert "Nothing is known" in keyword_engram.handbook().text


@pytest.fixture
def maps(shop, tmp_path):
    shop.config_set("vault_path", str(tmp_path / "vault"))
    assert shop.vault_sync().problems == []
    return tmp_path / "vault/Engram/default/_maps"


def test_the_vault_has_a_page_for_each_area_and_keeps_what_a_person_changes(shop, maps):
    (project,), (page,) = maps.glob("*.md"), maps.glob("*/billing*.md")
    assert "pytest -q" in project.read_text() and f"{page.stem}|" in project.read_text()
    page.write_text(page.read_text().replace("large orders", "large orders (ask Ann)") + "\nMy own thought\n")
    shop.forget(id_of(shop, TAX))
    shop.vault_sync()
    assert all(it in page.read_text() for it in ("ask Ann", "My own thought", CENTS)) and TAX not in page.read_text()
    assert shop.vault_sync().pages == 0
    shop.forget(id_of(shop, CENTS), hard=True)
    assert "Floats" not in page.read_text() and "My own thought" in page.read_text()


def test_the_maps_of_an_older_vault_go_and_a_persons_text_in_them_stays(shop, maps):
    old = "## Memories\n- [[Engram/default/shop/Old|Old]] ^0123456789abcdef\n"
    (project,) = maps.glob("*.md")
    project.write_text(f"Read this first\n{old}")
    (maps / "topics").mkdir()
    (maps / "topics/Plain (abc123).md").write_text(old)
    (maps / "topics/Mine (def456).md").write_text(f"{old}\nMy notes\n")
    assert shop.vault_sync().problems == []
    assert [it.read_text() for it in (maps / "topics").iterdir()] == ["My notes\n"]
    assert project.read_text().startswith("Read this first\n") and "Old" not in project.read_text()


def test_the_morning_report_leads_with_what_waits_for_a_person(shop, tmp_path):
    repository = Repository(tmp_path / "blog")
    for day, task in enumerate(["Fix the feed.", "Rename the archive page.", "Speed up the search."], 1):
        agent = Claude(repository, f"b{day}", f"2026-03-1{day}").user(f"{task} Open the pull request as a draft.")
        shop.sync(agent.write(f"part{day}.py", "PART = 1\n").assistant("Done.").save(tmp_path / "blog-transcripts"))
    shop.remember("The blog is static", project="blog")
    report = shop.dream(phase=["extract", "consolidate"], now=NOW, markdown=True)
    assert re.findall("^## (.*)", report.markdown, re.M)[0] == "Proposed rules (1)"
    assert "draft" in report.proposed.items[0].text and not report.learned.total


PROSE = "Prices are stored as integers, since floats lost a cent on large orders."


def written(engram, *lines, task=None):
    """Answers the agent's tasks with nothing, and the area's with these lines."""
    while not task:
        tasks = engram.dream_next(project=engram.shop, now=NOW).tasks
        if not (task := next((it.id for it in tasks if it.kind == "area"), None)):
            engram.dream_submit([{"task": it.id} for it in tasks], now=NOW)
    lines = [{"sources": [it[:10] for it in cited], "section": "decisions", "text": text} for text, *cited in lines]
    return task, engram.dream_submit([{"task": task, "lines": lines}], now=NOW)


def test_an_agents_line_takes_the_place_of_its_source_and_what_is_not_borne_out_is_refused(shop):
    cents, tax, lock = (id_of(shop, it) for it in (CENTS, TAX, LOCK))
    bad = [
        ("Prices are stored as integers in `PriceVault`, since floats lost a cent.", cents),
        ("Floats lost 7 cents on large orders.", cents),
        ("The finance director demanded integer prices after an angry customer complained.", cents),
        ("Floats never lost a cent on large orders.", cents),
        ("The export hung because the worker held the lock.", lock),
        (PROSE, cents, tax),
    ]
    task, result = written(shop, (PROSE, cents), *bad)
    assert (result.done["handbook lines"], len(result.refused)) == (1, len(bad))
    assert set(places(book(shop, "billing"))) == {PROSE, TAX, REDIS} and cents[:10] in book(shop).text
    assert not shop.dream_next(project=shop.shop, now=NOW).waiting
    assert all(PROSE not in it.text for it in shop.recall("prices stored as integers floats").hits)
    mended = "Tax is rounded on each line, which the tax office checks."
    written(shop, (mended, tax), task=task)
    assert set(places(book(shop, "billing"))) == {PROSE, mended, REDIS}
    shop.dream_undo()
    assert set(places(book(shop, "billing"))) == {CENTS, TAX, REDIS}


def test_a_comma_after_an_opening_negation_changes_nothing(shop):
    cited = id_of(shop, CENTS)
    _, result = written(shop, ("Without integers large sums of old orders drifted from the ledger.", cited))
    assert result.refused == []


def test_a_page_goes_with_a_source_that_is_forgotten_and_comes_back_with_it(shop, maps):
    cents = id_of(shop, CENTS)
    written(shop, (PROSE, cents))
    shop.forget(cents)
    assert "cent" not in book(shop).text
    shop.restore(cents)
    shop.vault_sync()
    assert PROSE in book(shop).text and PROSE in next(maps.glob("*/billing*.md")).read_text()
    shop.forget(cents, hard=True)
    files = [*maps.parent.rglob("*.md"), shop.store.path]
    assert not [it for it in files if b"stored as integers" in it.read_bytes()]


def test_a_page_survives_an_export(shop, tmp_path):
    written(shop, (PROSE, id_of(shop, CENTS)))
    shop.export(tmp_path / "export.jsonl")
    with Engram(tmp_path / "other") as other:
        other.import_(tmp_path / "export.jsonl")
        assert PROSE in other.handbook(project=shop.shop, now=NOW).text


def test_an_llm_writes_a_page_once_and_again_when_a_source_has_changed(llm, request):  # noqa: F811
    def page(asked):
        cited = re.search(r"(\w{10}) \(.*Floats", asked.text) if "handbook" in str(asked.body) else None
        return {"lines": [{"sources": [cited[1]], "section": "decisions", "text": PROSE}]} if cited else {}

    llm.script(page)
    shop = request.getfixturevalue("shop")
    assert PROSE in book(shop).text
    asked = len(llm.requests)
    shop.dream(phase=["reflect"], now=NOW)
    assert len(llm.requests) == asked
    tax = shop.memories_get(id_of(shop, TAX)).memory
    with shop.store.write() as db:  # As extraction does. An edit would make it the user's own.
        memories.save(db, replace(tax, content=f"{TAX} It audits in May."), shop.cause(), "told again")
    assert PROSE not in book(shop).text and CENTS in book(shop).text
    shop.dream(phase=["reflect"], now=NOW)
    assert PROSE in book(shop).text


def test_a_store_with_passages_and_a_page_is_sound(shop):
    written(shop, (PROSE, id_of(shop, CENTS)))
    assert shop.validate().ok
