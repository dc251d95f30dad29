"""What the benchmark runs on: recorded scans of generated hands, and stores of any size."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.faults import Faults
from palmlock.device.base.paths import default_key_path
from palmlock.device.base.sample import Sample
from palmlock.device.config.schema import LogSection
from palmlock.device.people.person import Palm, Person
from palmlock.device.people.registry import Registry
from palmlock.device.people.writer import Change
from palmlock.device.scanning.calibration import FILE_NAME, save_calibration
from palmlock.device.scanning.captures import Capture, write_capture
from palmlock.device.scanning.recogniser import Recogniser
from palmlock.device.store.bundle import Store
from palmlock.device.store.events import Row, append, last_seq
from palmlock.device.store.key import KeyFile
from palmlock.hal.mock.builds import HDMI
from palmlock.hal.mock.fields import smooth_noise
from palmlock.hal.mock.generated import draw_portrait
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.visitors import presentations
from palmlock.lab.mock_scanner import MockScanner
from palmlock.pipeline.palm.scan import ScanModel
from palmlock.pipeline.policy import Policy
from palmlock.pipeline.roi import SIDE_PX, Roi, levelled_picture

SCANS_PER_PALM = 4

_DISTINCT_FILLERS = 100
_PEOPLE_PER_COMMIT = 500
_MOST_PALMS_WITH_ROIS = 1000
_ENROLLED_AT = "2027-01-01T00:00:00.000Z"


@dataclass(frozen=True)
class Recordings:
    enrolment: list[str]
    genuine: list[str]
    stranger: str
    model: ScanModel


def record_scans(folder: Path) -> Recordings:
    scanner = MockScanner(RigSettings.of(HDMI))
    scanner.head.keep_whole_frames = True
    paths: list[str] = []
    for hand, count in ((1, SCANS_PER_PALM + 3), (2, 1)):
        for subject in islice(presentations([draw_portrait(hand)], seed=hand), count):
            path = folder / f"scan-{len(paths)}"
            frames = scanner.scan(subject).burst.planes
            write_capture(
                path, Capture(frames, scanner.head.fringes, *scanner.head.sequencer.projector.size_px)
            )
            save_calibration(path / FILE_NAME, scanner.head.calibration)
            paths.append(str(path))
    return Recordings(paths[:SCANS_PER_PALM], paths[SCANS_PER_PALM:-1], paths[-1], scanner.head.model)


def _random_rois(rng: np.random.Generator) -> Iterator[Roi]:
    shape = (SIDE_PX, SIDE_PX)
    lines = smooth_noise(rng, shape, 2.0)
    for _ in range(SCANS_PER_PALM):
        depth_mm = 0.08 * (lines + rng.standard_normal(shape))
        picture = levelled_picture(np.exp(0.1 * lines + 0.01 * rng.standard_normal(shape)))
        yield Roi.from_millimetres(depth_mm, picture, np.ones(shape, np.bool_))


def filler_palms() -> list[list[Sample]]:
    """A hundred palms of random texture. They stand in for everybody else, over and over."""
    rng = np.random.default_rng(0)
    stored = ([roi.to_bytes() for roi in _random_rois(rng)] for _ in range(_DISTINCT_FILLERS))
    return [[Sample(roi, Recogniser.encode_stored(roi)) for roi in rois] for rois in stored]


def write_crops(folder: Path, palms: int) -> None:
    """A data set for `evaluate`: two visits of four pictures."""
    for palm in range(palms):
        (folder / f"{palm}").mkdir(parents=True)
        pictures = [roi.picture for roi in _random_rois(np.random.default_rng(palm))]
        for visit in (1, 2):
            for sample, picture in enumerate(pictures):
                cv2.imwrite(
                    str(folder / f"{palm}" / f"{visit}_{sample}.png"), np.roll(picture, visit, axis=0)
                )


def fill_store(state_dir: Path, palms: int, fillers: Sequence[Sequence[Sample]], events: int = 0) -> None:
    """The largest store leaves out the ROIs, which the daemon keeps on the disk and which would take 2 GB."""
    state_dir.mkdir(parents=True)
    if palms > _MOST_PALMS_WITH_ROIS:
        fillers = [[Sample(b"", sample.template) for sample in samples] for samples in fillers]
    people = [
        Person(name=f"person {number}", number=str(number), palms=(Palm(enrolled=_ENROLLED_AT),))
        for number in range(palms)
    ]
    changes = [
        Change(person, None, {person.palms[0].id: samples}) for person, samples in zip(people, cycle(fillers))
    ]
    faults = Faults(lambda entry: None)
    with contextlib.closing(Store(state_dir, faults, time.time, LogSection().max_events)) as store:
        key = KeyFile(default_key_path(state_dir, "replay"))
        registry = Registry(store, key, faults, time.time, partial(Recogniser, Policy()))
        registry.keep_open()
        for first in range(0, palms, _PEOPLE_PER_COMMIT):
            registry.save_all(changes[first : first + _PEOPLE_PER_COMMIT])
        grants = [
            Row.of(Entry(Event.GRANTED, each.name, "palm", uid=each.uid), time.time()) for each in people
        ]
        rows = list(islice(cycle(grants), events))

        def write_log(connection: sqlite3.Connection) -> None:
            with connection:
                append(connection, last_seq(connection), rows, store.audit.limit)

        store.database.run(write_log)
