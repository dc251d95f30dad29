"""The commands that concern the whole site: `site`, and `lockdown --site`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from palmlock.device.base.errors import PalmlockError
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import ASKED_BY, Conversation, Handler
from palmlock.device.daemon.commands.door import Ending
from palmlock.device.links.site.membership import LOCKDOWN, Membership


class _Site(Arguments):
    forget_door: Annotated[str, Meta(max_length=100)] | None = None


@dataclass(frozen=True)
class SiteCommands:
    site: Membership
    flush: Callable[[], bool]
    """Says whether the settings are on the disk."""

    def handlers(self) -> dict[str, Handler]:
        return {"site": self._site, "site_lockdown": self._lockdown}

    def _site(self, conversation: Conversation) -> object:
        wanted = _Site.of(conversation.arguments)
        self.site.check_joined()
        if wanted.forget_door is not None:
            self.site.forget_door(wanted.forget_door)
        conflicts = [
            {"same": what, "people": [{"id": p.short_id, "name": p.name, "number": p.number} for p in people]}
            for what, people in self.site.conflicts.all()
        ]
        return {**(self.site.status() or {}), "doors": self.site.doors(), "conflicts": conflicts}

    def _lockdown(self, conversation: Conversation) -> object:
        wanted, lockdown = Ending.of(conversation.arguments), self.site.lockdown
        self.site.check_joined()
        self.site.check_writable()
        if wanted.end:
            lockdown.end(ASKED_BY)
        is_saved = self.flush() if wanted.end else lockdown.start(ASKED_BY)
        confirmation = self.site.confirm(LOCKDOWN)
        if not (is_saved or confirmation["site"]["sent"]):
            raise PalmlockError(
                "It holds at this door only: it was neither saved nor sent. See `palmlock status`."
            )
        return {"lockdown": lockdown.holds_here} | confirmation
