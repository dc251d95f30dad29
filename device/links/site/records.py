"""The roster's bucket: one sealed record for each person, and one for the lockdown."""

from typing import NamedTuple

from msgspec import DecodeError, json, structs

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry, Note
from palmlock.device.base.models import Model
from palmlock.device.links.site.merge import Copy, Removal
from palmlock.device.links.site.sealing import SiteKey
from palmlock.device.links.site.server import Bucket, Record
from palmlock.device.people.bars import Bars
from palmlock.device.people.person import Person
from palmlock.device.store.cipher import BrokenSealError


class Contents(Model, omit_defaults=True):
    door: str = ""
    """The door that wrote it."""
    person: Person | None = None
    removal: Removal | None = None
    lockdown: Bars = Bars()

    @property
    def held(self) -> Copy:
        return self.removal or self.person


class Reading(NamedTuple):
    """A record that is missing or does not open has empty contents."""

    key: str
    record: Record | None
    contents: Contents

    @property
    def revision(self) -> int:
        return self.record.revision if self.record else 0


class Records:
    def __init__(self, bucket: Bucket, site_key: SiteKey, door_id: str, note: Note) -> None:
        self.bucket = bucket
        self.damaged: set[str] = set()
        """The keys whose records do not open, and which no door has repaired yet."""
        self.from_a_newer_door: set[str] = set()
        self._site_key, self._door_id, self._note = site_key, door_id, note

    def read(self, key: str) -> Reading:
        record, contents = self.bucket.get(key), Contents()
        try:
            if record:
                contents = json.decode(self._site_key.open(record.value, key), type=Contents)
        except BrokenSealError:
            if key not in self.damaged:
                self._note(Entry(Event.SITE, reason="damaged_record", details={"key": key}))
            self.damaged.add(key)
        except DecodeError:
            self.from_a_newer_door.add(key)
        else:
            self._mark_sound(key)
        return Reading(key, record, contents)

    def replace(self, reading: Reading, contents: Contents) -> int | None:
        """Returns the new revision, or None if the record has changed since it was read.

        What a newer palmlock wrote is left alone, unless the person is removed.
        """
        if reading.key in self.from_a_newer_door and not contents.removal:
            return reading.revision
        value = json.encode(structs.replace(contents, door=self._door_id))
        revision = self.bucket.write(reading.key, self._site_key.seal(value, reading.key), reading.record)
        if revision:
            self._mark_sound(reading.key)
        return revision

    def _mark_sound(self, key: str) -> None:
        self.damaged.discard(key)
        self.from_a_newer_door.discard(key)
