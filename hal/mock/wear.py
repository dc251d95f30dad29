"""What people wear on their hands, and what gets onto them."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from palmlock.hal.mock.fields import Field, blur, field, grid_mm, resized, smooth_noise
from palmlock.hal.mock.hands import PALM, Limb
from palmlock.hal.mock.portrait import PITCH_MM, SHAPE, coarse
from palmlock.hal.mock.subject import Coat, Surface

_DIRT = (0.07, 0.055, 0.04)
_PLASTER = (0.6, 0.42, 0.3)


def _patches(rng: np.random.Generator, size_mm: float, share: float) -> Field:
    """Random blots of about this size, which cover this share of the palm."""
    hills = smooth_noise(rng, SHAPE, size_mm / PITCH_MM)
    return field(np.clip((hills - np.quantile(hills[PALM], 1 - share)) * 5 + 0.5, 0, 1))


def _digit_bands(surface: Surface, rng: np.random.Generator) -> Field:
    """Bands across two of the fingers, just past the palm."""
    x, y = grid_mm(SHAPE, PITCH_MM)
    inside = (coarse(surface.cover) > 0.5).astype(np.uint8)
    palm = cv2.morphologyEx(inside, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (31, 31)))
    band = (np.abs(np.hypot(x, y) - rng.uniform(62, 70)) < 2.5) & (resized(inside - palm, SHAPE) > 0.5)
    count, labels = cv2.connectedComponents(band.astype(np.uint8))
    return field(np.isin(labels, rng.permutation(np.arange(1, count))[:2]))


def _covered(
    surface: Surface, where: Field, colour: tuple[float, float, float], thickness_mm: float
) -> Surface:
    return replace(
        surface,
        coats=(*surface.coats, Coat(where, colour)),
        relief_mm=field(surface.relief_mm * (1 - where) + thickness_mm * where),
        droplets=None if surface.droplets is None else field(surface.droplets * (1 - where)),
        cover=np.maximum(surface.cover, where),
    )


def dressed(surface: Surface, limb: Limb, wear: Collection[str], rng: np.random.Generator) -> Surface:
    """Returns the surface with any of sleeve, rings, plaster, dirt and sweat on it."""
    if "dirt" in wear:
        surface = replace(surface, coats=(*surface.coats, Coat(0.65 * _patches(rng, 1.2, 0.15), _DIRT)))
    if "sweat" in wear:
        surface = replace(surface, droplets=field(_patches(rng, 0.6, 0.04) / 3), roughness=0.2)
    if "plaster" in wear:
        x, y = grid_mm(SHAPE, PITCH_MM)
        plaster = (np.abs(x - rng.uniform(-25, 25)) < 10) & (np.abs(y - rng.uniform(-25, 25)) < 6)
        surface = _covered(surface, blur(plaster, 1.0), _PLASTER, 0.4)
    if "rings" in wear:
        surface = _covered(surface, _digit_bands(surface, rng), (rng.choice([0.02, 1.5]),) * 3, 1.5)
    if "sleeve" in wear:
        sleeve = resized((limb.up_arm_mm > 58) & (limb.off_arm_mm < 47), SHAPE)
        red, green, blue = rng.uniform(0.03, 0.8, 3)
        surface = _covered(surface, sleeve, (red, green, blue), 4.0)
    return surface
