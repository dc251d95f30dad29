"""The real daemon around a scanner that only plays its part: a hand is its name, and matches only itself.

Run it as `python -m tests.support.scripted CONFIG`.
"""

import hashlib
import os
import queue
import sys
import threading
from pathlib import Path

from palmlock.device.base.codes import Fault
from palmlock.device.base.errors import PalmlockError
from palmlock.device.base.sample import Sample
from palmlock.device.daemon.lifecycle import run_daemon
from palmlock.device.daemon.scanner_host import ScannerFactory
from palmlock.device.scanning.port import Activity, PalmTakenError, TryOutcome
from palmlock.pipeline.refusal import Refusal

ROI_BYTES = 51_000
TEMPLATE_BYTES = 2000
SAMPLES = 4
_FAKES = {"flat": TryOutcome(Refusal.NOT_SKIN, judged=True), "blur": TryOutcome(Refusal.MOVED, judged=False)}


def sample_of(hand):
    roi = (hashlib.sha256(str(hand).encode()).digest() * ROI_BYTES)[:ROI_BYTES]
    return Sample(roi, ScriptedRecogniser.encode_stored(roi))


class ScriptedRecogniser:
    code_version = os.environ.get("SCRIPTED_CODE_VERSION", "1")

    def __init__(self, policy, fetch=None):
        self.policy = policy
        self._templates = {}
        self.fitted_palms = None

    def add(self, palm_id, templates):
        self._templates[palm_id] = templates[0]

    def remove(self, palm_id):
        self._templates.pop(palm_id, None)

    def owner_of(self, roi):
        stored = self.encode_stored(roi)
        return next((palm for palm, template in self._templates.copy().items() if template == stored), None)

    def lacks_material(self, palm_id):
        return False

    def side_of(self, rois):
        return "left"

    def fit_lines(self, rois):
        self.fitted_palms = len({palm_id for palm_id, _ in rois})

    @classmethod
    def encode_stored(cls, roi):
        return bytes([int(cls.code_version)]) + roi[1:TEMPLATE_BYTES]


class ScriptedScanner:
    def __init__(self, config, pins, recogniser, doorkeeper):
        self._recogniser, self._doorkeeper = recogniser, doorkeeper
        self._visitors, self._to_enrol = queue.SimpleQueue(), queue.SimpleQueue()
        self._stuck = False
        self.started = threading.Event()
        self.commands = {
            "mock_present": self._present,
            "mock_fault": self._fail,
            "test": lambda _: {"level": recogniser.policy.level, "fitted_palms": recogniser.fitted_palms},
        }

    def run(self):
        self.started.set()
        while visitor := self._visitors.get():
            if visitor["hand"] == "crash":
                raise RuntimeError("a mistake in the scanner")
            if self._doorkeeper.begin_try():
                self._doorkeeper.finish_try(_FAKES.get(visitor["as"]) or self._judge(visitor["hand"]))

    def stop(self):
        self._visitors.put(None)

    def apply(self, config):
        pass

    def is_stuck(self):
        return self._stuck

    def hung_device(self):
        return "camera" if self._stuck else None

    def collect_palm(self, conversation, own_palms):
        conversation.report("Hold your hand over the reader.")
        self._doorkeeper.show_activity(Activity.ENROLLING)
        try:
            sample = sample_of(self._wait_for_hand(conversation))
        finally:
            self._doorkeeper.show_activity(Activity.WAITING)
        owner = self._recogniser.owner_of(sample.roi)
        if owner is not None and owner not in own_palms:
            raise PalmTakenError(owner)
        return [sample] * SAMPLES

    def _wait_for_hand(self, conversation):
        while True:
            conversation.check_connected()
            try:
                return self._to_enrol.get(timeout=0.02)
            except queue.Empty:
                pass

    def _judge(self, hand):
        palm_id = self._recogniser.owner_of(sample_of(hand).roi)
        return TryOutcome(Refusal.STRANGER if palm_id is None else palm_id, True, {"decision_ms": 1})

    def _present(self, conversation):
        arguments = conversation.arguments
        if arguments.get("for_enroll"):
            self._to_enrol.put(arguments["hand"])
        else:
            self._visitors.put(arguments)

    def _fail(self, conversation):
        device, failure = conversation.arguments["device"], conversation.arguments["failure"]
        self._stuck = failure == "stuck"
        self._doorkeeper.set_scanner_faults({} if failure == "none" else {Fault[device.upper()]: failure})


def run(config_path):
    run_daemon(Path(config_path), ScannerFactory(ScriptedRecogniser, ScriptedScanner))


def fork_for_each_line(config_path):
    """Starts a daemon in a few milliseconds, since everything is imported. Prints its pid, then its end."""
    import palmlock.device.scanning.enrolment  # noqa: F401
    from palmlock.device.config.load import load_config

    load_config(Path(config_path))
    while sys.stdin.readline():
        if (pid := os.fork()) == 0:
            run(config_path)
            os._exit(0)
        print(pid, flush=True)
        print(os.waitpid(pid, 0)[1], flush=True)


if __name__ == "__main__":
    try:
        (fork_for_each_line if "--fork" in sys.argv else run)(sys.argv[1])
    except PalmlockError as error:
        sys.exit(str(error))
