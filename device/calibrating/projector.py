"""Measures the projector's delay and colours, on whatever stands still in front of it."""

from collections.abc import Iterator, Sequence
from itertools import batched
from math import ceil

import numpy as np

from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.scanning.calibration import Tables
from palmlock.pipeline.arrays import Floats, Grey, floats
from palmlock.pipeline.calibrating.blocks import block_means
from palmlock.pipeline.calibrating.delay import MAX_DELAY_S, ChangeMeter, Timing
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.calibrating.tone import (
    CHART_GRID,
    COLOURS,
    ChartReader,
    basic_charts,
    chart,
    drives_up_to,
    fit_table,
)
from palmlock.pipeline.fringes.patterns import to_drive
from palmlock.pipeline.palm.scattering import Crosstalk

_FLIP_BOUNDS = (8, 120)
"""Enough flips to notice a delay that varies, and no more than fit in about ten seconds."""
_GOLDEN_SHARE = 0.381966
"""Frames that last this share of a refresh beyond a whole number of them sample its moments most evenly."""
_CHANGED = 0.97
_CHARTS_PER_LOAD = 10
"""No more patterns are held at once than a scan holds, because each takes a whole framebuffer."""


def _follow_flip(calibrator: Calibrator, meter: ChangeMeter, index: int, from_s: float) -> list[Floats]:
    """For each frame after `from_s`: when each cell's exposure ended, and its share of the new pattern."""
    sequencer = calibrator.sequencer
    flipped_s = sequencer.flip(index)
    samples = []
    frame = sequencer.latest
    while frame.start_s < flipped_s + MAX_DELAY_S + 2 * frame.period_s:
        frame = sequencer.capture(flipped_s + from_s)
        shares = meter.shares(frame.planes) if index else 1 - meter.shares(frame.planes)
        ends_s = frame.start_s - flipped_s + frame.exposure_s + sequencer.camera.readout_s * meter.rows
        samples.append(floats([ends_s, shares]))
        if np.quantile(shares, 0.1) > _CHANGED:
            return samples
    raise CalibrationError(
        f"The picture did not settle within {1000 * MAX_DELAY_S:.0f} ms of a change. Keep everything in the "
        "hood still, and set the projector to its game or low-latency mode."
    )


def measure_delay_s(calibrator: Calibrator) -> float:
    """Flips between two patterns until the change has been sampled at every moment of a refresh."""
    sequencer = calibrator.sequencer
    refresh_s = sequencer.projector.refresh_s
    period_s = (ceil(sequencer.latest.period_s / refresh_s - _GOLDEN_SHARE) + _GOLDEN_SHARE) * refresh_s
    sequencer.run_free(period_s)
    calibrator.expose()
    first = calibrator.look()
    sequencer.show(1)
    meter = ChangeMeter(first, calibrator.look())
    lead_s = 2 * period_s + sequencer.camera.readout_s
    samples: list[Floats] = []
    from_s = -lead_s
    for flips in range(_FLIP_BOUNDS[1]):
        calibrator.check_wanted()
        # A flip that always came straight after a frame would leave some moments unsampled.
        for _ in range(flips % 3):
            sequencer.flip(1 - flips % 2)
        samples += _follow_flip(calibrator, meter, flips % 2, from_s)
        ends_s, shares = np.swapaxes(samples, 0, 1)
        timing = Timing.fit(meter, ends_s, shares, sequencer.latest.exposure_s)
        if flips >= _FLIP_BOUNDS[0] and timing.is_precise:
            break
        # Frames from well before the change tell nothing more.
        from_s = timing.whole.delay_s - lead_s
    sequencer.run_free()
    return timing.checked_delay_s(refresh_s)


def _photograph(calibrator: Calibrator, charts: Sequence[Grey]) -> Iterator[Floats]:
    for batch in batched(charts, _CHARTS_PER_LOAD, strict=False):
        calibrator.load(batch)
        for index in range(len(batch)):
            calibrator.sequencer.show(index)
            yield block_means(calibrator.look(), CHART_GRID)


def _top_drive(calibrator: Calibrator) -> int:
    """The brightest pixel value that the camera can take."""
    return int(to_drive([calibrator.brightness] * 3, calibrator.tables).max())


def see_colours(calibrator: Calibrator) -> ChartReader:
    """Lights each colour in turn. A projector that lacks one is refused."""
    charts = basic_charts(calibrator.projector_px[0], _top_drive(calibrator))
    dark, bare, *alone = _photograph(calibrator, charts)
    return ChartReader(dark, bare, alone)


def measure_colours(calibrator: Calibrator) -> tuple[Tables, Crosstalk]:
    """The tone tables and the crosstalk, over as much of the projector's range as the camera can take."""
    reader, top = see_colours(calibrator), _top_drive(calibrator)
    drives, width_px = drives_up_to(top), calibrator.projector_px[0]
    crosstalk = reader.crosstalk()
    pictures = _photograph(calibrator, [chart(width_px, [drive] * 3, top) for drive in drives])
    lights = np.array([reader.lights(picture) for picture in pictures]).T
    red, green, blue = (fit_table(drives, *each) for each in zip(lights, COLOURS, strict=True))
    return (red, green, blue), crosstalk
