"""Residue frequencies of alignment columns, Henikoff sequence weights, and the profile of one aligned sequence."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from domsieve.core.alignment import (
    GAP,
    STANDARD_LETTERS,
    Alignment,
    Alphabet,
    compute_cell_indices,
    count_letters,
    encode_letters,
    get_unknown_code,
    iter_column_blocks,
)
from domsieve.core.residues import UNKNOWN_RESIDUE, SequenceProfile
from domsieve.sequence.encoding import encode_residues
from domsieve.sequence.substitution import load_blosum62
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray, UInt8Array

# The frequencies behind BLOSUM62, in the order of `STANDARD_LETTERS`, as Capra and Singh (2007) use them.
_BLOSUM62_BACKGROUND = np.array([78, 24, 52, 59, 44, 83, 25, 62, 56, 92, 24, 41, 43, 34, 51, 59, 55, 72, 14, 34])
_MAX_WEIGHT = 2**30

_DEPTH_SAMPLE_COLUMNS = 48
_BATCH_SEQUENCES = 2048


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """The frequencies of the standard residues in each column."""

    alphabet: Alphabet
    counts: IndexArray
    """Shape (columns, `LETTERS`)."""

    @classmethod
    def from_alignment(cls, alignment: Alignment, *, weighted: bool) -> "ColumnProfile":
        counts = count_letters(alignment.codes, compute_sequence_weights(alignment)) if weighted else alignment.counts
        return cls(alignment.alphabet, counts)

    @cached_property
    def standard_counts(self) -> IndexArray:
        return self.counts[:, encode_letters(STANDARD_LETTERS[self.alphabet])]

    @cached_property
    def frequencies(self) -> Float64Array:
        """Shape (columns, `STANDARD_LETTERS`). A row sums to 1, or to 0 if the column has no standard residue."""
        frequencies: Float64Array = self.standard_counts / self.standard_counts.sum(axis=1, keepdims=True).clip(1)
        return frequencies

    @cached_property
    def occupancy(self) -> Float64Array:
        fractions: Float64Array = self.standard_counts.sum(axis=1) / self.counts[0].sum()
        return fractions

    @cached_property
    def information(self) -> Float64Array:
        """The maximum entropy minus each column's entropy, in bits."""
        return np.where(self.occupancy > 0, np.log2(self.frequencies.shape[1]) - compute_entropy(self.frequencies), 0)

    @cached_property
    def divergence(self) -> Float64Array:
        """The Jensen-Shannon divergence from the background, from 0 to 1."""
        background = get_background(self.alphabet)
        divergence = (
            compute_entropy((self.frequencies + background) / 2)
            - (compute_entropy(self.frequencies) + compute_entropy(background)) / 2
        )
        return np.where(self.occupancy > 0, divergence, 0)

    @cached_property
    def deviation(self) -> Float64Array:
        """The Euclidean distance from the whole alignment's frequencies, which AL2CO calls variance."""
        totals = self.standard_counts.sum(axis=0)
        distances = np.linalg.norm(self.frequencies - totals / max(float(totals.sum()), 1), axis=1)
        return np.where(self.occupancy > 0, distances, 0)

    @cached_property
    def sum_of_pairs(self) -> Float64Array:
        """The mean similarity of two residues drawn from the column."""
        means: Float64Array = (self.frequencies @ get_similarity_matrix(self.alphabet) * self.frequencies).sum(axis=1)
        return means


def compute_entropy(frequencies: Float64Array) -> Float64Array:
    """Return the Shannon entropy in bits along the last axis."""
    bits: Float64Array = -(frequencies * np.log2(np.maximum(frequencies, 1e-300))).sum(axis=-1)
    return bits


def get_background(alphabet: Alphabet) -> Float64Array:
    weights = _BLOSUM62_BACKGROUND if alphabet == "protein" else np.ones(4)
    return np.asarray(weights / weights.sum())


@cache
def get_similarity_matrix(alphabet: Alphabet) -> Float64Array:
    """Return BLOSUM62 scaled to a diagonal of 1, as in AL2CO, or the identity matrix for nucleotides."""
    if alphabet != "protein":
        return np.eye(4)
    scores = load_blosum62()
    return np.asarray(scores / np.sqrt(np.outer(scores.diagonal(), scores.diagonal())))


@cache
def load_substitution_probabilities() -> Float32Array:
    """Return BLOSUM62's probability of each amino acid (column) replacing each other (row), for pseudocounts."""
    odds = 2 ** (load_blosum62() / 2) * get_background("protein")
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def compute_sequence_weights(alignment: Alignment) -> Float64Array:
    """Return the position-based weights of Henikoff and Henikoff (1994), scaled to integers.

    Each column divides a weight of 1 equally among its residue types. As in AL2CO, only columns with an occupancy
    above 0.5 contribute, so that insertions add no weight.
    """
    counts = alignment.counts.copy()
    counts[:, [GAP, get_unknown_code(alignment.alphabet)]] = 0
    if (is_full := alignment.occupancy > 0.5).any():
        counts[~is_full] = 0
    denominators = counts * np.count_nonzero(counts, axis=1, keepdims=True)
    contributions = np.divide(1, denominators, out=np.zeros(denominators.shape), where=denominators > 0)
    weights = np.zeros(alignment.depth)
    for block in iter_column_blocks(alignment.codes):
        weights += contributions[block].take(compute_cell_indices(alignment.codes[block])).sum(axis=0)
    return np.asarray(np.rint(weights * (_MAX_WEIGHT / (weights.max() or 1))).clip(1))


def make_sequence_profile(sequence: str) -> SequenceProfile:
    """Return the profile of a sequence without homologues.

    >>> make_sequence_profile("ACX").frequencies.sum(axis=1).tolist()
    [1.0, 1.0, 0.0]
    """
    residues = encode_residues(sequence)
    frequencies = np.eye(UNKNOWN_RESIDUE + 1, UNKNOWN_RESIDUE, dtype=np.float32)[residues]
    depth, coverage = np.ones((2, len(residues)), np.float32)
    return SequenceProfile(residues, frequencies, depth, coverage, *np.zeros((3, len(residues)), np.float32))


def alignment_profile(alignment: Alignment, row: int = 0) -> SequenceProfile:
    """Compute the profile of one sequence of a protein alignment.

    Args:
        alignment: The sequence and its homologues.
        row: The 0-based index of the sequence.

    Returns:
        A profile with a row per residue. Residues that A3M stores as insertions have no homologues.

    >>> profile = alignment_profile(Alignment.from_sequences(["MK-LW", "MRELW", "M--LW"]))
    >>> profile.sequence, profile.gaps.astype(bool).tolist(), profile.insertions.astype(bool).tolist()
    ('MKLW', [False, True, False, False], [False, True, False, False])
    """
    sequence, residue_columns = alignment.get_sequence(row)
    columns = np.flatnonzero(alignment.codes[:, row])
    single_profile = make_sequence_profile(sequence)
    if not len(columns):
        return single_profile
    # An inserted residue has the index of the next column, and precedes that column's residue.
    aligned_residues = np.searchsorted(residue_columns, columns, side="right") - 1
    return overlay_profile(
        single_profile, aligned_residues, _compute_column_rows(alignment, columns, single_profile[aligned_residues])
    )


def overlay_profile(profile: SequenceProfile, indices: IndexArray, rows: SequenceProfile) -> SequenceProfile:
    """Replace the rows of `profile` at `indices` by `rows`, keeping the residues of `profile`."""
    order = np.arange(len(profile))
    order[indices] = len(profile) + np.arange(len(rows))
    return replace(SequenceProfile.concatenate([profile, rows])[order], residues=profile.residues)


def _compute_column_rows(alignment: Alignment, columns: IndexArray, single_profile: SequenceProfile) -> SequenceProfile:
    codes = alignment.codes[columns]
    weights = compute_sequence_weights(replace(alignment, codes=codes))
    is_residue = codes != GAP
    is_spanned = np.logical_or.accumulate(is_residue) & np.logical_or.accumulate(is_residue[::-1])[::-1]
    is_internal_gap = is_spanned & ~is_residue

    def sum_weights(cells: BoolArray) -> Float64Array:
        return np.asarray(np.einsum("cs,s->c", cells, weights))

    spanning_weight = sum_weights(is_spanned)
    is_gap_opening = is_internal_gap & np.roll(is_residue, 1, axis=0)
    has_insertion = _find_insertions_after(alignment, columns) & is_spanned & np.roll(is_spanned, -1, axis=0)
    return SequenceProfile(
        single_profile.residues,
        ColumnProfile("protein", count_letters(codes, weights)).frequencies.astype(np.float32),
        _compute_effective_depth(codes, weights).astype(np.float32),
        (spanning_weight / weights.sum()).astype(np.float32),
        *(
            (sum_weights(cells) / spanning_weight).astype(np.float32)
            for cells in (is_internal_gap, is_gap_opening, has_insertion)
        ),
    )


def _find_insertions_after(alignment: Alignment, columns: IndexArray) -> BoolArray:
    """Return a (columns, sequences) mask of the sequences with residues between each of `columns` and the next."""
    has_insertion = np.zeros((len(columns), alignment.depth), bool)
    for index in np.flatnonzero(np.diff(columns) > 1):
        has_insertion[index] = alignment.codes[columns[index] + 1 : columns[index + 1]].any(axis=0)
    preceding_columns = np.searchsorted(columns, alignment.insertions.columns) - 1
    is_inner = (preceding_columns >= 0) & (preceding_columns < len(columns) - 1)
    has_insertion[preceding_columns[is_inner], alignment.insertions.rows[is_inner]] = True
    return has_insertion


def _compute_effective_depth(codes: UInt8Array, weights: Float64Array) -> Float64Array:
    """Return, per column, 2 ** the mean entropy of the sequences present in it, estimated on evenly spaced columns."""
    sampled = codes[:: -(-len(codes) // _DEPTH_SAMPLE_COLUMNS)]
    letters = np.array(encode_letters(STANDARD_LETTERS["protein"]), np.uint8)
    counts = np.zeros((len(codes), len(sampled) * len(letters)))
    for start in range(0, len(weights), _BATCH_SEQUENCES):
        batch = slice(start, start + _BATCH_SEQUENCES)
        has_letter = sampled.T[batch, :, None] == letters
        counts += ((codes[:, batch] != GAP) * weights[batch]) @ has_letter.reshape(len(has_letter), -1).astype(float)
    by_column = counts.reshape(len(codes), len(sampled), len(letters))
    totals = by_column.sum(axis=2)
    entropies = compute_entropy(by_column / totals.clip(1)[..., None])
    return np.asarray(np.exp2((entropies * totals).sum(axis=1) / totals.sum(axis=1).clip(1)))
