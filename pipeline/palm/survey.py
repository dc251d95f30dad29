"""The whole scene at low resolution: enough to find the hand and to number its fringes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Floats, Grey, Mask, floats, green_of
from palmlock.pipeline.fringes.decode import Decoded, decode
from palmlock.pipeline.fringes.geometry import Geometry, Lens, pixel_rays
from palmlock.pipeline.fringes.patterns import Fringe
from palmlock.pipeline.fringes.unwrap import refine
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.motion import Drift


@dataclass(frozen=True)
class Survey:
    planes: Sequence[Grey]
    """Each frame at the survey's size, as red, green and blue planes, or as green alone."""
    working_frames: Sequence[Grey]
    """The green planes of the fine frames, which depth comes from."""
    geometry: Geometry
    """For the working frames, each of the survey's pixels being `binning` of theirs across."""
    frames: Sequence[Grey]
    fringes: Sequence[Fringe]
    binning: int
    lens: Lens
    decoded: Decoded
    depth_mm: Floats
    drift: Drift
    """In the survey's pixels. Its guides in `frames` have been moved back by it."""

    def points_mm(self, where: Mask | tuple[NDArray[np.intp], NDArray[np.intp]]) -> Floats:
        depth_mm = self.depth_mm[where]
        return np.stack([*(ray[where] * depth_mm for ray in pixel_rays(self.lens)), depth_mm], axis=1)


def _mended(decoded: Decoded, period_px: float) -> Decoded:
    """A crease that slid between frames puts a thin line on the wrong fringe. Its neighbours outvote it."""
    consensus_px = floats(cv2.medianBlur(decoded.coordinate_px, 5))
    coordinate_px, clear = refine(consensus_px, floats(decoded.coordinate_px / period_px), period_px)
    among_valid = cv2.medianBlur(decoded.valid.view(np.uint8), 5) > 0
    return replace(decoded, coordinate_px=coordinate_px, valid=clear & among_valid)


def survey(frames: ScanFrames | Sequence[Grey], fringes: Sequence[Fringe], geometry: Geometry) -> Survey:
    """Decodes the whole scene, from frames that are already reduced or from whole ones."""
    kept = frames if isinstance(frames, ScanFrames) else ScanFrames.of(frames)
    camera, working_width_px = geometry.camera, kept.working[0].shape[1]
    geometry = structs.replace(geometry, camera=camera.binned(camera.size_px[0] // working_width_px))
    small = [green_of(planes) for planes in kept.small]
    binning = working_width_px // small[0].shape[1]
    lens = geometry.camera.binned(binning)
    drift = Drift.of(small, fringes, kept.times_s)
    small, steadied = drift.with_guides_steadied(small, fringes)
    decoded = _mended(decode(small, steadied, geometry.projector.size_px[0]), fringes[0].period_px)
    depth_mm = geometry.depth_mm(*pixel_rays(lens), decoded.coordinate_px)
    return Survey(kept.small, kept.working, geometry, small, fringes, binning, lens, decoded, depth_mm, drift)
