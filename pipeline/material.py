"""What a palm is made of, as far as a scan shows it: how far light of each colour spreads inside it.

Light that enters skin at one point leaves it at another, which flattens a fine fringe. Blood and pigment
end the long paths of green and blue light, so red is flattened most. Paper flattens no colour, and paint on
something translucent flattens all three about equally.

Diffusion theory gives, to a close approximation, contrast = 1 / sqrt(1 + (2 pi spread / period)^2), where
the spread is a length that belongs to the material.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from palmlock.pipeline.arrays import median

_LAYOUT = struct.Struct("<3H2B")
_STEPS = (1e-4, 1e-4, 1e-4, 1 / 255, 1e-3)
MATERIAL_BYTES = _LAYOUT.size

REFERENCE_PERIOD_MM = 6.0
"""Every contrast is converted to a fringe of this period on the skin."""

MAX_SKIN_CONTRAST = 0.95
"""The most red contrast that passes as skin. Modelled skin keeps 0.24 to 0.8, and printed paper about 1."""

MAX_RED_RATIO = 0.95
"""The most red contrast that passes as skin, as a share of green's.

Modelled skin gives at most 0.85, or 0.92 when it is dark, sweaty and dirty. Paper gives about 1 however it is
moved or blurred, since that flattens every colour alike.
"""

REFLECTANCE = np.array([0.37, 0.2, 0.15])
"""Of a palm of middling colour. Another's sheen is misjudged, but alike at enrolment and at the door."""

# How a living hand's spread changes between visits, as standard deviations of its logarithm in red, green
# and blue. Each is wider than modelled skin needs, since real hands will vary more.
_SCATTERING = np.array([0.035, 0.035, 0.035])
"""Dry, soaked or stretched skin scatters differently, in all colours together."""
_BLOOD = np.array([0.0, 0.105, 0.095])
"""A cold hand may hold half the blood and a warm one 1.7 times as much, which red light hardly notices."""
_UNFORESEEN = np.array([0.012, 0.012, 0.02])
"""In each colour by itself."""

# The standard deviations of the measurement's own errors.
_TILT_ERROR = 0.5
"""As a share of the correction for a tilted surface, which no real skin has yet confirmed."""
_SHEEN_ERROR = (0.14, 2.4)
"""Times `Material.gloss` and its square, since a palm that mirrors all over has no dull spots to go by.

No scan can tell an even film of sweat from skin that scatters more.
"""
_FOCUS_ERROR = 0.01
"""The share by which the lenses' contrast differs from calibration's, as it does with distance."""
_NOISE_FACTOR = 1.8
"""Times `Material.noise`. Enrolment was noisy too, and part of the error is common to a scan's cells."""
_NOISE_BOUNDS = ([0.004, 0.004, 0.006], [0.01, 0.014, 0.025])
"""The upper bound keeps a speckled or dimmed copy from widening its own tolerance."""

_MAX_SENSITIVE_CONTRAST = 0.95
"""A higher contrast may owe that to an error, so it is taken to vary as much as this one."""


@dataclass(frozen=True)
class Material:
    """One scan's measurement, with what of the hand's pose bears on its accuracy."""

    contrast: tuple[float, float, float]
    """What a fringe of the reference period keeps in red, green and blue, where paper keeps 1."""
    facing: float = 1.0
    """The mean cosine of the surface's tilt away from the camera."""
    gloss: float = 0.04
    """What the palm would mirror into the camera in this pose if it were sweaty. A white card returns 1."""
    noise: tuple[float, ...] = field(default=(0.0, 0.0, 0.0), compare=False)
    """The standard error of each contrast. It is not stored."""

    @property
    def red_ratio(self) -> float:
        return self.contrast[0] / self.contrast[1]

    @property
    def could_be_skin(self) -> bool:
        """The general bound, which paper fails and any plausible skin passes with room to spare."""
        return self.contrast[0] <= MAX_SKIN_CONTRAST and self.red_ratio <= MAX_RED_RATIO

    def figures(self) -> dict[str, float]:
        """For the log and `palmlock test`. Plain "contrast" is green's."""
        red, green, blue = self.contrast
        return {"contrast": green, "contrast_red": red, "contrast_blue": blue, "red_ratio": self.red_ratio}

    def deviation_from(self, enrolled: Sequence[Self]) -> float:
        """How unlike a palm's enrolment scans this is, in standard deviations of the owner's own visits.

        It is a Mahalanobis distance, so a change that blood or sweat would cause counts for little, and one
        that nothing in a living hand would cause counts for much.
        """
        usual = np.array([median(part) for part in np.transpose([each._parts() for each in enrolled])])
        own, (facing, usual_gloss) = usual[:3], usual[3:]
        change = np.log(self.contrast / own)
        # Sweat can only raise the contrast, so it is the sharper of the two that may have been sweaty.
        gloss = self.gloss if change.sum() > 0 else usual_gloss
        between = np.minimum(np.sqrt(own * self.contrast), _MAX_SENSITIVE_CONTRAST)
        per_spread = 1 - between**2
        noise = np.clip(np.multiply(_NOISE_FACTOR, self.noise), *_NOISE_BOUNDS)
        # Each row is what one cause does to the logarithms of the three contrasts.
        causes = np.array(
            [
                per_spread * _SCATTERING,
                per_spread * _BLOOD,
                per_spread * _TILT_ERROR * np.log(self.facing / facing),
                (1 / between - 1) * (_SHEEN_ERROR[0] + _SHEEN_ERROR[1] * gloss) * gloss / REFLECTANCE,
                np.full(3, _FOCUS_ERROR),
                *np.diag(np.hypot(per_spread * _UNFORESEEN, noise / between)),
            ]
        )
        return float(np.sqrt(change @ np.linalg.solve(causes.T @ causes, change)))

    def _parts(self) -> tuple[float, ...]:
        return (*self.contrast, self.facing, self.gloss)

    def to_bytes(self) -> bytes:
        # No figure is stored as zero, so that zeros can stand for a palm that has no material.
        return _LAYOUT.pack(*(max(round(x / step), 1) for x, step in zip(self._parts(), _STEPS, strict=True)))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self | None:
        """None for `MATERIAL_BYTES` zeros, which a palm enrolled without colour has."""
        if len(stored) != MATERIAL_BYTES:
            raise ValueError(f"a material has {MATERIAL_BYTES} bytes, not {len(stored)}")
        if not any(stored):
            return None
        counts = _LAYOUT.unpack(stored)
        if not all(counts):
            raise ValueError("a material has no figure of zero")
        red, green, blue, facing, gloss = (count * step for count, step in zip(counts, _STEPS, strict=True))
        return cls((red, green, blue), facing, gloss)
