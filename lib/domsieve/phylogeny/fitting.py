"""Fitting a user's tree to the names of the genomes or species in another input."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_list
from domsieve.matching.names import format_near_matches, match_names, validate_unique_leaves
from domsieve.phylogeny.rooting import join_at_root, root_at_midpoint


def validate_disjoint_leaves(trees: Sequence[Tree]) -> None:
    """Raise `InputError` if a leaf name occurs in more than one of `trees`."""
    tree_counts = Counter(name for tree in trees for name in dict.fromkeys(tree.leaf_names))
    if shared_names := [name for name, count in tree_counts.items() if count > 1]:
        raise InputError(
            f"There are {len(trees):,} trees, and they share leaves ({format_list(shared_names, 3)}). "
            "Provide one tree, or trees with different leaves to be joined at a root."
        )


def root_and_join_trees(trees: Sequence[Tree]) -> Tree:
    """Root each unrooted tree at its midpoint, and join all of them at a new root."""
    return join_at_root([tree if tree.rooted else root_at_midpoint(tree) for tree in trees])


def match_leaves(tree: Tree, names: Collection[str]) -> dict[str, str]:
    """Map each of `names` that the tree has to its leaf name. Raise `InputError` if that leaf name is not unique."""
    leaf_by_name = match_names(names, tree.leaf_names)
    validate_unique_leaves(leaf_by_name.values(), tree.leaf_names)
    return leaf_by_name


def format_missing_names(tree: Tree, names: Collection[str], leaf_by_name: Mapping[str, str], noun: str) -> str:
    """Describe, for an error message, the `names` without a leaf. `noun` is plural, such as "genomes"."""
    missing_names = set(names) - leaf_by_name.keys()
    unmatched_leaves = set(tree.leaf_names) - set(leaf_by_name.values())
    return (
        f"The tree lacks {len(missing_names):,} of the {len(names):,} {noun}: "
        f"{format_near_matches(missing_names, unmatched_leaves)}. Its leaves are named like {tree.leaf_names[0]}."
    )


def list_inexact_matches(leaf_by_name: Mapping[str, str]) -> list[str]:
    """List "name = leaf" for each name that differs from its leaf's."""
    return [f"{name} = {leaf}" for name, leaf in leaf_by_name.items() if name != leaf]


def prune_and_rename_leaves(tree: Tree, leaf_by_name: Mapping[str, str]) -> Tree:
    """Keep only the leaves that are values of `leaf_by_name`, and rename each to its key."""
    tree = tree.prune(leaf_by_name.values())
    name_by_leaf = {leaf: name for name, leaf in leaf_by_name.items()}
    names = [name if count else name_by_leaf[name] for name, count in zip(tree.names, tree.child_counts, strict=True)]
    return Tree.from_parents(tree.parents, tree.lengths, names)
