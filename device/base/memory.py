"""Keeps the daemon small enough for a Pi Zero 2 W. What it asks of the heap, only glibc heeds."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call it before any thread starts. Otherwise each keeps a heap of its own, at its own peak."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)


def trim_heap() -> None:
    """Gives back freed pages. Otherwise the holes that successive scans leave would add up."""
    if _glibc:
        _glibc.malloc_trim(0)


def tidy_after_bulk_work() -> None:
    """Python keeps some freed objects for use again, and each can hold on to a whole arena of a megabyte.

    A full collection lets go of them. It stops every thread for some milliseconds, so it is not for a try.
    """
    gc.collect()
    trim_heap()
