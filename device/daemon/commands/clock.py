"""The command that shows and sets the door's time."""

from collections.abc import Callable
from dataclasses import dataclass

from palmlock.device.access.timekeeper import Timekeeper
from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.text import iso_utc
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import ASKED_BY, Conversation, Handler
from palmlock.device.daemon.commands.times import parse_time
from palmlock.device.people.listing import listed
from palmlock.device.people.registry import Registry
from palmlock.device.people.writer import Change
from palmlock.device.store.audit import AuditLog


class _Clock(Arguments):
    time: str | None = None
    revive: bool = False


@dataclass(frozen=True, kw_only=True)
class ClockCommand:
    timekeeper: Timekeeper
    audit: AuditLog
    registry: Registry
    catch_up: Callable[[], None]

    def handlers(self) -> dict[str, Handler]:
        return {"clock": self._clock}

    def _clock(self, conversation: Conversation) -> object:
        asked = _Clock.of(conversation.arguments)
        if asked.time is not None:
            self._set(asked.time)
        if asked.revive and self.timekeeper.trust() == "none":
            raise PalmlockError("The clock is not trusted. Give the time with --set.")
        if self.timekeeper.trust() != "none":
            self._review_expiries(conversation, asked.revive)
        return {
            "time": self.timekeeper.local().isoformat(timespec="seconds"),
            "source": self.timekeeper.trust(),
        }

    def _set(self, text: str) -> None:
        timekeeper = self.timekeeper
        if timekeeper.trust() == "ntp":
            raise PalmlockError("NTP keeps this clock, so it was not set. See `timedatectl`.")
        if len(text.strip()) <= len("2027-03-01"):
            raise BadInputError("Give the time of day too, as in '2027-03-01 14:30'.")
        wall_s = parse_time(text, timekeeper.zone)
        details = {"was": iso_utc(timekeeper.wall_s())}
        self.audit.commit(
            Entry(Event.CLOCK_SET, None, ASKED_BY, details), timekeeper.settings_for(wall_s), at_s=wall_s
        )
        self.catch_up()

    def _review_expiries(self, conversation: Conversation, revive: bool) -> None:
        """Names the people who expired at a later time than the clock now shows, or lets them in again."""
        today = self.timekeeper.local().date()

        def early() -> list[Change]:
            return [
                Change(
                    person.changed(expired=False), Entry(Event.EDITED, person.name, None, {"expired": False})
                )
                for person in self.registry.roster.people()
                if person.expired and not person.is_past_validity(today)
            ]

        if not (names := listed(change.person.name for change in early())):
            return
        if revive:
            with self.registry.lock:
                self.registry.save_all(early())
            conversation.report(f"No longer expired: {names}.")
        else:
            conversation.report(
                f"These expired by a later time, and stay expired: {names}. "
                "If that time was wrong, run `palmlock clock --revive`."
            )
