"""Read known motifs: a table of column ranges or patterns, a list of patterns, or PROSITE's prosite.dat."""

import re

from domsieve.core.motifs import KnownMotif, Pattern
from domsieve.errors import InputError
from domsieve.formats.cells import Cells, is_number
from domsieve.formats.table import Line, Table
from domsieve.formats.text import PathLike, Text

_ROLES = {
    "alignment": ("family", "familyid", "cluster", "alignmentname", "alignmentid", "msa", "file", "filename"),
    "start": ("from", "begin", "first", "startcolumn"),
    "end": ("to", "stop", "last", "endcolumn"),
    "pattern": ("prosite", "prositepattern", "signature"),
}
_MOTIF_LABELS = ("motif", "site", "feature")
_NO_PATTERN = ("", "NA", "-")
_PATTERN_LINES = re.compile(r"(?:^PA   .*\n?)+", re.MULTILINE)
_LONE_PATTERN = re.compile(r"<?(?:(?:[A-Za-z]|\[[<A-Z>]+\]|\{[A-Z]+\})(?:\([\d,]+\))?(?:-|>?\.?$)){2,}")


def read_motifs(path: PathLike) -> list[KnownMotif]:
    """Read known motifs for `score_accuracy`.

    Args:
        path: A table of ``alignment start end`` (1-based inclusive columns; a ``pattern`` column may follow) or of
            ``alignment pattern``. Patterns alone, one per line or as prosite.dat, apply to every alignment.

    Returns:
        The motifs in file order.

    Raises:
        InputError: The format is not recognised, a pattern is malformed, or a motif ends before it starts.
    """
    text = Text.read(path)
    content = text.decode()
    lines = [line.rstrip().strip(' "') for line in content.split("\n") if line.strip() and not line.startswith("#")]
    if _PATTERN_LINES.search(content):
        patterns = _extract_prosite_patterns(content)
    elif lines and _LONE_PATTERN.fullmatch(lines[-1]):
        patterns = lines[1:] if lines[0].casefold() in ("pattern", *_ROLES["pattern"]) else lines
    else:
        return _parse_motif_table(Table.sniff(text))
    try:
        return [KnownMotif(None, pattern=Pattern.parse(pattern)) for pattern in patterns]
    except InputError as error:
        raise text.make_error(str(error)) from None


def _extract_prosite_patterns(content: str) -> list[str]:
    """Extract the patterns of prosite.dat, skipping unspecific ones (SKIP-FLAG) unless there are no others."""
    entries = [entry for entry in content.split("\n//") if _PATTERN_LINES.search(entry)]
    specific = [entry for entry in entries if "/SKIP-FLAG=TRUE" not in entry]
    blocks = _PATTERN_LINES.findall("\n//".join(specific or entries))
    return ["".join(line[5:].strip() for line in block.splitlines()) for block in blocks]


def _is_header(line: Line) -> bool:
    named = line.find_roles(_ROLES)
    return "pattern" in named or {"start", "end"} <= named


def _has_unknown_first_column(header: Line, column_by_role: dict[str, int]) -> bool:
    return 0 not in column_by_role.values() and header.headings[0] not in ("", *_MOTIF_LABELS)


def _detect_columns(table: Table) -> tuple[Line | None, dict[str, int]]:
    header, column_by_role = table.find_columns(_is_header, _ROLES)
    if header:
        # It could name alignments, or proteins with residue positions; ignoring it would be wrong in both cases.
        if (
            "start" in column_by_role
            and "alignment" not in column_by_role
            and _has_unknown_first_column(header, column_by_role)
        ):
            raise table.text.make_error(
                f"it is not clear what the column {header.cells[0]!r} names. Call it 'alignment' or remove it; "
                "start and end must be columns of the alignment, not positions in a sequence.",
                table.text.get_line_number(header.start),
            )
        return header, column_by_role
    cells = [cell for cell in table.rows[-1].cells if cell] if table.rows else []
    if len(cells) >= 3 and is_number(cells[1]) and is_number(cells[2]):
        has_patterns = any(len(row.cells) > 3 and _LONE_PATTERN.fullmatch(row.cells[3]) for row in table.rows)
        return None, {"alignment": 0, "start": 1, "end": 2} | ({"pattern": 3} if has_patterns else {})
    if len(cells) == 2 and "-" in cells[1]:
        return None, {"alignment": 0, "pattern": 1}
    raise table.text.make_error(
        "these are not known motifs. Provide a table with the header 'alignment, start, end' or 'alignment, pattern', "
        "or PROSITE patterns, one per line."
    )


def _parse_motif_table(table: Table) -> list[KnownMotif]:
    header, column_by_role = _detect_columns(table)

    def parse_cells(cells: Cells) -> list[KnownMotif]:
        absent = [None] * len(cells)
        names = (
            cells.parse_names(column_by_role["alignment"], "motif's alignment").to_pylist()
            if "alignment" in column_by_role
            else absent
        )
        starts, ends = (
            cells.parse_integers(column_by_role[role], "a column number").to_pylist()
            if role in column_by_role
            else absent
            for role in ("start", "end")
        )
        patterns = cells.parse_text(column_by_role["pattern"]).to_pylist() if "pattern" in column_by_role else absent
        motifs = []
        for row, values in enumerate(zip(names, starts, ends, patterns, strict=True)):
            try:
                motifs.append(_make_motif(*values))
            except InputError as error:
                raise cells.make_error(row, str(error)) from None
        return motifs

    blocks = table.read(parse_cells, min_width=1, max_width=len(header.cells) if header else None, header=header)
    if motifs := [motif for block in blocks for motif in block]:
        return motifs
    raise table.text.make_error("there are no motifs in it. Add a row for each.")


def _make_motif(alignment: str | None, start: int | None, end: int | None, pattern: str | None) -> KnownMotif:
    pattern = None if pattern in _NO_PATTERN else pattern
    has_valid_range = start is not None and end is not None and 1 <= start <= end
    if not (has_valid_range or (pattern and start is None and end is None)):
        raise InputError("a motif needs a pattern, or a start of at least 1 and an end that is not before it.")
    return KnownMotif(alignment, start, end, Pattern.parse(pattern) if pattern else None)
