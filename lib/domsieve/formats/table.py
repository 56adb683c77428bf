"""The shared table reader: delimiter and header detection, and block-wise splitting into cells."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from domsieve.formats.cells import Cells, is_number, unescape_formula, unescape_formulas
from domsieve.formats.text import MAX_LINE_BYTES, Text
from domsieve.util.parallel import map_in_threads

type Roles = Mapping[str, Sequence[str]]
"""The roles that columns can have, each with its alternative headings."""

PADDED = " "
"""The delimiter of tables whose columns are aligned with spaces."""

_SAMPLE_LINES = 40
_HEADER_LINES = 10
_SAMPLE_COMMENTS = 1000
_MAX_COLUMNS = 1_000_000
_BLOCK_BYTES = 2 * 2**20
_QUOTED = re.compile(r'"[^"]*"')
_CONTENT = re.compile(rb'[^ \t\n,;"]')
_UNCOMMENTED_CONTENT = re.compile(rb'(?m)^(?!"*#)[ \t,;"]*+[^\n]')
_COMMENT = re.compile(r"#+(\s|$)")


@dataclass(frozen=True)
class Line:
    """A sampled line of a table, with its byte offsets."""

    start: int
    end: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    @property
    def filled_count(self) -> int:
        return len(self.cells) - self.cells.count("")

    @cached_property
    def headings(self) -> list[str]:
        """The cells in lower case, without spaces or punctuation."""
        return re.sub(r"[^\w\0]+|_", "", "\0".join(self.cells)).casefold().split("\0")

    def find_roles(self, roles: Roles) -> set[str]:
        """Return the roles for which this line has a heading."""
        return {role for role, aliases in roles.items() if _find_heading_indices(self, (role, *aliases))}


@dataclass(frozen=True, eq=False)
class Table:
    """A text with its delimiter. Format detection uses a sample of its first lines."""

    text: Text
    delimiter: str

    @classmethod
    def sniff(cls, text: Text) -> Self:
        """Detect the delimiter as the one that occurs in the most sampled lines."""
        first = [line for _, _, line in _iter_first_lines(text)]
        lines = [line for line in first if not line.lstrip('"').startswith("#")] or first
        unquoted = [_QUOTED.sub("", line) for line in lines]
        counts = {delimiter: sum(delimiter in line for line in unquoted) for delimiter in "\t;,"}
        best = max(counts, key=counts.__getitem__)
        is_padded = counts[best] == 0 or (2 * counts[best] < len(lines) and best not in unquoted[-1])
        return cls(text, PADDED if is_padded else best)

    @cached_property
    def sample(self) -> list[Line]:
        lines = (Line(start, end, self._parse_line(line)) for start, end, line in _iter_first_lines(self.text))
        return [line for line in lines if any(line.cells)]

    def _parse_line(self, line: str) -> list[str]:
        cells = self._split_line(line)
        return list(map(unescape_formula, cells)) if "'" in line else cells

    def _split_line(self, line: str) -> list[str]:
        if self.delimiter == PADDED:
            return line.split()
        if '"' not in line:
            return list(map(str.strip, line.split(self.delimiter)))
        csv.field_size_limit(max(len(line), csv.field_size_limit()))
        return list(map(str.strip, next(csv.reader([line], delimiter=self.delimiter))))

    @cached_property
    def comments(self) -> list[Line]:
        return [line for line in self.sample if line.is_comment]

    @cached_property
    def rows(self) -> list[Line]:
        """The sample without comments, and without any title above the table."""
        lines = [line for line in self.sample if not line.is_comment]
        median_count = median(line.filled_count for line in lines) if lines else 0
        for index, line in enumerate(lines):
            if line.filled_count > max(median_count / 2, 1) or sum(map(is_number, line.cells)) > 1:
                return lines[index:]
        return lines

    def find_header(self, is_header: Callable[[Line], bool]) -> Line | None:
        """Find the header among the first lines. Prefer a non-comment line, then the one with most non-empty cells."""
        limit = self.rows[:_HEADER_LINES][-1].start if self.rows else len(self.text.data)
        # Words in a sentence are not headings, so a padded line must name no more than the columns.
        max_width = self.rows[-1].filled_count + 1 if self.delimiter == PADDED and self.rows else math.inf
        candidates = [
            line for line in self.sample if line.start <= limit and line.filled_count <= max_width and is_header(line)
        ]
        return max(candidates, key=lambda line: (not line.is_comment, line.filled_count), default=None)

    def align_header(self, header: Line) -> Line:
        """Return `header` with one cell per column. R omits the heading of the row names."""
        if self.delimiter == PADDED and header.cells[0] == "#":
            return replace(header, cells=header.cells[1:])
        below = [line for line in self.rows if line.start > header.start]
        is_short = all(len(line.cells) == len(header.cells) + 1 and line.cells[-1] for line in below)
        has_row_names = len({line.cells[0] for line in below}) == len(below) > 1
        return replace(header, cells=["", *header.cells]) if is_short and has_row_names else header

    def get_max_width(self, header: Line | None) -> int | None:
        """Return the maximum cell count of a row. Without tabs, an extra cell is part of a name that was split."""
        return len(header.cells) if header and self.delimiter != "\t" else None

    def match_columns(self, header: Line, roles: Roles) -> dict[str, int]:
        """Map each role to its column index. The role's name takes precedence over its aliases."""
        columns = {}
        for role, aliases in roles.items():
            indices = _find_heading_indices(header, [role]) or _find_heading_indices(header, aliases)
            if len(indices) > 1:
                raise self.text.make_error(
                    f"the columns {' and '.join(repr(header.cells[index]) for index in indices)} could each be "
                    f"the {role}. Name only the right one {role!r}.",
                    self.text.get_line_number(header.start),
                )
            if indices:
                columns[role] = indices[0]
        return columns

    def find_columns(self, is_header: Callable[[Line], bool], roles: Roles) -> tuple[Line | None, dict[str, int]]:
        """Return the header, or None, and the column index of each role."""
        if (header := self.find_header(is_header)) is None:
            return None, {}
        header = self.align_header(header)
        return header, self.match_columns(header, roles)

    def read[Result](
        self,
        convert: Callable[[Cells], Result],
        *,
        min_width: int,
        max_width: int | None = None,
        header: Line | None = None,
        skip: Collection[str] = (),
        start: int | None = None,
    ) -> list[Result]:
        """Apply `convert` to each block of the body, in threads. There is at least one block.

        A row must have at least `min_width` cells, and cells beyond `max_width` must be empty. Comments, empty rows,
        repeats of `header` and rows whose first cell is in `skip` are skipped. `start` is the body's byte offset.
        """
        if start is None:
            start = header.end if header else self.rows[0].start if self.rows else len(self.text.data)

        def read_block(span: tuple[int, int]) -> Result:
            cells = self._split_block(*span, full_width=max(max_width or min_width, 2))
            if self.text.data.find(b"'", *span) >= 0:
                cells = replace(cells, values=unescape_formulas(cells.values))
            cells = cells.drop_rows(self._mask_non_data_rows(cells, header, min_width, skip))
            cells.validate_width(min_width, max_width)
            return convert(cells)

        return list(map_in_threads(read_block, self._find_block_spans(start)))

    def _find_block_spans(self, start: int) -> list[tuple[int, int]]:
        data, spans = self.text.data, list[tuple[int, int]]()
        while start < len(data) or not spans:
            end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
            if data.find(b'"', start, end) >= 0:
                # A quoted cell may hold line ends, so a block closes its quotes.
                quotes = data.count(b'"', start, end)
                while quotes % 2 and (closing := data.find(b'"', end)) >= 0:
                    end = data.find(b"\n", closing) + 1 or len(data)
                    quotes += data.count(b'"', closing, end)
            spans.append((start, end))
            start = end
        return spans

    def _split_block(self, start: int, end: int, full_width: int) -> Cells:
        block = pa.array([self.text.data[start:end]], pa.binary()).view(pa.string())
        lines = pc.split_pattern(block, "\n").flatten()
        if self.delimiter == PADDED:
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        else:
            rows = pc.split_pattern(lines, self.delimiter)
        cells = Cells.from_rows(rows, self.text, start)
        if self.text.data.find(b'"', start, end) < 0:
            return cells

        quoted = rows.values.filter(pc.starts_with(rows.values, '"'))
        if pc.all(pc.match_substring_regex(quoted, '^"[^"]*"$'), min_count=0).as_py():
            unquoted = pc.if_else(pc.starts_with(rows.values, '"'), pc.ascii_trim(rows.values, '"'), rows.values)
            return Cells.from_rows(pa.ListArray.from_arrays(rows.offsets, unquoted), self.text, start)
        return self._split_quoted(block[0].as_py(), cells, full_width)

    def _split_quoted(self, block: str, unquoted: Cells, full_width: int) -> Cells:
        """Split a block whose quoted cells contain delimiters or newlines. Unbalanced quotes are literal text."""
        csv.field_size_limit(max(len(block), csv.field_size_limit()))
        reader = csv.reader(io.StringIO(block), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        rows, lines = [], [0]
        with suppress(csv.Error):
            for row in reader:
                # Two unbalanced quotes would otherwise merge all rows between them.
                ends = [lines[-1], reader.line_num - 1]
                if ends[0] < ends[1] and unquoted.widths[ends].min() >= min(full_width, len(row)):
                    break
                rows.append(row or [""])
                lines.append(reader.line_num)
            else:
                return Cells.from_rows(
                    pa.array(rows, pa.list_(pa.string())), self.text, unquoted.offset, np.array(lines[:-1])
                )
        if self.delimiter in ("\t", PADDED):  # programs write these without quoting: a quote is just text
            return unquoted
        raise unquoted.make_error(lines[-1], "a quotation mark is not closed. Fix the cell's quotes.")

    def _mask_non_data_rows(
        self, cells: Cells, header: Line | None, min_width: int, skip: Collection[str]
    ) -> NDArray[np.bool_]:
        first = pc.utf8_trim_whitespace(cells.get_raw(0))
        markers = pa.array(["", *skip, *(header.cells[:1] if header else ())])
        has_hash = pc.starts_with(first, "#").to_numpy(zero_copy_only=False)
        is_skipped: NDArray[np.bool_] = has_hash & ((cells.widths < min_width) | (header is None))
        is_marker = pc.is_in(first, markers).to_numpy(zero_copy_only=False)
        if is_marker.any():
            is_skipped |= (cells.widths == 1) & pc.equal(first, "").to_numpy(zero_copy_only=False)
        for row in np.flatnonzero((is_marker | has_hash) & ~is_skipped):
            texts = cells.get_row(int(row))
            # In a table with a header, a full row like "#12 ..." is data: names may begin with a hash.
            is_comment = bool(_COMMENT.match(texts[0])) or (has_hash[row] and not any(texts[1:]))
            is_header = header is not None and texts[: len(header.cells)] == header.cells
            is_skipped[row] = is_comment or is_header or texts[0] in skip or not any(texts)
        return is_skipped


def _find_heading_indices(header: Line, headings: Collection[str]) -> list[int]:
    return [index for index, heading in enumerate(header.headings) if heading in headings]


def _iter_first_lines(text: Text) -> Iterator[tuple[int, int, str]]:
    """Yield the start offset, end offset and text of the first non-blank lines, including comments."""
    data = text.data
    end = row_count = comment_count = 0
    while row_count < _SAMPLE_LINES:
        pattern = _CONTENT if comment_count < _SAMPLE_COMMENTS else _UNCOMMENTED_CONTENT
        if (content := pattern.search(data, end)) is None:
            return
        start, end = data.rfind(b"\n", 0, content.start()) + 1, data.find(b"\n", content.start()) + 1 or len(data)
        _validate_line_size(text, start, end)
        line = data[start:end].decode()
        yield start, end, line
        is_comment = line.lstrip('"').startswith("#")
        row_count, comment_count = row_count + (not is_comment), comment_count + is_comment


def _validate_line_size(text: Text, start: int, end: int) -> None:
    if end - start > MAX_LINE_BYTES or any(text.data.count(mark, start, end) > _MAX_COLUMNS for mark in b"\t;, "):
        raise text.make_error(
            f"the line has {(end - start) / 1e6:,.0f} MB; the limit for a table is {MAX_LINE_BYTES / 1e6:.0f} MB and "
            f"{_MAX_COLUMNS:,} columns. Check that it is the right file.",
            text.get_line_number(start),
        )
