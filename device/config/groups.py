"""The sections of config.yaml that say which groups may enter this door, and when."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Self

from msgspec import Meta

from palmlock.device.base.models import FieldError
from palmlock.device.base.schedule import WindowText, window_text
from palmlock.device.base.text import name_key
from palmlock.device.config.section import Section

_DAY = r"(?:([0-9]{4})-)?([0-9]{2})-([0-9]{2})"
_HOLIDAY = re.compile(rf"{_DAY}(?: ?(?:\.\.|to) ?{_DAY})?")
_HOW = "Write 2027-03-26, or 12-25 for every year, or a range as in 2027-08-02..2027-08-13"
_LEAP_YEAR = 2000


def group_name(text: str) -> str:
    """Raises `ValueError` for a comma or a semicolon, because they separate groups in a list.

    It is kept in lower case, so that a spreadsheet's `Staff` is the config's `staff`.
    """
    name = name_key(text)
    if not name or not name.isprintable() or re.search("[,;|]", name) or name == "none":
        raise ValueError("a group's name is visible text without , ; or |, and is not 'none'.")
    return name


GroupName = Annotated[str, Meta(max_length=60)]


@dataclass(frozen=True)
class Holiday:
    first: date
    last: date
    yearly: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`."""
        found = _HOLIDAY.fullmatch(text.strip())
        if not found or (found[5] and bool(found[1]) != bool(found[4])):
            raise ValueError(_HOW)
        ends = found.group(1, 2, 3), found.group(4, 5, 6) if found[5] else found.group(1, 2, 3)
        first, last = (date(int(year or _LEAP_YEAR), int(month), int(day)) for year, month, day in ends)
        if found[1] and first > last:
            raise ValueError("the range ends before it starts")
        return cls(first, last, yearly=not found[1])

    def contains(self, day: date) -> bool:
        if self.yearly:
            day = day.replace(year=_LEAP_YEAR)
        if self.first > self.last:  # a yearly range across the new year
            return day >= self.first or day <= self.last
        return self.first <= day <= self.last


def holiday_text(text: str) -> str:
    Holiday.parse(text)
    return text


class GroupSection(Section):
    name: Annotated[GroupName, Meta(description="A group that may enter. Case does not matter.")]
    schedule: (
        Annotated[
            tuple[WindowText, ...],
            Meta(min_length=1, description="When, as in 'mon-fri 08:00-18:00'. Unset, at any time."),
        ]
        | None
    ) = None
    on_holidays: Annotated[bool, Meta(description="It may enter on the door's holidays too.")] = False

    def __post_init__(self) -> None:
        self._tidy(name=group_name, schedule=window_text)


GroupList = (
    Annotated[
        tuple[GroupSection, ...],
        Meta(min_length=1, max_length=200, description="Only these groups may enter. Unset, everybody may."),
    ]
    | None
)
HolidayList = Annotated[
    tuple[str, ...], Meta(max_length=1000, description=f"Days on which the groups stay out. {_HOW}.")
]


def check_holidays(groups: GroupList, holidays: HolidayList) -> None:
    """Raises `FieldError`, because holidays without groups would silently keep nobody out."""
    if holidays and groups is None:
        raise FieldError(("holidays",), "they apply to groups, so this door needs a `groups` section too")
