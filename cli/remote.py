"""Runs a command in the daemon, with the technician at the terminal."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import click

from palmlock.cli.common import tell
from palmlock.device.base.errors import BadInputError
from palmlock.device.control.conversation import WrongArgumentError


def daemon_at(config_path: Path) -> Callable[..., Any]:
    """Returns a function that asks the daemon. Reports go to standard error, and questions to the user."""
    from palmlock.device.config.state_dir import locate_state_dir
    from palmlock.device.control.client import call

    state_dir = locate_state_dir(config_path)

    def ask(command: str, /, file: IO[bytes] | None = None, **arguments: object) -> Any:
        try:
            return call(state_dir, command, arguments, report=tell, confirm=_confirm, file=file)
        except WrongArgumentError as error:
            raise BadInputError(error.in_terms_of(_options_as_typed())) from None

    return ask


def ask_daemon(config_path: Path, command: str, /, **arguments: object) -> Any:
    return daemon_at(config_path)(command, **arguments)


def given(**options: object) -> dict[str, Any]:
    """Keeps only the options that the user set."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def _options_as_typed() -> dict[str, str]:
    return {
        str(option.name): option.opts[0] if isinstance(option, click.Option) else option.human_readable_name
        for option in click.get_current_context().command.params
    }


def _confirm(question: str) -> bool:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # click 8.1 prints part of a prompt on standard output
            return click.confirm(question, err=True)
    except click.Abort:
        tell("\nNo answer. In a script, pass --yes.")
        return False
