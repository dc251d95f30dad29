"""The sections of config.yaml that describe the camera, the projector and their stand-ins."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from palmlock.device.config.section import Section

Byte = Annotated[int, Meta(ge=0, le=255)]


class CameraSection(Section):
    index: Annotated[
        int, Meta(ge=0, le=3, description="Which camera, as `rpicam-hello --list-cameras` counts.")
    ] = 0
    focus_mm: Annotated[
        float, Meta(ge=100, le=1000, description="Distance in focus, where the lens has a motor.")
    ] = 400


class I2cWrite(Section):
    address: Annotated[int, Meta(ge=0x08, le=0x77, description="Seven-bit address.")]
    data: Annotated[
        tuple[Byte, ...], Meta(min_length=1, max_length=32, description="The register, then its bytes.")
    ]


class ProjectorSection(Section):
    connector: Annotated[
        str, Meta(pattern=r"^(HDMI-A|DPI)-[1-9]\Z", description="HDMI-A-1, HDMI-A-2 or DPI-1.")
    ] = "HDMI-A-1"
    rgb_range: Annotated[Literal["full", "limited"], Meta(description="HDMI levels: 0-255 or 16-235.")] = (
        "full"
    )
    colour: Annotated[
        Literal["green", "white"], Meta(description="Has no effect: fringes are in colour.")
    ] = "green"
    i2c_bus: Annotated[
        int, Meta(ge=0, le=31, description="The N of /dev/i2c-N, for the start-up writes.")
    ] = 1
    i2c_writes: Annotated[
        tuple[I2cWrite, ...],
        Meta(max_length=64, description="Sent in order each time the projector is opened."),
    ] = ()


class ScanSection(Section):
    near_mm: Annotated[float, Meta(ge=100, le=1000, description="A palm nearer the camera is refused.")] = 340
    far_mm: Annotated[
        float, Meta(ge=100, le=1000, description="A palm farther from the camera is refused.")
    ] = 460


class ReplaySection(Section):
    captures: Annotated[
        tuple[Path, ...], Meta(description="Capture folders, each presented once at start.")
    ] = ()
