"""The agent reads its facts side by side, and mends what no single thread showed."""

import re

import pytest

from tests.test_extraction import contents, held, talk

GUESS = "Releases go out through the wheel uploader. The uploader fails because it ignores the token in the keyring."
TRUTH = "An expired one-time password made the wheel uploader fail, and its token was sound all along."
REPEAT = "A one-time password that had expired was behind the failures of the wheel uploader."
OTHER = "Invoices are rounded once, on their total."


def distil(engram, tmp_path, *days_and_texts):
    for day, said in days_and_texts:
        talk(engram, tmp_path, "What happened?", said, day=day)
        (task,) = engram.dream_next().tasks
        fact = {"quote": " ".join(said.split()[:6]), "text": said, "type": "fact"}
        assert engram.dream_submit([{"task": task.id, "facts": [fact]}]).done["added"] == 1


@pytest.fixture
def tidy(keyword_engram, tmp_path):
    """The latest thread is read first."""
    distil(keyword_engram, tmp_path, (5, TRUTH), (4, REPEAT), (3, OTHER), (1, GUESS))
    (task,) = keyword_engram.dream_next().tasks
    ids = {text: id_ for id_, text in re.findall(r"(?m)^(\w{10}) \(.*?\) (.*)", task.text)}
    assert (task.kind, list(ids)) == ("tidy", [GUESS, OTHER, REPEAT, TRUTH])

    def submit(drop=(), cut=()):
        drops = [{"id": ids[text], "why": why, "by": ids.get(by, "")} for text, why, by in drop]
        cuts = [{"id": ids[text], "quote": quote} for text, quote in cut]
        return keyword_engram.dream_submit([{"task": task.id, "drop": drops, "cut": cuts}])

    return submit


def test_what_was_overtaken_or_repeated_goes_and_the_whole_dream_can_be_undone(keyword_engram, tidy):
    result = tidy(drop=[(GUESS, "overtaken", TRUTH), (REPEAT, "repeated", TRUTH)])
    assert (result.done, result.refused) == ({"answered": 1, "superseded": 1, "replaced": 1}, [])
    assert {it.content for it in held(keyword_engram) if it.is_distilled} == {TRUTH, OTHER}
    assert [it.content for it in keyword_engram.memories_list(status="superseded").memories] == [GUESS]
    assert keyword_engram.dream_undo().kept == []
    assert not any(it.is_distilled for it in held(keyword_engram))


def test_one_sentence_can_be_cut(keyword_engram, tidy):
    assert tidy(cut=[(GUESS, "ignores the token")]).refused == []
    assert "Releases go out through the wheel uploader." in contents(keyword_engram)


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        ({"drop": [(TRUTH, "overtaken", GUESS)]}, "only a later"),
        ({"drop": [(TRUTH, "repeated", TRUTH)]}, "another memory"),
        ({"drop": [(TRUTH, "repeated", None)]}, "another memory"),
        ({"drop": [(REPEAT, "repeated", TRUTH), (TRUTH, "repeated", REPEAT)]}, "which stays"),
        ({"cut": [(TRUTH, "expired one-time password")]}, "only sentence"),
        ({"cut": [(GUESS, "uploader")]}, "only one"),
    ],
)
def test_a_verdict_that_would_lose_something_is_refused(keyword_engram, tidy, verdict, reason):
    (refusal,) = tidy(**verdict).refused
    assert reason in refusal.reason
    assert {TRUTH, GUESS} <= set(contents(keyword_engram))


def test_what_the_user_has_pinned_meanwhile_stays(keyword_engram, tidy):
    keyword_engram.memories_pin(next(it.id for it in held(keyword_engram) if it.content == OTHER))
    assert "fixed" in tidy(drop=[(OTHER, "useless", None)]).refused[0].reason


def test_the_next_time_it_shows_only_the_new_facts_and_their_like(keyword_engram, tidy, tmp_path):
    tidy()
    assert "tidy" not in {it.kind for it in keyword_engram.dream_next().tasks}
    distil(keyword_engram, tmp_path, (9, later := "Each line of the invoices is rounded too, before their total."))
    (task,) = keyword_engram.dream_next().tasks
    assert re.findall(r"\) (.*)", task.text) == [OTHER, later]
    keyword_engram.dream_submit([{"task": task.id}])
    assert "new facts" not in keyword_engram.dream_next().waiting
