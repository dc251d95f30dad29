"""A lockdown of the whole site, as this door knows it."""

import threading
from collections.abc import Callable

from msgspec.structs import asdict

from palmlock.device.access.gate import Gate
from palmlock.device.links.site.ports import REASON
from palmlock.device.people.bars import Bars
from palmlock.device.store.settings import Settings

_SETTING = "site_lockdown"


class SiteLockdown:
    """The gate follows changes only, so a technician can end it at one door while the others stay locked."""

    def __init__(self, gate: Gate, settings: Settings, send: Callable[[], None]) -> None:
        self._gate, self._settings, self._send = gate, settings, send
        self._lock = threading.Lock()

    @property
    def bars(self) -> Bars:
        return Bars().merged(Bars(**self._settings.get(_SETTING, {})))

    @property
    def holds_here(self) -> bool:
        return self._gate.lockdown

    def start(self, asked_by: str) -> bool:
        """It holds here and goes to the other doors at once. Returns whether it has been saved too."""
        self._add(Bars().with_another())
        self._send()
        return self._gate.start_lockdown(asked_by, site=True)

    def end(self, asked_by: str) -> None:
        lifted = self.bars.all_lifted()
        self._gate.end_lockdown(asked_by, site=True)
        self._add(lifted)
        self._send()

    def take(self, theirs: Bars) -> Bars:
        """Merges what the server has into this door, and returns the result."""
        before = self.bars
        after = before.merged(theirs)
        if set(after.standing) - set(before.standing):
            self._gate.start_lockdown(REASON, site=True)
        elif after != before and not after.standing and self._gate.site_lockdown:
            self._gate.end_lockdown(REASON, site=True)
        return self._add(after)

    def _add(self, bars: Bars) -> Bars:
        with self._lock:
            bars = self.bars.merged(bars)
            self._settings.set(_SETTING, {name: list(tokens) for name, tokens in asdict(bars).items()})
        return bars
