"""Identify and Verify: the two of the door's three conditions that depend on the scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from palmlock.pipeline.material import Material
from palmlock.pipeline.policy import Policy
from palmlock.pipeline.recognition.dempster import Mass, combine
from palmlock.pipeline.recognition.gallery import Gallery, Matches
from palmlock.pipeline.recognition.line_pca import LineBasis
from palmlock.pipeline.recognition.masses import (
    best_templates,
    line_mass,
    material_mass,
    relief_mass,
    source_masses,
    witness_mass,
)
from palmlock.pipeline.recognition.operating_point import identify_threshold, verify_threshold
from palmlock.pipeline.recognition.sources import SHAPE_SOURCES, SIGMA, Source
from palmlock.pipeline.recognition.template import Template, encode
from palmlock.pipeline.refusal import Refusal
from palmlock.pipeline.roi import Roi

MAX_CONFLICT = 0.8
"""Between the shape and the picture. It takes two witnesses that disagree, each about nine tenths sure.
Owners' dirty and sweaty palms on the range set stay under 0.1."""

_IDENTIFY_REFUSALS = (Refusal.STRANGER, Refusal.AMBIGUOUS, Refusal.UNCERTAIN, Refusal.COPY, Refusal.CONFLICT)


@dataclass(frozen=True)
class Decision:
    """The verdict on one scan, with all that it rests on."""

    result: int | Refusal
    """The palm, if it passed both Identify and Verify."""
    candidate: int | None
    """The palm whose pattern it is, even if the scan was then refused."""
    masses: Mapping[str, Mass]
    """By source, and "fused"."""
    conflict: float
    """Between the shape and the picture, from 0 to 1."""
    scores: Mapping[str, float]
    """The leading palm's, in standard deviations of strangers' scores: by source, "shape" and "fused"."""
    margins: Mapping[str, float]
    """The same, less their stranger thresholds."""
    qualities: Mapping[str, int]
    deviation: float | None
    """Of the material from the candidate's own. None without a candidate, or if it has no material."""
    plain_sum_opens: bool
    """Whether a threshold on the fused score would have opened, with Verify but without Dempster's rule."""

    def explain(self) -> dict[str, object]:
        """Holds no palm's id, so it can stay in the log after the person has been removed."""
        leader = self.masses["fused"].leader if self.candidate is None else self.candidate
        refused_by = "identify" if self.result in _IDENTIFY_REFUSALS else "verify"
        return {
            "scores": {name: round(score, 1) for name, score in self.scores.items()},
            "margins": {name: round(margin, 1) for name, margin in self.margins.items()},
            "qualities": dict(self.qualities),
            "deviation": None if self.deviation is None else round(self.deviation, 1),
            "masses": {name: _summary(mass, leader) for name, mass in self.masses.items()},
            "conflict": round(self.conflict, 4),
            "plain_sum_opens": self.plain_sum_opens,
            "refused_by": f"{refused_by}: {self.result}" if isinstance(self.result, Refusal) else None,
        }


def identify(fused: Mass, policy: Policy) -> int | Refusal:
    """Ni, Luo and Liu's four rules, with "stranger" among the hypotheses."""
    if fused.theta >= policy.max_uncertainty:
        return Refusal.UNCERTAIN
    palm = fused.leader
    if palm is None or fused.palms[palm] - fused.stranger <= policy.min_margin:
        return Refusal.STRANGER
    runner_up = max((mass for other, mass in fused.palms.items() if other != palm), default=0.0)
    if fused.palms[palm] - runner_up <= policy.min_margin:
        return Refusal.AMBIGUOUS
    return palm if fused.palms[palm] > fused.theta else Refusal.UNCERTAIN


def decide(
    roi: Roi,
    gallery: Gallery,
    policy: Policy,
    scan_fault: Refusal | None = None,
    lines: LineBasis | None = None,
) -> Decision:
    """Judges one scan. `scan_fault` is the verdict of its quality checks and of the general bound on skin."""
    return decide_encoded(roi, encode(roi), gallery, policy, scan_fault, lines)


def decide_encoded(
    roi: Roi,
    probe: Template,
    gallery: Gallery,
    policy: Policy,
    scan_fault: Refusal | None = None,
    lines: LineBasis | None = None,
    other_templates: int = 0,
) -> Decision:
    """The same as `decide`, for a caller that already has `encode(roi)`.

    The threshold is that of a gallery which holds `other_templates` as well.
    """
    if scan_fault is None and probe.is_featureless:
        scan_fault = Refusal.FEATURELESS
    matches = gallery.search(probe)
    threshold = identify_threshold(policy.level, gallery.template_count + other_templates)
    masses = source_masses(matches, probe.qualities, threshold)
    if lines is not None:
        palms = matches.palms.tolist()
        masses["lines"] = line_mass(lines.nearness(roi.picture, palms), palms)
    fused, _ = combine(masses.values())
    pick = identify(fused, policy)

    own_threshold = verify_threshold(policy.level, gallery.template_count_of(fused.leader))
    scores = _scores_of(matches, fused.leader)
    margins = {
        name: score - (threshold if name == "fused" else own_threshold) for name, score in scores.items()
    }
    shape, picture = (
        witness_mass(matches, probe.qualities, sources, own_threshold)
        for sources in (SHAPE_SOURCES, [Source.TEXTURE])
    )
    _, conflict = combine([shape, picture])
    # A shape that is nobody's, as a print's is, is left for Verify to name.
    contradicted = conflict >= MAX_CONFLICT and shape.stranger < max(shape.palms.values(), default=0)

    # A fault of the scan is the reason that a person can act on, so it goes before all others.
    result, deviation = scan_fault or pick, None
    if not isinstance(pick, Refusal):
        enrolled = matches.materials_of(pick)
        deviation = _deviation(roi.material, enrolled)
        # A palm with no material on record has only the general bound to pass, which is in `scan_fault`.
        masses["material"] = material_mass(pick, deviation if enrolled else 0.0)
        masses["relief"] = relief_mass(margins["shape"])
        fused = fused.refined(pick, combine([masses["material"], masses["relief"]])[0])
        result = scan_fault or _objection(fused, pick, margins["shape"], contradicted, policy) or pick
    return Decision(
        result=result,
        candidate=None if isinstance(pick, Refusal) else pick,
        masses={**masses, "fused": fused},
        conflict=conflict,
        scores=_in_sigmas(scores),
        margins=_in_sigmas(margins),
        qualities={source.name.lower(): probe.qualities[source] for source in Source},
        deviation=deviation,
        plain_sum_opens=scan_fault is None and min(margins["fused"], margins["shape"]) > 0,
    )


def _deviation(material: Material | None, enrolled: Sequence[Material]) -> float | None:
    return material.deviation_from(enrolled) if material and enrolled else None


def _objection(
    fused: Mass, palm: int, shape_margin: int, contradicted: bool, policy: Policy
) -> Refusal | None:
    """Why a scan with this palm's pattern is not that palm in the flesh, or None if it is."""
    if contradicted:
        return Refusal.CONFLICT
    if shape_margin <= 0:
        return Refusal.SHAPE_MISMATCH
    if fused.palms[palm] - fused.copy <= policy.min_margin:
        return Refusal.COPY
    return None


def _scores_of(matches: Matches, palm: int | None) -> dict[str, int]:
    """Those of the palm's best template, but for "shape", in whose choice the picture has no say."""
    if palm is None:
        return dict.fromkeys([*(source.name.lower() for source in Source), "shape", "fused"], 0)
    column = best_templates(matches)[palm]
    by_source = {source.name.lower(): int(matches.scores.by_source[source, column]) for source in Source}
    shape = int(matches.scores.fused(SHAPE_SOURCES)[matches.palms == palm].max())
    return by_source | {"shape": shape, "fused": int(matches.scores.fused()[column])}


def _in_sigmas(scores: Mapping[str, int]) -> dict[str, float]:
    return {name: score / SIGMA for name, score in scores.items()}


def _summary(mass: Mass, leader: int | None) -> dict[str, float]:
    best = sum(share for palm, share in mass.palms.items() if palm == leader)
    shares = {
        "best": best,
        "others": sum(mass.palms.values()) - best,
        "stranger": mass.stranger,
        "copy": mass.copy,
        "theta": mass.theta,
    }
    return {name: round(float(share), 4) for name, share in shares.items()}
