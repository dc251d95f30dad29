"""The code of one scan: a fine code and a quality for each source, and a sketch to search by."""

from dataclasses import dataclass

import numpy as np

from palmlock.pipeline.material import MATERIAL_BYTES, Material
from palmlock.pipeline.recognition.codes import Layout, Words, line_responses, shifted_words
from palmlock.pipeline.recognition.features import picture_detail, shape_details
from palmlock.pipeline.recognition.fixed_point import Image, correlate
from palmlock.pipeline.recognition.fusion import trust_in
from palmlock.pipeline.recognition.sources import FULL_QUALITY, Source
from palmlock.pipeline.roi import Roi

CODE_VERSION = 7

LAYOUTS = {
    Source.MEAN_CURVATURE: Layout(
        blocks=7, reach=9, stiffness=4, wavelength=7.2, width=2.0, length=3.9, radius=7
    ),
    Source.GAUSSIAN_CURVATURE: Layout(
        blocks=7, reach=7, stiffness=4, wavelength=7.2, width=2.0, length=3.9, radius=7
    ),
    # The picture's lines are so fine that one bit for each sample would leave much of them unread.
    Source.TEXTURE: Layout(
        blocks=7, reach=9, stiffness=4, wavelength=5.2, width=1.25, length=3.0, radius=6, planes=2
    ),
}
SKETCH_LAYOUT = Layout(blocks=3, reach=4, stiffness=3, wavelength=4.6, width=1.2, length=1.9, radius=4)

RECORD = np.dtype(
    [
        ("version", "u1"),
        ("qualities", "u1", len(Source)),
        ("ripple_percent", "u1", len(Source)),
        ("padding", "u1"),
        ("material", f"V{MATERIAL_BYTES}"),
        ("sketch", "<u8", (3, 3)),
        *(
            (source.name, "<u8", (layout.planes, layout.blocks, layout.blocks))
            for source, layout in LAYOUTS.items()
        ),
    ]
)
"""The stored form."""

_HALVING = (1, 4, 6, 4, 1)


@dataclass(frozen=True)
class Template:
    """A scan's codes at every shift, as a probe needs them. Only the unshifted ones are stored."""

    record: np.void
    codes: tuple[Words, ...]
    sketch: Words

    @property
    def qualities(self) -> list[int]:
        return [int(quality) for quality in self.record["qualities"]]

    @property
    def is_featureless(self) -> bool:
        return not self.qualities[Source.TEXTURE]

    def to_bytes(self) -> bytes:
        return self.record.tobytes()


def read_record(stored: bytes) -> np.void:
    if len(stored) != RECORD.itemsize or stored[0] != CODE_VERSION:
        raise ValueError(f"not a template of code version {CODE_VERSION}")
    record: np.void = np.frombuffer(stored, RECORD)[0]
    return record


def material_of(stored: bytes) -> Material | None:
    """None if the scan was taken without colour."""
    return Material.from_bytes(read_record(stored)["material"].tobytes())


def encode(roi: Roi) -> Template:
    (mean, gaussian), picture = shape_details(roi), picture_detail(roi)
    # Noise bends the second source's own spectrum, so it takes the quality of the depth from the first.
    qualities = mean.quality, mean.quality, picture.quality
    ripple = [min(detail.ripple_percent, 255) for detail in (mean, mean, picture)]
    images = mean.image, gaussian.image, picture.image
    codes = tuple(_code(images[source], layout) for source, layout in LAYOUTS.items())
    # A crease is both a dip and a dark line, so one sketch serves whichever of the two is clearer.
    shape_trust, _, picture_trust = trust_in(qualities).tolist()
    blend = (mean.image * shape_trust + picture.image * picture_trust) // FULL_QUALITY
    sketch = _code(correlate(blend, _HALVING, _HALVING, stride=2) >> 8, SKETCH_LAYOUT)[0]
    material = roi.material.to_bytes() if roi.material else bytes(MATERIAL_BYTES)
    fields = (CODE_VERSION, qualities, ripple, 0, material, *map(_unshifted, (sketch, *codes)))
    return Template(np.array([fields], RECORD)[0], codes, sketch)


def _code(image: Image, layout: Layout) -> Words:
    return shifted_words(line_responses(image, layout) > 0, layout)


def _unshifted(words: Words) -> Words:
    reach = words.shape[-1] // 2
    return np.asarray(words[..., reach, reach])
