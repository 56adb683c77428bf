"""Concatenated storage of the residues of many proteins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.core.alignment import STANDARD_LETTERS
from domsieve.sequence.encoding import encode_residues
from domsieve.util.arrays import concatenate_ranges, find_run_starts
from domsieve.util.typing import BoolArray, Float32Array, IndexArray, UInt8Array

AMINO_ACIDS = STANDARD_LETTERS["protein"]
OTHER = len(AMINO_ACIDS)


@dataclass(frozen=True, eq=False)
class Residues:
    codes: UInt8Array
    """Indices into `AMINO_ACIDS`, or `OTHER`."""
    lengths: IndexArray

    @classmethod
    def from_sequences(cls, sequences: Sequence[str]) -> Self:
        codes = encode_residues("".join(sequences))
        return cls(codes, np.fromiter(map(len, sequences), np.intp, len(sequences)))

    @cached_property
    def offsets(self) -> IndexArray:
        """The start index of each protein, followed by the total length."""
        return np.append(0, np.cumsum(self.lengths))

    def get_slice(self, protein: int) -> slice:
        return slice(self.offsets[protein], self.offsets[protein + 1])

    def get_indices(self, proteins: IndexArray) -> IndexArray:
        return concatenate_ranges(self.offsets[proteins], self.lengths[proteins])

    def find_protein_indices(self, indices: IndexArray) -> IndexArray:
        """Return the index of the protein that contains each residue."""
        return np.searchsorted(self.offsets, indices, side="right") - 1

    def take(self, proteins: IndexArray) -> Self:
        return type(self)(self.codes[self.get_indices(proteins)], self.lengths[proteins])

    def iter_batches(self, size: int) -> Iterable[Self]:
        """Yield batches of whole proteins with about `size` residues each."""
        batch_starts = find_run_starts(self.offsets[:-1] // size).tolist()
        for first, stop in zip(batch_starts, [*batch_starts[1:], len(self.lengths)], strict=True):
            yield type(self)(self.codes[self.offsets[first] : self.offsets[stop]], self.lengths[first:stop])

    def find_runs(self, is_marked: BoolArray) -> tuple[IndexArray, IndexArray]:
        """Return the start and stop indices of each run of `is_marked`. Runs end at protein boundaries.

        >>> Residues.from_sequences(["MKV", "MA"]).find_runs(np.array([False, True, True, True, False]))
        (array([1, 3]), array([3, 4]))
        """
        is_joined = np.zeros(len(is_marked) + 1, bool)
        is_joined[1:-1] = is_marked[1:] & is_marked[:-1]
        is_joined[self.offsets] = False
        return np.flatnonzero(is_marked & ~is_joined[:-1]), np.flatnonzero(is_marked & ~is_joined[1:]) + 1

    def compute_window_means(self, values: NDArray[Any], window: int) -> Float32Array:
        """Average `values` over an odd `window`, truncated at the ends of each protein.

        >>> Residues.from_sequences(["MKV", "MA"]).compute_window_means(np.array([3, 0, 0, 6, 2]), 3).tolist()
        [1.5, 1.0, 0.0, 4.0, 4.0]
        """
        radius = window // 2
        padded_indices = concatenate_ranges(self.offsets[:-1] + radius * np.arange(len(self.lengths)), self.lengths)
        sums, counts = np.zeros((2, len(values) + radius * len(self.lengths)))
        sums[padded_indices], counts[padded_indices] = values, 1
        sums, counts = (np.convolve(array, np.ones(window))[radius:][padded_indices] for array in (sums, counts))
        return np.asarray(sums / counts, np.float32)
