"""The commands status, unlock, lockdown, lockout and check_store."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated

from msgspec import Meta

from palmlock.device.access.gate import Gate
from palmlock.device.access.lockout import FAILURES, Lockout
from palmlock.device.access.status import Status
from palmlock.device.base.codes import Event, Fault
from palmlock.device.base.entries import Entry
from palmlock.device.base.errors import BadInputError, PalmlockError
from palmlock.device.base.faults import Faults
from palmlock.device.base.text import strict_json
from palmlock.device.config.door import RelaySection
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import ASKED_BY, Conversation, Handler, InterruptedByClientError
from palmlock.device.daemon.commands.progress import Progress
from palmlock.device.daemon.housekeeping import patrol
from palmlock.device.people.registry import Registry
from palmlock.device.store.bundle import Store


class _Unlock(Arguments):
    hold_s: Annotated[float, Meta(gt=0)] | None = None
    end: bool = False


class Ending(Arguments):
    """The arguments of a command that starts or shows something, unless it is told to end it."""

    end: bool = False


@dataclass(frozen=True, kw_only=True)
class DoorCommands:
    gate: Gate
    lockout: Lockout
    store: Store
    registry: Registry
    faults: Faults
    status: Callable[[], Status]
    relay: Callable[[], RelaySection | None]

    def handlers(self) -> dict[str, Handler]:
        return {
            "status": lambda _: strict_json(asdict(self.status())),
            "unlock": self._unlock,
            "lockdown": self._lockdown,
            "lockout": self._lockout,
            "check_store": self._check_store,
        }

    def _unlock(self, conversation: Conversation) -> object:
        wanted, relay = _Unlock.of(conversation.arguments), self.relay()
        if relay is None:
            raise PalmlockError("This reader has no relay. Unlock the door from its access panel.")
        if wanted.end:
            self.gate.end_unlock(ASKED_BY)
            return {"unlocked_s": 0}
        if wanted.hold_s and wanted.hold_s > relay.max_hold_s:
            raise BadInputError(
                f"The longest unlock is {relay.max_hold_s:g} s. "
                "Raise relay.max_hold_s if the lock is rated to stay energised."
            )
        self.faults.check_absent(Fault.CONFIG)
        self.gate.unlock(ASKED_BY, wanted.hold_s, is_wanted=lambda: _is_connected(conversation))
        return {"unlocked_s": wanted.hold_s or relay.pulse_s}

    def _lockdown(self, conversation: Conversation) -> object:
        if Ending.of(conversation.arguments).end:
            self.gate.end_lockdown(ASKED_BY)
        elif not self.gate.start_lockdown(ASKED_BY):
            error = self.store.database.present_error()
            raise PalmlockError(f"The door is in lockdown, but a restart now would end it. {error}")
        return {"lockdown": self.gate.lockdown}

    def _lockout(self, conversation: Conversation) -> object:
        if Ending.of(conversation.arguments).end and (failures := self.lockout.failures):
            self.store.audit.commit(
                Entry(Event.LOCKOUT_ENDED, None, ASKED_BY, {"failures": failures}), {FAILURES: 0}
            )
        return {"failures": self.lockout.failures, "locked_out_s": round(self.lockout.wait_s(), 1)}

    def _check_store(self, conversation: Conversation) -> object:
        self.registry.keep_open()
        progress = Progress(conversation, "Reading the store")
        for share_done in patrol(self.store, self.registry):
            progress(share_done)
        people, palms = self.registry.roster.counts
        without_material = sum(map(self.registry.matcher.lacks_material, self.registry.roster.palm_ids()))
        return {
            "people": people,
            "palms": palms,
            "palms_without_material": without_material,
            "last_seq": self.store.audit.last_seq,
        }


def _is_connected(conversation: Conversation) -> bool:
    try:
        conversation.check_connected()
    except (InterruptedByClientError, OSError, ValueError):
        return False
    return True
