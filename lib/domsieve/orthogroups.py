"""From proteomes to orthogroups, the single-copy core and a species tree: search, cluster, align and orthologs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.clustering.clustering import cluster_proteins
from domsieve.core.clustering import Clustering
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.core.tree import Tree
from domsieve.errors import InputError, format_counted_list, format_list, validate_minimum, warn
from domsieve.matching.identifiers import look_up_genes, match_identifier
from domsieve.matching.members import collect_family_sequences
from domsieve.matching.names import format_near_matches
from domsieve.orthology.core_genome import CoreAlignment, concatenate_core, estimate_core_tree
from domsieve.orthology.families import Family, add_alignment, build_family, validate_families
from domsieve.orthology.inference import infer_orthologs
from domsieve.orthology.orthogroups import Orthogroups
from domsieve.orthology.result import Orthologs
from domsieve.orthology.species_resolver import Protein, select_longest_isoforms
from domsieve.orthology.species_tree import fit_species_tree, select_guide_families
from domsieve.search.proteomes import search_proteomes
from domsieve.sequence.multiple import align_sequence_sets, is_alignable

_FAMILY_THRESHOLD = 4.0  # below `cluster`'s default: gene trees can divide a family, but cannot join two


@dataclass(frozen=True, eq=False)
class ProteomeComparison:
    """The result of `find_orthogroups`."""

    orthogroups: Orthogroups
    orthologs: Orthologs
    """Its `trees` are those that can affect a result, and those of the proteins of interest."""
    core: CoreAlignment
    species_tree: Tree | None
    """Provided, or estimated from the single-copy orthogroups. An estimate needs three genomes."""
    notes: Notes

    def __repr__(self) -> str:
        return repr(self.orthogroups)


def find_orthogroups(
    proteins: Proteins,
    *,
    species_tree: Tree | Sequence[Tree] | None = None,
    genes: pa.Table | None = None,
    clustering: Clustering | None = None,
    all_trees: bool = False,
    proteins_of_interest: Sequence[str] = (),
    engine: defaults.Engine = defaults.ENGINE,
    sensitivity: defaults.Sensitivity = defaults.ORTHOGROUP_SENSITIVITY,
    paralogs: bool = True,
    bootstrap: int = defaults.SPECIES_TREE_BOOTSTRAP,
    seed: int = defaults.SEED,
) -> ProteomeComparison:
    """Cluster proteomes into families, and cut each family's gene tree into orthogroups.

    Args:
        proteins: Two or more proteomes, from `read_proteins`. Each genome counts as a species.
        species_tree: As for `orthologs_from_alignments`. Its root defines the orthogroups.
        genes: From `read_genes`. Defaults to the genes in the FASTA headers. Only the longest isoform is searched.
        clustering: Existing families of these proteins, which replace the search and the clustering.
        all_trees: Build the tree of every family, including those where it cannot affect a result.
        proteins_of_interest: Identifiers or accessions whose families get a gene tree in any case.
        engine: ``auto`` is DIAMOND if it is installed, and otherwise phmmer.
        sensitivity: DIAMOND's mode for the search between genomes.
        paralogs: Also list the pairs of paralogues.
        bootstrap: Number of resamplings of the orthogroups, for the support of the species tree.
        seed: Random seed of the bootstrap.

    Returns:
        The orthogroups, the pairs of orthologues, the core alignment and the species tree.

    Raises:
        InputError: There is only one genome, `species_tree` lacks a genome, a protein of interest is in no proteome,
            or no two genes are homologous.
        EngineError: The engine is not installed, or fails.
    """
    validate_minimum("bootstrap", bootstrap, 0)
    genomes = sorted(set(proteins.genomes))
    if len(genomes) < 2:
        raise InputError(
            f"All proteins are of one genome, {format_list(genomes)}. Provide a FASTA file for each genome."
        )
    if species_tree is not None:
        fit_species_tree(species_tree, genomes)  # fail before the search
    requested = {proteins.origins[index] for name in proteins_of_interest for index in _find_protein(name, proteins)}

    sequences = dict(zip(_list_records(proteins, genes), proteins.sequences, strict=True))
    longest_isoforms = select_longest_isoforms({record: len(sequence) for record, sequence in sequences.items()})
    if clustering is None:
        searched = Proteins(proteins.rows.filter([record == longest for record, longest in longest_isoforms.items()]))
        family_names, family_notes = _cluster_proteomes(searched, engine, sensitivity)
        family_by_origin = dict(zip(searched.origins, family_names, strict=True))
    else:
        family_by_origin, family_notes = _look_up_families(proteins, clustering)
    families = _build_families(sequences, longest_isoforms, family_by_origin)
    validate_families(families)
    tree_names = {
        family.name
        for family in families
        if all_trees
        or _needs_tree(family, has_species_tree=species_tree is not None)
        or any((member.protein.name, member.protein.species) in requested for member in family.members)
    }
    marker_names = {family.name for family in select_guide_families(families)}
    marker_names |= {family.name for family in families if len(set(family.species.values())) == len(genomes)}
    families = _align_families(families, tree_names | marker_names, sequences)

    orthologs = infer_orthologs(families, tree_names, species_tree, rearrange=True, paralogs=paralogs, notes={})
    orthogroups = orthologs.orthogroups
    assert orthogroups is not None
    core = concatenate_core(families, orthogroups)
    notes = orthogroups.notes | orthologs.notes | {"columns of the core alignment": core.width}
    if species_tree is None:
        tree, tree_notes = estimate_core_tree(families, orthogroups, bootstrap, seed)
        orthologs, notes = replace(orthologs, species_tree=tree), notes | tree_notes
    return ProteomeComparison(
        orthogroups, orthologs, core, orthologs.species_tree, notes | family_notes | proteins.notes
    )


def _find_protein(name: str, proteins: Proteins) -> list[int]:
    if not (indices := match_identifier(name, proteins.names)):
        raise InputError(
            f"No proteome has the protein {format_near_matches([name], proteins.names)}. Provide the first word of "
            "its FASTA header, or its accession."
        )
    return indices


def _list_records(proteins: Proteins, genes: pa.Table | None) -> list[Protein]:
    rows = proteins.rows
    gene_names = rows["gene"]
    if genes is not None:
        gene_names = pc.coalesce(look_up_genes(rows["protein"], rows["genome"], genes), gene_names)
    columns = (column.fill_null("").to_pylist() for column in (gene_names, rows["product"]))
    return list(map(Protein, proteins.genomes, proteins.names, *columns))


def _cluster_proteomes(
    proteins: Proteins, engine: defaults.Engine, sensitivity: defaults.Sensitivity
) -> tuple[list[str], Notes]:
    """Return the family of each protein. F1 is the largest."""
    search = search_proteomes(proteins, engine, sensitivity)
    families = cluster_proteins(search.hits, search.representatives, criterion="covered", threshold=_FAMILY_THRESHOLD)
    clusters = families.clusters.set_index(["protein", "genome"])
    labels = pd.factorize(clusters["cluster"].loc[search.representatives.origins])[0][search.representative_indices]
    ranks = 1 + np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    names = [f"F{rank:0{len(str(len(ranks)))}}" for rank in ranks[labels].tolist()]
    return names, {
        "engine": search.hits.notes["engine"],
        "representative proteins searched": len(search.representatives),
    }


def _look_up_families(proteins: Proteins, clustering: Clustering) -> tuple[dict[tuple[str, str], str], Notes]:
    """Return the cluster of each protein and genome. An unclustered protein is a family named ``genome|protein``."""
    clusters, notes = collect_family_sequences(proteins, clustering)
    # The clustering may name the genomes differently, so members are recognised by identifier and sequence.
    cluster_by_member: dict[tuple[str, str], str] = {}
    for name, members in clusters.items():
        for member in members.values():
            if (other := cluster_by_member.setdefault((member.protein, member.sequence), name)) != name:
                raise InputError(f"{member.protein} is in the clusters {other} and {name}. Provide disjoint clusters.")
    return {
        (protein, genome): cluster_by_member.get((protein, sequence), f"{genome}|{protein}")
        for (protein, genome), sequence in zip(proteins.origins, proteins.sequences, strict=True)
    }, notes


def _build_families(
    sequences: dict[Protein, str],
    longest_isoforms: dict[Protein, Protein],
    family_by_origin: dict[tuple[str, str], str],
) -> list[Family]:
    """Group the proteins by the family of their longest isoform."""
    members = defaultdict(list)
    for record, longest in longest_isoforms.items():
        members[family_by_origin[longest.name, longest.species]].append(record)
    return [
        build_family(name, ([record] for record in records), [sequences[record] for record in records])
        for name, records in sorted(members.items())
    ]


def _needs_tree(family: Family, has_species_tree: bool) -> bool:
    """Test whether the topology can affect a relation: through a second copy, or a conflict with the species tree."""
    species_count = len(set(family.species.values()))
    return species_count > 1 and (len(family.leaves) > species_count or (has_species_tree and species_count > 2))


def _align_families(families: list[Family], names: set[str], sequences: dict[Protein, str]) -> list[Family]:
    """Return `families`, with alignments added to those in `names`."""
    sequence_sets = {
        family.name: {label: sequences[protein] for label, protein in family.leaves.items()}
        for family in families
        if family.name in names and len(family.leaves) > 1
    }
    if too_long := [name for name, members in sequence_sets.items() if not is_alignable(members.values())]:
        warn(
            f"Families with proteins of over {defaults.MAX_ALIGNED_LENGTH:,} residues are not aligned, and count as "
            f"one orthogroup each: {format_counted_list(too_long)}."
        )
    alignments = align_sequence_sets({name: members for name, members in sequence_sets.items() if name not in too_long})
    return [
        add_alignment(replace(family, source_indices=list(range(len(family.leaves)))), alignments[family.name])
        if family.name in alignments
        else family
        for family in families
    ]
