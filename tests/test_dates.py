"""Dates in queries, seen through the period that recall reports."""

import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram import EngramError
from engram.recall.query import dates

NOW = "2026-04-15T10:00:00Z"  # A Wednesday.


@pytest.mark.parametrize(
    ("words", "after", "before"),
    [
        ("yesterday", "2026-04-14", "2026-04-15"),
        ("Today", "2026-04-15", "2026-04-16"),
        ("the day before yesterday", "2026-04-13", "2026-04-14"),
        ("last week", "2026-04-06", "2026-04-13"),
        ("this week", "2026-04-13", "2026-04-20"),
        ("last month", "2026-03-01", "2026-04-01"),
        ("last year", "2025-01-01", "2026-01-01"),
        ("last weekend", "2026-04-11", "2026-04-13"),
        ("in the past 3 days", "2026-04-12", "2026-04-16"),
        ("three days ago", "2026-04-12", "2026-04-13"),
        ("two weeks ago", "2026-03-28", "2026-04-04"),
        ("on Monday", "2026-04-13", "2026-04-14"),
        ("last wednesday", "2026-04-08", "2026-04-09"),
        ("in March", "2026-03-01", "2026-04-01"),
        ("September", "2025-09-01", "2025-10-01"),
        ("in october", "2025-10-01", "2025-11-01"),
        ("in Dec 2023", "2023-12-01", "2024-01-01"),
        ("2025-11", "2025-11-01", "2025-12-01"),
        ("in 2024", "2024-01-01", "2025-01-01"),
        ("on 29.12.2023", "2023-12-29", "2023-12-30"),
        ("on 2023/12/29", "2023-12-29", "2023-12-30"),
        ("12/29/2023", "2023-12-29", "2023-12-30"),
        ("29 December, 2023", "2023-12-29", "2023-12-30"),
        ("on May 3rd", "2025-05-03", "2025-05-04"),
        ("the first week of February 2025", "2025-02-01", "2025-02-08"),
        ("the week of February 12, 2025", "2025-02-10", "2025-02-17"),
        ("week of 10 February 2025", "2025-02-10", "2025-02-17"),
        ("last summer", "2025-06-01", "2025-09-01"),
        ("since March", "2026-03-01", "2026-04-16"),
        ("between November and February", "2025-11-01", "2026-03-01"),
        ("from 2026-01-05 to 2026-01-07", "2026-01-05", "2026-01-08"),
    ],
)
def test_a_period_in_words(keyword_engram, words, after, before):
    for result in (
        keyword_engram.recall("cache", dateHint=words, now=NOW),
        keyword_engram.recall(f"what did we do {words}?" if " " in words else words, now=NOW),
    ):
        assert (f"{result.after:%F}", f"{result.before:%F}") == (after, before)


@pytest.mark.parametrize(
    "text",
    ["May I ask about Jan's patch", "port 2020 is taken", "upgrade to v1.12.2024", "31.02.2024", "in spring boot",
     "it fits in 2048 bytes", "it times out after 2000 ms",
     "the job runs every Monday", "logs/2026-01-05/run.txt", "we may march on"],
)  # fmt: skip
def test_what_only_looks_like_a_date(text):
    assert dates.find(text, datetime.fromisoformat(NOW)).periods == []


def test_a_date_with_slashes_may_be_either_day():
    periods = dates.find("01/02/2024", datetime.fromisoformat(NOW)).periods
    assert [f"{datetime.fromtimestamp(it.start, UTC):%F}" for it in periods] == ["2024-01-02", "2024-02-01"]


def test_days_begin_at_the_users_midnight(keyword_engram, monkeypatch):
    tokyo = keyword_engram.recall("yesterday", now="2026-04-15T01:00:00+09:00")
    assert tokyo.after == datetime.fromisoformat("2026-04-14T00:00:00+09:00")
    monkeypatch.setenv("TZ", "PST8PDT,M3.2.0,M11.1.0")
    time.tzset()
    pacific = keyword_engram.recall("last month", now="2026-04-01T03:00:00Z")
    assert (pacific.after.isoformat(), pacific.before.isoformat()) == (
        "2026-02-01T00:00:00-08:00",
        "2026-03-01T00:00:00-08:00",
    )


@pytest.mark.parametrize(
    "arguments", [{"dateHint": "whenever"}, {"after": "01/02/2024"}, {"after": "2026-02-01", "before": "2026-01-01"}]
)
def test_a_wrong_period_is_named(keyword_engram, arguments):
    with pytest.raises(EngramError, match=next(iter(arguments))):
        keyword_engram.recall("cache", **arguments)


WORDS = "in on since between and last this past 999 0 31 2024 1970 29.02.2023 feb may week years ago ſept friday of İn"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join))
def test_any_jumble_of_date_words_can_be_read(text):
    assert len(dates.find(text, datetime.fromisoformat("2024-02-29T12:00:00Z")).periods) <= len(text.split())
