"""The statistics of an audit: a bootstrap over families, a stratified exact test, and correlations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import pearsonr

from domsieve.util.typing import BoolArray, Float64Array, IndexArray

_MAX_GROUP_COUNT = 1_000  # more families are resampled in groups, which bounds time and memory
_BATCH_SAMPLES = 2_000
_TIE_TOLERANCE = 1 + 1e-7  # for outcomes whose probability equals the observed one's up to rounding
_MIN_EVALUE = 1e-200
_MIN_PAIR_COUNT = 3


@dataclass(frozen=True, eq=False)
class FamilyBootstrap:
    """Resampling of whole families, because the occurrences of one family are not independent."""

    group: IndexArray
    """Per occurrence: the index of its group of families."""
    weights: NDArray[np.int16]
    """Shape (sample_count, group_count): how often each group was drawn."""

    @classmethod
    def from_families(cls, family: NDArray[np.integer], sample_count: int, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        dense_index = np.cumsum(np.bincount(family) > 0) - 1  # families without occurrences are not drawn
        family_count = int(dense_index[-1]) + 1
        group_count = min(family_count, _MAX_GROUP_COUNT)
        group = (rng.permutation(family_count) % group_count)[dense_index][family]
        weights = np.empty((sample_count, group_count), np.int16)
        for row in weights:
            row[:] = np.bincount(rng.integers(group_count, size=group_count), minlength=group_count)
        return cls(group, weights)

    def count_categories(
        self, mask: BoolArray, category: NDArray[np.integer], category_count: int
    ) -> tuple[NDArray[np.int64], Float64Array]:
        """Count the occurrences in `mask` by category: in the data, and in each sample."""
        group_count = self.weights.shape[1]
        counts = np.bincount(
            (self.group * category_count + category)[mask], minlength=group_count * category_count
        ).reshape(group_count, category_count)
        batches = np.split(self.weights, range(_BATCH_SAMPLES, len(self.weights), _BATCH_SAMPLES))
        return counts.sum(axis=0), np.concatenate([batch @ counts.astype(np.float64) for batch in batches])


def compute_interval(values: Float64Array) -> tuple[float, float]:
    """Return the central 95% interval of `values`, ignoring NaN."""
    defined = values[~np.isnan(values)]
    if not len(defined):
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975], method="inverted_cdf")
    return float(low), float(high)


def divide_quietly(numerator: NDArray[np.number], denominator: NDArray[np.number]) -> Float64Array:
    """Divide without warnings: 0 / 0 is NaN, and 1 / 0 is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(numerator / denominator, np.float64)


def compute_exact_p_value(tables: NDArray[np.integer]) -> float:
    """Return the two-sided p-value of 2 by 2 tables that share an odds ratio, given the margins of each.

    One table gives Fisher's test, and several the exact form of Mantel and Haenszel's.

    >>> round(compute_exact_p_value(np.array([[[3, 1], [1, 3]]])), 4)
    0.4857
    """
    if not len(tables):
        return 1.0
    minima, probabilities = zip(*map(_compute_hypergeometric_pmf, tables), strict=True)
    total_probabilities = reduce(np.convolve, probabilities)
    observed = int(tables[:, 0, 0].sum()) - sum(minima)
    if not 0 <= observed < len(total_probabilities):
        return 0.0
    return min(
        float(total_probabilities[total_probabilities <= total_probabilities[observed] * _TIE_TOLERANCE].sum()), 1.0
    )


def compute_log_evalues(occurrences: pd.DataFrame) -> Float64Array:
    return np.asarray(np.log10(np.maximum(occurrences["evalue"].to_numpy(), _MIN_EVALUE)))


def compute_correlations(occurrences: pd.DataFrame, families: pd.DataFrame, weak_evalue: float) -> pd.DataFrame:
    """Return the columns `x y among count r r_squared p_value` (the paper's Figures 4 and S1)."""
    rows = [
        (x, y, among, *_correlate_defined(*values))
        for x, y, among, values in _iter_variable_pairs(occurrences, families, weak_evalue)
    ]
    return pd.DataFrame(rows, columns=["x", "y", "among", "count", "r", "r_squared", "p_value"])


def _compute_hypergeometric_pmf(table: NDArray[np.integer]) -> tuple[int, Float64Array]:
    """Return the minimum first cell whose probability does not underflow, and the probabilities from it on."""
    row, column, total = int(table[0].sum()), int(table[:, 0].sum()), int(table.sum())
    minimum = max(row + column - total, 0)
    cell = np.arange(minimum, min(row, column), dtype=np.float64)
    steps = np.log((row - cell) * (column - cell) / ((cell + 1) * (total - row - column + cell + 1)))
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    probabilities = np.exp(logs - logs.max())
    support = np.flatnonzero(probabilities)
    return minimum + int(support[0]), probabilities[support] / probabilities.sum()


def _iter_variable_pairs(
    occurrences: pd.DataFrame, families: pd.DataFrame, weak_evalue: float
) -> Iterator[tuple[str, str, str, Float64Array]]:
    sizes = families[["genomes", "potential_leaf_gains"]].to_numpy(np.float64)
    yield "genomes", "potential_leaf_gains", "families", sizes.T
    logs = compute_log_evalues(occurrences)
    clustered = np.stack([logs, occurrences["cluster_distance"].to_numpy()])
    yield "log10_evalue", "cluster_distance", "occurrences", clustered
    is_strong = occurrences["evalue"].to_numpy() <= weak_evalue
    yield "log10_evalue", "cluster_distance", "strong occurrences", clustered[:, is_strong]
    if "source_distance" in occurrences:
        sourced = np.stack([logs, occurrences["source_distance"].to_numpy()])
        yield "log10_evalue", "source_distance", "occurrences", sourced
        yield "log10_evalue", "source_distance", "occurrences that are not sources", sourced[:, sourced[1] > 0]


def _correlate_defined(x: Float64Array, y: Float64Array) -> tuple[int, float, float, float]:
    """Return the number of pairs without NaN, Pearson's r, its square and its two-sided p-value."""
    is_defined = ~np.isnan(x + y)
    x, y = x[is_defined], y[is_defined]
    if len(x) < _MIN_PAIR_COUNT or not np.ptp(x) or not np.ptp(y):
        return len(x), np.nan, np.nan, np.nan
    r, p_value = pearsonr(x, y)
    return len(x), r, r * r, p_value
