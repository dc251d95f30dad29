"""The whole of config.yaml."""

from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, structs

from palmlock.device.base.models import FieldError
from palmlock.device.base.paths import DEFAULT_STATE_DIR, default_key_path
from palmlock.device.config.door import Wiring
from palmlock.device.config.groups import GroupList, HolidayList, check_holidays, holiday_text
from palmlock.device.config.header import check_pins
from palmlock.device.config.links import MqttSection, OsdpSection, check_who_has_the_lock
from palmlock.device.config.mock import MockSection
from palmlock.device.config.privacy import PrivacySection
from palmlock.device.config.rig import (
    CameraSection,
    ProjectorSection,
    ReplaySection,
    ScanSection,
)
from palmlock.device.config.section import Section
from palmlock.device.config.site import SiteSection
from palmlock.pipeline.policy import MARGIN_BOUNDS, UNCERTAINTY_BOUNDS, Policy, SecurityLevel

Hardware = Literal["pi", "mock", "replay"]


class SecuritySection(Section):
    level: Annotated[SecurityLevel, Meta(description="Higher levels refuse more, owners included.")] = (
        Policy.level
    )
    min_margin: Annotated[
        float,
        Meta(
            ge=MARGIN_BOUNDS[0],
            le=MARGIN_BOUNDS[1],
            description="The mass by which the best palm must lead. Higher is stricter.",
        ),
    ] = Policy.min_margin
    max_uncertainty: Annotated[
        float,
        Meta(
            ge=UNCERTAINTY_BOUNDS[0],
            le=UNCERTAINTY_BOUNDS[1],
            description="The mass that may stay undecided. Lower is stricter.",
        ),
    ] = Policy.max_uncertainty
    line_pca: Annotated[bool, Meta(description="Add the PCA of the palm's lines as a source. Slow.")] = (
        Policy.line_pca
    )

    def policy(self) -> Policy:
        return Policy(**structs.asdict(self))


class LockoutSection(Section):
    tries: Annotated[
        int, Meta(ge=1, le=5, description="Failed tries in a row before each further one must wait.")
    ] = 5
    wait_s: Annotated[float, Meta(ge=30, le=300, description="The wait.")] = 30
    quiet_s: Annotated[
        float, Meta(ge=300, le=3600, description="This long without a failure clears the count.")
    ] = 300


class EnrolmentSection(Section):
    timeout_s: Annotated[float, Meta(ge=10, le=600, description="Enrolment gives up after this long.")] = 120


class LogSection(Section):
    max_events: Annotated[
        int, Meta(ge=1000, le=10_000_000, description="Beyond this many, the oldest events are dropped.")
    ] = 1_000_000


class DoorConfig(Wiring, kw_only=True):
    """The part of the config that is remembered, to run the door on if the file is bad at the next start.

    It is stored as plain text, so it must hold no secret.
    """

    hardware: Annotated[
        Hardware, Meta(description="`mock` simulates everything; `replay` plays recorded captures.")
    ]
    state_dir: Annotated[Path, Meta(description="Holds the people, the log and the calibration.")] = (
        DEFAULT_STATE_DIR
    )
    key_file: (
        Annotated[Path, Meta(description="The key that encrypts the palms. Made if it is missing.")] | None
    ) = None
    control_group: (
        Annotated[
            str,
            Meta(
                pattern=r"^[\w.-]{1,32}\Z", description="The one group that may use commands, besides root."
            ),
        ]
        | None
    ) = None
    timezone: (
        Annotated[ZoneInfo, Meta(description="For schedules and dates. Unset, it is the system's.")] | None
    ) = None
    log: LogSection = LogSection()
    lockout: LockoutSection = LockoutSection()
    groups: GroupList = None
    holidays: HolidayList = ()

    def __post_init__(self) -> None:
        self._tidy(holidays=holiday_text)

    @property
    def key_path(self) -> Path:
        return self.key_file or default_key_path(self.state_dir, self.hardware)


class Config(DoorConfig, kw_only=True):
    security: SecuritySection = SecuritySection()
    enrolment: EnrolmentSection = EnrolmentSection()
    privacy: PrivacySection = PrivacySection()
    camera: CameraSection = CameraSection()
    projector: ProjectorSection = ProjectorSection()
    scan: ScanSection = ScanSection()
    mock: MockSection = MockSection()
    replay: ReplaySection = ReplaySection()
    mqtt: MqttSection | None = None
    osdp: OsdpSection | None = None
    site: SiteSection | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_who_has_the_lock(self, self.mqtt, self.osdp)
        check_holidays(self.groups, self.holidays)
        check_pins(self, self.projector, self.osdp.port if self.osdp else None)
        if self.scan.near_mm >= self.scan.far_mm:
            raise FieldError(("scan", "near_mm"), f"must be less than far_mm, {self.scan.far_mm:g}")
