"""Family metadata: Pfam's records, classes from Pfam, SCOP or a table, and the source genomes of models."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd

from domsieve.core.families import SCOP, FamilyClasses, FamilyInfo, FamilyRecord, parse_scop_class
from domsieve.errors import format_list
from domsieve.formats.assignments.identifiers import normalise_family
from domsieve.formats.cells import MISSING, Cells
from domsieve.formats.classification import parse_fasta_classes
from domsieve.formats.mappings import GENOME_HEADINGS, read_pairs, unify_column
from domsieve.formats.table import Table
from domsieve.formats.text import PathLike, Text

NO_CLAN_VALUES = (*MISSING, "\\N", "No_clan")

_FIELD = re.compile(r"^#=GF[ \t]+(ID|AC|DE|GA|TP|NE|CL)[ \t]+(.*\S)", re.MULTILINE)
_THRESHOLDS = re.compile(r"(-?\d+(?:\.\d+)?)[;\s]+(-?\d+(?:\.\d+)?)")
_PFAM_ACCESSION = re.compile(r"PF\d{5}(\.\d+)?")
_CLAN_ACCESSION = re.compile(r"CL\d{4}")
_CLAN_TABLE_WIDTH = 5


type Entries = Iterator[tuple[str, str, str]]
"""A scheme, an identifier of a family, and its class."""

_FAMILY_HEADINGS = ("familyid", "accession", "pfam", "pfamid", "superfamily", "model", "domain", "sid", "id")
_CLASS_HEADINGS = ("clan", "type", "category", "group", "sccs", "scopclass", "label")

_SCOP_LEVELS = ("cl", "cf", "sf", "fa", "dm", "sp", "px")
_SUNID = re.compile(r"\b(?:cf|sf|fa|px)=(\d+)")


def read_family_info(path: PathLike) -> FamilyInfo:
    """Read Pfam's metadata of families.

    Args:
        path: Pfam-A.hmm.dat (clans, descriptions, types, gathering thresholds and nesting) or Pfam-A.clans.tsv
            (clans and descriptions).

    Returns:
        The records, by accession and by name.

    Raises:
        InputError: The file is neither of these.
    """
    text = Text.read(path)
    if not (records := parse_family_records(text)):
        raise text.make_error("this is neither Pfam-A.hmm.dat nor Pfam-A.clans.tsv. Provide one of those files.")
    by_name = {record.name: record for record in records}
    return FamilyInfo(by_name | {record.accession: record for record in records}, text.label)


def parse_family_records(text: Text) -> list[FamilyRecord]:
    """Parse either format. The list is empty for any other text."""
    if b"#=GF" in text.data[:1000]:
        return list(_iter_stockholm_records(text))
    table = Table.sniff(text)
    cells = table.rows[-1].cells if table.rows else []
    is_clan_table = (
        len(cells) >= _CLAN_TABLE_WIDTH
        and _PFAM_ACCESSION.fullmatch(cells[0])
        and (_CLAN_ACCESSION.fullmatch(cells[1]) or cells[1] in NO_CLAN_VALUES)
    )
    blocks = table.read(_parse_clan_rows, min_width=_CLAN_TABLE_WIDTH - 1) if is_clan_table else []
    return [record for block in blocks for record in block]


def read_classes(path: PathLike) -> FamilyClasses:
    """Read the class of each family.

    Args:
        path: Pfam-A.clans.tsv (clans) or Pfam-A.hmm.dat (clans and types); SCOP's or SCOPe's dir.des or dir.cla,
            or ASTRAL's FASTA; or a table of family and class, in which a code like a.126.1 stands for its class.

    Returns:
        The classes, by scheme and family.

    Raises:
        InputError: The file has no classes, or two classes for one family.
    """
    text = Text.read(path)
    if text.data.lstrip().startswith(b">"):
        entries = _iter_scop_entries(([name], code) for name, code in parse_fasta_classes(text, allow_flat=True))
    elif records := parse_family_records(text):
        entries = _iter_pfam_entries(records)
    else:
        entries = _iter_table_entries(text)

    schemes = defaultdict[str, dict[str, str]](dict)
    repeated = set()
    for scheme, family, label in entries:
        if label not in NO_CLAN_VALUES and schemes[scheme].setdefault(normalise_family(family), label) != label:
            repeated.add(family)
    if repeated:
        raise text.make_error(
            f"more than one class is given for {format_list(sorted(repeated))}. Keep one row for each."
        )
    if not schemes:
        raise text.make_error("it gives no classes. Provide Pfam's or SCOP's own file, or a table of family and class.")
    return FamilyClasses(dict(sorted(schemes.items())), text.label)


def read_sources(path: PathLike) -> pd.DataFrame:
    """Read the genomes that contain a sequence from which a family's model was built.

    Args:
        path: A table of family and genome.

    Returns:
        The columns `family` and `genome`.

    Raises:
        InputError: The file is no such table.
    """
    pairs = read_pairs(Text.read(path), {"family": _FAMILY_HEADINGS, "genome": (*GENOME_HEADINGS, "source")})
    sources: pd.DataFrame = pairs.to_pandas()
    return sources.assign(family=sources["family"].map(normalise_family))


def _iter_stockholm_records(text: Text) -> Iterator[FamilyRecord]:
    for entry in text.decode().split("\n//"):
        values = defaultdict[str, list[str]](list)
        for tag, value in _FIELD.findall(entry):
            values[tag].append(value)
        fields = {tag: tag_values[0] for tag, tag_values in values.items()}
        if identifier := fields.get("AC", fields.get("ID")):
            thresholds = _THRESHOLDS.match(fields.get("GA", ""))
            yield FamilyRecord(
                accession=normalise_family(identifier),
                name=fields.get("ID", identifier),
                description=fields.get("DE"),
                clan=fields.get("CL"),
                type=fields.get("TP"),
                gathering=(float(thresholds[1]), float(thresholds[2])) if thresholds else None,
                nested=tuple(name.rstrip(";") for name in values["NE"]),
            )


def _parse_clan_rows(cells: Cells) -> list[FamilyRecord]:
    rows = zip(*(cells.parse_text(column).to_pylist() for column in range(_CLAN_TABLE_WIDTH)), strict=True)
    return [
        FamilyRecord(
            normalise_family(accession),
            name or accession,
            description,
            *((clan, clan_name) if _CLAN_ACCESSION.fullmatch(clan or "") else ()),
        )
        for accession, clan, clan_name, name, description in rows
        if accession
    ]


def _iter_pfam_entries(records: list[FamilyRecord]) -> Entries:
    for record in records:
        for family in (record.accession, record.name):
            yield "clan", family, " ".join(filter(None, (record.clan, record.clan_name)))
            yield "type", family, record.type or ""


def _iter_table_entries(text: Text) -> Entries:
    table = Table.sniff(text)
    last = table.rows[-1].cells if table.rows else []
    if len(last) >= 5 and last[0].isdigit() and last[1] in _SCOP_LEVELS:  # dir.des
        yield from _iter_scop_entries(
            ([sunid, f"SSF{sunid}", sid], code) for sunid, _, code, sid in _read_rows(table, 4)
        )
    elif len(last) >= 6 and parse_scop_class(last[3]) and _SUNID.search(last[5]):  # dir.cla
        for sid, _, _, code, _, lineage in _read_rows(table, 6):
            sunids = _SUNID.findall(lineage)
            yield from _iter_scop_entries([([sid, *sunids, *(f"SSF{sunid}" for sunid in sunids)], code)])
    else:
        yield from _iter_plain_entries(text, table)


def _iter_plain_entries(text: Text, table: Table) -> Entries:
    roles = {"family": _FAMILY_HEADINGS, "class": _CLASS_HEADINGS}
    has_header = table.find_header(lambda line: line.find_roles(roles) == roles.keys())
    if not has_header and any(line.filled_count > 2 for line in table.rows):
        raise text.make_error(
            "it has more than two columns, and none is clearly the class. Provide two, with tabs between them, or add "
            "a header line that calls them family and class."
        )
    pairs = list(zip(*unify_column(read_pairs(text, roles), "class", text.label).to_pydict().values(), strict=True))
    if 2 * sum(parse_scop_class(label) is not None for _, label in pairs) > len(pairs):
        yield from _iter_scop_entries(([family], code) for family, code in pairs)
    else:
        yield from (("class", family, label) for family, label in pairs)


def _iter_scop_entries(rows: Iterable[tuple[list[str], str]]) -> Entries:
    """Yield entries from identifiers and their dotted code. The code and its prefixes are identifiers too."""
    for identifiers, code in rows:
        if label := parse_scop_class(code):
            parts = code.split(".")
            codes = [".".join(parts[:end]) for end in range(2, len(parts) + 1)]
            yield from ((SCOP, family, label) for family in (*identifiers, *codes) if family not in MISSING)


def _read_rows(table: Table, width: int) -> list[tuple[str, ...]]:
    def convert(cells: Cells) -> list[tuple[str, ...]]:
        return list(zip(*(cells.parse_text(column).fill_null("").to_pylist() for column in range(width)), strict=True))

    return [row for block in table.read(convert, min_width=width) for row in block]
