"""Scores of a probe against stored templates."""

import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.recognition.alignment import elastic_distance
from palmlock.pipeline.recognition.fusion import Scores, weights_of
from palmlock.pipeline.recognition.sources import SIGMA, Source
from palmlock.pipeline.recognition.template import LAYOUTS, Template

# The mean and standard deviation of strangers' distances, on the first 150 Tongji palms and their range set.
STRANGER_DISTANCE = {
    Source.MEAN_CURVATURE: (2601, 40),
    Source.GAUSSIAN_CURVATURE: (2606, 43),
    Source.TEXTURE: (5295, 40),
}

_NATURAL_RIPPLE_PERCENT, _RIPPLE_PERCENT_PER_SIGMA = 50, 50


def compare(probe: Template, records: NDArray[np.void]) -> Scores:
    """A source that has nothing to go on in the probe scores zero."""
    by_source = np.zeros((len(Source), len(records)), np.int64)
    for source, (mean, deviation) in STRANGER_DISTANCE.items():
        if probe.qualities[source]:
            distances = elastic_distance(probe.codes[source], records[source.name], LAYOUTS[source].stiffness)
            by_source[source] = (mean - distances) * SIGMA // deviation - _ripple_handicap(probe, source)
    return Scores(by_source, weights_of(probe.qualities, records["qualities"]))


def _ripple_handicap(probe: Template, source: Source) -> int:
    """A strong ripple leaves a trace that strangers share, so it has to raise the bar."""
    excess = int(probe.record["ripple_percent"][source]) - _NATURAL_RIPPLE_PERCENT
    return max(excess, 0) * SIGMA // _RIPPLE_PERCENT_PER_SIGMA
