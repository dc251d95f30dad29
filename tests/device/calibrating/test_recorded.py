"""`calibrate --from`, on real captures of a chessboard."""

import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from palmlock.cli.commands import palmlock as program
from palmlock.device.base.errors import PalmlockError
from palmlock.device.scanning.calibration import load_calibration
from palmlock.device.scanning.captures import read_capture
from palmlock.pipeline.calibrating.board import Board, find_corners
from tests.support.daemon import palmlock

BOARD = ("--board", "13x9", "--square-mm", "10")


def invoke(*arguments):
    return CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def poses(shared):
    return [shared(f"data/captures/board/{number}") for number in range(1, 6)]


def test_focal_lengths_match_the_published_ones(poses, tmp_path):
    out, no_board = tmp_path / "calibration.json", tmp_path / "no board"
    no_board.mkdir()
    (no_board / "capture.yaml").write_bytes((poses[0] / "capture.yaml").read_bytes())
    for frame in poses[0].glob("*.png"):
        cv2.imwrite(str(no_board / frame.name), np.full((676, 844), 40, np.uint8))

    done = palmlock("calibrate", "--from", *poses, no_board, *BOARD, "--out", out, "--json")

    assert done.returncode == 0, done.stderr
    summary, geometry = json.loads(done.stdout), load_calibration(out).geometry
    print(summary)
    assert (summary["poses"], summary["left_out"]) == (5, [str(no_board)])
    assert geometry.camera.focal_px == pytest.approx((1097.6, 1097.6), rel=0.015)
    assert geometry.projector.focal_px == pytest.approx((2601.5, 2601.5), rel=0.015)
    assert summary["baseline_mm"] == pytest.approx(164.5, rel=0.02)


@pytest.mark.parametrize("left_out", range(5))
def test_a_pose_left_out_is_true_to_size_and_flat(poses, tmp_path, left_out):
    pose, out, scan = poses.pop(left_out), tmp_path / "calibration.json", tmp_path / "scan.npz"
    assert invoke("calibrate", "--from", *poses, *BOARD, "--out", out).exit_code == 0
    assert invoke("decode", pose, "--calibration", out, "--out", scan).exit_code == 0

    points = np.load(scan)["points_mm"]
    corners = find_corners(np.mean(read_capture(pose).frames, 0, np.float32), Board((13, 9), 10))
    grid = cv2.remap(points, corners.reshape(9, 13, 2), None, cv2.INTER_LINEAR)
    square_mm = np.nanmean([np.nanmean(np.linalg.norm(np.diff(grid, axis=a), axis=2)) for a in (0, 1)])
    inside = cv2.fillConvexPoly(np.zeros(points.shape[:2], np.uint8), cv2.convexHull(np.int32(corners)), 1)
    on_board = points[(inside > 0) & np.isfinite(points[..., 2])].astype(float)
    flatness_mm = np.sqrt(np.linalg.eigvalsh(np.cov(on_board.T))[0])
    print(f"pose {left_out + 1}: squares {square_mm:.3f} mm, flat to {flatness_mm:.3f} mm")
    assert len(on_board) > 0.95 * inside.sum()
    assert square_mm == pytest.approx(10, abs=0.03)
    assert flatness_mm <= 0.15


def test_a_refusal_leaves_the_old_file(poses, tmp_path):
    out = tmp_path / "calibration.json"
    out.write_text("the old one")
    with pytest.raises(PalmlockError, match="At least 3 poses"):
        invoke("calibrate", "--from", poses[0], poses[3], poses[3], "--out", out)
    assert out.read_text() == "the old one"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--from", "."],
        ["--out", "c.json"],
        [".", "--out", "c.json"],
        ["--from", ".", "--out", "c.json", "--plane"],
        ["--distance-mm", "400"],
        ["--board", "13"],
        ["--board", "2x9"],
        ["--square-mm", "nan"],
        ["--square-mm", "0"],
        ["--sheet", "config.yaml"],
        ["--ruler-mm", "10"],
        ["--ruler-mm", "97", "--square-mm", "9.7"],
        ["--table", "--plane"],
    ],
)
def test_wrong_usage(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert invoke("calibrate", *arguments).exit_code == 2
    assert not list(tmp_path.iterdir())


def test_the_sheet_is_the_default_board_at_true_size(tmp_path):
    assert invoke("calibrate", "--sheet", tmp_path / "board.svg").exit_code == 0
    page = ElementTree.parse(tmp_path / "board.svg").getroot()
    *_, width, height = page.get("viewBox").split()
    assert (page.get("width"), page.get("height")) == (f"{width}mm", f"{height}mm")

    px_per_mm = 3
    picture = np.full((int(height) * px_per_mm, int(width) * px_per_mm), 200, np.float32)
    for square in page.findall("{*}rect"):
        x, y, w, h = (int(square.get(key)) * px_per_mm for key in ("x", "y", "width", "height"))
        picture[y : y + h, x : x + w] = 50
    corners = find_corners(picture, Board((13, 9), 10))
    assert np.ptp(corners, axis=0) / px_per_mm == pytest.approx((120, 80), abs=0.05)
