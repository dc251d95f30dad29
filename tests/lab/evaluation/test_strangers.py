import json

import pytest
from click.testing import CliRunner

from palmlock.cli.commands import palmlock
from palmlock.device.base.errors import BadInputError
from palmlock.device.scanning.calibration import FILE_NAME, save_calibration
from palmlock.device.scanning.captures import Capture, write_capture
from palmlock.lab.evaluation.strangers import as_text, count_strangers, mock_hands
from tests.support.subjects import mock_scanner, subject


def run(*arguments):
    result = CliRunner().invoke(
        palmlock, ["strangers", *map(str, arguments), "--json"], catch_exceptions=False
    )
    return json.loads(result.output[result.output.index("{") :])


def counted(counts):
    return [[row["counted"] for row in counts[name]["shipped"]] for name in ("fused", "shape")]


def test_every_look_at_the_mock_meets_every_other_hand():
    counts = count_strangers(mock_hands({"a": ["1"], "b": ["2"]}, 2), lambda items, *_: items)
    assert (counts["hands"], counts["tries"], counts["pairs"]) == (2, 4, 24)
    assert counted(counts) == [[0] * 4] * 2
    assert as_text(counts).startswith("24 pairs of strangers")


def test_one_hand_recorded_under_two_names_shows_in_the_counts(tmp_path):
    scanner = mock_scanner()
    scanner.head.keep_whole_frames = True
    for seed, (name, number) in enumerate({"ana": 2, "ana again": 2, "ben": 4}.items()):
        frames, folder = scanner.scan(subject(number, seed=seed)).burst.planes, tmp_path / name / "1"
        write_capture(
            folder,
            Capture(frames, scanner.head.fringes, *scanner.head.calibration.geometry.projector.size_px),
        )
        save_calibration(folder / FILE_NAME, scanner.head.calibration)
    counts = run("--captures", tmp_path)
    assert (counts["pairs"], counted(counts)) == (6, [[2] * 4] * 2)


@pytest.mark.parametrize(
    ("options", "message"), [(["--captures"], "at least 2"), (["--hands", ".", "--captures"], "not both")]
)
def test_bad_input_is_named(tmp_path, options, message):
    with pytest.raises(BadInputError, match=message):
        palmlock.get_command(None, "strangers").main([*options, str(tmp_path)], standalone_mode=False)
