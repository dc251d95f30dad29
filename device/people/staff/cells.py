"""Reads the cells of a staff list as spreadsheets write them. Anything ambiguous is a `ValueError`."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from typing import Literal

DateOrder = Literal["dmy", "mdy"]

TEXT_MARK = re.compile(r"'+ ?[-=+@0-9]")
"""A cell that starts like this loses one apostrophe when it is read."""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_YES = ("yes", "y", "true", "1", "on", "enabled", "active")
_NO = ("no", "n", "false", "0", "off", "disabled", "inactive")
_PLACEHOLDER = re.compile(r"#?n/?a|nan|null|nil|-+|\?+|#[a-z/0]+[!?]|#{3,}", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?Z?|12:00(:00)? ?AM)$", re.IGNORECASE)
_THREE_NUMBERS = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})")
_DAY_AND_MONTH = re.compile(
    r"(?P<day>[0-9]{1,2})[-. ]+(?P<month>[a-z]{3,9})[-., ]+(?P<year>[0-9]{4}|[0-9]{2})"
)
_MONTH_AND_DAY = re.compile(r"(?P<month>[a-z]{3,9})[. ]+(?P<day>[0-9]{1,2}),? (?P<year>[0-9]{4})")
_REFORMATTED = re.compile(r"[0-9.,]+E[+-][0-9]+|[0-9]{1,3}([,. '\u2019][0-9]{3})+([.,]0+)?", re.IGNORECASE)
_AS_TEXT = "Format the column as text in the spreadsheet, and type it again."
# A spreadsheet keeps 15 digits of a number, and turns the rest into zeros.
_DIGITS_KEPT = 15


def evened(text: str) -> str:
    """Writes spaces and accents in one way."""
    return re.sub(r"[ \t\r\n\xa0\u202f]+", " ", unicodedata.normalize("NFC", text)).strip(" \ufeff\u200b")


def tidy(cell: str) -> str:
    """Evens a cell, and drops the marks that tell a spreadsheet that it is text."""
    text = evened(cell)
    if formula := re.fullmatch(r'="([^"]*)"', text):
        return formula[1]
    return text[1:].lstrip() if TEXT_MARK.match(text) else text


def read(field: str, cell: str, order: DateOrder | None) -> object:
    """Returns the value of a cell in that field's column."""
    if field.endswith("name"):
        return tidy(cell)
    text = unicodedata.normalize("NFKC", tidy(cell))  # an East Asian keyboard types wide digits
    is_marked_as_text = cell.lstrip().startswith(("'", '="'))
    if not is_marked_as_text:
        _check_not_placeholder(text)
    text = "" if text.lower() == "none" else text
    if field in ("groups", "schedule"):
        # A line break inside a cell separates items too. A schedule's own commas separate days.
        items = unicodedata.normalize("NFKC", tidy(cell.replace("\n", ";"))) if text else ""
        return _read_list(items, ",;|" if field == "groups" else ";|")
    if not text:
        return None
    match field:
        case "number":
            return text if is_marked_as_text else _read_number(text)
        case "card":
            return _read_card(text, is_marked_as_text)
        case "enabled":
            return _read_yes_or_no(text)
    return _read_date(text, order)


def _check_not_placeholder(text: str) -> None:
    if _PLACEHOLDER.fullmatch(text):
        raise ValueError("it is not a value. Correct it, or leave the cell empty.")


def _read_number(text: str) -> str:
    if _REFORMATTED.fullmatch(text):
        raise ValueError(f"it looks reformatted by a spreadsheet. {_AS_TEXT}")
    return whole[1] if (whole := re.fullmatch(r"([0-9]+)[.,]0{1,2}", text)) else text


def _read_card(text: str, is_marked_as_text: bool) -> int:
    digits = _read_number(text)
    if not re.fullmatch(r"[0-9]{1,20}", digits):
        raise ValueError("a card is a whole decimal number.")
    if len(digits) > _DIGITS_KEPT and not digits[_DIGITS_KEPT:].strip("0") and not is_marked_as_text:
        raise ValueError("a spreadsheet seems to have rounded it. Type it again with a ' in front.")
    return int(digits)


def _read_yes_or_no(text: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise ValueError("write yes or no.")
    return text.lower() in _YES


def _read_list(text: str, separators: str) -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", text) if item.strip()]


def order_shown_by(texts: Iterable[str]) -> DateOrder | None:
    """Returns the order of day and month if the dates themselves settle it, as 25/03/2027 does."""
    orders: set[DateOrder] = set()
    for text in texts:
        found = _THREE_NUMBERS.fullmatch(_MIDNIGHT.sub("", text))
        if found and len(found[4]) == 4:
            first, second = int(found[1]), int(found[3])
            # Wherever dates are written with dots, the day comes first.
            orders |= {"mdy"} if second > 12 else {"dmy"} if first > 12 or found[2] == "." else set()
    return orders.pop() if len(orders) == 1 else None


def _read_date(text: str, order: DateOrder | None) -> date:
    text = _MIDNIGHT.sub("", text).lower()
    if found := _DAY_AND_MONTH.fullmatch(text) or _MONTH_AND_DAY.fullmatch(text):
        month = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(found["month"])), 0)
        return _date(found["year"], month, int(found["day"]))
    if not (found := _THREE_NUMBERS.fullmatch(text)):
        raise ValueError("it is not a date. Write year, month and day, as in 2027-03-01.")
    if len(found[1]) == 4:
        return _date(found[1], int(found[3]), int(found[4]))
    if order is None and (found[1] != found[3] or len(found[4]) != 4):
        raise ValueError("day and month could be either way round. Pass --dates dmy or --dates mdy.")
    month, day = map(int, found.group(1, 3) if order == "mdy" else found.group(3, 1))
    return _date(found[4], month, day)


def _date(year: str, month: int, day: int) -> date:
    try:
        return date(int(year if len(year) == 4 else f"20{year}" if len(year) == 2 else 0), month, day)
    except ValueError:
        raise ValueError("there is no such date. Write year, month and day, as in 2027-03-01.") from None
