"""Error rates and their confidence. A higher score means more alike."""

import numpy as np
from scipy.special import betaincinv

from palmlock.pipeline.arrays import Doubles
from palmlock.pipeline.recognition.operating_point import TAIL_START, tail_score


def error_curve(genuine: Doubles, impostor: Doubles) -> tuple[Doubles, Doubles]:
    """The false match and false non-match rates at every distinct score, from the lowest threshold up."""
    thresholds = np.unique(np.concatenate([genuine, impostor]))
    false_matches = len(impostor) - np.searchsorted(np.sort(impostor), thresholds)
    return false_matches / len(impostor), np.searchsorted(np.sort(genuine), thresholds) / len(genuine)


def equal_error_rate(genuine: Doubles, impostor: Doubles) -> float:
    """As in FVC2000: the mean of the two rates on the better side of their crossing."""
    false_match, false_non_match = error_curve(genuine, impostor)
    # Above the highest score nothing matches, so the rates always cross.
    false_match, false_non_match = np.append(false_match, 0), np.append(false_non_match, 1)
    after = int(np.argmax(false_match <= false_non_match))
    sides = [after] if false_match[after] == false_non_match[after] else [after - 1, after]
    return float((false_match[sides] + false_non_match[sides]).min() / 2)


def upper_bound(count: int, trials: int) -> float:
    """Clopper and Pearson's one-sided 95% bound on a rate, if the trials were independent."""
    return float(betaincinv(count + 1, trials - count, 0.95)) if count < trials else 1.0


def fit_tail(impostor: Doubles) -> dict[str, float] | None:
    """An exponential through the highest thousandth of the scores. None if they are too few to say."""
    count = int(len(impostor) * TAIL_START)
    if count < 20:
        return None
    anchor, *beyond = np.sort(impostor)[-count - 1 :]
    return {"anchor": round(float(anchor), 3), "step": round(float(np.mean(beyond) - anchor), 3)}


def tail_check(impostor: Doubles) -> list[dict[str, float]]:
    """The shipped tail model's predictions, beside the counts."""
    return [
        {
            "chance": chance,
            "score": round(tail_score(chance), 2),
            "predicted": round(chance * len(impostor), 1),
            "counted": int((impostor > tail_score(chance)).sum()),
        }
        for chance in (1e-3, 1e-4, 1e-5, 1e-6)
    ]
