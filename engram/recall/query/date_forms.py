"""The ways in which people write a date or a period, each with the span of time that it means."""

from collections.abc import Callable
from datetime import datetime

from dateutil.relativedelta import relativedelta

from engram.core.times import MONTH_SPELLINGS, WEEKDAYS, month_number

Span = tuple[datetime, datetime]  # On the user's wall clock; the end is not part of it.
# Takes the time now and the pattern's groups, in lower case. Raises ValueError for what only looks like a date.
Reading = Callable[..., list[Span]]

# A pattern's first group is the word that leads to the date, if any: "since", "between".
FORMS: list[tuple[str, Reading]] = []

_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_NUMBERS = {
    word: n for n, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)
}
_NUMBERS |= {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 3}
_PIECES = {
    "MONTH": f"({'|'.join(MONTH_SPELLINGS)})\\.?",
    "WEEKDAY": f"({'|'.join(WEEKDAYS)})",
    "SEASON": f"({'|'.join(_SEASONS)})",
    "NUMBER": rf"(?:a )?(\d{{1,3}}|{'|'.join(_NUMBERS)})(?: of)?",
    "UNIT": "(hour|day|week|month|year)s?",
    "YEAR": r"(19[7-9]\d|20\d\d)",
    # Alone, "May" and "2020" are as likely a name and a number: they need a word that leads to a date.
    "LED": r"(?:(?<=\bin\s)|(?<=since\s)|(?<=during\s)|(?<=before\s)|(?<=after\s)|(?<=until\s)|^(?=\w+$))",
    "DAY": r"(\d{1,2})(?:st|nd|rd|th|\.)?",
}
_DAY = relativedelta(days=1)
_MONTH = relativedelta(months=1)


def _reads(pattern: str) -> Callable[[Reading], Reading]:
    """Register a way to write a date. Those registered first win."""
    for name, piece in _PIECES.items():
        pattern = pattern.replace(f"<{name}>", piece)
    lead = r"(?:\b(since|after|before|until|between|and|from|to|on|in|during|over)\s+)?(?:\bthe\s+)?"
    full = lead + r"(?<![\w./-])" + pattern.replace(" ", r"\s+") + r"(?![\w/-]|\.\w)"

    def register(reading: Reading) -> Reading:
        FORMS.append((full, reading))
        return reading

    return register


@_reads(r"<YEAR>[-/.](\d\d?)[-/.](\d\d?)")
def _year_first(now: datetime, year: str, month: str, day: str) -> list[Span]:
    return [_lasting(_latest(now, year, int(month), int(day)), _DAY)]


@_reads(r"(\d\d?)([-/.])(\d\d?)[-/.]<YEAR>")
def _year_last(now: datetime, first: str, separator: str, second: str, year: str) -> list[Span]:
    """With dots the day comes first. With slashes it may be either, and then both are meant."""
    orders = {(int(second), int(first)), *([] if separator == "." else [(int(first), int(second))])}
    return [_lasting(_latest(now, year, month, day), _DAY) for month, day in sorted(orders) if month <= 12]


@_reads(r"week of (?:<MONTH> <DAY>|<DAY> <MONTH>)(?:,? <YEAR>)?")
def _week_of_day(now: datetime, *parts: str | None) -> list[Span]:
    month, day, other_day, other_month, year = parts
    then = _latest(now, year, month_number(month or other_month or ""), int(day or other_day or ""))
    return [_lasting(_start_of("week", then), 7 * _DAY)]


@_reads(r"<DAY> (?:of )?<MONTH>(?:,?\s*<YEAR>)?")
def _day_of_month(now: datetime, day: str, month: str, year: str | None) -> list[Span]:
    return [_lasting(_latest(now, year, month_number(month), int(day)), _DAY)]


@_reads(r"<MONTH> (?:the )?<DAY>(?:(?:,\s*| )<YEAR>)?")
def _month_and_day(now: datetime, month: str, day: str, year: str | None) -> list[Span]:
    return _day_of_month(now, day, month, year)


@_reads(r"(first|second|third|last) week(?:end)? (?:of|in) <MONTH>(?:,? <YEAR>)?")
def _week_of_month(now: datetime, which: str, month: str, year: str | None) -> list[Span]:
    first = _latest(now, year, month_number(month))
    offsets = {"first": 0 * _DAY, "second": 7 * _DAY, "third": 14 * _DAY}
    return [_lasting(first + offsets[which] if which in offsets else first + _MONTH - 7 * _DAY, 7 * _DAY)]


@_reads(r"<MONTH>,? (?:of )?<YEAR>")
def _month_of_year(now: datetime, month: str, year: str | None) -> list[Span]:
    return [_lasting(_latest(now, year, month_number(month)), _MONTH)]


@_reads(r"<YEAR>-(\d\d)")
def _iso_month(now: datetime, year: str, month: str) -> list[Span]:
    return [_lasting(_latest(now, year, int(month)), _MONTH)]


@_reads(r"(?:between|from) <MONTH> (?:and|to|until) <MONTH>")
def _months_between(now: datetime, first: str, last: str) -> list[Span]:
    end = _latest(now, None, month_number(last))
    return [(_latest(end, None, month_number(first)), end + _MONTH)]


@_reads(r"(?:<LED>|(last|this|early|late|mid)[\s-])<MONTH>")
def _month_alone(now: datetime, qualifier: str | None, month: str) -> list[Span]:
    return _month_of_year(now - _MONTH if qualifier == "last" else now, month, None)


@_reads(r"(?:(?:last|this|in(?: the)?) <SEASON>(?! boot)(?! (?:of )?\d)|<SEASON> (?:of )?<YEAR>)")
def _season(now: datetime, recent: str | None, named: str | None, year: str | None) -> list[Span]:
    return [_lasting(_latest(now, year, _SEASONS[recent or named or ""]), 3 * _MONTH)]


@_reads(r"<LED><YEAR>(?! (?:ms|px|[kmg]b|(?:byte|bit|char|character|token|line|row|file|step|second)s)\b)")
def _year(now: datetime, year: str) -> list[Span]:
    return [_lasting(_latest(now, year, 1), 12 * _MONTH)]


@_reads(r"(day before yesterday|yesterday|last night|today|tonight|this (?:morning|afternoon|evening))(?:'s)?")
def _near_day(now: datetime, name: str) -> list[Span]:
    days_ago = 2 if "before" in name else 1 if name.startswith(("yesterday", "last")) else 0
    return [_lasting(_start_of("day", now) - days_ago * _DAY, _DAY)]


@_reads(r"<NUMBER> <UNIT> ago")
def _ago(now: datetime, number: str, unit: str) -> list[Span]:
    """People round: two weeks ago is within half a week of that."""
    then = now - _units(unit, number)
    slack = (then + _units(unit) - then) / 2 * (3 if number in ("couple", "few", "several") else 1)
    return [
        _lasting(_start_of("day", then), _DAY) if unit == "day" and slack.days < 1 else (then - slack, then + slack)
    ]


@_reads(r"(?:(?:last|past|previous) <NUMBER>|past) <UNIT>")
def _trailing(now: datetime, number: str | None, unit: str) -> list[Span]:
    start = now - _units(unit, number or "1")
    return [(start if unit == "hour" else _start_of("day", start), _start_of("day", now) + _DAY)]


@_reads(r"(?:last|this|past) weekend")
def _weekend(now: datetime) -> list[Span]:
    return [_lasting(_start_of("day", now) - (now.weekday() - 5) % 7 * _DAY, 2 * _DAY)]


@_reads(r"(last|previous|this) <UNIT>(?:'s)?")
def _calendar_unit(now: datetime, which: str, unit: str) -> list[Span]:
    if unit == "hour":
        return _trailing(now, None, unit)
    return [_lasting(_start_of(unit, now) - _units(unit) * (which != "this"), _units(unit))]


@_reads(r"(?:(last|this) )?(?<!every\s)<WEEKDAY>(?! (?:morning|afternoon|evening|night)s)")
def _weekday(now: datetime, which: str | None, name: str) -> list[Span]:
    days_ago = (now.weekday() - WEEKDAYS.index(name)) % 7 or 7 * (which == "last")
    return [_lasting(_start_of("day", now) - days_ago * _DAY, _DAY)]


def _latest(now: datetime, year: str | None, month: int, day: int = 1) -> datetime:
    """That day of the year or, with no year, the last one that has come."""
    moment = _start_of("day", now).replace(int(year or now.year), month, day)
    return moment if year or moment <= now else moment - relativedelta(years=1)


def _start_of(unit: str, moment: datetime) -> datetime:
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    starts = {"week": day - day.weekday() * _DAY, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}
    return starts.get(unit, day)


def _units(unit: str, number: str = "1") -> relativedelta:
    return relativedelta(**{f"{unit}s": _NUMBERS.get(number) or int(number)})  # type: ignore[arg-type]


def _lasting(start: datetime, length: relativedelta) -> Span:
    return start, start + length
