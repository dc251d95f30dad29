"""Start, stop, reload and crash, on the real daemon."""

import contextlib
import grp
import os
import signal
import socket
import stat

import pytest

from palmlock.device.base.errors import PalmlockError
from tests.support.daemon import RunningDaemon, palmlock, wait_until

POLARITIES = [{"pin": 17, "active_high": True}, {"pin": 4, "active_high": False}]


def press_exit(daemon):
    """Waits for the relay, then lets the pulse run out."""
    door = daemon.door
    door.set_input("exit_button", True)
    wait_until(lambda: door.outputs()["relay"])
    daemon.advance(4)
    assert not door.outputs()["relay"]


@pytest.fixture
def systemd():
    """Stands in for systemd's end of the notification socket."""
    name = f"palmlock-test-{os.urandom(8).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{name}")
        listener.settimeout(60)
        yield listener, {"NOTIFY_SOCKET": f"@{name}"}


@pytest.mark.parametrize("relay", POLARITIES)
def test_start_reload_stop_and_restart_never_activate_the_relay(start, relay):
    daemon = start({"relay": relay})
    assert daemon.reload() == "reloaded"
    for other in POLARITIES:
        assert daemon.reload({"relay": other}) == "reloaded"
    daemon.configure({"relay": relay})
    daemon.restart()
    daemon.kill()
    assert daemon.cli("release").returncode == 0
    assert daemon.cli_json("mock", "pins")["relay"] == []


def test_a_pulse_ends_by_itself_and_a_stop_ends_a_long_unlock(start):
    daemon = start({"relay": {"pulse_s": 0.2}})
    daemon.call("unlock")
    wait_until(lambda: daemon.relay() == [True, False])
    assert daemon.cli_json("unlock", "--for", "10m") == {"unlocked_s": 600}
    assert daemon.cli("unlock", "--for", "2h").returncode == 2
    daemon.stop()
    assert daemon.relay() == [True, False, True, False]


@pytest.mark.parametrize("relay", POLARITIES)
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_release_locks_after_a_crash_with_a_broken_config_and_store(start, relay, death):
    daemon = start({"relay": relay, "health_output": {"pin": 26}})
    daemon.call("unlock", hold_s=600)
    daemon.process.send_signal(death)
    assert daemon.relay() == [True]
    daemon.config_path.write_text(f"relay: [}}\nstate_dir: {daemon.state_dir}\n")
    (daemon.state_dir / "palmlock.db").write_bytes(b"damaged")
    done = daemon.cli("release", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, daemon.relay()) == (0, [True, False])
    assert not any(daemon.door.outputs().values())
    assert not any(module in done.stderr for module in ("numpy", "msgspec", "sqlite3"))


def test_release_finds_its_record_without_any_config_under_systemd(daemon):
    daemon.call("unlock", hold_s=600)
    daemon.kill()
    missing = daemon.config_path.with_name("gone.yaml")
    assert palmlock("release", "--config", missing).returncode == 2
    palmlock(
        "release", "--config", missing, env={**os.environ, "STATE_DIRECTORY": f"{daemon.state_dir}:/none"}
    )
    assert daemon.relay() == [True, False]


def test_killed_as_the_lock_fires_it_has_the_entry_and_does_not_unlock_again(start):
    daemon = start({"relay": {"pulse_s": 30}})
    daemon.enroll("Ana", 1)
    daemon.call("mock_present", hand="1", **{"as": "hand"})
    wait_until(daemon.relay)
    daemon.kill()
    daemon.start()
    assert [entry["name"] for entry in daemon.log(event="granted")] == ["Ana"]
    assert daemon.relay() == [True, False]


def test_a_reload_applies_a_good_file_and_keeps_the_running_one_otherwise(daemon):
    daemon.enroll("Ana", 1)
    assert (
        daemon.reload({"relay": {"pulse_s": 7}, "security": {"level": "high", "line_pca": True}})
        == "reloaded"
    )
    assert daemon.call("test") == {"level": "high", "fitted_palms": 1}
    for bad in ({"relay": {"pulse_s": 700}}, {"hardware": "replay"}):
        assert daemon.reload(bad) == "reload_refused"
    assert "hardware changes only at a restart" in daemon.status()["warnings"][0]
    assert daemon.call("unlock") == {"unlocked_s": 7}
    assert daemon.present(1)["result"] == "granted"


def test_with_a_bad_file_at_boot_only_the_exit_and_the_alarms_work_and_it_says_why(start):
    wiring = {"relay": POLARITIES[1], "tamper": {"pin": 5}}
    daemon = start(wiring)
    daemon.enroll("Ana", 1)
    daemon.stop()
    daemon.config_path.write_text(daemon.config_path.read_text() + "\toops")
    daemon.start()
    assert "config (2 blinks)" in daemon.cli("status").stdout
    assert "not valid YAML" in daemon.cli("log").stdout
    for command, arguments in [("unlock", {}), ("mock_present", {"hand": "1"}), ("enroll", {"name": "Bo"})]:
        with pytest.raises(PalmlockError, match="config was bad"):
            daemon.call(command, **arguments)
    press_exit(daemon)
    assert daemon.cli("mock", "input", "tamper", "on").returncode == 0
    wait_until(lambda: daemon.status()["alarms"] == ["tamper"])
    assert daemon.relay() == [True, False]
    assert daemon.reload(wiring) == "reloaded"
    assert daemon.present(1)["result"] == "granted"


def test_a_bad_file_with_no_good_one_before_it_touches_nothing(tmp_path):
    daemon = RunningDaemon(tmp_path, {"relay": {"pin": 4}})
    assert daemon.cli("run").returncode == 2
    assert not daemon.state_dir.exists()


def test_a_second_daemon_leaves_the_first_alone(daemon):
    daemon.call("unlock", hold_s=600)
    second = daemon.cli("run")
    assert (second.returncode, "already running" in second.stderr) == (1, True)
    assert (daemon.relay(), daemon.status()["state"]) == ([True], "unlocked")


@pytest.mark.parametrize("trouble", ["stuck", "crash"])
def test_the_watchdog_is_fed_through_a_fault_but_not_for_a_dead_scanner(start, systemd, trouble):
    listener, env = systemd
    daemon = start(env=env)
    wait_until(lambda: listener.recv(100) == b"READY=1")
    daemon.call("mock_fault", device="camera", failure="missing")
    for _ in range(2):
        assert listener.recv(100).startswith(b"WATCHDOG=1")
    assert daemon.faults() == ["camera"]
    if trouble == "stuck":
        daemon.call("mock_fault", device="camera", failure="stuck")
    else:
        daemon.call("mock_present", hand="crash")
        wait_until(lambda: "scanner" in daemon.faults())
    listener.settimeout(1.5)

    def has_gone_quiet():
        with contextlib.suppress(TimeoutError):
            return not listener.recv(100)
        return True

    wait_until(has_gone_quiet)
    press_exit(daemon)


def test_only_the_daemons_user_and_one_group_can_open_its_files(daemon):
    daemon.enroll("Ana", 1)
    assert {stat.S_IMODE(path.stat().st_mode) for path in daemon.state_dir.iterdir()} == {0o600}
    assert {path.name for path in daemon.state_dir.parent.iterdir()} == {
        "state",
        "config.yaml",
        "journal.txt",
    }
    control = daemon.state_dir / "control.sock"
    daemon.reload({"control_group": grp.getgrgid(os.getgid()).gr_name})
    assert (stat.S_IMODE(control.stat().st_mode), control.stat().st_gid) == (0o660, os.getgid())
    daemon.reload({"control_group": "no-such-group"})
    assert stat.S_IMODE(control.stat().st_mode) == 0o600
    assert "no-such-group" in daemon.status()["warnings"][0]


def test_the_quick_commands_load_neither_numpy_nor_a_schema_even_on_a_long_path(start):
    daemon = start(folder="long " * 30)
    for command in ("status", "users", "unlock", "log", "lockdown"):
        done = daemon.cli(command, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0
        assert not any(module in done.stderr for module in ("numpy", "msgspec"))
    daemon.stop()
    stopped = daemon.cli("status")
    assert (stopped.returncode, "No daemon answers" in stopped.stderr) == (1, True)


def test_the_daemon_loads_no_library_that_it_would_only_hold_in_memory(tmp_path):
    with RunningDaemon(tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}) as daemon:
        daemon.present(1)
    loaded = {line.rpartition("|")[2].strip() for line in daemon.journal_path.read_text().splitlines()}
    assert "cv2" in loaded
    assert not loaded & {"click", "http.client", "scipy", "ssl"}


def test_a_state_folder_may_have_the_signs_of_an_address_in_its_name(tmp_path):
    with RunningDaemon(tmp_path / "tür?a=%41 #1", scripted=True) as daemon:
        assert daemon.cli("add", "Ana").returncode == 0
    assert (daemon.state_dir / "palmlock.db").stat().st_size > 0
    assert [path.name for path in tmp_path.iterdir()] == ["tür?a=%41 #1"]
