"""Serves the control socket. Whoever can open it is trusted, so its permissions are the authentication."""

import contextlib
import logging
import os
import select
import shutil
import socket
import stat
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from palmlock.device.base.account import ACCOUNT
from palmlock.device.base.errors import BadInputError, PalmlockError, in_words
from palmlock.device.base.memory import tidy_after_bulk_work
from palmlock.device.base.models import FieldError
from palmlock.device.control.channel import VERSION, Channel, address_of
from palmlock.device.control.conversation import Handler, InterruptedByClientError, WrongArgumentError
from palmlock.device.control.peer import account_of
from palmlock.hal.errors import HardwareError

MAX_REQUEST_BYTES = 65_536
MAX_CLIENTS = 64
_ITEMS_PER_MESSAGE = 100
_BULK_WORK_S = 0.05
"""A command that takes this much of the processor has gone through many people or events."""
STALL_S = 3.0
ANSWER_S = 120.0

logger = logging.getLogger(__name__)


class SocketConversation:
    def __init__(self, channel: Channel, arguments: Mapping[str, Any]) -> None:
        self._channel = channel
        self.arguments = arguments

    def report(self, text: str) -> None:
        self.send({"report": text})

    def confirm(self, question: str) -> bool:
        self.send({"confirm": question})
        try:
            return self._channel.receive(ANSWER_S).get("answer") is True
        except OSError as error:
            raise InterruptedByClientError("No answer came, so nothing was changed.") from error

    def check_connected(self) -> None:
        watcher = select.poll()
        watcher.register(self._channel.connection, select.POLLHUP)
        if watcher.poll(0):
            raise InterruptedByClientError("The client hung up.")

    def send(self, message: dict[str, Any]) -> None:
        try:
            self._channel.send(message, STALL_S)
        except OSError as error:
            raise InterruptedByClientError("The client hung up, or stopped reading.") from error


class ControlServer:
    def __init__(self, path: Path, find_handler: Callable[[str], Handler]) -> None:
        """The caller holds the state folder's lock, so any socket already there is a dead daemon's."""
        self._path, self._find_handler = path, find_handler
        self._places = threading.BoundedSemaphore(MAX_CLIENTS)
        self._closed = False
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        with address_of(path) as address:
            self._listener.bind(address)
        path.chmod(0o600)
        self._listener.listen(2 * MAX_CLIENTS)

    def admit_group(self, group: str | None) -> None:
        """Lets a group use the socket. After a `LookupError` or `OSError`, only its owner and root can."""
        self._path.chmod(0o600)
        if group:
            shutil.chown(self._path, group=group)
            self._path.chmod(0o660)

    def run(self) -> None:
        while not self._closed:
            try:
                channel = Channel(self._listener.accept()[0], MAX_REQUEST_BYTES)
            except OSError:
                time.sleep(0.1)  # closed, or out of file handles for now
                continue
            if self._places.acquire(blocking=False):
                threading.Thread(target=self._serve, args=(channel,), name="client", daemon=True).start()
            else:
                _finish(channel, _failure(PalmlockError("The daemon has too many clients. Try again.")))

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(OSError):
            self._path.unlink()
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self, channel: Channel) -> None:
        try:
            _finish(channel, self._reply(channel))
        finally:
            self._places.release()
        if time.thread_time() > _BULK_WORK_S:
            tidy_after_bulk_work()

    def _reply(self, channel: Channel) -> dict[str, Any]:
        try:
            return {"result": self._run_command(channel)}
        except FieldError as error:
            wrong = str(next(iter(error.key), "")), str(error)
            return {**_failure(WrongArgumentError(*wrong)), "wrong_argument": wrong}
        except PalmlockError as error:
            return _failure(error)
        except HardwareError as error:
            return _failure(PalmlockError(str(error)))
        except OSError as error:
            return _failure(PalmlockError(in_words(error)))
        except Exception:
            logger.exception("A command failed")
            return _failure(PalmlockError("The daemon's software failed. Read `journalctl -u palmlock`."))

    def _run_command(self, channel: Channel) -> object:
        command, arguments, sudo_uid = _read_request(channel)
        ACCOUNT.set(account_of(channel.connection, sudo_uid))
        conversation = SocketConversation(channel, arguments)
        conversation.send({"accepted": True})
        handler = self._find_handler(command)
        # An `unlock` whose client gave up waiting must not open the door now.
        conversation.check_connected()
        if not channel.files:
            return _streamed(handler(conversation), conversation)
        if not stat.S_ISREG(os.fstat(channel.files[0]).st_mode):
            raise BadInputError("That is not a plain file. Copy it to one first.")
        # The client's own access mode still decides whether a write succeeds.
        with os.fdopen(channel.files.pop(), "r+b") as file:
            arguments["file"] = file
            result = handler(conversation)
        return _streamed(result, conversation)


def _streamed(result: object, conversation: SocketConversation, field: str | None = None) -> object:
    """Sends the items of an iterator ahead, be it the result or a field of it, and leaves an empty list."""
    if isinstance(result, dict) and field is None:
        return {name: _streamed(value, conversation, name) for name, value in result.items()}
    if not isinstance(result, Iterator):
        return result
    while items := list(islice(result, _ITEMS_PER_MESSAGE)):
        conversation.send({"items": items, "field": field})
    return []


def _read_request(channel: Channel) -> tuple[str, dict[str, Any], object]:
    """Returns the command, its arguments, and the user that the client says it acts for through sudo."""
    try:
        request = channel.receive(STALL_S)
    except OSError as error:
        raise BadInputError(f"No complete request came within {STALL_S:g} s.") from error
    match request:
        case {"version": version, "command": str(command), "arguments": dict(arguments)}:
            if version == VERSION:
                return command, arguments, request.get("sudo_uid")
            raise PalmlockError("The daemon is of another version. Run `sudo systemctl restart palmlock`.")
    raise BadInputError("A request needs `version`, `command` and `arguments`.")


def _failure(error: PalmlockError) -> dict[str, Any]:
    return {"error": str(error), "exit_status": error.exit_status}


def _finish(channel: Channel, reply: dict[str, Any]) -> None:
    with contextlib.closing(channel), contextlib.suppress(OSError):
        channel.send(reply, STALL_S)
