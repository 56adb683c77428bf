"""Clustering criteria: their link strengths, thresholds and defaults."""

from dataclasses import dataclass
from math import log, log10
from typing import get_args

import numpy as np

from domsieve import defaults
from domsieve.clustering.pairs import ProteinPairs
from domsieve.clustering.protein_index import ProteinIndex
from domsieve.core.hits import POSITIONS, Hits
from domsieve.core.notes import Notes
from domsieve.defaults import ClusterMethod, Criterion
from domsieve.errors import InputError, format_list, validate_choice, validate_minimum
from domsieve.sequence.substitution import compute_self_scores
from domsieve.util.typing import Float64Array

_MIN_EVALUE = 1e-200

_REQUIRED_MEASURES: dict[Criterion, tuple[str, ...]] = {
    "covered": ("identity", *POSITIONS),
    "evalue": ("evalue",),
    "weighted": ("score",),
    "global": (),
    "identity": ("identity",),
    "score": ("score",),
}
# Karlin and Altschul's parameters for BLOSUM62 with gap costs 11 and 1, which turn a raw score into bits.
_LAMBDA, _K = 0.267, 0.041
# Identities and scores are float32, and a link exactly at the threshold must pass.
_RELATIVE_TOLERANCE = 1e-6


_MAX_THRESHOLDS: dict[Criterion, float] = {"covered": 100, "identity": 100, "weighted": 1}
# Thresholds up to this value are interpreted as E-values.
_MAX_IMPLICIT_EVALUE = 1e-3


@dataclass(frozen=True)
class ClusteringParameters:
    """Validated parameters of `cluster_proteins`, with defaults resolved."""

    method: ClusterMethod
    criterion: Criterion
    threshold: float
    min_identity: float | None
    identity_floor: float | None
    min_lek: float

    def __post_init__(self) -> None:
        validate_choice("method", self.method, get_args(ClusterMethod))
        _validate_threshold(self.criterion, self.threshold)
        for parameter, percent in (("min_identity", self.min_identity), ("identity_floor", self.identity_floor)):
            if percent is not None and not 1 <= percent <= 100:
                raise InputError(f"`{parameter}` must be in percent, from 1 to 100; got {percent:g}.")
        if not 0 < self.min_lek <= 1:
            raise InputError(f"`min_lek` must be > 0 and <= 1; got {self.min_lek:g}.")

    @property
    def notes(self) -> Notes:
        notes: Notes = {"method": self.method, "criterion": self.criterion, "threshold": f"{self.threshold:g}"}
        optional = {
            "least Lek": self.min_lek if self.method == "fractional" else None,
            "reclustered under this identity": self.min_identity,
            "identity floor": self.identity_floor,
        }
        return notes | {item: f"{value:g}" for item, value in optional.items() if value is not None}


def resolve_parameters(
    hits: Hits,
    method: ClusterMethod,
    criterion: Criterion | None,
    threshold: float | None,
    max_evalue: float,
    min_identity: float | None,
    identity_floor: float | None,
    min_lek: float,
) -> ClusteringParameters:
    """Choose the default `criterion` and `threshold` for `method` and the columns of `hits`."""
    if min_identity is not None or identity_floor is not None:
        _validate_measures(hits, ("identity",), "An identity limit")
    is_averaged = method == "average" or (method == "sl-al" and min_identity is None)
    if criterion is None and threshold is not None and threshold <= _MAX_IMPLICIT_EVALUE and "evalue" in hits.measures:
        criterion = "evalue"
    criterion = criterion or _choose_criterion(hits, prefer_coverage=method == "sl-al" and is_averaged)
    validate_choice("criterion", criterion, get_args(Criterion))
    _validate_measures(hits, _REQUIRED_MEASURES[criterion], f"The criterion {criterion!r}")
    if threshold is None and criterion == "score":
        scores = hits.measures["score"]
        raise InputError(
            f"{hits.label} has only scores, from {scores.min():g} to {scores.max():g}, whose scale is not known. "
            "Set `threshold` to the minimum score that links two proteins."
        )
    if threshold is None:
        threshold = (defaults.MEAN_THRESHOLDS if is_averaged else defaults.LINK_THRESHOLDS)[criterion]
        if method == "sl-al" and not is_averaged and criterion == "evalue":  # the permissive first step
            threshold = min(max_evalue, defaults.HIT_MAX_EVALUE)
    return ClusteringParameters(method, criterion, threshold, min_identity, identity_floor, min_lek)


def validate_filters(hits: Hits, max_evalue: float, min_coverage: float) -> None:
    validate_minimum("max_evalue", max_evalue, 0)
    if not 0 <= min_coverage <= 1:
        raise InputError(f"`min_coverage` must be a fraction, from 0 to 1; got {min_coverage:g}.")
    if min_coverage > 0:
        _validate_measures(hits, POSITIONS, "`min_coverage`")


def convert_threshold(criterion: Criterion, threshold: float) -> float:
    """Convert `threshold` to a minimum strength on the scale of `compute_link_strengths`."""
    return (-log10(max(threshold, _MIN_EVALUE)) if criterion == "evalue" else threshold) * (1 - _RELATIVE_TOLERANCE)


def compute_link_strengths(
    criterion: Criterion, pairs: ProteinPairs, protein_index: ProteinIndex, self_scores: Float64Array
) -> Float64Array:
    """Return each pair's non-negative strength. Only ``weighted`` uses `self_scores`, from `extract_self_scores`."""
    measures = pairs.measures
    match criterion:
        case "covered":
            strength = measures["identity"] * measures["shorter_coverage"] * measures["longer_coverage"]
        case "evalue":
            strength = -np.log10(np.maximum(measures["evalue"], _MIN_EVALUE))
            if "score" in measures:  # breaks ties between E-values clipped to _MIN_EVALUE
                floored = measures["evalue"] <= _MIN_EVALUE
                strength[floored] += measures["score"][floored] * 1e-9
        case "weighted":
            imputed_scores = _impute_self_scores(self_scores, protein_index)
            a_length, b_length = protein_index.lengths.take(pairs.a), protein_index.lengths.take(pairs.b)
            a_self, b_self = imputed_scores.take(pairs.a), imputed_scores.take(pairs.b)
            longer_self_score = np.where(a_length > b_length, a_self, b_self)
            strength = measures["score"] / np.where(a_length == b_length, np.maximum(a_self, b_self), longer_self_score)
        case "global":
            from domsieve.sequence.pairwise import compute_global_scores

            strength = compute_global_scores(_get_sequences(protein_index), pairs.a, pairs.b)
        case _:
            strength = measures[criterion]
    return np.asarray(np.maximum(strength, 0), np.float64)


def extract_self_scores(hits: Hits, protein_index: ProteinIndex) -> Float64Array:
    """Return each node's best self-hit score, or 0 if it has no self hit."""
    scores = np.zeros(protein_index.size)
    rows = np.flatnonzero(protein_index.hit_nodes.take(hits.query) == protein_index.hit_nodes.take(hits.target))
    np.maximum.at(scores, protein_index.hit_nodes[hits.query[rows]], hits.measures["score"][rows])
    return scores


def _find_available_criteria(hits: Hits) -> list[Criterion]:
    return [
        name for name in get_args(Criterion) if all(measure in hits.measures for measure in _REQUIRED_MEASURES[name])
    ]


def _validate_measures(hits: Hits, required: tuple[str, ...], purpose: str) -> None:
    if missing := [name for name in required if name not in hits.measures]:
        raise InputError(
            f"{purpose} needs {format_list(missing)}, which {hits.label} does not have. Provide hits in BLAST's "
            "12 columns or from `domsieve search`, or change the setting."
        )


def _impute_self_scores(self_scores: Float64Array, protein_index: ProteinIndex) -> Float64Array:
    """Estimate missing self scores from the sequences, or else the lengths, scaled to match the known scores."""
    if (is_known := self_scores > 0).all():
        return self_scores
    sequences = protein_index.get_column("sequence")
    estimate = protein_index.lengths.astype(np.float64)
    if not sequences.null_count:
        estimate = (_LAMBDA * compute_self_scores(sequences.to_pylist()) - log(_K)) / log(2)
    elif not (is_known.any() and estimate.all()):
        raise InputError(
            "The criterion 'weighted' needs self scores, and the hits have none for "
            f"{format_list(protein_index.get_column('protein').filter(~is_known), 3)}. "
            "Provide the FASTA, or choose another criterion."
        )
    scale = np.median(self_scores[is_known] / estimate[is_known]) if is_known.any() else 1.0
    return np.where(is_known, self_scores, scale * estimate)


def _get_sequences(protein_index: ProteinIndex) -> list[str]:
    sequences = protein_index.get_column("sequence")
    if sequences.null_count:
        missing = format_list(protein_index.get_column("protein").filter(sequences.is_null()), 3)
        raise InputError(f"The criterion 'global' aligns sequences, and has none for {missing}. Provide their FASTA.")
    return list(sequences.to_pylist())


def _choose_criterion(hits: Hits, prefer_coverage: bool) -> Criterion:
    available = _find_available_criteria(hits)
    ranking: list[Criterion] = ["evalue", "identity", "score"]
    if prefer_coverage:
        has_self_scores = "evalue" in available and "covered" not in available and (hits.query == hits.target).any()
        ranking = ["covered", "weighted", *ranking] if has_self_scores else ["covered", *ranking]
    return next((criterion for criterion in ranking if criterion in available), "evalue")


def _validate_threshold(criterion: Criterion, threshold: float) -> None:
    validate_minimum("threshold", threshold, 0)
    if criterion == "evalue":
        if threshold >= 1:
            raise InputError(
                f"The threshold {threshold:g} is read as an E-value, and must be under 1. "
                "Pass a value such as 1e-10, or change `criterion`."
            )
    elif threshold <= _MAX_IMPLICIT_EVALUE and (criterion != "score" or threshold == 0):
        raise InputError(
            f"The threshold {threshold:g} is too small for the criterion {criterion!r}. "
            "If it is an E-value, set `criterion` to 'evalue'."
        )
    elif threshold > _MAX_THRESHOLDS.get(criterion, threshold):
        raise InputError(f"`threshold` must be <= {_MAX_THRESHOLDS[criterion]} for {criterion!r}; got {threshold:g}.")
    elif criterion in ("covered", "identity") and threshold < 1:
        raise InputError(f"`threshold` must be in percent, from 1 to 100, for {criterion!r}; got {threshold:g}.")
