"""The 3D methods that Ni, Luo and Liu compare: MCR, GCR, their fusion, and Li and others' LOF."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from palmlock.lab.evaluation.method import Outcome
from palmlock.pipeline.arrays import Doubles, Mask
from palmlock.pipeline.recognition.codes import Words
from palmlock.pipeline.recognition.curvature import Stencil, curvatures
from palmlock.pipeline.recognition.dempster import Mass, combine
from palmlock.pipeline.recognition.fixed_point import Image
from palmlock.pipeline.roi import SIDE_PX, Roi

_SMOOTH = (1, 6, 15, 20, 15, 6, 1)
_OPERATORS = (1, 1, 1, 1, 1, 1, 1), (-3, -2, -1, 0, 1, 2, 3), (5, 0, -3, -4, -3, 0, 5)
_LEVEL, _FIRST, _SECOND = (tuple(np.convolve(_SMOOTH, taps).tolist()) for taps in _OPERATORS)
PAPER_STENCIL = Stencil(_LEVEL, _FIRST, _SECOND)
"""Equations 5 to 7. A stencil finds its own scale, which mends the paper's halved second derivative."""

_REACH = 8
_DIRECTIONS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
_SHIFTS = [(0, 0), *((step * down, step * across) for step in (2, 4, 6, 8) for down, across in _DIRECTIONS)]
_INSIDE = np.s_[PAPER_STENCIL.radius : -PAPER_STENCIL.radius, PAPER_STENCIL.radius : -PAPER_STENCIL.radius]
_LOF_STRIDE = 4


def curvature_image(curvature: Image) -> Doubles:
    """Equation 8, from 0 to 1, with the creases dark."""
    inside = curvature[_INSIDE]
    scaled = np.full(curvature.shape, 0.5)
    scaled[_INSIDE] -= 0.5 * (inside - inside.mean()) / (4 * inside.std() or 1)
    return scaled.clip(0, 1)


def _lines(image: Doubles) -> Mask:
    marked: Mask = image < 0.7 * image.mean()
    return marked


def _shifted_words(planes: Mask, stride: int = 1) -> Words:
    """Shift x word. The first is the stored code."""
    padded = np.pad(planes, ((0, 0), (_REACH, _REACH), (_REACH, _REACH)))
    corners = [(_REACH + down, _REACH + across) for down, across in _SHIFTS]
    crops = np.array([padded[:, y : y + SIDE_PX : stride, x : x + SIDE_PX : stride] for y, x in corners])
    return np.packbits(crops.reshape(len(_SHIFTS), -1), axis=1).view(np.uint64)


def _counts(operation: np.ufunc, probe: Words, stored: Words) -> NDArray[np.uint16]:
    """Shift x template, from `stored` as word x template."""
    return np.array(
        [np.bitwise_count(operation(words[:, None], stored)).sum(0, np.uint16) for words in probe]
    )


def _dice(probe: Words, stored: Words) -> Doubles:
    """Equation 9, at the best shift."""
    marked = np.bitwise_count(stored).sum(axis=0) + np.bitwise_count(probe[0]).sum()
    scores: Doubles = 2 * _counts(np.bitwise_and, probe, stored).max(axis=0) / np.maximum(marked, 1)
    return scores


def _agreement(probe: Words, stored: Words) -> Doubles:
    scores: Doubles = 1 - _counts(np.bitwise_xor, probe, stored).min(axis=0) / (64 * len(stored))
    return scores


def _mcr_code(roi: Roi) -> Words:
    return _shifted_words(_lines(curvature_image(curvatures(roi.depth, PAPER_STENCIL)[0]))[None])


def _gcr_code(roi: Roi) -> Words:
    return _shifted_words(_lines(curvature_image(curvatures(roi.depth, PAPER_STENCIL)[1]))[None])


def _lof_code(roi: Roi) -> Words:
    """A bit for the lines, and three for the orientation whose Hamming distance is the angular distance."""
    image = curvature_image(curvatures(roi.depth, PAPER_STENCIL)[0])
    filters = [cv2.getGaborKernel((35, 35), 4.2, turn * math.pi / 6, 10.7, 0.5, 0) for turn in range(6)]
    winner = np.argmin([cv2.filter2D(image - 0.5, -1, taps - np.mean(taps)) for taps in filters], axis=0)
    planes = [_lines(image), *((winner - bit) % 6 < 3 for bit in range(3))]
    return _shifted_words(np.array(planes), _LOF_STRIDE)


def repaired_masses(similarities: Sequence[Doubles]) -> list[Mass]:
    """Equations 10 and 11 with equal weights and three symbols changed, which makes every mass valid.

    xi takes alpha for lambda, beta divides by N - 1 for M - 1, and R sums over the methods for the palms.
    """
    count = len(similarities[0])
    peaks = [float(scores.max()) for scores in similarities]
    sums = [float(scores.sum()) for scores in similarities]
    strengths = [
        peak * (count * peak / total - 1) / (count - 1) if total and count > 1 else 0.0
        for peak, total in zip(peaks, sums, strict=True)
    ]
    masses = []
    for scores, total, strength in zip(similarities, sums, strengths, strict=True):
        doubt = count * (1 - strength / (sum(strengths) or 1)) * (1 - strength)
        masses.append(
            Mass(dict(enumerate((scores / (total + doubt)).tolist())), 0.0, doubt / (total + doubt))
        )
    return masses


_CODES: dict[str, tuple[Callable[[Roi], Words], Callable[[Words, Words], Doubles]]] = {
    "mcr": (_mcr_code, _dice),
    "gcr": (_gcr_code, _dice),
    "lof": (_lof_code, _agreement),
}


@dataclass(frozen=True)
class CurvatureMethod:
    """One code, or several fused by Dempster's rule with each enrolment image as a hypothesis."""

    codes: tuple[str, ...]
    stored: tuple[Words, ...] = ()
    needs_depth = True

    def describe(self, roi: Roi) -> list[Words]:
        return [_CODES[name][0](roi)[0].copy() for name in self.codes]

    def enrol(self, descriptions: Sequence[list[Words]], owners: Sequence[int]) -> "CurvatureMethod":
        return CurvatureMethod(
            self.codes, tuple(np.stack(code, axis=1) for code in zip(*descriptions, strict=True))
        )

    def probe(self, roi: Roi, own_palm: int) -> Outcome:
        parts = {}
        for name, stored in zip(self.codes, self.stored, strict=True):
            code, similarity = _CODES[name]
            parts[name] = similarity(code(roi), stored)
        if len(parts) == 1:
            return Outcome(parts[self.codes[0]])
        fused, _ = combine(repaired_masses(list(parts.values())))
        return Outcome(np.array(list(fused.palms.values())), parts)
