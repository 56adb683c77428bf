"""KofamScan's `detail` and `detail-tsv` formats."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block
from domsieve.formats.cells import Cells
from domsieve.formats.table import PADDED, Line, Table

_MARK, _PROTEIN, _FAMILY, _THRESHOLD, _SCORE, _EVALUE, _DEFINITION = range(7)


def matches_format(table: Table) -> bool:
    return any(map(_is_header, table.comments))


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    def convert(cells: Cells) -> pa.Table:
        is_marked = pc.equal(pc.utf8_trim_whitespace(cells.get_raw(_MARK)), "*").to_numpy(zero_copy_only=False)
        if table.delimiter == PADDED:  # A row without the mark has one cell fewer.
            cells = replace(cells, starts=cells.starts - ~is_marked, widths=cells.widths + ~is_marked)
        cells.validate_width(_EVALUE + 1, None)
        # --report-unannotated adds a row for each protein without hits.
        has_no_hit = pc.is_in(cells.get_raw(_FAMILY), pa.array(["", "-"])).to_numpy(zero_copy_only=False)
        cells = cells.drop_rows(has_no_hit)
        return make_block(
            protein=cells.parse_names(_PROTEIN, "protein"),
            family=cells.parse_names(_FAMILY, "family"),
            name=cells.join_from(_DEFINITION),
            score=cells.parse_numbers(_SCORE, "a score"),
            evalue=cells.parse_evalues(_EVALUE),
            curated=pa.array(is_marked[~has_no_hit]),
        )

    start = next(filter(_is_header, table.comments)).end
    return ParsedFile("KofamScan", table.read(convert, min_width=_EVALUE, start=start), is_unfiltered=True)


def _is_header(line: Line) -> bool:
    return {"ko", "thrshld", "score", "evalue"} <= set(line.headings)
