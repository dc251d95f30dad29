"""The enrolled palms in memory, shared between the scanner and the commands that change them."""

import threading
from array import array
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Sequence

from palmlock.pipeline.policy import Policy
from palmlock.pipeline.recognition import template
from palmlock.pipeline.recognition.decision import Decision, decide, decide_encoded
from palmlock.pipeline.recognition.gallery import Fetch, Gallery
from palmlock.pipeline.recognition.line_pca import LineBasis
from palmlock.pipeline.refusal import Refusal
from palmlock.pipeline.roi import Roi, Side


class Recogniser:
    """Takes ROIs and templates as the store keeps them, so that the rest of the daemon needs no arrays."""

    code_version = str(template.CODE_VERSION)

    def __init__(self, policy: Policy, fetch: Fetch | None = None) -> None:
        self.policy = policy
        self._gallery = Gallery(fetch)
        self._lines: LineBasis | None = None
        self._without_material = array("q")
        """In order. After an upgrade it holds every palm, and a set would take ten times the memory."""
        self._lock = threading.Lock()

    def add(self, palm_id: int, templates: Sequence[bytes]) -> None:
        with self._lock:
            self._gallery.add(palm_id, templates)
            self._unlist(palm_id)
            # A palm's scans come from one enrolment, so the first speaks for all.
            if template.material_of(templates[0]) is None:
                insort(self._without_material, palm_id)

    def remove(self, palm_id: int) -> None:
        with self._lock:
            self._gallery.remove(palm_id)
            self._unlist(palm_id)

    def _unlist(self, palm_id: int) -> None:
        if self.lacks_material(palm_id):
            self._without_material.remove(palm_id)

    def owner_of(self, roi: bytes) -> int | None:
        """The enrolled palm, if any, that a stored ROI was taken from."""
        with self._lock:
            return self._gallery.owner_of(Roi.from_bytes(roi), self.policy)

    def lacks_material(self, palm_id: int) -> bool:
        """Whether the palm was enrolled without colour, so that only the general bound protects it."""
        place = bisect_left(self._without_material, palm_id)
        return palm_id in self._without_material[place : place + 1]

    def fit_lines(self, rois: Iterable[tuple[int, bytes]]) -> None:
        self._lines = LineBasis.fit((palm_id, Roi.from_bytes(roi).picture) for palm_id, roi in rois)

    @staticmethod
    def encode_stored(roi: bytes) -> bytes:
        """The template of a stored ROI, in today's code."""
        return template.encode(Roi.from_bytes(roi)).to_bytes()

    @staticmethod
    def side_of(rois: Iterable[bytes]) -> Side | None:
        """Which hand most of a palm's enrolment scans show, or None if they do not tell."""
        votes = Counter(Roi.from_bytes(roi).side for roi in rois)
        lead = votes[Side.LEFT] - votes[Side.RIGHT]
        return Side.LEFT if lead > 0 else Side.RIGHT if lead < 0 else None

    def rehearse(self, templates: Sequence[bytes], roi: Roi, scan_fault: Refusal | None) -> Decision:
        """Judges a scan against a palm that is being enrolled, at the door's own threshold."""
        alone = Gallery()
        if templates:
            alone.add(0, templates)
        # The scan itself will be kept too, as one more template.
        others = self._gallery.template_count + 1
        return decide_encoded(
            roi, template.encode(roi), alone, self.policy, scan_fault, other_templates=others
        )

    def decide(self, roi: Roi, scan_fault: Refusal | None) -> Decision:
        with self._lock:
            return decide(
                roi, self._gallery, self.policy, scan_fault, self._lines if self.policy.line_pca else None
            )
