"""eggNOG-mapper's annotations. A protein's families are its orthologous groups at the root of life."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domsieve.errors import format_list
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.table import Line, Table

_ROLES = {
    "query": ("queryname",),
    "evalue": ("seedorthologevalue",),
    "score": ("seedorthologscore",),
    "groups": ("eggnogogs", "ogs", "rootgroups"),
}
_UNNAMED_GROUPS = 18  # the header of version 2.0 stops before this column
# A group is written name@level. The root is level 1, or NOG in version 1; a bare name has no other level.
_AT_ROOT = r"^[^@]+(@(1|NOG)(\|.*)?)?$"
# Version 3 writes family@level|group, often with no group at the root, and a domain as name_start_end.
_VERSION_3_HEADINGS = {"taxceiling", "annotationconfidence"}
_VERSION_3_SUFFIXES = {"eggnogogs": "@.*", "pfams": r"_\d+_\d+$"}
_GROUP = re.compile(r"\w+@(\d+|\w*NOG)\b")
_SEED = re.compile(r"\d+\.\S")  # a taxon's number, then its protein


def matches_format(table: Table) -> bool:
    return bool(table.find_header(_is_header) or _infer_columns(table))


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    header = table.find_header(_is_header)
    indices = {"groups": _UNNAMED_GROUPS} | table.match_columns(header, _ROLES) if header else _infer_columns(table)
    assert indices is not None
    if options.analysis:
        if header is None:
            raise table.text.make_error("without a header only its orthologous groups can be read. State no analysis.")
        matches = [i for i, cell in enumerate(header.cells) if cell.casefold() == options.analysis.casefold()]
        if not matches:
            raise table.text.make_error(
                f"it has no column {options.analysis!r}. Choose `analysis` from "
                f"{format_list(header.cells[1:], 30)}, or state none to read the orthologous groups."
            )
        indices["groups"] = matches[0]
    is_version_3 = header is not None and bool(_VERSION_3_HEADINGS & set(header.headings))
    heading = "".join(header.headings[indices["groups"] :][:1]) if header else ""
    suffix = _VERSION_3_SUFFIXES.get(heading) if is_version_3 else None

    def convert(cells: Cells) -> tuple[pa.Table, int]:
        lists = pc.split_pattern(cells.get_raw(indices["groups"]), ",")
        groups = pc.utf8_trim_whitespace(lists.flatten())
        if suffix:
            groups = pc.replace_substring_regex(groups, suffix, "")
        is_root = pc.and_(pc.match_substring_regex(groups, _AT_ROOT), pc.not_equal(groups, "-"))
        rows = pc.list_parent_indices(lists).filter(is_root)
        columns = {"protein": cells.parse_names(indices["query"], "protein")}
        if "evalue" in indices:
            columns["evalue"] = cells.parse_evalues(indices["evalue"])
        if "score" in indices:
            columns["score"] = cells.parse_numbers(indices["score"], "a score")
        families = pc.list_element(pc.split_pattern(groups.filter(is_root), "@"), 0)
        assigned = make_block(family=families, **{name: values.take(rows) for name, values in columns.items()})
        if suffix:
            pairs = pa.table({"row": rows, "family": families, "index": pa.arange(0, len(rows))})
            assigned = assigned.take(
                pairs.group_by(["row", "family"]).aggregate([("index", "min")])["index_min"].sort()
            )
        return assigned, len(cells) - len(np.unique(rows))

    min_width = max(index for role, index in indices.items() if role != "groups") + 1
    blocks, unassigned = zip(*table.read(convert, min_width=min_width, header=header), strict=True)
    return ParsedFile("eggNOG-mapper", blocks, skip_reasons={"proteins in no group": sum(unassigned)})


def _is_header(line: Line) -> bool:
    headings = set(line.headings)
    return line.headings[0] in ("query", "queryname") and bool(
        headings & {"seedortholog", "seedeggnogortholog", "seedorthologevalue", "eggnogogs"}
    )


def _infer_columns(table: Table) -> dict[str, int] | None:
    """Infer the column indices without a header, which Galaxy's wrapper of version 2.0 omits."""
    cells = table.rows[0].cells
    groups = [index for index, cell in enumerate(cells) if index > 3 and _GROUP.match(cell)]
    is_match = groups and _SEED.match(cells[1]) and all(map(is_number, cells[2:4]))
    return {"query": 0, "evalue": 2, "score": 3, "groups": groups[0]} if is_match else None
