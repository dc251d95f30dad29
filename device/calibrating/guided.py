"""The guided calibration. Nothing is saved until every part of it has passed."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import Annotated

from msgspec import Meta, structs

from palmlock.device.base.errors import PalmlockError
from palmlock.device.calibrating import sheet
from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.calibrating.empty_hood import HoodOccupiedError, look_at_hood
from palmlock.device.calibrating.poses import Pose, PoseTaker
from palmlock.device.calibrating.projector import measure_colours, measure_delay_s
from palmlock.device.calibrating.summary import summarise
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation
from palmlock.device.scanning.calibration import Calibration, Response, save_calibration
from palmlock.device.scanning.session import ScannerSession
from palmlock.pipeline.calibrating.board import Board
from palmlock.pipeline.calibrating.errors import CalibrationError, TooFewPosesError
from palmlock.pipeline.calibrating.geometry import Fit, fit_geometry
from palmlock.pipeline.calibrating.hood import Hood
from palmlock.pipeline.calibrating.paper import safe_contrast
from palmlock.pipeline.calibrating.period import PERIOD_MM, columns_per_mm
from palmlock.pipeline.calibrating.plane import fit_plane
from palmlock.pipeline.palm.scattering import Crosstalk

REQUESTS = (
    "Hold the board where the palm goes, square to the camera.",
    "Turn its left edge towards the camera, by about 25 degrees.",
    "Turn its right edge towards the camera instead.",
    "Tip its top edge towards the camera.",
    "Tip its bottom edge towards the camera instead.",
    "Hold it 4 cm farther back, with one corner towards the camera.",
)
MAX_POSES = 12
MAX_LEVEL = 8.0
"""The most gain that a pale palm may need. The darkest then gets two thirds of its exposure."""

_PERIOD_TOLERANCE = 0.2
"""A first pose at either end of the default reach, and the rounding, stay within this."""
_CLEARING_S = 60.0
_CLEARING_PAUSE_S = 2.0

Count = Annotated[int, Meta(ge=4, le=99)]
Length = Annotated[float, Meta(ge=1, le=1000)]


class BoardRequest(Arguments):
    """The board that the technician has, and the tape measurements for a fit from one pose."""

    board: tuple[Count, Count] = sheet.CORNERS
    square_mm: Length = sheet.SQUARE_MM
    plane: bool = False
    distance_mm: Length = 400.0
    baseline_mm: Length = 150.0


class _Guide:
    def __init__(self, conversation: Conversation, session: ScannerSession) -> None:
        self._asked = BoardRequest.of(conversation.arguments)
        self._report = conversation.report
        self._session = session
        self._reach = session.config.scan
        self._calibrator = Calibrator(session.sequencer, partial(session.check_wanted, conversation))
        self._sizes_px = (session.sequencer.camera.size_px, session.sequencer.projector.size_px)

    def _measure_projector(self) -> Crosstalk:
        calibrator = self._calibrator
        self._report("Step 1 of 3: the projector. Keep the hood empty.")
        calibrator.sequencer.delay_s = measure_delay_s(calibrator)
        self._report(f"  Delay {1000 * calibrator.sequencer.delay_s:.1f} ms: good.")
        calibrator.tables, crosstalk = measure_colours(calibrator)
        self._report("  Red, green and blue: good.")
        return crosstalk

    def _fit_boards(self, taker: PoseTaker) -> Fit:
        self._report(f"Step 2 of 3: {len(REQUESTS)} poses. Each is taken once the board is still.")
        for number, request in enumerate(islice(cycle(REQUESTS), MAX_POSES), 1):
            self._report(f"Pose {number}: {request}")
            taker.take()
            if number >= len(REQUESTS):
                try:
                    return fit_geometry([pose.view for pose in taker.poses], *self._sizes_px)
                except TooFewPosesError as error:
                    self._report(f"  {error}")
        raise CalibrationError(f"Even {MAX_POSES} poses were too alike. Tilt the board more.")

    def _fit_plane(self, taker: PoseTaker) -> Fit:
        asked = self._asked
        self._report(
            f"Step 2 of 3: hold the board square to the camera, {asked.distance_mm:g} mm from its lens. "
            f"The projector's lens is taken to be {asked.baseline_mm:g} mm beside it."
        )
        return fit_plane(taker.take().view, *self._sizes_px, asked.distance_mm, asked.baseline_mm)

    def _within_reach(self, fit: Fit, poses: Sequence[Pose]) -> list[Pose]:
        reach = self._reach
        within = [poses[n] for n, mm in fit.distances_mm.items() if reach.near_mm <= mm <= reach.far_mm]
        if not within:
            raise CalibrationError(
                f"The board was about {median(fit.distances_mm.values()):.0f} mm away, but palms are taken "
                f"from {reach.near_mm:g} to {reach.far_mm:g} mm. Hold it there, and check --ruler-mm or "
                "--square-mm, scan.near_mm and scan.far_mm."
            )
        return within

    def _response(self, poses: Sequence[Pose], crosstalk: Crosstalk) -> Response:
        level = median(pose.hand_level for pose in poses)
        if level > MAX_LEVEL:
            raise CalibrationError("A palm would be too dark. Open the iris, or brighten the projector.")
        return Response(
            delay_s=self._calibrator.sequencer.delay_s,
            level=level,
            paper_contrast=safe_contrast([pose.paper for pose in poses]),
            crosstalk=crosstalk,
            tables=self._calibrator.tables,
        )

    def _period_mm(self, fit: Fit, period_px: float) -> float:
        palm_mm = (self._reach.near_mm + self._reach.far_mm) / 2
        period_mm = period_px / columns_per_mm(fit.geometry, palm_mm)
        if abs(period_mm / PERIOD_MM - 1) > _PERIOD_TOLERANCE:
            raise CalibrationError(
                f"The fringes would be {period_mm:.1f} mm wide on a palm, not {PERIOD_MM:g}. The first pose "
                f"sets them, so hold it square to the camera and about {palm_mm:g} mm away."
            )
        return period_mm

    def _record_hood(self, calibration: Calibration) -> Hood | None:
        self._report("Step 3 of 3: take the board out, and leave the hood empty.")
        sequencer = self._calibrator.sequencer
        deadline_s = sequencer.latest.start_s + _CLEARING_S
        while True:
            self._calibrator.look(_CLEARING_PAUSE_S)
            try:
                hood = look_at_hood(self._calibrator, calibration, self._reach)
            except HoodOccupiedError as error:
                if sequencer.latest.start_s < deadline_s:
                    continue
                self._report(f"  {error} If that is the hood, move it back or lower scan.far_mm.")
                hood = None
            if hood is None:
                self._report("  The empty hood was not recorded, so `doctor` cannot check for drift.")
            return hood

    def run(self) -> tuple[Calibration, dict[str, object]]:
        """The calibration, and its figures for the technician."""
        asked = self._asked
        crosstalk = self._measure_projector()
        taker = PoseTaker(self._calibrator, Board(asked.board, asked.square_mm), crosstalk, self._report)
        with self._session.asking_for("plane" if asked.plane else "board"):
            fit = self._fit_plane(taker) if asked.plane else self._fit_boards(taker)
        response = self._response(self._within_reach(fit, taker.poses), crosstalk)
        period_mm = self._period_mm(fit, taker.period_px)
        self._report("  Geometry, exposure and contrast: good.")
        calibration = Calibration(geometry=fit.geometry, period_px=taker.period_px, response=response)
        hood = self._record_hood(calibration)
        return structs.replace(calibration, hood=hood), {
            **summarise(fit),
            "period_mm": period_mm,
            "delay_ms": 1000 * response.delay_s,
            "gamma": response.gamma,
            "level": response.level,
            "paper_contrast": response.paper_contrast,
            "crosstalk": response.crosstalk,
            "hood_recorded": hood is not None,
        }


def calibrate(conversation: Conversation, session: ScannerSession) -> object:
    unchanged = "The old one is kept." if session.head else "The scanner is still uncalibrated."
    try:
        calibration, figures = _Guide(conversation, session).run()
    except CalibrationError as error:
        raise PalmlockError(f"The calibration is refused. {error} {unchanged}") from error
    session.check_wanted(conversation)
    try:
        save_calibration(session.calibration_path, calibration)
    except OSError as error:
        raise PalmlockError(
            f"The calibration could not be saved: {error.strerror}. Run `palmlock doctor`. {unchanged}"
        ) from error
    return {"out": str(session.calibration_path), **figures}
