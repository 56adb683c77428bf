"""Evidence that a hit below the gathering threshold is a real domain.

A *reference* is a hit that needs no evidence: a curated one, or a strong one of a family without a gathering threshold.
Only references are evidence for hits on other proteins, so near-identical genomes cannot confirm each other's false
positives. A decoy is mapped to forward coordinates and gets the references of its protein as its context.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.util.arrays import concatenate_ranges, find_run_starts, find_unique, is_in_sorted
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

type Features = dict[str, Float32Array]

MAX_OVERLAP = 0.2
"""Two hits that share more than this fraction of the shorter one cannot both be accepted."""

_SAME_LOCUS_OVERLAP = 0.5
_BORDERLINE_STRENGTH = 8
_MAX_NEIGHBOURS = 32  # on each side, which keeps the time linear on long repeat proteins
_PLACEMENT_SAMPLE_SIZE = 64
_TERMINUS_OFFSET = 15  # residues; smaller distances to a terminus are equivalent
_HASH_WEIGHTS = 4099 ** np.arange(5)
_LOG_BANDWIDTH, _PROFILE_BANDWIDTH = 0.3, 0.1


@dataclass(frozen=True, eq=False)
class HitArrays:
    """Real and decoy hits of some genomes, sorted by protein and start. Unknown measurements are NaN."""

    row: IndexArray
    """The index in the table of real hits, or in that of decoys."""
    is_decoy: BoolArray
    genome: IndexArray
    protein: IndexArray
    """Unique across genomes. A hit without a protein or a position has an index of its own."""
    has_context: BoolArray
    family: IndexArray
    clan: IndexArray
    """-1 if unknown. A family that is in no clan has an index of its own."""
    weight: Float32Array
    """The reciprocal of the protein's redundancy, from near-identical genomes and isoforms."""
    strength: Float32Array
    """-log10 E."""
    start: Float32Array
    end: Float32Array
    score: Float32Array
    sequence_score: Float32Array
    bias: Float32Array
    gathering: Float32Array
    hmm_start: Float32Array
    hmm_end: Float32Array
    hmm_length: Float32Array
    protein_length: Float32Array

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, selection: IndexArray | BoolArray) -> Self:
        indices = np.flatnonzero(selection) if selection.dtype == bool else selection
        return type(self)(*(getattr(self, field.name).take(indices) for field in fields(self)))

    @cached_property
    def length(self) -> Float32Array:
        return self.end - self.start + 1

    def make_sort_keys(self, positions: Float32Array) -> IndexArray:
        """Pack each hit's protein and its entry of `positions` into one integer."""
        return np.asarray(self.protein << 32 | np.fmax(positions, 0).astype(np.intp))


@dataclass(frozen=True, eq=False)
class HitPairs:
    """Pairs of a query hit and a target hit on the same protein, sorted by query."""

    queries: HitArrays
    targets: HitArrays
    query: IndexArray
    target: IndexArray

    @classmethod
    def from_neighbours(cls, queries: HitArrays, targets: HitArrays) -> Self:
        """Pair each query with the nearest `targets` on both sides."""
        centre = np.searchsorted(targets.make_sort_keys(targets.start), queries.make_sort_keys(queries.start))
        first = np.maximum(np.searchsorted(targets.protein, queries.protein), centre - _MAX_NEIGHBOURS)
        stop = np.minimum(np.searchsorted(targets.protein, queries.protein, "right"), centre + _MAX_NEIGHBOURS)
        return cls._from_ranges(queries, targets, first, stop)

    @classmethod
    def from_intersections(cls, queries: HitArrays, targets: HitArrays) -> Self:
        """Pair each query with all `targets` that intersect it, and possibly some that precede it."""
        running_end = np.maximum.accumulate(targets.make_sort_keys(targets.end))
        first = np.searchsorted(running_end, queries.make_sort_keys(queries.start))
        stop = np.searchsorted(targets.make_sort_keys(targets.start), queries.make_sort_keys(queries.end), "right")
        return cls._from_ranges(queries, targets, first, stop)

    @classmethod
    def _from_ranges(cls, queries: HitArrays, targets: HitArrays, first: IndexArray, stop: IndexArray) -> Self:
        counts = np.maximum(stop - first, 0)
        return cls(queries, targets, np.repeat(np.arange(len(queries)), counts), concatenate_ranges(first, counts))

    def get_values(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the field `name` of each pair's query and target."""
        return getattr(self.queries, name).take(self.query), getattr(self.targets, name).take(self.target)

    def is_equal(self, name: str) -> BoolArray:
        return np.asarray(np.equal(*self.get_values(name)))

    @cached_property
    def overlap(self) -> Float32Array:
        """The shared residues, as a fraction of the shorter hit; negative for a gap."""
        shared = np.minimum(*self.get_values("end")) - np.maximum(*self.get_values("start")) + 1
        return np.asarray(shared / np.minimum(*self.get_values("length")))

    def count(self, mask: BoolArray) -> IndexArray:
        """Count each query's pairs in `mask`."""
        return np.bincount(self.query[mask], minlength=len(self.queries))

    def maximise(self, values: NDArray[Any]) -> Float32Array:
        """Return the maximum of 0 and each query's `values`."""
        maxima = np.zeros(len(self.queries), np.float32)
        np.maximum.at(maxima, self.query, values.astype(np.float32))
        return maxima


@dataclass(frozen=True, eq=False)
class _SparseSums:
    """Sums of weights by integer key."""

    keys: IndexArray
    sums: Float64Array

    @classmethod
    def from_weights(cls, keys: IndexArray, weights: NDArray[np.floating]) -> Self:
        codes, distinct_keys = pd.factorize(keys, sort=True)
        return cls(distinct_keys, np.bincount(codes, weights))

    @classmethod
    def from_proteins(cls, hits: HitArrays, keys: IndexArray, indices: IndexArray | slice = slice(None)) -> Self:
        """Count each protein once for each of its `keys`, which belong to the hits at `indices`."""
        codes, distinct_keys = pd.factorize(keys, sort=True)
        cells = hits.protein[indices] << 32 | codes
        order = np.argsort(cells)
        first = order[find_run_starts(cells[order])]
        return cls(distinct_keys, np.bincount(codes[first], hits.weight[indices][first]))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        return cls.from_weights(
            np.concatenate([part.keys for part in parts]), np.concatenate([part.sums for part in parts])
        )

    def __getitem__(self, keys: IndexArray) -> Float64Array:
        if not len(self.keys):
            return np.zeros(len(keys))
        indices = np.searchsorted(self.keys, keys)
        return np.where(self.keys.take(indices, mode="clip") == keys, self.sums.take(indices, mode="clip"), 0)


@dataclass(frozen=True, eq=False)
class ReferenceStatistics:
    """Where the references of each family lie, and beside which accepted references."""

    sums: dict[str, _SparseSums]
    sample_keys: IndexArray
    """The family of each sampled reference in the upper 32 bits, and a hash of its placement in the lower."""
    sample_placements: Float32Array

    @classmethod
    def from_hits(cls, references: HitArrays, accepted: HitArrays) -> Self:
        """`accepted` are the `references` that win the competition on their protein."""
        family, weight = references.family, references.weight
        has_position = ~np.isnan(references.length)
        with_clan = accepted[accepted.clan >= 0]
        sums = {
            "hits": _SparseSums.from_weights(family, weight),
            "borderline hits": _SparseSums.from_weights(family, weight * (references.strength < _BORDERLINE_STRENGTH)),
            "residues": _SparseSums.from_weights(family, weight * np.nan_to_num(references.length)),
            "family proteins": _SparseSums.from_proteins(references, family),
            "accepted proteins": _SparseSums.from_proteins(accepted, accepted.family),
            "clan proteins": _SparseSums.from_proteins(with_clan, with_clan.clan),
        }
        for name, queries in (("family", references), ("clan", with_clan)):
            pairs = HitPairs.from_neighbours(queries, accepted)
            is_separate = pairs.overlap <= MAX_OVERLAP
            keys = _make_pair_keys(pairs, name)[is_separate]
            sums[f"{name} pairs"] = _SparseSums.from_proteins(queries, keys, pairs.query[is_separate])
        positioned = references[has_position]
        placements = _compute_placements(positioned)
        hashes = pd.util.hash_array(np.nan_to_num(100 * placements).round().astype(np.intp) @ _HASH_WEIGHTS) >> 32
        return cls(sums, positioned.family << 32 | hashes.astype(np.intp), placements)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """Add up `parts`, and keep a pseudorandom sample of each family's distinct placements."""
        sums = {name: _SparseSums.merge([part.sums[name] for part in parts]) for name in parts[0].sums}
        keys, indices = np.unique(np.concatenate([part.sample_keys for part in parts]), return_index=True)
        starts = find_run_starts(keys >> 32)
        sample = concatenate_ranges(starts, np.minimum(np.diff(starts, append=len(keys)), _PLACEMENT_SAMPLE_SIZE))
        return cls(sums, keys[sample], np.concatenate([part.sample_placements for part in parts])[indices[sample]])


def compute_features(
    hits: HitArrays,
    references: HitArrays,
    accepted: HitArrays,
    is_candidate: BoolArray,
    statistics: ReferenceStatistics,
    genome_count: float,
) -> Features:
    """Return the features of `hits`. A feature is NaN where the input lacks its columns.

    Args:
        hits: Hits that are not references.
        references: The references of the same genomes.
        accepted: Those `references` that win the competition on their protein.
        is_candidate: Whether each hit is clear of `accepted`. The others get no features of their protein.
        statistics: Of the whole collection.
        genome_count: The effective number of genomes in the collection.
    """
    sums, length = statistics.sums, hits.length
    reference_count = sums["hits"][hits.family]
    cells = find_unique(references.genome << 32 | references.family)
    features: dict[str, NDArray[Any]] = {
        "family_index": hits.family,
        "strength": hits.strength,
        "genome_count": np.full(len(hits), genome_count),
        "family_frequency": reference_count / genome_count,
        "borderline_fraction": (sums["borderline hits"][hits.family] + 0.3) / (reference_count + 1),
        "has_copy": is_in_sorted(hits.genome << 32 | hits.family, cells),
        "length": length,
        "relative_length": length * reference_count / np.maximum(sums["residues"][hits.family], 1),
        "coverage": (hits.hmm_end - hits.hmm_start + 1) / hits.hmm_length,
        "bias": hits.bias,
        "score_density": hits.score / length,
        "gathering_margin": hits.score - hits.gathering,
        "other_domains_score": hits.sequence_score - hits.score,
        "protein_length": hits.protein_length,
        "clan_frequency": np.where(hits.clan < 0, np.nan, sums["clan proteins"][hits.clan] / genome_count),
        **_compute_placement_densities(hits, statistics),
    }
    candidates = hits[is_candidate]
    context = _compute_reference_context(candidates, accepted, sums) | _compute_candidate_context(candidates)
    for name, values in context.items():
        features[name] = np.full(len(hits), np.nan, np.float32)
        features[name][is_candidate] = np.where(candidates.has_context, values, np.nan)
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def _compute_reference_context(
    hits: HitArrays, accepted: HitArrays, sums: dict[str, _SparseSums]
) -> dict[str, NDArray[Any]]:
    """Compare each hit with the accepted references on its protein."""
    pairs = HitPairs.from_neighbours(hits, accepted)
    family, partner_family = pairs.get_values("family")
    family_pairs = sums["family pairs"][_make_pair_keys(pairs, "family")]
    clan_pairs = sums["clan pairs"][_make_pair_keys(pairs, "clan")]
    partner_fractions = (family_pairs / (sums["accepted proteins"][partner_family] + 1)).astype(np.float32)
    partner_fraction = pairs.maximise(partner_fractions)
    is_best_partner = (partner_fractions == partner_fraction[pairs.query]) & (family_pairs > 0)

    start, partner_start = pairs.get_values("start")
    residues_before = pairs.maximise(accepted.end[pairs.target] * (partner_start < start))
    residues_after = pairs.maximise(
        np.nan_to_num(hits.protein_length[pairs.query] - partner_start + 1) * (partner_start >= start)
    )
    return {
        "repeat_count": pairs.count(family == partner_family),
        "clan_repeat_count": pairs.count(pairs.is_equal("clan")),
        "partner": pairs.maximise((partner_family + 1) * is_best_partner) - 1,
        "partner_fraction": partner_fraction,
        "context_fraction": pairs.maximise(family_pairs) / (sums["family proteins"][hits.family] + 1),
        "clan_context_fraction": pairs.maximise(clan_pairs) / (sums["clan proteins"][hits.clan] + 1),
        "gap_fraction": hits.length / np.maximum(hits.protein_length - residues_before - residues_after, 1),
    }


def _compute_candidate_context(hits: HitArrays) -> dict[str, NDArray[Any]]:
    """Compare each hit with the other candidates on its protein. Decoys are no evidence for real hits."""
    pairs = HitPairs.from_neighbours(hits, hits)
    is_decoy, is_target_decoy = pairs.get_values("is_decoy")
    is_same_family, is_same_clan = pairs.is_equal("family"), pairs.is_equal("clan")
    is_alternative = (pairs.overlap > _SAME_LOCUS_OVERLAP) & ~is_same_family & (is_decoy == is_target_decoy)
    is_elsewhere = (pairs.overlap <= MAX_OVERLAP) & (is_decoy >= is_target_decoy)
    strength = hits.strength[pairs.target]
    return {
        "alternative_count": pairs.count(is_alternative),
        "alternative_strength": pairs.maximise(strength * is_alternative),
        "sibling_count": pairs.count(is_alternative & is_same_clan),
        "sibling_strength": pairs.maximise(strength * (is_alternative & is_same_clan)),
        "weak_repeat_count": pairs.count(is_elsewhere & is_same_family),
        "weak_clan_repeat_strength": pairs.maximise(strength * (is_elsewhere & is_same_clan)),
    }


def _compute_placement_densities(hits: HitArrays, statistics: ReferenceStatistics) -> dict[str, Float32Array]:
    """Estimate with Gaussian kernels which fraction of the family's references are placed as each hit is."""
    first, stop = (np.searchsorted(statistics.sample_keys, (hits.family + offset) << 32) for offset in (0, 1))
    counts, placements = stop - first, _compute_placements(hits)
    differences = statistics.sample_placements.take(concatenate_ranges(first, counts), axis=0)
    differences -= placements.repeat(counts, axis=0)
    start, length, tail, hmm_start, hmm_end = np.fmin(np.square(differences, out=differences), 20).T
    alignment_kernel, profile_kernel = np.exp((start + length) / -2), np.exp((hmm_start + hmm_end) / -2)
    protein_kernel = alignment_kernel * np.exp(tail / -2)
    kernels = {
        "alignment_placement": alignment_kernel,
        "protein_placement": protein_kernel,
        "profile_placement": profile_kernel,
        "joint_placement": protein_kernel * profile_kernel,
    }
    offsets = np.cumsum(counts) - counts
    return {
        name: np.add.reduceat(np.append(kernel, np.float32(0)), offsets) * (counts > 0) / (counts + 1)
        for name, kernel in kernels.items()
    }


def _compute_placements(hits: HitArrays) -> Float32Array:
    """Return start, length, distance to the C terminus and profile coordinates, in units of the kernel bandwidth."""
    distances = [hits.start + _TERMINUS_OFFSET, hits.length, hits.protein_length - hits.end + _TERMINUS_OFFSET]
    profile_fractions = np.array([hits.hmm_start, hits.hmm_end]) / hits.hmm_length
    return np.column_stack(
        [*np.log(np.maximum(distances, 1)) / _LOG_BANDWIDTH, *profile_fractions / _PROFILE_BANDWIDTH]
    )


def _make_pair_keys(pairs: HitPairs, name: str) -> IndexArray:
    query_values, target_values = pairs.get_values(name)
    return np.asarray(query_values << 32 | target_values)
