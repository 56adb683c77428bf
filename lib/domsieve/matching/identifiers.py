"""Matching protein identifiers between inputs, and looking up the genes of proteins."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.errors import InputError, format_list
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names

_EXTENSION, _MODEL = r"\.(?:pdb|ent|cif|a3m|hhm|gz)", r"_MODEL_\d+"
FILE_EXTENSIONS = re.compile(rf"(?:(?:{_EXTENSION})+(?:{_MODEL})?|{_MODEL})(_\w+)?$")
"""Foldseek and HHsearch name a protein after its file, optionally followed by a model number and a chain."""
_ORTHOFINDER_UNSAFE = (re.compile(r"[:,()]"), re.compile(r"""[\s:,();\[\]='"]"""))  # older and newer versions


def find_identifiers(names: pa.Array, known: pa.Array) -> NDArray[np.int32]:
    """Return the index of each of `names` in `known`, or -1.

    MMseqs2 and BLAST databases shorten ``sp|P12345|NAME`` to ``P12345``, so an identifier also matches through a
    ``|``-separated field that is unique. Foldseek's ``x.pdb_A`` matches ``x_A``, or ``x`` if it is the only chain.
    OrthoFinder's ``gene_a`` matches ``gene:a``.

    >>> find_identifiers(pa.array(["P1", "sp|P2|B", "sp"]), pa.array(["P2", "sp|P1|A", "sp|P3|C"])).tolist()
    [1, 0, -1]
    >>> find_identifiers(pa.array(["x.pdb_A", "y.cif_A", "y.cif_B"]), pa.array(["x", "y", "y_B"])).tolist()
    [0, -1, 2]
    >>> find_identifiers(pa.array(["x_MODEL_1_A", "y.pdb_MODEL_1_B"]), pa.array(["x", "y_B"])).tolist()
    [0, 1]
    """
    indices: NDArray[np.int32] = pc.index_in(names, known).fill_null(-1).to_numpy().copy()
    if len(unmatched_indices := np.flatnonzero(indices < 0)):
        unmatched, listed = names.take(unmatched_indices).to_pylist(), known.to_pylist()
        index_by_name = {name: index for index, name in enumerate(listed)}
        fields, unmatched_fields = _index_unique_fields(listed), _index_unique_fields(unmatched)
        fields |= _index_sanitised(listed)
        stems = _derive_file_stems(unmatched)
        for index, name in zip(unmatched_indices, unmatched, strict=True):
            candidates = [field for field in name.split("|") if field in unmatched_fields] + stems.get(name, [])
            indices[index] = fields.get(
                name, next((index_by_name[candidate] for candidate in candidates if candidate in index_by_name), -1)
            )
    return indices


def list_sanitised_identifiers(name: str) -> set[str]:
    """Return the other forms of `name` in the results of OrthoFinder, which replaces punctuation by underscores.

    >>> list_sanitised_identifiers("transcript:T1")
    {'transcript_T1'}
    """
    return {pattern.sub("_", name) for pattern in _ORTHOFINDER_UNSAFE} - {name}


def match_identifier(name: str, identifiers: Sequence[str]) -> list[int]:
    """Return the indices of all `identifiers` that `name` denotes, as a full identifier or as a bare accession.

    >>> match_identifier("WP_1", ["gi|7|ref|WP_1.2|", "WP_11.1", "gi|7|ref|WP_1.2|"])
    [0, 2]
    """
    known = pa.array(identifiers, pa.string())
    for candidates in (known, pc.replace_substring_regex(known, r"\.\d+(\||$)", r"\1")):  # then without versions
        distinct = candidates.unique()
        if (index := find_identifiers(pa.array([name]), distinct)[0]) >= 0:
            return list(pc.indices_nonzero(pc.equal(candidates, distinct[index])).to_pylist())
    return []


def _derive_file_stems(names: list[str]) -> dict[str, list[str]]:
    """Map each file name to its stem with the chain and without it, omitting stems that several names have."""
    stems = {
        name: [FILE_EXTENSIONS.sub(replacement, name) for replacement in (r"\1", "")]
        for name in names
        if FILE_EXTENSIONS.search(name)
    }
    counts = Counter(stem for name_stems in stems.values() for stem in set(name_stems))
    return {name: [stem for stem in name_stems if counts[stem] == 1] for name, name_stems in stems.items()}


def _index_sanitised(names: list[str]) -> dict[str, int]:
    variants = [
        (variant, index)
        for index, name in enumerate(names)
        if _ORTHOFINDER_UNSAFE[-1].search(name)
        for variant in list_sanitised_identifiers(name)
    ]
    counts = Counter(variant for variant, _ in variants)
    return {variant: index for variant, index in variants if counts[variant] == 1}


def _index_unique_fields(names: list[str]) -> dict[str, int]:
    fields = [(field, index) for index, name in enumerate(names) if "|" in name for field in name.split("|") if field]
    counts = Counter(field for field, _ in fields)
    return {field: index for field, index in fields if counts[field] == 1}


def look_up_genes(proteins: pa.ChunkedArray, genomes: pa.ChunkedArray, table: pa.Table) -> pa.ChunkedArray:
    """Return each protein's gene, or null, from the columns `protein` and `gene` of `table`.

    A row applies to the genome in its column `genome`, else to the one that its `file` is named after, else to all.
    """
    proteins, genomes = proteins.cast(pa.string()), genomes.cast(pa.string()).fill_null("")
    known, listed = proteins.unique().drop_null(), table["protein"].unique()
    indices = find_identifiers(listed, known)
    validate_match_rate(
        listed.filter(indices < 0),
        len(listed),
        known,
        description="proteins of the gene table",
        known_label="the input",
    )
    matched_ids = known.take(pa.array(indices, mask=indices < 0)).take(pc.index_in(table["protein"], listed))

    def match_genomes(column: str) -> pa.ChunkedArray:
        names = table[column] if column in table.column_names else pa.nulls(len(table), pa.string())
        genome_by_name = match_names(names.unique().drop_null().to_pylist(), genomes.unique().to_pylist())
        matched_genomes = pa.array(genome_by_name.values(), pa.string()).take(
            pc.index_in(names, pa.array(genome_by_name, pa.string()))
        )
        return pc.coalesce(matched_genomes, names) if column == "genome" else matched_genomes

    keys = pc.binary_join_element_wise(
        matched_ids, pc.coalesce(match_genomes("genome"), match_genomes("file"), ""), "\t"
    )
    genes = pa.table({"key": keys, "gene": table["gene"]}).drop_null().group_by(["key", "gene"]).aggregate([])
    key_counts = genes["key"].value_counts()
    if duplicate_keys := key_counts.field("values").filter(pc.greater(key_counts.field("counts"), 1)).to_pylist():
        names = format_list(sorted(key.partition("\t")[0] for key in duplicate_keys))
        raise InputError(f"More than one gene is given for {names}. Keep one row for each, or add a column 'genome'.")

    def look_up_in_genome(genome: pa.ChunkedArray | str) -> pa.ChunkedArray:
        return genes["gene"].take(pc.index_in(pc.binary_join_element_wise(proteins, genome, "\t"), genes["key"]))

    return pc.coalesce(look_up_in_genome(genomes), look_up_in_genome(""))
