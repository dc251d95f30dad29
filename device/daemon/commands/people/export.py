"""The `export` command, which gives all that this door holds about a person."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from palmlock.device.base.codes import Event
from palmlock.device.base.entries import Entry, Note
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.device.daemon.commands.people.terms import Named, describe
from palmlock.device.people.person import Person
from palmlock.device.people.registry import Registry
from palmlock.device.store.history import Filter, History
from palmlock.device.store.identity import Identity


class _Export(Named):
    scans: bool = False


@dataclass(frozen=True, kw_only=True)
class ExportCommand:
    registry: Registry
    history: History
    flush: Callable[[], object]
    """Waits briefly for what has been noted to be stored."""
    note: Note

    def handlers(self) -> dict[str, Handler]:
        return {"export": self._export}

    def _export(self, conversation: Conversation) -> object:
        """Somebody who has been removed may still be in the log, and then that is all there is."""
        wanted, roster = _Export.of(conversation.arguments), self.registry.roster
        self.registry.check_loaded()
        self.flush()
        identity = (
            Identity()
            if roster.matching(wanted.name)
            else self.history.lives(wanted.name, ()).named(wanted.name)
        )
        # A name that is only in the log may be an earlier name of somebody who is still here.
        person = (
            next(filter(None, map(roster.with_uid, identity.uids)), None)
            if identity
            else roster.named(wanted.name)
        )
        if person:
            identity = self.history.lives(person.name, [(person.uid, person.name)]).of(person.uid)
        theirs = Filter(person=identity)
        events = [event.as_json() for event in (*self.history.events(theirs), *self.history.unstored(theirs))]
        name, uid = (person.name, person.uid) if person else (wanted.name, next(iter(identity.uids), None))
        self.note(Entry(Event.EXPORTED, name, "person", {"scans": wanted.scans}, uid=uid))
        return {"person": person and self._with_scans(person, wanted.scans), "events": events}

    def _with_scans(self, person: Person, in_full: bool) -> dict[str, Any]:
        def shown(data: bytes) -> dict[str, object]:
            return {"bytes": len(data)} | ({"base64": base64.b64encode(data).decode()} if in_full else {})

        described = describe(person, self.registry)
        for palm, entry in zip(person.palms, described["palms"], strict=True):
            samples = self.registry.samples(palm.id)
            entry["scans"] = [{"roi": shown(s.roi), "template": shown(s.template)} for s in samples]
        return described
