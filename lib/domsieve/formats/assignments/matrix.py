"""Matrices of families by genomes, whose cells are counts, booleans or gene lists."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.core.clustering import SCHEMA
from domsieve.errors import format_list
from domsieve.formats.assignments.matrix_layout import (
    FALSE_WORDS,
    NO_GENES,
    PIRATE,
    ROARY,
    TRUE_WORDS,
    MatrixLayout,
    find_generic_layout,
    find_program_layout,
    resolve_layout,
    validate_columns,
)
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.table import Table
from domsieve.matching.names import strip_extensions, strip_unique_extensions
from domsieve.util.typing import Int32Array

_TOTAL_ROW_NAME = r"(?i)^((grand|column|col)[ _]?)?(total|sum)s?([ _](gene|count|copie|protein|domain)s?)?:?$"
_MARGIN_ROW_NAME = "(?i)^all$"  # The margin of a pandas table, or a genome.
_PANAROO_SUFFIXES = "(_len|_pseudo|_stop)+$"


def matches_format(table: Table) -> bool:
    return bool(find_program_layout(table) or find_generic_layout(table))


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    if (layout := find_program_layout(table)) is None:
        layout = find_generic_layout(table)
        assert layout is not None
        layout = resolve_layout(layout, options.format)
    return _parse_matrix(layout)


def read_members(layout: MatrixLayout) -> pa.Table:
    """Read the columns `protein`, `cluster` and `genome` from a matrix of gene lists."""
    if not layout.columns:
        return SCHEMA.empty_table()
    validate_columns(layout)
    headings = [layout.header.cells[index] for index in layout.columns]
    column_names = pa.array(headings if layout.is_transposed else strip_unique_extensions(headings))
    # PIRATE writes the parts of a split gene as (a:b).
    separators = layout.program.separators + ("():" if layout.program is PIRATE else "")

    def convert(cells: Cells) -> pa.Table:
        lists = pc.split_pattern_regex(_get_gene_lists(cells, layout), f"[{separators}]")
        row, column = np.divmod(pc.list_parent_indices(lists).to_numpy(), len(column_names))
        proteins = pc.utf8_trim_whitespace(lists.flatten())
        if layout.program is ROARY:
            proteins = pc.replace_substring_regex(proteins, _PANAROO_SUFFIXES, "")
        clusters, genomes = _parse_row_names(cells, layout).take(row), column_names.take(column)
        if layout.is_transposed:
            clusters, genomes = genomes, pa.array(map(strip_extensions, clusters.to_pylist()), pa.string())
        return pa.table([proteins, clusters, genomes], schema=SCHEMA).filter(pc.not_equal(proteins, ""))

    header = layout.header
    return pa.concat_tables(layout.table.read(convert, min_width=1, max_width=len(header.cells), header=header))


def _parse_matrix(layout: MatrixLayout) -> ParsedFile:
    table, header = layout.table, layout.header
    if not layout.columns:
        raise table.text.make_error(f"this table of {layout.program.name} has no column of genomes.")
    validate_columns(layout)
    column_role, row_role = ("family", "genome") if layout.is_transposed else ("genome", "family")
    column_names = [header.cells[index] for index in layout.columns]
    # Several programs name a genome by its whole file name.
    labels = pa.array(column_names if layout.is_transposed else strip_unique_extensions(column_names))
    parse_counts = {"counts": _parse_counts, "booleans": _parse_booleans, "genes": _count_genes}[layout.cell_type]

    def convert(cells: Cells) -> tuple[pa.Table, list[str], int]:
        is_total = _match_row_names(cells, layout, _TOTAL_ROW_NAME)
        if (is_margin := _match_row_names(cells, layout, _MARGIN_ROW_NAME)).any():
            is_total |= is_margin & _holds_totals(cells.drop_rows(~is_margin), layout)
        cells = cells.drop_rows(is_total)
        names, counts = _parse_row_names(cells, layout), parse_counts(cells, layout)
        if layout.is_transposed:
            names = pa.array(strip_unique_extensions(names.to_pylist()), pa.string())
        present = np.flatnonzero(counts > 0).astype(np.int32)
        row, column = np.divmod(present, np.int32(len(labels)))
        block = {
            row_role: pa.DictionaryArray.from_arrays(row, names, safe=False),
            column_role: pa.DictionaryArray.from_arrays(column, labels, safe=False),
            "copies": counts[present],
        }
        return pa.table(block), names.to_pylist(), int(is_total.sum())

    min_width = 1 if layout.cell_type == "genes" else layout.columns[-1] + 1
    blocks, row_names, total_counts = zip(
        *table.read(convert, min_width=min_width, max_width=len(header.cells), header=header), strict=True
    )
    for axis, names in (("column", column_names), ("row", [name for block in row_names for name in block])):
        if duplicates := [name for name, count in Counter(names).items() if count > 1]:
            raise table.text.make_error(
                f"read as a matrix, it has more than one {axis} for {format_list(duplicates)}. Make the names unique. "
                "A table of hits needs a header line with the columns genome, protein, family and evalue."
            )
    used_columns = {layout.name_column, *layout.columns}
    return ParsedFile(
        f"matrix, with a {'row' if layout.is_transposed else 'column'} for each genome",
        blocks,
        skip_reasons={"totals": sum(total_counts)},
        unused_columns=[cell for index, cell in enumerate(header.cells) if cell and index not in used_columns],
        is_matrix=True,
    )


def _match_row_names(cells: Cells, layout: MatrixLayout, pattern: str) -> NDArray[np.bool_]:
    return np.array(pc.match_substring_regex(cells.parse_text(layout.name_column or 0).fill_null(""), pattern))


def _holds_totals(margin: Cells, layout: MatrixLayout) -> bool:
    """Test whether the first row of `margin` has each column's sum, or its number of non-zero cells.

    Raises:
        InputError: The row exceeds the sums, as the totals of a table that was filtered afterwards do.
    """
    if layout.cell_type != "counts":
        return all(is_number(cell.strip()) for cell in margin.get_raw(np.array(layout.columns)).to_pylist())
    column_count = len(layout.columns)

    def sum_columns(cells: Cells) -> NDArray[np.int64]:
        is_total = _match_row_names(cells, layout, f"{_TOTAL_ROW_NAME}|{_MARGIN_ROW_NAME}")
        counts = _parse_counts(cells.drop_rows(is_total), layout).reshape(-1, column_count)
        return np.array([counts.sum(axis=0), np.count_nonzero(counts, axis=0)], np.int64)

    totals = np.sum(layout.table.read(sum_columns, min_width=layout.columns[-1] + 1, header=layout.header), axis=0)
    values = _parse_counts(margin, layout)[:column_count]
    is_total = bool((values == totals).all(axis=1).any())
    if not is_total and (values >= totals[0]).all():
        raise margin.make_error(0, "this row could hold totals or counts. Remove it, or rename it if it holds counts.")
    return is_total


def _parse_row_names(cells: Cells, layout: MatrixLayout) -> pa.Array:
    if layout.name_column is not None:
        return cells.parse_names(layout.name_column, "genome" if layout.is_transposed else "family")
    first_row = cells.source.get_line_number(cells.offset) - cells.source.get_line_number(layout.header.start)
    return pa.array([f"group_{first_row + line}" for line in cells.lines.tolist()], pa.string())


def _parse_counts(cells: Cells, layout: MatrixLayout) -> Int32Array:
    columns = np.array(layout.columns)
    counts = cells.parse_integers(columns, "a whole number of copies, since the file looks like a matrix")
    if counts.null_count:
        # An empty cell is a zero, as pivot tables write it. "?" and "NA" are unknown values.
        is_empty = pc.equal(pc.utf8_trim_whitespace(cells.get_raw(columns)), "")
        cells.validate_cells(columns, pc.or_(counts.is_valid(), is_empty), "a number of copies (unknown is not 0)")
    return np.asarray(counts.fill_null(0))


def _parse_booleans(cells: Cells, layout: MatrixLayout) -> Int32Array:
    columns = np.array(layout.columns)
    words = pc.utf8_lower(pc.utf8_trim_whitespace(cells.get_raw(columns)))
    cells.validate_cells(columns, pc.is_in(words, pa.array(TRUE_WORDS + FALSE_WORDS)), "true or false")
    return np.asarray(pc.is_in(words, pa.array(TRUE_WORDS)).cast(pa.int32()))


def _count_genes(cells: Cells, layout: MatrixLayout) -> Int32Array:
    separators = layout.program.separators
    return np.asarray(pc.count_substring_regex(_get_gene_lists(cells, layout), rf"[^\s{separators}][^{separators}]*"))


def _get_gene_lists(cells: Cells, layout: MatrixLayout) -> pa.Array:
    lists = pc.utf8_trim_whitespace(cells.get_raw(np.array(layout.columns)))
    return pc.if_else(pc.is_in(lists, pa.array(NO_GENES)), "", lists)
