import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

import domsieve
from domsieve.clustering import agglomeration
from domsieve.clustering import linkage as fractional
from domsieve.util.arrays import argsort_stable
from domsieve.util.graph import SimilarityGraph
from tests.clustering.helpers import format_hit, get_partition, make_partition, make_random_graph, to_partition

seeds = st.integers(0, 2**32 - 1)


def cluster_with_scipy(matrix, method, threshold):
    tree = hierarchy.linkage(squareform(1000 - matrix, checks=False), method)
    return to_partition(hierarchy.fcluster(tree, 1000 - threshold, "distance"))


@pytest.mark.parametrize("linkage", ["average", "complete"])
@pytest.mark.parametrize(
    ("max_matrix_nodes", "rounds"),
    [(0, 100), (12, 100), (8000, 100), (0, 2)],
    ids=["rounds", "rounds, then matrices", "matrices", "rounds, then dictionaries"],
)
@given(seeds, st.integers(2, 70), st.floats(0.05, 1), st.floats(1, 80))
def test_agglomerate_graph_matches_scipy(linkage, max_matrix_nodes, rounds, seed, size, density, threshold):
    graph, matrix = make_random_graph(seed, size, density)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agglomeration, "_MAX_MATRIX_NODES", max_matrix_nodes)
        patch.setattr(agglomeration, "_MAX_CELLS_PER_LINK", 0)
        patch.setattr(agglomeration, "_MAX_ROUNDS", rounds)
        patch.setattr(agglomeration, "_NODE_COST", 0)
        labels = agglomeration.agglomerate_graph(graph, threshold, linkage)
    assert to_partition(labels) == cluster_with_scipy(matrix, linkage, threshold)


def test_agglomerate_graph_handles_monotonic_path():
    nodes = np.arange(20_000, dtype=np.int32)
    path = SimilarityGraph(len(nodes), nodes[:-1], nodes[1:], np.linspace(30, 90, len(nodes) - 1))
    assert agglomeration.agglomerate_graph(path, 20, "complete").tolist() == (nodes // 2 * 2).tolist()


@pytest.mark.parametrize("method", ["single", "average", "complete"])
@pytest.mark.parametrize("criterion", ["evalue", "identity", "weighted"])
@pytest.mark.parametrize("seed", range(4))
def test_cluster_proteins_matches_scipy_for_shuffled_rows(write_file, method, criterion, seed):
    graph, matrix = make_random_graph(seed, 40, 0.8)
    rows = [format_hit(node, node, 100, evalue=0, score=100) for node in range(graph.size)]
    for a, b, strength in zip(graph.a, graph.b, graph.strength, strict=True):
        rows.append(format_hit(a, b, strength, evalue=10**-strength, score=strength))
        rows.append(format_hit(b, a, strength / 2, evalue=10 ** (-strength / 2), score=strength / 2))
    np.random.default_rng(seed).shuffle(rows)
    min_strength = {"single": 85, "average": 30, "complete": 20}[method]
    threshold = {"evalue": 10.0**-min_strength, "identity": min_strength, "weighted": min_strength / 100}[criterion]
    hits = domsieve.read_hits(write_file("".join(rows)))
    result = domsieve.cluster_proteins(hits, method=method, criterion=criterion, threshold=threshold, max_evalue=1)
    assert {frozenset(map(int, members)) for members in get_partition(result)} == cluster_with_scipy(
        matrix, method, min_strength
    )


@pytest.mark.parametrize("linkage", ["average", "complete"])
@given(seeds, st.integers(2, 60))
def test_agglomerate_graph_leaves_no_mergeable_clusters_with_ties(linkage, seed, size):
    graph, matrix = make_random_graph(seed, size, 0.9)
    matrix = np.ceil(matrix / 50)
    labels = agglomeration.agglomerate_graph(
        SimilarityGraph(size, graph.a, graph.b, matrix[graph.a, graph.b]), 0.99, linkage
    )
    closeness = np.mean if linkage == "average" else np.min
    clusters = [list(members) for members in to_partition(labels)]
    for index, first in enumerate(clusters):
        assert len(first) == 1 or closeness(squareform(matrix[np.ix_(first, first)])) >= 0.99
        assert all(closeness(matrix[np.ix_(first, second)]) < 0.99 for second in clusters[:index])


@pytest.mark.parametrize("has_small_blocks", [False, True])
@given(seeds, st.integers(1, 60), st.floats(0.05, 1), st.sampled_from([0.3, 0.5, 0.75, 1]))
def test_cluster_by_fractional_linkage_matches_definition(has_small_blocks, seed, size, density, min_lek):
    graph, matrix = make_random_graph(seed, size, density)
    lists = (matrix > 0) + np.eye(size)
    lek = 2 * (lists @ lists) / np.add.outer(lists.sum(0), lists.sum(0))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (
            {
                "_BLOCK_ROWS": 7,
                "_MAX_UNORDERED_COMPONENT_SIZE": 5,
                "_MAX_BLOCK_COLUMNS": 20,
                "_MAX_BLOCK_CELLS": 50,
            }.items()
            if has_small_blocks
            else ()
        ):
            patch.setattr(fractional, name, value)
        labels = fractional.cluster_by_fractional_linkage(graph, min_lek)
    assert to_partition(labels) == to_partition(connected_components(lek >= min_lek)[1])


@pytest.mark.parametrize(
    ("min_lek", "expected"),
    [
        (0.75, make_partition("A B C", "D")),
        (1, make_partition("A B", "C", "D")),
        (0.86, make_partition("A B", "C", "D")),
        (0.66, make_partition("A B C D")),
    ],
)
def test_cluster_proteins_reproduces_published_lek_example(write_file, min_lek, expected):
    matches = {"A": "ABC", "B": "ABC", "C": "ABCD", "D": "CD"}
    hits = domsieve.read_hits(
        write_file("".join(format_hit(query, target) for query in matches for target in matches[query]))
    )
    assert get_partition(domsieve.cluster_proteins(hits, method="fractional", min_lek=min_lek)) == expected


@pytest.mark.parametrize("max_key", [10, 2**62])
def test_argsort_stable_matches_numpy(max_key):
    keys = np.random.default_rng(1).integers(max_key, size=200)
    assert argsort_stable(keys).tolist() == np.argsort(keys, kind="stable").tolist()
