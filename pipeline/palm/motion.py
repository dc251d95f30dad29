"""Follows a hand that moves during a scan, so that its frames can be decoded as if it had kept still.

Each frame is moved back by the way that the hand has slid, which keeps a crease on one pixel. The fringes do
not slide with the hand, so moving a frame changes its phase shift, and it is decoded with the shift that it
then has.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Doubles, Floats, Grey, floats
from palmlock.pipeline.fringes.patterns import FINE_STEPS, Fringe
from palmlock.pipeline.fringes.phase import Pixels, Wave, demodulate, frame_weights

_CYCLE = 4
"""After this many frames, the fine fringe's pattern comes round again."""
_REPEATS = FINE_STEPS - _CYCLE
_COARSENESS = 4
"""Frames are compared at this many times fewer pixels across, where a slide is less than one of them."""
_MARGIN = 0.1
"""Of the view's width, at each side. The wrist rest is there, and its edges do not move."""

_SLOPE_TAPS = floats([[1, -8, 0, 8, -1]]) / 12
"""Three taps would understate the slopes of so coarse a picture, and overstate the slide by a tenth."""

_STILL_PX = 0.25
_STILL_RAD = 0.3
"""Less motion than these is not worth correcting. The weights of the fine frames cancel it."""


def _coarse(frame: Grey) -> Floats:
    margin = round(_MARGIN * frame.shape[1])
    return floats(cv2.pyrDown(floats(cv2.pyrDown(frame[:, margin:-margin]))))


def _shifted[Pixel: (np.uint8, np.float32)](image: NDArray[Pixel], offset_px: Doubles) -> NDArray[Pixel]:
    """Each pixel takes the value that lies this far across and down from it."""
    size = image.shape[1], image.shape[0]
    centre = (np.subtract(size, 1) / 2 + offset_px).tolist()
    return np.asarray(cv2.getRectSubPix(image, size, centre), image.dtype)


def _moved_px(picture: Floats, change: Floats, lights: Sequence[Floats]) -> Doubles:
    """How far the hand's middle went across and down, to change a coarse picture by this much.

    It is a least-squares fit of the picture's slopes. The hand's turn and growth are fitted too, and so is
    some of each of `lights`, which are the ways in which the light on the hand may have changed meanwhile.
    """
    across, down = (floats(cv2.filter2D(picture, -1, taps)) for taps in (_SLOPE_TAPS, _SLOPE_TAPS.T))
    x, y = _from_middle(picture)
    turn, growth = down * x - across * y, across * x + down * y
    terms = np.stack([across, down, turn, growth, *lights]).reshape(-1, picture.size)
    fit = np.linalg.solve((terms @ terms.T).astype(np.float64) + np.eye(len(terms)), terms @ change.ravel())
    return np.asarray(-_COARSENESS * fit[:2])


def _from_middle(picture: Floats) -> tuple[Floats, Floats]:
    """A row and a column of distances from the middle of what is bright, in widths of the picture."""
    power = picture * picture + 1e-3
    x, y = (np.arange(size, dtype=np.float32) / picture.shape[1] for size in picture.shape[::-1])
    return x - power.sum(axis=0) @ x / power.sum(), (y - power.sum(axis=1) @ y / power.sum())[:, None]


def _between_repeats_px(picture: Floats, fine: Floats) -> Doubles:
    """The slides between frames that show the same pattern, and so differ only by the motion, summed."""
    change = fine[_CYCLE:].sum(axis=0) - fine[:_REPEATS].sum(axis=0)
    # Motion in depth turns the fringe, towards the next frame's and away from the one before.
    turned = fine[3:-1].sum(axis=0) - fine[1:3].sum(axis=0)
    x, y = _from_middle(picture)
    return _moved_px(picture, change, [picture, floats(picture * x), turned, turned * x, turned * y])


def _to_guide_px(picture: Floats, guide: Floats) -> Doubles:
    """How far the hand is from its place in the picture, under a fringe so wide that a cubic describes it."""
    x, _ = _from_middle(picture)
    return _moved_px(picture, floats(guide - picture), [floats(picture * x**degree) for degree in range(4)])


def _fringe_slope(frames: Sequence[Grey], fringes: Sequence[Fringe]) -> Doubles:
    """The fine fringe's radians for each pixel across and down, on the brightest thing in view."""
    middle = tuple(slice(size // 4, -size // 4) for size in frames[0].shape)
    turning = np.exp(-1j * np.radians([fringe.shift_deg for fringe in fringes[:_CYCLE]])).astype(np.complex64)
    wave = np.tensordot(turning, np.stack([frame[middle] for frame in frames[:_CYCLE]]), axes=1)
    turns = np.vdot(wave[:, :-1], wave[:, 1:]), np.vdot(wave[:-1], wave[1:])
    return np.asarray(np.angle(turns), np.float64)


@dataclass(frozen=True)
class Drift:
    """How the hand moved, counted from where it was halfway through the fine frames."""

    offsets_px: Doubles
    """Across and down, in each frame."""
    phase_errors: Doubles
    """The radians of the fine fringe that each frame's shift gains, once it has been moved back."""

    @classmethod
    def of(cls, frames: Sequence[Grey], fringes: Sequence[Fringe], times_s: Sequence[float]) -> Self:
        """Measures the slide. Frames after the fine ones are guides, and the last must be the widest."""
        weights = frame_weights(tuple(fringe.shift_deg for fringe in fringes[:FINE_STEPS]))
        since_s = np.subtract(times_s, np.average(times_s[:FINE_STEPS], weights=weights))
        fine = np.stack([_coarse(frame) for frame in frames[:FINE_STEPS]])
        picture = floats(np.tensordot(floats(weights / weights.sum()), fine, axes=1))
        apart_s = since_s[_CYCLE:FINE_STEPS].sum() - since_s[:_REPEATS].sum()
        offsets_px = np.asarray(np.outer(since_s, _between_repeats_px(picture, fine) / apart_s), np.float64)
        if np.abs(offsets_px).max() < _STILL_PX:
            return cls(np.zeros_like(offsets_px), np.zeros(len(frames)))
        if len(frames) > FINE_STEPS:
            # A hand that is coming to rest falls short of where that speed would take it.
            shortfall_px = _to_guide_px(_shifted(picture, -offsets_px[-1] / _COARSENESS), _coarse(frames[-1]))
            offsets_px[FINE_STEPS:] += np.outer((since_s[FINE_STEPS:] / since_s[-1]) ** 2, shortfall_px)
        return cls(offsets_px, offsets_px @ _fringe_slope(frames, fringes))

    @property
    def slide_px(self) -> Doubles:
        """Across and down, from the first of the fine frames to the last."""
        return np.asarray(self.offsets_px[FINE_STEPS - 1] - self.offsets_px[0])

    def turned(self, radians: Doubles) -> Self:
        """With what motion in depth added to the phase of each fine frame."""
        return replace(
            self,
            phase_errors=np.append(self.phase_errors[:FINE_STEPS] + radians, self.phase_errors[FINE_STEPS:]),
        )

    def with_guides_steadied(
        self, frames: Sequence[Grey], fringes: Sequence[Fringe]
    ) -> tuple[list[Grey], list[Fringe]]:
        """Moves the guides back onto the fine frames' mean, which they borrow, and corrects their shifts."""
        frames, fringes = list(frames), list(fringes)
        for index in range(FINE_STEPS, len(frames) if self.offsets_px.any() else 0):
            guide, frame = fringes[index], frames[index]
            error_deg = float(np.degrees(self.phase_errors[index])) * fringes[0].period_px / guide.period_px
            frames[index] = _shifted(frame, self.offsets_px[index])
            fringes[index] = replace(guide, shift_deg=guide.shift_deg + error_deg)
        return frames, fringes

    def fine_wave(self, crops: Sequence[Pixels], fringes: Sequence[Fringe], scale: int) -> Wave:
        """Demodulates crops of the fine frames, whose pixels are `scale` times finer than those measured."""
        shifts_deg = tuple(fringe.shift_deg for fringe in fringes[:FINE_STEPS])
        errors = self.phase_errors[:FINE_STEPS]
        if np.abs(self.offsets_px[0]).max() < _STILL_PX and np.ptp(errors) < _STILL_RAD:
            return demodulate(crops, shifts_deg)
        steadied = [
            _shifted(floats(crop), scale * offset)
            for crop, offset in zip(crops, self.offsets_px, strict=False)
        ]
        radians, root_weights = np.radians(shifts_deg) + errors, np.sqrt(frame_weights(shifts_deg))
        model = np.stack([np.cos(radians), -np.sin(radians), np.ones_like(radians)], axis=1)
        solver = floats(np.linalg.pinv(model * root_weights[:, None]) * root_weights)
        cosine, sine, mean = np.tensordot(solver, steadied, axes=1)
        amplitude, phase = cv2.cartToPolar(cosine, sine)
        return Wave(floats(phase / np.float32(2 * np.pi)), floats(amplitude), mean)
