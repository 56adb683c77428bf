"""The shared table writer."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.errors import InputError
from domsieve.formats.cells import FORMULA_START, NUMBER, unescape_formulas
from domsieve.formats.text import PathLike, translate_read_errors
from domsieve.util.parallel import map_in_threads

_BATCH_CELLS = 400_000
_SPARSE_BATCH_CELLS = 2_000_000
_PROBED_CELLS = 4000
_INERT_TEXT = f"^([=+\\-@]|{NUMBER})$"
# Any other quote is plain text to every reader of TSV, so names stay as written.
_NEEDS_QUOTES = r'^"|[\t\n\r]'


class TableSelection(NamedTuple):
    """The first `width` columns of the rows in `row_mask`, and their output path."""

    path: PathLike
    width: int
    row_mask: NDArray[np.bool_] | None


def write_table(
    table: pd.DataFrame | pa.Table, path: PathLike, row_mask: NDArray[np.bool_] | None = None, *, append: bool = False
) -> None:
    """Write a UTF-8 TSV file with one header line. Booleans become `yes` and `no`, and missing values empty cells.

    Text that a spreadsheet would evaluate, such as ``=A1``, gets a leading apostrophe, which the readers remove.

    Args:
        table: The table. A DataFrame's index is not written.
        path: The output file.
        row_mask: The rows to write, shape (row_count,). It avoids a filtered copy of a large table.
        append: Append rows to an existing file, without a header.

    Raises:
        OSError: The file cannot be written.
    """
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    write_selections(table, [TableSelection(path, table.num_columns, row_mask)], append=append)


def write_selections(table: pa.Table, selections: Sequence[TableSelection], *, append: bool = False) -> None:
    """Write several selections of `table`, ordered by ascending width. Shared cells are formatted once."""
    batch_size = max(_BATCH_CELLS // table.num_columns, 1)

    def format_rows(start: int) -> list[list[pa.Buffer | bytes]]:
        columns = [_format_cells(column.combine_chunks()) for column in table.slice(start, batch_size).columns]
        texts, prefix, width = [], list[pa.Array](), 0
        for selection in selections:
            lines = pc.binary_join_element_wise(
                *prefix, *columns[width : selection.width], "\t", null_handling="replace"
            )
            prefix, width = [lines], selection.width
            lines = (
                lines if selection.row_mask is None else lines.filter(selection.row_mask[start : start + batch_size])
            )
            texts.append([join_cells(lines, "\n"), b"\n"] if len(lines) else [])
        return texts

    with ExitStack() as stack:
        files = [stack.enter_context(Path(selection.path).open("ab" if append else "wb")) for selection in selections]
        if not append:
            headings = _escape_cells(pa.array(table.column_names))
            for file, selection in zip(files, selections, strict=True):
                file.writelines([join_cells(headings[: selection.width], "\t"), b"\n"])
        for texts in map_in_threads(format_rows, range(0, len(table), batch_size)):
            for file, text in zip(files, texts, strict=True):
                file.writelines(text)


def read_written_table(path: Path, schema: pa.Schema) -> pa.Table:
    """Read the columns of `schema` from an unedited file of `write_table`."""
    from pyarrow import csv

    parsing = csv.ParseOptions(delimiter="\t", newlines_in_values=True)
    conversion = csv.ConvertOptions(
        column_types=schema, include_columns=schema.names, null_values=[""], true_values=["yes"], false_values=["no"]
    )
    with translate_read_errors(str(path)), path.open("rb") as file:
        try:
            table = csv.read_csv(file, parse_options=parsing, convert_options=conversion)
        except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
            raise InputError(f"{path}: {error}. Provide the file as domsieve wrote it.") from None
    is_text = [pa.types.is_string(field.type) or pa.types.is_large_string(field.type) for field in table.schema]
    columns = [
        unescape_formulas(column) if unescape else column
        for column, unescape in zip(table.columns, is_text, strict=True)
    ]
    return pa.table(columns, schema=table.schema)


def write_summary(rows: Iterable[tuple[str, object]], path: PathLike) -> None:
    write_table(pd.DataFrame([(item, str(value)) for item, value in rows], columns=["item", "value"]), path)


def write_square_matrix(values: NDArray[np.float64], names: Sequence[str], corner: str, path: PathLike) -> None:
    """Write a matrix whose rows and columns have the same names, to six decimals."""
    labels = _escape_cells(pa.array(names))

    def format_row(row: int) -> pa.Buffer:
        cells = pa.concat_arrays([labels[row : row + 1], _format_cells(pa.array(values[row].round(6)))])
        return join_cells(cells, "\t")

    with Path(path).open("wb") as file:
        file.writelines([join_cells(pa.concat_arrays([pa.array([corner]), labels]), "\t"), b"\n"])
        for line in map_in_threads(format_row, range(len(names))):
            file.writelines([line, b"\n"])


def write_sparse_matrix(
    rows: "pd.Series[str]", columns: "pd.Series[str]", values: "pd.Series[int]", path: PathLike
) -> None:
    """Write a matrix of integers from its non-zero cells, without building it.

    `rows` and `columns` are categorical, and every category of `rows` has a cell. `rows.name` heads the first column.
    """
    row_names, column_names = (pa.array(labels.cat.categories.tolist(), pa.string()) for labels in (rows, columns))
    order = np.lexsort((columns.cat.codes, rows.cat.codes))
    row, column, value = (series.to_numpy(np.int64)[order] for series in (rows.cat.codes, columns.cat.codes, values))
    is_first, is_last = np.diff(row, prepend=-1) > 0, np.diff(row, append=len(row_names)) > 0
    zeros_before = np.where(is_first, column, np.diff(column, prepend=0) - 1)
    zeros_after = np.where(is_last, len(column_names) - 1 - column, 0)
    prefixes = pc.binary_join_element_wise("\n", _escape_cells(row_names), "")
    rows_per_batch = max(_SPARSE_BATCH_CELLS // max(len(column_names), 1), 1)

    def format_cells(cells: slice) -> pa.Buffer:
        parts = (
            prefixes.take(pa.array(row[cells], mask=~is_first[cells])).fill_null(""),
            pc.binary_repeat("\t0", zeros_before[cells]),
            "\t",
            _format_cells(pa.array(value[cells])),
            pc.binary_repeat("\t0", zeros_after[cells]),
        )
        return join_cells(pc.binary_join_element_wise(*parts, ""), "")

    bounds = [*np.flatnonzero(is_first)[::rows_per_batch], len(row)]
    with Path(path).open("wb") as file:
        file.write(join_cells(_escape_cells(pa.concat_arrays([pa.array([rows.name]), column_names])), "\t"))
        file.writelines(map_in_threads(format_cells, starmap(slice, pairwise(bounds))))
        file.write(b"\n")


def join_cells(texts: pa.Array, separator: str) -> pa.Buffer:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)[0].as_buffer()


def _format_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _format_cells(column.dictionary).take(column.indices)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "yes", "no")
    if pa.types.is_float64(column.type) and _has_many_repeats(column):
        distinct = column.dictionary_encode()
        return distinct.dictionary.cast(pa.string()).take(distinct.indices)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.string())
    return _escape_cells(column)


def _has_many_repeats(numbers: pa.Array) -> bool:
    """Test whether dictionary encoding is worthwhile: a lookup takes a third of the time of formatting."""
    return len(numbers) > _PROBED_CELLS and len(numbers[:_PROBED_CELLS].unique()) < 0.75 * _PROBED_CELLS


def _escape_cells(texts: pa.Array) -> pa.Array:
    """Quote cells as TSV requires, and put an apostrophe before those that a spreadsheet would evaluate."""
    texts = texts.cast(pa.string())
    # Searching all the bytes at once is ten times as fast as matching cell by cell.
    content = join_cells(texts.drop_null(), "").to_pybytes()
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    first_bytes = np.frombuffer(content, np.uint8)[(lengths.cumsum() - lengths)[lengths > 0]].tobytes()
    if any(character in first_bytes for character in b"'=+-@"):
        is_formula = pc.and_not(
            pc.match_substring_regex(texts, f"^{FORMULA_START}"), pc.match_substring_regex(texts, _INERT_TEXT)
        )
        texts = pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
    if not any(character in content for character in b'"\t\n\r'):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)
