"""The wire format, which both ends share.

The client sends `{version, command, arguments}`, with `sudo_uid` under sudo, and with at most one open file
attached. The daemon answers `{accepted}`, then any number of `{report}` and `{confirm}` (each answered by
`{answer}`), and ends with `{result}` or `{error, exit_status}`. A wrong argument adds `wrong_argument`.
A long list comes ahead as several `{items, field}`. It is that field of the result, or the whole result.
"""

import json
import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from palmlock.device.base.errors import BadInputError
from palmlock.device.base.files import opened_folder

VERSION = 1
_LONGEST_ADDRESS = 100


@contextmanager
def address_of(path: Path) -> Iterator[str]:
    """A socket's address holds about 100 bytes, so a longer path is reached through its open folder."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
    else:
        with opened_folder(path.parent) as folder:
            yield f"/proc/self/fd/{folder}/{path.name}"


class Channel:
    """Raises `OSError` when the other end has gone or stalled."""

    def __init__(self, connection: socket.socket, max_message_bytes: int) -> None:
        self.connection = connection
        self.files: list[int] = []
        self._max_message_bytes = max_message_bytes
        self._unread = bytearray()

    def send(self, message: dict[str, Any], timeout_s: float, files: Sequence[int] = ()) -> None:
        data = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        self.connection.settimeout(timeout_s)
        sent = socket.send_fds(self.connection, [data], files) if files else 0
        if sent < len(data):
            self.connection.sendall(data[sent:])

    def receive(self, timeout_s: float | None) -> dict[str, Any]:
        """The time-out covers the whole message, so a trickle cannot hold the connection."""
        started_s = time.monotonic()
        while (end := self._unread.find(b"\n", 0, self._max_message_bytes)) < 0:
            if len(self._unread) >= self._max_message_bytes:
                raise BadInputError(f"The message is longer than {self._max_message_bytes} bytes.")
            self._read(None if timeout_s is None else started_s + timeout_s - time.monotonic())
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise BadInputError("The message is not a JSON object on one line.")
        return message

    def close(self) -> None:
        self.connection.close()
        while self.files:
            os.close(self.files.pop())

    def _read(self, timeout_s: float | None) -> None:
        if timeout_s is not None and timeout_s <= 0:
            raise TimeoutError
        self.connection.settimeout(timeout_s)
        data, files, _, _ = socket.recv_fds(self.connection, 1 << 18, maxfds=0 if self.files else 1)
        self.files += files
        if not data:
            raise ConnectionResetError
        self._unread += data
