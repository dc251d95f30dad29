"""Scans the empty hood: for the calibration to record, and for `doctor` to compare with that record."""

import numpy as np

from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.config.rig import ScanSection
from palmlock.device.scanning.calibration import Calibration
from palmlock.pipeline.arrays import green_of
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.calibrating.hood import SHARPNESS_STEPS, Hood, describe_hood, hood_fringes
from palmlock.pipeline.palm.blobs import find_blobs
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.survey import survey

_SCANS = 3
"""A matt black hood returns little light, so several scans are averaged."""


class HoodOccupiedError(CalibrationError):
    """Something is where a hand would be."""


def look_at_hood(calibrator: Calibrator, calibration: Calibration, reach: ScanSection) -> Hood | None:
    """None if the hood returns too little light to be described."""
    calibrator.tables = calibration.response.tables
    calibrator.expose()
    fringes = hood_fringes(calibrator.projector_px[0], calibration.period_px)
    totals = np.zeros((len(fringes), *calibrator.sequencer.camera.size_px[::-1]), np.uint16)
    for _ in range(_SCANS):
        totals += [green_of(planes) for planes in calibrator.scan(fringes)]
    frames = [np.asarray(np.rint(total / _SCANS), np.uint8) for total in totals]
    seen = survey(ScanFrames.of(frames[:-SHARPNESS_STEPS]), fringes[:-SHARPNESS_STEPS], calibration.geometry)
    if blob := next(find_blobs(seen, reach.far_mm), None):
        raise HoodOccupiedError(f"Something is within reach, {blob.distance_mm:.0f} mm from the camera.")
    palm_mm = (reach.near_mm + reach.far_mm) / 2
    return describe_hood(seen, frames, fringes, calibrator.brightness, calibrator.gain, palm_mm)
