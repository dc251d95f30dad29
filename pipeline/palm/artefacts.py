"""Removes the false relief that the scanner adds: printed lines seen through a lens, and ripple.

Lens blur pulls the phase towards the brighter side of an edge, so a dark line gains false depth in
proportion to the slope of its log brightness across the fringes. That would let a flat print pass as
creases. A true crease is even about its line where that slope is odd, so it survives the fit.

Gamma, flicker and motion add ripple at multiples of the fringe's own frequency. Left in, it would be
the same on every hand.
"""

import cv2
import numpy as np

from palmlock.pipeline.arrays import Floats, Mask, floats, median
from palmlock.pipeline.palm.resample import Patch, smoothed

Slopes = tuple[Floats, Floats]

_RIPPLE_HARMONICS = (1, 2, 4)
_BAND_SIGMA_PX = 2.0


def _slopes(values: Floats) -> Slopes:
    return floats(cv2.Sobel(values, -1, 1, 0, ksize=1)), floats(cv2.Sobel(values, -1, 0, 1, ksize=1))


def _filled_slopes(values: Floats, valid: Mask) -> Slopes:
    return _slopes(values if valid.all() else floats(np.where(valid, values, smoothed(values, valid))))


def print_terms(patch: Patch, mean_slopes: Slopes) -> list[Floats]:
    """Amplitude is the true cause; the mean tells the same with less noise, unless room light differs."""
    across_x, across_y = (median(slope[::8, ::8]) for slope in _slopes(patch.turns))
    terms = []
    for slope_x, slope_y in (_filled_slopes(patch.log_amplitude, patch.valid), mean_slopes):
        across = floats(slope_x * across_x + slope_y * across_y)
        terms += [across, floats(cv2.GaussianBlur(across, (5, 5), 1.0))]
    return terms


def ripple_terms(patch: Patch, mean_slopes: Slopes) -> list[Floats]:
    radians = floats((patch.turns - np.floor(patch.turns)) * (2 * np.pi))
    waves = [floats(wave(harmonic * radians)) for harmonic in _RIPPLE_HARMONICS for wave in (np.cos, np.sin)]
    # Tremor across the view makes each dark line flicker, so that it ripples along its length.
    return waves + [floats(slope * wave) for slope in mean_slopes for wave in waves[:2]]


def _band(values: Floats) -> Floats:
    """The widths that creases have, at half the resolution."""
    half = cv2.pyrDown(values)
    return floats(half - cv2.GaussianBlur(half, (9, 9), _BAND_SIGMA_PX))


def without_artefacts(patch: Patch) -> Floats:
    """The height in millimetres, less all that these terms explain of it."""
    mean_slopes = _filled_slopes(floats(np.log(patch.mean + 1)), patch.valid)
    terms = [*print_terms(patch, mean_slopes), *ripple_terms(patch, mean_slopes)]
    relief = floats(patch.height_mm - smoothed(patch.height_mm, patch.valid))
    trusted = cv2.erode(patch.valid[::2, ::2].astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
    bands = np.stack([(_band(values) * trusted).ravel() for values in (relief, *terms)])
    products = (bands @ bands.T).astype(np.float64)
    normal = products[1:, 1:] + np.diag(1e-4 * np.diag(products)[1:] + 1e-12)
    weights = floats(np.linalg.solve(normal, products[1:, 0]))
    return floats(patch.height_mm - sum(map(np.multiply, weights, terms)))
