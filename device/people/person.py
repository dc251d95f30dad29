"""A person, as the store, a backup and the site keep one."""

import contextlib
import secrets
import unicodedata
from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, field, json, structs

from palmlock.device.base.models import FieldError, Model, checked
from palmlock.device.base.schedule import WindowText, window_text
from palmlock.device.base.text import name_key
from palmlock.device.config.groups import GroupName, group_name
from palmlock.device.people.bars import Bars

MAX_NAME_LENGTH = 100
MAX_NUMBER_LENGTH = 40
MAX_PALMS = 8
MAX_WINDOWS = 28
MAX_GROUPS = 32
SHORT_ID_LENGTH = 8

TERMS = ("name", "number", "valid_from", "valid_until", "schedule", "card", "groups")
"""What an edit can set. `History.stamps` follows this order, so a new term goes at the end."""


def visible_text(text: str) -> str:
    """Any text will do, as long as it can be seen and typed again."""
    if not any(unicodedata.category(character)[0] in "LNPS" for character in text):
        raise ValueError("it needs at least one visible character.")
    if "\0" in text:
        raise ValueError("it cannot hold a NUL character.")
    return text.strip()


def card_number(typed: int | str) -> int:
    with contextlib.suppress(ValueError):
        if 0 <= (card := int(typed)) < 1 << 64:
            return card
    raise ValueError("must be a whole decimal number that fits into 64 bits.")


def number_key(number: str) -> str:
    """Is equal for employee numbers that differ only in case, or in the zeros that a spreadsheet strips."""
    return name_key(number).lstrip("0") or "0"


TERM_CHECKS: dict[str, Callable[[Any], object]] = {
    "name": visible_text,
    "number": visible_text,
    "schedule": window_text,
    "card": card_number,
    "groups": group_name,
}

Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Number = Annotated[str, Meta(max_length=MAX_NUMBER_LENGTH)]
Schedule = Annotated[tuple[WindowText, ...], Meta(max_length=MAX_WINDOWS)]
Groups = Annotated[tuple[GroupName, ...], Meta(max_length=MAX_GROUPS)]
ConsentNote = Annotated[str, Meta(max_length=200)]
Hand = Literal["left", "right"]


class Palm(Model, kw_only=True, omit_defaults=True):
    id: Annotated[int, Meta(ge=0, lt=1 << 48)] = field(default_factory=lambda: secrets.randbits(48))
    """It is random, so that it names the same palm on every door."""
    enrolled: str
    duress: bool = False
    hand: Hand | None = None
    consent: str | None = None
    """How the person agreed to this palm being kept, and who recorded that."""
    twin: int | None = None
    """The id of another enrolment of the same palm, which a door of the site has found."""


class History(Model):
    """What two doors need to know of a person's past to merge their copies."""

    stamps: tuple[int, ...] = (0,) * len(TERMS)
    """When each of the `TERMS` last changed, in seconds. A stamp always rises, even on a wrong clock."""
    disablings: Bars = Bars()
    dropped: tuple[int, ...] = ()
    """The ids of their palms that have been erased."""


class Person(Model, kw_only=True, omit_defaults=True):
    uid: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")] = field(
        default_factory=lambda: secrets.token_hex(16)
    )
    name: Name
    number: Number | None = None
    """The employee number, by which the staff list knows them."""
    palms: Annotated[tuple[Palm, ...], Meta(max_length=MAX_PALMS)] = ()
    enabled: bool = True
    valid_from: date | None = None
    valid_until: date | None = None
    """The last day of access."""
    expired: bool = False
    """This door's trusted clock has been seen past `valid_until`. Each door of a site judges for itself."""
    schedule: Schedule = ()
    card: int | None = None
    groups: Groups = ()
    history: History | None = None
    """It is None until the first change, which saves memory. Read it through `past`."""

    def __post_init__(self) -> None:
        self._tidy(**TERM_CHECKS)
        structs.force_setattr(self, "groups", tuple(sorted(set(self.groups))))

    @staticmethod
    def from_record(record: bytes) -> "Person":
        return json.decode(record, type=Person)

    def record(self) -> bytes:
        """Returns JSON that leaves out every field which has its default."""
        return json.encode(self)

    def as_json(self) -> dict[str, Any]:
        """Returns every field as a plain JSON value."""
        fields = structs.asdict(self) | {"palms": list(map(structs.asdict, self.palms))}
        return json.decode(json.encode(fields), type=dict)

    @property
    def short_id(self) -> str:
        """What a technician types to tell two people of one name apart."""
        return self.uid[:SHORT_ID_LENGTH]

    @property
    def label(self) -> str:
        """Their name, with their employee number if they have one."""
        return self.name if self.number is None else f"{self.name} ({self.number})"

    @property
    def palm_ids(self) -> set[int]:
        return {palm.id for palm in self.palms}

    @property
    def is_time_limited(self) -> bool:
        return bool(self.schedule or self.valid_from or self.valid_until)

    @property
    def past(self) -> History:
        """Their history, in which a disabling stands exactly when they are not enabled."""
        history = self.history or _NO_HISTORY
        bars = history.disablings
        if self.enabled != bool(bars.standing):
            return history
        # A disabling that has no token gets one that is the same on every door, and is not yet lifted.
        bars = bars.all_lifted() if self.enabled else Bars((len(bars.lifted),), bars.lifted)
        return structs.replace(history, disablings=bars)

    def is_past_validity(self, today: date) -> bool:
        return self.valid_until is not None and today > self.valid_until

    def changed(self, **changes: Any) -> Self:
        """Returns a checked copy with those fields replaced."""
        return checked(structs.asdict(self) | changes, type(self))

    def with_terms(self, **changes: Any) -> Self:
        """Returns the person as a technician has changed them. Raises `FieldError`.

        The order of the dates is checked only here, because two doors' edits may merge into dates that cross.
        """
        person = self.changed(**changes)
        first, last = person.valid_from, person.valid_until
        if first and last and first > last and (first, last) != (self.valid_from, self.valid_until):
            raise FieldError((), f"Access would start on {first}, after it ends on {last}")
        return person.changed(expired=False) if last != self.valid_until else person

    def with_history(self, history: History, **changes: Any) -> Self:
        return self.changed(
            **changes,
            enabled=not history.disablings.standing,
            history=None if history == _NO_HISTORY else history,
        )

    def disabled(self) -> Self:
        """Disables them afresh, so that it outlasts an enabling that another door has made meanwhile."""
        past = self.past
        return self.with_history(structs.replace(past, disablings=past.disablings.with_another()))

    def succeeding(self, before: "Person | None", wall_s: float) -> Self:
        """Returns this person with a history that records how they differ from `before`."""
        if before is None:
            return self
        earlier = before.past
        bars = earlier.disablings.merged((self.history or _NO_HISTORY).disablings)
        if self.enabled:
            bars = bars.all_lifted()
        elif not bars.standing:
            bars = bars.with_another()
        stamps = tuple(
            stamp if getattr(self, term) == getattr(before, term) else max(stamp + 1, int(wall_s))
            for term, stamp in zip(TERMS, earlier.stamps, strict=True)
        )
        dropped = tuple(sorted({*earlier.dropped, *before.palm_ids} - self.palm_ids))
        return self.with_history(History(stamps=stamps, disablings=bars, dropped=dropped))


_NO_HISTORY = History()
