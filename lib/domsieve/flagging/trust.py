"""Deciding which hits to trust: every accepted reference, and additions up to a false discovery rate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from domsieve import defaults
from domsieve.core.assignments import Assignments, Occurrences
from domsieve.core.notes import Notes
from domsieve.errors import InputError
from domsieve.flagging.confidence import Evidence, HitScorer, HitScores, Predictor, Status
from domsieve.flagging.isolation import DECIMALS
from domsieve.flagging.redundancy import cluster_genomes
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

_MIN_COMPLETENESS = 0.1  # below this, estimates from marker genes are unreliable
_MIN_ADDITION_CONFIDENCE = 0.5  # however many certain additions would dilute it
_ACCEPTANCE_REASONS = ("strong", "weak, supported", "no E-value", "curated")
_REJECTION_REASONS = {
    Status.CANDIDATE: "insufficient evidence",
    Status.OUTCOMPETED: "overlaps a better hit or decoy",
    Status.OVERLAPPED: "overlaps a curated or strong domain",
    Status.FLAGGED: "weak, isolated",
    Status.TOO_SHORT: "too short",
    Status.NOISE: "E-value or score at noise level",
}
_EVIDENCE_TEXTS = {
    Evidence.REPEAT: "repeat or part of a trusted domain",
    Evidence.CLAN_REPEAT: "protein has a trusted domain of this clan",
    Evidence.WEAK_REPEAT: "several hits on this protein",
    Evidence.SIBLINGS: "other profiles match here too",
    Evidence.PLACEMENT: "typical position and length",
    Evidence.NEAR_GATHERING: "near the gathering threshold",
}


@dataclass(frozen=True)
class TrustThresholds:
    """What a candidate needs to be added."""

    min_confidence: float
    max_fdr: float | None

    @classmethod
    def from_options(cls, min_confidence: float | None, max_fdr: float | None, *, has_decoys: bool) -> Self:
        """`max_fdr` overrides `min_confidence`. Without either, the default is a rate if there are decoys."""
        for name, value in (("min_confidence", min_confidence), ("max_fdr", max_fdr)):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"`{name}` must be from 0 to 1; got {value:g}.")
        if max_fdr is not None and not has_decoys:
            raise InputError(
                "A false discovery rate can only be measured with decoys. Provide those of `assign` (`decoys`), "
                "or set `min_confidence` instead."
            )
        if has_decoys and (max_fdr is not None or min_confidence is None):
            return cls(_MIN_ADDITION_CONFIDENCE, defaults.MAX_FDR if max_fdr is None else max_fdr)
        return cls(defaults.MIN_CONFIDENCE if min_confidence is None else min_confidence, None)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The confidences and E-values of real items, such as candidates, and of the decoys that compete with them."""

    confidence: Float64Array
    evalue: Float64Array
    decoy_confidence: Float64Array | None
    decoy_evalue: Float64Array | None
    redundancy: float = 1
    """The mean number of near-identical genomes, each of which repeats a false positive."""

    def estimate_false_counts(self, thresholds: Float64Array) -> Float64Array:
        """Estimate the false positives among the real items with a confidence >= each of `thresholds`.

        The estimate is the number of decoys plus one. Where the model expects less than one false positive, its
        expectation replaces the one, so that a short list can reach a low rate. Without decoys it is that expectation.
        """
        ascending = np.sort(self.confidence)
        expected = np.append(np.cumsum(1 - ascending[::-1])[::-1], 0)[np.searchsorted(ascending, thresholds)]
        if self.decoy_confidence is None:
            return np.asarray(expected)
        decoy_counts = len(self.decoy_confidence) - np.searchsorted(np.sort(self.decoy_confidence), thresholds)
        return np.asarray(decoy_counts + np.minimum(expected, self.redundancy))

    def rank_by_evalue(self) -> Self:
        """Return the same items, scored by E-value alone. Their rates come from the decoys."""
        decoy_scores = None if self.decoy_evalue is None else -self.decoy_evalue
        return replace(self, confidence=-self.evalue, decoy_confidence=decoy_scores)

    @cached_property
    def qvalues(self) -> Float64Array:
        """For each real item, the lowest false discovery rate of a list that contains it.

        >>> confidence = np.array([0.999, 0.997, 0.5, 0.5, 0.2])
        >>> Ranking(confidence, confidence, np.array([0.3]), None).qvalues.tolist()
        [0.001, 0.002, 0.25, 0.25, 0.4]
        """
        thresholds, indices, counts = np.unique(self.confidence, return_inverse=True, return_counts=True)
        rates = np.minimum(self.estimate_false_counts(thresholds) / counts[::-1].cumsum()[::-1], 1)
        return np.asarray(np.minimum.accumulate(rates)[indices].round(DECIMALS))


@dataclass(frozen=True, eq=False)
class Trust:
    """The decision on each hit. Arrays have an entry for each row of `assignments`, unless they say otherwise."""

    occurrences: Occurrences
    scores: HitScores
    decoys: Occurrences | None
    decoy_scores: HitScores
    thresholds: TrustThresholds
    weak_evalue: float
    genome_cluster: IndexArray
    """For each genome, the representative of its near-identical genomes."""
    has_context: bool
    """Whether the other hits on a protein could be used as evidence."""

    @property
    def assignments(self) -> Assignments:
        return self.occurrences.assignments

    @property
    def has_decoys(self) -> bool:
        return self.decoys is not None

    @cached_property
    def candidates(self) -> Ranking:
        """The best hit at each locus that no reference occupies."""
        is_real, is_decoy = (scores.status == Status.CANDIDATE for scores in (self.scores, self.decoy_scores))
        real = self.scores.confidence[is_real], self.assignments.get_column("evalue")[is_real]
        if self.decoys is None:
            return Ranking(*real, None, None)
        decoy_evalue = self.decoys.assignments.get_column("evalue")[is_decoy]
        return Ranking(*real, self.decoy_scores.confidence[is_decoy], decoy_evalue, self._redundancy)

    @cached_property
    def threshold(self) -> float:
        """The minimum confidence of an addition; infinite if no candidate achieves `max_fdr`."""
        if self.thresholds.max_fdr is None:
            return self.thresholds.min_confidence
        confidence = self.candidates.confidence
        passes = (self.candidates.qvalues <= self.thresholds.max_fdr) & (confidence >= self.thresholds.min_confidence)
        return float(confidence[passes].min(initial=np.inf))

    @cached_property
    def is_addition(self) -> BoolArray:
        return np.asarray((self.scores.status == Status.CANDIDATE) & (self.scores.confidence >= self.threshold))

    @cached_property
    def is_trusted(self) -> BoolArray:
        return np.asarray((self.scores.status == Status.REFERENCE) | self.is_addition)

    @cached_property
    def is_counted(self) -> BoolArray:
        """Whether each hit is trusted at the resolution of its family, and so counts in matrices and histories."""
        return self.is_trusted & self.scores.is_resolved

    @property
    def curated_count(self) -> int:
        return int((self.is_trusted & self.assignments.is_curated).sum())

    @property
    def addition_count(self) -> int:
        return int(self.is_addition.sum())

    @property
    def expected_false_count(self) -> float:
        """The false positives among the additions: by the decoys if there are any, else by the model."""
        return float(self.candidates.estimate_false_counts(np.array([self.threshold]))[0]) if self.addition_count else 0

    def to_arrow(self) -> pa.Table:
        """Return every hit, with `reason confidence curated resolution evidence qvalue`."""
        scores, hits = self.scores, self.assignments
        is_candidate = scores.status == Status.CANDIDATE
        qvalue = np.full(len(hits), np.nan)
        if self.has_decoys:
            qvalue[is_candidate] = self.candidates.qvalues
        confidence = np.where(np.isin(scores.status, [Status.REFERENCE, Status.OVERLAPPED]), np.nan, scores.confidence)
        has_verdicts = "curated" in hits.rows.column_names
        resolution = pa.array(scores.is_resolved.view(np.int8), mask=~self.is_trusted)
        columns = {
            "reason": self._format_reasons(),
            "confidence": pa.array(confidence, from_pandas=True),
            "curated": hits.rows["curated"] if has_verdicts else pa.nulls(len(hits), pa.bool_()),
            "resolution": pa.DictionaryArray.from_arrays(resolution, ["clan", "family"]),
            "evidence": self._format_evidence(),
            "qvalue": pa.array(qvalue, from_pandas=True),
        }
        table = hits.to_arrow()
        for name, column in columns.items():
            table = table.append_column(name, column)
        return table

    def score_occurrences(self) -> dict[str, Float64Array]:
        """Return each occurrence's `confidence` and, with decoys, its `qvalue` among the weak occurrences.

        A family is in a genome once, so a decoy counts only if it is no worse than the real hit there. A real hit that
        it beats counts as a false positive too.
        """
        real, confidence = self.occurrences, _compute_occurrence_confidence(self.occurrences, self.scores)
        if self.decoys is None:
            return {"confidence": confidence}
        decoys, decoy_confidence = self.decoys, _compute_occurrence_confidence(self.decoys, self.decoy_scores)
        competing_hit = _match_occurrences(decoys, real)
        real_evalue = np.append(np.nan_to_num(real.evalue), np.inf)[competing_hit]
        is_weak = real.evalue > self.weak_evalue
        is_weak_decoy = (decoys.evalue > self.weak_evalue) & (decoys.evalue <= real_evalue)
        beaten = competing_hit[(competing_hit >= 0) & (decoys.evalue < real_evalue)]
        null = np.append(decoy_confidence[is_weak_decoy], confidence[beaten[is_weak[beaten]]])
        weak_qvalues = Ranking(confidence[is_weak], real.evalue[is_weak], null, None, self._redundancy).qvalues
        qvalue = np.where(np.isnan(confidence), np.nan, 0)
        qvalue[is_weak] = weak_qvalues
        return {"confidence": confidence, "qvalue": qvalue}

    def summarise(self) -> Notes:
        status, is_weak = self.scores.status, self.assignments.get_column("evalue") > self.weak_evalue
        is_overlapped = (status == Status.OVERLAPPED) | self._is_outcompeted
        estimator = "decoys" if self.has_decoys else "the model; provide decoys to measure it"
        notes: Notes = {
            "assignments trusted": int(self.is_trusted.sum()),
            "assignments trusted as curated": self.curated_count,
            "assignments trusted though weak": int((self.is_addition & is_weak).sum()),
            "additions": self.addition_count,
            "additions expected to be false": f"{self.expected_false_count:,.1f}, estimated by {estimator}",
            "additions resolved only to a clan": int((self.is_addition & ~self.scores.is_resolved).sum()),
            "assignments not trusted: under a stronger hit of another family": int(is_overlapped.sum()),
            "assignments not trusted: weak, too little support": int((~self.is_trusted & ~is_overlapped).sum()),
            "least confidence of a trusted weak hit": f"{self.threshold:g}".replace("inf", "none reaches the rate"),
        }
        if self.thresholds.max_fdr is not None:
            notes["largest false discovery rate among trusted weak hits"] = f"{self.thresholds.max_fdr:g}"
        if self.decoys is not None:
            is_passing = (self.decoy_scores.status == Status.CANDIDATE) & (
                self.decoy_scores.confidence >= self.threshold
            )
            notes["decoy hits"] = len(self.decoys.assignments)
            notes["decoys that would be trusted"] = int(is_passing.sum())
            if not self.has_context:
                notes["domain context"] = "not used: the decoys lack protein lengths, positions or matching identifiers"
        cluster_count = len(np.unique(self._clusters_with_hits))
        notes["witnesses (near-identical genomes are one)"] = (
            f"{cluster_count:,} of {len(self._clusters_with_hits):,} genomes"
        )
        return notes

    @property
    def _clusters_with_hits(self) -> IndexArray:
        return self.genome_cluster[self.assignments.genome_sizes > 0]

    @property
    def _redundancy(self) -> float:
        """The mean size of a genome's cluster."""
        sizes = np.bincount(self.genome_cluster)[self._clusters_with_hits]
        return float(sizes.mean()) if len(sizes) else 1

    @property
    def _is_outcompeted(self) -> BoolArray:
        return np.asarray((self.scores.status == Status.OUTCOMPETED) & (self.scores.confidence >= self.threshold))

    def _format_reasons(self) -> pa.Array:
        hits, status = self.assignments, self.scores.status
        evalue = hits.get_column("evalue")
        acceptance = np.where(hits.is_curated, np.int8(3), (evalue > self.weak_evalue) + np.int8(2) * np.isnan(evalue))
        is_unsupported = (status == Status.OUTCOMPETED) & ~self._is_outcompeted
        rejection = np.where(is_unsupported, np.int8(Status.CANDIDATE), status) - 1 + len(_ACCEPTANCE_REASONS)
        texts = [*_ACCEPTANCE_REASONS, *_REJECTION_REASONS.values()]
        return pa.DictionaryArray.from_arrays(np.where(self.is_trusted, acceptance, rejection), texts)

    def _format_evidence(self) -> pa.Array:
        hits, rows = self.assignments, np.flatnonzero(self.is_addition)
        partner = self.scores.partner[rows].astype(np.intp)
        partner[partner == hits.get_column("family")[rows]] = -1
        indices, keys = pd.factorize(partner << 8 | self.scores.evidence[rows])

        def format_key(key: int) -> str:
            family, evidence = hits.families[key >> 8], Evidence(key & 255)
            phrases = [f"beside {hits.family_names.get(family, family)}, as in other proteins"] * (key >= 0)
            phrases += [text for flag, text in _EVIDENCE_TEXTS.items() if flag in evidence]
            suffix = "; family uncertain without clan data" * (Evidence.CLAN_UNKNOWN in evidence)
            return "; ".join(phrases or ["E-value and alignment"]) + suffix

        codes, texts = pd.factorize(np.array([format_key(key) for key in keys.tolist()], object))
        column = np.zeros(len(hits), np.int32)
        column[rows] = codes[indices]
        return pa.DictionaryArray.from_arrays(pa.array(column, mask=~self.is_addition), pa.array(texts, pa.string()))


def make_scorer(
    occurrences: Occurrences,
    decoys: Occurrences | None,
    weak_evalue: float,
    genome_cluster: IndexArray,
    completeness: Float64Array,
) -> HitScorer:
    """Weight each genome by the reciprocal size of its cluster. `completeness` is NaN for a complete genome."""
    weights = (occurrences.assignments.genome_sizes > 0) / np.bincount(genome_cluster)[genome_cluster]
    genome_count = weights @ np.nan_to_num(completeness, nan=1).clip(_MIN_COMPLETENESS)
    return HitScorer(occurrences, decoys, weak_evalue, weights, max(float(genome_count), _MIN_COMPLETENESS))


def assess_trust(
    occurrences: Occurrences,
    decoys: Occurrences | None,
    is_flagged: BoolArray,
    completeness: Float64Array,
    weak_evalue: float,
    thresholds: TrustThresholds,
    predict: Predictor,
) -> Trust:
    """Score every hit. `is_flagged` has an entry for each hit, and `completeness` for each genome."""
    genome_cluster = cluster_genomes(occurrences)
    scorer = make_scorer(occurrences, decoys, weak_evalue, genome_cluster, completeness)
    scores, decoy_scores = scorer.score_hits(predict, is_flagged)
    return Trust(occurrences, scores, decoys, decoy_scores, thresholds, weak_evalue, genome_cluster, scorer.has_context)


def _compute_occurrence_confidence(occurrences: Occurrences, scores: HitScores) -> Float64Array:
    """Return the maximum confidence of each occurrence's hits: 1 for a reference, and NaN without E-values."""
    confidence = np.zeros(len(occurrences))
    np.fmax.at(confidence, occurrences.occurrence_index, scores.confidence)
    return np.where(np.isnan(occurrences.evalue), np.nan, confidence)


def _match_occurrences(decoys: Occurrences, real: Occurrences) -> IndexArray:
    """Return the index in `real` of the occurrence with each decoy's genome and family, or -1."""
    genome = pd.Index(real.assignments.genomes).get_indexer(pd.Index(decoys.assignments.genomes))[decoys.genome]
    family = pd.Index(real.assignments.families).get_indexer(pd.Index(decoys.assignments.families))[decoys.family]
    cells, real_cells = genome << 32 | family, real.genome.astype(np.intp) << 32 | real.family
    indices = np.searchsorted(real_cells, cells)
    return np.where(np.append(real_cells, -2)[indices] == cells, indices, -1)
