"""Why a scan did not pick a palm."""

from enum import StrEnum


class Refusal(StrEnum):
    # The scan could not be judged, and the person can do something about it.
    NO_PALM = "no_palm"
    TOO_NEAR = "too_near"
    TOO_FAR = "too_far"
    OFF_CENTRE = "off_centre"
    TILTED = "tilted"
    COVERED = "covered"
    BACK_OF_HAND = "back_of_hand"
    MOVED = "moved"
    TOO_BRIGHT = "too_bright"
    TOO_DARK = "too_dark"
    MIXED_FRAME = "mixed_frame"
    NOISY = "noisy"
    # The fake checks.
    FEATURELESS = "featureless"
    NOT_SKIN = "not_skin"
    # Identify.
    STRANGER = "stranger"
    AMBIGUOUS = "ambiguous"
    UNCERTAIN = "uncertain"
    CONFLICT = "conflict"
    # Verify.
    SHAPE_MISMATCH = "shape_mismatch"
    COPY = "copy"


class UnusableScanError(Exception):
    """No ROI can be taken from these frames."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.value)
        self.refusal = refusal
