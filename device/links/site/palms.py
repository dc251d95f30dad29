"""Moves palms between this door and the server, and notices one palm that is enrolled twice."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.sample import Sample
from palmlock.device.links.site.conflicts import Twin
from palmlock.device.links.site.ports import SitePorts
from palmlock.device.links.site.shelf import Shelf, Stock, person_key
from palmlock.device.people.person import Palm, Person
from palmlock.device.store.cipher import BrokenSealError


class PalmTraffic:
    """Two enrolments of one palm would make it ambiguous, so a door keeps the one that it had first."""

    def __init__(self, ports: SitePorts, shelf: Shelf, twins: dict[int, Twin], read_only: bool) -> None:
        self.wanted: dict[str, None] = {}
        """The uids of the people who have palms to fetch, oldest first."""
        self.lacking: set[str] = set()
        """The uids of the people who have a palm that the server could not supply."""
        self.needs_audit = False
        """A palm has left this door or the server, so the two should be compared."""
        self.has_changed = False
        """The link has added a palm here or erased one. The caller clears both flags."""
        self._registry, self._note, self._shelf = ports.registry, ports.note, shelf
        self._twins, self._read_only = twins, read_only
        self._marked: dict[int, int] = {}
        """Each palm that some door has marked as a twin, and the other of its pair, both ways."""
        # Searching the gallery for each palm would make a new door's time grow as their number squared.
        # It has no palm of its own to find, and the other doors have marked theirs.
        self._trusts_marks = not ports.registry.roster.counts[1]

    def want(self, person: Person, held: Collection[int]) -> bool:
        """Notes the person's palms that this door lacks, and returns whether there are any."""
        for dropped_id in person.past.dropped:
            self._twins.pop(dropped_id, None)
        for palm in person.palms:
            if palm.twin is not None:
                self._marked |= {palm.id: palm.twin, palm.twin: palm.id}
                if palm.id in held and self._registry.roster.with_palm(palm.twin):
                    self._twins[palm.id] = Twin(person.uid, palm.twin)
        if person.palm_ids.issubset(held):
            return False
        self.wanted[person.uid] = None
        return True

    def note_caught_up(self) -> None:
        self._trusts_marks = False

    def note_erasure(self) -> None:
        self.needs_audit = self.has_changed = True
        self.want_twins()

    def want_twins(self) -> None:
        """Call it when a palm may have gone from this door, so that its twin is taken up in its place."""
        self.wanted |= dict.fromkeys(twin.uid for twin in self._twins.values())

    def fetch(self, person: Person) -> tuple[Person, dict[int, list[Sample]]]:
        """Returns the person with any twins marked, and the scans of the palms that this door should add."""
        self.lacking.discard(person.uid)
        fetched: dict[int, list[Sample]] = {}
        palms = []
        for palm in person.palms:
            if not self._registry.roster.with_palm(palm.id):
                twin_id, samples = self._fetch_unless_twin(person, palm)
                fetched |= {palm.id: samples} if samples else {}
                palm = self._note_twin(person, palm, twin_id)
            palms.append(palm)
        self.has_changed |= bool(fetched)
        return person.changed(palms=palms), fetched

    def send(self, person: Person, but: Collection[int]) -> None:
        self._supply(person.uid, person.palm_ids.difference(but), Stock(set(), set()))

    def tend(self, uid: str, stock: Stock | None = None) -> None:
        """Erases from the server the person's palms that were removed, and supplies those that it lacks."""
        stock = stock or self._shelf.stock(person_key(uid))[uid]
        stocked = stock.scans | stock.keys
        if person := self._registry.roster.with_uid(uid):
            self._shelf.erase(uid, stocked.intersection(person.past.dropped))
            self._supply(uid, person.palm_ids - (stock.scans & stock.keys), stock)
        elif self._registry.standings.is_removed(uid):
            self._shelf.erase(uid, stocked)

    def audit(self, digit: str) -> Iterator[None]:
        """Tends everybody whose uid starts with a digit, one person at each step."""
        stock = self._shelf.stock(digit)
        for uid in {*stock, *self._registry.roster.uids_from(digit)}:
            self.tend(uid, stock[uid])
            yield

    def _supply(self, uid: str, palm_ids: Collection[int], stock: Stock) -> None:
        for palm_id in palm_ids:
            if samples := self._registry.samples(palm_id):
                self._shelf.put(
                    uid,
                    palm_id,
                    samples,
                    self._registry.matcher.code_version,
                    has_scans=palm_id in stock.scans,
                )

    def _fetch_unless_twin(self, person: Person, palm: Palm) -> tuple[int | None, list[Sample]]:
        def stays_here(palm_id: int | None) -> bool:
            is_held = palm_id is not None and self._registry.roster.with_palm(palm_id) is not None
            return is_held and palm_id not in person.past.dropped

        for marked in (palm.twin, self._marked.get(palm.id)):
            if stays_here(marked):
                return marked, []
        samples = self._download(person.uid, palm.id)
        if samples and not self._trusts_marks:
            match = self._registry.matcher.owner_of(samples[0].roi)
            if stays_here(match):
                return match, []
        return None, samples

    def _note_twin(self, person: Person, palm: Palm, twin_id: int | None) -> Palm:
        if twin_id is None:
            self._twins.pop(palm.id, None)
            return palm
        holder = self._registry.roster.with_palm(twin_id)
        if holder and holder.uid != person.uid and palm.id not in self._twins:
            # Each name has an event of its own, so that forgetting either takes it out of the log.
            for one, other in ((holder, person), (person, holder)):
                self._note(
                    Entry(Event.SITE, one.name, "same_palm", {"other_id": other.short_id}, uid=one.uid)
                )
        self._twins[palm.id] = Twin(person.uid, twin_id)
        return replace(palm, twin=twin_id)

    def _download(self, uid: str, palm_id: int) -> list[Sample]:
        try:
            found = self._shelf.get(uid, palm_id)
        except BrokenSealError:
            found = None
            self._note(Entry(Event.SITE, reason="damaged_record", details={"key": f"{uid}.{palm_id}"}))
            if not self._read_only:
                self._shelf.erase(uid, [palm_id])  # the doors that hold it notice, and send it again
        if found is None:
            self.lacking.add(uid)
            return []
        try:
            return self._registry.in_present_code(*found)
        except ValueError:  # a newer door has stored its scans in a format that this one cannot read
            self.lacking.add(uid)
            return []
