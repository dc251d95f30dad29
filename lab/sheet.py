"""One picture of a scan's stages: fringes, depth, ROI, both curvatures and the masses."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from palmlock.pipeline.arrays import Grey, Mask, floats
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.scan import ScanModel, read_palm
from palmlock.pipeline.palm.survey import survey
from palmlock.pipeline.recognition.curvature import curvatures

_PANEL_PX = 320
_TITLE_PX = 30
_COLUMNS = 4
_INK = (235, 235, 235)
_MASS_COLOURS = {
    "best": (90, 190, 60),
    "others": (40, 170, 230),
    "stranger": (60, 60, 220),
    "copy": (200, 90, 190),
    "theta": (130, 130, 130),
}


def _write(image: Grey, text: str, x: int, y: int, colour: tuple[int, int, int] = _INK) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.48, colour, 1, cv2.LINE_AA)


def _blank() -> Grey:
    return np.zeros((_PANEL_PX, _PANEL_PX, 3), np.uint8)


def _shaded(values: object, valid: Mask | None = None, colours: int = cv2.COLORMAP_BONE) -> Grey:
    """Stretched over its own range, and fitted into a panel."""
    field = floats(values)
    valid = np.ones(field.shape, np.bool_) if valid is None else valid
    low, high = np.percentile(field[valid], [0.5, 99.5]) if valid.any() else (0, 1)
    levels = np.clip(np.where(valid, field - low, 0) * 255 / max(high - low, 1e-9), 0, 255).astype(np.uint8)
    scale = _PANEL_PX / max(field.shape)
    image = cv2.resize(
        cv2.applyColorMap(levels, colours) * valid[..., None],
        None,
        fx=scale,
        fy=scale,
        interpolation=cv2.INTER_AREA,
    )
    panel = _blank()
    top = (_PANEL_PX - len(image)) // 2
    panel[top : top + len(image), : image.shape[1]] = image
    return panel


def _masses(masses: Mapping[str, Mapping[str, float]]) -> Grey:
    panel = _blank()
    for row, (source, shares) in enumerate(masses.items()):
        top, left = 20 + row * ((_PANEL_PX - 40) // len(masses)), 10.0
        _write(panel, source, 10, top - 4)
        for focus, colour in _MASS_COLOURS.items():
            right = left + shares[focus] * (_PANEL_PX - 20)
            panel[top : top + 16, round(left) : round(right)] = colour
            left = right
    letters = 0
    for focus, colour in _MASS_COLOURS.items():
        _write(panel, focus, 10 + 9 * letters, _PANEL_PX - 8, colour)
        letters += len(focus) + 1
    return panel


def draw_sheet(frames: Sequence[Grey], model: ScanModel, details: Mapping[str, Any]) -> Grey:
    """`details` is the scan's row from `palmlock test`."""
    reduced = ScanFrames.of(frames)
    seen = survey(reduced, model.fringes, model.geometry)
    within_reach = seen.decoded.valid & (seen.depth_mm < model.far_mm)
    panels = {
        "fine fringes": _shaded(seen.working_frames[0]),
        "guide fringes": _shaded(seen.frames[7]),
        "depth": _shaded(-seen.depth_mm, within_reach, cv2.COLORMAP_TURBO),
    }
    if roi := read_palm(reduced, model).roi:
        # Blurred about as the line filters do it, or noise would hide the creases.
        mean, gaussian = (cv2.GaussianBlur(floats(bend), (0, 0), 1.2) for bend in curvatures(roi.depth))
        whole = cv2.erode(roi.valid.astype(np.uint8), np.ones((13, 13), np.uint8), borderValue=(0,))
        inside = cv2.resize(whole, mean.shape) > 0
        panels["ROI picture"] = _shaded(roi.picture)
        panels["ROI depth"] = _shaded(roi.depth, roi.valid, cv2.COLORMAP_TURBO)
        panels["mean curvature"] = _shaded(mean, inside)
        panels["Gaussian curvature"] = _shaded(gaussian, inside)
    panels[f"masses: {details['reason'] or 'recognised'}"] = _masses(details.get("masses", {}))
    sheet = np.zeros(
        (-(-len(panels) // _COLUMNS) * (_PANEL_PX + _TITLE_PX), _COLUMNS * _PANEL_PX, 3), np.uint8
    )
    for number, (title, panel) in enumerate(panels.items()):
        top, left = number // _COLUMNS * (_PANEL_PX + _TITLE_PX) + _TITLE_PX, number % _COLUMNS * _PANEL_PX
        sheet[top : top + _PANEL_PX, left : left + _PANEL_PX] = panel
        _write(sheet, title, left + 10, top - 9)
    return sheet
