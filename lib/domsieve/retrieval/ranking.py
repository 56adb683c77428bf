"""Reduce a search to what ROCn needs: every true pair, and the top-ranked false pairs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domsieve.core.hits import Hits, detect_target_cap
from domsieve.defaults import RankBy
from domsieve.errors import InputError
from domsieve.retrieval.gold_standard import GoldStandard, Relation
from domsieve.util.arrays import argsort_stable, find_run_starts, find_unique
from domsieve.util.parallel import map_in_threads
from domsieve.util.typing import Float64Array, IndexArray, Int32Array

type Pairs = dict[str, NDArray[Any]]
"""Columns `query` and `target` (indices into the gold standard) and `key` (the E-value, or minus the score)."""

_CHUNK_ROWS = 250_000
_MAX_CHUNKS = 255
_SUMMED_FIELDS = ("false_counts", "first_false_targets", "unknown_pairs", "targets_per_query", "queries_per_target")


@dataclass(frozen=True, eq=False)
class Ranking:
    """The true pairs and the top-ranked false pairs of one method."""

    measure: str
    true: Pairs
    """Related pairs, with their `relation` and `query_false_ahead`, the same query's false pairs ranked ahead."""
    false: Pairs
    """The best unrelated pairs, best first."""
    false_counts: IndexArray
    """The total number of unrelated pairs of each query."""
    first_false_targets: IndexArray
    """One plus the target of each query's top-ranked unrelated pair; 0 if it has none."""
    unknown_pairs: int
    targets_per_query: IndexArray
    """Indexed by the names in the hits, including those missing from the gold standard."""
    queries_per_target: IndexArray

    @property
    def cap(self) -> int | None:
        """The apparent limit on targets per query, if any."""
        return detect_target_cap(self.targets_per_query, self.queries_per_target)


def rank_hits(
    hits: Hits, truth_indices: Int32Array, standard: GoldStandard, rank_by: RankBy, max_false_pairs: int
) -> Ranking:
    """Classify each ordered pair once, by its best row.

    `truth_indices` maps each name in `hits` to its index in the gold standard, or to -1.
    """
    measure = _choose_measure(hits, rank_by)
    row_counts = np.zeros(len(truth_indices), np.intp)
    np.add.at(row_counts, hits.query, 1)
    # Chunks of whole queries keep each sort in the CPU cache, and bound the temporary memory.
    chunk_rows = max(_CHUNK_ROWS, len(hits) // _MAX_CHUNKS + 1)
    chunk_of_query = ((np.cumsum(row_counts) - row_counts) // chunk_rows).astype(np.uint8)
    chunk_of_row = chunk_of_query[hits.query]

    def rank_chunk(chunk: np.uint8) -> Ranking:
        return _rank_rows(
            hits, np.flatnonzero(chunk_of_row == chunk), measure, truth_indices, standard, max_false_pairs
        )

    chunks = map_in_threads(rank_chunk, list(find_unique(chunk_of_query[row_counts > 0])))
    merged = next(chunks)
    true = [merged.true]
    for chunk in chunks:
        true.append(chunk.true)
        sums = {name: getattr(merged, name) + getattr(chunk, name) for name in _SUMMED_FIELDS}
        merged = replace(
            merged, false=_select_top_pairs(_concatenate_pairs([merged.false, chunk.false]), max_false_pairs), **sums
        )
    order = np.lexsort((merged.false["target"], merged.false["query"], merged.false["key"]))
    return replace(merged, true=_concatenate_pairs(true), false=_take_pairs(merged.false, order))


def _choose_measure(hits: Hits, rank_by: RankBy) -> str:
    candidates = {"auto": ("evalue", "score", "identity"), "evalue": ("evalue",), "score": ("score", "identity")}[
        rank_by
    ]
    for measure in candidates:
        if measure in hits.measures:
            return measure
    raise InputError(f"{hits.label}: it has no {candidates[0]} column to rank by. Name its columns with `columns`.")


def _compute_sort_keys(hits: Hits, rows: IndexArray, measure: str) -> Float64Array:
    values = hits.measures[measure].take(rows).astype(np.float64, copy=False)
    if measure != "evalue":
        return -values
    if "score" in hits.measures:
        # An E-value of 0 is an underflow, so the score breaks those ties.
        zeros = np.flatnonzero(values == 0)
        values[zeros] = -np.abs(hits.measures["score"][rows[zeros]])
    return values


def _rank_rows(
    hits: Hits, rows: IndexArray, measure: str, truth_indices: Int32Array, standard: GoldStandard, max_false_pairs: int
) -> Ranking:
    query, target = hits.query.take(rows), hits.target.take(rows)
    pair = query * np.int64(len(truth_indices)) + target
    order = argsort_stable(pair)
    starts = find_run_starts(pair.take(order))
    key = _compute_sort_keys(hits, rows.take(order), measure)
    if len(starts) < len(rows):
        key, order = np.minimum.reduceat(key, starts), order.take(starts)
    query, target = query.take(order), target.take(order)
    degrees = [np.bincount(side, minlength=len(truth_indices)) for side in (query, target)]

    query, target = truth_indices.take(query), truth_indices.take(target)
    is_known = (query >= 0) & (target >= 0)
    relation = standard.classify_pairs(query, target)
    is_scored = is_known & (query != target) & standard.is_query.take(query) & standard.is_searched.take(target)
    relation[~is_scored] = Relation.UNDECIDED
    pairs: Pairs = {"query": query, "target": target, "key": key}
    true = _take_pairs(pairs | {"relation": relation}, np.flatnonzero(relation > Relation.UNRELATED))
    false = _take_pairs(pairs, np.flatnonzero(relation == Relation.UNRELATED))
    protein_count = len(standard.truth)
    true["query_false_ahead"] = _count_query_false_ahead(true, false, protein_count)
    false_counts = np.bincount(false["query"], minlength=protein_count)
    return Ranking(
        measure,
        true,
        _select_top_pairs(false, max_false_pairs),
        false_counts,
        _find_first_false_targets(false, protein_count),
        int((~is_known).sum()),
        *degrees,
    )


def _count_query_false_ahead(true: Pairs, false: Pairs, protein_count: int) -> IndexArray:
    """Count, for each true pair, the false pairs of its query that rank at least as high."""
    worst_true_keys = np.full(protein_count, -np.inf)
    np.maximum.at(worst_true_keys, true["query"], true["key"])
    false = _take_pairs(false, np.flatnonzero(false["key"] <= worst_true_keys.take(false["query"])))
    # Replace keys by their ranks, so that (query, key) packs into one integer.
    unique_keys, ranks = np.unique(np.concatenate([true["key"], false["key"]]), return_inverse=True)
    query_offsets = true["query"] * np.int64(len(unique_keys))
    packed_false_keys = np.sort(false["query"] * np.int64(len(unique_keys)) + ranks[len(query_offsets) :])
    return np.searchsorted(packed_false_keys, query_offsets + ranks[: len(query_offsets)], "right") - np.searchsorted(
        packed_false_keys, query_offsets
    )


def _find_first_false_targets(false: Pairs, protein_count: int) -> IndexArray:
    best_keys, targets = np.full(protein_count, np.inf), np.zeros(protein_count, np.intp)
    np.minimum.at(best_keys, false["query"], false["key"])
    is_first = false["key"] == best_keys.take(false["query"])
    np.maximum.at(targets, false["query"][is_first], false["target"][is_first] + 1)
    return targets


def _select_top_pairs(pairs: Pairs, count: int) -> Pairs:
    """Select the `count` pairs with the lowest keys, breaking ties by query and target."""
    if len(pairs["key"]) <= count:
        return pairs
    threshold = np.partition(pairs["key"], count - 1)[count - 1]
    better, tied = np.flatnonzero(pairs["key"] < threshold), np.flatnonzero(pairs["key"] == threshold)
    tied = tied[np.lexsort((pairs["target"][tied], pairs["query"][tied]))]
    return _take_pairs(pairs, np.concatenate([better, tied])[:count])


def _take_pairs(pairs: Pairs, indices: IndexArray) -> Pairs:
    return {name: column.take(indices) for name, column in pairs.items()}


def _concatenate_pairs(parts: list[Pairs]) -> Pairs:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
