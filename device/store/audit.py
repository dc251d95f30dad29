"""Writes to the store. Every change is one transaction together with its entries in the audit log."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from palmlock.device.base.codes import Event, Fault
from palmlock.device.base.entries import Entry
from palmlock.device.base.faults import Faults
from palmlock.device.store import events
from palmlock.device.store.database import STALL_S, Database, Job
from palmlock.device.store.events import Row
from palmlock.device.store.ledger import Ledger
from palmlock.device.store.ledger_file import LedgerFile, Line, LogReach
from palmlock.device.store.settings import Settings

MAX_BACKLOG = 10_000
"""This many events, about 3 MB, wait in memory for the disk. Further ones are only counted."""
_UNSETTLED_SEQ = "unsettled_seq"
"""The setting that names a grant whose relay has not yet been seen to move."""
_PROBED_AT = "probed_at"
"""A setting that is written only to write something."""
_DOUBT = "If the daemon restarts before the disk works again, check whether the change was made."


@dataclass(frozen=True, kw_only=True)
class Transaction:
    entries: Sequence[Entry] = ()
    at_s: float | None = None
    """The wall time of the entries, if it is not the present one."""
    ledger: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    change: Job[object] | None = None
    then: Callable[[], None] | None = None
    """Runs on the store's thread straight after the commit, so that no later grant can miss the change."""


class AuditLog:
    def __init__(
        self,
        database: Database,
        ledger: Ledger,
        ledger_file: LedgerFile,
        settings: Settings,
        faults: Faults,
        wall_s: Callable[[], float],
        limit: int,
    ) -> None:
        self.limit = limit
        self.last_seq = 0
        """Readers stop here. A stored row beyond it is a grant that may yet be withdrawn."""
        self.may_write = False
        """It stays false until the people have been checked, so that a damaged store is left as it is."""
        self._database, self._ledger, self._ledger_file = database, ledger, ledger_file
        self._settings, self._faults, self._wall_s = settings, faults, wall_s
        self._backlog: list[Row] = []
        self._dropped = 0
        self._withdrawn_seq: int | None = None
        self._unconfirmed_seq: int | None = None
        self._backlog_lock = threading.Lock()
        self._stored_seq = 0
        self._is_loaded = False

    def resume(self) -> None:
        """Numbers on from where the ledger's file says that the last run got, so no number is used twice."""
        self._stored_seq, self.last_seq = self._ledger_file.reach

    def load(self, connection: sqlite3.Connection) -> None:
        """Compares the log's end with where it is known to have got, and marks any loss."""
        found_seq = events.last_seq(connection)
        if found_seq == self._withdrawn_seq:
            found_seq -= 1
        if found_seq < self._stored_seq:
            self._faults.mended(f"The log has lost events {found_seq + 1} to {self._stored_seq}.")
        if not self._is_loaded:
            self._unconfirmed_seq = self._settings.get(_UNSETTLED_SEQ, None)
            self._settings.set(_UNSETTLED_SEQ, None)
        with self._backlog_lock:
            if self.last_seq > found_seq:
                self._backlog.append(self._loss(self.last_seq - found_seq, after_seq=found_seq))
            self.last_seq, self._stored_seq = max(self.last_seq, found_seq), found_seq
        self._is_loaded = True

    def note(self, entry: Entry) -> None:
        """Logs an entry without waiting or failing. While the disk refuses, it is kept in memory."""
        row = Row.of(entry, self._wall_s())
        row.write_to_journal()
        with self._backlog_lock:
            first = not self._backlog
            if len(self._backlog) < MAX_BACKLOG:
                self._backlog.append(row)
            else:
                self._dropped += 1
        if first:
            self._flush_soon()

    def commit(
        self, entry: Entry | None, settings: Mapping[str, Any] | None = None, at_s: float | None = None
    ) -> None:
        self.transact(Transaction(entries=[entry] if entry else [], settings=settings or {}, at_s=at_s))

    def transact(self, transaction: Transaction) -> None:
        """Returns once it would survive a power cut, or raises `StoreError` having changed nothing."""
        rows = [Row.of(entry, transaction.at_s or self._wall_s()) for entry in transaction.entries]
        self._database.run(lambda connection: self._transact(connection, transaction, rows))

    def commit_then(self, entry: Entry, act: Callable[[], str | None], timeout_s: float) -> str | None:
        """Stores the entry and then does what it says, or withdraws it if `act` returns a reason not to.

        Raises `StoreError` if the disk fails or takes too long, and then `act` is never called.
        """
        row = Row.of(entry, self._wall_s())
        outcome: Future[str | None] = Future()

        def job(connection: sqlite3.Connection) -> None:
            if not outcome.cancelled():
                self._write_then(connection, row, act, outcome)

        def pass_failure_on(writing: Future[None]) -> None:
            error = writing.exception()
            if error and not outcome.done() and (outcome.running() or outcome.set_running_or_notify_cancel()):
                outcome.set_exception(error)

        self._database.submit(job).add_done_callback(pass_failure_on)
        if not wait([outcome], timeout_s).done and outcome.cancel():
            raise self._database.stalled()
        return outcome.result()

    def flush(self, probe: bool = False) -> bool:
        """Says whether all that was noted or set is on the disk. A `probe` writes even if it was."""
        if probe:
            self._settings.set(_PROBED_AT, time.monotonic())
        flushing = self._database.submit(self._flush)
        if not wait([flushing], STALL_S).done:
            self._database.stalled()
            return False
        if flushing.exception():
            # If the daemon stops before the disk is back, its next start can say how much was lost.
            self._database.submit_unconnected(lambda: self._record_reach(len(self._backlog) + self._dropped))
        return flushing.exception() is None

    def erase_before(self, before_time: str) -> int:
        """Deletes the oldest events, a batch at a time, and returns their number."""
        counts = [0]

        def erase(connection: sqlite3.Connection) -> None:
            counts.append(events.erase_oldest(connection, before_time))

        while len(counts) == 1 or counts[-1]:
            self.transact(Transaction(change=erase))
        return sum(counts)

    def unstored(self) -> list[Row]:
        with self._backlog_lock:
            return self._backlog.copy()

    def _flush_soon(self) -> None:
        if self.may_write:
            self._database.submit(self._flush)

    def _flush(self, connection: sqlite3.Connection) -> None:
        if not self.may_write:
            raise self._database.present_error()
        if self._backlog or self._settings.unsaved() or self._ledger.urgent() or self._withdrawn_seq:
            self._finish(connection, self._write(connection, Transaction(), []))
        else:
            # This wears no card, and fails if the file is read-only or another program has locked it.
            connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
            self._ledger.copy(connection, [])

    def _transact(self, connection: sqlite3.Connection, transaction: Transaction, rows: list[Row]) -> None:
        with self._undoing_if_unsynced(connection):
            lines = self._write(connection, transaction, rows)
        self._publish(rows)
        if transaction.then:
            transaction.then()
        self._finish(connection, lines)

    def _write_then(
        self,
        connection: sqlite3.Connection,
        row: Row,
        act: Callable[[], str | None],
        outcome: Future[str | None],
    ) -> None:
        with self._undoing_if_unsynced(connection):
            lines = self._write(connection, Transaction(), [row], unsettled=True)
        self._settings.set(_UNSETTLED_SEQ, None)
        self._withdrawn_seq = self.last_seq + 1
        if outcome.set_running_or_notify_cancel():
            if (reason := act()) is None:
                self._withdrawn_seq = None
                self._publish([row])
            outcome.set_result(reason)
        self._finish(connection, lines)

    @contextmanager
    def _undoing_if_unsynced(self, connection: sqlite3.Connection) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            only_the_sync = error.sqlite_errorcode == sqlite3.SQLITE_IOERR_FSYNC
            if only_the_sync and not self._overwrite_unsynced(connection):
                raise self._database.fail(Fault.DISK, f"{self._database.path}: {error}. {_DOUBT}") from error
            raise

    def _overwrite_unsynced(self, connection: sqlite3.Connection) -> bool:
        """Spoils a transaction whose sync failed, and says whether it could.

        It lies whole in the write-ahead log, where a restart would take it for committed. The next
        transaction is written over it, and needs no sync for that.
        """
        try:
            connection.execute("PRAGMA synchronous = OFF")
            with connection:
                self._settings.write(connection, {_PROBED_AT: time.monotonic()})
        except sqlite3.OperationalError:
            return False
        finally:
            connection.execute("PRAGMA synchronous = FULL")
        return True

    def _write(
        self,
        connection: sqlite3.Connection,
        transaction: Transaction,
        rows: list[Row],
        unsettled: bool = False,
    ) -> list[Line]:
        """Commits the transaction with all that was waiting. Its own rows are not yet shown to readers."""
        with self._backlog_lock:
            backlog, dropped = self._backlog.copy(), self._dropped
        waiting = [*backlog, self._loss(dropped)] if dropped else backlog
        urgent, settings = self._ledger.urgent(), {**self._settings.unsaved(), **transaction.settings}
        if unsettled:
            settings[_UNSETTLED_SEQ] = self.last_seq + len(waiting) + len(rows)
        with connection:
            if self._withdrawn_seq:
                events.withdraw(connection, self._withdrawn_seq)
            if self._unconfirmed_seq:
                events.mark_unconfirmed(connection, self._unconfirmed_seq)
            events.append(connection, self.last_seq, [*waiting, *rows], self.limit)
            self._settings.write(connection, settings)
            lines = self._ledger.write(connection, {**urgent, **transaction.ledger})
            if transaction.change:
                transaction.change(connection)
        self._withdrawn_seq = self._unconfirmed_seq = None
        self._settings.committed(settings, transaction.settings)
        self._ledger.committed(urgent)
        with self._backlog_lock:
            del self._backlog[: len(backlog)]
            self._dropped -= dropped
            self._advance(len(waiting))
        return lines

    def _publish(self, rows: list[Row]) -> None:
        for row in rows:
            row.write_to_journal()
        self._advance(len(rows))

    def _advance(self, count: int) -> None:
        if count:
            self.last_seq = self._stored_seq = self.last_seq + count

    def _finish(self, connection: sqlite3.Connection, lines: list[Line]) -> None:
        """Does what follows a commit. That stands whatever happens here, so a failure is only a fault."""
        try:
            self._ledger.copy(connection, lines)
            self._record_reach()
            if lines:
                # A damaged write-ahead log loses everything after the damage, so people leave it at once.
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        except (OSError, sqlite3.DatabaseError) as error:
            self._faults.set(Fault.DISK, f"The store's second copy is behind: {error}.")
            return
        self._faults.set(Fault.DISK, None)
        if self._backlog or self._settings.unsaved() or self._withdrawn_seq:
            self._flush_soon()

    def _record_reach(self, waiting: int = 0) -> None:
        self._ledger_file.record_reach(LogReach(self._stored_seq, self.last_seq + waiting))

    def _loss(self, count: int, **details: int) -> Row:
        entry = Entry(Event.EVENTS_LOST, details={"count": count, **details}, account=None)
        return Row.of(entry, self._wall_s())
