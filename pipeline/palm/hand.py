"""Finds the hand in a survey, by fringe contrast and depth, and places the ROI on its palm."""

from dataclasses import dataclass

import cv2
import numpy as np

from palmlock.pipeline.arrays import Mask, floats, median, strips
from palmlock.pipeline.palm.blobs import CORE_SHARE, MAX_CORE_RADIUS_MM, Blob, find_blobs
from palmlock.pipeline.palm.placement import Placement, Vector
from palmlock.pipeline.palm.posture import why_no_palm_shows
from palmlock.pipeline.palm.silhouette import Point, Silhouette
from palmlock.pipeline.palm.survey import Survey
from palmlock.pipeline.palm.valleys import Valleys, find_valleys
from palmlock.pipeline.refusal import Refusal, UnusableScanError
from palmlock.pipeline.roi import Side

_MIN_RELATIVE_AMPLITUDE = 0.09
"""Of the palm's. The black hood and wrist rest return less, and a finger's shaded side more."""
_MAX_OFF_PLANE_MM = 70.0
"""How much nearer than the palm a curled or tilted fingertip may be."""
_GLINT_RATIO = 1.3
_WIDER_THAN_A_GLINT = np.ones((13, 13), np.uint8)
# A groove between fingers is this deep, or lowers the logarithm of the light by this much, or some of each.
# A crease is half as deep, and dirt not as dark.
_GROOVE_MM, _GROOVE_SHADE = 2.0, 1.0
_ROOM_PX = 3
_CENTRAL_SHARE = 0.5
"""Of the view. A palm further out may have its valleys out of view, or lie behind the wrist rest."""
_UNIT_DISC = np.argwhere(np.hypot(*np.ogrid[-14:15, -14:15]) <= 14) / 14 - 1
_MIN_PLANE_POINTS = 50
_MAX_TILT_DEG = 40.0
"""The projector stands 21 degrees to one side, so beyond this its light may only graze the palm."""


@dataclass(frozen=True)
class Hand:
    """A blob, read as the palm of a hand."""

    blob: Blob
    silhouette: Silhouette
    valleys: Valleys


def find_hand(seen: Survey, far_mm: float) -> Hand | None:
    """The widest blob that has three finger valleys, since a sleeve can be wider than the palm.

    If none has, it is the widest of all. It is None if nothing within reach is as wide as a palm.
    """
    widest = None
    for blob in find_blobs(seen, far_mm):
        silhouette = _silhouette(seen, blob)
        hand = Hand(blob, silhouette, find_valleys(silhouette))
        if hand.valleys.all_seen:
            return hand
        widest = widest or hand
    return widest


def _plane(seen: Survey, measured: Mask, centre_px: Point, radius_px: float) -> tuple[Vector, Vector]:
    """A point of the plane that best fits a disc of the palm, and its normal towards the camera."""
    pixels = np.rint(centre_px + radius_px * _UNIT_DISC).astype(np.intp)
    columns, rows = pixels[((pixels >= 0) & (pixels < seen.lens.size_px)).all(axis=1)].T
    known = measured[rows, columns]
    if np.count_nonzero(known) < _MIN_PLANE_POINTS:
        raise UnusableScanError(Refusal.NO_PALM)
    points = seen.points_mm((rows[known], columns[known])).astype(np.float64)
    points = points[np.abs(points[:, 2] - np.sort(points[:, 2])[len(points) // 2]) < MAX_CORE_RADIUS_MM]
    (middle,), (_, _, normal) = cv2.PCACompute(points, np.empty(0))
    return middle, -np.sign(normal[2]) * normal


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


def place_roi(seen: Survey, hand: Hand) -> tuple[Placement, Side | None]:
    """Where the ROI lies, and which of a person's hands this is."""
    blob, silhouette, valleys = hand.blob, hand.silhouette, hand.valleys
    measured = silhouette.outline.view(np.bool_) & seen.decoded.valid
    far_out = np.abs(2 * blob.centre_px / seen.lens.size_px - 1).max() > _CENTRAL_SHARE
    if refusal := why_no_palm_shows(silhouette, seen.depth_mm, measured, blob.radius_px * blob.mm_per_px):
        raise UnusableScanError(Refusal.OFF_CENTRE if far_out else refusal)
    if _is_cut_by_the_view(seen, blob, valleys) or (far_out and not valleys.all_seen):
        raise UnusableScanError(Refusal.OFF_CENTRE)
    # The plane is fitted again under the ROI itself, so that it is the same plane at every visit.
    rough = _plane(seen, measured, blob.centre_px, CORE_SHARE * blob.radius_px)
    x_mm, y_mm, z_mm = _onto_plane(seen, valleys, *rough).centre_mm
    centre_px = np.array(seen.lens.to_pixels(x_mm / z_mm, y_mm / z_mm), np.float64)
    placement = _onto_plane(
        seen, valleys, *_plane(seen, measured, centre_px, MAX_CORE_RADIUS_MM / blob.mm_per_px)
    )
    if placement.tilt_deg > _MAX_TILT_DEG:
        raise UnusableScanError(Refusal.TILTED)
    return placement, valleys.side
