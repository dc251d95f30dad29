"""Plays recorded scans to the daemon, under the calibration that they were recorded with."""

from functools import lru_cache
from itertools import cycle
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from palmlock.device.base.errors import BadInputError
from palmlock.device.config.rig import ReplaySection
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation
from palmlock.device.scanning.backend import Backend
from palmlock.device.scanning.calibration import FILE_NAME, Calibration, load_calibration
from palmlock.device.scanning.captures import list_frames, read_frame
from palmlock.hal.imaging import Image
from palmlock.hal.replay.rig import Recording, ReplayRig
from palmlock.pipeline.fringes.patterns import GREEN

_read_first = lru_cache(maxsize=1)(read_frame)
"""The first frame is asked for again and again before a scan starts."""


class _Presentation(Arguments):
    hand: str | Annotated[list[str], Meta(min_length=1, max_length=16)]
    kind: Literal["hand"] = field(default="hand", name="as")
    for_enroll: bool = False


def _recording(folder: Path, calibration: Calibration) -> Recording:
    """Checks a folder. Its frames are read as they are asked for, to take little memory."""
    paths, fringes = list_frames(folder)
    foreign = BadInputError(
        f"{folder} is not a scan by this rig. Record one with `palmlock test --record DIR`."
    )
    if all(fringe.light == GREEN for fringe in fringes):
        raise BadInputError(
            f"{folder} was recorded without colour, so its material cannot be checked. `palmlock decode` "
            "still reads it. For replay, record the hand again with `palmlock test --record DIR`."
        )
    if tuple(fringes) != calibration.fringes:
        raise foreign

    def frame(index: int) -> Image:
        if index:
            _read_first.cache_clear()
        planes = read_frame(paths[index % len(paths)]) if index else _read_first(paths[0])
        if planes.shape[::-1] != (*calibration.geometry.camera.size_px, 3) or planes.dtype != np.uint8:
            raise foreign
        return np.asarray(planes, np.uint8)

    # The command that names a foreign folder must be the one that fails. This index wraps round to the first
    # frame without the cache, which may hold what the folder had before.
    frame(len(paths))
    return frame


def replay_backend(section: ReplaySection) -> Backend:
    if not section.captures:
        raise BadInputError(
            "`hardware: replay` has nothing to play. List a capture folder under replay: captures."
        )
    calibration = load_calibration(section.captures[0] / FILE_NAME)
    camera_px, projector_px = calibration.geometry.camera.size_px, calibration.geometry.projector.size_px
    rig = ReplayRig(camera_px, projector_px, calibration.response.delay_s, len(calibration.fringes))

    def present(conversation: Conversation) -> object:
        asked = _Presentation.of(conversation.arguments)
        folders = [asked.hand] if isinstance(asked.hand, str) else asked.hand
        recordings = [_recording(Path(folder), calibration) for folder in folders]
        if asked.for_enroll:
            rig.visits.add(cycle([recording] for recording in recordings), "palm")
        else:
            rig.visits.add(iter([recordings]))
        return {}

    for folder in section.captures:
        rig.visits.add(iter([[_recording(folder, calibration)]]))
    return Backend(rig, calibration, {"mock_present": present}, replayed=True)
