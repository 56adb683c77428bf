"""A convolutional network that scores linkers from sequence, and additional features from family alignments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from domsieve.core.alignment import GAP, RANGE_SUFFIX, Alignment, Alignments
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.linkers.residues import AMINO_ACIDS, OTHER, Residues
from domsieve.sequence.profiles import ColumnProfile, compute_sequence_weights
from domsieve.util.arrays import compute_window_means, concatenate_ranges, find_run_starts, make_gaussian_kernel
from domsieve.util.neural import GaussianWindows, WindowCNN
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import BoolArray, Float32Array, IndexArray

STRIDE = 4
"""Residues per input row. No linker is shorter, and a smaller stride was no more accurate."""
WINDOWS = GaussianWindows(sigmas=(0.5, 1.5, 1.5, 1.5, 3, 3), centres=(0, 0, -3, 3, -9, 9))

_FLANK = 4
_END_SCALES = (30, 120)
_TYPICAL_LENGTH = 500
_POSITION_FEATURE_SCALE = 3
_LENGTH_SLOPE = -0.2
"""Corrects for the lower linker fraction of long proteins, which the training chimeras underestimate."""
_BATCH_RESIDUES = 10_000  # keeps the layers in the processor's cache


FEATURES = ("homologues' score less the protein's own", "conservation", "occupancy")

_SMOOTHING_KERNEL = make_gaussian_kernel(4)
_MIN_RELATIVE_LENGTH = 0.7
"""Homologues below this fraction of the median length are fragments, whose position features would be wrong."""
_NON_STANDARD_RESIDUE = re.compile(f"[^{AMINO_ACIDS}]")


class NetworkInput(NamedTuple):
    """Feature rows for a batch of proteins, with padding rows between proteins."""

    features: Float32Array
    is_filled: BoolArray
    indices: IndexArray
    """The index of each residue in the padded layout, which has `STRIDE` slots per row."""

    @classmethod
    def from_residues(cls, residues: Residues, properties: Float32Array, phases: IndexArray | int = 0) -> Self:
        """Build rows from the embeddings of a window of residues and the window's position in its protein.

        `phases` is the number of padding slots before each protein in its first row.
        """
        # One padding row on each side keeps every residue between two row centres of its own protein.
        filled = -(-(residues.lengths + phases) // STRIDE)
        counts = filled + WINDOWS.reach + 2
        first_rows = np.cumsum(counts) - counts + 1
        starts = first_rows * STRIDE + phases
        indices = concatenate_ranges(starts, residues.lengths)
        codes = np.full(counts.sum() * STRIDE + 2 * _FLANK, OTHER, np.uint8)
        codes[indices + _FLANK] = residues.codes
        width = properties.shape[1]
        windows = sliding_window_view(properties.take(codes, axis=0).ravel(), (STRIDE + 2 * _FLANK) * width)

        is_filled = np.zeros(counts.sum(), bool)
        is_filled[concatenate_ranges(first_rows, filled)] = True
        length = np.repeat(residues.lengths.clip(1), counts).astype(np.float32)
        middles = np.arange(len(length)) * STRIDE + STRIDE // 2 - np.repeat(starts, counts)
        before = middles.astype(np.float32).clip(0, length)
        after = length - before
        position_features = [np.exp(-distance / scale) for scale in _END_SCALES for distance in (before, after)]
        position_features += [np.log(length / _TYPICAL_LENGTH) / 2, 4 * before * after / length**2 - 2 / 3]
        return cls(
            np.hstack([windows[:: STRIDE * width], _POSITION_FEATURE_SCALE * np.stack(position_features, axis=1)]),
            is_filled,
            indices,
        )


@dataclass(frozen=True, eq=False)
class LinkerNetwork:
    properties: Float32Array
    """The embedding of each amino acid, and zeros for `OTHER`."""
    network: WindowCNN

    def compute_scores(self, residues: Residues) -> Float32Array:
        """Return each residue's uncalibrated log odds of being in a linker."""
        with threadpool_limits(1):
            return np.concatenate(list(map_in_threads(self._score_batch, residues.iter_batches(_BATCH_RESIDUES))))

    def _score_batch(self, residues: Residues) -> Float32Array:
        rows = NetworkInput.from_residues(residues, self.properties)
        logits = self.network.run(rows.features, WINDOWS, rows.is_filled).logits
        # Interpolate linearly between row centres.
        fractions = (np.arange(STRIDE, dtype=np.float32) + 0.5) / STRIDE
        interpolated = logits[:-1, None] + np.diff(logits)[:, None] * fractions
        length_offset = (_LENGTH_SLOPE * np.log(residues.lengths.clip(1) / _TYPICAL_LENGTH)).astype(np.float32)
        return np.asarray(interpolated.ravel()[rows.indices - STRIDE // 2] + length_offset.repeat(residues.lengths))


@dataclass(frozen=True, eq=False)
class FamilyEvidence:
    indices: IndexArray
    """The residues that are in an alignment."""
    features: Float32Array
    """Shape (`FEATURES`, residues). A feature is 0 where the alignment is uninformative."""
    notes: Notes


def compute_family_evidence(
    proteins: Proteins, residues: Residues, scores: Float32Array, alignments: Alignments, network: LinkerNetwork
) -> FamilyEvidence:
    """Compute the alignment features, averaged over alignments. `scores` are the network's for `residues`."""
    matcher, standard = _SequenceMatcher(proteins), np.flatnonzero(residues.codes != OTHER)
    scores = scores[standard]
    totals, counts = np.zeros((len(FEATURES), len(scores)), np.float32), np.zeros(len(scores), np.float32)
    unused = []
    for alignment in track_progress(alignments, "Reading families", len(alignments)):
        rows = [matcher.match_row(alignment, row) for row in range(alignment.depth)]
        if not any(row.starts for row in rows):
            unused.append(alignment.name)
            continue
        if alignment.depth == 1:  # uninformative, and would dilute the mean over alignments
            continue
        for row, features in _iter_family_features(alignment, rows, _score_aligned_sequences(rows, scores, network)):
            for start in row.starts:
                totals[:, start : start + len(row.sequence)] += features
                counts[start : start + len(row.sequence)] += 1
    if len(unused) == len(alignments):
        raise InputError(
            f"No sequence in the alignments ({format_list(unused, 3)}) is one of the proteins, or part of one with the "
            "same identifier. Provide alignments that include these proteins."
        )
    is_aligned = counts > 0
    indices = standard[is_aligned]
    notes: Notes = {
        "alignments used": len(alignments) - len(unused),
        "proteins in an alignment": len(find_run_starts(residues.find_protein_indices(indices))),
    }
    if unused:
        notes["alignments without any of the proteins, left out"] = format_counted_list(unused)
    return FamilyEvidence(indices, totals[:, is_aligned] / counts[is_aligned], notes)


class _AlignedSequence(NamedTuple):
    """An alignment row without X, U and stops, which aligners replace or drop."""

    sequence: str
    columns: IndexArray
    starts: list[int]
    """Its start index among the proteins' standard residues, for each protein that contains it."""
    length: int
    """The length of the full protein, if known, or else of `sequence`."""


class _SequenceMatcher:
    """Matches alignment rows to proteins by sequence, since aligners alter names; partial rows by name too."""

    def __init__(self, proteins: Proteins) -> None:
        self._starts_by_sequence: dict[str, list[int]] = defaultdict(list)
        self._sequences_by_alias: dict[str, list[tuple[str, int]]] = defaultdict(list)
        start = 0
        for name, genome, letters in zip(proteins.names, proteins.genomes, proteins.sequences, strict=True):
            sequence = _NON_STANDARD_RESIDUE.sub("", letters)
            self._starts_by_sequence[sequence].append(start)
            for alias in {name, f"{genome}|{name}", *name.split("|")[1:]}:
                self._sequences_by_alias[alias].append((sequence, start))
            start += len(sequence)

    def match_row(self, alignment: Alignment, row: int) -> _AlignedSequence:
        letters, columns = alignment.get_sequence(row)
        sequence = _NON_STANDARD_RESIDUE.sub("", letters)
        if len(sequence) < len(letters):
            columns = columns[Residues.from_sequences([letters]).codes != OTHER]
        columns = np.minimum(columns, alignment.width - 1)
        if not sequence:
            return _AlignedSequence(sequence, columns, [], 0)
        if sequence in self._starts_by_sequence:
            return _AlignedSequence(sequence, columns, self._starts_by_sequence[sequence], len(sequence))
        candidates = self._sequences_by_alias.get(RANGE_SUFFIX.sub("", alignment.identifiers[row]), [])
        matches = [(full_sequence, start) for full_sequence, start in candidates if full_sequence.count(sequence) == 1]
        starts = [start + full_sequence.index(sequence) for full_sequence, start in matches]
        return _AlignedSequence(sequence, columns, starts, len(matches[0][0] if matches else sequence))


def _score_aligned_sequences(
    rows: list[_AlignedSequence], scores: Float32Array, network: LinkerNetwork
) -> list[Float32Array]:
    """Return each row's scores, running the network only for homologues that are not among the proteins."""
    unmatched = Residues.from_sequences([row.sequence for row in rows if not row.starts])
    new_scores = iter(
        np.split(network.compute_scores(unmatched), unmatched.offsets[1:]) if len(unmatched.lengths) else ()
    )
    return [scores[row.starts[0] :][: len(row.sequence)] if row.starts else next(new_scores) for row in rows]


def _iter_family_features(
    alignment: Alignment, rows: list[_AlignedSequence], scores: list[Float32Array]
) -> Iterator[tuple[_AlignedSequence, Float32Array]]:
    """Yield each row that matches a protein, with its `FEATURES`."""
    lengths = np.array([row.length for row in rows])
    median_length = np.median([row.length for row in rows if row.starts])
    weights = compute_sequence_weights(alignment) * (lengths >= _MIN_RELATIVE_LENGTH * median_length)
    columns = np.concatenate([row.columns for row in rows])
    residue_weights = np.repeat(weights, [len(row.columns) for row in rows])
    totals = np.bincount(columns, residue_weights * np.concatenate(scores), alignment.width)
    column_weights = np.bincount(columns, residue_weights, alignment.width)
    mean_score = totals / column_weights.clip(1)
    profile = ColumnProfile.from_alignment(alignment, weighted=True)
    occupancy = 1 - profile.counts[:, GAP] / profile.counts[0].sum()
    # A column with low occupancy is neither conserved nor variable.
    conservation = (profile.sum_of_pairs - np.average(profile.sum_of_pairs, weights=occupancy**4)) * occupancy**2

    for row, row_scores in zip(rows, scores, strict=True):
        if row.starts:
            row_occupancy = occupancy[row.columns]
            smoothed = (
                compute_window_means(values, _SMOOTHING_KERNEL)
                for values in (conservation[row.columns], row_occupancy - row_occupancy.mean())
            )
            yield (
                row,
                np.array(
                    [(mean_score[row.columns] - row_scores) * (column_weights[row.columns] > 0), *smoothed], np.float32
                ),
            )
