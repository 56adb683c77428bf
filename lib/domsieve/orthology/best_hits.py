"""Orthologues by reciprocal best hits, the baseline for the tree-based methods."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from domsieve import defaults
from domsieve.core.hits import Hits, warn_if_capped
from domsieve.core.notes import Notes
from domsieve.core.proteins import Species
from domsieve.errors import InputError, format_counted_list, validate_minimum
from domsieve.orthology.families import FamilyMember
from domsieve.orthology.gene_tree import ORTHOLOG
from domsieve.orthology.result import Orthologs, PairIndices
from domsieve.orthology.species_resolver import Label, Protein, SpeciesResolver, select_longest_isoforms
from domsieve.util.arrays import find_unique
from domsieve.util.typing import Float64Array, IndexArray, Int32Array


def reciprocal_best_hits(
    hits: Hits | Sequence[Hits],
    species: Species | None = None,
    *,
    genes: pa.Table | None = None,
    max_evalue: float = defaults.ORTHOLOGY_MAX_EVALUE,
) -> Orthologs:
    """Pair the proteins that are each other's best hit in their respective species.

    Hits are ranked by score, or by E-value if there are no scores. Tied hits all count as best. The method misses
    the co-orthologues of recent duplications, and is unreliable for fragments.

    Args:
        hits: An all-against-all search, whole or in parts.
        species: The species of each protein. Defaults to the genomes recorded in `hits`.
        genes: From `read_genes`. Defaults to the genes recorded in `hits`. A gene combines the hits of its isoforms
            and is reported under the longest one.
        max_evalue: Maximum E-value of a hit.

    Returns:
        The pairs of orthologues, without paralogues or gene trees.

    Raises:
        InputError: `hits` has neither scores nor E-values, or no two species were searched in both directions.
    """
    validate_minimum("max_evalue", max_evalue, 0)
    searches = [hits] if isinstance(hits, Hits) else hits
    measure = _choose_measure(searches)
    labels = [_list_labels(search) for search in searches]
    resolver = SpeciesResolver({label: gene for part in labels for label, gene in part}, species, genes)
    proteins_by_search = [[resolver.resolve(label, may_be_copies=True) for label, _ in part] for part in labels]
    lengths: dict[Protein, int] = defaultdict(int)
    for search, proteins in zip(searches, proteins_by_search, strict=True):
        for copies, length in zip(proteins, _estimate_lengths(search).tolist(), strict=True):
            for protein in copies:
                lengths[protein] = max(lengths[protein], length)
    members = [FamilyMember(None, *pair) for pair in sorted(select_longest_isoforms(lengths).items())]

    member_indices = {member.protein: index for index, member in enumerate(members)}
    gene_indices = {member.protein: member_indices[member.representative] for member in members}
    parts = [
        _expand_hits_to_genes(
            search, [[gene_indices[protein] for protein in copies] for copies in proteins], measure, max_evalue
        )
        for search, proteins in zip(searches, proteins_by_search, strict=True)
    ]
    query, target, strength = map(np.concatenate, zip(*parts, strict=True))
    species_indices, names = pd.factorize(np.array([member.protein.species for member in members], object))
    notes: Notes = {"best hit": "highest score" if measure == "score" else "lowest E-value"}
    if any("evalue" in search.measures for search in searches):
        notes["largest E-value"] = f"{max_evalue:g}"
    notes |= _check_search_directions(species_indices[query], species_indices[target], list(names))
    for search, (_, targets, _) in zip(searches, parts, strict=True):
        # Against a single species, a cap on the number of hits cannot remove the best one.
        if len(targets) and np.ptp(species_indices[targets]):
            warn_if_capped(search, "leaves distant species without a best hit")
    if shared_identifiers := sorted(
        {copies[0].name for proteins in proteins_by_search for copies in proteins if len(copies) > 1}
    ):
        notes["identifiers taken as identical proteins of several species"] = format_counted_list(shared_identifiers)
    pair_indices = _find_reciprocal_best_pairs(query, target, strength, species_indices)
    if not len(pair_indices.a):
        _validate_reciprocity(query, target, species_indices)
    return Orthologs("rbh", members, pair_indices, notes | resolver.notes | searches[0].notes)


def _choose_measure(searches: Sequence[Hits]) -> str:
    for measure in ("score", "evalue"):
        if searches and all(measure in search.measures for search in searches):
            return measure
    raise InputError("The hits cannot be ranked. Provide scores or E-values for all of them.")


def _list_labels(hits: Hits) -> list[tuple[Label, str | None]]:
    """List the label and the gene of each protein in `hits`."""
    missing = [None] * len(hits.names)
    genomes, genes = (missing if values is None else values.to_pylist() for values in (hits.genomes, hits.genes))
    return list(zip(zip(hits.names.to_pylist(), genomes, strict=True), genes, strict=True))


def _estimate_lengths(hits: Hits) -> Int32Array:
    """Return each protein's stated length, or else its last aligned position."""
    lengths = np.zeros(len(hits.names), np.int32) if hits.lengths is None else hits.lengths.copy()
    for indices, end in ((hits.query, "qend"), (hits.target, "tend")):
        if end in hits.measures:
            np.maximum.at(lengths, indices, hits.measures[end])
    return lengths


def _expand_hits_to_genes(
    hits: Hits, genes: list[list[int]], measure: str, max_evalue: float
) -> tuple[Int32Array, Int32Array, Float64Array]:
    """Return the query gene, target gene and strength of each hit; `genes` lists the gene indices of each name."""
    copies = np.array(list(map(len, genes)), np.int32)
    starts, gene_indices = copies.cumsum() - copies, np.array([gene for values in genes for gene in values], np.int32)
    counts = copies[hits.query] * copies[hits.target]
    if "evalue" in hits.measures:
        counts *= hits.measures["evalue"] <= max_evalue
    rows = np.repeat(np.arange(len(hits)), counts)
    query, target = hits.query[rows], hits.target[rows]
    query_copy, target_copy = np.divmod(np.arange(len(rows)) - (counts.cumsum() - counts)[rows], copies[target])
    strength = hits.measures[measure][rows] * (1 if measure == "score" else -1)
    return gene_indices[starts[query] + query_copy], gene_indices[starts[target] + target_copy], strength


def _check_search_directions(query: IndexArray, target: IndexArray, species: list[str]) -> Notes:
    is_searched = np.zeros((len(species),) * 2, bool)
    is_searched[query, target] = True
    np.fill_diagonal(is_searched, False)
    one_way = [f"{species[a]} against {species[b]}" for a, b in np.argwhere(is_searched & ~is_searched.T)]
    if one_way and not (is_searched & is_searched.T).any():
        raise InputError(
            f"The hits go one way only ({one_way[0]}), so none can be reciprocal. Search all proteins against all, "
            "or also provide the hits of the opposite search."
        )
    return {"species with hits one way only": format_counted_list(one_way)} if one_way else {}


def _validate_reciprocity(query: Int32Array, target: Int32Array, species: IndexArray) -> None:
    is_interspecies = species[query] != species[target]
    if is_interspecies.any() and not len(
        _find_mutual_pairs(query[is_interspecies], target[is_interspecies], len(species))
    ):
        raise InputError(
            "No pair of proteins of two species is listed both ways, so no hit can be reciprocal. Provide the whole "
            "search, not a list that has each pair once."
        )


def _find_mutual_pairs(query: Int32Array, target: Int32Array, count: int) -> IndexArray:
    """Return the pairs that occur in both directions, encoded as ``lower index * count + higher index``."""
    keys = np.minimum(query, target).astype(np.intp) * count + np.maximum(query, target)
    return np.intersect1d(find_unique(keys[query < target]), find_unique(keys[query > target]), assume_unique=True)


def _find_reciprocal_best_pairs(
    query: Int32Array, target: Int32Array, strength: Float64Array, species: IndexArray
) -> PairIndices:
    group_indices, groups = pd.factorize(query * (species.max() + 1) + species[target])
    best = np.full(len(groups), -np.inf)
    np.maximum.at(best, group_indices, strength)
    is_best = (strength == best[group_indices]) & (species[query] != species[target])
    keys = _find_mutual_pairs(query[is_best], target[is_best], len(species))
    a, b = np.divmod(keys, len(species))
    return PairIndices(a.astype(np.int32), b.astype(np.int32), np.full(len(keys), ORTHOLOG, np.int8))
