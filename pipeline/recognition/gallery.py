"""The enrolled palms, as sketches to search by. Not safe to change while another thread searches it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from palmlock.pipeline.material import Material
from palmlock.pipeline.policy import Policy
from palmlock.pipeline.recognition.fusion import Integers, Scores
from palmlock.pipeline.recognition.matching import compare
from palmlock.pipeline.recognition.operating_point import discount_shared_pattern, identify_threshold
from palmlock.pipeline.recognition.shortlist import SHORT_LIST, shortlist
from palmlock.pipeline.recognition.template import (
    RECORD,
    SKETCH_LAYOUT,
    Template,
    encode,
    material_of,
    read_record,
)
from palmlock.pipeline.roi import Roi

MAX_TEMPLATES_PER_PALM = 8

Fetch = Callable[[int], Sequence[bytes]]
"""Gives a palm's templates in the order in which they were added, or none if they cannot be had."""

_COHORT = 5
# A prime times the squares scatters the cohort, whatever the order of enrolment.
_COHORT_STRIDE = 1_000_003


@dataclass(frozen=True)
class Matches:
    """The templates that were compared in full."""

    palms: Integers
    scores: Scores
    enrolled: Mapping[int, Sequence[bytes]]
    """All the templates of each of those palms."""

    def materials_of(self, palm_id: int) -> list[Material]:
        """What each enrolment scan was made of, leaving out those taken without colour."""
        return list(filter(None, map(material_of, self.enrolled[palm_id])))


class Gallery:
    """With `fetch`, only the sketches stay in memory. Without it, the gallery keeps the templates too."""

    def __init__(self, fetch: Fetch | None = None) -> None:
        self._kept: dict[int, Sequence[bytes]] = {}
        self._fetch, self._keeps = fetch or self._kept.__getitem__, fetch is None
        # A slot for each template, and a palm's slots side by side.
        self._owners = np.zeros(0, np.int64)
        self._sketches = np.zeros((0, SKETCH_LAYOUT.blocks, SKETCH_LAYOUT.blocks), np.uint64)

    @property
    def template_count(self) -> int:
        return len(self._owners)

    def template_count_of(self, palm_id: int | None) -> int:
        return 0 if palm_id is None else len(self._slots_of(palm_id))

    def add(self, palm_id: int, templates: Sequence[bytes]) -> None:
        """Replaces whatever the palm had. Raises ValueError, and changes nothing, if a template is unfit."""
        if not 1 <= len(templates) <= MAX_TEMPLATES_PER_PALM:
            raise ValueError(f"a palm has 1 to {MAX_TEMPLATES_PER_PALM} templates, not {len(templates)}")
        sketches = [read_record(stored)["sketch"] for stored in templates]
        self.remove(palm_id)
        first = self.template_count
        self._resize(first + len(templates))
        self._owners[first:], self._sketches[first:] = palm_id, sketches
        if self._keeps:
            self._kept[palm_id] = [bytes(template) for template in templates]

    def remove(self, palm_id: int) -> None:
        """Drops the palm's templates, if it has any, and closes the gap."""
        if slots := self._slots_of(palm_id):
            for table in self._owners, self._sketches:
                # NumPy moves a flat array in place. With more axes it would copy all the sketches first.
                table[slots.start : -len(slots)].ravel()[:] = table[slots.stop :].ravel()
            self._resize(self.template_count - len(slots))
            self._kept.pop(palm_id, None)

    def search(self, probe: Template) -> Matches:
        """Compares the shortlist, and a cohort from across the gallery that shows how strangers score."""
        count = self.template_count
        few = count <= SHORT_LIST + _COHORT
        cohort = set(range(count)) if few else {n * n * _COHORT_STRIDE % count for n in range(_COHORT)}
        wanted = sorted({*shortlist(probe.sketch, self._sketches).tolist(), *cohort})
        enrolled = {palm: self._fetch(palm) for palm in set(self._owners[wanted].tolist())}
        found = self._templates_in(wanted, enrolled)
        palms, scores = (
            self._owners[list(found)],
            compare(probe, np.frombuffer(b"".join(found.values()), RECORD)),
        )
        leader = palms[scores.fused().argmax()] if found else None
        others = np.array([slot in cohort for slot in found], np.bool_) & (palms != leader)
        return Matches(palms, discount_shared_pattern(scores, others, len(set(palms[others]))), enrolled)

    def owner_of(self, roi: Roi, policy: Policy) -> int | None:
        """The enrolled palm, if any, that an ROI was taken from."""
        matches = self.search(encode(roi))
        fused = matches.scores.fused()
        if fused.max(initial=0) > identify_threshold(policy.level, self.template_count):
            return int(matches.palms[fused.argmax()])
        return None

    def _slots_of(self, palm_id: int) -> range:
        slots = np.flatnonzero(self._owners == palm_id)
        return range(slots[0], slots[-1] + 1) if len(slots) else range(0)

    def _resize(self, slots: int) -> None:
        """Works in place, so that the sketches are never in memory twice. No view outlives a method."""
        self._owners.resize(slots, refcheck=False)
        self._sketches.resize((slots, *self._sketches.shape[1:]), refcheck=False)

    def _templates_in(
        self, slots: Sequence[int], enrolled: Mapping[int, Sequence[bytes]]
    ) -> dict[int, bytes]:
        """Leaves out the slots of a palm whose templates could not be fetched."""
        found: dict[int, bytes] = {}
        for palm, templates in enrolled.items():
            if len(own := self._slots_of(palm)) == len(templates):
                found |= dict(zip(own, templates, strict=True))
        return {slot: found[slot] for slot in slots if slot in found}
