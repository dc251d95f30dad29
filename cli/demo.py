"""The door on a desktop: `demo` and `fakes`."""

from pathlib import Path
from typing import Any

import click

from palmlock.cli.common import EXISTING_FOLDER, FOLDER, emit, json_option, tell
from palmlock.cli.mock import conditions_option, drift_option
from palmlock.hal.mock.builds import BUILDS

_hands_option = click.option(
    "--hands",
    type=EXISTING_FOLDER,
    metavar="DIR",
    help="Photographs, as <hand>/<visit>_<sample>.jpg. Without it, hands are generated.",
)
_seed_option = click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Chooses the poses.")


def _summary(result: dict[str, Any]) -> str:
    lines = [
        f"{group:<9} {result[group]['opened']} of {result[group]['tries']} opened"
        for group in ("genuine", "stranger", "print")
    ]
    return "\n".join([*lines, f"The stages of one scan are in {result['picture']}."])


@click.command(epilog="Example: palmlock demo --with drift --camera 728x544")
@_hands_option
@click.option(
    "--out",
    type=FOLDER,
    default="palmlock-demo",
    show_default=True,
    metavar="DIR",
    help="Where the picture goes.",
)
@click.option("--build", type=click.Choice(list(BUILDS)), help="Which reader the mock is.")
@click.option(
    "--camera", type=click.Choice(["1280x1024", "768x432", "728x544"]), help="The mock's frame size."
)
@click.option("--shutter", type=click.Choice(["rolling", "global"]), help="The mock's shutter.")
@click.option(
    "--ambient", type=click.FloatRange(0, 10), help="Room light, as a share of the projector's white."
)
@click.option("--noise", type=click.FloatRange(1, 10), help="Multiplies the mock's sensor noise.")
@conditions_option
@drift_option
@_seed_option
@json_option
def demo(
    hands: Path | None,
    out: Path,
    conditions: tuple[str, ...],
    drift_mm_s: float | None,
    seed: int,
    as_json: bool,
    **mock: object,
) -> None:
    """Run the real daemon on simulated hardware, and try hands, strangers and prints at it.

    Exits 1 if the door opened for a stranger or a print.
    """
    from palmlock.cli.remote import given
    from palmlock.lab.demo import Manner, generated_plan, photographed_plan, run_demo
    from palmlock.lab.hands import photographed_hands

    plan = photographed_plan(photographed_hands(hands)) if hands else generated_plan()
    result = run_demo(
        plan, out, given(**mock), Manner(conditions, drift_mm_s), seed, tell if as_json else click.echo
    )
    emit(result, as_json, lambda: _summary(result))
    raise SystemExit(1 if result["stranger"]["opened"] or result["print"]["opened"] else 0)


@click.command(epilog="Example: palmlock fakes --prints 50")
@_hands_option
@click.option(
    "--prints",
    type=click.IntRange(1, 100_000),
    default=1000,
    show_default=True,
    help="How many plain prints. Each other kind is tried a fifth as often.",
)
@click.option("--casts", is_flag=True, help="Try casts of the whole hand in place of prints.")
@_seed_option
@json_option
def fakes(hands: Path | None, prints: int, casts: bool, seed: int, as_json: bool) -> None:
    """Count the simulated prints or casts of enrolled hands that open the door."""
    from palmlock.lab.fakes import study_fakes
    from palmlock.lab.hands import photographed_hands

    photographs = (
        list(photographed_hands(hands).values())
        if hands
        else [[str(number)] for number in range(1 + prints // 20)]
    )
    result = study_fakes(photographs, prints, casts, seed, tell)
    row = (
        "{:<14} {opened} of {tries} opened; {judged} judged; {passed_on_shape} passed on shape alone; "
        "{plain_sum_opens} would open by a plain sum"
    )
    emit(result, as_json, lambda: "\n".join(row.format(kind, **counts) for kind, counts in result.items()))
