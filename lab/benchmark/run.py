"""The whole benchmark, on one core."""

import os
import platform
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2

from palmlock.device.base.sample import Sample
from palmlock.lab.benchmark.footprint import MemoryWatch
from palmlock.lab.benchmark.interfaces import command_s, growth_mb, seconds, time_commands, time_door
from palmlock.lab.benchmark.material import (
    SCANS_PER_PALM,
    Recordings,
    fill_store,
    filler_palms,
    record_scans,
    write_crops,
)
from palmlock.lab.benchmark.site import QUICK_SITE, SiteScope, time_site
from palmlock.lab.benchmark.stages import Laps, decoders, peer_decode_ms, stages
from palmlock.lab.benchmark.timing import HEADLINE, model_waits
from palmlock.lab.daemon_process import DaemonProcess, running_daemon

# On a Pi, /tmp is memory, where a commit costs nothing and the stores would not fit.
_ON_DISK = "/var/tmp"


@dataclass(frozen=True)
class Scope:
    palms: tuple[int, int, int] = (10, 1000, 10_000)
    """The headline figures are of the middle size, and the search's of the largest."""
    tries: int = 100
    soak_scans: int = 200
    events: int = 1_000_000
    evaluated_palms: int = 100
    timed_hands: int = 20
    timed_cases: tuple[str, ...] = (HEADLINE, "hdmi, locked, dark skin", "hdmi, free", "module 3, free")


QUICK = Scope(
    palms=(3, 20, 50),
    tries=3,
    soak_scans=4,
    events=1000,
    evaluated_palms=4,
    timed_hands=1,
    timed_cases=(HEADLINE,),
)


def _time_size(
    folder: Path,
    palms: int,
    scope: Scope,
    recordings: Recordings,
    fillers: Sequence[Sequence[Sample]],
    laps: Sequence[Laps],
) -> dict[str, Any]:
    """The laps are run between the tries of the headline size."""
    headline = palms == scope.palms[1]
    fill_store(folder / "state", palms - 1, fillers, scope.events if headline else 0)
    settings = {"hardware": "replay", "replay": {"captures": [recordings.stranger]}}
    started_s = time.perf_counter()
    with closing(DaemonProcess(folder, settings)) as daemon, MemoryWatch(daemon.process.pid) as memory:
        daemon.await_ready()
        result: dict[str, Any] = {"ready_s": time.perf_counter() - started_s}
        daemon.await_status(lambda status: status["tries"])
        result |= time_door(daemon, recordings, scope.tries, [each.run for each in laps if headline])
        if headline:
            result["growth_mb"] = growth_mb(daemon, recordings, scope.soak_scans)
        result["commands_s"] = time_commands(daemon, folder)
        # Commands may leave memory behind, which the next try adds to.
        daemon.present(hand=[recordings.stranger])
        result |= memory.peaks_mb()
    shutil.rmtree(folder)
    return result


def _time_tools(folder: Path, scope: Scope, recordings: Recordings) -> dict[str, float]:
    """Calibration needs a rig that answers new patterns, so it and `doctor` include the mock's rendering."""
    write_crops(folder / "crops", scope.evaluated_palms)
    with running_daemon(folder, {"hardware": "mock"}) as daemon:
        return {
            "decode": command_s("decode", recordings.stranger, "--out", folder / "decoded.npz"),
            "evaluate": command_s("evaluate", folder / "crops"),
            "calibrate": seconds(lambda: daemon.ask("calibrate")),
            "doctor": command_s("doctor", "--config", daemon.config_path),
        }


def run_benchmark(scope: Scope, tell: Callable[[str], None]) -> dict[str, Any]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    with TemporaryDirectory(prefix="palmlock-bench-", dir=_ON_DISK) as scratch:
        folder = Path(scratch)
        tell("Recording scans of generated hands")
        recordings, fillers = record_scans(folder), filler_palms()
        laps = Laps(decoders()), Laps(stages(recordings, scope.palms[2], fillers))
        tell("Modelling the wait for a scan")
        waits = model_waits(scope.timed_hands, scope.timed_cases)
        sizes = {}
        for palms in scope.palms:
            tell(f"Timing the daemon with {palms:,} palms")
            sizes[palms] = _time_size(folder / f"door-{palms}", palms, scope, recordings, fillers, laps)
        tell("Timing the tools")
        tools_s = _time_tools(folder, scope, recordings)
    headline = sizes[scope.palms[1]]
    decoders_ms, stages_ms = (each.medians_ms() for each in laps)
    return {
        "machine": f"{platform.machine()}, Python {platform.python_version()}, one core",
        "palms": scope.palms[1],
        "decision_ms": headline["decision_ms"],
        "rest_to_last_frame_ms": waits[HEADLINE]["median_ms"],
        **decoders_ms,
        "fringes_decode_ms": peer_decode_ms(),
        "peak_rss_mb": headline["peak_rss_mb"],
        "own_memory_mb": sizes[scope.palms[2]]["own_memory_mb"],
        "search_us_per_template": 1000 * stages_ms["search"] / (scope.palms[2] * SCANS_PER_PALM),
        "template_bytes": len(fillers[0][0].template),
        "soak_scans": scope.soak_scans,
        "stages_ms": stages_ms,
        "modelled_waits": waits,
        "by_palms": sizes,
        "tools_s": tools_s,
    }


def run_site_benchmark(quick: bool, tell: Callable[[str], None]) -> dict[str, Any]:
    """It uses every core, because its doors and servers stand for separate machines."""
    with TemporaryDirectory(prefix="palmlock-bench-", dir=_ON_DISK) as scratch:
        return time_site(Path(scratch), QUICK_SITE if quick else SiteScope(), filler_palms(), tell)
