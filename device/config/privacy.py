"""The section of config.yaml that says how long personal data is kept."""

from typing import Annotated

from msgspec import Meta

from palmlock.device.config.section import Section

_TEN_YEARS_DAYS = 3653


class PrivacySection(Section):
    require_consent: Annotated[
        bool, Meta(description="Enrol nobody without `--consent`, which names the form.")
    ] = False
    keep_expired_palms_days: (
        Annotated[
            int,
            Meta(
                ge=0,
                le=_TEN_YEARS_DAYS,
                description="Erase palms this long after the last day. Unset, never.",
            ),
        ]
        | None
    ) = None
    keep_events_days: (
        Annotated[
            int, Meta(ge=1, le=_TEN_YEARS_DAYS, description="Erase events that are older. Unset, never.")
        ]
        | None
    ) = None
