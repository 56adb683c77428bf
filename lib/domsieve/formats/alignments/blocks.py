"""Parsers of the interleaved alignment formats: Clustal, GCG MSF, NEXUS and PHYLIP."""

import re
from collections import defaultdict
from collections.abc import Callable

from domsieve.errors import InputError
from domsieve.formats.alignments.rows import IGNORED_CHARACTERS, ParsedAlignment, expand_match_character

CLUSTAL_HEADER = re.compile(
    rb"^(CLUSTAL\b|[^>#\n]{0,60} (multiple sequence alignment|alignment in ClustalW format))"
    rb"(?!.*+\s*(>|#|CLUSTAL\b))",  # above another format's start, such a line is only a title
    re.MULTILINE | re.IGNORECASE,
)

MSF_HEADER = re.compile(rb"^[^>\n]*\bMSF: *\d+", re.MULTILINE)

_MSF_ENTRY = re.compile(rb"Name: *(\S+).*?Len: *(\d{1,18})")

NEXUS_HEADER = re.compile(rb"^[ \t]*#NEXUS", re.MULTILINE | re.IGNORECASE)
NEXUS_BLOCK = re.compile(rb"^[ \t]*begin\s+(data|characters)\s*;", re.MULTILINE | re.IGNORECASE)

_QUOTED = rb"'(?:[^'\n]|'')*'"
_QUOTED_OR_COMMENT = re.compile(rb"(%b)|\[(?:[^][]|\[[^][]*\])*\]" % _QUOTED)
_NEXUS_MATRIX = re.compile(rb"(?:^|;)\s*matrix\b((?:%b|[^;'])*+);" % _QUOTED, re.IGNORECASE)
_NEXUS_ROW = re.compile(rb"\s*(%b|\S+)(.*)" % _QUOTED)
_NEXUS_SETTING = re.compile(rb"(\w+)(?:\s*=\s*[\"']?([^\s;\"']+))?")
_COUNT = re.compile(rb"\d{1,18}")
_AMBIGUOUS_STATE = re.compile(rb"\{[^}]*\}|\([^)]*\)")

PHYLIP_HEADER = re.compile(rb"^[ \t]*(\d{1,18})[ \t]+(\d{1,18})([ \t]+[ISis])?[ \t]*$", re.MULTILINE)

type _NameSplitter = Callable[[bytes], tuple[bytes, bytes]]
type _Records = list[tuple[bytes, bytes]]

_STRICT_NAME_LENGTH = 10
_NUMBERED_NAME = re.compile(rb"\S+ +\d")


def parse_clustal(data: bytes) -> ParsedAlignment:
    """Parse Clustal's layout, which MUSCLE, MAFFT and T-Coffee also write under their own headers."""
    lines = data.lstrip().split(b"\n")
    body = lines[1:] if CLUSTAL_HEADER.match(lines[0]) else lines
    # The line of conservation marks ends a block, as an empty one does.
    return ParsedAlignment.from_blocks(line if line.strip(b" \t*:.") else b"" for line in body)


def parse_msf(data: bytes) -> ParsedAlignment:
    """Parse GCG's MSF, validating each row's length against the header."""
    head, *rest = re.split(rb"\n[ \t]*//", data, maxsplit=1)
    entries = _MSF_ENTRY.findall(head)
    if not rest or not entries:
        raise InputError("an MSF file lists its sequences' names and then has a line '//'. This one does not.")
    declared_lengths = {name.decode(): int(length) for name, length in entries}
    # Skip ruler lines, which hold only numbers. A sequence's name can be a number too.
    blocks = ParsedAlignment.from_blocks(
        line for line in rest[0].split(b"\n") if not line.strip() or line.strip(IGNORED_CHARACTERS)
    )
    records = [
        (name, row)
        for name, row in zip(blocks.identifiers, blocks.rows, strict=True)
        if row and name in declared_lengths
    ]
    lengths = {name: len(row) for name, row in records}
    for name, length in declared_lengths.items():
        if lengths.get(name, 0) < length:
            raise InputError(
                f"{name} has {lengths.get(name, 0):,} of the {length:,} columns that the header declares. "
                "The file may be truncated; copy it again."
            )
    # Only MSF permits short rows, because its header declares each row's length.
    width = max(lengths.values())
    remarks = ("rows that the MSF header declares shorter end in gaps",) if min(lengths.values()) < width else ()
    return ParsedAlignment(
        [name for name, _ in records],
        [row.replace(b".", b"-").ljust(width, b"-") for _, row in records],
        remarks=remarks,
    )


def parse_nexus(data: bytes) -> ParsedAlignment:
    """Parse the character matrix of a NEXUS file."""
    data = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or b"", data)
    matrix = _NEXUS_MATRIX.search(data)
    if matrix is None:
        raise InputError("it has no complete matrix of characters. It may hold only trees, or be truncated.")
    settings = {key.lower(): value for key, value in _NEXUS_SETTING.findall(data[: matrix.start()])}
    enabled_settings = {key for key, value in settings.items() if value.lower() != b"no"}
    if not _COUNT.fullmatch(settings.get(b"nchar", b"")) or enabled_settings & {b"transpose", b"nolabels"}:
        raise InputError("its matrix has no NCHAR or no names, or is transposed. Save it as FASTA.")
    width, is_interleaved = int(settings[b"nchar"]), b"interleave" in enabled_settings

    rows_by_name: dict[str, bytearray] = defaultdict(bytearray)
    row = None
    for line in filter(bytes.strip, matrix[1].split(b"\n")):
        if (is_interleaved or row is None or len(row) >= width) and (parts := _NEXUS_ROW.match(line)):
            row, line = rows_by_name[_unquote_name(parts[1])], parts[2]
        if row is not None:
            row.extend(_AMBIGUOUS_STATE.sub(b"?", line).translate(None, b" \t"))
    for name, row in rows_by_name.items():
        if len(row) != width:
            raise InputError(f"{name} has {len(row):,} columns, but NCHAR is {width:,}. Fix the matrix.")

    if _COUNT.fullmatch(declared := settings.get(b"ntax", b"")) and len(rows_by_name) != int(declared):
        raise InputError(
            f"its matrix has {len(rows_by_name):,} distinct names, but NTAX is {int(declared):,}. Fix the matrix."
        )

    gap, missing = settings.get(b"gap") or b"-", settings.get(b"missing") or b"?"
    rows = [bytes(row) for row in rows_by_name.values()]
    if rows and (mark := settings.get(b"matchchar")):
        rows = expand_match_character(rows, mark[:1])
    translation = bytes.maketrans(missing[:1] + gap[:1], b"?-")
    return ParsedAlignment(list(rows_by_name), [row.translate(translation) for row in rows])


def parse_phylip(data: bytes) -> ParsedAlignment:
    """Parse PHYLIP, trying strict and relaxed names in both layouts until the size matches the header."""
    header = PHYLIP_HEADER.search(data)
    if header is None:
        raise InputError("PHYLIP begins with the numbers of sequences and columns. Check the stated format.")
    depth, width = int(header[1]), int(header[2])
    lines = [line for line in data[header.end() :].split(b"\n") if line.strip()]
    # "Strain 12" would also fit as the name "Strain" and a position number.
    is_numbered = any(_NUMBERED_NAME.match(line, 0, _STRICT_NAME_LENGTH) for line in lines)
    for split_name in (
        (_split_strict_name, _split_relaxed_name) if is_numbered else (_split_relaxed_name, _split_strict_name)
    ):
        layouts = _parse_interleaved(lines, depth, split_name), _parse_sequential(lines, width, split_name)
        candidates = [
            records for records in layouts if len(records) == depth and {len(r) for _, r in records} == {width}
        ]
        if len(candidates) == 2 and candidates[0] != candidates[1]:
            # Ten-letter names resemble groups of ten residues, so only the indentation distinguishes the layouts.
            if lines[0][:1].isspace() or not any(line[:1].isspace() for line in lines):
                raise InputError("it reads as both interleaved and sequential PHYLIP. Save it as FASTA.")
            candidates = candidates[1:] if lines[1][:1].isspace() else candidates
        if candidates:
            names, rows = [name.decode() for name, _ in candidates[0]], [row for _, row in candidates[0]]
            # A dot repeats the first sequence, unless that has dots too: then they are gaps.
            has_matches = b"." not in rows[0] and any(b"." in row for row in rows)
            return ParsedAlignment(names, rows).expand_match_dots() if has_matches else ParsedAlignment(names, rows)
    raise InputError(
        f"it does not hold the {depth:,} sequences of {width:,} columns that its first line declares. "
        "The file may be truncated, or the sequences not aligned."
    )


def _unquote_name(name: bytes) -> str:
    return (name[1:-1].replace(b"''", b"'") if name.startswith(b"'") else name).decode()


def _split_relaxed_name(line: bytes) -> tuple[bytes, bytes]:
    name, *rest = line.split(None, 1)
    return name, b"".join(rest)


def _split_strict_name(line: bytes) -> tuple[bytes, bytes]:
    name = line.decode()[:_STRICT_NAME_LENGTH].encode()
    return name.strip(), line[len(name) :]


def _parse_interleaved(lines: list[bytes], depth: int, split_name: _NameSplitter) -> _Records:
    return [
        (name, b"".join([first, *lines[row + depth :: depth]]).translate(None, IGNORED_CHARACTERS))
        for row, (name, first) in enumerate(map(split_name, lines[:depth]))
    ]


def _parse_sequential(lines: list[bytes], width: int, split_name: _NameSplitter) -> _Records:
    records: list[tuple[bytes, bytearray]] = []
    for line in lines:
        if not records or len(records[-1][1]) >= width:
            name, line = split_name(line)
            records.append((name, bytearray()))
        records[-1][1].extend(line.translate(None, IGNORED_CHARACTERS))
    return [(name, bytes(row)) for name, row in records]
