"""Which rig a config and a state folder give, and the commands that drive it."""

import json

import pytest

from palmlock.device.backends.mock_calibration import nominal_calibration
from palmlock.device.backends.mock_rig import rig_settings
from palmlock.device.config.schema import Config
from palmlock.hal.mock.optics import RigSettings
from tests.support.daemon import RunningDaemon


def settings_of(state_dir, **mock):
    return rig_settings(Config.of(hardware="mock", state_dir=state_dir, mock=mock))


@pytest.mark.parametrize(
    ("mock", "camera_px", "projector_px", "rolling"),
    [
        ({}, (728, 544), (1280, 720), False),
        ({"shutter": "rolling"}, (728, 544), (1280, 720), True),
        ({"build": "dlp2000"}, (728, 544), (640, 360), False),
        ({"camera": "728x544"}, (728, 544), (640, 360), True),
        ({"camera": "1280x1024", "shutter": "global"}, (1280, 1024), (640, 360), False),
        ({"build": "hdmi", "camera": "768x432"}, (768, 432), (1280, 720), False),
    ],
)
def test_the_config_chooses_the_devices(tmp_path, mock, camera_px, projector_px, rolling):
    settings = settings_of(tmp_path, **mock)
    assert (settings.camera_px, settings.build.projector_px) == (camera_px, projector_px)
    assert (settings.readout_s > 0) == rolling


def test_a_door_that_the_first_release_calibrated_keeps_its_rig_and_opens(tmp_path):
    geometry = nominal_calibration(RigSettings()).as_json()["geometry"]
    response = {"delay_s": 0.0243, "gamma": 2.3, "level": 0.3, "paper_contrast": 0.84}
    (tmp_path / "state").mkdir(mode=0o700)
    saved = {"version": 1, "geometry": geometry, "response": response}
    (tmp_path / "state" / "calibration.json").write_text(json.dumps(saved))
    assert settings_of(tmp_path / "state", build="hdmi").camera_px == (728, 544)
    with RunningDaemon(tmp_path) as daemon:
        daemon.enroll("Ana", 7)
        assert daemon.present(7, seed=1)["result"] == "granted"


def test_a_disturbance_takes_a_negative_amount_and_refuses_an_impossible_one(tmp_path):
    with RunningDaemon(tmp_path) as daemon:
        assert daemon.cli("mock", "disturb", "knock", "-1.5").stdout == "The mock's knock is now -1.5.\n"
        refused = daemon.cli("mock", "disturb", "projector", "40")
    assert refused.returncode != 0
    assert "from 0 to 1" in refused.stderr
