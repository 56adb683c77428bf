"""Format detection for assignment files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import pyarrow as pa

from domsieve import defaults
from domsieve.formats.assignments import (
    blast,
    eggnog,
    hmmer,
    interproscan,
    kofamscan,
    matrix,
    pfamscan,
    plain,
    superfamily,
)
from domsieve.formats.assignments.matrix_layout import find_generic_layout, find_program_layout, has_row_heading
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions
from domsieve.formats.genes import extract_genes, has_isoform_identifier
from domsieve.formats.hits.reports import has_footer, validate_not_report, validate_not_result
from domsieve.formats.table import PADDED, Table
from domsieve.formats.text import Text


class _Reader(Protocol):
    def matches_format(self, table: Table) -> bool: ...
    def parse_table(self, table: Table, options: ParseOptions) -> ParsedFile: ...


# In the order in which they are tried: the most distinctive first.
_READERS: dict[defaults.AssignmentFormat, tuple[_Reader, str]] = {
    "hmmscan": (hmmer, "a HMMER --domtblout or --tblout table"),
    "hmmsearch": (hmmer, "a HMMER --domtblout or --tblout table"),
    "pfamscan": (pfamscan, "PfamScan output"),
    "interproscan": (interproscan, "InterProScan's TSV output"),
    "eggnog": (eggnog, "eggNOG-mapper's annotations"),
    "kofamscan": (kofamscan, "KofamScan's detail or detail-tsv output"),
    "table": (plain, "a table whose header names the columns genome, protein, family and evalue"),
    "superfamily": (superfamily, "a SUPERFAMILY .ass file"),
    "rpsblast": (blast, "a BLAST table of the 12 standard columns or of named ones"),
    "psiblast": (blast, "a BLAST table of the 12 standard columns or of named ones"),
    "matrix": (matrix, "a matrix of families by genomes, with a header line"),
    "transposed-matrix": (matrix, "a matrix of genomes by families, with a header line"),
}


def parse_file(text: Text, options: ParseOptions) -> ParsedFile:
    """Read a file in the stated format, or in the first that it fits."""
    validate_not_report(text)
    finished = has_footer(text, text)
    parsed = _detect_and_parse(text, options)
    return replace(parsed, blocks=_add_isoform_genes(parsed.blocks), is_finished=finished)


def _add_isoform_genes(blocks: Sequence[pa.Table]) -> Sequence[pa.Table]:
    """Add genes to a file that names none, if its protein identifiers show them, as g1.t2 does."""
    columns = blocks[0].column_names if blocks else []
    if (
        "gene" in columns
        or "protein" not in columns
        or not has_isoform_identifier(blocks[0]["protein"][:20].to_pylist())
    ):
        return blocks
    return [
        block.append_column("gene", extract_genes(block["protein"].combine_chunks()).cast(pa.large_string()))
        for block in blocks
    ]


def _detect_and_parse(text: Text, options: ParseOptions) -> ParsedFile:
    table, padded = Table.sniff(text), Table(text, PADDED)
    if not table.rows:
        return ParsedFile("no content", [])
    validate_not_result(table)
    if options.format == "auto" and _has_matrix_header(table):
        return matrix.parse_table(table, options)
    tried = _READERS.values() if options.format == "auto" else [_READERS[options.format]]
    for reader, _ in tried:
        # The free text that ends their rows may be full of commas, which misleads the sniffer.
        for view in (table, padded) if reader in (hmmer, pfamscan, kofamscan) else (table,):
            if reader.matches_format(view):
                return reader.parse_table(view, options)

    first = table.rows[0]
    excerpt = text.data[first.start : first.end].decode().strip()[:60]
    if options.format == "auto":
        remedy = (
            "Provide HMMER's --domtblout or --tblout table, the output of PfamScan, InterProScan, "
            f"rpsblast, PSI-BLAST, eggNOG-mapper, KofamScan or SUPERFAMILY, {_READERS['matrix'][1]}, "
            f"or {_READERS['table'][1]}."
        )
        raise text.make_error(
            f"the format is not known; it begins {excerpt!r}. {remedy}", text.get_line_number(first.start)
        )
    raise text.make_error(
        f"this is not {_READERS[options.format][1]}; it begins {excerpt!r}. Check `format`.",
        text.get_line_number(first.start),
    )


def _has_matrix_header(table: Table) -> bool:
    """Test this first: if genomes are named by numbers, a matrix's header resembles a row of HMMER or BLAST."""
    if find_program_layout(table):
        return True
    if any(reader.matches_format(table) for reader in (plain, eggnog, kofamscan)):
        return False
    layout = find_generic_layout(table)
    return layout is not None and has_row_heading(layout)
