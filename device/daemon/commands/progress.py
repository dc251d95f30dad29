"""Reports the progress of commands that may take long, and previews that may be long."""

import time
from collections.abc import Iterable
from itertools import islice

from palmlock.device.base.text import printable
from palmlock.device.control.conversation import Conversation

_INTERVAL_S = 1.0
_LINES_PER_REPORT = 500


class Progress:
    """It says nothing in the first second, and raises if the client has gone."""

    def __init__(self, conversation: Conversation, doing: str) -> None:
        self._conversation, self._doing = conversation, doing
        self._said_at_s = time.monotonic()

    def __call__(self, share_done: float) -> None:
        self._conversation.check_connected()
        if time.monotonic() - self._said_at_s >= _INTERVAL_S:
            self._said_at_s = time.monotonic()
            self._conversation.report(f"{self._doing}: {share_done:.0%}")


def report_lines(conversation: Conversation, lines: Iterable[str]) -> None:
    """Shows lines that hold users' text, a few at a time."""
    safe = map(printable, lines)
    while some := list(islice(safe, _LINES_PER_REPORT)):
        conversation.report("\n".join(some))
