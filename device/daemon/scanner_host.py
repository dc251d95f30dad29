"""Starts the scanner and keeps an eye on it. Whatever becomes of it, the door goes on."""

import logging
import threading
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from palmlock.device.backends.hardware import open_backend
from palmlock.device.base.codes import Event, Fault
from palmlock.device.base.entries import Entry, Note
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.faults import Faults
from palmlock.device.base.sample import Sample
from palmlock.device.config.schema import Config
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.people.matcher import FetchTemplates, Matcher
from palmlock.device.people.registry import Registry
from palmlock.device.scanning.port import Doorkeeper
from palmlock.hal.pins import Pins
from palmlock.pipeline.policy import Policy

_AUDITED_COMMANDS = ("test", "calibrate")
# A scan takes under a second, so a thread that has not stopped by then has hung.
_STOP_TIMEOUT_S = 3.0
_FAULT_OF_DEVICE = {"camera": Fault.CAMERA, "projector": Fault.PROJECTOR}
_HUNG = "A call to it has hung."

logger = logging.getLogger(__name__)


class PalmScanner(Protocol):
    @property
    def started(self) -> threading.Event: ...

    @property
    def commands(self) -> Mapping[str, Handler]: ...

    def run(self) -> None: ...

    def stop(self) -> None: ...

    def apply(self, config: Config) -> None: ...

    def is_stuck(self) -> bool: ...

    def hung_device(self) -> str | None: ...

    def collect_palm(self, conversation: Conversation, own_palms: Container[int]) -> list[Sample]: ...


def _real_matcher(policy: Policy, fetch: FetchTemplates) -> Matcher:
    from palmlock.device.scanning.recogniser import Recogniser

    return Recogniser(policy, fetch)


def _real_scanner(config: Config, pins: Pins, matcher: Any, doorkeeper: Doorkeeper) -> PalmScanner:
    from palmlock.device.daemon.scanner_commands import service_commands
    from palmlock.device.scanning.scanner import Scanner

    scanner = Scanner(config, pins, matcher, doorkeeper, open_backend)
    scanner.commands |= service_commands(scanner)
    return scanner


@dataclass(frozen=True)
class ScannerFactory:
    """Makes the parts that need numpy, which is loaded only once the door is running."""

    matcher: Callable[[Policy, FetchTemplates], Matcher] = _real_matcher
    scanner: Callable[[Config, Pins, Any, Doorkeeper], PalmScanner] = _real_scanner


class ScannerHost:
    def __init__(
        self,
        factory: ScannerFactory,
        pins: Pins,
        registry: Registry,
        doorkeeper: Doorkeeper,
        faults: Faults,
        note: Note,
    ) -> None:
        self._factory, self._pins, self._registry = factory, pins, registry
        self._doorkeeper, self._faults, self._note = doorkeeper, faults, note
        self._hung: Fault | None = None
        self._scanner: PalmScanner | None = None
        self._thread: threading.Thread | None = None
        self._crashed = False

    def apply(self, config: Config) -> None:
        """Hands the scanner a config, and starts it if this is the first good one."""
        registry, policy = self._registry, config.security.policy()
        if policy != registry.matcher.policy:
            registry.matcher.policy = policy
            registry.fit_lines()
        if self._scanner:
            self._scanner.apply(config)
            return
        scanner = self._factory.scanner(config, self._pins, registry.matcher, self._doorkeeper)
        self._thread = threading.Thread(target=self._run, args=(scanner,), name="scanner", daemon=True)
        self._thread.start()
        self._scanner = scanner
        self._faults.set(Fault.SCANNER, None)
        while not scanner.started.wait(0.1) and self.is_alive():
            pass

    def report_failure(self, error: Exception) -> None:
        logger.error("The scanner failed", exc_info=error)
        self._faults.set(Fault.SCANNER, repr(error))

    def watch(self) -> None:
        """Raises a device's fault while a call to it hangs, which the scanner's own thread cannot do."""
        device = self._scanner.hung_device() if self._scanner else None
        if self._hung and self._faults.present.get(self._hung) == _HUNG and device is None:
            self._faults.set(self._hung, None)
        self._hung = _FAULT_OF_DEVICE[device] if device else None
        if self._hung:
            self._faults.set(self._hung, _HUNG)

    def is_alive(self) -> bool:
        """Is false only if the scanner has crashed or hung, where a restart might help."""
        return not self._crashed and not (self._scanner and self._scanner.is_stuck())

    def scanner(self) -> PalmScanner:
        self._faults.check_absent(Fault.CONFIG)
        if self._scanner is None or self._crashed:
            raise PalmlockError(f"{Fault.SCANNER.meaning} {Fault.SCANNER.remedy}")
        return self._scanner

    def handler(self, command: str) -> Handler | None:
        handler = self.scanner().commands.get(command)
        if handler and command in _AUDITED_COMMANDS:
            self._note(Entry(Event.SERVICE, reason=command))
        return handler

    def stop(self) -> None:
        if self._scanner and self._thread:
            self._scanner.stop()
            self._thread.join(_STOP_TIMEOUT_S)

    def _run(self, scanner: PalmScanner) -> None:
        try:
            scanner.run()
        except Exception as error:  # noqa: BLE001 (shown as a fault, until the watchdog restarts the daemon)
            self._crashed = True
            self.report_failure(error)
