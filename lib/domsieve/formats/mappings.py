"""Mapping tables: protein to gene, protein to genome, model to family, and genome to completeness."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.errors import format_list
from domsieve.formats.cells import MISSING, Cells
from domsieve.formats.fasta import convert_genbank, is_proteome
from domsieve.formats.genes import infer_proteome_genes
from domsieve.formats.inputs import Inputs, name_inputs
from domsieve.formats.table import PADDED, Line, Roles, Table
from domsieve.formats.text import PathLike, Text
from domsieve.matching.names import unify_spellings

PROTEIN_HEADINGS = (
    *("proteinid", "proteinaccession", "proteinname", "proteinstableid"),
    *("sequence", "sequenceid", "seqid", "locustag", "genecallersid"),
)
GENOME_HEADINGS = (
    "genomeid",
    "genomename",
    "species",
    "organism",
    "assembly",
    "strain",
    "isolate",
    "sample",
    "taxon",
    "bin",
    "mag",
)
GENE_HEADINGS = ("geneid", "genename", "genestableid")

NO_NAME = ("-", "#N/A", "\\N")  # NA can be a name
_FASTA_HEADER = re.compile(r"^>(\S+)(.*)", re.MULTILINE)


_REPORT_GENOME_HEADINGS = ("genome", "name", "binid", "accession", "usergenome", *GENOME_HEADINGS)
# CheckM2's report has one or two of the first three; GTDB's metadata has the last two.
_COMPLETENESS_HEADINGS = (
    "completeness",
    "completenessgeneral",
    "completenessspecific",
    "checkm2completeness",
    "checkmcompleteness",
)
_DECIMALS = 6  # or 97.53% would be written as 0.9753000000000001
_HORIZONTAL_RULE = re.compile(rb"(?m)^-{10,} *$")


def read_pairs(text: Text, roles: Roles, optional: Sequence[str] = ()) -> pa.Table:
    """Read the distinct rows of two `roles` and any `optional` ones. Without a header, use the first two columns."""
    table = Table.sniff(text)
    key, value = roles
    if not any(line.filled_count > 1 for line in table.rows):
        raise text.make_error(f"this should be a table of two columns, {key} and {value}.")
    header, columns = _find_pair_columns(table, roles, optional)
    if table.delimiter == PADDED and not header:
        _validate_single_words(table, value)

    def convert(cells: Cells) -> pa.Table:
        values = {role: cells.parse_text(index) for role, index in columns.items() if role != key}
        return pa.table({key: cells.parse_names(columns[key], key), **values})

    pairs = pa.concat_tables(table.read(convert, min_width=1, max_width=table.get_max_width(header), header=header))
    pairs = pairs.filter(pc.field(value).is_valid() & ~pc.field(value).isin(NO_NAME))
    return pairs.group_by(list(columns), use_threads=False).aggregate([])


def unify_column(rows: pa.Table, column: str, label: str, *, may_be_distinct: bool = False) -> pa.Table:
    """Apply `unify_spellings` to the names in `column`, which come from the file `label`."""
    names = rows[column].unique().drop_null()
    unified = unify_spellings(names.to_pylist(), f"{label}: the {column} names", may_be_distinct=may_be_distinct)
    values = pa.array(unified, names.type).take(pc.index_in(rows[column], names))
    return rows.set_column(rows.column_names.index(column), column, values)


def read_genes(inputs: Inputs) -> pa.Table:
    """Read the gene of each protein.

    Args:
        inputs: Tables of protein and gene, or FASTA files whose headers name the genes.

    Returns:
        A table with the columns `protein`, `gene` and `file`, and `genome` if an input has that column.

    Raises:
        InputError: A file is neither of these.
    """
    tables = []
    for file in name_inputs(inputs):
        genes = _parse_genes(file.read())
        tables.append(genes.append_column("file", pa.repeat(file.name, len(genes))))
    return pa.concat_tables(tables, promote_options="default")


def read_protein_genomes(text: Text) -> pa.Table:
    """Read the columns `protein` and `genome`. A protein may occur in several genomes."""
    pairs = read_pairs(text, {"protein": PROTEIN_HEADINGS, "genome": GENOME_HEADINGS})
    return unify_column(pairs, "genome", text.label)


def read_family_map(text: Text) -> pa.Table:
    """Read the columns `model` and `family`."""
    return read_pairs(text, {"model": ("modelid", "query", "profile", "hmm"), "family": ("superfamily", "clan")})


def read_completeness(path: PathLike) -> dict[str, float]:
    """Read the completeness of genomes.

    Args:
        path: A CheckM or CheckM2 report, or a table of genome and completeness. Values are percentages, or
            fractions if none exceeds 1 or has a percent sign.

    Returns:
        The completeness of each genome, from 0 to 1.

    Raises:
        InputError: The file is no such table, or has two values for one genome.
    """
    text = Text.read(path)
    if _HORIZONTAL_RULE.search(text.data):  # CheckM without --tab_table
        text = Text(text.label, re.sub(rb" {2,}", b"\t", re.sub(rb"(?m)^(-+ *$| +|\[.*)| +$", b"", text.data)))
    table = Table.sniff(text)
    header = table.find_header(lambda line: _find_first_column(line, _COMPLETENESS_HEADINGS) is not None)
    header = header and table.align_header(header)
    if header is None and any(line.filled_count > 2 or len(line.cells) < 2 for line in table.rows):
        raise text.make_error(
            "no column is called Completeness. Provide CheckM's or CheckM2's table, or name that column."
        )
    genome, value = (
        (
            _find_first_column(header, _REPORT_GENOME_HEADINGS) or 0,
            _find_first_column(header, _COMPLETENESS_HEADINGS) or 0,
        )
        if header
        else (0, 1)
    )
    if genome == value:
        raise text.make_error("no column is named as the genome. Call it Name or genome, or put it first.")

    def convert(cells: Cells) -> pa.Table:
        numbers = replace(cells, values=pc.replace_substring_regex(cells.values, r"\pZ*%\s*$", ""))
        values = numbers.parse_numbers(value, "a completeness", is_small=True)
        has_percent_sign = pc.match_substring(cells.get_raw(value), "%")
        return pa.table({"genome": cells.parse_names(genome, "genome"), "value": values, "percent": has_percent_sign})

    rows = pa.concat_tables(table.read(convert, min_width=max(genome, value) + 1, header=header))
    known = rows.to_pandas().dropna().drop_duplicates(["genome", "value"])
    if known.empty:
        raise text.make_error("it gives no genome a completeness. Provide CheckM's or CheckM2's table.")
    if repeated := sorted(set(known["genome"][known["genome"].duplicated()])):
        raise text.make_error(
            f"more than one completeness is given for {format_list(repeated)}. Keep one row for each."
        )
    if invalid_genomes := known["genome"][~known["value"].between(0, 100)].tolist():
        raise text.make_error(
            f"the completeness of {format_list(invalid_genomes)} is not a percentage. Check the columns."
        )
    fractions = known["value"] / (100 if known["value"].max() > 1 or known["percent"].any() else 1)
    return dict(zip(known["genome"], fractions.round(_DECIMALS), strict=True))


def _find_pair_columns(table: Table, roles: Roles, optional: Sequence[str]) -> tuple[Line | None, dict[str, int]]:
    key, value = roles
    if header := table.find_header(lambda line: line.find_roles(roles) == roles.keys()):
        header = _align_pair_header(table, header)
        return header, table.match_columns(header, {**roles, **dict.fromkeys(optional, ())})
    first, *below = table.rows
    # A genome may really be called "sample", but then it stands beside an identifier, or again below.
    is_data = re.search(r"\d", "".join(first.cells)) or any({*first.cells} & {*line.cells} - {""} for line in below)
    if is_data or not first.find_roles(roles):
        return None, {key: 0, value: 1}
    header = _align_pair_header(table, first)
    ((named_role, index),) = table.match_columns(header, roles).items()
    other = value if named_role == key else key
    if header.filled_count != 2:
        raise table.text.make_error(
            f"none of the columns {', '.join(header.cells)!r} is clearly the {other}. Call one {other!r}.",
            table.text.get_line_number(header.start),
        )
    columns = {
        named_role: index,
        other: next(other_index for other_index, cell in enumerate(header.cells) if cell and other_index != index),
    }
    return header, {key: columns[key], value: columns[value]}


def _align_pair_header(table: Table, header: Line) -> Line:
    """Align `header` only if the extra cell of each row is R's row number, not part of a name."""
    return table.align_header(header) if header.is_comment or table.rows[-1].headings[0].isdigit() else header


def _validate_single_words(table: Table, value: str) -> None:
    """Reject multi-word values in a space-delimited table: Homo sapiens and Homo erectus would both be Homo."""
    if ambiguous_line := next((line for line in table.rows if line.filled_count > 2 and line.cells[1][0] != '"'), None):
        raise table.text.make_error(
            f"with spaces between the columns, it is not clear where the {value} in "
            f"{' '.join(ambiguous_line.cells)[:60]!r} ends. Put tabs between the columns.",
            table.text.get_line_number(ambiguous_line.start),
        )


def _parse_genes(text: Text) -> pa.Table:
    if not is_proteome(text):
        pairs = read_pairs(text, {"protein": PROTEIN_HEADINGS, "gene": GENE_HEADINGS}, optional=["genome"])
        return pairs.filter(~pc.field("gene").isin(MISSING))
    headers = dict(_FASTA_HEADER.findall(convert_genbank(text).decode()))
    proteins = pa.array(headers, pa.string())
    genes = infer_proteome_genes(proteins, pa.array(headers.values(), pa.string()))
    if genes.null_count == len(genes):
        raise text.make_error("no FASTA header names a gene, as 'gene:' does. Provide a table of protein and gene.")
    return pa.table({"protein": proteins, "gene": genes}).drop_null()


def _find_first_column(line: Line, headings: tuple[str, ...]) -> int | None:
    return next((line.headings.index(heading) for heading in headings if heading in line.headings), None)
