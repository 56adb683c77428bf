"""Detection of the column layout of a hit table."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from domsieve.formats.assignments import hmmer
from domsieve.formats.cells import is_number
from domsieve.formats.table import PADDED, Line, Table

CONVERGED = "Search has CONVERGED!"
UNNAMED = "value"
"""The role of an edge list's third column until its measure is known."""

# As BLAST, DIAMOND (short and long), MMseqs2, Foldseek and network programs name them. Earlier headings win.
_HEADINGS = {
    "query": "query qseqid queryid qaccver queryaccver qacc queryacc queryname source node1 protein1 proteina",
    "target": "target sseqid subjectid saccver subjectaccver sacc subjectacc subject targetid targetname hit node2 "
    "protein2 proteinb",
    "evalue": "evalue expectedvalue evalues eval expect",
    "score": "bitscore bits score rawscore raw weight weights similarity "
    "tmscore alntmscore qtmscore zscore probability prob ttmscore lddt",
    "identity": "identity pident fident percentageofidenticalmatches percentidentity approxpident",
    "qstart": "qstart querystart startofalignmentinquery",
    "qend": "qend queryend endofalignmentinquery",
    "tstart": "tstart sstart targetstart subjectstart startofalignmentinsubject",
    "tend": "tend send targetend subjectend endofalignmentinsubject",
    "qlen": "qlen querylength",
    "tlen": "tlen slen targetlength subjectlength",
    "domain_evalue": "cevalue",
    "query_genome": "querygenome",
    "target_genome": "targetgenome",
    "query_gene": "querygene",
    "target_gene": "targetgene",
}
_STANDARD = "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore"
_GALAXY_BLAST = f"{_STANDARD} sallseqid score nident positive gaps ppos qframe sframe qseq sseq qlen slen"
_GALAXY_DIAMOND = "qseqid sseqid qstart qend sstart send evalue bitscore length pident mismatch gapopen"
_FOLDSEEK_SERVER = _STANDARD.replace("evalue bitscore", "prob evalue bitscore qlen slen qaln")
_KNOWN_ORDERS = {
    "BLAST's 25 columns": _GALAXY_BLAST,
    "Foldseek's web server": _FOLDSEEK_SERVER,
    "BLAST's 12 columns": _STANDARD,
    "DIAMOND": _GALAXY_DIAMOND,
}
# A protein's E-value and score are those of the whole sequence, and each of its domains has a row.
_DOMTBLOUT = "target - tlen query - qlen evalue score - - - cevalue - - - qstart qend tstart tend"
_TBLOUT = "target - query - evalue score"
_TM_SCORES = (1e-8, 1.1)  # LoLalign's scores reach 0, and some versions of Foldseek go a little over 1


@dataclass(frozen=True)
class Layout:
    name: str
    """Its name in the summary."""
    columns: Mapping[str, int]
    """The column index of each role."""
    delimiter: str
    start: int
    """The offset of the first row."""
    header: Line | None = None


def find_layout(table: Table, columns: str | None = None) -> Layout:
    """Return the layout that `columns` specifies, or else detect it."""
    if columns:
        return _reassign_tm_scores(table, _parse_stated_layout(table, columns))
    if layout := _find_hmmer_layout(table) or find_blast_layout(table) or _find_edge_list_layout(table):
        return _reassign_tm_scores(table, layout)
    first = table.rows[0]
    excerpt = table.text.data[first.start : first.end].decode().strip()[:60]
    raise table.text.make_error(
        f"these are not hits in a known order of columns; the first row begins {excerpt!r}. Provide BLAST's 12 or 25 "
        "columns, a table with a header, or phmmer's --domtblout; or name the columns (`columns`), as in "
        "'qseqid sseqid pident evalue bitscore'.",
        table.text.get_line_number(first.start),
    )


def find_blast_layout(table: Table) -> Layout | None:
    """Detect named columns, or a known column order of BLAST, DIAMOND, MMseqs2 or Foldseek."""
    start = table.rows[0].start
    for line in table.comments:
        if (comment := ",".join(line.cells)).startswith("# Fields:"):
            indices = _match_headings(comment.removeprefix("# Fields:").split(","))
            if not {"query", "target"} <= indices.keys():
                raise table.text.make_error(
                    "its fields lack the query's or the subject's identifier. Search with qseqid and sseqid.",
                    table.text.get_line_number(line.start),
                )
            return Layout("named columns", indices, table.delimiter, start)
    if header := table.find_header(lambda line: {"query", "target"} <= _match_headings(line.cells).keys()):
        header = table.align_header(header)
        return Layout("named columns", _match_headings(header.cells), table.delimiter, header.end, header)
    for name, order in _KNOWN_ORDERS.items():
        if _matches_order(table, order.split()):
            return Layout(name, _match_headings(order.split()), table.delimiter, start)
    return None


def _match_headings(names: list[str]) -> dict[str, int]:
    headings = Line(0, 0, names).headings
    indices = {}
    for role, aliases in _HEADINGS.items():
        if matches := [headings.index(heading) for heading in aliases.split() if heading in headings]:
            indices[role] = matches[0]
    return indices


def _matches_order(table: Table, order: list[str]) -> bool:
    """Test whether most sampled rows are plausible in `order`. An invalid cell is reported during parsing."""
    rows = [dict(zip(order, line.cells, strict=False)) for line in table.rows if len(line.cells) >= len(order)]
    numeric = [name for name in order if name in {*_STANDARD.split()[2:], "qlen", "slen"}]
    numeric_rows = [row for row in rows if all(is_number(row[name]) for name in numeric)]
    hits = [{name: _parse_number(row[name]) for name in numeric} for row in numeric_rows]
    if "qaln" in order and not all(row["qaln"][:1].isalpha() and is_number(row["prob"]) for row in rows):
        return False
    # A row of a count matrix has as many numbers, but all of them whole.
    if 2 * len(hits) < len(rows) or all(row[name].isdigit() for row in numeric_rows for name in numeric):
        return False

    def is_mostly_true(predicate: Callable[[dict[str, float]], bool]) -> bool:
        return sum(map(predicate, hits)) > len(hits) / 2

    integer_columns = [name for name in numeric if name not in ("pident", "evalue", "bitscore")]
    return (
        is_mostly_true(lambda hit: all(hit[name].is_integer() for name in integer_columns))
        and is_mostly_true(lambda hit: hit["pident"] <= 100 and hit["mismatch"] + hit["gapopen"] <= hit["length"])
        and not (median(hit["evalue"] for hit in hits) > 10 and median(hit["bitscore"] for hit in hits) < 1)
    )


def _reassign_tm_scores(table: Table, layout: Layout) -> Layout:
    """Read the E-value column as scores if it rises with the bit score.

    Foldseek's --alignment-type 1 and 3 write a TM-score in that column.
    """
    roles = ("query", "evalue", "score")
    if not layout.columns.keys() >= set(roles):
        return layout
    indices = [layout.columns[role] for role in roles]
    rows = [[line.cells[index] for index in indices] for line in table.rows if len(line.cells) > max(indices)]
    hits = [(row[0], _parse_number(row[1]), _parse_number(row[2])) for row in rows if all(map(is_number, row[1:]))]
    if not all(value == 0 or _TM_SCORES[0] < value < _TM_SCORES[1] for _, value, _ in hits):
        return layout
    trends = [(one[1] - other[1]) * (one[2] - other[2]) for one, other in pairwise(hits) if one[0] == other[0]]
    in_percent = sum(value > 0.5 and abs(100 * value - score) <= 1 for _, value, score in hits)
    if in_percent + sum(trend > 0 for trend in trends) <= sum(trend < 0 for trend in trends):
        return layout
    other_columns = {role: index for role, index in layout.columns.items() if role != "evalue"}
    name = f"{layout.name}; the E-values are Foldseek's TM-scores, and are read as scores"
    return replace(layout, name=name, columns=other_columns | {"score": layout.columns["evalue"]})


def _parse_number(cell: str) -> float:
    """Parse a cell that passes `is_number`, including BLAST's `e-50` and a decimal comma."""
    return float(re.sub("^[eE]", "1e", cell).replace(",", "."))


def _find_hmmer_layout(table: Table) -> Layout | None:
    # The free text that ends its rows may be full of commas, which misleads the sniffer.
    for view in (table, Table(table.text, PADDED)):
        if hmmer.matches_format(view):
            first = view.rows[0]
            has_domains = first.cells[2].isdigit() and first.cells[5].isdigit()
            name, order = ("HMMER domtblout", _DOMTBLOUT) if has_domains else ("HMMER tblout", _TBLOUT)
            if has_domains and _is_hmmscan(view):
                order = order.replace("qstart qend tstart tend", "tstart tend qstart qend")
            return Layout(name, _match_headings(order.split()), view.delimiter, first.start)
    return None


def _is_hmmscan(table: Table) -> bool:
    """Test whether the profile is the target: read as hmmsearch, the positions would exceed the lengths."""
    rows = ([*line.cells[2:6:3], *line.cells[16:19:2]] for line in table.rows)
    numbers = (map(int, row) for row in rows if len(row) == 4 and all(map(str.isdecimal, row)))
    return any(hmm_end > qlen or end > tlen for tlen, qlen, hmm_end, end in numbers)


def _find_edge_list_layout(table: Table) -> Layout | None:
    first, last = table.rows[0], table.rows[-1]
    if (
        not any(line.filled_count == 3 and is_number(line.cells[2]) for line in (first, last))
        or first.filled_count != 3
    ):
        return None
    indices = {"query": 0, "target": 1}
    if is_number(first.cells[2]):
        return Layout("edge list", indices | {UNNAMED: 2}, table.delimiter, first.start)
    role = next(
        (role for role in _match_headings(first.cells[2:3]) if role in ("evalue", "score", "identity")), UNNAMED
    )
    return Layout("edge list", indices | {role: 2}, table.delimiter, first.end, first)


def _parse_stated_layout(table: Table, columns: str) -> Layout:
    names = re.sub(r"\bstd\b", _STANDARD, columns.strip().removeprefix("6 ")).replace(",", " ").split()
    indices = _match_headings(names)
    if not {"query", "target"} < indices.keys():
        raise table.text.make_error(
            f"the columns {columns!r} (`columns`) must name the query, the target and a measure of the hit, as in "
            "'query target score' or 'qseqid sseqid pident evalue bitscore'."
        )
    first = table.rows[0]
    if any(map(is_number, first.cells)):
        return Layout("stated columns", indices, table.delimiter, first.start)
    return Layout("stated columns", indices, table.delimiter, first.end, first)
