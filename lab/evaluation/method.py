"""What the protocol needs of a recognition method."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from palmlock.pipeline.arrays import Doubles
from palmlock.pipeline.roi import Roi


@dataclass(frozen=True)
class Outcome:
    """One probe against the enrolment images."""

    scores: Doubles
    parts: dict[str, Doubles] = field(default_factory=dict)
    """The scores of the sources that `scores` was made from."""
    best_palm: int | None = None
    """Only if the method does not simply name the owner of the highest score."""
    tries: "Tries | None" = None


@dataclass(frozen=True)
class Tries:
    """The door's answers, each a palm or a refusal's name, with and without the probe's own palm enrolled."""

    genuine: int | str
    stranger: int | str
    shortlisted: bool
    shortlisted_at_capacity: bool
    """Whether the palm would still be on the shortlist among 10,000, judging by its rank here."""


class Matcher(Protocol):
    def probe(self, roi: Roi, own_palm: int) -> Outcome: ...


class Method(Protocol):
    @property
    def needs_depth(self) -> bool: ...

    def describe(self, roi: Roi) -> Any:
        """What is kept of an enrolment image, or None if it cannot be enrolled."""

    def enrol(self, descriptions: Sequence[Any], owners: Sequence[int]) -> Matcher: ...
