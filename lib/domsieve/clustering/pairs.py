"""Merging of hit rows into one record per unordered pair of proteins."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from domsieve.clustering.protein_index import ProteinIndex
from domsieve.core.hits import POSITIONS, Hits
from domsieve.util.arrays import argsort_stable, compute_run_indices, find_run_starts, reduce_runs
from domsieve.util.graph import SimilarityGraph
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import Float32Array, IndexArray, Int32Array

type _Columns = dict[str, NDArray[Any]]

_CHUNK_ROWS = 100_000
_MAX_TERMINAL_OVERHANG, _MIN_EXTENSION = 5, 50  # residues
# (measure, reducer, its identity element), in order of priority for selecting a pair's best row.
_RANKING_MEASURES: tuple[tuple[str, np.ufunc, float], ...] = (
    ("score", np.maximum, -np.inf),
    ("evalue", np.minimum, np.inf),
    ("identity", np.maximum, -np.inf),
)


@dataclass(frozen=True, eq=False)
class ProteinPairs:
    """The pairs of different proteins that have a hit, sorted, with `a` < `b`."""

    size: int
    """The number of nodes."""
    a: Int32Array
    b: Int32Array
    measures: Mapping[str, NDArray[Any]]
    """Whichever of these the hits support:

    - `score`, `evalue`, `identity`: of the pair's best row.
    - `shorter_coverage`, `longer_coverage`: the fraction of each protein that the union of all rows covers.
    - `start`, `end`: the extent of that union on the longer protein.
    - `is_truncated`: the alignment reaches a terminus of the shorter protein, and the longer one extends beyond it.
    """

    def __len__(self) -> int:
        return len(self.a)

    def to_graph(self, strength: NDArray[np.floating]) -> SimilarityGraph:
        return SimilarityGraph(self.size, self.a, self.b, strength.astype(np.float64, copy=False))

    def sort_ends_by_length(self, lengths: Int32Array, indices: IndexArray) -> tuple[Int32Array, Int32Array]:
        """Return the (shorter, longer) nodes of the pairs at `indices`."""
        a, b = self.a.take(indices), self.b.take(indices)
        a_is_shorter = lengths.take(a) <= lengths.take(b)
        return np.where(a_is_shorter, a, b), np.where(a_is_shorter, b, a)


def merge_hits_by_pair(hits: Hits, protein_index: ProteinIndex, max_evalue: float, min_coverage: float) -> ProteinPairs:
    """Merge each pair's rows within `max_evalue`, in both directions, and keep pairs that reach `min_coverage`."""

    def merge_chunk(rows: IndexArray) -> _Columns:
        merged = _merge_rows(hits, protein_index, rows)
        if min_coverage > 0:
            is_covered = merged["shorter_coverage"] >= np.float32(min_coverage)
            return {name: values[is_covered] for name, values in merged.items()}
        return merged

    chunks = _partition_rows(hits, protein_index, max_evalue)
    columns: _Columns = {}
    pair_count = 0
    for merged in track_progress(map_in_threads(merge_chunk, chunks), "Merging hits", len(chunks)):
        # Overallocation is free: unwritten pages are never resident.
        columns = columns or {name: np.empty(len(hits), values.dtype) for name, values in merged.items()}
        for name, values in merged.items():
            columns[name][pair_count : pair_count + len(values)] = values
        pair_count += len(merged["a"])
    columns = {name: values[:pair_count] for name, values in columns.items()}
    return ProteinPairs(protein_index.size, columns.pop("a"), columns.pop("b"), columns)


def _partition_rows(hits: Hits, protein_index: ProteinIndex, max_evalue: float) -> list[IndexArray]:
    """Partition the rows within `max_evalue` into cache-sized chunks, by the smaller node of each pair."""
    chunk_count = min(len(hits) // _CHUNK_ROWS + 1, 2**16 - 1)
    # Low indices are more often a pair's smaller node, so their chunks span fewer nodes.
    node_chunk = (
        (chunk_count * (1 - (1 - protein_index.hit_nodes / protein_index.size) ** 2))
        .clip(max=chunk_count - 1)
        .astype(np.uint16)
    )
    row_chunk = np.minimum(node_chunk.take(hits.query), node_chunk.take(hits.target))
    if "evalue" in hits.measures:
        row_chunk[hits.measures["evalue"] > max_evalue] = chunk_count
    order = np.argsort(row_chunk, kind="stable")
    return np.split(order, np.cumsum(np.bincount(row_chunk, minlength=chunk_count))[:chunk_count])[:chunk_count]


def _merge_rows(hits: Hits, protein_index: ProteinIndex, rows: IndexArray) -> _Columns:
    query, target = (
        protein_index.hit_nodes.take(hits.query.take(rows)),
        protein_index.hit_nodes.take(hits.target.take(rows)),
    )
    a, b = np.minimum(query, target), np.maximum(query, target)
    keys = np.where(a == b, 0, a * np.int64(protein_index.size) + b)
    order = argsort_stable(keys)[np.count_nonzero(a == b) :]
    starts = find_run_starts(keys.take(order))
    pair_index = compute_run_indices(starts, len(order))
    rows, first = rows.take(order), order.take(starts)
    merged = {"a": a.take(first), "b": b.take(first)}

    is_best = np.ones(len(rows), bool)
    for name, reducer, worst in _RANKING_MEASURES:
        if name in hits.measures:
            values = hits.measures[name].take(rows)
            best = reduce_runs(reducer, np.where(is_best, values, worst), pair_index, starts)
            is_best &= values == best.take(pair_index)
            merged[name] = best if name == "evalue" else best.astype(np.float32)
    if all(name in hits.measures for name in POSITIONS):
        a_length, b_length = protein_index.lengths.take(merged["a"]), protein_index.lengths.take(merged["b"])
        shorter = np.where(a_length <= b_length, merged["a"], merged["b"])
        query_is_shorter = query.take(order) == shorter.take(pair_index)
        qstart, qend, tstart, tend = (hits.measures[name].take(rows) for name in POSITIONS)
        shorter_region = _merge_intervals(
            np.where(query_is_shorter, qstart, tstart), np.where(query_is_shorter, qend, tend), pair_index, starts
        )
        longer_region = _merge_intervals(
            np.where(query_is_shorter, tstart, qstart), np.where(query_is_shorter, tend, qend), pair_index, starts
        )
        merged |= _compute_coverage(
            shorter_region, longer_region, np.minimum(a_length, b_length), np.maximum(a_length, b_length)
        )
    return merged


class _CoveredRegion(NamedTuple):
    """The union of each pair's aligned intervals on one of its proteins."""

    residues: Int32Array
    first: Int32Array
    last: Int32Array


def _compute_coverage(
    shorter_region: _CoveredRegion, longer_region: _CoveredRegion, short_length: Int32Array, long_length: Int32Array
) -> _Columns:
    is_start_truncated = (shorter_region.first - 1 <= _MAX_TERMINAL_OVERHANG) & (
        longer_region.first - 1 >= _MIN_EXTENSION
    )
    is_end_truncated = (short_length - shorter_region.last <= _MAX_TERMINAL_OVERHANG) & (
        long_length - longer_region.last >= _MIN_EXTENSION
    )
    return {
        "shorter_coverage": _compute_fraction(shorter_region.residues, short_length),
        "longer_coverage": _compute_fraction(longer_region.residues, long_length),
        "start": longer_region.first,
        "end": longer_region.last,
        "is_truncated": is_start_truncated | is_end_truncated,
    }


def _merge_intervals(
    begins: Int32Array, ends: Int32Array, pair_index: IndexArray, starts: IndexArray
) -> _CoveredRegion:
    first, last = reduce_runs(np.minimum, begins, pair_index, starts), reduce_runs(np.maximum, ends, pair_index, starts)
    covered = last - first + 1
    # Intervals that share a residue have no gaps, which is the common case.
    has_gaps = reduce_runs(np.maximum, begins, pair_index, starts) > reduce_runs(np.minimum, ends, pair_index, starts)
    rows = np.flatnonzero(has_gaps.take(pair_index))
    offset = pair_index.take(rows) << 32
    opens, closes = np.sort(offset + begins.take(rows)), np.sort(offset + ends.take(rows))
    gaps = np.where(offset[1:] == offset[:-1], opens[1:] - closes[:-1] - 1, 0).clip(min=0)
    np.subtract.at(covered, offset[1:] >> 32, gaps.astype(np.int32))
    return _CoveredRegion(covered, first, last)


def _compute_fraction(covered: Int32Array, lengths: Int32Array) -> Float32Array:
    fraction: Float32Array = np.divide(covered, np.maximum(lengths, 1), dtype=np.float32).clip(0, 1)
    return fraction
