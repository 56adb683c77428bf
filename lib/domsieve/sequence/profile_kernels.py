"""Numba kernels of the profile aligner. profile_aligner.py defines the scores and gap costs."""

import numpy as np
from numba import njit

from domsieve.util.typing import Float32Array, IndexArray, Int32Array

LANES = 64
"""The number of templates scored in parallel; a compile-time constant, so that the inner loop is vectorised."""

_ZERO, _ONE, NEGATIVE_INFINITY = np.float32(0), np.float32(1), np.float32(-1e30)
# log(1 + exp(-d)) within 0.002, as u^8 (a + bu + cu^2 + eu^3) with u = 1 - d / 12. Unlike exp and log, it vectorises.
_INVERSE_RANGE = np.float32(1 / 12)
_A, _B, _C, _E = np.array([5.36732, -18.32683, 22.04082, -8.38653], np.float32)
_MATCHED, _IN_GAP, _LEAVING, _DOWN, _TOTAL, _STARTS, _ENDS, _FLANK, _SKIP = (row * LANES for row in range(9))


@njit(cache=True, nogil=True, fastmath=True)
def score_lanes(
    query: Float32Array,
    query_flank: Float32Array,
    query_skip: Float32Array,
    templates: Float32Array,
    template_flank: Float32Array,
    template_skip: Float32Array,
    template_index: Int32Array,
    is_local: bool,
    sums_paths: bool,
    totals: Float32Array,
) -> None:
    """Write each template's score to `totals`. The template arrays are those of `TemplateLanes`."""
    rows = len(query)
    scores = np.empty((rows, LANES), np.float32)
    column = np.empty((rows, 3 * LANES), np.float32)
    # One array with constant offsets lets the compiler see that its parts do not overlap.
    lanes = np.empty(9 * LANES, np.float32)
    for j in range(len(templates)):
        np.dot(query, templates[j], scores)
        for lane in range(LANES):
            lanes[_MATCHED + lane] = lanes[_IN_GAP + lane] = lanes[_DOWN + lane] = lanes[_TOTAL + lane] = (
                NEGATIVE_INFINITY
            )
            is_first = j == 0 or template_index[j, lane] != template_index[j - 1, lane]
            if is_first:
                totals[template_index[j, lane]] = NEGATIVE_INFINITY
                for i in range(rows):
                    column[i, _MATCHED + lane] = column[i, _IN_GAP + lane] = column[i, _LEAVING + lane] = (
                        NEGATIVE_INFINITY
                    )
            lanes[_STARTS + lane] = _ZERO if is_local or is_first else NEGATIVE_INFINITY
            lanes[_ENDS + lane] = (
                _ZERO if is_local or template_index[j, lane] != template_index[j + 1, lane] else NEGATIVE_INFINITY
            )
            lanes[_FLANK + lane], lanes[_SKIP + lane] = template_flank[j, lane], template_skip[j, lane]
        for i in range(rows):
            start = _ZERO if i == 0 else NEGATIVE_INFINITY
            end = _ZERO if i == rows - 1 else NEGATIVE_INFINITY
            flank, skip, left, row = query_flank[i], query_skip[i], column[i], scores[i]
            for lane in range(LANES):
                matched, in_gap, down, leaving = _update_cell(
                    row[lane],
                    flank + lanes[_FLANK + lane],
                    max(start, lanes[_STARTS + lane]),
                    lanes[_MATCHED + lane],
                    lanes[_IN_GAP + lane],
                    lanes[_DOWN + lane] - skip,
                    left[_LEAVING + lane] - lanes[_SKIP + lane],
                    sums_paths,
                )
                lanes[_MATCHED + lane], lanes[_IN_GAP + lane] = left[_MATCHED + lane], left[_IN_GAP + lane]
                left[_MATCHED + lane], left[_IN_GAP + lane], left[_LEAVING + lane] = matched, in_gap, leaving
                lanes[_DOWN + lane] = down
                ending = matched + max(end, lanes[_ENDS + lane])
                lanes[_TOTAL + lane] = _combine_scores(lanes[_TOTAL + lane], ending, sums_paths)
        for lane in range(LANES):
            totals[template_index[j, lane]] = _combine_scores(
                totals[template_index[j, lane]], lanes[_TOTAL + lane], sums_paths
            )


@njit(cache=True, nogil=True, fastmath=True)
def fill_matrices(
    scores: Float32Array,
    query_flank: Float32Array,
    query_skip: Float32Array,
    template_flank: Float32Array,
    template_skip: Float32Array,
    is_local: bool,
    sums_paths: bool,
) -> tuple[Float32Array, Float32Array]:
    """Return the match and gap matrices of the dynamic programme for one template."""
    rows, columns = scores.shape
    matched, in_gap = np.empty_like(scores), np.empty_like(scores)
    down = np.full(columns, NEGATIVE_INFINITY)
    for i in range(rows):
        leaving = NEGATIVE_INFINITY
        for j in range(columns):
            is_inner = i > 0 and j > 0
            matched[i, j], in_gap[i, j], down[j], leaving = _update_cell(
                scores[i, j],
                query_flank[i] + template_flank[j],
                NEGATIVE_INFINITY if is_inner and not is_local else _ZERO,
                matched[i - 1, j - 1] if is_inner else NEGATIVE_INFINITY,
                in_gap[i - 1, j - 1] if is_inner else NEGATIVE_INFINITY,
                down[j] - query_skip[i],
                leaving - template_skip[j],
                sums_paths,
            )
    return matched, in_gap


@njit(cache=True, nogil=True)
def trace_back(
    matched: Float32Array,
    in_gap: Float32Array,
    query_flank: Float32Array,
    query_skip: Float32Array,
    template_flank: Float32Array,
    template_skip: Float32Array,
    is_local: bool,
    i: int,
    j: int,
) -> IndexArray:
    """Trace back the best path that ends with query residue `i` aligned to template residue `j`."""
    pairs = np.empty((min(i, j) + 1, 2), np.intp)
    first = len(pairs)
    while True:
        first -= 1
        pairs[first, 0], pairs[first, 1] = i, j
        if i == 0 or j == 0:
            return pairs[first:]
        diagonal, gapped = matched[i - 1, j - 1], in_gap[i - 1, j - 1] - query_flank[i] - template_flank[j]
        if is_local and max(diagonal, gapped) <= 0:
            return pairs[first:]
        i, j = i - 1, j - 1
        is_gap = gapped > diagonal
        while is_gap:
            best, step = -np.inf, (i, j, False)
            for row, column, skip in ((i - 1, j, query_skip[i]), (i, j - 1, template_skip[j])):
                if row >= 0 and column >= 0:
                    opened = matched[row, column] - query_flank[row] - template_flank[column]
                    if max(opened, in_gap[row, column]) - skip > best:
                        best, step = (
                            max(opened, in_gap[row, column]) - skip,
                            (row, column, in_gap[row, column] > opened),
                        )
            i, j, is_gap = step


@njit(inline="always", fastmath=True)
def _combine_scores(a: np.float32, b: np.float32, sums_paths: bool) -> np.float32:
    """Return max(a, b), or with `sums_paths` an approximation of log(exp(a) + exp(b))."""
    best = max(a, b)
    if sums_paths:
        u = max(_ONE - abs(a - b) * _INVERSE_RANGE, _ZERO)
        u2 = u * u
        u4 = u2 * u2
        best += u4 * u4 * (_A + _B * u + u2 * (_C + _E * u))
    return best


@njit(inline="always", fastmath=True)
def _update_cell(
    score: np.float32,
    flank: np.float32,
    start: np.float32,
    matched_before: np.float32,
    in_gap_before: np.float32,
    skipping_query: np.float32,
    skipping_template: np.float32,
    sums_paths: bool,
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Apply the recurrence to one cell. A gap skips query residues first, so that each alignment has exactly one path.

    Returns the scores of the paths that align this pair, that are in a gap here, that may skip the next query residue,
    and that may skip the next template residue.
    """
    matched = score + _combine_scores(
        _combine_scores(in_gap_before - flank, start, sums_paths), matched_before, sums_paths
    )
    down = _combine_scores(matched - flank, skipping_query, sums_paths)
    in_gap = _combine_scores(skipping_query, skipping_template, sums_paths)
    return matched, in_gap, down, _combine_scores(down, skipping_template, sums_paths)
