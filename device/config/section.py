"""The base of every section of config.yaml, and the kinds of value that only a config has."""

from typing import Any, Self

import msgspec

from palmlock.device.base.models import Model, checked
from palmlock.device.base.text import strict_json


class Secret:
    """Text that shows as asterisks wherever the config is printed."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return "**********"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and other.text == self.text


class Section(Model):
    @classmethod
    def of(cls, **settings: object) -> Self:
        """Takes settings as `as_json` gives them. Raises `FieldError`."""
        return checked(settings, cls, from_text)

    def as_json(self) -> dict[str, Any]:
        settings: dict[str, Any] = strict_json(msgspec.to_builtins(self, enc_hook=str))
        return settings


def from_text(kind: type, text: Any) -> object:
    """Builds a path, a secret or a time zone."""
    try:
        return text if isinstance(text, kind) else kind(text)
    except (LookupError, OSError) as error:  # `Europe` is a folder of zones
        raise ValueError("there is no such time zone") from error
