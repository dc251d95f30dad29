"""Turns named, active-or-not signals into pins and levels, and back."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from palmlock.device.config.door import Input, Output, Wiring
from palmlock.device.door.debounce import Debouncer
from palmlock.device.door.logic import Switch, Switched
from palmlock.hal.errors import PinError
from palmlock.hal.pins import Pins

_SWITCHES = {switch.value: switch for switch in Switch}


class Wires:
    """A pin that fails is kept in `failures`, and the others go on."""

    def __init__(self, pins: Pins) -> None:
        self._pins = pins
        self._outputs: dict[str, Output] = {}
        self._inputs: dict[str, Input] = {}
        self._driven: dict[str, bool] = {}
        self._debouncers: dict[str, Debouncer] = {}
        self.failures: dict[str, str] = {}

    @property
    def in_doubt(self) -> bool:
        return any(debouncer.in_doubt for debouncer in self._debouncers.values())

    def connect(self, wiring: Wiring) -> list[Switched]:
        """Claims each wire that has changed or failed, and returns each switch that has gone as inactive."""
        outputs, inputs = wiring.outputs(), wiring.inputs()
        self.drive({name: False for name, old in self._outputs.items() if _moved(old, outputs.get(name))})
        gone = [
            Switched(switch, False, found=True) for name, switch in _SWITCHES.items() if name not in inputs
        ]
        failed, self.failures = self.failures, {}
        for name, output in outputs.items():
            if name in failed or _moved(output, self._outputs.get(name)):
                self._driven[name] = False
                self._guard(name, self._pins.claim_output, output.pin, not output.active_high)
        for name, wire in inputs.items():
            if name in failed or _moved(wire, self._inputs.get(name)):
                self._debouncers.pop(name, None)
                self._guard(name, self._pins.claim_input, wire.pin, wire.pull)
        self._debouncers = {name: kept for name, kept in self._debouncers.items() if name in inputs}
        self._outputs, self._inputs = outputs, inputs
        return gone

    def poll(self, now_s: float) -> Iterator[Switched]:
        for name, wire in self._inputs.items():
            if name not in _SWITCHES or (level := self._guard(name, self._pins.read, wire.pin)) is None:
                continue
            active = level == wire.active_high
            if name not in self._debouncers:
                self._debouncers[name] = Debouncer(active)
                yield Switched(_SWITCHES[name], active, found=True)
            elif self._debouncers[name].changes(active, now_s):
                yield Switched(_SWITCHES[name], active)

    def drive(self, wanted: Mapping[str, bool]) -> None:
        for name, output in self._outputs.items():
            if name in wanted and (wanted[name] != self._driven[name] or name in self.failures):
                self._driven[name] = wanted[name]
                self._guard(name, self._pins.write, output.pin, wanted[name] == output.active_high)

    def check_relay(self) -> None:
        """Raises `PinError` if the relay's pin has failed, since the door is then out of control."""
        if failure := self.failures.get("relay"):
            raise PinError(failure)

    def rest(self) -> None:
        self.drive(dict.fromkeys(self._outputs, False))

    def _guard[T](self, name: str, action: Callable[..., T], *arguments: Any) -> T | None:
        try:
            result = action(*arguments)
        except PinError as error:
            self.failures.setdefault(name, str(error))
            return None
        self.failures.pop(name, None)
        return result


def _moved(wire: Output | Input, other: Output | Input | None) -> bool:
    return any(
        getattr(wire, key, None) != getattr(other, key, None) for key in ("pin", "active_high", "pull")
    )
