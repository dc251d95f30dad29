"""One score from the sources' scores, each weighted by what both scans let it vouch for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmlock.pipeline.recognition.sources import FULL_QUALITY, Source

Integers = NDArray[np.int64]

SHARE_BITS = 10
ALL_SOURCES = tuple(Source)

_WORTH = np.array([10, 12, 18])
# Trust is quality to these powers, in halves. Mean curvature outlasts noise best.
_HALF_POWERS = (1, 3, 3)
_TRUST = np.array(
    [
        [math.isqrt(FULL_QUALITY**2 * quality**power // FULL_QUALITY**power) for power in _HALF_POWERS]
        for quality in range(FULL_QUALITY + 1)
    ]
)
# Between the sources' scores of strangers, in sixteenths. Over all strangers it is 10 for the two
# curvatures, and 5 with texture. But palms whose main lines are alike score high on every source, and those
# make the tail that the thresholds must cover.
_CORRELATION = np.array([[16, 15, 9], [15, 16, 9], [9, 9, 16]])


def trust_in(qualities: ArrayLike) -> Integers:
    """How much of each source's evidence is left at its quality, from 0 to 255. Sources come last."""
    trust: Integers = _TRUST[np.asarray(qualities), ALL_SOURCES]
    return trust


def weights_of(probe_qualities: ArrayLike, stored_qualities: ArrayLike) -> Integers:
    """Source x template, from a row of qualities for each template. Each is under 2^13."""
    weights: Integers = (_WORTH * trust_in(probe_qualities) * trust_in(stored_qualities)).T >> 8
    return weights


@dataclass(frozen=True)
class Scores:
    """One probe against some templates: a row for each source, a column for each template."""

    by_source: Integers
    weights: Integers

    def contributions(self, sources: Sequence[Source] = ALL_SOURCES) -> Integers:
        """Each source's part of the fused score, scaled so that strangers' sums spread like one source.

        A score below the strangers' mean is no evidence, and counts as zero.
        """
        weights = self.weights * np.array([[source in sources] for source in Source])
        # Only their proportions matter, and at this size the square root's rounding does not.
        weights = (weights << 12) // np.maximum(weights.max(axis=0), 1)
        variance = (weights * (_CORRELATION @ weights)).sum(axis=0) >> 2
        spread = np.fromiter(map(math.isqrt, variance.tolist()), np.int64)
        shares = (weights << (SHARE_BITS + 1)) // np.maximum(spread, 1)
        parts: Integers = shares * np.maximum(self.by_source, 0) >> SHARE_BITS
        return parts

    def fused(self, sources: Sequence[Source] = ALL_SOURCES) -> Integers:
        total: Integers = self.contributions(sources).sum(axis=0)
        return total
