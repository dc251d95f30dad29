"""Moving people to another door, or back to this one."""

import contextlib
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO

import click

from palmlock.cli.common import EXISTING_FILE, FILE, config_option, emit, json_option
from palmlock.cli.passphrase import new_passphrase, passphrase_option, possible_passphrases
from palmlock.cli.remote import ask_daemon
from palmlock.device.base.errors import BadInputError, PalmlockError


@click.command(epilog="Example: palmlock backup front-door.palms")
@click.argument("path", metavar="FILE", type=FILE)
@config_option
@json_option
@passphrase_option
@click.option("--overwrite", is_flag=True, help="Replace FILE, once the new backup is complete.")
@click.option("--with-log", is_flag=True, help="Save the log too. `restore --print-log` reads it back.")
def backup(
    path: Path,
    config_path: Path,
    as_json: bool,
    passphrase_file: BinaryIO | None,
    overwrite: bool,
    with_log: bool,
) -> None:
    """Save every person and palm to FILE, encrypted with a passphrase."""
    from palmlock.device.base.files import replacing
    from palmlock.device.people.backup_format import SALT_BYTES, derive_key

    if not path.parent.is_dir():
        raise BadInputError(f"There is no folder {path.parent}.")
    if path.exists() and not (overwrite and path.is_file()):
        raise BadInputError(f"{path} exists. Choose another name, or pass --overwrite for a plain file.")
    salt = os.urandom(SALT_BYTES)
    key = derive_key(new_passphrase(passphrase_file), salt)
    with replacing(path) as file:
        saved = ask_daemon(
            config_path, "backup", file=file, key=key.hex(), salt=salt.hex(), with_log=with_log
        )
    emit(saved, as_json, lambda: f"Saved to {path}. People: {saved['people']}, palms: {saved['palms']}.")


@click.command(epilog="Example: palmlock restore front-door.palms --dry-run")
@click.argument("path", metavar="FILE", type=EXISTING_FILE)
@config_option
@json_option
@passphrase_option
@click.option("--yes", is_flag=True, help="Apply the changes without asking.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
@click.option("--revive", is_flag=True, help="Bring back people who were removed or disabled on this door.")
@click.option("--revive-only", metavar="NAME", multiple=True, help="Bring back just this person. Repeatable.")
@click.option("--print-log", is_flag=True, help="Restore nobody, and print the log in FILE as JSON.")
def restore(
    path: Path, config_path: Path, as_json: bool, passphrase_file: BinaryIO | None, **options: Any
) -> None:
    """Add the people in FILE to this door, after a preview. Its own people, calibration and log stay."""
    with path.open("rb") as file:
        key = _key_of(file, passphrase_file)
        if options.pop("print_log"):
            _print_log(file, key)
            return
        result = ask_daemon(config_path, "restore", file=file, key=key.hex(), **options)
    emit(result, as_json, lambda: _outcome(result))


@click.command(epilog="Example: palmlock recover --dry-run")
@config_option
@json_option
@click.option("--yes", is_flag=True, help="Apply the changes without asking.")
@click.option("--dry-run", is_flag=True, help="Only show what would be kept and lost.")
def recover(config_path: Path, as_json: bool, **options: bool) -> None:
    """Rebuild a damaged store from all that can be read, with no backup, or clear the fault `mended`."""
    result = ask_daemon(config_path, "recover", **options)
    outcome = "Nothing was changed." if result["kept"] else "The store is not damaged."
    emit(result, as_json, lambda: "The store has been rebuilt." if result["applied"] else outcome)


def _key_of(file: BinaryIO, passphrase_file: BinaryIO | None) -> bytes:
    """Returns the key that opens the backup, or failing that the key of the passphrase as it was meant."""
    from palmlock.device.people.backup_format import Header, derive_key

    salt = Header.read(file).salt
    meant, *others = possible_passphrases(passphrase_file)
    for passphrase in others:
        from palmlock.device.people.backup import BackupReader

        with contextlib.suppress(PalmlockError):
            BackupReader(file, key := derive_key(passphrase, salt))
            return key
    return derive_key(meant, salt)


def _print_log(file: BinaryIO, key: bytes) -> None:
    """It needs no daemon, since the door that made the backup may be gone."""
    from palmlock.device.people.backup import BackupReader

    separator = "["
    for event in BackupReader(file, key).events():
        sys.stdout.write(f"{separator}\n{json.dumps(event.as_json())}")
        separator = ","
    if separator == "[":
        raise PalmlockError("This backup has no log. Make one with `palmlock backup --with-log`.")
    sys.stdout.write("\n]\n")


def _outcome(result: dict[str, Any]) -> str:
    counts = Counter(person["action"] for person in result["people"])
    done = f"Restored: {counts['add']} added, {counts['update']} updated, {counts['skip']} skipped."
    return done if result["applied"] else "Nothing was changed."
