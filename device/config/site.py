"""The section of config.yaml that joins the door to the other doors of its site."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from palmlock.device.base.models import FieldError
from palmlock.device.config.document import ConfigError
from palmlock.device.config.links import check_ca_file, check_installed, is_this_machine, read_secret
from palmlock.device.config.section import Secret, Section

_Server = Annotated[
    str,
    Meta(
        pattern=r"^(nats|tls)://([A-Za-z0-9_.-]{1,253}|\[[0-9A-Fa-f:]{2,45}\])(:[0-9]{1,5})?\Z",
        description="As in nats://hall.example.org:4222, with no password in it.",
    ),
]


class SiteSection(Section):
    servers: Annotated[
        tuple[_Server, ...], Meta(min_length=1, max_length=9, description="The site's NATS servers.")
    ]
    door_id: Annotated[
        str,
        Meta(pattern=r"^[A-Za-z0-9_-]{1,32}\Z", description="Unique on the site: letters, digits, _ and -."),
    ]
    key_file: Annotated[
        Path, Meta(description="Holds the site's key, 64 hexadecimal digits, the same on each door.")
    ]
    read_only: Annotated[bool, Meta(description="Follow the site, and refuse to change people here.")] = False
    ca_file: (
        Annotated[Path, Meta(description="Who signed the servers' certificate. Unset, the system.")] | None
    ) = None
    username: Annotated[Secret, Meta(description="The door's account on the servers.")] | None = None
    password: Annotated[Secret, Meta(description="Its password, in quotes.")] | None = None
    password_file: Annotated[Path, Meta(description="A file that holds the password instead.")] | None = None

    def __post_init__(self) -> None:
        has_password = bool(self.password or self.password_file)
        if self.password and self.password_file:
            raise FieldError(("password_file",), "give either password or password_file")
        if has_password != bool(self.username):
            raise FieldError(("username",), "a username and a password or password_file go together")
        if not has_password and not self._is_on_loopback:
            raise FieldError(
                ("servers",), "a server on another machine needs a username, and a password or password_file"
            )

    @property
    def uses_tls(self) -> bool:
        """Off loopback there is no way to switch it off."""
        asked = self.ca_file is not None or any(server.startswith("tls:") for server in self.servers)
        return asked or not self._is_on_loopback

    @property
    def _is_on_loopback(self) -> bool:
        return all(is_this_machine(urlsplit(server).hostname or "") for server in self.servers)

    def secret(self) -> tuple[bytes, str | None]:
        """Returns the site's key and the password. Raises `ConfigError`."""
        digits = read_secret(None, self.key_file, "site.key_file") or ""
        if not re.fullmatch(r"[0-9A-Fa-f]{64}", digits):
            raise ConfigError(
                "site.key_file: it must hold 64 hexadecimal digits. "
                "Copy it from another door, or for a new site make one with `openssl rand -hex 32`."
            )
        return bytes.fromhex(digits), read_secret(self.password, self.password_file, "site.password_file")

    def check_usable(self) -> None:
        check_installed("site", "nats", "nats-py")
        self.secret()
        check_ca_file(self.ca_file, "site.ca_file")
