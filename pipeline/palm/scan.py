"""From one scan's frames to the ROI, with the quality and fake checks on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from palmlock.pipeline.arrays import Floats, Grey, Mask, floats, median
from palmlock.pipeline.fringes.decode import decode
from palmlock.pipeline.fringes.geometry import Geometry, pixel_rays
from palmlock.pipeline.fringes.patterns import FINE_STEPS, Fringe
from palmlock.pipeline.palm.artefacts import without_artefacts
from palmlock.pipeline.palm.blobs import NOTICED_BEYOND_MM, Blob
from palmlock.pipeline.palm.consistency import checked_drift
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.hand import find_hand, place_roi
from palmlock.pipeline.palm.resample import Patch, Window, resample
from palmlock.pipeline.palm.scattering import Crosstalk, measure_material
from palmlock.pipeline.palm.survey import Survey, survey
from palmlock.pipeline.refusal import Refusal, UnusableScanError
from palmlock.pipeline.roi import Roi, Side, levelled_picture

MAX_NOISE_MM = 0.3
"""As deep as a shallow crease, which then no longer shows."""

# With more of the ROI missing than these allow, the rest says too little, and the person can do better.
_MIN_VALID_SHARE = 0.75
_MAX_SATURATED_SHARE = 0.12
_MAX_OUTSIDE_SHARE = 0.1
# Shares of the middle of the view. A hand on its edge fills a third of it, and stray noise a few hundredths.
_MIN_LOST_SHARE = 0.15
_MIN_ASTRAY_SHARE = 0.05
_MIN_REACHED_SHARE = 0.3
# In counts. A well exposed palm has fringes of about 60 on a level of about 100.
_MIN_AMPLITUDE = 12.0
_WASHED_OUT_LEVEL = 90
_FINEST_DETAIL_PER_NOISE = 3.0
"""It would be 4.05 for white noise, but resampling makes neighbours alike."""


@dataclass(frozen=True)
class ScanModel:
    """What the pipeline knows of the rig."""

    geometry: Geometry
    fringes: Sequence[Fringe]
    paper_contrast: float
    near_mm: float
    far_mm: float
    crosstalk: Crosstalk | None = None


@dataclass
class Reading:
    """With an ROI, a refusal is a failed fake check. Without one, it says why there is none."""

    occupied: bool = False
    """Something is within reach, which must get an answer."""
    roi: Roi | None = None
    refusal: Refusal | None = None
    measures: dict[str, float] = field(default_factory=dict)


def _refuse_if(condition: object, refusal: Refusal) -> None:
    if condition:
        raise UnusableScanError(refusal)


def _what_else_is_there(seen: Survey, far_mm: float) -> Refusal | None:
    """With no palm in reach, the advice for whatever is in the middle of the view. None if nothing is."""
    decoded = seen.decoded
    middle = tuple(slice(size // 3, -size // 3) for size in decoded.valid.shape)
    valid, amplitude = decoded.valid[middle], decoded.amplitude[middle]
    reached = (valid & (seen.depth_mm[middle] < far_mm)).mean()
    # A spoiled guide frame leaves a hand within reach, but cut into strips that are each too narrow.
    if reached > _MIN_REACHED_SHARE and (~valid & (amplitude > _MIN_AMPLITUDE)).mean() > _MIN_ASTRAY_SHARE:
        return Refusal.MOVED
    # Something bright may be there all the same: in sunlight or on a screen, or with its fringes astray.
    lost = (decoded.mean[middle] > _WASHED_OUT_LEVEL) & ~valid
    if lost.mean() >= _MIN_LOST_SHARE and not _is_only_the_hood(seen, middle, far_mm):
        return Refusal.MOVED if median(amplitude[lost]) > _MIN_AMPLITUDE else Refusal.TOO_BRIGHT
    # A hand on its edge, or fingers alone.
    return Refusal.NO_PALM if reached > _MIN_LOST_SHARE else None


def _is_only_the_hood(seen: Survey, middle: tuple[slice, ...], far_mm: float) -> bool:
    """At high gain in a bright room the empty hood is lost in noise too, until that is averaged away."""
    along_fringes = [np.asarray(cv2.blur(frame[middle], (1, 25)), np.uint8) for frame in seen.frames]
    quiet = decode(along_fringes, seen.fringes, seen.geometry.projector.size_px[0])
    ray_x, ray_y = pixel_rays(seen.lens)
    depth_mm = seen.geometry.depth_mm(ray_x[middle], ray_y[middle], quiet.coordinate_px)
    return bool((quiet.valid & (depth_mm > far_mm + NOTICED_BEYOND_MM)).mean() > 1 - 2 * _MIN_LOST_SHARE)


def _check_blob(seen: Survey, blob: Blob, model: ScanModel) -> None:
    _refuse_if(blob.distance_mm < model.near_mm, Refusal.TOO_NEAR)
    _refuse_if(blob.distance_mm > model.far_mm, Refusal.TOO_FAR)
    peaks = np.max([frame[blob.core] for frame in seen.frames[:FINE_STEPS]], axis=0)
    _refuse_if(np.mean(peaks == 255) > _MAX_SATURATED_SHARE, Refusal.TOO_BRIGHT)
    if median(seen.decoded.amplitude[blob.core]) < _MIN_AMPLITUDE:
        raise UnusableScanError(Refusal.TOO_BRIGHT if median(peaks) > _WASHED_OUT_LEVEL else Refusal.TOO_DARK)


def depth_noise_mm(height_mm: Floats, valid: Mask) -> float:
    """From the finest detail, where creases have none."""
    curve = floats([1, -2, 1])
    finest = cv2.sepFilter2D(height_mm, -1, curve, curve)[::2, ::2][valid[::2, ::2]]
    return float(median(np.abs(finest)) / _FINEST_DETAIL_PER_NOISE)


def _sharpness(picture: Grey) -> float:
    """Fine detail over coarse detail. It peaks when the camera is in focus."""
    near, middle, far = (
        floats(cv2.GaussianBlur(floats(picture), (0, 0), sigma)) for sigma in (0.7, 1.4, 2.8)
    )
    return float((near - middle).std()) / max(float((middle - far).std()), 1e-6)


def _checked_roi(patch: Patch) -> Roi:
    _refuse_if(patch.outside_share > _MAX_OUTSIDE_SHARE, Refusal.OFF_CENTRE)
    _refuse_if(patch.saturated_share > _MAX_SATURATED_SHARE, Refusal.TOO_BRIGHT)
    _refuse_if(patch.valid.mean() < _MIN_VALID_SHARE, Refusal.NOISY)
    return Roi.from_millimetres(without_artefacts(patch), levelled_picture(patch.mean), patch.valid)


def _find_palm(reading: Reading, frames: ScanFrames, model: ScanModel) -> tuple[Window, Side | None]:
    """Notes in the reading whether anything is there, and where."""
    seen = survey(frames, model.fringes, model.geometry)
    hand = find_hand(seen, model.far_mm)
    if hand is None:
        refusal = _what_else_is_there(seen, model.far_mm)
        reading.occupied = refusal is not None
        raise UnusableScanError(refusal or Refusal.NO_PALM)
    reading.occupied, blob = True, hand.blob
    x_mm, y_mm = (blob.centre_px - seen.lens.centre_px) * blob.mm_per_px
    reading.measures.update(x_mm=float(x_mm), y_mm=float(y_mm), distance_mm=blob.distance_mm)
    _check_blob(seen, blob, model)
    seen = replace(seen, drift=checked_drift(seen, blob.core, blob.mm_per_px))

    placement, side = place_roi(seen, hand)
    return Window.of(seen, placement), side


def _read_into(reading: Reading, frames: ScanFrames, model: ScanModel) -> None:
    window, side = _find_palm(reading, frames, model)
    patch, placement, measures = resample(window), window.placement, reading.measures
    roi = _checked_roi(patch)
    measures.update(
        tilt_deg=placement.tilt_deg,
        noise_mm=depth_noise_mm(patch.height_mm, patch.valid),
        focus=_sharpness(roi.picture),
    )
    _refuse_if(measures["noise_mm"] > MAX_NOISE_MM, Refusal.NOISY)
    material = measure_material(
        frames.small,
        model.fringes,
        window.geometry,
        model.paper_contrast,
        model.crosstalk,
        placement.grid_mm(patch.height_mm),
        patch.valid,
    )
    measures.update(material.figures())
    reading.roi = replace(roi, material=material, side=side)
    _refuse_if(not material.could_be_skin, Refusal.NOT_SKIN)


def read_palm(frames: ScanFrames, model: ScanModel) -> Reading:
    reading = Reading()
    try:
        _read_into(reading, frames, model)
    except UnusableScanError as error:
        reading.refusal = error.refusal
    return reading
