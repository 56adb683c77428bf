"""Orthologues from gene trees, either built from alignments or provided by the caller."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from domsieve import defaults
from domsieve.core.alignment import Alignment, Alignments
from domsieve.core.notes import Notes
from domsieve.core.proteins import Species
from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_counted_list, validate_minimum
from domsieve.orthology.families import (
    Family,
    FamilyMember,
    add_alignment,
    build_gene_tree,
    collect_alignment_families,
    collect_tree_families,
)
from domsieve.orthology.gene_tree import ORTHOLOG, GeneTree
from domsieve.orthology.orthogroups import Orthogroups, cut_gene_tree
from domsieve.orthology.reconciliation import (
    Reconciler,
    collapse_branches,
    collapse_spurious_duplications,
    parse_support_values,
)
from domsieve.orthology.result import Orthologs, PairIndices
from domsieve.orthology.rooting import count_events, root_by_min_duplications
from domsieve.orthology.species_tree import (
    Marker,
    collapse_uncertain_root,
    estimate_species_tree,
    fit_species_tree,
    select_guide_families,
)
from domsieve.phylogeny.clades import compute_leaf_distances, compute_splits
from domsieve.phylogeny.rooting import reroot_tree
from domsieve.util.parallel import map_in_processes, track_progress
from domsieve.util.typing import BoolArray, Float64Array

_MIN_BRANCH_LENGTH = 1e-5  # tree programs write up to a few 1e-6 for a branch without support
_MIN_GUIDE_TREES = 10  # an estimate from fewer gene trees would only confirm their roots
_MIN_TREES_PER_PROCESS = 200


def orthologs_from_alignments(
    alignments: Alignment | Iterable[Alignment],
    species: Species | None = None,
    *,
    species_tree: Tree | Sequence[Tree] | None = None,
    genes: pa.Table | None = None,
    rearrange: bool = True,
    paralogs: bool = True,
) -> Orthologs:
    """Build each family's gene tree, infer its duplications, and classify its pairs of proteins.

    Trees are built by neighbour joining of corrected distances, and rooted to minimise duplications. Two proteins
    are paralogues if their last common ancestor is a duplication, and otherwise orthologues. The parts of a split
    gene count as one gene.

    Args:
        alignments: One alignment for each family, with unique names.
        species: The species of each protein. Defaults to the genomes that `align_families` recorded.
        species_tree: If provided, nodes that conflict with it are duplications too. Otherwise only nodes with a
            species on both sides are.
        genes: From `read_genes`. Defaults to the genes that `align_families` recorded. Within a family, the longest
            isoform represents its gene.
        rearrange: Rearrange weak branches to reduce duplications and losses. Without `species_tree`, a guide tree is
            estimated from the families for this.
        paralogs: Also list the pairs of paralogues.

    Returns:
        The pairs, with a reconciled tree for each family of two or more genes.

    Raises:
        InputError: The species of most proteins is unknown, `species_tree` lacks a species, or a size limit is
            exceeded.

    >>> rows = {"oak1": "MKWVCHEFYL", "elm1": "MKWVCHEFYI", "oak2": "MRWACNDFHL", "elm2": "MRWACNDFHI"}
    >>> result = orthologs_from_alignments(Alignment.from_sequences(rows), Species.from_pairs({n: n[:3] for n in rows}))
    >>> result.pairs.query("relation == 'ortholog'")[["protein_a", "protein_b"]].to_numpy().tolist()
    [['elm1', 'oak1'], ['elm2', 'oak2']]
    """
    inputs = [alignments] if isinstance(alignments, Alignment) else sorted(alignments, key=lambda item: item.name)
    if len({item.name for item in inputs}) < len(inputs) or not inputs:
        raise InputError("Provide one or more alignments, each with its own name.")
    families, notes = collect_alignment_families(inputs, species, genes)
    pairs = track_progress(zip(families, inputs, strict=True), "Distances", len(inputs))
    families = [add_alignment(family, alignment) for family, alignment in pairs]
    notes |= alignments.notes if isinstance(alignments, Alignments) else {}
    return infer_orthologs(families, {family.name for family in families}, species_tree, rearrange, paralogs, notes)


def orthologs_from_trees(
    trees: Tree | Mapping[str, Tree],
    species: Species | None,
    *,
    species_tree: Tree | Sequence[Tree] | None = None,
    genes: pa.Table | None = None,
    reroot: bool = False,
    keep_root: bool = False,
    min_support: float | None = None,
    paralogs: bool = True,
) -> Orthologs:
    """Infer the duplications of existing gene trees, and classify their pairs of proteins. No clade is moved.

    Each tree is rooted to minimise duplications, then losses. A rooted tree keeps its root only if that is as good.

    Args:
        trees: By family, as from `read_gene_trees`.
        species: The species of each leaf.
        species_tree: As for `orthologs_from_alignments`; so are `genes` and `paralogs`.
        reroot: Ignore the existing roots, even where no other root is better.
        keep_root: Keep the root of every rooted tree.
        min_support: Branches with less support, in percent, are collapsed where that removes a duplication. Defaults
            to 70 if the trees have support values.

    Returns:
        The pairs, with a reconciled tree for each family of two or more genes.

    Raises:
        InputError: The species of most leaves is unknown, `species_tree` lacks a species, or `min_support` is set
            and the trees have no support values.

    >>> from domsieve import parse_newick
    >>> tree = parse_newick("((oak1,oak2),elm1);")
    >>> orthologs_from_trees(tree, Species.from_pairs({n: n[:3] for n in tree.leaf_names})).pairs["relation"].tolist()
    ['ortholog', 'ortholog', 'paralog']
    """
    if reroot and keep_root:
        raise InputError("`reroot` and `keep_root` exclude each other. Set one of them.")
    inputs = {"tree": trees} if isinstance(trees, Tree) else dict(sorted(trees.items()))
    if not inputs:
        raise InputError("There is no input. Provide one or more gene trees.")
    supports = {name: parse_support_values(tree) for name, tree in inputs.items()}
    min_support = _choose_min_support(min_support, np.concatenate(list(supports.values())))
    families, notes = collect_tree_families(inputs, species, genes)
    reconciler, reference_tree, settings = _make_reconciler(families, species_tree)
    guide = rooting_guide = reconciler
    if reference_tree is None:
        guide_trees = [
            (family, _relabel_leaves(inputs[family.name], family)) for family in select_guide_families(families)
        ]
        markers = [
            Marker([family.species[label] for label in tree.leaf_names], compute_leaf_distances(tree))
            for family, tree in guide_trees
        ]
        guide, reference_tree, settings = _estimate_guide(markers, families, reconciler, settings)
        if sum(tree.has_lengths for _, tree in guide_trees) >= _MIN_GUIDE_TREES:
            rooting_guide = guide

    gene_trees, kept_root_count, collapsed_count = [], 0, 0
    for family in track_progress(families, "Gene trees", len(families)):
        if len(family.leaves) < 2:
            continue
        original = _relabel_leaves(inputs[family.name], family)
        is_root_fixed = keep_root and original.rooted
        tree = (
            original if is_root_fixed else _root_gene_tree(original, family.species, reconciler, rooting_guide, reroot)
        )
        kept_root_count += tree is original
        if weak_splits := _find_weak_splits(inputs[family.name], supports[family.name] < min_support, family):
            is_weak = np.array([split in weak_splits for split in compute_splits(tree)])
            supported = collapse_spurious_duplications(tree, is_weak, family.species, reconciler)
            collapsed_count += len(tree) - len(supported)
            tree = (
                supported
                if is_root_fixed
                else _root_gene_tree(supported, family.species, reconciler, rooting_guide, False)
            )
        gene_trees.append(GeneTree.from_tree(family, tree, reconciler))
    settings |= {
        "trees that kept their root": kept_root_count,
        "trees rooted by fewest duplications": len(gene_trees) - kept_root_count,
    }
    if min_support:
        settings[f"branches with support under {min_support:g}%, collapsed"] = collapsed_count
    return _build_orthologs(families, gene_trees, reconciler, guide, paralogs, settings | notes, reference_tree)


def infer_orthologs(
    families: list[Family],
    tree_names: Collection[str],
    species_tree: Tree | Sequence[Tree] | None,
    rearrange: bool,
    paralogs: bool,
    notes: Notes,
) -> Orthologs:
    """Build the trees of the aligned families in `tree_names`, and pair the proteins of all `families`.

    A family without a tree is one orthogroup, in which the genes of different species are orthologues.
    """
    reconciler, reference_tree, settings = _make_reconciler(families, species_tree)
    guide = reconciler
    if reference_tree is None:
        markers = [
            Marker(list(family.species.values()), family.distances.matrix)
            for family in select_guide_families(families)
            if family.distances
        ]
        guide, reference_tree, settings = _estimate_guide(markers, families, reconciler, settings)
    selected = [family for family in families if family.distances and family.name in tree_names]
    tasks = ((family.species, family.distances, reconciler, guide, rearrange) for family in selected)
    trees = map_in_processes(build_gene_tree, tasks, "Gene trees", len(selected), _MIN_TREES_PER_PROCESS)
    gene_trees = [GeneTree.from_tree(family, tree, reconciler) for family, tree in zip(selected, trees, strict=True)]
    settings["gene trees"] = "neighbour joining" + (", with weak branches rearranged" if rearrange else "")
    if split_genes := [" + ".join(parts) for family in families for parts in family.split_genes.values()]:
        settings["split genes, counted once"] = format_counted_list(split_genes)
    return _build_orthologs(families, gene_trees, reconciler, guide, paralogs, settings | notes, reference_tree)


def _choose_min_support(min_support: float | None, supports: Float64Array) -> float:
    has_supports = not np.isnan(supports).all()
    if min_support is None:
        return defaults.MIN_SUPPORT if has_supports else 0
    validate_minimum("min_support", min_support, 0)
    if min_support and not has_supports:
        raise InputError("The gene trees have no support values. Provide trees that have them, or omit `min_support`.")
    return min_support


def _list_species(families: Sequence[Family]) -> list[str]:
    return sorted({protein.species for family in families for protein in family.leaves.values()})


def _estimate_guide(
    markers: Sequence[Marker], families: Sequence[Family], fallback: Reconciler, settings: Notes
) -> tuple[Reconciler, Tree | None, Notes]:
    if (tree := estimate_species_tree(markers, _list_species(families))) is None:
        return fallback, None, settings | {"species tree": "none: an estimate needs three species"}
    return Reconciler(tree), tree, settings | {"species tree": "estimated from the families, as a guide only"}


def _make_reconciler(
    families: list[Family], species_tree: Tree | Sequence[Tree] | None
) -> tuple[Reconciler, Tree | None, Notes]:
    species = _list_species(families)
    if species_tree is None:
        return Reconciler.from_species(species), None, {"duplications are": "nodes with a species on both sides"}
    tree, notes = fit_species_tree(species_tree, species)
    return Reconciler(tree), tree, {"duplications are": "nodes that the species tree cannot explain", **notes}


def _root_gene_tree(
    tree: Tree, species: Mapping[str, str], reconciler: Reconciler, guide: Reconciler, reroot: bool
) -> Tree:
    """Root `tree` by minimum duplications. Without `reroot`, return `tree` itself if its root is as good."""

    def compute_cost(rooted: Tree) -> tuple[int, int]:
        return count_events(rooted, species, reconciler)[0], sum(count_events(rooted, species, guide))

    # Start from a canonical root, so that ties do not depend on the input's root.
    first_leaf = tree.leaves[tree.leaf_names.index(min(tree.leaf_names))]
    unrooted = reroot_tree(tree, tree.parents[first_leaf], None)
    if unrooted.spans.any():  # some programs write 0 for unknown lengths
        unrooted = collapse_branches(unrooted, unrooted.lengths < _MIN_BRANCH_LENGTH)
    best = root_by_min_duplications(unrooted, species, reconciler, guide)
    return tree if tree.rooted and not reroot and compute_cost(tree) <= compute_cost(best) else best


def _find_weak_splits(tree: Tree, is_weak: BoolArray, family: Family) -> set[int]:
    """Return the splits of the family's leaves that only the `is_weak` branches of the input `tree` induce."""
    if not is_weak.any():
        return set()
    strong_splits = compute_splits(_relabel_leaves(collapse_branches(tree, is_weak), family))
    return set(compute_splits(_relabel_leaves(tree, family))) - set(strong_splits)


def _relabel_leaves(tree: Tree, family: Family) -> Tree:
    """Restrict `tree` to the family's leaves. Identical proteins that share a leaf become its children."""
    parents, lengths, names = tree.parents.tolist(), tree.lengths.tolist(), list(tree.names)
    labels = defaultdict(list)
    for label, source in zip(family.leaves, family.source_indices, strict=True):
        labels[source].append(label)
    for index, leaf in enumerate(tree.leaves.tolist()):
        names[leaf] = ""
        parents += [leaf] * len(labels[index])
        lengths += [0.0 if tree.has_lengths else np.nan] * len(labels[index])
        names += labels[index]
    return Tree.from_parents(parents, lengths, names, rooted=tree.rooted).prune(family.leaves)


def _build_orthologs(
    families: list[Family],
    trees: list[GeneTree],
    reconciler: Reconciler,
    guide: Reconciler,
    paralogs: bool,
    notes: Notes,
    species_tree: Tree | None,
) -> Orthologs:
    if species_tree is not None and guide is not reconciler:
        guide = Reconciler(collapse_uncertain_root(species_tree))
    trees_by_name = {tree.name: tree for tree in trees}
    members: list[FamilyMember] = []
    clades, parts = [], []
    for family in families:
        tree = trees_by_name.get(family.name)
        clade_by_protein = dict(zip(tree.proteins, cut_gene_tree(tree, guide), strict=True)) if tree else {}
        clades += [clade_by_protein.get(member.representative, 0) for member in family.members]
        if len(family.leaves) > 1:
            a, b, relations = _list_pairs(family, tree, paralogs)
            parts.append((a + len(members), b + len(members), relations))
        members += family.members
    counts: Notes = {"families": len(parts), "duplications": sum(tree.duplications for tree in trees)}
    pairs = PairIndices(*map(np.concatenate, zip(*parts, strict=True)))
    orthogroups = Orthogroups.from_members(members, clades)
    return Orthologs("tree", members, pairs, counts | notes, trees_by_name, species_tree, orthogroups)


def _list_pairs(family: Family, tree: GeneTree | None, paralogs: bool) -> PairIndices:
    """List the pairs of proteins of different genes, as indices into `family.members`."""
    if tree:
        proteins, relations = tree.proteins, tree.compute_relations()
    else:
        proteins = tuple(family.leaves.values())
        species = np.array([protein.species for protein in proteins])
        relations = np.where(species[:, None] == species, np.int8(100), np.int8(ORTHOLOG))
    member_indices = {member.protein: index for index, member in enumerate(family.members)}
    indices = np.array([member_indices[protein] for protein in proteins], np.int32)
    order = indices.argsort()
    relations, indices = relations[order][:, order], indices[order]
    genes = np.array([member_indices[family.members[index].representative] for index in indices.tolist()])
    is_listed = (indices[:, None] < indices) & (genes[:, None] != genes)
    a, b = np.nonzero(is_listed if paralogs else is_listed & (relations == ORTHOLOG))
    return PairIndices(indices[a], indices[b], relations[a, b])
