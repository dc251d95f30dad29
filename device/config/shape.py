"""What a schema says about each key, for reading values, explaining mistakes and checking the manual."""

from collections.abc import Iterator
from enum import EnumType
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from zoneinfo import ZoneInfo

from msgspec import NODEFAULT, Meta, Struct, structs

from palmlock.device.config.section import Secret

_IN_WORDS = {bool: "true, false", Path: "a path", ZoneInfo: "a time zone such as Europe/Berlin"}


class Shape:
    """One setting, list or section, taken apart from its type annotation."""

    def __init__(self, annotation: Any, default: object = NODEFAULT) -> None:
        options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
        self.default = default
        self.optional = NoneType in options
        """Whether it can be switched off."""
        self.annotation = options[0]
        is_annotated = get_origin(self.annotation) is Annotated
        self.kind, *self._facts = get_args(self.annotation) if is_annotated else (self.annotation, Meta())

    @property
    def description(self) -> str:
        return self._fact("description") or ""

    @property
    def keys(self) -> dict[str, "Shape"]:
        """The keys of a section. Anything else has none."""
        return _keys_of(self.kind) if isinstance(self.kind, type) and issubclass(self.kind, Struct) else {}

    @property
    def item(self) -> "Shape | None":
        """The shape of a list's items."""
        return Shape(get_args(self.kind)[0]) if get_origin(self.kind) is tuple else None

    @property
    def choices(self) -> list[Any]:
        if isinstance(self.kind, EnumType):
            return list(self.kind)
        return list(get_args(self.kind)) if get_origin(self.kind) is Literal else []

    @property
    def holds_secrets(self) -> bool:
        return any(child.kind is Secret for child in self.keys.values())

    def leaves(self, prefix: str = "") -> Iterator[tuple[str, "Shape"]]:
        """Yields every setting below this one, by its dotted name."""
        for key, child in self.keys.items():
            yield from child.leaves(f"{prefix}{key}.") if child.keys else [(prefix + key, child)]

    def allowed(self) -> str:
        if self.choices:
            return ", ".join(map(str, self.choices))
        if self.kind in (int, float):
            noun, least, most = (
                "a whole number" if self.kind is int else "a number",
                *map(self._fact, ("ge", "le")),
            )
            return noun if None in (least, most) else f"{noun} from {least:.10g} to {most:.10g}"
        if self.keys:
            return f"the keys {', '.join(self.keys)}" + (", or off" if self.optional else "")
        return f"a list, each {self.item.allowed()}" if self.item else _IN_WORDS.get(self.kind, "text")

    def _fact(self, name: str) -> Any:
        return next((fact for meta in self._facts if (fact := getattr(meta, name)) is not None), None)


@cache
def _keys_of(section: type[Struct]) -> dict[str, Shape]:
    return {field.name: Shape(field.type, field.default) for field in structs.fields(section)}
