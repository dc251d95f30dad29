import json
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from palmlock.cli.commands import palmlock
from palmlock.device.base.errors import BadInputError
from palmlock.lab.evaluation import protocol
from palmlock.lab.evaluation.datasets import read_palms, split
from palmlock.lab.evaluation.metrics import equal_error_rate
from tests.support.palms import X, layers, scan_of


def run(*arguments):
    result = CliRunner().invoke(palmlock, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0
    return json.loads(result.output[result.output.index("{") :])


def write_pictures(folder, palms=4, names=("1_1", "1_2", "2_1", "2_2")):
    for palm in range(palms):
        (folder / str(palm)).mkdir(parents=True)
        for scan, name in enumerate(names):
            cv2.imwrite(str(folder / str(palm) / f"{name}.png"), scan_of(palm, scan).picture)
    return folder


def write_range(folder, samples=2, per_mm=1.0):
    for kind in "Sub2D", "Sub3D":
        (folder / kind).mkdir(parents=True)
    for palm, visit, number in np.ndindex(4, 2, samples):
        depth, light = layers(palm, samples * visit + number)
        name = f"{'I' * (visit + 1)}_{palm + 1}_{number}"
        ((depth + 0.05 * X + 400) * per_mm).astype("<f4").tofile(folder / f"Sub3D/Sub3D_{name}.dat")
        cv2.imwrite(str(folder / f"Sub2D/Sub2D_{name}.bmp"), light.astype(np.uint8))
    return folder


@pytest.mark.parametrize("gallery", [1, 2, 99])
def test_pictures_are_judged_by_identify_alone(tmp_path, gallery):
    found = run("evaluate", write_pictures(tmp_path), "--gallery", gallery)
    assert (found["depth"], found["pair_eer"], found["rank1"]) == (False, 0, 1)
    assert (found["genuine"], found["stranger"]) == ({"tries": 8, "opened": 8}, {"tries": 8, "opened": 0})


@pytest.mark.parametrize("per_mm", [1, -1000, 0.001])
@pytest.mark.parametrize("method", ["door", "mcr"])
def test_range_scans_are_read_in_any_unit_and_direction(tmp_path, per_mm, method):
    found = run("evaluate", write_range(tmp_path, per_mm=per_mm), "--method", method)
    assert (found["depth"], found["rank1"]) == (True, 1)
    assert read_palms(tmp_path)[0][0].mm_per_unit == pytest.approx(1 / per_mm)
    if method == "door":
        assert (found["genuine"]["opened"], found["stranger"]["opened"]) == (8, 0)


def test_with_depth_a_flat_probe_fails_verify(tmp_path):
    np.zeros((128, 128), "<f4").tofile(write_range(tmp_path) / "Sub3D/Sub3D_II_1_0.dat")
    assert run("evaluate", tmp_path)["refusals"] == {"shape_mismatch": 1}


@pytest.mark.parametrize("method", ["door", "mcr", "gcr", "mcr+gcr", "lof", "pca", "lat-pca"])
def test_the_scores_written_are_those_behind_the_rate(tmp_path, method):
    found = run("evaluate", write_range(tmp_path), "--method", method, "--scores", tmp_path / "new/s.npz")
    scores = np.load(tmp_path / "new/s.npz")
    assert (len(scores["genuine"]), len(scores["impostor"])) == (16, 48)
    assert scores["genuine"].mean() > scores["impostor"].mean()
    assert found["pair_eer"] == equal_error_rate(scores["genuine"], scores["impostor"])


def test_one_visit_is_split_in_numeric_order(tmp_path):
    write_pictures(tmp_path, 11, names=("1_10", "1_2", "1_1"))
    (tmp_path / "3/Thumbs.db").touch()
    found = split(read_palms(tmp_path), 2)
    assert [sample.name for sample in found.enrolment[2] + found.probes[10]] == ["2/1_1", "2/1_2", "10/1_10"]


@pytest.mark.parametrize("size", [(128, 128), (480, 640)], ids=["crop", "whole hand"])
def test_an_image_without_a_palm_is_a_failed_try(tmp_path, size):
    for name in "0/2_1", "1/1_1":
        cv2.imwrite(str(write_pictures(tmp_path / name[0]) / f"{name}.png"), np.zeros(size, np.uint8))
    probe, enrolment = run("evaluate", tmp_path / "0"), run("evaluate", tmp_path / "1")
    assert (probe["genuine"], probe["rank1"], probe["genuine_pairs"]) == (
        {"tries": 8, "opened": 7},
        7 / 8,
        16,
    )
    assert (enrolment["genuine"], enrolment["genuine_pairs"]) == ({"tries": 8, "opened": 8}, 16)
    assert min(probe["pair_eer"], enrolment["pair_eer"]) > 0


def test_opening_as_the_wrong_person_counts_as_a_stranger(tmp_path):
    shutil.copy(write_pictures(tmp_path) / "2/2_1.png", tmp_path / "0/2_1.png")
    counts = {size: run("evaluate", tmp_path, "--gallery", size) for size in (1, 2, 3)}
    assert [found["stranger"]["opened"] for found in counts.values()] == [0, 1, 2]
    assert counts[3]["genuine"]["opened"] == 7


def test_a_pool_of_processes_gives_the_same_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "_SAMPLES_WORTH_A_POOL", 0)
    write_pictures(tmp_path)
    assert run("evaluate", tmp_path, "--jobs", 2) == run("evaluate", tmp_path, "--jobs", 1)


def test_the_report_is_one_page_on_which_names_stay_text(tmp_path):
    (write_pictures(tmp_path / "data", 2) / "0").rename(tmp_path / "data/<script>")
    run("evaluate", tmp_path / "data", "--report", tmp_path / "out")
    (page,) = (tmp_path / "out").iterdir()
    text = page.read_text()
    assert all(
        part in text for part in ("DET", "Worst pairs", "Confidence", "data:image/png", "&lt;script&gt;/1_1")
    )
    assert "<script>" not in text


@pytest.mark.parametrize(
    ("prepare", "options", "message"),
    [
        (lambda folder: None, [], "holds 0 palms"),
        (write_pictures, ["--method", "lof"], "needs depth"),
        (lambda folder: write_pictures(folder, names=("1_1", "1_2")), [], "lower --enroll"),
        (
            lambda folder: write_pictures(folder, 2, [f"1_{n}" for n in range(10)]),
            ["--enroll", 9],
            "at most 8",
        ),
        (
            lambda folder: (write_pictures(folder) / "1/2_1.png").write_text("x"),
            [],
            "2_1.png is missing or not",
        ),
        (
            lambda folder: (write_range(folder) / "Sub3D/Sub3D_I_2_0.dat").write_text("x"),
            [],
            "I_2_0.dat is not",
        ),
        (lambda folder: (write_range(folder) / "Sub2D/Sub2D_I_2_0.bmp").unlink(), [], "I_2_0.bmp is missing"),
    ],
)
def test_bad_input_is_named(tmp_path, prepare, options, message):
    prepare(tmp_path)
    with pytest.raises(BadInputError, match=message):
        run("evaluate", tmp_path, *options)


def test_papers_sets_each_table_beside_the_printed_values(tmp_path):
    pictures = write_pictures(tmp_path / "pictures", 3, [f"1_{number}" for number in range(10)])
    tables = run("papers", "--range", write_range(tmp_path / "range", samples=5), "--pictures", pictures)
    rows = {(table, row["name"]): row for table, content in tables.items() for row in content["rows"]}
    assert rows["ni_table_1", "O1"]["measured"][0] == pytest.approx(0.9238, abs=1e-4)
    assert rows["ni_table_2", "mcr+gcr"]["printed"][-1] == pytest.approx(0.00404)
    assert rows["ni_table_2", "door"]["measured"] == [0] * 6
    assert len(rows["freitas_table_1", "lat-pca"]["measured"]) == 3
    assert "printed" in CliRunner().invoke(palmlock, ["papers"]).output
