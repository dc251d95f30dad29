"""The daemon's life: start, reload, watchdog and stop."""

import fcntl
import logging
import os
import queue
import signal
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from palmlock.device.backends import hardware
from palmlock.device.base.codes import Event, Fault
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.files import opened_folder
from palmlock.device.base.memory import share_one_heap, tidy_after_bulk_work
from palmlock.device.base.paths import socket_path
from palmlock.device.config.document import ConfigError
from palmlock.device.config.load import load_config
from palmlock.device.config.schema import Config, DoorConfig
from palmlock.device.config.state_dir import locate_state_dir
from palmlock.device.config.wiring_record import recorded_config
from palmlock.device.control.conversation import Handler
from palmlock.device.control.server import ControlServer
from palmlock.device.daemon.assembly import commands_of, housekeeper_of, links_of
from palmlock.device.daemon.controller import Controller
from palmlock.device.daemon.journal import journal
from palmlock.device.daemon.pin_keeper import PinKeeper, rest_abandoned_pins
from palmlock.device.daemon.scanner_host import ScannerFactory, ScannerHost
from palmlock.device.daemon.systemd import notify
from palmlock.device.links.site.serving import serve_site
from palmlock.hal.clock import Clock
from palmlock.hal.errors import PinError
from palmlock.pipeline.policy import Policy

TICK_S = 1.0
_START_WAIT_S = 30.0
_ANSWERED_WHILE_STARTING = ("status",)
_FIXED_UNTIL_RESTART = ("hardware", "state_dir", "key_file")

logger = logging.getLogger(__name__)


def run_daemon(config_path: Path, factory: ScannerFactory | None = None) -> None:
    """Runs the daemon until SIGTERM or SIGINT."""
    os.umask(0o077)
    share_one_heap()
    config_path = config_path.absolute()  # lgpio may change the working directory
    config, mistakes = _config_to_start_with(config_path)
    config.state_dir.mkdir(parents=True, exist_ok=True)
    with journal(), opened_folder(config.state_dir) as folder:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PalmlockError(
                f"A daemon is already running on {config.state_dir}. Stop it first."
            ) from None
        Daemon(config_path, config, mistakes, factory or ScannerFactory()).run()


def _config_to_start_with(path: Path) -> tuple[DoorConfig, str | None]:
    """Returns the config, or for a bad file the last good pin settings and the file's mistakes."""
    try:
        return load_config(path), None
    except ConfigError as error:
        if last_good := recorded_config(locate_state_dir(path, as_service=True)):
            return last_good, str(error)
        raise


class Daemon:
    def __init__(
        self, config_path: Path, config: DoorConfig, mistakes: str | None, factory: ScannerFactory
    ) -> None:
        self._config_path = config_path
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._reloads: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._ready = threading.Event()
        self._stopping = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda received, _: self._signals.put(received))
        self._pins = hardware.open_pins(config.hardware, config.state_dir)
        clock, clock_commands = hardware.open_clock(config.hardware, config.state_dir, self._catch_up)
        policy = config.security.policy() if isinstance(config, Config) else Policy()
        self._make_matcher = partial(factory.matcher, policy)
        self._controller, mistakes = self._take_pins(config, clock, mistakes)
        controller = self._controller
        self._faults, self._door, self._note = controller.faults, controller.door, controller.note
        self._note(Entry(Event.STARTED, reason=config.hardware))
        self._faults.set(Fault.CONFIG, mistakes)
        self._pin_keeper = PinKeeper(controller.config, self._faults)
        self._scanner = ScannerHost(
            factory, self._pins, controller.registry, controller.reception, self._faults, self._note
        )
        self._housekeeper = housekeeper_of(controller)
        self._links = links_of(controller)
        self._server: ControlServer | None = None
        self._handlers = {**clock_commands, **commands_of(controller, self._scanner, self._catch_up)}

    def run(self) -> None:
        door = _start("door", self._door.run)
        try:
            self._door.catch_up()  # from its first reading on, a press counts
            self._pin_keeper.tend()
            self._listen()
            _start("housekeeping", self._keep_house)
            self._supervise(door)
        finally:
            self._stop(door)

    def _take_pins(
        self, config: DoorConfig, clock: Clock, mistakes: str | None
    ) -> tuple[Controller, str | None]:
        """A relay pin that cannot be claimed makes the config a bad one, so the last good wiring is used."""
        rest_abandoned_pins(config, self._pins)
        try:
            return Controller(config, self._pins, clock, self._make_matcher), mistakes
        except PinError as error:
            last_good = recorded_config(config.state_dir)
            if last_good is None or last_good.hardware != config.hardware or last_good.relay == config.relay:
                raise
            return Controller(last_good, self._pins, clock, self._make_matcher), str(error)

    def _supervise(self, door: threading.Thread) -> None:
        while door.is_alive():
            self._door.watch()
            self._scanner.watch()
            if not self._door.is_stuck() and self._scanner.is_alive():
                # Rebuilding the templates for a new code can take minutes.
                notify("WATCHDOG=1" if self._ready.is_set() else "WATCHDOG=1\nEXTEND_TIMEOUT_USEC=30000000")
            try:
                if self._signals.get(timeout=TICK_S / 2) != signal.SIGHUP:
                    return
                self._reloads.put(None)
            except queue.Empty:
                pass
        raise PalmlockError("The door's thread failed, for the reason above.")

    def _stop(self, door: threading.Thread) -> None:
        self._stopping = True
        notify("STOPPING=1")
        if self._server:
            self._server.close()
        self._door.stop()
        door.join(TICK_S * 5)
        self._links.stop()
        self._scanner.stop()
        self._note(Entry(Event.STOPPED))
        self._controller.store.close()
        self._pins.close()

    def _keep_house(self) -> None:
        self._survive(self._start_recognising, self._scanner.report_failure)
        self._survive(self._housekeeper.tick)
        tidy_after_bulk_work()
        self._controller.ready = True
        self._ready.set()
        notify("READY=1")
        while not self._stopping:
            try:
                self._reloads.get(timeout=TICK_S)
            except queue.Empty:
                self._survive(self._housekeeper.tick)
                self._survive(self._pin_keeper.tend)
            else:
                self._survive(self._reload, self._scanner.report_failure)

    def _survive(self, work: Callable[[], None], report: Callable[[Exception], None] | None = None) -> None:
        """Does the work and reports its failure, since none is worth stopping the exit button for."""
        try:
            work()
        except Exception as error:
            if self._stopping:
                return
            if report:
                report(error)
            else:
                logger.exception("Housekeeping failed")

    def _start_recognising(self) -> None:
        config = self._controller.config
        try:
            self._housekeeper.open_store()
        finally:  # the links can report that failure too
            if isinstance(config, Config):
                self._apply_links(config)
        if isinstance(config, Config):
            self._scanner.apply(config)

    def _apply_links(self, config: Config) -> None:
        site = self._controller.site
        site.section = config.site
        self._links.apply(config)
        self._links.keep("site", config.site, partial(serve_site, site))

    def _catch_up(self) -> None:
        """Lets everything that depends on the time act on it now."""
        self._housekeeper.tick()
        self._door.catch_up()

    def _reload(self) -> None:
        try:
            config = self._load_replacement()
            self._pin_keeper.rewire(config, self._controller.apply)
        except (ConfigError, OSError, PinError) as error:
            if Fault.CONFIG in self._faults.present:
                self._faults.set(Fault.CONFIG, str(error))
            self._faults.warn("config", f"The reload was refused, and the earlier config is in use. {error}")
            self._note(Entry(Event.RELOAD_REFUSED, reason="config", details={"detail": str(error)}))
            return
        self._apply_links(config)
        self._admit_group()
        self._faults.warn("config", None)
        self._faults.set(Fault.CONFIG, None)
        self._scanner.apply(config)
        self._note(Entry(Event.RELOADED))

    def _load_replacement(self) -> Config:
        config = load_config(self._config_path)
        for key in _FIXED_UNTIL_RESTART:
            if getattr(config, key) != getattr(self._controller.config, key):
                raise ConfigError(
                    f"{self._config_path}: {key} changes only at a restart. Restart the daemon."
                )
        return config

    def _listen(self) -> None:
        try:
            self._server = ControlServer(socket_path(self._controller.config.state_dir), self._find_handler)
        except OSError as error:
            self._warn("socket", f"There is no control socket, so no command will work: {error}")
            return
        self._admit_group()
        _start("control", self._server.run)

    def _admit_group(self) -> None:
        group = self._controller.config.control_group
        self._faults.warn("group", None)
        try:
            if self._server:
                self._server.admit_group(group)
        except (LookupError, OSError) as error:
            self._warn(
                "group", f"control_group {group} cannot use commands: {error}. The daemon must be in it."
            )

    def _warn(self, topic: str, text: str) -> None:
        self._faults.warn(topic, text)
        logger.warning("%s", text)

    def _find_handler(self, command: str) -> Handler:
        if command not in _ANSWERED_WHILE_STARTING and not self._ready.wait(_START_WAIT_S):
            raise PalmlockError("The daemon is still starting. Try again when `palmlock status` says ready.")
        if handler := self._handlers.get(command) or self._scanner.handler(command):
            return handler
        hint = " It needs `hardware: mock`." if command.startswith("mock_") else ""
        raise BadInputError(f"This daemon has no command {command[:40]!r}.{hint}")


def _start(name: str, body: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=body, name=name, daemon=True)
    thread.start()
    return thread
