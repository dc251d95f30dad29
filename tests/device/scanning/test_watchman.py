"""The self-checks in the scanner's own loop, on the rig's simulated time, so that minutes take no time."""

import math
import os
from itertools import islice

import numpy as np
import pytest
from msgspec import structs

from palmlock.device.backends.mock_calibration import nominal_calibration
from palmlock.device.config.schema import Config
from palmlock.device.scanning.backend import Backend
from palmlock.device.scanning.head import ScanHead
from palmlock.device.scanning.hood_reference import FILE_NAME
from palmlock.device.scanning.scanner import Scanner
from palmlock.hal.mock.builds import DLP2000, HDMI
from palmlock.hal.mock.generated import draw_portrait
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.rig import MockRig
from palmlock.hal.mock.visitors import presentations, reaching_in

DAY_STEP_S = float(os.environ.get("PALMLOCK_DAY_STEP_S", 900))
"""The simulated day skips this long between its scenes. At 15, no look of a whole day is left out."""


class Porch:
    """A scanner on a mock rig, and its doorkeeper. A script takes one step whenever the clock is read."""

    def __init__(self, state_dir, build=HDMI, **config):
        self.rig = MockRig(RigSettings.of(build))
        self.calibration = nominal_calibration(self.rig.settings)
        self.config = Config.of(hardware="mock", state_dir=state_dir, **config)
        self.skipped_s, self.tries, self.raised, self.ever_raised = 0.0, 0, set(), set()

    sensor_is_on = False

    @property
    def now_s(self):
        return self.rig.timeline.now_s + self.skipped_s

    def run(self, script):
        self._script, self._error = script, None
        self._scanner = Scanner(self.config, self, None, self, lambda _: Backend(self.rig, self.calibration))
        self._scanner.run()
        if self._error:
            raise self._error

    def monotonic_s(self):
        try:
            next(self._script)
        except StopIteration:
            self._scanner.stop()
        except AssertionError as error:
            self._error = error
        return self.now_s

    def read(self, _pin):
        return self.sensor_is_on == self.config.proximity.active_high

    def begin_try(self):
        self.tries += 1
        return False

    def show_activity(self, _activity):
        pass

    def set_fault(self, code, detail):
        self.raised = self.raised | {code.code} if detail else self.raised - {code.code}
        self.ever_raised |= self.raised

    set_warning = set_fault

    def set_scanner_faults(self, faults):
        self.raised -= {"camera", "projector"}
        for fault, detail in faults.items():
            self.set_fault(fault, detail)

    def passing(self, seconds):
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            yield

    def finding(self, *codes):
        since_s = self.now_s
        while self.raised != set(codes):
            assert self.now_s - since_s < 60, self.raised
            # Only the time between looks is skipped. Ten steps leave room for a whole look.
            yield from range(10)
            self.skipped_s += 1
        print(f"{codes or 'cleared'} after {self.now_s - since_s:.0f} s")


@pytest.fixture(autouse=True)
def nobody_waits_for_real_time(monkeypatch):
    monkeypatch.setattr("palmlock.hal.visits._IDLE_FRAME_S", 0)


def test_each_disturbance_is_found_within_a_minute_and_cleared_within_another(tmp_path):
    porch = Porch(tmp_path, DLP2000)
    x_deg, y_deg, z_deg = porch.rig.settings.projector_aim_deg

    def script():
        yield from porch.passing(3)
        for setting, amount, code in [
            ("knock_deg", -1, "knocked"),
            ("knock_deg", 8, "knocked"),
            ("projector_aim_deg", (x_deg + 1, y_deg, z_deg), "scanner_shifted"),
            ("litter_mm", 250, "blocked"),
            ("litter_mm", 530, "hood_cluttered"),
            ("lamp", 0.22, "projector"),
            ("lamp", 0.6, "projector_fading"),
        ]:
            # It begins just after a look, which is the worst moment.
            yield from porch.passing(2)
            before = getattr(porch.rig.settings, setting)
            porch.rig.change(**{setting: amount})
            yield from porch.finding(code)
            porch.rig.change(**{setting: before})
            yield from porch.finding()

    porch.run(script())


@pytest.mark.parametrize("build", [HDMI, DLP2000], ids=["hdmi", "dlp2000"])
def test_a_look_fits_between_two_watches_for_a_hand(tmp_path, monkeypatch, build):
    porch, watched_s, glances, watch, glance = Porch(tmp_path, build), [], [], ScanHead.watch, ScanHead.glance

    def timed_watch(head):
        seen = watch(head)
        watched_s.append(porch.rig.timeline.now_s)
        return seen

    def script():
        yield from porch.passing(5)
        monkeypatch.setattr(ScanHead, "watch", timed_watch)
        monkeypatch.setattr(ScanHead, "glance", lambda *asked: glances.append(1) or glance(*asked))
        yield from porch.passing(1)
        usual_s = np.diff(watched_s).max()
        porch.skipped_s += 15
        yield from porch.passing(1)
        print(f"usually {usual_s:.3f} s, and during a look {np.diff(watched_s).max():.3f} s")
        assert len(glances) == 6
        assert np.diff(watched_s).max() < usual_s + porch.rig.timeline.refresh_s / 2

    porch.run(script())


def test_a_proximity_sensor_blocks_when_it_sticks_and_an_object_when_it_is_missed(tmp_path):
    porch = Porch(tmp_path, proximity={"pin": 16})

    def script():
        yield from porch.passing(3)
        porch.sensor_is_on = True
        yield from porch.finding("blocked")
        porch.sensor_is_on = False
        yield from porch.finding()
        porch.rig.change(litter_mm=400)
        yield from porch.finding("blocked")

    porch.run(script())


def test_an_object_that_is_there_at_the_first_start_is_not_learnt_as_the_hood(tmp_path):
    porch = Porch(tmp_path)
    porch.rig.change(litter_mm=380)

    def script():
        yield from porch.finding("blocked")
        porch.rig.change(litter_mm=0)
        yield from porch.finding()
        yield from porch.passing(3)
        porch.rig.change(knock_deg=1)
        yield from porch.finding("knocked")

    porch.run(script())
    assert porch.ever_raised == {"blocked", "knocked"}


def test_a_frozen_camera_is_told_from_a_dark_projector(tmp_path, monkeypatch):
    porch = Porch(tmp_path)

    def script():
        yield from porch.passing(3)
        last = np.random.default_rng(0).integers(5, 30, (3, 544, 728), np.uint8)
        monkeypatch.setattr(porch.rig, "_render", lambda *_: last)
        yield from porch.finding("camera")

    porch.run(script())


def test_a_restart_does_not_hide_a_knock_but_a_new_calibration_accepts_it(tmp_path):
    first, restarted, recalibrated = Porch(tmp_path), Porch(tmp_path), Porch(tmp_path)
    first.run(first.passing(3))
    restarted.rig.change(knock_deg=1)
    restarted.run(restarted.finding("knocked"))
    recalibrated.rig.change(knock_deg=1)
    recalibrated.calibration = structs.replace(recalibrated.calibration, period_px=25.0)
    recalibrated.run(recalibrated.passing(6))
    assert recalibrated.ever_raised == set()


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"calibration": 1, "cells": [1]}', b"[" * 60_000])
def test_a_damaged_reference_is_learnt_again(tmp_path, damage):
    (tmp_path / FILE_NAME).write_bytes(damage)
    porch = Porch(tmp_path)
    porch.run(porch.passing(3))
    assert (porch.ever_raised, (tmp_path / FILE_NAME).read_bytes() != damage) == (set(), True)


def test_a_day_of_changing_light_and_passing_hands_raises_nothing(tmp_path):
    porch, rng = Porch(tmp_path), np.random.default_rng(0)
    hands = (reaching_in(hand, rng) for hand in presentations([draw_portrait(1)], seed=0))
    came = 0

    def script():
        nonlocal came
        yield from porch.passing(3)
        while porch.now_s < 86_400:
            # From a black night to a noon as bright as the projector, under clouds.
            daylight = max(0.0, -math.cos(2 * math.pi * porch.now_s / 86_400)) * rng.uniform(0.3, 1)
            porch.rig.change(ambient=daylight)
            porch.skipped_s += DAY_STEP_S
            # A lamp is switched, or a hand comes, at any frame of the look that is now due.
            yield from range(rng.integers(7))
            if (event := rng.random()) < 0.3:
                porch.rig.change(ambient=daylight + rng.uniform(0.1, 0.5))
            elif event < 0.4:
                came += 1
                porch.rig.visits.add(islice(hands, 1))
            yield from porch.passing(0.7)
            # A spoiled look is followed by others, which get their time.
            while porch._scanner._watchman._suspicion or porch.rig.visits.present:
                assert porch.ever_raised == set(), porch.now_s
                yield

    porch.run(script())
    print(f"{came} hands, {porch.tries} tries")
    assert porch.ever_raised == set()
    assert came > 5
