"""The SQLite file: one thread that writes, and connections that read without ever waiting for it."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any
from urllib.parse import quote

from palmlock.device.base.codes import Fault
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.faults import Faults
from palmlock.device.base.files import Stamp, set_aside, stamp_of, sync_folder
from palmlock.device.store import schema

type Job[T] = Callable[[sqlite3.Connection], T]

FILE_NAME = "palmlock.db"
DRAFT_PREFIX = ".draft-"
"""Starts the name of every unfinished copy of the store, so that an erasure finds one that a crash left."""
STALL_S = 4.0
"""A disk that takes longer is a fault. A grant must reach the relay within 5 s of the scan."""

# FULL, or a power cut could undo a removal. secure_delete overwrites what is removed.
_WRITER_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
# The kernel already caches the file, so each connection's own cache is 128 KB.
_SMALL_CACHE = "PRAGMA cache_size = -128"
# This is how long another program that holds the store can delay a grant.
_BUSY_TIMEOUT_S = 0.25
# Checking a larger file would delay the start, so the patrol reads its scans and its log afterwards.
_CHECKED_AT_START_BYTES = 16 << 20
_NOT_WRITABLE = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_READONLY}
_DISK_TROUBLE = {*_NOT_WRITABLE, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}


class StoreError(PalmlockError):
    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(f"{fault.meaning} {detail} {fault.remedy}")
        self.fault = fault


class _Reader:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.connection: sqlite3.Connection | None = None

    def use(self, connection: sqlite3.Connection | None) -> None:
        with self.lock:
            if self.connection:
                self.connection.close()
            self.connection = connection


class Database:
    """It connects when first needed, and again whenever its files turn out to have changed under it."""

    def __init__(
        self, state_dir: Path, faults: Faults, is_new: Callable[[], bool], take_up: Job[None]
    ) -> None:
        """`is_new` says whether a missing file may be made. `take_up` checks and loads what was found."""
        self.path = state_dir / FILE_NAME
        self.times_taken_up = 0
        self._wal, self._shm = (self.path.with_name(FILE_NAME + suffix) for suffix in ("-wal", "-shm"))
        self._faults, self._is_new, self._take_up = faults, is_new, take_up
        self._writer: sqlite3.Connection | None = None
        self._reader, self._urgent_reader = _Reader(), _Reader()
        self._is_taken_up = False
        self._left_as: tuple[Stamp | None, Stamp | None] = (None, None)
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")

    @property
    def is_damaged(self) -> bool:
        """While it is, nothing is written, so that whatever is left can still be recovered."""
        return Fault.STORE in self._faults.present

    def submit[T](self, job: Job[T]) -> Future[T]:
        """Queues a job for the store's thread. Its failure is a `StoreError`, and raises the fault too."""
        return self.submit_unconnected(lambda: self._connected(job))

    def submit_unconnected[T](self, work: Callable[[], T]) -> Future[T]:
        """Queues work on the store's other files, which goes ahead even if the database is damaged."""

        def guarded() -> T:
            with self._failures_as_faults():
                return work()

        try:
            return self._thread.submit(guarded)
        except RuntimeError:
            stopped: Future[T] = Future()
            stopped.set_exception(StoreError(Fault.DISK, "The daemon is stopping."))
            return stopped

    def run[T](self, job: Job[T]) -> T:
        """Waits for the job's true outcome. One that a stalled disk keeps from starting never starts."""
        running = self.submit(job)
        if not wait([running], STALL_S).done:
            error = self.stalled()
            if running.cancel():
                raise error
        return running.result()

    def rows(self, query: str, *values: object, urgent: bool = False) -> list[Any]:
        """Reads, even from a damaged store. A try's reads are `urgent`, and queue behind no other."""
        reader = self._urgent_reader if urgent else self._reader
        with reader.lock, self._failures_as_faults():
            if reader.connection is None:
                raise self.present_error()
            return reader.connection.execute(query, values).fetchall()

    def fail(self, fault: Fault, detail: str) -> StoreError:
        self._faults.set(fault, detail)
        return StoreError(fault, detail)

    def stalled(self) -> StoreError:
        return self.fail(Fault.DISK, f"It did not answer within {STALL_S:g} s.")

    def present_error(self) -> StoreError:
        present = self._faults.present
        causes = (Fault.STORE, Fault.DISK, Fault.KEY, Fault.SCANNER)
        fault = next((cause for cause in causes if cause in present), Fault.DISK)
        return StoreError(fault, present.get(fault, "It is not open."))

    def look_again(self) -> None:
        """Gives a damaged store another chance, because something that it depends on has changed."""
        self.submit_unconnected(self._start_over).result()

    def replace_with(self, draft: Path) -> None:
        """Sets the damaged files aside, and puts a recovered database in their place."""

        def replace() -> None:
            self._install(draft)
            self._start_over()

        self.submit_unconnected(replace).result()

    def close(self) -> None:
        self.submit_unconnected(self._disconnect)
        self._thread.shutdown()

    @contextlib.contextmanager
    def _failures_as_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.fail(Fault.DISK, f"{error.filename or self.path}: {error.strerror}.") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite quotes a damaged schema
            fault = Fault.DISK if _code_of(error) in _DISK_TROUBLE else Fault.STORE
            raise self.fail(fault, f"{self.path}: {str(error)[:200]}.") from error

    def _connected[T](self, job: Job[T]) -> T:
        self._notice_changes()
        if self.is_damaged:
            raise self.present_error()
        try:
            writer = self._writer or self._connect()
            if not self._is_taken_up:
                schema.upgrade(writer)
                self._take_up(writer)
                self._is_taken_up = True
                self.times_taken_up += 1
            return job(writer)
        except sqlite3.DatabaseError as error:
            # A connection that found the file read-only would stay so for good.
            if _code_of(error) in _NOT_WRITABLE:
                self._close_writer()
            elif self._writer:
                self._writer.rollback()
            raise
        finally:
            self._left_as = self._stamps()

    def _stamps(self) -> tuple[Stamp | None, Stamp | None]:
        return stamp_of(self.path), stamp_of(self._wal)

    def _notice_changes(self) -> None:
        found = self._stamps()
        if found == self._left_as:
            return
        gone = [
            path.name
            for path, was, now in zip((self.path, self._wal), self._left_as, found, strict=True)
            if was and (now is None or now.inode != was.inode)
        ]
        if gone and self._writer and not self.is_damaged:
            self._write_out_again(self._writer)
            self._faults.mended(f"{gone[0]} was deleted or replaced while in use, and was written out again.")
        self._start_over()

    def _write_out_again(self, writer: sqlite3.Connection) -> None:
        """A deleted file can still be read through the connection that holds it open."""
        draft = self.path.with_name(DRAFT_PREFIX + FILE_NAME)
        draft.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(draft)) as copy:
            writer.backup(copy)
        self._install(draft)

    def _install(self, draft: Path) -> None:
        self._disconnect()
        set_aside(self._shm, self._wal, self.path)
        draft.rename(self.path)
        sync_folder(self.path.parent)

    def _start_over(self) -> None:
        self._disconnect()
        self._is_taken_up = False
        self._left_as = self._stamps()
        self._faults.set(Fault.STORE, None)

    def _connect(self) -> sqlite3.Connection:
        self._disconnect()
        if not self.path.exists():
            if self._wal.exists() or not self._is_new():
                raise self.fail(Fault.STORE, f"{self.path} is missing.")
            schema.create(self.path)
        size_bytes = self.path.stat().st_size
        if size_bytes == 0:
            raise self.fail(Fault.STORE, f"{self.path} is empty.")
        for companion in (self._wal, self._shm):
            # SQLite gave it the database's permissions, which may have been read-only then.
            if companion.exists() and not os.access(companion, os.W_OK) and os.access(self.path, os.W_OK):
                companion.chmod(0o600)
        for reader in (self._reader, self._urgent_reader):
            reader.use(self._open("ro"))
        if not self._is_taken_up:
            self._inspect(size_bytes)
        writer = self._open("rw")
        try:
            writer.executescript(_WRITER_PRAGMAS)
            writer.execute("SELECT 1 FROM settings LIMIT 1").fetchall()  # opens the write-ahead log
        except BaseException:
            writer.close()
            raise
        self._writer = writer
        return writer

    def _open(self, mode: str) -> sqlite3.Connection:
        # `Path.as_uri` would load an HTTP client, which takes 2 MB.
        address = f"file://{quote(bytes(self.path.absolute()))}?mode={mode}"
        connection = sqlite3.connect(address, timeout=_BUSY_TIMEOUT_S, uri=True, check_same_thread=False)
        # The first real query meets the same failure, and by then somebody holds the connection to close it.
        with contextlib.suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            connection.execute(_SMALL_CACHE)
        return connection

    def _inspect(self, size_bytes: int) -> None:
        """Checks the file through a read-only connection, which cannot write over the evidence."""
        [(version,)] = self.rows("PRAGMA user_version")
        if not schema.OLDEST_VERSION <= version <= schema.VERSION:
            raise self.fail(Fault.STORE, f"{self.path} has format {version}, and not {schema.VERSION}.")
        # The argument is a table, or for the whole file the number of errors at which to stop.
        for part in ["1"] if size_bytes <= _CHECKED_AT_START_BYTES else schema.indexed_tables(version):
            (verdict,), *_ = self.rows(f"PRAGMA integrity_check({part})")
            if verdict != "ok":
                raise self.fail(Fault.STORE, f"{self.path}: {' '.join(verdict.split())}.")

    def _disconnect(self) -> None:
        # A writer that closes last folds the write-ahead log into the file. A damaged file is spared that.
        if self.is_damaged:
            self._close_writer()
        for reader in (self._reader, self._urgent_reader):
            reader.use(None)
        self._close_writer()

    def _close_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None


def _code_of(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
