"""What the daemon does once a second, off the door's and the scanner's threads."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from itertools import batched

from palmlock.device.access.authorise import Admission
from palmlock.device.access.lockout import Lockout
from palmlock.device.access.timekeeper import Timekeeper
from palmlock.device.base.codes import Event, Fault
from palmlock.device.base.entries import Entry
from palmlock.device.base.faults import Faults
from palmlock.device.daemon.retention import Retention
from palmlock.device.people.registry import Registry
from palmlock.device.people.writer import Change
from palmlock.device.store.bundle import Store
from palmlock.device.store.database import StoreError

# About a millisecond a step, so that the patrol does not show in an idle daemon.
_PALMS_PER_STEP = 2
# A card does not rot by the hour, and a full store takes two hours to read at this pace.
_STEPS_BETWEEN_PATROLS = 3600
_EXPIRIES_PER_COMMIT = 100


def patrol(store: Store, registry: Registry) -> Iterator[float]:
    """Reads the whole store in small steps, and yields the share done. Damage raises `StoreError`."""
    palm_ids = registry.roster.palm_ids()
    for done, palm_id in enumerate(palm_ids, 1):
        registry.samples(palm_id)
        if done % _PALMS_PER_STEP == 0:
            yield done / len(palm_ids) / 2
    yield from ((1 + share) / 2 for share in store.patrol_log())


class Housekeeper:
    def __init__(
        self,
        *,
        store: Store,
        registry: Registry,
        timekeeper: Timekeeper,
        lockout: Lockout,
        admission: Callable[[], Admission],
        faults: Faults,
        retention: Retention,
    ) -> None:
        self._store, self._registry, self._timekeeper = store, registry, timekeeper
        self._lockout, self._admission, self._faults = lockout, admission, faults
        self._chores = (self._review_people, self._patrol_a_little, retention.tick)
        self._lock = threading.Lock()
        self._patrol: Iterator[object] = iter(())
        self._patrolled: object = None
        self._reviewed: object = None

    def open_store(self) -> None:
        """A failure of the store has become a fault, and the next tick tries again."""
        with contextlib.suppress(StoreError):
            self._registry.keep_open()

    def tick(self) -> None:
        with self._lock:
            # A scanner whose software cannot be loaded has no matcher to load the people into.
            if self._registry.is_loaded or Fault.SCANNER not in self._faults.present:
                self.open_store()
            if self._store.database.times_taken_up:
                self._lockout.end_if_quiet()
                self._timekeeper.tick()
            self._store.tend()
            for chore in self._chores:
                if self._registry.is_loaded and not self._store.database.is_damaged:
                    with contextlib.suppress(StoreError):
                        chore()

    def _patrol_a_little(self) -> None:
        """Starts again after a rest, and at once if the store's files have been changed from outside."""
        times_taken_up = self._store.database.times_taken_up
        if times_taken_up != self._patrolled or next(self._patrol, None) is None:
            self._patrolled = times_taken_up
            self._patrol = self._patrol_and_rest()
            next(self._patrol)

    def _patrol_and_rest(self) -> Iterator[object]:
        yield from patrol(self._store, self._registry)
        yield from range(_STEPS_BETWEEN_PATROLS)

    def _review_people(self) -> None:
        """Makes each certain expiry permanent, and says when an untrusted clock is keeping people out."""
        today, admission, roster = self._timekeeper.certain_date(), self._admission(), self._registry.roster
        situation = (today, admission, self._registry.revision)
        if situation == self._reviewed:
            return
        waiting, due = 0, []
        for person in roster.people():
            if today is None:
                waiting += person.enabled and not person.expired and admission.needs_clock(person)
            elif not person.expired and person.is_past_validity(today):
                due.append(person.uid)
        self._faults.set(Fault.CLOCK, f"People refused meanwhile: {waiting}." if waiting else None)
        for uids in batched(due, _EXPIRIES_PER_COMMIT, strict=False):
            with self._registry.lock:
                people = map(roster.with_uid, uids)
                self._registry.save_all(
                    [
                        Change(person.changed(expired=True), Entry(Event.EXPIRED, person.name, account=None))
                        for person in people
                        if person and today and person.is_past_validity(today)
                    ]
                )
        self._reviewed = situation
