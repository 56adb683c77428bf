"""Derivatives of the aligner's local forward score.

They need exact sums, so the recurrence runs on odds in double precision, which is also faster for a single pair. It
overflows above a score of 700, which is why the search uses logarithms.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from domsieve.sequence.profile_aligner import AlignerInput
from domsieve.util.typing import Float32Array, Float64Array


class Derivatives(NamedTuple):
    score: float
    matches: Float32Array
    """The derivative by each pair's score, which equals its match probability."""
    query_costs: Float64Array
    """Shape (residues, 2): the derivatives by flank cost and skip cost."""
    template_costs: Float64Array


def compute_derivatives(scores: Float32Array, query: AlignerInput, template: AlignerInput) -> Derivatives:
    costs = (np.exp(-cost, dtype=np.float64) for cost in (*query[1:], *template[1:]))
    return Derivatives(*_run_forward_backward(np.exp(scores), *costs))


@njit(cache=True, fastmath={"contract", "reassoc", "arcp"})
def _run_forward(
    odds: Float32Array,
    query_flank: Float64Array,
    query_skip: Float64Array,
    template_flank: Float64Array,
    template_skip: Float64Array,
) -> tuple[Float64Array, Float64Array]:
    """Return the match and gap odds matrices, with a leading row and column of zeros."""
    rows, columns = odds.shape
    matched, in_gap = np.zeros((rows + 1, columns + 1)), np.zeros((rows + 1, columns + 1))
    down = np.zeros(columns)
    for i in range(rows):
        across = 0.0
        for j in range(columns):
            flank_cost = query_flank[i] * template_flank[j]
            matched[i + 1, j + 1] = cell_odds = odds[i, j] * (1 + matched[i, j] + in_gap[i, j] * flank_cost)
            skipping_query, skipping_template = down[j] * query_skip[i], across * template_skip[j]
            in_gap[i + 1, j + 1] = skipping_query + skipping_template
            down[j] = cell_odds * flank_cost + skipping_query
            across = down[j] + skipping_template
    return matched, in_gap


@njit(cache=True, fastmath={"contract", "reassoc", "arcp"})
def _run_forward_backward(
    odds: Float32Array,
    query_flank: Float64Array,
    query_skip: Float64Array,
    template_flank: Float64Array,
    template_skip: Float64Array,
) -> tuple[float, Float32Array, Float64Array, Float64Array]:
    rows, columns = odds.shape
    before, gap_before = _run_forward(odds, query_flank, query_skip, template_flank, template_skip)
    after, gap_after = _run_forward(
        odds[::-1, ::-1].copy(),
        query_flank[::-1].copy(),
        query_skip[::-1].copy(),
        template_flank[::-1].copy(),
        template_skip[::-1].copy(),
    )
    total = before.sum()
    inverse_total = 1 / total
    matches = np.empty_like(odds)
    # For each residue: how often it borders a gap, starts the alignment, ends it, and is aligned.
    query_counts, template_counts = np.zeros((4, rows)), np.zeros((4, columns))
    for i in range(rows):
        borders = starts = ends = aligned = 0.0
        for j in range(columns):
            end, start = before[i + 1, j + 1] * inverse_total, after[rows - i, columns - j] * inverse_total
            gaps = gap_before[i, j] * start + gap_after[rows - i - 1, columns - j - 1] * end
            border = gaps * query_flank[i] * template_flank[j]
            matches[i, j] = match = end * after[rows - i, columns - j] / odds[i, j] + 1e-12  # no slow subnormals
            borders, starts, ends, aligned = borders + border, starts + start, ends + end, aligned + match
            template_counts[0, j] += border
            template_counts[1, j] += start
            template_counts[2, j] += end
            template_counts[3, j] += match
        query_counts[0, i], query_counts[1, i], query_counts[2, i], query_counts[3, i] = borders, starts, ends, aligned
    return np.log(total), matches, _compute_cost_gradients(query_counts), _compute_cost_gradients(template_counts)


@njit(cache=True)
def _compute_cost_gradients(counts: Float64Array) -> Float64Array:
    borders, starts, ends, aligned = counts[0], counts[1], counts[2], counts[3]
    skipped = np.cumsum(starts - ends) + ends - aligned
    return -np.stack((borders, skipped), axis=1)
