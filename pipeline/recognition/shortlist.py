"""Finds the few templates that deserve a full comparison, from their sketches alone."""

import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.recognition.alignment import elastic_distance
from palmlock.pipeline.recognition.codes import Words
from palmlock.pipeline.recognition.template import SKETCH_LAYOUT

SHORT_LIST = 11
"""With the gallery's cohort of 5 that makes 16 templates, whose costs fill one vector register."""

_BATCH = 4096
_SHIFTS = np.arange(-SKETCH_LAYOUT.reach, SKETCH_LAYOUT.reach + 1)
_SQUARED = np.add.outer(_SHIFTS**2, _SHIFTS**2)
_NEAR = (_SQUARED <= 16) & (_SQUARED % 2 == 0)


def long_list(templates: int) -> int:
    """How many templates the rigid comparison passes on: 1,800 of a full gallery, and never under 720."""
    return 720 + templates * 27 // 1000


def rigid_distance(probe: Words, sketches: Words) -> NDArray[np.uint16]:
    """The best of 25 shifts of the whole sketch. `sketches` is template x block row x block column."""
    batches = (sketches[start : start + _BATCH] for start in range(0, len(sketches), _BATCH))
    shifted = probe[:, :, _NEAR, None]
    return np.concatenate([_best_shift(shifted, batch.transpose(1, 2, 0).copy()) for batch in batches])


def _best_shift(shifted: Words, by_block: Words) -> NDArray[np.uint16]:
    totals = np.zeros((shifted.shape[2], by_block.shape[2]), np.uint16)
    scratch = np.empty(totals.shape, np.uint64)
    for probe_row, stored_row in zip(shifted, by_block, strict=True):
        # A row of three words' counts fits in 8 bits, which add fastest.
        row = np.zeros(totals.shape, np.uint8)
        for probe_words, stored_words in zip(probe_row, stored_row, strict=True):
            row += np.bitwise_count(np.bitwise_xor(probe_words, stored_words, out=scratch))
        totals += row
    best: NDArray[np.uint16] = totals.min(axis=0)
    return best


def flexible_distance(probe: Words, sketches: Words) -> NDArray[np.int64]:
    """Several times the cost of `rigid_distance`, and far surer."""
    return elastic_distance(probe[None], sketches[:, None], SKETCH_LAYOUT.stiffness)


def shortlist(probe: Words, sketches: Words) -> NDArray[np.intp]:
    """The indices of the sketches whose templates are to be compared in full."""
    kept, passed_on = np.arange(len(sketches)), long_list(len(sketches))
    if len(kept) > passed_on:
        kept = _nearest(rigid_distance(probe, sketches), passed_on)
    if len(kept) > SHORT_LIST:
        kept = kept[_nearest(flexible_distance(probe, sketches[kept]), SHORT_LIST)]
    return kept


def _nearest(distances: NDArray[np.integer], count: int) -> NDArray[np.intp]:
    """Ties go to the earlier template, so that every machine picks the same ones."""
    keys = distances.astype(np.int64) << 32 | np.arange(len(distances))
    return np.sort(np.partition(keys, count)[:count] & 0xFFFFFFFF)
