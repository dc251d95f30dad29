"""Weekly windows in local time, as in `mon-fri 08:00-18:00` or `fri,sat 22:00-06:00`."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Self

from msgspec import Meta

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MIN = 24 * 60
_WEEK_MIN = 7 * _DAY_MIN
_FORM = re.compile(r"([a-z][a-z,-]*)? ?(?:([0-9]{1,2}):([0-5][0-9])-([0-9]{1,2}):([0-5][0-9]))?")
_HOW = "Write days and 24-hour times, as in 'mon-fri 08:00-18:00' or 'fri,sat 22:00-06:00'."


@dataclass(frozen=True)
class Window:
    days: frozenset[int]
    """The days on which it starts. Monday is 0."""
    start_min: int
    end_min: int
    """This minute is not included. If it is before the start, it is on the next day."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`. No days means every day, and no times the whole day."""
        tidy = re.sub(r" ?([,-]) ?", r"\1", " ".join(text.lower().replace("\N{EN DASH}", "-").split()))
        found = _FORM.fullmatch(tidy)
        if not tidy or not found:
            raise ValueError(f"{text!r} is not a schedule. {_HOW}")
        days = _parse_days(found[1] or "daily")
        if found[2] is None:
            return cls(days, 0, _DAY_MIN)
        start_min, end_min = int(found[2]) * 60 + int(found[3]), int(found[4]) * 60 + int(found[5])
        if start_min >= _DAY_MIN or end_min > _DAY_MIN or start_min == end_min:
            raise ValueError(f"{text!r} needs two different times of day. A whole day is 00:00-24:00.")
        return cls(days, start_min, end_min)

    def contains(self, local: datetime) -> bool:
        """It goes by what the clock on the wall shows, so daylight saving needs no rule of its own."""
        now_min = local.weekday() * _DAY_MIN + local.hour * 60 + local.minute
        length_min = (self.end_min - self.start_min) % _DAY_MIN or _DAY_MIN
        return any((now_min - day * _DAY_MIN - self.start_min) % _WEEK_MIN < length_min for day in self.days)


def window_text(text: str) -> str:
    """Returns a window as it was typed, but for its spacing. Raises `ValueError` unless it parses."""
    Window.parse(text)
    return " ".join(text.split())


WindowText = Annotated[str, Meta(max_length=100)]


def _parse_days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for span in text.replace("daily", "mon-sun").split(","):
        first, dash, last = span.partition("-")
        start, end = _parse_day(first), _parse_day(last if dash else first)
        days |= {(start + offset) % 7 for offset in range((end - start) % 7 + 1)}
    return frozenset(days)


def _parse_day(word: str) -> int:
    for index, day in enumerate(_DAYS):
        if len(word) >= 3 and day.startswith(word):
            return index
    raise ValueError(f"{word!r} is not a day. {_HOW}")
