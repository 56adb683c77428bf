"""Rows of text cells, and their conversion to names and numbers."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.errors import InputError
from domsieve.formats.text import Text

type Columns = int | NDArray[np.intp]
"""One column, or several whose cells are taken row by row."""

MISSING = ("", "-", "?", "NA", "N/A", "#N/A", "n/a", "NaN", "nan", "None", "NULL", "null")

FORMULA_START = r"'*[=+\-@]"
"""Spreadsheets evaluate text with this start, so tables have an apostrophe before it."""

NUMBER = r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?|[eE]-\d+"
_FORMULA_ESCAPE = re.compile(f"^'(?={FORMULA_START})")
_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"
# Thousands separators that cannot be decimal marks: 1,234.5 and 1.234,5 and 1 234.
_THOUSANDS = {
    r"^-?\d{1,3}(,\d{3})+\.\d+$": ",",
    r"^-?\d{1,3}(\.\d{3})+,\d+$": r"\.",
    r"^-?\d{1,3}([\pZ']\d{3})+([.,]\d+)?$": r"[\pZ']",
}
_MAX_INT32 = 2**31 - 1


def unescape_formulas(cells: pa.Array) -> pa.Array:
    """Remove the apostrophe that `write_table` puts before text that would open as a formula."""
    return pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")


def unescape_formula(cell: str) -> str:
    return _FORMULA_ESCAPE.sub("", cell)


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


@dataclass(frozen=True, eq=False)
class Cells:
    """A block of table rows. A cell that cannot be converted raises an `InputError` with its line number."""

    values: pa.Array
    """All cells, row after row."""
    starts: NDArray[np.int32]
    widths: NDArray[np.int32]
    lines: NDArray[np.intp]
    """Each row's line, counted from the block's first."""
    source: Text
    offset: int

    @classmethod
    def from_rows(cls, rows: pa.ListArray, source: Text, offset: int, lines: NDArray[np.intp] | None = None) -> Self:
        bounds = rows.offsets.to_numpy()
        lines = np.arange(len(rows)) if lines is None else lines
        return cls(rows.values, bounds[:-1], np.diff(bounds), lines, source, offset)

    def __len__(self) -> int:
        return len(self.starts)

    def drop_rows(self, is_dropped: NDArray[np.bool_]) -> Self:
        return self.take_rows(np.flatnonzero(~is_dropped))

    def take_rows(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows])

    def make_error(self, row: int, problem: str) -> InputError:
        return self.source.make_error(problem, self.source.get_line_number(self.offset) + int(self.lines[row]))

    def get_row(self, row: int) -> list[str]:
        return [cell.strip() for cell in self.values.slice(self.starts[row], self.widths[row]).to_pylist()]

    def validate_width(self, min_width: int, max_width: int | None) -> None:
        if (is_short := self.widths < min_width).any():
            row = int(is_short.argmax())
            raise self.make_error(
                row,
                f"the row has only {self.widths[row]} of the {min_width} columns that this table needs. "
                "The file may be truncated; fix or remove the row.",
            )
        if max_width and (self.widths > max_width).any():
            is_filled = pc.not_equal(pc.utf8_trim_whitespace(self.values), "").to_numpy(zero_copy_only=False)
            filled_before = np.append(0, is_filled.cumsum())
            ends = self.starts + self.widths
            if (is_long := filled_before[ends] > filled_before[np.minimum(self.starts + max_width, ends)]).any():
                row = int(is_long.argmax())
                raise self.make_error(
                    row,
                    f"the row has {self.widths[row]} cells, but the table has {max_width} columns. "
                    "Put quotes around any cell that holds the delimiter.",
                )

    def get_raw(self, columns: Columns) -> pa.Array:
        """Return the cells unchanged. Cells beyond the end of a row are empty."""
        column_indices = np.atleast_1d(columns).astype(np.int32)
        indices = (self.starts[:, None] + column_indices).ravel()
        if self.widths.min(initial=_MAX_INT32) > column_indices.max():
            return self.values.take(indices)
        return self.values.take(pa.array(indices, mask=(self.widths[:, None] <= column_indices).ravel())).fill_null("")

    def join_from(self, column: int) -> pa.Array:
        """Join the cells from `column` on with spaces, to restore the free text that ends a padded row."""
        words = [self.get_raw(index) for index in range(column, self.widths.max(initial=column + 1))]
        return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*words, " "))

    def parse_text(self, column: int) -> pa.Array:
        """Return the trimmed cells, with null for empty ones."""
        cells = pc.utf8_trim_whitespace(self.get_raw(column))
        empty = pc.equal(cells, "")
        return pc.if_else(empty, None, cells) if empty.true_count else cells

    def parse_names(self, column: int, description: str) -> pa.Array:
        """Return the trimmed cells, and reject empty ones."""
        cells = self.parse_text(column)
        self.validate_cells(column, cells.is_valid(), f"the name of a {description}")
        return cells

    def parse_numbers(self, columns: Columns, description: str, is_small: bool = False) -> pa.Array:
        """Parse floats, with null for missing values. Accept decimal commas, digit grouping and BLAST's `e-120`.

        With `is_small`, as for percentages, the comma in 53,933 is a decimal mark.
        """
        cells = self.get_raw(columns)
        try:
            numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            numbers = self._normalise_numbers(cells, columns, description, is_small).cast(pa.float64())
        self.validate_cells(columns, pc.invert(pc.is_inf(numbers)), description)
        return pc.if_else(missing, None, numbers) if (missing := pc.is_nan(numbers)).true_count else numbers

    def parse_evalues(self, column: int) -> pa.Array:
        numbers = self.parse_numbers(column, "an E-value")
        self.validate_cells(column, pc.greater_equal(numbers, 0), "an E-value, which is never negative")
        return numbers

    def parse_integers(self, columns: Columns, description: str) -> pa.Array:
        """Parse non-negative integers, with null for missing values."""
        try:
            numbers = self.get_raw(columns).cast(pa.int32())
        except pa.ArrowInvalid:
            numbers = self.parse_numbers(columns, description)
            is_integer = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less_equal(numbers, _MAX_INT32))
            self.validate_cells(columns, is_integer, description)
        self.validate_cells(columns, pc.greater_equal(numbers, 0), description)
        return numbers.cast(pa.int32())

    def validate_cells(self, columns: Columns, is_valid: pa.Array, description: str) -> None:
        """Raise an `InputError` for the first cell for which `is_valid` is false."""
        if is_valid.false_count:
            row, index = divmod(pc.index(is_valid, False).as_py(), np.size(columns))
            column = np.atleast_1d(columns)[index]
            cell = self.get_raw(column)[row].as_py().strip()
            raise self.make_error(
                row,
                f"column {column + 1} should hold {description}, but {f'holds {cell[:60]!r}' if cell else 'is empty'}. "
                "Fix the cell, or check the format and the order of the columns.",
            )

    def _normalise_numbers(self, cells: pa.Array, columns: Columns, description: str, is_small: bool) -> pa.Array:
        cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-")
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        for pattern, separator in _THOUSANDS.items():
            joined = pc.replace_substring_regex(cells, separator, "")
            cells = pc.if_else(pc.match_substring_regex(cells, pattern), joined, cells)
        grouped = pc.match_substring_regex(cells, _GROUPED)
        if not is_small and pc.match_substring(cells, ",").true_count == grouped.true_count:
            # With no other comma to go by, 1,234 may be a decimal or a thousand.
            self.validate_cells(columns, pc.invert(grouped), f"{description}, written without a thousands separator")
        self.validate_cells(columns, pc.match_substring_regex(cells, f"^(?:{NUMBER})$"), description)
        return pc.replace_substring_regex(pc.replace_substring(cells, ",", "."), "^[eE]", "1e")
