"""The people in memory, kept in step with the store and the recogniser."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from functools import cached_property

from palmlock.device.base.codes import Fault
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.faults import Faults
from palmlock.device.base.sample import Sample
from palmlock.device.people.loading import Loader, Opened
from palmlock.device.people.matcher import MakeMatcher, Matcher
from palmlock.device.people.person import Person
from palmlock.device.people.roster import Roster
from palmlock.device.people.standing import Standings
from palmlock.device.people.writer import Change, NewPalms, Writer
from palmlock.device.store.bundle import Store
from palmlock.device.store.database import STALL_S, StoreError
from palmlock.device.store.key import KeyFile

# Each attempt waits a quarter of a second for other readers of the store.
_ERASURE_ATTEMPTS = 12


class NotErasedError(PalmlockError):
    """The change has been made and saved, but what it deleted can still be found on the disk."""


class _OneChangeAtATime:
    """A lock that is held across writes, so the gate never takes it. It is not waited for on a bad disk."""

    def __init__(self, give_up: Callable[[], PalmlockError | None]) -> None:
        self._lock, self._give_up = threading.RLock(), give_up

    def __enter__(self) -> None:
        while not self._lock.acquire(timeout=STALL_S):
            if error := self._give_up():
                raise error

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class Registry:
    """A method that changes people raises `StoreError` having changed nothing, or `NotErasedError`."""

    def __init__(
        self,
        store: Store,
        key: KeyFile,
        faults: Faults,
        wall_s: Callable[[], float],
        make_matcher: MakeMatcher,
    ) -> None:
        self.roster = Roster()
        self.lock = _OneChangeAtATime(self._disk_error)
        """Hold it from reading a person to saving them, so that no other change comes between."""
        self.on_change: list[Callable[[str], None]] = []
        """Each is called with the uid of a person who has been saved or removed, on any thread."""
        self.revision = 0
        self._store, self._faults, self._wall_s = store, faults, wall_s
        self._loader = Loader(store, key, faults, self.roster, lambda: self.matcher)
        self._make_matcher = make_matcher
        self._opened: Opened | None = None
        self._loaded_from = 0
        self._fitting = threading.Lock()

    @cached_property
    def matcher(self) -> Matcher:
        """It is made on first use, because loading numpy must not delay the exit button."""
        return self._make_matcher(self.templates)

    @property
    def is_loaded(self) -> bool:
        return self._opened is not None

    @property
    def standings(self) -> Standings:
        return self._open().standings

    def check_loaded(self) -> None:
        self._open()

    def keep_open(self, salvaged: bool = False) -> None:
        """Opens the store and loads the people, unless nothing has changed since. Raises `StoreError`.

        Of a `salvaged` store it keeps whoever can be read. Otherwise a record that cannot be is a fault.
        """
        try:
            self._loader.watch_key()
            self._store.open()
            if self._opened is None or self._loaded_from != self._store.database.times_taken_up:
                self._load(salvaged)
        finally:
            self._store.audit.may_write = True

    def templates(self, palm_id: int) -> list[bytes]:
        """Returns none for a palm that is gone, or that cannot be read, which raises a fault."""
        opened, owner = self._opened, self.roster.with_palm(palm_id)
        with contextlib.suppress(StoreError):
            return (opened and owner and opened.vault.templates(owner.uid, palm_id)) or []
        return []

    def samples(self, palm_id: int) -> list[Sample]:
        """Returns none for a palm that has been removed."""
        if samples := self._read_samples(palm_id):
            return samples
        with self.lock:  # a removal may have been under way
            samples = self._read_samples(palm_id)
            if not samples and self.roster.with_palm(palm_id):
                raise self._open().vault.palm_is_missing()
            return samples

    def in_present_code(self, samples: list[Sample], code_version: str) -> list[Sample]:
        """Returns scans from a backup or another door, with their templates built again if need be."""
        if code_version == self.matcher.code_version:
            return samples
        return [Sample(sample.roi, self.matcher.encode_stored(sample.roi)) for sample in samples]

    def save(
        self, person: Person, entry: Entry | None, new_palms: NewPalms | None = None, merged: bool = False
    ) -> None:
        self.save_all([Change(person, entry, new_palms or {})], merged)

    def save_all(self, changes: Sequence[Change], merged: bool = False) -> None:
        """Adds or changes people, all or none. Each history is brought up to date, unless it is `merged`."""
        with self.lock:
            writer = self._writer()
            saved, dropped = [], set[int]()
            for change in changes:
                before = self.roster.with_uid(change.person.uid)
                person = change.person if merged else change.person.succeeding(before, self._wall_s())
                writer.save(before, Change(person, change.entry, change.new_palms))
                saved.append(person)
                dropped |= before.palm_ids - person.palm_ids if before else set()

            def take_effect() -> None:
                for person in saved:
                    self.roster.put(person)

            writer.commit(take_effect)
            for change in changes:
                for palm_id, samples in change.new_palms.items():
                    self.matcher.add(palm_id, [sample.template for sample in samples])
            self._conclude([person.uid for person in saved], dropped, writer.erases)

    def remove(self, uid: str, entry: Entry | None, forget: bool = False) -> None:
        """Erases the person for good, and with `forget` their name from the log. They need not be here."""
        with self.lock:
            writer, before = self._writer(), self.roster.with_uid(uid)
            writer.remove(uid, before, entry, forget, self._wall_s())
            writer.commit(lambda: self.roster.drop(uid))
            self._conclude([uid], before.palm_ids if before else set(), writer.erases)

    def forget_name(self, name: str, entry: Entry) -> list[str] | None:
        """Takes somebody who was removed earlier out of the log, and returns the uids that they had.

        It returns None, having changed nothing, if the log has no such person, or they are still enrolled.
        """
        with self.lock:
            leavers = self._store.history.lives(name, ()).named(name)
            uids = [uid for uid in leavers.uids if not self.roster.with_uid(uid)]
            if not leavers or len(uids) < len(leavers.uids):
                return None
            writer = self._writer()
            for uid in uids:
                writer.remove(uid, None, None, True, self._wall_s())
            writer.forget(leavers, entry)
            writer.commit()
            self._conclude(uids, set(), writer.erases)
        return uids

    def fit_lines(self) -> None:
        """Call it after the palms have changed, without the lock: it is slow."""
        if self.matcher.policy.line_pca:
            with self._fitting:
                palm_ids = self.roster.palm_ids()
                self.matcher.fit_lines(
                    (palm, sample.roi) for palm in palm_ids for sample in self.samples(palm)
                )

    def _open(self) -> Opened:
        if self._opened is None:
            raise self._store.database.present_error()
        return self._opened

    def _writer(self) -> Writer:
        return Writer(self._store, *self._open())

    def _disk_error(self) -> StoreError | None:
        return self._store.database.present_error() if Fault.DISK in self._faults.present else None

    def _read_samples(self, palm_id: int) -> list[Sample]:
        vault, owner = self._open().vault, self.roster.with_palm(palm_id)
        if owner is None:
            return []
        rois, templates = vault.rois(owner.uid, palm_id), vault.templates(owner.uid, palm_id)
        return list(map(Sample, rois, templates)) if rois and templates else []

    def _conclude(self, uids: list[str], dropped: set[int], erases: bool) -> None:
        for palm_id in dropped:
            self.matcher.remove(palm_id)
        self.revision += 1
        for uid in uids:
            for listener in self.on_change:
                listener(uid)
        if erases and not self._store.erase(_ERASURE_ATTEMPTS):
            raise NotErasedError(
                "The change is saved and in force, but what it removed is not yet erased from the disk. "
                "Close any other program that reads the store. `palmlock status` warns until it is erased."
            )

    def _load(self, salvaged: bool) -> None:
        with self.lock:
            loaded_from = self._store.database.times_taken_up
            try:
                self._opened = self._loader.load(salvaged)
            except StoreError:
                self._opened = None
                raise
            self._loaded_from = loaded_from
            self.revision += 1
        self.fit_lines()
