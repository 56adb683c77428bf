"""pfam_scan.pl's output, and Pfam's proteome files, which lack only its significance column."""

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.overlaps import NO_CLAN
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.table import Table

_WIDTH = 14
_SIGNIFICANCE = 13
_POSITION_COLUMNS = {"start": 1, "end": 2, "hmm_start": 8, "hmm_end": 9}


def matches_format(table: Table) -> bool:
    cells = table.rows[0].cells if table.rows else []
    numeric = [is_number(cell) for cell in cells[1:13]]
    # A stray bad cell gets its own message later.
    return len(cells) >= _WIDTH and (numeric[:4] + numeric[7:]).count(False) <= 1 and not (numeric[4] or numeric[6])


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    def convert(cells: Cells) -> pa.Table:
        # Pfam's proteome files have the clan where pfam_scan has the significance.
        clans = pc.coalesce(*(_parse_clans(cells.get_raw(column)) for column in (_SIGNIFICANCE, _SIGNIFICANCE + 1)))
        return make_block(
            protein=cells.parse_names(0, "protein"),
            **{name: cells.parse_integers(column, "a position") for name, column in _POSITION_COLUMNS.items()},
            family=cells.parse_names(5, "family"),
            name=cells.get_raw(6),
            score=cells.parse_numbers(11, "a score"),
            evalue=cells.parse_evalues(12),
            clan=clans.fill_null(NO_CLAN),
            # With a user's E-value cutoff, it also lists hits that are below Pfam's thresholds.
            curated=pc.not_equal(cells.get_raw(_SIGNIFICANCE), "0"),
        )

    blocks = table.read(convert, min_width=_WIDTH)
    return ParsedFile(
        "PfamScan", blocks, is_unfiltered=not all(pc.all(rows["curated"], min_count=0).as_py() for rows in blocks)
    )


def _parse_clans(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.starts_with(cells, "CL"), cells, None)
