"""A reconciled gene tree, and the relation that it implies for each pair of leaves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from domsieve.core.tree import Tree
from domsieve.orthology.families import Family
from domsieve.orthology.reconciliation import Event, Reconciler
from domsieve.orthology.species_resolver import Protein
from domsieve.phylogeny.clades import list_children
from domsieve.util.typing import BoolArray

ORTHOLOG = -1
"""The value of a pair of orthologues in `GeneTree.compute_relations`."""


@dataclass(frozen=True, eq=False)
class GeneTree:
    """A family's rooted gene tree with its duplications; a value of `Orthologs.trees`."""

    name: str
    tree: Tree
    proteins: tuple[Protein, ...]
    """The `species`, `name`, `gene` and `product` of each leaf."""
    is_split: BoolArray
    """Whether each node joins the parts of a split gene."""
    _events: list[Event]
    _reconciler: Reconciler

    @classmethod
    def from_tree(cls, family: Family, tree: Tree, reconciler: Reconciler) -> Self:
        """Reconcile a tree of `family.leaves`. The leaf of a split gene becomes the parent of its parts."""
        proteins = dict(family.leaves)
        if family.split_genes:
            parents, lengths, names = tree.parents.tolist(), tree.lengths.tolist(), list(tree.names)
            for leaf in tree.leaves.tolist():
                if parts := family.split_genes.get(names[leaf]):
                    names[leaf] = ""
                    parents += [leaf] * len(parts)
                    lengths += [0.0] * len(parts)
                    names += parts
                    proteins |= parts
            tree = Tree.from_parents(parents, lengths, names)
        is_split = np.zeros(len(tree), bool)
        is_split[tree.parents[tree.leaves[[label in family.split_genes for label in tree.leaf_names]]]] = True
        leaves = tuple(proteins[label] for label in tree.leaf_names)
        events = reconciler.reconcile(tree, (leaf.species for leaf in leaves))
        return cls(family.name, tree, leaves, is_split, events, reconciler)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self.proteins):,} proteins, {self.duplications:,} duplications>"

    @cached_property
    def is_duplication(self) -> BoolArray:
        """Whether each node is a duplication."""
        return np.logical_and([event[1] > 0 for event in self._events], ~self.is_split)

    @property
    def duplications(self) -> int:
        return int(self.is_duplication.sum())

    @cached_property
    def species_sets(self) -> list[int]:
        """The species under each node, as a bit mask."""
        masks, bits = [0] * len(self.tree), dict[str, int]()
        for leaf, protein in zip(self.tree.leaves.tolist(), self.proteins, strict=True):
            masks[leaf] = bits.setdefault(protein.species, 1 << len(bits))
        for node, parent in reversed(self.tree.branches):
            masks[parent] |= masks[node]
        return masks

    @cached_property
    def overlaps(self) -> list[float]:
        """Each node's duplication consistency score: the fraction of its species in more than one child clade."""
        seen, repeated = [0] * len(self.tree), [0] * len(self.tree)
        for node, parent in self.tree.branches:
            repeated[parent] |= seen[parent] & self.species_sets[node]
            seen[parent] |= self.species_sets[node]
        return [
            shared.bit_count() / present.bit_count()
            for present, shared in zip(self.species_sets, repeated, strict=True)
        ]

    @property
    def tags(self) -> list[dict[str, str]]:
        """The NHX tags of each node: `S` (species) for a leaf, otherwise `D` (duplication) and `DCS` (its score)."""
        tags = [
            {"D": "Y", "DCS": f"{self.overlaps[node]:.3g}"} if is_duplication else {"D": "N"}
            for node, is_duplication in enumerate(self.is_duplication)
        ]
        for leaf, protein in zip(self.tree.leaves.tolist(), self.proteins, strict=True):
            tags[leaf] = {"S": protein.species}
        return tags

    def compute_relations(self) -> NDArray[np.int8]:
        """Return a leaves-by-leaves matrix: `ORTHOLOG`, or the percent consistency of the separating duplication.

        At a polytomy, each pair of children is classified on its own.
        """
        tree, children = self.tree, list_children(self.tree)
        relations = np.full((len(self.proteins),) * 2, ORTHOLOG, np.int8)
        starts = tree.leaves.searchsorted(np.arange(len(tree)))
        ends = starts + tree.leaf_counts
        for node in np.flatnonzero(self.is_duplication):
            # Many children of a large polytomy have the same mapping.
            mappings = [self._events[child][0] for child in children[node]]
            distinct = {mapping: index for index, mapping in enumerate(set(mappings))}
            is_duplication = [[self._reconciler.join(one, other)[1] > 0 for other in distinct] for one in distinct]
            values = np.where(is_duplication, round(100 * self.overlaps[node]), ORTHOLOG)
            leaf_columns = np.repeat([distinct[mapping] for mapping in mappings], tree.leaf_counts[children[node]])
            for child, mapping in zip(children[node][:-1], mappings, strict=False):
                row = values[distinct[mapping], leaf_columns[ends[child] - starts[node] :]]
                relations[starts[child] : ends[child], ends[child] : ends[node]] = row
        return np.maximum(relations, relations.T)
