"""The mock rig as the config describes it, with the commands that drive it."""

from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, field

from palmlock.device.backends.mock_calibration import nominal_calibration
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.config.mock import MockSection
from palmlock.device.config.schema import Config
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation
from palmlock.device.scanning.backend import Backend
from palmlock.device.scanning.calibration import FILE_NAME, load_calibration
from palmlock.hal.imaging import Device
from palmlock.hal.mock.builds import BENCH, BUILDS, HDMI, Build
from palmlock.hal.mock.choices import DISTURBANCES, Condition, Disturbance, Kind
from palmlock.hal.mock.generated import draw_portrait
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.portrait import PhotographError, Portrait, read_portrait
from palmlock.hal.mock.rig import Failure
from palmlock.hal.mock.technician import AttendedRig
from palmlock.hal.mock.visitors import presentations, reaching_in

_BRIGHT_BENCH = replace(BENCH, lumens=15 * BENCH.lumens)


class _Presentation(Arguments):
    hand: str | Annotated[list[str], Meta(min_length=1, max_length=16)]
    for_enroll: bool = False
    kind: Kind = field(default="hand", name="as")
    conditions: tuple[Condition, ...] = ()
    seed: Annotated[int, Meta(ge=0)] | None = None
    drift_mm_s: Annotated[float, Meta(ge=0, le=100)] | None = None
    size: Annotated[float, Meta(ge=0.5, le=1.5)] = 1

    @property
    def hands(self) -> list[str]:
        return [self.hand] if isinstance(self.hand, str) else self.hand


class _Fault(Arguments):
    device: Device
    failure: Failure


class _Disturbing(Arguments):
    what: Disturbance
    amount: float


def _build(section: MockSection, state_dir: Path) -> Build:
    """A new version of the software gives a calibrated door no new hardware.

    Before there were builds, every mock door was the bench, and its lamp was far brighter. A calibration
    shows both: by its frame size, and by dimming the projector.
    """
    if section.build:
        return BUILDS[section.build]
    try:
        saved = load_calibration(state_dir / FILE_NAME)
    except (OSError, PalmlockError):
        return BENCH if section.camera else HDMI
    if section.camera or saved.geometry.camera.size_px == BENCH.camera_px:
        return _BRIGHT_BENCH if saved.response.level < 1 else BENCH
    return HDMI


def rig_settings(config: Config) -> RigSettings:
    section = config.mock
    settings = RigSettings.of(
        _build(section, config.state_dir),
        colour=section.colour,
        lcd=section.panel == "lcd",
        s_curve=float(section.response == "s-shaped"),
        sends_limited=config.projector.rgb_range == "limited",
        steerable=section.steerable,
        table=not section.hood,
        noise=section.noise,
        ambient=section.ambient,
    )
    if section.camera:
        width, height = map(int, section.camera.split("x"))
        settings = replace(settings, camera_px=(width, height))
    if section.shutter:
        settings = replace(settings, readout_s=RigSettings.readout_s if section.shutter == "rolling" else 0.0)
    return settings


def portrait_of(hand: str) -> Portrait:
    try:
        return draw_portrait(int(hand)) if hand.isdecimal() and len(hand) < 20 else read_portrait(Path(hand))
    except PhotographError as error:
        raise BadInputError(str(error)) from error


def mock_backend(config: Config) -> Backend:
    rig = AttendedRig(rig_settings(config))

    def present(conversation: Conversation) -> object:
        asked = _Presentation.of(conversation.arguments)
        portraits = [portrait_of(hand) for hand in asked.hands]
        try:
            visitor = presentations(
                portraits,
                asked.kind,
                asked.conditions,
                asked.seed,
                drift_mm_s=asked.drift_mm_s,
                size=asked.size,
            )
        except PhotographError as error:
            raise BadInputError(str(error)) from error
        if config.mock.arrival == "reach":
            visitor = map(reaching_in, visitor, repeat(np.random.default_rng(asked.seed)))
        rig.visits.add(visitor, "palm" if asked.for_enroll else "nothing")
        return {}

    def fault(conversation: Conversation) -> object:
        asked = _Fault.of(conversation.arguments)
        rig.fail(asked.device, asked.failure)
        return {}

    def disturb(conversation: Conversation) -> object:
        asked = _Disturbing.of(conversation.arguments)
        setting, least, most = DISTURBANCES[asked.what]
        if not least <= asked.amount <= most:
            raise BadInputError(f"The amount of {asked.what} must be from {least:g} to {most:g}.")
        rig.change(**{setting: asked.amount})
        return {}

    calibration = nominal_calibration(rig.settings) if config.mock.calibrated else None
    return Backend(rig, calibration, {"mock_present": present, "mock_fault": fault, "mock_disturb": disturb})
