"""A table of assignments with named columns."""

from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.formats.assignments.identifiers import FAMILY_ACCESSION, has_mostly_accessions
from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block, rescale_evalues
from domsieve.formats.cells import MISSING, Cells
from domsieve.formats.mappings import GENE_HEADINGS, GENOME_HEADINGS, NO_NAME, PROTEIN_HEADINGS
from domsieve.formats.table import Line, Table

FORMAT_NAME = "table"

_ANVIO_CLUSTER_HEADING = "geneclusterid"
_FAMILY_HEADINGS = {
    *("family", "familyid", "domain", "domainid", "superfamily", "orthogroup", "model", "hmm", "hmmacc"),
    *("pfam", "pfamid", "pfamacc", "pfamaccession", "ko", "cog", _ANVIO_CLUSTER_HEADING),
}
_ROLES = {
    "genome": GENOME_HEADINGS,
    "protein": PROTEIN_HEADINGS,
    "gene": GENE_HEADINGS,
    "name": ("familyname",),
    "score": ("bitscore", "bits"),
    "start": ("from", "alifrom", "alistart", "alignmentstart"),
    "end": ("to", "stop", "alito", "aliend", "alignmentend"),
    "copies": ("count", "copynumber", "genecount"),
    "hmm_start": ("hmmstart", "hmmfrom"),
    "hmm_end": ("hmmend", "hmmto"),
    "sequence_score": ("sequencescore",),
    "search_space": ("searchspace",),
    "curated": (),
    "protein_length": ("proteinlength",),
    "hmm_length": ("hmmlength",),
    "bias": (),
    "gathering": (),
    "library_size": ("librarysize",),
}
_INTEGER_DESCRIPTIONS = {
    **dict.fromkeys(("start", "end", "hmm_start", "hmm_end"), "a position"),
    **dict.fromkeys(("protein_length", "hmm_length"), "a length"),
    **dict.fromkeys(("copies", "library_size"), "a count"),
}
_GENERIC_COUNT_HEADINGS = ("value", "n", "freq", "present", "presence")
# Searches report E-values up to 10 or so. A column that is mostly above that holds scores or logarithms.
_MAX_TYPICAL_EVALUE = 10
_EVALUE_HEADINGS = ("e", "eval", "expect", "expectation", "expectvalue", "expectationvalue", "ewert")
# Below about 1e-4, which no bit score, coverage or identity is.
_TINY_NUMBER = r"^\s*([\d.,]*[eE]-(0?[5-9]|[1-9]\d+|0\d\d)|0[.,]0000\d*[1-9]\d*)\s*$"
_LIST_SEPARATOR = r"[,;|\s]+"
_ACCESSION_LIST = rf"^(ko:)?({FAMILY_ACCESSION})({_LIST_SEPARATOR}(ko:)?({FAMILY_ACCESSION}))+$"
_TRUE_VALUES, _FALSE_VALUES = ("yes", "true", "1"), ("no", "false", "0")


def matches_format(table: Table) -> bool:
    return table.find_header(_is_header) is not None


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    header = table.find_header(_is_header)
    assert header is not None
    header = table.align_header(header)
    indices = _find_columns(table, header)

    def convert(cells: Cells) -> tuple[pa.Table, int]:
        no_family = _mask_rows_without_family(cells, indices)
        cells = cells.drop_rows(no_family.to_numpy(zero_copy_only=False))
        cells, families = _expand_family_lists(cells, indices["family"])
        columns = {
            role: families if role == "family" else _parse_column(cells, role, index) for role, index in indices.items()
        }
        search_space = columns.pop("search_space", None)
        if "evalue" in columns:
            columns["evalue"] = rescale_evalues(columns["evalue"], search_space)
        else:
            _validate_no_unnamed_evalues(cells, header, indices.values())
        rows = make_block(**columns)
        present = rows.filter(pc.greater(rows["copies"].fill_null(0), 0)) if "copies" in indices else rows
        return present, no_family.true_count

    min_width = max(indices[role] for role in ("genome", "protein", "family", "evalue") if role in indices) + 1
    blocks, without_family = zip(
        *table.read(convert, min_width=min_width, max_width=len(header.cells), header=header), strict=True
    )
    if "evalue" in indices:
        evalues = pa.concat_tables(blocks)["evalue"]
        if (pc.mean(pc.greater(evalues, _MAX_TYPICAL_EVALUE)).as_py() or 0) > 0.5:
            raise table.text.make_error(
                f"most values in the column {header.cells[indices['evalue']]!r} are above {_MAX_TYPICAL_EVALUE}, "
                "so they look like scores or logarithms, not E-values. Check the order of the headings."
            )
    # `assign` writes this column.
    overlap_columns = [index for index, heading in enumerate(header.headings) if heading == "overlapped"]
    used = {*indices.values(), *overlap_columns}
    return ParsedFile(
        FORMAT_NAME,
        blocks,
        skip_reasons={"no family": sum(without_family)},
        unused_columns=[cell for index, cell in enumerate(header.cells) if cell and index not in used],
        is_unfiltered=bool(overlap_columns),
        may_be_part="genome" in header.headings,
    )


def _mask_rows_without_family(cells: Cells, indices: Mapping[str, int]) -> pa.Array:
    """Annotation tables also list proteins without a family. `NA` is a name unless the E-value is missing too."""
    families = cells.parse_text(indices["family"])
    no_family = pc.is_in(families, pa.array([None, *NO_NAME], pa.string()))
    if "evalue" in indices and (is_missing := pc.is_in(families, pa.array(MISSING))).true_count:
        no_evalue = pc.is_in(pc.utf8_trim_whitespace(cells.get_raw(indices["evalue"])), pa.array(MISSING))
        no_family = pc.or_(no_family, pc.and_(is_missing, no_evalue))
    return no_family


def _expand_family_lists(cells: Cells, column: int) -> tuple[Cells, pa.Array]:
    """Repeat a row for each accession of a list such as `K00001,K00002`. Return the rows and their families."""
    families = cells.parse_names(column, "family").dictionary_encode()
    names = families.dictionary
    if not (is_list := pc.match_substring_regex(names, _ACCESSION_LIST)).true_count:
        return cells, families
    # Other names may contain the separators, but no input contains NUL.
    names = pc.if_else(is_list, pc.replace_substring_regex(names, _LIST_SEPARATOR, "\0"), names)
    lists = pc.split_pattern(names, "\0").take(families.indices)
    return cells.take_rows(pc.list_parent_indices(lists).to_numpy()), lists.flatten()


def _find_evalue_headings(line: Line) -> list[str]:
    """Return the E-value headings. The domain's independent E-value takes precedence."""
    preferred = [heading for heading in line.headings if heading in ("ievalue", "domainevalue", "domievalue")]
    return preferred or [heading for heading in line.headings if "evalue" in heading or heading in _EVALUE_HEADINGS]


def _is_header(line: Line) -> bool:
    headings = set(line.headings)
    has_genome_or_protein = bool(headings & {"genome", "protein", *GENOME_HEADINGS, *PROTEIN_HEADINGS})
    has_evalue = bool(set(_find_evalue_headings(line)) - {"e"})
    return has_genome_or_protein + has_evalue + bool(headings & _FAMILY_HEADINGS) >= 2


def _validate_no_unnamed_evalues(cells: Cells, header: Line, used_columns: Collection[int]) -> None:
    """Reject a table whose E-values are in a column that is not read, because every hit would be trusted."""
    for column, heading in enumerate(header.cells):
        is_unread = column not in used_columns or header.headings[column] == "score"
        if is_unread and pc.match_substring_regex(cells.get_raw(column), _TINY_NUMBER).true_count:
            raise cells.source.make_error(
                f"no column is named as the E-value, but {heading!r} has values that look like E-values. "
                "Rename it 'evalue' if it holds them, or remove it."
            )


def _find_columns(table: Table, header: Line) -> dict[str, int]:
    indices = table.match_columns(header, {**_ROLES, "evalue": _find_evalue_headings(header)})
    if "protein" not in indices and "gene" in indices:
        indices["protein"] = indices.pop("gene")
    body = [line.cells for line in table.rows if line.start > header.start]
    sample = [[row[index] if index < len(row) else "" for row in body] for index in range(len(header.cells))]
    indices["family"] = _find_family_column(table, header, sample, indices.get("genome"))

    if not {"protein", "evalue", "copies"} & indices.keys():
        # A matrix in long form has a row for each absence too.
        indices |= table.match_columns(header, {"copies": _GENERIC_COUNT_HEADINGS})
        for index, cells in enumerate(sample):
            if header.cells[index] and index not in indices.values() and {"0", "false"} & set(map(str.lower, cells)):
                raise table.text.make_error(
                    f"every row would count as present, but the column {header.cells[index]!r} has zeros. "
                    "Name it 'copies' if it holds counts, or remove it."
                )
    return indices


def _find_family_column(table: Table, header: Line, sample: list[list[str]], genome: int | None) -> int:
    """Find the family column. A taxonomic family or domain is excluded because it is constant within a genome."""
    if _ANVIO_CLUSTER_HEADING in header.headings:  # Its Pfam and COG columns annotate the clusters.
        return header.headings.index(_ANVIO_CLUSTER_HEADING)
    named = [index for index, heading in enumerate(header.headings) if heading in _FAMILY_HEADINGS]
    genomes = [""] * len(sample[0]) if genome is None else sample[genome]
    varied = [index for index in named if len(set(zip(genomes, sample[index], strict=True))) > len(set(genomes))]
    candidates = varied or named
    exact = [index for index in candidates if header.headings[index] == "family"]
    accessions = [index for index in candidates if has_mostly_accessions(sample[index])]
    matches = (exact or accessions if varied else accessions or exact) or candidates
    if len(matches) != 1:
        headings = " and ".join(repr(header.cells[index]) for index in matches)
        problem = f"the columns {headings} could each be the family" if matches else "no column is named as the family"
        raise table.text.make_error(
            f"{problem}. Name the right one 'family'.", table.text.get_line_number(header.start)
        )
    return matches[0]


def _parse_column(cells: Cells, role: str, index: int) -> pa.Array:
    match role:
        case "genome":
            return cells.parse_names(index, role)
        case "evalue":
            return cells.parse_evalues(index)
        case "search_space":
            values = cells.parse_numbers(index, "a search space")
            cells.validate_cells(index, pc.greater(values, 0), "a positive search space")
            return values
        case "curated":
            values = pc.utf8_lower(cells.parse_text(index))
            cells.validate_cells(index, pc.is_in(values, pa.array([*_TRUE_VALUES, *_FALSE_VALUES, None])), "yes or no")
            return pc.if_else(values.is_valid(), pc.is_in(values, pa.array(_TRUE_VALUES)), None)
        case "score" | "sequence_score" | "bias" | "gathering":
            return cells.parse_numbers(index, "a score")
        case _ if role in _INTEGER_DESCRIPTIONS:
            return cells.parse_integers(index, _INTEGER_DESCRIPTIONS[role])
        case "name":
            return pc.utf8_trim_whitespace(cells.get_raw(index))
        case "gene":
            genes = cells.parse_text(index)
            return pc.if_else(pc.is_in(genes, pa.array(MISSING)), None, genes)
        case _:
            return cells.parse_text(index)
