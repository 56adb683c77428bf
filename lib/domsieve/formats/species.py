"""Reading the species of proteins from tables, proteomes or NHX trees."""

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.proteins import Species
from domsieve.errors import InputError, format_list
from domsieve.formats.fasta import is_proteome, read_proteins
from domsieve.formats.inputs import Inputs, name_inputs
from domsieve.formats.mappings import GENE_HEADINGS, GENOME_HEADINGS, PROTEIN_HEADINGS, read_pairs, unify_column
from domsieve.formats.newick import is_tree_file, parse_leaf_species
from domsieve.formats.text import Text

_HEADINGS_BY_COLUMN = {
    "protein": (*PROTEIN_HEADINGS, *GENE_HEADINGS, "gene", "id"),
    "species": (*GENOME_HEADINGS, "genome"),
}


def read_species(inputs: Inputs) -> Species:
    """Read tables of protein and species, protein FASTA files (one for each species), or NHX trees with `S` tags.

    A table has a header with `protein` and `species` (or `genome`, as in clusters.tsv), or those as its first two
    columns. An identifier may be in several species.

    Args:
        inputs: A path, several paths, or a mapping of names to paths. A FASTA file's name is its species.

    Returns:
        The species of every protein in `inputs`.

    Raises:
        InputError: There are no proteins, a tree has no `S` tags, or a table has two variants of a species name.
    """
    files = name_inputs(inputs)
    proteomes, parts, empty_files = [], [], []
    for file in files:
        text = file.read()
        if not text.data.strip():
            empty_files.append(file.name)
        elif is_proteome(text):
            proteomes.append(file)
        elif is_tree_file(text):
            parts.append(_parse_nhx_species(text))
        else:
            parts.append(Species.from_arrow(_parse_species_table(text)))
    if proteomes:
        parts.append(Species.from_proteins(read_proteins(proteomes)))
    if not any(len(part.rows) for part in parts):
        raise InputError(
            f"There are no proteins in {format_list(file.label for file in files)}. Provide a table of protein and "
            "species, or a FASTA file for each species."
        )
    notes = parts[-1].notes | (
        {"empty files of species, left out": format_list(sorted(empty_files))} if empty_files else {}
    )
    return Species(pa.concat_tables(part.rows for part in parts), notes)


def _parse_nhx_species(text: Text) -> Species:
    if not (pairs := parse_leaf_species(text)):
        raise text.make_error(
            "it does not say which species each protein is from, as NHX's S tags would. Provide a table of protein and "
            "species, or one FASTA file for each species (`species`)."
        )
    return Species.from_pairs(pairs)


def _parse_species_table(text: Text) -> pa.Table:
    pairs = read_pairs(text, _HEADINGS_BY_COLUMN, optional=["genome"])
    pairs = unify_column(pairs, "species", text.label)
    genomes = pc.coalesce(pairs["genome"], pairs["species"]) if "genome" in pairs.column_names else pairs["species"]
    return pairs.select(["protein", "species"]).append_column("genome", genomes)
