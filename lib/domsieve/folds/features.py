"""Residue features for fold recognition: scoring matrices, and the network of the `combined` method."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domsieve.core.residues import (
    BACKBONE_SHAPES,
    BURIAL_EDGES,
    CONTACT_SHAPES,
    DSSP_STATES,
    ObservedStates,
    PredictedStates,
    SequenceProfile,
)
from domsieve.sequence.profile_aligner import AlignerInput
from domsieve.sequence.profiles import get_background, load_substitution_probabilities
from domsieve.util.typing import Float32Array

_PSEUDOCOUNTS = 2.0
BACKGROUND = get_background("protein").astype(np.float32)

INPUT_WIDTHS = {
    "profile": 23,
    "gaps": 3,
    "predicted secondary structure": 3,
    "predicted burial": len(BURIAL_EDGES) + 1,
    "predicted shapes": BACKBONE_SHAPES + CONTACT_SHAPES,
    "observed secondary structure": len(DSSP_STATES),
    "observed burial": len(BURIAL_EDGES) + 1,
    "observed shapes": BACKBONE_SHAPES + CONTACT_SHAPES,
}
"""The network's input groups, and the number of columns in each."""


class ScoringNetwork(NamedTuple):
    """Maps each residue to aligner features and gap costs. Field names are the keys of the parameters file."""

    hidden: Float32Array
    """Shape (inputs, hidden units); used for both queries and templates."""
    query: Float32Array
    """Shape (inputs + hidden units, features + 2). The last two outputs are the gap costs before softplus."""
    template: Float32Array

    def compute_activations(self, inputs: Float32Array) -> Float32Array:
        return np.hstack([inputs, np.maximum(inputs @ self.hidden, 0)])


def add_pseudocounts(frequencies: Float32Array, depth: Float32Array) -> Float32Array:
    """Mix in BLOSUM62 pseudocounts, with weight 1 for a single sequence and less as `depth` grows."""
    weight = (_PSEUDOCOUNTS / (_PSEUDOCOUNTS + depth - 1))[:, None]
    unknown = 1 - frequencies.sum(axis=1, keepdims=True)
    mixed = (
        (1 - weight) * frequencies + weight * (frequencies @ load_substitution_probabilities()) + unknown * BACKGROUND
    )
    return np.asarray(mixed, np.float32)


def compute_log_odds(frequencies: Float32Array, depth: Float32Array) -> Float32Array:
    """Compute a position-specific scoring matrix, in nats."""
    return np.asarray(np.log(add_pseudocounts(frequencies, depth) / BACKGROUND), np.float32)


def to_aligner_input(outputs: Float32Array) -> AlignerInput:
    """Split network outputs into features and positive gap costs."""
    flank_cost, skip_cost = np.logaddexp(0, outputs[:, -2:]).T
    return AlignerInput.from_blocks(outputs[:, :-2], flank_cost=flank_cost, skip_cost=skip_cost)


def build_network_inputs(
    profile: SequenceProfile, predicted: PredictedStates, observed: ObservedStates | None = None
) -> Float32Array:
    """Build the input matrix, with the columns of `INPUT_WIDTHS`. Missing or unreliable observations are 0."""
    frequencies = add_pseudocounts(profile.frequencies, profile.depth)
    blocks: list[NDArray[np.floating]] = [
        4 * (np.sqrt(frequencies) - np.sqrt(BACKGROUND)),
        np.vecdot(frequencies, np.log(frequencies)) - BACKGROUND @ np.log(BACKGROUND),
        np.log(profile.depth) - 1.5,
        np.ones(len(profile), np.float32),
        *(2 * np.sqrt(fractions) for fractions in (profile.gaps, profile.deletions, profile.insertions)),
        *(_centre_rows(np.sqrt(states)) for states in (predicted.secondary, predicted.burial)),
        *(_centre_rows(np.sqrt(states)) for states in (predicted.backbone_shapes, predicted.contact_shapes)),
    ]
    if observed is not None:
        states = (observed.dssp, observed.burial, observed.backbone_shapes, observed.contact_shapes)
        counts = (len(DSSP_STATES), len(BURIAL_EDGES) + 1, BACKBONE_SHAPES, CONTACT_SHAPES)
        for codes, count in zip(states, counts, strict=True):
            blocks.append(_centre_rows(np.eye(count, dtype=np.float32))[codes] * observed.reliable[:, None] / 2)
    available = np.column_stack(blocks)
    inputs = np.zeros((len(profile), sum(INPUT_WIDTHS.values())), np.float32)
    inputs[:, : available.shape[1]] = available
    return inputs


def _centre_rows(states: Float32Array) -> Float32Array:
    return np.asarray(2 * (states - states.mean(axis=1, keepdims=True)))
