"""Finds the hand in a survey, by fringe contrast and depth, and places the ROI on its palm."""

from dataclasses import dataclass

import cv2
import numpy as np

from palmlock.pipeline.arrays import Grey, Mask, floats, median, quantile, strips
from palmlock.pipeline.palm.placement import Placement, Vector
from palmlock.pipeline.palm.posture import why_no_palm_shows
from palmlock.pipeline.palm.silhouette import Point, Silhouette, clearance_px
from palmlock.pipeline.palm.survey import Survey
from palmlock.pipeline.palm.valleys import Valleys, find_valleys
from palmlock.pipeline.refusal import Refusal, UnusableScanError
from palmlock.pipeline.roi import Side

NOTICED_BEYOND_MM = 50.0
"""Past the far limit by more than this, a surface is the hood or the room and not a hand."""

_MIN_PALM_RADIUS_MM = 22.0
"""A palm 55 mm wide has a radius of about 27, and the wrist rest one of 9."""
_MIN_RELATIVE_AMPLITUDE = 0.09
"""Of the palm's. The black hood and wrist rest return less, and a finger's shaded side more."""
_MAX_OFF_PLANE_MM = 70.0
"""How much nearer than the palm a curled or tilted fingertip may be."""
_MAX_HOLE_MM2 = 400.0
"""A glint on a wet palm, or a plaster, can be this large."""
_GLINT_RATIO = 1.3
_WIDER_THAN_A_GLINT = np.ones((13, 13), np.uint8)
# A groove between fingers is this deep, or lowers the logarithm of the light by this much, or some of each.
# A crease is half as deep, and dirt not as dark.
_GROOVE_MM, _GROOVE_SHADE = 2.0, 1.0
_ROOM_PX = 3
_CENTRAL_SHARE = 0.5
"""Of the view. A palm further out may have its valleys out of view, or lie behind the wrist rest."""
_FIT_RADIUS_MM = 28.0
"""The largest disc within the ROI."""
_CORE_SHARE = 0.7
"""Of the widest circle's radius. Beyond it the palm begins to fall away."""
_UNIT_DISC = np.argwhere(np.hypot(*np.ogrid[-14:15, -14:15]) <= 14) / 14 - 1
_MIN_PLANE_POINTS = 50
_MAX_TILT_DEG = 40.0
"""The projector stands 21 degrees to one side, so beyond this its light may only graze the palm."""


@dataclass(frozen=True)
class Blob:
    """The widest thing within reach: a palm, if there is one."""

    centre_px: Point
    radius_px: float
    distance_mm: float
    mm_per_px: float
    core: Mask


def _disc(shape: tuple[int, ...], centre_px: Point, radius_px: float) -> Mask:
    disc = np.zeros(shape, np.uint8)
    cv2.circle(disc, [round(part) for part in centre_px], round(radius_px), (1,), cv2.FILLED)
    return disc.view(np.bool_)


def _without_holes(mask: Mask, mm_per_px: float) -> Grey:
    """Dirt, glints and deep creases leave specks that would cut up the palm."""
    filled = mask.astype(np.uint8)
    contours, _ = cv2.findContours(filled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour, oriented=True) * mm_per_px**2 for contour in contours]
    holes = [contour for contour, area in zip(contours, areas, strict=True) if 0 < area < _MAX_HOLE_MM2]
    cv2.fillPoly(filled, holes, (1,))
    return np.asarray(cv2.medianBlur(filled, 3), np.uint8)


def _widest(mask: Mask, seen: Survey, mm_per_px: float) -> Blob | None:
    _, radius_px, _, centre = cv2.minMaxLoc(clearance_px(_without_holes(mask, mm_per_px)))
    centre_px = np.array(centre, np.float64)
    core = _disc(mask.shape, centre_px, min(_CORE_SHARE * radius_px, _FIT_RADIUS_MM / mm_per_px)) & mask
    if not core.any():
        return None
    distance_mm = median(seen.depth_mm[core])
    mm_per_px = distance_mm / seen.lens.focal_px[0]
    return (
        Blob(centre_px, radius_px, distance_mm, mm_per_px, core)
        if radius_px * mm_per_px > _MIN_PALM_RADIUS_MM
        else None
    )


def find_blob(seen: Survey, far_mm: float) -> Blob | None:
    """The widest thing within reach, or None if nothing there is as wide as a palm."""
    within_reach = seen.decoded.valid & (seen.depth_mm > 0) & (seen.depth_mm < far_mm + NOTICED_BEYOND_MM)
    if not within_reach.any():
        return None
    # A sheet or a dark sleeve can be wider than the palm, so the brighter part goes first.
    bright = quantile(seen.decoded.amplitude[within_reach][::7], 0.9)
    mm_per_px = far_mm / seen.lens.focal_px[0]
    lit = within_reach & (seen.decoded.amplitude > 2 * _MIN_RELATIVE_AMPLITUDE * bright)
    return _widest(lit, seen, mm_per_px) or _widest(within_reach, seen, mm_per_px)


def _plane(seen: Survey, measured: Mask, centre_px: Point, radius_px: float) -> tuple[Vector, Vector]:
    """A point of the plane that best fits a disc of the palm, and its normal towards the camera."""
    pixels = np.rint(centre_px + radius_px * _UNIT_DISC).astype(np.intp)
    columns, rows = pixels[((pixels >= 0) & (pixels < seen.lens.size_px)).all(axis=1)].T
    known = measured[rows, columns]
    if np.count_nonzero(known) < _MIN_PLANE_POINTS:
        raise UnusableScanError(Refusal.NO_PALM)
    points = seen.points_mm((rows[known], columns[known])).astype(np.float64)
    points = points[np.abs(points[:, 2] - np.sort(points[:, 2])[len(points) // 2]) < _FIT_RADIUS_MM]
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    return points.mean(axis=0), -np.sign(normal[2]) * normal


def _silhouette(seen: Survey, blob: Blob) -> Silhouette:
    """The hand is what has fringes and lies near the palm's depth."""
    decoded = seen.decoded
    floor = _MIN_RELATIVE_AMPLITUDE * median(decoded.amplitude[blob.core])
    height_mm = np.float32(blob.distance_mm) - seen.depth_mm
    measured = decoded.valid & (np.abs(height_mm) < _MAX_OFF_PLANE_MM) & (decoded.amplitude > floor)
    # A glint has no phase, but it is brighter than the palm, which a gap between fingers is not.
    glints = ~measured & (decoded.mean > _GLINT_RATIO * median(decoded.mean[blob.core]))
    glints &= cv2.morphologyEx(measured.view(np.uint8), cv2.MORPH_CLOSE, _WIDER_THAN_A_GLINT) > 0
    surface = height_mm
    for rows in strips(surface.shape):
        shade = cv2.log(np.maximum(decoded.mean[rows], 1))
        surface[rows] = height_mm[rows] / _GROOVE_MM + shade / _GROOVE_SHADE
    surface[glints] = _MAX_OFF_PLANE_MM * 2
    return Silhouette((measured | glints).view(np.uint8), floats(surface), blob.centre_px, blob.radius_px)


def _onto_plane(seen: Survey, valleys: Valleys, origin: Vector, normal: Vector) -> Placement:
    rays = np.column_stack([seen.lens.to_rays(np.array([valleys.left_px, valleys.right_px])), np.ones(2)])
    left, right = rays * ((origin @ normal) / (rays @ normal))[:, None]
    return Placement.below(left, right, normal)


def _is_cut_by_the_view(seen: Survey, blob: Blob, valleys: Valleys) -> bool:
    """Then what was found is only the edge of the view."""
    bounds_px = np.array(
        [blob.centre_px - blob.radius_px, blob.centre_px + blob.radius_px, valleys.left_px, valleys.right_px]
    )
    return bool(min(bounds_px.min(), (seen.lens.size_px - bounds_px).min()) < _ROOM_PX)


def place_roi(seen: Survey, blob: Blob) -> tuple[Placement, Side | None]:
    """Where the ROI lies, and which of a person's hands this is."""
    hand = _silhouette(seen, blob)
    measured = hand.outline.view(np.bool_) & seen.decoded.valid
    far_out = np.abs(2 * blob.centre_px / seen.lens.size_px - 1).max() > _CENTRAL_SHARE
    if refusal := why_no_palm_shows(hand, seen.depth_mm, measured, blob.radius_px * blob.mm_per_px):
        raise UnusableScanError(Refusal.OFF_CENTRE if far_out else refusal)
    valleys = find_valleys(hand)
    if _is_cut_by_the_view(seen, blob, valleys) or (far_out and not valleys.all_seen):
        raise UnusableScanError(Refusal.OFF_CENTRE)
    # The plane is fitted again under the ROI itself, so that it is the same plane at every visit.
    rough = _plane(seen, measured, blob.centre_px, _CORE_SHARE * blob.radius_px)
    x_mm, y_mm, z_mm = _onto_plane(seen, valleys, *rough).centre_mm
    centre_px = np.array(seen.lens.to_pixels(x_mm / z_mm, y_mm / z_mm), np.float64)
    placement = _onto_plane(
        seen, valleys, *_plane(seen, measured, centre_px, _FIT_RADIUS_MM / blob.mm_per_px)
    )
    if placement.tilt_deg > _MAX_TILT_DEG:
        raise UnusableScanError(Refusal.TILTED)
    return placement, valleys.side
