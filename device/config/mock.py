"""The section of config.yaml that describes the simulated rig."""

from typing import Annotated, Literal

from msgspec import Meta

from palmlock.device.config.section import Section


class MockSection(Section):
    build: (
        Annotated[
            Literal["hdmi", "dlp2000", "bench"],
            Meta(description="Which reader. Unless given: `bench` if `camera` is, otherwise `hdmi`."),
        ]
        | None
    ) = None
    camera: (
        Annotated[
            Literal["1280x1024", "768x432", "728x544"],
            Meta(description="Frame size in pixels, in place of the build's."),
        ]
        | None
    ) = None
    shutter: (
        Annotated[
            Literal["rolling", "global"],
            Meta(description="How the rows are exposed, in place of the build's."),
        ]
        | None
    ) = None
    steerable: Annotated[
        bool, Meta(description="False gives a camera that cannot be locked to the projector.")
    ] = True
    colour: Annotated[bool, Meta(description="False gives a camera without colour.")] = True
    panel: Annotated[Literal["dlp", "lcd"], Meta(description="An LCD changes row by row.")] = "dlp"
    response: Annotated[Literal["power", "s-shaped"], Meta(description="The projector's tone curve.")] = (
        "power"
    )
    hood: Annotated[bool, Meta(description="False puts the rig on a table, facing a white sheet.")] = True
    arrival: Annotated[
        Literal["reach", "appear"],
        Meta(description="Hands move in from outside, or appear almost in place, which renders sooner."),
    ] = "reach"
    noise: Annotated[float, Meta(ge=1, le=10, description="Multiplies the sensor's noise.")] = 1
    ambient: Annotated[
        float, Meta(ge=0, le=10, description="Room light, as a share of the projector's white.")
    ] = 0.05
    calibrated: Annotated[
        bool, Meta(description="Start from the nominal calibration, as if it were measured.")
    ] = True
