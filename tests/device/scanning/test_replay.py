"""Which recording answers which scan."""

from dataclasses import replace

import numpy as np
import pytest

from palmlock.device.backends.mock_calibration import nominal_calibration
from palmlock.device.backends.replay_rig import replay_backend
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.config.rig import ReplaySection, ScanSection
from palmlock.device.scanning.calibration import FILE_NAME, save_calibration
from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.captures import Capture, write_capture
from palmlock.device.scanning.head import ScanHead
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.hal.mock.optics import RigSettings
from palmlock.pipeline.fringes.patterns import GREEN, scan_fringes
from tests.support.calibrating import Technician

SETUP = nominal_calibration(RigSettings(camera_px=(364, 272)))
FRINGES = scan_fringes(640, SETUP.period_px)


def recorded(folder, number, fringes=FRINGES, shape=(3, 272, 364)):
    """Every pixel of a frame holds 100, and ten for each of the recording's number, and its index."""
    frames = [np.full(shape, 100 + 10 * number + index, np.uint8) for index in range(len(fringes))]
    write_capture(folder, Capture(frames, fringes, 640, 360))
    save_calibration(folder / FILE_NAME, SETUP)
    return folder


def next_try(scanner, head, scans):
    head.rest()
    head.watch()
    while scanner.rig.visits.present is None:
        head.watch()
    return [[int(planes[-1, 0, 0]) for planes in head.scan().burst.planes] for _ in range(scans)]


@pytest.fixture
def replay(tmp_path):
    scanner = replay_backend(ReplaySection(captures=(recorded(tmp_path / "first", 0),)))
    sequencer = Sequencer(scanner.rig.open_camera(), scanner.rig.open_projector(), CallTimer())
    head = ScanHead(sequencer, SETUP, ScanSection(), dark_when_idle=False)
    assert next_try(scanner, head, 1) == [list(range(100, 110))]
    return scanner, head


def test_several_captures_are_the_scans_of_one_try_in_order_and_round_again(replay, tmp_path):
    scanner, head = replay
    folders = [str(recorded(tmp_path / str(number), number)) for number in (1, 2, 3)]
    for _ in range(2):
        scanner.commands["mock_present"](Technician(hand=folders))
        assert next_try(scanner, head, 4) == [
            list(range(first, first + 10)) for first in (110, 120, 130, 110)
        ]


def test_for_enrolment_each_capture_is_a_presentation(replay, tmp_path):
    scanner, head = replay
    folders = [str(recorded(tmp_path / str(number), number)) for number in (1, 2)]
    scanner.commands["mock_present"](Technician(hand=folders, for_enroll=True))
    scanner.rig.prompt("palm")
    firsts = [[scan[0] for scan in next_try(scanner, head, 2)] for _ in range(3)]
    assert firsts == [[110, 110], [120, 120], [110, 110]]


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (
            {"fringes": [replace(each, light=GREEN) for each in FRINGES], "shape": (272, 364)},
            "without colour",
        ),
        ({"shape": (272, 364)}, "not a scan by this rig"),
        ({"shape": (3, 100, 100)}, "not a scan by this rig"),
        ({"fringes": FRINGES[:8]}, "not a scan by this rig"),
    ],
)
def test_a_recording_that_cannot_be_judged_is_refused_at_once(tmp_path, how, message):
    with pytest.raises(BadInputError, match=message):
        replay_backend(ReplaySection(captures=(recorded(tmp_path, 0, **how),)))


def test_a_damaged_frame_spoils_only_its_own_try(replay, tmp_path):
    scanner, head = replay
    (recorded(tmp_path / "damaged", 1) / "04.png").write_text("text")
    for name in ("damaged", "first"):
        scanner.commands["mock_present"](Technician(hand=str(tmp_path / name)))
    with pytest.raises(PalmlockError, match=r"04\.png"):
        next_try(scanner, head, 1)
    assert next_try(scanner, head, 1) == [list(range(100, 110))]
