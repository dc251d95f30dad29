"""Frames are picked by timestamp. All times here are the rig's simulated ones."""

from itertools import count
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.hal.mock.builds import HDMI
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.simulated import SimulatedCamera, SimulatedProjector, Timeline
from palmlock.lab.benchmark.timing import rest_to_last_frame
from palmlock.pipeline.refusal import Refusal
from tests.support.subjects import mock_scanner, still, subject

PATTERNS = [np.full((1, 1, 3), index, np.uint8) for index in range(10)]
ROWS = 200
ROLLING_S = 0.0083


@pytest.fixture(autouse=True)
def _no_real_waiting(monkeypatch):
    monkeypatch.setattr("palmlock.hal.visits._IDLE_FRAME_S", 0)


def sequencer_of(timeline, lost=lambda: False):
    """Each frame has a column for each pattern: the share of each row's exposure that it lit."""

    def expose(start_s, exposure_s, gain):
        opens_s = start_s + timeline.readout_s * (np.arange(ROWS) + 0.5) / ROWS
        flips = timeline.lit(start_s, start_s + exposure_s + timeline.readout_s)
        shares = np.zeros((3, ROWS, 10))
        for flip, until_s in zip(flips, [*(flip.light_s for flip in flips[1:]), np.inf], strict=False):
            lit_s = np.minimum(until_s, opens_s + exposure_s) - np.maximum(flip.light_s, opens_s)
            shares[..., flip.index] += lit_s.clip(0) / exposure_s
        return None if lost() else shares

    camera = SimulatedCamera(timeline, (10, ROWS), expose)
    sequencer = Sequencer(camera, SimulatedProjector(timeline, (1, 1), lambda: None), CallTimer())
    sequencer.lock_to_flips(timeline.delay_s)
    sequencer.load(PATTERNS)
    sequencer.show(0)
    return sequencer


def wait(sequencer, seconds):
    for _ in range(round(10 * seconds)):
        sequencer.watch(0.095, stride=1)


def purity(burst):
    return min(frame.green[:, index].min() for index, frame in enumerate(burst.frames))


timelines = st.builds(
    Timeline,
    refresh_s=st.floats(1 / 100, 1 / 50) | st.sampled_from([1 / 60, 1 / 59.94]),
    delay_s=st.floats(0, 0.07),
    readout_s=st.sampled_from([0, ROLLING_S]),
    steerable=st.booleans(),
    chance=st.integers(0, 1000).map(Random),
)


@given(timeline=timelines, wait_s=st.floats(0, 4), dropped=st.sets(st.integers(3, 60), max_size=3))
def test_a_burst_has_each_pattern_alone_in_its_frame(timeline, wait_s, dropped):
    numbers = count()
    sequencer = sequencer_of(timeline, lambda: next(numbers) in dropped)
    wait(sequencer, wait_s)
    burst = sequencer.clean_burst(10)
    assert burst.clean
    assert len(burst.frames) == 10
    assert purity(burst) > 0.96


@settings(max_examples=30)
@given(refresh_hz=st.sampled_from([57.5, 59.94, 60]), delay_s=st.floats(0, 0.07), seed=st.integers(0, 1000))
def test_a_locked_global_shutter_takes_a_pattern_at_every_refresh(refresh_hz, delay_s, seed):
    sequencer = sequencer_of(Timeline(1 / refresh_hz, delay_s, 0, chance=Random(seed)))
    assert sequencer.why_free() is None
    steps = []
    for _ in range(5):
        wait(sequencer, 2)
        burst = sequencer.burst(10)
        assert burst.clean
        steps += np.diff([frame.start_s * refresh_hz for frame in burst.frames]).round().tolist()
    # The rest follow flips that came late.
    assert steps.count(1) >= 41


def test_at_100_hz_three_patterns_take_five_refreshes():
    sequencer = sequencer_of(Timeline(1 / 99.77, 0.024, 0))
    assert sequencer.why_free() is None
    bursts = [wait(sequencer, 1) or sequencer.clean_burst(10) for _ in range(9)]
    assert min(map(purity, bursts)) > 0.96
    refreshes = [(burst.frames[9].start_s - burst.frames[0].start_s) * 99.77 for burst in bursts]
    assert np.median(refreshes) == pytest.approx(15, abs=0.05)


def test_the_lock_holds_on_a_host_twice_as_slow_and_unsteady_as_the_model(monkeypatch):
    for name, value in {"CONTROL_DELAY_FRAMES": 14, "STAMP_JITTER_S": 80e-6, "CLOCK_ERROR": 120e-6}.items():
        monkeypatch.setattr(f"palmlock.hal.simulated.{name}", value)
    sequencer = sequencer_of(Timeline(1 / 60, 0.031, 0))
    held = []
    for _ in range(30):
        wait(sequencer, 1)
        held.append(sequencer.lock.holds)
    assert sum(held[8:]) >= 20


@pytest.mark.parametrize("readout_s", [0, ROLLING_S], ids=["global", "rolling"])
def test_a_camera_that_cannot_be_steered_runs_free_until_it_can(readout_s):
    timeline = Timeline(1 / 60, 0.024, readout_s, steerable=False)
    sequencer = sequencer_of(timeline)
    assert "does not hold the frame length" in sequencer.why_free()
    assert purity(sequencer.clean_burst(10)) > 0.96
    timeline.steerable = True
    wait(sequencer, 70)
    assert sequencer.why_free() is None


def test_a_free_rolling_shutter_needs_little_over_two_refreshes_a_pattern_whatever_its_phase():
    sequencer = sequencer_of(Timeline(1 / 59.94, 0.024, ROLLING_S, steerable=False))
    sequencer.why_free()
    for _ in range(30):
        wait(sequencer, 0.1)
        burst = sequencer.burst(10)
        assert purity(burst) > 0.96
        assert burst.clean
        assert burst.frames[-1].start_s - burst.frames[1].start_s < 18.5 / 59.94


def test_a_lost_frame_ends_the_run_early_and_the_next_run_is_taken():
    losses = []
    sequencer = sequencer_of(Timeline(1 / 60, 0.024, 0), lambda: losses and losses.pop())
    wait(sequencer, 3)
    losses.append(True)
    before_s = sequencer.latest.start_s
    burst = sequencer.clean_burst(10)
    assert purity(burst) > 0.96
    assert 5 / 60 < burst.frames[0].start_s - before_s < 12 / 60


def test_a_flash_gives_its_pattern_and_goes_back():
    sequencer = sequencer_of(Timeline(1 / 60, 0.024, 0))
    wait(sequencer, 3)
    assert sequencer.flash(7).green[0, 7] > 0.96
    assert sequencer.look().green[0, 0] > 0.96


def test_a_dark_hand_is_scanned_as_it_comes_to_rest():
    waits = rest_to_last_frame(RigSettings.of(HDMI), hands=5, conditions=("dark-skin",))
    assert 100 < waits.median_ms < 200
    assert waits.p95_ms < 300


@pytest.mark.parametrize("direction", np.eye(3), ids=["along", "across", "away"])
def test_a_run_is_given_up_if_the_hand_sets_off_again_but_not_if_it_drifts(direction):
    scanner = mock_scanner(readout_s=0.0)
    sequencer, hand = scanner.head.sequencer, still(subject())
    sequencer.why_free()
    scanner.scan(hand)
    runs, burst = [], sequencer.burst

    def moving_at_first(count, keep):
        hand.motion.drift_mm_s[:] = direction * (20 if runs else 70)
        scanner.rig.visits.arrived_s = scanner.rig.timeline.now_s
        runs.append(burst(count, keep))
        return runs[-1]

    sequencer.burst = moving_at_first
    scanner.head.scan()
    assert [(run.clean, len(run.frames)) for run in runs] == [(False, 5), (True, 10)]


def test_nothing_is_redrawn_for_any_skin():
    scanner = mock_scanner()
    scanner.head.sequencer.projector.load = None
    for conditions in ((), ("dark-skin",)):
        assert scanner.scan(subject(conditions=conditions)).reading.refusal is None


def test_a_calibration_that_is_far_too_dim_is_corrected_once():
    scanner = mock_scanner()
    calibration, head = scanner.head.calibration, scanner.head
    dim = structs.replace(calibration, response=structs.replace(calibration.response, level=0.3))
    scanner.head = type(head)(head.sequencer, dim, head.model, dark_when_idle=False)
    assert scanner.scan(subject()).reading.refusal is None
    head.sequencer.projector.load = None
    assert scanner.scan(subject(seed=1)).reading.refusal is None


def test_the_lock_is_given_up_when_the_fringes_show_that_the_delay_has_changed():
    scanner = mock_scanner(readout_s=0.0)
    sequencer = scanner.head.sequencer
    assert sequencer.why_free() is None
    scanner.rig.timeline.delay_s += 0.005
    scans = [scanner.scan(still(subject())), scanner.head.scan(), scanner.head.scan()]
    assert {scan.reading.refusal for scan in scans} <= {Refusal.MIXED_FRAME, Refusal.MOVED}
    assert "delay" in sequencer.why_free()
    assert any(scanner.head.scan().reading.roi for _ in range(4))
    scanner.head.rest()
    sequencer.lock_to_flips(scanner.rig.timeline.delay_s)
    assert sequencer.why_free() is None


@pytest.mark.parametrize("readout_s", [ROLLING_S, 0.0], ids=["rolling", "global"])
def test_a_projector_far_slower_than_calibrated_gives_no_roi(readout_s):
    scanner = mock_scanner(readout_s=readout_s)
    scanner.rig.timeline.delay_s += 0.026
    assert [scanner.scan(subject(seed=seed)).reading.roi for seed in range(2)] == [None] * 2
