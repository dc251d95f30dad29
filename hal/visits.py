"""The queue at a simulated door. Its people go by the projector's light, as real ones would."""

import threading
from collections import deque
from collections.abc import Iterator

from palmlock.hal.errors import HardwareError
from palmlock.hal.imaging import Prompt

MAX_WAITING = 32
_PAUSE_S = 0.25
"""Between two visitors, the hood is empty for two of the scanner's looks."""
_PATIENCE_S = 15.0
"""A visitor who is never scanned leaves after this long."""
_IDLE_FRAME_S = 0.1
_FRAMES_IN_A_SCAN = 6
"""Fewer frames of fringes than this are only a flash, which nobody takes for a scan."""


class Visits[Shown]:
    """Commands add visitors from their threads, and the camera asks at each frame who is there."""

    def __init__(self) -> None:
        self.present: Shown | None = None
        self.arrived_s = 0.0
        self._changed = threading.Condition()
        self._waiting: deque[Iterator[Shown]] = deque()
        self._followers: dict[Prompt, Iterator[Shown]] = {}
        self._prompt: Prompt = "nothing"
        self._following = False
        self._fringe_frames = 0
        self._busy_s = 0.0

    def add(self, visitor: Iterator[Shown], follows: Prompt = "nothing") -> None:
        """A visitor comes once, in turn. One that follows a prompt waits for it, then comes until it ends."""
        with self._changed:
            if follows != "nothing":
                self._followers[follows] = visitor
            elif len(self._waiting) < MAX_WAITING:
                self._waiting.append(visitor)
            else:
                raise HardwareError(
                    f"{MAX_WAITING} hands are already waiting. Let the daemon finish those tries."
                )
            self._changed.notify()

    def prompt(self, wanted: Prompt) -> None:
        """A visitor who was following the previous prompt leaves for good."""
        with self._changed:
            if self._following and wanted != self._prompt:
                self._followers.pop(self._prompt, None)
                self.present, self._following = None, False
            self._prompt = wanted

    def _next(self) -> Iterator[Shown] | None:
        with self._changed:
            # With nobody about, simulated time runs no faster than real time.
            self._changed.wait_for(lambda: self._waiting or self._prompt in self._followers, _IDLE_FRAME_S)
            self._following = self._prompt in self._followers
            if self._following:
                return self._followers[self._prompt]
            return self._waiting.popleft() if self._waiting else None

    def step(self, time_s: float, scanning: bool) -> None:
        """People come once the light is plain, and leave when it is plain again after a scan."""
        scanned = self._fringe_frames >= _FRAMES_IN_A_SCAN
        self._fringe_frames = self._fringe_frames + 1 if scanning else 0
        if self.present is not None:
            # A technician holds a board for as long as it takes.
            patient = self._following and self._prompt != "palm"
            if (scanned and not scanning) or (time_s - self.arrived_s > _PATIENCE_S and not patient):
                self.present = None
            self._busy_s = time_s
        elif scanned:
            self._busy_s = time_s
        elif not scanning and time_s - self._busy_s > _PAUSE_S and (visitor := self._next()):
            self.present, self.arrived_s = next(visitor), time_s
