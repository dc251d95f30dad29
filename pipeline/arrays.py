"""The array types that the scanning stages pass around, and their commonest summaries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]

_STRIP_PX = 25_000


def floats(values: object) -> Floats:
    """As float32, without a copy where it already is. OpenCV's results carry no element type."""
    return np.asarray(values, np.float32)


def strips(shape: tuple[int, ...]) -> Iterator[slice]:
    """Bands of rows to work through, so that the floats in between are small and stay in the cache."""
    rows = max(1, _STRIP_PX // shape[1])
    return (slice(top, top + rows) for top in range(0, shape[0], rows))


def green_of(planes: Grey) -> Grey:
    """The plane that depth comes from, of a frame that has red, green and blue, or green alone."""
    green: Grey = planes[len(planes) // 2]
    return green


def quantile(values: NDArray[np.number[Any]], share: float) -> float:
    """Gives what `np.quantile` does for finite values, or NaN for none.

    NumPy's own takes several times as long on small arrays, and loads a megabyte of masked-array code.
    """
    if not values.size:
        return np.nan
    below, part = divmod(share * (values.size - 1), 1)
    ranks = [int(below), min(int(below) + 1, values.size - 1)]
    low, high = np.partition(values, ranks, axis=None)[ranks].tolist()
    return float(low + part * (high - low))


def median(values: NDArray[np.number[Any]]) -> float:
    return quantile(values, 0.5)
