"""The calibrated camera and projector: dim light while waiting, and a scan as the hand comes to rest."""

import time
from dataclasses import dataclass

import numpy as np

from palmlock.device.base.memory import trim_heap
from palmlock.device.config.rig import ScanSection
from palmlock.device.scanning.arrival import Arrival
from palmlock.device.scanning.calibration import Calibration
from palmlock.device.scanning.exposure import MAX_GAIN, SATURATED, brightness_for, corrected_level
from palmlock.device.scanning.sequencer import Burst, Sequencer
from palmlock.hal.imaging import Frame, Image
from palmlock.pipeline.arrays import Floats
from palmlock.pipeline.calibrating.probes import probe_fringes
from palmlock.pipeline.fringes.patterns import FINE_STEPS, SCAN_LIGHT, light_of
from palmlock.pipeline.palm.frames import ScanFrames
from palmlock.pipeline.palm.scan import Reading, read_palm
from palmlock.pipeline.palm.watching import middle_level, outline
from palmlock.pipeline.refusal import Refusal

WATCH_INTERVAL_S = 0.095
PALM_PEAK = 160
"""Where a scan puts the fine fringes' crests, in counts. That leaves room for the guides, and for glints."""

_CREST_PER_MEAN = 1.6
"""Skin keeps about 0.6 of the fine fringe."""
_DIMMEST_PALM_SHARE = 0.15
"""Of a pale palm's light. The darkest palm at the far limit returns a quarter, and the hood a tenth."""
_DIM_LIGHT = 0.04
"""The waiting light, as a share of the scan's full light."""
_WATCH_GAIN_PER_LEVEL = 4
"""It puts a pale palm at about 25 counts in the waiting light."""
_WATCH_WIDTH_PX = 180
_FOLLOW_WIDTH_PX = 360
"""Frames are thinned to about these widths while waiting, and while following a hand in."""
_MAX_ARRIVAL_S = 1.5
"""A hand that is still moving after this long is scanned anyway, so that it gets an answer."""
_MAX_EXPOSURE_STEPS = 3
_MAX_GAIN_WHILE_DIMMED = 8.0
"""The darkest palm at the far limit needs four times a pale one's gain. Above that, light is being wasted."""
_TARGET_SCALES = {Refusal.TOO_BRIGHT: 0.65, Refusal.TOO_DARK: 1.25}
_TARGET_BOUNDS = (60, 215)
"""After those refusals, the next scan of the same try aims lower or higher, within these counts."""


@dataclass(frozen=True)
class Scan:
    burst: Burst
    reading: Reading
    taken_s: float
    """When the last frame was in hand, by `time.monotonic`."""


class _Run:
    """Takes a burst's frames as they come, and gives the run up if the hand is still on the move."""

    def __init__(self, arrival: Arrival, keep_whole_frames: bool) -> None:
        self.frames = ScanFrames()
        self.moved = False
        self._arrival = arrival
        self._keep_whole_frames = keep_whole_frames

    def keep(self, index: int, frame: Frame) -> Image | None:
        self.frames.put(index, frame.planes, frame.start_s)
        small, self.moved = self.frames.small, False
        # The last fine frame repeats the pattern of the one four quarter turns before it.
        last, twin = FINE_STEPS - 1, FINE_STEPS - 5
        if index == last:
            interval_s = frame.start_s - self.frames.times_s[twin]
            self.moved = self._arrival.went_on(small[twin][1], small[last][1], interval_s)
        if self.moved:
            return None
        return frame.planes if self._keep_whole_frames else small[index]


class ScanHead:
    """Draws the patterns once, and exposes each hand with the camera's gain, which applies at once."""

    def __init__(
        self, sequencer: Sequencer, calibration: Calibration, limits: ScanSection, dark_when_idle: bool
    ) -> None:
        self.sequencer = sequencer
        self.calibration = calibration
        self.fringes = calibration.fringes
        self.probes = probe_fringes(sequencer.projector.size_px[0])
        """Wide fringes at full brightness, which the reader's self-check flashes on the empty hood."""
        self.model = calibration.scan_model(limits.near_mm, limits.far_mm)
        self.keep_whole_frames = False
        """Whether a scan's burst holds whole frames, for a recording, and not just small ones."""
        self.scans_taken = 0
        self._idle_light = np.multiply(0.0 if dark_when_idle else _DIM_LIGHT, SCAN_LIGHT)
        self._target_peak: float = PALM_PEAK
        self._level = calibration.response.level
        self._dimmest_palm = _DIMMEST_PALM_SHARE * PALM_PEAK / self._level
        self._usual_brightness = brightness_for(self._level)
        self._brightness = 0.0
        self._fringes_are_on = False
        self._watched_s = 0.0
        sequencer.lock_to_flips(calibration.response.delay_s)
        self.rest()

    def _draw(self, brightness: float) -> None:
        """Loads the scan's patterns, then the waiting light, then the probes."""
        if brightness != self._brightness:
            self._brightness, size_px = brightness, self.sequencer.projector.size_px
            lights = [
                *(light_of(fringe, size_px, brightness) for fringe in self.fringes),
                self._idle_light.reshape(1, 1, 3),
                *(light_of(probe, size_px, 1.0) for probe in self.probes),
            ]
            self.sequencer.load([self.calibration.response.drive(light) for light in lights])

    def _set_gain(self, gain: float) -> None:
        self.sequencer.set_gain(min(max(gain, 1.0), MAX_GAIN))

    def _stride(self, width_px: int) -> int:
        return max(1, self.sequencer.camera.size_px[0] // width_px)

    def rest(self) -> None:
        """Goes back to the waiting light, and to an exposure that owes nothing to the last hand."""
        self._target_peak, self._level = PALM_PEAK, self.calibration.response.level
        self._draw(self._usual_brightness)
        self.sequencer.show(len(self.fringes))
        self._fringes_are_on = False

    def watch(self) -> Floats:
        """Waits for one interval, and returns the outline of what is in the waiting light."""
        self._set_gain(_WATCH_GAIN_PER_LEVEL * self.calibration.response.level)
        # The interval runs from the last waiting frame, so that a glance between the two delays no hand.
        interval_s = max(0.0, self._watched_s + WATCH_INTERVAL_S - self.sequencer.latest.start_s)
        frame = self.sequencer.watch(interval_s, self._stride(_WATCH_WIDTH_PX))
        self._watched_s = frame.start_s
        return outline(frame.green)

    def glance(self, probe: int, gain: float) -> Frame | None:
        """Flashes a probe between two waiting frames. Returns its frame, unless that was lost."""
        self._set_gain(gain)
        return self.sequencer.flash(len(self.fringes) + 1 + probe)

    def _await_rest(self) -> Arrival:
        """Shows the first fringe and follows the hand in, correcting the exposure at every frame."""
        if not self._fringes_are_on:
            self.sequencer.show(0)
            self._fringes_are_on = True
        middle_mm = (self.model.near_mm + self.model.far_mm) / 2
        arrival = Arrival(self.calibration.geometry, middle_mm, self.sequencer.delay_s)
        deadline_s = self.sequencer.latest.start_s + _MAX_ARRIVAL_S
        steps = 0
        while steps < _MAX_EXPOSURE_STEPS:
            self._set_gain(self._level / self._brightness)
            frame = self.sequencer.look(stride=self._stride(_FOLLOW_WIDTH_PX))
            peak = _CREST_PER_MEAN * max(map(middle_level, frame.planes))
            self._level = corrected_level(frame.gain * self._brightness, peak, self._target_peak)
            in_the_middle = peak / (frame.gain * self._brightness) > self._dimmest_palm
            if not arrival.is_ending(frame, in_the_middle) and frame.start_s < deadline_s:
                continue
            steps += 1
            gain = self._level / self._brightness
            if gain < 1 or (gain > _MAX_GAIN_WHILE_DIMMED and self._brightness < 1):
                # Only a calibration whose level is far out leads here, and `scan` keeps the correction.
                self._draw(brightness_for(self._level))
                self.sequencer.show(0)
            elif peak < SATURATED:
                break
        self._set_gain(self._level / self._brightness)
        return arrival

    def scan(self) -> Scan:
        """Scans whatever is there, and leaves the fringes on for another scan or for `rest`."""
        self.scans_taken += 1
        trim_heap()
        arrival = self._await_rest()
        run = _Run(arrival, self.keep_whole_frames)
        burst = self.sequencer.clean_burst(len(self.fringes), run.keep)
        taken_s = time.monotonic()
        if not burst.clean:
            refusal = Refusal.MOVED if run.moved else Refusal.MIXED_FRAME
            return Scan(burst, Reading(occupied=True, refusal=refusal), taken_s)
        reading = read_palm(run.frames, self.model)
        if arrival.was_still or reading.roi:
            # Mixed frames can pass for motion, but not of a hand that was seen to be still.
            self.sequencer.lock.note_scan(mixed=reading.refusal in (Refusal.MIXED_FRAME, Refusal.MOVED))
        if reading.roi:
            self._usual_brightness = self._brightness
        if reading.refusal in _TARGET_SCALES:
            target_peak = self._target_peak * _TARGET_SCALES[reading.refusal]
            self._target_peak = float(np.clip(target_peak, *_TARGET_BOUNDS))
        return Scan(burst, reading, taken_s)
