"""What a change did to a person, as the log and a preview tell it."""

from typing import Any

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.people.person import TERMS, Person


def differences(before: Person, after: Person) -> dict[str, tuple[Any, Any]]:
    """Returns the old and the new JSON value of each term that differs."""
    terms = (*TERMS, "enabled")
    old, new = before.as_json(), after.as_json()
    found = {term: (old[term], new[term]) for term in terms if old[term] != new[term]}
    if before.palm_ids != after.palm_ids:
        found["palms"] = (len(before.palms), len(after.palms))
    return found


def edit_entry(before: Person, after: Person, reason: str | None = None, **more: object) -> Entry:
    """The log is not encrypted, so it says that a card changed and never what the number is."""
    changes = differences(before, after)
    if changes.pop("card", None):
        more["card"] = "cleared" if after.card is None else "changed"
    changes = {"rename" if term == "name" else term: values for term, values in changes.items()}
    details = {term: new for term, (_, new) in changes.items()}
    was = {"was": {term: old for term, (old, _) in changes.items()}} if changes else {}
    return Entry(Event.EDITED, before.name, reason, details | more | was)
