"""The sections of config.yaml that join the door to a building's systems."""

import importlib.util
import ipaddress
import itertools
import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from palmlock.device.base.models import FieldError
from palmlock.device.base.text import printable
from palmlock.device.config.document import ConfigError
from palmlock.device.config.door import Wiring
from palmlock.device.config.section import Secret, Section

WIEGAND_BITS = {"wiegand26": (8, 16), "wiegand34": (16, 16), "wiegand37": (16, 19)}
"""The length of the facility code and of the card number in each format."""

_TOPIC_LEVELS = r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*\Z"
_RAW_BITS = 32
_LONGEST_SECRET = 1024
_MAKE_A_KEY = "Make one with `openssl rand -hex 16`"
_WIRED_TO_THE_PANEL = ("relay", "exit_button", "door_contact", "fire_input")


class MqttSection(Section, kw_only=True):
    host: Annotated[
        str, Meta(pattern=r"^[A-Za-z0-9_.:-]{1,253}\Z", description="The broker's name or address alone.")
    ]
    port: (
        Annotated[int, Meta(ge=1, le=65_535, description="Unset, it is 8883, or 1883 without TLS.")] | None
    ) = None
    door_id: Annotated[
        str,
        Meta(
            pattern=r"^[A-Za-z0-9_-]{1,32}\Z", description="Unique on the broker: letters, digits, _ and -."
        ),
    ]
    name: (
        Annotated[str, Meta(max_length=100, description="Shown in Home Assistant. Unset, the door_id.")]
        | None
    ) = None
    tls: Annotated[bool, Meta(description="Encrypt, and verify the broker's certificate.")] = True
    ca_file: (
        Annotated[Path, Meta(description="Who signed that certificate. Unset, the system's list.")] | None
    ) = None
    username: Annotated[Secret, Meta(description="The door's account on the broker.")] | None = None
    password: Annotated[Secret, Meta(description="Its password, in quotes.")] | None = None
    password_file: Annotated[Path, Meta(description="A file that holds the password instead.")] | None = None
    remote_unlock: Annotated[bool, Meta(description="Obey unlock commands.")] = False
    topic_prefix: Annotated[
        str, Meta(pattern=_TOPIC_LEVELS, max_length=100, description="Starts the door's topics.")
    ] = "palmlock"
    discovery_prefix: (
        Annotated[str, Meta(pattern=_TOPIC_LEVELS, max_length=100, description="Home Assistant's, or `off`.")]
        | None
    ) = "homeassistant"

    def __post_init__(self) -> None:
        has_password = bool(self.password or self.password_file)
        if self.host.count(":") == 1:
            raise FieldError(("host",), "give the port as `port:`, on a line of its own")
        if self.password and self.password_file:
            raise FieldError(("password_file",), "give either password or password_file")
        if has_password and not self.username:
            raise FieldError(("username",), "missing, though there is a password")
        if self.ca_file and not self.tls:
            raise FieldError(("ca_file",), "needs `tls: true`")
        if self.remote_unlock and not has_password:
            raise FieldError(("remote_unlock",), "needs a username, and a password or password_file")
        if self.remote_unlock and not (self.tls or is_this_machine(self.host)):
            raise FieldError(("remote_unlock",), "needs `tls: true`, unless the broker is on this machine")

    def secret(self) -> str | None:
        """Returns the password, from the config or its file. Raises `ConfigError`."""
        return read_secret(self.password, self.password_file, "mqtt.password_file")

    def check_usable(self) -> None:
        check_installed("mqtt", "paho", "paho-mqtt")
        self.secret()
        check_ca_file(self.ca_file, "mqtt.ca_file")


class OsdpSection(Section):
    port: Annotated[Path, Meta(description="The RS-485 adapter, best by its name in /dev/serial/by-id.")]
    baud: Annotated[
        Literal[9600, 19200, 38400, 57600, 115200, 230400], Meta(description="As on the panel.")
    ] = 9600
    address: Annotated[int, Meta(ge=0, le=126, description="The reader's address on the bus.")] = 0
    key: Annotated[Secret, Meta(description="The Secure Channel base key: 32 hexadecimal digits.")] | None = (
        None
    )
    key_file: Annotated[Path, Meta(description="A file that holds the key instead.")] | None = None
    card_format: Annotated[
        Literal["wiegand26", "wiegand34", "wiegand37", "raw"], Meta(description="How a card number is sent.")
    ] = "wiegand26"
    facility_code: (
        Annotated[int, Meta(ge=0, le=65_535, description="Needed by the Wiegand formats.")] | None
    ) = None
    raw_bits: Annotated[int, Meta(ge=8, le=64, description="The length of a `raw` card number.")] = _RAW_BITS

    def __post_init__(self) -> None:
        if bool(self.key) == bool(self.key_file):
            raise FieldError(("key",), f"give either key or key_file. {_MAKE_A_KEY}")
        if self.key:
            _parse_key(self.key.text)
        if self.card_format == "raw":
            if self.facility_code is not None:
                raise FieldError(("facility_code",), "the raw format has none. Remove it")
            return
        most = (1 << WIEGAND_BITS[self.card_format][0]) - 1
        if self.facility_code is None or self.facility_code > most:
            raise FieldError(("facility_code",), f"{self.card_format} needs the site's, from 0 to {most}")
        if self.raw_bits != _RAW_BITS:
            raise FieldError(("raw_bits",), "needs `card_format: raw`")

    def secret(self) -> bytes:
        """Returns the key, from the config or its file. Raises `ConfigError`."""
        try:
            return _parse_key(read_secret(self.key, self.key_file, "osdp.key_file") or "")
        except FieldError as error:
            raise ConfigError(f"osdp.key_file: {error}.") from None

    def check_usable(self) -> None:
        check_installed("osdp", "osdp", "libosdp")
        check_installed("osdp", "serial", "pyserial")
        self.secret()


def check_who_has_the_lock(wiring: Wiring, mqtt: MqttSection | None, osdp: OsdpSection | None) -> None:
    """Raises `FieldError` unless the lock is wired to exactly one of this device and the panel."""
    if osdp is None:
        if wiring.relay is None:
            raise FieldError(("relay",), "can be off only with an osdp section")
        return
    if kept := [name for name in _WIRED_TO_THE_PANEL if getattr(wiring, name)]:
        lines = " and ".join(f"`{name}: off`" for name in kept)
        raise FieldError(("osdp",), f"the lock and the door's switches belong to the panel. Set {lines}")
    if mqtt and mqtt.remote_unlock:
        raise FieldError(("mqtt", "remote_unlock"), "with osdp, only the panel can unlock")


def is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _parse_key(text: str) -> bytes:
    digits = re.sub(r"[\s:-]", "", text.lower()).removeprefix("0x")
    if not re.fullmatch(r"[0-9a-f]{32}", digits):
        raise FieldError(("key",), f"a key is 32 hexadecimal digits. {_MAKE_A_KEY}")
    key = bytes.fromhex(digits)
    # The standard's install key counts upwards, and so do the examples in manuals.
    if len({(after - before) % 256 for before, after in itertools.pairwise(key)}) < 6:
        raise FieldError(("key",), f"this key is a default or a pattern. {_MAKE_A_KEY}")
    return key


def read_secret(value: Secret | None, file: Path | None, setting: str) -> str | None:
    if file is None:
        return value.text if value else None
    text = _read(file, setting, _LONGEST_SECRET).strip()
    if not text or printable(text) != text:
        raise ConfigError(f"{setting}: it must hold one line of UTF-8 text.")
    return text


def _read(file: Path, setting: str, most_characters: int) -> str:
    """Reads a file of secrets. Its path stays out of messages, in case the secret itself was typed there."""
    try:
        with file.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            text = stream.read(most_characters + 1)
    except OSError as error:
        raise ConfigError(f"{setting}: {error.strerror}. Name a file that the daemon can read.") from None
    if len(text) > most_characters:
        raise ConfigError(f"{setting}: the file is too long. Is it the right one?")
    return text


def check_ca_file(ca_file: Path | None, setting: str) -> None:
    if ca_file and "-BEGIN CERTIFICATE-" not in _read(ca_file, setting, 1 << 20):
        raise ConfigError(f"{setting}: it holds no certificate. Give the CA's file in PEM form.")


def check_installed(link: str, module: str, library: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ConfigError(
            f"{link}: {library} is not installed. "
            f"Run `sudo systemd/install --{link}`, or on a desktop `pip install '.[{link}]'`."
        )
