"""E-value distributions (the paper's Figures 2, 3 and 5), and where the isolated fraction starts to rise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np
import pandas as pd
from scipy.special import xlogy

from domsieve import defaults
from domsieve.audit.statistics import FamilyBootstrap, compute_exact_p_value, compute_interval, divide_quietly
from domsieve.defaults import TREE_MAX_EVALUE
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

DECADES: Final = np.array([float(f"1e{exponent}") for exponent in range(-50, 4)])
"""The upper edges of the plain bins. Values outside the range fall into the first or the last."""
_RANK_BINS = 40
_RAMP_DECADES = (1, 2, 3, 4, 6, 8)
_MIN_RISE_FACTOR = 2  # below this, most isolated occurrences above the threshold would be isolated anyway
_MAX_INTERVAL_DECADES = 2
_CLEARLY_WEAK_FACTOR = 10  # times the weak E-value
_MIN_CLEARLY_WEAK_FRACTION = 0.1  # of the isolated occurrences above the threshold


@dataclass(frozen=True)
class Rise:
    """The rise of the isolated fraction at weak E-values. Intervals are 95%, from resampling families."""

    threshold: float | None
    """The E-value above which the isolated fraction rises; None unless it clearly more than doubles."""
    threshold_interval: tuple[float, float] | None
    is_cut: bool
    """Whether the rise holds almost no clearly weak hit. A cut alone isolates real hits that only just pass it."""
    baseline: float
    """The isolated fraction of the occurrences up to the threshold, or up to 1e-5 if there is none."""
    independent: float
    """The fraction of the isolated occurrences that the baseline accounts for; NaN if none is isolated."""
    independent_interval: tuple[float, float]
    uniform: float
    """The paper's estimate of that fraction: the ranked distribution's level up to the threshold, extrapolated."""
    suggested: float | None
    """The E-value above which to call hits weak; None unless the data locate the rise within a factor of 100."""


def find_decades(evalues: Float64Array) -> IndexArray:
    """Return indices into `DECADES`. A bin includes its upper edge, as a threshold does."""
    return np.searchsorted(DECADES[:-1], evalues)


def count_by_decade(
    sorted_evalues: Float64Array, evalues: Float64Array, subsets: Mapping[str, BoolArray]
) -> pd.DataFrame:
    """Count the assignments (`sorted_evalues`) and each subset of occurrences by decade of E-value."""
    decade, is_known = find_decades(evalues), ~np.isnan(evalues)
    at_or_below = np.searchsorted(sorted_evalues, DECADES[:-1], side="right")
    counts = {name: np.bincount(decade[mask & is_known], minlength=len(DECADES)) for name, mask in subsets.items()}
    table = pd.DataFrame(
        {"evalue": DECADES, "assignments": np.diff(at_or_below, prepend=0, append=len(sorted_evalues)), **counts}
    )
    return table.head(int(np.searchsorted(DECADES[:-1], sorted_evalues[-1])) + 1 if len(sorted_evalues) else 0)


def count_by_rank(
    sorted_evalues: Float64Array, evalues: Float64Array, subsets: Mapping[str, BoolArray]
) -> pd.DataFrame:
    """Count each subset of occurrences in bins with equal numbers of assignments (`sorted_evalues`).

    Tied E-values are distributed evenly over their ranks, so that E = 0 causes no spurious peak.
    """
    if not len(sorted_evalues):
        return pd.DataFrame(columns=["rank", "evalue", *subsets], dtype=np.float64)
    ranks = np.arange(1, _RANK_BINS + 1) / _RANK_BINS
    cumulative_counts = np.arange(1, _RANK_BINS + 1) * len(sorted_evalues) / _RANK_BINS
    edges = sorted_evalues[np.ceil(cumulative_counts).astype(np.intp) - 1]
    first, after = np.searchsorted(sorted_evalues, edges), np.searchsorted(sorted_evalues, edges, side="right")
    tie_fraction = (cumulative_counts - first) / (after - first)

    # Odd slots are the distinct edges, and even slots the gaps between them. NaN sorts after all of them.
    distinct = np.unique(edges)
    slot = np.searchsorted(distinct, evalues)
    slot = 2 * slot + (distinct.take(slot, mode="clip") == evalues)
    edge_slots = 2 * np.searchsorted(distinct, edges) + 1

    def count_subset(mask: BoolArray) -> Float64Array:
        counts = np.bincount(slot[mask], minlength=2 * len(distinct))
        cumulative: Float64Array = counts.cumsum()[edge_slots - 1] + tie_fraction * counts[edge_slots]
        return np.diff(cumulative, prepend=0).round(2)

    return pd.DataFrame(
        {"rank": ranks, "evalue": edges, **{name: count_subset(mask) for name, mask in subsets.items()}}
    )


def find_rise(
    sorted_evalues: Float64Array,
    evalues: Float64Array,
    is_isolated: BoolArray,
    weak_evalue: float,
    bootstrap: FamilyBootstrap,
) -> Rise | None:
    """Return None if no occurrence is confident. `sorted_evalues` are those of all assignments."""
    if not (evalues <= TREE_MAX_EVALUE).any():
        return None
    counts, sampled = bootstrap.count_categories(
        ~np.isnan(evalues), 2 * find_decades(evalues) + ~is_isolated, 2 * len(DECADES)
    )
    # Shape (1 + sample_count, decade_count, 2): the data, then the samples; isolated, then other occurrences.
    tables = np.vstack([counts, sampled], dtype=np.float64).reshape(-1, len(DECADES), 2)
    isolated_counts, totals = tables[..., 0], tables.sum(axis=2)
    last_flats = fit_ramp_starts(isolated_counts, totals)
    has_rise = _is_rise_significant(tables, last_flats[0])
    flat = slice(1 + (last_flats[0] if has_rise else np.searchsorted(DECADES, TREE_MAX_EVALUE)))

    baseline = divide_quietly(isolated_counts[:, flat].sum(axis=1), totals[:, flat].sum(axis=1))
    independent = np.minimum(divide_quietly(baseline * totals.sum(axis=1), isolated_counts.sum(axis=1)), 1)
    flat_ranks = np.searchsorted(sorted_evalues, DECADES[flat][-1], side="right") / len(sorted_evalues)
    clearly_weak = np.count_nonzero(is_isolated & (evalues > _CLEARLY_WEAK_FACTOR * weak_evalue))
    threshold, interval = float(DECADES[last_flats[0]]), compute_interval(DECADES[last_flats[1:]])
    is_cut = bool(has_rise and clearly_weak < _MIN_CLEARLY_WEAK_FRACTION * isolated_counts[0, flat.stop :].sum())
    is_determined = has_rise and not is_cut and round(np.log10(interval[1] / interval[0])) <= _MAX_INTERVAL_DECADES
    # False positives begin before they are numerous enough to show as a rise, so a higher threshold is never suggested.
    suggested = threshold if interval[1] < weak_evalue else weak_evalue
    return Rise(
        suggested=suggested if is_determined else None,
        threshold=threshold if has_rise else None,
        threshold_interval=interval if has_rise else None,
        is_cut=is_cut,
        baseline=float(baseline[0]),
        independent=float(independent[0]),
        independent_interval=compute_interval(independent[1:]),
        uniform=float(
            np.minimum(divide_quietly(isolated_counts[0, flat].sum() / flat_ranks, isolated_counts[0].sum()), 1)
        ),
    )


def fit_ramp_starts(isolated_counts: Float64Array, totals: Float64Array) -> IndexArray:
    """Fit a constant, a linear ramp and a plateau to each row; return the last decade before the ramp.

    The fit maximises a Poisson likelihood. Each candidate matches the observed totals before and after its start.
    """
    decades = isolated_counts.shape[1]
    before = isolated_counts.cumsum(axis=1)
    level = before / np.maximum(totals.cumsum(axis=1), 1)
    excess = isolated_counts.sum(axis=1, keepdims=True) - level * totals.sum(axis=1, keepdims=True)
    isolated_counts, totals = (
        np.pad(counts, ((0, 0), (0, max(_RAMP_DECADES)))) for counts in (isolated_counts, totals)
    )
    isolated_tails, total_tails = (counts[:, ::-1].cumsum(axis=1)[:, ::-1] for counts in (isolated_counts, totals))

    best = np.full(level.shape, -np.inf)
    for width in _RAMP_DECADES:
        # The last step of the ramp includes all weaker decades.
        steps = [(step, isolated_counts, totals) for step in range(1, width)] + [(width, isolated_tails, total_tails)]
        slope = excess / np.maximum(sum(step * total[:, step : step + decades] for step, _, total in steps), 1)
        ramp_likelihood = sum(xlogy(count[:, step : step + decades], level + step * slope) for step, count, _ in steps)
        best = np.fmax(best, ramp_likelihood)
    has_both_sides = (totals[:, :decades] > 0) & (total_tails[:, 1 : decades + 1] > 0)
    likelihood = np.where(has_both_sides & (excess > 0), xlogy(before, level) + best, -np.inf)
    return np.asarray(decades - 1 - likelihood[:, ::-1].argmax(axis=1))


def _is_rise_significant(tables: Float64Array, last_flat: int) -> bool:
    above, below = tables[:, last_flat + 1 :].sum(axis=1), tables[:, : last_flat + 1].sum(axis=1)
    factor = divide_quietly(above[:, 0] * below.sum(axis=1), below[:, 0] * above.sum(axis=1))
    # The threshold was chosen among the decades, so its test is corrected for their number.
    p_value = compute_exact_p_value(np.array([[above[0], below[0]]], np.int64)) * np.count_nonzero(
        tables[0].sum(axis=1)
    )
    return bool(p_value < defaults.AUDIT_SIGNIFICANCE and compute_interval(factor[1:])[0] > _MIN_RISE_FACTOR)
