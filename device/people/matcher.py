"""What the registry needs of the recogniser, to which templates and ROIs are more than bytes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from palmlock.pipeline.policy import Policy

FetchTemplates = Callable[[int], Sequence[bytes]]
"""Returns a palm's templates, or none if it is gone. It never waits for a write to the disk."""


class Matcher(Protocol):
    policy: Policy
    code_version: str
    """Templates of another version are built again from their ROIs."""

    def add(self, palm_id: int, templates: Sequence[bytes]) -> None: ...

    def remove(self, palm_id: int) -> None:
        """Ignores a palm that it does not hold."""

    def owner_of(self, roi: bytes) -> int | None: ...

    def lacks_material(self, palm_id: int) -> bool: ...

    def side_of(self, rois: Iterable[bytes]) -> str | None: ...

    def encode_stored(self, roi: bytes) -> bytes: ...

    def fit_lines(self, rois: Iterable[tuple[int, bytes]]) -> None: ...


MakeMatcher = Callable[[FetchTemplates], Matcher]
