"""Tells one presentation from the next: a hand that has been judged must leave before it can try again."""

from collections.abc import Callable
from typing import Protocol

from palmlock.device.scanning.head import Scan, ScanHead
from palmlock.pipeline.arrays import Floats
from palmlock.pipeline.palm.watching import has_changed

OnScan = Callable[[], None]

_RECHECK_LOOKS = (10, 150)
"""What stays unchanged is scanned again after one second, then ever less often, down to every fifteen.

It may have come and gone during one scan, and an empty hood that passed for occupied would ignore a hand.
"""


class Presence(Protocol):
    @property
    def occupied(self) -> bool:
        """Something has had its try and is still there."""

    def poll(self, head: ScanHead, on_scan: OnScan) -> Scan | None:
        """Watches for one interval. A new presentation gives its first scan, and leaves the fringes on."""

    def invite(self) -> None:
        """The last try ended in advice, so the hand may follow it and try again without leaving."""


class _Stay:
    """Something that has had its try and is still there. It is scanned again only to see if it has gone."""

    def __init__(self, scanned: Floats, may_have_come_unseen: bool) -> None:
        """What came during the scan is missing from the picture before it, so its leaving would not show."""
        self.is_invited = self.has_moved = False
        self.settled: Floats | None = scanned
        """While the picture stays like this, another scan would learn nothing. None takes the next one."""
        self._last: Floats | None = None
        self._patience = _RECHECK_LOOKS[0]
        self._looks_left = 0 if may_have_come_unseen else self._patience

    def is_due_a_scan(self, seen: Floats) -> bool:
        """Takes the next picture. A scan waits until two in a row are alike."""
        before, self._last = self._last, seen
        if self.settled is None:
            self.settled = seen
        self._looks_left -= 1
        self.has_moved = has_changed(self.settled, seen)
        is_steady = before is not None and not has_changed(before, seen)
        return is_steady and (self.has_moved or self._looks_left < 0)

    def note_still_there(self, scanned: Floats) -> None:
        self.settled, self._last = scanned, None
        self._looks_left = self._patience = min(2 * self._patience, _RECHECK_LOOKS[1])


class CameraPresence:
    """A change in the dim picture prompts a scan, and only depth decides whether something is there."""

    def __init__(self) -> None:
        self._empty: Floats | None = None
        """The picture of the empty hood, once a scan has found nothing in it."""
        self._stay: _Stay | None = None

    @property
    def occupied(self) -> bool:
        return self._stay is not None

    def invite(self) -> None:
        if self._stay:
            self._stay.is_invited = True
            if self._empty is not None:
                # The try began while the hand was arriving, so only a change from now on is a new pose.
                self._stay.settled = None

    def poll(self, head: ScanHead, on_scan: OnScan) -> Scan | None:
        seen, stay = head.watch(), self._stay
        if self._empty is not None and not has_changed(self._empty, seen):
            self._stay = None
            return None
        if stay and not stay.is_due_a_scan(seen):
            return None
        is_new = not stay or (stay.is_invited and stay.has_moved)
        if is_new:
            on_scan()
        scan = head.scan()
        if scan.reading.occupied and is_new:
            self._stay = _Stay(seen, may_have_come_unseen=self._empty is None)
            return scan
        head.rest()
        if stay and scan.reading.occupied:
            stay.note_still_there(seen)
            return None
        self._stay = None
        # If the picture is another by now, something came or went during the scan, and is scanned next.
        if not has_changed(seen, head.watch()):
            self._empty = seen
        return None


class PinPresence:
    """A proximity sensor says when a hand is there, so the projector stays dark while it waits."""

    def __init__(self, is_near: Callable[[], bool]) -> None:
        self.occupied = False
        self._is_near = is_near

    def invite(self) -> None:
        """In the dark, nothing shows that the hand has moved, so it must still leave."""

    def poll(self, head: ScanHead, on_scan: OnScan) -> Scan | None:
        # The picture is dark, but asking for it paces the loop and shows that the camera is alive.
        head.watch()
        was_occupied, self.occupied = self.occupied, self._is_near()
        if was_occupied or not self.occupied:
            return None
        on_scan()
        return head.scan()
