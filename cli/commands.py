"""The table of commands, from which click finds the one that was asked for."""

import pkgutil

import click

# Each command's module, under the heading that `--help` gives it. A module is imported only when its command
# is asked for, so that `release` and `status` load nothing that they do not use.
GROUPS = {
    "Running the door": {
        "status": "door",
        "unlock": "door",
        "lockdown": "door",
        "lockout": "door",
        "site": "site",
        "log": "log",
        "clock": "door",
    },
    "Managing people": {
        "enroll": "people",
        "add": "people",
        "users": "people",
        "edit": "people",
        "remove": "people",
        "staff": "staff",
        "export": "people",
        "backup": "backups",
        "restore": "backups",
        "recover": "backups",
    },
    "Installing and mending a reader": {
        "check": "service",
        "calibrate": "calibration",
        "test": "scanner",
        "doctor": "diagnosis",
        "run": "service",
        "release": "service",
    },
    "Trying it without hardware": {"demo": "demo", "mock": "mock"},
    "Measuring it": {
        "evaluate": "evaluation",
        "strangers": "evaluation",
        "fakes": "demo",
        "papers": "evaluation",
        "bench": "benchmark",
        "decode": "scanner",
    },
}
COMMANDS = {name: module for group in GROUPS.values() for name, module in group.items()}


def _load(name: str) -> click.Command:
    command: click.Command = pkgutil.resolve_name(f"palmlock.cli.{COMMANDS[name]}:{name.replace('-', '_')}")
    return command


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), _load(name).get_short_help_str(120)) for name in names]
                )


@click.group(cls=LazyGroup, epilog="Example: palmlock demo")
@click.version_option(package_name="palmlock")
def palmlock() -> None:
    """Open a door for a recognised palm."""
