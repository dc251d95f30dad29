import json
import math
from dataclasses import replace

import numpy as np
import pytest

from palmlock.pipeline.material import Material
from palmlock.pipeline.policy import SCANS_PER_TRY, Policy, SecurityLevel
from palmlock.pipeline.recognition import operating_point
from palmlock.pipeline.recognition.decision import decide
from palmlock.pipeline.recognition.dempster import Mass
from palmlock.pipeline.recognition.gallery import Gallery
from palmlock.pipeline.recognition.line_pca import MIN_PALMS, LineBasis
from palmlock.pipeline.recognition.matching import compare
from palmlock.pipeline.recognition.sources import SIGMA
from palmlock.pipeline.recognition.template import RECORD, encode
from palmlock.pipeline.refusal import Refusal
from palmlock.pipeline.roi import Roi
from tests.support.palms import SHAPE, WHOLE, X, Y, field, gallery_of, layers, roi_of, scan_of, stored

POLICY = Policy()


def noise(spread, seed=0):
    return np.random.default_rng(seed).normal(0, spread, SHAPE)


@pytest.mark.parametrize("enrolled", [0, 1, 2, 12])
def test_the_enrolled_get_in_and_strangers_do_not(enrolled):
    gallery = gallery_of(range(enrolled))
    results = [decide(scan_of(palm, 5), gallery, POLICY).result for palm in range(enrolled + 6)]
    assert results == [*range(enrolled), *[Refusal.STRANGER] * 6]


def test_a_turned_palm_with_holes_and_a_corner_missing_gets_in():
    valid = (X + Y > 40) & (field(np.random.default_rng(0), 1.5) < 1.4)
    assert decide(roi_of(*layers(1, 5, turn_deg=4), valid), gallery_of(range(3)), POLICY).result == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("crumple_mm", [0, 0.1, 0.5])
def test_a_perfect_picture_on_paper_is_identified_but_not_verified(seed, crumple_mm):
    rng = np.random.default_rng(seed)
    paper = crumple_mm * np.abs(field(rng, 4)) + noise(0.03, seed)
    decision = decide(roi_of(paper, scan_of(1, 0).picture), gallery_of(range(3)), POLICY)
    assert (decision.candidate, decision.result) == (1, Refusal.SHAPE_MISMATCH)


def test_the_shape_of_one_enrolled_palm_does_not_vouch_for_the_picture_of_another():
    chimera = Roi(scan_of(0, 5).depth, scan_of(1, 0).picture, WHOLE)
    assert decide(chimera, gallery_of(range(3)), POLICY).result == Refusal.CONFLICT


def test_only_conflict_refuses_a_palms_shape_under_a_strangers_picture(monkeypatch):
    chimera = Roi(scan_of(0, 0).depth, scan_of(9, 0).picture, WHOLE)
    decision = decide(chimera, gallery_of(range(3)), POLICY)
    assert (decision.result, decision.plain_sum_opens) == (Refusal.CONFLICT, True)
    monkeypatch.setattr("palmlock.pipeline.recognition.decision.MAX_CONFLICT", 1.1)
    assert decide(chimera, gallery_of(range(3)), POLICY).result == 0


def test_a_picture_too_poor_to_judge_does_not_contradict_the_shape():
    depth, light = layers(0, 0)
    assert decide(roi_of(depth, light + noise(25)), gallery_of(range(3)), POLICY).conflict < 0.8


SKIN = Material((0.5, 0.75, 0.85))
DOUBTFUL = Material((0.565, 0.795, 0.88))
PAINT = Material((0.5, 0.58, 0.63))


def against_skin(material):
    gallery = gallery_of([1, 2])
    gallery.add(0, [encode(replace(scan_of(0, scan), material=SKIN)).to_bytes() for scan in range(3)])
    return decide(replace(scan_of(0, 5), material=material), gallery, POLICY)


@pytest.mark.parametrize(("material", "result"), [(SKIN, 0), (PAINT, Refusal.COPY), (None, Refusal.COPY)])
def test_a_palm_with_a_material_opens_only_for_that_material(material, result):
    decision = against_skin(material)
    assert (decision.result, decision.candidate, decision.plain_sum_opens) == (result, 0, True)


def test_a_copy_takes_the_belief_from_its_palm():
    explained = against_skin(PAINT).explain()
    assert explained["masses"]["fused"]["copy"] > 0.99
    assert explained["refused_by"] == "identify: copy"


def test_a_doubtful_material_and_a_faint_shape_each_pass_but_refuse_together(monkeypatch):
    decision = against_skin(DOUBTFUL)
    assert 3 < decision.deviation < 3.6
    assert decision.result == 0
    just_under = round(decision.scores["shape"] * SIGMA) - 1
    monkeypatch.setattr("palmlock.pipeline.recognition.decision.verify_threshold", lambda *_: just_under)
    assert (against_skin(SKIN).result, against_skin(DOUBTFUL).result) == (0, Refusal.COPY)


def test_a_picture_without_depth_never_opens():
    decision = decide(Roi.from_picture(scan_of(1, 0).picture), gallery_of(range(3)), POLICY)
    assert (decision.candidate, decision.result) == (1, Refusal.SHAPE_MISMATCH)
    assert decision.masses["mean_curvature"].theta == 1


def test_the_picture_has_no_part_in_the_3d_codes():
    first, second = (encode(Roi(scan_of(0, 0).depth, scan_of(palm, 0).picture, WHOLE)) for palm in (0, 1))
    assert all((first.codes[source] == second.codes[source]).all() for source in (0, 1))
    assert first.qualities[:2] == second.qualities[:2]


@pytest.mark.parametrize("palm", [1, 9])
def test_a_fault_of_the_scan_refuses_and_is_the_reason_given(palm):
    decision = decide(scan_of(palm, 5), gallery_of(range(3)), POLICY, Refusal.MOVED)
    assert (decision.result, decision.candidate) == (Refusal.MOVED, 1 if palm == 1 else None)


def test_one_palm_under_two_names_is_ambiguous():
    gallery = gallery_of(range(8))
    gallery.add(99, [stored(1, scan) for scan in range(3)])
    assert decide(scan_of(1, 5), gallery, POLICY).result == Refusal.AMBIGUOUS


def test_a_spoiled_source_leaves_more_on_the_whole_frame():
    depth, light = layers(1, 5)
    dirt = field(np.random.default_rng(0), 1.5) > 0.5
    clean, dirty, noisy = (
        decide(roi_of(*scan), gallery_of([0]), POLICY).masses
        for scan in ((depth, light), (depth, light * (1 - 0.5 * dirt)), (depth + noise(0.3), light))
    )
    assert dirty["texture"].theta > 5 * clean["texture"].theta
    assert noisy["mean_curvature"].theta > 5 * clean["mean_curvature"].theta


def test_noisy_depth_and_a_dirty_picture_together_beat_either_alone():
    depth, light = layers(1, 5, noise_mm=0.17)
    dirt = field(np.random.default_rng(0), 1.5) > 0.5
    picture = light * (1 - 0.5 * dirt) + noise(4)  # about as poor as the depth
    scores = decide(roi_of(depth, picture), gallery_of(range(3)), POLICY).scores
    assert scores["fused"] > max(scores["mean_curvature"], scores["texture"])


def test_an_explanation_is_short_json_that_names_the_rule():
    gallery = gallery_of(range(10))
    opened, refused = (decide(scan_of(palm, 5), gallery, POLICY).explain() for palm in (1, 15))
    assert len(json.dumps(opened, allow_nan=False)) < 1000
    assert (opened["refused_by"], refused["refused_by"]) == (None, "identify: stranger")
    assert min(opened["margins"][name] for name in ("shape", "fused")) > 0 > refused["margins"]["fused"]
    assert opened["masses"]["fused"]["best"] > 0.99 < refused["masses"]["fused"]["stranger"]


def test_the_masses_turn_exactly_at_the_calibrated_threshold(monkeypatch):
    gallery, probe = gallery_of([0]), scan_of(0, 5)
    score = round(decide(probe, gallery, POLICY).scores["fused"] * SIGMA)
    for threshold, result in (score, Refusal.STRANGER), (score - SIGMA // 2, 0):
        monkeypatch.setattr(
            "palmlock.pipeline.recognition.decision.identify_threshold", lambda *_, at=threshold: at
        )
        assert decide(probe, gallery, POLICY).result == result


@pytest.mark.parametrize("level", SecurityLevel)
@pytest.mark.parametrize("templates", [1, 40, 4000, 80_000])
def test_every_scan_and_template_of_a_try_is_within_the_budget(level, templates):
    excess = operating_point.identify_threshold(level, templates) / SIGMA - operating_point.TAIL_ANCHOR
    per_try = (
        SCANS_PER_TRY * templates * operating_point.TAIL_START * math.exp(-excess / operating_point.TAIL_STEP)
    )
    assert per_try <= {"standard": 1e-5, "high": 1e-6, "maximum": 1e-7}[level]


RIPPLE = np.sin(2 * np.pi * (0.9 * X + 0.4 * Y) / 12)
CURVED_RIPPLE = np.sin(2 * np.pi * (X + 0.002 * (Y - 64) ** 2) / 13)
DUST = np.minimum(np.maximum(field(np.random.default_rng(3), 1.5) - 2.2, 0) * 3, 1)
BLANKS = {
    "plate": lambda: roi_of(noise(0.05), 128 + noise(2, 1)),
    "noisy plate": lambda: roi_of(noise(0.2), 128 + noise(8, 1)),
    "rippled dusty plate": lambda: roi_of(
        0.1 * RIPPLE + noise(0.05), 128 + 4 * RIPPLE - 40 * DUST + noise(1, 1)
    ),
    "glove": lambda: roi_of(
        field(np.random.default_rng(0), 9), 128 + 5 * field(np.random.default_rng(1), 14) + noise(1)
    ),
    "dark": lambda: roi_of(layers(0, 0)[0], layers(0, 0)[1] / 35),
    "saturated": lambda: roi_of(layers(0, 0)[0], layers(0, 0)[1] * 2.2),
    "constant": lambda: roi_of(noise(0), 128 + noise(0)),
    "nothing valid": lambda: roi_of(*layers(0, 0), ~WHOLE),
}


@pytest.mark.parametrize("name", BLANKS)
def test_a_blank_matches_nothing_not_even_itself(name):
    blank, gallery = BLANKS[name](), Gallery()
    gallery.add(0, [encode(blank).to_bytes()])
    assert encode(blank).is_featureless
    assert decide(blank, gallery, POLICY).result == Refusal.FEATURELESS


def test_a_palm_is_not_featureless():
    assert not encode(scan_of(0, 0)).is_featureless


RIG_FAULTS = {
    "ripple": (0.05 * RIPPLE, 1 + 0.02 * RIPPLE, WHOLE),
    "strong ripple": (0.4 * RIPPLE, 1 + 0.1 * RIPPLE, WHOLE),
    "curved ripple": (0.15 * CURVED_RIPPLE, 1 + 0.05 * CURVED_RIPPLE, WHOLE),
    "dust": (-0.4 * DUST, 1 - 0.3 * DUST, WHOLE),
    "fixed noise": (noise(0.05), 1 + noise(0.01), WHOLE),
    "hole": (0, 1, np.hypot(X - 50, Y - 60) > 35),
}


def through_rig(fault, palm, scan):
    depth, light = layers(palm, scan)
    return roi_of(depth + fault[0], light * fault[1], fault[2])


def strangers_scores(fault):
    """Pair by pair, as with one palm enrolled, when there is no cohort to help."""
    templates = [encode(through_rig(fault, palm, 0)) for palm in range(12)]
    records = np.array([template.record for template in templates], RECORD)
    return np.concatenate([compare(templates[i], records[:i]).fused() for i in range(1, 12)]) / SIGMA


@pytest.mark.parametrize("name", RIG_FAULTS)
def test_a_mark_of_the_rig_does_not_make_strangers_alike(name):
    scores = strangers_scores(RIG_FAULTS[name])
    assert scores.mean() < 2
    assert scores.max() < operating_point.TAIL_ANCHOR


def test_without_levelling_a_ripple_would_let_strangers_in(monkeypatch):
    monkeypatch.setattr("palmlock.pipeline.recognition.spectrum.PEAK_TENTHS", 1000)
    monkeypatch.setattr("palmlock.pipeline.recognition.spectrum.MAX_COEFFICIENT", 20_000)
    assert strangers_scores(RIG_FAULTS["strong ripple"]).mean() > 10


@pytest.mark.parametrize("enrolled", [2, 4, 12])
def test_other_palms_reveal_a_pattern_that_no_filter_could_tell_from_a_palm(enrolled):
    pattern = field(np.random.default_rng(5), 2)
    fault, gallery = (0.08 * pattern, 1 + 0.04 * pattern, WHOLE), Gallery()
    for palm in range(enrolled):
        gallery.add(palm, [encode(through_rig(fault, palm, scan)).to_bytes() for scan in range(2)])
    assert strangers_scores(fault).mean() > 15
    assert all(
        decide(through_rig(fault, palm, 5), gallery, POLICY).candidate is None for palm in range(20, 26)
    )


def test_a_noisier_rig_refuses_more_and_admits_no_stranger():
    gallery = gallery_of(range(4))
    results = {
        noise_mm: [decide(roi_of(*layers(palm, 5, noise_mm)), gallery, POLICY).result for palm in range(8)]
        for noise_mm in (0.1, 1.0)
    }
    assert results[0.1][:4] == [0, 1, 2, 3]
    assert all(isinstance(result, Refusal) for result in results[0.1][4:] + results[1.0])


def lines_of(palms):
    return LineBasis.fit((palm, scan_of(palm, scan).picture) for palm in palms for scan in range(3))


@pytest.mark.parametrize("enrolled", [0, 1, MIN_PALMS - 1])
def test_the_lines_abstain_while_too_few_palms_are_enrolled(enrolled):
    decision = decide(scan_of(0, 5), gallery_of(range(enrolled)), POLICY, lines=lines_of(range(enrolled)))
    assert decision.masses["lines"] == Mass()


def test_the_lines_tell_palms_apart_but_never_favour_one_over_stranger():
    lines, gallery = lines_of(range(MIN_PALMS)), gallery_of(range(MIN_PALMS + 1))
    nearness = lines.nearness(scan_of(3, 0).picture, range(MIN_PALMS + 1))
    assert max(nearness, key=nearness.get) == 3
    for palm, result in (3, 3), (MIN_PALMS, MIN_PALMS), (40, Refusal.STRANGER):
        decision = decide(scan_of(palm, 5), gallery, POLICY, lines=lines)
        assert decision.result == result
        assert max(decision.masses["lines"].palms.values()) <= decision.masses["lines"].stranger
