"""Decodes the palm's window and resamples it onto the ROI's grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import cv2
import numpy as np

from palmlock.pipeline.arrays import Floats, Grey, Mask, floats
from palmlock.pipeline.fringes.decode import MIN_AMPLITUDE
from palmlock.pipeline.fringes.geometry import Geometry
from palmlock.pipeline.fringes.patterns import Fringe
from palmlock.pipeline.fringes.phase import Pixels
from palmlock.pipeline.fringes.unwrap import refine
from palmlock.pipeline.palm.motion import Drift
from palmlock.pipeline.palm.placement import Placement
from palmlock.pipeline.palm.survey import Survey
from palmlock.pipeline.refusal import Refusal, UnusableScanError

_WINDOW_MARGIN_MM = 5.0
_SATURATED = 253
"""Short of 255, because a pixel may be the mean of several."""
_MAX_STEP_MM = 2.5
_MAX_HEIGHT_MM = 20.0
_SMOOTH_PX = 5.0


@dataclass(frozen=True)
class Patch:
    """What the scanner measured at each ROI pixel."""

    height_mm: Floats
    turns: Floats
    """Of the fine fringe, unwrapped."""
    log_amplitude: Floats
    mean: Floats
    valid: Mask
    saturated_share: float
    outside_share: float


def smoothed(values: Floats, valid: Mask, sigma_px: float = _SMOOTH_PX) -> Floats:
    """A blur of the valid pixels alone, which also spans the holes between them."""
    weighted = cv2.merge([np.where(valid, values, np.float32(0)), floats(valid)])
    small = cv2.GaussianBlur(cv2.pyrDown(weighted), (0, 0), sigma_px / 2)
    return floats(cv2.pyrUp(small[..., 0] / np.maximum(small[..., 1], np.float32(1e-6))))


@dataclass(frozen=True)
class Window:
    """What resampling needs of a survey. Once it is cut out, the survey's large maps can be let go."""

    placement: Placement
    crops: Sequence[Grey]
    """Of the fine frames, at their full resolution."""
    origin_px: tuple[int, int]
    estimate_px: Floats
    """The survey's projector columns, each of whose pixels is `binning` of the crops' across."""
    binning: int
    geometry: Geometry
    fringes: Sequence[Fringe]
    drift: Drift

    @classmethod
    def of(cls, seen: Survey, placement: Placement) -> Self:
        bounds = _bounds(seen, placement)
        rows, columns = (slice(part.start * seen.binning, part.stop * seen.binning) for part in bounds)
        return cls(
            placement,
            [frame[rows, columns] for frame in seen.working_frames],
            (columns.start, rows.start),
            seen.decoded.coordinate_px[bounds].copy(),
            seen.binning,
            seen.geometry,
            seen.fringes,
            seen.drift,
        )


def _bounds(seen: Survey, placement: Placement) -> tuple[slice, slice]:
    """The rows and columns round the ROI, in the survey's pixels."""
    x, y, z = (axis[:: len(axis) - 1, :: len(axis) - 1] for axis in placement.grid_mm())
    columns, rows = seen.lens.to_pixels(floats(x / z), floats(y / z))
    margin_px = _WINDOW_MARGIN_MM * seen.lens.focal_px[0] / placement.centre_mm[2]
    across, down = (
        slice(max(0, int(corners.min() - margin_px)), min(size, int(corners.max() + margin_px)))
        for corners, size in zip((columns, rows), seen.lens.size_px, strict=True)
    )
    if across.start >= across.stop or down.start >= down.stop:
        raise UnusableScanError(Refusal.OFF_CENTRE)
    return down, across


def _unclipped(crops: Sequence[Grey]) -> tuple[Sequence[Pixels], Mask]:
    """Restores the fine frames' samples that a glint clipped, and says at which pixels it could not.

    The frames are quarter turns, so each opposite pair has the same sum, and any three give the fourth.
    """
    clipped = reduce(np.maximum, crops) >= _SATURATED
    if not clipped.any():
        return crops, clipped
    restored = np.stack(crops).astype(np.uint16)
    samples = restored[:, clipped].astype(np.int32)
    quarter = np.arange(len(crops)) % 4
    turn = np.stack([samples[quarter == each].max(axis=0) for each in range(4)])
    from_others = np.roll(turn, 1, axis=0) + np.roll(turn, -1, axis=0) - np.roll(turn, 2, axis=0)
    restored[:, clipped] = np.where(samples >= _SATURATED, np.maximum(from_others[quarter], samples), samples)
    lost = clipped.copy()
    lost[clipped] = (turn >= _SATURATED).sum(axis=0) > 1
    return list(restored), lost


@dataclass(frozen=True)
class _Layers:
    """What was measured at each of the window's pixels."""

    column_px: Floats
    log_amplitude: Floats
    mean: Floats
    validity: Floats
    saturated_share: float
    """Of the window's middle."""


def _decode(window: Window) -> _Layers:
    crops, saturated = _unclipped(window.crops)
    wave = window.drift.fine_wave(crops, window.fringes, window.binning)
    estimate_px = floats(cv2.resize(window.estimate_px, crops[0].shape[::-1]))
    column_px, valid = refine(estimate_px, wave.turns, window.fringes[0].period_px)
    valid &= ~saturated & (wave.amplitude > MIN_AMPLITUDE)
    log_amplitude = floats(cv2.log(np.maximum(wave.amplitude, 1)))
    height, width = saturated.shape
    middle = saturated[height // 6 : -height // 6, width // 6 : -width // 6]
    saturated_share = np.count_nonzero(middle) / max(1, middle.size)
    return _Layers(column_px, log_amplitude, wave.mean, floats(valid), saturated_share)


def resample(window: Window) -> Patch:
    geometry, placement = window.geometry, window.placement
    layers = _decode(window)
    normal_x, normal_y, normal_z = placement.normal.tolist()
    plane_mm = float(placement.centre_mm @ placement.normal)

    # The first pass finds the palm's hollow, and the second looks where that puts each pixel.
    form_mm: Floats | float = 0.0
    for _ in range(2):
        x, y, z = placement.grid_mm(form_mm)
        ray_x, ray_y = floats(x / z), floats(y / z)
        pixels = geometry.camera.to_pixels(ray_x, ray_y)
        across, down = (floats(axis - start) for axis, start in zip(pixels, window.origin_px, strict=True))
        sample = partial(cv2.remap, map1=across, map2=down, interpolation=cv2.INTER_LINEAR)
        column_px, validity = floats(sample(layers.column_px)), sample(layers.validity)
        depth_mm = geometry.depth_mm(ray_x, ray_y, column_px)
        height_mm = floats(depth_mm * (ray_x * normal_x + ray_y * normal_y + normal_z) - plane_mm)
        valid = (validity > 0.98) & (np.abs(height_mm) < _MAX_HEIGHT_MM)
        form_mm = smoothed(height_mm, valid)
    valid &= np.abs(height_mm - form_mm) < _MAX_STEP_MM
    mean = floats(sample(layers.mean))
    return Patch(
        height_mm=floats(np.where(valid, height_mm, form_mm)),
        turns=floats(column_px / window.fringes[0].period_px),
        log_amplitude=floats(sample(layers.log_amplitude)),
        mean=mean,
        valid=valid,
        saturated_share=layers.saturated_share,
        outside_share=float(np.mean(mean == 0)),
    )
