"""`calibrate --table`, with a daemon and without one."""

import json
from contextlib import nullcontext
from dataclasses import replace

import pytest

from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.diagnosis.table import check_table
from palmlock.hal.mock.builds import HDMI
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.technician import AttendedRig
from tests.support.calibrating import session_on
from tests.support.daemon import RunningDaemon


def not_ok(checks):
    return {check["name"]: check["verdict"] for check in checks if check["verdict"] != "ok"}


@pytest.fixture(autouse=True)
def sheet_goes_to_the_test_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.daemon.ROOT", tmp_path)


def test_a_good_pair_passes_with_no_daemon_and_nothing_is_saved(tmp_path):
    unstarted = RunningDaemon(tmp_path, {"mock": {"build": "dlp2000", "hood": False, "calibrated": False}})
    report = unstarted.cli_json("calibrate", "--table")
    assert (report["passed"], not_ok(report["checks"])) == (True, {})
    assert not unstarted.state_dir.exists()


def test_an_lcd_fails_by_name_through_the_daemon(tmp_path):
    with RunningDaemon(tmp_path, {"mock": {"panel": "lcd", "hood": False, "calibrated": False}}) as daemon:
        done = daemon.cli("calibrate", "--table")
    assert done.returncode == 1
    assert "LCD" in done.stdout
    assert "DLP" in done.stdout


def test_a_camera_without_colour_fails(tmp_path):
    done = RunningDaemon(tmp_path, {"mock": {"colour": False}}).cli("calibrate", "--table", "--json")
    assert (done.returncode, not_ok(json.loads(done.stdout)["checks"])["camera"]) == (1, "fail")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"lamp": 0.35, "throw_ratio": 1.8}, {"light": "fail", "coverage": "warn"}),
        ({"defocus_mm": 1.1}, {"focus": "fail"}),
    ],
    ids=["dim and narrow", "blurred"],
)
def test_each_shortcoming_shows_in_its_own_check(tmp_path, changes, expected):
    rig = AttendedRig(replace(RigSettings.of(HDMI, table=True), **changes))
    rig.prompt("plane")
    calibrator = Calibrator(session_on(tmp_path, rig).sequencer, check_wanted=lambda: None)
    assert not_ok(check_table({}, calibrator, nullcontext(), print)) == expected
