"""Finds which way a hand points, and redraws it with the fingers up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Floats, Grey, Mask, floats

Point = NDArray[np.float64]

# The upright hand is drawn at the scale that gives the widest circle in its palm this radius, which is about
# a millimetre to a cell. The fingers lie beyond row 0, and other lengths are shares of the radius.
RADIUS = 40
SIDE = 144
MIDDLE_COLUMN, MIDDLE_ROW = 72, 84
_ROWS = (np.arange(SIDE)[:, None] - MIDDLE_ROW) / RADIUS
_COLUMNS = (np.arange(SIDE) - MIDDLE_COLUMN) / RADIUS
_PALM_ALONE = np.hypot(_COLUMNS / 0.45, _ROWS / 0.6) < 1
"""No valley reaches this far in, so a dip here is a crease."""
_PAST_THE_PALM = np.hypot(_COLUMNS, _ROWS) > 1.3
_WIDER_THAN_A_GROOVE = np.ones((1, 9), np.uint8)
_SPECK_CELLS = 15
_OFF_THE_HAND = -1000.0

_ANGLES = np.radians(np.arange(0, 360, 3))
_FINGER_RADII = np.linspace(1.3, 2.7, 16)
_WIDER_THAN_A_FINGER = np.ones((1, 9), np.uint8)
"""In steps of `_ANGLES`. A forearm is wider still."""
_NEAR_IN_ANGLE = floats(np.maximum(np.cos(_ANGLES - _ANGLES[:, None]) - np.cos(np.pi / 4), 0))
"""Four fingers fit within 45 degrees either way. At 60, the thumb drew the direction towards itself."""
_WRIST_WEIGHT = 0.15
"""It must stay small, because closed fingers with faint grooves look like a wrist."""
_RIVAL_SHARE = 0.5


@dataclass(frozen=True)
class Silhouette:
    """A hand as any camera sees it."""

    outline: Grey
    """One on the hand, and zero beside it."""
    surface: Floats
    """Any measure that dips by one or more in the groove between two fingers, and by less in a crease."""
    centre_px: Point
    radius_px: float
    """Of the widest circle in the palm."""

    def __post_init__(self) -> None:
        # In place, because a copy would raise the daemon's peak of memory.
        self.surface[self.outline == 0] = _OFF_THE_HAND


@dataclass(frozen=True)
class Upright:
    """The hand redrawn with the fingers up."""

    on_hand: Mask
    cuts: Mask
    """All that is not hand, and the grooves between its fingers."""
    to_frame: NDArray[np.float64]
    """An affine map from column and row here to the frame's pixels."""


def clearance_px(outline: Grey) -> Floats:
    """Each pixel's distance from the outline. The frame's edge counts as outline."""
    padded = cv2.copyMakeBorder(outline, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return floats(cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5))[1:-1, 1:-1]


def upright_views(hand: Silhouette) -> Iterator[Upright]:
    """One for each direction in which the fingers may lie, the likeliest first."""
    for angle in _directions_of_fingers(hand):
        up_x, up_y = math.cos(angle), math.sin(angle)
        axes = np.array([[-up_y, -up_x], [up_x, -up_y]]) * hand.radius_px / RADIUS
        to_frame = np.column_stack([axes, hand.centre_px - axes @ (MIDDLE_COLUMN, MIDDLE_ROW)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        drawn = floats(
            cv2.warpAffine(hand.surface, to_frame, (SIDE, SIDE), flags=flags, borderValue=(_OFF_THE_HAND,))
        )
        yield Upright(drawn > _OFF_THE_HAND / 2, _gaps_and_grooves(drawn), to_frame)


def _directions_of_fingers(hand: Silhouette) -> list[float]:
    """The likeliest angle, and a rival if there is one, since a ribbed cuff can look like fingers.

    Circles round the palm cross most ridges of a finger's width on the fingers' side.
    """
    x, y = (
        floats(middle + hand.radius_px * np.outer(_FINGER_RADII, wave(_ANGLES)))
        for middle, wave in zip(hand.centre_px, (np.cos, np.sin), strict=True)
    )
    circles = floats(cv2.remap(hand.surface, x, y, cv2.INTER_LINEAR, borderValue=(_OFF_THE_HAND,)))
    on_hand = cv2.remap(hand.outline, x, y, cv2.INTER_NEAREST)
    ridges = np.minimum(circles - _without_narrow(circles), 1) * on_hand
    # A finger runs on from circle to circle, and a bracelet's beads do not.
    ridges = cv2.morphologyEx(ridges, cv2.MORPH_OPEN, np.ones((3, 1), np.uint8))
    # Fingertips may be out of view while the thumb is not, so only what is in view counts.
    height, width = hand.surface.shape
    in_view = ((x > 0) & (x < width) & (y > 0) & (y < height)).sum(axis=0)
    fingers = ridges.sum(axis=0) / np.maximum(in_view, len(_FINGER_RADII) // 3)
    # A wrist on the other side settles it where a thumb and two fingers might pass for the fingers.
    opposite_wrist = np.roll(_without_narrow(floats(on_hand[:3])).mean(axis=0), len(_ANGLES) // 2)
    likeness = _NEAR_IN_ANGLE @ (fingers + _WRIST_WEIGHT * opposite_wrist)
    best = likeness.argmax()
    rival = np.where(np.cos(_ANGLES - _ANGLES[best]) < 0, likeness, 0).argmax()
    return [
        float(_ANGLES[index]) for index in (best, rival) if likeness[index] >= _RIVAL_SHARE * likeness[best]
    ]


def _without_narrow(circles: Floats) -> Floats:
    """Levels every ridge that is no wider than a finger."""
    return floats(
        np.hsplit(cv2.morphologyEx(np.tile(circles, 3), cv2.MORPH_OPEN, _WIDER_THAN_A_FINGER), 3)[1]
    )


def _gaps_and_grooves(upright: Floats) -> Mask:
    """All that is not hand, with the grooves that lead out to it. A crease or a hole leads nowhere."""
    rimless = np.where(upright < _OFF_THE_HAND / 100, np.float32(_OFF_THE_HAND), upright)
    dips = cv2.morphologyEx(rimless, cv2.MORPH_BLACKHAT, _WIDER_THAN_A_GROOVE)
    grooves = cv2.blur(np.minimum(dips, 2), (1, 7)) > 1
    cuts = ((upright < _OFF_THE_HAND / 2) | grooves) & ~_PALM_ALONE
    count, numbered = cv2.connectedComponents(cuts.view(np.uint8))
    labels = np.asarray(numbered, np.int32)
    leads_out = np.bincount(labels[_PAST_THE_PALM], minlength=count) > _SPECK_CELLS
    return np.asarray(cuts & leads_out.take(labels), np.bool_)
