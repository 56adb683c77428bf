"""Relabelling of assignments through mapping tables."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.formats.mappings import read_family_map, read_genes, read_protein_genomes
from domsieve.formats.text import PathLike, Text
from domsieve.matching.identifiers import find_identifiers, look_up_genes
from domsieve.matching.match_rate import validate_match_rate

FAMILY_ACCESSION = r"(PF|K|TIGR)\d{5}(\.\d+)?|(COG|arCOG|KOG|OG|IPR|SSF|PTHR)\d{4,}"

_VERSIONED = re.compile(r"((?:PF|TIGR|NF|ANF)\d+)\.\d+")


def has_mostly_accessions(texts: Sequence[str]) -> bool:
    """Test whether over three quarters of `texts` are family accessions."""
    return 4 * sum(bool(re.fullmatch(FAMILY_ACCESSION, text)) for text in texts) > 3 * len(texts)


def normalise_family(identifier: str) -> str:
    """Remove the version of a family accession.

    >>> [normalise_family(name) for name in ("PF00069.28", "gnl|CDD|440252", "3.40.50.300")]
    ['PF00069', 'CDD:440252', '3.40.50.300']
    """
    versioned = _VERSIONED.fullmatch(identifier)
    return versioned[1] if versioned else identifier.replace("gnl|CDD|", "CDD:")


def apply_family_map(
    models: Sequence[str], names: dict[str, str], path: PathLike, notes: Notes, *, may_differ: bool
) -> list[str]:
    """Look up each model's family by accession or name. An unlisted model is its own family.

    Unless `may_differ` is set, reject a map that matches few of `models`.
    """
    text = Text.read(path)
    pairs = read_family_map(text)
    if not len(pairs):
        raise text.make_error("it gives no model a family. Provide a table of model and family.")
    listed = pa.array([_normalise_model(model) for model in pairs["model"].to_pylist()], pa.string())
    families = dict(
        zip(*_validate_unique_keys(text, listed, pairs["family"], "family").to_pydict().values(), strict=True)
    )
    mapped_families = [families.get(_normalise_model(model)) or families.get(names.get(model, "")) for model in models]
    unmatched = sorted({model for model, family in zip(models, mapped_families, strict=True) if family is None})
    if not may_differ:
        validate_match_rate(
            unmatched, len(set(models)), families, description="models of the input", known_label=text.label
        )
    if unmatched:
        notes["models not in the family map, each kept as a family"] = format_counted_list(unmatched)
    return [normalise_family(family or model) for model, family in zip(models, mapped_families, strict=True)]


def add_genes(rows: pa.Table, paths: Sequence[PathLike], notes: Notes, *, may_differ: bool) -> pa.Table:
    """Add each protein's gene. A protein that is not listed is a gene of its own."""
    if "protein" not in rows.column_names:
        raise InputError("The input names no proteins, so a table of genes cannot apply. Leave it out.")
    genes = read_genes(paths)
    if not len(genes):
        raise InputError(f"{format_list(paths)}: no protein is given a gene. Provide a table of protein and gene.")
    if may_differ:
        listed, known = genes["protein"].unique(), rows["protein"].cast(pa.string()).unique().drop_null()
        genes = genes.filter(pc.is_in(genes["protein"], listed.filter(find_identifiers(listed, known) >= 0)))
        if not len(genes):
            return rows
    row_genes = look_up_genes(rows["protein"], rows["genome"], genes).cast(pa.large_string())
    if "gene" in rows.column_names:
        row_genes, rows = pc.coalesce(row_genes, rows["gene"]), rows.drop_columns("gene")
    if unmatched := rows["protein"].filter(row_genes.is_null()).drop_null().unique().sort().to_pylist():
        notes["proteins not in the gene table, each counted as a gene"] = format_counted_list(unmatched)
    return rows.append_column("gene", row_genes)


def add_genomes(rows: pa.Table, path: PathLike, notes: Notes) -> tuple[pa.Table, list[str]]:
    """Copy each row to every genome that has its protein. Return the rows and all listed genomes."""
    text = Text.read(path)
    pairs = read_protein_genomes(text)
    unmatched = _find_unlisted_proteins(rows, pairs["protein"], text)
    if unmatched:
        notes["proteins left out: not in the table of genomes"] = format_counted_list(unmatched)
    numbered = pa.table({"protein": rows["protein"], "row": pa.arange(0, len(rows))})
    pairs = pairs.set_column(0, "protein", pairs["protein"].cast(pa.large_string()))
    joined = numbered.join(pairs, "protein", join_type="inner")
    rows = rows.drop_columns("genome").take(joined["row"])
    return rows.append_column("genome", joined["genome"].dictionary_encode()), pairs["genome"].unique().to_pylist()


def _normalise_model(model: str) -> str:
    """Remove the version and the CDD prefix, which NCBI's list of profiles omits."""
    return normalise_family(model).removeprefix("CDD:")


def _validate_unique_keys(text: Text, keys: pa.Array, values: pa.Array, description: str) -> pa.Table:
    pairs = pa.table({"key": keys, "value": values}).group_by(["key", "value"], use_threads=False).aggregate([])
    counts = pairs["key"].value_counts()
    if repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist():
        raise text.make_error(
            f"more than one {description} is given for {format_list(repeated)}. Keep one row for each."
        )
    return pairs


def _find_unlisted_proteins(rows: pa.Table, listed: pa.ChunkedArray, text: Text) -> list[str]:
    if "protein" not in rows.column_names:
        raise text.make_error("the input names no proteins, so this table cannot apply. Leave it out.")
    proteins = rows["protein"].drop_null().unique()
    unmatched: list[str] = proteins.filter(pc.invert(pc.is_in(proteins, listed))).sort().to_pylist()
    validate_match_rate(
        unmatched,
        len(proteins),
        listed.unique(),
        description="proteins of the input",
        known_label=text.label,
        allow_subset=False,
    )
    return unmatched
