"""The table reader, through the plain table of assignments."""

import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from domsieve import InputError, read_assignments
from domsieve.formats import table

CLEAN = (
    "genome\tprotein\tfamily\tevalue\tscore\nNA\t001\tPF1\t1.2e-05\t20.5\n#7\t1e5\t=A1\t0\t900\nb\tp\tPF1\t1e-120\t4\n"
)
ROWS = [["NA", "001", "PF1", 1.2e-05, 20.5], ["#7", "1e5", "=A1", 0.0, 900.0], ["b", "p", "PF1", 1e-120, 4.0]]


def read_rows(path):
    return read_assignments(path).to_frame().iloc[:, :5].to_numpy().tolist()


def map_lines(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


VARIANTS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Unicode text": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "many comments": "# no hits\n" * 2000 + CLEAN,
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "commas": CLEAN.replace("\t", ","),
    "spaces": CLEAN.replace("\t", "   "),
    "padded cells": CLEAN.replace("\t", " \t "),
    "continental": CLEAN.replace("\t", ";").replace("1.2e-05", "1,2E-05").replace("20.5", "20,5"),
    "quoted": map_lines(lambda line: ",".join(f'"{cell}"' for cell in line.split("\t"))),
    "other headings": CLEAN.replace("genome\tprotein", " Species\tProtein ID").replace("evalue", "E-Value "),
    "commented header": "# from my search\n#" + CLEAN,
    "title and empty rows": "My hits, 2026\t\t\t\t\n\t\t\t\t\n" + CLEAN.replace("\n", "\n\n\t\t\t\t\n"),
    "empty last columns": CLEAN.replace("\n", "\t\t\n"),
    "header repeated": CLEAN.replace("b\tp", CLEAN.splitlines()[0] + "\nb\tp"),
    "old BLAST exponent": CLEAN.replace("1e-120", "e-120"),
    "notes with line ends": map_lines(lambda line: line.replace("\t", ",") + ',"a, b"').replace('b"\nb', '\nb"\nb'),
    "stray quote": CLEAN.replace("score", "score\tnote").replace("20.5", '20.5\t"5 prime'),
    "two stray quotes": CLEAN.replace("score", "score\tnote").replace("20.5", '20.5\t"5').replace("\t4", '\t4\t3"'),
    "latin-1 note": CLEAN.replace("score", "score\tnote").replace("20.5", "20.5\tCafé").encode("latin-1"),
}


@pytest.mark.parametrize("block_bytes", [1, 2**20])
@pytest.mark.parametrize("form", VARIANTS)
def test_table_reads_file_variants(write_file, monkeypatch, form, block_bytes):
    monkeypatch.setattr(table, "_BLOCK_BYTES", block_bytes)
    assert read_rows(write_file(VARIANTS[form])) == ROWS


def test_table_reads_r_row_names(write_file):
    assert read_rows(write_file('"genome" "family"\n"1" "a" "x"\n"2" "b" "y"\n'))[1][:3:2] == ["b", "y"]


@pytest.mark.parametrize("score", ["1,234.5", "1.234,5", "1\N{NO-BREAK SPACE}234,5"])
def test_table_parses_thousands_separators(write_file, score):
    assert read_rows(write_file(CLEAN.replace("900", score)))[1][4] == 1234.5


def test_table_parses_subnormal_evalue(write_file):
    assert read_rows(write_file(CLEAN.replace("1e-120", "1e-320")))[2][3] == 1e-320


@pytest.mark.parametrize("block_bytes", [1, 2**20])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1e-120", "low"), "line 4: column 4 should hold an E-value, but holds 'low'"),
        (CLEAN.replace("1e-120", "-120"), "line 4: .* never negative"),
        (CLEAN.replace("1e-120", "inf"), "line 4: column 4"),
        (CLEAN.replace("900", "1,234"), "line 3: .* thousands separator"),
        (CLEAN.replace("b\tp", "\tp"), "line 4: column 1 should hold the name of a genome, but is empty"),
        (CLEAN + "c\tp\tPF", "line 5: the row has only 3 of the 4 columns"),
        (CLEAN + "c\tp\tPF1\t1\t2\t3\n", "line 5: the row has 6 cells"),
        (CLEAN.replace("\t", ",").replace("b,p", 'b,"p'), "line 4: a quotation mark is not closed"),
        (CLEAN.replace("evalue\tscore", "score\tevalue"), "look like scores"),
        (CLEAN.replace("genome\tprotein", "species\tstrain"), "line 1: .*'species' and 'strain' could each"),
        (CLEAN.encode() + bytes(100), "binary file"),
        ("a\t" * 1_100_000, "line 1: .*1,000,000 columns"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
        (">protein\nMKV\n", "the format is not known"),
        ("", "no hits"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_table_reports_line_and_cause(write_file, monkeypatch, content, message, block_bytes):
    monkeypatch.setattr(table, "_BLOCK_BYTES", block_bytes)
    with pytest.raises(InputError, match=message) as refusal:
        read_assignments(write_file(content))
    assert "dataset_1.dat" in str(refusal.value)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([CLEAN, "family,a,b\nx,1,0\ny,2,3\n"]), st.integers(0, 100), st.text('\t\n,;"# -1e.', max_size=6)
)
def test_table_survives_mutation(write_file, text, index, damage):
    try:
        assignments = read_assignments(write_file(text[:index] + damage + text[index + 2 :]))
    except InputError:
        return
    assert len(assignments) > 0
