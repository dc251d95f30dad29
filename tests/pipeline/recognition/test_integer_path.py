import hashlib
import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage

from palmlock.pipeline.recognition import alignment, curvature, features, spectrum
from palmlock.pipeline.recognition.codes import TAP_SCALE, line_responses
from palmlock.pipeline.recognition.fixed_point import box_sum, correlate
from palmlock.pipeline.recognition.fusion import Scores, weights_of
from palmlock.pipeline.recognition.matching import compare
from palmlock.pipeline.recognition.sources import SIGMA, Source
from palmlock.pipeline.recognition.template import (
    CODE_VERSION,
    LAYOUTS,
    RECORD,
    SKETCH_LAYOUT,
    encode,
    read_record,
)
from palmlock.pipeline.roi import Roi
from tests.support import float_reference
from tests.support.palms import SHAPE, WHOLE, X, Y, layers, roi_of, scan_of, stored

ALL_LAYOUTS = [*LAYOUTS.values(), SKETCH_LAYOUT]


@st.composite
def extreme_masks(draw):
    """Stripes, chequers and noise, which drive filters to their largest answers."""
    down, across, period = draw(st.integers(0, 3)), draw(st.integers(0, 3)), draw(st.integers(1, 40))
    noise = np.random.default_rng(draw(st.integers(0, 99))).random(SHAPE) < draw(
        st.sampled_from([0, 0.02, 0.5])
    )
    return ((down * Y + across * X) // period % 2 == 0) ^ noise


def full_swing(mask):
    return np.where(mask, 32767, -32768).astype(np.int16)


def agreement_with_float64(roi):
    details = *features.shape_details(roi), features.picture_detail(roi)
    record = encode(roi).record
    for source, (image, known) in zip(Source, float_reference.images(roi), strict=True):
        octets = record[source.name][..., None].view(np.uint8)
        bits = np.unpackbits(octets, axis=-1, bitorder="little").reshape(-1, 7, 7, 8, 8).swapaxes(2, 3)
        # The filler is arbitrary noise, so it is borrowed.
        expected = float_reference.stored_bits(np.where(known, image, details[source].image), LAYOUTS[source])
        yield np.mean(bits.reshape(expected.shape) == expected)


def test_codes_agree_with_float64_on_made_up_palms():
    assert min(np.mean([list(agreement_with_float64(scan_of(palm, 0))) for palm in range(5)], axis=0)) > 0.99


def test_codes_agree_with_float64_on_real_pictures(shared):
    paths = sorted(shared("data/tongji-roi").glob("*/1_01.png"))[:20]
    rois = [roi_of(layers(0, 0)[0], cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) for path in paths]
    assert np.mean([list(agreement_with_float64(roi))[2] for roi in rois]) > 0.99


def test_the_same_roi_always_gives_the_same_code_and_scores():
    """If this fails, stored templates no longer match: raise CODE_VERSION along with the digest."""

    def grain(seed):
        return np.frombuffer(hashlib.shake_128(bytes([seed])).digest(X.size), np.uint8).reshape(SHAPE)

    def roi(shift):
        relief = np.roll(box_sum(box_sum(grain(9), 2), 1) // 60, shift, axis=1)
        depth, picture = 3 * relief + grain(shift) // 2, relief // 6 + grain(shift + 1) // 64 + 40
        return Roi(depth.astype(np.int16), picture.astype(np.uint8), (X - 40) ** 2 + (Y - 70) ** 2 > 150)

    template = encode(roi(0)).to_bytes()
    scores = compare(encode(roi(3)), np.frombuffer(template, RECORD))
    found = (
        CODE_VERSION,
        hashlib.sha256(template).hexdigest()[:16],
        scores.by_source.ravel().tolist(),
        scores.fused().tolist(),
    )
    assert found == (7, "dd294fb437368ea3", [10784, 10001, 20038], [17291])


def test_no_table_entry_is_near_enough_to_a_tie_for_another_machine_to_round_it_otherwise():
    tables = [TAP_SCALE * layout.filters() for layout in ALL_LAYOUTS]
    tables += [spectrum.COSINES * 2**spectrum.BASIS_BITS, 1024 * np.log(np.arange(256) + 8.0)]
    assert min(abs(table % 1 - 0.5).min() for table in tables) > 1e-6


def test_no_filter_can_overflow_32_bits():
    stencil = curvature.DOOR_STENCIL
    gain = max(sum(map(abs, taps)) for taps in (stencil.level, stencil.first, stencil.second))
    assert gain**2 * 2**15 <= 2**31
    assert sum(features._BLUR) ** 2 * int(features._LOG.max()) < 2**31
    for layout in ALL_LAYOUTS:
        assert abs(layout.taps).sum(axis=(1, 2)).max() * 4 * spectrum.MAX_OUTPUT < 2**31
    assert spectrum.SIDE * max(spectrum.MAX_INPUT, spectrum.MAX_COEFFICIENT) << spectrum.BASIS_BITS < 2**30


@given(extreme_masks())
def test_the_widest_depth_does_not_wrap_round(mask):
    depth, stencil = full_swing(mask), curvature.DOOR_STENCIL
    for down, across in itertools.permutations((stencil.level, stencil.first, stencil.second), 2):
        exact = cv2.sepFilter2D(
            depth.astype(float), -1, np.array(across, float), np.array(down, float), borderType=0
        )
        assert (correlate(depth.astype(np.int32), down, across) == exact).all()
    mean, gaussian = curvature.curvatures(depth)
    assert abs(mean).max() <= 8 << curvature.MEAN_BITS
    assert abs(gaussian).max() <= 32 << curvature.GAUSSIAN_BITS


@given(extreme_masks())
def test_the_largest_image_passes_the_transform_and_the_filters_exactly(mask):
    image = np.where(mask[:64, :64], 1, -1).astype(np.int32)
    found = spectrum._transform(image * spectrum.MAX_COEFFICIENT, spectrum._FORWARD)
    assert abs(found - fft.dctn(image * spectrum.MAX_COEFFICIENT, norm="ortho")).max() < 64
    loudest = image * spectrum.MAX_OUTPUT
    for layout in ALL_LAYOUTS:
        exact = [ndimage.correlate(loudest.astype(np.int64), taps, mode="constant") for taps in layout.taps]
        assert (line_responses(loudest, layout) == 4 * np.array(exact)).all()


@settings(max_examples=25)
@given(
    extreme_masks(), extreme_masks(), st.one_of(st.just(WHOLE), extreme_masks()), st.sampled_from([1, 250])
)
def test_any_roi_gets_a_template_that_matches_no_palm(depth, picture, valid, swing):
    with np.errstate(all="raise"):
        template = encode(Roi(full_swing(depth), (picture * swing + 3).astype(np.uint8), valid))
        assert compare(template, np.frombuffer(stored(0, 0), RECORD)).fused().max() < 5 * SIGMA


def slow_chain(links, penalty):
    """The best path through a few links, by trying every step."""
    middle, side = len(links) // 2, links.shape[1]
    total = links[middle].astype(int)
    for arm in links[:middle], links[:middle:-1]:
        carried = np.zeros((side, side), int)
        for link in arm:
            padded = np.pad(carried + link, 1, constant_values=10**6)
            steps = [
                padded[y : y + side, x : x + side] + penalty * (abs(y - 1) + abs(x - 1))
                for y, x in np.ndindex(3, 3)
            ]
            carried = np.min(steps, axis=0)
        total += carried
    return total


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.sampled_from([(1, 3, 3), (1, 7, 7), (2, 7, 7)]),
    st.integers(1, 4),
    st.booleans(),
    st.sampled_from([1, 2, 30]),
)
def test_alignment_in_8_and_16_bits_equals_unbounded_arithmetic(seed, shape, stiffness, opposite, templates):
    rng = np.random.default_rng(seed)
    *others, words = rng.integers(0, 2**64, (templates, *shape), np.uint64)
    probe = rng.integers(0, 2**64, (*shape, 5, 5), np.uint64)
    if opposite:
        probe[:] = ~words[..., None, None]
    costs = np.bitwise_count(probe ^ words[..., None, None]).sum(axis=0, dtype=int).clip(max=80)
    expected = sum(
        slow_chain(
            np.array([slow_chain(row, stiffness) for row in grid.swapaxes(0, 1)]), stiffness * 3 // 2
        ).min()
        for grid in (costs, costs.swapaxes(0, 1))
    )
    assert alignment.elastic_distance(probe, np.array([*others, words]), stiffness)[-1] == expected


qualities = st.lists(st.integers(0, 255), min_size=3, max_size=3)


@given(qualities, qualities, st.integers(0, 130 * SIGMA))
def test_fusing_never_makes_more_of_equal_scores_than_independent_sources_could(probe, held, score):
    scores = Scores(np.full((3, 1), score), weights_of(probe, [held]))
    assert 0 <= scores.fused()[0] <= 3**0.5 * score


def test_a_speck_in_the_depth_is_left_out():
    depth, light = layers(0, 0)
    pit = np.exp(-((X - 64) ** 2 + (Y - 64) ** 2) / 6)
    assert all(
        abs(detail.image[31:34, 31:34]).max() <= 160
        for detail in features.shape_details(roi_of(depth - pit, light))
    )


@pytest.mark.parametrize("shading", [0.45, 1.6], ids=["dirt", "glints"])
def test_the_lines_beneath_blots_still_count(shading):
    """Blots cover a fifth of the palm, and with their edges left out, most of the score would go."""
    depth, light = layers(0, 1)
    hills = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), 3)
    blots = ndimage.gaussian_filter((hills > np.quantile(hills, 0.8)).astype(float), 0.7)
    clean, blotted = (
        compare(encode(roi_of(depth, each)), np.frombuffer(stored(0, 0), RECORD)).by_source[2, 0]
        for each in (light, light * shading**blots)
    )
    assert blotted > 0.65 * clean


def test_a_template_is_small_and_survives_storage():
    assert len(stored(0, 0)) <= 2048
    assert read_record(stored(0, 0)).tobytes() == stored(0, 0)


@pytest.mark.parametrize(
    "spoil", [lambda b: bytes([CODE_VERSION + 1]) + b[1:], lambda b: b[:-1], lambda b: b""]
)
def test_another_version_or_length_is_refused(spoil):
    with pytest.raises(ValueError, match="code version"):
        read_record(spoil(stored(0, 0)))
