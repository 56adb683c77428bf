"""Paths, and brute-force reference implementations of tree routines."""

from itertools import combinations
from pathlib import Path

import numpy as np

from domsieve import Tree

ROOT = Path(__file__).resolve().parents[1]
TEST_DATA = ROOT / "test-data"
AWKWARD_NAMES = ["NA", "001", "1e5", "=A1", "$x$", "a;b'c", "E coli", "E_coli_K12", "Café|x", '"q"', "#7", "a,(b):[c]"]


def make_random_tree(seed, leaves, max_children=2):
    rng = np.random.default_rng(seed)
    parents, unjoined = [-1] * leaves, list(range(leaves))
    while len(unjoined) > 1:
        rng.shuffle(unjoined)
        for _ in range(min(rng.integers(2, max_children + 1), len(unjoined))):
            parents[unjoined.pop()] = len(parents)
        unjoined.append(len(parents))
        parents.append(-1)
    names = [f"g{leaf:03}" for leaf in range(leaves)] + [""] * (len(parents) - leaves)
    return Tree.from_parents(parents, rng.uniform(0.05, 1, len(parents)), names)


def get_lineage(tree, node):
    nodes = []
    while node >= 0:
        nodes.append(node)
        node = tree.parents[node]
    return nodes


def compute_path_lengths(tree):
    """Return the distances between all leaves, sorted by name."""
    lineages = [set(get_lineage(tree, leaf)) for leaf in sorted(tree.leaves, key=tree.names.__getitem__)]
    lengths = np.zeros((len(lineages), len(lineages)))
    for (i, one), (j, other) in combinations(enumerate(lineages), 2):
        lengths[i, j] = lengths[j, i] = sum(tree.lengths[node] for node in one ^ other)
    return lengths


def list_clades(tree):
    """Return the leaf names under each node."""
    below = [set() for _ in tree.names]
    for leaf in tree.leaves:
        for node in get_lineage(tree, leaf):
            below[node].add(tree.names[leaf])
    return [frozenset(names) for names in below]


def get_root_sides(tree):
    return {clade for clade, parent in zip(list_clades(tree), tree.parents, strict=True) if parent == 0}


def compute_bipartitions(tree):
    all_leaves = frozenset(tree.leaf_names)
    return {frozenset([clade, all_leaves - clade]) for clade in list_clades(tree)[1:]}
