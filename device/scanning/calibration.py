"""Everything that calibration measures, and the file that holds it."""

import json
import math
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, field, structs, to_builtins
from numpy.typing import ArrayLike

from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.files import replacing
from palmlock.device.base.models import FieldError, Model, checked
from palmlock.pipeline.arrays import Grey
from palmlock.pipeline.calibrating.delay import MAX_DELAY_S
from palmlock.pipeline.calibrating.hood import GRID, Hood
from palmlock.pipeline.calibrating.limits import impossibility
from palmlock.pipeline.calibrating.period import MIN_FRINGES_ACROSS, MIN_PERIOD_PX
from palmlock.pipeline.calibrating.tone import DRIVES, MIN_CROSSTALK_DETERMINANT, nearest_gamma, power_law
from palmlock.pipeline.fringes.geometry import Geometry
from palmlock.pipeline.fringes.patterns import Fringe, scan_fringes, to_drive
from palmlock.pipeline.palm.scan import ScanModel
from palmlock.pipeline.palm.scattering import Crosstalk

FILE_NAME = "calibration.json"
MAX_FILE_BYTES = 64 * 1024


def _check_table(table: tuple[float, ...]) -> tuple[float, ...]:
    if len(table) != DRIVES or (table[0], table[-1]) != (0, 1) or any(a > b for a, b in pairwise(table)):
        raise ValueError(f"a table must hold {DRIVES} numbers that rise from 0 to 1")
    return table


def _check_crosstalk(rows: Crosstalk) -> None:
    matrix = np.array(rows)
    if (np.diag(matrix) != 1).any() or matrix.min() < 0 or matrix.max() > 2:
        raise FieldError(("crosstalk",), "the diagonal must be 1, and the other numbers from 0 to 2")
    if np.linalg.det(matrix) < MIN_CROSSTALK_DETERMINANT:
        raise FieldError(("crosstalk",), "the colours are too alike to be told apart")


Table = tuple[float, ...]
Tables = tuple[Table, Table, Table]


def gamma_tables(gamma: float) -> Tables:
    """The tables of a projector whose three colours follow one power law."""
    table = power_law(gamma)
    return table, table, table


class Response(Model):
    """How the projector and the camera answer a pattern. The defaults suit a small DLP projector."""

    delay_s: Annotated[float, Meta(ge=0, le=MAX_DELAY_S)] = 0.025
    """From a flip to its light."""
    level: Annotated[float, Meta(gt=0, le=16)] = 0.3
    """The projector's brightness times the camera's gain, for a first look at a hand."""
    paper_contrast: Annotated[float, Meta(ge=0.5, le=1.05)] = 0.84
    """What white paper keeps of the fine green fringe's contrast, relative to the next wider fringe's."""
    crosstalk: Crosstalk | None = None
    """How much each of the camera's colours (rows) sees of each of the projector's (columns).

    Both are in the order red, green, blue. It is None in a calibration that did not measure it.
    """
    tables: Tables = gamma_tables(2.2)
    """For red, green and blue: the light of each pixel value from 0 to 255, as a share of the brightest."""

    def __post_init__(self) -> None:
        self._tidy(tables=_check_table)
        if self.crosstalk:
            _check_crosstalk(self.crosstalk)

    def drive(self, light: ArrayLike) -> Grey:
        """The pixel values that give this light, whose last axis holds the shares of red, green and blue."""
        return to_drive(light, self.tables)

    @property
    def gamma(self) -> float:
        """The exponent of the power law that is nearest to the green table."""
        return nearest_gamma(self.tables[1])


class Calibration(Model, kw_only=True):
    """One scanner's whole calibration."""

    version: Literal[2] = 2
    geometry: Geometry
    period_px: Annotated[float, Meta(ge=MIN_PERIOD_PX)]
    """The fine fringe's period in projector columns, chosen for its length on the palm."""
    response: Response = Response()
    hood: Hood | None = None
    """The empty hood, which later looks are compared with. Only the guided calibration records it."""

    def __post_init__(self) -> None:
        if problem := impossibility(self.geometry):
            raise ValueError(problem)
        if self.period_px > self.geometry.projector.size_px[0] / MIN_FRINGES_ACROSS:
            raise ValueError(f"period_px must fit {MIN_FRINGES_ACROSS} times into the projector's width")
        if self.hood and len(self.hood.depth_mm) != math.prod(GRID):
            raise ValueError(f"the hood must have {math.prod(GRID)} depths")

    @property
    def fringes(self) -> tuple[Fringe, ...]:
        """The patterns of a scan."""
        return scan_fringes(self.geometry.projector.size_px[0], self.period_px)

    def scan_model(self, near_mm: float, far_mm: float) -> ScanModel:
        response = self.response
        return ScanModel(
            self.geometry, self.fringes, response.paper_contrast, near_mm, far_mm, response.crosstalk
        )

    def as_json(self) -> dict[str, Any]:
        """A fit may leave NumPy's numbers in it, which become plain ones here."""
        document: dict[str, Any] = to_builtins(self, enc_hook=float)
        return document


class _ResponseV1(Response):
    exponent: Annotated[float, Meta(ge=0.8, le=3.5)] = field(default=2.2, name="gamma")


class _CalibrationV1(Model, kw_only=True):
    """Version 1 had one gamma in place of the tables, no crosstalk, and 64 fringes across the picture."""

    version: Literal[1] = 1
    geometry: Geometry
    response: _ResponseV1 = _ResponseV1()
    hood: Hood | None = None

    def upgraded(self) -> Calibration:
        kept = structs.asdict(self.response)
        kept["tables"] = gamma_tables(kept.pop("exponent"))
        return Calibration(
            geometry=self.geometry,
            period_px=max(MIN_PERIOD_PX, self.geometry.projector.size_px[0] / 64),
            response=Response(**kept),
            hood=self.hood,
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} is given twice")
    return dict(pairs)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _parse(text: bytes) -> Calibration:
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES // 1024} KB")
    # Given bytes, `json` accepts a byte order mark and UTF-16, as editors on Windows write them.
    document = json.loads(
        text, object_pairs_hook=_without_repeats, parse_float=_finite, parse_constant=_finite
    )
    if not isinstance(document, dict):
        raise ValueError("it must be a JSON object")
    if document.get("version", 1) == 1:
        return checked(document, _CalibrationV1).upgraded()
    return checked(document, Calibration)


def load_calibration(path: Path) -> Calibration:
    with path.open("rb") as file:
        text = file.read(MAX_FILE_BYTES + 1)
    try:
        return _parse(text)
    except FieldError as error:
        problem = error.in_words()
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise PalmlockError(f"{path} is not a calibration ({problem}). Make one with `palmlock calibrate`.")


def save_calibration(path: Path, calibration: Calibration) -> None:
    text = json.dumps(calibration.as_json(), indent=2).encode()
    _parse(text)  # so that no calibration is replaced by one that would not load
    with replacing(path) as file:
        file.write(text)
