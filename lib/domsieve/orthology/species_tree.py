"""The species tree that guides reconciliation: estimated from the families, or provided and fitted to the species."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_counted_list
from domsieve.orthology.distances import impute_distances
from domsieve.orthology.families import Family
from domsieve.orthology.reconciliation import collapse_branches
from domsieve.phylogeny.clades import add_support
from domsieve.phylogeny.fitting import (
    format_missing_names,
    list_inexact_matches,
    match_leaves,
    prune_and_rename_leaves,
    root_and_join_trees,
    validate_disjoint_leaves,
)
from domsieve.phylogeny.joining import neighbour_joining
from domsieve.phylogeny.rooting import root_at_midpoint
from domsieve.util.typing import Float64Array, IndexArray

_MIN_SPECIES = 3
_MAX_GUIDE_FAMILIES = 200
_MIN_BOOTSTRAP_FAMILIES = 10
_MAX_CELLS = 5 * 10**7
_RATE_ITERATIONS = 4
_ROOT_UNCERTAINTY = 0.15  # as a fraction of the tree's depth


class Marker(NamedTuple):
    """A gene family or orthogroup, as evidence of the species tree."""

    species: Sequence[str]
    """The species of each row of `distances`."""
    distances: Float64Array
    weight: float = 1.0


def select_guide_families(families: Sequence[Family]) -> list[Family]:
    """Select the families from which the guide tree is estimated: those with most species, then fewest proteins."""

    def get_sort_key(family: Family) -> tuple[int, int, str]:
        return -len(set(family.species.values())), len(family.members), family.name

    return sorted((family for family in families if len(set(family.species.values())) > 1), key=get_sort_key)[
        :_MAX_GUIDE_FAMILIES
    ]


def estimate_species_tree(
    markers: Sequence[Marker], species: Sequence[str], replicates: int = 0, seed: int = defaults.SEED
) -> Tree | None:
    """Estimate a midpoint-rooted neighbour-joining tree of `species`; None without three species and a marker.

    The distance of two species is that of their closest genes, averaged over `markers` and normalised by each marker's
    rate. Even an estimate from one marker is a better guide than a star tree, which counts every species of a lost
    clade as a separate loss. Branches are labelled with their support in `replicates` resamplings of the markers.
    """
    markers = markers[: max(_MAX_CELLS // len(species) ** 2, 1)]
    if len(species) < _MIN_SPECIES or not markers:
        return None
    species_indices = {name: index for index, name in enumerate(species)}
    distances = np.zeros((len(markers), len(species), len(species)))
    is_measured = np.zeros(distances.shape, bool)
    for index, marker in enumerate(markers):
        cells, values = _compute_min_distances(
            np.array([species_indices[name] for name in marker.species]), marker.distances
        )
        distances[index][cells], is_measured[index][cells] = values, True

    # Unlike a BLAS product, einsum gives the same sums for any number of threads.
    def average(weights: Float64Array, rates: Float64Array) -> Float64Array:
        totals, total_rates = np.einsum("m,mij", weights, distances), np.einsum("m,mij", weights * rates, is_measured)
        means = np.divide(totals, total_rates, out=np.zeros_like(totals), where=total_rates > 0)
        return impute_distances(means, np.einsum("m,mij", weights, is_measured) > 0)

    weights, rates = np.array([marker.weight for marker in markers]), np.ones(len(markers))
    for _ in range(_RATE_ITERATIONS):
        expected = np.einsum("ij,mij->m", average(weights, rates), is_measured)
        rates = distances.sum(axis=(1, 2)) / np.where(expected > 0, expected, 1)
    joined = neighbour_joining(average(weights, rates), species)
    tree = root_at_midpoint(collapse_branches(joined, joined.lengths <= 0))  # these branches are tie-breaking artefacts
    if not replicates or len(markers) < _MIN_BOOTSTRAP_FAMILIES:
        return tree
    draws = np.random.default_rng(seed).multinomial(len(markers), np.full(len(markers), 1 / len(markers)), replicates)
    return add_support(tree, (neighbour_joining(average(weights * counts, rates), species) for counts in draws))


def collapse_uncertain_root(tree: Tree) -> Tree:
    """Merge the nodes near the root of an estimated tree into it, since any of them could be the true root."""
    return collapse_branches(tree, (tree.depths < _ROOT_UNCERTAINTY * tree.depths.max()) & (tree.parents >= 0))


def fit_species_tree(species_trees: Tree | Sequence[Tree], species: Collection[str]) -> tuple[Tree, Notes]:
    """Root the tree, prune it to `species` and rename its leaves. Several trees are joined at a common root."""
    trees = [species_trees] if isinstance(species_trees, Tree) else species_trees
    validate_disjoint_leaves(trees)
    joined_tree = root_and_join_trees(trees)
    leaf_by_species = match_leaves(joined_tree, species)
    if leaf_by_species.keys() != set(species):
        raise InputError(
            f"{format_missing_names(joined_tree, species, leaf_by_species, 'species')} "
            "Use the same names in both, or omit the species tree."
        )
    is_rooted = all(tree.rooted for tree in trees)
    notes: Notes = {"species tree": "as given" if is_rooted else "given unrooted, and rooted at its midpoint"}
    if inexact_matches := list_inexact_matches(leaf_by_species):
        notes["species matched to leaves spelled otherwise"] = format_counted_list(inexact_matches)
    return prune_and_rename_leaves(joined_tree, leaf_by_species), notes


def _compute_min_distances(species: IndexArray, matrix: Float64Array) -> tuple[tuple[IndexArray, ...], Float64Array]:
    """Return the family's cells in the matrix of all species, and the minimum gene distance for each cell."""
    order = species.argsort()
    present, starts = np.unique(species[order], return_index=True)
    min_distances = np.minimum.reduceat(np.minimum.reduceat(matrix[np.ix_(order, order)], starts), starts, axis=1)
    return np.ix_(present, present), min_distances
