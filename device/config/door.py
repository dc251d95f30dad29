"""The sections of config.yaml that describe the door's wiring."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from palmlock.device.base.models import FieldError
from palmlock.device.config.section import Section
from palmlock.hal.pins import Pull

Pin = Annotated[int, Meta(ge=2, le=27, description="BCM number of the GPIO.")]
LONGEST_HOLD_S = 86_400


class Output(Section):
    pin: Pin
    active_high: Annotated[bool, Meta(description="A high level switches it on.")] = True


class Input(Section):
    pin: Pin
    active_high: Annotated[bool, Meta(description="A high level means open, triggered or present.")] = True
    pull: Annotated[Pull, Meta(description="The Pi's own resistor: up for a switch to ground.")] = "up"


class RelaySection(Output):
    pin: Pin = 17
    active_high: Annotated[bool, Meta(description="A high level unlocks.")] = True
    pulse_s: Annotated[float, Meta(ge=0.2, le=30, description="How long a grant or an exit unlocks.")] = 3
    max_hold_s: Annotated[float, Meta(ge=1, le=LONGEST_HOLD_S, description="The longest `unlock --for`.")] = (
        3600
    )


class ExitButtonSection(Input):
    pin: Pin = 24
    active_high: Annotated[bool, Meta(description="A high level means pressed.")] = False
    action: Annotated[
        Literal["unlock", "mask"],
        Meta(description="`mask` only holds off the forced-open alarm, for an inside handle."),
    ] = "unlock"
    stuck_s: Annotated[float, Meta(ge=5, le=600, description="Pressed for this long, it raises a fault.")] = (
        30
    )


class DoorContactSection(Input):
    held_open_s: Annotated[
        float, Meta(ge=1, le=3600, description="Open for this long, it raises an alarm.")
    ] = 30


class ProximitySection(Input):
    pull: Annotated[Pull, Meta(description="The Pi's own resistor: down for a sensor that drives high.")] = (
        "down"
    )


class LedSection(Section):
    pins: Annotated[tuple[Pin, ...], Meta(description="Red, green and blue, or one pin for one colour.")] = (
        22,
        27,
        23,
    )
    active_high: Annotated[bool, Meta(description="A high level lights it: false for a common anode.")] = True

    def __post_init__(self) -> None:
        if len(self.pins) not in (1, 3):
            raise FieldError(("pins",), "give one pin, as [22], or red, green and blue, as [22, 27, 23]")


class Wiring(Section):
    """Everything on the GPIO header."""

    relay: RelaySection | None = RelaySection()
    led: LedSection | None = LedSection()
    exit_button: ExitButtonSection | None = ExitButtonSection()
    door_contact: DoorContactSection | None = None
    tamper: Input | None = None
    fire_input: Input | None = None
    proximity: ProximitySection | None = None
    buzzer: Output | None = None
    alarm_output: Output | None = None
    health_output: Output | None = None

    def wires(self) -> dict[str, Output | Input]:
        return {**self.outputs(), **self.inputs()}

    def inputs(self) -> dict[str, Input]:
        return {name: section for name, section in structs.asdict(self).items() if isinstance(section, Input)}

    def outputs(self) -> dict[str, Output]:
        """Returns each output by name, the relay first. Each pin of the LED is an output of its own."""
        outputs = {
            name: section for name, section in structs.asdict(self).items() if isinstance(section, Output)
        }
        if self.led:
            names = ("led",) if len(self.led.pins) == 1 else ("led_red", "led_green", "led_blue")
            for name, pin in zip(names, self.led.pins, strict=True):
                outputs[name] = Output(pin=pin, active_high=self.led.active_high)
        return outputs
