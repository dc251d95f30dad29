"""Each door's report of how far it has read the roster, by which a command knows who has confirmed."""

import secrets

from msgspec import DecodeError, Struct, json

from palmlock.device.links.site.membership import Membership
from palmlock.device.links.site.sealing import SiteKey
from palmlock.device.links.site.server import Server
from palmlock.device.store.cipher import BrokenSealError


class Report(Struct):
    door_id: str
    revision: int | None
    """It is None for a door that has left the site."""
    connection: str


class Doors:
    def __init__(self, server: Server, site_key: SiteKey, door_id: str, site: Membership) -> None:
        self.bucket = server.bucket("doors", erasable=False)
        self.has_namesake = False
        """Another door has reported under this one's id since this one did."""
        self._site_key, self._door_id, self._site = site_key, door_id, site
        self._connection = secrets.token_hex(8)
        self._read_to = 0
        self._reported: int | None = None
        self._first_report = 0

    def report(self, revision: int) -> None:
        if revision != self._reported:
            written = self._write(self._door_id, revision)
            self._reported, self._first_report = revision, self._first_report or written

    def forget(self, door_id: str) -> None:
        self._write(door_id, None)
        self.read()

    def read(self, last_revision: int | None = None) -> None:
        """A report from beyond `last_revision` is of a roster that has since been lost or rolled back."""
        while record := self.bucket.first_after(self._read_to):
            self._read_to = record.revision
            try:
                report = json.decode(self._site_key.open(record.value, f"door {record.key}"), type=Report)
            except (BrokenSealError, DecodeError):
                continue  # that door counts as unconfirmed until it reports again
            if report.door_id != self._door_id:
                is_stale = last_revision is not None and (report.revision or 0) > last_revision
                self._site.set_door(report.door_id, 0 if is_stale else report.revision)
            elif 0 < self._first_report < record.revision and report.revision is not None:
                self.has_namesake |= report.connection != self._connection

    def _write(self, door_id: str, revision: int | None) -> int:
        key = self._site_key.blind(door_id)
        report = Report(door_id=door_id, revision=revision, connection=self._connection)
        return self.bucket.overwrite(key, self._site_key.seal(json.encode(report), f"door {key}"))
