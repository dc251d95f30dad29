"""Options and output that every command shares."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from palmlock.device.base.paths import DEFAULT_CONFIG

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_CONFIG,
    show_default=True,
    metavar="FILE",
    help="The daemon's config file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def tell(text: str) -> None:
    """Prints progress or guidance, which stay off standard output."""
    click.echo(text, err=True)


def emit(value: object, as_json: bool, as_text: Callable[[], str]) -> None:
    """Prints a command's result, as JSON or as text."""
    click.echo(json.dumps(value, indent=2, allow_nan=False) if as_json else as_text())
