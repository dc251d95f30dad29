"""`palmlock doctor`, against a daemon that is well, ill or absent."""

import base64
import json
import sqlite3
import threading
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from palmlock.device.backends.hardware import open_backend
from palmlock.device.base.errors import BadInputError
from palmlock.device.config.schema import Config
from palmlock.device.daemon.scanner_commands import service_commands
from palmlock.device.diagnosis import host
from palmlock.device.diagnosis.bundle import check_destination, write_bundle
from palmlock.device.diagnosis.doctor import NAMES, Examination, examine
from palmlock.device.scanning.scanner import Scanner
from tests.support.calibrating import Technician
from tests.support.daemon import RunningDaemon, palmlock, wait_until

NAME, SECRET = "Wilhelmina", "hunter2-swordfish"
SENSORS = {"temperature": "unchecked", "voltage": "unchecked"}


@pytest.fixture(autouse=True)
def firmware(tmp_path, monkeypatch):
    """No `vcgencmd`, until the test gives it answers."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def answer(text):
        (tmp_path / "vcgencmd").write_text(f'#!/bin/sh\necho "{text}"\n')
        (tmp_path / "vcgencmd").chmod(0o755)

    return answer


def not_ok(config_path):
    checks = examine(config_path, report=print).checks
    assert all(check.remedy for check in checks if check.verdict in ("warn", "fail"))
    return {check.name: check.verdict for check in checks if check.verdict != "ok"}


def test_a_healthy_door_passes_and_its_bundle_gives_nothing_away(tmp_path):
    bundle = tmp_path / "support.json"
    with RunningDaemon(tmp_path, {"mock": {"camera": "728x544", "calibrated": False}}) as daemon:
        hidden = dict.fromkeys(("drift", "focus", "exposure"), "unchecked")
        assert not_ok(daemon.config_path) == {"calibration": "fail", **hidden, **SENSORS}
        daemon.call("calibrate", plane=True)
        daemon.enroll(NAME, 1)
        assert daemon.present(1, seed=1)["name"] == NAME
        report = daemon.cli_json("doctor")
        assert report["passed"]
        assert [check["name"] for check in report["checks"]] == list(NAMES)
        assert {c["name"]: c["verdict"] for c in report["checks"] if c["verdict"] != "ok"} == SENSORS

        assert daemon.reload({"relay": {"pin": SECRET}}) == "reload_refused"
        done = daemon.cli("doctor", "--bundle", bundle)
        assert (done.returncode, SECRET in done.stdout) == (1, True)
        assert daemon.relay().count(True) == 1
        daemon.stop()

    written = bundle.read_bytes()
    contents = json.loads(written)
    assert contents["calibration"]["hood"]
    assert "granted" in [event["event"] for event in contents["events"]]
    for word in (NAME, SECRET, "margins", "masses"):
        assert word.lower().encode() not in written.lower()
    with closing(sqlite3.connect(daemon.state_dir / "palmlock.db")) as store:
        sealed = [
            row[0]
            for t in ("templates", "rois", "people")
            for row in store.execute(f"SELECT sealed FROM {t}")
        ]
    for private in ((daemon.state_dir / "store.key").read_bytes(), *sealed):
        piece = private[-24:]
        for form in (piece, piece.hex().encode(), base64.b64encode(private)[-32:]):
            assert form not in written
    # In whatever encoding, a template or a key would be a long word or a long list.
    assert max(map(len, written.replace(str(tmp_path).encode(), b"").split())) < 80
    assert len(json.dumps({**json.loads(written), "calibration": None}, indent=1)) < 15_000


def test_the_bundle_masks_a_secret_setting(tmp_path):
    mqtt = {"host": "broker", "door_id": "front", "username": SECRET, "password": SECRET}
    write_bundle(Examination(config=Config.of(hardware="mock", mqtt=mqtt)), tmp_path / "b.json")
    assert SECRET not in (tmp_path / "b.json").read_text()
    assert json.loads((tmp_path / "b.json").read_text())["settings"]["hardware"] == "mock"
    check_destination(tmp_path / "b.json")


def test_the_bundle_overwrites_no_other_file(tmp_path):
    (tmp_path / "config.yaml").write_text("hardware: mock\n")
    with pytest.raises(BadInputError, match="not a support bundle"):
        check_destination(tmp_path / "config.yaml")


def test_failed_devices_and_a_bad_config_at_start_are_named(tmp_path):
    with RunningDaemon(tmp_path, {"mock": {"camera": "728x544"}}) as daemon:
        assert not_ok(daemon.config_path) == {"drift": "unchecked", "focus": "unchecked", **SENSORS}
        for device in ("camera", "projector"):
            daemon.call("mock_fault", device=device, failure="missing")
            found = not_ok(daemon.config_path)
            assert [name for name, verdict in found.items() if verdict == "fail"] == [device]
            daemon.call("mock_fault", device=device, failure="none")
            wait_until(lambda: not daemon.faults())

        daemon.configure({"relay": {"pin": 99}})
        daemon.restart()
        found = not_ok(daemon.config_path)
        assert (found["config"], found["camera"]) == ("fail", "unchecked")
        assert "pins" not in found


def test_a_hung_camera_does_not_hang_the_doctor(tmp_path, monkeypatch):
    monkeypatch.setattr("palmlock.device.scanning.scanner.STUCK_AFTER_S", 0.1)
    config = Config.of(hardware="mock", state_dir=tmp_path, mock={"camera": "728x544"})
    scanner = Scanner(config, Mock(), Mock(), Mock(), open_backend)
    scanner.commands["mock_fault"](Technician(device="camera", failure="stuck"))
    thread = threading.Thread(target=scanner.run, daemon=True)
    thread.start()
    camera, *_ = service_commands(scanner)["scanner_checks"](Technician())
    assert (camera["name"], camera["verdict"], camera["remedy"]) == ("camera", "fail", "Restart the daemon.")
    scanner.stop()
    scanner.commands["mock_fault"](Technician(device="camera", failure="none"))
    thread.join()


def test_without_a_daemon_the_computer_is_still_checked(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(f"hardware: mock\nstate_dir: {tmp_path}\nrelya: {{pin: 17}}\n")
    done = palmlock("doctor", "--config", config, "--json", "--bundle", tmp_path / "support.json")
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert done.returncode == 1
    assert "did you mean relay" in checks["config"]["finding"]
    assert [checks[name]["verdict"] for name in ("daemon", "camera", "disk")] == ["fail", "unchecked", "ok"]
    assert json.loads((tmp_path / "support.json").read_text())["settings"] is None
    assert not_ok(tmp_path / "mistyped.yaml") == {**dict.fromkeys(NAMES, "unchecked"), "config": "fail"}


@pytest.mark.parametrize(
    ("check", "answer", "verdict"),
    [
        (host.check_temperature, "temp=51.2'C", "ok"),
        (host.check_temperature, "temp=74.0'C", "warn"),
        (host.check_temperature, "temp=83.1'C", "fail"),
        (host.check_voltage, "throttled=0x0", "ok"),
        (host.check_voltage, "throttled=0x80000", "ok"),
        (host.check_voltage, "throttled=0x50000", "warn"),
        (host.check_voltage, "throttled=0x50005", "fail"),
        (host.check_voltage, "Can't open device file: /dev/vcio", "unchecked"),
    ],
)
def test_the_pis_sensors(firmware, check, answer, verdict):
    firmware(answer)
    assert check().verdict == verdict


@pytest.mark.parametrize(("free_mb", "verdict"), [(5000, "ok"), (200, "warn"), (5, "fail")])
def test_a_filling_disk(tmp_path, monkeypatch, free_mb, verdict):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free_mb * 1e6))
    assert host.check_disk(tmp_path).verdict == verdict
