"""The members of each gene family, and the construction of its rooted gene tree."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from domsieve import defaults
from domsieve.core.alignment import GAP, Alignment
from domsieve.core.notes import Notes
from domsieve.core.proteins import Species
from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_counted_list
from domsieve.matching.members import make_unique_labels
from domsieve.orthology.distances import Distances, compute_corrected_distances
from domsieve.orthology.rearranging import rearrange_tree
from domsieve.orthology.reconciliation import Reconciler, collapse_branches, resolve_polytomies
from domsieve.orthology.rooting import count_events, count_events_by_root, root_by_min_duplications
from domsieve.orthology.species_resolver import Label, Protein, SpeciesResolver, select_longest_isoforms
from domsieve.phylogeny.joining import join_neighbours_inplace
from domsieve.phylogeny.rooting import reroot_tree
from domsieve.util.typing import BoolArray, Float64Array, UInt8Array

_BYTES_PER_PAIR = 60

_MAX_PART_OVERLAP = 0.2  # as a fraction of the shorter part
_MIN_PART_COVERAGE = 0.5  # by an intact homologue
# Two parts must have a common homologue within these factors of their distances to their own closest homologues.
_MAX_PART_DISTANCE_RATIO = 1.5
_PART_DISTANCE_OFFSET = 0.1

_MIN_BRANCH_SUBSTITUTIONS = 0.05  # on an inner branch
_MAX_REROOTING_ROUNDS = 3
_ALTERNATIVE_ROOT_COUNT = 3


class FamilyMember(NamedTuple):
    """A protein as a member of one family."""

    family: str | None
    protein: Protein
    representative: Protein
    """The longest isoform or part of its gene, which is usually the protein itself."""

    @property
    def is_isoform(self) -> bool:
        """Whether a longer isoform represents the protein."""
        return (
            bool(self.protein.gene)
            and self.protein.gene == self.representative.gene
            and self.protein != self.representative
        )


@dataclass(frozen=True, eq=False)
class Family:
    """A gene family with one leaf for each gene of known species."""

    name: str
    members: list[FamilyMember]
    """All proteins, isoforms included, in sorted order."""
    leaves: dict[str, Protein]
    """The representative isoform of each gene, by leaf label."""
    source_indices: list[int]
    """For each of `leaves`, its alignment row or its index among the input tree's leaves."""
    split_genes: dict[str, dict[str, Protein]] = field(default_factory=dict)
    """For each of `leaves` that is annotated as several proteins, all of those by label."""
    codes: UInt8Array | None = None
    """The alignment of `leaves`, if there is one; shape (columns, leaves)."""
    distances: Distances | None = None

    @property
    def species(self) -> dict[str, str]:
        return {label: protein.species for label, protein in self.leaves.items()}


def collect_alignment_families(
    alignments: Sequence[Alignment], species: Species | None, genes: pa.Table | None
) -> tuple[list[Family], Notes]:
    """Resolve the species of each alignment row, and select one isoform for each gene."""
    labels: list[Sequence[Label]] = [
        alignment.origins or [(name, None) for name in alignment.identifiers] for alignment in alignments
    ]
    stated_genes = (alignment.genes.get(name) for alignment in alignments for name in alignment.identifiers)
    resolver = SpeciesResolver(dict(zip(chain.from_iterable(labels), stated_genes, strict=True)), species, genes)
    families = []
    for alignment, family_labels in zip(alignments, labels, strict=True):
        sequences = [alignment.get_row(row).replace("-", "") for row in range(alignment.depth)]
        resolved_proteins = [resolver.resolve(*row) for row in zip(family_labels, sequences, strict=True)]
        if alignment.products:
            products = [alignment.products.get(identifier, "") for identifier in alignment.identifiers]
            resolved_proteins = [
                [protein._replace(product=protein.product or product) for protein in copies]
                for copies, product in zip(resolved_proteins, products, strict=True)
            ]
        families.append(build_family(alignment.name, resolved_proteins, sequences))
    return families, validate_families(families) | resolver.notes


def collect_tree_families(
    trees: dict[str, Tree], species: Species | None, genes: pa.Table | None
) -> tuple[list[Family], Notes]:
    """Resolve the species of each leaf, and select one isoform for each gene."""
    resolver = SpeciesResolver(
        {(name, None): None for tree in trees.values() for name in tree.leaf_names}, species, genes
    )
    families = []
    for name, tree in trees.items():
        labels: list[Label] = [(leaf, None) for leaf in tree.leaf_names]
        resolved_proteins = [resolver.resolve(label) for label in labels]
        families.append(build_family(name, resolved_proteins, [resolver.get_sequence(label) for label in labels]))
    return families, validate_families(families) | resolver.notes


def add_alignment(family: Family, alignment: Alignment) -> Family:
    """Add the alignment and distances of the family's leaves, after merging the parts of each split gene into one."""
    if len(family.leaves) < 2:
        return family
    codes = alignment.codes[:, family.source_indices]
    distances = compute_corrected_distances(codes, alignment.alphabet)
    split_genes = _find_split_genes(list(family.species.values()), codes != GAP, distances.matrix)
    if not split_genes:
        return replace(family, codes=codes, distances=distances)

    labels, proteins = list(family.leaves), list(family.leaves.values())
    for longest, *others in split_genes:
        for other in others:
            codes[:, longest] = np.where(codes[:, longest] == GAP, codes[:, other], codes[:, longest])
    longest_parts = {proteins[other]: proteins[longest] for longest, *others in split_genes for other in others}
    kept = [index for index, protein in enumerate(proteins) if protein not in longest_parts]
    return Family(
        family.name,
        [
            member._replace(representative=longest_parts.get(member.representative, member.representative))
            for member in family.members
        ],
        {labels[index]: proteins[index] for index in kept},
        [family.source_indices[index] for index in kept],
        {labels[parts[0]]: {labels[part]: proteins[part] for part in parts} for parts in split_genes},
        codes[:, kept],
        compute_corrected_distances(codes[:, kept], alignment.alphabet),
    )


def build_gene_tree(
    species: Mapping[str, str], distances: Distances, reconciler: Reconciler, guide: Reconciler, rearrange: bool
) -> Tree:
    """Build a neighbour-joining tree, rooted to minimise the duplications under `reconciler`.

    `species` maps the sorted leaf labels to their species. `guide` breaks ties between roots and, with `rearrange`,
    scores the rearrangements of weak branches.
    """
    refiner = _TreeRefiner(species, distances, reconciler, guide)
    joined = join_neighbours_inplace(distances.matrix.copy(), list(species))
    supported = collapse_branches(joined, joined.lengths < _MIN_BRANCH_SUBSTITUTIONS / distances.residues.max())
    if not rearrange:
        return refiner.root(supported)
    tree = refiner.refine(joined)
    if supported is not joined:
        # Either start can end in a local optimum: neighbour joining's resolution of ties, or the guide's.
        tree = min(tree, refiner.refine(supported), key=refiner.compute_cost)
    # A branch that conflicts with the guide implies paralogues only if the guide is also the reconciler.
    return (
        min([tree, *refiner.iter_alternative_rootings(tree)], key=refiner.compute_cost) if guide is reconciler else tree
    )


def build_family(name: str, resolved_proteins: Iterable[list[Protein]], sequences: list[str]) -> Family:
    """Build a family from the proteins that each of `sequences` denotes."""
    source_indices: dict[Protein, int] = {}
    for index, copies in enumerate(resolved_proteins):
        for protein in copies:
            if sequences[source_indices.setdefault(protein, index)] != sequences[index]:
                raise InputError(
                    f"{name} has two different sequences for {protein.name} of {protein.species}. Give each its own "
                    "identifier; one that two species share can be written species|protein."
                )
    representatives = select_longest_isoforms(
        {protein: len(sequences[index]) for protein, index in source_indices.items()}
    )
    leaf_proteins = sorted(set(representatives.values()))
    labels = make_unique_labels([(protein.name, protein.species) for protein in leaf_proteins])
    leaves = dict(sorted(zip(labels, leaf_proteins, strict=True)))
    members = [FamilyMember(name, *pair) for pair in sorted(representatives.items())]
    return Family(name, members, leaves, [source_indices[protein] for protein in leaves.values()])


def validate_families(families: list[Family]) -> Notes:
    """Check the size limits, and return notes on degenerate and overlapping families."""
    sizes = np.array([len(family.leaves) for family in families])
    pair_count = int((sizes * (sizes - 1) // 2).sum())
    if sizes.max() > defaults.MAX_FAMILY_SIZE or pair_count > defaults.MAX_PAIRS:
        raise InputError(
            f"The families have {pair_count:,} pairs, which need about {pair_count * _BYTES_PER_PAIR / 1e9:.0f} GB, "
            f"and {families[sizes.argmax()].name} has {sizes.max():,} proteins. The limits are "
            f"{defaults.MAX_PAIRS:,} pairs and {defaults.MAX_FAMILY_SIZE:,} proteins a family. "
            "Provide fewer or smaller families."
        )
    if not pair_count:
        raise InputError("No family has two genes of known species. Provide families with proteins of several genes.")
    family_counts = Counter(protein for family in families for protein in family.leaves.values())
    names_by_note = {
        "families without a tree: fewer than two genes": [item.name for item in families if len(item.leaves) < 2],
        "proteins in several families, paired in each": sorted(
            item.name for item, count in family_counts.items() if count > 1
        ),
    }
    return {note: format_counted_list(names) for note, names in names_by_note.items() if names}


def _find_split_genes(species: list[str], is_residue: BoolArray, distances: Float64Array) -> list[list[int]]:
    """Find sets of rows that are parts of one gene, each with its longest part first.

    Parts are of one species, hardly overlap, and are close to the same intact homologue. The last condition keeps
    fragments of different paralogues apart. `is_residue` has shape (columns, rows).
    """
    _, species_indices, copy_counts = np.unique(species, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(copy_counts[species_indices] > 1)
    lengths = is_residue.sum(axis=0)
    overlaps = is_residue[:, rows].T.astype(np.float32) @ is_residue.astype(np.float32)
    is_disjoint = overlaps[:, rows] <= _MAX_PART_OVERLAP * np.minimum.outer(lengths[rows], lengths[rows])
    is_disjoint &= species_indices[rows, None] == species_indices[rows]
    excess_by_pair = {}
    for pair in np.argwhere(np.triu(is_disjoint, 1)):
        parts = rows[pair]
        covers_both = (overlaps[pair] >= _MIN_PART_COVERAGE * np.maximum(lengths[parts, None], 1)).all(axis=0)
        if covers_both.any():
            to_homologues = distances[parts][:, covers_both]
            common, separate = to_homologues.sum(axis=0).min(), to_homologues.min(axis=1).sum()
            if common <= _MAX_PART_DISTANCE_RATIO * separate + _PART_DISTANCE_OFFSET:
                excess_by_pair[tuple(parts.tolist())] = round(common - separate, 9)

    gene_parts = {row: frozenset([row]) for parts in excess_by_pair for row in parts}
    for first, second in sorted(excess_by_pair, key=excess_by_pair.__getitem__):
        merged = gene_parts[first] | gene_parts[second]
        if all(parts in excess_by_pair for parts in combinations(sorted(merged), 2)):
            gene_parts |= dict.fromkeys(merged, merged)
    genes = [sorted(parts, key=lambda row: (-lengths[row], row)) for parts in set(gene_parts.values())]
    return sorted(parts for parts in genes if len(parts) > 1)


@dataclass(frozen=True, eq=False)
class _TreeRefiner:
    """Alternates rooting and rearrangement for one family."""

    species: Mapping[str, str]
    """The species of each leaf, in the row order of `distances`."""
    distances: Distances
    reconciler: Reconciler
    guide: Reconciler

    def root(self, tree: Tree) -> Tree:
        return root_by_min_duplications(tree, self.species, self.reconciler, self.guide)

    def compute_cost(self, tree: Tree) -> int:
        """Count the duplications and losses under the guide."""
        return sum(count_events(tree, self.species, self.guide))

    def refine(self, start: Tree) -> Tree:
        tree = resolve_polytomies(self.root(start), self.species, self.guide)
        for _ in range(_MAX_REROOTING_ROUNDS):
            if (improved := self._rearrange_and_root(tree)) is None:
                break
            tree = improved
        return tree

    def iter_alternative_rootings(self, tree: Tree) -> Iterator[Tree]:
        """Yield trees with fewer duplications, found by rearranging from the next best roots.

        A wrong branch attracts the root, and the search then stops in a local optimum.
        """
        if not (duplications := self._count_duplications(tree)):
            return
        counts = count_events_by_root(tree, self.species, self.reconciler)
        others = sorted((root for root in counts if tree.parents[root.node] > 0), key=lambda root: sum(counts[root]))
        for node, _ in others[:_ALTERNATIVE_ROOT_COUNT]:
            improved = self._rearrange_and_root(reroot_tree(tree, node, tree.spans[node] / 2))
            if improved is not None and self._count_duplications(improved) < duplications:
                yield improved

    def _rearrange_and_root(self, tree: Tree) -> Tree | None:
        improved = rearrange_tree(tree, self.species, self.guide, self.distances, list(self.species))
        return None if improved is tree else self.root(improved)

    def _count_duplications(self, tree: Tree) -> int:
        return count_events(tree, self.species, self.reconciler)[0]
