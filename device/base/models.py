"""Checks values that come from outside against their declared types, and says which field is wrong."""

import re
from collections.abc import Callable
from typing import Any, dataclass_transform

import msgspec

KeyPath = tuple[str | int, ...]

_PLACE = re.compile(r" - at `\$(.*)`\Z")
_NAMED_FIELD = re.compile(r"Object (contains unknown|missing required) field `(.*)`", re.DOTALL)
# From msgspec's words for programmers to ours for technicians.
_REWORDINGS = {
    r"Expected `str` of length <= (\d+)": r"must have at most \1 characters",
    r"Expected `array` of length <= (\d+)": r"can be given at most \1 times",
    r"Expected `\w+` >= (.*?)(\.0)?$": r"must be at least \1",
    r"Expected `\w+` <= (.*?)(\.0)?$": r"must be at most \1",
    r"Expected `\w+` > (.*?)(\.0)?$": r"must be more than \1",
    r"Invalid enum value (.*)": r"\1 is not allowed",
}


class FieldError(ValueError):
    """Blames one field, so that a message can give its line in a file or its option on the command line."""

    def __init__(self, key: KeyPath, message: str) -> None:
        super().__init__(message.removesuffix("."))
        self.key = key

    def in_words(self) -> str:
        return f"{'.'.join(map(str, self.key))}: {self}" if self.key else str(self)


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Its types and limits are checked when it is converted or decoded, and `__post_init__` always runs."""

    def _tidy(self, **checks: Callable[[Any], object]) -> None:
        """Replaces each of these fields that is set, or each item of it, with what its check returns."""
        for name, check in checks.items():
            value = getattr(self, name)
            if isinstance(value, tuple | list):
                value = tuple(_blaming((name, index), check, item) for index, item in enumerate(value))
            elif value is not None and value is not msgspec.UNSET:
                value = _blaming((name,), check, value)
            msgspec.structs.force_setattr(self, name, value)


def _blaming(key: KeyPath, check: Callable[[Any], object], value: object) -> object:
    try:
        return check(value)
    except ValueError as error:
        raise FieldError(key, str(error)) from None


def checked[T](value: object, kind: type[T], from_text: Callable[[type, Any], object] | None = None) -> T:
    """Converts plain values, or raises `FieldError`. `from_text` builds the types that msgspec cannot."""
    try:
        return msgspec.convert(value, kind, dec_hook=from_text)
    except msgspec.ValidationError as error:
        raise _explained(error) from None


def _explained(error: msgspec.ValidationError) -> FieldError:
    text, place, *_ = *_PLACE.split(str(error)), ""
    key: KeyPath = tuple(int(part) if part.isdecimal() else part for part in re.findall(r"\w+", place))
    if isinstance(error.__cause__, FieldError):
        return FieldError(key + error.__cause__.key, text)
    if named := _NAMED_FIELD.fullmatch(text):
        return FieldError((*key, named[2]), "is missing" if "missing" in named[1] else "is not known")
    for theirs, ours in _REWORDINGS.items():
        text = re.sub(theirs, ours, text)
    return FieldError(key, text)
