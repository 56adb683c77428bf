"""Brute-force reference implementation of reconciliation, and helpers for pairs."""

from itertools import combinations

import numpy as np

from domsieve import Species
from tests.helpers import TEST_DATA, list_clades, make_random_tree

ORTHOLOGS = TEST_DATA / "orthologs"


def make_random_family(seed, leaves, species, max_children=2):
    """Return a random gene tree, its leaves' species, and a binary species tree."""
    tree, species_tree = make_random_tree(seed, leaves, max_children), make_random_tree(seed + 1, species)
    names = np.random.default_rng(seed).choice(species_tree.leaf_names, leaves).tolist()
    return tree, dict(zip(tree.leaf_names, names, strict=True)), species_tree


def compute_reference_events(tree, species_of, species_tree=None):
    """Return the duplicated clades and the loss count, by species overlap or by LCA mapping."""
    genes = list_clades(tree)
    present = [{species_of[gene] for gene in clade} for clade in genes]
    groups = list_clades(species_tree) if species_tree else []
    # A node's depth in the species tree is the number of clades that hold its species.
    depths = [sum(species <= group for group in groups) for species in present]
    duplications, losses = set(), 0
    for node in np.flatnonzero(tree.child_counts):
        children = np.flatnonzero(tree.parents == node)
        if species_tree:
            is_duplication = depths[node] in [depths[child] for child in children]
            losses += sum(depths[child] - depths[node] - (not is_duplication) for child in children)
        else:
            is_duplication = any(present[a] & present[b] for a, b in combinations(children, 2))
        if is_duplication:
            duplications.add(genes[node])
    return duplications, losses


def get_pairs(result, relation="ortholog"):
    pairs = result.pairs[result.pairs["relation"] == relation]
    return set(map(frozenset, zip(pairs["protein_a"], pairs["protein_b"], strict=True)))


def parse_pairs(text):
    return {frozenset(pair.split(":")) for pair in text.split()}


def map_species_by_initial(names):
    return Species.from_pairs({name: name[0] for name in names})
