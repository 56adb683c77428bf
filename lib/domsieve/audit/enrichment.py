"""Enrichment tests: indicators of false positives among flagged occurrences, and flags among classes of families.

They correspond to Tables 3 and 4, and to Table 2, of Abeln et al. (2007).
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from domsieve import defaults
from domsieve.audit.statistics import FamilyBootstrap, compute_exact_p_value, compute_interval, divide_quietly
from domsieve.flagging.isolation import FlaggingParameters
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

MORE, LESS, UNCLEAR, UNTESTED = "more often", "less often", "no clear difference", "nothing to compare"
MATCHED = "same E-value and copies"
_TEST_COLUMNS = (
    *("test", "against", "flagged", "flagged_positive", "others", "others_positive"),
    *("share", "expected", "ratio", "low", "high", "p_value", "verdict"),
)
_STRATA_PER_DECADE = 2
_STRATIFIED_RANGE = (1e-30, 1e3)  # E-values outside are clipped
HIGHER, LOWER, TYPICAL = "higher", "lower", "as usual"
_CLASS_COLUMNS = (
    *("scheme", "class", "measure", "families", "occurrences", "count", "share", "overall", "low", "high"),
    *("p_value", "q_value", "verdict", "p_value_by_entries"),
)
_MEASURES = ("isolated", "flagged")
_BATCH_CELLS = 1_000_000


def run_enrichment_tests(
    occurrences: pd.DataFrame,
    indicators: Mapping[str, "pd.Series[bool]"],
    parameters: FlaggingParameters,
    bootstrap: FamilyBootstrap,
) -> pd.DataFrame:
    """Return a row per indicator and control set of unflagged occurrences. An indicator is NA where unknown."""
    evalues, flagged = occurrences["evalue"].to_numpy(), occurrences["flagged"].to_numpy()
    is_weak = evalues > parameters.weak_evalue
    steps = np.ceil(_STRATA_PER_DECADE * np.log10(np.nan_to_num(evalues).clip(*_STRATIFIED_RANGE))).astype(np.intp)
    single_stratum = np.zeros(len(evalues), np.intp)
    comparisons = {
        "all": (np.ones(len(evalues), bool), single_stratum),
        "similar E-value": (is_weak, single_stratum),
        # Weak E-values and low copy numbers both correlate with every indicator, so they are confounders.
        MATCHED: (is_weak & (occurrences["copies"].to_numpy() <= parameters.max_copies), steps - steps.min()),
    }
    rows = []
    for test, indicator in indicators.items():
        is_known, cell = indicator.notna().to_numpy(), 2 * ~flagged + ~indicator.to_numpy(bool, na_value=False)
        for against, (mask, stratum) in comparisons.items():
            counts, sampled = bootstrap.count_categories(
                mask & is_known, 4 * stratum + cell, 4 * int(stratum.max() + 1)
            )
            rows.append(
                (test, against, *_compare_strata(counts.reshape(-1, 2, 2), sampled.reshape(len(sampled), -1, 2, 2)))
            )
    return pd.DataFrame(rows, columns=list(_TEST_COLUMNS))


def compute_class_rates(
    occurrences: pd.DataFrame,
    classes: Mapping[str, Sequence[str | None]],
    genome_count: int,
    sample_count: int,
    seed: int,
) -> pd.DataFrame:
    """Return a row per class and measure. `classes` maps a scheme to the class of each family, or None."""
    family = occurrences["family"].cat.codes.to_numpy()
    size = len(occurrences["family"].cat.categories)
    subsets = [family, *(family[occurrences[measure].to_numpy(bool)] for measure in _MEASURES)]
    counts = np.stack([np.bincount(subset, minlength=size) for subset in subsets])
    tables = []
    for scheme, labels in classes.items():
        codes, names = pd.factorize(np.array(labels, object), sort=True)
        is_classified = (codes >= 0) & (counts[0] > 0)
        if is_classified.any():
            used, codes = np.unique(codes[is_classified], return_inverse=True)
            table = _test_classes(
                counts[:, is_classified], codes, genome_count, sample_count, np.random.default_rng(seed)
            )
            tables.append(table.assign(scheme=scheme, **{"class": names[used][table.index]}))
    if not tables:
        return pd.DataFrame(columns=list(_CLASS_COLUMNS), dtype="str")
    order = ["scheme", "measure", "p_value", "class"]
    return pd.concat(tables)[list(_CLASS_COLUMNS)].sort_values(order, ignore_index=True)


def _compare_strata(tables: NDArray[np.int64], sampled: Float64Array) -> tuple[int | float | str, ...]:
    """Test 2 by 2 tables, one per stratum: flagged and other occurrences (rows) by indicator (columns)."""
    tables = tables[tables.sum(axis=2).all(axis=1)]
    if not len(tables):
        return 0, 0, 0, 0, *[np.nan] * 6, UNTESTED
    (flagged, others), (positive, others_positive) = tables.sum(axis=(0, 2)), tables[:, :, 0].sum(axis=0)
    observed, expected = _compute_observed_and_expected(tables.astype(np.float64))
    # A count of 0 is constant under resampling, so its interval is undefined.
    low, high = (
        compute_interval(divide_quietly(*_compute_observed_and_expected(sampled)))
        if observed and expected
        else (np.nan, np.nan)
    )
    p_value = compute_exact_p_value(tables)
    is_clear = p_value < defaults.AUDIT_SIGNIFICANCE and not low <= 1 <= high
    verdict = (MORE if observed > expected else LESS) if is_clear else UNCLEAR
    fractions = positive / flagged, float(expected / flagged), float(divide_quietly(observed, expected))
    return flagged, positive, others, others_positive, *fractions, low, high, p_value, verdict


def _compute_observed_and_expected(tables: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Count flagged occurrences with the indicator: observed, and expected at the controls' rate per stratum."""
    flagged, others = tables[..., 0, :].sum(axis=-1), tables[..., 1, :].sum(axis=-1)
    observed = (tables[..., 0, 0] * (others > 0)).sum(axis=-1)
    return observed, (flagged * tables[..., 1, 0] / np.maximum(others, 1)).sum(axis=-1)


def _test_classes(
    counts: IndexArray, codes: IndexArray, genome_count: int, sample_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return rows indexed by class. `counts` has a row of occurrences and one per measure, by family."""
    family_counts = np.bincount(codes)
    totals = np.stack([np.bincount(codes, row).astype(np.int64) for row in counts])
    sizes, size_indices = np.unique(family_counts, return_inverse=True)
    by_families = _sample_families(counts, sizes, sample_count, rng)
    tables = []
    for row, measure in enumerate(_MEASURES, start=1):
        fractions, sampled = totals[row] / totals[0], by_families[row] / by_families[0]
        p_values, is_higher = _compute_permutation_p_values(fractions, size_indices, sampled)
        by_entries = _sample_matrix_cells(counts[0], counts[row], genome_count, sizes, sample_count, rng)
        low, high = np.quantile(sampled, [defaults.AUDIT_SIGNIFICANCE, 1 - defaults.AUDIT_SIGNIFICANCE], axis=1)
        columns = {
            "measure": measure,
            "families": family_counts,
            "occurrences": totals[0],
            "count": totals[row],
            "share": fractions,
            "overall": totals[row].sum() / totals[0].sum(),
            "low": low[size_indices],
            "high": high[size_indices],
            "p_value": p_values,
            "q_value": false_discovery_control(p_values),
            "verdict": np.where(
                p_values > 2 * defaults.AUDIT_SIGNIFICANCE, TYPICAL, np.where(is_higher, HIGHER, LOWER)
            ),
            "p_value_by_entries": _compute_permutation_p_values(fractions, size_indices, by_entries)[0],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def _sample_families(counts: IndexArray, sizes: IndexArray, sample_count: int, rng: np.random.Generator) -> IndexArray:
    """Sum `counts` over random sets of families; the shape is (len(counts), len(sizes), sample_count)."""
    families = counts.shape[1]
    step = max(_BATCH_CELLS // int(sizes[-1]), 1)
    sums = np.empty((len(counts), len(sizes), sample_count), np.intp)
    for first in range(0, sample_count, step):
        batch = range(first, min(first + step, sample_count))
        indices = np.stack([rng.choice(families, sizes[-1], replace=False) for _ in batch])
        for row, values in zip(sums, counts, strict=True):
            row[:, first : first + step] = values[indices].cumsum(axis=1)[:, sizes - 1].T
    return sums


def _sample_matrix_cells(
    present: IndexArray,
    counted: IndexArray,
    genome_count: int,
    sizes: IndexArray,
    sample_count: int,
    rng: np.random.Generator,
) -> Float64Array:
    """Return the paper's null fractions, from random genome-by-family cells; shape (len(sizes), sample_count)."""
    filled, cells = present.sum(), len(present) * genome_count
    sampled_count = rng.hypergeometric(
        filled, cells - filled, sizes[:, None] * genome_count, (len(sizes), sample_count)
    )
    return divide_quietly(
        rng.hypergeometric(counted.sum(), filled - counted.sum(), sampled_count), np.maximum(sampled_count, 1)
    )


def _compute_permutation_p_values(
    fractions: Float64Array, size_indices: IndexArray, sampled: Float64Array
) -> tuple[Float64Array, BoolArray]:
    """Return two-sided p-values, with the observation counted as a sample, and whether the upper tail is smaller."""
    lower_tail, upper_tail = np.empty((2, len(fractions)))
    for size, sorted_fractions in enumerate(np.sort(sampled, axis=1)):
        has_size = size_indices == size
        lower_tail[has_size] = np.searchsorted(sorted_fractions, fractions[has_size], side="right")
        upper_tail[has_size] = len(sorted_fractions) - np.searchsorted(sorted_fractions, fractions[has_size])
    return np.minimum(2 * (np.minimum(lower_tail, upper_tail) + 1) / (sampled.shape[1] + 1), 1), upper_tail < lower_tail
