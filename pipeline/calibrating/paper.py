"""What the board's white squares tell: the exposure for a hand, and the contrast that paper keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from palmlock.pipeline.arrays import Grey, Mask, floats, median
from palmlock.pipeline.calibrating.board import View, unsaturated
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.fringes.decode import waves
from palmlock.pipeline.fringes.patterns import GUIDE_MODULATION, Fringe
from palmlock.pipeline.fringes.phase import Pixels
from palmlock.pipeline.material import MAX_RED_RATIO

MIN_CONTRAST = 0.6
"""With less, the lenses blur a fringe about as much as skin does."""

SKIN_PER_PAPER = 0.45
"""A pale palm's reflectance in green light, over white paper's."""

_IMPOSSIBLE_CONTRAST = 1.03
_MIN_RED_RATIO = MAX_RED_RATIO + 0.01
"""In every pose, paper must read on the wrong side of the bound for skin, by more than a scan's noise."""
_MAX_SATURATED_SHARE = 0.02
_SMOOTHING_PX = 5
_WHITE_ABOVE = 0.6
"""Half of the board is white, less the blurred edges of its squares."""


@dataclass(frozen=True)
class Paper:
    red_contrast: float
    contrast: float
    """In green, like `swing_counts`."""
    swing_counts: float
    """From the trough to the crest of a fringe too wide to be blurred."""


def fringe_contrast(frames: Sequence[Pixels], fringes: Sequence[Fringe], where: Mask) -> float:
    """The fine fringe's amplitude over the next wider one's. Albedo and room light cancel; blur remains."""
    fine, wide, *_ = waves([frame[where][None] for frame in frames], fringes).values()
    return GUIDE_MODULATION * float(fine.amplitude.sum()) / max(float(wide.amplitude.sum()), 1e-6)


def measure_paper(
    frames: Sequence[Grey], fringes: Sequence[Fringe], view: View, crosstalk: ArrayLike
) -> Paper:
    """From the colour planes of an ordinary scan of the board."""
    outline = np.zeros(frames[0].shape[1:], np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(np.asarray(view.camera_px, np.int32)), (1,))
    inside = outline > 0
    if 1 - np.all(unsaturated(frames)[:, inside], axis=0).mean() > _MAX_SATURATED_SHARE:
        raise CalibrationError("The board is overexposed. Use matt paper, and shade it from lamps.")
    fine, *_ = waves([planes[1] for planes in frames], fringes).values()
    white = inside & (fine.mean > np.quantile(fine.mean[inside], _WHITE_ABOVE))
    unmixing = np.linalg.inv(floats(crosstalk))

    def contrast(colour: int, smoothing_px: int) -> float:
        unmixed = (np.tensordot(unmixing[colour], planes, axes=1) for planes in frames)
        # In sixty-fourths of a count, above an offset that keeps the noise positive and cancels.
        smooth = [np.asarray(64 * cv2.blur(each, (smoothing_px,) * 2) + 4096, np.uint16) for each in unmixed]
        return fringe_contrast(smooth, fringes, white)

    # Noise adds to an amplitude, and most to the weak red. Smoothing costs both colours alike.
    green, red_ratio = contrast(1, 1), contrast(0, _SMOOTHING_PX) / contrast(1, _SMOOTHING_PX)
    return Paper(red_ratio * green, green, 2 * float(np.median(fine.amplitude[white])) / green)


def safe_contrast(papers: Sequence[Paper]) -> float:
    """The middle one of the poses within reach, unless the lenses could make paper pass as skin."""
    contrast = median(np.array([paper.contrast for paper in papers]))
    if contrast > _IMPOSSIBLE_CONTRAST:
        raise CalibrationError(
            f"Fine fringes seem stronger than coarse ones ({contrast:.2f}), which no lens can do. "
            "Switch off the projector's sharpening and dynamic contrast."
        )
    if contrast < MIN_CONTRAST:
        raise CalibrationError(
            f"Paper keeps only {contrast:.2f} of the fringes' contrast, and {MIN_CONTRAST:g} is needed to "
            "tell it from skin. Focus the projector and the camera on the palm's place."
        )
    if (red_ratio := min(paper.red_contrast / paper.contrast for paper in papers)) < _MIN_RED_RATIO:
        raise CalibrationError(
            f"Red is out of focus against green: in one pose paper kept {red_ratio:.2f} as much of it, so a "
            "print might pass as skin. Focus both lenses on the palm's place, or close the iris a little."
        )
    return contrast
