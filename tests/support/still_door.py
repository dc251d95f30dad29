"""The controller in this process, on a clock that moves only when told to, with a real store."""

import contextlib
import sqlite3
import threading
from functools import partial

from palmlock.device.backends.mock_door import MockDoor
from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.config.schema import Config
from palmlock.device.daemon.assembly import housekeeper_of
from palmlock.device.daemon.controller import Controller
from palmlock.device.door.thread import DOUBT_POLL_S
from palmlock.device.people.person import Palm, Person
from palmlock.device.scanning.port import TryOutcome
from palmlock.device.store.database import Database
from palmlock.hal.mock.pins import MockPins
from palmlock.pipeline.policy import Policy
from tests.support.scripted import ScriptedRecogniser, sample_of

MONDAY_NOON_UTC_S = 1_803_902_400  # 1 March 2027
EVERY_WIRE = {
    "door_contact": {"pin": 25},
    "tamper": {"pin": 5},
    "fire_input": {"pin": 6},
    "buzzer": {"pin": 12},
    "alarm_output": {"pin": 16},
    "health_output": {"pin": 26},
}


class StillClock:
    def __init__(self):
        self.now_s, self.wall_offset_s, self.vouched_by = 0.0, MONDAY_NOON_UTC_S, "ntp"

    def monotonic_s(self):
        return self.now_s

    def wall_s(self):
        return self.now_s + self.wall_offset_s

    def source(self):
        return self.vouched_by


class StillDoor:
    def __init__(self, state_dir, settings=None, pins_type=MockPins, clock=None):
        self.config = Config.of(
            hardware="mock", state_dir=state_dir, **{"timezone": "UTC", **EVERY_WIRE, **(settings or {})}
        )
        self.clock, self.world, self.pins = clock or StillClock(), MockDoor(self.config), pins_type(state_dir)
        self._turning = threading.RLock()
        self._start()

    def restart(self):
        self.close()
        self._start()

    def close(self):
        self.controller.store.close()

    def wait(self, seconds):
        self.clock.now_s += seconds
        self.controller.door.catch_up()

    def tick(self):
        self._housekeeper.tick()

    def switch(self, name, active, for_ms=60):
        """Set an input, and let the door poll it for a while."""
        self.world.set_input(name, active)
        for _ in range(round(for_ms / 1000 / DOUBT_POLL_S)):
            self.wait(DOUBT_POLL_S)

    def press(self, for_ms=100):
        self.switch("exit_button", True, for_ms)
        self.switch("exit_button", False)

    def enrol(self, name, duress=False, **terms):
        palm = Palm(enrolled="2027-03-01T12:00:00.000Z", duress=duress)
        person = Person(name=name, palms=(palm,), **terms)
        self.controller.registry.save(person, Entry(Event.ENROLLED, name), {palm.id: [sample_of(name)]})
        return palm.id

    def attempt(self, result, judged=True):
        """Returns the try's reason, which is `palm` for a grant."""
        reception = self.controller.reception
        if reception.begin_try():
            reception.finish_try(TryOutcome(result, judged))
        return reception.tally[1].reason

    def output(self, name="relay"):
        return self.world.outputs()[name]

    def alarms(self):
        return self.controller.status().alarms

    def faults(self):
        return [fault.code for fault in self.controller.status().faults]

    def set_read_only(self, read_only):
        database = self.controller.store.database
        database._open = lambda mode: Database._open(database, "ro" if read_only else mode)
        database.submit_unconnected(database._close_writer).result()

    def stored(self):
        """Event and reason of all that is committed, as another process would see it."""
        with contextlib.closing(sqlite3.connect(self.controller.store.database.path)) as connection:
            return connection.execute("SELECT event, reason FROM events ORDER BY seq").fetchall()

    def logged(self):
        self.tick()
        return self.stored()

    def _do_at_once(self, work, withdraw=False):
        """Stands in for the door's thread."""
        with self._turning:
            return work()

    def _start(self):
        matcher = partial(ScriptedRecogniser, Policy())
        self.controller = Controller(self.config, self.pins, self.clock, matcher)
        self.controller.door._ask = self._do_at_once
        self._housekeeper = housekeeper_of(self.controller)
        self.tick()
        self.controller.ready = True
        self.wait(0)
