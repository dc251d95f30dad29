"""The file that remembers how the empty hood looked, so that a restart cannot hide a knock."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from palmlock.device.base.files import replacing
from palmlock.device.scanning.calibration import MAX_FILE_BYTES, Calibration
from palmlock.pipeline.calibrating.probes import LOOK_SHAPE, Look

FILE_NAME = "empty-hood.json"

log = logging.getLogger(__name__)


def _digest(calibration: Calibration) -> str:
    return hashlib.sha256(json.dumps(calibration.as_json()).encode()).hexdigest()


def load_reference(path: Path, calibration: Calibration) -> Look | None:
    """None if the file is missing, damaged or made under another calibration. It is then learnt anew."""
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(MAX_FILE_BYTES))
        real, imaginary = np.array(stored["cells"], float).reshape(2, *LOOK_SHAPE)
        look = np.asarray(real + 1j * imaginary)
        if stored["calibration"] == _digest(calibration) and np.isfinite(look).all() and look[1].any():
            return look
    except FileNotFoundError:
        pass
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        log.warning("%s cannot be read (%s), so the empty hood is learnt again", path, error)
    return None


def save_reference(path: Path, calibration: Calibration, look: Look) -> None:
    """A disk that cannot be written raises its own fault, and the checks go on from memory."""
    cells = np.round([look.real, look.imag], 3).ravel().tolist()
    try:
        with replacing(path) as file:
            file.write(json.dumps({"calibration": _digest(calibration), "cells": cells}).encode())
    except OSError as error:
        log.warning("%s cannot be written (%s)", path, error.strerror)
