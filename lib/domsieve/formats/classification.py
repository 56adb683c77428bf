"""Read gold standards: tables of classes or pairs, SCOPe's dir.cla, ASTRAL's FASTA and CATH's domain list."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import get_args

from domsieve.core.classification import SCHEMES, Classification
from domsieve.core.notes import Notes
from domsieve.defaults import TRUTH_FORMAT, TruthFormat
from domsieve.errors import format_counted_list, validate_choice
from domsieve.formats.cells import MISSING, Cells, is_number, unescape_formula
from domsieve.formats.mappings import PROTEIN_HEADINGS
from domsieve.formats.table import PADDED, Line, Table
from domsieve.formats.text import PathLike, Text
from domsieve.matching.names import unify_spellings

type Rows = list[tuple[str, str]]
"""An identifier, and its class or partner; empty if it has none."""

_SCCS = re.compile(r"[a-z](\.\d+){2,3}", re.IGNORECASE)
_NUMBERED = re.compile(r"\d+(\.\d+){2,8}")
_CATH_ARCHITECTURE = re.compile(r"[1-46]\.\d{0,2}[05]\.")
_ECOD_DOMAIN = re.compile(r"e\d\w{3}[\w.]+")
_FASTA_HEADER = re.compile(r"^>[ \t]*(\S+)[ \t]*(\S*)", re.MULTILINE)
_CATH_LIST_WIDTH = 12

_NAME_HEADINGS = {"protein", "member", "domain", "domainid", "ecoddomainid", "id", "sid", "name", "identifier", "gene"}
_NAME_HEADINGS |= set(PROTEIN_HEADINGS)
_CLASS_HEADINGS = (
    *("sccs", "fid", "classification", "label", "family", "superfamily", "class"),
    *("orthogroup", "refog", "group", "cluster"),
)
_PAIR_HEADINGS = re.compile(
    r"(query|source) (target|subject)|(protein|seq|sequence|domain|gene|id)(1 (?:\3)2|a (?:\3)b)"
)
_NO_CLASS = {*map(str.lower, MISSING), "unknown", "unclassified", "unassigned"}
_NOT_A_PAIR = ("0", "no", "false")


def read_classification(path: PathLike, *, format: TruthFormat = TRUTH_FORMAT) -> Classification:
    """Read a gold standard.

    Args:
        path: A table of identifier and class, or of related pairs; SCOPe's dir.cla; CATH's domain list; or a
            FASTA file whose headers have the class after the identifier, as in ASTRAL.
        format: The content of the second column; detected automatically by default.

    Returns:
        The proteins that have exactly one class, or the related pairs.

    Raises:
        InputError: The file classifies nothing, or its format is ambiguous.
    """
    validate_choice("format", format, get_args(TruthFormat))
    return _parse_classification(Text.read(path), format, allow_pairs=True)


def read_structure_classes(path: PathLike, format: TruthFormat) -> Classification:
    """Read the classes of a fold library. Unlike in `read_classification`, the file is never read as pairs."""
    classification = _parse_classification(Text.read(path), format, allow_pairs=False)
    return replace(
        classification,
        notes={note.replace("gold standard", "classes"): value for note, value in classification.notes.items()},
    )


def read_identifiers(path: PathLike) -> list[str]:
    """Read a list of identifiers.

    Args:
        path: A FASTA file, a table with identifiers in its first column, or a single line of identifiers.

    Returns:
        The identifiers in file order.

    Raises:
        InputError: The file has no identifiers.
    """
    text = Text.read(path)
    if text.data.lstrip().startswith(b">"):
        return [name for name, _ in _FASTA_HEADER.findall(text.decode())]
    lines = [re.findall(r'[^\s,;"]+', line) for line in text.decode().split("\n") if not line.startswith("#")]
    lines = [words for words in lines if words]
    if not lines:
        raise text.make_error("it lists no identifiers. Provide one per line, or a FASTA file.")
    return list(map(unescape_formula, lines[0] if len(lines) == 1 else (words[0] for words in lines)))


def parse_fasta_classes(text: Text, allow_flat: bool) -> Rows:
    """Return the identifier and the class in each FASTA header."""
    rows = []
    for name, word in _FASTA_HEADER.findall(text.decode()):
        before, _, after = name.rpartition("/")  # as in the SCOP40 benchmark: d1dlwa_/a.1.1.1
        rows.append((before, after) if _SCCS.fullmatch(after) else (name, word))
    if not allow_flat and not any(_is_dotted(label) for _, label in rows):
        raise text.make_error(
            "its headers give no classes, as in '>d1dlwa_ a.1.1.1'. If their second word is a family, "
            "set `format` to labels."
        )
    return rows


def _parse_classification(text: Text, format: TruthFormat, allow_pairs: bool) -> Classification:
    scheme: str = format
    if text.data.lstrip().startswith(b">"):
        rows = parse_fasta_classes(text, allow_flat=format == "labels")
    else:
        table = Table.sniff(text)
        header = table.find_header(lambda line: _is_header(line, table))
        scheme = "pairs" if format == "auto" and header and _is_pair_header(header) else format
        rows = _parse_table_rows(table, header, scheme == "pairs") if table.rows else []
    if not any(label for _, label in rows):
        raise text.make_error("it classifies nothing. Provide an identifier and its class or label on each line.")
    scheme = _detect_scheme(text, rows, allow_pairs) if scheme == "auto" else scheme
    if scheme == "pairs":
        return Classification.from_pairs((name, other or name) for name, other in rows)
    names, labels = map(list, zip(*rows, strict=True))
    if scheme == "labels" and _is_mostly_unique(labels) and not _is_mostly_unique(names):
        rows = [(label, name) for name, label in rows]  # as MMseqs2 writes it: the representative, then the member
    return _build_classification(text, rows, scheme, allow_pairs)


def _build_classification(text: Text, rows: Rows, scheme: str, allow_pairs: bool) -> Classification:
    classes = defaultdict[str, set[str]](set)
    if scheme == "labels":
        unified = unify_spellings([label for _, label in rows], f"{text.label}: the classes")
        rows = [(name, label) for (name, _), label in zip(rows, unified, strict=True)]
    for name, cell in rows:
        labels = [part.strip() for part in re.split("[,;]", cell.lower())] if scheme in SCHEMES else [cell]
        classes[name] |= {label for label in labels if label.lower() not in _NO_CLASS}
    unique_classes = {
        name: next(iter(name_classes)) for name, name_classes in classes.items() if len(name_classes) == 1
    }
    if not unique_classes:
        remedy = "For related pairs, set `format` to pairs." if allow_pairs else "Provide one for each."
        raise text.make_error(f"no identifier has exactly one class. {remedy}")
    for name, label in unique_classes.items() if scheme in SCHEMES else ():
        if label.count(".") + 1 < SCHEMES[scheme][1]:
            raise text.make_error(f"the class of {name}, {label!r}, names no superfamily. Fix or remove that line.")
    notes: Notes = {}
    for reason, has_any in (("no class", False), ("several classes", True)):
        if names := sorted(name for name in classes.keys() - unique_classes.keys() if bool(classes[name]) == has_any):
            notes[f"skipped in the gold standard: {reason}"] = format_counted_list(names)
    return replace(Classification.from_classes(unique_classes, scheme), notes=notes)


def _parse_table_rows(table: Table, header: Line | None, are_pairs: bool) -> Rows:
    # In a space-delimited table, a label of several words spans several cells.
    has_multiword_labels = table.delimiter == PADDED and not (header or are_pairs)
    has_multiword_labels = has_multiword_labels and not any(
        _is_dotted(cell) or is_number(cell) for cell in table.rows[-1].cells[1:]
    )
    name_column, class_columns = (0, [1]) if are_pairs or has_multiword_labels else _detect_columns(table, header)

    def parse_cells(cells: Cells) -> Rows:
        columns = range(1, cells.widths.max(initial=2)) if has_multiword_labels else class_columns
        words = zip(*(cells.parse_text(column).to_pylist() for column in columns), strict=True)
        labels = [(" " if has_multiword_labels else ".").join(filter(None, label)) for label in words]
        rows = list(zip(cells.parse_names(name_column, "protein").to_pylist(), labels, strict=True))
        if not are_pairs:
            return rows
        # A third column can mark a pair as unrelated. Its proteins remain in the gold standard.
        unrelated_flags = [cell.strip().lower() in _NOT_A_PAIR for cell in cells.get_raw(2).to_pylist()]
        return [
            entry
            for row, is_unrelated in zip(rows, unrelated_flags, strict=True)
            for entry in ([(protein, "") for protein in row] if is_unrelated else [row])
        ]

    return [row for block in table.read(parse_cells, min_width=1, header=header) for row in block]


def _is_header(line: Line, table: Table) -> bool:
    if _is_pair_header(line):
        # If protein1 and protein2 are identifiers, other rows have the same prefix.
        stem = line.headings[0][:-1]
        return not any(row.headings[0].startswith(stem) for row in table.rows if row is not line)
    is_named = bool({*_NAME_HEADINGS, *_CLASS_HEADINGS} & set(line.headings))
    return (
        line.filled_count > 1 and is_named and not any(character.isdigit() for character in "".join(line.headings[:2]))
    )


def _is_pair_header(line: Line) -> bool:
    return bool(_PAIR_HEADINGS.fullmatch(" ".join(line.headings[:2])))


def _is_dotted(cell: str) -> bool:
    return bool(_SCCS.match(cell) or _NUMBERED.match(cell))


def _detect_columns(table: Table, header: Line | None) -> tuple[int, list[int]]:
    """Return the index of the identifier column, and the indices of the columns that form the class."""
    last = table.rows[-1].cells
    if len(last) == _CATH_LIST_WIDTH and all(map(is_number, last[1:])):
        return 0, [1, 2, 3, 4, 5]
    headings = table.align_header(header).headings if header else []
    dotted = [index for index, cell in enumerate(last) if _is_dotted(cell)]
    named = [headings.index(heading) for heading in _CLASS_HEADINGS if heading in headings]
    name_column = next(
        (index for index, heading in enumerate(headings) if heading in _NAME_HEADINGS), int(0 in dotted + named)
    )
    if class_columns := [index for index in dotted + named if index != name_column]:
        return name_column, class_columns[:1]
    if max(line.filled_count for line in table.rows) > 2:
        raise table.text.make_error(
            "it has more than two columns, and none is clearly the class. Provide two, or add a header that calls "
            "them protein and family (or protein_a and protein_b, for related pairs)."
        )
    return name_column, [int(name_column == 0)]


def _is_mostly_unique(names: list[str]) -> bool:
    """Test whether over 90% of `names` are distinct, which allows for a few proteins with two classes."""
    return len(set(names)) > 0.9 * len(names)


def _detect_scheme(text: Text, rows: Rows, allow_pairs: bool) -> str:
    names, labels = [name for name, _ in rows], [label for _, label in rows if label not in MISSING]

    def matches_majority(pattern: re.Pattern[str], texts: list[str]) -> bool:
        return 2 * sum(bool(pattern.match(value)) for value in texts) > len(texts)

    if matches_majority(_SCCS, labels):
        return "scop"
    if matches_majority(_NUMBERED, labels):
        if matches_majority(_ECOD_DOMAIN, names):
            return "ecod"
        if all(_CATH_ARCHITECTURE.match(label) for label in labels):
            return "cath"
        raise text.make_error(
            f"a class like {labels[0]} could be CATH's, ECOD's or a flat label, and their levels differ. "
            "Set `format` to one of them."
        )
    if not allow_pairs:
        return "labels"
    # A cluster's representative is its own label. Otherwise labels are not proteins, and they repeat.
    if any(name == label for name, label in rows) and _is_mostly_unique(names) != _is_mostly_unique(labels):
        return "labels"
    are_labels_names = len(set(labels) & set(names)) >= len(set(labels)) / 4
    if len(set(labels)) == len(labels) or (are_labels_names and not _is_mostly_unique(names)):
        return "pairs"
    if _is_mostly_unique(names) and not are_labels_names:
        return "labels"
    raise text.make_error(
        "its second column could be related proteins or the labels of groups. Set `format` to pairs or labels."
    )
