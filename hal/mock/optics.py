"""The bench's true geometry and physics, which the daemon knows only roughly."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import atan, atan2, degrees
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.hal.mock.builds import BENCH, FOCUS_MM, Build
from palmlock.hal.mock.fields import Field, field

Vectors = tuple[Field, Field, Field]

_WHITE_COUNTS_PER_LUX_S = 115 * 60 / 1400 * 4**2
"""At f/1 and a gain of one. The Global Shutter Camera gets about 115 counts from a white card in a
sixtieth of a second, at f/4 and 1400 lux. That is estimated from the camera's tuning file."""


def rotation(x_deg: float, y_deg: float, z_deg: float) -> NDArray[np.float64]:
    return np.asarray(cv2.Rodrigues(np.radians([x_deg, y_deg, z_deg]))[0], np.float64)


def turned(matrix: NDArray[np.float64], vectors: Vectors) -> Vectors:
    x, y, z = (
        field(sum(float(weight) * part for weight, part in zip(row, vectors, strict=True))) for row in matrix
    )
    return x, y, z


@dataclass(frozen=True)
class RigSettings:
    """One rig as it stands. The defaults are the plain bench, assembled a little off its drawing."""

    build: Build = BENCH

    camera_px: tuple[int, int] = BENCH.camera_px
    view_mm: float = 271.5
    """The width that the camera sees at the focus."""
    barrel: float = -0.015
    lens_blur_mm: float = 0.2
    readout_s: float = 0.0083
    """Zero for a global shutter."""
    steerable: bool = True
    """The camera keeps to the frame length that it is asked for."""
    colour: bool = True
    noise: float = 1.0
    dropped_frames: float = 0.0
    """The share of frames that never arrive."""

    projector_mm: tuple[float, float, float] = (151.0, 1.0, -1.5)
    projector_aim_deg: tuple[float, float, float] = (0.15, 20.7, -0.2)
    throw_ratio: float = 1.195
    refresh_hz: float = BENCH.refresh_hz
    delay_s: float = 0.0243
    gamma: float = 2.3
    s_curve: float = 0.0
    """From 0 to 1: how far the response is bent from a power law into an S, differently for each colour."""
    grey_levels: int = 256
    limited_range: bool = False
    """The projector takes 16 for black and 235 for white."""
    sends_limited: bool = False
    """The computer squeezes its signal into 16 to 235."""
    lcd: bool = False
    """The panel changes row by row, and slowly."""

    ambient: float = 0.05
    """As a share of the projector's white when it was new."""
    lamp: float = 1.0
    """The share of that white that the projector gives now."""
    knock_deg: float = 0.0
    """How far the projector has been turned since it was mounted."""
    defocus_mm: float = 0.0
    """Blur from the projector's focus having slipped."""
    litter_mm: float = 0.0
    """How far from the camera something has been left in the hood, or zero."""
    table: bool = False
    """There is no hood, but a white sheet where the palm would be."""
    seed: int = 0

    @classmethod
    def of(cls, build: Build, **changes: Any) -> Self:
        """A build with the plain bench's errors of assembly."""
        x_mm, y_mm, z_mm = build.projector_mm
        assembled = cls(
            build,
            build.camera_px,
            view_mm=build.view_mm + 1.5,
            readout_s=0.0 if build.global_shutter else cls.readout_s,
            projector_mm=(x_mm + 1.0, y_mm + 1.0, z_mm - 1.5),
            projector_aim_deg=(0.15, round(degrees(atan2(x_mm, FOCUS_MM - z_mm)) + 0.14, 2), -0.2),
            throw_ratio=build.throw_ratio - 0.005,
            refresh_hz=build.refresh_hz,
            grey_levels=build.grey_levels,
            limited_range=build.limited_range,
        )
        return replace(assembled, **changes)

    @property
    def focal_px(self) -> float:
        return self.camera_px[0] * FOCUS_MM / self.view_mm

    @property
    def white_counts_per_s(self) -> float:
        """In green at a gain of one, from a white card at the focus under the new projector's white."""
        return _WHITE_COUNTS_PER_LUX_S * self.build.lux / self.build.f_number**2

    @property
    def _projector_focal_px(self) -> float:
        return self.throw_ratio * self.build.projector_px[0]

    @property
    def _offset_px(self) -> float:
        return self.build.offset * self.build.projector_px[1] / 2

    @cached_property
    def _to_projector(self) -> NDArray[np.float64]:
        tilt_deg = degrees(atan(self._offset_px / self._projector_focal_px))
        knocked = rotation(tilt_deg, 0, 0) @ rotation(0, self.knock_deg, 0)
        return np.asarray(knocked @ rotation(*self.projector_aim_deg))

    def rays(self, shape: tuple[int, int]) -> Vectors:
        """Through the cells of a grid that is laid over the whole frame."""
        width, height = self.camera_px
        x = field(((np.arange(shape[1]) + 0.5) / shape[1] - 0.5) * width / self.focal_px)[None, :]
        y = field(((np.arange(shape[0]) + 0.5) / shape[0] - 0.5) * height / self.focal_px)[:, None]
        spread = 1 - self.barrel * (x * x + y * y)
        return field(x * spread), field(y * spread), np.ones(shape, np.float32)

    def from_projector(self, points_mm: Vectors) -> Vectors:
        x, y, z = (field(part - origin) for part, origin in zip(points_mm, self.projector_mm, strict=True))
        return x, y, z

    def projector_pixels(self, points_mm: Vectors) -> tuple[Field, Field]:
        x, y, z = turned(self._to_projector, self.from_projector(points_mm))
        width, height = self.build.projector_px
        scale = self._projector_focal_px / z
        return field(x * scale + (width - 1) / 2), field(y * scale + ((height - 1) / 2 + self._offset_px))
