"""What the ledger holds about people: each one's present record, and marks for whatever was removed.

The record is sealed. The terms on which somebody may enter are in clear as well,
so that they still bind a backup after the key is lost.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from msgspec import structs, to_builtins

from palmlock.device.base.models import checked
from palmlock.device.base.text import iso_utc, name_key
from palmlock.device.people.person import Person
from palmlock.device.store.ledger import Ledger
from palmlock.device.store.vault import PERSON_PREFIX, Vault

_IDENTITY = {"uid", "name", "number", "card", "palms"}
"""These fields of a person are never in clear. The others are their terms."""


class Standings:
    def __init__(self, ledger: Ledger, vault: Vault) -> None:
        self._ledger, self._vault = ledger, vault

    def knows(self, uid: str) -> bool:
        return self._ledger.get(PERSON_PREFIX + uid) is not None

    def is_removed(self, uid: str) -> bool:
        standing = self._ledger.get(PERSON_PREFIX + uid)
        return "removed" in standing if standing else bool(self._ledger.get(_mark("person", uid)))

    def is_forgotten(self, uid: str) -> bool:
        return bool((self._ledger.get(PERSON_PREFIX + uid) or {}).get("forget"))

    def removals(self) -> Iterator[tuple[str, bool]]:
        """Yields the uid of everybody who was removed, and whether they were forgotten too."""
        return ((uid, held["forget"]) for uid, held in self._ledger.items(PERSON_PREFIX) if "removed" in held)

    def is_palm_removed(self, palm_id: int) -> bool:
        return bool(self._ledger.get(_mark("palm", palm_id)))

    def may_be_a_leaver(self, stranger: Person) -> bool:
        """Says whether somebody of another door may be a person who was removed here.

        The leaver's palm is erased, so only the name can tell. Whoever enrolled after the removal is new.
        """
        removed_at = None if self.knows(stranger.uid) else self._ledger.get(_name_mark(stranger.name))
        if isinstance(removed_at, str):
            return any(palm.enrolled <= removed_at for palm in stranger.palms)
        return bool(removed_at)  # format 1 kept no time

    def was_disabled_in_format_1(self, uid: str) -> bool:
        return bool(self._ledger.get(_mark("disabled", uid)))

    def recorded(self, copy: Person) -> Person | None:
        """Returns the ledger's record of the person, or None. Only what it cannot unseal is the copy's."""
        standing = self._ledger.get(PERSON_PREFIX + copy.uid)
        if standing is None or "removed" in standing:
            return None
        if person := self._unsealed(copy.uid, standing):
            return person
        palms = [
            structs.replace(palm, duress=palm.duress or palm.id in standing["duress"]) for palm in copy.palms
        ]
        identity = {field: getattr(copy, field) for field in _IDENTITY} | {"palms": palms}
        return checked(standing["terms"] | identity, Person)

    def is_enrolled(self, uid: str) -> bool:
        return not self._ledger.get(PERSON_PREFIX + uid).keys() & {"removed", "lost"}

    def person(self, uid: str) -> Person | None:
        """Returns None if the record was sealed with a key that has been lost."""
        return self._unsealed(uid, self._ledger.get(PERSON_PREFIX + uid))

    def of_saving(self, person: Person, sealed: str, dropped: set[int], added: set[int]) -> dict[str, Any]:
        """Returns the ledger's changes for a person who is saved."""
        terms = {field: value for field, value in to_builtins(person).items() if field not in _IDENTITY}
        standing = {
            "terms": terms,
            "duress": [palm.id for palm in person.palms if palm.duress],
            "names": sorted({*self._name_marks(person.uid), _name_mark(person.name)}),
            "sealed": sealed,
        }
        lifted = {_mark("palm", palm_id): None for palm_id in added if self.is_palm_removed(palm_id)}
        return {
            PERSON_PREFIX + person.uid: standing,
            **{_mark("palm", palm): True for palm in dropped},
            **lifted,
        }

    def of_removing(self, uid: str, forget: bool, wall_s: float) -> dict[str, Any]:
        """Marks every name that the person has had here, since another door may know them by an old one."""
        standing = {"removed": True, "forget": forget or self.is_forgotten(uid)}
        return {PERSON_PREFIX + uid: standing, **dict.fromkeys(self._name_marks(uid), iso_utc(wall_s))}

    def of_losing(self, uid: str) -> dict[str, Any]:
        """Keeps the terms of a person whose palms are lost, for when a backup brings them back."""
        return {PERSON_PREFIX + uid: {**self._ledger.get(PERSON_PREFIX + uid), "lost": True}}

    def _name_marks(self, uid: str) -> list[str]:
        return list((self._ledger.get(PERSON_PREFIX + uid) or {}).get("names", ()))

    def _unsealed(self, uid: str, standing: dict[str, Any]) -> Person | None:
        record = self._vault.open_person(uid, standing["sealed"])
        return None if record is None else Person.from_record(record)


def _name_mark(name: str) -> str:
    return _mark("name", name_key(name))


def _mark(kind: str, identity: object) -> str:
    return hashlib.sha256(f"{kind} {identity}".encode()).hexdigest()[:32]
