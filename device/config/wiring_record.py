"""What `run` last drove the pins with: for `release`, and for a start with a bad config.

The exit button depends on it, so it is kept twice, each copy with a serial number and a checksum. `release`
runs after a crash, so it takes what it needs from plain JSON and imports no schema.
"""

import json
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palmlock.device.base.files import replacing

if TYPE_CHECKING:
    from palmlock.device.config.schema import DoorConfig

VERSION = 1
FILE_NAMES = ("spare-wiring.json", "wiring.json")

Record = dict[str, Any]


def describe(config: "DoorConfig", coming: "DoorConfig | None" = None) -> Record:
    """While a reload is `coming`, either wiring may be on the pins, so the record rests those of both."""
    from palmlock.device.config.schema import DoorConfig

    wirings = [coming, config] if coming else [config]
    levels = {out.pin: not out.active_high for wiring in wirings for out in wiring.outputs().values()}
    # Where the two disagree about a pin, a relay decides.
    relays = {wiring.relay.pin: not wiring.relay.active_high for wiring in wirings if wiring.relay}
    return {
        "version": VERSION,
        "hardware": config.hardware,
        "resting_levels": [list(item) for item in {**relays, **levels, **relays}.items()],
        "reloading": coming is not None,
        "config": {
            key: value for key, value in config.as_json().items() if key in DoorConfig.__struct_fields__
        },
    }


def write_record(config: "DoorConfig", coming: "DoorConfig | None" = None) -> None:
    """Writes whichever copy does not say this already."""
    description, newest = describe(config, coming), read_record(config.state_dir) or {}
    is_news = any(newest.get(key) != value for key, value in description.items())
    record = {**description, "serial": newest.get("serial", 0) + is_news}
    record["checksum"] = _checksum(record)
    for name in FILE_NAMES:
        if _read_copy(config.state_dir / name) != record:
            with replacing(config.state_dir / name) as file:
                file.write(json.dumps(record, indent=1).encode())


def read_record(state_dir: Path) -> Record | None:
    copies = filter(None, (_read_copy(state_dir / name) for name in FILE_NAMES))
    return max(copies, key=lambda record: record.get("serial", 0), default=None)


def damaged_copies(state_dir: Path) -> list[str]:
    """Names each copy that is lost, damaged or out of date. Before the first start there is none."""
    newest = read_record(state_dir)
    # The first release kept one copy, without a serial number.
    expected = [name for name in FILE_NAMES if (state_dir / name).exists() or "serial" in (newest or {})]
    return [name for name in expected if newest is None or _read_copy(state_dir / name) != newest]


def recorded_config(state_dir: Path) -> "DoorConfig | None":
    from palmlock.device.config.schema import DoorConfig

    record = read_record(state_dir)
    try:
        return DoorConfig.of(**record["config"] | {"state_dir": state_dir}) if record else None
    except ValueError:
        return None


def _read_copy(path: Path) -> Record | None:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    match record:
        case {"version": version, "hardware": str(), "resting_levels": list(), "config": dict(), **rest}:
            is_whole = not rest or rest.get("checksum") == _checksum(record)
            return dict(record) if version == VERSION and is_whole else None
    return None


def _checksum(record: Record) -> int:
    content = {key: value for key, value in record.items() if key != "checksum"}
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
