"""The scores that a stranger must not reach."""

import math

import numpy as np

from palmlock.pipeline.arrays import Mask
from palmlock.pipeline.policy import SCANS_PER_TRY, SecurityLevel
from palmlock.pipeline.recognition.fixed_point import quantile
from palmlock.pipeline.recognition.fusion import Scores
from palmlock.pipeline.recognition.sources import SIGMA

STRANGERS_PER_TRY = {SecurityLevel.STANDARD: 1e-5, SecurityLevel.HIGH: 1e-6, SecurityLevel.MAXIMUM: 1e-7}
VERIFY_FACTOR = 100
"""Verify by itself passes this many times more strangers' palms, who must still pass Identify."""

# One stranger's pair in a thousand scores above the anchor, and e times fewer with each further step.
# Both are in standard deviations, and follow the heaviest tail seen: whole hands on the simulated rigs.
TAIL_START = 1e-3
TAIL_ANCHOR = 5.0
TAIL_STEP = 0.6


def tail_score(chance: float) -> float:
    """The score, in standard deviations, that this share of strangers' pairs exceeds."""
    return TAIL_ANCHOR + TAIL_STEP * math.log(TAIL_START / chance)


def identify_threshold(level: SecurityLevel, templates: int) -> int:
    """For the fused score, among all the gallery's templates."""
    return _threshold(STRANGERS_PER_TRY[level], templates)


def verify_threshold(level: SecurityLevel, templates: int) -> int:
    """For the 3D sources alone, among one palm's templates."""
    return _threshold(VERIFY_FACTOR * STRANGERS_PER_TRY[level], templates)


def _threshold(chance_per_try: float, templates: int) -> int:
    """Every scan of a try meets every template in one placement, and all those pairs share the chance."""
    chance = chance_per_try / (SCANS_PER_TRY * max(templates, 1))
    return math.ceil(SIGMA * tail_score(chance))


def discount_shared_pattern(scores: Scores, cohort: Mask, palms: int) -> Scores:
    """Takes off what the probe has in common with a cohort of other palms, such as marks of the rig.

    A few palms may resemble it by chance, so they are allowed more. The excess counts twice, since such a
    pattern also widens the spread. No score is ever raised.
    """
    allowance = SIGMA + 2 * SIGMA // max(palms, 1)
    excess = [max(quantile(row[cohort], 50) - allowance, 0) for row in scores.by_source]
    return Scores(scores.by_source - 2 * np.array(excess)[:, None], scores.weights)
