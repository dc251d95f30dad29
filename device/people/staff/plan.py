"""Works out what a staff list would change. It never touches a palm, and it removes nobody."""

from collections import Counter
from typing import Any, NamedTuple

from palmlock.device.base.models import FieldError
from palmlock.device.base.text import name_key, quoted
from palmlock.device.people.person import Person, number_key
from palmlock.device.people.roster import Roster
from palmlock.device.people.staff.cells import evened, tidy
from palmlock.device.people.staff.sheet import Sheet, refuse


class Step(NamedTuple):
    before: Person | None
    after: Person


class Plan(NamedTuple):
    steps: list[Step]
    unchanged: int
    missing: list[Person]
    """The people who have a number and stay enabled, though the list does not have them."""


def plan_import(sheet: Sheet, roster: Roster, disable_missing: bool = False) -> Plan:
    """Raises `BadInputError`, which names each wrong line."""
    steps, mistakes = [], []
    lines: dict[object, int] = {}
    found_by_name: set[str] = set()
    cards: dict[int, int] = {}
    unknown = Counter(name_key(row.terms["name"]) for row in sheet.rows() if not _numbered(row.terms, roster))
    for line, terms in sheet.rows():
        try:
            key = number_key(terms["number"]) if terms.get("number") else (name_key(terms["name"]),)
            if lines.setdefault(key, line) != line:
                raise ValueError(f"it has the same employee number as line {lines[key]}. Keep one of them.")
            before = _person_meant(terms, roster, namesakes=unknown[name_key(terms["name"])])
            after = _applied(terms, before)
            if after.card is not None and cards.setdefault(after.card, line) != line:
                raise ValueError(f"it has the same card as line {cards[after.card]}. Keep one of them.")
        except ValueError as error:
            mistakes.append(f"line {line}: {_in_words(error)}")
            continue
        if before and before.number is None:
            found_by_name.add(before.uid)
        if after != before:
            steps.append(Step(before, after))

    def is_listed(person: Person) -> bool:
        return number_key(person.number) in lines if person.number else person.uid in found_by_name

    for card, line in () if mistakes else cards.items():
        holders = [holder for holder in roster.with_card(card) if not is_listed(holder)]
        mistakes += [f"line {line}: card {card} belongs to {quoted(holder.name)}." for holder in holders]
    if disable_missing and not lines:
        mistakes.append("The list has nobody in it, so everybody would be disabled. Is it complete?")
    if mistakes:
        raise refuse(mistakes)
    missing = [p for p in roster.people() if p.number and p.enabled and not is_listed(p)]
    unchanged = len(lines) - len(steps)
    if disable_missing:
        return Plan([*steps, *(Step(person, person.disabled()) for person in missing)], unchanged, [])
    return Plan(steps, unchanged, missing)


def _in_words(error: ValueError) -> str:
    if not isinstance(error, FieldError):
        return str(error)
    return f"{str(error.key[0]).replace('_', ' ')}: {error}." if error.key else f"{error}."


def _numbered(terms: dict[str, Any], roster: Roster) -> list[Person]:
    return roster.with_number(terms["number"]) if terms.get("number") else []


def _person_meant(terms: dict[str, Any], roster: Roster, namesakes: int) -> Person | None:
    """A number that is new goes to the enrolled person of that name who has none, if that is beyond doubt."""
    if found := _numbered(terms, roster):
        if len(found) > 1:
            raise ValueError("two people here have that number. See `palmlock site`, and remove one.")
        return found[0]
    found = [person for person in roster.with_name(terms["name"]) if person.number is None]
    if found and len(found) + namesakes > 2:
        raise ValueError(
            f"it is not clear which {quoted(terms['name'])} this is. "
            "Give the enrolled one their number first, with `palmlock edit NAME --number NUMBER`."
        )
    if not found and not terms.get("number"):
        raise ValueError("it has no employee number. Fill it in, or delete the row.")
    return found[0] if found else None


def _applied(terms: dict[str, Any], before: Person | None) -> Person:
    if before is None:
        return Person(name=terms["name"]).with_terms(**terms)
    terms = terms.copy()
    if before.number:  # it stays as it was first written, with any leading zeros
        del terms["number"]
    if terms["name"] in (evened(before.name), tidy(before.name)):
        del terms["name"]
    return before.with_terms(**terms)
