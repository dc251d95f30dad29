"""The support bundle: one JSON file, made only of parts that are known to be safe to send.

Names, match scores and free text stay out. A message about the config could quote a secret, so the
settings come from the validated model, which masks them.
"""

import json
import platform
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.files import replacing
from palmlock.device.control.client import call
from palmlock.device.control.log_export import LogPages
from palmlock.device.diagnosis.doctor import Examination

VERSION = 1
EVENTS = 500

_FORMAT = "palmlock support bundle"
_LIBRARIES = ("palmlock", "numpy", "msgspec", "cryptography", "picamera2", "rpi-lgpio")
_MAY_QUOTE_A_SECRET_OR_A_NAME = ("config", "daemon", "store", "clock")
_STATUS_KEYS = ("state", "tries", "alarms", "lockdown", "locked_out_s", "people", "palms", "time", "clock")
_SCAN_MEASURES = ("distance_mm", "tilt_deg", "noise_mm", "focus", "contrast", "scan_ms", "decision_ms")


def _only(keys: tuple[str, ...], source: Mapping[str, Any]) -> dict[str, Any]:
    return {key: source[key] for key in keys if key in source}


def _versions() -> dict[str, str]:
    import cv2

    installed = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    return {
        "system": platform.platform(),
        "python": platform.python_version(),
        "opencv": cv2.__version__,
        **installed,
    }


def _calibration(state_dir: Path) -> object:
    from palmlock.device.scanning.calibration import FILE_NAME, load_calibration

    try:
        return load_calibration(state_dir / FILE_NAME).as_json()
    except (PalmlockError, OSError):
        return None


def _events(state_dir: Path) -> list[dict[str, Any]]:
    log = LogPages(lambda command, **arguments: call(state_dir, command, arguments), {"last": EVENTS})
    return [
        {
            "seq": seq,
            "time": time,
            "event": event,
            "reason": reason,
            **_only(_SCAN_MEASURES, json.loads(facts)),
        }
        for page in log
        for seq, time, event, _, reason, facts in page
    ]


def _contents(found: Examination) -> dict[str, object]:
    checks = [
        replace(check, finding="Left out.") if check.name in _MAY_QUOTE_A_SECRET_OR_A_NAME else check
        for check in found.checks
    ]
    status, state_dir = found.status, found.state_dir
    return {
        "format": _FORMAT,
        "version": VERSION,
        "versions": _versions(),
        "checks": [asdict(check) for check in checks],
        "settings": found.config and found.config.as_json(),
        "calibration": state_dir and _calibration(state_dir),
        "status": status and {**_only(_STATUS_KEYS, status), "faults": [f["code"] for f in status["faults"]]},
        "events": status and state_dir and _events(state_dir),
    }


def check_destination(path: Path) -> None:
    """Refuses a path that is in use for anything but an earlier bundle."""
    if not path.parent.is_dir():
        raise BadInputError(f"{path.parent} does not exist. Make it, or choose another --bundle.")
    if path.exists() and not (path.is_file() and _is_replaceable(path)):
        raise BadInputError(f"{path} exists, and is not a support bundle. Choose another name.")


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100)
    return not start or _FORMAT.encode() in start


def write_bundle(found: Examination, path: Path) -> None:
    with replacing(path) as file:
        file.write(json.dumps(_contents(found), indent=1).encode())
    # It is made under sudo, and fetched by an ordinary user.
    path.chmod(0o644)
