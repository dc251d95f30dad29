"""Gives every image the same spectrum, so that strangers score alike on any rig.

A rig's ripple is a peak that everyone shares, and its blur a slope that makes all codes smoother. Both would
raise strangers' scores, and neither says who is there.
"""

from dataclasses import dataclass

import numpy as np

from palmlock.pipeline.recognition.fixed_point import Image, box_sum, rounded_shift
from palmlock.pipeline.roi import SIDE_PX

SIDE = SIDE_PX // 2
MAX_INPUT = 896
MAX_OUTPUT = 4095
LEVEL = 200
"""The usual size of a coefficient after levelling, which makes the image's RMS about 280."""
MAX_COEFFICIENT = 1024
"""The transform is orthonormal, so no sum exceeds 64 x 2^13 times this or `MAX_INPUT`: under 2^30."""
PEAK_TENTHS = 16
BASIS_BITS = 13

_INDEX = np.arange(SIDE)
COSINES = np.sqrt(np.where(_INDEX, 2, 1) / SIDE)[:, None] * np.cos(
    np.pi * np.outer(_INDEX, 2 * _INDEX + 1) / (2 * SIDE)
)
RING_OF = np.searchsorted((4 * np.arange(1, 19)) ** 2, np.add.outer(_INDEX**2, _INDEX**2), side="right")
"""Ring n holds wavelengths near 64 / (n + 0.5) pixels of the ROI."""

_FORWARD = np.rint(COSINES * (1 << BASIS_BITS)).astype(np.int32)
_INVERSE = _FORWARD.T.copy()
_RING_SIZES = np.bincount(RING_OF.ravel())
_RING_KEYS = RING_OF.astype(np.int64) << 32
_LOWER_QUARTILES = np.cumsum(_RING_SIZES) - _RING_SIZES + (_RING_SIZES - 1) // 4
"""Their places once the coefficients are sorted by ring, and within a ring by size."""
_GAIN_BITS = 10
_NEIGHBOURS = box_sum(np.ones((SIDE, SIDE), np.bool_), 2)
_CREASE_BAND = (RING_OF >= 2) & (RING_OF <= 9)


@dataclass(frozen=True)
class Levelled:
    image: Image
    rings: list[int]
    """Each ring's amplitude beforehand, peaks aside."""
    ripple_percent: int
    """The energy of the peaks at the scale of creases, relative to what is left there."""


def level_spectrum(image: Image) -> Levelled:
    """Takes the peaks out, and scales every ring to the same amplitude."""
    spectrum = _transform(image, _FORWARD).astype(np.int64)
    nearby = (box_sum(np.abs(spectrum), 2) << 4) // _NEIGHBOURS
    # The lower quartile, since a curved ripple can fill half of a ring.
    rings = np.sort(_RING_KEYS | nearby, axis=None)[_LOWER_QUARTILES] & 0xFFFFFFFF
    usual = np.maximum(rings, 1)[RING_OF]
    gain = np.minimum((usual * PEAK_TENTHS << _GAIN_BITS) // (10 * np.maximum(nearby, 1)), 1 << _GAIN_BITS)
    # Cubed, so that the stronger a peak was, the less of it is left.
    kept = spectrum * gain**3 >> 2 * _GAIN_BITS
    levelled = rounded_shift(kept * (LEVEL << 4) // usual, _GAIN_BITS).clip(-MAX_COEFFICIENT, MAX_COEFFICIENT)
    before, after = (int((part[_CREASE_BAND] ** 2).sum()) for part in (spectrum, kept >> _GAIN_BITS))
    ripple_percent = max(100 * (before - after) // max(after, 1), 0)
    image = _transform(levelled, _INVERSE).clip(-MAX_OUTPUT, MAX_OUTPUT)
    return Levelled(image, rings.tolist(), ripple_percent)


def _transform(image: Image, basis: Image) -> Image:
    for _ in range(2):
        image = rounded_shift(np.einsum("ij,jk->ik", basis, image), BASIS_BITS).T.copy()
    return image
