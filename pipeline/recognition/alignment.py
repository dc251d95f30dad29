"""Elastic Hamming distance: each block finds its own shift, but pays for leaving its neighbour's."""

from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.recognition.codes import Words

Costs = NDArray[np.integer[Any]]

MAX_BLOCK_COST = 80
"""Three blocks and a penalty then fit in 8 bits. Even strangers' blocks of two words differ in only 64."""

_BATCH_BYTES = 700_000
_UNBUFFERED = 16


def elastic_distance(probe: Words, stored: Words, stiffness: int) -> NDArray[np.int64]:
    """The differing bits and penalties of the best alignment by rows, plus the same by columns.

    `probe` is plane x block row x block column x shift x shift, and `stored` template x plane x row x column.
    A block may lie one sample further than its neighbour for `stiffness` bits, a row for half as much again.
    """
    distances = np.zeros(len(stored), np.int64)
    batch = _BATCH_BYTES // probe[0, 0].nbytes
    for start in range(0, len(stored), batch):
        costs = _differing_bits(probe, stored[start : start + batch])
        lines = np.stack([_chain(grid, stiffness) for grid in (costs, costs.swapaxes(0, 1))], axis=1)
        distances[start : start + batch] = _chain(lines, stiffness * 3 // 2).min(axis=(1, 2)).sum(axis=0)
    return distances


def _differing_bits(probe: Words, stored: Words) -> NDArray[np.uint8]:
    """Templates come last, so that every later step runs over long stretches of memory."""
    planes, rows, columns = probe.shape[:3]
    shifted, by_word = probe.reshape(planes, rows, columns, -1), stored.transpose(1, 2, 3, 0).copy()
    costs = np.empty((*shifted.shape[1:], len(stored)), np.uint8)
    for row, row_costs in enumerate(costs):
        if len(stored) >= shifted.shape[-1]:
            row_costs[:] = _counts(shifted[:, row], by_word[:, row])
        else:
            # Counting is several times faster with the longer axis last, which pays for the transposing.
            for counts, block_costs in zip(_counts(by_word[:, row], shifted[:, row]), row_costs, strict=True):
                cv2.transpose(counts, block_costs)
    flat = costs.reshape(rows, -1)
    cv2.threshold(flat, MAX_BLOCK_COST, 0, cv2.THRESH_TRUNC, flat)
    return costs.reshape(*probe.shape[1:], -1)


def _counts(first: Words, second: Words) -> NDArray[np.uint8]:
    """For each block, the bits in which each of `first`'s words differs from each of `second`'s.

    Both are plane x block x word, and the planes are summed.
    """
    with np.errstate():
        # With its usual buffer numpy first copies broadcast operands, which costs more than the XOR.
        np.setbufsize(_UNBUFFERED)
        differing = map(np.bitwise_xor, first[..., None], second[:, :, None])
        counts: NDArray[np.uint8] = reduce(np.add, map(np.bitwise_count, differing))
    return counts


def _chain(links: Costs, penalty: int) -> Costs:
    """For each shift of the middle link, the least cost of all. It works inwards from both ends at once."""
    last = len(links) - 1
    arms = _relax(links[::last].copy(), penalty)
    for inset in range(1, last // 2):
        arms += links[inset : last - inset + 1 : last - 2 * inset]
        _relax(arms, penalty)
    total: Costs = np.add(links[last // 2], arms[0], dtype=np.int16)
    total += arms[1]
    return total


def _relax(costs: Costs, penalty: int) -> Costs:
    """Lets each shift take a neighbouring shift's cost, at a penalty. Works in place."""
    for axis in -2, -3:
        view = costs.swapaxes(axis, 0)
        moved = view + penalty
        np.minimum(view[1:], moved[:-1], out=view[1:])
        np.minimum(view[:-1], moved[1:], out=view[:-1])
    return costs
