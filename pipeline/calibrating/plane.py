"""The reference-plane method of Ni, Luo and Liu (2015), equations 1 to 3, as a `Geometry`.

A point that the camera sees against C on the plane, lit by the ray that would have reached A, stands
h = AC tan(t0) / (1 + tan(t0) / tan(tn)) above it, where t0 and tn are the angles that the two rays make
with the plane. That is where the rays cross, so it is enough to record the ray of each column: from
the projector's lens to where that column falls on the plane. Both lenses are taken to be free of
distortion, and level with each other.
"""

import cv2
import numpy as np

from palmlock.pipeline.arrays import Doubles
from palmlock.pipeline.calibrating.board import View
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.calibrating.geometry import (
    Fit,
    Size,
    assess,
    board_pose,
    checked,
    geometry_of,
)
from palmlock.pipeline.fringes.geometry import Lens

MAX_TILT_DEG = 10.0
_MIN_AIM_DEG = 5.0
_FOCAL_PASSES = 4


def _camera(view: View, size_px: Size, distance_mm: float) -> Lens:
    """The focal length that puts the board at the measured distance."""
    centre_px, focal_px = ((size_px[0] - 1) / 2, (size_px[1] - 1) / 2), float(size_px[0])
    for _ in range(_FOCAL_PASSES):
        corners_mm, _ = board_pose(view, Lens(size_px, (focal_px, focal_px), centre_px))
        focal_px *= distance_mm / float(corners_mm[:, 2].mean())
    return Lens(size_px, (focal_px, focal_px), centre_px)


def _homography(points: Doubles, view: View) -> Doubles:
    return np.asarray(cv2.findHomography(points, view.projector_px)[0], np.float64)


def _projector_position_mm(corners_mm: Doubles, view: View, baseline_mm: float) -> Doubles:
    """The projector stands across the fringes from the camera, on the side where its picture is narrower.

    Narrowing along the fringes says nothing: most projectors throw upwards, and are tilted to undo that.
    """
    to_projector = _homography(corners_mm[:, :2], view)
    across = to_projector[0, :2] - to_projector[0, 2] * to_projector[2, :2]
    across /= np.linalg.norm(across)
    narrowing = -float(to_projector[2, :2] @ across)
    if abs(narrowing) * corners_mm[:, 2].mean() < np.tan(np.radians(_MIN_AIM_DEG)):
        raise CalibrationError(
            "The projector does not aim in from one side, so one plane cannot tell where it stands. "
            "Put it beside the camera, along the long side of its picture, or calibrate without --plane."
        )
    return np.append(baseline_mm * np.sign(narrowing) * across, 0)


def fit_plane(view: View, camera_px: Size, projector_px: Size, distance_mm: float, baseline_mm: float) -> Fit:
    camera = _camera(view, camera_px, distance_mm)
    corners_mm, normal = board_pose(view, camera)
    if (tilt_deg := np.degrees(np.arccos(min(abs(normal[2]), 1)))) > MAX_TILT_DEG:
        raise CalibrationError(
            f"The board is tilted by {tilt_deg:.0f} degrees. Hold it square to the camera, within "
            f"{MAX_TILT_DEG:g}."
        )
    position_mm = _projector_position_mm(corners_mm, view, baseline_mm)
    beams = corners_mm - position_mm
    to_column, to_row, forward = _homography(beams[:, :2] / beams[:, 2:], view)
    to_column, to_row, forward = np.array([to_column, to_row, forward]) / np.linalg.norm(forward)

    # A `Lens` has no skew. These axes keep the columns exact, and only columns measure depth.
    centre_px = (float(to_column @ forward), float(to_row @ forward))
    across = to_column - centre_px[0] * forward
    focal_px = float(np.linalg.norm(across))
    rotation = np.array([across / focal_px, np.cross(forward, across / focal_px), forward])
    projector = Lens(projector_px, (focal_px, abs(float(to_row @ rotation[1]))), centre_px)
    return checked(assess({0: view}, geometry_of(camera, projector, rotation, -rotation @ position_mm)))
