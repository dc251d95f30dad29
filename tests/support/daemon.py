"""Runs the real daemon as a subprocess on a temporary config, and talks to it.

with RunningDaemon(tmp_path, {"relay": {"pulse_s": 1}}) as daemon:
    daemon.enroll("Ana", 1)
    assert daemon.present(1)["result"] == "granted"
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

from palmlock.device.backends.mock_door import find_mock_door
from palmlock.device.control.client import NoDaemonError, call

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_S = 60


def wait_until(condition, timeout_s=PATIENCE_S):
    """Returns the condition's first true value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.01)
    return value


def palmlock(*arguments, **options):
    """Runs the program to its end."""
    command = [sys.executable, "-m", "palmlock.cli", *map(str, arguments)]
    options = {"input": "", "timeout": 5 * PATIENCE_S, **options}
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False, **options)


class RunningDaemon:
    """With `scripted`, a stand-in replaces the scanner and the recogniser, and a try takes no time."""

    def __init__(self, folder, settings=None, *, scripted=False, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.state_dir = folder / "state"
        self.config_path = folder / "config.yaml"
        self.journal_path = folder / "journal.txt"
        self.process = None
        self.env = env or {}
        self._program = ["tests.support.scripted"] if scripted else ["palmlock.cli", "run", "--config"]
        self.configure(settings or {})

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def configure(self, settings):
        config = {"hardware": "mock", "state_dir": str(self.state_dir), **settings}
        self.config_path.write_text(yaml.safe_dump(config))

    def start(self):
        with self.journal_path.open("ab") as journal:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *self._program, self.config_path],
                cwd=ROOT,
                env={**os.environ, **self.env},
                stderr=journal,
            )
        wait_until(self._is_ready)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == 0, self.journal()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def reload(self, settings=None):
        """Returns the log's verdict: `reloaded` or `reload_refused`."""

        def verdicts():
            return [entry["event"] for entry in self.log() if entry["event"].startswith("reload")]

        if settings is not None:
            self.configure(settings)
        earlier = len(verdicts())
        self.process.send_signal(signal.SIGHUP)
        return wait_until(lambda: verdicts()[earlier:])[0]

    def call(self, command, /, **arguments):
        return call(self.state_dir, command, arguments)

    def cli(self, *arguments, **options):
        return palmlock(*arguments, "--config", self.config_path, **options)

    def cli_json(self, *arguments, **options):
        done = self.cli(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def status(self):
        return self.call("status")

    def faults(self):
        return [fault["code"] for fault in self.status()["faults"]]

    def log(self, **filters):
        filters |= {
            key: [filters[key]] for key in ("name", "event", "reason") if isinstance(filters.get(key), str)
        }
        events, after_seq = [], 0
        while after_seq is not None:
            page = self.call("log", after_seq=after_seq, **filters)
            events += page["events"]
            after_seq = page["next_after_seq"]
        return events

    def journal(self):
        return self.journal_path.read_text()

    def names(self):
        return [person["name"] for person in self.call("users")]

    def enroll(self, name, hand, **options):
        self.call("mock_present", hand=str(hand), for_enroll=True)
        return self.call("enroll", name=name, yes=True, **options)

    def present(self, hand, kind="hand", **options):
        """Waits for the try, and returns the `last_try` of the status."""
        tries = self.status()["tries"]
        self.call("mock_present", hand=str(hand), **{"as": kind}, **options)
        wait_until(lambda: self.status()["tries"] > tries)
        return self.status()["last_try"]

    def advance(self, seconds):
        self.call("mock_advance", seconds=seconds)

    @property
    def door(self):
        """The `MockDoor`: its inputs, its outputs and the relay's history."""
        return find_mock_door(self.config_path)

    def relay(self):
        """Every change so far, True for unlocking."""
        return [change["active"] for change in self.door.relay_history()]

    def _is_ready(self):
        assert self.process.poll() is None, self.journal()
        try:
            return self.status()["state"] != "starting"
        except NoDaemonError:
            return False
