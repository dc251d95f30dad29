"""One connection to the site's server. It works in small steps, so that a removal never waits behind bulk."""

import random
import re
import time
from collections.abc import Iterator
from itertools import chain

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import PalmlockError
from palmlock.device.config.site import SiteSection
from palmlock.device.links.link import Link
from palmlock.device.links.site.doors import Doors
from palmlock.device.links.site.membership import LOCKDOWN, Membership
from palmlock.device.links.site.palms import PalmTraffic
from palmlock.device.links.site.people import PeopleTraffic
from palmlock.device.links.site.records import Contents, Records
from palmlock.device.links.site.sealing import SiteKey
from palmlock.device.links.site.server import Server
from palmlock.device.links.site.shelf import Shelf, person_key

# The server tells of each write at once. The poll finds a dead network, and whatever the server has lost.
_POLL_S = 3.0
# A full comparison also finds what nothing announces, such as one record deleted from the server.
_COMPARE_EVERY_S = 3600
_IDLE_S = 0.25
_MARKER = "site"
_JOINED = "site_joined"
_PERSON_KEY = re.compile(r"([0-9a-f])\.(\1[0-9a-f]{31})")
_DONE = object()


class Session:
    def __init__(self, section: SiteSection, site: Membership, server: Server, site_key: SiteKey) -> None:
        self._site, self._ports, self._server, self._read_only = site, site.ports, server, section.read_only
        self._roster = server.bucket("roster")
        self._sees_another_key = self._roster.has_under_another_site_key(_MARKER)
        self._join(site_key)
        self._records = Records(self._roster, site_key, section.door_id, site.ports.note)
        self._doors = Doors(server, site_key, section.door_id, site)
        self._shelf = Shelf(server, site_key)
        self._palms = PalmTraffic(site.ports, self._shelf, site.conflicts.twins, section.read_only)
        self._people = PeopleTraffic(site.ports.registry, self._records, self._palms, section.read_only)
        self._roster_at_start, self._shelf_extents = self._roster.extent(), self._shelf.extents()
        self._read_to = self._roster_at_start.last_revision
        self._review: Iterator[None] | None = self._review_people()
        self._audit: Iterator[None] | None = self._audit_palms()
        self._polled_s = self._compared_s = time.monotonic()
        self._rested_on: object = None
        self._has_conflicts = False

    def run(self, link: Link) -> None:
        site = self._site
        self._reconcile(LOCKDOWN)  # this much works even while the store does not
        self._ports.registry.check_loaded()
        site.progress.revisions.clear()
        self._doors.read(self._read_to)
        self._doors.report(0)
        site.progress.wake = self._server.wake
        link.report(False, "It is comparing this door with the site.")
        try:
            while not link.stopping.is_set():
                if self._review is None and self._palms.wanted and not self._site.watch.has_been_in_step:
                    link.report(True, "It is taking up palms.")
                if not self._step():
                    self._come_to_rest(link)
                    self._server.wait(_IDLE_S)
        finally:
            with site.changed:
                site.watch.set(False)
                site.progress.wake = None
                site.changed.notify_all()

    def _join(self, site_key: SiteKey) -> None:
        """A door that has been on this site before goes on, even if another key reached a wiped server."""
        has_joined = self._ports.settings.get(_JOINED, None) == site_key.fingerprint
        if self._roster.get(_MARKER) is None:
            if self._sees_another_key and not has_joined:
                raise PalmlockError("This door has the wrong key. Copy site.key_file from another door.")
            if self._read_only:
                raise PalmlockError("The server has no roster yet. Connect a door that is not read-only.")
            self._roster.write(_MARKER, site_key.seal(b"", _MARKER))
        if not has_joined:
            self._ports.settings.set(_JOINED, site_key.fingerprint)
            self._ports.note(Entry(Event.SITE, reason="joined"))

    def _step(self) -> bool:
        """Does a little of each urgent job, or else of the bulk. Returns whether there was anything to do."""
        if time.monotonic() - self._polled_s > _POLL_S:
            self._poll()
        worked = [self._send_one(), self._take_news(), self._review_one()]
        if self._review is None and not worked[1]:
            self._site.progress.revision = self._read_to
            self._doors.report(self._read_to)
        if self._site.progress.requests and self._take_changed(self._doors.bucket.name):
            self._doors.read()
        for door_id in self._site.progress.doors_to_forget.intersection(self._site.known_doors):
            self._doors.forget(door_id)
            self._ports.note(Entry(Event.SITE, reason="door_forgotten", details={"door": door_id}))
        return any(worked) or (not self._ports.is_scanning() and self._move_one_palm())

    def _send_one(self) -> bool:
        progress = self._site.progress
        with self._site.changed:
            asking = [request for request in progress.requests if request.unsent]
            subject = next(iter(asking[-1].unsent if asking else progress.unsent), None)
            if subject is None:
                return False
            progress.unsent.pop(subject, None)
            self._site.watch.set(False)
        try:
            revision = self._reconcile(subject)
        except PalmlockError:
            with self._site.changed:
                progress.unsent[subject] = None
            raise
        self._palms.want_twins()
        if asking:
            self._doors.read()  # a door that has only just joined must be waited for too
        with self._site.changed:
            for request in asking:
                if subject in request.unsent:
                    request.unsent.remove(subject)
                    request.revision = max(request.revision, revision)
            self._site.changed.notify_all()
        return True

    def _take_news(self) -> bool:
        if not self._take_changed(self._roster.name):
            return False
        if (record := self._roster.first_after(self._read_to)) is None:
            return False
        self._server.changed.add(self._roster.name)
        self._sees_another_key |= record.key is None
        if record.key == LOCKDOWN:
            self._reconcile(LOCKDOWN)
        elif found := _PERSON_KEY.fullmatch(record.key or ""):
            self._reconcile(found[2])
        self._read_to = record.revision
        return True

    def _take_changed(self, bucket: str) -> bool:
        has_changed = bucket in self._server.changed
        self._server.changed.discard(bucket)
        return has_changed

    def _review_one(self) -> bool:
        if self._review and next(self._review, _DONE) is _DONE:
            self._review = None
            return True
        return self._review is not None

    def _move_one_palm(self) -> bool:
        if uid := next(iter(self._palms.wanted), None):
            self._site.watch.set(False)
            del self._palms.wanted[uid]
            self._people.reconcile(uid, fetch_palms=True)
            return True
        self._palms.note_caught_up()
        if self._audit and next(self._audit, _DONE) is _DONE:
            self._audit = None
        return self._audit is not None

    def _reconcile(self, subject: str) -> int:
        if subject != LOCKDOWN:
            return self._people.reconcile(subject)
        while True:
            reading = self._records.read(LOCKDOWN)
            agreed = self._site.lockdown.take(reading.contents.lockdown)
            if agreed == reading.contents.lockdown or self._read_only:
                return reading.revision
            if revision := self._records.replace(reading, Contents(lockdown=agreed)):
                return revision

    def _review_people(self) -> Iterator[None]:
        """Reconciles everybody whom the server or this door knows, or has removed."""
        registry = self._ports.registry
        for digit in _digits():
            counts = self._roster.revision_counts(f"{digit}.*")
            uids = {found[2] for key in counts if (found := _PERSON_KEY.fullmatch(key))}
            removed = {uid for uid, _ in registry.standings.removals() if uid.startswith(digit)}
            for uid in {*uids, *removed, *registry.roster.uids_from(digit)}:
                self._people.reconcile(uid)
                if counts.get(person_key(uid), 0) > 1 and not self._read_only:
                    self._roster.erase(person_key(uid), keep_latest=True)
                yield

    def _audit_palms(self) -> Iterator[None]:
        for digit in () if self._read_only else _digits():
            yield from self._palms.audit(digit)

    def _poll(self) -> None:
        self._polled_s = time.monotonic()
        self._ports.registry.check_loaded()  # once it is back, a new connection brings whatever it lost
        roster, shelf = self._roster.extent(), self._shelf.extents()
        is_same = roster.created == self._roster_at_start.created and roster.last_revision >= self._read_to
        if not is_same or self._roster.get(_MARKER) is None:
            raise PalmlockError("The server has lost its records, and the doors are filling it again.")
        if roster.last_revision > self._read_to:
            self._server.changed.add(self._roster.name)
        self._doors.read()
        if shelf != self._shelf_extents:
            self._palms.wanted |= dict.fromkeys(self._palms.lacking)
        # Whenever a palm has left this door or the server, the two are compared again.
        has_lost = any(
            (now.created, now.erased) != (then.created, then.erased) or now.last_revision < then.last_revision
            for now, then in zip(shelf, self._shelf_extents, strict=True)
        )
        self._shelf_extents, self._palms.needs_audit = shelf, self._palms.needs_audit or has_lost
        if self._audit is None and self._polled_s - self._compared_s > _COMPARE_EVERY_S:
            self._audit, self._compared_s = chain(self._review_people(), self._audit_palms()), self._polled_s
        elif self._audit is None and self._palms.needs_audit:
            self._audit, self._palms.needs_audit = self._audit_palms(), False

    def _come_to_rest(self, link: Link) -> None:
        registry, palms, records = self._ports.registry, self._palms, self._records
        if not palms.wanted and self._rested_on != (
            situation := (registry.revision, len(self._site.conflicts.twins))
        ):
            self._rested_on, self._has_conflicts = situation, bool(self._site.conflicts.all())
            if palms.has_changed:
                palms.has_changed = False
                registry.fit_lines()
        self._site.watch.set(not (palms.wanted or palms.lacking or records.from_a_newer_door))
        problems = {
            "Two people have the same palm, number or card. See `palmlock site`.": self._has_conflicts,
            "Some palms cannot be had. Connect a door that has them, or upgrade this one.": palms.lacking,
            "A record on the server is damaged. A door that has the person repairs it.": records.damaged,
            "A newer palmlock has written to the site. Upgrade this door.": records.from_a_newer_door,
            "Another door has the same site.door_id. Give each its own.": self._doors.has_namesake,
            "A door with another key uses this server. Compare the site.key_file.": self._sees_another_key,
        }
        link.report(True, " ".join(problem for problem, applies in problems.items() if applies) or None)


def _digits() -> list[str]:
    """The order is random, so that doors which fill a wiped server together do not all send the same palm."""
    return random.sample("0123456789abcdef", 16)
