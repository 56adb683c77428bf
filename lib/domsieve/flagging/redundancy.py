"""Clusters of near-identical genomes, which count as one genome in the evidence."""

import numpy as np
import pandas as pd

from domsieve.core.assignments import Occurrences
from domsieve.flagging.confidence import compute_strengths
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

_MIN_SIMILARITY = 0.9  # Dice; about that of E. coli and Salmonella
_MIN_INFORMATIVE_COUNT = 50  # with fewer families, unrelated genomes are that similar by chance
_MIN_POSITION_SIMILARITY = 0.5
_BLOCK_SIZE = 256
_STRONG = 5
_SAMPLED_FAMILY_COUNT = 1024
_POSITION_HASH_SIZE = 509  # a prime, because the low bits of the hashes are correlated


def cluster_genomes(occurrences: Occurrences) -> IndexArray:
    """Return each genome's representative, from its strong and weak occurrences of evenly spaced families."""
    hits = occurrences.assignments
    step = max(-(-len(hits.families) // _SAMPLED_FAMILY_COUNT), 1)
    is_sampled = occurrences.family % step == 0
    strengths = compute_strengths(occurrences.evalue[is_sampled], hits.weak_evalue)
    genome, column = occurrences.genome[is_sampled], occurrences.family[is_sampled] // step
    content = np.zeros((len(hits.genomes), 2 * (len(hits.families) // step + 1)), bool)
    content[genome, 2 * column + (strengths < _STRONG)] = True

    # Without positions, the rounded strength is hashed instead.
    is_sparse = np.count_nonzero(content, axis=1) < _MIN_INFORMATIVE_COUNT
    rows = np.flatnonzero((is_sampled & is_sparse[occurrences.genome])[occurrences.occurrence_index])
    keys = pd.DataFrame({name: hits.get_column(name)[rows] for name in ("family", "start", "end")})
    strength = compute_strengths(hits.get_column("evalue")[rows], hits.weak_evalue).round()
    hashes = pd.util.hash_pandas_object(keys.assign(end=keys["end"].fillna(pd.Series(strength))), index=False)
    positions = np.zeros((len(hits.genomes), _POSITION_HASH_SIZE), bool)
    positions[hits.get_column("genome")[rows], hashes.to_numpy() % _POSITION_HASH_SIZE] = True
    return dereplicate_genomes(content, positions)


def dereplicate_genomes(content: BoolArray, positions: BoolArray) -> IndexArray:
    """Cluster rows greedily, from the fullest, and return the representative of each.

    Only representatives recruit, so a chain of small differences does not make one cluster. A row with little `content`
    must also share half of its `positions`.

    >>> content = np.array([[1, 0], [0, 1], [1, 0], [1, 0]], bool)
    >>> dereplicate_genomes(content, np.eye(2, dtype=bool)[[0, 0, 0, 1]])
    array([0, 1, 0, 3])
    """
    sizes = np.count_nonzero(content, axis=1)
    order = np.argsort(-sizes, kind="stable")
    sorted_content, sorted_positions = content[order].astype(np.float32), positions[order].astype(np.float32)
    representative, is_representative = np.arange(len(content)), np.ones(len(content), bool)
    for first in range(0, len(content), _BLOCK_SIZE):
        rows, earlier = slice(first, first + _BLOCK_SIZE), slice(first + _BLOCK_SIZE)
        similarity = np.tril(_compute_dice(sorted_content[rows], sorted_content[earlier]), first - 1)
        if (is_sparse := sizes[order[rows], None] < _MIN_INFORMATIVE_COUNT).any():
            position_similarity = _compute_dice(sorted_positions[rows], sorted_positions[earlier])
            similarity *= ~is_sparse | (position_similarity >= _MIN_POSITION_SIMILARITY)
        for row in np.flatnonzero(similarity.max(axis=1) >= _MIN_SIMILARITY):
            candidates = similarity[row] * is_representative[earlier]
            if candidates.max() >= _MIN_SIMILARITY:
                representative[order[first + row]], is_representative[first + row] = order[candidates.argmax()], False
    return representative


def _compute_dice(left: Float32Array, right: Float32Array) -> Float64Array:
    left_sizes, right_sizes = (np.maximum(rows.sum(axis=1), 1, dtype=np.float64) for rows in (left, right))
    return np.asarray(2 * (left @ right.T) / (left_sizes[:, None] + right_sizes))
