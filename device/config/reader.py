"""Reads a YAML file by a schema, and explains each mistake by file, line, key and what is allowed."""

import contextlib
import math
import re
from pathlib import Path
from typing import cast
from zoneinfo import ZoneInfo

from msgspec import NODEFAULT

from palmlock.device.base.models import FieldError, KeyPath, checked
from palmlock.device.base.text import did_you_mean, printable, quoted
from palmlock.device.config.document import SWITCHED_OFF, ConfigError, Node, resolve_path
from palmlock.device.config.section import Section, from_text
from palmlock.device.config.shape import Shape

MAX_MISTAKES_SHOWN = 10
_TRUTHS = dict.fromkeys(("true", "yes", "on", "y", "t", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "f", "0"), False
)
# In the time zone database, Etc/GMT+2 is two hours behind UTC, and EST is New York's winter all year.
_FIXED_OFFSET = re.compile(r"Etc/GMT[+-][1-9]\d?|EST|MST")


def read_as[SectionT: Section](schema: type[SectionT], document: Node, path: Path) -> SectionT:
    """Raises `ConfigError`, with a line for each mistake."""
    reader = _Reader(Shape(schema), path)
    section = reader.read(document, reader.root, ())
    if reader.mistakes:
        raise ConfigError("\n".join(f"{path}:{line}: {text}" for line, text in sorted(reader.mistakes)))
    return cast(SectionT, section)


class _Reader:
    """Goes on past a mistake, so that several are reported at once. What it returns is then of no use."""

    def __init__(self, root: Shape, path: Path) -> None:
        self.root, self._path = root, path
        self.mistakes: list[tuple[int, str]] = []

    def read(self, node: Node, shape: Shape, key: KeyPath) -> object:
        value = node.value
        if self._has_enough() or (
            shape.optional and isinstance(value, str) and value.lower() in SWITCHED_OFF
        ):
            return None
        # A heading whose keys or items are all commented out keeps its defaults.
        if shape.keys and (isinstance(value, dict) or value == ""):
            return self._section(node, shape, key)
        if (item := shape.item) and not isinstance(value, dict):
            nodes = value if isinstance(value, list) else [node] * bool(value)
            earlier = len(self.mistakes)
            items = [self.read(child, item, (*key, index)) for index, child in enumerate(nodes)]
            return self._checked(items, node, shape, key) if len(self.mistakes) == earlier else None
        if shape.keys or not isinstance(value, str):
            return self._refuse(node, shape, key)
        if doubt := _doubt(value, shape):
            return self._note(node, key, doubt)
        return self._checked(_meaning(value, shape, self._path), node, shape, key)

    def _section(self, node: Node, shape: Shape, key: KeyPath) -> object:
        given, earlier = node.value if isinstance(node.value, dict) else {}, len(self.mistakes)
        settings = {}
        for name, child in given.items():
            if name in shape.keys:
                settings[name] = self.read(child, shape.keys[name], (*key, name))
            elif not self._has_enough():
                self._note(child, key if self._is_discreet(key) else (*key, name), self._unknown(name, shape))
        for name, wanted in shape.keys.items():
            if wanted.default is NODEFAULT and name not in given:
                self._note(node, (*key, name), f"missing. {_allowed(wanted)}")
        try:
            return shape.kind(**settings) if len(self.mistakes) == earlier else None
        except FieldError as error:
            return self._note(_nearest(node, error.key), key + error.key, f"{error}.")

    def _checked(self, value: object, node: Node, shape: Shape, key: KeyPath) -> object:
        try:
            return checked(value, shape.annotation, from_text)
        except FieldError:
            return self._refuse(node, shape, key)

    def _refuse(self, node: Node, shape: Shape, key: KeyPath) -> object:
        what, text = "this value is not allowed", node.value
        if isinstance(text, str) and text and not shape.keys and not self._is_discreet(key):
            what = f"{quoted(text[:60])} is not allowed{did_you_mean(text, map(str, shape.choices))}"
        return self._note(node, key, f"{what}. {_allowed(shape)}")

    def _unknown(self, name: str, section: Shape) -> str:
        homes = [*self.root.keys, *(dotted for dotted, _ in self.root.leaves() if "." in dotted)]
        elsewhere = [home for home in homes if home.rpartition(".")[2] == name]
        hint = f" (check its indentation: there is {', '.join(elsewhere[:3])})" if elsewhere else ""
        return (
            f"unknown key{hint or did_you_mean(name, section.keys)}. Allowed here: {', '.join(section.keys)}."
        )

    def _is_discreet(self, key: KeyPath) -> bool:
        """A slip of the syntax can put a secret into any key or value of its section."""
        return bool(key) and self.root.keys[str(key[0])].holds_secrets

    def _has_enough(self) -> bool:
        return len(self.mistakes) >= MAX_MISTAKES_SHOWN

    def _note(self, node: Node, key: KeyPath, text: str) -> object:
        self.mistakes.append((node.line, f"{printable('.'.join(map(str, key))) or 'the file'}: {text}"))
        return None


def _allowed(shape: Shape) -> str:
    return f"Allowed: {shape.allowed()}. {shape.description}".rstrip()


def _doubt(text: str, shape: Shape) -> str | None:
    """Objects to a value that the schema would take, though not in the sense that its writer meant."""
    if not text.strip():
        hint = "Give one, in quotes if it starts with #, or remove the line."
        return f"has no value. {hint} Allowed: {shape.allowed()}."
    if shape.kind is Path and text.lower() in SWITCHED_OFF:
        return "cannot be switched off. Give a path, or remove the line."
    if shape.kind is Path and re.search(r"\$[{A-Z]", text):
        return "variables are not expanded. Write the path out."
    if shape.kind is ZoneInfo and _FIXED_OFFSET.fullmatch(text):
        return (
            f"{text} has no summer time{', and its sign is the reverse of the usual one' * ('GMT' in text)}. "
            "Name a city, as in Europe/Berlin, or write UTC."
        )
    return None


def _meaning(text: str, shape: Shape, path: Path) -> object:
    """Returns the text itself if it means nothing as a value of this shape."""
    if shape.kind is Path:
        return resolve_path(text, path)
    if shape.kind is bool:
        return _TRUTHS.get(text.lower(), text)
    if shape.kind is int and re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}", text):
        return int(text, 16)
    if shape.kind in (int, float):
        with contextlib.suppress(ValueError):
            if math.isfinite(number := float(text)):
                return int(number) if shape.kind is int and number.is_integer() else number
    return next((choice for choice in shape.choices if str(choice).lower() == text.lower()), text)


def _nearest(node: Node, key: KeyPath) -> Node:
    """Returns the key's node, or that of the nearest section around it that the file has."""
    for part in key:
        children = dict(enumerate(node.value)) if isinstance(node.value, list) else node.value
        if not isinstance(children, dict) or part not in children:
            break
        node = children[part]  # type: ignore[index]
    return node
