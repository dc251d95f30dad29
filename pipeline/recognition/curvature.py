"""Mean and Gaussian curvature of a depth map, in fixed point."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.recognition.fixed_point import Image, correlate, rounded_shift
from palmlock.pipeline.roi import DEPTH_STEP_MM, PITCH_MM

MEAN_BITS = 16
"""Mean curvature counts 2^-16 per mm."""
GAUSSIAN_BITS = 24
"""Gaussian curvature counts 2^-24 per square mm."""

_SLOPE_BITS = 12
_MAX_SLOPE = 2 << _SLOPE_BITS
_MAX_BEND = 4 << MEAN_BITS
_METRIC_BITS = 10
# (1 + slope^2)^-1.5 and ^-2 in 16 fractional bits, indexed by slope^2 in 10.
_METRIC = range(1 << _METRIC_BITS, (9 << _METRIC_BITS) + 1)
_MEAN_FACTOR = np.fromiter((math.isqrt((1 << 62) // metric**3) for metric in _METRIC), np.int32)
_GAUSSIAN_FACTOR = np.fromiter(((1 << 36) // metric**2 for metric in _METRIC), np.int32)
_PITCH_COUNTS = round(PITCH_MM / DEPTH_STEP_MM)
_COUNTS_PER_MM = round(1 / DEPTH_STEP_MM)


@dataclass(frozen=True)
class Stencil:
    """Taps that smooth, differentiate once and differentiate twice along one axis, at any scale.

    While their absolute sums multiply to less than 2^16, as the door's do, no 16-bit depth overflows 32 bits.
    """

    level: tuple[int, ...]
    first: tuple[int, ...]
    second: tuple[int, ...]
    stride: int = 1

    @property
    def radius(self) -> int:
        return len(self.level) // 2

    def derivative(self, depth: Image, down: int, across: int, bits: int) -> NDArray[np.int64]:
        """Millimetres of depth per millimetre, as often as asked, with `bits` fractional bits."""
        taps = self.level, self.first, self.second
        order = down + across
        divisor = self._gain(taps[down], down) * self._gain(taps[across], across) * _PITCH_COUNTS**order
        scale = (_COUNTS_PER_MM ** (order - 1) << (bits + 32)) // divisor
        scaled: NDArray[np.int64] = correlate(depth, taps[down], taps[across], self.stride) * np.int64(scale)
        return (scaled + (1 << 31)) >> 32

    def _gain(self, taps: tuple[int, ...], order: int) -> int:
        """The answer to a polynomial whose derivative of this order is one."""
        moment: int = sum(tap * (index - self.radius) ** order for index, tap in enumerate(taps))
        return moment // math.factorial(order)


def binomial_stencil(radius: int, stride: int = 1) -> Stencil:
    """Differences of a binomial blur, whose standard deviation is the root of half the radius."""
    blur = [math.comb(2 * radius - 2, index) for index in range(2 * radius - 1)]
    level, first, second = (
        tuple(np.convolve(blur, taps).tolist()) for taps in ((1, 2, 1), (-1, 0, 1), (1, -2, 1))
    )
    return Stencil(level, first, second, stride)


DOOR_STENCIL = binomial_stencil(4, stride=2)


def curvatures(depth: NDArray[np.signedinteger], stencil: Stencil = DOOR_STENCIL) -> tuple[Image, Image]:
    """Mean curvature, positive in a crease, and Gaussian curvature. Zero where the stencil overhangs."""
    wide = depth.astype(np.int32)
    u, v = (
        stencil.derivative(wide, *order, _SLOPE_BITS).clip(-_MAX_SLOPE, _MAX_SLOPE)
        for order in ((0, 1), (1, 0))
    )
    uu, uv, vv = (
        stencil.derivative(wide, *order, MEAN_BITS).clip(-_MAX_BEND, _MAX_BEND)
        for order in ((0, 2), (1, 1), (2, 0))
    )
    one, u2, v2 = 1 << 2 * _SLOPE_BITS, u * u, v * v
    steepness = rounded_shift(u2 + v2, 2 * _SLOPE_BITS - _METRIC_BITS)
    twice_mean = ((one + v2) * uu + (one + u2) * vv - 2 * u * v * uv) >> 16
    mean = rounded_shift(twice_mean * _MEAN_FACTOR[steepness], 2 * _SLOPE_BITS + 1)
    gaussian = rounded_shift(
        (uu * vv - uv * uv) * _GAUSSIAN_FACTOR[steepness], 2 * MEAN_BITS + 16 - GAUSSIAN_BITS
    )
    position = np.arange(0, len(depth), stencil.stride)
    fits = (position >= stencil.radius) & (position < len(depth) - stencil.radius)
    inside = np.outer(fits, fits)
    return mean * inside, gaussian * inside
