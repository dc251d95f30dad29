"""The installer on a folder that stands for the Pi, with stubs for the commands that need a real one."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = Path(__file__).parents[2]
TRIXIE = {
    "click": ("python3-click", "8.1.8"),
    "cryptography": ("python3-cryptography", "43.0.0"),
    "matplotlib": ("python3-matplotlib", "3.10.1"),
    "numpy": ("python3-numpy", "2.2.4"),
    "paho-mqtt": ("python3-paho-mqtt", "2.1.0"),
    "msgspec": ("python3-msgspec", "0.19.0"),
    "pyserial": ("python3-serial", "3.5"),
    "PyYAML": ("python3-yaml", "6.0.2"),
    "scipy": ("python3-scipy", "1.15.3"),
}
STUB = """#!/bin/sh
call="$(basename "$0") $*"
echo "$call" >>"$PALMLOCK_TEST_ROOT/calls"
case $call in
$FAILING) exit 1 ;;
"id -u") echo "$STUB_UID" ;;
"getconf LONG_BIT") echo 64 ;;
"systemctl show"*) echo "$STUB_STATE" ;;
"python3 -m venv"*) mkdir "$5/bin" && cp "$0" "$5/bin/python" && cp "$0" "$5/bin/palmlock" ;;
"python -m pip download"*) shift 9 && printf '%s\\n' "$@" >>"$PALMLOCK_TEST_ROOT/fetched" ;;
"python -m pip install"*--find-links*)
    shift 9
    for wanted; do
        grep -qxF "$wanted" "$PALMLOCK_TEST_ROOT/fetched" || exit 1
        name=$(echo "${wanted%%[>=]*}" | tr - _)
        mkdir -p "$(dirname "$0")/../lib/python3/site-packages/$name-1.dist-info"
    done ;;
"palmlock check"*) echo gpio=17=op,dl ;;
runuser*) shift 3 && exec "$@" ;;
esac
"""
STUBBED = "apt-get chgrp dpkg-query getconf id journalctl python3 runuser sync systemctl systemd-sysusers"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the installer is for Linux")


class Pi:
    def __init__(self, folder):
        self.root, self.clone, self._stubs = folder / "root", folder / "my clone", folder / "stubs"
        self.config, self.state = self.root / "etc/palmlock/config.yaml", self.root / "var/lib/palmlock"
        for path in (self.root / "etc", self._stubs):
            path.mkdir(parents=True)
        (self.root / "etc/os-release").write_text("VERSION_CODENAME=trixie\n")
        for command in STUBBED.split():
            (self._stubs / command).write_text(STUB)
            (self._stubs / command).chmod(0o755)
        shutil.copytree(PROJECT / "systemd", self.clone / "systemd")
        for name in ("pyproject.toml", "README.md", "config.yaml"):
            (self.clone / name).write_text("shipped")
        for package in ("src", "cli", "device", "hal", "lab", "pipeline"):
            (self.clone / package).mkdir()
        self.pull("1")

    def pull(self, version):
        (self.clone / "cli/main.py").write_text(version)

    def install(self, *options, state="inactive", failing="nothing", uid="0"):
        (self.root / "calls").write_text("")
        variables = {"PATH": f"{self._stubs}:{os.environ['PATH']}", "PALMLOCK_TEST_ROOT": self.root}
        variables |= {"STUB_STATE": state, "STUB_UID": uid, "FAILING": failing}
        command = [self.clone / "systemd/install", *options]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    def calls(self, *starts):
        return [call for call in (self.root / "calls").read_text().splitlines() if call.startswith(starts)]

    def release(self, which="current"):
        return (self.root / "opt/palmlock" / which).resolve(strict=True)


@pytest.fixture
def pi(tmp_path):
    return Pi(tmp_path)


@pytest.fixture
def door(pi):
    """Installed, configured and in use, with a new version pulled."""
    assert pi.install().returncode == 0
    pi.config.write_text("edited")
    pi.state.mkdir(parents=True)
    (pi.state / "palmlock.db").write_text("people")
    pi.pull("2")
    return pi


def test_a_first_installation_is_enabled_but_not_started_and_says_what_comes_next(pi):
    result = pi.install()
    assert result.returncode == 0, result.stderr
    assert (pi.config.read_text(), pi.config.stat().st_mode & 0o777) == ("shipped", 0o640)
    assert (pi.root / "usr/local/bin/palmlock").resolve() == pi.release() / "bin/palmlock"
    assert "Storage=persistent" in (pi.root / "etc/systemd/journald.conf.d/90-palmlock.conf").read_text()
    assert "Mechanism=zram\n" in (pi.root / "etc/rpi/swap.conf.d/90-palmlock.conf").read_text()
    assert (pi.root / "etc/systemd/system/palmlock-backup.timer").exists()
    assert pi.calls("systemctl enable", "systemctl start") == ["systemctl enable --quiet palmlock"]
    for text in ("\ngpio=17=op,dl\n", "fbcon=", "doctor", "calibrate", "enroll", "test NAME --walk"):
        assert text in result.stdout


def test_every_library_comes_in_a_declared_version_and_pip_replaces_none_of_apts(pi):
    options = ["mqtt", "osdp", "site", "report"]
    assert pi.install(*(f"--{option}" for option in options)).returncode == 0
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = [line for option in options for line in project["optional-dependencies"][option]]
    (from_apt,) = pi.calls("apt-get install")
    fetched = {wheel.name: wheel for wheel in map(Requirement, (pi.root / "fetched").read_text().split())}

    for requirement in map(Requirement, [*project["dependencies"], *extras]):
        if wheel := fetched.pop(requirement.name, None):
            pinned = str(wheel.specifier).removeprefix("==")
            assert wheel.specifier == requirement.specifier or pinned in requirement.specifier
        else:
            package, version = TRIXIE[requirement.name]
            assert version in requirement.specifier
            assert package in from_apt.split()
    assert fetched == {}
    assert {" --no-deps " in call for call in pi.calls("python -m pip")} == {True}


def test_an_upgrade_backs_up_and_keeps_config_and_data_and_so_does_repeating_it(door):
    old = door.release()
    for _ in range(2):
        assert door.install(state="active").returncode == 0
        assert door.calls("systemctl st") == ["systemctl stop palmlock", "systemctl start palmlock"]
        assert (
            door.config.read_text() == door.config.with_suffix(".yaml.before-upgrade").read_text() == "edited"
        )
        assert (door.state / "before-upgrade/palmlock.db").read_text() == "people"
        assert door.release("previous") == old != door.release()
        assert (door.state / "palmlock.db").read_text().startswith("people")
        (door.state / "palmlock.db").write_text("people, and more")
    assert (door.state / "before-upgrade").stat().st_mode & 0o777 == 0o700
    assert len(list(old.parent.glob("release-*"))) == 2


def test_an_upgrade_keeps_earlier_options_and_fetches_nothing_again(door):
    door.install("--osdp", "--site")
    assert door.install(failing="python -m pip download*").returncode == 0
    wheels = sorted(path.name.partition("-")[0] for path in door.release().glob("lib/*/site-packages/*"))
    assert wheels == ["libosdp", "nats_py", "opencv_python_headless"]


@pytest.mark.parametrize(
    ("failing", "service_calls"),
    [
        ("apt-get install*", []),
        ("python -m pip*", []),
        ("palmlock check*", []),
        ("runuser*", ["systemctl stop palmlock", "systemctl start palmlock"]),
    ],
)
def test_a_failed_upgrade_leaves_the_old_release_running(door, failing, service_calls):
    old = door.release()
    assert door.install(state="active", failing=failing).returncode == 1
    assert list(old.parent.glob("release-*")) == [door.release()] == [old]
    assert door.calls("systemctl st") == service_calls


@pytest.mark.parametrize(
    ("options", "uid", "system", "status", "message"),
    [
        ([], "1000", "trixie", 1, "sudo"),
        ([], "0", "bookworm", 1, "Trixie"),
        (["--mqqt"], "0", "trixie", 2, "no option --mqqt"),
    ],
)
def test_a_wrong_start_is_explained_and_changes_nothing(pi, options, uid, system, status, message):
    (pi.root / "etc/os-release").write_text(f"VERSION_CODENAME={system}\n")
    result = pi.install(*options, uid=uid)
    assert (result.returncode, message in result.stderr) == (status, True)
    assert {path.name for path in pi.root.rglob("*")} == {"calls", "etc", "os-release"}
