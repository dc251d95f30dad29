"""`calibrate --table`: whether a camera and a projector will do, before a hood is built round them.

It takes the measurements of a calibration from one pose, grades each, and saves nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext

from palmlock.device.backends.hardware import open_backend
from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.calibrating.guided import MAX_LEVEL, BoardRequest
from palmlock.device.calibrating.poses import Pose, PoseTaker
from palmlock.device.calibrating.projector import measure_colours, measure_delay_s
from palmlock.device.config.schema import Config
from palmlock.device.diagnosis.check import Check, as_reply, failure, graded
from palmlock.device.diagnosis.optics import check_camera
from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.hal.errors import HardwareError, ProjectorError
from palmlock.pipeline.calibrating.board import Board
from palmlock.pipeline.calibrating.coverage import covered_mm
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.calibrating.paper import safe_contrast
from palmlock.pipeline.calibrating.plane import fit_plane
from palmlock.pipeline.calibrating.tone import nearest_gamma

NAMES = ("camera", "projector", "colours", "board", "coverage", "light", "focus", "geometry")

# Each pair is the limit of a warning, then of a failure.
LENGTH_MM = (220.0, 180.0)
"""A large hand is 220 mm long, and an average one 180."""
WIDTH_MM = (160.0, 130.0)
"""A large hand is about 160 mm across its spread fingers, and a small one 130."""
LEVEL = (7.0, MAX_LEVEL)
"""The warning leaves room for the windows of a hood, which take a tenth of the light."""
GOOD_CONTRAST = 0.7
"""Calibration needs 0.6 over the whole reach, and the contrast falls away from the focus."""

Report = Callable[[str], None]
Asking = AbstractContextManager[object]
"""While it is entered, a simulated technician holds up the board."""


def _check_coverage(length_mm: float, width_mm: float) -> Check:
    warn, fail = (length_mm < LENGTH_MM[level] or width_mm < WIDTH_MM[level] for level in (0, 1))
    return graded(
        "coverage",
        f"An area of {length_mm:.0f} by {width_mm:.0f} mm is both lit and seen.",
        f"A large hand needs {LENGTH_MM[0]:g} by {WIDTH_MM[0]:g}. Aim both at the board's middle, move the "
        "projector back, or fit a shorter lens.",
        warn=warn,
        fail=fail,
    )


def _check_light(pose: Pose) -> Check:
    return graded(
        "light",
        f"A pale palm needs an exposure level of {pose.hand_level:.1f}, and {MAX_LEVEL:g} is the most.",
        "Open the iris, switch off the projector's eco mode, or choose a brighter one.",
        warn=pose.hand_level > LEVEL[0],
        fail=pose.hand_level > LEVEL[1],
    )


def _check_focus(pose: Pose) -> Check:
    try:
        contrast = safe_contrast([pose.paper])
    except CalibrationError as error:
        return failure("focus", error)
    finding = f"Paper keeps {contrast:.2f} of the fringes' contrast."
    return graded("focus", finding, "Focus both lenses on the board.", warn=contrast < GOOD_CONTRAST)


def _checks(asked: BoardRequest, calibrator: Calibrator, asking: Asking, report: Report) -> Iterator[Check]:
    sequencer = calibrator.sequencer
    sizes_px = (sequencer.camera.size_px, calibrator.projector_px)
    blamed = "projector"
    try:
        sequencer.delay_s = measure_delay_s(calibrator)
        finding = f"Its whole picture changes at once, {1000 * sequencer.delay_s:.1f} ms after a flip."
        yield Check("projector", "ok", finding)
        blamed = "colours"
        calibrator.tables, crosstalk = measure_colours(calibrator)
        gammas = ", ".join(f"{nearest_gamma(table):.1f}" for table in calibrator.tables)
        yield Check("colours", "ok", f"The camera tells them apart. Their gammas are about {gammas}.")
        blamed = "board"
        taker = PoseTaker(calibrator, Board(asked.board, asked.square_mm), crosstalk, report)
        with asking:
            pose = taker.take()
        yield Check(
            "board", "ok", f"A fringe on it will take {taker.period_px:g} of the projector's columns."
        )
        yield from (
            _check_coverage(*covered_mm(pose.view, *sizes_px)),
            _check_light(pose),
            _check_focus(pose),
        )
        blamed = "geometry"
        fit = fit_plane(pose.view, *sizes_px, asked.distance_mm, asked.baseline_mm)
        finding = (
            f"The board scans {fit.residuals_mm[0]:.2f} mm out of true, from {fit.triangulation_deg:.0f}"
        )
        yield Check("geometry", "ok", f"{finding} degrees.")
    except CalibrationError as error:
        yield failure(blamed, error)
    yield check_camera(sequencer, sequencer.delay_s if blamed != "projector" else None)


def check_table(
    arguments: Mapping[str, object], calibrator: Calibrator, asking: Asking, report: Report
) -> object:
    asked = BoardRequest.of(arguments)
    report(
        f"Stand the board square to the camera, {asked.distance_mm:g} mm from its lens, with the projector "
        f"{asked.baseline_mm:g} mm beside the camera and aimed at it. Dim the room, and keep all still."
    )
    return as_reply(_checks(asked, calibrator, asking, report), NAMES)


def check_table_alone(config: Config, arguments: Mapping[str, object], report: Report) -> object:
    """Opens the devices itself, so it needs no daemon, no pins and no store."""
    rig = open_backend(config).rig
    try:
        with closing(rig.open_projector()) as projector, closing(rig.open_camera()) as camera:
            calibrator = Calibrator(Sequencer(camera, projector, CallTimer()), check_wanted=lambda: None)
            rig.prompt("plane")
            return check_table(arguments, calibrator, nullcontext(), report)
    except HardwareError as error:
        return as_reply(
            [failure("projector" if isinstance(error, ProjectorError) else "camera", error)], NAMES
        )
