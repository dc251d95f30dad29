"""The material as the scanner measures it, and each defence against fakes with and without it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from palmlock.device.scanning.recogniser import Recogniser
from palmlock.hal.mock.materials import PAPER_SCATTERING_PER_MM, Skin, painted, tinted
from palmlock.hal.mock.subject import Motion
from palmlock.pipeline import material
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.scan import read_palm
from palmlock.pipeline.policy import Policy
from palmlock.pipeline.recognition import masses
from palmlock.pipeline.refusal import Refusal
from tests.support.subjects import mock_scanner, still, subject

SKIN = Skin(melanin=0.2, blood=0.008, scattering_per_mm=2.0)
PAPER = tinted(SKIN.material.colour, PAPER_SCATTERING_PER_MM)
PALM = 7


def made_of(stuff, seed=0, roughness=0.35, **pose):
    hand = still(subject(seed=seed, **pose))
    return replace(hand, surface=replace(hand.surface, material=stuff, roughness=roughness))


def scanned(held, **settings):
    """The frames, and the model to read them with."""
    scanner = mock_scanner(**settings)
    scanner.head.keep_whole_frames = True
    return ScanFrames.of(scanner.scan(held).burst.planes), scanner.head.model


@cache
def enrolment():
    return [read_palm(*scanned(made_of(SKIN.material, seed))).roi for seed in (100, 101, 102)]


def result_of(scan, *, with_material=True):
    recogniser = Recogniser(Policy())
    rois = [roi if with_material else replace(roi, material=None) for roi in enrolment()]
    recogniser.add(PALM, [recogniser.encode_stored(roi.to_bytes()) for roi in rois])
    reading = read_palm(*scan)
    return recogniser.decide(reading.roi, reading.refusal).result


@pytest.mark.parametrize("stuff", [Skin(0.05, 0.005, 1.0).material, Skin(0.5, 0.012, 3.2).material, PAPER])
def test_the_contrasts_are_those_of_the_material(stuff):
    measured = read_palm(*scanned(made_of(stuff))).roi.material.contrast
    assert measured == pytest.approx(stuff.reflectance(1 / 6) / stuff.reflectance(0), abs=0.08)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        ({"tilt_deg": (25, 0)}, {}),
        ({"tilt_deg": (-25, 0)}, {}),
        ({"tilt_deg": (0, 25)}, {}),
        ({"roughness": 0.11}, {}),
        ({"roughness": 0.6}, {}),
        ({}, {"ambient": 0.5}),
    ],
    ids=str,
)
def test_tilt_sheen_and_room_light_leave_the_material_as_enrolled(change, settings):
    reading = read_palm(*scanned(made_of(SKIN.material, **change), **settings))
    assert reading.roi.material.deviation_from([roi.material for roi in enrolment()]) < 2.5


def test_a_calibration_without_crosstalk_reads_a_palm_enrolled_with_it():
    frames, model = scanned(made_of(SKIN.on_a_day(0.5, 1.08).material))
    assert result_of((frames, replace(model, crosstalk=None))) == PALM


def test_motion_in_depth_does_not_flatten_paper():
    sheet = made_of(PAPER)
    at_rest, moving = (
        read_palm(*scanned(replace(sheet, motion=Motion(np.array([0, 0, speed]))))).roi.material
        for speed in (0.0, 15.0)
    )
    assert moving.contrast[:2] == pytest.approx(at_rest.contrast[:2], abs=0.03)


def test_only_the_general_bound_keeps_a_paper_cast_from_a_palm_without_a_material(monkeypatch):
    scan = scanned(made_of(PAPER))
    assert result_of(scan, with_material=False) is Refusal.NOT_SKIN
    monkeypatch.setattr(material.Material, "could_be_skin", True)
    assert result_of(scan, with_material=False) == PALM
    assert result_of(scan) is Refusal.COPY


def test_only_the_ratio_of_the_colours_keeps_blurred_paper_from_passing_as_skin(monkeypatch):
    scan = scanned(made_of(PAPER), defocus_mm=0.9)
    assert read_palm(*scan).refusal is Refusal.NOT_SKIN
    monkeypatch.setattr(material, "MAX_RED_RATIO", 1.1)
    assert read_palm(*scan).refusal is None


@pytest.mark.parametrize("stuff", [painted(SKIN.material.colour, 3.0), tinted(SKIN.material.colour, 0.9)])
def test_only_the_palms_own_material_keeps_out_a_translucent_cast(stuff, monkeypatch):
    scan = scanned(made_of(stuff))
    assert result_of(scan) is Refusal.COPY
    assert result_of(scan, with_material=False) == PALM
    monkeypatch.setattr(masses, "MAX_DEVIATION", 30.0)
    assert result_of(scan) == PALM
