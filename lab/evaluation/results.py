"""The scores of one evaluation, and the figures that follow from them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from palmlock.lab.evaluation.datasets import Split
from palmlock.lab.evaluation.method import Outcome, Tries
from palmlock.lab.evaluation.metrics import equal_error_rate, fit_tail, tail_check, upper_bound
from palmlock.pipeline.arrays import Doubles
from palmlock.pipeline.refusal import Refusal

_NO_PALM = Tries(
    Refusal.NO_PALM.value, Refusal.NO_PALM.value, shortlisted=False, shortlisted_at_capacity=False
)


class Results:
    """Score matrices are probe x enrolment image. An image without a usable palm scores below all others."""

    def __init__(
        self, method: str, split: Split, usable: Sequence[int], outcomes: Sequence[Outcome | None]
    ) -> None:
        self.method, self.split = method, split
        self.enrolled = [sample for samples in split.enrolment for sample in samples]
        self.probes = [sample for samples in split.probes for sample in samples]
        self._owners, self._probe_owners = (
            np.repeat(np.arange(len(side)), [len(samples) for samples in side])
            for side in (split.enrolment, split.probes)
        )
        self.same_palm = np.equal.outer(self._probe_owners, self._owners)
        self._usable, self._outcomes = list(usable), outcomes
        self.scores = self._matrix([outcome.scores if outcome else None for outcome in outcomes])
        names = next((outcome.parts for outcome in outcomes if outcome), {})
        self.parts = {
            name: self._matrix([outcome.parts[name] if outcome else None for outcome in outcomes])
            for name in names
        }

    @property
    def genuine(self) -> Doubles:
        return self.scores[self.same_palm]

    @property
    def impostor(self) -> Doubles:
        return self.scores[~self.same_palm]

    def pair_eer(self, part: str | None = None, sample_number: int | None = None) -> float:
        """Of the method or one of its sources, over all probes or those with one sample number."""
        rows = [sample_number in (None, probe.number) for probe in self.probes]
        scores, same = (self.scores if part is None else self.parts[part])[rows], self.same_palm[rows]
        return equal_error_rate(scores[same], scores[~same])

    def rank1(self) -> float:
        """A tie with another palm is a miss."""
        own, other = (
            np.where(side, self.scores, -np.inf).max(axis=1) for side in (self.same_palm, ~self.same_palm)
        )
        hits = [
            outcome is not None and (leads if outcome.best_palm is None else outcome.best_palm == palm)
            for outcome, leads, palm in zip(self._outcomes, own > other, self._probe_owners, strict=True)
        ]
        return float(np.mean(hits))

    def summary(self) -> dict[str, Any]:
        summary = {
            "method": self.method,
            "depth": self.split.has_depth,
            "palms": len(self.split.enrolment),
            "images": len(self.enrolled) + len(self.probes),
            "palms_found": len(self._usable) + sum(outcome is not None for outcome in self._outcomes),
            "genuine_pairs": len(self.genuine),
            "impostor_pairs": len(self.impostor),
            "pair_eer": self.pair_eer(),
            "rank1": self.rank1(),
            "pair_eer_by_source": {name: self.pair_eer(name) for name in self.parts},
        }
        return summary | self._door_summary() if self.method == "door" else summary

    def _door_summary(self) -> dict[str, Any]:
        tries = [(outcome and outcome.tries) or _NO_PALM for outcome in self._outcomes]
        found = [one for one in tries if one is not _NO_PALM]
        owned = list(zip(tries, self._probe_owners.tolist(), strict=True))
        opened = sum(one.genuine == palm for one, palm in owned)
        mistaken = sum(isinstance(one.genuine, int) for one in tries) - opened
        strangers = mistaken + sum(isinstance(one.stranger, int) for one in tries)
        return {
            "genuine": {"tries": len(tries), "opened": opened},
            "stranger": {"tries": len(tries), "opened": strangers},
            "refusals": dict(Counter(one.genuine for one in tries if isinstance(one.genuine, str))),
            "not_shortlisted": sum(not one.shortlisted for one in found),
            "not_shortlisted_of_10000": sum(not one.shortlisted_at_capacity for one in found),
            "upper_95": {
                "genuine_refused": upper_bound(len(tries) - opened, len(tries)),
                "stranger_opened": upper_bound(strangers, len(tries)),
            },
            "lowest_genuine": round(float(self.genuine.min()), 2),
            "highest_impostor": round(float(self.impostor.max()), 2),
            "tail": {"fitted": fit_tail(self.impostor), "shipped": tail_check(self.impostor)},
        }

    def _matrix(self, rows: Sequence[Doubles | None]) -> Doubles:
        lowest = min((float(row.min()) for row in rows if row is not None), default=0.0)
        matrix = np.full(self.same_palm.shape, lowest - 1)
        for index, row in enumerate(rows):
            if row is not None:
                matrix[index, self._usable] = row
        return matrix


def summary_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """For people to read."""
    rows = [
        ("Method", summary["method"]),
        ("Palms", f"{summary['palms']}; usable in {summary['palms_found']} of {summary['images']} images"),
        ("Pairs", f"{summary['genuine_pairs']:,} genuine, {summary['impostor_pairs']:,} impostor"),
        ("Pair EER", f"{summary['pair_eer']:.4%}"),
        *((f"Pair EER, {name}", f"{eer:.4%}") for name, eer in summary["pair_eer_by_source"].items()),
        ("Rank 1", f"{summary['rank1']:.2%}"),
    ]
    if "genuine" not in summary:
        return rows
    genuine, stranger, bounds = summary["genuine"], summary["stranger"], summary["upper_95"]
    refusals = ", ".join(f"{count} {reason}" for reason, count in summary["refusals"].items())
    return [
        *rows,
        ("Decided by", "Identify and Verify" if summary["depth"] else "Identify alone, as there is no depth"),
        ("Genuine tries", f"{genuine['opened']} of {genuine['tries']} opened; refused: {refusals or 'none'}"),
        ("Stranger tries", f"{stranger['opened']} of {stranger['tries']} opened"),
        (
            "95% upper bounds",
            f"{bounds['genuine_refused']:.3%} refused, {bounds['stranger_opened']:.3%} let in",
        ),
    ]
