"""`palmlock test`: scans that never unlock, with what the scanner made of each."""

import time
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any

from msgspec import Meta

from palmlock.device.base.codes import advice
from palmlock.device.base.errors import BadInputError
from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation
from palmlock.device.scanning.captures import to_png
from palmlock.device.scanning.head import Scan
from palmlock.device.scanning.port import Doorkeeper
from palmlock.device.scanning.recogniser import Recogniser
from palmlock.device.scanning.session import ScannerSession
from palmlock.device.scanning.tries import Verdict, attempt, judge, scans
from palmlock.pipeline.material import MAX_RED_RATIO, MAX_SKIN_CONTRAST
from palmlock.pipeline.recognition.decision import MAX_CONFLICT
from palmlock.pipeline.recognition.masses import MAX_DEVIATION
from palmlock.pipeline.refusal import Refusal

WALK_TRIES = 5

_WAIT_FOR_HAND_S = 60.0
_LIMITS = {
    "contrast_red": MAX_SKIN_CONTRAST,
    "red_ratio": MAX_RED_RATIO,
    "deviation": MAX_DEVIATION,
    "conflict": MAX_CONFLICT,
}
_MEASURES = {
    "x_mm": "x {:+.0f} mm",
    "y_mm": "y {:+.0f} mm",
    "distance_mm": "distance {:.0f} mm",
    "tilt_deg": "tilt {:.0f} deg",
    "focus": "focus {:.2f}",
    "noise_mm": "noise {:.2f} mm",
}


def _material_lines(row: Mapping[str, Any]) -> Iterator[str]:
    """Each figure of the fake checks beside its limit, so that the owner of a real rig can check them."""
    if "contrast" not in row:
        return
    yield "contrast: red {contrast_red:.2f}, green {contrast:.2f}, blue {contrast_blue:.2f}".format_map(row)
    for name, margin in row["fake_margins"].items():
        label = name.replace("_", " ")
        yield f"  {label:13}{row[name]:5.2f}, limit {_LIMITS[name]:.2f}, margin {margin:+.2f}"


class _Asked(Arguments):
    """The arguments of `palmlock test`."""

    name: str | None = None
    scans: Annotated[int, Meta(ge=1, le=200)] = 10
    walk: bool = False
    record: bool = False


class _Trial:
    """One run of the command, which reports each scan as it comes and keeps a row for it."""

    def __init__(
        self, conversation: Conversation, recogniser: Recogniser, door: Doorkeeper, session: ScannerSession
    ) -> None:
        self._conversation = conversation
        self._recogniser = recogniser
        self._door = door
        self._session = session
        self._head = session.calibrated_head()
        self.rows: list[dict[str, Any]] = []
        self.recording: dict[str, object] | None = None

    def _await_hand(self, request: str) -> Scan:
        self._conversation.report(request)
        return self._session.await_hand(self._conversation, time.monotonic() + _WAIT_FOR_HAND_S)

    def _show(self, verdict: Verdict) -> None:
        self._session.check_wanted(self._conversation)
        result = verdict.result
        row: dict[str, Any] = verdict.details()
        row["fake_margins"] = {
            name: round(limit - row[name], 3) for name, limit in _LIMITS.items() if row.get(name) is not None
        }
        if isinstance(result, Refusal):
            row.update(name=None, reason=result.value)
            said = f"refused, {result.value}: {advice(result)}"
        else:
            row.update(name=self._door.name_of(result), reason=None)
            said = f"recognised as {row['name']}"
            if row["deviation"] is None:
                said += ", who has no material on record: enrol this palm again to refuse more copies of it"
        self.rows.append(row)
        measures = ", ".join(form.format(row[key]) for key, form in _MEASURES.items() if key in row)
        margins = ", ".join(f"{source} {margin:+.1f}" for source, margin in row.get("margins", {}).items())
        self._conversation.report(said)
        for line in (measures, *_material_lines(row), margins and f"margins: {margins}"):
            if line:
                self._conversation.report(f"  {line}")

    def live(self, limit: int, record: bool) -> list[int | Refusal]:
        """Judges each scan of one presentation by itself, for as long as the hand stays."""
        results = []
        self._head.keep_whole_frames = record
        with self._session.asking_for("palm"):
            first = self._await_hand("Hold a palm over the reader. The door will not open.")
            for scan in scans(self._head, first, limit):
                verdict = judge(scan, self._recogniser.decide)
                self._show(verdict)
                results.append(verdict.result)
                if record:
                    self.recording = {
                        "frames": [b64encode(to_png(frame)).decode() for frame in scan.burst.planes],
                        "calibration": self._head.calibration.as_json(),
                        "limits": self._session.config.scan.as_json(),
                    }
        return results

    def _try(self, request: str) -> tuple[int | Refusal, bool]:
        outcome = attempt(self._head, self._await_hand(request), self._recogniser.decide, self._show)
        return outcome.result, outcome.judged

    def walk(self, name: str, palms: Collection[int]) -> bool:
        """Whole tries, as at the door: the owner's must all open, and a stranger's be judged and refused."""
        with self._session.asking_for("palm"):
            opened = sum(
                self._try(f"Try {number} of {WALK_TRIES}: {name} presents the palm as usual.")[0] in palms
                for number in range(1, WALK_TRIES + 1)
            )
        result, judged = self._try("Now present a palm that is not enrolled, such as the other hand.")
        refused = judged and isinstance(result, Refusal)
        self._conversation.report(
            f"{name} was recognised in {opened} of {WALK_TRIES} tries. The other palm was "
            + (
                "refused."
                if refused
                else "recognised: is it enrolled?"
                if judged
                else "not scanned well enough to judge."
            )
        )
        return opened == WALK_TRIES and refused


def run_trial(
    conversation: Conversation, recogniser: Recogniser, door: Doorkeeper, session: ScannerSession
) -> object:
    """Serves the command, and returns its JSON."""
    asked = _Asked.of(conversation.arguments)
    palms = None if asked.name is None else door.palms_of(asked.name)
    trial = _Trial(conversation, recogniser, door, session)
    if not asked.walk:
        recognised = [
            result for result in trial.live(asked.scans, asked.record) if not isinstance(result, Refusal)
        ]
        passed = bool(recognised) and (palms is None or all(palm in palms for palm in recognised))
    elif asked.name is None or palms is None or asked.record:
        raise BadInputError("The walk test takes a name, and records nothing: `palmlock test NAME --walk`.")
    else:
        passed = trial.walk(asked.name, palms)
    return {"passed": passed, "scans": trial.rows, "recording": trial.recording}
