"""Saves the scan that `palmlock test` sent back, and decodes capture folders."""

from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from palmlock.device.base.errors import BadInputError
from palmlock.device.base.files import replacing
from palmlock.device.base.models import checked
from palmlock.device.scanning.calibration import FILE_NAME, Calibration, load_calibration, save_calibration
from palmlock.device.scanning.captures import Capture, from_png, read_capture, write_capture
from palmlock.lab.sheet import draw_sheet
from palmlock.pipeline.arrays import Grey
from palmlock.pipeline.palm.scan import ScanModel

SHEET_NAME = "sheet.png"


def _unpack(reply: Mapping[str, Any]) -> tuple[list[Grey], Calibration, ScanModel]:
    recording = reply["recording"]
    frames = [from_png(b64decode(frame)) for frame in recording["frames"]]
    calibration = checked(recording["calibration"], Calibration)
    return frames, calibration, calibration.scan_model(**recording["limits"])


def save_sheet(reply: Mapping[str, Any], path: Path) -> None:
    frames, _, model = _unpack(reply)
    path.write_bytes(cv2.imencode(".png", draw_sheet(frames, model, reply["scans"][-1]))[1].tobytes())


def save_recording(reply: Mapping[str, Any], folder: Path) -> None:
    frames, calibration, model = _unpack(reply)
    write_capture(folder, Capture(frames, model.fringes, *calibration.geometry.projector.size_px))
    save_calibration(folder / FILE_NAME, calibration)
    save_sheet(reply, folder / SHEET_NAME)


def decode_capture(folder: Path, out: Path, calibration_file: Path | None) -> dict[str, object]:
    geometry = load_calibration(calibration_file).geometry if calibration_file else None
    capture = read_capture(folder)
    size_px = capture.frames[0].shape[::-1]
    if geometry and (geometry.camera.size_px, geometry.projector.size_px[0]) != (
        size_px,
        capture.projector_width_px,
    ):
        raise BadInputError(
            f"{calibration_file} is for frames of {geometry.camera.size_px} pixels and a projector "
            f"{geometry.projector.size_px[0]} wide, but {folder} has {size_px} and "
            f"{capture.projector_width_px}. Use the calibration of the rig that took the capture."
        )
    decoded = capture.decode()
    column = np.where(decoded.valid, decoded.coordinate_px, np.float32(np.nan))
    with replacing(out) as file:
        if geometry:
            np.savez(file, column=column, points_mm=geometry.points_mm(column))
        else:
            np.savez(file, column=column)
    return {
        "out": str(out),
        "width_px": size_px[0],
        "height_px": size_px[1],
        "valid": float(decoded.valid.mean()),
    }
