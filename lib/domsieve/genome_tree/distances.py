"""Distances between genomes, from the presence of families."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from domsieve.defaults import Distance
from domsieve.util.parallel import map_in_threads
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

_TILE_SIZE = 256  # genomes; a tile of distances fits in the cache
_PACKING_BASE = 2**12  # float32 holds two integers below this exactly, in any order of summation


# Arguments: the number of shared families, and the family counts of the two genomes.
_DISTANCES: dict[Distance, Callable[[Float64Array, Float64Array, Float64Array], Float64Array]] = {
    "jaccard": lambda shared, a, b: 1 - shared / (a + b - shared),
    "dice": lambda shared, a, b: 1 - 2 * shared / (a + b),
    "ochiai": lambda shared, a, b: 1 - shared / np.sqrt(a * b),
    "simpson": lambda shared, a, b: 1 - shared / np.minimum(a, b),
    "korbel": lambda shared, a, b: 1 - shared / _compute_korbel_size(a, b),
    # The minimum of 0.5 shared families keeps the distance finite.
    "log-korbel": lambda shared, a, b: np.log(_compute_korbel_size(a, b) / np.maximum(shared, 0.5)),
}


@dataclass(frozen=True, eq=False)
class GenomeContent:
    """The presence of families in genomes. Private families, which are most of a pangenome, are only counted."""

    shared: BoolArray
    """Genomes by the families that are in several genomes."""
    family_codes: IndexArray
    """Per family: its column in `shared`, or the bitwise complement of its only genome."""

    @classmethod
    def from_cells(cls, genome: IndexArray, family: IndexArray) -> Self:
        """Build the content from row and column indices, which may repeat and must not skip a value."""
        family_codes = np.empty(family.max() + 1, np.intp)
        family_codes[family] = ~genome
        is_shared = np.zeros(len(family_codes), bool)
        is_shared[family[family_codes[family] != ~genome]] = True
        family_codes[is_shared] = np.arange(is_shared.sum())
        shared = np.zeros((genome.max() + 1, is_shared.sum()), bool)
        shared[genome[is_shared[family]], family_codes[family[is_shared[family]]]] = True
        return cls(shared, family_codes)

    def resample(self, rng: np.random.Generator) -> Self:
        """Draw a bootstrap replicate of the families."""
        return replace(self, family_codes=rng.choice(self.family_codes, len(self.family_codes)))


def compute_content_distances(content: GenomeContent, distance: Distance) -> Float64Array:
    """Return the square matrix of distances between the genomes."""
    codes = content.family_codes
    present = content.shared.take(codes[codes >= 0], axis=1)
    genome_count = len(present)
    # A bootstrap sample can leave a small genome with no family at all.
    sizes = np.count_nonzero(present, axis=1) + np.bincount(~codes[codes < 0], minlength=genome_count)
    sizes = np.maximum(sizes, 1).astype(np.float64)
    is_variable = ~present.all(axis=0)
    universal_count = np.count_nonzero(~is_variable)
    variable = present.compress(is_variable, axis=1)
    # Split the families, so that no count reaches the packing base.
    parts = np.array_split(variable, variable.shape[1] // (_PACKING_BASE - 1) + 1, axis=1)
    packed_parts = [_pack_row_pairs(part) for part in parts]
    distances = np.empty((genome_count, genome_count))

    def fill_strip(top: int) -> None:
        rows = slice(top, min(top + _TILE_SIZE, genome_count))
        strip = np.zeros((rows.stop - top, (rows.stop + 1) // 2, 2), np.int32)
        for part, packed in zip(parts, packed_parts, strict=True):
            packed_counts = (part[rows].astype(np.float32) @ packed[: strip.shape[1]].T).astype(np.int32)
            strip[..., 0] += packed_counts & (_PACKING_BASE - 1)
            strip[..., 1] += packed_counts // _PACKING_BASE
        for left in range(0, rows.stop, _TILE_SIZE):
            columns = slice(left, min(left + _TILE_SIZE, genome_count))
            shared = np.add(strip.reshape(len(strip), -1)[:, columns], universal_count, dtype=np.float64)
            tile = _DISTANCES[distance](shared, sizes[rows, None], sizes[columns])
            distances[rows, columns], distances[columns, rows] = tile, tile.T

    # Each thread computes whole strips, so BLAS must not start threads of its own.
    with threadpool_limits(1) if genome_count > _TILE_SIZE else nullcontext():
        list(map_in_threads(fill_strip, range(0, genome_count, _TILE_SIZE)[::-1]))  # the longest first
    np.fill_diagonal(distances, 0.0)
    return distances


def _pack_row_pairs(present: BoolArray) -> Float32Array:
    """Pack two genomes into each row, so that one product counts the families shared with both."""
    packed = present[::2].astype(np.float32)
    packed[: len(present) // 2] += present[1::2] * np.float32(_PACKING_BASE)
    return packed


def _compute_korbel_size(a: Float64Array, b: Float64Array) -> Float64Array:
    """Return a mean genome size that favours the smaller (Korbel et al. 2002, Trends Genet 18:158-162)."""
    return np.asarray(a * b / np.sqrt((a * a + b * b) / 2))
