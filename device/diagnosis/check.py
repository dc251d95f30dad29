"""One line of the doctor's report."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

Verdict = Literal["ok", "warn", "fail", "unchecked"]

SCANNER_CHECKS = ("camera", "projector", "calibration", "drift", "focus", "exposure")


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    finding: str
    remedy: str | None = None


def graded(name: str, finding: str, remedy: str, *, warn: bool, fail: bool = False) -> Check:
    if fail or warn:
        return Check(name, "fail" if fail else "warn", finding, remedy)
    return Check(name, "ok", finding)


def failure(name: str, error: Exception) -> Check:
    """The error's first sentence is the finding, and the rest is the remedy."""
    finding, _, remedy = str(error).partition(". ")
    return Check(name, "fail", f"{finding}.", remedy)


def as_reply(checks: Iterable[Check], names: tuple[str, ...]) -> object:
    """Returns the JSON of a run of checks that stops at the first which fails."""
    return [asdict(check) for check in completed(checks, names, "It depends on a check that failed.")]


def completed(checks: Iterable[Check], names: tuple[str, ...], why_not: str) -> list[Check]:
    """Orders the checks by `names`, and marks those that were not reached. Any others follow."""
    made = {check.name: check for check in checks}
    return list(({name: Check(name, "unchecked", why_not) for name in names} | made).values())
