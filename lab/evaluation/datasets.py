"""Folders of palms, and their split into enrolment images and probes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.device.base.errors import BadInputError
from palmlock.lab.hands import in_numeric_order
from palmlock.lab.photographs import roi_from_photograph
from palmlock.pipeline.refusal import UnusableScanError
from palmlock.pipeline.roi import SIDE_PX, Roi

_PICTURE_NAME = re.compile(r"(\d+)_(\d+)\.(?:png|jpe?g|bmp|tiff?|pgm)", re.IGNORECASE)
_RANGE_NAME = re.compile(r"Sub3D_(I|II)_(\d+)_(\d+)\.dat")
_LARGEST_CROP_PX = 400
_USUAL_RELIEF_MM = 0.06
_Y, _X = np.indices((SIDE_PX, SIDE_PX))
_PLANE = np.stack([np.ones_like(_X), _X, _Y], axis=-1)


@dataclass(frozen=True)
class Sample:
    palm: str
    visit: int
    number: int
    picture_path: Path
    depth_path: Path | None = None
    mm_per_unit: float = 1.0
    """Negative if the file's depth grows away from the camera."""

    @property
    def name(self) -> str:
        return f"{self.palm}/{self.visit}_{self.number}"

    def roi(self) -> Roi | None:
        """None if no palm is found. Anything but a small square is taken for a whole hand."""
        picture = _read_picture(self.picture_path)
        if self.depth_path is None and not _is_crop(picture):
            try:
                return roi_from_photograph(self.picture_path)
            except UnusableScanError:
                return None
        picture = np.asarray(cv2.resize(picture, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA), np.uint8)
        if self.depth_path is None:
            return Roi.from_picture(picture)
        depth, valid = _read_depth(self.depth_path)
        return Roi.from_millimetres(depth * self.mm_per_unit, picture, valid)


@dataclass(frozen=True)
class Split:
    """A list of samples for each palm."""

    enrolment: list[list[Sample]]
    probes: list[list[Sample]]

    @property
    def has_depth(self) -> bool:
        return self.enrolment[0][0].depth_path is not None

    @property
    def has_whole_hands(self) -> bool:
        return not self.has_depth and not _is_crop(_read_picture(self.enrolment[0][0].picture_path))


def read_palms(folder: Path) -> list[list[Sample]]:
    """Each palm's samples. Palms, visits and samples are in numeric order."""
    samples = _range_samples(folder) if (folder / "Sub3D").is_dir() else list(_picture_samples(folder))
    by_palm = defaultdict(list)
    for sample in sorted(
        samples, key=lambda s: (in_numeric_order(s.palm), s.palm, s.visit, s.number, s.picture_path)
    ):
        by_palm[sample.palm].append(sample)
    if len(by_palm) < 2:
        raise BadInputError(
            f"{folder} holds {len(by_palm)} palms, and at least 2 are needed. Name a folder of "
            "<palm>/<visit>_<sample>.png pictures, or one with Sub3D and Sub2D in the PolyU layout."
        )
    return list(by_palm.values())


def first_visit(samples: Sequence[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.visit == samples[0].visit]


def split(palms: Sequence[Sequence[Sample]], enroll: int) -> Split:
    """Probes come from the later visits, or are the remaining images of a palm that has only one visit."""
    visits = [first_visit(samples) for samples in palms]
    probes = [
        list(samples[len(first) :]) or first[enroll:] for samples, first in zip(palms, visits, strict=True)
    ]
    if not any(probes):
        raise BadInputError(
            f"No image is left to probe with after enrolling {enroll}. "
            f"The largest palm has {max(map(len, palms))} images: lower --enroll."
        )
    return Split([first[:enroll] for first in visits], probes)


def _picture_samples(folder: Path) -> Iterator[Sample]:
    for path in folder.glob("[!.]*/*"):
        if name := _PICTURE_NAME.fullmatch(path.name):
            yield Sample(path.parent.name, int(name[1]), int(name[2]), path)


def _range_samples(folder: Path) -> list[Sample]:
    samples = [
        Sample(name[2], len(name[1]), int(name[3]), folder / "Sub2D" / f"Sub2D{path.stem[5:]}.bmp", path)
        for path in sorted((folder / "Sub3D").iterdir())
        if (name := _RANGE_NAME.fullmatch(path.name))
    ]
    mm_per_unit = _depth_unit(samples[:: len(samples) // 30 + 1])
    return [replace(sample, mm_per_unit=mm_per_unit) for sample in samples]


def _depth_unit(samples: Sequence[Sample]) -> float:
    """The layout states neither unit nor direction. Creases are a fraction of a millimetre deep, and dark."""
    reliefs, agreement = [], 0.0
    for sample in samples:
        assert sample.depth_path is not None
        relief = _fine_part(_read_depth(sample.depth_path)[0])
        shade = _fine_part(cv2.resize(_read_picture(sample.picture_path), (SIDE_PX, SIDE_PX)))
        agreement += float(np.sign(relief * shade).mean())
        reliefs.append(float(np.median(np.abs(relief))))
    if not reliefs or (usual := np.median(reliefs)) == 0:
        return 1.0
    return math.copysign(10.0 ** round(math.log10(_USUAL_RELIEF_MM / usual)), agreement)


def _fine_part(image: NDArray[np.generic]) -> NDArray[np.float64]:
    wide = image.astype(np.float64)
    return np.asarray(cv2.GaussianBlur(wide, (0, 0), 1) - cv2.GaussianBlur(wide, (0, 0), 5), np.float64)


def _is_crop(picture: NDArray[np.uint8]) -> bool:
    return picture.shape[0] == picture.shape[1] and len(picture) <= _LARGEST_CROP_PX


def _read_picture(path: Path) -> NDArray[np.uint8]:
    picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
    if picture is None:
        raise BadInputError(f"{path} is missing or not a picture. Replace it, or take that sample out.")
    return np.asarray(picture, np.uint8)


def _read_depth(path: Path) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Relative to its own plane, as on the door."""
    if path.stat().st_size != 4 * SIDE_PX**2:
        raise BadInputError(
            f"{path} is not {SIDE_PX}x{SIDE_PX} float32. Replace it, or take that sample out."
        )
    depth = np.fromfile(path, "<f4").reshape(SIDE_PX, SIDE_PX).astype(np.float64)
    valid = np.isfinite(depth)
    plane = np.linalg.lstsq(_PLANE[valid][::7], depth[valid][::7])[0]
    return np.where(valid, depth - _PLANE @ plane, 0), valid
