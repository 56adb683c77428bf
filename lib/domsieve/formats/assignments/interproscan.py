"""InterProScan's TSV: the matches of one member database."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from domsieve import defaults
from domsieve.core.overlaps import NO_CLAN
from domsieve.errors import format_list
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block, rescale_evalues
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.table import Table

_WIDTH = 11
_ANALYSIS, _SCORE, _SOURCE = 3, 8, 9
_MD5 = re.compile(r"[0-9a-f]{32}", re.IGNORECASE)
# These write a profile score, where higher is better, in the column where the others write an E-value.
_SCORED_BY_PROFILE = ("prositeprofiles", "hamap", "signalp")
# Their overlaps are settled. A domain in several segments is written from its first position to its last.
_RESOLVED = ("pfam", "gene3d", "superfamily")
# InterProScan 6 files this network's predictions under the member databases, with a probability for a score.
_PREDICTOR = "InterPro-N"
_PFAM_SEARCH_SPACE = 61_295_632.0  # InterProScan runs Pfam with this -Z, and --cut_ga


def matches_format(table: Table) -> bool:
    return _find_first_match(table) is not None


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    analysis = options.analysis or defaults.INTERPRO_ANALYSIS
    key = _normalise_analysis(analysis)
    search_space = _PFAM_SEARCH_SPACE if key == "pfam" else None

    def convert(cells: Cells) -> tuple[pa.Table, set[str], int, int]:
        analyses = cells.parse_names(_ANALYSIS, "member database").dictionary_encode()
        present = analyses.dictionary.to_pylist()
        is_other = pa.array([_normalise_analysis(name) != key for name in present], pa.bool_()).take(analyses.indices)
        cells = cells.drop_rows(is_other.to_numpy(zero_copy_only=False))
        is_predicted = pc.equal(pc.utf8_trim_whitespace(cells.get_raw(_SOURCE)), _PREDICTOR)
        cells = cells.drop_rows(is_predicted.to_numpy(zero_copy_only=False))
        scores = (
            {"score": cells.parse_numbers(_SCORE, "a score")}
            if key.startswith(_SCORED_BY_PROFILE)
            else {"evalue": rescale_evalues(cells.parse_evalues(_SCORE), search_space)}
        )
        matches = make_block(
            protein=cells.parse_names(0, "protein"),
            family=cells.parse_names(4, "family"),
            name=pc.utf8_trim_whitespace(cells.get_raw(5)),
            start=cells.parse_integers(6, "a position"),
            end=cells.parse_integers(7, "a position"),
            curated=pa.repeat(True, len(cells)),
            may_nest=pa.repeat(key in _RESOLVED, len(cells)),
            # Curated hits without a clan do not compete.
            **({"clan": pa.repeat(NO_CLAN, len(cells))} if key in _RESOLVED else {}),
            **scores,
        )
        return matches, set(present), is_other.true_count, is_predicted.true_count

    first_line = table.rows[0]
    header = first_line if _find_first_match(table) and not any(map(is_number, first_line.cells[1:])) else None
    blocks, analyses, others, predictions = zip(*table.read(convert, min_width=_WIDTH, header=header), strict=True)
    return ParsedFile(
        f"InterProScan ({analysis})",
        blocks,
        skip_reasons={
            f"from analyses other than {analysis}": sum(others),
            f"predicted by {_PREDICTOR}": sum(predictions),
        },
        empty_remedy=f"It has no {analysis} matches, only {format_list(sorted(set().union(*analyses)), 20)}. "
        "Choose one of those as `analysis`.",
        weak_evalue=defaults.SUPERFAMILY_WEAK_EVALUE if key == "superfamily" else defaults.WEAK_EVALUE,
        search_space=search_space,
    )


def _normalise_analysis(name: str) -> str:
    return re.sub(r"[\W_]+|^cath", "", name.casefold())


def _find_first_match(table: Table) -> int | None:
    """Return the row index of the first match: 1 if a header was added."""
    rows = (line.cells for line in table.rows[:2])
    return next((i for i, cells in enumerate(rows) if len(cells) >= _WIDTH and _MD5.fullmatch(cells[1])), None)
