"""Profile-profile alignment with position-specific affine gap costs.

A residue pair scores the dot product of its feature vectors. A gap may skip residues of both proteins; it costs the
`flank_cost` of the four residues that border it plus the `skip_cost` of each residue in it. End gaps are free.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.sequence.profile_kernels import LANES, NEGATIVE_INFINITY, fill_matrices, score_lanes, trace_back
from domsieve.util.typing import Float32Array, Float64Array, IndexArray, Int32Array

REVERSED = slice(None, None, -1)

_RELATED_BONUS = 0.1
"""Added to each pair's score when aligning proteins assumed to be related; it lengthens remote alignments."""
_MIN_RELATIVE_PROBABILITY = 0.1
"""The minimum match probability of an aligned pair, as a fraction of the highest."""


class AlignerInput(NamedTuple):
    """One protein's features, shape (residues, features), and gap costs, shape (residues,)."""

    features: Float32Array
    flank_cost: Float32Array
    skip_cost: Float32Array

    @classmethod
    def from_blocks(cls, *features: NDArray[np.floating], flank_cost: object = 0, skip_cost: object = 0) -> Self:
        """Concatenate feature blocks column-wise. Scalar costs are broadcast."""
        matrix = np.column_stack(features).astype(np.float32, order="C")
        return cls(matrix, np.full(len(matrix), flank_cost, np.float32), np.full(len(matrix), skip_cost, np.float32))

    def select_residues(self, residues: IndexArray | slice) -> "AlignerInput":
        return AlignerInput(*(np.ascontiguousarray(values[residues]) for values in self))


class AlignerMode(NamedTuple):
    is_local: bool = True
    """Otherwise an alignment runs from the start of either protein to the end of either."""
    sums_paths: bool = False
    """Score by the logarithm of the summed odds of all alignments, rather than by the best one."""


@dataclass(frozen=True, eq=False)
class TemplateLanes:
    """Templates concatenated into `LANES` lanes of similar length for SIMD; the lane is each array's last axis."""

    inputs: AlignerInput
    template_index: Int32Array
    """The template of each cell. Padding, including one extra row, has the index `template_count`."""
    template_count: int

    @classmethod
    def from_templates(cls, templates: Sequence[AlignerInput]) -> Self:
        lengths = [len(template.skip_cost) for template in templates]
        lane_ends, placements = [(0, lane) for lane in range(LANES)], []
        for template in np.argsort(lengths, kind="stable")[::-1].tolist():
            start, lane = heapq.heapreplace(lane_ends, (lane_ends[0][0] + lengths[template], lane_ends[0][1]))
            placements.append((template, slice(start, start + lengths[template]), lane))
        max_length, _ = max(lane_ends)
        features, flank_cost, skip_cost = (
            np.zeros((max_length, *values.shape[1:], LANES), np.float32) for values in templates[0]
        )
        template_index = np.full((max_length + 1, LANES), len(templates), np.int32)
        for template, cells, lane in placements:
            features[cells, :, lane], flank_cost[cells, lane], skip_cost[cells, lane] = templates[template]
            template_index[cells, lane] = template
        return cls(AlignerInput(features, flank_cost, skip_cost), template_index, len(templates))

    def score_query(self, query: AlignerInput, mode: AlignerMode) -> Float64Array:
        """Score the query against each template, in time proportional to the product of their lengths."""
        totals = np.empty(self.template_count + 1, np.float32)
        score_lanes(*query, *self.inputs, self.template_index, *mode, totals)
        return totals[:-1].astype(float)


def align_profiles(query: AlignerInput, template: AlignerInput, mode: AlignerMode) -> IndexArray:
    """Return the aligned (query index, template index) pairs, shape (pairs, 2); there is at least one.

    With `mode.sums_paths`, this is the maximum expected accuracy alignment; otherwise the highest-scoring one.
    """
    if mode.sums_paths:
        probabilities = compute_match_probabilities(query, template, mode, _RELATED_BONUS)
        threshold = _MIN_RELATIVE_PROBABILITY * probabilities.max()
        # A small cost for each skipped residue stops a weak hit from spreading over a long query.
        query, template = (
            AlignerInput.from_blocks(protein.features, skip_cost=threshold / 4) for protein in (query, template)
        )
        return _trace_best_path(probabilities - threshold, (*query[1:], *template[1:]), is_local=True)
    return _trace_best_path(query.features @ template.features.T, (*query[1:], *template[1:]), mode.is_local)


def score_profiles(query: AlignerInput, template: AlignerInput, mode: AlignerMode) -> float:
    """Score one pair, as `TemplateLanes.score_query` scores many."""
    matched, _ = fill_matrices(query.features @ template.features.T, *query[1:], *template[1:], *mode)
    ends = _mask_invalid_ends(matched, mode.is_local)
    return _sum_log_odds(ends) if mode.sums_paths else float(ends.max())


def find_best_path(scores: Float32Array, gap_open: float) -> IndexArray:
    """Align globally through a precomputed score matrix; a gap of any length costs `gap_open`.

    >>> find_best_path(np.float32([[1, 0, 0], [0, 0, 1]]), 0.5).tolist()
    [[0, 0], [1, 2]]
    """
    query, template = (
        AlignerInput.from_blocks(np.empty((length, 0)), flank_cost=gap_open / 4) for length in scores.shape
    )
    return _trace_best_path(scores, (*query[1:], *template[1:]), is_local=False)


def compute_match_probabilities(
    query: AlignerInput, template: AlignerInput, mode: AlignerMode, bonus: float = 0
) -> Float32Array:
    """Compute each residue pair's posterior probability of being aligned, by forward-backward."""
    scores = query.features @ template.features.T + bonus
    forward, _ = fill_matrices(scores, *query[1:], *template[1:], *mode)
    backward, _ = fill_matrices(
        scores[::-1, ::-1].copy(), *query.select_residues(REVERSED)[1:], *template.select_residues(REVERSED)[1:], *mode
    )
    total = _sum_log_odds(_mask_invalid_ends(forward, mode.is_local))
    probabilities: Float32Array = np.exp(np.minimum(forward + backward[::-1, ::-1] - scores - total, 0))
    return probabilities


def _trace_best_path(
    scores: Float32Array, costs: tuple[Float32Array, Float32Array, Float32Array, Float32Array], is_local: bool
) -> IndexArray:
    matched, in_gap = fill_matrices(scores, *costs, is_local, False)
    row, column = divmod(int(_mask_invalid_ends(matched, is_local).argmax()), scores.shape[1])
    return trace_back(matched, in_gap, *costs, is_local, row, column)


def _sum_log_odds(scores: Float32Array) -> float:
    return float(scores.max() + np.log(np.exp(scores - scores.max()).sum()))


def _mask_invalid_ends(matched: Float32Array, is_local: bool) -> Float32Array:
    """Mask the cells at which an alignment cannot end: for global alignment, all but the last row and column."""
    if is_local:
        return matched
    ends = matched.copy()
    ends[:-1, :-1] = NEGATIVE_INFINITY
    return ends
