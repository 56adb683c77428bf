"""Orthogroups: the sets of genes that descend from one gene in the last common ancestor of all species."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from domsieve.core.notes import Notes
from domsieve.core.proteins import find_common_products
from domsieve.orthology.families import FamilyMember
from domsieve.orthology.gene_tree import GeneTree
from domsieve.orthology.reconciliation import Reconciler
from domsieve.phylogeny.clades import list_children

CATEGORIES = ("core", "shell", "unique")

_MIN_EXCESS_DIVERGENCE = 0.02  # substitutions per site; smaller differences are noise


@dataclass(frozen=True, eq=False)
class Orthogroups:
    """The tables of `Orthologs.orthogroups`. A gene counts once, whatever its number of isoforms or parts."""

    proteins: pd.DataFrame
    """`protein genome orthogroup family product`, sorted by orthogroup. OG0000000 has the most genes."""
    _is_representative: pd.Series

    @classmethod
    def from_members(cls, members: Sequence[FamilyMember], clades: Sequence[int]) -> Self:
        """Name the orthogroups. `clades` numbers each member's orthogroup within its family."""
        rows = [
            (member.protein.name, member.protein.species, member.family, member.protein.product or None)
            for member in members
        ]
        table = pd.DataFrame(rows, columns=["protein", "genome", "family", "product"], dtype="str")
        is_representative = pd.Series([member.protein == member.representative for member in members])
        groups = table.groupby([table["family"], np.array(clades)], sort=False).ngroup().to_numpy()
        ranks = np.argsort(np.argsort(-np.bincount(groups, is_representative), kind="stable"))[groups]
        table.insert(2, "orthogroup", pd.Series([f"OG{rank:07}" for rank in ranks.tolist()], dtype="str"))
        order = np.argsort(ranks, kind="stable")
        return cls(table.iloc[order].reset_index(drop=True), is_representative.iloc[order].reset_index(drop=True))

    def __repr__(self) -> str:
        return f"<{len(self._counts):,} orthogroups of {len(self.proteins):,} proteins>"

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The orthogroup-by-genome matrix of gene counts, which `read_assignments` reads."""
        table = self._counts.reset_index(drop=True)
        table.insert(0, "family", self._counts.index, allow_duplicates=True)
        return table

    @cached_property
    def by_genome(self) -> pd.DataFrame:
        """OrthoFinder's Orthogroups.tsv layout: a row for each orthogroup, and its proteins in each genome's column."""
        cells: list[list[list[str]]] = [[[] for _ in self._counts.columns] for _ in self._counts.index]
        rows, columns = (
            self._counts.index.get_indexer(pd.Index(self.proteins["orthogroup"])),
            self._counts.columns.get_indexer(pd.Index(self.proteins["genome"])),
        )
        for row, column, protein in zip(
            rows.tolist(), columns.tolist(), self.proteins["protein"].tolist(), strict=True
        ):
            cells[row][column].append(protein)
        table = pd.DataFrame(
            [[", ".join(cell) or None for cell in row] for row in cells], None, self._counts.columns, "str"
        )
        table.insert(0, "Orthogroup", self._counts.index, allow_duplicates=True)
        return table

    @cached_property
    def groups(self) -> pd.DataFrame:
        """`orthogroup family genes genomes category single_copy product`, a row for each orthogroup.

        The category is ``core`` (in every genome), ``unique`` (in one) or ``shell``.
        """
        counts = self._counts.to_numpy()
        gene_counts, genome_counts = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
        table = self.proteins.drop_duplicates("orthogroup")[["orthogroup", "family"]].reset_index(drop=True)
        return table.assign(
            genes=gene_counts,
            genomes=genome_counts,
            category=np.select([genome_counts == counts.shape[1], genome_counts == 1], ["core", "unique"], "shell"),
            single_copy=gene_counts == genome_counts,
            product=find_common_products(self.proteins["orthogroup"], self.proteins["product"], table["orthogroup"]),
        )

    @cached_property
    def genomes(self) -> pd.DataFrame:
        """`genome genes core shell unique`: each genome's genes, by the category of their orthogroup."""
        counts = self._counts.to_numpy()
        by_category = {name: counts[self.groups["category"] == name].sum(axis=0) for name in CATEGORIES}
        return pd.DataFrame({"genome": self._counts.columns, "genes": counts.sum(axis=0), **by_category})

    @cached_property
    def single_copy_core(self) -> list[str]:
        """The orthogroups with exactly one gene in every genome."""
        return self.groups.query("single_copy and category == 'core'")["orthogroup"].tolist()

    @cached_property
    def notes(self) -> Notes:
        return {
            "orthogroups": len(self.groups),
            **{f"{name} orthogroups": int((self.groups["category"] == name).sum()) for name in CATEGORIES},
            "single-copy core orthogroups": len(self.single_copy_core),
            "singletons": int((self.groups["genes"] == 1).sum()),
        }

    @cached_property
    def _counts(self) -> pd.DataFrame:
        genes = self.proteins[self._is_representative]
        (rows, groups), (columns, genomes) = (pd.factorize(genes[name], sort=True) for name in ("orthogroup", "genome"))
        counts = np.zeros((len(groups), len(genomes)), np.int32)
        np.add.at(counts, (rows, columns), 1)
        return pd.DataFrame(counts, groups, genomes)


def cut_gene_tree(gene_tree: GeneTree, species_tree: Reconciler) -> list[int]:
    """Return, for each leaf, the node at the top of its orthogroup.

    A duplication predates the last common ancestor of all species if it maps to the root of `species_tree`, or if its
    copies have diverged further than the orthologues across that root. One copy then stays in the enclosing
    orthogroup, and each other copy that shares a species with it starts a new one.
    """
    tree, children = gene_tree.tree, list_children(gene_tree.tree)
    events = species_tree.reconcile(tree, (protein.species for protein in gene_tree.proteins))
    heights = np.zeros(len(tree))  # the mean of the children's, so that a large clade does not dominate
    for node, parent in reversed(tree.branches):
        heights[parent] += (heights[node] + tree.spans[node]) / tree.child_counts[parent]
    starts = tree.leaves.searchsorted(np.arange(len(tree)))
    species_sets = gene_tree.species_sets

    def is_at_root(node: int) -> bool:
        return events[node][0][0] == 0

    def predates_root_by_divergence(node: int, speciation: int) -> bool:
        leaves = tree.leaves[starts[speciation] : starts[speciation] + tree.leaf_counts[speciation]]
        root_height = np.median(tree.depths[leaves]) - tree.depths[speciation]
        return bool(heights[node] > root_height + _MIN_EXCESS_DIVERGENCE)

    tops = list(range(len(tree)))
    root_speciations: list[int | None] = [None] * len(tree)  # the nearest one above each node
    for node in np.flatnonzero(tree.child_counts).tolist():
        speciation, is_duplication = (
            root_speciations[node],
            gene_tree.is_duplication[node] and gene_tree.overlaps[node] > 0,
        )
        is_cut = is_duplication and (
            is_at_root(node)
            or (speciation is not None and tree.has_lengths and predates_root_by_divergence(node, speciation))
        )
        if is_at_root(node) and not is_duplication:
            speciation = node
        # The copy that stays is the least diverged, or at the root the one with most species.
        ranks = {
            child: (-is_at_root(node) * species_sets[child].bit_count(), heights[child] + tree.spans[child])
            for child in children[node]
        }
        kept_species = 0
        for child in sorted(ranks, key=ranks.__getitem__):
            if not (is_cut and kept_species & species_sets[child]):
                kept_species |= species_sets[child]
                tops[child], root_speciations[child] = tops[node], speciation
    return [tops[leaf] for leaf in tree.leaves.tolist()]
