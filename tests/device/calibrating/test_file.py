"""The calibration's file: as version 1 wrote it, as editors save it, and as no scanner could have made it."""

import copy
import json

import pytest

from palmlock.device.base.errors import PalmlockError
from palmlock.device.scanning.calibration import load_calibration, save_calibration

VERSION_1 = {
    "version": 1,
    "geometry": {
        "camera": {"size_px": [728, 544], "focal_px": [1080, 1080], "centre_px": [363.5, 271.5]},
        "projector": {"size_px": [1280, 720], "focal_px": [1536, 1536], "centre_px": [639.5, 720]},
        "rotation": [[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]],
        "translation_mm": [-144, 0, 42],
    },
    "response": {"delay_s": 0.04, "gamma": 2.0, "level": 0.5, "paper_contrast": 0.8},
    "hood": None,
}


def load(tmp_path, text):
    (tmp_path / "calibration.json").write_bytes(text)
    return load_calibration(tmp_path / "calibration.json")


def test_version_1_keeps_its_gamma_and_its_fringes(tmp_path):
    calibration = load(tmp_path, json.dumps(VERSION_1).encode())
    assert (calibration.period_px, calibration.response.delay_s, calibration.response.crosstalk) == (
        20,
        0.04,
        None,
    )
    assert calibration.response.drive([0.25, 0.04, 1]).ravel() == pytest.approx([127.5, 51, 255], abs=0.5)
    save_calibration(tmp_path / "again.json", calibration)
    assert load_calibration(tmp_path / "again.json") == calibration


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_reads_the_same(tmp_path, encoding):
    text = json.dumps(VERSION_1, indent=1)
    assert load(tmp_path, text.replace("\n", "\r\n").encode(encoding)) == load(tmp_path, text.encode())


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("geometry.translation_mm", [0, 0, 0], "baseline"),
        ("geometry.translation_mm", [0, 150, 0], "baseline"),
        ("geometry.translation_mm", [-0.144, 0, 0.042], "baseline"),
        ("geometry.translation_mm", [float("nan"), 0, 0], "finite"),
        ("geometry.rotation", [[-1, 0, 0], [0, 1, 0], [0, 0, 1]], "rotation matrix"),
        ("geometry.rotation", [[-1, 0, 0], [0, 1, 0], [0, 0, -1]], "turns the projector away"),
        ("geometry.camera.focal_px", [8, 8], "camera's focal_px"),
        ("geometry.camera.focal_px", [1080, 108], "camera's focal_px"),
        ("geometry.camera.distortion", [-40, 0, 0, 0, 0], "camera's distortion"),
        ("geometry.projector.size_px", [0, 720], "projector's size_px"),
        ("geometry.projector.centre_px", [1e6, 0], "projector's centre_px"),
        ("period_px", 2, "period_px"),
        ("period_px", 400, "period_px"),
        ("response.crosstalk", [[1, 1, 1]] * 3, "too alike"),
        ("response.crosstalk", [[2, 0, 0], [0, 1, 0], [0, 0, 1]], "diagonal"),
        ("response.tables", [[0, 1]] * 3, "256 numbers"),
        ("response.gamma", 2.2, "response.gamma"),
        ("version", 3, "version"),
    ],
)
def test_an_impossible_calibration_is_refused_by_its_key(tmp_path, key, value, reason):
    document = copy.deepcopy(load(tmp_path, json.dumps(VERSION_1).encode()).as_json())
    *parents, last = key.split(".")
    section = document
    for parent in parents:
        section = section[parent]
    section[last] = value
    with pytest.raises(PalmlockError, match=f"is not a calibration.*{reason}.*palmlock calibrate"):
        load(tmp_path, json.dumps(document).encode())


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b'{"version": 1, "version": 1}', "'version' is given twice"),
        (b"[" * 60_000, "nested too deeply"),
        (b" " * 70_000, "larger than 64 KB"),
        (b"[]", "JSON object"),
        (b"", "line 1"),
    ],
    ids=["repeated key", "deep", "large", "list", "empty"],
)
def test_a_file_that_is_no_calibration_is_refused(tmp_path, text, reason):
    with pytest.raises(PalmlockError, match=reason):
        load(tmp_path, text)
