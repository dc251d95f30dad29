"""The relay, the switches and the alarms, through the pins."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from palmlock.device.base.codes import Fault, Signal
from palmlock.device.base.errors import PalmlockError
from palmlock.device.door.debounce import Debouncer
from palmlock.hal.errors import PinError
from palmlock.hal.mock.pins import MockPins
from palmlock.pipeline.refusal import Refusal


def history(door):
    return [change["active"] for change in door.world.relay_history()]


def lights(door, seconds, name):
    seen = []
    for _ in range(round(seconds / 0.02)):
        door.wait(0.02)
        seen.append(door.output(name))
    return seen


@pytest.mark.parametrize("relay", [{"pin": 17, "active_high": True}, {"pin": 4, "active_high": False}])
def test_a_grant_is_one_pulse_of_the_set_length(still, relay):
    door = still({"relay": {**relay, "pulse_s": 2}})
    assert door.pins.driven_level(relay["pin"]) is not relay["active_high"]
    door.attempt(door.enrol("Ana"))
    door.wait(1.99)
    assert door.pins.driven_level(relay["pin"]) is relay["active_high"]
    door.wait(0.02)
    assert history(door) == [True, False]


def test_it_relocks_once_the_door_has_opened_and_closed(door):
    door.attempt(door.enrol("Ana"))
    door.switch("door_contact", True)
    assert door.output()
    door.switch("door_contact", False)
    assert not door.output()
    assert door.alarms() == []


def test_a_door_that_was_already_closing_does_not_cut_an_exit_short(door):
    door.press()
    door.switch("door_contact", True)
    door.press()
    door.switch("door_contact", False)
    assert door.output()


def test_noise_never_unlocks_and_a_press_unlocks_once(door):
    for length_ms in range(2, 31, 2):
        door.switch("exit_button", True, length_ms)
        door.switch("exit_button", False, 2)
    assert history(door) == []
    door.press(for_ms=2000)
    door.wait(3)
    assert history(door) == [True, False]
    assert door.logged().count(("exit", "button")) == 1


@given(st.lists(st.floats(0.03, 100), min_size=1, max_size=4))
def test_a_stalled_thread_cannot_join_glitches_into_a_press(gaps_s):
    debouncer = Debouncer(False)
    assert not any(debouncer.changes(True, now_s) for now_s in itertools.accumulate([0, *gaps_s]))


def test_a_stuck_button_raises_a_fault_and_the_door_locks(door):
    door.switch("exit_button", True)
    door.wait(31)
    door.wait(0)
    assert (door.faults(), door.output("health_output")) == (["exit_stuck"], False)
    door.restart()
    door.wait(1)
    assert history(door) == [True, False]
    door.switch("exit_button", False)
    door.press()
    assert (door.faults(), door.output("health_output"), door.output()) == ([], True, True)


def test_an_inside_handle_only_masks_the_alarm(still):
    door = still({"exit_button": {"action": "mask"}})
    door.press()
    door.switch("door_contact", True)
    assert (door.alarms(), history(door)) == ([], [])
    door.switch("door_contact", False)
    door.wait(5)
    door.switch("door_contact", True)
    assert door.alarms() == ["forced_open"]


def test_forced_open_and_held_open_are_separate_alarms(door):
    door.switch("door_contact", True)
    assert (door.alarms(), door.output("alarm_output")) == (["forced_open"], True)
    assert set(lights(door, 1, "buzzer")) == {True, False}
    door.switch("door_contact", False)
    door.press()
    door.switch("door_contact", True)
    door.wait(29)
    assert (door.alarms(), door.output("alarm_output")) == ([], False)
    door.wait(2)
    door.switch("door_contact", False)
    assert [entry for entry in door.logged() if entry[0].startswith("alarm")] == [
        ("alarm", "forced_open"),
        ("alarm_cleared", "forced_open"),
        ("alarm", "held_open"),
        ("alarm_cleared", "held_open"),
    ]


def test_a_door_pulled_as_the_pulse_ends_is_not_forced(door):
    door.controller.gate.unlock("test")
    door.wait(3.1)
    door.switch("door_contact", True)
    assert door.alarms() == []


def test_a_door_found_open_at_start_is_held_but_not_forced(door):
    door.world.set_input("door_contact", True)
    door.restart()
    door.wait(31)
    assert door.alarms() == ["held_open"]


def test_tamper_raises_an_alarm_and_unlocks_nothing(door):
    door.switch("tamper", True)
    assert (door.alarms(), door.output("alarm_output"), history(door)) == (["tamper"], True, [])


def test_fire_is_logged_and_lets_the_door_stand_open(door):
    door.switch("fire_input", True)
    door.switch("door_contact", True)
    door.wait(600)
    assert (door.alarms(), door.output("alarm_output"), history(door)) == (["fire"], False, [])
    assert ("alarm", "fire") in door.logged()


def test_a_long_unlock_outlasts_the_door_closing_and_raises_no_alarm(door):
    door.controller.gate.unlock("test", hold_s=600)
    for is_open in (True, False, True):
        door.switch("door_contact", is_open)
    door.wait(599)
    assert (door.output(), door.alarms()) == (True, [])
    door.wait(2)
    assert (door.output(), door.alarms()) == (False, [])
    door.wait(30)
    assert door.alarms() == ["held_open"]


def test_lockdown_ends_an_unlock_and_survives_a_restart_but_never_blocks_the_exit(door):
    ana = door.enrol("Ana")
    door.controller.gate.unlock("test", hold_s=600)
    assert door.controller.gate.start_lockdown("test")
    assert not door.output()
    door.restart()
    assert door.attempt(ana) == "lockdown"
    with pytest.raises(PalmlockError, match="lockdown"):
        door.controller.gate.unlock("test")
    door.press()
    door.controller.gate.start_lockdown("test")
    assert door.output()
    door.controller.gate.end_lockdown("test")
    door.restart()
    assert door.attempt(ana) == "palm"


def test_a_duress_palm_opens_and_only_the_panel_and_the_log_can_tell(door):
    door.attempt(door.enrol("Bo"))
    ordinary_sound = lights(door, 4, "buzzer")
    door.attempt(door.enrol("Ana", duress=True))
    assert (door.output(), door.output("led_green"), door.output("alarm_output")) == (True, True, True)
    assert lights(door, 4, "buzzer").count(True) == pytest.approx(ordinary_sound.count(True), abs=1)
    assert ("alarm", "duress") in door.logged()
    door.wait(10)
    assert not door.output("alarm_output")


def test_the_led_does_not_tell_a_fake_from_a_stranger_or_a_disabled_person(door):
    def answer_to(result, judged=True):
        door.clock.now_s = 1000
        door.attempt(result, judged)
        seen = lights(door, 1.4, "led_red"), door.output("led_green")
        door.wait(5)
        return seen

    stranger = answer_to(Refusal.STRANGER)
    assert answer_to(Refusal.NOT_SKIN) == answer_to(Refusal.SHAPE_MISMATCH) == stranger
    assert answer_to(door.enrol("Ana", enabled=False)) == stranger
    assert answer_to(Refusal.TOO_FAR, judged=False) != stranger


@pytest.mark.parametrize("fault", [Fault.CONFIG, Fault.CAMERA, Fault.CLOCK])
def test_one_colour_blinks_the_number_of_the_fault(still, fault):
    door = still({"led": {"pins": [22]}})
    door.controller.faults.set(fault, "for the test")
    seen = lights(door, sum(fault.pattern.rhythm_s) - 0.1, "led")
    assert [lit for lit, _ in itertools.groupby(seen)].count(True) == fault.blinks


def test_no_two_patterns_share_a_rhythm():
    rhythms = [signal.value.rhythm_s for signal in Signal] + [fault.pattern.rhythm_s for fault in Fault]
    assert len(set(rhythms)) == len(Signal.__members__) + len(Fault.__members__)


def test_a_failed_pin_is_a_fault_and_the_exit_still_works(still):
    class BusyLed(MockPins):
        def claim_output(self, pin, level):
            if pin == 22:
                raise PinError("GPIO 22 is busy.")
            super().claim_output(pin, level)

    door = still(pins_type=BusyLed)
    door.press()
    assert door.output()
    assert [(fault.code, fault.detail) for fault in door.controller.status().faults] == [
        ("pins", "GPIO 22 is busy.")
    ]


def test_moving_the_relay_during_an_unlock_leaves_both_pins_inactive(door):
    door.controller.gate.unlock("test", hold_s=600)
    moved = structs.replace(door.config.relay, pin=4, active_high=False)
    door.controller.apply(structs.replace(door.config, relay=moved))
    assert (door.pins.driven_level(17), door.pins.driven_level(4)) == (False, True)
    assert history(door) == [True, False]
