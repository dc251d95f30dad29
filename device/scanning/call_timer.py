"""Times each call into a driver, so that another thread can tell when one never returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from palmlock.hal.imaging import Device

_HUNG_AFTER_S = 10.0
"""The drivers give up by themselves after two seconds."""


class CallTimer:
    """Wrap each call in `with timer(device):`. Any thread may ask about the present one."""

    def __init__(self) -> None:
        self._call: tuple[Device, float, float] | None = None

    @contextmanager
    def __call__(self, device: Device, patience_s: float = _HUNG_AFTER_S) -> Iterator[None]:
        self._call = (device, time.monotonic(), patience_s)
        try:
            yield
        finally:
            self._call = None

    def hung(self) -> Device | None:
        """The device whose call should have returned by now."""
        call = self._call
        return call[0] if call and time.monotonic() - call[1] > call[2] else None

    @property
    def elapsed_s(self) -> float:
        """How long the present call has lasted."""
        call = self._call
        return time.monotonic() - call[1] if call else 0.0
