"""Decides whether a command from the broker may move the lock.

Nothing in MQTT says how long a message has waited in its sender, a bridge or a stalled broker. So each
command carries the time at which it was sent, which also tells a copy from a new one.
"""

import contextlib
from collections import deque
from typing import Literal

from msgspec import DecodeError, json

from palmlock.device.base.codes import Denial, Event, Rejection
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.models import Model
from palmlock.device.links.ports import MqttPorts

MAX_BYTES = 256
# The relay follows its cause within 5 s or not at all.
FRESH_S = 5.0
# More than any person sends, and few enough that a flood cannot fill the log.
MOST_PER_MINUTE = 20
DEAF_S = 60.0

_ASKED_BY = "mqtt"
_OBEYED = "mqtt_obeyed_s"


class Command(Model):
    action: Literal["UNLOCK", "LOCK"]
    sent: float


class Commands:
    """Judges the commands that arrive during one connection. With `barred`, it refuses them all."""

    def __init__(self, door: MqttPorts, barred: Rejection | None) -> None:
        self._door, self._barred, self._now_s = door, barred, door.clock.monotonic_s
        self._connected_s = self._deaf_until_s = self._now_s()
        self._arrivals_s: deque[float] = deque(maxlen=MOST_PER_MINUTE)

    @property
    def flooded(self) -> bool:
        return self._now_s() < self._deaf_until_s

    def receive(self, payload: bytes, retained: bool) -> None:
        # An empty message is how a retained one is deleted.
        if self._admit_one() and payload:
            command = _parse(payload)
            if reason := self._barred or (Rejection.RETAINED if retained else self._objection(command)):
                self._refuse(reason)
            elif command:
                self._obey(command)

    def _admit_one(self) -> bool:
        if self.flooded:
            return False
        now_s = self._now_s()
        if len(self._arrivals_s) == MOST_PER_MINUTE and now_s - self._arrivals_s[0] < 60:
            self._deaf_until_s = now_s + DEAF_S
            self._refuse(Rejection.TOO_MANY)
            return False
        self._arrivals_s.append(now_s)
        return True

    def _objection(self, command: Command | None) -> str | None:
        if command is None:
            return Rejection.MALFORMED
        if not self._door.clock_is_trusted():
            return Denial.CLOCK_UNTRUSTED
        wall_s = self._door.wall_s()
        if not -FRESH_S <= wall_s - command.sent <= min(FRESH_S, self._now_s() - self._connected_s):
            return Rejection.STALE
        obeyed_s = self._door.saved.get(_OBEYED, [])
        # A time that is still far ahead came from a wrong clock, and must not hold up the commands after it.
        overtaken = obeyed_s and command.sent < obeyed_s[-1] <= wall_s + FRESH_S
        return Rejection.REPEATED if overtaken or command.sent in obeyed_s else None

    def _obey(self, command: Command) -> None:
        door = self._door
        door.saved.set(_OBEYED, [*door.saved.get(_OBEYED, []), command.sent][-MOST_PER_MINUTE:])
        if command.action == "LOCK":
            door.end_unlock(_ASKED_BY)
            return
        age_s = max(0, door.wall_s() - command.sent)
        with contextlib.suppress(PalmlockError):  # a lockdown or a fault, which is logged already
            door.unlock(_ASKED_BY, self._now_s() + FRESH_S - age_s)

    def _refuse(self, reason: str) -> None:
        self._door.note(Entry(Event.REFUSED, None, reason, {"asked_by": _ASKED_BY}))


def _parse(payload: bytes) -> Command | None:
    try:
        return json.decode(payload, type=Command) if len(payload) <= MAX_BYTES else None
    except (DecodeError, UnicodeDecodeError):
        return None
