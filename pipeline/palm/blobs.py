"""Finds the places in a survey that are within reach, and as wide as a palm."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from palmlock.pipeline.arrays import Floats, Grey, Mask, median, quantile
from palmlock.pipeline.palm.silhouette import Point, clearance_px
from palmlock.pipeline.palm.survey import Survey

NOTICED_BEYOND_MM = 50.0
"""Past the far limit by more than this, a surface is the hood or the room and not a hand."""
CORE_SHARE = 0.7
"""Of the widest circle's radius. Beyond it the palm begins to fall away."""
MAX_CORE_RADIUS_MM = 28.0
"""The largest disc within the ROI."""

_MIN_PALM_RADIUS_MM = 22.0
"""A palm 55 mm wide has a radius of about 27, and the wrist rest one of 9."""
_LIT_SHARE = 0.18
"""Of the strongest fringes within reach. It is twice what the black hood and wrist rest may return."""
_MAX_HOLE_MM2 = 400.0
"""A glint on a wet palm, or a plaster, can be this large."""
_MAX_BLOBS = 3
"""A palm, and two bulges of its sleeve."""
_PEAK_WINDOW = np.ones((41, 41), np.uint8)
"""About 14 mm each way. A circle that could move this far and grow is no bulge of its own."""


@dataclass(frozen=True)
class Blob:
    """The widest circle in a palm, or in something else within reach."""

    centre_px: Point
    radius_px: float
    distance_mm: float
    mm_per_px: float
    core: Mask


def find_blobs(seen: Survey, far_mm: float) -> Iterator[Blob]:
    """The widest first. The others are looked for only when they are asked for."""
    within_reach = seen.decoded.valid & (seen.depth_mm > 0) & (seen.depth_mm < far_mm + NOTICED_BEYOND_MM)
    if not within_reach.any():
        return
    # A sheet or a dark sleeve can be wider than the palm, so the brighter part goes first.
    bright = quantile(seen.decoded.amplitude[within_reach][::7], 0.9)
    for mask in within_reach & (seen.decoded.amplitude > _LIT_SHARE * bright), within_reach:
        blobs = _blobs_in(mask, seen, far_mm / seen.lens.focal_px[0])
        if widest := next(blobs, None):
            yield widest
            yield from blobs
            return


def _blobs_in(mask: Mask, seen: Survey, far_mm_per_px: float) -> Iterator[Blob]:
    for centre_px, radius_px in _widest_circles(_without_holes(mask, far_mm_per_px)):
        core_px = min(CORE_SHARE * radius_px, MAX_CORE_RADIUS_MM / far_mm_per_px)
        core = _disc(mask.shape, centre_px, core_px) & mask
        distance_mm = median(seen.depth_mm[core])
        mm_per_px = distance_mm / seen.lens.focal_px[0]
        if radius_px * mm_per_px > _MIN_PALM_RADIUS_MM:
            yield Blob(centre_px, radius_px, distance_mm, mm_per_px, core)


def _widest_circles(outline: Grey) -> Iterator[tuple[Point, float]]:
    """The centre and radius of one for each bulge of the outline."""
    yield (circle := _widest_circle(clearance_px(outline)))
    # Few scans come this far, and keeping the map meanwhile would raise the daemon's peak of memory.
    clearance = clearance_px(outline)
    clearance[clearance < cv2.dilate(clearance, _PEAK_WINDOW)] = 0
    for _ in range(_MAX_BLOBS - 1):
        clearance[_disc(outline.shape, *circle)] = 0
        yield (circle := _widest_circle(clearance))


def _widest_circle(clearance: Floats) -> tuple[Point, float]:
    _, radius_px, _, centre = cv2.minMaxLoc(clearance)
    return np.array(centre, np.float64), radius_px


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
