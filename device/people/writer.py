"""Turns changes to people into transactions that keep the database and the ledger in step."""

import dataclasses
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from palmlock.device.base.entries import Entry
from palmlock.device.base.sample import Sample
from palmlock.device.people.person import Person
from palmlock.device.people.standing import Standings
from palmlock.device.store import events
from palmlock.device.store.audit import Transaction
from palmlock.device.store.bundle import UNERASED, Store
from palmlock.device.store.database import Job
from palmlock.device.store.identity import Identity
from palmlock.device.store.vault import Vault

NewPalms = Mapping[int, Sequence[Sample]]


@dataclass(frozen=True)
class Change:
    """A person as they are to be, with the scans of each palm that is new."""

    person: Person
    entry: Entry | None
    new_palms: NewPalms = field(default_factory=dict)


class Writer:
    """It gathers changes, at most one to a person, and commits them all or none."""

    def __init__(self, store: Store, vault: Vault, standings: Standings) -> None:
        self._audit, self._history, self._vault, self._standings = (
            store.audit,
            store.history,
            vault,
            standings,
        )
        self._entries: list[Entry] = []
        self._ledger: dict[str, Any] = {}
        self._jobs: list[Job[object]] = []
        self.erases = False
        """Whether it deletes something that must not be left on the disk."""

    def save(self, before: Person | None, change: Change, lost: frozenset[int] = frozenset()) -> None:
        """A palm that the person no longer has is erased and marked as removed, unless it was `lost`."""
        person, vault = change.person, self._vault
        dropped = before.palm_ids - person.palm_ids - lost if before else set()
        sealed = vault.seal_person(person.uid, person.record())

        def job(connection: sqlite3.Connection) -> None:
            vault.delete_palms(connection, dropped | lost)
            vault.put_person(connection, person.uid, sealed)
            for palm_id, samples in change.new_palms.items():
                vault.put_palm(connection, person.uid, palm_id, samples)

        self._add(job, self._standings.of_saving(person, sealed, dropped, set(change.new_palms)))
        if change.entry:
            self._entries.append(dataclasses.replace(change.entry, uid=person.uid))
        self.erases |= bool(dropped)

    def remove(
        self, uid: str, before: Person | None, entry: Entry | None, forget: bool, wall_s: float
    ) -> None:
        self.delete(uid, before, forget)
        self._ledger |= self._standings.of_removing(uid, forget, wall_s)
        if entry:
            anonymous = dataclasses.replace(entry, name=None, uid=None)
            self._entries.append(anonymous if forget else dataclasses.replace(entry, uid=uid))

    def delete(self, uid: str, before: Person | None, forget: bool) -> None:
        """Takes a person out of the database alone."""

        def job(connection: sqlite3.Connection) -> None:
            self._vault.delete_palms(connection, before.palm_ids if before else ())
            self._vault.delete_person(connection, uid)

        self._add(job, {})
        self.erases |= before is not None
        if forget:
            name = before.name if before else ""
            self.forget(self._history.lives(name, [(uid, name)]).of(uid))

    def forget(self, person: Identity, entry: Entry | None = None) -> None:
        self._add(lambda connection: events.forget(connection, person), {})
        self._entries += [entry] if entry else []
        self.erases = True

    def lose(self, uid: str) -> None:
        self._add(
            lambda connection: self._vault.delete_person(connection, uid), self._standings.of_losing(uid)
        )

    def replace_templates(self, uid: str, palm_id: int, templates: Sequence[bytes]) -> None:
        self._add(lambda connection: self._vault.put_templates(connection, uid, palm_id, templates), {})

    def keep_only(self, uids: list[str], palm_ids: list[int]) -> None:
        self._add(lambda connection: self._vault.delete_all_but(connection, uids, palm_ids), {})

    def commit(self, then: Callable[[], None] | None = None, at_least: int = 1) -> None:
        """Commits what has been gathered, once that is `at_least` so many changes, and starts afresh."""
        if len(self._jobs) < at_least:
            return

        def change(connection: sqlite3.Connection) -> None:
            for job in self._jobs:
                job(connection)

        settings = {UNERASED: True} if self.erases else {}
        self._audit.transact(
            Transaction(
                entries=self._entries, ledger=self._ledger, settings=settings, change=change, then=then
            )
        )
        self._entries, self._ledger, self._jobs = [], {}, []

    def _add(self, job: Job[object], ledger: Mapping[str, Any]) -> None:
        self._jobs.append(job)
        self._ledger |= ledger
