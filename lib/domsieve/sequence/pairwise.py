"""Scores of global alignments under BLOSUM62 with gap costs 11 and 1."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from domsieve.sequence.encoding import encode_residues
from domsieve.sequence.substitution import BLAST_LETTERS, load_blosum62
from domsieve.util.arrays import find_run_starts
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import Float64Array, Int32Array, UInt8Array

_GAP_OPEN = 11
_SHIFTED_SCORES = load_blosum62(BLAST_LETTERS).astype(np.int32) + 2
"""Adding 1 per residue of either sequence makes the gap extension cost 0."""
_LANES = 32
_BATCH_CELLS = 2 * 10**8


def compute_global_scores(sequences: Sequence[str], a: Int32Array, b: Int32Array) -> Float64Array:
    """Return the Needleman-Wunsch score of each pair (`a`, `b`) per residue of the longer sequence, clipped at 0.

    >>> compute_global_scores(["WWWW", "WWW"], np.array([0]), np.array([1])).tolist()
    [5.25]
    """
    codes = [encode_residues(sequence, BLAST_LETTERS) for sequence in sequences]
    lengths = np.array([len(sequence) for sequence in sequences])
    batches = np.split(np.column_stack([a, b]), find_run_starts(np.cumsum(lengths[a] * lengths[b]) // _BATCH_CELLS)[1:])

    def align_batch(pairs: Int32Array) -> list[int]:
        return [_compute_score(codes[query], codes[target]) for query, target in pairs.tolist()]

    scores = np.concatenate(list(track_progress(map_in_threads(align_batch, batches), "Aligning pairs", len(batches))))
    return np.asarray(scores.clip(min=0) / np.maximum(lengths[a], lengths[b]))


def _compute_score(query: UInt8Array, target: UInt8Array) -> int:
    # Striped layout (Farrar 2007): each SIMD lane holds a contiguous segment of `target`.
    striped = np.resize(target, (_LANES, -(-len(target) // _LANES))).T
    last_row = _compute_last_row(query, _SHIFTED_SCORES.take(striped, axis=1)).T.ravel()
    return int(last_row[len(target) - 1]) - len(query) - len(target)


@njit(cache=True, nogil=True)
def _compute_last_row(codes: UInt8Array, profile: Int32Array) -> Int32Array:
    """Run Gotoh's recurrence. Gap extension costs 0, so horizontal gaps reduce to a running maximum."""
    stripes = profile.shape[1]
    # A row's scores, and their running maximum in each lane. Stripe 0 holds the cell before the lane's first.
    best, running_max = np.empty((stripes + 1, _LANES), np.int32), np.empty((stripes + 1, _LANES), np.int32)
    # Best scores of alignments that end in a vertical gap, and of those that do not end in a horizontal gap.
    vertical_gap, no_horizontal_gap = np.empty((stripes, _LANES), np.int32), np.empty((stripes, _LANES), np.int32)
    lane_carry = np.empty(_LANES, np.int32)  # the running maximum of all earlier lanes
    best[:] = running_max[:] = lane_carry[:] = -_GAP_OPEN
    vertical_gap[:] = -2 * _GAP_OPEN
    best[0, 0] = 0
    for code in codes:
        scores = profile[code]
        for stripe in range(stripes):
            for lane in range(_LANES):
                vertical_gap[stripe, lane] = max(
                    vertical_gap[stripe, lane], np.int32(best[stripe + 1, lane] - _GAP_OPEN)
                )
                no_horizontal_gap[stripe, lane] = max(
                    np.int32(best[stripe, lane] + scores[stripe, lane]), vertical_gap[stripe, lane]
                )
                running_max[stripe + 1, lane] = max(running_max[stripe, lane], no_horizontal_gap[stripe, lane])
        for lane in range(1, _LANES):
            lane_carry[lane] = max(lane_carry[lane - 1], running_max[stripes, lane - 1])
        for stripe in range(stripes):
            for lane in range(_LANES):
                horizontal_gap = np.int32(max(running_max[stripe + 1, lane], lane_carry[lane]) - _GAP_OPEN)
                best[stripe + 1, lane] = max(no_horizontal_gap[stripe, lane], horizontal_gap)
        best[0, 0] = -_GAP_OPEN
        for lane in range(1, _LANES):
            best[0, lane] = best[stripes, lane - 1]
    return best[1:]
