"""Reconciliation of gene trees with a species tree, and the collapsing and resolution of polytomies."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from domsieve.core.tree import Tree
from domsieve.phylogeny.clades import list_children
from domsieve.util.typing import BoolArray, Float64Array

type SpeciesMapping = tuple[int, int]
"""A gene clade's position in the species tree: the last common ancestor of its species, and a bit mask of that
node's children that contain any of them."""

type Event = tuple[SpeciesMapping, int, int]
"""A gene-tree node's mapping, and the numbers of duplications and losses that it implies."""

_SUPPORT_LABEL = re.compile(r"(?:[\d.]+/)*(\d*\.?\d+)")


class Reconciler:
    """Classifies gene-tree nodes as duplications or speciations.

    A node is a duplication if both child clades contain species from the same child of their last common ancestor
    (LCA) in the species tree. For a binary species tree this is LCA reconciliation. Polytomies are soft, so a star
    tree gives the species-overlap method.

    >>> reconciler = Reconciler.from_species(["maize", "rice"])
    >>> maize, rice = reconciler.leaf_mappings.values()
    >>> both, is_duplication, losses = reconciler.join(maize, rice)
    >>> is_duplication, reconciler.join(both, rice)[1:]
    (False, (True, 1))
    """

    def __init__(self, species_tree: Tree) -> None:
        self.leaf_mappings: dict[str, SpeciesMapping] = {
            species_tree.names[leaf]: (leaf, 1) for leaf in species_tree.leaves.tolist()
        }
        self._parents: list[int] = species_tree.parents.tolist()
        self._bits = [0] * len(species_tree)
        for children in list_children(species_tree):
            for index, child in enumerate(children):
                self._bits[child] = 1 << index
        self._paths: dict[tuple[int, int], tuple[int, int, int, int]] = {}

    @classmethod
    def from_species(cls, species: Sequence[str]) -> Self:
        """Create a species-overlap reconciler, which assumes no species tree."""
        return cls(Tree.from_parents([-1, *[0] * len(species)], [0.0] * (len(species) + 1), ["", *species]))

    def join(self, left: SpeciesMapping, right: SpeciesMapping) -> Event:
        """Return the event at the parent of two clades."""
        ends = left[0], right[0]
        ancestor, left_bits, right_bits, losses = self._paths.get(ends) or self._trace_path(ends)
        left_bits, right_bits = left_bits or left[1], right_bits or right[1]
        is_duplication = bool(left_bits & right_bits)
        if is_duplication:
            losses += (left_bits ^ right_bits).bit_count()
        return (ancestor, left_bits | right_bits), is_duplication, losses

    def join_all(self, mappings: Sequence[SpeciesMapping]) -> Event:
        """Return the event at the parent of any number of clades, summed over the resolution of a polytomy."""
        if len(mappings) <= 2:
            return self.join(*mappings) if len(mappings) == 2 else (mappings[0], 0, 0)
        events = [event for _, _, event in self.iter_resolution(mappings)]
        return events[-1][0], sum(event[1] for event in events), sum(event[2] for event in events)

    def iter_resolution(self, mappings: Sequence[SpeciesMapping]) -> Iterator[tuple[int, int, Event]]:
        """Resolve a polytomy by pairwise joins along the species tree, with duplications as recent as possible.

        Yields the two clade indices and the event of each join. A joined clade takes the next free index. A join is a
        duplication only if some two of the input clades imply one.
        """
        clades, stack = list(mappings), list[int]()
        for next_clade in [*sorted(range(len(mappings)), key=mappings.__getitem__, reverse=True), None]:
            while len(stack) > 1:
                event = self.join(clades[stack[-2]], clades[stack[-1]])
                if next_clade is not None and self.join(clades[stack[-1]], clades[next_clade])[0][0] > event[0][0]:
                    break
                yield stack.pop(), stack.pop(), event
                stack.append(len(clades))
                clades.append(event[0])
            if next_clade is not None:
                stack.append(next_clade)

    def reconcile(self, tree: Tree, species: Iterable[str]) -> list[Event]:
        """Return the event at each node of a rooted gene tree. `species` is in the order of its leaves."""
        child_mappings: list[list[SpeciesMapping]] = [[] for _ in tree.names]
        for leaf, name in zip(tree.leaves.tolist(), species, strict=True):
            child_mappings[leaf].append(self.leaf_mappings[name])
        events = []
        for node, parent in reversed(tree.branches):
            events.append(self.join_all(child_mappings[node]))
            child_mappings[parent].append(events[-1][0])
        return [self.join_all(child_mappings[0]), *reversed(events)]

    def _trace_path(self, ends: tuple[int, int]) -> tuple[int, int, int, int]:
        """Return two nodes' LCA, its child bit towards each (0 for the LCA itself), and the nodes skipped."""
        nodes, bits, skipped_nodes = list(ends), [0, 0], 0
        while nodes[0] != nodes[1]:
            later = int(nodes[1] > nodes[0])  # the later node in preorder cannot be the other's ancestor
            skipped_nodes += bool(bits[later])
            bits[later], nodes[later] = self._bits[nodes[later]], self._parents[nodes[later]]
        self._paths[ends] = route = nodes[0], bits[0], bits[1], skipped_nodes
        return route


def parse_support_values(tree: Tree) -> Float64Array:
    """Parse the inner labels as support values in percent, with NaN where there is none.

    In ``95/100`` the last number is used. If no value exceeds 1, the values are read as fractions.
    """
    values = np.full(len(tree), np.nan)
    for node in np.flatnonzero(tree.child_counts)[1:]:
        if match := _SUPPORT_LABEL.fullmatch(tree.names[node]):
            values[node] = float(match[1])
    return values if (values > 1).any() else (100 * values).round(6)


def collapse_branches(tree: Tree, is_weak: BoolArray) -> Tree:
    """Remove the inner branches above the nodes marked in `is_weak`. Leaf depths are kept."""
    is_removed = is_weak & (tree.child_counts > 0)
    if not is_removed.any():
        return tree
    parents, lengths = tree.parents.copy(), (tree.spans if tree.has_lengths else tree.lengths).copy()
    for node, parent in tree.branches:
        if is_removed[parent]:
            parents[node] = parents[parent]
            lengths[node] += lengths[parent]
    kept_nodes, new_indices = np.flatnonzero(~is_removed), np.append(np.cumsum(~is_removed) - 1, -1)
    names = [tree.names[node] for node in kept_nodes]
    return Tree.from_parents(new_indices[parents[kept_nodes]], lengths[kept_nodes], names, rooted=tree.rooted)


def collapse_spurious_duplications(
    tree: Tree, is_weak: BoolArray, species: Mapping[str, str], reconciler: Reconciler
) -> Tree:
    """Collapse each connected set of `is_weak` branches if the resulting polytomy implies fewer duplications.

    Other weak branches are kept: collapsing the two sides of a true duplication would turn paralogues into orthologues.
    """
    events = reconciler.reconcile(tree, (species[name] for name in tree.leaf_names))
    children, is_removed = list_children(tree), np.zeros(len(tree), bool)
    # For each node: the weak nodes connected to it from below, the clades under those, and their duplications.
    weak_nodes: dict[int, list[int]] = {}
    clades: dict[int, list[int]] = {}
    duplications: dict[int, int] = {}
    for node in np.flatnonzero(tree.child_counts)[::-1].tolist():
        weak_children = [child for child in children[node] if is_weak[child] and children[child]]
        weak_nodes[node] = weak_children + [below for child in weak_children for below in weak_nodes[child]]
        clades[node] = [
            clade for child in children[node] for clade in (clades[child] if child in weak_children else [child])
        ]
        duplications[node] = events[node][1] + sum(duplications[child] for child in weak_children)
        if weak_children and duplications[node]:
            polytomy_duplications = reconciler.join_all([events[clade][0] for clade in clades[node]])[1]
            if polytomy_duplications < duplications[node]:
                duplications[node], is_removed[weak_nodes[node]] = polytomy_duplications, True
    return collapse_branches(tree, is_removed)


def resolve_polytomies(tree: Tree, species: Mapping[str, str], guide: Reconciler) -> Tree:
    """Resolve the polytomies of a rooted tree according to `guide`, with branches of length 0."""
    if tree.child_counts.max() <= 2:
        return tree
    events = guide.reconcile(tree, (species[name] for name in tree.leaf_names))
    parents = tree.parents.tolist()
    for node, clades in enumerate(list_children(tree)):
        joins = list(guide.iter_resolution([events[clade][0] for clade in clades]))
        for one, other, _ in joins[:-1]:
            parents[clades[one]] = parents[clades[other]] = len(parents)
            clades.append(len(parents))
            parents.append(node)
    added_count = len(parents) - len(tree)
    return Tree.from_parents(parents, [*tree.spans, *[0.0] * added_count], [*tree.names, *[""] * added_count])
