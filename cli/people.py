"""The commands for people and their palms."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from palmlock.cli.common import config_option, emit, json_option
from palmlock.cli.remote import ask_daemon, given
from palmlock.cli.site import with_confirmation
from palmlock.device.base.text import printable

_SINGLE_TERMS = ("number", "valid_from", "valid_until", "card")
_REPEATED_TERMS = ("groups", "schedule")


def _terms_options[F: Callable[..., None]](command: F) -> F:
    for option in (
        click.option("--card", metavar="NUMBER", help="Card number for an access panel, or none."),
        click.option(
            "--schedule", multiple=True, metavar="WHEN", help="As 'mon-fri 08:00-18:00', or none. Repeatable."
        ),
        click.option("--until", "valid_until", metavar="DATE", help="Last day of access, or none."),
        click.option("--from", "valid_from", metavar="DATE", help="First day of access, or none."),
        click.option(
            "--group", "groups", multiple=True, metavar="GROUP", help="Or none. Repeat it for each."
        ),
        click.option("--number", metavar="NUMBER", help="Employee number, or none."),
    ):
        command = option(command)
    return command


def _arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Returns the options that were given. `none` clears a term."""
    arguments = given(**options)
    cleared: dict[str, Any] = {key: None for key in _SINGLE_TERMS if arguments.get(key, "").lower() == "none"}
    emptied = {key: () for key in _REPEATED_TERMS if [text.lower() for text in options[key]] == ["none"]}
    return arguments | cleared | emptied


@click.command(epilog="Example: palmlock enroll 'Ana Lima' --schedule 'mon-fri 08:00-18:00'")
@click.argument("name")
@config_option
@json_option
@click.option("--yes", is_flag=True, help="Save without asking. You declare that the person consents.")
@click.option("--consent", metavar="TEXT", help="How the person consented, as in 'form 17, signed'.")
@click.option("--add", is_flag=True, help="Give an enrolled person another palm.")
@click.option("--replace", is_flag=True, help="Replace the person's ordinary palms (or duress palms).")
@click.option("--duress", is_flag=True, help="This palm opens the door and raises a silent alarm.")
@_terms_options
def enroll(config_path: Path, as_json: bool, **options: Any) -> None:
    """Scan a palm and save it under NAME. Interrupting it saves nothing."""
    person = ask_daemon(config_path, "enroll", **_arguments(options))
    emit(person, as_json, lambda: f"Enrolled {_line(person)}")


@click.command(epilog="Example: palmlock add 'Ana Lima' --number 1042 --group staff")
@click.argument("name")
@config_option
@json_option
@_terms_options
def add(config_path: Path, as_json: bool, **options: Any) -> None:
    """Add a person whose palm will be enrolled later."""
    person = ask_daemon(config_path, "add", **_arguments(options))
    emit(person, as_json, lambda: f"Added {_line(person)}")


@click.command(epilog="Example: palmlock users --json")
@config_option
@json_option
def users(config_path: Path, as_json: bool) -> None:
    """List the people whom this door knows."""
    people = ask_daemon(config_path, "users")
    emit(people, as_json, lambda: "\n".join(map(_line, people)) or "Nobody is enrolled.")


@click.command(epilog="Example: palmlock edit 'Ana Lima' --until 2027-06-30")
@click.argument("name")
@config_option
@json_option
@click.option("--enable/--disable", "enabled", default=None, help="A disabled person keeps their palms.")
@click.option("--rename", metavar="NAME", help="A new name.")
@click.option("--remove-palm", type=int, metavar="N", help="Erase one palm. The first enrolled is 1.")
@click.option("--consent", metavar="TEXT", help="Record consent for the palms that have no record of it.")
@_terms_options
def edit(config_path: Path, as_json: bool, **options: Any) -> None:
    """Change or disable a person. NAME may be their employee number."""
    person = ask_daemon(config_path, "edit", **_arguments(options))
    emit(person, as_json, lambda: with_confirmation(_line(person), person))


@click.command(epilog="Example: palmlock remove 'Ana Lima'")
@click.argument("name")
@config_option
@json_option
@click.option("--forget", is_flag=True, help="Take their name out of the log too, even after a removal.")
@click.option("--yes", is_flag=True, help="Do not ask. Without a terminal it never asks.")
def remove(name: str, config_path: Path, as_json: bool, forget: bool, yes: bool) -> None:
    """Erase a person and their palms. NAME may be their employee number."""
    removed = ask_daemon(config_path, "remove", name=name, forget=forget, ask=not yes and sys.stdin.isatty())
    done = f"Removed {printable(removed['name'])}{', also from the log' * forget}."
    emit(removed, as_json, lambda: with_confirmation(done, removed))


@click.command(epilog="Example: palmlock export 'Ana Lima' > ana.json")
@click.argument("name")
@config_option
@json_option
@click.option("--scans", is_flag=True, help="Include the palm scans themselves, not just their sizes.")
def export(name: str, config_path: Path, as_json: bool, scans: bool) -> None:
    """Print all that this door holds about a person, as JSON."""
    emit(ask_daemon(config_path, "export", name=name, scans=scans), True, str)


def _line(person: dict[str, Any]) -> str:
    palms = person["palms"]
    hands = f" ({', '.join(p['hand'] or 'unknown' for p in palms)})" if any(p["hand"] for p in palms) else ""
    facts = [
        f"{len(palms)} palm{'s' * (len(palms) != 1)}{hands}",
        *(f"palm {number} is for duress" for number, palm in enumerate(palms, 1) if palm["duress"]),
        not all(palm["material"] for palm in palms) and "enrol again for the full check against copies",
        not person["enabled"] and "disabled",
        person["number"] and f"number {person['number']}",
        person["groups"] and f"in {', '.join(person['groups'])}",
        person["valid_from"] and f"from {person['valid_from']}",
        person["valid_until"] and f"until {person['valid_until']}",
        person["expired"] and "expired",
        *person["schedule"],
        person["card"] is not None and f"card {person['card']}",
    ]
    return printable(f"{person['name']}: {'; '.join(str(fact) for fact in facts if fact)}")
