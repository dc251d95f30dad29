"""The one calibration type: a camera model and a projector model, which turn columns into points.

Points are millimetres in the camera's frame: x to the right, y down and z along the view.
"""

from functools import lru_cache
from typing import Self

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Floats, floats

Vector = tuple[float, float, float]

_DISTORTION_PASSES = 4


class Lens(Struct, frozen=True, forbid_unknown_fields=True):
    """A pinhole with OpenCV's distortion terms k1, k2, p1, p2 and k3."""

    size_px: tuple[int, int]
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)

    @property
    def matrix(self) -> NDArray[np.float64]:
        (focal_x, focal_y), (centre_x, centre_y) = self.focal_px, self.centre_px
        return np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]], np.float64)

    def to_pixels(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Where the ray (x, y, 1) meets the image."""
        if any(self.distortion):
            k1, k2, p1, p2, k3 = self.distortion
            r2 = x * x + y * y
            common = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
            x, y = floats(x * common + p2 * r2), floats(y * common + p1 * r2)
        return floats(x * self.focal_px[0] + self.centre_px[0]), floats(
            y * self.focal_px[1] + self.centre_px[1]
        )

    def to_rays(self, pixels: NDArray[np.floating]) -> Floats:
        """The x and y of the ray through each pixel, along the last axis as they came."""
        rays = cv2.undistortPoints(floats(pixels).reshape(-1, 1, 2), self.matrix, np.array(self.distortion))
        return floats(rays).reshape(pixels.shape)

    def binned(self, factor: int) -> Self:
        """The same lens, for frames whose pixels are merged `factor` by `factor`."""
        (width, height), (focal_x, focal_y), (centre_x, centre_y) = (
            self.size_px,
            self.focal_px,
            self.centre_px,
        )
        return type(self)(
            (width // factor, height // factor),
            (focal_x / factor, focal_y / factor),
            ((centre_x + 0.5) / factor - 0.5, (centre_y + 0.5) / factor - 0.5),
            self.distortion,
        )


@lru_cache(maxsize=2)
def pixel_rays(lens: Lens) -> tuple[Floats, Floats]:
    """The x and y of every pixel's ray."""
    width, height = lens.size_px
    rays = lens.to_rays(
        np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    )
    return rays[..., 0].copy(), rays[..., 1].copy()


class Geometry(Struct, frozen=True, forbid_unknown_fields=True):
    camera: Lens
    projector: Lens
    rotation: tuple[Vector, Vector, Vector]
    """With `translation_mm`, takes a point from the camera's frame to the projector's."""
    translation_mm: Vector

    def depth_mm(self, ray_x: Floats, ray_y: Floats, column_px: Floats) -> Floats:
        """The z at which each camera ray meets the light of its projector column."""
        turned = [row[0] * ray_x + row[1] * ray_y + row[2] for row in self.rotation]
        shift_x, shift_y, shift_z = self.translation_mm
        lens = self.projector
        slope = (column_px - lens.centre_px[0]) / lens.focal_px[0]

        def meet(slope: NDArray[np.floating]) -> Floats:
            return floats((slope * shift_z - shift_x) / (turned[0] - slope * turned[2]))

        with np.errstate(all="ignore"):
            # Distortion depends on the row as well, and the row is known only once the depth is.
            for _ in range(_DISTORTION_PASSES if any(lens.distortion) else 0):
                depth = meet(slope)
                row_slope = (turned[1] * depth + shift_y) / (turned[2] * depth + shift_z)
                slope = (
                    slope
                    + (column_px - lens.to_pixels(floats(slope), floats(row_slope))[0]) / lens.focal_px[0]
                )
            return meet(slope)

    def points_mm(self, column_px: Floats) -> Floats:
        """Height by width by 3, for a whole frame of columns. Depth is smoothed over 3 by 3 pixels."""
        ray_x, ray_y = pixel_rays(self.camera)
        depth = self.depth_mm(ray_x, ray_y, column_px)
        # One pixel's noise exceeds the calibration's error. Steps and the rims of holes are left as they are.
        smooth = cv2.GaussianBlur(depth, (3, 3), 0)
        depth = np.where(np.abs(smooth - depth) < 2 * depth / self.camera.focal_px[0], smooth, depth)
        return np.dstack([ray_x * depth, ray_y * depth, depth])
