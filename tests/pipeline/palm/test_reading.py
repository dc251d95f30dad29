"""From the simulated rig's frames to the ROI."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from palmlock.device.scanning.recogniser import Recogniser
from palmlock.device.scanning.tries import attempt
from palmlock.hal.mock.builds import HDMI
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.subject import Motion
from palmlock.lab.mock_scanner import MockScanner
from palmlock.pipeline.palm import artefacts
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.hand import find_hand, place_roi
from palmlock.pipeline.palm.resample import Window, resample
from palmlock.pipeline.palm.scan import depth_noise_mm, read_palm
from palmlock.pipeline.palm.stacking import stacked
from palmlock.pipeline.palm.survey import survey
from palmlock.pipeline.policy import Policy
from palmlock.pipeline.refusal import Refusal
from tests.support.subjects import mock_scanner, still, subject


@pytest.fixture
def scanner():
    """One for each test, so that its noise does not depend on which tests ran before."""
    return whole_frames()


def whole_frames(**settings):
    scanner = mock_scanner(**settings)
    scanner.head.keep_whole_frames = True
    return scanner


def enrolled(scanner, conditions=(), scans=4):
    recogniser = Recogniser(Policy())
    rois = [
        scanner.scan(subject(conditions=conditions, seed=100 + seed)).reading.roi for seed in range(scans)
    ]
    recogniser.add(7, [recogniser.encode_stored(roi.to_bytes()) for roi in rois])
    return recogniser


@pytest.fixture(scope="module")
def recogniser():
    return enrolled(mock_scanner())


def patches(scanner, *bursts):
    """All on the first one's grid."""
    model = scanner.head.model
    seen = survey(ScanFrames.of(bursts[0].planes), model.fringes, model.geometry)
    placement, _ = place_roi(seen, find_hand(seen, model.far_mm))
    surveys = (survey(ScanFrames.of(burst.planes), model.fringes, model.geometry) for burst in bursts)
    return [resample(Window.of(each, placement)) for each in surveys]


@pytest.mark.parametrize("camera_px", [(1280, 1024), (728, 544)])
def test_even_the_best_lit_palm_has_the_depth_noise_of_a_real_scanner(camera_px):
    scanner = whole_frames(camera_px=camera_px, ambient=0)
    hand = still(subject(position_mm=(25, 0, 375), tilt_deg=(0, 0)))
    scan = scanner.scan(hand)
    first, second = patches(scanner, scan.burst, scanner.head.scan().burst)
    noise_mm = (first.height_mm - second.height_mm)[first.valid & second.valid].std() / np.sqrt(2)
    assert noise_mm >= 0.05
    assert scan.reading.measures["noise_mm"] == pytest.approx(noise_mm, rel=0.2)


@pytest.mark.parametrize(
    "pose",
    [
        {"position_mm": (20, 0, 350)},
        {"position_mm": (20, 0, 450)},
        {"tilt_deg": (25, 0)},
        {"tilt_deg": (0, -25)},
        {"turn_deg": 170, "position_mm": (-20, 0, 410)},
        {"turn_deg": 80, "position_mm": (0, 20, 430)},
    ],
    ids=str,
)
def test_distance_tilt_and_rotation_drop_out(scanner, recogniser, pose):
    assert attempt(scanner.head, scanner.scan(subject(**pose)), recogniser.decide).result == 7


@pytest.mark.parametrize(
    "conditions",
    [
        ("drift", "tilt"),
        ("sleeve", "rings", "plaster", "dirt", "sweat"),
        ("wet",),
        ("closed",),
        ("curled",),
        ("missing-finger",),
    ],
    ids=str,
)
def test_the_owner_is_recognised_in_hard_conditions_and_a_stranger_is_not(scanner, recogniser, conditions):
    owner, stranger = (scanner.scan(subject(number, conditions=conditions)).reading for number in (2, 4))
    assert recogniser.decide(owner.roi, owner.refusal).result == 7
    assert isinstance(recogniser.decide(stranger.roi, stranger.refusal).result, Refusal)


@pytest.mark.parametrize("trait", ["small-hand", "large-hand", "missing-finger", "dark-skin"])
def test_a_hand_of_any_kind_is_enrolled_as_it_is_and_opens(scanner, trait):
    later = scanner.scan(subject(conditions=(trait, "relaxed")))
    assert attempt(scanner.head, later, enrolled(mock_scanner(), (trait,), scans=2).decide).result == 7


def test_a_sleeve_that_is_wider_than_the_palm_is_not_taken_for_it(scanner):
    recogniser = enrolled(mock_scanner(), ("small-hand",), scans=2)
    for seed in range(4):
        reading = scanner.scan(subject(conditions=("small-hand", "sleeve"), seed=seed)).reading
        assert reading.refusal is None
        assert recogniser.decide(reading.roi, None).candidate == 7


def test_samples_that_a_glint_clipped_are_restored(scanner):
    frames = scanner.scan(still(subject())).burst.planes
    (true,) = patches(scanner, SimpleNamespace(planes=frames))
    gain = 260 / np.quantile(np.max([frame[1, 230:310, 380:460] for frame in frames[:4]], axis=0), 0.7)
    clipped = [
        cv2.multiply(frame.reshape(-1, frame.shape[-1]), gain).reshape(frame.shape) for frame in frames
    ]
    _, bright = patches(scanner, SimpleNamespace(planes=frames), SimpleNamespace(planes=clipped))
    overexposed = gain * (true.mean + np.exp(true.log_amplitude)) > 265
    assert (overexposed & bright.valid).sum() > 0.5 * overexposed.sum() > 200
    assert np.std((bright.height_mm - true.height_mm)[overexposed & bright.valid]) < 0.1


def test_a_rescan_is_averaged_with_the_same_palm_and_never_with_another(scanner):
    first, second = scanner.scan(subject()).reading.roi, scanner.head.scan().reading.roi
    quieter = stacked(first, 1, second)
    assert depth_noise_mm(quieter.depth / 1000, quieter.valid) < 0.75 * depth_noise_mm(
        second.depth / 1000, second.valid
    )
    assert np.array_equal(quieter.picture, second.picture)
    assert stacked(first, 1, scanner.scan(subject(4)).reading.roi) is None


@pytest.mark.parametrize(
    ("make", "refusal"),
    [
        (lambda: subject(position_mm=(10, 0, 320)), Refusal.TOO_NEAR),
        (lambda: subject(position_mm=(10, 0, 480)), Refusal.TOO_FAR),
        (lambda: subject(position_mm=(-90, 0, 400)), Refusal.OFF_CENTRE),
        (lambda: subject(position_mm=(0, 65, 400)), Refusal.OFF_CENTRE),
        (lambda: subject(tilt_deg=(46, 0)), Refusal.TILTED),
        (lambda: subject(conditions=["thumb-across"]), Refusal.COVERED),
        (lambda: subject(conditions=["fist"]), Refusal.COVERED),
        (lambda: subject(conditions=["back"]), Refusal.BACK_OF_HAND),
        (lambda: subject(tilt_deg=(80, 0)), Refusal.NO_PALM),
        (lambda: replace(subject(), motion=Motion(np.array([0, 0, 90.0]))), Refusal.MOVED),
        (lambda: replace(subject(), motion=Motion(np.array([0, 90.0, 0]))), Refusal.MOVED),
    ],
)
def test_a_scan_that_cannot_be_judged_says_what_to_do(scanner, make, refusal):
    reading = scanner.scan(make()).reading
    assert (reading.occupied, reading.refusal, reading.roi) == (True, refusal, None)


def test_sunlight_and_darkness_are_refused(scanner):
    assert mock_scanner(ambient=6).scan(subject()).reading.refusal is Refusal.TOO_BRIGHT
    frames = scanner.scan(subject()).burst.planes
    dim = ScanFrames.of([frame // 8 for frame in frames])
    assert read_palm(dim, scanner.head.model).refusal is Refusal.TOO_DARK
    for level in (0, 255):
        plain = ScanFrames.of([np.full_like(frame, level) for frame in frames])
        assert read_palm(plain, scanner.head.model).roi is None


def test_an_empty_hood_in_a_bright_room_is_empty():
    assert not MockScanner(RigSettings.of(HDMI, ambient=1.2)).head.scan().reading.occupied


def test_a_glove_is_featureless(scanner):
    reading = scanner.scan(subject(kind="glove")).reading
    assert Recogniser(Policy()).decide(reading.roi, reading.refusal).result is Refusal.FEATURELESS


@pytest.mark.parametrize("pose", [0, 17])
@pytest.mark.parametrize("index", range(1, 10))
def test_a_frame_that_saw_two_patterns_is_never_decoded_as_good(scanner, index, pose):
    frames = scanner.scan(still(subject(seed=pose))).burst.planes
    frames[index] = np.rint(0.6 * frames[index] + 0.4 * frames[index - 1]).astype(np.uint8)
    reading = read_palm(ScanFrames.of(frames), scanner.head.model)
    assert (reading.occupied, reading.roi) == (True, None)
    assert reading.refusal in (Refusal.MIXED_FRAME, Refusal.MOVED)


@pytest.mark.parametrize("kind", ["flat", "bent", "crumpled", "cut-out", "screen", "embossed"])
def test_a_print_of_an_enrolled_palm_is_noticed_and_refused_before_any_matching(scanner, kind):
    reading = scanner.scan(subject(kind=kind)).reading
    assert reading.occupied
    # A whole sheet has no palm's outline, so it may get advice instead.
    assert reading.refusal is Refusal.NOT_SKIN if reading.roi else reading.refusal


def test_flat_prints_pass_on_shape_only_once_the_print_defence_is_removed(monkeypatch):
    def passes():
        scanner = mock_scanner(lens_blur_mm=0.5, noise=0.4)
        recogniser = enrolled(scanner)
        rois = [
            scanner.scan(subject(kind="cut-out", seed=seed, print_contrast=1.5)).reading.roi
            for seed in range(4)
        ]
        assert all(rois)
        return sum(recogniser.decide(roi, None).margins["shape"] > 0 for roi in rois)

    assert passes() == 0
    monkeypatch.setattr(artefacts, "print_terms", lambda *_: [])
    assert passes() > 0


def test_ripple_from_a_wrong_gamma_and_drift_is_removed():
    scanner = whole_frames(gamma=2.5, noise=0.2)
    hand = replace(subject(kind="glove"), motion=Motion(np.array([0, 0, 5.0]), np.array([0, 0, 0.15])))
    (patch,) = patches(scanner, scanner.scan(hand).burst)

    def ripple_mm(height_mm):
        relief = (height_mm - cv2.GaussianBlur(height_mm, (0, 0), 4))[8:-8, 8:-8]
        return abs(np.mean(relief * np.exp(4j * np.pi * patch.turns[8:-8, 8:-8]))) * 2

    assert ripple_mm(patch.height_mm) > 0.01
    assert ripple_mm(artefacts.without_artefacts(patch)) < 0.002
