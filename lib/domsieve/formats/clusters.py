"""Readers of clusterings (domsieve, MCL, MMseqs2, DIAMOND, CD-HIT, OrthoFinder, Roary) and curated families."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.assignments import Assignments
from domsieve.core.clustering import Clustering
from domsieve.defaults import CLUSTER_FORMAT, ClusterFormat
from domsieve.errors import format_list, validate_choice
from domsieve.formats.assignments import plain
from domsieve.formats.assignments.matrix import read_members
from domsieve.formats.assignments.matrix_layout import (
    ANNOTATION_HEADINGS,
    ORTHOFINDER,
    MatrixLayout,
    find_program_layout,
)
from domsieve.formats.assignments.reader import read_assignments
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.hits.reports import validate_not_result
from domsieve.formats.inputs import Input, iter_text_chunks
from domsieve.formats.mappings import GENE_HEADINGS, GENOME_HEADINGS, PROTEIN_HEADINGS, unify_column
from domsieve.formats.table import Line, Table
from domsieve.formats.text import PathLike, Text

_HEADINGS_BY_ROLE = {
    "protein": (*PROTEIN_HEADINGS, "member", "id", "accession"),
    "cluster": (
        *("clusterid", "geneclusterid", "family", "familyid", "group", "groupid", "orthogroup", "og", "refog"),
        *("class", "label", "representative", "centroid"),
    ),
    "genome": GENOME_HEADINGS,
}
_ORTHOGROUP = re.compile(r"(N\d+\.H)?OG\d+")
_ORTHOFINDER_METADATA_HEADINGS = ("og", "genetreeparentclade", *ANNOTATION_HEADINGS)
_CD_HIT_MEMBER = re.compile(r"\d+\s+\d+(?:aa|nt), >(?=.*\.\.\. )(\S+).*?\.\.\. ")
_NON_CLUSTERING_HEADINGS = {"evalue", "bitscore", "qseqid", "size"}


_MAX_FAMILY_TABLE_WIDTH = 3


def read_clustering(source: PathLike | Input, *, format: ClusterFormat = CLUSTER_FORMAT) -> Clustering:
    """Read the cluster membership of proteins.

    Args:
        source: The file.
        format: Detected automatically by default. ``table`` is protein and cluster, in that order or under a header;
            ``mmseqs2`` is cluster (or representative) and member, which DIAMOND also writes; ``mcl`` is one cluster
            per line, optionally after ``name:``; ``cd-hit`` is the .clstr file; ``orthofinder`` is Orthogroups.tsv or
            N0.tsv; ``roary`` is the gene table of Roary, Panaroo, PPanGGOLiN, PIRATE, Proteinortho,
            SonicParanoid or GET_HOMOLOGUES.

    Returns:
        One row per protein, with its cluster and, if the file states it, its genome.

    Raises:
        InputError: The file is unreadable, empty or not a clustering.
    """
    validate_choice("format", format, get_args(ClusterFormat))
    text = source.read() if isinstance(source, Input) else Text.read(source)
    table = Table.sniff(text)
    if not table.rows:
        raise text.make_error("there are no clusters in it. Check the clustering program's output.")
    validate_not_result(table)
    format = _detect_format(table) if format == "auto" else format
    parsers = {
        "table": _parse_table,
        "mmseqs2": _parse_mmseqs2,
        "mcl": _parse_mcl,
        "cd-hit": _parse_cd_hit,
        "orthofinder": _parse_orthofinder,
        "roary": _parse_pangenome,
    }
    rows = parsers[format](table)
    if not len(rows):
        raise text.make_error("there are no clusters in it. Check the clustering program's output.")
    return Clustering.from_arrow(rows, {"format of the clusters": format})


def read_reference(
    files: Sequence[Input], family_map: PathLike | None = None, analysis: str | None = None
) -> Assignments | Clustering:
    """Read domain assignments, or curated families if a single file has too few columns for domain assignments."""
    if len(files) == 1 and (head := next(iter_text_chunks(files[0]), None)):
        table = Table.sniff(head)
        if table.rows and table.rows[-1].filled_count <= _MAX_FAMILY_TABLE_WIDTH and not plain.matches_format(table):
            return read_clustering(files[0])
    return read_assignments(files, family_map=family_map, analysis=analysis)


def _detect_format(table: Table) -> ClusterFormat:
    first = table.rows[0]
    if any(line.cells[0].startswith(">Cluster") for line in table.sample):
        return "cd-hit"
    if (layout := find_program_layout(table)) and layout.program is not ORTHOFINDER:
        return "roary"
    if table.find_header(_is_header):
        return "table"
    if _find_orthofinder_header(table):
        return "orthofinder"
    is_hits = len(first.cells) > 2 and all(is_number(line.cells[-1]) for line in table.rows)
    if (
        table.sample[0].cells[0].startswith(">")
        or _NON_CLUSTERING_HEADINGS & set(first.headings)
        or (is_hits and _has_constant_width(table))
    ):
        raise table.text.make_error(
            f"this is not a clustering; it begins {' '.join(table.sample[0].cells)[:60]!r}. Provide a table of "
            "protein and cluster (clusters.tsv), or the clusters of MCL, MMseqs2, CD-HIT, OrthoFinder or Roary."
        )
    if first.find_roles(_HEADINGS_BY_ROLE) & {"protein", "cluster"}:
        raise table.text.make_error(
            f"the header {', '.join(first.cells)!r} must name two columns 'protein' and 'cluster'. Rename them.",
            table.text.get_line_number(first.start),
        )
    if first.filled_count != 2 or first.cells[0].endswith(":") or not _has_constant_width(table):
        return "mcl"
    return _detect_two_column_format(table)


def _has_constant_width(table: Table) -> bool:
    return len({line.filled_count for line in table.rows}) == 1


def _detect_two_column_format(table: Table) -> ClusterFormat:
    """Identify the cluster column as the one with repeated values."""
    rows = _read_ragged_rows(table)
    if any(len(row) != 2 for row in rows):
        return "mcl"
    left, right = ({row[side] for row in rows} for side in (0, 1))
    if left <= right or len(left) < len(right):
        return "mmseqs2"
    if len(right) < len(left):
        return "table"
    raise table.text.make_error(
        "its two columns could be protein and cluster, or clusters of two proteins. Add the header "
        "'protein, cluster', or set `format`."
    )


def _is_header(line: Line) -> bool:
    roles = line.find_roles({**_HEADINGS_BY_ROLE, "gene": GENE_HEADINGS})
    return "cluster" in roles and bool(roles & {"protein", "gene"})


def _parse_table(table: Table, order: tuple[str, str] = ("protein", "cluster")) -> pa.Table:
    """Parse a protein and a cluster column, which are in `order` unless a header names them."""
    header, column_indices = table.find_columns(_is_header, _HEADINGS_BY_ROLE)
    if header is None:
        column_indices = {role: index for index, role in enumerate(order)}
    elif "protein" not in column_indices:
        column_indices["protein"] = table.match_columns(header, {"gene": GENE_HEADINGS})["gene"]

    def parse_cells(cells: Cells) -> pa.Table:
        columns = {role: cells.parse_text(index) for role, index in column_indices.items()}
        return pa.table(columns | {"protein": cells.parse_names(column_indices["protein"], "protein")})

    min_width = max(column_indices["protein"], column_indices["cluster"]) + 1
    rows = pa.concat_tables(
        table.read(parse_cells, min_width=min_width, max_width=table.get_max_width(header), header=header)
    )
    if "genome" in rows.column_names:
        rows = unify_column(rows, "genome", table.text.label)
    if header:  # The clusters may have been named by hand.
        rows = unify_column(rows, "cluster", table.text.label, may_be_distinct=True)
    return rows.filter(pc.field("cluster").is_valid() & (pc.field("cluster") != "#N/A"))  # a failed Excel lookup


def _parse_mmseqs2(table: Table) -> pa.Table:
    return _parse_table(table, ("cluster", "protein"))


def _read_ragged_rows(table: Table) -> list[list[str]]:
    def parse_cells(cells: Cells) -> list[list[str]]:
        values = [cell.strip() for cell in cells.values.to_pylist()]
        spans = zip(cells.starts.tolist(), cells.widths.tolist(), strict=True)
        return [list(filter(None, values[start : start + width])) for start, width in spans]

    # `Table` treats one-cell lines above the first full row as titles, but a single word is a singleton cluster.
    leading_cells = [
        line.cells[0] for line in table.sample if line.start < table.rows[0].start and line.filled_count == 1
    ]
    singletons = [[cell] for cell in leading_cells if " " not in cell and not cell.startswith("#")]
    return singletons + [row for block in table.read(parse_cells, min_width=1) for row in block]


def _parse_mcl(table: Table) -> pa.Table:
    rows = _read_ragged_rows(table)
    if all(row[0].endswith(":") for row in rows):
        return _build_member_table((name, row[0][:-1]) for row in rows for name in row[1:])
    if repeated := [name for name, count in Counter(chain.from_iterable(rows)).items() if count > 1]:
        raise table.text.make_error(
            f"read as one cluster a line, it has {format_list(repeated, 3)} more than once. If it is a table, add a "
            "header that names the columns 'protein' and 'cluster'."
        )
    ranked = sorted(rows, key=lambda row: (-len(row), min(row)))
    digits = len(str(len(rows)))
    return _build_member_table((name, f"C{rank:0{digits}}") for rank, row in enumerate(ranked, start=1) for name in row)


def _parse_cd_hit(table: Table) -> pa.Table:
    members, cluster = list[tuple[str, str]](), ""
    for number, line in enumerate(table.text.decode().split("\n"), start=1):
        if line.startswith(">Cluster"):
            cluster = "_".join(line[1:].split())
        elif cluster and (member := _CD_HIT_MEMBER.match(line)):
            members.append((member[1], cluster))
        elif cluster and line.strip():
            raise table.text.make_error(
                "this is not a line of CD-HIT's .clstr file. The file may be truncated.", number
            )
    if len({name for name, _ in members}) < len(members):
        raise table.text.make_error("identifiers repeat, as when CD-HIT truncates them. Run CD-HIT with -d 0.")
    return _build_member_table(members)


def _find_orthofinder_header(table: Table) -> Line | None:
    """Find the header line, whose first cell is empty in older versions of OrthoFinder."""
    has_groups = bool(_ORTHOGROUP.fullmatch(table.rows[-1].cells[0]))
    return table.find_header(
        lambda line: line.headings[0] in ("orthogroup", "hog") or (has_groups and not line.cells[0])
    )


def _parse_orthofinder(table: Table) -> pa.Table:
    """Parse by column position, so that any genome name and numeric protein identifiers are accepted."""
    header = _find_orthofinder_header(table)
    if header is None:
        raise table.text.make_error("this is not OrthoFinder's Orthogroups.tsv. Check `format`.")
    columns = [
        index for index, name in enumerate(header.headings) if index and name not in _ORTHOFINDER_METADATA_HEADINGS
    ]
    if header.headings[-1] != "total":
        rows = read_members(MatrixLayout(table, header, 0, columns, "genes", ORTHOFINDER))
        if not _has_repeated_numbers(rows):
            return rows
    raise table.text.make_error("it holds OrthoFinder's counts, not its proteins. Provide Orthogroups.tsv.")


def _has_repeated_numbers(rows: pa.Table) -> bool:
    """Test whether the proteins are really counts: numeric identifiers do not repeat within a genome."""
    is_numeric = bool(pc.all(pc.ascii_is_decimal(rows["protein"])).as_py())
    return is_numeric and len(rows.group_by(["protein", "genome"]).aggregate([])) < len(rows)


def _parse_pangenome(table: Table) -> pa.Table:
    layout = find_program_layout(table)
    if layout is None:
        raise table.text.make_error("this is not a gene_presence_absence.csv. Check `format`.")
    if layout.cell_type != "genes":
        raise table.text.make_error("it holds counts, not proteins. Provide the table that lists the genes.")
    return read_members(layout)


def _build_member_table(rows: Iterable[tuple[str, str]]) -> pa.Table:
    pairs = list(rows)
    return pa.table({"protein": [name for name, _ in pairs], "cluster": [cluster for _, cluster in pairs]})
