"""`calibrate` and `doctor`, which borrow the scanner. Their code is loaded only when they run."""

from functools import partial

from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.scanning.port import Activity
from palmlock.device.scanning.scanner import Scanner, ScannerStuckError
from palmlock.device.scanning.session import ScannerSession


def service_commands(scanner: Scanner) -> dict[str, Handler]:
    handlers = {"calibrate": _calibrate, "table_checks": _check_table, "scanner_checks": _check}
    return {command: partial(handler, scanner) for command, handler in handlers.items()}


def _calibrate(scanner: Scanner, conversation: Conversation) -> object:
    from palmlock.device.calibrating.guided import calibrate

    return scanner.borrow(partial(calibrate, conversation), Activity.SERVICE)


def _check_table(scanner: Scanner, conversation: Conversation) -> object:
    from palmlock.device.calibrating.calibrator import Calibrator
    from palmlock.device.diagnosis.table import check_table

    def check(session: ScannerSession) -> object:
        calibrator = Calibrator(session.sequencer, partial(session.check_wanted, conversation))
        return check_table(
            conversation.arguments, calibrator, session.asking_for("plane"), conversation.report
        )

    return scanner.borrow(check, Activity.SERVICE)


def _check(scanner: Scanner, conversation: Conversation) -> object:
    from palmlock.device.diagnosis.check import SCANNER_CHECKS, as_reply, failure
    from palmlock.device.diagnosis.optics import check_scanner

    try:
        return scanner.borrow(partial(check_scanner, conversation), Activity.SERVICE)
    except ScannerStuckError as error:
        return as_reply([failure("camera", error)], SCANNER_CHECKS)
