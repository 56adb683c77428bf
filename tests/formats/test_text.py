import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import pyarrow as pa
import pytest

from domsieve import InputError, read_assignments, read_hits
from domsieve.formats import text
from domsieve.formats.hmm import ProfileLibrary
from domsieve.formats.inputs import iter_text_chunks, name_inputs
from domsieve.formats.text import Text

CODECS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def make_workbook(**sheets):
    """Write a minimal .xlsx file by ECMA-376, from the rows of each sheet."""

    def format_cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    entries = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    links = "".join(
        f'<Relationship Id="{name}" Type="{namespace}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="a" Type="{namespace}/officeDocument" Target="xl/workbook.xml"/>'
            "</Relationships>",
        )
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{namespace}"><sheets>{entries}</sheets></workbook>')
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
            archive.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return buffer.getvalue()


@pytest.mark.parametrize(
    "read", [Text.read, ProfileLibrary.read, lambda path: list(iter_text_chunks(*name_inputs(path)))]
)
@pytest.mark.parametrize("pattern", [b"A", b"a\tb\t1e-9\n"])
def test_open_decompressed_enforces_inflation_limit(write_file, monkeypatch, read, pattern):
    monkeypatch.setattr(text, "_MIN_CHECKED_BYTES", 10**7)
    monkeypatch.setattr(text, "_MAX_INFLATION_RATIO", 10)  # The codec's read-ahead lowers the ratio of a short prefix.
    path = write_file(gzip.compress(pattern * (10**6 // len(pattern))) * 400)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"inflates [\d,]+-fold, to about [\d.]+ GB"):
        read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


def test_text_read_limits_decompressed_size(write_file, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="the limit for one file"):
        Text.read(write_file(gzip.compress(b"A" * 200)))


def test_text_read_removes_inner_byte_order_marks(write_file):
    assert Text.read(write_file(">a\nMK\n".encode("utf-8-sig") * 2)).data == b">a\nMK\n" * 2


def test_text_read_removes_mmseqs2_terminators(write_file):
    assert Text.read(write_file(b">a\nMK\n\0>b\nMK\n\0")).data == b">a\nMK\n>b\nMK\n"


@pytest.mark.parametrize("codec", CODECS)
def test_text_read_decompresses_by_content(write_file, codec):
    data = b">a\nMKV\n" * 50
    assert Text.read(write_file(CODECS[codec](data), "misnamed.bz2")).data == data
    assert Text.read(write_file(data, "plain.gz")).data == data
    with pytest.raises(InputError, match="corrupt or truncated"):
        Text.read(write_file(CODECS[codec](data)[:-6]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["M\u00fcller", "\u00e9", "\u00c5ngstr\u00f6m", "a\u2013b", "\u00f1", "5\u00b5"])
def test_text_read_decodes_accents(write_file, encoding, name):
    for content in (f">{name}\nMKVLWAAGHIKL\n", f"({name}:0.1,b:0.2);\n", "a\tb\t1e-9\n" * 5000 + f"{name}\tb\t1\n"):
        assert Text.read(write_file(content.replace("\n", "\r\n").encode(encoding))).decode() == content


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_read_hits_decodes_late_accent(write_file, monkeypatch, encoding):
    monkeypatch.setattr(text, "CHUNK_BYTES", 101)
    content = "a\tb\t1e-9\r\n" * 50 + "\u00e9\tb\t1e-9\r\n"
    assert read_hits(write_file(content.encode(encoding))).names.to_pylist() == ["a", "b", "\u00e9"]


def test_iter_text_chunks_limits_line_length(write_file, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 10)
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 100)
    with pytest.raises(InputError, match="a line of over"):
        list(iter_text_chunks(*name_inputs(write_file("a" * 200))))


def test_text_read_converts_workbook(write_file):
    rows = [["genome", "family", "evalue"], ["001", 7, 1.5e-120]]
    frame = read_assignments(write_file(make_workbook(empty=[], hits=rows))).to_frame()
    assert frame[rows[0]].to_numpy().tolist() == [["001", "7", 1.5e-120]]
    with pytest.raises(InputError, match="several sheets, first, second"):
        Text.read(write_file(make_workbook(first=rows, second=rows)))
    with pytest.raises(InputError, match="corrupt workbook"):
        Text.read(write_file(make_workbook(hits=rows)[:-30]))


def test_text_read_rejects_mixed_encodings(write_file):
    line = "B\u00f6\tx\n"
    with pytest.raises(InputError, match="mixes the encodings"):
        Text.read(write_file(line.encode() + line.encode("cp1252")))
