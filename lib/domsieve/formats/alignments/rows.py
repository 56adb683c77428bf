"""The result type of all alignment parsers, and the parsers of aligned FASTA, A2M and A3M.

A parser's `InputError` names the cause; the reader adds the file name.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import Self

import numpy as np

from domsieve.core.alignment import Insertions
from domsieve.errors import InputError

IGNORED_CHARACTERS = b" \t\n\x0b\x0c0123456789"
"""Whitespace and position numbers, which can occur among the residues."""

_LOWER_CASE = string.ascii_lowercase.encode()
_RECORD = re.compile(rb"\n[ \t]*>")
# PIR looks like FASTA, but has a line of description above the residues, and a star after them.
_PIR_RECORD = re.compile(rb"(?:[PF]1|[DR][LC]|N[13]|XX);(.*\n).*\n([^*]+)\*")
_COMMENT = re.compile(rb"\n[;#][^\n]*")
# HH-suite stores secondary structure and accessibility among the sequences.
_ANNOTATION_NAMES = {b"ss_pred", b"ss_conf", b"ss_dssp", b"sa_dssp", b"aa_dssp", b"aa_pred"}


@dataclass(frozen=True, eq=False)
class ParsedAlignment:
    """The identifiers and aligned rows of one alignment, before encoding."""

    identifiers: list[str]
    rows: list[bytes]
    insertions: Insertions | None = None
    remarks: tuple[str, ...] = ()
    """Items for the summary, under which this alignment is listed."""
    origins: tuple[tuple[str, str], ...] = ()
    genes: dict[str, str] = field(default_factory=dict)
    products: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_blocks(cls, lines: Iterable[bytes]) -> Self:
        """Parse interleaved blocks, separated by empty lines, in which each line is a name and a segment of its row."""
        segments: dict[tuple[bytes, int], list[bytes]] = defaultdict(list)
        for _, group in groupby((line.split(None, 1) for line in lines), key=bool):
            names, texts = [], []
            for words in filter(None, group):
                names.append(words[0])
                texts.append(b"".join(words[1:]))
            for key, text in zip(_make_row_keys(names), texts, strict=True):
                segments[key].append(text)
        rows = [b"".join(parts).translate(None, IGNORED_CHARACTERS) for parts in segments.values()]
        return cls([name.decode() for name, _ in segments], rows)

    def has_match_dots(self) -> bool:
        """Test whether dots mean identity to the first row, as in MEGA and BioEdit: no row repeats its residues."""
        if not self.rows or b"." in self.rows[0]:
            return False
        first = np.frombuffer(self.rows[0], np.uint8)
        for row in self.rows[1:]:
            if len(row) != len(first) or ((np.frombuffer(row, np.uint8) == first) & (first >= ord("A"))).any():
                return False
        return any(b"." in row for row in self.rows)

    def expand_match_dots(self) -> Self:
        remarks = (*self.remarks, "dots read as the first sequence's residues")
        return replace(self, rows=expand_match_character(self.rows, b"."), remarks=remarks)


def expand_match_character(rows: list[bytes], mark: bytes) -> list[bytes]:
    """Replace `mark` by the first row's character in the same column. All rows must have the same length.

    >>> expand_match_character([b"MKV", b".R."], b".")
    [b'MKV', b'MRV']
    """
    letters = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    return [row.tobytes() for row in np.where(letters == ord(mark), letters[0], letters)]


def parse_fasta(data: bytes) -> ParsedAlignment:
    """Parse aligned FASTA, in which every character is a column."""
    preamble, *records = _RECORD.split(b"\n" + data.lstrip())
    if any(line.isalpha() and line.isupper() for line in preamble.replace(b"-", b"").split(b"\n")):
        raise InputError("there are residues above the first header. Add a header line that starts with '>'.")
    if all(map(_PIR_RECORD.match, records)):
        records = [match[1] + match[2] for match in map(_PIR_RECORD.match, records) if match]
    has_comments = b";" in data or b"#" in data
    identifiers, rows = [], []
    for record in records:
        header, _, body = (_COMMENT.sub(b"", record) if has_comments else record).partition(b"\n")
        name = (header.split(None, 1) or [b"(no name)"])[0]
        if name not in _ANNOTATION_NAMES:
            identifiers.append(name.decode())
            rows.append(body.translate(None, IGNORED_CHARACTERS))
    return ParsedAlignment(identifiers, rows)


def parse_a3m(data: bytes) -> ParsedAlignment:
    """Parse A2M or A3M, in which lower case marks insertions and dots pad them."""
    return _extract_insertions(parse_fasta(data))


def parse_fasta_or_a3m(data: bytes) -> ParsedAlignment:
    """Parse as A3M if the row lengths differ, as A2M if dots pad the insertions, and otherwise as FASTA."""
    parsed = parse_fasta(data)
    if len(set(map(len, parsed.rows))) > 1:
        lengths = {len(row.translate(None, _LOWER_CASE + b".")) for row in parsed.rows}
        return _extract_insertions(parsed) if len(lengths) == 1 and 0 not in lengths else parsed
    if any(row != row.upper() and row != row.lower() for row in parsed.rows):
        if _has_insert_columns(parsed.rows):
            return _extract_insertions(parsed)
        remark = "lower case read as residues (the format a2m leaves insertions out)"
        return ParsedAlignment(parsed.identifiers, parsed.rows, remarks=(remark,))
    return parsed


def _make_row_keys(names: list[bytes]) -> list[tuple[bytes, int]]:
    """Number the duplicate names in a block, which are distinct rows whose names were truncated.

    If the whole list of names repeats, they are instead consecutive blocks without an empty line between them.

    >>> _make_row_keys([b"a", b"a"]), _make_row_keys([b"a", b"b"] * 2)
    ([(b'a', 0), (b'a', 1)], [(b'a', 0), (b'b', 0), (b'a', 0), (b'b', 0)])
    """
    distinct = list(dict.fromkeys(names))
    if len(distinct) > 1 and names == distinct * (len(names) // len(distinct)):
        return [(name, 0) for name in names]
    counters = defaultdict[bytes, Iterator[int]](count)
    return [(name, next(counters[name])) for name in names]


def _has_insert_columns(rows: list[bytes]) -> bool:
    """Test whether dots and lower case occupy separate columns, with a dot in each such internal column.

    BAliBASE writes its unreliable columns in the same way, but some of those have no dot.
    """
    letters = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    is_dot = letters == ord(".")
    is_inserted = is_dot | ((letters >= ord("a")) & (letters <= ord("z")))
    matches = np.flatnonzero(~is_inserted[0])
    if not (is_dot.any() and len(matches) and (is_inserted == is_inserted[0]).all()):
        return False
    is_full = is_inserted[0] & ~is_dot.any(axis=0)
    return not is_full[matches[0] : matches[-1]].any()


def _extract_insertions(parsed: ParsedAlignment) -> ParsedAlignment:
    rows = [row.translate(None, _LOWER_CASE + b".") for row in parsed.rows]
    letters = np.frombuffer(b"".join(parsed.rows).replace(b".", b""), np.uint8)
    inserted = np.flatnonzero((letters >= ord("a")) & (letters <= ord("z")))
    row_indices = np.cumsum([len(row) - row.count(b".") for row in parsed.rows]).searchsorted(inserted, side="right")
    columns = inserted - np.arange(len(inserted)) - np.cumsum([0, *map(len, rows)])[row_indices]
    insertions = Insertions(row_indices, columns, letters[inserted] - np.uint8(ord("a") - ord("A")))
    return ParsedAlignment(
        parsed.identifiers, rows, insertions, ("lower case read as insertions, which are not columns",)
    )
