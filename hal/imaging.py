"""The camera and the projector. All their times are seconds on one monotonic clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Device = Literal["camera", "projector"]
Prompt = Literal["nothing", "palm", "board", "plane"]


@dataclass(frozen=True)
class Frame:
    """One picture, linear in light: 0 is black and 255 is saturated."""

    planes: Image
    """Colour by row by column: red, green and blue, or one plane from a camera without colour."""
    start_s: float
    """When the first row began its exposure. The last row ends `exposure_s + readout_s` later."""
    exposure_s: float
    gain: float
    """What the sensor's samples were scaled by."""
    period_s: float
    """From this frame's start to the next one's."""

    @property
    def green(self) -> Image:
        """The plane that depth comes from."""
        plane: Image = self.planes[len(self.planes) // 2]
        return plane


class Camera(Protocol):
    """Streams from the moment it is opened, and queues the last few frames."""

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height of a frame."""

    @property
    def readout_s(self) -> float:
        """How much later the last row is exposed than the first: zero for a global shutter."""

    def set_exposure(self, exposure_s: float) -> None:
        """Expose each frame for this long. It applies some frames later, as each frame reports."""

    def set_period(self, period_s: float) -> None:
        """Start frames this far apart, or as fast as the exposure allows if that is slower.

        It applies some frames later, and is rounded to the sensor's lines, as each frame reports.
        """

    def set_gain(self, gain: float) -> None:
        """Scale the sensor's ten-bit samples by this on their way to eight bits.

        The sensor itself is not touched, so it applies at once, to every frame that is read from now on.
        """

    def capture(self, not_before_s: float, stride: int = 1) -> Frame:
        """The oldest unread frame that started at or after that time. Raises `CameraError` if none comes.

        With a stride, only every so many rows and columns are converted, which is much less work.
        """

    def close(self) -> None: ...


class Projector(Protocol):
    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height of a pattern."""

    @property
    def refresh_s(self) -> float:
        """The true refresh period of the display mode."""

    def load(self, patterns: Sequence[Image]) -> None:
        """Replace the patterns. Each broadcasts to height by width by red, green and blue."""

    def show(self, index: int) -> float:
        """Wait for the next refresh, flip to a pattern there, and return that moment.

        The light follows after the projector's own delay. Showing the same pattern again holds it
        for one more refresh. Raises `ProjectorError` if the flip does not complete.
        """

    def close(self) -> None: ...


class Rig(Protocol):
    """Opens the two devices, again after each failure."""

    def open_camera(self) -> Camera: ...

    def open_projector(self) -> Projector: ...

    def prompt(self, wanted: Prompt) -> None:
        """Say what the technician has been asked to hold up, so that a simulated one can follow."""
