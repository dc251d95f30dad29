"""The staff list, to and from a spreadsheet."""

from pathlib import Path
from typing import Any

import click

from palmlock.cli.common import EXISTING_FILE, config_option, emit, json_option
from palmlock.cli.remote import ask_daemon, given
from palmlock.cli.site import with_confirmation


@click.group(epilog="Example: palmlock staff import staff.csv")
def staff() -> None:
    """Import or export the people as CSV, by employee number."""


@staff.command("import", epilog="Example: palmlock staff import staff.csv --dry-run")
@click.argument("path", metavar="FILE", type=EXISTING_FILE)
@config_option
@json_option
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
@click.option("--yes", is_flag=True, help="Make the changes without asking.")
@click.option("--disable-missing", is_flag=True, help="Disable people whose number is not in the list.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2027.")
@click.option("--encoding", metavar="NAME", help="For a file that is not Unicode, as in cp1252.")
def import_(path: Path, config_path: Path, as_json: bool, **options: Any) -> None:
    """Add and update the people in FILE, after a preview. No palm is touched."""
    with path.open("rb") as file:
        result = ask_daemon(config_path, "staff_import", file=file, **given(**options))
    done = (
        f"Imported. People changed: {len(result['people'])}." if result["applied"] else "Nothing was changed."
    )
    emit(result, as_json, lambda: with_confirmation(done, result))


@staff.command(epilog="Example: palmlock staff export > staff.csv")
@config_option
def export(config_path: Path) -> None:
    """Print everybody as CSV, in the form that `import` reads."""
    # Without the byte order mark, Excel shows UTF-8 as if it were the system's old code page.
    click.echo("".join(ask_daemon(config_path, "staff_export")).encode("utf-8-sig"), nl=False)
