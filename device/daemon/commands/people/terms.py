"""The terms that `enroll`, `add` and `edit` can set, and how a person is shown in a reply."""

from datetime import date
from typing import Any

from msgspec import UNSET, UnsetType

from palmlock.device.base.errors import PalmlockError
from palmlock.device.control.arguments import Arguments
from palmlock.device.people.person import (
    TERM_CHECKS,
    TERMS,
    Groups,
    Name,
    Number,
    Person,
    Schedule,
    visible_text,
)
from palmlock.device.people.registry import Registry
from palmlock.device.people.roster import Roster


def _iso_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError(f"{text!r} is not a date. Write year, month and day, as in 2027-03-01.") from None


class Named(Arguments):
    name: Name
    """For somebody who is already here, their employee number or their id will do too."""

    def __post_init__(self) -> None:
        self._tidy(name=visible_text)


class Terms(Named):
    """A term that is left out stays as it is, and null clears it."""

    number: Number | UnsetType | None = UNSET
    groups: Groups | UnsetType = UNSET
    valid_from: str | UnsetType | None = UNSET
    valid_until: str | UnsetType | None = UNSET
    schedule: Schedule | UnsetType = UNSET
    card: int | str | UnsetType | None = UNSET

    def __post_init__(self) -> None:
        self._tidy(**TERM_CHECKS, valid_from=_iso_date, valid_until=_iso_date)

    def applied_to(self, person: Person) -> Person:
        given = {term: value for term in TERMS if (value := getattr(self, term)) is not UNSET}
        return person.with_terms(**given | {"name": person.name})


def check_no_new_clash(roster: Roster, before: Person | None, after: Person) -> None:
    """A clash that came from another door must not stand in the way of disabling somebody."""
    was = before and (before.name, before.number, before.card)
    if was != (after.name, after.number, after.card) and (clash := roster.clash(after)):
        raise PalmlockError(f"Not saved: {clash}.")


def describe(person: Person, registry: Registry) -> dict[str, Any]:
    described = person.as_json()
    del described["uid"], described["history"]
    for palm in described["palms"]:
        del palm["twin"]
        palm["material"] = not registry.matcher.lacks_material(palm.pop("id"))
    return {**described, "id": person.short_id}
