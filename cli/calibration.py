"""Measuring the scanner: `calibrate`."""

import re
import select
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from palmlock.cli.common import (
    EXISTING_FOLDER,
    FILE,
    config_option,
    emit,
    json_option,
    tell,
)
from palmlock.cli.diagnosis import checks_as_text
from palmlock.cli.remote import ask_daemon, given
from palmlock.device.calibrating import sheet
from palmlock.device.diagnosis.check import Check

_ANSWER_WAIT_S = 60
"""A script that runs on a terminal answers nothing, and must still go on."""
_FIGURES = {
    "poses": "Poses            {}",
    "residual_mm": "Out of true by   {:.2f} mm",
    "camera_focal_px": "Camera focal     {:.1f} px",
    "projector_focal_px": "Projector focal  {:.1f} px",
    "baseline_mm": "Baseline         {:.1f} mm",
    "triangulation_deg": "Triangulation    {:.1f} degrees",
    "period_mm": "Fringe period    {:.1f} mm",
    "delay_ms": "Projector delay  {:.1f} ms",
    "gamma": "Gamma            {:.2f}",
    "level": "Exposure level   {:.2f}",
    "paper_contrast": "Paper contrast   {:.2f}",
    "out": "Good. Saved as {}.",
}


def _corners(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    counts = re.fullmatch(r"\s*(\d\d?)\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d\d?)\s*", text)
    if not counts or min(map(int, counts.groups())) < 4:
        raise click.BadParameter("give the inner corners along each side, from 4 to 99, as in 13x9")
    return int(counts[1]), int(counts[2])


def _length(_context: click.Context, _option: click.Parameter, millimetres: float | None) -> float | None:
    if millimetres is not None and not 1 <= millimetres <= 1000:
        raise click.BadParameter("give a length from 1 to 1000 mm")
    return millimetres


def _ruler(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else sheet.ruler_mm(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _ask_ruler_mm(may_ask: bool) -> float:
    """Printers scale a page without saying so, and nothing but a ruler can notice."""
    while may_ask and sys.stdin.isatty():
        click.echo(
            f"How long is the ruler on the printed board, in mm? [{sheet.RULER_MM}] ", nl=False, err=True
        )
        if not select.select([sys.stdin], [], [], _ANSWER_WAIT_S)[0]:
            tell("")
            break
        if not (answer := sys.stdin.readline().strip()):
            break
        try:
            return sheet.ruler_mm(answer)
        except ValueError as error:
            tell(f"Please {error}.")
    tell(f"The printed ruler is taken to be {sheet.RULER_MM} mm long. If it is not, use --ruler-mm.")
    return sheet.RULER_MM


def _try_table(config_path: Path, **arguments: object) -> Any:
    """A running daemon holds the devices, and lends them. Without one, they are opened here."""
    from palmlock.device.control.client import NoDaemonError

    try:
        return ask_daemon(config_path, "table_checks", **arguments)
    except NoDaemonError:
        from palmlock.device.config.load import load_config
        from palmlock.device.diagnosis.table import check_table_alone

        return check_table_alone(load_config(config_path), arguments, tell)


def _write_sheet(path: Path) -> None:
    if path.suffix.lower() != ".svg":
        raise click.UsageError("The board is an SVG picture. Give --sheet a name that ends in .svg.")
    path.write_text(sheet.board_svg())
    tell(f"The board is in {path.absolute()}. Print it at 100%, measure its ruler, and glue it flat.")


def _as_text(summary: Mapping[str, Any]) -> str:
    return "\n".join(form.format(summary[key]) for key, form in _FIGURES.items() if key in summary)


@click.command(
    options_metavar="[OPTIONS] [--from DIR...]",
    epilog="\b\nExamples:\n  sudo palmlock calibrate\n  sudo palmlock calibrate --table\n"
    "  palmlock calibrate --from poses/* --board 13x9 --square-mm 10 --out calibration.json",
)
@click.argument("more_folders", nargs=-1, type=EXISTING_FOLDER, metavar="")
@click.option(
    "--from", "folders", multiple=True, type=EXISTING_FOLDER, metavar="DIR...", help="Recorded poses."
)
@click.option("--out", type=FILE, help="With --from: the calibration to write.")
@click.option(
    "--board",
    default="{}x{}".format(*sheet.CORNERS),
    show_default=True,
    callback=_corners,
    help="The board's inner corners.",
)
@click.option(
    "--square-mm", default=sheet.SQUARE_MM, show_default=True, callback=_length, help="A square, as printed."
)
@click.option(
    "--ruler-mm", metavar="MM", callback=_ruler, help="The printed board's ruler; else it is asked."
)
@click.option("--table", is_flag=True, help="Only show whether a camera and a projector on a table will do.")
@click.option("--sheet", "sheet_path", type=FILE, help="Only write the printable board, to this .svg file.")
@click.option("--plane", is_flag=True, help="Quick and rougher: one pose, and two tape measurements.")
@click.option(
    "--distance-mm", type=float, callback=_length, help="With --plane or --table: lens to board; else 400."
)
@click.option(
    "--baseline-mm", type=float, callback=_length, help="With --plane or --table: lens to lens; else 150."
)
@config_option
@json_option
def calibrate(
    more_folders: tuple[Path, ...],
    folders: tuple[Path, ...],
    out: Path | None,
    board: tuple[int, int],
    square_mm: float,
    ruler_mm: float | None,
    table: bool,
    sheet_path: Path | None,
    plane: bool,
    distance_mm: float | None,
    baseline_mm: float | None,
    config_path: Path,
    as_json: bool,
) -> None:
    """Measure the scanner, guided or from recorded captures.

    The guided form writes a printable board to the current folder, and borrows the scanner from the
    daemon. A bad result is refused, and the old calibration is kept.
    """
    tape = given(distance_mm=distance_mm, baseline_mm=baseline_mm)
    if bool(folders) != bool(out) or (more_folders and not folders):
        raise click.UsageError("Recorded poses need both --from DIR... and --out FILE.")
    if bool(folders) + plane + table + bool(sheet_path) > 1:
        raise click.UsageError("Choose one of --from, --plane, --table and --sheet.")
    if tape and not (plane or table):
        raise click.UsageError("--distance-mm and --baseline-mm go with --plane or --table.")
    source = click.get_current_context().get_parameter_source
    square_is_given = source("square_mm") is not ParameterSource.DEFAULT or board != sheet.CORNERS
    if ruler_mm and square_is_given:
        raise click.UsageError(
            "--ruler-mm is for the printable board. For any other, give --square-mm alone."
        )
    if sheet_path:
        _write_sheet(sheet_path)
        emit({"sheet": str(sheet_path)}, as_json, lambda: str(sheet_path))
        return
    if not out:
        try:
            _write_sheet(Path("palmlock-board.svg"))
        except OSError as error:
            tell(f"The board was not written here ({error.strerror}). If you need it, use --sheet FILE.")
    if not square_is_given:
        square_mm *= (ruler_mm or _ask_ruler_mm(may_ask=not (as_json or out))) / sheet.RULER_MM
    if table:
        checks = _try_table(config_path, board=board, square_mm=square_mm, **tape)
        passed = all(check["verdict"] != "fail" for check in checks)
        emit(
            {"passed": passed, "checks": checks},
            as_json,
            lambda: checks_as_text([Check(**c) for c in checks]),
        )
        raise SystemExit(0 if passed else 1)
    if out:
        from palmlock.device.calibrating.recorded import calibrate_from
        from palmlock.pipeline.calibrating.board import Board

        summary = calibrate_from(folders + more_folders, Board(board, square_mm), out, tell)
    else:
        summary = ask_daemon(config_path, "calibrate", board=board, square_mm=square_mm, plane=plane, **tape)
    emit(summary, as_json, lambda: _as_text(summary))
