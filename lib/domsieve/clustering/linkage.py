"""The linkage methods: single, average, complete, fractional and SL-AL."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from domsieve.clustering.agglomeration import Linkage, agglomerate_graph
from domsieve.clustering.criteria import ClusteringParameters, convert_threshold
from domsieve.clustering.gene_models import FULL_LENGTH_COVERAGE, Composites
from domsieve.clustering.pairs import ProteinPairs
from domsieve.clustering.protein_index import ProteinIndex
from domsieve.util.arrays import concatenate_ranges, find_unique
from domsieve.util.graph import SimilarityGraph, find_connected_components
from domsieve.util.parallel import map_in_threads
from domsieve.util.typing import BoolArray, IndexArray, Int32Array

_MAX_SMALL_CLUSTER_SIZE = 5
# Multiples of the threshold that a merge requires: one best hit is weaker evidence than a family's mean.
_MERGE_FACTOR, _SINGLETON_FRAGMENT_MERGE_FACTOR = 5.0, 2.0
_TRUNCATION_WEIGHT = 1.5


_BLOCK_ROWS = 384
_MAX_BLOCK_COLUMNS = 4096
_MAX_BLOCK_CELLS = 2**24
_MAX_UNORDERED_COMPONENT_SIZE = 600
_GROUPING_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class ProteinNetwork:
    """The preprocessed hits, reusable for any method and threshold."""

    protein_index: ProteinIndex
    pairs: ProteinPairs
    graph: SimilarityGraph
    """The pairs, with their strength under the criterion."""
    composites: Composites | None
    """None if the hits have no positions."""


def cluster_network(network: ProteinNetwork, parameters: ClusteringParameters) -> tuple[Int32Array, BoolArray]:
    """Return each node's cluster label, and whether its initial cluster was reclustered."""
    graph, min_strength = network.graph, convert_threshold(parameters.criterion, parameters.threshold)
    is_reclustered = np.zeros(graph.size, bool)
    if parameters.method == "sl-al" and parameters.min_identity is None:
        labels, is_reclustered = _cluster_by_sl_al(network, parameters, min_strength)
    elif parameters.method in ("average", "complete"):
        labels = agglomerate_graph(graph, min_strength, parameters.method)
    else:
        strong_links = graph.select_rows(graph.strength >= min_strength)
        is_fractional = parameters.method == "fractional"
        labels = (
            cluster_by_fractional_linkage(strong_links, parameters.min_lek)
            if is_fractional
            else find_connected_components(graph.size, strong_links.a, strong_links.b)
        )

    # Average linkage bounds only the mean identity; complete linkage bounds that of every pair.
    limits: dict[Linkage, float | None] = {"average": parameters.min_identity, "complete": parameters.identity_floor}
    for linkage, percent in limits.items():
        if percent is not None:
            identities = network.pairs.to_graph(network.pairs.measures["identity"])
            labels, is_split = _recluster_loose_clusters(
                labels, identities, convert_threshold("identity", percent), linkage
            )
            is_reclustered |= is_split
    return labels, is_reclustered


def cluster_by_fractional_linkage(graph: SimilarityGraph, min_lek: float) -> Int32Array:
    """Join every two nodes, adjacent or not, whose Lek similarity reaches `min_lek`, and return the cluster labels.

    Lek (Venter et al. 2001) is the Dice coefficient of two nodes' match lists; each list includes the node itself.

    >>> slides = SimilarityGraph(4, np.array([0, 0, 1, 2]), np.array([1, 2, 2, 3]), np.ones(4))
    >>> cluster_by_fractional_linkage(slides, 0.75).tolist(), cluster_by_fractional_linkage(slides, 1).tolist()
    ([0, 0, 0, 3], [0, 0, 2, 3])
    """
    order = _order_by_locality(graph)
    adjacency = _AdjacencyLists(graph, np.argsort(order).astype(np.int32))
    links = [(np.zeros(0, np.int32), np.zeros(0, np.int32))]
    linked_count = np.count_nonzero(adjacency.sizes > 1)
    chunks = np.split(np.arange(linked_count), np.arange(_BLOCK_ROWS, linked_count, _BLOCK_ROWS))

    def link_chunk(chunk: IndexArray) -> list[tuple[Int32Array, Int32Array]]:
        return [
            ends
            for block, columns in _iter_blocks(adjacency, chunk)
            for ends in _iter_lek_links(adjacency, block, columns, min_lek)
        ]

    with threadpool_limits(1):  # BLAS threading is slower on matrices this small
        links += chain.from_iterable(map_in_threads(link_chunk, chunks))
    a, b = (order[np.concatenate(ends)] for ends in zip(*links, strict=True))
    return find_connected_components(graph.size, a, b)


def _cluster_by_sl_al(
    network: ProteinNetwork, parameters: ClusteringParameters, min_strength: float
) -> tuple[Int32Array, BoolArray]:
    graph, composites = network.graph, network.composites
    components = find_connected_components(graph.size, graph.a, graph.b)
    if parameters.criterion != "covered" or composites is None:
        return _recluster_loose_clusters(components, graph, min_strength, "average")
    labels, is_reclustered = _recluster_loose_clusters(
        components, graph.select_rows(~composites.is_bridge), min_strength, "average"
    )
    return _merge_small_clusters(
        labels, network.pairs, network.protein_index.lengths, ~composites.is_bridge, min_strength
    ), is_reclustered


def _recluster_loose_clusters(
    labels: Int32Array, graph: SimilarityGraph, min_strength: float, linkage: Linkage
) -> tuple[Int32Array, BoolArray]:
    """Recluster each cluster that has a pair below `min_strength`. Return the labels and a mask of those nodes."""
    link_label = labels.take(graph.a)
    is_internal = link_label == labels.take(graph.b)
    sizes = np.bincount(labels, minlength=graph.size)
    strong_counts = np.bincount(link_label[is_internal & (graph.strength >= min_strength)], minlength=graph.size)
    is_loose = (strong_counts < sizes * (sizes - 1) // 2).take(labels)
    new_labels = agglomerate_graph(graph.select_rows(is_internal & is_loose.take(graph.a)), min_strength, linkage)
    return np.where(is_loose, new_labels, labels), is_loose


def _merge_small_clusters(
    labels: Int32Array, pairs: ProteinPairs, lengths: Int32Array, is_usable: BoolArray, min_strength: float
) -> Int32Array:
    """Merge each small cluster into the larger cluster that its members match best, using the `is_usable` pairs.

    Covered identity penalises length differences, which separates fragments and overextended gene models from their
    families. This step counts only the shorter protein's coverage. Each small cluster joins at most one cluster, so
    large clusters are never chained.
    """
    sizes = np.bincount(labels, minlength=pairs.size)
    is_small = (sizes <= _MAX_SMALL_CLUSTER_SIZE).take(labels)
    rows = np.flatnonzero((is_small.take(pairs.a) | is_small.take(pairs.b)) & is_usable)
    rows = rows[labels[pairs.a[rows]] != labels[pairs.b[rows]]]
    a, b = pairs.a[rows], pairs.b[rows]
    rank = np.argsort(np.lexsort((lengths, sizes)))
    a_is_smaller = rank[labels[a]] < rank[labels[b]]
    member, homologue = np.where(a_is_smaller, a, b), np.where(a_is_smaller, b, a)

    identity, coverage, is_truncated = (
        pairs.measures[name][rows] for name in ("identity", "shorter_coverage", "is_truncated")
    )
    is_singleton_fragment = (sizes[labels[member]] == 1) & (
        lengths[member] <= FULL_LENGTH_COVERAGE * lengths[homologue]
    )
    required_strength = min_strength * np.where(is_singleton_fragment, _SINGLETON_FRAGMENT_MERGE_FACTOR, _MERGE_FACTOR)
    relative_strength = identity * coverage * np.where(is_truncated, _TRUNCATION_WEIGHT, 1) / required_strength

    # Take each member's best link to each larger cluster, then average over the members of the small cluster.
    node_count = np.int64(pairs.size)
    member_keys, member_key_index = np.unique(member * node_count + labels[homologue], return_inverse=True)
    best_strength = np.zeros(len(member_keys))
    np.maximum.at(best_strength, member_key_index, relative_strength)
    cluster_keys, cluster_key_index = np.unique(
        labels[member_keys // node_count] * node_count + member_keys % node_count, return_inverse=True
    )
    small, large = (part.astype(np.int32) for part in np.divmod(cluster_keys, node_count))
    mean_strength = np.bincount(cluster_key_index, best_strength, len(cluster_keys)) / sizes[small]
    order = np.lexsort((-mean_strength, small))
    merges = order[np.unique(small[order], return_index=True)[1]]
    merges = merges[mean_strength[merges] >= 1]
    return find_connected_components(pairs.size, small[merges], large[merges]).take(labels)


class _AdjacencyLists:
    """The adjacency matrix with a full diagonal, in compressed sparse rows, with nodes renumbered by `new_index`."""

    def __init__(self, graph: SimilarityGraph, new_index: Int32Array) -> None:
        a, b, diagonal = new_index.take(graph.a), new_index.take(graph.b), np.arange(graph.size, dtype=np.int32)
        rows = np.concatenate([a, b, diagonal])
        self.sizes = np.bincount(rows, minlength=graph.size)
        self.starts = np.cumsum(self.sizes) - self.sizes
        keys = rows.astype(np.int64)
        keys <<= 32
        keys |= np.concatenate([b, a, diagonal], out=rows)
        keys.sort()
        self.matches = keys.astype(np.int32)

    def get_matches(self, nodes: NDArray[np.integer]) -> tuple[IndexArray, Int32Array]:
        """Return (index into `nodes`, matched node) for every match of `nodes`."""
        sizes = self.sizes[nodes]
        return np.repeat(np.arange(len(nodes)), sizes), self.matches.take(concatenate_ranges(self.starts[nodes], sizes))


def _order_by_locality(graph: SimilarityGraph) -> Int32Array:
    """Order the nodes so that families are contiguous, with isolated nodes last. This affects only speed."""
    levels = [np.arange(graph.size, dtype=np.int32)]
    is_isolated = np.ones(graph.size, bool)
    is_isolated[graph.a] = is_isolated[graph.b] = False
    component = find_connected_components(graph.size, graph.a, graph.b)
    graph = graph.select_rows((np.bincount(component) > _MAX_UNORDERED_COMPONENT_SIZE).take(component).take(graph.a))
    for _ in range(_GROUPING_ROUNDS):  # Borůvka rounds: each group joins its nearest neighbour
        closest = graph.select_rows(np.logical_or(*graph.find_strongest_links()))
        group = find_connected_components(graph.size, closest.a, closest.b)
        levels.append(group.take(levels[-1]))
        a, b = group.take(graph.a), group.take(graph.b)
        graph = SimilarityGraph(graph.size, a, b, graph.strength).select_rows(a != b)
    return np.lexsort([*levels, component, is_isolated]).astype(np.int32)


def _iter_blocks(adjacency: _AdjacencyLists, chunk: IndexArray) -> Iterator[tuple[IndexArray, Int32Array]]:
    """Split `chunk` into blocks that fit a dense matrix, and yield each with the union of its matches."""
    stack = [chunk]
    while stack:
        block = stack.pop()
        columns = find_unique(adjacency.get_matches(block)[1])
        if len(columns) > _MAX_BLOCK_COLUMNS and len(block) > 1:
            stack += np.array_split(block, 2)
        elif len(block):
            yield block, columns


def _iter_lek_links(
    adjacency: _AdjacencyLists, block: IndexArray, columns: Int32Array, min_lek: float
) -> Iterator[tuple[Int32Array, Int32Array]]:
    """Yield a spanning set of the links from `block` to later nodes whose Lek similarity reaches `min_lek`."""
    min_lek -= 1e-9
    column, match = adjacency.get_matches(columns)
    # Prune by an upper bound on Lek, from the matches shared with the whole block and the block's shortest list.
    neighbours, shared_counts = np.unique(match, return_counts=True)
    is_candidate = 2 * shared_counts >= min_lek * (
        adjacency.sizes[neighbours] + np.maximum(shared_counts, adjacency.sizes[block].min())
    )
    candidates = neighbours[is_candidate & (neighbours >= block[0])]  # the block itself comes first
    candidate_index = np.full(len(adjacency.sizes), -1, np.int32)
    candidate_index[candidates] = np.arange(len(candidates))
    row = candidate_index.take(match)
    entries = np.flatnonzero(row >= 0)
    row, column = row.take(entries), column.take(entries)

    batch_size = max(_MAX_BLOCK_CELLS // len(columns), len(block))
    block_matrix = None
    for start in range(0, len(candidates), batch_size):
        batch = candidates[start : start + batch_size]
        in_batch = slice(None) if len(candidates) <= batch_size else (row >= start) & (row < start + batch_size)
        matrix = np.zeros((len(batch), len(columns)), np.float32)
        matrix[row[in_batch] - start, column[in_batch]] = 1
        block_matrix = matrix[: len(block)] if block_matrix is None else block_matrix
        min_shared = np.add.outer(adjacency.sizes[batch] * (min_lek / 2), adjacency.sizes[block] * (min_lek / 2))
        a, b = np.divmod(np.flatnonzero(matrix @ block_matrix.T >= min_shared).astype(np.int32), np.int32(len(block)))
        yield (
            candidates[: start + len(batch)],
            candidates[find_connected_components(start + len(batch), a + start, b)],
        )
