"""Scoring real hits and decoys by one procedure: references, candidates, their confidence and their competition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum, IntFlag, auto
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.core.assignments import Assignments, Occurrences
from domsieve.core.overlaps import NO_CLAN, accept_greedily, is_overlapped_sorted
from domsieve.flagging.features import MAX_OVERLAP, Features, HitArrays, HitPairs, ReferenceStatistics, compute_features
from domsieve.util.arrays import argsort_stable
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

type Predictor = Callable[[Features], Float64Array]

# An addition needs this fraction of its profile's length in residues, within these limits.
_MIN_LENGTH_FRACTION, _MIN_LENGTH_LIMITS = 0.2, (15, 25)
_MAX_STRENGTH = 20
_MIN_DECOY_PROTEINS = 20  # with fewer, none may have a real hit by chance
_MEASUREMENTS = (
    *("start", "end", "score", "sequence_score", "bias", "gathering"),
    *("hmm_start", "hmm_end", "hmm_length", "protein_length"),
)
_SIBLING_MARGIN = 1  # orders of magnitude of the E-value
_NEAR_GATHERING_BITS = 3
_TYPICAL_PLACEMENT = 0.05


class Status(IntEnum):
    REFERENCE = 0
    CANDIDATE = auto()
    """The best hit at its locus, which is accepted if its confidence reaches the threshold."""
    OUTCOMPETED = auto()
    """It overlaps a real or decoy candidate with a higher confidence."""
    OVERLAPPED = auto()
    """It loses to a reference."""
    FLAGGED = auto()
    TOO_SHORT = auto()
    NOISE = auto()
    """It is outside the range that the model was fitted on."""


class Evidence(IntFlag):
    REPEAT = auto()
    CLAN_REPEAT = auto()
    WEAK_REPEAT = auto()
    SIBLINGS = auto()
    PLACEMENT = auto()
    NEAR_GATHERING = auto()
    CLAN_UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class HitScores:
    """An entry for each hit of one table."""

    status: NDArray[np.int8]
    confidence: Float64Array
    """1 for a reference. NaN for noise, and for an overlapped hit that is not the best of its occurrence."""
    evidence: NDArray[np.uint8]
    """`Evidence` flags."""
    partner: NDArray[np.int32]
    """The family on the same protein that most often accompanies this one in the collection, or -1."""
    is_resolved: BoolArray
    """Whether no other family of its clan can explain the hit better."""

    @classmethod
    def allocate(cls, count: int) -> Self:
        status, evidence = np.full(count, Status.NOISE, np.int8), np.zeros(count, np.uint8)
        return cls(status, np.full(count, np.nan), evidence, np.full(count, -1, np.int32), np.zeros(count, bool))


def is_reference(hits: Assignments) -> BoolArray:
    """Test whether each hit is curated, has no E-value, or is strong and has no curated threshold."""
    evalue = hits.get_column("evalue")
    has_threshold = hits.rows["curated"].is_valid().to_numpy() if "curated" in hits.rows.column_names else np.False_
    return np.asarray(hits.is_curated | np.isnan(evalue) | ((evalue <= hits.weak_evalue) & ~has_threshold))


def get_max_fitted_evalue(hits: Assignments) -> float:
    """Return the maximum E-value of the training data, on the scale of the source of `hits`."""
    return defaults.ASSIGN_MAX_EVALUE * (hits.weak_evalue / defaults.WEAK_EVALUE)


def compute_strengths(evalues: Float64Array, weak_evalue: float) -> Float32Array:
    """Return -log10 E, shifted so that `weak_evalue` maps to 4. A hit without an E-value counts as strong.

    >>> compute_strengths(np.array([1e-8, 1e-6, 0, np.nan]), 1e-8).round().tolist()
    [4.0, 2.0, 20.0, 20.0]
    """
    scale = defaults.WEAK_EVALUE / weak_evalue
    scaled = np.fmax(np.minimum(evalues, 1 / scale) * scale, 10.0**-_MAX_STRENGTH)
    return np.asarray(-np.log10(scaled), np.float32)


@dataclass(frozen=True, eq=False)
class _HitTable:
    """Real hits or decoys, with their genomes and families as indices that both share."""

    occurrences: Occurrences
    genome_indices: IndexArray
    family_indices: IndexArray
    is_reference: BoolArray

    @cached_property
    def genome(self) -> IndexArray:
        return self.genome_indices.take(self.occurrences.assignments.get_column("genome"))

    @cached_property
    def is_in_range(self) -> BoolArray:
        """hmmsearch's thresholds apply to whole sequences, so its tables have domains with any E-value or score."""
        hits = self.occurrences.assignments
        evalue = hits.get_column("evalue")
        is_negative = (hits.get_column("score") <= 0) & (evalue > hits.weak_evalue)
        return np.asarray((evalue <= get_max_fitted_evalue(hits)) & ~is_negative & ~self.is_reference)

    @cached_property
    def is_best(self) -> BoolArray:
        """Whether each hit has the best E-value of its occurrence."""
        occurrences = self.occurrences
        return np.asarray(
            occurrences.assignments.get_column("evalue") == occurrences.evalue[occurrences.occurrence_index]
        )


class HitScorer:
    """Two passes over chunks of whole genomes: one collects statistics of the references, and one scores the rest.

    Args:
        real: The hits of the collection.
        decoys: Hits on the reversed proteins of some of the same genomes.
        weak_evalue: The maximum E-value of a reference whose family has no curated threshold.
        genome_weights: For each genome, the reciprocal of the number of near-identical genomes.
        genome_count: The effective number of genomes.
    """

    def __init__(
        self,
        real: Occurrences,
        decoys: Occurrences | None,
        weak_evalue: float,
        genome_weights: Float64Array,
        genome_count: float,
    ) -> None:
        self._genome_weights, self._genome_count = genome_weights, genome_count
        self._hits = real.assignments
        sources = [real] if decoys is None or not len(decoys) else [real, decoys]
        self.families = pd.Index([name for source in sources for name in source.assignments.families]).unique()
        self._tables = [
            _HitTable(
                source,
                pd.Index(self._hits.genomes).get_indexer(pd.Index(source.assignments.genomes)),
                self.families.get_indexer(pd.Index(source.assignments.families)),
                is_reference(replace(source.assignments, weak_evalue=weak_evalue)),
            )
            for source in sources
        ]
        # A column that only one table has would tell decoys from real hits.
        self._columns = set.intersection(*(_list_known_columns(source.assignments) for source in sources))
        self.has_context = {"protein", "start", "end"} <= self._columns and self._can_map_decoys()
        self._clans, self._has_unsearched_siblings = self._encode_clans()
        offsets = np.cumsum([0, *map(len, self._hits.split_into_chunks())])
        self._chunks = [slice(start, stop) for start, stop in pairwise(offsets)]
        self._is_accepted = np.zeros(len(self._hits), bool)
        self._statistics = ReferenceStatistics.merge(list(map_in_threads(self._collect_statistics, self._chunks)))

    def score_hits(self, predict: Predictor, is_flagged: BoolArray) -> tuple[HitScores, HitScores]:
        """Return the scores of the real hits and of the decoys. A real hit that `is_flagged` is no candidate."""
        sizes = [len(table.is_reference) for table in self._tables]
        real, decoys = HitScores.allocate(sizes[0]), HitScores.allocate(sum(sizes[1:]))
        for scores, table in zip((real, decoys), self._tables, strict=False):
            scores.status[table.is_in_range | table.is_reference] = Status.OVERLAPPED
            scores.confidence[table.is_reference] = 1
        real.status[self._is_accepted] = Status.REFERENCE
        real.is_resolved[self._is_accepted] = True

        def score_chunk(rows: slice) -> None:
            hits, status, features = self._compute_features(rows)
            is_real_candidate = np.flatnonzero(~hits.is_decoy & (status == Status.CANDIDATE))
            status[is_real_candidate[is_flagged[hits.row[is_real_candidate]]]] = Status.FLAGGED
            confidence = predict(features)
            candidates = np.flatnonzero(status == Status.CANDIDATE)
            status[candidates[_is_outcompeted(hits[candidates], confidence[candidates])]] = Status.OUTCOMPETED
            partner = np.nan_to_num(features["partner"], nan=-1).astype(np.int32)
            chunk = HitScores(status, confidence, _list_evidence(features), partner, self._is_resolved(hits, features))
            for scores, mask in ((real, ~hits.is_decoy), (decoys, hits.is_decoy)):
                for field in fields(HitScores):
                    getattr(scores, field.name)[hits.row[mask]] = getattr(chunk, field.name)[mask]

        for _ in track_progress(map_in_threads(score_chunk, self._chunks), "Scoring hits", len(self._chunks)):
            pass
        return real, decoys

    def iter_training_data(self) -> Iterator[pd.DataFrame]:
        """Yield the features of the real and decoy candidates, with the columns `family` and `is_decoy`."""
        for hits, status, features in map(self._compute_features, self._chunks):
            table = pd.DataFrame(features).assign(family=self.families[hits.family], is_decoy=hits.is_decoy)
            yield table[status == Status.CANDIDATE]

    def _collect_statistics(self, rows: slice) -> ReferenceStatistics:
        indices = rows.start + np.flatnonzero(self._tables[0].is_reference[rows])
        table = _take_rows(self._hits, indices)
        self._is_accepted[indices] = ~is_overlapped_sorted(table)
        references = self._make_arrays([indices])
        return ReferenceStatistics.from_hits(references, references[self._is_accepted[references.row]])

    def _compute_features(self, rows: slice) -> tuple[HitArrays, NDArray[np.int8], Features]:
        """Return the hits to score, their status and their features.

        They are the candidates, and the best hit of each occurrence, from which the occurrence takes its confidence.
        """
        real = self._tables[0]
        indices = [rows.start + np.flatnonzero(real.is_in_range[rows] | real.is_reference[rows])]
        for table in self._tables[1:]:
            # The decoys of genomes without real hits go with the next chunk, or with the last.
            first = table.genome.searchsorted(real.genome[rows.start - 1], "right") if rows.start else 0
            is_last = rows.stop == len(real.genome)
            stop = len(table.genome) if is_last else table.genome.searchsorted(real.genome[rows.stop - 1], "right")
            indices.append(first + np.flatnonzero(table.is_in_range[first:stop]))
        hits = self._make_arrays(indices)
        references = hits[self._get_mask(hits, "is_reference")]
        accepted = references[self._is_accepted[references.row]]
        hits = hits[self._get_mask(hits, "is_in_range")]

        pairs = HitPairs.from_intersections(hits, accepted)
        min_length = np.clip(_MIN_LENGTH_FRACTION * np.nan_to_num(hits.hmm_length), *_MIN_LENGTH_LIMITS)
        status = np.select(
            [pairs.count(pairs.overlap > MAX_OVERLAP) > 0, hits.length < min_length],
            [Status.OVERLAPPED, Status.TOO_SHORT],
            Status.CANDIDATE,
        ).astype(np.int8)
        is_scored = (status != Status.OVERLAPPED) | self._get_mask(hits, "is_best")
        hits, status = hits[is_scored], status[is_scored]
        features = compute_features(
            hits, references, accepted, status != Status.OVERLAPPED, self._statistics, self._genome_count
        )
        return hits, status, features

    def _get_mask(self, hits: HitArrays, name: str) -> BoolArray:
        """Look up the attribute `name` of each hit in its table."""
        mask = np.empty(len(hits), bool)
        for is_decoy, table in enumerate(self._tables):
            is_in_table = hits.is_decoy == is_decoy
            mask[is_in_table] = getattr(table, name)[hits.row[is_in_table]]
        return mask

    def _make_arrays(self, indices: list[IndexArray]) -> HitArrays:
        """Join the real hits at `indices[0]` and any decoys at `indices[1]`."""
        parts = [self._read_columns(rows, is_decoy=index > 0) for index, rows in enumerate(indices)]
        columns = {name: np.concatenate([part[name] for part, _ in parts]) for name in parts[0][0]}
        names = pa.concat_arrays([names for _, names in parts])
        codes = names.dictionary_encode().indices.fill_null(-1).to_numpy()
        has_position = (codes >= 0) & ~np.isnan(columns["start"])
        is_unmapped = columns["is_decoy"] & (not self.has_context)
        keys = np.where(has_position, (2 * columns["genome"] + is_unmapped) << 32 | codes, ~np.arange(len(codes)))
        hits = HitArrays(
            **columns,
            protein=pd.factorize(keys)[0],
            has_context=has_position & self.has_context,
            clan=self._clans[columns["family"]],
        )
        return hits[argsort_stable(hits.make_sort_keys(hits.start))]

    def _read_columns(self, rows: IndexArray, *, is_decoy: bool) -> tuple[dict[str, NDArray[Any]], pa.Array]:
        """Return fields of `HitArrays`, in forward coordinates, and the protein identifiers."""
        table = self._tables[is_decoy]
        hits = replace(table.occurrences.assignments, rows=_take_rows(table.occurrences.assignments, rows))
        usable = self._columns | {"start", "end"} if not is_decoy else self._columns
        columns: dict[str, NDArray[Any]] = {
            name: (hits.get_column(name) if name in usable else np.full(len(rows), np.nan)).astype(np.float32)
            for name in _MEASUREMENTS
        }
        ends = np.array([columns["start"], columns["end"]])
        if is_decoy and self.has_context:
            ends = columns["protein_length"] + 1 - ends
        columns |= {
            "start": ends.min(axis=0),
            "end": ends.max(axis=0),
            "row": rows,
            "is_decoy": np.full(len(rows), is_decoy),
            "genome": table.genome[rows],
            "family": table.family_indices[hits.get_column("family")],
            "strength": compute_strengths(hits.get_column("evalue"), self._hits.weak_evalue),
            "weight": (self._genome_weights[table.genome[rows]] / _count_isoforms(hits)).astype(np.float32),
        }
        if "protein" not in hits.rows.column_names:
            return columns, pa.nulls(len(rows), pa.large_string())
        return columns, hits.rows["protein"].combine_chunks()

    def _can_map_decoys(self) -> bool:
        """Test whether the decoys have their proteins' lengths, and the identifiers of the real proteins."""
        if len(self._tables) == 1:
            return True
        decoys = self._tables[1].occurrences.assignments
        if "protein_length" not in self._columns or decoys.rows["protein_length"].null_count:
            return False
        proteins = decoys.rows["protein"].unique()
        is_shared = pc.is_in(self._hits.rows["protein"], proteins)
        return len(proteins) < _MIN_DECOY_PROTEINS or bool(pc.any(is_shared).as_py())

    def _encode_clans(self) -> tuple[IndexArray, BoolArray]:
        """Return each family's clan index, and whether that clan may have families that were not searched."""
        names = np.full(len(self.families), None)
        is_searched = np.zeros(len(names), bool)
        for table in reversed(self._tables):
            hits = table.occurrences.assignments
            if "clan" in hits.rows.column_names:
                row = np.full(len(hits.families), -1)
                row[hits.get_column("family")] = np.arange(len(hits))
                families, examples = table.family_indices[row >= 0], hits.rows.take(row[row >= 0])
                names[families] = examples["clan"].to_pylist()
                if "has_full_library" in examples.column_names:
                    is_searched[families] = examples["has_full_library"].to_numpy()
        clans = np.where(names == NO_CLAN, len(names) + np.arange(len(names)), pd.factorize(names)[0])
        return clans, (clans < 0) | ((names != NO_CLAN) & ~is_searched)

    def _is_resolved(self, hits: HitArrays, features: Features) -> BoolArray:
        """Test whether the family is in no clan, or beats all of its clan's other families by a margin."""
        has_no_clan = hits.clan >= len(self.families)
        is_ahead = (features["sibling_count"] == 0) | (hits.strength - features["sibling_strength"] >= _SIBLING_MARGIN)
        return np.asarray(has_no_clan | (is_ahead & ~self._has_unsearched_siblings[hits.family]))


def _list_known_columns(hits: Assignments) -> set[str]:
    return {name for name in hits.rows.column_names if hits.rows[name].null_count < len(hits)}


def _take_rows(hits: Assignments, indices: IndexArray) -> pa.Table:
    """Take ascending `indices`. Slicing first keeps Arrow from concatenating the whole table."""
    first, last = indices[[0, -1]] if len(indices) else (0, -1)
    return hits.rows.slice(first, last + 1 - first).take(indices - first)


def _count_isoforms(hits: Assignments) -> Float64Array:
    """Count, for each hit, the proteins of its gene that have hits."""
    if not {"gene", "protein"} <= _list_known_columns(hits):
        return np.ones(len(hits))
    table: pd.DataFrame = hits.rows.select(["genome", "gene", "protein"]).to_pandas()
    return np.asarray(np.fmax(table.groupby(["genome", "gene"])["protein"].transform("nunique").to_numpy(float), 1))


def _is_outcompeted(hits: HitArrays, confidence: Float64Array) -> BoolArray:
    """Accept hits greedily by confidence, then by E-value. Mapped decoys compete with real hits on equal terms."""
    rank = np.argsort(np.lexsort((-hits.strength, -confidence)))
    pairs = HitPairs.from_intersections(hits, hits)
    loses = (pairs.overlap > MAX_OVERLAP) & (rank[pairs.query] > rank[pairs.target])
    return accept_greedily(pairs.query[loses], pairs.target[loses], len(hits)) >= 0


def _list_evidence(features: Features) -> NDArray[np.uint8]:
    is_clan_known = ~np.isnan(features["clan_frequency"])
    is_repeat = features["repeat_count"] > 0
    is_clan_repeat = is_clan_known & (features["clan_repeat_count"] > 0)
    conditions = {
        Evidence.REPEAT: is_repeat,
        Evidence.CLAN_REPEAT: is_clan_repeat & ~is_repeat,
        Evidence.WEAK_REPEAT: (features["weak_repeat_count"] > 0) & ~is_repeat & ~is_clan_repeat,
        Evidence.SIBLINGS: np.where(is_clan_known, features["sibling_count"], features["alternative_count"]) > 0,
        Evidence.PLACEMENT: features["alignment_placement"] >= _TYPICAL_PLACEMENT,
        Evidence.NEAR_GATHERING: features["gathering_margin"] >= -_NEAR_GATHERING_BITS,
        Evidence.CLAN_UNKNOWN: ~is_clan_known,
    }
    return np.sum([int(flag) * mask for flag, mask in conditions.items()], axis=0, dtype=np.uint8)
