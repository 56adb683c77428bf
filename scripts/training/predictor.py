"""Train the predictor of secondary structure and burial, and store its weights in the library.

    python -m scripts.training.predictor SCOP CACHE

One network is trained per held-out part (see scripts/training/homstrad.py). The predictor is their mean; benchmarks
use the network that has not seen the query's fold. Training is seeded, and takes five minutes on one core.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import click
import numpy as np
from numpy.typing import NDArray

import domsieve
from domsieve.core.alignment import GAP, Alignment
from domsieve.core.residues import ObservedStates, SequenceProfile
from domsieve.sequence.encoding import encode_residues
from domsieve.sequence.profiles import alignment_profile, make_sequence_profile
from domsieve.structures.prediction import (
    DILATIONS,
    PADDING_ROWS,
    STATE_COUNTS,
    WEIGHTS_PATHS,
    ChainBatch,
    PredictorNetwork,
    apply_softmax,
    compute_profile_features,
)
from domsieve.util.typing import Float32Array, IndexArray
from scripts.training.homstrad import PART_COUNT, extract_archive, load_family_parts, read_family_alignments

UNITS = 64
EPOCHS = 28
BATCH_RESIDUES = 2000
PEAK_RATE = 0.008
WEIGHT_DECAY = 0.2
DROPOUT = 0.15
SUBSETS = 5
SINGLE_FRACTION, SUBSET_FRACTION = 0.3, 0.3
TASK_WEIGHTS = (1.0, 0.6, 0.5, 0.5)
UNLABELLED = -1


class Example(NamedTuple):
    profile: SequenceProfile
    labels: NDArray[np.int8]
    """Shape (residues, 4): the true state for each field of `PredictedStates`."""


@dataclass(frozen=True, eq=False)
class TrainingFamily:
    """A structure whose states also label its aligned homologues, for data augmentation."""

    alignment: Alignment
    """The structure is its first row."""
    labels: NDArray[np.int8]
    """One row per alignment column."""
    homologues: IndexArray
    """The rows that cover most of the structure."""
    whole: Example
    subsets: Sequence[Example]

    @classmethod
    def from_alignment(cls, alignment: Alignment, observed: ObservedStates, rng: np.random.Generator) -> Self:
        is_structure_column = alignment.codes[:, 0] != GAP
        states = np.column_stack(
            [observed.secondary, observed.burial, observed.backbone_shapes, observed.contact_shapes]
        )
        labels = np.full((alignment.width, len(STATE_COUNTS)), UNLABELLED, np.int8)
        labels[is_structure_column] = np.where(observed.reliable[:, None], states.astype(np.int8), UNLABELLED)
        homologues = np.flatnonzero((alignment.codes[is_structure_column] != GAP).mean(axis=0) > 0.7)
        subsets = []
        for size in (alignment.depth ** rng.uniform(0.1, 0.9, SUBSETS)).astype(int):
            rows = np.append(rng.choice(homologues), rng.choice(alignment.depth, size, replace=False))
            codes = alignment.codes[:, rows]
            subset = Alignment(alignment.name, [], codes, "protein")
            subsets.append(Example(alignment_profile(subset), labels[codes[:, 0] != GAP]))
        return cls(
            alignment, labels, homologues, Example(alignment_profile(alignment), labels[is_structure_column]), subsets
        )

    def draw(self, rng: np.random.Generator) -> Example:
        """Sample a single homologue, a subset's profile, or the full profile with a homologue's sequence."""
        kind, row = rng.random(), int(rng.choice(self.homologues))
        if kind < SINGLE_FRACTION:
            sequence, columns = self.alignment.get_sequence(row)
            return Example(make_sequence_profile(sequence), self.labels[columns])
        if kind < SINGLE_FRACTION + SUBSET_FRACTION:
            return self.subsets[int(rng.integers(SUBSETS))]
        is_structure_column = self.alignment.codes[:, 0] != GAP
        homologue_residues, profile = (
            encode_residues(self.alignment.get_row(row))[is_structure_column],
            self.whole.profile,
        )
        residues = np.where(self.alignment.codes[is_structure_column, row] == GAP, profile.residues, homologue_residues)
        return Example(replace(profile, residues=residues), self.whole.labels)


def initialise_network(features: int, units: int, rng: np.random.Generator) -> PredictorNetwork:
    def sample_weights(*shape: int, scale: float = 1) -> Float32Array:
        return np.asarray(rng.normal(0, scale / np.sqrt(shape[-2]), shape), np.float32)

    blocks = len(DILATIONS)
    return PredictorNetwork(
        embed=sample_weights(features, units),
        local=sample_weights(blocks, 3 * units, units),
        whole=sample_weights(blocks, units, units, scale=0.1),
        bias=np.zeros((blocks, units), np.float32),
        mix=sample_weights(blocks, units, units, scale=0.2),
        output=sample_weights(units, sum(STATE_COUNTS), scale=0.2),
        output_bias=np.zeros(sum(STATE_COUNTS), np.float32),
    )


def compute_loss_and_gradient(
    model: PredictorNetwork, batch: ChainBatch, labels: NDArray[np.int8], dropout: Sequence[Float32Array]
) -> tuple[float, PredictorNetwork]:
    """Compute the weighted cross-entropy of the four tasks per labelled residue, and its gradient."""
    logits, state, steps = model.run(batch, dropout)
    rows = np.flatnonzero(labels[:, 0] != UNLABELLED)
    true_cells = rows[:, None], labels[rows] + np.cumsum([0, *STATE_COUNTS[:-1]])
    logit_gradients = apply_softmax(logits)
    loss = float(-np.log(logit_gradients[true_cells]).mean(axis=0) @ TASK_WEIGHTS)
    logit_gradients[true_cells] -= 1
    logit_gradients[labels[:, 0] == UNLABELLED] = 0
    logit_gradients *= (np.repeat(TASK_WEIGHTS, STATE_COUNTS) / len(rows)).astype(logits.dtype)

    gradients = PredictorNetwork(*map(np.empty_like, model))
    gradients.output[:], gradients.output_bias[:] = state.T @ logit_gradients, logit_gradients.sum(axis=0)
    state_gradients, averaging = logit_gradients @ model.output.T, batch.averaging_matrix
    for block, dilation in reversed(list(enumerate(DILATIONS))):
        windows, means, hidden = steps[block]
        gradients.mix[block] = hidden.T @ state_gradients
        hidden_gradients = state_gradients @ model.mix[block].T
        hidden_gradients *= hidden > 0
        hidden_gradients *= dropout[block]
        chain_gradients = batch.membership.T @ hidden_gradients
        gradients.local[block] = windows.T @ hidden_gradients
        gradients.whole[block], gradients.bias[block] = means.T @ chain_gradients, chain_gradients.sum(axis=0)
        before, centre, after = np.split(model.local[block], 3)
        state_gradients[:-dilation] += hidden_gradients[dilation:] @ before.T
        state_gradients[dilation:] += hidden_gradients[:-dilation] @ after.T
        state_gradients += hidden_gradients @ centre.T
        state_gradients += averaging.T @ (chain_gradients @ model.whole[block].T)
    gradients.embed[:] = batch.features.T @ state_gradients
    return loss, gradients


def train_network(families: Sequence[TrainingFamily], seed: int, epochs: int = EPOCHS) -> PredictorNetwork:
    """Train with Muon for the block matrices and Adam for the rest, with linear warm-up and decay."""
    rng = np.random.default_rng(seed)
    model = initialise_network(compute_profile_features(families[0].whole.profile).shape[1], UNITS, rng)
    means, squares = ([np.zeros_like(weights) for weights in model] for _ in range(2))
    sizes = [len(family.whole.profile) for family in families]
    batch_count = -(-sum(sizes) // BATCH_RESIDUES)
    # Drawing new masks for each step would take as long as the step.
    is_kept = rng.random((20 * (BATCH_RESIDUES + max(sizes)), UNITS)) > DROPOUT
    masks: Float32Array = is_kept.astype(np.float32) / np.float32(1 - DROPOUT)
    for step, (batch, labels) in enumerate(_iter_batches(families, batch_count, epochs, rng), start=1):
        starts = rng.integers(len(masks) - len(labels), size=len(DILATIONS))
        _, gradients = compute_loss_and_gradient(
            model, batch, labels, [masks[start : start + len(labels)] for start in starts]
        )
        rate = PEAK_RATE * float(np.interp(step / (batch_count * epochs), [0, 0.03, 0.3, 1], [0, 1, 1, 0]))
        for name, weights, gradient, mean, square in zip(
            PredictorNetwork._fields, model, gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            if name in ("local", "mix"):
                direction = _orthogonalise(mean + 0.1 * (gradient - mean)) * (0.2 * weights.shape[1] ** 0.5)
            else:
                square += 0.01 * (gradient**2 - square)
                direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            weights -= rate * (direction + WEIGHT_DECAY * weights)
    return model


def _iter_batches(
    families: Sequence[TrainingFamily], batch_count: int, epochs: int, rng: np.random.Generator
) -> Iterator[tuple[ChainBatch, NDArray[np.int8]]]:
    for _ in range(epochs):
        for selected in np.array_split(rng.permutation(len(families)), batch_count):
            examples = [families[index].draw(rng) for index in selected]
            labels = [
                np.pad(example.labels, ((0, PADDING_ROWS), (0, 0)), constant_values=UNLABELLED) for example in examples
            ]
            yield (
                ChainBatch.from_chains([compute_profile_features(example.profile) for example in examples]),
                np.concatenate(labels),
            )


def _orthogonalise(matrices: Float32Array) -> Float32Array:
    """Bring each matrix's singular values near 1 by Muon's Newton-Schulz iteration (Jordan et al. 2024)."""
    matrices = matrices / (np.linalg.norm(matrices, axis=(1, 2), keepdims=True) + 1e-12)
    for _ in range(5):
        gram = matrices.mT @ matrices
        matrices = 3.4445 * matrices + matrices @ (2.0315 * gram @ gram - 4.775 * gram)
    return np.asarray(matrices)


def load_training_families(scop: Path, cache: Path) -> dict[str, TrainingFamily]:
    structures, rng = domsieve.read_structures(extract_archive(scop, cache, "pdb.tar.bz2")), np.random.default_rng(0)
    return {
        alignment.name: TrainingFamily.from_alignment(alignment, domsieve.observe_structure(structure), rng)
        for structure, alignment in zip(structures, read_family_alignments(scop, cache), strict=True)
    }


@click.command(help=__doc__)
@click.argument("scop", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cache", type=click.Path(file_okay=False, path_type=Path))
def main(scop: Path, cache: Path) -> None:
    domsieve.use_threads(1)
    families, parts = load_training_families(scop, cache), load_family_parts(scop, cache).parts
    for part, path in zip(range(PART_COUNT), WEIGHTS_PATHS, strict=True):
        training_set = [family for name, family in families.items() if part not in parts[name]]
        train_network(training_set, seed=part).save(path)
        click.echo(f"Trained on {len(training_set):,} families; wrote {path}")


if __name__ == "__main__":
    main()
