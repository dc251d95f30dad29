"""The connection to NATS and its key-value buckets, as plain blocking calls for the link's thread."""

import asyncio
import contextlib
import logging
import ssl
from collections.abc import Coroutine
from typing import Any, NamedTuple

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError
from nats.js import api, errors
from nats.js.kv import KeyValue

from palmlock.device.base.errors import PalmlockError
from palmlock.device.config.site import SiteSection
from palmlock.device.links.tls import client_context

# A cluster that has lost its leader elects another in a few seconds, and the link then connects afresh.
_TIMEOUT_S = 5
_CHANGED = "palmlock.changed"
# A revision that the server drops by itself stays in its files, so it keeps the most that a bucket can,
# and the doors erase each old revision themselves.
_REVISIONS_KEPT = 64
_CLUSTER_REPLICAS = 3
# These are JetStream's error codes.
_NOT_A_CLUSTER = 10074
_ALREADY_ERASED = (10043, 10057)

# asyncio warns about its own handling of each TLS connection that a server closes.
logging.getLogger("asyncio").setLevel(logging.ERROR)


class Record(NamedTuple):
    key: str | None
    """It is None for a record that belongs to another site key."""
    revision: int
    value: bytes


class Extent(NamedTuple):
    """How far a bucket has come. It has been made anew if `created` changes."""

    created: object
    last_revision: int
    erased: int


class Server:
    """Every failure is a `PalmlockError`, after which the connection is of no further use."""

    def __init__(self, section: SiteSection, password: str | None, fingerprint: str) -> None:
        self.changed: set[str] = set()
        """The buckets that have been written since the caller last took their names out."""
        self._section, self._password, self._fingerprint = section, password, fingerprint
        self._runner, self._client, self._woken = asyncio.Runner(), Client(), asyncio.Event()
        self._loop = self._runner.get_loop()
        self._complaint: Exception | None = None
        self.jetstream = self._client.jetstream(timeout=_TIMEOUT_S)

    def connect(self) -> None:
        section = self._section
        self.run(
            self._client.connect(
                list(section.servers),
                tls=client_context(section.ca_file) if section.uses_tls else None,
                user=section.username.text if section.username else None,
                password=self._password,
                # A server that comes back may have been wiped, so each connection starts with a review.
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                error_cb=self._remember,
                closed_cb=self._wake,
            )
        )
        self._complaint = None
        self.run(self._client.subscribe(f"{_CHANGED}.>", cb=self._note_change))

    def close(self) -> None:
        with contextlib.suppress(PalmlockError):
            if self._client.is_connected:
                self.run(asyncio.wait_for(self._client.close(), 1))
        self._runner.close()

    def bucket(
        self, name: str, *, erasable: bool = True, off_the_disk_in_a_cluster: bool = False
    ) -> "Bucket":
        """Opens a bucket, and makes it first if this door may."""
        name = f"palmlock_{name}"
        store = self.run(self._open(name, _REVISIONS_KEPT if erasable else 1, off_the_disk_in_a_cluster))
        return Bucket(self, store, name, self._fingerprint)

    def wait(self, timeout_s: float) -> None:
        """Returns early when a bucket is written or `wake` is called."""
        self.run(self._wait(timeout_s))
        if self._client.is_closed:
            raise PalmlockError("The server closed the connection.")

    def wake(self) -> None:
        """Any thread may call this."""
        with contextlib.suppress(RuntimeError):  # the connection has just ended
            self._loop.call_soon_threadsafe(self._woken.set)

    def run[T](self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return self._loop.run_until_complete(work)
        except (NatsError, OSError) as error:
            raise PalmlockError(_explain(self._complaint or error)) from error

    async def _open(self, name: str, revisions: int, off_the_disk_in_a_cluster: bool) -> KeyValue:
        with contextlib.suppress(errors.BucketNotFoundError):
            return await self.jetstream.key_value(name)
        if self._section.read_only:
            raise PalmlockError("The server has no roster yet. Connect a door that is not read-only.")
        # nats-py's own `create_key_value` forbids deleting a revision, which is the only way to erase one.
        config = api.StreamConfig(
            name=f"KV_{name}",
            subjects=[f"$KV.{name}.>"],
            max_msgs_per_subject=revisions,
            discard=api.DiscardPolicy.NEW,
            republish=api.RePublish(src=f"$KV.{name}.>", dest=f"{_CHANGED}.{name}.>", headers_only=True),
        )
        storage = api.StorageType.MEMORY if off_the_disk_in_a_cluster else api.StorageType.FILE
        try:
            await self.jetstream.add_stream(config, num_replicas=_CLUSTER_REPLICAS, storage=storage)
        except errors.APIError as error:
            if error.err_code != _NOT_A_CLUSTER:
                raise
            await self.jetstream.add_stream(config)
        return await self.jetstream.key_value(name)

    async def _wait(self, timeout_s: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), timeout_s)
        self._woken.clear()

    async def _wake(self) -> None:
        self._woken.set()

    async def _note_change(self, message: Msg) -> None:
        self.changed.add(message.subject.split(".")[2])
        self._woken.set()

    async def _remember(self, error: Exception) -> None:
        """The reason for a failure comes here, and the call that failed only times out."""
        self._complaint = error


class Bucket:
    """The part of a bucket that belongs to one site key. The stream's leader answers, so no read is stale."""

    def __init__(self, server: Server, store: KeyValue, name: str, fingerprint: str) -> None:
        self.name = name
        self._run, self._jetstream, self._store = server.run, server.jetstream, store
        self._stream, self._fingerprint = f"KV_{name}", fingerprint
        self._prefix = f"$KV.{name}.{fingerprint}."

    def get(self, key: str) -> Record | None:
        return self._run(self._read(subject=self._prefix + key))

    def first_after(self, revision: int, key: str | None = None) -> Record | None:
        subject = ">" if key is None else self._prefix + key
        return self._run(self._read(seq=revision + 1, subject=subject, next=True))

    def write(self, key: str, value: bytes, over: Record | None = None) -> int | None:
        """Replaces and erases `over`. Returns the new revision, or None if another door wrote first."""
        revision = self._run(self._update(key, value, over.revision if over else 0))
        if revision and over:
            self._run(self._erase(over.revision))
        return revision

    def overwrite(self, key: str, value: bytes) -> int:
        """Writes what need not be erased."""
        return self._run(self._store.put(f"{self._fingerprint}.{key}", value))

    def erase(self, key: str, keep_latest: bool = False) -> None:
        """Has the server overwrite the key's revisions with random bytes."""
        latest = self.get(key) if keep_latest else None
        while (oldest := self.first_after(0, key)) and not (latest and oldest.revision >= latest.revision):
            if not self._run(self._erase(oldest.revision)):
                return

    def revision_counts(self, pattern: str) -> dict[str, int]:
        """Returns the keys that fit a pattern with NATS wildcards, and how many revisions each has."""
        found = self._subjects(self._prefix + pattern)
        return {subject.removeprefix(self._prefix): count for subject, count in found.items()}

    def has_under_another_site_key(self, key: str) -> bool:
        return bool(self._subjects(f"$KV.{self.name}.*.{key}").keys() - {self._prefix + key})

    def extent(self) -> Extent:
        info = self._run(self._jetstream.stream_info(self._stream))
        return Extent(info.created, info.state.last_seq, info.state.last_seq - info.state.messages)

    def _subjects(self, pattern: str) -> dict[str, int]:
        return self._run(self._jetstream.stream_info(self._stream, pattern)).state.subjects or {}

    async def _read(self, **which: Any) -> Record | None:
        try:
            message = await self._jetstream.get_msg(self._stream, **which)
        except errors.NotFoundError:
            return None
        _, ours, key = (message.subject or "").partition(self._prefix)
        return Record(key if ours else None, message.seq or 0, message.data or b"")

    async def _update(self, key: str, value: bytes, last: int) -> int | None:
        try:
            return await self._store.update(f"{self._fingerprint}.{key}", value, last)
        except errors.KeyWrongLastSequenceError:
            return None

    async def _erase(self, revision: int) -> bool:
        try:
            return await self._jetstream.delete_msg(self._stream, revision)
        except errors.APIError as error:
            if error.err_code in _ALREADY_ERASED:
                return False
            raise


def _explain(error: Exception) -> str:
    text = str(error).removeprefix("nats: ")
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The server's certificate is not trusted: {error.verify_message}. Check site.ca_file."
    if "authorization violation" in text.lower():
        return "The server refused the login. Check site.username and its password."
    if "permissions violation" in text.lower():
        return "The server does not let this account do that. Check its permissions, or set site.read_only."
    if "secure connection" in text:
        return "The server does not offer TLS, which is required off loopback. Add `tls` to its config."
    if isinstance(error, errors.ServiceUnavailableError | errors.NoStreamResponseError):
        return "JetStream is not available. Check that it is on, and that most servers of a cluster are up."
    if isinstance(error, errors.APIError):
        return f"The server said: {error.description}. Read its log."
    return f"The server does not answer ({text or 'timeout'}). Check site.servers and the network."
