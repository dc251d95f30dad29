"""The one table of codes. The LED, the log, `status` and the manual all take theirs from here."""

from dataclasses import dataclass
from enum import Enum, StrEnum

from palmlock.pipeline.refusal import Refusal


class Colour(Enum):
    RED = (True, False, False)
    GREEN = (False, True, False)
    BLUE = (False, False, True)
    YELLOW = (True, True, False)
    CYAN = (False, True, True)
    MAGENTA = (True, False, True)
    WHITE = (True, True, True)


@dataclass(frozen=True)
class Pattern:
    colour: Colour
    rhythm_s: tuple[float, ...]
    """Times on and off, in turn, repeated. No two patterns share one, so one colour is enough."""
    looks: str


class Signal(Enum):
    STARTING = Pattern(Colour.WHITE, (0.5, 0.5), "even, once a second")
    READY = Pattern(Colour.BLUE, (0.1, 1.9), "a short flash every 2 s")
    SCANNING = Pattern(Colour.WHITE, (0.2, 0.2), "even and quick")
    TRY_AGAIN = Pattern(Colour.YELLOW, (0.6, 0.15), "long flashes with short gaps")
    GRANTED = Pattern(Colour.GREEN, (1.0, 0.0), "steady")
    REFUSED = Pattern(Colour.RED, (0.06, 0.06), "a fast flicker")
    LOCKED_OUT = Pattern(Colour.RED, (1.5, 1.5), "even and very slow")
    LOCKDOWN = Pattern(Colour.RED, (2.8, 0.2), "on, with a short gap every 3 s")
    ENROLLING = Pattern(Colour.MAGENTA, (0.7, 0.2, 0.1, 0.5), "long, short")
    SCAN_TAKEN = Pattern(Colour.GREEN, (0.1, 0.1, 0.1, 0.45), "two short flashes")
    ENROLLED = Pattern(Colour.GREEN, (0.1, 0.1, 0.1, 0.1, 0.7, 0.2), "short, short, long")
    SERVICE = Pattern(Colour.CYAN, (0.7, 0.2, 0.1, 0.2, 0.1, 0.5), "long, short, short")


class Fault(Enum):
    """The LED shows the first that is present."""

    CONFIG = (2, "The config was bad at start.", "Run `palmlock check`, correct the file and reload.")
    STORE = (
        3,
        "The store or its key is damaged.",
        "Run `palmlock restore` with your latest backup, or `palmlock recover` without one.",
    )
    DISK = (4, "The store cannot be written.", "Free some space, or replace a card that has gone read-only.")
    KEY = (5, "The key cannot be read or made.", "Give the daemon's user the key_file and its folder.")
    CAMERA = (6, "The camera does not work.", "Check its cable, then run `palmlock doctor`.")
    PROJECTOR = (7, "The projector does not work.", "Check its power and cable, then run `palmlock doctor`.")
    UNCALIBRATED = (8, "The scanner has no calibration.", "Run `palmlock calibrate`.")
    SCANNER = (9, "The scanner's software failed.", "Read `journalctl -u palmlock`, then restart.")
    PINS = (10, "A pin cannot be used.", "Free the pin, or choose another in the config and reload.")
    EXIT_STUCK = (11, "The exit button is stuck.", "Check the button, its wire and its `active_high`.")
    CLOCK = (12, "Time-limited access has no trusted clock.", "Run `palmlock clock --set TIME`, or use NTP.")
    PANEL = (
        13,
        "The access panel is not connected.",
        "Check the bus, and the osdp section against the panel.",
    )
    KNOCKED = (
        14,
        "The camera or the projector has moved.",
        "Tighten both mounts, then run `palmlock calibrate`.",
    )
    BLOCKED = (15, "Something has been left in the hood.", "Take it out.")
    MENDED = (
        16,
        "A stored file was lost, damaged or out of date, and was mended from the others.",
        "Read the detail, check `palmlock users`, then run `palmlock recover`.",
    )

    def __init__(self, blinks: int, meaning: str, remedy: str) -> None:
        self.code = self.name.lower()
        self.blinks = blinks
        self.meaning = meaning
        self.remedy = remedy
        self.pattern = Pattern(Colour.RED, (0.3, 0.4) * (blinks - 1) + (0.3, 2.5), f"{blinks} blinks")


class Caution(Enum):
    """Something that needs a technician soon, though the door still opens."""

    PROJECTOR_FADING = (
        "The projector's light has faded.",
        "Clean both windows. If that does not help, plan to replace the projector.",
    )
    SCANNER_SHIFTED = (
        "The camera or the projector has moved a little.",
        "Tighten both mounts, then run `palmlock calibrate`.",
    )
    HOOD_CLUTTERED = ("Something lies in the hood, out of the hand's way.", "Take it out.")

    def __init__(self, meaning: str, remedy: str) -> None:
        self.code = self.name.lower()
        self.meaning = meaning
        self.remedy = remedy


class Alarm(StrEnum):
    FORCED_OPEN = "forced_open"
    HELD_OPEN = "held_open"
    TAMPER = "tamper"
    FIRE = "fire"
    DURESS = "duress"


class Denial(StrEnum):
    """Why Authorise said no. The scanner's reasons are in `pipeline.refusal`, and a fault gives its code."""

    LOCKED_OUT = "locked_out"
    LOCKDOWN = "lockdown"
    REMOVED = "removed"
    DISABLED = "disabled"
    NOT_YET_VALID = "not_yet_valid"
    EXPIRED = "expired"
    OUTSIDE_SCHEDULE = "outside_schedule"
    NOT_IN_GROUP = "not_in_group"
    HOLIDAY = "holiday"
    CLOCK_UNTRUSTED = "clock_untrusted"
    NO_CARD = "no_card"
    CARD_TOO_LONG = "card_too_long"
    PANEL_AWAY = "panel_away"
    LATE = "late"
    CANCELLED = "cancelled"


class Rejection(StrEnum):
    """Why a command that came over MQTT was not obeyed."""

    REMOTE_UNLOCK_OFF = "remote_unlock_off"
    BROKER_OPEN = "broker_open"
    RETAINED = "retained"
    MALFORMED = "malformed"
    STALE = "stale"
    REPEATED = "repeated"
    TOO_MANY = "too_many"


_ADVICE = {
    Refusal.NO_PALM: "Hold an open hand over the reader, palm towards it.",
    Refusal.TOO_NEAR: "Move the hand farther away.",
    Refusal.TOO_FAR: "Move the hand closer.",
    Refusal.OFF_CENTRE: "Move the hand to the middle of the light.",
    Refusal.TILTED: "Hold the palm square to the reader.",
    Refusal.COVERED: "Keep the thumb and the fingers off the palm.",
    Refusal.BACK_OF_HAND: "Turn the hand over, palm towards the reader.",
    Refusal.MOVED: "Hold the hand still.",
    Refusal.TOO_BRIGHT: "Too bright. Shade the reader from the sun and from lamps.",
    Refusal.TOO_DARK: "Too dark. Clean the projector's and the camera's windows.",
    Refusal.MIXED_FRAME: "Two patterns met in one frame. If it persists, run `palmlock calibrate`.",
    Refusal.NOISY: "The depth is too noisy. If it persists, run `palmlock doctor`.",
    Refusal.FEATURELESS: "No creases were seen. Take off any glove.",
    Refusal.NOT_SKIN: "This does not look like skin. Use a bare hand.",
    Refusal.STRANGER: "No enrolled palm matches.",
    Refusal.AMBIGUOUS: "More than one enrolled palm fits. Try again.",
    Refusal.UNCERTAIN: "The scan says too little to decide. Try again.",
    Refusal.CONFLICT: "The shape and the picture disagree about whose palm this is. Try again.",
    Refusal.SHAPE_MISMATCH: "The picture fits an enrolled palm, but the shape does not.",
    Refusal.COPY: (
        "An enrolled palm fits, but light spreads in it differently. Bare and dry the palm, and try again."
    ),
}


def advice(refusal: Refusal) -> str:
    return _ADVICE[refusal]


class Event(StrEnum):
    GRANTED = "granted"
    REPORTED = "reported"
    REFUSED = "refused"
    EXIT = "exit"
    UNLOCK = "unlock"
    UNLOCK_ENDED = "unlock_ended"
    LOCKDOWN = "lockdown"
    LOCKDOWN_ENDED = "lockdown_ended"
    LOCKOUT = "lockout"
    LOCKOUT_ENDED = "lockout_ended"
    DOOR_OPENED = "door_opened"
    DOOR_CLOSED = "door_closed"
    ALARM = "alarm"
    ALARM_CLEARED = "alarm_cleared"
    FAULT = "fault"
    FAULT_CLEARED = "fault_cleared"
    WARNING = "warning"
    WARNING_CLEARED = "warning_cleared"
    ENROLLED = "enrolled"
    ENROLMENT_FAILED = "enrolment_failed"
    ADDED = "added"
    EDITED = "edited"
    EXPIRED = "expired"
    REMOVED = "removed"
    BACKUP = "backup"
    ERASED = "erased"
    EXPORTED = "exported"
    SITE = "site"
    RESTORED = "restored"
    RECOVERED = "recovered"
    EVENTS_LOST = "events_lost"
    SERVICE = "service"
    CLOCK_SET = "clock_set"
    STARTED = "started"
    STOPPED = "stopped"
    RELOADED = "reloaded"
    RELOAD_REFUSED = "reload_refused"
