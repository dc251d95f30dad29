"""The hands that the demo and the fakes study present: photographs, or numbers for generated ones."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from palmlock.device.base.errors import BadInputError
from palmlock.hal.mock.portrait import PhotographError, read_portrait

_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp"}
_FIXED_CAMERA_SPREAD = 0.03
_MOST_RESIZING = 0.1


def in_numeric_order(name: object) -> list[tuple[str, int]]:
    """A key for sorting that puts 2 before 10."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(name))]


def photographed_hands(folder: Path) -> dict[str, list[str]]:
    """Each subfolder is one hand, with its photographs in numeric order."""
    hands = {}
    for hand in sorted(folder.resolve().glob("[!._]*/"), key=in_numeric_order):
        pictures = [path for path in hand.glob("[!.]*") if path.suffix.lower() in _PICTURE_SUFFIXES]
        if pictures:
            hands[hand.name] = [str(path) for path in sorted(pictures, key=in_numeric_order)]
    if len(hands) < 2:
        raise BadInputError(
            f"{folder} holds fewer than two hands. Lay photographs out as <hand>/<visit>_<sample>.jpg."
        )
    return hands


def relative_size(photograph: str, earlier: Sequence[str]) -> float:
    """The size at which to present a photograph, so that its hand is as large as in the earlier ones.

    Each photograph is scaled by its palm's outline, which a moved thumb changes by several percent. Where the
    earlier outlines agree, the camera was fixed, and its scale is the better measure.
    """
    try:
        radius_px, *earlier_px = (
            read_portrait(Path(path)).photographed_radius_px for path in (photograph, *earlier)
        )
    except PhotographError:
        # Presenting it will report the error.
        return 1.0
    size = radius_px / median(earlier_px)
    was_fixed = len(earlier) > 1 and max(earlier_px) / min(earlier_px) < 1 + _FIXED_CAMERA_SPREAD
    return size if was_fixed and abs(size - 1) < _MOST_RESIZING else 1.0
