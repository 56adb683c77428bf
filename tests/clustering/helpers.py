"""Builders of small hit tables, partitions and graphs."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from domsieve.util.graph import SimilarityGraph
from tests.helpers import TEST_DATA

EXAMPLE = TEST_DATA / "families"
PROTEOMES = sorted(EXAMPLE.glob("*.faa"))


def format_hit(query, target, identity=60, qspan=(1, 100), tspan=(1, 100), evalue=1e-30, score=120):
    cells = [query, target, identity, qspan[1] - qspan[0] + 1, 0, 0, *qspan, *tspan, evalue, score]
    return "\t".join(map(str, cells)) + "\n"


def format_family_hits(names, length=100, identity=60):
    """Format self hits and full-length hits between all pairs of `names`."""
    span = (1, length)
    self_hits = "".join(format_hit(name, name, 100, span, span, 1e-70, 2 * length) for name in names)
    return self_hits + "".join(format_hit(a, b, identity, span, span) for a, b in combinations(names, 2))


def to_partition(labels, names=None):
    """Convert `labels` to a set of clusters, which is independent of the label values."""
    members = defaultdict(set)
    for name, label in zip(range(len(labels)) if names is None else names, labels, strict=True):
        members[label].add(name)
    return {frozenset(cluster) for cluster in members.values()}


def get_partition(families):
    return to_partition(families.clusters["cluster"], families.clusters["protein"])


def make_partition(*clusters):
    return {frozenset(cluster.split()) for cluster in clusters}


def make_random_graph(seed, size, density):
    """Return a graph with strengths from 1 to 100, higher within four planted groups, and its dense matrix."""
    rng = np.random.default_rng(seed)
    a, b = (ends.astype(np.int32) for ends in np.triu_indices(size, 1))
    group = rng.integers(4, size=size)
    is_within_group = group[a] == group[b]
    is_kept = rng.random(len(a)) < np.where(is_within_group, density, density / 6)
    graph = SimilarityGraph(size, a, b, rng.uniform(1, np.where(is_within_group, 100, 50))).select_rows(is_kept)
    matrix = np.zeros((size, size))
    matrix[graph.a, graph.b] = matrix[graph.b, graph.a] = graph.strength
    return graph, matrix
