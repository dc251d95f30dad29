"""One command over the control socket, as its handler sees it."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from palmlock.device.base.errors import BadInputError, PalmlockError

ASKED_BY = "command"
"""The log gives this as the reason for whatever a command brought about."""


class WrongArgumentError(BadInputError):
    """Names a wrong argument by its field, which the command line replaces with the option as typed."""

    def __init__(self, field: str, mistake: str) -> None:
        self._field, self._mistake = field, mistake
        super().__init__(self.in_terms_of({}))

    def in_terms_of(self, options: Mapping[str, str]) -> str:
        label = options.get(self._field, self._field.replace("_", " "))
        return f"{label}: {self._mistake}." if label else f"{self._mistake}."


class InterruptedByClientError(PalmlockError):
    """The client hung up, so the command must stop and leave nothing half done."""


class Conversation(Protocol):
    """Its methods may be called from any one thread at a time, and raise `InterruptedByClientError`."""

    @property
    def arguments(self) -> Mapping[str, Any]:
        """The client's JSON, not yet validated."""

    def report(self, text: str) -> None:
        """Show the technician a line of progress or guidance."""

    def confirm(self, question: str) -> bool: ...

    def check_connected(self) -> None:
        """Return at once, or raise if the client has gone."""


Handler = Callable[[Conversation], object]
"""Returns the JSON reply, or raises `PalmlockError`. Give a long list as an iterator, to save memory."""
