"""Reduces a scan's frames, one by one as they arrive, to the little that reading a palm needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np

from palmlock.pipeline.arrays import Grey, green_of
from palmlock.pipeline.fringes.patterns import COLOUR_STEPS, FINE_STEPS

_MAX_SMALL_WIDTH_PX = 480
_MAX_WORKING_WIDTH_PX = 800
"""Pixels much finer than the ROI's only cost memory and time. The Pi's sensors give no finer ones."""


def shrunk(plane: Grey, max_width_px: int = _MAX_SMALL_WIDTH_PX) -> Grey:
    """Halves a plane until it fits, because OpenCV halves much faster than it divides by anything else."""
    while plane.shape[1] > max_width_px:
        height, width = plane.shape[0] // 2, plane.shape[1] // 2
        plane = np.asarray(
            cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        )
    return plane


@dataclass
class ScanFrames:
    """It takes 5 MB for the Global Shutter Camera, whose whole frames take 12."""

    small: list[Grey] = field(default_factory=list)
    """Each frame as colour by row by column, for the survey and the material. The last have only green."""
    working: list[Grey] = field(default_factory=list)
    """The green planes of the fine frames, which depth comes from."""
    times_s: list[float] = field(default_factory=list)
    """When each frame started. They are evenly spaced only while the camera is locked."""

    @classmethod
    def of(cls, frames: Sequence[Grey]) -> Self:
        """Reduces frames whose times are unknown, and takes them to be evenly spaced."""
        reduced = cls()
        for index, frame in enumerate(frames):
            reduced.put(index, frame, index / 60)
        return reduced

    def put(self, index: int, frame: Grey, start_s: float) -> None:
        """Takes the next frame, as colour planes or plain grey. An earlier index starts again from there."""
        del self.small[index:], self.working[index:], self.times_s[index:]
        self.times_s.append(start_s)
        planes = frame.reshape(-1, *frame.shape[-2:])
        green = green_of(planes)
        if index < FINE_STEPS:
            # A view would keep the other colours alive.
            self.working.append(shrunk(green, _MAX_WORKING_WIDTH_PX).copy())
        self.small.append(
            np.stack([shrunk(plane) for plane in (planes if index < COLOUR_STEPS else [green])])
        )
