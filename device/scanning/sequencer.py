"""Shows patterns as fast as the camera can see them cleanly, and picks their frames by timestamp."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.flip_lock import LEAK_SHARE, FlipLock
from palmlock.hal.errors import CameraError
from palmlock.hal.imaging import Camera, Frame, Image, Projector

_EXPOSED_SHARE = 0.99
"""The exposure is one refresh, so that the projector's flicker cancels, less the sensor's blanking."""
_EXPOSURE_TOLERANCE = 0.003
_CONTROL_DELAY_FRAMES = 10
_MAX_CONTROL_WAITS = 4
_DELIVERY_S = 0.024
"""A frame has come this long after its exposure. The Global Shutter Camera's readout takes 16 ms of it."""
_MAX_RUNS = 5
_MAX_LOCKING_S = 12.0
_LOCKING_INTERVAL_S = 0.1

Keep = Callable[[int, Frame], Image | None]
"""Given a pattern's index and its frame, returns the planes to keep, or None to give the run up."""


def _keep_whole(index: int, frame: Frame) -> Image:
    return frame.planes


@dataclass(frozen=True)
class Burst:
    frames: list[Frame]
    clean: bool
    """The run was whole, and by the timestamps each frame saw its own pattern and no other."""

    @property
    def planes(self) -> list[Image]:
        return [frame.planes for frame in self.frames]

    def release_pixels(self) -> None:
        self.frames.clear()


class _Due(NamedTuple):
    """A frame that a burst is waiting for, and the time for which its pattern was lit."""

    start_s: float
    lit_from_s: float
    lit_until_s: float
    in_two_parts: bool
    """The light ends before a rolling shutter's last rows do, so those come from the frame before."""


class Sequencer:
    """Drives an open camera and projector together. The camera runs free until `lock_to_flips`."""

    def __init__(self, camera: Camera, projector: Projector, calls: CallTimer) -> None:
        self.camera = camera
        self.projector = projector
        self.delay_s = 0.0
        """From a flip to its light."""
        self._calls = calls
        self._steering = False
        self._calibrated_delay_s = 0.0
        self._shown = 0
        self._flipped_s = self._lit_since_s = self._last_due_s = 0.0
        self.latest = self._first_frame(_EXPOSED_SHARE * projector.refresh_s)
        self._span_s = self.latest.exposure_s + camera.readout_s
        self._leak_s = LEAK_SHARE * self.latest.exposure_s
        self.lock = FlipLock(projector.refresh_s, self.latest.period_s, self._span_s)

    def _first_frame(self, exposure_s: float) -> Frame:
        """Waits until the camera exposes as asked, and checks that it sees colour."""
        with self._calls("camera"):
            self.camera.set_exposure(exposure_s)
        frame = self.capture(0.0)
        if len(frame.planes) != 3:
            raise CameraError(
                "The camera gives no colour, so skin cannot be told from a copy and no palm is accepted. "
                "Fit a colour Global Shutter Camera or a Camera Module 3."
            )
        for _ in range(_MAX_CONTROL_WAITS):
            if abs(frame.exposure_s / exposure_s - 1) < _EXPOSURE_TOLERANCE:
                return frame
            frame = self.capture(frame.start_s + _CONTROL_DELAY_FRAMES * frame.period_s)
        raise CameraError(
            f"The camera exposes for {1000 * frame.exposure_s:.2f} ms, not the {1000 * exposure_s:.2f} ms "
            "asked for. Use a supported camera."
        )

    def lock_to_flips(self, delay_s: float) -> None:
        """From now on each frame that is read steers the camera. It needs a flip every second or so."""
        if delay_s != self._calibrated_delay_s:
            self.lock.retry()
        self.delay_s = self._calibrated_delay_s = delay_s
        self._steering = True

    def run_free(self, period_s: float = 0.0) -> None:
        """Lets the frames slide past the refreshes, as measuring the projector's delay needs."""
        self._steering = self.lock.locked = False
        with self._calls("camera"):
            self.camera.set_period(period_s)

    def why_free(self) -> str | None:
        """Gives the lock time to take hold. Returns None if it does, and otherwise why it does not."""
        deadline_s = self.latest.start_s + _MAX_LOCKING_S
        while (
            self._steering and not (self.lock.holds or self.lock.failure) and self.latest.start_s < deadline_s
        ):
            self.watch(_LOCKING_INTERVAL_S, stride=8)
        if not self._steering:
            return "the projector's delay has not been calibrated"
        return None if self.lock.holds else self.lock.failure or "the camera's timestamps are too unsteady"

    def set_gain(self, gain: float) -> None:
        """Applies to every frame that is read from now on."""
        self.camera.set_gain(gain)

    def load(self, patterns: Sequence[Image]) -> None:
        with self._calls("projector"):
            self.projector.load(patterns)

    def flip(self, index: int) -> float:
        """Flips at the next refresh, and returns that moment."""
        with self._calls("projector"):
            self._shown, self._flipped_s = index, self.projector.show(index)
        return self._flipped_s

    def show(self, index: int) -> float:
        """Flips, and returns when the pattern's light starts. `look` waits for that."""
        self._lit_since_s = self.flip(index) + self.delay_s
        return self._lit_since_s

    def capture(self, not_before_s: float, stride: int = 1) -> Frame:
        with self._calls("camera"):
            self.latest = self.camera.capture(not_before_s, stride)
            if self._steering:
                self.camera.set_period(self.lock.steer(self.latest, self._flipped_s + self.delay_s))
        return self.latest

    def look(self, interval_s: float = 0.0, stride: int = 1) -> Frame:
        """A new frame of the pattern now showing, at least this long after the last one."""
        return self.capture(max(self._lit_since_s - self._leak_s, self.latest.start_s + interval_s), stride)

    def watch(self, interval_s: float, stride: int) -> Frame:
        """A look for long waits. It also flips, which keeps the lock true and finds a dead projector."""
        self.flip(self._shown)
        return self.look(interval_s, stride)

    def clean_burst(self, count: int, keep: Keep = _keep_whole) -> Burst:
        """One frame of each of the first `count` patterns, from the first run that is not given up.

        Pattern 0 must be showing, and is again afterwards. The burst is not clean if every run failed.
        """
        for _ in range(_MAX_RUNS):
            if (burst := self.burst(count, keep)).clean:
                break
        return burst

    def burst(self, count: int, keep: Keep = _keep_whole) -> Burst:
        """One run through the patterns, which ends at the first frame that is lost, mixed or not kept.

        The light lags the flip, and the frame lags the light, so each flip is made by foreseeing the
        frames' times. Locked, that comes to one frame for each pattern with none between.
        """
        frames: list[Frame] = []
        due: deque[_Due] = deque()

        def collect() -> bool:
            frame = self._take(due.popleft())
            if frame is None or (planes := keep(len(frames), frame)) is None:
                return False
            self.latest = replace(frame, planes=planes)
            frames.append(self.latest)
            return True

        clean = True
        for index in range(count):
            due.append(self._hold(index, then=(index + 1) % count))
            # Between flips, only frames that have already come are collected. They cannot delay the next.
            while clean and due and due[0].start_s + self._span_s + _DELIVERY_S < self._flipped_s:
                clean = collect()
            if not clean:
                self.show(0)
                break
        while clean and due:
            clean = collect()
        return Burst(frames, clean)

    def flash(self, index: int) -> Frame | None:
        """Shows a pattern for just one frame, and goes back. Returns the frame, unless it was lost."""
        before = self._shown
        self.show(index)
        return self._take(self._hold(index, then=before))

    def _take(self, due: _Due) -> Frame | None:
        """Reads the frame, and returns it if timestamps prove that every row saw its own pattern alone."""
        period_s, slack_s = self.latest.period_s, 2 * self._leak_s
        earlier = self.capture(due.start_s - 1.5 * period_s) if due.in_two_parts else None
        frame = self.capture(due.start_s - period_s / 2)
        first_s, last_s = frame.start_s, frame.start_s + self.camera.readout_s
        if earlier:
            # Each row of the earlier frame is taken if the later frame's is exposed too late.
            last_s = min(last_s, max(first_s, due.lit_until_s + self._leak_s - frame.exposure_s))
            first_s = min(first_s, last_s - frame.start_s + earlier.start_s)
            seam = int(frame.planes.shape[1] * (last_s - frame.start_s) / self.camera.readout_s)
            planes = np.concatenate([frame.planes[:, :seam], earlier.planes[:, seam:]], axis=1)
            frame = replace(frame, planes=planes)
        clean = due.lit_from_s - slack_s <= first_s and last_s + frame.exposure_s <= due.lit_until_s + slack_s
        return frame if clean else None

    def _hold(self, index: int, then: int) -> _Due:
        """Keeps the pattern that is showing until every row will have seen it, then shows the next."""
        refresh_s, lit_from_s = self.projector.refresh_s, self._lit_since_s
        anchor_s, period_s = self.latest.start_s, self.latest.period_s
        if self.lock.holds:
            # The steering takes out the stamps' jitter and the trim's changes, so the ideal times are best.
            anchor_s = self.lock.ideal_start_s(self.latest, self._flipped_s + self.delay_s)
            period_s = self.lock.period_s
        ahead = max(1, ceil((lit_from_s - self._leak_s - anchor_s) / period_s))
        whole_until_s = needed_until_s = anchor_s + ahead * period_s + self._span_s - self._leak_s
        if index and anchor_s + (ahead - 1.5) * period_s > max(self._last_due_s, anchor_s):
            # Within one exposure and one period, each row is exposed in one frame or in the next.
            needed_until_s = min(
                whole_until_s, lit_from_s + self.latest.exposure_s + period_s - 2 * self._leak_s
            )
        while max(self._flipped_s + refresh_s, anchor_s + self._span_s) + self.delay_s < needed_until_s:
            self.flip(index)
        lit_until_s = self.show(then)
        if index == 0:
            # The first pattern may have been lit for long, and its last frame is the nearest to the others.
            ahead = max(ahead, floor((lit_until_s + self._leak_s - self._span_s - anchor_s) / period_s))
        self._last_due_s = anchor_s + ahead * period_s
        in_two_parts = needed_until_s < whole_until_s and lit_until_s < whole_until_s
        return _Due(self._last_due_s, lit_from_s, lit_until_s, in_two_parts)
