"""The mock camera and projector: simulated devices that look at the optical bench."""

import threading
from dataclasses import replace
from itertools import compress
from typing import Any, Literal

import numpy as np

from palmlock.hal.errors import CameraError, HardwareError, ProjectorError
from palmlock.hal.imaging import Camera, Device, Image, Projector, Prompt
from palmlock.hal.mock.casting import cast_backdrop
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.projector import exposure_shares
from palmlock.hal.mock.scene import Scene
from palmlock.hal.mock.sensor import Sensor
from palmlock.hal.mock.subject import Subject
from palmlock.hal.simulated import Flip, SimulatedCamera, SimulatedProjector, Timeline
from palmlock.hal.visits import Visits

Failure = Literal["silent", "missing", "stuck", "none"]

_ERRORS: dict[Device, type[HardwareError]] = {"camera": CameraError, "projector": ProjectorError}
_NEGLIGIBLE_SHARE = 1e-4
_DARKNESS = Flip(-np.inf, -1, np.zeros((1, 1, 3), np.uint8))


class MockRig:
    def __init__(self, settings: RigSettings) -> None:
        self.settings = settings
        self.timeline = Timeline(
            1 / settings.refresh_hz, settings.delay_s, settings.readout_s, settings.steerable
        )
        self.visits: Visits[Subject] = Visits()
        self._sensor = Sensor(settings)
        self._rng = np.random.default_rng([0xD0, settings.seed])
        self._failures: dict[Device, Failure] = {"camera": "none", "projector": "none"}
        self._repaired = threading.Condition()
        self._set_up(settings)

    def _set_up(self, settings: RigSettings) -> None:
        self._shown = settings
        self._backdrop = cast_backdrop(settings)
        self._scene = Scene(settings, self._backdrop)
        self._idle: tuple[Flip, float, float, Image] | None = None

    def change(self, **changes: Any) -> None:
        """Alter the projector, the hood or the room from the next frame on. Any thread may call this."""
        self.settings = replace(self.settings, **changes)

    def fail(self, device: Device, failure: Failure) -> None:
        """A missing device cannot be opened, a silent one times out, and a stuck one never returns."""
        with self._repaired:
            self._failures[device] = failure
            self._repaired.notify_all()

    def _check(self, device: Device, opening: bool = False) -> None:
        with self._repaired:
            self._repaired.wait_for(lambda: self._failures[device] != "stuck")
        failure = self._failures[device]
        if failure == "missing" or (failure == "silent" and not opening):
            raise _ERRORS[device](f"The mock {device} is {failure}. Run `palmlock mock fault {device} none`.")

    def open_camera(self) -> Camera:
        self._check("camera", opening=True)
        return SimulatedCamera(self.timeline, self.settings.camera_px, self._expose)

    def open_projector(self) -> Projector:
        self._check("projector", opening=True)
        return SimulatedProjector(
            self.timeline, self.settings.build.projector_px, lambda: self._check("projector")
        )

    def prompt(self, wanted: Prompt) -> None:
        self.visits.prompt(wanted)

    def _render(self, flips: list[Flip], start_s: float, exposure_s: float, gain: float) -> Image:
        shares = exposure_shares(self._shown, [flip.light_s for flip in flips], start_s, exposure_s)
        lit = shares.max(axis=(1, 2)) > _NEGLIGIBLE_SHARE
        patterns = [flip.pattern for flip in compress(flips, lit)]
        since_arrival_s = start_s + self._shown.readout_s / 2 - self.visits.arrived_s
        radiance = self._scene.radiance(patterns, shares[lit], since_arrival_s, since_arrival_s + exposure_s)
        return self._sensor.read(radiance, exposure_s, gain)

    def _expose(self, start_s: float, exposure_s: float, gain: float) -> Image | None:
        self._check("camera")
        settings = self.settings
        if self._rng.random() < settings.dropped_frames:
            return None
        # An LCD's last rows still show the pattern of two refreshes ago.
        since_s = start_s - 2 * settings.lcd / settings.refresh_hz
        flips = self.timeline.lit(since_s, start_s + exposure_s + settings.readout_s) or [_DARKNESS]
        self.visits.step(start_s, scanning=not flips[-1].plain)
        subject = self.visits.present
        if settings is not self._shown:
            self._set_up(settings)
        if subject is not self._scene.subject:
            self._scene = Scene(settings, self._backdrop, subject)
        if subject or len(flips) > 1:
            return self._render(flips, start_s, exposure_s, gain)
        # An empty hood is rendered once, so that a waiting mock daemon leaves the desktop idle.
        if not self._idle or self._idle[0] is not flips[0] or self._idle[1:3] != (exposure_s, gain):
            self._idle = (flips[0], exposure_s, gain, self._render(flips, start_s, exposure_s, gain))
        return self._idle[3]
