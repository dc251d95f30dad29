"""What the Pi's GPIO header allows, and what it does before the daemon starts."""

from collections.abc import Iterable
from pathlib import Path

from palmlock.device.base.models import FieldError, KeyPath
from palmlock.device.config.door import Input, Output, Wiring
from palmlock.device.config.rig import ProjectorSection

# Left out of suggestions: 2 and 3 carry the battery clock.
_GENERAL_PINS = range(4, 28)
_PULLED_UP_AT_POWER_ON = range(9)
_SERIAL_CONSOLE_PINS = (14, 15)
_HEADER_PORTS = ("serial0", "ttyAMA0", "ttyS0")
_DPI_PINS = range(22)
_DPI_I2C_PINS = (23, 24)
_I2C_1_PINS = (2, 3)


def check_pins(wiring: Wiring, projector: ProjectorSection, panel_port: Path | None) -> None:
    """Raises `FieldError` for a pin used twice, or a relay pin that would unlock during boot."""
    owners = _projector_pins(projector)
    if panel_port and panel_port.name in _HEADER_PORTS:
        if holder := owners.get(_SERIAL_CONSOLE_PINS[0]):
            raise FieldError(("osdp", "port"), f"its pins are used by {holder}. Use a USB adapter")
        owners |= dict.fromkeys(_SERIAL_CONSOLE_PINS, "osdp.port")
    wanted: dict[str, Output | Input] = {**wiring.outputs(), **wiring.inputs()}
    free = sorted(set(_GENERAL_PINS) - set(owners) - {section.pin for section in wanted.values()})
    for name, section in wanted.items():
        if section.pin in owners:
            raise FieldError(
                _key_of(name),
                f"GPIO {section.pin} is already used by {owners[section.pin]}. Free pins: {_listed(free)}",
            )
        owners[section.pin] = name
    relay = wiring.relay
    if relay and not _rests_inactive(relay.pin, relay.active_high):
        level = "high" if relay.active_high else "low"
        safe = _listed(pin for pin in free if _rests_inactive(pin, relay.active_high))
        raise FieldError(
            _key_of("relay"),
            f"GPIO {relay.pin} can be {level} while the Pi boots, which would unlock the door. "
            f"For a relay that is active {level}, use one of: {safe}",
        )


def config_txt_lines(wiring: Wiring) -> list[str]:
    """Lines for the Pi's config.txt that hold each output inactive until the daemon starts, relay first."""
    return [f"gpio={out.pin}=op,{'dl' if out.active_high else 'dh'}" for out in wiring.outputs().values()]


def _projector_pins(projector: ProjectorSection) -> dict[int, str]:
    owners: dict[int, str] = {}
    on_dpi = projector.connector.startswith("DPI")
    if on_dpi:
        owners |= dict.fromkeys(_DPI_PINS, "the DPI projector")
    if projector.i2c_writes and (on_dpi or projector.i2c_bus == 1):
        owners |= dict.fromkeys(_DPI_I2C_PINS if on_dpi else _I2C_1_PINS, "the projector's I2C")
    return owners


def _rests_inactive(pin: int, active_high: bool) -> bool:
    return pin not in _SERIAL_CONSOLE_PINS and (pin in _PULLED_UP_AT_POWER_ON) != active_high


def _key_of(name: str) -> KeyPath:
    return ("led", "pins") if name.startswith("led") else (name, "pin")


def _listed(pins: Iterable[int]) -> str:
    return ", ".join(map(str, pins)) or "none"
