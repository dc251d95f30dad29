"""Reads config.yaml."""

from pathlib import Path

from palmlock.device.config.document import parse_document, read_config_bytes
from palmlock.device.config.reader import read_as
from palmlock.device.config.schema import Config


def load_config(path: Path) -> Config:
    """Raises `ConfigError`, with a line for each mistake."""
    return read_as(Config, parse_document(path, read_config_bytes(path)), path)
