import gzip

import pandas as pd
import pytest

from domsieve import InputError, read_hits
from domsieve.formats import text
from tests.clustering.helpers import EXAMPLE, format_hit
from tests.helpers import AWKWARD_NAMES, TEST_DATA

CLEAN = format_hit("b", "a", 61.5, (2, 90), (3, 95), "1.2e-30", 120.5) + format_hit(
    "a", "c", 30, (1, 50), (5, 60), "1e-120", 48
)
HEADER = (
    "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore".replace(" ", "\t") + "\n"
)
FIELDS = (
    "# BLASTP 2.12.0+\n# Fields: query acc.ver, subject acc.ver, % identity, alignment length, mismatches, gap opens, "
    "q. start, q. end, s. start, s. end, evalue, bit score\n"
)
DIAMOND_FIELDS = (
    "# Fields: Query ID, Subject ID, Percentage of identical matches, Alignment length, Number of mismatches, "
    "Number of gap openings, Start of alignment in query, End of alignment in query, Start of alignment in subject, "
    "End of alignment in subject, Expected value, Bit score\n"
)
EXPECTED = [["b", "a", 1.2e-30, 120.5, 61.5, 2, 90, 3, 95], ["a", "c", 1e-120, 48, 30, 1, 50, 5, 60]]


def reorder_columns(order):
    return "".join("\t".join(line.split("\t")[index] for index in order) + "\n" for line in CLEAN.splitlines())


VARIANTS = {
    "clean": CLEAN,
    "gzipped": gzip.compress(CLEAN.encode()),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header": HEADER + CLEAN,
    "header again": HEADER + CLEAN.replace("\n", "\n" + HEADER),
    "format 7": FIELDS + CLEAN + "# BLAST processed 2 queries\n",
    "DIAMOND's comments": DIAMOND_FIELDS + CLEAN,
    "Galaxy's DIAMOND": reorder_columns([0, 1, 6, 7, 8, 9, 10, 11, 3, 2, 4, 5, 11]),
    "MMseqs2": CLEAN.replace("61.5", "0.615").replace("\t30\t", "\t0.300\t"),
    "spreadsheet": "My hits\n\n" + (HEADER.upper() + CLEAN).replace("\t", ";").replace(".", ","),
    "old BLAST": CLEAN.replace("1e-120", "e-120").replace("\t48", "\t  48"),
    "padded names": CLEAN.replace("a\t", " a \t"),
    "PSI-BLAST": CLEAN + "\nSearch has CONVERGED!\n",
}


@pytest.mark.parametrize("chunk_bytes", [400, 2**20])
@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_read_hits_reads_file_variants(write_file, monkeypatch, content, chunk_bytes):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk_bytes)
    assert read_hits(write_file(content)).to_frame().round({"identity": 3}).to_numpy().tolist() == EXPECTED


def test_read_hits_matches_pandas_across_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 300)
    expected = pd.read_csv(EXAMPLE / "hits.tsv", sep="\t")
    pd.testing.assert_frame_equal(read_hits(EXAMPLE / "hits.tsv").to_frame(), expected, check_dtype=False, atol=0)


def test_read_hits_reads_only_requested_fields(write_file):
    hits = read_hits(write_file(CLEAN + CLEAN.replace("61.5", "oops") + CLEAN), fields=["evalue"])
    assert list(hits.to_frame()) == ["query", "target", "evalue"]
    assert read_hits(EXAMPLE / "hits.tsv", fields=["score"]).genomes is None


def test_read_hits_reads_lengths_from_25_columns(write_file):
    extended = CLEAN.splitlines()[0] + "\ta\t300\t55\t70\t0\t78.6\t1\t1\tMKV\tMKL\t111\t222\tA title; with, marks\n"
    assert read_hits(write_file(extended)).lengths.tolist() == [222, 111]


def test_read_hits_reads_phmmer_tables(write_file):
    domains = "t - 320 q - 356 1.1e-126 416.0 15.2 1 1 1.3e-127 1.2e-126 415.8 15.2 2 300 3 301 1 318 0.95 a, b, c\n"
    assert read_hits(write_file(domains)).to_frame().iloc[0].tolist() == [
        "q",
        "t",
        1.1e-126,
        416,
        2,
        300,
        3,
        301,
        356,
        320,
    ]
    sequences = "t  -  7  -  1.1e-126 416.0 15.2 1.2e-126 415.8 15.2 1.0 1 0 0 1 1 1 1 -\n"
    assert read_hits(write_file(sequences)).to_frame().iloc[0].tolist() == ["7", "t", 1.1e-126, 416]


@pytest.mark.parametrize(
    ("content", "settings", "measure"),
    [
        ("a\tb\t1e-30\n", {}, "evalue"),
        ("a b 55\n", {"third_column": "identity"}, "identity"),
        ("a\tb\t55\n", {"columns": "query target score"}, "score"),
        ("Source,Target,Weight\na,b,55\n", {}, "score"),
        ("from\tto\tE-value\na\tb\t0.1\n", {}, "evalue"),
    ],
)
def test_read_hits_reads_edge_lists(write_file, content, settings, measure):
    assert list(read_hits(write_file(content), **settings).to_frame()) == ["query", "target", measure]


def test_read_hits_rejects_oversized_file(write_file, monkeypatch):
    monkeypatch.setattr("domsieve.formats.hits.reader.MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="would need about"):
        read_hits(write_file(CLEAN))


def test_read_hits_preserves_names(write_file):
    names = [name for name in AWKWARD_NAMES if name != '"q"']
    hits = read_hits(write_file(HEADER + "".join(format_hit(name, "x") for name in names)))
    assert hits.to_frame()["query"].tolist() == names


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "There are no hits"),
        (FIELDS.replace("query acc.ver", "query length") + CLEAN, "line 2: its fields lack the query"),
        ("\t#query\t-", "not hits in a known order"),
        (HEADER, "There are no hits"),
        (">a\nMKV\n", "not hits in a known order"),
        (reorder_columns([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 10]), "not hits in a known order"),
        (reorder_columns([0, 1, 2, 3, 7, 9, 6, 7, 8, 9, 10, 11]), "not hits in a known order"),
        (HEADER + reorder_columns([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 10]), "look like scores"),
        ("source\ttarget\tweight\na\tb\t1e-30\n", "look like E-values"),
        ("a\tb\t55\n", "could hold scores, identities or distances"),
        (CLEAN * 50 + "a\tb\t5", "line 101: the row has only 3"),
        (CLEAN * 50 + format_hit("a", "b", evalue="nan"), "line 101: column 11 should hold an E-value"),
        (CLEAN * 50 + format_hit("a", "b", evalue=-1), "line 101: column 11 should hold an E-value"),
        (CLEAN * 50 + format_hit("a", "b", identity=150), "line 101: column 3 should hold an identity"),
        (CLEAN * 50 + format_hit("", "b"), "line 101: column 1 should hold the name of a query"),
        (gzip.compress(CLEAN.encode())[:-9], "corrupt or truncated"),
    ],
)
def test_read_hits_reports_line_and_cause(write_file, monkeypatch, content, message):
    monkeypatch.setattr(text, "CHUNK_BYTES", 300)
    with pytest.raises(InputError, match=message):
        read_hits(write_file(content))


def test_read_hits_takes_hmmscan_profile_as_target():
    scanned, searched = (
        read_hits(TEST_DATA / f"{name}/alder.domtblout").to_frame() for name in ("hmmscan", "hmmsearch")
    )
    on_proteins = scanned[["query", "qstart", "qend"]], searched[["target", "tstart", "tend"]]
    assert sorted(on_proteins[0].to_numpy().tolist()) == sorted(on_proteins[1].to_numpy().tolist())


def test_read_hits_restores_shortened_target_ids(write_file):
    one, two = "sp|P1|A_YEAST", "sp|P2|B_YEAST"
    others = format_hit(one, "P2") + format_hit(two, "P1") + format_hit(two, "P3")
    hits = read_hits(write_file(format_hit(one, "P1") + others))
    assert hits.to_frame()["target"].tolist() == [one, two, one, "P3"]
    assert hits.names.to_pylist() == ["P3", one, two]
    assert read_hits(write_file(others)).to_frame()["target"].tolist() == ["P2", "P1", "P3"]


@pytest.mark.parametrize("fields", [["evalue"], ["qstart", "qend", "tstart", "tend"]])
def test_read_hits_rejects_identifier_of_different_proteins(write_file, fields):
    def format_hits(length):
        return f"p\tp\t100\t{length}\t0\t0\t1\t{length}\t1\t{length}\t1e-90\t300\n" + CLEAN

    assert len(read_hits(write_file(format_hits(150) * 2), fields=fields)) == 6
    with pytest.raises(InputError, match="p aligns to itself over 150 and over 190"):
        read_hits(write_file(format_hits(150) + format_hits(190)), fields=fields)


@pytest.mark.parametrize("variant", ["e. coli", "E.\u00a0coli"])
def test_read_hits_rejects_spelling_variants_of_genomes(write_file, variant):
    with pytest.raises(InputError, match="look like one name"):
        read_hits(write_file(f"query,target,evalue,query_genome,target_genome\na,b,1e-9,E. coli,{variant}\n"))
