"""Properties of clades: children, normalised heights, splits and bootstrap support."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from domsieve.core.tree import Tree


def list_children(tree: Tree) -> list[list[int]]:
    """Return the child nodes of each node."""
    children: list[list[int]] = [[] for _ in tree.names]
    for node, parent in tree.branches:
        children[parent].append(node)
    return children


def compute_normalised_heights(tree: Tree) -> NDArray[np.float64]:
    """Compute node heights from 0 (leaves) to 1 (root).

    A node has its parent's height times m / (m + b), where b is its branch length and m its mean distance to its
    leaves. This is domsieve's own definition. It preserves the proportions of an ultrametric tree.
    """
    weighted_lengths = tree.spans * tree.leaf_counts
    path_totals = np.zeros(len(tree))
    for node, parent in reversed(tree.branches):
        path_totals[parent] += path_totals[node] + weighted_lengths[node]
    heights = np.divide(path_totals, path_totals + weighted_lengths, out=np.zeros(len(tree)), where=path_totals > 0)
    heights[0] = 1.0
    for node, parent in tree.branches:
        heights[node] *= heights[parent]
    return heights


def normalise_tree(tree: Tree) -> Tree:
    """Rescale the branches so that every leaf is at distance 1 from the root."""
    heights = compute_normalised_heights(tree)
    return replace(tree, lengths=np.append(np.nan, heights[tree.parents[1:]] - heights[1:]))


def compute_leaf_distances(tree: Tree) -> NDArray[np.float64]:
    """Return the path length between every two leaves, in the order of `tree.leaves`."""
    # In preorder, the node after a leaf is a child of that leaf's common ancestor with the next leaf.
    adjacent_depths = tree.depths[tree.parents[tree.leaves[:-1] + 1]]
    depths = tree.depths[tree.leaves]
    distances = np.zeros((len(depths), len(depths)))
    for row in range(len(depths) - 1):
        distances[row, row + 1 :] = depths[row] + depths[row + 1 :] - 2 * np.minimum.accumulate(adjacent_depths[row:])
    return distances + distances.T


def compute_splits(tree: Tree) -> list[int]:
    """Encode each node's bipartition as a bit set over the sorted leaf names, on the side without the first name."""
    bits = np.zeros(len(tree), object)
    rank = {name: index for index, name in enumerate(sorted(tree.leaf_names))}
    bits[tree.leaves] = [1 << rank[name] for name in tree.leaf_names]
    leaf_bits: list[int] = tree.compute_subtree_sums(bits).tolist()
    return [side ^ leaf_bits[0] if side & 1 else side for side in leaf_bits]


def add_support(tree: Tree, replicates: Iterable[Tree]) -> Tree:
    """Label inner branches with the percentage of `replicates` that have them.

    A zero-length branch does not count. It only records a tie-break, and would give full support to an arbitrary
    order of identical genomes.
    """
    splits = compute_splits(tree)
    split_counts = dict.fromkeys(splits, 0)
    replicate_count = 0
    for replicate in replicates:
        replicate_count += 1
        resolved = {split for split, span in zip(compute_splits(replicate), replicate.spans, strict=True) if span > 0}
        for split in resolved & split_counts.keys():
            split_counts[split] += 1
    names = list(tree.names)
    for node in np.flatnonzero((tree.leaf_counts > 1) & (tree.leaf_counts < len(tree.leaves) - 1)):
        names[node] = str(round(100 * split_counts[splits[node]] / replicate_count))
    return replace(tree, names=tuple(names))
