"""Brings this door and the server to agree on one person at a time."""

import contextlib
from collections.abc import Mapping

from msgspec.structs import replace

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.sample import Sample
from palmlock.device.links.site.merge import Copy, Removal, merged
from palmlock.device.links.site.palms import PalmTraffic
from palmlock.device.links.site.ports import REASON
from palmlock.device.links.site.records import Contents, Records
from palmlock.device.links.site.shelf import person_key
from palmlock.device.people.differences import differences, edit_entry
from palmlock.device.people.person import Person
from palmlock.device.people.registry import NotErasedError, Registry


class PeopleTraffic:
    """A door writes whenever it knows more than the server, which also fills a wiped server again."""

    def __init__(self, registry: Registry, records: Records, palms: PalmTraffic, read_only: bool) -> None:
        self._registry, self._records, self._palms, self._read_only = registry, records, palms, read_only

    def reconcile(self, uid: str, fetch_palms: bool = False) -> int:
        """Returns the revision at which the server has all that this door knows of the person.

        Palms are slow to fetch, so unless `fetch_palms` is set they are only noted as wanted.
        """
        while True:
            reading = self._records.read(person_key(uid))
            theirs = reading.contents.held
            agreed = merged(self._ours(uid, theirs), theirs)
            fetched: Mapping[int, list[Sample]] = {}
            if fetch_palms and isinstance(agreed, Person):
                agreed, fetched = self._palms.fetch(agreed)
            with self._registry.lock, contextlib.suppress(NotErasedError):  # the registry goes on trying
                agreed = merged(self._ours(uid, theirs), agreed)
                self._keep(uid, agreed, fetched, reading.contents.door, fetch_palms)
            if agreed == theirs or self._read_only:
                return reading.revision
            if isinstance(agreed, Person):
                self._palms.send(agreed, but=theirs.palm_ids if isinstance(theirs, Person) else set())
            contents = Contents(removal=agreed) if isinstance(agreed, Removal) else Contents(person=agreed)
            if revision := self._records.replace(reading, contents):
                if _erased_palms(agreed) != _erased_palms(theirs):
                    self._palms.tend(uid)
                return revision

    def _ours(self, uid: str, theirs: Copy) -> Copy:
        """Returns this door's copy as it is shared: without expiry, which a wrong clock may have caused."""
        registry = self._registry
        person = registry.roster.with_uid(uid)
        if person is None and registry.standings.is_removed(uid):
            return Removal(registry.standings.is_forgotten(uid))
        if person is None and isinstance(theirs, Person):
            person = registry.standings.recorded(theirs)  # the terms of somebody whom damage has lost
        if person is None:
            return None
        # A palm that was removed here before doors kept a history is known only to the revocations.
        offered = theirs.palm_ids - person.palm_ids if isinstance(theirs, Person) else set()
        past = person.past
        dropped = tuple(sorted({*past.dropped, *filter(registry.standings.is_palm_removed, offered)}))
        palms = sorted(person.palms, key=lambda palm: (palm.enrolled, palm.id))
        return person.with_history(replace(past, dropped=dropped), palms=palms, expired=False)

    def _keep(
        self, uid: str, agreed: Copy, fetched: Mapping[int, list[Sample]], door: str, has_fetched: bool
    ) -> None:
        registry = self._registry
        before = registry.roster.with_uid(uid)
        if before and (isinstance(agreed, Removal) or (agreed and before.palm_ids - agreed.palm_ids)):
            self._palms.note_erasure()
        if isinstance(agreed, Removal) and self._ours(uid, None) != agreed:
            entry = Entry(Event.REMOVED, before.name, REASON, {"door": door}) if before else None
            registry.remove(uid, entry, forget=agreed.forget)
        if not isinstance(agreed, Person):
            return
        held = {*fetched, *(before.palm_ids if before else ())}
        if not has_fetched and self._palms.want(agreed, held) and before is None:
            return  # a new person appears together with their palms
        after = agreed.changed(
            palms=[palm for palm in agreed.palms if palm.id in held],
            expired=bool(before and before.expired and before.valid_until == agreed.valid_until),
        )
        if after != before:
            new_palms = {palm_id: fetched[palm_id] for palm_id in after.palm_ids & fetched.keys()}
            registry.save(after, _entry(before, after, bool(new_palms), door), new_palms, merged=True)


def _erased_palms(copy: Copy) -> object:
    return copy.past.dropped if isinstance(copy, Person) else copy or ()


def _entry(before: Person | None, after: Person, gains_a_palm: bool, door: str) -> Entry | None:
    if before is None:
        return Entry(Event.ENROLLED if gains_a_palm else Event.ADDED, after.name, REASON, {"door": door})
    changes = differences(before, after)
    if gains_a_palm and changes.keys() == {"palms"}:
        return Entry(Event.ENROLLED, after.name, REASON, {"door": door})
    return edit_entry(before, after, REASON, door=door) if changes else None
