"""The guided calibration, with the mock's technician holding the board."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from palmlock.device.base.errors import PalmlockError
from palmlock.device.calibrating.guided import calibrate
from palmlock.device.control.client import call
from palmlock.device.scanning.calibration import FILE_NAME, load_calibration
from palmlock.hal.mock.builds import BENCH, BUILDS
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.projector import response
from palmlock.hal.mock.rig import MockRig
from palmlock.hal.mock.sensor import CROSSTALK
from palmlock.hal.mock.technician import POSES, AttendedRig, chessboard, holding
from tests.support.calibrating import SMALL, Technician, session_on
from tests.support.daemon import RunningDaemon, wait_until

UNCALIBRATED = {"mock": {"camera": "728x544", "calibrated": False}}


def assert_matches(summary, rig, focal_error=0.005):
    calibration = load_calibration(Path(summary["out"]))
    tables, true_tables = np.transpose(calibration.response.tables), response(rig) - response(rig)[0]
    top = tables[:, 1].argmax() + 1
    table_error = np.abs(tables[:top] - true_tables[:top] / true_tables[top - 1]).max()
    print(summary, f"table error {table_error:.3f}")
    assert table_error < (0.02 if rig.grey_levels == 256 else 0.04)
    assert calibration.response.crosstalk == pytest.approx(np.array(CROSSTALK), abs=0.015)
    assert summary["period_mm"] == pytest.approx(6, abs=0.2)
    assert summary["delay_ms"] == pytest.approx(1000 * rig.delay_s, abs=0.3)
    assert summary["camera_focal_px"] == pytest.approx(rig.focal_px, rel=focal_error)
    assert summary["baseline_mm"] == pytest.approx(np.linalg.norm(rig.projector_mm), rel=0.01)
    assert summary["hood_recorded"]


@pytest.mark.parametrize("build", ["hdmi", "dlp2000"])
def test_each_build_is_brought_up_from_nothing(tmp_path, monkeypatch, build):
    def bring_a_stranger(line):
        print(line)
        if line.startswith("Now present"):
            daemon.call("mock_present", hand="2", seed=1)

    with RunningDaemon(tmp_path, {"mock": {"build": build, "calibrated": False}}) as daemon:
        assert daemon.faults() == ["uncalibrated"]
        monkeypatch.setattr("tests.support.daemon.ROOT", tmp_path)
        done = daemon.cli("calibrate", "--json")
        assert done.returncode == 0, done.stderr
        assert_matches(json.loads(done.stdout), RigSettings.of(BUILDS[build]))
        assert "Pose 6" in done.stderr
        assert (tmp_path / "palmlock-board.svg").exists()
        assert daemon.faults() == []

        daemon.enroll("Ana", 1)
        daemon.call("mock_present", hand="1", for_enroll=True, seed=0)
        assert call(daemon.state_dir, "test", {"name": "Ana", "walk": True}, report=bring_a_stranger)[
            "passed"
        ]
        checks = {check["name"]: check for check in daemon.cli_json("doctor")["checks"]}
        optics = ("camera", "projector", "calibration", "drift", "focus", "exposure")
        assert [checks[name] for name in optics if checks[name]["verdict"] != "ok"] == []
        assert "locked" in checks["camera"]["finding"]

        assert daemon.relay().count(True) == 0
        assert daemon.present(1, seed=1)["name"] == "Ana"
        assert daemon.present(1, "embossed", seed=2)["result"] == "refused"
        assert daemon.relay().count(True) == 1


def test_people_are_kept_through_a_new_camera_and_a_projector_with_an_s_shaped_response(tmp_path):
    with RunningDaemon(tmp_path, {"mock": {"camera": "728x544"}}) as daemon:
        daemon.enroll("Ana", 1)
        daemon.configure({"mock": {"camera": "768x432", "response": "s-shaped", "calibrated": False}})
        daemon.restart()
        assert daemon.faults() == ["uncalibrated"]
        replaced = RigSettings.of(BENCH, camera_px=(768, 432), s_curve=1.0)
        assert_matches(daemon.call("calibrate", plane=True), replaced, focal_error=0.01)
        assert daemon.present(1, seed=4)["result"] == "granted"
        assert daemon.present(2, seed=5)["result"] == "refused"
        assert daemon.present(1, "flat", seed=6)["reason"] == "not_skin"


@pytest.mark.parametrize(
    "changes",
    [
        {"gamma": 1.0, "delay_s": 0.11, "readout_s": 0.0, "refresh_hz": 50.0, "sends_limited": True},
        {"gamma": 3.0, "delay_s": 0.004, "dropped_frames": 0.02, "lamp": 40.0},
        {"limited_range": True, "grey_levels": 64, "s_curve": 1.0, "lamp": 0.6, "ambient": 0.0},
    ],
    ids=["slow with a lifted black", "steep and dazzling", "limited, coarse, s-shaped and weak"],
)
def test_a_projector_is_taken_as_it_comes(tmp_path, changes):
    rig = AttendedRig(replace(SMALL, **changes))
    assert_matches(
        calibrate(Technician(plane=True), session_on(tmp_path, rig)), rig.settings, focal_error=0.01
    )


def test_a_refused_or_interrupted_calibration_changes_nothing(tmp_path):
    def hang_up_at_the_board(text):
        if text.startswith("Step 2"):
            raise KeyboardInterrupt

    with RunningDaemon(tmp_path, UNCALIBRATED) as daemon:
        daemon.call("calibrate", plane=True)
        saved = (daemon.state_dir / FILE_NAME).read_bytes()
        with pytest.raises(PalmlockError, match=r"about 800 mm away.*The old one is kept"):
            daemon.call("calibrate", plane=True, square_mm=20, distance_mm=800, baseline_mm=300)
        with pytest.raises(KeyboardInterrupt):
            call(daemon.state_dir, "calibrate", report=hang_up_at_the_board)
        wait_until(lambda: daemon.status()["state"] == "ready")
        assert (daemon.state_dir / FILE_NAME).read_bytes() == saved
        assert daemon.present(1, seed=1)["judged"]


def test_a_technician_who_tilts_too_little_is_asked_for_more_poses(tmp_path):
    rig, technician = MockRig(SMALL), Technician()
    flat = [replace(pose, tilt_deg=(0.0, 0.0)) for pose in POSES]
    rig.visits.add(holding(chessboard(), [*flat, *POSES[1:]]), "board")
    session = session_on(tmp_path, rig)
    assert calibrate(technician, session)["poses"] > len(flat)
    assert any("Tilt the board" in line for line in technician.heard)
    focal_px = load_calibration(session.calibration_path).geometry.camera.focal_px[0]
    assert focal_px == pytest.approx(SMALL.focal_px, rel=0.01)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"lcd": True}, "row by row, as an LCD"),
        ({"lcd": True, "readout_s": 0.0, "refresh_hz": 50.0}, "row by row, as an LCD"),
        ({"ambient": 200.0}, "Shade the hood"),
        ({"lamp": 0.0}, "none of the projector's light"),
        ({"lamp": 0.3}, "too dark"),
    ],
)
def test_a_rig_that_cannot_work_is_refused(tmp_path, changes, reason):
    session = session_on(tmp_path, AttendedRig(replace(SMALL, **changes)))
    with pytest.raises(PalmlockError, match=f"{reason}.*still uncalibrated"):
        calibrate(Technician(plane=True), session)
    assert not session.calibration_path.exists()
