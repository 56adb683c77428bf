"""Evolutionary distances between aligned sequences, robust to fragments."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from domsieve.core.alignment import LETTERS, STANDARD_LETTERS, Alphabet, encode_letters
from domsieve.sequence.substitution import load_blosum62
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, UInt8Array

_MIN_SHARED_COLUMNS = 20
_GAMMA_SHAPE = 4.0
_MAX_DECAY = 0.95
_BLOCK_CELLS = 2**18
# Integer sums are exact in any order, so matrix products do not depend on the number of threads.
_FIXED_POINT_SCALE = 1024


@dataclass(frozen=True, eq=False)
class Distances:
    matrix: Float64Array
    """Approximate substitutions per site of average rate; shape (sequences, sequences)."""
    residues: Float64Array
    """Each sequence's number of residues in columns shared with another sequence."""


@dataclass(frozen=True, eq=False)
class _ScoringScheme:
    scores: Float32Array
    """Between `LETTERS`; 0 for a gap or an unknown residue."""
    standard: list[int]
    random_score: float
    scale: float
    """Substitutions per unit of score decay, at short distances."""


def compute_corrected_distances(codes: UInt8Array, alphabet: Alphabet) -> Distances:
    """Estimate pairwise distances from an alignment's `codes`, of shape (columns, sequences).

    Each pair is scored on the columns where both sequences have a residue. The decay of that score, from identical
    towards random sequences, is corrected for multiple substitutions and for the rate of those columns.
    """
    scoring = _get_scoring_scheme(alphabet)
    is_known = scoring.scores.diagonal()[codes] > 0
    is_compared = is_known.sum(axis=1) > 1
    codes, known = codes[is_compared], is_known[is_compared].astype(np.float64)
    shared_counts = known.T @ known
    self_scores = scoring.scores.diagonal()[codes].astype(np.float64)
    score_deficits, distances, column_scores = _compute_score_decay(
        codes, self_scores.T @ known, shared_counts, scoring
    )
    if not known.all():
        score_deficits /= np.maximum(shared_counts, 1)
        distances /= _estimate_column_rates(
            known, self_scores.sum(axis=1) * known.sum(axis=1) - column_scores, score_deficits
        )

    residue_counts = shared_counts.diagonal()
    min_shared = np.clip(residue_counts / 2, 1, _MIN_SHARED_COLUMNS)
    return Distances(
        impute_distances(distances, shared_counts >= np.minimum.outer(min_shared, min_shared)),
        np.maximum(residue_counts, 1),
    )


def impute_distances(distances: Float64Array, is_measured: BoolArray) -> Float64Array:
    """Set each unmeasured d(i, j) to the minimum over k of max(d(i, k), d(k, j)), in place."""
    np.fill_diagonal(is_measured, True)
    if is_measured.all():
        return distances
    measured = np.where(is_measured, distances, np.inf)
    max_distance = distances[is_measured].max()
    for row in np.flatnonzero(~is_measured.all(axis=1)):
        is_missing = ~is_measured[row]
        distances[row, is_missing] = np.maximum(measured[is_missing], measured[row]).min(axis=1, initial=max_distance)
    return distances


def _compute_score_decay(
    codes: UInt8Array, self_scores: Float64Array, shared_counts: Float64Array, scoring: _ScoringScheme
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Return each pair's deficit against its self-score, each pair's distance, and each column's score.

    `self_scores[i, j]` is sequence i's score against itself on the columns that it shares with j. It is overwritten.
    """
    self_scores += self_scores.T
    self_scores /= 2
    score_deficits, column_scores = _compute_scores(codes, scoring)
    np.subtract(
        self_scores, score_deficits, out=score_deficits
    )  # in place, since a large family's matrices take gigabytes each
    self_scores -= scoring.random_score * shared_counts
    decay = np.divide(score_deficits, self_scores.clip(1, out=self_scores), out=self_scores).clip(
        max=_MAX_DECAY, out=self_scores
    )
    return score_deficits, scoring.scale * _GAMMA_SHAPE * ((1 - decay) ** (-1 / _GAMMA_SHAPE) - 1), column_scores


@cache
def _get_scoring_scheme(alphabet: Alphabet) -> _ScoringScheme:
    letters = STANDARD_LETTERS[alphabet]
    scores, standard = np.zeros((len(LETTERS), len(LETTERS)), np.float32), encode_letters(letters)
    if alphabet != "protein":
        scores[standard, standard] = 1
        return _ScoringScheme(scores, standard, random_score=0.25, scale=0.75)
    scores[np.ix_(standard, standard)] = load_blosum62()
    return _ScoringScheme(scores, standard, random_score=-1.0, scale=1.2)


def _compute_scores(codes: UInt8Array, scoring: _ScoringScheme) -> tuple[Float64Array, Float64Array]:
    """Return the score of each pair of sequences, and of each column summed over all ordered pairs."""
    width, depth = codes.shape
    standard_scores = scoring.scores[:, scoring.standard]
    is_letter = np.eye(len(LETTERS), dtype=np.float32)[:, scoring.standard]
    pair_scores, column_scores = np.zeros((depth, depth)), np.zeros(width)
    step = max(_BLOCK_CELLS // depth, 1)
    for start in range(0, width, step):
        block = codes[start : start + step].T
        letters, profiles = is_letter.take(block, axis=0), standard_scores.take(block, axis=0)
        pair_scores += letters.reshape(depth, -1) @ profiles.reshape(depth, -1).T
        column_scores[start : start + step] = (letters.sum(axis=0).astype(np.float64) * profiles.sum(axis=0)).sum(
            axis=1
        )
    return pair_scores, column_scores


def _estimate_column_rates(
    known: Float64Array, column_deficits: Float64Array, pair_deficits: Float64Array
) -> Float64Array:
    """Estimate the relative rate of each pair's shared columns, as observed over expected score deficit.

    Without this correction, a fragment of a conserved region would appear close to every sequence.
    """
    expected = ((known @ np.rint(_FIXED_POINT_SCALE * pair_deficits)) * known).sum(axis=1)
    prior = max(_MIN_SHARED_COLUMNS * expected.mean() / 4, 1.0)
    rates: Float64Array = (known.T * _FIXED_POINT_SCALE * column_deficits) @ known + prior
    rates /= (known.T * expected) @ known + prior
    return rates
