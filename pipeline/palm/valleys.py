"""Finds the valleys beside the index and little fingers, for either hand at any rotation.

A valley ends a gap between two fingers, or the groove between two that touch. Lengths are shares of the
palm's radius. They were set on photographs of real hands, opening and closing, and on both simulated rigs.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import combinations
from operator import itemgetter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Mask
from palmlock.pipeline.palm.silhouette import (
    MIDDLE_COLUMN,
    MIDDLE_ROW,
    RADIUS,
    SIDE,
    Point,
    Silhouette,
    Upright,
    upright_views,
)
from palmlock.pipeline.roi import Side

_VALLEYS_ACROSS_THE_PALM = (0.24, 0.76)
_MAX_CANDIDATES = 9
"""Every three of them are tried, so a ragged outline must not supply many."""
_CLEAR_FIT = 0.5
"""Valleys that fit worse than this may be a bracelet's, so the hand's other end is looked at too."""
_CLEAR_SIDE = 0.15
"""A thumb that stands out by less area than this, in square radii, may be on either side."""


@dataclass(frozen=True)
class Valleys:
    """Left and right are as seen with the fingers up."""

    left_px: Point
    right_px: Point
    palm_width_px: float
    side: Side | None
    all_seen: bool
    """Whether all three valleys showed. If not, these two are where the palm's edges suggest."""


def find_valleys(hand: Silhouette) -> Valleys:
    """Always gives an answer. Where no valley shows, it takes the place at which hands usually have one."""
    fits = []
    for view in upright_views(hand):
        fits.append((*_outer_of_three(view.cuts), view))
        if fits[-1][0] < _CLEAR_FIT:
            break
    misfit, tips, view = min(fits, key=itemgetter(0))
    all_seen = misfit <= 1
    if not all_seen:
        *_, view = fits[0]
        tips = _where_usual(view)
    edges = _edges(view.cuts, tips)
    left_px, right_px = tips @ view.to_frame[:, :2].T + view.to_frame[:, 2]
    width_px = (edges[1] - edges[0]) * hand.radius_px / RADIUS
    return Valleys(left_px, right_px, width_px, _side(view.on_hand, tips, edges), all_seen)


def _free_run(cuts: Mask) -> NDArray[np.intp]:
    """How far each row goes before its first cut."""
    return np.asarray(np.where(cuts.any(axis=1), cuts.argmax(axis=1), cuts.shape[1]), np.intp)


def _front_rows(cuts: Mask) -> NDArray[np.intp]:
    """In each column, the row of the first cut on the way from the middle of the palm to the fingers."""
    return MIDDLE_ROW - _free_run(cuts[MIDDLE_ROW::-1].T)


def _outer_of_three(cuts: Mask) -> tuple[float, NDArray[np.float64]]:
    """Of the three valleys that lie most like those between four fingers, the misfit and the outer two."""
    front_rows, reach = _front_rows(cuts), round(0.3 * RADIUS)
    # A valley is lower than the columns beside it, and has a finger's wall close by on each side.
    windows = sliding_window_view(np.pad(front_rows, reach, constant_values=MIDDLE_ROW), 2 * reach + 1)
    lowest = windows[:, reach - 4 : reach + 5].argmax(axis=1) == 4
    wall_rows = np.maximum(windows[:, :reach].min(axis=1), windows[:, reach:].min(axis=1))
    walled = (front_rows - wall_rows > 0.2 * RADIUS) & (front_rows < MIDDLE_ROW - 0.2 * RADIUS)
    columns = np.flatnonzero(lowest & walled)[:_MAX_CANDIDATES].tolist()
    bottoms = [_bottom(front_rows, column) for column in columns]
    best = min(combinations(bottoms, 3), key=_unlike_fingers, default=())
    return _unlike_fingers(best) if best else math.inf, np.array(best[::2])


def _unlike_fingers(bottoms: tuple[Point, ...]) -> float:
    """Above one, these are not the three valleys between four fingers."""
    first, middle, last = (complex(*bottom) / RADIUS for bottom in bottoms)
    before, after = middle - first, last - middle
    if not before or not after:
        return math.inf
    misfits = (
        # They are evenly spaced, and span about one radius.
        math.log(abs(before) / abs(after)) / 0.6,
        math.log(abs(last - first)) / 0.65,
        # The middle one stands a little ahead of the others, and straight ahead of the palm.
        cmath.phase(after / before) - 0.45,
        (middle.real - MIDDLE_COLUMN / RADIUS) / 0.7,
        # Their line lies across the hand, to within a radian.
        cmath.phase(last - first),
    )
    return math.hypot(*misfits)


def _where_usual(view: Upright) -> NDArray[np.float64]:
    """For a hand that shows fewer than three valleys: those nearest to where the palm's edges put them."""
    front_rows = _front_rows(view.cuts)
    central = front_rows[np.abs(np.arange(SIDE) - MIDDLE_COLUMN) <= 0.4 * RADIUS].max()
    usual_row = float(np.clip(central, MIDDLE_ROW - 1.4 * RADIUS, MIDDLE_ROW - 0.6 * RADIUS))
    tips = np.full((2, 2), usual_row + 0.25 * RADIUS)
    # The edges say where to look for the valleys, and the valleys where to measure the edges.
    for _ in range(2):
        left, right = _edges(view.cuts, tips)
        width = max(right - left, RADIUS)
        tips = np.array(
            [
                _nearest_valley(front_rows, left + share * width, width, usual_row)
                for share in _VALLEYS_ACROSS_THE_PALM
            ]
        )
    # The little finger starts lower than the index finger. If it seems not to, its groove has faded out.
    if abs(thumb := _thumb_on_right(view.on_hand, tips, (left, right))) > _CLEAR_SIDE:
        little, index = tips if thumb > 0 else tips[::-1]
        little[1] = max(little[1], index[1] + 0.1 * RADIUS)
    return tips


def _edges(cuts: Mask, tips: NDArray[np.float64]) -> tuple[float, float]:
    """The columns of the palm's two edges, each measured below its valley and above the thumb."""
    bands = (cuts[round(row + 0.1 * RADIUS) : round(row + 0.45 * RADIUS)] for row in tips[:, 1])
    left, right = (
        MIDDLE_COLUMN + way * float(np.sort(_free_run(band[:, MIDDLE_COLUMN::way]))[len(band) // 2])
        for band, way in zip(bands, (-1, 1), strict=True)
    )
    return left, right


def _nearest_valley(
    front_rows: NDArray[np.intp], usual_column: float, width: float, usual_row: float
) -> Point:
    """The bottom of the valley that is nearest to the usual place."""
    columns = np.arange(SIDE)
    # What comes much lower than the other valleys is the side of the palm, or the thumb's own valley.
    rows = np.where(front_rows > usual_row + 0.55 * RADIUS, 0, front_rows)
    misfit = np.maximum(usual_row - rows, 0) / RADIUS + ((columns - usual_column) / (0.24 * width)) ** 2
    if misfit.min() > 0.7:
        return np.array([usual_column, usual_row])
    return _bottom(rows, int(misfit.argmin()))


def _bottom(front_rows: NDArray[np.intp], column: int) -> Point:
    """The mean of the lowest stretch near a column, which moves less than its lowest point does."""
    columns = np.arange(max(column - 6, 0), min(column + 7, SIDE))
    rows = front_rows[columns]
    weights = np.maximum(rows - rows.max() + 2.5, 0)
    return np.asarray(np.array([columns, rows]) @ weights / weights.sum(), np.float64)


def _thumb_on_right(on_hand: Mask, tips: NDArray[np.float64], edges: tuple[float, float]) -> float:
    """The area by which the thumb and its mound stand out on the right, less the same on the left."""
    below = round(tips[:, 1].mean())
    palm = on_hand[below : below + round(1.5 * RADIUS)]
    left, right = (max(round(edge), 0) for edge in edges)
    return (int(palm[:, right:].sum()) - int(palm[:, :left].sum())) / RADIUS**2


def _side(on_hand: Mask, tips: NDArray[np.float64], edges: tuple[float, float]) -> Side | None:
    """Seen with the fingers up, a right palm has its thumb on the right and its lowest valley on the left."""
    lean = _thumb_on_right(on_hand, tips, edges) + 0.5 * (tips[0, 1] - tips[1, 1]) / RADIUS
    return None if abs(lean) < _CLEAR_SIDE else Side.RIGHT if lean > 0 else Side.LEFT
