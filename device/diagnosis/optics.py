"""The scanner's checks, run inside the daemon. They compare the empty hood with how calibration saw it."""

from collections.abc import Iterator
from functools import partial

from palmlock.device.base.codes import Fault
from palmlock.device.calibrating.calibrator import Calibrator
from palmlock.device.calibrating.empty_hood import HoodOccupiedError, look_at_hood
from palmlock.device.calibrating.projector import measure_delay_s, see_colours
from palmlock.device.config.rig import ScanSection
from palmlock.device.control.conversation import Conversation
from palmlock.device.diagnosis.check import SCANNER_CHECKS, Check, as_reply, failure, graded
from palmlock.device.scanning.calibration import Calibration, Response
from palmlock.device.scanning.exposure import brightness_for
from palmlock.device.scanning.head import PALM_PEAK
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.device.scanning.session import ScannerSession
from palmlock.pipeline.calibrating.errors import CalibrationError
from palmlock.pipeline.calibrating.hood import Hood, drift_mm

# Each pair is the limit of a warning, then of a failure.
DELAY_CHANGE_MS = (1.5, 3.0)
DRIFT_MM = (3.0, 10.0)
SHARPNESS_CHANGE = (0.15, 0.4)
CONTRAST_LOSS = (0.05, 0.1)
BRIGHTNESS_RATIO = (1.4, 2.5)
ROOM_LIGHT_COUNTS = (100, 200)

_RECALIBRATE = "run `palmlock calibrate`."
_NO_REFERENCE = "No record of the empty hood to compare with. A guided `palmlock calibrate` makes one."


def _measured(name: str, finding: str, remedy: str, *values: tuple[float, tuple[float, float]]) -> Check:
    warn, fail = (any(value > limits[level] for value, limits in values) for level in (0, 1))
    return graded(name, finding, remedy, warn=warn, fail=fail)


def check_camera(sequencer: Sequencer, delay_s: float | None) -> Check:
    """Says whether the camera can be locked to the flips of a projector with this delay, if that is known."""
    width, height = sequencer.camera.size_px
    if delay_s is not None:
        sequencer.lock_to_flips(delay_s)
    why_free = sequencer.why_free()
    finding = f"{width}x{height} pixels, {1 / sequencer.latest.period_s:.0f} a second."
    if why_free is None:
        return Check("camera", "ok", f"{finding} It is locked to the projector's flips.")
    return graded(
        "camera",
        f"{finding} It runs free, so scans take longer: {why_free}.",
        "Give the projector a display mode of 50 or 60 Hz, and stop other programs that load the Pi.",
        warn=delay_s is not None,
    )


def check_calibration(calibration: Calibration) -> Check:
    if calibration.response.crosstalk is None:
        finding = "It has no measurement of the colours, so skin is judged with typical figures."
        return Check("calibration", "warn", finding, Fault.UNCALIBRATED.remedy)
    return Check("calibration", "ok", "It is for this camera's and this projector's size.")


def check_delay(delay_s: float, calibrated: Response | None) -> Check:
    finding = f"Its light arrives after {1000 * delay_s:.1f} ms"
    if calibrated is None:
        return Check("projector", "ok", f"{finding}.")
    return _measured(
        "projector",
        f"{finding}, and the calibration says {1000 * calibrated.delay_s:.1f}.",
        f"Undo any change to the projector's mode or settings, or {_RECALIBRATE}",
        (1000 * abs(delay_s - calibrated.delay_s), DELAY_CHANGE_MS),
    )


def check_drift(before: Hood, now: Hood) -> Check:
    remedy = f"Tighten the camera, the projector and the hood, then {_RECALIBRATE}"
    if (moved_mm := drift_mm(before, now)) is None:
        return Check("drift", "fail", "The light no longer falls where it did.", remedy)
    return _measured(
        "drift", f"The hood seems to have moved {moved_mm:.1f} mm.", remedy, (moved_mm, DRIFT_MM)
    )


def check_focus(before: Hood, now: Hood) -> Check:
    sharpness, contrast = now.sharpness / before.sharpness, now.contrast / before.contrast
    return _measured(
        "focus",
        f"Sharpness is {sharpness:.0%} and fringe contrast {contrast:.0%} of what they were.",
        "Clean both windows. If that does not help, refocus both lenses and calibrate: with less contrast, "
        "paper is harder to tell from skin.",
        # The hood is behind the focus, so a sharper hood means a blurred palm.
        (abs(sharpness - 1), SHARPNESS_CHANGE),
        (1 - contrast, CONTRAST_LOSS),
    )


def check_exposure(before: Hood | None, now: Hood, level: float) -> Check:
    room_counts = now.room_light * PALM_PEAK / brightness_for(level)
    finding = f"Room light would take {room_counts:.0f} of a palm's 255 counts."
    ratio = now.brightness / before.brightness if before else 1.0
    return _measured(
        "exposure",
        f"{finding} The fringes are {ratio:.0%} as bright as they were." if before else finding,
        "Shade the hood from the sun and from lamps."
        if room_counts > ROOM_LIGHT_COUNTS[0]
        else f"Clean both windows, check the iris and the projector's brightness, then {_RECALIBRATE}",
        (room_counts, ROOM_LIGHT_COUNTS),
        (max(ratio, 1 / ratio), BRIGHTNESS_RATIO),
    )


def _check_hood(calibrator: Calibrator, calibration: Calibration, reach: ScanSection) -> Iterator[Check]:
    try:
        now = look_at_hood(calibrator, calibration, reach)
    except HoodOccupiedError as error:
        remedy = f"Empty the hood. If it is empty, the camera or the projector has moved: {_RECALIBRATE}"
        yield Check("drift", "fail", str(error), remedy)
        return
    if now is None:
        remedy = "Clean both windows, and check the focus and the iris."
        yield graded(
            "exposure", "The hood shows hardly any fringes.", remedy, warn=True, fail=bool(calibration.hood)
        )
        return
    yield check_exposure(calibration.hood, now, calibration.response.level)
    if calibration.hood:
        yield from (check_drift(calibration.hood, now), check_focus(calibration.hood, now))
    else:
        yield from (Check(name, "unchecked", _NO_REFERENCE) for name in ("drift", "focus"))


def _checks(conversation: Conversation, session: ScannerSession) -> Iterator[Check]:
    calibration = session.head.calibration if session.head else None
    yield check_camera(session.sequencer, calibration.response.delay_s if calibration else None)
    calibrator = Calibrator(session.sequencer, partial(session.check_wanted, conversation))
    if calibration:
        yield check_calibration(calibration)
    else:
        yield Check("calibration", "fail", session.uncalibrated_because, Fault.UNCALIBRATED.remedy)
    blamed = "exposure"
    try:
        calibrator.expose()
        blamed = "projector"
        calibrator.sequencer.delay_s = measure_delay_s(calibrator)
        see_colours(calibrator)
        yield check_delay(calibrator.sequencer.delay_s, calibration.response if calibration else None)
        blamed = "camera"
        if calibration:
            yield from _check_hood(calibrator, calibration, session.config.scan)
    except CalibrationError as error:
        yield failure(blamed, error)


def check_scanner(conversation: Conversation, session: ScannerSession) -> object:
    conversation.report("Looking at the hood. Keep it empty.")
    return as_reply(_checks(conversation, session), SCANNER_CHECKS)
