"""Rooting and rerooting of trees."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_list

_RELATIVE_TOLERANCE = 1e-8  # as a fraction of the longest path


def root_at_midpoint(tree: Tree) -> Tree:
    """Root halfway along the longest path between two leaves."""
    tree = tree.prune(tree.leaf_names)
    depths = tree.depths
    deepest = int(tree.leaves[depths[tree.leaves].argmax()])
    is_ancestor = tree.compute_subtree_sums(np.arange(len(tree)) == deepest)
    common_depth = tree.compute_path_sums(tree.spans * is_ancestor)
    diameter = (depths + depths[deepest] - 2 * common_depth).max()
    middle, tolerance = depths[deepest] - diameter / 2, _RELATIVE_TOLERANCE * diameter

    node = int(np.flatnonzero(is_ancestor & (depths >= middle - tolerance))[0])
    if node == 0:
        return replace(tree, rooted=True)
    above = depths[node] - middle
    return reroot_tree(tree, node, above if above > tolerance else None)


def root_by_outgroup(tree: Tree, outgroup: Collection[str]) -> Tree:
    """Root in the middle of the branch that separates these leaves from the others."""
    members = set(outgroup)
    tree = tree.prune(tree.leaf_names)
    others = [leaf for leaf in tree.leaves if tree.names[leaf] not in members]
    if not others:
        raise InputError("The outgroup holds every genome. Name only those that branch off first.")

    # Seen from any other leaf, an outgroup is a clade, or some of the children of a polytomy.
    tree = reroot_tree(tree, others[0], 0.0)
    is_member = np.zeros(len(tree), np.intp)
    is_member[tree.leaves] = [name in members for name in tree.leaf_names]
    member_counts = tree.compute_subtree_sums(is_member)
    ancestor = int(np.flatnonzero(member_counts == len(members))[-1])
    if tree.leaf_counts[ancestor] == len(members):
        return reroot_tree(tree, ancestor, tree.spans[ancestor] / 2)

    subclades = np.flatnonzero((tree.parents == ancestor) & (member_counts > 0))
    if (member_counts[subclades] < tree.leaf_counts[subclades]).any():
        is_in_subclade = tree.compute_path_sums(np.isin(np.arange(len(tree)), subclades))
        non_members = sorted(tree.names[leaf] for leaf in tree.leaves if is_in_subclade[leaf] and not is_member[leaf])
        raise InputError(
            f"No branch separates the outgroup from the other genomes: {format_list(non_members)} "
            f"{'lies' if len(non_members) == 1 else 'lie'} among its members. "
            "Name fewer genomes as the outgroup (one is enough), or add those."
        )
    parents = np.append(tree.parents, ancestor)
    parents[subclades] = len(tree)
    lengths = np.append(tree.lengths, 0.0 if tree.has_lengths else np.nan)
    return root_by_outgroup(Tree.from_parents(parents, lengths, [*tree.names, ""]), members)


def join_at_root(trees: Sequence[Tree]) -> Tree:
    """Join rooted trees with disjoint leaves as the children of a new root."""
    if len(trees) == 1:
        return trees[0]
    has_lengths = any(tree.has_lengths for tree in trees)
    parents, lengths, names = [-1], [np.nan], [""]
    for tree in trees:
        parents += [0, *(tree.parents[1:] + len(parents))]
        lengths += list(tree.spans if has_lengths else tree.lengths)
        names += tree.names
    return Tree.from_parents(parents, lengths, names)


def reroot_tree(tree: Tree, node: int, above: float | None) -> Tree:
    """Root at distance `above` along the branch above `node`, or at the node itself if `above` is None.

    Inner labels are dropped, because rerooting changes the clades that they describe.
    """
    parents, lengths = tree.parents.tolist(), tree.spans.tolist()
    names = [name if count == 0 else "" for name, count in zip(tree.names, tree.child_counts, strict=True)]
    if above is not None:
        parents.append(parents[node])
        lengths.append(lengths[node] - above)
        names.append("")
        parents[node], lengths[node] = len(names) - 1, above
        node = len(names) - 1

    child, length = -1, np.nan
    while node >= 0:
        next_node = parents[node]
        parents[node], child = child, node
        lengths[node], length = length, lengths[node]
        node = next_node
    rerooted = Tree.from_parents(parents, lengths if tree.has_lengths else [np.nan] * len(names), names)
    return rerooted.prune(tree.leaf_names)
