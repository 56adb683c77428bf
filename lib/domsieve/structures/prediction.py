"""Prediction of secondary structure, burial and local shape from a profile or a single sequence.

The model is an ensemble of residual networks. Each block combines a dilated convolution with the chain's mean state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from domsieve.core.residues import (
    BACKBONE_SHAPES,
    BURIAL_EDGES,
    CONTACT_SHAPES,
    SECONDARY_STATES,
    UNKNOWN_RESIDUE,
    PredictedStates,
    SequenceProfile,
)
from domsieve.errors import InputError
from domsieve.sequence.profiles import make_sequence_profile
from domsieve.util.typing import BoolArray, Float32Array

DILATIONS = (1, 2, 4, 1, 3, 8, 1, 2)
PADDING_ROWS = max(DILATIONS)

WEIGHTS_PATHS = [Path(__file__).with_name("weights") / f"predictor_{part}.npz" for part in range(5)]
"""One file per network, because the IUC limits the files of a Galaxy tool to 1 MB."""
STATE_COUNTS = (len(SECONDARY_STATES), len(BURIAL_EDGES) + 1, BACKBONE_SHAPES, CONTACT_SHAPES)
"""The number of logits for each field of `PredictedStates`."""


@dataclass(frozen=True, eq=False)
class ChainBatch:
    """Concatenated chains, each followed by `PADDING_ROWS` zero rows so that no convolution spans two chains."""

    features: Float32Array
    membership: Float32Array
    """Shape (rows, chains): 1 where the row is a residue of the chain."""

    @classmethod
    def from_chains(cls, chains: Sequence[Float32Array]) -> Self:
        features = np.concatenate([np.pad(chain, ((0, PADDING_ROWS), (0, 0))) for chain in chains])
        chain_indices = np.concatenate(
            [np.repeat([index, -1], [len(chain), PADDING_ROWS]) for index, chain in enumerate(chains)]
        )
        return cls(features, (chain_indices[:, None] == np.arange(len(chains))).astype(np.float32))

    @property
    def is_residue(self) -> BoolArray:
        return np.asarray(self.membership.any(axis=1))

    @property
    def averaging_matrix(self) -> Float32Array:
        """Shape (chains, rows); left-multiplying by it gives each chain's mean."""
        return np.asarray((self.membership / self.membership.sum(axis=0)).T)


class BlockActivations(NamedTuple):
    """The intermediate values of one block, kept for back-propagation."""

    windows: Float32Array
    means: Float32Array
    hidden: Float32Array


class PredictorNetwork(NamedTuple):
    """The weights of one network. Field names are the keys of the weights file."""

    embed: Float32Array
    """Shape (features, units). The first axis of the next four fields is the block."""
    local: Float32Array
    whole: Float32Array
    bias: Float32Array
    mix: Float32Array
    output: Float32Array
    output_bias: Float32Array

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(*(stored[name].astype(np.float32) for name in cls._fields))

    def save(self, path: Path) -> None:
        """Write the weights at half precision."""
        arrays = {name: weights.astype(np.float16) for name, weights in self._asdict().items()}
        np.savez_compressed(path, allow_pickle=False, **arrays)

    def run(
        self, batch: ChainBatch, dropout: Sequence[Float32Array] = ()
    ) -> tuple[Float32Array, Float32Array, list[BlockActivations]]:
        """Return the logits, the final state and each block's activations. `dropout` has a mask for each block."""
        state = batch.features @ self.embed
        averaging_matrix, is_padding = batch.averaging_matrix, ~batch.is_residue
        activations = []
        for block, dilation in enumerate(DILATIONS):
            windows, means = _stack_neighbours(state, dilation), averaging_matrix @ state
            hidden = windows @ self.local[block]
            hidden += batch.membership @ (means @ self.whole[block] + self.bias[block])
            np.maximum(hidden, 0, out=hidden)
            hidden[is_padding] = 0
            if dropout:
                hidden *= dropout[block]
            state += hidden @ self.mix[block]
            activations.append(BlockActivations(windows, means, hidden))
        return state @ self.output + self.output_bias, state, activations


def predict_structure(query: SequenceProfile | str, networks: Sequence[PredictorNetwork] = ()) -> PredictedStates:
    """Predict the structural states of each residue.

    Args:
        query: An amino-acid sequence or, for higher accuracy, a profile from `alignment_profile`.
        networks: Networks to average instead of the default ensemble, for cross-validation.

    Returns:
        Probabilities of shape (residues, states) for each of the four kinds of state.

    Raises:
        InputError: If `query` is empty.
    """
    profile = make_sequence_profile(query) if isinstance(query, str) else query
    if not len(profile):
        raise InputError("The sequence is empty. Provide at least one residue.")
    batch = ChainBatch.from_chains([compute_profile_features(profile)])
    probabilities = [
        apply_softmax(network.run(batch)[0][: len(profile)]) for network in networks or load_default_networks()
    ]
    return PredictedStates(*np.hsplit(np.mean(probabilities, axis=0), np.cumsum(STATE_COUNTS[:-1])))


def compute_profile_features(profile: SequenceProfile) -> Float32Array:
    """Compute the network's input, shape (residues, features)."""
    frequencies = profile.frequencies
    entropy = -(frequencies * np.log(frequencies.clip(1e-9))).sum(axis=1)
    return np.column_stack(
        [
            2 * np.eye(UNKNOWN_RESIDUE + 1, UNKNOWN_RESIDUE, dtype=np.float32)[profile.residues],
            3 * frequencies,
            np.log1p(30 * frequencies) - 0.5,
            entropy - 1,
            np.log(profile.depth) - 1,
            1 - profile.coverage,
            *(2 * np.sqrt(fractions) for fractions in (profile.gaps, profile.deletions, profile.insertions)),
            np.ones(len(profile), np.float32),
        ]
    )


def apply_softmax(logits: Float32Array) -> Float32Array:
    """Convert logits to probabilities, separately within each group of `STATE_COUNTS` columns."""
    starts = np.cumsum([0, *STATE_COUNTS[:-1]])
    odds = np.exp(logits - np.maximum.reduceat(logits, starts, axis=1).repeat(STATE_COUNTS, axis=1))
    return np.asarray(odds / np.add.reduceat(odds, starts, axis=1).repeat(STATE_COUNTS, axis=1))


@cache
def load_default_networks() -> list[PredictorNetwork]:
    """Load the ensemble that scripts/training/predictor.py trains. Network i was trained without part i."""
    return [PredictorNetwork.load(path) for path in WEIGHTS_PATHS]


def _stack_neighbours(rows: Float32Array, dilation: int) -> Float32Array:
    """Concatenate each row with those `dilation` rows before and after it, zero-padded at the ends."""
    windows = np.empty((len(rows), 3, rows.shape[1]), rows.dtype)
    windows[:dilation, 0] = windows[-dilation:, 2] = 0
    windows[dilation:, 0], windows[:, 1], windows[:-dilation, 2] = rows[:-dilation], rows, rows[dilation:]
    return windows.reshape(len(rows), -1)
