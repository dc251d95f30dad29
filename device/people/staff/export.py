"""Writes the staff list as CSV that a spreadsheet leaves as it is."""

import csv
import io
from collections.abc import Iterable, Iterator

from palmlock.device.base.text import spreadsheet_cell
from palmlock.device.people.person import Palm, Person
from palmlock.device.people.staff.cells import TEXT_MARK, evened
from palmlock.device.people.staff.headings import HEADINGS

_FIELDS = ("number", "name", "groups", "enabled", "valid_from", "valid_until", "schedule", "card", "palms")
# A spreadsheet shows a longer number in scientific notation, and saves it that way.
_LONGEST_PLAIN_NUMBER = 11


def csv_lines(people: Iterable[Person]) -> Iterator[str]:
    yield _line(HEADINGS[field][0] for field in _FIELDS)
    for person in people:
        values = (
            person.number,
            person.name,
            "; ".join(person.groups),
            "yes" if person.enabled else "no",
            person.valid_from,
            person.valid_until,
            "; ".join(person.schedule),
            person.card,
            "; ".join(map(_describe_palm, person.palms)),
        )
        yield _line("" if value is None else _as_text(str(value)) for value in values)


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def _describe_palm(palm: Palm) -> str:
    return (palm.hand or "unknown hand") + " (duress)" * palm.duress


def _as_text(value: str) -> str:
    is_long_number = value.isdecimal() and len(value) > _LONGEST_PLAIN_NUMBER
    return f"'{value}" if is_long_number or TEXT_MARK.match(evened(value)) else spreadsheet_cell(value)
