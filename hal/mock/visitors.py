"""Who comes to the mock door, and how they hold up what they bring."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import get_args

import numpy as np

from palmlock.hal.mock.choices import CastKind, Condition, Kind
from palmlock.hal.mock.fakes import blank_surface, cast_surface, print_surface, repainted_surface
from palmlock.hal.mock.hands import Limb, hand_surface
from palmlock.hal.mock.materials import MELANIN, Skin
from palmlock.hal.mock.portrait import Portrait
from palmlock.hal.mock.postures import Posture, find_digits
from palmlock.hal.mock.subject import Motion, Pose, Subject, Surface
from palmlock.hal.mock.wear import dressed

_DAYS: dict[Condition, tuple[float, float]] = {"cold": (0.5, 1.08), "warm": (1.7, 0.92)}
"""What the blood and the scattering are multiplied by. Nobody has measured this on palms."""
_ROUGHNESS: dict[Condition, float] = {"dry": 0.6, "wet": 0.11}
_DRY_SCATTERING = 1.08
_SCALES: dict[Condition, float] = {"small-hand": 55 / 82, "large-hand": 105 / 82}
"""A portrait's palm is about 82 mm wide."""
_POSTURES: dict[Condition, Posture] = {
    "closed": Posture(closing=1, thumb_closing=1),
    "curled": Posture(curl_deg=60),
    "relaxed": Posture(closing=0.7, thumb_closing=0.5, curl_deg=40),
    "thumb-across": Posture(thumb_across=True),
    "fist": Posture(closing=1, thumb_closing=1, fist=True),
}

_SETTLING_S, _SETTLING_MM = 0.2, (5.0, 1.5, 3.0)
"""For a hand that appears almost in place, which takes half as many frames to render."""
_REACH_S = (0.45, 0.8)
_REACH_MM = 260.0
"""From where the fingertips enter the view. The hand comes a little high, and settles on the rest."""


def _direction(rng: np.random.Generator, length: float) -> tuple[float, float]:
    angle = rng.uniform(0, 2 * np.pi)
    return float(length * np.cos(angle)), float(length * np.sin(angle))


def _chosen[Value](
    table: Mapping[Condition, Value], conditions: Collection[Condition], otherwise: Value
) -> Value:
    return next((table[name] for name in conditions if name in table), otherwise)


def _posture(limb: Limb, conditions: Collection[Condition], rng: np.random.Generator) -> Posture:
    posture = _chosen(_POSTURES, conditions, Posture())
    if "loose" in conditions:
        posture = Posture(min(1, rng.uniform(0, 1.3)), rng.random(), rng.uniform(1, 60))
    return replace(posture, missing=limb.person % 4) if "missing-finger" in conditions else posture


def _pose(limb: Limb, scale: float, conditions: Collection[Condition], rng: np.random.Generator) -> Pose:
    turn_deg, tilt_deg = (30, (0, 20)) if "loose" in conditions else (15, (0, 8))
    # People centre the whole hand, not its palm.
    x_mm, y_mm = rng.uniform(-10, 10, 2) - 0.7 * limb.hand_middle_mm * scale
    return Pose(
        (x_mm, y_mm, rng.uniform(375, 425)),
        turn_deg=rng.uniform(-turn_deg, turn_deg),
        tilt_deg=_direction(rng, rng.uniform(10, 15) if "tilt" in conditions else rng.uniform(*tilt_deg)),
    )


def _motion(conditions: Collection[Condition], drift_mm_s: float | None, rng: np.random.Generator) -> Motion:
    along_mm_s, across_mm_s = (
        (5.0, 1.0) if "drift" in conditions else (rng.uniform(0, 1.5), rng.uniform(0, 0.4))
    )
    drift = np.array([*_direction(rng, across_mm_s), rng.choice([-1, 1]) * along_mm_s])
    any_way = rng.standard_normal(3)
    return Motion(
        drift_mm_s=drift if drift_mm_s is None else any_way * (drift_mm_s / np.linalg.norm(any_way)),
        tremor_mm=rng.uniform(0.005, 0.03, 3),
        tremor_hz=rng.uniform(8, 12),
        approach_s=_SETTLING_S,
        approach_mm=_SETTLING_MM,
    )


def reaching_in(subject: Subject, rng: np.random.Generator) -> Subject:
    """The same subject, starting outside the view instead of almost in place."""
    start_mm = (_REACH_MM, rng.uniform(-20, 20), rng.uniform(5, 30))
    motion = replace(subject.motion, approach_s=rng.uniform(*_REACH_S), approach_mm=start_mm)
    return replace(subject, motion=motion)


def _hand(limb: Limb, skin: Skin, conditions: Collection[Condition], rng: np.random.Generator) -> Surface:
    day = (float(np.exp(rng.uniform(-0.3, 0.3))), rng.uniform(0.96, 1.04))
    blood, scattering = _chosen(_DAYS, conditions, day)
    skin = skin.on_a_day(blood, scattering * (_DRY_SCATTERING if "dry" in conditions else 1))
    bare = hand_surface(limb, skin.material, rng, _posture(limb, conditions, rng), "back" in conditions)
    roughness = _chosen(_ROUGHNESS, conditions, bare.roughness)
    return dressed(replace(bare, roughness=roughness), limb, conditions, rng)


def _surface(
    limb: Limb,
    kind: Kind,
    conditions: Collection[Condition],
    rng: np.random.Generator,
    contrast: float,
) -> Surface:
    skin = Skin.of(limb.person)
    if "dark-skin" in conditions:
        skin = replace(skin, melanin=MELANIN[1])
    if kind == "hand":
        return _hand(limb, skin, conditions, rng)
    if kind in ("glove", "plate"):
        return blank_surface(limb, kind, skin.material, rng)
    if kind == "repainted-cast":
        return repainted_surface(limb, skin.material, rng)
    if kind in get_args(CastKind):
        return cast_surface(limb, kind, skin.material.colour, rng)
    return print_surface(limb, kind, skin.material.colour, rng, contrast)


def presentations(
    portraits: Sequence[Portrait],
    kind: Kind = "hand",
    conditions: Collection[Condition] = (),
    seed: int | None = None,
    print_contrast: float = 1.0,
    drift_mm_s: float | None = None,
    size: float = 1.0,
) -> Iterator[Subject]:
    """The portraits in turn and without end, each time in a new pose and, if given, a new way of drifting."""
    rng = np.random.default_rng(seed)
    scale = size * _chosen(_SCALES, conditions, 1)
    limbs = [Limb.of(portrait) for portrait in portraits]
    if {*_POSTURES, "loose", "missing-finger"} & set(conditions):
        # Fingers that cannot be moved are reported to the caller now, and not to the camera later.
        for limb in limbs:
            find_digits(limb.cover)

    def present(limb: Limb) -> Subject:
        surface = _surface(limb, kind, conditions, rng, print_contrast)
        surface = replace(surface, scale=scale)
        return Subject(surface, _pose(limb, scale, conditions, rng), _motion(conditions, drift_mm_s, rng))

    return map(present, cycle(limbs))
