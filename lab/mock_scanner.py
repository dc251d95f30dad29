"""The daemon's scan head on the mock rig in this process, for studies that set the optics themselves."""

from palmlock.device.backends.mock_calibration import nominal_calibration
from palmlock.device.config.rig import ScanSection
from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.head import Scan, ScanHead
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.rig import MockRig
from palmlock.hal.mock.subject import Subject
from palmlock.pipeline.palm.watching import has_changed


class MockScanner:
    def __init__(self, settings: RigSettings) -> None:
        self.rig = MockRig(settings)
        sequencer = Sequencer(self.rig.open_camera(), self.rig.open_projector(), CallTimer())
        self.head = ScanHead(sequencer, nominal_calibration(settings), ScanSection(), dark_when_idle=False)

    def scan(self, subject: Subject) -> Scan:
        """Scans as soon as the subject shows. It stays until the next one comes, for `head.scan`."""
        self.head.rest()
        visits, empty = self.rig.visits, self.head.watch()
        visits.add(iter([subject]))
        while not has_changed(empty, self.head.watch()):
            at_rest_s = visits.arrived_s + subject.motion.approach_s
            if visits.present is subject and self.rig.timeline.now_s > at_rest_s:
                break
        return self.head.scan()
