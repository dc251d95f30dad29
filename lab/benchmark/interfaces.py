"""The real daemon and the real commands, timed from outside."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from palmlock.device.base.errors import PalmlockError
from palmlock.lab.benchmark.footprint import idle_core_share, own_memory_mb
from palmlock.lab.benchmark.material import Recordings
from palmlock.lab.daemon_process import DaemonProcess

OWNER = "owner"

_WARM_UP_TRIES = 10
_TRIES_PER_YARDSTICK = 4


def seconds(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def command_s(*arguments: object, repeats: int = 1, output: Path = Path(os.devnull)) -> float:
    """Times the program from its start to its end."""

    def run() -> None:
        command = [sys.executable, "-P", "-m", "palmlock.cli", *map(str, arguments)]
        with output.open("wb") as file:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE, text=True, check=False
            )
        if done.returncode:
            raise PalmlockError(f"`palmlock {arguments[0]}` failed in the benchmark: {done.stderr[-500:]}")

    return median(seconds(run) for _ in range(repeats))


def _decision_ms(daemon: DaemonProcess, recording: str, quiet_s: float) -> float:
    """From the last frame to the relay's pin, with the audit entry's commit in between."""
    outcome = daemon.present(quiet_s, hand=[recording])
    if outcome["name"] != OWNER:
        raise PalmlockError(f"The benchmark's own hand was refused: {outcome['reason']}.")
    elapsed_s: float = daemon.pulses_s()[-1] - daemon.advanced_s - outcome["details"]["taken_s"]
    daemon.move_on()
    return 1000 * elapsed_s


def time_door(
    daemon: DaemonProcess, recordings: Recordings, tries: int, yardsticks: Sequence[Callable[[], None]]
) -> dict[str, Any]:
    """`yardsticks` are run between the tries, to time what the decisions will be compared with."""
    daemon.ask("mock_present", hand=recordings.enrolment, for_enroll=True)
    enrolment_s = seconds(lambda: daemon.ask("enroll", name=OWNER, yes=True))
    # Asking for the status in mid-decision would take the one core away from it.
    quiet_s = 1.2 * min(seconds(lambda: _decision_ms(daemon, recordings.genuine[0], 0)) for _ in range(2))
    times_ms = []
    for number, scan in enumerate(islice(cycle(recordings.genuine), tries)):
        times_ms.append(_decision_ms(daemon, scan, quiet_s))
        for yardstick in yardsticks if number % _TRIES_PER_YARDSTICK == 0 else ():
            yardstick()
    daemon.present(hand=[recordings.stranger])
    daemon.move_on()
    return {
        "enrolment_s": enrolment_s,
        "decision_ms": median(times_ms),
        "decision_p99_ms": float(np.percentile(times_ms, 99)),
        "idle_core_share": idle_core_share(daemon.process.pid),
    }


def growth_mb(daemon: DaemonProcess, recordings: Recordings, scans: int) -> float:
    """Over this many scans, of the owner and a stranger in turn."""
    hands = cycle([recordings.genuine[0], recordings.stranger])

    def one_try() -> int:
        taken: int = daemon.present(hand=[next(hands)])["details"]["scans"]
        daemon.move_on()
        return taken

    def at_rest_mb() -> float:
        time.sleep(0.5)
        return own_memory_mb(daemon.process.pid)

    for _ in range(_WARM_UP_TRIES):
        one_try()
    before_mb = at_rest_mb()
    while scans > 0:
        scans -= one_try()
    return at_rest_mb() - before_mb


def time_commands(daemon: DaemonProcess, folder: Path) -> dict[str, float]:
    config = ("--config", daemon.config_path)
    (folder / "passphrase").write_text("a passphrase for the benchmark\n")
    backup = (folder / "backup", "--passphrase-file", folder / "passphrase", *config)
    staff_list = folder / "staff.csv"
    quick = ("status", "users", "unlock", "check", "log", "lockout", "clock")
    times_s = {name: command_s(name, *config, repeats=3) for name in quick}
    return times_s | {
        "log --name": command_s("log", "--name", "person 1", "--json", *config),
        "log --json": command_s("log", "--json", *config),
        "log --csv": command_s("log", "--csv", *config),
        "add": command_s("add", "newcomer", "--number", "new-1", *config),
        "export": command_s("export", "person 1", *config),
        "staff export": command_s("staff", "export", *config, output=staff_list),
        "staff import": command_s("staff", "import", staff_list, "--yes", *config),
        "backup": command_s("backup", *backup),
        "restore": command_s("restore", *backup, "--yes"),
        "recover": command_s("recover", "--dry-run", *config),
        "remove": command_s("remove", "person 1", *config),
        "remove --forget": command_s("remove", "person 0", "--forget", *config),
    }
