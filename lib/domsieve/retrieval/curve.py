"""ROCn of a ranking: pooled over queries, per query, and in a paired bootstrap over superfamilies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.defaults import Level, Weighting
from domsieve.retrieval.gold_standard import GoldStandard
from domsieve.retrieval.ranking import Ranking
from domsieve.util.parallel import map_in_threads
from domsieve.util.typing import Float64Array, IndexArray, Int32Array

_BATCH_SAMPLES = 50
_MAX_BATCH_CELLS = 2**20  # replicates times false positives


@dataclass(frozen=True, eq=False)
class Curve:
    """The ROC curve of all queries pooled. False positives rank first on equal scores."""

    query: Int32Array
    """The query of each retrieved true pair."""
    ahead: IndexArray
    """The number of false positives ranked ahead of each."""
    weight: Float64Array
    """The weight of each. All true pairs of the gold standard sum to 1."""
    false_query: Int32Array
    false_target: Int32Array

    @classmethod
    def from_ranking(cls, ranking: Ranking, standard: GoldStandard, level: Level, weighting: Weighting) -> Self:
        is_true = standard.is_true(ranking.true["relation"], level)
        query = ranking.true["query"][is_true]
        weights = standard.compute_pair_weights(level, weighting)
        ahead = np.searchsorted(ranking.false["key"], ranking.true["key"][is_true], "right")
        weight = weights[query] / (weights * standard.count_partners(level)).sum()
        return cls(query, ahead, weight, ranking.false["query"], ranking.false["target"])

    @cached_property
    def _cumulative_coverage(self) -> Float64Array:
        return np.cumsum(np.bincount(self.ahead, self.weight, minlength=len(self.false_query) + 1))

    def get_coverage(self, false_positives: NDArray[np.integer] | int) -> Float64Array:
        """Return the fraction of true pairs retrieved when i false positives are allowed: t(i + 1) / T."""
        return np.asarray(self._cumulative_coverage[np.minimum(false_positives, len(self._cumulative_coverage) - 1)])

    def compute_roc(self, n: int) -> float:
        return float(self.get_coverage(np.arange(n)).mean())

    def _compute_influences(self, n: int) -> tuple[NDArray[np.int64], Float64Array]:
        """Return a key for each of the first n false positives, and ROCn's gain without it: (t(n+1) - t(i)) / nT."""
        pairs = self.false_query[:n].astype(np.int64) << 32 | self.false_target[:n]
        return pairs, (self.get_coverage(n) - self.get_coverage(np.arange(len(pairs)))) / n

    def compute_classical_sd(self, n: int, other: "Curve | None" = None) -> float:
        """Return the standard deviation of ROCn, or of its difference from `other`, resampling false positives only.

        Reference: Schäffer AA et al. (2001) Nucleic Acids Res 29:2994-3005.
        """
        pairs, gains = self._compute_influences(n)
        if other:
            other_pairs, other_gains = other._compute_influences(n)
            _, pair = np.unique(np.concatenate([pairs, other_pairs]), return_inverse=True)
            gains = np.asarray(np.bincount(pair, np.concatenate([gains, -other_gains])), np.float64)
        return math.sqrt(np.square(gains).sum())


@dataclass(frozen=True, eq=False)
class _GroupedCurve:
    """A curve whose true pairs are summed by unit and by the number of false positives ahead."""

    ahead: IndexArray
    unit: IndexArray
    weight: Float64Array
    false_units: IndexArray
    """Shape (2, false pairs): the units of the queries and of the targets."""

    @classmethod
    def from_curve(cls, curve: Curve, units: IndexArray) -> Self:
        cells, cell_of_pair = np.unique(curve.ahead * len(units) + units[curve.query], return_inverse=True)
        ahead, unit = np.divmod(cells, len(units))
        weight = np.asarray(np.bincount(cell_of_pair, curve.weight), np.float64)
        return cls(ahead, unit, weight, units[np.array([curve.false_query, curve.false_target])])

    def compute_areas(self, draws: Int32Array, cutoffs: Sequence[int]) -> list[Float64Array]:
        """Return the unnormalised ROCn per cutoff and replicate. `draws` has shape (replicates, units)."""
        depth = 2 * max(cutoffs)
        while (errors := self._count_errors(draws, depth)).shape[1] > depth and errors[:, -1].min() < max(cutoffs):
            depth *= 2
        retrieved = slice(np.searchsorted(self.ahead, errors.shape[1]))
        true_weights = draws.take(self.unit[retrieved], axis=1) * self.weight[retrieved]
        errors_ahead = errors.take(self.ahead[retrieved], axis=1)
        return [np.einsum("sp,sp->s", true_weights, np.clip(n - errors_ahead, 0, n)) / n for n in cutoffs]

    def _count_errors(self, draws: Int32Array, depth: int) -> Int32Array:
        """Return the cumulative weight of the first 0 to `depth` false pairs in each replicate."""
        query, target = self.false_units[:, :depth]
        counts = draws.take(query, axis=1)
        counts += (draws - 1).take(target, axis=1)
        errors = np.zeros((len(draws), len(query) + 1), np.int32)
        np.cumsum(counts, axis=1, out=errors[:, 1:])
        return errors


def build_query_table(ranking: Ranking, standard: GoldStandard, level: Level, n: int) -> pd.DataFrame:
    """Build a table with a row per query. Scores are missing for queries without a true partner at `level`."""
    is_true = standard.is_true(ranking.true["relation"], level)
    query, ahead = ranking.true["query"][is_true], ranking.true["query_false_ahead"][is_true]
    partners = standard.count_partners(level)
    totals = np.where(partners, partners, np.nan)

    def sum_by_query(values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(query, values, minlength=len(partners))

    table = pd.DataFrame(
        {
            "query": standard.truth.names,
            "true_total": partners,
            "true_found": sum_by_query(),
            "false_found": ranking.false_counts,
            "roc": sum_by_query(np.maximum(n - ahead, 0)) / (n * totals),
            "first_fp_sensitivity": sum_by_query(ahead == 0) / totals,
            **{f"top{top}": pd.arrays.BooleanArray(sum_by_query(ahead < top) > 0, partners == 0) for top in (1, 5)},
        }
    )
    return table[standard.is_query]


def bootstrap_rocs(
    curves: Sequence[Curve],
    cutoffs: Sequence[int],
    units: IndexArray,
    true_weights: Float64Array,
    replicate_count: int,
    seed: int,
) -> Float64Array:
    """Return ROCn with shape (methods, cutoffs, replicates). All methods use the same replicates.

    Each unit gets a Poisson(1) count, which weights its true pairs. A false pair between units with counts a and b
    weighs a + b - 1, the linear part of the product ab. This captures errors that cluster by query or by target,
    without tripling the variance of independent errors. `true_weights` sums each protein's true pairs.
    """
    unit_weights = np.bincount(units, true_weights) / true_weights.sum()
    grouped_curves = [_GroupedCurve.from_curve(curve, units) for curve in curves]

    def resample_batch(first: int) -> Float64Array:
        draws = _draw_unit_counts(len(unit_weights), first, replicate_count, seed)
        totals = np.einsum("su,u->s", draws, unit_weights)
        parts = np.array_split(draws, min(len(draws) * max(cutoffs) // _MAX_BATCH_CELLS + 1, len(draws)))
        compute_areas = np.array(
            [np.hstack([curve.compute_areas(part, cutoffs) for part in parts]) for curve in grouped_curves]
        )
        return np.asarray(compute_areas[..., totals > 0] / totals[totals > 0])  # undefined without true pairs

    return np.concatenate(list(map_in_threads(resample_batch, range(0, replicate_count, _BATCH_SAMPLES))), axis=2)


def bootstrap_sensitivities(
    rankings: Sequence[Ranking],
    standard: GoldStandard,
    level: Level,
    units: IndexArray,
    replicate_count: int,
    seed: int,
) -> Float64Array:
    """Return the mean sensitivity up to each query's first false positive, with shape (methods, replicates).

    A unit's Poisson(1) count weights its queries. One target can be the first false positive of many queries, so a
    unit with the count b also adds 1 - b times the sensitivity that they would gain without that false positive.
    """
    partner_counts, unit_count = standard.count_partners(level), int(units.max()) + 1
    unit_sums, total_gains = [np.bincount(units, partner_counts > 0)], [0.0]
    for ranking in rankings:
        is_true = standard.is_true(ranking.true["relation"], level)
        query, ahead = ranking.true["query"][is_true], ranking.true["query_false_ahead"][is_true]
        retrieved, blocked = query[ahead == 0], query[ahead == 1]
        sensitivities = np.bincount(units[retrieved], 1 / partner_counts[retrieved], unit_count)
        gains = np.bincount(units[ranking.first_false_targets[blocked] - 1], 1 / partner_counts[blocked], unit_count)
        unit_sums.append(sensitivities - gains)
        total_gains.append(float(gains.sum()))
    batches = [
        np.einsum("mu,su->ms", np.array(unit_sums), _draw_unit_counts(unit_count, first, replicate_count, seed))
        for first in range(0, replicate_count, _BATCH_SAMPLES)
    ]
    sums = np.hstack(batches) + np.array(total_gains)[:, None]
    sums = sums[:, sums[0] > 0]
    return np.asarray(sums[1:] / sums[0])


def _draw_unit_counts(unit_count: int, first: int, replicate_count: int, seed: int) -> Int32Array:
    """Return Poisson(1) counts with shape (replicates, units), for the batch that starts at replicate `first`."""
    shape = unit_count, min(_BATCH_SAMPLES, replicate_count - first)
    return np.random.default_rng([seed, first]).poisson(1, shape).T.astype(np.int32, "C")
