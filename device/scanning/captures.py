"""Reads and writes capture folders: `capture.yaml` and the frames that it lists."""

import math
import struct
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import cv2
import numpy as np
import yaml
from msgspec import Meta
from numpy.typing import NDArray

from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.models import FieldError
from palmlock.device.config.document import ConfigError, read_document
from palmlock.device.config.reader import read_as
from palmlock.device.config.section import Section
from palmlock.pipeline.arrays import Grey
from palmlock.pipeline.fringes.decode import Decoded, decode
from palmlock.pipeline.fringes.patterns import GREEN, Fringe, Light
from palmlock.pipeline.fringes.phase import DecodeError, Pixels

INDEX_NAME = "capture.yaml"
MAX_INDEX_BYTES = 256 * 1024
MAX_FRAMES = 1000
MAX_FRAME_PIXELS = 70_000_000
"""The largest sensor for a Pi has 64 million."""
MAX_TOTAL_PIXELS = 1_000_000_000

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"

_Share = Annotated[float, Meta(ge=0, le=1)]


class _Projector(Section, omit_defaults=True):
    width_px: Annotated[int, Meta(gt=0, le=16384)]
    height_px: Annotated[int, Meta(gt=0, le=16384)] | None = None


class _Frame(Section):
    file: str
    axis: Literal["x", "y"]
    period_px: Annotated[float, Meta(ge=2, description="At least 2.")]
    shift_deg: float
    modulation: Annotated[float, Meta(gt=0, le=1)] = 1.0
    light: Annotated[
        tuple[_Share, ...], Meta(min_length=3, max_length=3, description="Red, green and blue.")
    ] = GREEN

    def __post_init__(self) -> None:
        if not any(self.light):
            raise FieldError(("light",), "at least one colour must be lit")

    @property
    def fringe(self) -> Fringe:
        red, green, blue = self.light
        return Fringe(self.period_px, self.shift_deg, self.axis, self.modulation, (red, green, blue))


class _Index(Section, kw_only=True):
    version: Literal["1"] = "1"
    projector: _Projector
    frames: Annotated[tuple[_Frame, ...], Meta(min_length=1, max_length=MAX_FRAMES)]


@dataclass(frozen=True)
class Capture:
    frames: Sequence[Pixels]
    """Each is grey, or colour by row by column. `read_capture` gives grey ones."""
    fringes: Sequence[Fringe]
    projector_width_px: int
    projector_height_px: int | None

    def decode(self, axis: Literal["x", "y"] = "x") -> Decoded:
        extent_px = self.projector_width_px if axis == "x" else self.projector_height_px
        if extent_px is None:
            raise PalmlockError(f"The capture has no projector height. Add height_px to its {INDEX_NAME}.")
        try:
            return decode(self.frames, self.fringes, extent_px, axis)
        except DecodeError as error:
            raise PalmlockError(f"The capture gives no projector coordinate: {error}.") from error


def _read_index(path: Path) -> _Index:
    if not path.is_file():
        raise PalmlockError(
            f"{path} is missing. Name a capture folder: one with {INDEX_NAME} and its frames."
        )
    try:
        return read_as(_Index, read_document(path, MAX_INDEX_BYTES), path)
    except ConfigError as error:
        raise PalmlockError(str(error)) from None


def _as_planes(picture: NDArray[Any]) -> Pixels:
    """OpenCV holds colour as rows by columns by blue, green and red."""
    return cast(Pixels, picture if picture.ndim == 2 else picture.transpose(2, 0, 1)[::-1].copy())


def to_png(frame: Pixels) -> bytes:
    """Encodes a grey frame as grey, and colour planes as RGB."""
    picture = frame if frame.ndim == 2 else cv2.merge(list(frame[::-1]))
    return cv2.imencode(".png", picture)[1].tobytes()


def from_png(content: bytes) -> Grey:
    """The inverse of `to_png`, for eight-bit frames."""
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR)
    return np.asarray(_as_planes(np.asarray(picture)), np.uint8)


def _stated_pixels(path: Path) -> int:
    """What a PNG's header says, since a small file can hold gigabytes. Other formats give zero."""
    with path.open("rb") as file:
        start, size = file.read(len(_PNG_START)), file.read(8)
    return math.prod(struct.unpack(">II", size)) if start == _PNG_START and len(size) == 8 else 0


def _read_picture(path: Path) -> NDArray[Any] | None:
    too_large = PalmlockError(f"{path} has over {MAX_FRAME_PIXELS:,} pixels. Use smaller frames.")
    if _stated_pixels(path) > MAX_FRAME_PIXELS:
        raise too_large
    try:
        picture = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:  # OpenCV has a limit of its own, which it applies to the header of any format
        raise too_large from None
    if picture is not None and math.prod(picture.shape[:2]) > MAX_FRAME_PIXELS:
        raise too_large
    return picture


def read_frame(path: Path) -> Pixels:
    """A grey file gives rows by columns, and an RGB file gives colour by row by column."""
    picture = _read_picture(path) if path.is_file() else None
    if picture is None or picture.dtype not in (np.uint8, np.uint16):
        raise PalmlockError(
            f"{path} is missing, or is no 8- or 16-bit picture. Restore it or correct {INDEX_NAME}."
        )
    return _as_planes(picture)


def _lit_plane(frame: Pixels, light: Light) -> Pixels:
    """The plane that depth comes from: green if it was lit, and otherwise the brightest colour."""
    return frame if frame.ndim == 2 else cast(Pixels, frame[1 if light[1] else np.argmax(light)].copy())


def list_frames(folder: Path) -> tuple[list[Path], list[Fringe]]:
    """The frames' files and their patterns, for a reader that holds one frame at a time."""
    index = _read_index(folder / INDEX_NAME)
    return [folder / entry.file for entry in index.frames], [entry.fringe for entry in index.frames]


def read_capture(folder: Path) -> Capture:
    """Reads the plane of each frame that depth comes from."""
    index = _read_index(folder / INDEX_NAME)
    frames: list[Pixels] = []
    for entry in index.frames:
        frames.append(_lit_plane(read_frame(folder / entry.file), entry.fringe.light))
        if (frames[-1].shape, frames[-1].dtype) != (frames[0].shape, frames[0].dtype):
            raise PalmlockError(
                f"{folder / entry.file} differs from the first frame in size or depth. Replace it."
            )
        if frames[0].size * len(index.frames) > MAX_TOTAL_PIXELS:
            raise PalmlockError(
                f"{folder} holds over {MAX_TOTAL_PIXELS:,} pixels. Use fewer or smaller frames."
            )
    return Capture(
        frames, [entry.fringe for entry in index.frames], index.projector.width_px, index.projector.height_px
    )


def write_capture(folder: Path, capture: Capture) -> None:
    """Writes a folder that only its owner can read, because the frames show a palm."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    entries = []
    for number, (frame, fringe) in enumerate(zip(capture.frames, capture.fringes, strict=True)):
        name = f"{number:02d}.png"
        (folder / name).write_bytes(to_png(frame))
        entries.append(_Frame(file=name, **asdict(fringe)).as_json())
    projector = _Projector(width_px=capture.projector_width_px, height_px=capture.projector_height_px)
    # One line to a frame. PyYAML would otherwise give each key a line, since `light` is a list.
    lines = [f"- {yaml.safe_dump(e, default_flow_style=True, sort_keys=False, width=200)}" for e in entries]
    header = {"version": "1", "projector": projector.as_json()}
    text = yaml.safe_dump(header, default_flow_style=None, sort_keys=False)
    (folder / INDEX_NAME).write_text("".join([text, "frames:\n", *lines]))
