"""Integer image arithmetic, whose results are the same on every machine."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Mask

Image = NDArray[np.int32]

_ROOT_BITS = 15


def correlate(image: Image, down: Sequence[int], across: Sequence[int], stride: int = 1) -> Image:
    """A separable filter, without scaling, at every `stride`th pixel. Beyond the edge lie zeros."""
    return _correlate_down(_correlate_down(image, down, stride).T, across, stride).T


def _correlate_down(image: Image, taps: Sequence[int], stride: int) -> Image:
    height, radius = len(image), len(taps) // 2
    padded = np.zeros((height + 2 * radius, image.shape[1]), np.int32)
    padded[radius : radius + height] = image
    beneath_taps = padded[np.add.outer(np.arange(len(taps)), np.arange(0, height, stride))]
    result: Image = np.einsum("t,tyx->yx", np.array(taps, np.int32), beneath_taps)
    return result


def box_sum(image: NDArray[np.signedinteger] | Mask, radius: int, stride: int = 1) -> Image:
    """Over a square round every `stride`th pixel. OpenCV adds 32-bit integers as such."""
    wide, size = image.astype(np.int32, copy=False), (2 * radius + 1, 2 * radius + 1)
    sums = cv2.boxFilter(wide, cv2.CV_32S, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(sums[::stride, ::stride], np.int32)


def rounded_shift(values: NDArray[np.signedinteger], bits: int) -> Image:
    return np.asarray((values + (1 << bits >> 1)) >> bits, np.int32)


def quantile(values: NDArray[np.signedinteger], percent: int) -> int:
    """An element of `values`, never an interpolation. Zero if there are none."""
    if values.size == 0:
        return 0
    rank = (values.size - 1) * percent // 100
    return int(np.partition(values, rank, axis=None)[rank])


def square_root(values: NDArray[np.int64]) -> Image:
    """Found bit by bit, so rounded down, and at most 2^15 - 1."""
    narrow = np.minimum(values, 1 << 2 * _ROOT_BITS).astype(np.int32)
    roots = np.zeros_like(narrow)
    for bit in 1 << np.arange(_ROOT_BITS, dtype=np.int32)[::-1]:
        roots += bit * ((roots + bit) ** 2 <= narrow)
    return roots
