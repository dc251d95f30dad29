"""Cheap questions about single frames: has the scene changed, how fast is it moving, how bright is it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from palmlock.pipeline.arrays import Floats, Grey, floats, quantile

_GLIMPSE_WIDTH_PX = 64
_OUTLINE_WIDTH_PX = 45
"""A cell of the outline is about one fine fringe wide, so the fringes average out of it."""
_FRINGE_WIDTH_PX = 320
"""At this width a fine fringe still has seven pixels."""
_CHANGED_SHARE = 0.06
"""Of the view. Four fingers coming in fill that much, and a whole hand fills about a third."""
_CHANGE_RATIO = 0.35
_CHANGE_COUNTS = 1.5
"""A cell has changed if it differs by that share and these counts. The darkest palm triples the hood's."""
_MAX_STEADY_CHANGE = 0.06


def glimpse(frame: Grey) -> Floats:
    """The middle of the view, where a palm would be, small enough to think about at every frame."""
    height, width = frame.shape
    step = max(1, width * 3 // 8 // _GLIMPSE_WIDTH_PX)
    rows, columns = height * 3 // 8 // step, _GLIMPSE_WIDTH_PX
    top, left = (height - rows * step) // 2, (width - columns * step) // 2
    middle = floats(frame[top : top + rows * step, left : left + columns * step])
    return floats(cv2.resize(middle, (columns, rows), interpolation=cv2.INTER_AREA))


def outline(frame: Grey) -> Floats:
    """The whole view, so coarsely that neither fringes nor noise are left in it."""
    step = max(1, frame.shape[1] // _OUTLINE_WIDTH_PX)
    return floats(cv2.GaussianBlur(_binned(frame, step), (3, 3), 0))


def _binned(frame: Grey, step: int) -> Floats:
    rows, columns = frame.shape[0] // step, frame.shape[1] // step
    whole = floats(frame[: rows * step, : columns * step])
    return floats(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))


def has_changed(before: Floats, now: Floats) -> bool:
    """Whether two outlines differ by more than noise, flicker and slow changes of the room's light."""
    changed = np.abs(now - before) > _CHANGE_RATIO * np.minimum(now, before) + _CHANGE_COUNTS
    return bool(changed.mean() > _CHANGED_SHARE)


def is_steady(before: Floats, now: Floats) -> bool:
    """Whether two glimpses in a row are alike but for their noise."""
    return bool(quantile(np.abs(now - before), 0.98) < _MAX_STEADY_CHANGE * now.mean() + 0.5)


def _change_and_slopes(before: Floats, now: Floats) -> tuple[Floats, Floats]:
    """How each pixel changed, and its slopes along x and y."""
    # Roots make the noise even. The scaling takes out a change of gain.
    before, now = np.sqrt(before), np.sqrt(now)
    before *= now.mean() / max(float(before.mean()), 1e-3)
    slopes = [cv2.Sobel(before + now, -1, dx, 1 - dx, scale=1 / 16)[1:-1, 1:-1].ravel() for dx in (1, 0)]
    return floats((now - before)[1:-1, 1:-1].ravel()), floats(np.stack(slopes))


def _outline_shift_px(before: Floats, now: Floats) -> float:
    """How far the moving part of a picture has gone, by least squares on its slopes.

    Each pixel counts by how much it changed, so that still things such as the wrist rest count for nothing.
    """
    change, slopes = _change_and_slopes(before, now)
    weighted = slopes * (change * change + 1e-4)
    normal = weighted @ slopes.T
    normal += (0.003 * np.trace(normal) + 1e-9) * np.eye(2)
    return float(np.hypot(*np.linalg.solve(normal, weighted @ change)))


def _fringe_shift_px(before: Floats, now: Floats) -> float:
    """How far fringes have gone across themselves. Only the skin's own lines move along them."""
    change, slopes = _change_and_slopes(before, now)
    steepest = np.linalg.eigh(slopes @ slopes.T)[1][:, -1] @ slopes
    return float(abs(steepest @ change) / (steepest @ steepest + 1e-6))


@dataclass(frozen=True)
class Sighting:
    """A frame of the fine fringe, reduced to what shows motion."""

    outline: Floats
    """Motion across the view moves this."""
    fringes: Floats
    """The middle of the view, where motion along it moves the fringes."""

    @classmethod
    def of(cls, frame: Grey) -> Self:
        height, width = frame.shape
        middle = frame[height // 3 : -height // 3, width // 3 : -width // 3]
        return cls(outline(frame), _binned(middle, max(1, width // _FRINGE_WIDTH_PX)))

    def moved_views(self, before: Self, depth_per_fringe_shift: float) -> float:
        """How far the scene has come since then, across the view or along it, in widths of the view."""
        across = _outline_shift_px(before.outline, self.outline) / self.outline.shape[1]
        along = _fringe_shift_px(before.fringes, self.fringes) / (3 * self.fringes.shape[1])
        return float(max(across, along * depth_per_fringe_shift))


def middle_level(frame: Grey) -> float:
    """How bright the middle of the view is, averaged over the fringes and overlooking glints.

    Unlike the fringes' crests, this does not sink while the hand moves.
    """
    cells = outline(frame)
    rows, columns = (size // 3 for size in cells.shape)
    return quantile(cells[rows:-rows, columns:-columns], 0.9)


def peak_level(seen: Floats) -> float:
    """The level of a glimpse's fringe crests, overlooking glints."""
    return quantile(seen, 0.92)
