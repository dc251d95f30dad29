"""Finding what is wrong: `doctor`."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from palmlock.cli.common import (
    FILE,
    config_option,
    emit,
    json_option,
    tell,
)
from palmlock.device.diagnosis.check import Check

_INDENT = " " * 23


def checks_as_text(checks: Sequence[Check]) -> str:
    lines = []
    for check in checks:
        said = check.finding + (f"\nRemedy: {check.remedy}" if check.remedy else "")
        verdict = check.verdict.upper() if check.remedy else check.verdict
        lines.append(f"{verdict:<10}{check.name:<13}{textwrap.indent(said, _INDENT).lstrip()}")
    counts = Counter(check.verdict for check in checks)
    lines.append(f"Failed: {counts['fail']}. Warnings: {counts['warn']}. Not checked: {counts['unchecked']}.")
    return "\n".join(lines)


@click.command(epilog="Example: sudo palmlock doctor --bundle support.json")
@click.option(
    "--bundle",
    type=FILE,
    help="Also write a support bundle, with no biometrics, names or keys in it.",
)
@config_option
@json_option
def doctor(bundle: Path | None, config_path: Path, as_json: bool) -> None:
    """Check the whole reader, and give the remedy for each fault.

    Keep the hood empty meanwhile. Exits 1 if a check fails.
    """
    from palmlock.device.diagnosis.bundle import check_destination, write_bundle
    from palmlock.device.diagnosis.doctor import examine

    if bundle:
        check_destination(bundle)
    found = examine(config_path, tell)
    report = {"passed": found.passed, "checks": [asdict(check) for check in found.checks]}
    emit(report, as_json, lambda: checks_as_text(found.checks))
    if bundle:
        write_bundle(found, bundle)
        tell(f"Wrote {bundle}.")
    raise SystemExit(0 if found.passed else 1)
