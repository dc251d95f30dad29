"""Bit codes: a word holds a block of 8x8 samples, and each bit the sign of one line filter there."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Mask
from palmlock.pipeline.recognition.fixed_point import Image

Words = NDArray[np.uint64]

BLOCK = 8
ORIENTATIONS = 8
TAP_SCALE = 256
# Every row and column of a block holds every orientation, and neighbours differ by 22 or 67 degrees.
ORIENTATION_AT = np.add.outer(3 * np.arange(BLOCK), np.arange(BLOCK)) % ORIENTATIONS


@dataclass(frozen=True)
class Layout:
    """Lengths are in samples."""

    blocks: int
    """Along each side. An odd number up to 7."""
    reach: int
    """The farthest that a block may shift."""
    stiffness: int
    wavelength: float
    width: float
    length: float
    radius: int
    """Of the filters' window."""
    planes: int = 1
    """The words for each block. A second one holds the filters at right angles to those of the first."""

    def filters(self) -> NDArray[np.float64]:
        """Even Gabor filters that ignore a constant."""
        y, x = np.mgrid[-self.radius : self.radius + 1, -self.radius : self.radius + 1]
        angle = np.arange(ORIENTATIONS)[:, None, None] * math.pi / ORIENTATIONS
        across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        envelope = np.exp(-((across / self.width) ** 2 + (along / self.length) ** 2) / 2)
        wave = np.cos(2 * math.pi * across / self.wavelength)
        mean = np.average(wave, axis=(1, 2), weights=envelope, keepdims=True)
        filters: NDArray[np.float64] = envelope * (wave - mean)
        return filters

    @cached_property
    def taps(self) -> Image:
        return np.rint(TAP_SCALE * self.filters()).astype(np.int32)

    @cached_property
    def quadrant_taps(self) -> tuple[Image, Image]:
        """The parts of the filters that a mirror leaves alone, and that it negates, doubled.

        The first is for orientations 0 to 4 and the second for 1 to 3, since 5 to 7 are mirror images. Each
        covers the quadrant up to the middle tap, and takes the other three quadrants folded onto it.
        """
        mirrored, quadrant = self.taps[:, :, ::-1], np.s_[:, : self.radius + 1, : self.radius + 1]
        even, odd = (self.taps + mirrored)[quadrant].copy(), (self.taps - mirrored)[quadrant]
        # Folding counts the middle row and the middle column twice.
        even[:, :-1] *= 2
        even[:, :, :-1] *= 2
        return even[:5] // 2, 2 * odd[1:4]


def line_responses(image: Image, layout: Layout) -> Image:
    """Four times each filter's response, as orientation x row x column."""
    (even_taps, odd_taps), radius, side = layout.quadrant_taps, layout.radius, len(image)
    # Rows are kept at their padded length, so that every tap meets one unbroken stretch of memory.
    width = side + 2 * radius
    padded = np.zeros((width + 1, width), np.int32)
    padded[radius : radius + side, radius : radius + side] = image
    across = sliding_window_view(padded.ravel(), width * width)
    left, right = across[: radius + 1], across[2 * radius : radius - 1 : -1]
    sums, differences = left + right, left - right
    even, odd = np.zeros((5, side * width), np.int32), np.zeros((3, side * width), np.int32)
    for row in range(radius + 1):
        above, below = (np.s_[:, first * width : (first + side) * width] for first in (row, 2 * radius - row))
        even += np.einsum("ot,tp->op", even_taps[:, row], sums[above] + sums[below])
        if row < radius:
            odd += np.einsum("ot,tp->op", odd_taps[:, row], differences[above] - differences[below])
    responses = np.concatenate([even[:1], even[1:4] + odd, even[4:], (even[1:4] - odd)[::-1]])
    return responses.reshape(ORIENTATIONS, side, width)[..., :side]


def shifted_words(bits: Mask, layout: Layout) -> Words:
    """Plane x block row x block column x shift down x shift across. The unshifted words are stored."""
    side, reach = bits.shape[1], layout.reach
    first = (side - layout.blocks * BLOCK) // 2
    span = (layout.blocks - 1) * BLOCK + 2 * reach + 1
    # Beyond the image lies a chequer, with which any palm's code agrees on about half of its bits.
    padded = np.empty((ORIENTATIONS, side + 2 * reach, side + 2 * reach), np.uint8)
    padded[:] = np.arange(ORIENTATIONS)[:, None, None] % 2
    padded[:, reach : reach + side, reach : reach + side] = bits
    rows, columns = first + np.indices((BLOCK, BLOCK))
    turns = np.arange(0, ORIENTATIONS, ORIENTATIONS // layout.planes)[:, None, None]
    orientations = (ORIENTATION_AT + turns) % ORIENTATIONS
    samples = sliding_window_view(padded, (span, span), axis=(1, 2))[orientations, rows, columns]
    octets = np.einsum("prcyx,c->pryx", samples, (1 << np.arange(BLOCK)).astype(np.uint8))
    words = octets.transpose(0, 2, 3, 1).copy().view("<u8")[..., 0]
    windows = sliding_window_view(words, (2 * reach + 1, 2 * reach + 1), axis=(1, 2))
    shifted: Words = windows[:, ::BLOCK, ::BLOCK].copy()
    return shifted
