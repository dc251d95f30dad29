"""Looking at what the scanner sees: `test` and `decode`."""

from pathlib import Path

import click

from palmlock.cli.common import (
    EXISTING_FILE,
    EXISTING_FOLDER,
    FILE,
    FOLDER,
    config_option,
    emit,
    json_option,
    tell,
)
from palmlock.cli.remote import ask_daemon
from palmlock.device.base.errors import BadInputError


@click.command(epilog="Example: palmlock test Ada --walk")
@click.argument("name", required=False)
@click.option(
    "--scans", type=click.IntRange(1, 200), default=10, show_default=True, help="Stop after this many."
)
@click.option(
    "--walk", is_flag=True, help="Pass or fail the installation: five tries by NAME, then a stranger."
)
@click.option(
    "--record",
    type=FOLDER,
    metavar="DIR",
    help="Save the last scan there, with its picture sheet. It shows a palm, so guard it.",
)
@config_option
@json_option
def test(
    name: str | None, scans: int, walk: bool, record: Path | None, config_path: Path, as_json: bool
) -> None:
    """Scan without unlocking, and show why each scan passes or is refused.

    Exits 0 if the palm is recognised, as NAME if one is given.
    """
    if record:
        record.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(record.iterdir()):
            raise BadInputError(f"{record} is not empty. Name a new folder.")
    reply = ask_daemon(config_path, "test", name=name, scans=scans, walk=walk, record=record is not None)
    if record:
        from palmlock.lab.recording import save_recording

        save_recording(reply, record)
        tell(f"Recorded in {record}.")
    del reply["recording"]
    emit(reply, as_json, lambda: "PASS" if reply["passed"] else "FAIL")
    raise SystemExit(0 if reply["passed"] else 1)


@click.command(epilog="Example: palmlock decode scan --out scan.npz --calibration scan/calibration.json")
@click.argument("capture", type=EXISTING_FOLDER)
@click.option("--out", required=True, type=FILE, help="The .npz to write.")
@click.option("--calibration", type=EXISTING_FILE, help="Adds points_mm.")
@json_option
def decode(capture: Path, out: Path, calibration: Path | None, as_json: bool) -> None:
    """Turn a capture folder into projector columns and 3D points, with NaN where invalid."""
    from palmlock.lab.recording import decode_capture

    if not out.parent.is_dir():
        raise BadInputError(f"{out.parent} does not exist. Make it, or choose another --out.")
    summary = decode_capture(capture, out, calibration)
    emit(
        summary,
        as_json,
        lambda: "Wrote {out}: {width_px}x{height_px} pixels, {valid:.1%} valid.".format_map(summary),
    )
