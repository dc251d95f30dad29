"""What the empty hood looks like, so that a later look can tell what has changed in the scanner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from palmlock.pipeline.arrays import Floats, Grey, floats
from palmlock.pipeline.calibrating.board import unsaturated
from palmlock.pipeline.calibrating.paper import fringe_contrast
from palmlock.pipeline.fringes.decode import waves
from palmlock.pipeline.fringes.patterns import GREEN, GUIDE_MODULATION, Fringe, scan_fringes
from palmlock.pipeline.palm.frames import shrunk
from palmlock.pipeline.palm.survey import Survey

GRID = (9, 12)
"""Rows and columns of the cells in which depth is kept."""

SHARPNESS_STEPS = 4

_FINEST_PER_FINE = 0.64
"""Blur costs a fringe of this period two and a half times what it costs the fine one."""
_MIN_VALID_SHARE = 0.6
_MAX_CELL_SPREAD_MM = 40.0
"""A cell whose depths spread further holds an edge, such as the wrist rest's."""
_MIN_CELLS = 8


class Hood(Struct, frozen=True, forbid_unknown_fields=True):
    depth_mm: tuple[float | None, ...]
    """Row by row. None where a cell is dark, or holds an edge."""
    brightness: float
    """The fringes' swing in counts, at full brightness and a gain of one."""
    room_light: float
    """As a share of the projector's white on a palm, which is nearer than the hood."""
    contrast: float
    """`fringe_contrast`, which the fake check depends on."""
    sharpness: float
    """The same for a much finer fringe, which a small change of either focus shows in."""


def hood_fringes(projector_width_px: int, period_px: float) -> tuple[Fringe, ...]:
    """An ordinary scan in green alone, then the fringe that measures sharpness."""
    ordinary = (replace(fringe, light=GREEN) for fringe in scan_fringes(projector_width_px, period_px))
    finest = (Fringe(_FINEST_PER_FINE * period_px, 90.0 * step) for step in range(SHARPNESS_STEPS))
    return (*ordinary, *finest)


def _cell_depth_mm(cell: Floats) -> float | None:
    known = cell[np.isfinite(cell)]
    if len(known) < _MIN_VALID_SHARE * cell.size:
        return None
    near, middle, far = np.quantile(known, [0.1, 0.5, 0.9]).tolist()
    return round(middle, 2) if far - near < _MAX_CELL_SPREAD_MM else None


def describe_hood(
    seen: Survey,
    frames: Sequence[Grey],
    fringes: Sequence[Fringe],
    brightness: float,
    gain: float,
    palm_mm: float,
) -> Hood | None:
    """`seen` is the survey of the ordinary scan among the frames. None if too little of the hood is lit."""
    small = [*seen.frames, *map(shrunk, frames[len(seen.frames) :])]
    lit = seen.decoded.valid & unsaturated(small)
    depth_mm = floats(np.where(lit, seen.depth_mm, np.nan))
    cells = tuple(
        _cell_depth_mm(cell)
        for band in np.array_split(depth_mm, GRID[0])
        for cell in np.array_split(band, GRID[1], axis=1)
    )
    if len(cells) - cells.count(None) < _MIN_CELLS:
        return None
    finest, fine, guide, *_ = waves(small, fringes).values()
    # A fixed limit would drop the dimmer pixels as the projector fades, and so hide the fading.
    bright = unsaturated(small) & (guide.amplitude > 0.25 * np.quantile(guide.amplitude, 0.9))
    swing = 2 * float(np.median(guide.amplitude[bright])) / GUIDE_MODULATION
    on_hood = max(0.0, brightness * (float(np.median(fine.mean[bright])) / swing - 0.5))
    return Hood(
        cells,
        brightness=swing / (brightness * gain),
        room_light=on_hood * (palm_mm / float(np.median(depth_mm[lit]))) ** 2,
        contrast=fringe_contrast(seen.frames, seen.fringes, bright),
        sharpness=2 * float(np.median(finest.amplitude[bright])) / swing,
    )


def drift_mm(before: Hood, now: Hood) -> float | None:
    """How far the hood seems to have moved. None if the two looks have too few cells in common."""
    changes = np.abs(np.array(now.depth_mm, float) - np.array(before.depth_mm, float))
    changes = changes[np.isfinite(changes)]
    return float(np.median(changes)) if len(changes) >= _MIN_CELLS else None
