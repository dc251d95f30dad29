"""Hands the housekeeper, each command and each link the parts of the controller that it needs."""

import threading
from collections.abc import Callable
from functools import partial

from palmlock.device.base.codes import Fault
from palmlock.device.config.privacy import PrivacySection
from palmlock.device.config.schema import Config
from palmlock.device.control.conversation import Handler
from palmlock.device.daemon.commands.backups import BackupCommands
from palmlock.device.daemon.commands.clock import ClockCommand
from palmlock.device.daemon.commands.door import DoorCommands
from palmlock.device.daemon.commands.log import LogCommand
from palmlock.device.daemon.commands.people.advice import Advice
from palmlock.device.daemon.commands.people.enrol import EnrolCommand
from palmlock.device.daemon.commands.people.export import ExportCommand
from palmlock.device.daemon.commands.people.roster import RosterCommands
from palmlock.device.daemon.commands.people.staff import StaffCommands
from palmlock.device.daemon.commands.site import SiteCommands
from palmlock.device.daemon.controller import Controller
from palmlock.device.daemon.housekeeping import Housekeeper
from palmlock.device.daemon.retention import Retention
from palmlock.device.daemon.scanner_host import ScannerHost
from palmlock.device.links.host import LinkHost
from palmlock.device.links.ports import MqttPorts, OsdpPorts


def housekeeper_of(controller: Controller) -> Housekeeper:
    retention = Retention(
        rules=partial(_privacy_of, controller),
        registry=controller.registry,
        audit=controller.store.audit,
        timekeeper=controller.timekeeper,
        site=controller.site,
    )
    return Housekeeper(
        store=controller.store,
        registry=controller.registry,
        timekeeper=controller.timekeeper,
        lockout=controller.lockout,
        admission=lambda: controller.gate.admission,
        faults=controller.faults,
        retention=retention,
    )


def commands_of(
    controller: Controller, scanner: ScannerHost, catch_up: Callable[[], None]
) -> dict[str, Handler]:
    store, registry, timekeeper = controller.store, controller.registry, controller.timekeeper
    site, one_at_a_time = controller.site, threading.Lock()
    door = DoorCommands(
        gate=controller.gate,
        lockout=controller.lockout,
        store=store,
        registry=registry,
        faults=controller.faults,
        status=controller.status,
        relay=lambda: controller.config.relay,
    )
    clock = ClockCommand(timekeeper=timekeeper, audit=store.audit, registry=registry, catch_up=catch_up)
    log = LogCommand(
        history=store.history,
        flush=store.audit.flush,
        enrolled=lambda: ((person.uid, person.name) for person in registry.roster.people()),
        zone=lambda: timekeeper.zone,
        config=lambda: controller.config,
    )
    backups = BackupCommands(
        registry=registry,
        recovery=controller.recovery,
        timekeeper=timekeeper,
        note=controller.note,
        one_at_a_time=one_at_a_time,
        events=store.history.events,
        check_writable=site.check_writable,
    )
    advice = Advice(controller.gate, timekeeper)
    enrol = EnrolCommand(
        registry=registry,
        site=site,
        advice=advice,
        collect_palm=lambda conversation, replaced: scanner.scanner().collect_palm(conversation, replaced),
        one_at_a_time=one_at_a_time,
        requires_consent=lambda: _privacy_of(controller).require_consent,
        note=controller.note,
        wall_s=timekeeper.wall_s,
    )
    people = (
        RosterCommands(registry=registry, site=site, advice=advice, catch_up=catch_up),
        StaffCommands(registry=registry, site=site, advice=advice, note=controller.note, catch_up=catch_up),
        ExportCommand(
            registry=registry, history=store.history, flush=store.audit.flush, note=controller.note
        ),
    )
    groups = (door, clock, log, backups, enrol, *people, SiteCommands(site, store.audit.flush))
    return {name: handler for group in groups for name, handler in group.handlers().items()}


def links_of(controller: Controller) -> LinkHost:
    gate, timekeeper, faults = controller.gate, controller.timekeeper, controller.faults

    def unlock(asked_by: str, until_s: float) -> None:
        faults.check_absent(Fault.CONFIG)
        gate.unlock(asked_by, until_s=until_s)

    mqtt = MqttPorts(
        clock=controller.clock,
        note=controller.note,
        status=controller.status,
        wiring=lambda: controller.config,
        wall_s=timekeeper.wall_s,
        clock_is_trusted=lambda: timekeeper.trust() != "none",
        unlock=unlock,
        end_unlock=gate.end_unlock,
        saved=controller.store.settings,
        history=controller.store.history,
    )
    osdp = OsdpPorts(
        clock=controller.clock,
        note=controller.note,
        alarms=lambda: controller.door.state.alarms,
        faults=faults,
        led=controller.led,
        use_panel=partial(setattr, gate, "panel"),
    )
    return LinkHost(mqtt, osdp, controller.links, faults.warnings)


def _privacy_of(controller: Controller) -> PrivacySection:
    """A door that runs on its remembered wiring, because its config is bad, erases nothing."""
    return controller.config.privacy if isinstance(controller.config, Config) else PrivacySection()
