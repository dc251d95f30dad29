"""Calls the daemon. It imports neither numpy nor a schema, so that commands start quickly."""

import contextlib
import os
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.paths import socket_path
from palmlock.device.control.channel import VERSION, Channel, address_of
from palmlock.device.control.conversation import WrongArgumentError

ACCEPT_TIMEOUT_S = 10.0
_MAX_REPLY_BYTES = 1 << 28


class NoDaemonError(PalmlockError):
    """Nothing answers on the control socket."""


def call(
    state_dir: Path,
    command: str,
    arguments: Mapping[str, object] | None = None,
    *,
    report: Callable[[str], None] = lambda text: None,
    confirm: Callable[[str], bool] = lambda question: False,
    file: IO[bytes] | None = None,
) -> Any:
    """Returns the command's result, or raises its error. The daemon reads or writes `file` in our name."""
    request = {"version": VERSION, "command": command, "arguments": dict(arguments or {})}
    if (sudo_uid := os.environ.get("SUDO_UID", "")).isdecimal():
        request["sudo_uid"] = int(sudo_uid)
    with contextlib.closing(_connect(socket_path(state_dir))) as channel:
        # A daemon that refuses the request hangs up early, and its reply says why.
        with contextlib.suppress(OSError):
            channel.send(request, ACCEPT_TIMEOUT_S, [file.fileno()] if file else [])
        message = _receive(channel, ACCEPT_TIMEOUT_S)
        lists: dict[str | None, list[object]] = {}
        while "result" not in message:
            if "items" in message:
                lists.setdefault(message["field"], []).extend(message["items"])
            if "wrong_argument" in message:
                raise WrongArgumentError(*message["wrong_argument"])
            if "error" in message:
                bad_input = message["exit_status"] == BadInputError.exit_status
                raise (BadInputError if bad_input else PalmlockError)(message["error"])
            if "report" in message:
                report(message["report"])
            if "confirm" in message:
                answer = confirm(message["confirm"])
                with contextlib.suppress(OSError):
                    channel.send({"answer": answer}, ACCEPT_TIMEOUT_S)
            message = _receive(channel, None)
        return lists.get(None) or (message["result"] | lists if lists else message["result"])


def _connect(path: Path) -> Channel:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(ACCEPT_TIMEOUT_S)
    try:
        with address_of(path) as address:
            connection.connect(address)
    except OSError as error:
        connection.close()
        if isinstance(error, PermissionError):
            raise PalmlockError(f"You may not use {path}. Use sudo, or join the control_group.") from error
        raise NoDaemonError(
            f"No daemon answers at {path}. Start it with `sudo systemctl start palmlock` or `palmlock run`."
        ) from error
    return Channel(connection, _MAX_REPLY_BYTES)


def _receive(channel: Channel, timeout_s: float | None) -> dict[str, Any]:
    try:
        return channel.receive(timeout_s)
    except OSError as error:
        raise NoDaemonError(
            "The daemon stopped answering. `palmlock log` shows what was done, once it is back."
        ) from error
