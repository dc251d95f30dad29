"""The base of each command's arguments."""

import json
from collections.abc import Mapping
from typing import Self

from palmlock.device.base.models import FieldError, Model, checked


class Arguments(Model):
    @classmethod
    def of(cls, arguments: Mapping[str, object]) -> Self:
        """Checks what a client sent. The server turns the `FieldError` into a usage error."""
        for name, value in arguments.items():
            try:
                json.dumps([name, value], ensure_ascii=False, default=str).encode()
            except UnicodeEncodeError:
                raise FieldError((name,), "is not UTF-8 text. Check the terminal's encoding") from None
        return checked(arguments, cls)
