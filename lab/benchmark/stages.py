"""The pipeline's stages in this process, beside plain NumPy and the `fringes` package."""

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from palmlock.device.base.sample import Sample
from palmlock.device.scanning.captures import list_frames, read_frame
from palmlock.lab.benchmark.interfaces import seconds
from palmlock.lab.benchmark.material import Recordings
from palmlock.pipeline.arrays import Grey
from palmlock.pipeline.fringes.decode import decode
from palmlock.pipeline.fringes.patterns import Fringe
from palmlock.pipeline.palm.artefacts import without_artefacts
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.hand import find_hand, place_roi
from palmlock.pipeline.palm.resample import Window, resample
from palmlock.pipeline.palm.scan import read_palm
from palmlock.pipeline.palm.survey import survey
from palmlock.pipeline.recognition.gallery import Gallery
from palmlock.pipeline.recognition.template import encode

_WIDTH_PX, _HEIGHT_PX = 1280, 1024
_PERIODS_PX = (1280.0, 160.0, 20.0)
_FRINGES = [Fringe(period_px, 90.0 * step) for period_px in _PERIODS_PX for step in range(4)]


Work = Callable[[], object]


class Laps:
    """Times several pieces of work in turn, so that a machine whose speed wanders affects them all alike."""

    def __init__(self, works: Mapping[str, Work]) -> None:
        self._works = works
        self._times_s: dict[str, list[float]] = {name: [] for name in works}

    def run(self) -> None:
        for name, work in self._works.items():
            work()  # to fill the caches
            self._times_s[name].append(seconds(work))

    def medians_ms(self) -> dict[str, float]:
        return {name: 1000 * median(times_s) for name, times_s in self._times_s.items()}


def _whole_frames() -> list[Grey]:
    rng = np.random.default_rng(0)
    angles = (
        2 * np.pi * np.arange(_WIDTH_PX) / each.period_px + np.radians(each.shift_deg) for each in _FRINGES
    )
    return [
        (128 + 90 * np.cos(angle) + rng.normal(0, 2, (_HEIGHT_PX, _WIDTH_PX))).astype(np.uint8)
        for angle in angles
    ]


def plain_decode(frames: Sequence[Grey]) -> NDArray[np.float64]:
    """The yardstick: float64 `arctan2` and temporal unwrapping, as anybody would first write them."""
    column = np.zeros(0)
    for number, period_px in enumerate(_PERIODS_PX):
        a, b, c, d = (frame.astype(np.float64) for frame in frames[4 * number : 4 * number + 4])
        wrapped = np.arctan2(d - b, a - c) % (2 * np.pi) * (period_px / (2 * np.pi))
        column = wrapped + period_px * np.round((column - wrapped) / period_px) if number else wrapped
    return column


def peer_decode_ms() -> float | None:
    """`fringes` is under the GPL, so it is only ever measured, and only if the user has installed it."""
    if importlib.util.find_spec("fringes") is None:
        return None
    import fringes

    counts = [_WIDTH_PX / period_px for period_px in _PERIODS_PX]
    peer = fringes.Fringes(X=_WIDTH_PX, Y=_HEIGHT_PX, p0=0, reverse=True)
    # Given together, these would overwrite each other.
    peer.axes, peer.K, peer.N, peer.v = 1, len(counts), 4, counts
    stack = np.stack(_whole_frames())[..., None]
    peer.decode(stack)
    return 1000 * median(seconds(lambda: peer.decode(stack)) for _ in range(3))


def decoders() -> dict[str, Work]:
    frames = _whole_frames()
    return {
        "plain_decode_ms": lambda: plain_decode(frames),
        "decode_ms": lambda: decode(frames, _FRINGES, _WIDTH_PX),
    }


def stages(recordings: Recordings, palms: int, fillers: Sequence[Sequence[Sample]]) -> dict[str, Work]:
    model = recordings.model
    whole = [np.asarray(read_frame(path), np.uint8) for path in list_frames(Path(recordings.genuine[0]))[0]]
    frames = ScanFrames.of(whole)
    seen = survey(frames, model.fringes, model.geometry)
    hand, roi = find_hand(seen, model.far_mm), read_palm(frames, model).roi
    if hand is None or roi is None:
        raise RuntimeError(f"{recordings.genuine[0]} shows no palm")
    placement, _ = place_roi(seen, hand)
    patch = resample(Window.of(seen, placement))
    probe, gallery = encode(roi), Gallery()
    for palm_id, samples in zip(range(palms), cycle(fillers)):
        gallery.add(palm_id, [sample.template for sample in samples])
    return {
        "bin_on_arrival": lambda: ScanFrames.of(whole),
        "survey": lambda: survey(frames, model.fringes, model.geometry),
        "find_hand": lambda: (find_hand(seen, model.far_mm), place_roi(seen, hand)),
        "decode_window": lambda: resample(Window.of(seen, placement)),
        "remove_artefacts": lambda: without_artefacts(patch),
        "frames_to_roi": lambda: read_palm(frames, model),
        "encode": lambda: encode(roi),
        "search": lambda: gallery.search(probe),
    }
