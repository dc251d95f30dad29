"""The scanner on a mock rig of the test's choosing, in the test's own process."""

from dataclasses import replace

from palmlock.device.config.schema import Config
from palmlock.device.scanning.backend import Backend
from palmlock.device.scanning.call_timer import CallTimer
from palmlock.device.scanning.sequencer import Sequencer
from palmlock.device.scanning.session import ScannerSession
from palmlock.hal.mock.optics import RigSettings
from palmlock.hal.mock.rig import MockRig

SMALL = RigSettings(camera_px=(728, 544))


class Technician:
    """The other end of a conversation."""

    def __init__(self, **arguments):
        self.arguments = arguments
        self.heard = []

    def report(self, text):
        self.heard.append(text)

    def check_connected(self):
        pass


def session_on(state_dir, rig=None, **changes):
    rig = rig or MockRig(replace(SMALL, **changes))
    sequencer = Sequencer(rig.open_camera(), rig.open_projector(), CallTimer())
    return ScannerSession(
        Config(hardware="mock", state_dir=state_dir), Backend(rig), sequencer, None, lambda: True
    )
