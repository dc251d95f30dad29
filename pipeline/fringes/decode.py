"""Turns the frames of any fringe sequence into the projector coordinate that lit each pixel."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from palmlock.pipeline.arrays import Floats, Mask, strips
from palmlock.pipeline.fringes.patterns import Fringe
from palmlock.pipeline.fringes.phase import DecodeError, Pixels, Wave, demodulate, fixes_mean
from palmlock.pipeline.fringes.unwrap import unwrap

MIN_AMPLITUDE = 5.0
"""In 8-bit counts, divided by the root of a period's steps. Below it the phase is mostly noise."""


@dataclass(frozen=True)
class Decoded:
    coordinate_px: Floats
    valid: Mask
    amplitude: Floats
    """Of the finest period, like `mean`."""
    mean: Floats


def waves(frames: Sequence[Pixels], fringes: Sequence[Fringe]) -> dict[float, Wave]:
    """Each period's wave, finest first."""
    groups = {
        period_px: [i for i, fringe in enumerate(fringes) if fringe.period_px == period_px]
        for period_px in sorted({fringe.period_px for fringe in fringes})
    }
    shifts = {period_px: tuple(fringes[i].shift_deg for i in group) for period_px, group in groups.items()}
    found: dict[float, Wave] = {}
    mean = None
    for period_px in sorted(groups, key=lambda period_px: not fixes_mean(shifts[period_px])):
        found[period_px] = demodulate([frames[i] for i in groups[period_px]], shifts[period_px], mean)
        mean = found[period_px].mean
    return dict(sorted(found.items()))


def decode(frames: Sequence[Pixels], fringes: Sequence[Fringe], extent_px: int, axis: str = "x") -> Decoded:
    """`extent_px` is the projector's size along `axis`. Frames of the other axis are left out."""
    frames = [frame for frame, fringe in zip(frames, fringes, strict=True) if fringe.axis == axis]
    fringes = [fringe for fringe in fringes if fringe.axis == axis]
    if not frames:
        raise DecodeError(f"no frame has fringes along the {axis} axis")
    shape = frames[0].shape
    # Sixteen-bit files may hold samples of any depth.
    full_scale = 255 if frames[0].dtype == np.uint8 else max(255, *(int(frame.max()) for frame in frames))
    result = Decoded(
        np.empty(shape, np.float32),
        np.empty(shape, np.bool_),
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
    )
    steps = Counter(fringe.period_px for fringe in fringes)

    def decode_strip(rows: slice) -> None:
        """As a function, it lets go of one strip's waves before the next one's are made."""
        found = waves([frame[rows] for frame in frames], fringes)
        result.coordinate_px[rows], valid = unwrap(
            [wave.turns for wave in found.values()], tuple(found), extent_px
        )
        for period_px, wave in found.items():
            valid &= wave.amplitude > MIN_AMPLITUDE * full_scale / 255 / steps[period_px] ** 0.5
        finest = found[min(found)]
        result.valid[rows], result.amplitude[rows], result.mean[rows] = valid, finest.amplitude, finest.mean

    for rows in strips(shape):
        decode_strip(rows)
    return result
