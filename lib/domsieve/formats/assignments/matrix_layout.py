"""Detection of a matrix's header, genome columns, cell type and orientation.

A pan-genome program's table is recognised by its fixed headings. Any other matrix is inferred from the table's sample,
and rejected where that is ambiguous.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from domsieve.errors import format_list, warn
from domsieve.formats.assignments.identifiers import FAMILY_ACCESSION
from domsieve.formats.cells import MISSING, NUMBER, is_number
from domsieve.formats.table import PADDED, Line, Table

type CellType = Literal["counts", "booleans", "genes"]
type _Sample = dict[int, list[str]]
"""The sampled cells of each column index."""

TRUE_WORDS = ("true", "t", "yes", "y", "+", "x", "present")
FALSE_WORDS = ("false", "f", "no", "n", "-", "absent", "")
NO_GENES = (*MISSING, "*")

# Headings that say what the rows are.
_HEADING_SUFFIX = "(s|ids?|names?|acc|accessions?)?"
_FAMILY_HEADING = re.compile(
    "(gene|protein|orthologous|ortholog|kegg)?"
    f"(family|families|gene|cluster|group|orthogroup|h?og|(ar)?cog|ko|pfam|domain|superfamily|hmm){_HEADING_SUFFIX}"
)
_GENOME_HEADING = re.compile(
    f"(user)?(genome|species|organism|assembly|strain|isolate|(bio)?sample|taxon|taxa|bin|mag){_HEADING_SUFFIX}"
)
_PRIMARY_HEADINGS = ("familyid", "family", "orthogroup")
_LONG_TABLE_HEADINGS = {"protein", "evalue", "score", "bitscore", "start"}
_START_HEADING = re.compile("from|begin|.+start")

# Names that say what they are.
_FAMILY_ACCESSION = re.compile(FAMILY_ACCESSION)
_GENE_SYMBOL = re.compile(
    r"[a-z]{3}[A-Z]\d{0,2}([_.-]\d+)?"  # gyrB_2, dfrA12
    r"|bla_?[A-Z]{3}\S*|[a-z]{3}\([\w'\"]+\)\S*|(mcr-|sul|stx)\d\S*"  # blaKPC-2, aac(6')-Ib, mcr-1
)
_FAMILY_NAME = re.compile(
    rf"{FAMILY_ACCESSION}|(?i:gene|group|cluster|fam|family|domain|gc|h?og)[_ .-]?\d+|{_GENE_SYMBOL.pattern}"
)
_GENOME_NAME = re.compile(
    r"(RS_|GB_)?GC[AF]_\d{9}.*|([SED]RR|SAM[NED]A?)\d{5,}.*|(?i:strain|isolate|sample|genome|species|bin|mag)[_ .\d-].*"
)
_BINOMIAL = re.compile(r"[A-Z][a-z]*\.?[_ ][a-z]+(a|ae|i|is|ns|um|us|es|er)([_ ].*)?")

# Numeric columns that are not genomes. The second kind could also name a strain, so its values must agree.
_STATISTIC_HEADING = re.compile(
    r"(grand|row)?totals?(gene|genome|species|count|copie)?s?"
    r"|(gene|protein|avg|average|mean|median|min|max)?length(aa|bp)?"
    r"|(n|no|num|number)(of)?species"
    r"|((n|no|num|number)(of)?)?(genes|genomes|strains|isolates|copies|sequences|proteins|members)"
    r"|(gene|genome|species|family|cluster|group)(count|size)|(family|gene|cluster|group|tax|taxon)id"
    r"|(n|num|total|min|max|mean|median|avg|average)(copies|copynumber|counts?)(all|total|pergenome)?"
)
_POSSIBLE_STATISTIC_HEADING = re.compile(
    r"(row)?(sums?|all|counts?|size|mean|median|average|avg|min|max|sd|n|freq|frequency|prevalence|index|rank|year)"
    r"|presentin|occupancy|percent(age)?|completeness|contamination|contigs|mlst"
)
_SEQUENCE_TYPE_HEADING = re.compile(r"(cg|mlst)?st|(cg)?mlst|sequencetype|clonalcomplex")
ANNOTATION_HEADINGS = {
    *("desc", "description", "annotation", "function", "product", "category", "symbol"),
    *("note", "notes", "remark", "remarks", "comment", "comments"),
}

_COUNT = re.compile(r"\d{1,3}(\.0)?")  # Numbers that name genomes or genes are longer.
_NUMBER_AND_UNIT = re.compile(rf"({NUMBER})( \S+)?")  # A column of these is reported, not dropped.
_NUMBERED_GENES = re.compile(r"\d+(, \d+)+")
_GENE_LIST = re.compile(r"\S*\d\S*((\t| ?[;,] ?)\S+)*")
_MIN_EVIDENCE_ROWS = 8
_MIN_REMARKS = 5
_MAX_COUNT_RATIO = 20
_MIN_FAMILIES_PER_GENOME = 2
_MIN_SYMBOL_EXCESS = 0.2


@dataclass(frozen=True)
class Program:
    """The table of a pan-genome program. Each column that it does not list is a genome."""

    name: str
    signature: str
    """The headings that identify the table. The first is that of the family names."""
    other_headings: str = ""
    ignored_heading: str = ""
    """A pattern for the headings of other columns, which may recur between the genomes."""
    separators: str = r"\t;,"
    """The characters between the genes of a cell."""
    has_family_names: bool = True

    def matches_header(self, line: Line) -> bool:
        return set(self.signature.split()) <= set(line.headings)


ROARY = Program(  # Panaroo, PPanGGOLiN and others write this table too.
    "Roary",
    "gene nonuniquegenename",
    "annotation noisolates nosequences avgsequencesperisolate genomefragment orderwithinfragment accessoryfragment "
    "accessoryorderwithfragment qc mingroupsizenuc maxgroupsizenuc avggroupsizenuc",
    separators=r'\s;,"',
)
PIRATE = Program(
    "PIRATE",
    "genefamily allelename consensusgenename",
    "consensusproduct threshold allelesatmaximumthreshold numbergenomes averagedose mindose maxdose "
    "genomescontainingfissions genomescontainingduplications numberfissionloci numberduplicatedloci noloci products "
    "genenames minlengthbp maxlengthbp averagelengthbp cluster clusterorder syntenycluster syntenyclusterorder",
    separators=";",
)
ORTHOFINDER = Program("OrthoFinder", "hog genetreeparentclade", "og", separators=",")
_PROGRAMS = (
    ROARY,
    PIRATE,
    ORTHOFINDER,
    Program("SonicParanoid", "groupid groupsize spingrp", "seedorthologcnt conflict", r"avgscoresp\d+"),
    Program("Proteinortho", "algconn species genes", has_family_names=False),
)
_GET_HOMOLOGUES = Program("GET_HOMOLOGUES", "")
_GET_HOMOLOGUES_CLUSTER = re.compile(r"\d+_.*\.f[an]a")
_GENERIC = Program("", "")


@dataclass(frozen=True)
class MatrixLayout:
    table: Table
    header: Line
    name_column: int | None
    """The column of the row names. Without one, rows are numbered."""
    columns: list[int]
    """The columns that hold the matrix."""
    cell_type: CellType
    program: Program = _GENERIC
    is_transposed: bool = False
    """Whether its rows are genomes."""


def find_program_layout(table: Table) -> MatrixLayout | None:
    """Return the layout of a pan-genome program's table, or None for any other."""
    for program in _PROGRAMS:
        if header := table.find_header(program.matches_header):
            return _make_program_layout(table, table.align_header(header), program)
    if header := table.find_header(lambda line: line.cells[0].startswith("source:") and line.filled_count > 1):
        columns = [index for index, cell in enumerate(header.cells) if index and cell]
        cell_type = _infer_list_or_count(_sample_columns(table, header, columns))
        is_transposed = _match_most(_GET_HOMOLOGUES_CLUSTER, [header.cells[index] for index in columns])
        return MatrixLayout(table, header, 0, columns, cell_type, _GET_HOMOLOGUES, is_transposed)
    return None


def find_generic_layout(table: Table) -> MatrixLayout | None:
    """Return the candidate columns and the cell type of any other matrix. `resolve_layout` completes the result."""
    header = _find_header(table)
    headings = header.headings
    has_positions = "end" in headings and any(map(_START_HEADING.fullmatch, headings))
    is_long_table = has_positions or _LONG_TABLE_HEADINGS.intersection(headings)
    if len(headings) < 2 or table.rows[-1].start <= header.start or is_long_table:
        return None
    name_column = _find_name_column(table, header)
    columns = [
        index for index in range(len(headings)) if index != name_column and (headings[index] or index > name_column)
    ]
    sample = _sample_columns(table, header, columns)
    sample = {index: cells for index, cells in sample.items() if any(cells) or header.cells[index]}
    if headings[name_column] in ("orthogroup", "groupid", "") and _has_gene_lists(sample):
        columns = _remove_named_statistics(table, header, _remove_annotations(table, header, list(sample)))
        return MatrixLayout(table, header, name_column, columns, "genes") if columns else None
    boolean_columns = _select_columns(header, sample, lambda cell: cell.lower() in TRUE_WORDS + FALSE_WORDS)
    count_columns = _select_columns(header, sample, lambda cell: bool(_NUMBER_AND_UNIT.fullmatch(cell)))
    if len(boolean_columns) > len(count_columns):
        return MatrixLayout(table, header, name_column, boolean_columns, "booleans")
    return MatrixLayout(table, header, name_column, count_columns, "counts") if count_columns else None


def has_row_heading(layout: MatrixLayout) -> bool:
    """Test whether the header says what the rows are. Then it is a header, however many numbers it holds."""
    index = layout.name_column or 0
    if index > 1:  # PfamScan's rows have the word Family further right.
        return False
    heading = layout.header.headings[index]
    return heading in ("", "id") or bool(_FAMILY_HEADING.fullmatch(heading) or _GENOME_HEADING.fullmatch(heading))


def resolve_layout(layout: MatrixLayout, format: str) -> MatrixLayout:
    """Remove the statistics from a generic layout, and determine its orientation.

    Raises:
        InputError: The header is missing, or a column or the orientation is ambiguous under `format`.
    """
    header, text = layout.header, layout.table.text
    if not has_row_heading(layout) and all(_COUNT.fullmatch(header.cells[index]) for index in layout.columns):
        raise text.make_error("this matrix begins with counts. Add a header line that names the genomes.")
    layout = _remove_sequence_types(layout, format)
    if layout.cell_type == "counts":
        layout = replace(layout, columns=_remove_statistics(layout, is_stated=format != "auto"))
    if not layout.columns:
        raise text.make_error("read as a matrix, it has no column of genomes. Check that it is the right file.")
    return replace(layout, is_transposed=_infer_transposition(layout, format))


def validate_columns(layout: MatrixLayout) -> None:
    """Reject a column without a heading, and a column of remarks among gene lists."""
    header, text = layout.header, layout.table.text
    if unnamed := [index + 1 for index in layout.columns if not header.cells[index]]:
        raise text.make_error(f"column {unnamed[0]} of the matrix has no heading. Name its genome, or remove it.")
    if layout.cell_type != "genes" or layout.is_transposed:
        return
    sample = _sample_columns(layout.table, header, layout.columns)
    filled = {index: [cell for cell in cells if cell not in NO_GENES] for index, cells in sample.items()}
    prose = {index for index, cells in filled.items() if _match_most(re.compile(r"[^,;]*\w \w.*"), cells)}
    for index, cells in filled.items():
        is_repetitive = len(cells) >= _MIN_REMARKS and 2 * len(set(cells)) < len(cells)
        if is_repetitive or (index in prose and 2 * len(prose) < len(filled)):
            raise text.make_error(
                f"the column {header.cells[index]!r} would be a genome, but holds {cells[0][:40]!r} and the like, "
                "not gene identifiers. Remove the column."
            )


def _make_program_layout(table: Table, header: Line, program: Program) -> MatrixLayout:
    if program is ROARY and table.delimiter == ",":  # PPanGGOLiN writes "a" "b", which is invalid CSV.
        table = Table(replace(table.text, data=table.text.data.replace(b'" "', b" ; ")), table.delimiter)
    headings, fixed_headings = header.headings, f"{program.signature} {program.other_headings}".split()
    fixed_columns = [headings.index(heading) for heading in fixed_headings if heading in headings]
    columns = [
        index
        for index, heading in enumerate(headings)
        if index not in fixed_columns and not re.fullmatch(f"|{program.ignored_heading}", heading)
    ]
    columns = _remove_named_statistics(table, header, _remove_annotations(table, header, columns))
    name_column = fixed_columns[0] if program.has_family_names else None
    cell_type = _infer_list_or_count(_sample_columns(table, header, columns))
    return MatrixLayout(table, header, name_column, columns, cell_type, program)


def _remove_annotations(table: Table, header: Line, columns: Sequence[int]) -> list[int]:
    """Remove the columns that have an annotation's heading, unless they hold distinct gene identifiers."""
    named = [index for index in columns if header.headings[index] in ANNOTATION_HEADINGS]
    annotations = set()
    for index, cells in _sample_columns(table, header, named).items():
        filled = [cell for cell in cells if cell not in NO_GENES]
        has_genes = len(set(filled)) == len(filled) and _match_most(_GENE_LIST, filled)
        if not has_genes or header.headings[index] == "symbol":  # Symbols such as TP53 resemble identifiers.
            annotations.add(index)
    return [index for index in columns if index not in annotations]


def _remove_sequence_types(layout: MatrixLayout, format: str) -> MatrixLayout:
    """Remove MLST columns if the rows are genomes. A binary column `ST` is the heat-stable enterotoxin."""
    named = [index for index in layout.columns if _SEQUENCE_TYPE_HEADING.fullmatch(layout.header.headings[index])]
    sample = _sample_columns(layout.table, layout.header, named)
    types = {index for index, cells in sample.items() if any(cell.isdecimal() and cell not in "01" for cell in cells)}
    reduced = replace(layout, columns=[index for index in layout.columns if index not in types])
    return reduced if types and _infer_transposition(reduced, format) else layout


def _remove_named_statistics(table: Table, header: Line, columns: Sequence[int]) -> list[int]:
    """Remove the columns that have a statistic's heading and hold numbers, such as a total beside gene lists."""
    named = [index for index in columns if _STATISTIC_HEADING.fullmatch(header.headings[index])]
    numeric = {index for index, cells in _sample_columns(table, header, named).items() if all(map(is_number, cells))}
    return [index for index in columns if index not in numeric]


def _infer_list_or_count(sample: _Sample) -> CellType:
    """Scoary and others keep a program's header over counts. Unlike genes that are numbers, counts repeat or are 0."""
    columns = [[cell for cell in cells if cell not in NO_GENES] for cells in sample.values()]
    is_numeric = _match_most(_COUNT, [cell for cells in columns for cell in cells])
    return (
        "counts" if is_numeric and any("0" in cells or len(set(cells)) < len(cells) for cells in columns) else "genes"
    )


def _find_header(table: Table) -> Line:
    rows, width = table.rows, len(table.rows[-1].cells)
    # A title has another number of cells. R's header has one too few.
    first = next((line for line in rows[:3] if width - 1 <= len(line.cells) <= width), rows[0])
    if rows[0].filled_count >= first.filled_count and table.delimiter != PADDED:
        first = rows[0]  # The rows are short because an editor has trimmed their empty cells.
    comments = [line for line in table.comments if line.start < first.start]
    has_counts = 2 * sum(bool(_COUNT.fullmatch(cell)) for cell in first.cells) > first.filled_count
    if comments and has_counts and comments[-1].filled_count > 1 and len(comments[-1].cells) == len(first.cells):
        return comments[-1]
    return table.align_header(first)


def _find_name_column(table: Table, header: Line) -> int:
    """Return the first column, unless a heading names another, or the first holds numbers and another names."""
    headings = header.headings
    if _GENOME_HEADING.fullmatch(headings[0]):
        return 0
    for heading in _PRIMARY_HEADINGS:
        if heading in headings:
            return headings.index(heading)
    if not all(cell.isdecimal() or not cell for cell in _sample_columns(table, header, [0])[0]):
        return 0
    for index, heading in enumerate(headings):
        if (index == 1 and not headings[0]) or _FAMILY_HEADING.fullmatch(heading) or _GENOME_HEADING.fullmatch(heading):
            cells = _sample_columns(table, header, [index])[index]
            if len(set(cells)) == len(cells) and not (index and any(map(is_number, cells))):
                return index
    return 0


def _sample_columns(table: Table, header: Line, columns: Sequence[int]) -> _Sample:
    rows = [line.cells for line in table.rows if line.start > header.start]
    return {index: [row[index] if index < len(row) else "" for row in rows] for index in columns}


def _match_most(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return 4 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > 3 * len(cells)


def _compute_symbol_fraction(names: Sequence[str]) -> float:
    return sum(bool(_GENE_SYMBOL.fullmatch(name)) for name in names) / max(len(names), 1)


def _has_gene_lists(sample: _Sample) -> bool:
    """A gene is in one family only, so a column of genes does not repeat itself as annotations and booleans do."""
    cells = [cell for column in sample.values() for cell in column if cell not in NO_GENES]
    distinct_count = sum(len(set(column).difference(NO_GENES)) for column in sample.values())
    text_count = sum(not _COUNT.fullmatch(cell) and cell.lower() not in TRUE_WORDS + FALSE_WORDS for cell in cells)
    return any(map(_NUMBERED_GENES.fullmatch, cells)) or 2 * min(text_count, distinct_count) > len(cells)


def _select_columns(header: Line, sample: _Sample, is_value: Callable[[str], bool]) -> list[int]:
    """Select the columns that are not text. An invalid cell among their values is reported during parsing."""
    filled = {index: [cell for cell in cells if cell not in MISSING] for index, cells in sample.items()}
    texts = {index for index, cells in filled.items() if 2 * sum(map(is_value, cells)) < len(cells)}
    values = [index for index, cells in filled.items() if cells and index not in texts]
    if not values:
        return []
    # An empty column is a genome, unless it precedes a leading text column or is headed as an annotation.
    start = min(max(texts, default=0), values[0])
    return [
        index
        for index in sample
        if index not in texts and index >= start and header.headings[index] not in ANNOTATION_HEADINGS
    ]


def _remove_statistics(layout: MatrixLayout, is_stated: bool) -> list[int]:
    header, text = layout.header, layout.table.text
    columns = [index for index in layout.columns if not _STATISTIC_HEADING.fullmatch(header.headings[index])]
    counts = {
        index: [int(cell) if cell.isdecimal() and len(cell) < 10 else 0 for cell in cells]
        for index, cells in _sample_columns(layout.table, header, columns).items()
    }
    suspects = [index for index in columns if _POSSIBLE_STATISTIC_HEADING.fullmatch(header.headings[index])]
    suspects = suspects[:_MIN_EVIDENCE_ROWS]
    genomes = [index for index in columns if index not in suspects]
    for index in dict.fromkeys([*genomes[-1:], *genomes[:1], *suspects]):
        rows = list(zip(*(counts[other] for other in genomes if other != index), strict=True))
        is_evident = (
            sum(len(row) - row.count(0) > 1 for row in rows) >= _MIN_EVIDENCE_ROWS and len(set(counts[index])) > 1
        )
        is_total = counts[index] in ([sum(row) for row in rows], [len(row) - row.count(0) for row in rows])
        if is_total and (is_evident or index in suspects):
            genomes = [other for other in genomes if other != index]
        elif index in suspects:
            raise text.make_error(
                f"the column {header.cells[index]!r} could be a genome or a statistic. "
                "Remove it, or rename it if it is a genome."
            )
    medians = [max(median(row), 1) for row in zip(*(counts[index] for index in genomes), strict=True)]
    for index in genomes if len(medians) >= _MIN_EVIDENCE_ROWS and not is_stated else ():
        values = counts[index]
        is_large = all(value > _MAX_COUNT_RATIO * typical for value, typical in zip(values, medians, strict=True))
        if is_large or values == list(range(values[0], values[0] + len(values))):
            raise text.make_error(
                f"the column {header.cells[index]!r} holds {format_list(values[:3])} and so on, which look like a "
                "statistic or row numbers. Remove it, or set `format` to 'matrix' if it holds numbers of copies."
            )
    return genomes


def _infer_transposition(layout: MatrixLayout, format: str) -> bool:
    """Decide by the names, then the first heading, which a transposition leaves in place, and last by the shape."""
    if format == "transposed-matrix":
        return True
    table, header, name_column = layout.table, layout.header, layout.name_column or 0
    columns = [header.cells[index] for index in layout.columns]
    rows = _sample_columns(table, header, [name_column])[name_column]
    heading = header.headings[name_column]
    if by_accession := _match_most(_FAMILY_ACCESSION, columns) - _match_most(_FAMILY_ACCESSION, rows):
        return by_accession > 0
    by_heading = bool(_GENOME_HEADING.fullmatch(heading)) - bool(_FAMILY_HEADING.fullmatch(heading))
    if format == "matrix":
        return by_heading > 0
    evidence = [
        _match_most(_FAMILY_NAME, columns) - _match_most(_FAMILY_NAME, rows),
        _match_most(_GENOME_NAME, rows) - _match_most(_GENOME_NAME, columns),
        by_heading,
        -(layout.cell_type == "genes"),
        _match_most(_BINOMIAL, rows) - _match_most(_BINOMIAL, columns),
    ]
    verdict = next(filter(None, evidence), 0)
    is_tall = table.text.data.count(b"\n", header.end) >= _MIN_FAMILIES_PER_GENOME * len(columns)
    # Name patterns can mislead, as the strain GC1 does, so they do not override both the heading and the shape.
    is_contradictory = verdict > 0 > by_heading and is_tall
    if verdict and not is_contradictory:
        return verdict > 0
    remedy = (
        f"Set `format` to 'matrix' if the columns ({format_list(columns, 3)}) are genomes, or to 'transposed-matrix' "
        f"if the rows ({', '.join(rows[:3])}, ...) are."
    )
    # A survey of a few genes in many isolates is tall too.
    has_gene_columns = _compute_symbol_fraction(columns) >= _compute_symbol_fraction(rows) + _MIN_SYMBOL_EXCESS
    if is_contradictory or has_gene_columns or not is_tall:
        raise table.text.make_error(f"the orientation of this matrix is ambiguous. {remedy}")
    warn(f"{table.text.label}: the columns were read as genomes because they are fewer than the rows. {remedy}")
    return False
