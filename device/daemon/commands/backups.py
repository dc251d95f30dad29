"""The commands backup, restore and recover. The client opens the file, so the daemon reaches no other."""

import io
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, get_args

from msgspec import Meta

from palmlock.device.access.timekeeper import Timekeeper
from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry, Note
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.text import iso_utc
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.daemon.commands.alone import alone
from palmlock.device.daemon.commands.people.advice import warn_of_weak_clock
from palmlock.device.daemon.commands.progress import Progress, report_lines
from palmlock.device.people.backup import BackupReader, write_backup
from palmlock.device.people.backup_format import SALT_BYTES
from palmlock.device.people.listing import listed
from palmlock.device.people.recovery import Draft, Recovery
from palmlock.device.people.registry import Registry
from palmlock.device.people.restore import Action, Restorer, Revival, Step, Steps
from palmlock.device.store.cipher import KEY_BYTES
from palmlock.device.store.history import Logged

_Key = Annotated[str, Meta(pattern=rf"^[0-9a-f]{{{2 * KEY_BYTES}}}\Z")]


class _Backup(Arguments):
    file: io.BufferedRandom
    key: _Key
    salt: Annotated[str, Meta(pattern=rf"^[0-9a-f]{{{2 * SALT_BYTES}}}\Z")]
    with_log: bool = False


class _Confirmed(Arguments):
    yes: bool = False
    dry_run: bool = False

    def confirm(self, conversation: Conversation) -> None:
        if not self.yes and not conversation.confirm("Make these changes?"):
            raise PalmlockError("Nothing was changed.")


class _Restore(_Confirmed, kw_only=True):
    file: io.BufferedRandom
    key: _Key
    revive: bool = False
    revive_only: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BackupCommands:
    registry: Registry
    recovery: Recovery
    timekeeper: Timekeeper
    events: Callable[[], Iterable[Logged]]
    note: Note
    one_at_a_time: threading.Lock
    check_writable: Callable[[], None]
    """Raises `PalmlockError` on a door that only follows its site."""

    def handlers(self) -> dict[str, Handler]:
        return {"backup": self._backup, "restore": self._restore, "recover": self._recover}

    def _backup(self, conversation: Conversation) -> object:
        asked = _Backup.of(conversation.arguments)
        key, salt = bytes.fromhex(asked.key), bytes.fromhex(asked.salt)
        made, progress = iso_utc(self.timekeeper.wall_s()), Progress(conversation, "Saving")
        events = self.events() if asked.with_log else ()
        with alone(self.one_at_a_time):
            people, palms = write_backup(asked.file, key, salt, self.registry, made, progress, events)
        summary = {"people": people, "palms": palms}
        self.note(Entry(Event.BACKUP, details=summary))
        return summary

    def _restore(self, conversation: Conversation) -> object:
        asked = _Restore.of(conversation.arguments)
        self.check_writable()
        backup = BackupReader(asked.file, bytes.fromhex(asked.key))
        revival = Revival(asked.revive, asked.revive_only)
        with alone(self.one_at_a_time), self.recovery.drafted() as draft:
            restorer = Restorer(backup, draft.registry if draft else self.registry, revival)
            steps = restorer.preview(Progress(conversation, "Checking"))
            if restorer.unmatched:
                raise BadInputError(f"The backup has nobody called {listed(sorted(restorer.unmatched))}.")
            only_here = restorer.only_here()
            _describe(conversation, draft)
            _preview(conversation, backup.made, steps, only_here)
            if restorer.adds_time_limits:
                warn_of_weak_clock(self.timekeeper, conversation)
            applied = not asked.dry_run and (draft is not None or any(step.changes for step in steps))
            if applied:
                asked.confirm(conversation)
                if draft:
                    self.recovery.adopt(draft)
                steps = Restorer(backup, self.registry, revival).apply(
                    steps, Progress(conversation, "Restoring")
                )
                self.registry.fit_lines()
            if not asked.dry_run:
                self._acknowledge(conversation)
        return {"applied": applied, "people": map(Step._asdict, steps), "only_here": only_here}

    def _recover(self, conversation: Conversation) -> object:
        asked = _Confirmed.of(conversation.arguments)
        with alone(self.one_at_a_time), self.recovery.drafted() as draft:
            _describe(conversation, draft)
            if draft and not asked.dry_run:
                asked.confirm(conversation)
                self.recovery.adopt(draft)
            if not asked.dry_run:
                self._acknowledge(conversation)
            return {"applied": bool(draft) and not asked.dry_run, "kept": draft.summary() if draft else None}

    def _acknowledge(self, conversation: Conversation) -> None:
        if findings := self.recovery.acknowledge():
            conversation.report(f"The fault `mended` is cleared. It said:\n{findings}")


def _describe(conversation: Conversation, draft: Draft | None) -> None:
    if draft:
        conversation.report(f"{draft.describe()}\nThe damaged files will be renamed to damaged-*.")


def _preview(conversation: Conversation, made: str, steps: Steps, only_here: list[str]) -> None:
    conversation.report(f"Backup of {made}:")
    changes = (
        f"  {step.action:6} {step.name}" + (f": {'; '.join(step.remarks)}" if step.remarks else "")
        for step in steps
        if step.changes or step.remarks
    )
    report_lines(
        conversation, chain(changes, (f"  stay   {label}: only on this door" for label in only_here))
    )
    counts = Counter(step.action for step in steps)
    conversation.report(", ".join(f"{counts[action]} to {action}" for action in get_args(Action)) + ".")
