"""Finds the dates that a query names, in UTC, so that every replica reads a query alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import gmtime

from memsync.brain.lifecycle import DAY

Period = tuple[int, int]  # from, and up to, in milliseconds since 1970
_Days = tuple[int, int]

_MAX_DATES = 4  # dates in one query
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {n: at for at, name in enumerate(_NAMES.split(), 1) for n in (name, name[:3])}
_MONTHS["sept"] = 9
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = ("day", "week", "month", "year")
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_BEFORE_MONTH = ("in", "during", "of", "last", "early", "mid", "late")  # "may" is a verb too
_BLANKS = str.maketrans(dict.fromkeys(",.;:!?()\"'’", " "))


def periods(query: str, now: int, years: range) -> list[Period]:
    """Returns the periods that a query names. A date with no year counts in each of `years`."""
    words = ["", "", *query.lower().translate(_BLANKS).split(), "", ""]
    found: list[list[_Days]] = []
    for at in range(2, len(words) - 2):
        near = words[at - 2 : at + 3]
        with suppress(ValueError, OverflowError):  # such as 31 February
            if days := [*_absolute(near, years), *_relative(near, now // DAY)]:
                found.append(days)
    return [(start * DAY, end * DAY) for days in found[:_MAX_DATES] for start, end in days]


def _absolute(near: Sequence[str], years: range) -> Iterator[_Days]:
    earlier, before, word, after, later = near
    if word in _MONTHS:
        day = _day(after) or _day(earlier if before == "of" else before)
        year = _year(later if _day(after) or after == "of" else after)
        if day or year or before in _BEFORE_MONTH:
            for each in [year] if year else years:
                with suppress(ValueError):  # some years lack the day
                    yield _span(each, _MONTHS[word], day)
    elif year := _year(word):
        if before in ("in", "during"):
            yield _span(year)
    elif word[4:5] == "-" and (year := _year(word[:4])):
        parts = [_day(part) for part in word[5:].partition("t")[0].split("-")]
        if len(parts) <= 2 and all(parts):
            yield _span(year, *parts)


def _relative(near: Sequence[str], today: int) -> Iterator[_Days]:
    earlier, before, word, after, _ = near
    unit = word.removesuffix("s")
    if word in ("today", "yesterday"):
        yield _ago("day", word == "yesterday", today)
    elif word in _WEEKDAYS and before in ("on", "last"):
        back = (today + 3 - _WEEKDAYS.index(word)) % 7
        yield _ago("day", back or 7 * (before == "last"), today)
    elif unit in _UNITS and after != "of":  # "the last week of May" is not last week
        count = _COUNTS.get(before) or (_number(before) if len(before) < 4 else 0)
        if count and after == "ago":
            yield _ago(unit, count, today)
        elif count and earlier in ("last", "past"):
            yield _ago(unit, count, today)[0], today + 1
        elif before == "past" or (earlier, before) == ("the", "last"):
            yield _ago(unit, 1, today)[0], today + 1
        elif before in ("this", "last"):
            yield _ago(unit, before == "last", today)


def _ago(unit: str, count: int, today: int) -> _Days:
    """Returns the calendar day, week, month or year that is `count` back. Day 0 was a Thursday."""
    if unit == "day":
        return today - count, today - count + 1
    if unit == "week":
        monday = today - (today + 3) % 7 - 7 * count
        return monday, monday + 7
    year, month = gmtime(today * DAY // 1000)[:2]
    if unit == "year":
        return _span(year - count)
    year, month = divmod(year * 12 + month - 1 - count, 12)
    return _span(year, month + 1)


def _span(year: int, month: int = 0, day: int = 0) -> _Days:
    from datetime import date  # noqa: PLC0415 (slows every search, and few name a date)

    start = date(year, month or 1, day or 1)
    end = date(year, month + 1, 1) if 0 < month < 12 else date(year + 1, 1, 1)
    first, after = ((each - date(1970, 1, 1)).days for each in (start, end))
    return first, first + 1 if day else after


def _number(word: str) -> int:
    return int(word) if len(word) <= 4 and word.isascii() and word.isdigit() else 0


def _year(word: str) -> int:
    return year if 1970 <= (year := _number(word)) < 2200 else 0


def _day(word: str) -> int:
    day = _number(word[:-2] if word.endswith(("st", "nd", "rd", "th")) else word)
    return day if day <= 31 else 0
