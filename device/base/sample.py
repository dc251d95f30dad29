"""What the scanner hands to the registry when a palm is enrolled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    """One enrolment scan, as the store keeps it."""

    roi: bytes
    template: bytes


def as_parts(samples: Iterable[Sample]) -> list[bytes]:
    """Lays a palm's scans out as a backup and the site seal them: each ROI, and then its template."""
    return [part for sample in samples for part in (sample.roi, sample.template)]


def from_parts(parts: Sequence[bytes]) -> list[Sample]:
    return list(map(Sample, parts[::2], parts[1::2]))
