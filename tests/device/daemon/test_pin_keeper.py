"""Through a reload and through damage, the wiring record stays true to the pins."""

import pytest
from msgspec import structs

from palmlock.device.backends.release import release_outputs
from palmlock.device.config.wiring_record import FILE_NAMES, recorded_config
from palmlock.device.daemon.pin_keeper import PinKeeper, rest_abandoned_pins
from palmlock.hal.errors import PinError
from palmlock.hal.mock.pins import MockPins
from tests.support.daemon import wait_until

BUSY_PIN = 13


class PinsWithOneBusy(MockPins):
    is_busy = True

    def claim_output(self, pin, level):
        self._check(pin)
        super().claim_output(pin, level)

    def claim_input(self, pin, pull):
        self._check(pin)
        super().claim_input(pin, pull)

    def _check(self, pin):
        if pin == BUSY_PIN and self.is_busy:
            raise PinError(f"GPIO {pin} is busy.")


def moved(config, wire, pin):
    return structs.replace(config, **{wire: structs.replace(getattr(config, wire), pin=pin)})


@pytest.mark.parametrize("wire", ["relay", "exit_button", "buzzer"])
def test_a_pin_that_cannot_be_claimed_leaves_the_old_wiring_in_use_and_on_record(still, wire):
    door = still(pins_type=PinsWithOneBusy)
    with pytest.raises(PinError, match="busy"):
        PinKeeper(door.config, door.controller.faults).rewire(
            moved(door.config, wire, BUSY_PIN), door.controller.apply
        )
    door.press()
    assert (door.output(), door.faults()) == (True, [])
    assert recorded_config(door.config.state_dir).wires() == door.config.wires()


def test_the_fault_of_a_busy_pin_clears_once_it_is_free(still):
    door = still({"buzzer": {"pin": BUSY_PIN}}, pins_type=PinsWithOneBusy)
    assert door.faults() == ["pins"]
    door.pins.is_busy = False
    door.wait(1)
    assert door.faults() == []


@pytest.mark.parametrize("rewired", [False, True])
@pytest.mark.parametrize("afterwards", ["release", "start"])
def test_a_kill_in_the_middle_of_a_reload_leaves_neither_relay_pin_driven(
    door, tmp_path, rewired, afterwards
):
    new, config_path = moved(door.config, "relay", 13), tmp_path / "config.yaml"
    config_path.write_text(f"hardware: mock\nstate_dir: {door.config.state_dir}\n")

    def die_unlocked(config):
        if rewired:
            door.controller.apply(config)
        door.controller.gate.unlock("test", hold_s=600)
        if afterwards == "release":
            release_outputs(config_path)
        else:
            rest_abandoned_pins(door.config if rewired else new, MockPins(door.config.state_dir))
        assert not any(map(door.pins.driven_level, (13, 17)))

    PinKeeper(door.config, door.controller.faults).rewire(new, die_unlocked)


@pytest.mark.parametrize("name", FILE_NAMES)
def test_the_exit_works_with_a_bad_config_and_an_altered_record(daemon, name):
    daemon.stop()
    daemon.config_path.write_text(daemon.config_path.read_text() + "\toops")
    record = daemon.state_dir / name
    record.write_text(record.read_text().replace("17", "16"))
    assert daemon.start().faults() == ["config", "mended"]
    daemon.door.set_input("exit_button", True)
    wait_until(lambda: MockPins(daemon.state_dir).driven_level(17))
