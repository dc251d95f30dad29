"""The scanner's thread: keeps the devices open, serves tries, and lends itself to commands."""

import logging
import threading
from collections.abc import Callable, Container, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import cv2

from palmlock.device.base.codes import Fault
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.memory import trim_heap
from palmlock.device.base.sample import Sample
from palmlock.device.config.schema import Config
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.scanning.backend import Backend
from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.enrolment import collect_palm
from palmlock.device.scanning.findings import CAUTIONS
from palmlock.device.scanning.head import WATCH_INTERVAL_S, ScanHead
from palmlock.device.scanning.port import Activity, Doorkeeper
from palmlock.device.scanning.recogniser import Recogniser
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.device.scanning.session import ScannerSession
from palmlock.device.scanning.trial import run_trial
from palmlock.device.scanning.tries import attempt
from palmlock.device.scanning.watchman import Watchman
from palmlock.hal.errors import HardwareError, ProjectorError
from palmlock.hal.imaging import Camera, Device, Projector
from palmlock.hal.pins import Pins

Loan = tuple[Callable[[ScannerSession], Any], Activity, Future[Any]]

STUCK_AFTER_S = 30.0
"""A call that lasts this long is given up, and the watchdog restarts the daemon.

It is long enough for the first import of picamera2 on a Zero 2 W.
"""
RETRY_AFTER_S = 1.0

log = logging.getLogger(__name__)


class ScannerStuckError(PalmlockError):
    """The scanner's thread has hung in a driver, so it cannot run a command's job."""


class Scanner:
    """Only its own thread touches the camera and the projector. Commands hand it a job, and wait."""

    def __init__(
        self,
        config: Config,
        pins: Pins,
        recogniser: Recogniser,
        doorkeeper: Doorkeeper,
        open_backend: Callable[[Config], Backend],
    ) -> None:
        # Its arrays are too small to gain from threads, and the other cores belong to the camera.
        cv2.setNumThreads(1)
        self.started = threading.Event()
        self._config = config
        self._pins = pins
        self._recogniser = recogniser
        self._door = doorkeeper
        self._open_backend = open_backend
        self._backend = open_backend(config)
        self._calls = CallTimer()
        self._watchman = Watchman(config.state_dir, doorkeeper.monotonic_s)
        self._stopping = threading.Event()
        self._loans: SimpleQueue[Loan] = SimpleQueue()
        self._lent = threading.Lock()
        self.commands: dict[str, Handler] = {**self._backend.commands, "test": self._test}

    def stop(self) -> None:
        self._stopping.set()

    def apply(self, config: Config) -> None:
        self._config = config

    def is_stuck(self) -> bool:
        return self._calls.elapsed_s > STUCK_AFTER_S

    def hung_device(self) -> Device | None:
        """The device whose driver should have returned by now. It is known before `is_stuck` is."""
        return self._calls.hung()

    def collect_palm(self, conversation: Conversation, own_palms: Container[int]) -> list[Sample]:
        return self.borrow(
            partial(collect_palm, conversation, self._recogniser, own_palms, cue=self._door.cue),
            Activity.ENROLLING,
        )

    def _test(self, conversation: Conversation) -> object:
        return self.borrow(partial(run_trial, conversation, self._recogniser, self._door), Activity.SERVICE)

    def borrow[Result](self, job: Callable[[ScannerSession], Result], activity: Activity) -> Result:
        """Runs the job on the scanner's thread. Meanwhile no palm opens the door."""
        if not self._lent.acquire(blocking=False):
            raise PalmlockError("Another command is using the scanner. Let it finish, or interrupt it.")
        try:
            done: Future[Result] = Future()
            self._loans.put((job, activity, done))
            while not wait([done], RETRY_AFTER_S).done:
                if self.is_stuck() and done.cancel():
                    raise ScannerStuckError(
                        "A call to the camera or the projector has hung. Restart the daemon."
                    )
            return done.result()
        finally:
            self._lent.release()
            trim_heap()

    def _next_loan(self, wait_s: float) -> Loan | None:
        try:
            loan = self._loans.get(timeout=wait_s)
        except Empty:
            return None
        return loan if loan[2].set_running_or_notify_cancel() else None

    def run(self) -> None:
        """Serves until `stop`. After any failure it shows a fault and opens the devices again."""
        trim_heap()
        built_from = _rig_sections(self._config)
        while not self._stopping.is_set():
            config = self._config
            try:
                if _rig_sections(config) != built_from:
                    self._backend, built_from = self._open_backend(config), _rig_sections(config)
                    self.commands.update(self._backend.commands)
                with self._opened(config) as session:
                    self._serve(session)
            except Exception as error:
                if not isinstance(error, HardwareError):
                    log.exception("The scanner failed, and starts again")
                refusal = self._show_failure(error)
                if loan := self._next_loan(RETRY_AFTER_S):
                    loan[2].set_exception(refusal)

    def _show_failure(self, error: Exception) -> PalmlockError:
        """Raises the fault, and returns what to tell a borrower."""
        fault, explanation = Fault.SCANNER, f"The scanner failed with {error!r}. See the journal."
        if isinstance(error, HardwareError):
            fault = Fault.PROJECTOR if isinstance(error, ProjectorError) else Fault.CAMERA
            explanation = str(error)
        self._door.set_scanner_faults({fault: explanation})
        self._door.show_activity(Activity.WAITING)
        self.started.set()
        return PalmlockError(explanation)

    @contextmanager
    def _opened(self, config: Config) -> Iterator[ScannerSession]:
        with ExitStack() as devices:
            with self._calls("projector", STUCK_AFTER_S):
                projector = self._backend.rig.open_projector()
            devices.callback(self._close, "projector", projector)
            with self._calls("camera", STUCK_AFTER_S):
                camera = self._backend.rig.open_camera()
            devices.callback(self._close, "camera", camera)
            sequencer = Sequencer(camera, projector, self._calls)
            yield ScannerSession(
                config, self._backend, sequencer, self._pins, lambda: not self._stopping.is_set()
            )

    def _close(self, name: Device, device: Camera | Projector) -> None:
        with self._calls(name):
            device.close()

    def _show_findings(self, session: ScannerSession) -> None:
        """Raises what the self-checks have found and a missing calibration, and clears the rest."""
        findings = self._watchman.findings
        faults = {code: detail for code, detail in findings.items() if isinstance(code, Fault)}
        self._door.set_scanner_faults(
            faults if session.head else {Fault.UNCALIBRATED: session.uncalibrated_because}
        )
        for fault in (Fault.KNOCKED, Fault.BLOCKED):
            self._door.set_fault(fault, faults.get(fault))
        for caution in CAUTIONS:
            self._door.set_warning(caution, findings.get(caution))

    def _report(self, session: ScannerSession) -> None:
        # A recording cannot show the probes, and has no hood to watch.
        self._watchman.use(None if self._backend.replayed else session.head)
        self._show_findings(session)
        self._door.show_activity(Activity.WAITING)
        self.started.set()

    def _serve(self, session: ScannerSession) -> None:
        self._report(session)
        while not self._stopping.is_set() and session.config is self._config:
            if loan := self._next_loan(0 if session.head else WATCH_INTERVAL_S):
                self._lend(session, *loan)
            elif session.head:
                self._watch(session, session.head)

    def _lend(
        self,
        session: ScannerSession,
        job: Callable[[ScannerSession], Any],
        activity: Activity,
        done: Future[Any],
    ) -> None:
        self._door.show_activity(activity)
        try:
            try:
                result = job(session)
            finally:
                session.reset()
                self._report(session)
        except PalmlockError as error:
            done.set_exception(error)
        except Exception as error:
            done.set_exception(self._show_failure(error))
            raise
        else:
            done.set_result(result)

    def _watch(self, session: ScannerSession, head: ScanHead) -> None:
        scans_before = head.scans_taken
        self._answer_any_hand(session, head)
        if head.scans_taken != scans_before:
            trim_heap()
        if self._watchman.tick(head, session.presence):
            self._show_findings(session)

    def _answer_any_hand(self, session: ScannerSession, head: ScanHead) -> None:
        scanning = False

        def on_scan() -> None:
            nonlocal scanning
            scanning = True
            self._door.show_activity(Activity.SCANNING)

        if first := session.presence.poll(head, on_scan):
            if self._door.begin_try():
                outcome = attempt(head, first, self._recogniser.decide)
                self._door.finish_try(outcome)
                if not outcome.judged:
                    session.presence.invite()
            head.rest()
        if scanning:
            self._door.show_activity(Activity.WAITING)


def _rig_sections(config: Config) -> tuple[object, ...]:
    """The parts of the config that a backend is built from. A change in the others only reopens it."""
    return config.camera, config.projector, config.mock, config.replay
