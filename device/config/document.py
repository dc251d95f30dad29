"""Reads a YAML file as a tree of text with line numbers. Only a schema says what a value means.

YAML's own guesses would read `22:00` as 1320, `017` as 15 and a name such as `no` as false.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from palmlock.device.base.errors import BadInputError
from palmlock.device.base.text import printable

MAX_BYTES = 65_536
MAX_DEPTH = 8
SWITCHED_OFF = ("off", "no", "false", "none", "null", "~")

_FOLD_COLUMN = 80
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"


class ConfigError(BadInputError):
    """The config cannot be used. The message has a line for each mistake."""


@dataclass(frozen=True)
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node]"


def read_document(path: Path, max_bytes: int) -> Node:
    """Reads any YAML file by the config's rules. Raises `ConfigError`, or `OSError` if it is unreadable."""
    return parse_document(path, _head(path, max_bytes), max_bytes)


def resolve_path(text: str, config_path: Path) -> Path:
    """Relative paths start at the config's folder, so that every command finds the same place."""
    return config_path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111 (pathlib's can raise)


def read_config_bytes(path: Path) -> bytes:
    try:
        return _head(path, MAX_BYTES)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Name the config with --config FILE.") from error


def _head(path: Path, max_bytes: int) -> bytes:
    """Reads one byte more than the limit, which is enough to tell that a file is too large."""
    with path.open("rb") as file:
        return file.read(max_bytes + 1)


def parse_document(path: Path, content: bytes, max_bytes: int = MAX_BYTES) -> Node:
    if len(content) > max_bytes:
        raise ConfigError(f"{path}: larger than {max_bytes // 1024} KB. Is it the right file?")
    # Editors leave tabs on blank lines and before comments, where they cannot change the meaning.
    content = re.sub(rb"(?m)^[ \t]+(?=#|\r?$)", b"", content)
    try:
        events = yaml.parse(content, yaml.CBaseLoader)
        documents = [
            _build(path, next(events), events, depth=0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise ConfigError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_explain_syntax(path, error)) from error
    first, *others = [document for document in documents if document.value] or [Node(1, {})]
    if others:
        raise ConfigError(f"{path}:{others[0].line}: a second document starts here. Remove the `---` above.")
    return first


def _explain_syntax(path: Path, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
    return (
        f"{path}:{line}: not valid YAML: {error.problem}{context}. "
        "Indent with spaces, not tabs, put a space after each colon, and close every quote and bracket."
    )


def _line_of(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _build(path: Path, event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Node:
    line = _line_of(event)
    if objection := _objection(event):
        raise ConfigError(f"{path}:{line}: {objection}")
    if isinstance(event, yaml.ScalarEvent):
        return Node(line, event.value.rstrip("\n"))
    if depth == MAX_DEPTH:
        raise ConfigError(f"{path}:{line}: nested more than {MAX_DEPTH} deep. Check the brackets.")
    children = []
    while not isinstance(child := next(events), yaml.CollectionEndEvent):
        children.append(_build(path, child, events, depth + 1))
    return Node(line, children if isinstance(event, yaml.SequenceStartEvent) else _pair_up(path, children))


def _objection(event: yaml.Event) -> str | None:
    """Names what YAML would drop or change without a word. The text itself stays out: it may be a secret."""
    if isinstance(event, yaml.AliasEvent) or getattr(event, "anchor", None):
        return "aliases and anchors are not allowed. Write the value out, in quotes if it starts with & or *."
    if getattr(event, "tag", None):
        return "tags such as !secret are not allowed. Write the value out, in quotes if it starts with !."
    if not isinstance(event, yaml.ScalarEvent):
        return None
    if _hides_a_character(event.value.replace("\n", "")):
        return "an invisible character, such as a no-break space. Retype it."
    if event.style or not event.value:
        return None
    if _runs_on(event):
        return "this value runs on into the next line. Check that line's indentation and its colon."
    if event.value[0] in _CURLY_QUOTES:
        return "curly quotes would become part of the value. Use straight ones."
    return None


def _runs_on(event: yaml.ScalarEvent) -> bool:
    """Programs fold a value that is too long for its line. A short one has swallowed the line below it."""
    start, end = event.start_mark, event.end_mark
    return bool(start and end and end.line > start.line and start.column + len(event.value) <= _FOLD_COLUMN)


def _hides_a_character(text: str) -> bool:
    """Many scripts need special spaces and joiners. In ASCII, or where YAML wants a space, they are slips."""
    if text.isprintable():
        return False
    is_ascii = all(character.isascii() for character in text if character.isprintable())
    return is_ascii or printable(text) != text or bool(re.search(r"^\s|\s$|[^\S ]#", text))


def _pair_up(path: Path, children: list[Node]) -> dict[str, Node]:
    mapping: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise ConfigError(f"{path}:{key.line}: a key must be a plain name.")
        if key.value in mapping:
            raise ConfigError(
                f"{path}:{key.line}: {key.value}: duplicate key, already set on line "
                f"{mapping[key.value].line}. Keep one of them."
            )
        mapping[key.value] = Node(key.line, value.value)
    return mapping
