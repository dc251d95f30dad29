"""The `log` command, which answers with one page of the log at a time."""

import socket
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import tzinfo
from typing import Annotated, Any, get_args

from msgspec import Meta

from palmlock.device.base.codes import Alarm, Caution, Denial, Event, Fault, Rejection
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.text import did_you_mean, iso_utc, quoted
from palmlock.device.config.schema import Config, DoorConfig, Hardware
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.daemon.commands.times import parse_time
from palmlock.device.store.database import StoreError
from palmlock.device.store.history import DAMAGED, Filter, History, Logged
from palmlock.device.store.identity import END_SEQ, Identity
from palmlock.pipeline.refusal import Refusal

# Any other reason is known if the log holds it.
_REASONS = frozenset(
    {
        *(*Refusal, *Denial, *Rejection, *Alarm, *get_args(Hardware)),
        *(trouble.code for troubles in (Fault, Caution) for trouble in troubles),
        *("palm", "command", "mqtt", "new", "add", "replace"),
    }
)

_Texts = Annotated[tuple[Annotated[str, Meta(max_length=1000)], ...], Meta(max_length=50)]


class _Log(Arguments):
    after_seq: Annotated[int, Meta(ge=0, lt=END_SEQ)] = 0
    last: Annotated[int, Meta(ge=1, lt=END_SEQ)] | None = None
    name: _Texts = ()
    event: _Texts = ()
    reason: _Texts = ()
    since: str | None = None
    until: str | None = None
    as_rows: bool = False
    checked: Filter | None = None
    """The filter as an earlier page gave it back, which saves looking the names up again."""


@dataclass(frozen=True, kw_only=True)
class LogCommand:
    history: History
    flush: Callable[[], bool]
    """Waits briefly for what has been noted to be stored, and returns whether it was."""
    enrolled: Callable[[], Iterable[tuple[str, str]]]
    """Gives the uid and the name of each person."""
    zone: Callable[[], tzinfo | None]
    config: Callable[[], DoorConfig]

    def handlers(self) -> dict[str, Handler]:
        return {"log": self._log}

    def _log(self, conversation: Conversation) -> object:
        """The client asks again with the reply's `checked` and `next_after_seq`, until that is null."""
        asked, all_stored = _Log.of(conversation.arguments), self.flush()
        wanted, damage = asked.checked, None
        events: list[Logged] = []
        next_after_seq = None
        try:
            wanted = wanted or self._filter(asked)
            start_seq = self.history.seq_before_last(asked.last, wanted) if asked.last else 0
            events, next_after_seq = self.history.page(max(asked.after_seq, start_seq), wanted)
        except StoreError as error:
            damage = f"The log cannot be read beyond this point. {error}"
        if altered := [event.seq for event in events if event.details == DAMAGED]:
            damage = f"The details of event {altered[0]} are damaged."
        if wanted and next_after_seq is None and not all_stored:
            events = self._with_unstored(events, wanted, asked, conversation)
        return {
            "events": events if asked.as_rows else [event.as_json() for event in events],
            "next_after_seq": next_after_seq,
            "checked": wanted and asdict(wanted),
            "damage": damage,
            "door": _door_name(self.config()),
            "zone": getattr(self.zone(), "key", None),
        }

    def _with_unstored(
        self, events: list[Logged], wanted: Filter, asked: _Log, conversation: Conversation
    ) -> list[Logged]:
        unstored = [event for event in self.history.unstored(wanted) if event.seq > asked.after_seq]
        if unstored:
            conversation.report(f"The last {len(unstored)} events are only in memory and in the journal.")
        return (events + unstored)[-(asked.last or END_SEQ) :]

    def _filter(self, asked: _Log) -> Filter:
        zone = self.zone()
        wanted = Filter(
            events=tuple(map(_known_event, asked.event)),
            reasons=tuple(map(self._known_reason, asked.reason)),
            since=None if asked.since is None else iso_utc(parse_time(asked.since, zone)),
            before=None if asked.until is None else iso_utc(parse_time(asked.until, zone, end_of_day=True)),
        )
        if wanted.since and wanted.before and wanted.since > wanted.before:
            raise BadInputError("--since is later than --until. Swap them.")
        for name in asked.name:
            wanted = replace(wanted, person=(wanted.person or Identity()) | self._known_person(name))
        return wanted

    def _known_person(self, name: str) -> Identity:
        if identity := self.history.lives(name, self.enrolled()).named(name):
            return identity
        hint = did_you_mean(name, (enrolled_name for _, enrolled_name in self.enrolled()))
        raise PalmlockError(f"Nobody is enrolled or logged as {quoted(name)}{hint}. See `palmlock users`.")

    def _known_reason(self, text: str) -> str:
        reason = _as_code(text)
        if reason in _REASONS or next(self.history.events(Filter(reasons=(reason,))), None):
            return reason
        raise _unknown("reason", text, _REASONS)


def _known_event(text: str) -> str:
    if (event := _as_code(text)) in list(Event):
        return event
    raise _unknown("event", text, Event)


def _as_code(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def _unknown(kind: str, text: str, codes: Iterable[Any]) -> BadInputError:
    known = sorted(map(str, codes))
    return BadInputError(
        f"There is no {kind} {quoted(text[:60])}{did_you_mean(text, known)}. Choose from: {', '.join(known)}."
    )


def _door_name(config: DoorConfig) -> str:
    sections = (config.site, config.mqtt) if isinstance(config, Config) else ()
    return next((section.door_id for section in sections if section), socket.gethostname())
