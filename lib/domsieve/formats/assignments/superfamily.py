"""SUPERFAMILY's .ass files."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.errors import InputError
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.table import Table

FORMAT_NAME = "SUPERFAMILY"

_REGION = 2
_SEGMENTS = r"^\d{1,9}-\d{1,9}(,\d{1,9}-\d{1,9})*$"


def matches_format(table: Table) -> bool:
    def matches_row(cells: list[str]) -> bool:
        return len(cells) > 3 and cells[1].isdigit() and bool(re.match(_SEGMENTS, cells[2])) and is_number(cells[3])

    return any(matches_row(line.cells) for line in table.rows)


def check_unmapped_models(needs_families: bool) -> Notes:
    """Without a family map, accept the input only if the caller does not need families."""
    if needs_families:
        raise InputError(
            "SUPERFAMILY's .ass files name each domain's best model, so one superfamily would be split into many "
            "patchy families. Provide its model.tab as the table of model and family (`family_map`)."
        )
    return {"SUPERFAMILY models": "each is read as a family; give model.tab as the family map for superfamilies"}


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    def convert(cells: Cells) -> pa.Table:
        # A protein without any domain has a row of dashes.
        cells = cells.drop_rows(pc.equal(cells.get_raw(1), "-").to_numpy(zero_copy_only=False))
        regions = cells.parse_names(_REGION, "region")
        cells.validate_cells(_REGION, pc.match_substring_regex(regions, _SEGMENTS), "a region such as 12-80,150-200")
        bounds = pc.split_pattern_regex(regions, "[-,]")
        positions, offsets = bounds.values.cast(pa.int64()).to_numpy(), bounds.offsets.to_numpy()[:-1]
        return make_block(
            protein=cells.parse_names(0, "protein"),
            family=cells.parse_names(1, "model"),
            evalue=cells.parse_evalues(3),
            start=pa.array(np.minimum.reduceat(positions, offsets)),
            end=pa.array(np.maximum.reduceat(positions, offsets)),
            may_nest=pc.match_substring(regions, ","),
        )

    return ParsedFile(FORMAT_NAME, table.read(convert, min_width=4), weak_evalue=defaults.SUPERFAMILY_WEAK_EVALUE)
