"""Decompression and decoding of input files, and conversion of workbooks to text."""

import csv
import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

from domsieve.defaults import MAX_FILE_BYTES
from domsieve.errors import InputError, format_list

type PathLike = str | os.PathLike[str]

BINARY_REMEDY = "Provide text in UTF-8, UTF-16 or Windows-1252, or a workbook; unpack an archive first."
CHUNK_BYTES = 4 * 2**20
MAX_LINE_BYTES = 64 * 10**6
"""The limit for a line of a table."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ZIP_MAGIC = b"PK\3\4"
_WORKBOOK_MAGIC = (_ZIP_MAGIC, b"\xd0\xcf\x11\xe0")
_UTF16_MAGIC = (b"\xff\xfe", b"\xfe\xff")

# Tables and sequences compress about tenfold, and one repeated line over 250-fold.
_MAX_INFLATION_RATIO = 250
_MIN_CHECKED_BYTES = 250 * 10**6


@dataclass(frozen=True, eq=False)
class Text:
    """Valid UTF-8 with newlines as line ends, kept as bytes because Arrow parses bytes."""

    label: str
    """The file's name in messages."""
    data: bytes
    lines_before: int = 0
    """The number of preceding lines, if this is one chunk of a file."""

    @classmethod
    def read(cls, path: PathLike, label: str | None = None) -> Self:
        """Read a whole file, which may be compressed. A workbook becomes tab-separated text."""
        label = label or str(path)
        with open_decompressed(path, label) as stream:
            _validate_size(label, Path(path).stat().st_size)
            return cls.from_stream(label, stream)

    @classmethod
    def from_stream(cls, label: str, stream: io.BufferedReader) -> Self:
        buffer = io.BytesIO()
        while chunk := stream.read(CHUNK_BYTES):
            buffer.write(chunk)
            _validate_size(label, buffer.tell())
        data = buffer.getvalue()
        return cls.from_bytes(label, _convert_workbook(label, data) if data.startswith(_WORKBOOK_MAGIC) else data)

    @classmethod
    def from_bytes(cls, label: str, data: bytes) -> Self:
        is_ready = data.isascii() and b"\r" not in data and b"\0" not in data
        return cls(label, data if is_ready else _decode_bytes(label, data).encode())

    def decode(self) -> str:
        return self.data.decode()

    def get_line_number(self, offset: int) -> int:
        return self.lines_before + self.data.count(b"\n", 0, offset) + 1

    def make_error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.label}{f', line {line}' if line else ''}: {problem}")


class _LimitedStream(io.RawIOBase):
    """The decompressed `stream` of `file`. Reading raises `InputError` for corrupt data or excessive inflation."""

    def __init__(self, stream: Any, file: BinaryIO, label: str) -> None:
        self._stream, self._file, self._label = stream, file, label
        self._inflated_size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            byte_count: int = self._stream.readinto(buffer)
        except MemoryError:
            raise
        except Exception as error:  # The codecs' errors have no common base class.
            problem = "the compressed data is corrupt or truncated"
            raise InputError(f"{self._label}: {problem}. Copy the file again.") from error
        self._inflated_size += byte_count
        if self._inflated_size > _MIN_CHECKED_BYTES and self._file.seekable():
            ratio = self._inflated_size / self._file.tell()
            _validate_inflation(self._label, ratio, os.fstat(self._file.fileno()).st_size)
        return byte_count


@contextmanager
def translate_read_errors(label: str) -> Iterator[None]:
    """Convert I/O errors to `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{label}: {error.strerror}. Check the file's name and permissions.") from None


@contextmanager
def open_decompressed(path: PathLike, label: str) -> Iterator[io.BufferedReader]:
    """Open a file for binary reading, and decompress gzip, bzip2, xz or Zstandard data.

    Raises:
        InputError: The file cannot be read, or its compressed data is corrupt or exceeds the inflation limit.
    """
    from xopen import xopen

    with translate_read_errors(label), Path(path).open("rb") as file:
        # Without an extension, xopen detects the format from the content.
        cast(io.FileIO, file.raw).name = ""
        with xopen(file, "rb", threads=0) as stream:
            yield file if stream is file else io.BufferedReader(_LimitedStream(stream, file, label))


def iter_line_chunks(path: PathLike, label: str) -> Iterator[Text]:
    """Yield a file's text in chunks of whole lines. A workbook or a UTF-16 file is one chunk."""
    with open_decompressed(path, label) as stream:
        if stream.peek().startswith(_WORKBOOK_MAGIC + _UTF16_MAGIC):
            yield Text.from_stream(label, stream)
            return
        while chunk := stream.read(CHUNK_BYTES):
            rest = stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise InputError(f"{label}: it has a line of over {MAX_LINE_BYTES / 1e6:.0f} MB. Check its line ends.")
            yield Text.from_bytes(label, chunk + rest)


def _decode_bytes(label: str, data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Sequences and numbers are no language, so the library's own ranking would misread some valid UTF-8.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    content = "\0" if match is None else data.decode(match.encoding, errors="replace")
    # Concatenated files have a byte-order mark each, and MMseqs2 ends each record with a NUL.
    content = io.StringIO(content, newline=None).read().replace("\N{BYTE ORDER MARK}", "").replace("\n\0", "\n")
    if "\0" in content:
        raise InputError(f"{label}: this is a binary file. {BINARY_REMEDY}")
    if match is not None and match.encoding == "cp1252" and not data.decode(errors="ignore").isascii():
        raise InputError(f"{label}: it mixes the encodings UTF-8 and Windows-1252. Save all of it as UTF-8.")
    return content


def _convert_workbook(label: str, data: bytes) -> bytes:
    """Convert the only non-empty sheet of a workbook to tab-separated UTF-8."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(_ZIP_MAGIC):
            inflated_size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if inflated_size > _MIN_CHECKED_BYTES:
                _validate_inflation(label, inflated_size / len(data), len(data))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in map(workbook.get_sheet_by_name, workbook.sheet_names) if sheet.height]
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise InputError(f"{label}: this is an archive or a corrupt workbook. {BINARY_REMEDY}") from None
    if len(sheets) > 1:
        names = format_list(sheet.name for sheet in sheets)
        raise InputError(f"{label}: the workbook has several sheets, {names}. Save the right one as its own file.")
    output = io.StringIO()
    csv.writer(output, delimiter="\t", lineterminator="\n").writerows(
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row]
        for sheet in sheets
        for row in sheet.to_python(skip_empty_area=False)
    )
    return output.getvalue().encode()


def _validate_inflation(label: str, ratio: float, compressed_size: int) -> None:
    if ratio > _MAX_INFLATION_RATIO:
        raise InputError(
            f"{label}: its compressed data inflates {int(ratio):,}-fold, to about {ratio * compressed_size / 1e9:,.1f} "
            f"GB; the limit is {_MAX_INFLATION_RATIO}-fold. If it is the right file, provide it uncompressed."
        )


def _validate_size(label: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{label}: reading it would need over {2 * size / 1e9:.0f} GB of memory; the limit for "
            f"one file is {MAX_FILE_BYTES / 1e9:.0f} GB. Split it, or drop hits that you do not need."
        )
