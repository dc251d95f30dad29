"""Portraits of hands that belong to nobody, each drawn from a number."""

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.hal.mock.fields import Field, blur, field, smooth_noise
from palmlock.hal.mock.portrait import PITCH_MM, SHAPE, Portrait

Points = NDArray[np.float64]

# Millimetres from the middle of the palm, with the fingers towards -x and the thumb towards -y.
_PALM = [(-44, -37), (-50, -10), (-47, 15), (-37, 39), (5, 43), (42, 34), (58, 28), (135, 31)]
_PALM += [(135, -31), (60, -28), (38, -46), (8, -46), (-12, -41)]
_DIGITS = [  # base x and y, direction in degrees from -x, length, radius
    (-42, -29, -11, 70, 9.0),
    (-47, -8, -1, 78, 9.0),
    (-44, 12.5, 9, 71, 8.5),
    (-35, 31, 24, 56, 7.7),
    (26, -32, -56, 72, 11.5),
]
_PRINCIPAL_LINES = [
    [(-20, 42), (-22, 15), (-28, -5), (-41, -19)],
    [(-18, -41), (-14, -15), (-6, 5), (8, 27)],
    [(-16, -41), (-2, -10), (25, -3), (50, -6)],
]
_SUBPIXEL_BITS = 4


def _cells(points_mm: Points) -> NDArray[np.int32]:
    cells = points_mm / PITCH_MM + np.array(SHAPE[::-1]) / 2
    return np.asarray(np.rint(cells * 2**_SUBPIXEL_BITS), np.int32)


def _stroke(canvas: NDArray[np.uint8], points_mm: Points, width_mm: float, level: float) -> None:
    width_px = max(1, round(width_mm / PITCH_MM))
    cv2.polylines(canvas, [_cells(points_mm)], False, (level,), width_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def _bezier(controls: Points) -> Points:
    t = np.linspace(0, 1, 24)[:, None]
    return np.asarray(np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ controls)


def _heading(degrees: float) -> Points:
    return np.array([-np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def _outline(rng: np.random.Generator, size: Points) -> Field:
    canvas = np.zeros(SHAPE, np.uint8)
    palm = (np.array(_PALM) + rng.normal(0, 1.0, (len(_PALM), 2))) * size
    cv2.fillPoly(canvas, [_cells(palm)], (255,), cv2.LINE_AA, _SUBPIXEL_BITS)
    for x, y, degrees, length_mm, radius_mm in _DIGITS:
        reach = _heading(degrees + rng.uniform(-2, 2)) * length_mm * rng.uniform(0.93, 1.07)
        for share, taper in ((0.3, 0.97), (0.65, 0.92), (1.0, 0.84)):
            _stroke(
                canvas,
                np.array([(x, y), (x, y) + share * reach]) * size,
                2 * radius_mm * taper * size[1],
                255,
            )
    return field(np.clip((blur(canvas, 3.0) / 255 - 0.5) * 6 + 0.5, 0, 1))


def _creases(rng: np.random.Generator, size: Points) -> Field:
    """How much darker the skin is, as a logarithm."""
    canvas = np.zeros(SHAPE, np.uint8)
    for _ in range(420):
        start = rng.uniform(-48, 48, 2)
        reach = _heading(rng.uniform(0, 360)) * (3 + rng.exponential(7))
        controls = (
            start + np.linspace(0, 1, 4)[:, None] * reach + rng.normal(0, 0.07, (4, 2)) * np.hypot(*reach)
        )
        _stroke(canvas, _bezier(controls), rng.uniform(0.2, 0.6), rng.uniform(25, 110))
    for line in _PRINCIPAL_LINES:
        controls = (np.array(line) + rng.normal(0, 4.0, (4, 2))) * size
        _stroke(
            canvas,
            _bezier(controls) + rng.normal(0, 0.2, (24, 2)),
            rng.uniform(0.7, 1.1),
            rng.uniform(190, 255),
        )
    return field(blur(canvas, 1.2) * (0.7 / 255))


def draw_portrait(number: int) -> Portrait:
    """Odd numbers are left hands and even numbers right."""
    rng = np.random.default_rng([0x9A1, number])
    size = rng.uniform(0.92, 1.06) * rng.uniform(0.97, 1.03, 2)
    mottle = 0.03 * smooth_noise(rng, SHAPE, 3) + 0.06 * smooth_noise(rng, SHAPE, 30)
    cover = _outline(rng, size)
    shade = field(np.exp(mottle - _creases(rng, size)) * cover)
    side = -1 if number % 2 else 1
    return Portrait(shade[::side].copy(), cover[::side].copy(), number)
