"""The entry point: starts the command, and turns failures into messages and exit statuses."""

import os
import sys
from pathlib import Path

from palmlock.device.base.errors import PalmlockError, in_words
from palmlock.device.base.paths import DEFAULT_CONFIG
from palmlock.hal.errors import HardwareError


def _start(words: list[str]) -> None:
    """The daemon's usual command lines do without click, which would stay in its memory and take 1.6 MB."""
    match words:
        case ["run"] | ["run", "--config", _]:
            from palmlock.device.daemon.lifecycle import run_daemon

            run_daemon(Path(words[2]) if words[1:] else DEFAULT_CONFIG)
        case _:
            from palmlock.cli.commands import palmlock

            palmlock(words, prog_name="palmlock")


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin on the cores that the camera needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _start(sys.argv[1:])
    except (PalmlockError, HardwareError, OSError) as error:
        print(f"palmlock: {in_words(error) if isinstance(error, OSError) else error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, PalmlockError) else 1)
