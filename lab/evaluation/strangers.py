"""Counts how strangers score on whole hands, beside what the shipped thresholds expect of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from palmlock.device.backends.mock_rig import portrait_of
from palmlock.device.base.errors import BadInputError
from palmlock.device.config.rig import ScanSection
from palmlock.device.scanning.calibration import FILE_NAME, load_calibration
from palmlock.device.scanning.captures import INDEX_NAME, list_frames, read_frame
from palmlock.device.scanning.tries import scans
from palmlock.hal.mock.builds import HDMI
from palmlock.hal.mock.choices import Condition
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.visitors import presentations
from palmlock.lab.evaluation.metrics import fit_tail, tail_check
from palmlock.lab.evaluation.protocol import Progress
from palmlock.lab.mock_scanner import MockScanner
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.scan import read_palm
from palmlock.pipeline.palm.stacking import Looks
from palmlock.pipeline.policy import SCANS_PER_TRY
from palmlock.pipeline.recognition.matching import compare
from palmlock.pipeline.recognition.sources import SHAPE_SOURCES, SIGMA
from palmlock.pipeline.recognition.template import RECORD, encode
from palmlock.pipeline.roi import Roi

Try = list[Roi]
"""The ROIs of one presentation's scans."""
Hand = Callable[[], Iterable[Try]]

_MIXED: tuple[tuple[Condition, ...], ...] = (
    (),
    ("loose",),
    ("relaxed",),
    ("closed",),
    ("loose", "sweat"),
    ("loose", "dirt"),
)


def mock_hands(hands: Mapping[str, Sequence[str]], tries: int) -> list[Hand]:
    """Each hand's photographs or number, to be shown to the simulated reader in mixed poses."""
    scanner = MockScanner(RigSettings.of(HDMI))

    def shown(sources: Sequence[str], number: int) -> Iterator[Try]:
        portraits = [portrait_of(source) for source in sources[:tries]]
        for visit, (portrait, conditions) in enumerate(islice(zip(cycle(portraits), cycle(_MIXED)), tries)):
            first = scanner.scan(next(presentations([portrait], "hand", conditions, number * tries + visit)))
            yield [scan.reading.roi for scan in scans(scanner.head, first, SCANS_PER_TRY) if scan.reading.roi]

    return [partial(shown, sources, number) for number, sources in enumerate(hands.values())]


def recorded_hands(folder: Path) -> list[Hand]:
    """Each subfolder is a hand, and holds its tries, each a capture folder or a folder of them."""
    hands = [hand for hand in sorted(folder.glob("[!.]*/")) if any(hand.glob(f"*/**/{INDEX_NAME}"))]
    if len(hands) < 2:
        raise BadInputError(
            f"{folder} holds the scans of {len(hands)} hands, and at least 2 are needed. "
            f"Record each with `palmlock test --record {folder}/HAND/TRY`."
        )
    return [partial(_recorded_tries, hand) for hand in hands]


def _recorded_tries(hand: Path) -> Iterator[Try]:
    for visit in sorted(hand.glob("[!.]*/")):
        rois = (_recorded_roi(index.parent) for index in sorted(visit.glob(f"**/{INDEX_NAME}")))
        yield list(islice(filter(None, rois), SCANS_PER_TRY))


def _recorded_roi(capture: Path) -> Roi | None:
    calibration, limits = load_calibration(capture / FILE_NAME), ScanSection()
    paths, fringes = list_frames(capture)
    frames = [read_frame(path) for path in paths]
    shape = (3, *calibration.geometry.camera.size_px[::-1])
    if tuple(fringes) != calibration.fringes or any(
        frame.shape != shape or frame.itemsize > 1 for frame in frames
    ):
        raise BadInputError(
            f"{capture} is not a scan in colour. Record it again with `palmlock test --record`."
        )
    model = calibration.scan_model(limits.near_mm, limits.far_mm)
    return read_palm(ScanFrames.of([np.asarray(frame, np.uint8) for frame in frames]), model).roi


def count_strangers(hands: Sequence[Hand], progress: Progress) -> dict[str, Any]:
    """Scores every look that the door would take at each try against the first scan of every other hand's."""
    shown = [[rois for rois in hand() if rois] for hand in progress(hands, len(hands), "scanning")]
    if sum(map(bool, shown)) < 2:
        raise BadInputError("Fewer than two hands gave a usable scan. Check the scans with `palmlock test`.")
    records = np.array([encode(rois[0]).record for tries in shown for rois in tries], RECORD)
    owners = np.repeat(np.arange(len(shown)), [len(tries) for tries in shown])
    fused, shape = [], []
    for number, tries in progress(enumerate(shown), len(shown), "comparing"):
        for probe in (
            encode(roi) for visit, rois in enumerate(tries) for roi in _looks(rois, visit % 2 == 1)
        ):
            scores = compare(probe, records[owners != number])
            fused.append(scores.fused() / SIGMA)
            shape.append(scores.fused(SHAPE_SOURCES) / SIGMA)
    counted = {"fused": np.concatenate(fused), "shape": np.concatenate(shape)}
    return {
        "hands": len(shown),
        "tries": len(records),
        "pairs": len(counted["fused"]),
        **{
            name: {
                "highest": round(float(each.max()), 2),
                "fitted": fit_tail(each),
                "shipped": tail_check(each),
            }
            for name, each in counted.items()
        },
    }


def _looks(rois: Try, missed: bool) -> list[Roi]:
    """A stranger's rescans are turned, unless they come near to somebody. Half of the tries go each way."""
    looks = Looks()
    return [looks.at(roi, missed) for roi in rois]


def as_text(counts: Mapping[str, Any]) -> str:
    lines = [
        f"{counts['pairs']:,} pairs of strangers, from {counts['tries']} tries by {counts['hands']} hands",
        f"{'Chance':<8}{'Score':>7}{'Predicted':>11}{'Fused':>8}{'Shape':>8}",
    ]
    for fused, shape in zip(counts["fused"]["shipped"], counts["shape"]["shipped"], strict=True):
        lines.append(
            f"{fused['chance']:<8.0e}{fused['score']:>7.2f}{fused['predicted']:>11.1f}"
            f"{fused['counted']:>8}{shape['counted']:>8}"
        )
    lines.append(f"{'Highest':<26}{counts['fused']['highest']:>8.2f}{counts['shape']['highest']:>8.2f}")
    return "\n".join(lines)
