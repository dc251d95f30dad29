"""The whole scene at low resolution: enough to find the hand and to number its fringes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Floats, Grey, Mask, floats, green_of, strips
from palmlock.pipeline.fringes.decode import Decoded, decode
from palmlock.pipeline.fringes.geometry import Geometry, Lens, pixel_rays
from palmlock.pipeline.fringes.patterns import Fringe
from palmlock.pipeline.fringes.unwrap import refine
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.motion import Drift


@dataclass(frozen=True)
class Survey:
    working_frames: Sequence[Grey]
    """The green planes of the fine frames, which depth comes from."""
    geometry: Geometry
    """For the working frames, each of the survey's pixels being `binning` of theirs across."""
    frames: Sequence[Grey]
    """The green plane of each frame, at the survey's size."""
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


def _mend(decoded: Decoded, period_px: float) -> None:
    """A crease that slid between frames puts a thin line on the wrong fringe. Its neighbours outvote it."""
    coordinate_px, valid = decoded.coordinate_px, decoded.valid
    consensus_px = floats(cv2.medianBlur(coordinate_px, 5))
    among_valid = cv2.blur(valid.view(np.uint8), (5, 5), borderType=cv2.BORDER_REPLICATE) > 0
    for rows in strips(valid.shape):
        coordinate_px[rows], clear = refine(
            consensus_px[rows], floats(coordinate_px[rows] / period_px), period_px
        )
        valid[rows] = clear & among_valid[rows]


def survey(kept: ScanFrames, fringes: Sequence[Fringe], geometry: Geometry) -> Survey:
    camera, working_width_px = geometry.camera, kept.working[0].shape[1]
    geometry = structs.replace(geometry, camera=camera.binned(camera.size_px[0] // working_width_px))
    small = [green_of(planes) for planes in kept.small]
    binning = working_width_px // small[0].shape[1]
    lens = geometry.camera.binned(binning)
    drift = Drift.of(small, fringes, kept.times_s)
    small, steadied = drift.with_guides_steadied(small, fringes)
    decoded = decode(small, steadied, geometry.projector.size_px[0])
    _mend(decoded, fringes[0].period_px)
    depth_mm, (ray_x, ray_y) = np.empty_like(decoded.coordinate_px), pixel_rays(lens)
    for rows in strips(depth_mm.shape):
        depth_mm[rows] = geometry.depth_mm(ray_x[rows], ray_y[rows], decoded.coordinate_px[rows])
    return Survey(kept.working, geometry, small, fringes, binning, lens, decoded, depth_mm, drift)
