"""The scanner's checks, on a rig that is calibrated and then disturbed."""

import shutil
from dataclasses import replace

import pytest

from palmlock.device.calibrating.guided import calibrate
from palmlock.device.diagnosis.optics import check_scanner
from palmlock.hal.mock.rig import MockRig
from palmlock.hal.mock.technician import AttendedRig
from tests.support.calibrating import SMALL, Technician, session_on


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    session = session_on(tmp_path_factory.mktemp("calibrated"), AttendedRig(SMALL))
    calibrate(Technician(plane=True), session)
    return session.calibration_path


def changed(**changes):
    return MockRig(replace(SMALL, seed=1, **changes))


@pytest.mark.parametrize(
    ("make_rig", "expected"),
    [
        (changed, {}),
        (lambda: changed(projector_aim_deg=(0.15, 20.9, -0.2)), {"drift": "warn"}),
        (lambda: changed(projector_aim_deg=(0.15, 20.0, -0.2)), {"drift": "fail"}),
        (lambda: changed(delay_s=0.041), {"projector": "fail"}),
        (lambda: changed(ambient=0.6), {"exposure": "warn"}),
        (lambda: changed(defocus_mm=0.8), {"focus": "fail"}),
        (lambda: changed(lamp=0.6), {"exposure": "warn"}),
    ],
    ids=["untouched", "nudged", "knocked", "slower", "lamp", "defocused", "dusty"],
)
def test_each_disturbance_shows_in_its_own_check(calibration, tmp_path, make_rig, expected):
    shutil.copy(calibration, tmp_path)
    checks = check_scanner(Technician(), session_on(tmp_path, make_rig()))
    assert {check["name"]: check["verdict"] for check in checks if check["verdict"] != "ok"} == expected
    assert all(bool(check["remedy"]) == (check["name"] in expected) for check in checks)


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({"projector_aim_deg": (60.0, 0.0, 0.0)}, "projector"),
        ({"projector_aim_deg": (0.15, 18.0, -0.2)}, "drift"),
        ({"ambient": 5.0}, "exposure"),
    ],
)
def test_what_a_failure_hides_is_marked_unchecked(calibration, tmp_path, changes, failed):
    shutil.copy(calibration, tmp_path)
    checks = {check["name"]: check for check in check_scanner(Technician(), session_on(tmp_path, **changes))}
    assert (checks[failed]["verdict"], checks["focus"]["verdict"]) == ("fail", "unchecked")
    assert checks[failed]["remedy"]
