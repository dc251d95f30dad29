"""Runs a method over a split, on every core."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2

from palmlock.device.base.errors import BadInputError
from palmlock.lab.evaluation.curvature_methods import CurvatureMethod
from palmlock.lab.evaluation.datasets import Sample, Split
from palmlock.lab.evaluation.door import Door
from palmlock.lab.evaluation.method import Matcher, Method, Outcome
from palmlock.lab.evaluation.pca_methods import PcaMethod
from palmlock.lab.evaluation.results import Results
from palmlock.pipeline.recognition.gallery import MAX_TEMPLATES_PER_PALM

Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]
"""Passes on the items, of which it is told the number, while it shows a labelled bar."""

_SAMPLES_WORTH_A_POOL = 200
_worker_task: Callable[[int, Sequence[Sample]], Any]


@dataclass(frozen=True)
class Runner:
    jobs: int = 1
    progress: Progress = lambda items, count, label: items

    def by_palm[Result](
        self,
        task: Callable[[int, Sequence[Sample]], list[Result]],
        palms: Sequence[Sequence[Sample]],
        label: str,
    ) -> list[Result]:
        """The task's results for every sample, in order."""
        finished = self.progress(self._map(task, palms), len(palms), label)
        return [result for results in finished for result in results]

    def _map(
        self, task: Callable[[int, Sequence[Sample]], Any], palms: Sequence[Sequence[Sample]]
    ) -> Iterator[Any]:
        if self.jobs == 1 or sum(map(len, palms)) < _SAMPLES_WORTH_A_POOL:
            yield from map(task, range(len(palms)), palms)
            return
        # Forking would copy OpenCV's thread pool in whatever state it is in.
        with ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn"), _adopt, (task,)) as pool:
            yield from pool.map(_work, range(len(palms)), palms)


def evaluate(split: Split, name: str, runner: Runner, gallery_size: int | None = None) -> Results:
    method = _method(name, split, gallery_size or len(split.enrolment))
    if method.needs_depth and not split.has_depth:
        raise BadInputError(
            f"{name} needs depth, and these are pictures. Use the PolyU layout, or another method."
        )
    described = runner.by_palm(partial(_describe, method), split.enrolment, f"{name}: enrolling")
    owners = [palm for palm, samples in enumerate(split.enrolment) for _ in samples]
    usable = [index for index, description in enumerate(described) if description is not None]
    if not usable:
        raise BadInputError(
            "No enrolment image shows a usable palm. Check that these are palms, and well exposed."
        )
    matcher = method.enrol([described[index] for index in usable], [owners[index] for index in usable])
    return Results(
        name, split, usable, runner.by_palm(partial(_probe, matcher), split.probes, f"{name}: probing")
    )


def _method(name: str, split: Split, gallery_size: int) -> Method:
    if name in ("pca", "lat-pca"):
        return PcaMethod(thresholded=name == "lat-pca")
    if name != "door":
        return CurvatureMethod(tuple(name.split("+")))
    if max(map(len, split.enrolment)) > MAX_TEMPLATES_PER_PALM:
        raise BadInputError(
            f"The door keeps at most {MAX_TEMPLATES_PER_PALM} scans of a palm. Lower --enroll."
        )
    return Door(len(split.enrolment), gallery_size, split.has_depth, split.has_whole_hands)


def _describe(method: Method, palm: int, samples: Sequence[Sample]) -> list[Any]:
    return [method.describe(roi) if roi else None for roi in map(Sample.roi, samples)]


def _probe(matcher: Matcher, palm: int, samples: Sequence[Sample]) -> list[Outcome | None]:
    return [matcher.probe(roi, palm) if roi else None for roi in map(Sample.roi, samples)]


def _adopt(task: Callable[[int, Sequence[Sample]], Any]) -> None:
    """Sends the enrolled codes to each worker once, not with every palm."""
    global _worker_task
    _worker_task = task
    cv2.setNumThreads(1)


def _work(palm: int, samples: Sequence[Sample]) -> Any:
    return _worker_task(palm, samples)
