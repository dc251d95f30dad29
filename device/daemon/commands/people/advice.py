"""Warns the technician at once of whatever will keep a person out whom they have just let in."""

from collections.abc import Iterable
from dataclasses import dataclass

from palmlock.device.access.gate import Gate
from palmlock.device.access.timekeeper import Timekeeper
from palmlock.device.base.codes import Denial
from palmlock.device.control.conversation import Conversation
from palmlock.device.people.person import Person


def warn_of_weak_clock(timekeeper: Timekeeper, conversation: Conversation) -> None:
    if not timekeeper.survives_power_cut():
        conversation.report(
            "Warning: this door has neither NTP nor a battery clock. After each power cut, people with a "
            "schedule or dates are refused until you run `palmlock clock --set TIME`."
        )


@dataclass(frozen=True)
class Advice:
    gate: Gate
    timekeeper: Timekeeper

    def warn_if_clock_is_needed(self, conversation: Conversation, people: Iterable[Person]) -> None:
        if any(person.enabled and self.gate.admission.needs_clock(person) for person in people):
            warn_of_weak_clock(self.timekeeper, conversation)

    def give(self, conversation: Conversation, person: Person) -> None:
        admission, panel = self.gate.admission, self.gate.panel
        if not person.enabled:
            return
        self.warn_if_clock_is_needed(conversation, [person])
        if not admission.admits_a_group_of(person):
            conversation.report(
                "Warning: they are in none of the groups that this door admits. "
                "Put them in one with `palmlock edit NAME --group GROUP`."
            )
        if panel and panel.refusal(person) in (Denial.NO_CARD, Denial.CARD_TOO_LONG):
            conversation.report(
                "Warning: this reader refuses them until they have a card number that fits osdp.card_format. "
                "Give one with `palmlock edit NAME --card NUMBER`."
            )
