"""Compares each stored person with the ledger, and mends the database wherever the two differ."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from palmlock.device.people.listing import listed
from palmlock.device.people.person import MAX_PALMS, SHORT_ID_LENGTH, Person
from palmlock.device.people.standing import Standings
from palmlock.device.people.writer import Change, Writer
from palmlock.device.store.vault import Vault

CHANGES_PER_COMMIT = 100

_LOST = "Lost, until a backup or a new enrolment brings them back"
_PALM_LOST = "Lost a palm, until a backup or a new enrolment brings it back"
_REMOVED = "Removed again"
_UPDATED = "Brought up to date"
_DISABLED = "Disabled, because the record of removals contradicts the database"


class Checker:
    def __init__(self, vault: Vault, standings: Standings, writer: Writer, thorough: bool) -> None:
        """If `thorough`, it reads every palm's scans, and not only those of people who differ."""
        self._vault, self._standings, self._writer, self._thorough = vault, standings, writer, thorough
        self._found: dict[str, list[str]] = defaultdict(list)

    def people(self) -> Iterator[Person]:
        """Yields everybody as the ledger has them. The writer's last changes are left to be committed."""
        # Somebody whose record is there but cannot be read is missing too.
        missing = set(self._vault.uids_in_ledger(also_stored=self._thorough))
        for record, is_in_ledger in self._vault.people():
            stored = Person.from_record(record)
            missing.discard(stored.uid)
            if person := stored if is_in_ledger and not self._thorough else self._checked(stored):
                yield person
            self._writer.commit(at_least=CHANGES_PER_COMMIT)
        for uid in filter(self._standings.is_enrolled, sorted(missing)):
            if person := self._rebuilt(uid):
                yield person
            self._writer.commit(at_least=CHANGES_PER_COMMIT)

    def report(self, tell: Callable[[str], None]) -> None:
        for finding, names in self._found.items():
            tell(f"{finding}: {listed(names)}.")

    def _checked(self, stored: Person) -> Person | None:
        if recorded := self._standings.recorded(stored):
            return self._mended(stored, recorded)
        if self._standings.knows(stored.uid):
            forget = self._standings.is_forgotten(stored.uid)
            self._writer.delete(stored.uid, stored, forget)
            self._found[_REMOVED].append("somebody forgotten" if forget else stored.name)
            return None
        # A store of format 1 has nobody in its ledger yet.
        if stored.enabled and self._is_marked(stored):
            self._found[_DISABLED].append(stored.name)
            stored = stored.disabled()
        person, lost = self._with_stored_palms(stored) if self._thorough else (stored, frozenset[int]())
        self._writer.save(stored, Change(person, None), lost)
        return person

    def _is_marked(self, person: Person) -> bool:
        standings = self._standings
        is_barred = standings.is_removed(person.uid) or standings.was_disabled_in_format_1(person.uid)
        return is_barred or any(map(standings.is_palm_removed, person.palm_ids))

    def _rebuilt(self, uid: str) -> Person | None:
        """Handles somebody whose own record is not in the database, though their palms may be."""
        recorded = self._standings.person(uid)
        if recorded and (not recorded.palms or any(self._vault.rois(uid, p) for p in recorded.palm_ids)):
            return self._mended(None, recorded)
        self._writer.lose(uid)
        self._found[_LOST].append(recorded.name if recorded else f"id {uid[:SHORT_ID_LENGTH]}")
        return None

    def _mended(self, stored: Person | None, recorded: Person) -> Person:
        # A palm that an earlier mending took for lost is back if the newer database is.
        unknown = [palm for palm in stored.palms if palm.id not in recorded.palm_ids] if stored else []
        back = [palm for palm in unknown if not self._standings.is_palm_removed(palm.id)]
        person, lost = self._with_stored_palms(recorded.changed(palms=[*recorded.palms, *back][:MAX_PALMS]))
        if lost or back or person != stored:
            self._writer.save(stored, Change(person, None), lost)
        if not lost and person != stored:
            self._found[_UPDATED].append(person.name)
        return person

    def _with_stored_palms(self, person: Person) -> tuple[Person, frozenset[int]]:
        lost = frozenset(palm_id for palm_id in person.palm_ids if not self._vault.rois(person.uid, palm_id))
        if lost:
            self._found[_PALM_LOST].append(person.name)
        return person.changed(palms=[palm for palm in person.palms if palm.id not in lost]), lost
