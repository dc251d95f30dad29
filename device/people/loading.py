"""Brings the stored people into memory, with the key that opens them."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from palmlock.device.base.codes import Fault
from palmlock.device.base.faults import Faults
from palmlock.device.people.checking import CHANGES_PER_COMMIT, Checker
from palmlock.device.people.matcher import Matcher
from palmlock.device.people.person import Person
from palmlock.device.people.roster import Roster
from palmlock.device.people.standing import Standings
from palmlock.device.people.writer import Writer
from palmlock.device.store.bundle import Store
from palmlock.device.store.database import StoreError
from palmlock.device.store.key import KeyFile
from palmlock.device.store.vault import Vault, holds_anyone


class Opened(NamedTuple):
    vault: Vault
    standings: Standings


class Loader:
    """Its methods raise `StoreError`."""

    def __init__(
        self, store: Store, key: KeyFile, faults: Faults, roster: Roster, matcher: Callable[[], Matcher]
    ) -> None:
        self._store, self._database, self._key = store, store.database, key
        self._faults, self._roster, self._matcher = faults, roster, matcher

    def watch_key(self) -> None:
        """Writes the key again if it has been lost, or tries a damaged store again if it is back."""
        if not self._key.was_touched():
            return
        with self._key_errors_as_faults():
            if self._key.put_back():
                self._faults.mended(f"The key {self._key.path} was lost or damaged, and was written again.")
        if self._database.is_damaged:
            self._database.look_again()

    def load(self, salvaged: bool) -> Opened:
        """Whoever is in memory stays there meanwhile, so loading again refuses nobody, unless it fails."""
        try:
            key = self._read_key(may_be_lost=salvaged)
            vault = Vault(self._database, key, self._matcher().code_version, lenient=salvaged)
            opened = Opened(vault, Standings(self._store.ledger, vault))
            self._take_in(opened, salvaged)
            with self._key_errors_as_faults():
                self._key.hold(key)
        except StoreError:
            self._keep_only(set(), set(self._roster.palm_ids()))
            raise
        return opened

    def _read_key(self, may_be_lost: bool) -> bytes:
        with self._key_errors_as_faults():
            key = self._key.read()
            if key is None and not may_be_lost and holds_anyone(self._database):
                raise self._database.fail(Fault.STORE, f"The key {self._key.path} is missing or damaged.")
            return key or self._key.make()

    @contextlib.contextmanager
    def _key_errors_as_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._database.fail(Fault.KEY, f"{self._key.path}: {error.strerror}.") from error
        self._faults.set(Fault.KEY, None)

    def _take_in(self, opened: Opened, salvaged: bool) -> None:
        roster, writer = self._roster, Writer(self._store, *opened)
        checker = Checker(*opened, writer, thorough=salvaged)
        earlier_palms, is_first = set(roster.palm_ids()), roster.counts == (0, 0)
        uids: set[str] = set()
        for person in checker.people():
            roster.put(person)
            if not is_first:
                uids.add(person.uid)
            for palm_id in person.palm_ids:
                templates = self._templates(opened.vault, writer, person, palm_id)
                if palm_id not in earlier_palms:
                    self._matcher().add(palm_id, templates)
        if not is_first:
            self._keep_only(uids, earlier_palms)
        if salvaged:
            writer.keep_only([person.uid for person in roster.people()], roster.palm_ids())
        writer.commit()
        checker.report(self._faults.mended)

    def _templates(self, vault: Vault, writer: Writer, owner: Person, palm_id: int) -> list[bytes]:
        """Returns a palm's templates, having built them from its scans if they are of another code."""
        if templates := vault.templates(owner.uid, palm_id):
            return templates
        rois = vault.rois(owner.uid, palm_id)
        if rois is None:
            raise vault.palm_is_missing()
        templates = [self._matcher().encode_stored(roi) for roi in rois]
        writer.replace_templates(owner.uid, palm_id, templates)
        writer.commit(at_least=CHANGES_PER_COMMIT)
        return templates

    def _keep_only(self, uids: set[str], earlier_palms: set[int]) -> None:
        """Takes everybody else out of memory, and every earlier palm that then has no owner."""
        for person in self._roster.people():
            if person.uid not in uids:
                self._roster.drop(person.uid)
        for palm_id in earlier_palms.difference(self._roster.palm_ids()):
            self._matcher().remove(palm_id)
