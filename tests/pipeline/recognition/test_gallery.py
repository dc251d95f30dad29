import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palmlock.pipeline.policy import Policy
from palmlock.pipeline.recognition.decision import decide
from palmlock.pipeline.recognition.gallery import Gallery
from palmlock.pipeline.recognition.template import RECORD, encode
from palmlock.pipeline.refusal import Refusal
from tests.support.palms import gallery_of, scan_of, stored


def crowd(palms):
    """Templates whose words are those of real ones, shuffled among the blocks."""
    rng = np.random.default_rng(0)
    real = np.frombuffer(b"".join(stored(palm, scan) for palm in range(10, 20) for scan in range(3)), RECORD)
    for _ in range(palms // 100):
        records = real[rng.integers(0, len(real), 400)]
        for name in "sketch", "MEAN_CURVATURE", "GAUSSIAN_CURVATURE", "TEXTURE":
            records[name] = rng.choice(real[name].ravel(), records[name].shape)
        yield from ([record.tobytes() for record in four] for four in records.reshape(100, 4))


def test_among_10000_palms_the_right_one_is_found_and_memory_holds_only_sketches():
    store = {}
    for index, templates in enumerate(crowd(10_000)):
        store[2**47 + index] = templates
        if index % 4900 == 0:
            store[index // 4900] = [stored(index // 4900, scan) for scan in range(3)]
    gallery = Gallery(store.__getitem__)
    tracemalloc.start()
    for palm, templates in store.items():
        gallery.add(palm, templates)
    # NumPy reports each resize twice for an instant, so the next test takes the peak from the kernel.
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 3_500_000
    assert [decide(scan_of(palm, 5), gallery, Policy()).result for palm in range(4)] == [
        0,
        1,
        2,
        Refusal.STRANGER,
    ]


LOADING = """
import re, sys
from pathlib import Path
from palmlock.pipeline.recognition.gallery import Gallery

def status_bytes(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

templates, gallery = [sys.stdin.buffer.read()] * 4, Gallery(lambda palm: [])
gallery.add(0, templates)
before = status_bytes("VmRSS")
for palm in range(1, 10_000):
    gallery.add(palm, templates)
print(status_bytes("VmHWM") - before)
"""


def test_the_sketches_of_10000_palms_are_never_in_memory_twice():
    done = subprocess.run(
        [sys.executable, "-c", LOADING], input=stored(0, 0), capture_output=True, check=True
    )
    assert 2_500_000 < int(done.stdout) < 3_500_000


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=12))
def test_any_history_of_adding_and_removing_leaves_each_template_with_its_owner(steps):
    gallery, expected = Gallery(), {}
    for palm, scans in steps:
        if scans:
            gallery.add(palm, [stored(palm, scan) for scan in range(scans)])
            expected[palm] = scans
        else:
            gallery.remove(palm)
            expected.pop(palm, None)
    assert gallery.template_count == sum(expected.values())
    for palm in range(4):
        matches = gallery.search(encode(scan_of(palm, 5)))
        assert matches.palms[matches.scores.fused() > 3000].tolist() == [palm] * expected.get(palm, 0)


@pytest.mark.parametrize("count", [0, 9])
def test_a_palm_has_one_to_eight_templates(count):
    with pytest.raises(ValueError, match="1 to 8"):
        Gallery().add(1, [stored(0, 0)] * count)


def test_an_unfit_template_leaves_the_palm_as_it_was():
    gallery = gallery_of([0])
    with pytest.raises(ValueError, match="code version"):
        gallery.add(0, [stored(0, 0), b"junk"])
    assert decide(scan_of(0, 5), gallery, Policy()).result == 0


def test_a_palm_whose_templates_cannot_be_fetched_is_not_recognised_and_the_others_are():
    store = {palm: [stored(palm, scan) for scan in range(3)] for palm in range(3)}
    gallery = Gallery(lambda palm: store.get(palm, ()))
    for palm, templates in store.items():
        gallery.add(palm, templates)
    del store[1]
    assert [decide(scan_of(palm, 5), gallery, Policy()).result for palm in range(3)] == [
        0,
        Refusal.STRANGER,
        2,
    ]


def test_a_stored_roi_finds_its_palm_from_other_scans():
    gallery = gallery_of(range(10))
    assert [gallery.owner_of(scan_of(palm, 4), Policy()) for palm in (2, 7, 11, 12)] == [2, 7, None, None]
    assert Gallery().owner_of(scan_of(0, 0), Policy()) is None
