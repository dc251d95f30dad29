"""Seeded cases that spoil the door's disk and files, and hold the outcome to the promises of docs/state.md.

Run `python -m tests.support.fault_cases 5000` for at least that many.
"""

import concurrent.futures
import contextlib
import copy
import itertools
import random
import shutil
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path
from unittest import mock

from msgspec import structs

from palmlock.device.config.wiring_record import FILE_NAMES, recorded_config
from palmlock.device.daemon.pin_keeper import PinKeeper
from tests.support.faulty_disk import FaultyDisk
from tests.support.model_door import ModelDoor

STEPS = 10
DISK_FAULTS = ("fails once", "syncs fail", "goes dead", "stalls", "kill", "power cut")
STORED_FILES = ("palmlock.db", "palmlock.db-wal", "revocations", "store.key", *FILE_NAMES)
DAMAGE = ("deleted", "truncated", "byte altered", "page zeroed", "rolled back")
MOMENTS = ("after a stop", "after a kill", "while running")
DRAWS = 8
"""Each kind of damage is done at this many places."""


class Campaign:
    def __init__(self, disk, folder):
        self._disk, self._folder = disk, folder
        self._folders = itertools.count()
        self._is_stalled, self._has_timed_out = False, threading.Event()

    @classmethod
    @contextlib.contextmanager
    def started(cls):
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
            campaign = cls(stack.enter_context(FaultyDisk().installed()), folder)
            for module in ("audit", "bundle", "database"):
                stack.enter_context(mock.patch(f"palmlock.device.store.{module}.wait", campaign._wait))
            yield campaign

    def cases(self, seed):
        """Returns each case of one mix of steps, as a method and its arguments."""
        with self._door() as door:
            counted = []
            self._disk.before = lambda *_: counted.append(None)
            self._play(door, seed)
        return [
            *((self.disk_case, seed, fault, at) for at in range(len(counted)) for fault in DISK_FAULTS),
            *(
                (self.damage_case, seed, *how)
                for how in itertools.product(STORED_FILES, DAMAGE, MOMENTS, range(DRAWS))
            ),
        ]

    def run(self, case):
        """Says whether the case had anything to spoil."""
        method, *arguments = case
        try:
            return method(*arguments)
        except Exception as error:
            error.add_note(f"In {method.__name__}{tuple(arguments)}")
            raise

    def disk_case(self, seed, fault, at):
        """Spoils the write or sync of that number. A lasting failure ends with the step."""
        rng, count, struck = random.Random(f"{seed} {at}"), itertools.count(), []
        with self._door() as door:

            def before(kind, _):
                if next(count) == at:
                    struck.append(self._strike(door, fault, rng))
                    return fault in ("fails once", "goes dead") or (fault == "syncs fail" and kind == "sync")
                return struck and (fault == "goes dead" or (fault == "syncs fail" and kind == "sync"))

            self._disk.before = before
            self._play(door, seed, until=lambda: struck)
            if not struck:
                return False
            if isinstance(struck[0], Exception):
                raise struck[0]
            if fault in ("kill", "power cut"):
                self._check_restart(door, *struck[0])
                return True
            if rng.random() < 0.5:
                door.tick()
            door.settle()
            left = self._disk.files()
            self._disk.before = lambda *_: False
            # Only an error that warns of a restart excuses one from finding the acknowledged state.
            may_differ = any("restart" in error for error in door.errors)
            models = [door.model, door.intended, _unlocked(door.model)] if may_differ else [door.model]
            if fault != "stalls":
                self._check_restart(door, left, models, door.admitted)
            self._check_healed(door)
        return True

    def damage_case(self, seed, name, damage, moment, draw):
        rng, earlier = random.Random(f"{seed} {name} {damage} {moment} {draw}"), []
        with self._door() as door:
            keeper = PinKeeper(structs.replace(door.config, tamper=None), door.controller.faults)
            keeper.tend()
            earlier.append(self._disk.files())
            keeper.rewire(door.config, lambda _: None)
            self._play(door, seed, until=lambda: earlier.append(self._disk.files()))
            door.tick()
            door.settle()
            logged = door.stored_log()
            if moment == "after a stop":
                door.close()
            files = self._disk.files()
            spoiled = _spoil(files.get(name), damage, [old.get(name) for old in earlier], rng)
            if spoiled == files.get(name):
                return False
            if moment == "while running":
                _put(door.config.state_dir / name, spoiled)
                keeper.tend()
                self._check_damaged(door, door, logged, name, damage)
                return True
            with self._door({**files, name: spoiled}, door) as again:
                assert recorded_config(again.config.state_dir).tamper == door.config.tamper
                PinKeeper(again.config, again.controller.faults).tend()
                self._check_damaged(again, door, logged, name, damage)
        return True

    @contextlib.contextmanager
    def _door(self, files=None, after=None):
        folder = self._folder / str(next(self._folders))
        folder.mkdir()
        for name, content in (files or {}).items():
            _put(folder / name, content)
        self._disk.before = lambda *_: False
        door = ModelDoor(folder, after and after.model, after and after.clock)
        door.settle()
        self._disk.watch(folder)
        try:
            yield door
        finally:
            self._disk.before = lambda *_: False
            door.close()
            shutil.rmtree(folder)

    def _play(self, door, seed, until=lambda: False):
        rng = random.Random(seed)
        for step in door.mix(rng, STEPS):
            door.take(step, rng)
            if until():
                return

    def _wait(self, futures, timeout_s):
        """Stands in for waiting with a time limit, which runs out exactly when the disk is stalled."""
        while not (waited := concurrent.futures.wait(futures, 0.002)).done:
            if self._is_stalled:
                self._has_timed_out.set()
                break
        return waited

    def _strike(self, door, fault, rng):
        """Runs inside the write or the sync, where an exception would be lost, so it returns any."""
        try:
            if fault == "stalls":
                self._stall(door, rng)
            models = copy.deepcopy([door.model, door.intended])
            return self._disk.files(synced_only=fault == "power cut"), models, door.admitted
        except Exception as error:  # noqa: BLE001
            return error

    def _stall(self, door, rng):
        """Promise 2: every way of locking works while the write hangs, and so does the way out."""
        self._has_timed_out.clear()
        self._is_stalled = True
        try:
            if rng.random() < 0.5:
                self._has_timed_out.wait(0.02)
            door.wait(8)
            assert not door.output()
            door.press()
            assert door.output()
            door.wait(8)
            assert not door.output()
            if rng.random() < 0.3:
                door.controller.gate.end_unlock("test")
            if rng.random() < 0.3:
                door.controller.gate.start_lockdown("test")
                door.lockdown_meanwhile = True
                assert door.controller.gate.lockdown
        finally:
            self._is_stalled = False

    def _check_restart(self, door, files, models, admitted):
        """Promises 1 and 3: a new start finds what was acknowledged, and a true log of the relay."""
        with self._door(files, door) as again:
            assert set(again.faults()) <= {"mended"}
            assert (again.found(), again.controller.gate.lockdown) in [(m.people, m.lockdown) for m in models]
            grants = [event for event in again.stored_log() if event.event in ("granted", "unlock")]
            assert sum("unconfirmed" not in event.details for event in grants) <= door.admitted
            assert len(grants) >= admitted

    def _check_healed(self, door):
        """Promises 1, 3, 6 and 7, once the disk works again."""
        for _ in range(2):
            door.tick()
            door.settle()
        for _ in range(2):
            assert (door.faults(), door.controller.status().warnings) == ([], [])
            assert (door.found(), door.controller.gate.lockdown) == (door.model.people, door.model.lockdown)
            grants = [event for event in door.stored_log() if event.event in ("granted", "unlock")]
            assert len(grants) == door.admitted
            assert not any("unconfirmed" in event.details for event in grants)
            door.restart()
        _check_entry(door, everybody=True)

    def _check_damaged(self, door, was, logged, name, damage):
        """Promises 4, 5 and 7."""
        model = was.model
        for _ in range(12):  # long enough for the patrol to read everything
            door.tick()
        door.settle()
        faults = door.controller.faults.present
        said, is_damaged = " ".join(faults.values()), "store" in door.faults()
        assert door.controller.gate.lockdown == model.lockdown
        is_whole = not is_damaged and door.found() == model.people and len(door.stored_log()) >= len(logged)
        must_be_seen = name in FILE_NAMES or (damage == "deleted" and not name.endswith("-wal"))
        assert faults or (is_whole and not must_be_seen)
        assert set(door.faults()) <= {"store", "mended"}
        _check_entry(door, everybody=is_whole, end_lockdown=False)

        door.backup = was.backup
        recover = door.restore if was.backup else lambda **options: door.command("recover", **options)
        door.settle()
        before = _stored(self._disk.files(), door)
        said += recover(dry_run=True)[1]
        door.settle()
        assert _stored(self._disk.files(), door) == before
        recover(yes=True)
        door.tick()
        assert (door.faults(), door.controller.gate.lockdown) == ([], model.lockdown)
        found = door.found()
        for person, member in model.people.items():
            hands = found[person].hands if person in found else set()
            assert hands >= member.hands & was.backed_up
            assert hands == member.hands or f"'{person}'" in said or name == "store.key"
        assert found.keys() <= model.people.keys()
        _check_entry(door, everybody=found == model.people)
        # A number names one event for good.
        earlier = {event.seq: event for event in logged}
        reused = [event for event in door.stored_log() if earlier.get(event.seq, event)[:5] != event[:5]]
        assert len(reused) <= (damage == "byte altered")  # the text of an event has no checksum


def _check_entry(door, everybody, end_lockdown=True):
    """Nobody who is barred gets in, and with `everybody` all the others do."""
    model = door.model
    if model.lockdown and end_lockdown:
        door.controller.gate.end_lockdown("test")
        model.lockdown = False
    for hand in range(1, model.hands_ever + 1):
        allowed = model.may_enter(hand) and not model.lockdown
        granted = door.show(hand)
        assert granted == allowed if everybody else granted <= allowed


def _stored(files, door):
    """A store that works goes on logging, so only a damaged one must stay the same to the byte."""
    is_damaged = "store" in door.faults()
    return sorted(files), door.found(), is_damaged and files


def _unlocked(model):
    return type(model)(model.people, False, model.hands_ever)


def _spoil(content, damage, earlier, rng):
    if damage == "deleted" or not content:
        return None if damage == "deleted" else content
    at = rng.randrange(len(content))
    if damage == "truncated":
        return content[: rng.choice([0, at, at - at % 4096, len(content) - 1])]
    if damage == "byte altered":
        at = rng.choice([index for index in range(at, len(content)) if content[index]][:64] or [at])
        return content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]
    if damage == "page zeroed":
        start = at - at % 4096
        return content[:start] + bytes(len(content[start : start + 4096])) + content[start + 4096 :]
    return rng.choice([old for old in earlier if old not in (None, content)] or [content])


def _put(path, content):
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(content)


def main(at_least, first_seed=0):
    done = Counter()
    with Campaign.started() as campaign:
        for seed in itertools.count(first_seed):
            for case in campaign.cases(seed):
                done[case[2] if case[0] == campaign.disk_case else case[3]] += campaign.run(case)
            print(f"Mix {seed}: {done.total()} cases so far.", flush=True)
            if done.total() >= at_least:
                break
    print(f"All {done.total()} cases kept the promises: {dict(done)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
