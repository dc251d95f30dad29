"""Accuracy on recorded palms."""

import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from palmlock.cli.common import EXISTING_FOLDER, emit, json_option, tell
from palmlock.device.base.errors import BadInputError

_jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 61),
    default=min(os.cpu_count() or 1, 8),
    metavar="N",
    help="Processes to use. Default: one a core, up to 8.",
)


@click.command(epilog="Example: palmlock evaluate tongji-roi --gallery 10 --report out")
@click.argument("folder", metavar="DIR", type=EXISTING_FOLDER)
@click.option(
    "--method",
    type=click.Choice(["door", "mcr", "gcr", "mcr+gcr", "lof", "pca", "lat-pca"]),
    default="door",
    show_default=True,
    help="The daemon's own recogniser, or a method from the papers.",
)
@click.option(
    "--enroll",
    type=click.IntRange(1),
    default=4,
    show_default=True,
    metavar="K",
    help="Images to enrol a palm from.",
)
@click.option(
    "--gallery", type=click.IntRange(1), metavar="N", help="Palms enrolled at each try. Default: all."
)
@click.option(
    "--scores",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="F.npz",
    help="Write the arrays genuine and impostor.",
)
@click.option(
    "--report",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="DIR",
    help="Write DIR/index.html, with curves, bounds and pictures of the worst pairs.",
)
@_jobs_option
@json_option
def evaluate(
    folder: Path,
    method: str,
    enroll: int,
    gallery: int | None,
    scores: Path | None,
    report: Path | None,
    jobs: int,
    as_json: bool,
) -> None:
    """Measure accuracy on a folder of palms.

    DIR holds <palm>/<visit>_<sample> crops or whole hands, or Sub3D and Sub2D in the PolyU layout.
    """
    import numpy as np

    from palmlock.lab.evaluation import datasets, protocol
    from palmlock.lab.evaluation.results import summary_rows

    if report and not importlib.util.find_spec("matplotlib"):
        raise BadInputError("--report needs matplotlib. Install it with: pip install 'palmlock[report]'")
    split = datasets.split(datasets.read_palms(folder), enroll)
    # Before the long run, so that a wrong path costs nothing.
    for needed in filter(None, (scores and scores.parent, report)):
        needed.mkdir(parents=True, exist_ok=True)
    results = protocol.evaluate(split, method, protocol.Runner(jobs, _progress), gallery)
    if scores:
        with scores.open("wb") as file:
            np.savez(file, genuine=results.genuine, impostor=results.impostor)
    if report:
        from palmlock.lab.evaluation.report import write_report

        tell(f"Wrote {write_report(results, report)}")
    summary = results.summary()
    emit(summary, as_json, lambda: "\n".join(f"{name:<30}{text}" for name, text in summary_rows(summary)))


@click.command(epilog="Example: palmlock strangers --hands coep-hands")
@click.option(
    "--hands", type=EXISTING_FOLDER, metavar="DIR", help="Photographs as <hand>/<name>.jpg, for the mock."
)
@click.option("--captures", type=EXISTING_FOLDER, metavar="DIR", help="Recorded scans, as <hand>/<try>.")
@click.option(
    "--tries",
    type=click.IntRange(1, 100),
    default=6,
    show_default=True,
    metavar="N",
    help="Presentations of each hand to the mock.",
)
@json_option
def strangers(hands: Path | None, captures: Path | None, tries: int, as_json: bool) -> None:
    """Count strangers' scores on whole hands, beside what the thresholds expect.

    Without a folder, the mock scans 12 generated hands.
    """
    from palmlock.lab.evaluation.strangers import as_text, count_strangers, mock_hands, recorded_hands
    from palmlock.lab.hands import photographed_hands

    if hands and captures:
        raise BadInputError(
            "Strangers are counted on one rig at a time. Give --hands or --captures, not both."
        )
    if captures:
        shown = recorded_hands(captures)
    else:
        generated = {str(number): [str(number)] for number in range(1, 13)}
        shown = mock_hands(photographed_hands(hands) if hands else generated, tries)
    counts = count_strangers(shown, _progress)
    emit(counts, as_json, lambda: as_text(counts))


@click.command(epilog="Example: palmlock papers --range range-set --pictures tongji-roi")
@click.option(
    "--range", "range_folder", type=EXISTING_FOLDER, metavar="DIR", help="3D scans, for Ni's Table 2."
)
@click.option(
    "--pictures", type=EXISTING_FOLDER, metavar="DIR", help="Palm crops, for Freitas and Iano's Table 1."
)
@_jobs_option
@json_option
def papers(range_folder: Path | None, pictures: Path | None, jobs: int, as_json: bool) -> None:
    """Work out the papers' tables again, beside the printed values."""
    from palmlock.lab.evaluation.papers import freitas_table_1, ni_table_1, ni_table_2
    from palmlock.lab.evaluation.protocol import Runner

    runner = Runner(jobs, _progress)
    tables = {"ni_table_1": ni_table_1()}
    if pictures:
        tables["freitas_table_1"] = freitas_table_1(pictures, runner)
    if range_folder:
        tables["ni_table_2"] = ni_table_2(range_folder, runner)
    if not (pictures and range_folder):
        tell("Some tables need data: give --range and --pictures to see them all.")
    as_text = "\n\n".join(table.as_text() for table in tables.values())
    emit({name: asdict(table) for name, table in tables.items()}, as_json, lambda: as_text)


def _progress(items: Iterable[Any], count: int, label: str) -> Iterator[Any]:
    """A bar on a terminal, and a line for each fifth in a log."""
    with click.progressbar(items, count, label, file=sys.stderr) as bar:
        for done, item in enumerate(bar, 1):
            if not sys.stderr.isatty() and done * 5 // count > (done - 1) * 5 // count:
                tell(f"  {done} of {count} palms")
            yield item
