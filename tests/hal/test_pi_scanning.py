"""The scanner's own timing, on the Pi's drivers."""

import numpy as np
import pytest

from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.hal.errors import CameraError
from tests.support.fake_picamera2 import GLOBAL_SHUTTER, GLOBAL_SHUTTER_MONO, MODULE_3


def sequencer_on(rig):
    sequencer = Sequencer(rig.open_camera(), rig.open_projector(), CallTimer())
    sequencer.load([np.zeros((1, 1, 3), np.uint8)] * 10)
    sequencer.show(0)
    return sequencer


@pytest.mark.parametrize("sensor", [GLOBAL_SHUTTER, MODULE_3], ids=lambda sensor: sensor.model)
@pytest.mark.parametrize(("delay_s", "gain"), [(0.0, 1), (0.025, 8), (0.1, 2)])
def test_running_free_each_pattern_gets_a_clean_frame(pi_rig, picamera2, sensor, delay_s, gain):
    picamera2.sensor = sensor
    sequencer = sequencer_on(pi_rig())
    sequencer.delay_s = delay_s
    sequencer.set_gain(gain)
    sequencer.show(0)
    burst = sequencer.burst(10)
    assert burst.clean
    assert [frame.gain for frame in burst.frames] == [gain] * 10


@pytest.mark.parametrize(
    ("sensor", "refreshes"), [(GLOBAL_SHUTTER, 1), (MODULE_3, 2)], ids=["global", "rolling"]
)
def test_locked_every_frame_has_a_pattern_of_its_own(pi_rig, picamera2, sensor, refreshes):
    picamera2.sensor = sensor
    sequencer = sequencer_on(pi_rig())
    sequencer.lock_to_flips(0.025)
    assert sequencer.why_free() is None
    burst = sequencer.burst(10)
    assert burst.clean
    assert np.diff([frame.start_s for frame in burst.frames[1:]]) == pytest.approx(
        refreshes / 59.94, abs=0.0005
    )


def test_a_camera_without_colour_is_a_fault(pi_rig, picamera2):
    picamera2.sensor = GLOBAL_SHUTTER_MONO
    with pytest.raises(CameraError, match="no colour"):
        sequencer_on(pi_rig())
