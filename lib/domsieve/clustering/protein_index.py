"""Mapping of the proteins in the hits and in the FASTA to graph nodes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.hits import POSITIONS, Hits
from domsieve.core.notes import Notes
from domsieve.core.proteins import SCHEMA, Proteins
from domsieve.errors import InputError, format_list
from domsieve.matching.identifiers import find_identifiers, look_up_genes
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names
from domsieve.util.arrays import find_run_starts
from domsieve.util.typing import BoolArray, Int32Array


@dataclass(frozen=True, eq=False)
class ProteinIndex:
    """All proteins, and the graph node of each.

    Hits without genome columns cannot distinguish copies of one identifier and sequence (RefSeq's ``WP_``) in several
    genomes. Such copies share a node; every other protein has its own.
    """

    rows: pa.Table
    """`protein genome sequence gene`, in the order of their nodes; null where not known."""
    node: Int32Array
    """The node of each row."""
    hit_nodes: Int32Array
    """The node of each entry of `Hits.names`."""
    lengths: Int32Array
    """Each node's length; 0 where not known."""
    notes: Notes

    @property
    def size(self) -> int:
        return len(self.lengths)

    def get_column(self, name: str) -> pa.ChunkedArray:
        """Return the column `name` of `rows`, with one value per node."""
        return self.rows[name] if len(self.rows) == self.size else self.rows[name].take(find_run_starts(self.node))


def build_protein_index(hits: Hits, proteins: Proteins | None, genes: pa.Table | None) -> ProteinIndex:
    """Index the union of the proteins in `hits` and `proteins`, matching their identifiers."""
    notes: Notes = {}
    rows, node = SCHEMA.empty_table(), np.zeros(0, np.int32)
    hit_nodes = np.full(len(hits.names), -1, np.int32)
    if proteins is not None:
        rows = proteins.rows
        node, hit_nodes = _match_proteins(hits, proteins)
        rows = _copy_genomes_from_hits(rows, hits, hit_nodes)
        notes |= proteins.notes

    unmatched = np.flatnonzero(hit_nodes < 0)
    hit_nodes[unmatched] = node.max(initial=-1) + 1 + np.arange(len(unmatched))
    hit_columns = {"protein": hits.names, "genome": hits.genomes, "gene": hits.genes}
    unmatched_columns = {name: values.take(unmatched) for name, values in hit_columns.items() if values is not None}
    if proteins is not None and len(unmatched):
        _validate_fasta_matches_hits(hits, proteins, unmatched_columns["protein"])
        _validate_genomes_have_hits(
            hits, proteins, np.isin(node[: len(proteins)], hit_nodes), unmatched_columns["protein"]
        )
        notes["proteins in the hits but not in the FASTA"] = (
            f"{len(unmatched):,}: {format_list(unmatched_columns['protein'])}"
        )
    rows = pa.concat_tables([rows, pa.table(unmatched_columns)], promote_options="default")
    node = np.concatenate([node, hit_nodes[unmatched]])
    if genes is not None:
        rows = _assign_genes(rows, genes)

    lengths = np.zeros(node[-1] + 1, np.int32)
    np.maximum.at(lengths, hit_nodes, _infer_lengths(hits))
    if proteins is not None:
        _validate_lengths(hits, proteins, lengths[node[: len(proteins)]])
        lengths[node[: len(proteins)]] = proteins.lengths
    elif hits.lengths is None and lengths.any():
        notes["lengths"] = "each protein's furthest aligned position; the FASTA gives true lengths"
    return ProteinIndex(rows, node, hit_nodes, lengths, notes)


def _match_proteins(hits: Hits, proteins: Proteins) -> tuple[Int32Array, Int32Array]:
    """Return the node of each FASTA protein, and of each name in `hits` (-1 if unmatched)."""
    names, genomes = (proteins.rows[name].combine_chunks() for name in ("protein", "genome"))
    encoded = names.dictionary_encode()
    identifiers, node = encoded.dictionary, encoded.indices.to_numpy()
    identifier_index = find_identifiers(hits.names, identifiers)
    if hits.genomes is None or (len(identifiers) == len(names) and len(hits.names.unique()) == len(hits.names)):
        if len(identifiers) < len(names):
            _validate_identical_copies(hits, proteins, node)
        return node, identifier_index

    genome_map = match_names(hits.genomes.unique().to_pylist(), genomes.unique().to_pylist())
    nodes = {key: index for index, key in enumerate(zip(node.tolist(), proteins.genomes, strict=True))}
    keys = zip(
        identifier_index.tolist(), (genome_map.get(genome, genome) for genome in hits.genomes.to_pylist()), strict=True
    )
    return np.arange(len(names), dtype=np.int32), np.array([nodes.get(key, -1) for key in keys], np.int32)


def _copy_genomes_from_hits(rows: pa.Table, hits: Hits, hit_nodes: Int32Array) -> pa.Table:
    """Take the genomes from `hits` if one FASTA file holds several genomes."""
    if hits.genomes is None or len(hits.genomes.unique()) == 1 or len(rows["genome"].unique()) > 1:
        return rows
    genomes = hits.genomes.take(pc.index_in(np.arange(len(rows), dtype=np.int32), pa.array(hit_nodes)))
    return rows.drop_columns("genome").append_column("genome", genomes)


def _validate_identical_copies(hits: Hits, proteins: Proteins, node: Int32Array) -> None:
    sequences = proteins.rows["sequence"]
    differs = pc.not_equal(sequences, sequences.take(find_run_starts(node)[node]))
    if duplicate_ids := proteins.rows["protein"].filter(differs).unique().to_pylist():
        raise InputError(
            f"{format_list(duplicate_ids, 3)}: different proteins of several genomes have this identifier, and "
            f"{hits.label} does not say which genome it means. Use `domsieve search`, or make the identifiers unique."
        )


def _validate_fasta_matches_hits(hits: Hits, proteins: Proteins, unmatched: pa.Array) -> None:
    genomes = "" if hits.genomes is None else f" (genomes: {format_list(hits.genomes.unique(), 3)})"
    validate_match_rate(
        unmatched,
        len(hits.names),
        proteins.rows["protein"],
        description=f"proteins in {hits.label}{genomes}",
        known_label="the FASTA",
        allow_subset=False,
        remedy="Provide all the FASTA files that were searched.",
    )


def _validate_genomes_have_hits(hits: Hits, proteins: Proteins, has_hits: BoolArray, unmatched: pa.Array) -> None:
    """Reject a genome with unmatched identifiers, whose proteins would otherwise be counted twice."""
    genomes = proteins.rows["genome"]
    if unmatched_genomes := sorted(
        set(genomes.unique().to_pylist()) - set(genomes.filter(has_hits).unique().to_pylist())
    ):
        raise InputError(
            f"No protein of {format_list(unmatched_genomes, 3)} is in {hits.label}, which has {len(unmatched):,} that "
            f"no FASTA has, such as {format_list(unmatched[:3])}. "
            "Provide the FASTA files that were searched, under the same names."
        )


def _validate_lengths(hits: Hits, proteins: Proteins, min_lengths: Int32Array) -> None:
    # Some programs count the final stop as a residue.
    if len(too_short := np.flatnonzero(min_lengths > proteins.lengths + 1)):
        first = too_short[0]
        raise InputError(
            f"{proteins.names[first]} has {proteins.lengths[first]:,} residues in the FASTA but at least "
            f"{min_lengths[first]:,} in {hits.label} ({len(too_short):,} proteins are affected). "
            "Provide the FASTA that was searched."
        )


def _infer_lengths(hits: Hits) -> Int32Array:
    if hits.lengths is not None and hits.lengths.all():
        return hits.lengths
    lengths = np.zeros(len(hits.names), np.int32) if hits.lengths is None else hits.lengths.copy()
    if all(name in hits.measures for name in POSITIONS):
        np.maximum.at(lengths, hits.query, hits.measures["qend"])
        np.maximum.at(lengths, hits.target, hits.measures["tend"])
    return lengths


def _assign_genes(rows: pa.Table, genes: pa.Table) -> pa.Table:
    mapped_genes = look_up_genes(rows["protein"], rows["genome"], genes)
    return rows.drop_columns("gene").append_column("gene", pc.coalesce(mapped_genes, rows["gene"]))
