"""The projector's tone tables, which say how much light each pixel value gives, and its crosstalk.

Both are measured on a chart of stripes: one that tests each colour, a white one and a black one.
The white stripe never changes. It keeps a projector's dynamic contrast from acting, and every picture
carries its own white and black, so drifting lamps and room light cancel.
"""

from collections.abc import Sequence

import numpy as np

from palmlock.pipeline.arrays import Floats, Grey, floats
from palmlock.pipeline.calibrating.blocks import is_lit, require_light
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.palm.scattering import Crosstalk

DRIVES = 256
"""A table has one entry for each 8-bit pixel value."""
COLOURS = ("red", "green", "blue")

CHART_GRID = (8, 96)
"""Rows and columns of the blocks. They are tall like the stripes, because noise in them biases the fit."""

MIN_CROSSTALK_DETERMINANT = 0.1
"""Below this, unmixing the colours would multiply the noise about tenfold."""

_STRIPES = 20
"""Four rounds of the five stripes, so that a camera which sees half of the picture sees each twice."""
_PEDESTAL = 0.75
"""The other two colours in a test stripe. They lift it off black, where the camera clips its own noise."""
_DRIVE_STEP = 4
"""A projector on 18 data lines has one grey level to every four pixel values."""
_MAX_JUMP = 0.15
"""Of full light, from one step to the next. A gamma of 3.5 in limited range jumps by 0.06."""
_MAX_DIP = 0.04
"""A table may fall back by this much of full light, which is far more than its noise."""
_DECIMALS = 5
_GAMMAS = np.arange(0.5, 5.0, 0.01)


def power_law(gamma: float) -> tuple[float, ...]:
    """The table of a projector whose light is its pixel value raised to `gamma`."""
    return tuple((np.linspace(0, 1, DRIVES) ** gamma).round(_DECIMALS).tolist())


def nearest_gamma(table: Sequence[float]) -> float:
    """The exponent of the power law that fits the table best, up to where the table stops rising."""
    light = np.asarray(table)
    light = light[: np.argmax(light) + 1]
    misfits = np.linspace(0, 1, len(light)) ** _GAMMAS[:, None] - light
    return round(float(_GAMMAS[np.argmin(np.sum(misfits**2, axis=1))]), 2)


def chart(width_px: int, drives: Sequence[int], top: int) -> Grey:
    """One row of the chart, which tests these red, green and blue pixel values beside a white of `top`."""
    stripes = np.zeros((5, 3), np.uint8)
    stripes[:3], stripes[3] = round(_PEDESTAL * top), top
    np.fill_diagonal(stripes[:3], drives)
    return stripes[None, np.arange(width_px) * _STRIPES // width_px % len(stripes)]


def basic_charts(width_px: int, top: int) -> list[Grey]:
    """The five patterns whose pictures a `ChartReader` is made from."""
    tested = [(0, 0, 0), (top, 0, 0), (0, top, 0), (0, 0, top)]
    return [np.zeros((1, width_px, 3), np.uint8), *(chart(width_px, drives, top) for drives in tested)]


def drives_up_to(top: int) -> list[int]:
    """The pixel values that are measured. The rest of a table is interpolated."""
    return [*range(0, top, _DRIVE_STEP), top]


class ChartReader:
    """Splits a picture of the chart into the light of its stripes. All pictures are `block_means`."""

    def __init__(self, dark: Floats, bare: Floats, alone: Sequence[Floats]) -> None:
        """`dark` has no chart, `bare` tests three zeros, and each of `alone` tests one colour at its top."""
        require_light((bare - dark).sum(axis=0))
        self._swings = floats(alone) - bare
        for colour, name in enumerate(COLOURS):
            if not is_lit(self._swings[colour, colour]):
                raise CalibrationError(
                    f"The projector gives no {name} light, which the check for fakes needs. Switch all three "
                    "of its colours on, and check its cable."
                )
        # The last two terms take up a change in the room's light or in the camera's black level.
        self._model = np.stack([*self._swings, bare - dark, dark, np.ones_like(dark)], axis=-1)

    def lights(self, picture: Floats) -> Floats:
        """The light of the tested red, green and blue, as shares of each one's top."""
        usable = np.isfinite(picture) & np.isfinite(self._model).all(axis=-1)
        shares = np.linalg.lstsq(self._model[usable], picture[usable])[0]
        return floats(shares[:3] / shares[3])

    def crosstalk(self) -> Crosstalk:
        """Rows are the camera's colours and columns the projector's.

        An LED's band is so narrow that the colour of the surface scales a whole column, and cancels.
        """
        swings = np.nan_to_num(self._swings).reshape(3, 3, -1)
        # Weighting by the lit colour picks out its stripes. Without its mean, it also ignores room light.
        weights = [swings[lit, lit] - swings[lit, lit].mean() for lit in range(3)]
        seen = np.column_stack([swings[lit] @ weights[lit] for lit in range(3)]).astype(np.float64)
        matrix = np.clip(seen / np.diag(seen), 0, 2).round(3)
        if np.linalg.det(matrix) < MIN_CROSSTALK_DETERMINANT:
            raise CalibrationError(
                "The camera cannot tell the projector's red, green and blue apart. Use a colour camera with "
                "its infrared filter, and set the projector to its standard colour mode."
            )
        first, second, third = ((red, green, blue) for red, green, blue in matrix.tolist())
        return first, second, third


def fit_table(drives: Sequence[int], light: Floats, colour: str) -> tuple[float, ...]:
    """A whole table from the light of rising pixel values. Beyond the last of them it stays at 1."""
    shares = (light.astype(np.float64) - light[0]) / (light.max() - light[0])
    above, below = np.maximum.accumulate(shares), np.minimum.accumulate(shares[::-1])[::-1]
    if not (np.max(above - below) <= _MAX_DIP and np.max(np.diff(above)) <= _MAX_JUMP):
        raise CalibrationError(
            f"The projector's {colour} light does not rise smoothly with the pixel value. Set its brightness "
            "and contrast to their defaults, switch off dynamic contrast and eco dimming, and keep the "
            "hood still."
        )
    rising = (above + below) / 2
    table = np.interp(np.arange(DRIVES), drives, (rising - rising[0]) / (rising[-1] - rising[0]))
    return tuple(table.round(_DECIMALS).tolist())
