"""Exact average and complete linkage on a sparse graph.

Both linkages are reducible: a merged cluster is never closer to a third cluster than the closer of its parts was.
Mutual nearest neighbours can therefore merge in any order (Murtagh 1983), and connected components at the threshold
are independent.

Sparse components are processed together in vectorised rounds, each of which merges all mutual nearest neighbours.
Dense components, and whatever remains after `_MAX_ROUNDS`, could need one round per merge. They use the
nearest-neighbour chain algorithm instead.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from domsieve.util.arrays import argsort_stable, compute_run_indices, find_run_starts, reduce_runs
from domsieve.util.graph import SimilarityGraph, find_connected_components
from domsieve.util.typing import BoolArray, Float64Array, IndexArray, Int32Array

type Linkage = Literal["average", "complete"]


_MAX_ROUNDS = 100
# A dense matrix may use 0.5 GB, or about as much memory as one round over its links.
_MAX_MATRIX_NODES, _MAX_CELLS_PER_LINK = 8000, 16
# Run time of the dense algorithm in microseconds. The rounds take about 1 microsecond per link.
_NODE_COST, _CELL_COST = 8, 0.015


def agglomerate_graph(graph: SimilarityGraph, threshold: float, linkage: Linkage) -> Int32Array:
    """Merge the closest clusters until no link reaches `threshold` (> 0), and return each node's cluster label.

    >>> path = SimilarityGraph(3, np.array([0, 1]), np.array([1, 2]), np.array([9.0, 8.0]))
    >>> agglomerate_graph(path, 4, "average").tolist(), agglomerate_graph(path, 4, "complete").tolist()
    ([0, 0, 0], [0, 0, 2])
    """
    sizes = np.ones(graph.size)
    merges = []
    if linkage == "complete":
        graph = graph.select_rows(graph.strength >= threshold)
    for _ in range(_MAX_ROUNDS):
        if not len(graph):
            break
        strong_links = graph.select_rows(graph.strength >= threshold)
        component = find_connected_components(graph.size, strong_links.a, strong_links.b)
        del strong_links
        link_component = component.take(graph.a)
        is_internal = link_component == component.take(graph.b)
        node_counts, link_counts = (
            np.bincount(labels, minlength=graph.size) for labels in (component, link_component[is_internal])
        )
        uses_matrix = _should_use_matrix(node_counts, link_counts).take(link_component)
        for members, matrix in _iter_component_matrices(graph.select_rows(is_internal & uses_matrix), component):
            merges.append(members[_collect_chain_merges(_DenseLinks(matrix), sizes[members], threshold, linkage)])

        graph = graph.select_rows(is_internal & ~uses_matrix)
        mutual_links = graph.select_rows(np.logical_and(*graph.find_strongest_links()) & (graph.strength >= threshold))
        merges.append(np.column_stack([mutual_links.a, mutual_links.b]))
        graph = _contract_graph(graph, mutual_links, sizes, linkage)
        sizes[mutual_links.a] += sizes[mutual_links.b]
    merges.append(_collect_chain_merges(_SparseLinks(graph), sizes, threshold, linkage))
    return find_connected_components(graph.size, *np.concatenate(merges).T)


def _should_use_matrix(node_counts: IndexArray, link_counts: IndexArray) -> BoolArray:
    is_faster = link_counts > node_counts * (_NODE_COST + _CELL_COST * node_counts)
    return is_faster & ((node_counts <= _MAX_MATRIX_NODES) | (node_counts**2 <= _MAX_CELLS_PER_LINK * link_counts))


def _contract_graph(
    graph: SimilarityGraph, merges: SimilarityGraph, sizes: Float64Array, linkage: Linkage
) -> SimilarityGraph:
    """Merge node `b` into node `a` for each link of `merges`, and recompute the link strengths."""
    merged_node = np.arange(graph.size, dtype=np.int32)
    merged_node[merges.b] = merges.a
    weights = sizes if linkage == "average" else np.ones(graph.size)
    weight_fraction = weights / np.bincount(merged_node, weights, graph.size)[merged_node]
    is_unchanged = (weight_fraction == 1).take(graph.a) & (weight_fraction == 1).take(graph.b)
    unchanged, changed = graph.select_rows(is_unchanged), graph.select_rows(~is_unchanged)

    a, b = merged_node.take(changed.a), merged_node.take(changed.b)
    a, b = np.minimum(a, b), np.maximum(a, b)
    keys = a * np.int64(graph.size) + b
    order = argsort_stable(keys)  # a stable sort makes the floating-point sums reproducible
    starts = find_run_starts(keys.take(order))
    link_weights = weight_fraction.take(changed.a) * weight_fraction.take(changed.b)
    first_rows = order.take(starts)
    a, b, link_index = a.take(first_rows), b.take(first_rows), compute_run_indices(starts, len(order))
    if linkage == "average":
        means = np.bincount(link_index, (link_weights * changed.strength).take(order)).astype(np.float64, copy=False)
        contracted = SimilarityGraph(graph.size, a, b, means).select_rows(a != b)
    else:
        contracted = SimilarityGraph(
            graph.size, a, b, reduce_runs(np.minimum, changed.strength.take(order), link_index, starts)
        )
        contracted = contracted.select_rows(
            np.bincount(link_index, link_weights.take(order)) == 1
        )  # all member pairs are linked
    return SimilarityGraph(
        graph.size,
        np.concatenate([unchanged.a, contracted.a]),
        np.concatenate([unchanged.b, contracted.b]),
        np.concatenate([unchanged.strength, contracted.strength]),
    )


def _iter_component_matrices(
    graph: SimilarityGraph, component: Int32Array
) -> Iterator[tuple[Int32Array, Float64Array]]:
    """Yield the nodes and the dense strength matrix of each component that has links."""
    if not len(graph):
        return
    by_component = np.argsort(component, kind="stable").astype(np.int32)
    counts = np.bincount(component, minlength=graph.size)
    offsets = np.cumsum(counts) - counts
    matrix_index = np.empty(graph.size, np.int32)
    matrix_index[by_component] = np.arange(graph.size) - offsets[component[by_component]]
    link_component = component.take(graph.a)
    order = argsort_stable(link_component)
    for links in np.split(order, find_run_starts(link_component.take(order))[1:]):
        offset, count = offsets[link_component[links[0]]], counts[link_component[links[0]]]
        matrix = np.zeros((count, count))
        rows, columns = matrix_index.take(graph.a.take(links)), matrix_index.take(graph.b.take(links))
        matrix[rows, columns] = matrix[columns, rows] = graph.strength.take(links)
        yield by_component[offset : offset + count], matrix


class _DenseLinks:
    """Link strengths between clusters, as a square matrix."""

    def __init__(self, matrix: Float64Array) -> None:
        self.matrix = matrix
        self.nodes: Iterable[int] = range(len(matrix))

    def find_nearest(self, node: int) -> tuple[int, float]:
        row = self.matrix[node]
        neighbour = int(row.argmax())
        return neighbour, row.item(neighbour)

    def merge_clusters(self, kept: int, absorbed: int, absorbed_fraction: float, linkage: Linkage) -> None:
        row, absorbed_row = self.matrix[kept], self.matrix[absorbed]
        if linkage == "average":
            row += (absorbed_row - row) * absorbed_fraction
        else:
            np.minimum(row, absorbed_row, out=row)
        row[kept] = row[absorbed] = 0
        self.matrix[:, kept] = row
        self.matrix[:, absorbed] = 0


class _SparseLinks:
    """Link strengths between clusters, as one dictionary per cluster."""

    def __init__(self, graph: SimilarityGraph) -> None:
        self.rows = defaultdict[int, dict[int, float]](dict)
        for a, b, strength in zip(graph.a.tolist(), graph.b.tolist(), graph.strength.tolist(), strict=True):
            self.rows[a][b] = self.rows[b][a] = strength
        self.nodes: Iterable[int] = sorted(self.rows)

    def find_nearest(self, node: int) -> tuple[int, float]:
        row = self.rows[node]
        neighbour = max(row, key=row.__getitem__, default=node)
        return neighbour, row.get(neighbour, 0)

    def merge_clusters(self, kept: int, absorbed: int, absorbed_fraction: float, linkage: Linkage) -> None:
        row, absorbed_row = self.rows[kept], self.rows.pop(absorbed)
        del row[absorbed], absorbed_row[kept]
        for node in absorbed_row:
            del self.rows[node][absorbed]
        for node in row | absorbed_row:
            kept_strength, absorbed_strength = row.get(node, 0), absorbed_row.get(node, 0)
            row[node] = self.rows[node][kept] = (
                kept_strength + (absorbed_strength - kept_strength) * absorbed_fraction
                if linkage == "average"
                else min(kept_strength, absorbed_strength)
            )


def _iter_chain_merges(
    links: _DenseLinks | _SparseLinks, sizes: list[float], threshold: float, linkage: Linkage
) -> Iterator[tuple[int, int]]:
    """Yield the (kept, absorbed) merges of the nearest-neighbour chain algorithm. Modifies `links` and `sizes`."""
    is_active = [True] * len(sizes)
    for start in links.nodes:
        chain: list[tuple[int, float]] = []  # (cluster, strength of the link from its predecessor)
        while chain or is_active[start]:
            chain = chain or [(start, 0)]
            last, incoming_strength = chain[-1]
            nearest, strength = links.find_nearest(last)
            if strength < threshold:  # merges never strengthen links, so this cluster is final
                is_active[chain.pop()[0]] = False
            elif strength > incoming_strength:
                chain.append((nearest, strength))
            else:
                (absorbed, _), (kept, _) = chain.pop(), chain.pop()
                sizes[kept] += sizes[absorbed]
                links.merge_clusters(kept, absorbed, sizes[absorbed] / sizes[kept], linkage)
                is_active[absorbed] = False
                yield kept, absorbed


def _collect_chain_merges(
    links: _DenseLinks | _SparseLinks, sizes: Float64Array, threshold: float, linkage: Linkage
) -> Int32Array:
    return np.array(list(_iter_chain_merges(links, sizes.tolist(), threshold, linkage)), np.int32).reshape(-1, 2)
