"""The `motif` score: an ensemble of small networks that predicts which columns form a family's PROSITE signature."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import compress

import numpy as np

from domsieve.core.alignment import GAP, Alignment
from domsieve.sequence.profiles import ColumnProfile, get_background
from domsieve.util.arrays import compute_window_sums, make_gaussian_kernel
from domsieve.util.neural import GaussianWindows, WindowCNN
from domsieve.util.typing import Float32Array, Float64Array, IndexArray

_TERMINUS_DECAY_COLUMNS = 15
_MAX_TRAINING_DEPTH = 50
_RARE_FREQUENCY = 1 / _MAX_TRAINING_DEPTH
_MIN_TRAINING_DEPTH = 5
_MIN_LENGTH_FRACTION = 0.5

WEIGHTS_FILE = "motif_weights.json"
WINDOWS = GaussianWindows(sigmas=(1.5, 4.0, 10.0), centres=(0, 0, 0))

_NUCLEOTIDE_SIGMA = 4


def drop_fragments(alignment: Alignment) -> Alignment:
    """Remove the rows shorter than half the N50 of the row lengths, but keep at least `_MIN_TRAINING_DEPTH` rows.

    The model was trained on complete proteins, so it would read the terminal gaps of fragments as deletions.
    """
    lengths = np.count_nonzero(alignment.codes != GAP, axis=0)
    descending = np.sort(lengths)[::-1]
    n50_index = int(descending.cumsum().searchsorted(lengths.sum() / 2))
    reference_length = descending[: max(n50_index + 1, _MIN_TRAINING_DEPTH)][-1]
    is_complete = lengths >= _MIN_LENGTH_FRACTION * reference_length
    if is_complete.all():
        return alignment
    identifiers = list(compress(alignment.identifiers, is_complete))
    return Alignment(alignment.name, identifiers, alignment.codes.compress(is_complete, axis=1), alignment.alphabet)


def find_core_columns(alignment: Alignment) -> IndexArray:
    """Return the indices of columns with an occupancy of at least 0.5. The others are treated as insertions."""
    return np.flatnonzero(alignment.occupancy >= min(0.5, alignment.occupancy.max()))


def compute_column_features(alignment: Alignment, profile: ColumnProfile) -> Float32Array:
    """Return the network's input for a protein alignment: shape (core columns, features), roughly in [-1, 1].

    In alignments deeper than the training families, rare residues and gaps are ignored, since every column has some.
    """
    core = find_core_columns(alignment)
    frequencies, occupancy = profile.frequencies[core], profile.occupancy[core]
    is_deep = alignment.depth > _MAX_TRAINING_DEPTH
    is_seen = frequencies > (_RARE_FREQUENCY / 2 if is_deep else 0)
    is_full = alignment.occupancy[core] >= 1 - (_RARE_FREQUENCY if is_deep else 0)
    residue_type_counts = is_seen.sum(axis=1).clip(1)
    max_frequency, is_invariant = frequencies.max(axis=1), (residue_type_counts == 1) & is_full
    combined = profile.information[core] * profile.divergence[core] * occupancy**2 / 3
    conservation = np.column_stack(
        [
            profile.information[core] / 4,
            profile.divergence[core],
            profile.sum_of_pairs[core],
            max_frequency,
            -np.log2((is_seen @ get_background("protein")).clip(0.01)) / 4,  # bits of a [...] class
            is_invariant,
            1 / residue_type_counts,
            combined,
        ]
    )
    z_scores = (conservation - conservation.mean(axis=0)) / (conservation.std(axis=0) + 0.05)

    indices, rounded_scores = np.arange(len(core)), combined.round(9)
    sorted_scores = np.sort(rounded_scores)
    rank = (sorted_scores.searchsorted(rounded_scores) + sorted_scores.searchsorted(rounded_scores, side="right")) / (
        2 * len(core)
    )
    insertion_occupancy = alignment.occupancy.copy()
    insertion_occupancy[core] = 0
    inserted_after = np.sqrt(np.add.reduceat(insertion_occupancy, core).clip(max=1))
    relative_position, from_start = indices / len(core), np.exp(-indices / _TERMINUS_DECAY_COLUMNS)
    context = [
        occupancy,
        is_full,
        inserted_after,
        rank,
        relative_position,
        abs(2 * relative_position - 1),
        from_start,
        from_start[::-1],
    ]

    depth = min(alignment.depth, _MAX_TRAINING_DEPTH)
    family = [np.log(depth) / 3 - 1, 2 * max_frequency.mean() - 1, 3 * is_invariant.mean(), np.log(len(core)) - 6]
    residues = [2 * frequencies, 2 * frequencies**4]  # the fourth power isolates the conserved residue
    columns = [2 * conservation - 1, z_scores, *context, np.tile(family, (len(core), 1)), *residues]
    return np.column_stack(columns).astype(np.float32)


def compute_motif_score(
    alignment: Alignment, profile: ColumnProfile, networks: Sequence[WindowCNN] = ()
) -> Float64Array:
    """Return log2(1 + the odds that each column is in the motif, relative to the mean core column).

    The networks are trained on proteins. Nucleotides get a smoothed product of information, divergence and occupancy.
    """
    if alignment.alphabet != "protein":
        return compute_window_sums(
            profile.information * profile.divergence * profile.occupancy**2, make_gaussian_kernel(_NUCLEOTIDE_SIGMA)
        )
    features = compute_column_features(alignment, profile)
    ensemble_logits = [network.run(features, WINDOWS).logits for network in networks or load_networks()]
    logits = np.mean(ensemble_logits, axis=0, dtype=float)
    odds = np.exp(logits - logits.max())
    columns = np.arange(alignment.width)
    # Interpolate across insertions, so that they do not split a peak.
    return np.asarray(
        np.interp(columns, find_core_columns(alignment), np.log2(1 + odds / odds.mean()), left=0, right=0)
    )


@cache
def load_networks() -> tuple[WindowCNN, ...]:
    """Load the ensemble that scripts/training/motif.py trains."""
    stored = json.loads(files("domsieve.conservation").joinpath(WEIGHTS_FILE).read_bytes())
    return tuple(map(WindowCNN.from_lists, stored))
