"""Waits for the technician to hold the board still in a new pose, and scans it. No key need be pressed."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.scanning.head import PALM_PEAK
from palmlock.pipeline.arrays import Floats, Grey, floats
from palmlock.pipeline.calibrating.board import Board, View, find_corners, square_px, view_of
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.calibrating.paper import SKIN_PER_PAPER, Paper, measure_paper
from palmlock.pipeline.calibrating.period import period_px_on
from palmlock.pipeline.fringes.patterns import SCAN_LIGHT, Fringe, scan_fringes
from palmlock.pipeline.palm.scattering import Crosstalk
from palmlock.pipeline.palm.watching import glimpse, is_steady

WAIT_S = 300.0

_STILL_FOR_S = 0.3
_REMINDER_S = 15.0
_MAX_SPOILED = 8
_NEW_POSE_SQUARES = 0.4
"""A pose is new once some corner is this far from where it was in every earlier pose."""
_TRIAL_FRINGES_PER_WIDTH = 48
"""Before the period is chosen: 4 to 9 mm, for any projector whose picture suits a hand."""
_ROW_PERIODS_IN_HEIGHTS = (0.14, 1.1)


@dataclass(frozen=True)
class Pose:
    view: View
    outline_px: Floats
    paper: Paper
    hand_level: float
    """The brightness times gain that would suit a pale palm in the board's place."""


def _row_fringes(height_px: int) -> list[Fringe]:
    """Fringes across the other axis, which only the calibration needs."""
    fine_px, guide_px = (round(share * height_px, 3) for share in _ROW_PERIODS_IN_HEIGHTS)
    return [
        *(Fringe(fine_px, 90.0 * step, "y", light=SCAN_LIGHT) for step in range(4)),
        *(Fringe(guide_px, 90.0 * step, "y", light=SCAN_LIGHT) for step in range(2)),
    ]


class PoseTaker:
    """Collects poses. The first must be in the palm's place, because it sets the fringes' period."""

    def __init__(
        self, calibrator: Calibrator, board: Board, crosstalk: Crosstalk, report: Callable[[str], None]
    ) -> None:
        self.poses: list[Pose] = []
        self.period_px = calibrator.projector_px[0] / _TRIAL_FRINGES_PER_WIDTH
        self._calibrator = calibrator
        self._board = board
        self._crosstalk = crosstalk
        self._report = report

    def _is_new(self, corners_px: Floats) -> bool:
        # The corners may be found in either order.
        moves_px = [
            np.linalg.norm(order - pose.outline_px, axis=1).max()
            for pose in self.poses
            for order in (corners_px, corners_px[::-1])
        ]
        return all(move > _NEW_POSE_SQUARES * square_px(corners_px, self._board) for move in moves_px)

    def _await_corners(self) -> Floats:
        calibrator, started_s = self._calibrator, time.monotonic()
        remind_at_s = started_s + _REMINDER_S
        calibrator.load_plain()
        seen = glimpse(calibrator.look().max(axis=0))
        while time.monotonic() < started_s + WAIT_S:
            picture = calibrator.look(_STILL_FOR_S).max(axis=0)
            before, seen = seen, glimpse(picture)
            if calibrator.correct_level(seen):
                calibrator.load_plain()
                hint = "The light keeps changing."
            elif not is_steady(before, seen):
                hint = "Hold the board still."
            elif (corners_px := find_corners(floats(picture), self._board)) is None:
                hint = "No board with {}x{} inner corners is wholly in view.".format(*self._board.corners)
            elif self._is_new(corners_px):
                return corners_px
            else:
                hint = "That pose has been taken. Move the board."
            if time.monotonic() > remind_at_s:
                remind_at_s += _REMINDER_S
                self._report(f"  {hint}")
        raise CalibrationError(f"No new pose came in {WAIT_S / 60:g} minutes. Run the command again.")

    def _scan(self) -> tuple[View, list[Grey], tuple[Fringe, ...]]:
        """The board's corners, and the frames and fringes of the ordinary scan among those taken."""
        projector_px = self._calibrator.projector_px
        ordinary = scan_fringes(projector_px[0], self.period_px)
        fringes = [*ordinary, *_row_fringes(projector_px[1])]
        frames = self._calibrator.scan(fringes)
        view = view_of([planes[1] for planes in frames], fringes, projector_px, self._board)
        return view, frames[: len(ordinary)], ordinary

    def _measure(self, corners_px: Floats) -> Pose:
        if not self.poses:
            self.period_px = period_px_on(self._scan()[0], self._calibrator.projector_px[0])
        view, frames, fringes = self._scan()
        paper = measure_paper(frames, fringes, view, self._crosstalk)
        level = self._calibrator.level * PALM_PEAK / (paper.swing_counts * SKIN_PER_PAPER)
        return Pose(view, corners_px, paper, level)

    def take(self) -> Pose:
        """Waits for a new pose and scans it, again if the scan is spoiled."""
        for attempts_left in reversed(range(_MAX_SPOILED)):
            corners_px = self._await_corners()
            try:
                self.poses.append(self._measure(corners_px))
            except CalibrationError as error:
                if not attempts_left:
                    raise
                self._report(f"  {error} Once more.")
            else:
                break
        return self.poses[-1]
