"""HMMER's --domtblout and --tblout, from hmmscan or hmmsearch."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.formats.assignments.parsed import ParsedFile, ParseOptions, make_block, rescale_evalues
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.genes import extract_genes, has_gene_fields
from domsieve.formats.table import Table

_PROGRAM = re.compile(rb"# Program:\W+(\w+)")
_OPTION_SETTINGS = re.compile(rb"# Option settings:(.*)")
_CURATED_THRESHOLDS = re.compile(rb" --cut_(ga|nc|tc)\b")
_SEARCH_SPACE = re.compile(rb" -Z ?(\d+\.?\d*(?:[eE][-+]?\d+)?)(?!\S)")
_SEQUENCE_FILE = {
    "hmmscan": re.compile(rb"# Query file: +(.+)"),
    "hmmsearch": re.compile(rb"# Target file: +(.+)"),
}
_FOOTER_BYTES = 4000
_TARGET = 0


@dataclass(frozen=True)
class _Layout:
    name: str
    width: int
    query: int
    sequence_score: int
    evalue: int
    """The domain's independent E-value, followed by its score. In a tblout it is the best domain's."""
    start: int | None

    def matches_row(self, cells: list[str]) -> bool:
        numbers = cells[self.query + 2 : self.width]
        has_lengths = self.start is None or all(cell.isdigit() for cell in cells[2:6:3])
        # A row of a count matrix has as many numbers, but all of them whole.
        is_numeric = all(map(is_number, numbers)) and not all(map(str.isdigit, numbers))
        if len(cells) < self.width or not (has_lengths and is_numeric):
            return False
        # BLAST-like tables may have as many numbers, with one where the query's accession would be.
        return cells[_TARGET + 1] == "-" or not is_number(cells[self.query + 1])


_LAYOUTS = (_Layout("domtblout", 22, 3, 7, 12, 17), _Layout("tblout", 18, 2, 5, 7, None))


def matches_format(table: Table) -> bool:
    return _find_layout(table) is not None


def parse_table(table: Table, options: ParseOptions) -> ParsedFile:
    layout = _find_layout(table)
    assert layout is not None
    program = _detect_program(table, layout, options)
    protein, profile = (layout.query, _TARGET) if program == "hmmscan" else (_TARGET, layout.query)
    # hmmsearch copies each protein's description from its FASTA header.
    has_genes = program == "hmmsearch" and has_gene_fields(table.text.data)
    is_curated, search_space = _parse_settings(table)

    def convert(cells: Cells) -> pa.Table:
        name, accession = cells.get_raw(profile), cells.get_raw(profile + 1)
        columns = {
            "protein": cells.parse_names(protein, "protein"),
            "family": pc.if_else(pc.equal(accession, "-"), name, accession),
            "name": name,
            "evalue": rescale_evalues(cells.parse_evalues(layout.evalue), search_space),
            "sequence_score": cells.parse_numbers(layout.sequence_score, "a score"),
            "score": cells.parse_numbers(layout.evalue + 1, "a score"),
        }
        if layout.start:
            for column, name in enumerate(("hmm_start", "hmm_end", "start", "end"), layout.start - 2):
                columns[name] = cells.parse_integers(column, "a position")
            columns["protein_length"] = cells.parse_integers(protein + 2, "a length")
            columns["hmm_length"] = cells.parse_integers(profile + 2, "a length")
            columns["bias"] = cells.parse_numbers(layout.evalue + 2, "a score")
        if is_curated:
            columns["curated"] = pa.repeat(True, len(cells))
        block = make_block(**columns)
        return block.append_column("description", cells.join_from(layout.width)) if has_genes else block

    blocks = table.read(convert, min_width=layout.width)
    if has_genes:  # The isoforms of a locus may be in different blocks.
        rows = pa.concat_tables(blocks)
        descriptions = rows["description"].cast(pa.large_string()).combine_chunks()
        genes = extract_genes(rows["protein"].combine_chunks(), descriptions)
        blocks = [rows.drop_columns("description").append_column("gene", genes.cast(pa.large_string()))]
    sequence_file = _SEQUENCE_FILE[program].search(table.text.data[-_FOOTER_BYTES:])
    return ParsedFile(
        f"{program} {layout.name}",
        blocks,
        is_unfiltered=not is_curated,
        search_space=search_space,
        sequence_file=sequence_file[1].decode(errors="replace") if sequence_file else None,
    )


def _find_layout(table: Table) -> _Layout | None:
    return next((layout for layout in _LAYOUTS if table.rows and layout.matches_row(table.rows[0].cells)), None)


def _parse_settings(table: Table) -> tuple[bool, float | None]:
    """Return whether the search applied curated thresholds, and its `-Z`. Concatenated searches must agree on both."""
    settings = set()
    for options in _OPTION_SETTINGS.findall(table.text.data):
        search_space = _SEARCH_SPACE.search(options)
        settings.add((bool(_CURATED_THRESHOLDS.search(options)), search_space and (float(search_space[1]) or None)))
    if len(settings) > 1:
        raise table.text.make_error(
            "it joins searches that differ in -Z or in --cut_ga, --cut_nc or --cut_tc. Provide each as its own file."
        )
    return next(iter(settings), (False, None))


def _detect_program(table: Table, layout: _Layout, options: ParseOptions) -> str:
    """Detect hmmscan or hmmsearch from the footer, else from `options`, else from the accession columns."""
    footer_programs = {"hmmscan" if name == b"hmmscan" else "hmmsearch" for name in _PROGRAM.findall(table.text.data)}
    if len(footer_programs) > 1:
        raise table.text.make_error("it mixes the output of hmmscan and hmmsearch. Provide each as its own file.")
    if options.format in ("hmmscan", "hmmsearch"):
        if footer_programs - {options.format}:
            raise table.text.make_error(
                f"its footer says {footer_programs.pop()}, not {options.format}. Choose that format."
            )
        return options.format
    if footer_programs:
        return footer_programs.pop()
    on_target, on_query = (
        any(line.cells[side + 1 : side + 2] not in (["-"], []) for line in table.rows)
        for side in (_TARGET, layout.query)
    )
    if on_target == on_query:
        raise table.text.make_error(
            "this HMMER table has no '# Program:' footer, and its accessions do not show which side is the "
            "protein. Provide the table with its footer, or set `format` to hmmscan or hmmsearch."
        )
    return "hmmscan" if on_target else "hmmsearch"
