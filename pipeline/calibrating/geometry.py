"""The geometry of camera and projector from several poses of a board, and whether to believe it.

Each lens gets two focal lengths, a centre and one radial term. On real captures, more terms measured a
pose that was left out no better, and the tangential ones measured it worse.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from palmlock.pipeline.arrays import Doubles, Floats
from palmlock.pipeline.calibrating.board import View
from palmlock.pipeline.calibrating.errors import CalibrationError, TooFewPosesError
from palmlock.pipeline.fringes.geometry import Geometry, Lens

Size = tuple[int, int]

MIN_POSES = 3
"""Zhang's method needs three different planes to fix a lens."""
MIN_TILT_SPAN_DEG = 15.0
MIN_TRIANGULATION_DEG = 8.0
"""Depth noise grows as this angle shrinks. Here it is 2.5 times that at the builds' 20 degrees."""
MAX_FOCAL_DOUBT = 0.015
"""A focal length's standard error, as a share of it. The scale of depth is in doubt by as much."""
MAX_RESIDUAL_MM = 0.3
"""About the depth of a shallow crease. Real captures of a paper board give 0.1."""

_SAME_TILT_DEG = 2.0
_ONE_RADIAL_TERM = cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3
_CONVERGED = (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 60, 1e-9)
_TILT_MORE = "Tilt the board by 20 to 30 degrees, a different way in each pose."


@dataclass(frozen=True)
class Fit:
    geometry: Geometry
    residuals_mm: dict[int, float]
    """For each pose that was used: how far its corners, scanned in 3D, lie from a true board's (RMS)."""
    distances_mm: dict[int, float]
    triangulation_deg: float


def board_pose(view: View, camera: Lens) -> tuple[Doubles, Doubles]:
    """The board's corners in the camera's frame, and its normal, by the camera alone."""
    _, turn, shift = cv2.solvePnP(view.board_mm, view.camera_px, camera.matrix, np.array(camera.distortion))
    rotation = np.asarray(cv2.Rodrigues(turn)[0], np.float64)
    return np.asarray(view.board_mm @ rotation.T + shift.ravel(), np.float64), rotation[:, 2]


def geometry_of(camera: Lens, projector: Lens, rotation: Doubles, translation_mm: Doubles) -> Geometry:
    first, second, third, shift = ((x, y, z) for x, y, z in [*rotation.tolist(), translation_mm.tolist()])
    return Geometry(camera, projector, (first, second, third), shift)


def _lens(size_px: Size, matrix: object, distortion: object) -> Lens:
    (focal_x, _, centre_x), (_, focal_y, centre_y), _ = np.asarray(matrix).tolist()
    radial = float(np.asarray(distortion).flat[0])
    return Lens(size_px, (focal_x, focal_y), (centre_x, centre_y), (radial, 0.0, 0.0, 0.0, 0.0))


def _fit_lens(boards_mm: list[Floats], seen_px: list[Floats], size_px: Size) -> tuple[Lens, float]:
    """The lens, and the standard error of its focal length as a share of it."""
    _, matrix, distortion, _, _, errors, *_ = cv2.calibrateCameraExtended(
        boards_mm, seen_px, size_px, np.eye(3), np.zeros(5), flags=_ONE_RADIAL_TERM, criteria=_CONVERGED
    )
    lens = _lens(size_px, matrix, distortion)
    return lens, float(np.max(errors.ravel()[:2] / np.abs(lens.focal_px)))


def _check_tilts(views: Sequence[View], camera: Lens) -> None:
    normals = np.array([board_pose(view, camera)[1] for view in views])
    apart_deg = np.degrees(np.arccos(np.minimum(np.abs(normals @ normals.T), 1)))
    repeats = np.triu(apart_deg < _SAME_TILT_DEG, k=1).any(axis=0)
    if apart_deg.max() < MIN_TILT_SPAN_DEG or len(views) - repeats.sum() < MIN_POSES:
        raise TooFewPosesError(
            f"The poses are too alike: {MIN_POSES} different tilts are needed, two of them "
            f"{MIN_TILT_SPAN_DEG:g} degrees apart. {_TILT_MORE}"
        )


def _solve(views: Sequence[View], camera_px: Size, projector_px: Size) -> tuple[Geometry, float]:
    boards_mm = [view.board_mm for view in views]
    seen_px, lit_px = [view.camera_px for view in views], [view.projector_px for view in views]
    camera, camera_doubt = _fit_lens(boards_mm, seen_px, camera_px)
    _check_tilts(views, camera)
    projector, projector_doubt = _fit_lens(boards_mm, lit_px, projector_px)
    _, *lenses, rotation, translation, _, _ = cv2.stereoCalibrate(
        boards_mm,
        seen_px,
        lit_px,
        camera.matrix,
        np.array(camera.distortion),
        projector.matrix,
        np.array(projector.distortion),
        camera_px,
        flags=_ONE_RADIAL_TERM | cv2.CALIB_USE_INTRINSIC_GUESS,
        criteria=_CONVERGED,
    )
    geometry = geometry_of(
        _lens(camera_px, *lenses[:2]),
        _lens(projector_px, *lenses[2:]),
        np.asarray(rotation, np.float64),
        np.asarray(translation, np.float64).ravel(),
    )
    return geometry, max(camera_doubt, projector_doubt)


def _residual_mm(view: View, geometry: Geometry) -> float:
    rays = geometry.camera.to_rays(view.camera_px)
    depth_mm = geometry.depth_mm(rays[:, 0], rays[:, 1], view.projector_px[:, 0])
    if not np.all(np.isfinite(depth_mm) & (depth_mm > 0)):
        return np.inf
    scanned = np.column_stack([rays, np.ones(len(rays))]) * depth_mm[:, None]
    scanned, true = (points - points.mean(axis=0) for points in (scanned, view.board_mm))
    left, _, right = np.linalg.svd(scanned.T @ true)
    return float(np.sqrt(np.mean(np.sum((scanned @ left @ right - true) ** 2, axis=1))))


def _triangulation_deg(point_mm: Doubles, geometry: Geometry) -> float:
    """The angle at which the camera's ray crosses the sheet of light from one projector column."""
    rotation = np.array(geometry.rotation)
    x, _, z = rotation @ point_mm + geometry.translation_mm
    sine = np.array([z, 0, -x]) @ rotation @ point_mm / (np.hypot(x, z) * np.linalg.norm(point_mm))
    return float(np.degrees(np.arcsin(min(abs(sine), 1))))


def _is_mirrored(view: View) -> bool:
    return bool(np.linalg.det(np.cov(view.camera_px.T, view.projector_px.T)[:2, 2:]) < 0)


def assess(views: dict[int, View], geometry: Geometry) -> Fit:
    """Scans each numbered pose with this geometry, and measures how well it comes out."""
    if any(map(_is_mirrored, views.values())):
        raise CalibrationError("The projector's picture is mirrored. Set it to front projection.")
    centres = {n: board_pose(view, geometry.camera)[0].mean(axis=0) for n, view in views.items()}
    return Fit(
        geometry,
        {n: _residual_mm(view, geometry) for n, view in views.items()},
        {n: float(centre[2]) for n, centre in centres.items()},
        _triangulation_deg(np.mean(list(centres.values()), axis=0), geometry),
    )


def checked(fit: Fit) -> Fit:
    """Returns the fit, unless its angle is too small or its boards are out of true."""
    if not fit.triangulation_deg >= MIN_TRIANGULATION_DEG:
        raise CalibrationError(
            f"The camera sees the fringes from only {fit.triangulation_deg:.1f} degrees, and depth needs "
            f"{MIN_TRIANGULATION_DEG:g}. Mount the projector farther from the camera, along the long side "
            "of the projector's picture."
        )
    if not (worst_mm := max(fit.residuals_mm.values())) <= MAX_RESIDUAL_MM:
        raise CalibrationError(
            f"The board scans {worst_mm:.2f} mm out of true, and {MAX_RESIDUAL_MM:g} is allowed. Glue it to "
            "something flat, fix camera and projector rigidly, and switch off keystone correction."
        )
    return fit


def _fit_all(views: dict[int, View], camera_px: Size, projector_px: Size) -> Fit:
    try:
        geometry, doubt = _solve(list(views.values()), camera_px, projector_px)
        fit = checked(assess(views, geometry))
    except cv2.error as error:
        raise TooFewPosesError(f"No geometry fits these poses. {_TILT_MORE}") from error
    if not doubt <= MAX_FOCAL_DOUBT:
        raise TooFewPosesError(
            f"The poses leave a focal length in doubt by {doubt:.1%}, and {MAX_FOCAL_DOUBT:.1%} is allowed. "
            + _TILT_MORE
        )
    return fit


def fit_geometry(views: Sequence[View], camera_px: Size, projector_px: Size) -> Fit:
    """One spoiled pose is left out, if more than the least number remain to vouch for each other."""
    if len(views) < MIN_POSES:
        raise TooFewPosesError(
            f"At least {MIN_POSES} poses of the board are needed, and {len(views)} can be used. Add more."
        )
    numbered = dict(enumerate(views))
    try:
        return _fit_all(numbered, camera_px, projector_px)
    except CalibrationError:
        fits = []
        for spoiled in numbered if len(views) > MIN_POSES + 1 else ():
            others = {n: view for n, view in numbered.items() if n != spoiled}
            with suppress(CalibrationError):
                fits.append(_fit_all(others, camera_px, projector_px))
        if not fits:
            raise
        return min(fits, key=lambda fit: max(fit.residuals_mm.values()))
