"""Estimating the score tables of the published methods from counts."""

import numpy as np

from domsieve.core.residues import BURIAL_EDGES, ENVIRONMENTS, UNKNOWN_RESIDUE
from domsieve.folds.calibration import ScoreTables
from domsieve.folds.methods import encode_six_states
from domsieve.sequence.encoding import encode_residues
from domsieve.util.typing import Float32Array, Float64Array
from scripts.training.fold_gold import GoldStandard

_MAX_IDENTITY = 0.6
_PRIOR_COUNTS = 20
_BOND_PATTERNS = 8


def learn_tables(gold: GoldStandard) -> ScoreTables:
    return ScoreTables(_estimate_solvation(gold), _estimate_substitutions(gold), _estimate_state_scores(gold))


def _estimate_solvation(gold: GoldStandard) -> Float32Array:
    library = gold.library
    rows = gold.is_training[library.template_index] & library.observed.reliable
    return _compute_log_odds(
        np.eye(len(BURIAL_EDGES) + 1)[library.observed.burial[rows]].T @ library.profile.frequencies[rows]
    )


def _estimate_substitutions(gold: GoldStandard) -> Float32Array:
    """Count substitutions in HOMSTRAD's alignments, smoothing rare environments towards coarser ones."""
    library = gold.library
    tally = np.zeros((ENVIRONMENTS, UNKNOWN_RESIDUE + 1, UNKNOWN_RESIDUE + 1))
    for protein in np.flatnonzero(gold.is_training).tolist():
        distant = [relative for relative in gold.relatives[protein] if relative.identity < _MAX_IDENTITY]
        for sequence, pairs, _ in distant:
            rows = library.offsets[protein] + pairs[:, 1]
            cells = library.observed.environments[rows], library.profile.residues[rows]
            np.add.at(tally, (*cells, encode_residues(sequence)[pairs[:, 0]]), len(distant) ** -0.5)
    counts = tally[:, :-1, :-1].reshape(-1, _BOND_PATTERNS, UNKNOWN_RESIDUE, UNKNOWN_RESIDUE)
    background = probabilities = counts.sum(axis=(0, 1, 2)) / counts.sum()
    for pooled in (counts.sum(axis=(0, 1)), counts.sum(axis=1, keepdims=True), counts):
        probabilities = (pooled + _PRIOR_COUNTS * probabilities) / (pooled.sum(axis=-1, keepdims=True) + _PRIOR_COUNTS)
    return np.asarray(np.log(probabilities / background).reshape(ENVIRONMENTS, UNKNOWN_RESIDUE, -1), np.float32)


def _estimate_state_scores(gold: GoldStandard) -> Float32Array:
    """Count pairs of predicted states in the superposed members of each superfamily."""
    library, states = gold.library, encode_six_states(gold.library.predicted)
    first, second = library.equivalences.first, library.equivalences.second
    is_training = gold.is_training[library.template_index[first]] & gold.is_training[library.template_index[second]]
    counts = states[first[is_training]].T @ states[second[is_training]]
    return _compute_log_odds(counts + counts.T + 1.0)


def _compute_log_odds(counts: Float64Array) -> Float32Array:
    return np.asarray(np.log(counts * counts.sum() / np.outer(counts.sum(axis=1), counts.sum(axis=0))), np.float32)
