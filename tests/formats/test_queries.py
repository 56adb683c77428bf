import pytest

from domsieve import InputError, read_queries


def describe(queries):
    return [(q.name, q.genome, q.sequence, q.homologues().depth if q.homologues else 1) for q in queries]


@pytest.mark.parametrize(
    "text",
    [
        ">a\nMKV-LWE\n>b\nMRVQLWD\n",
        "\ufeff>a\r\nMKV-\r\nLWE\r\n>b\r\nMRVQ\r\nLWD\r\n",
        ">a\nMKVLWE\n>b\nMRVqLWD\n",
        "# STOCKHOLM 1.0\na MKV.LWE\nb MRVQLWD\n//\n",
        "CLUSTAL W\n\na MKV-LWE\nb MRVQLWD\n",
    ],
)
def test_read_queries_names_alignment_after_file(write_file, text):
    assert describe(read_queries(write_file(text, "kinase.aln"))) == [("kinase", "", "MKVLWE", 2)]


def test_read_queries_assigns_sequences_to_file_genome(write_file):
    queries = read_queries([write_file(">b\nMKVLWE*\n>a\nmrv\n", "oak.faa"), write_file(">a\nM-KW\n", "elm.faa")])
    assert describe(queries) == [("a", "elm", "MKW", 1), ("a", "oak", "MRV", 1), ("b", "oak", "MKVLWE", 1)]


def test_read_queries_notes_ambiguous_equal_lengths(write_file):
    path = write_file(">a\nMKVLWE\n>b\nMRVLWD\n", "pair.fa")
    assert len(queries := read_queries(path)) == 2
    assert list(queries.notes.values()) == ["pair"]
    assert describe(read_queries(path, format="alignments")) == [("pair", "", "MKVLWE", 2)]


def test_read_queries_attaches_alignments_by_sequence(write_file):
    alignments = [
        write_file(">x\nMKV-LWE\n>y\nMRVQLWD\n", "first.afa"),
        write_file(">x\nWW-E\n>y\nWFQE\n", "stray.afa"),
    ]
    queries = read_queries(write_file(">a\nMKVLWE\n>b\nMRV\n", "oak.faa"), alignments=alignments)
    assert describe(queries) == [("a", "oak", "MKVLWE", 2), ("b", "oak", "MRV", 1)]
    assert list(queries.notes.values()) == ["1: stray"]


def test_read_queries_treats_final_dot_as_stop(write_file):
    queries = read_queries(write_file(">a\nMKVLWE.\n>b\nMRRRAD.\n", "oak.faa"))
    assert describe(queries) == [("a", "oak", "MKVLWE", 1), ("b", "oak", "MRRRAD", 1)]


def test_read_queries_accepts_single_row_alignment(write_file):
    single_row = write_file("# STOCKHOLM 1.0\na MKVLWE\n//\n", "lone.sto")
    assert describe(read_queries(single_row)) == [("lone", "", "MKVLWE", 1)]
    assert describe(read_queries(write_file(">a\nMKVLWE\n", "oak.faa"), alignments=single_row)) == [
        ("a", "oak", "MKVLWE", 1)
    ]


def test_read_queries_reads_homologues_as_protein(write_file):
    homologues = write_file(">a\nGAGAGTGCAGAM\n>b\nGAGAGTGCAGAA\n", "silk.afa")
    queries = read_queries(write_file(">a\nGAGAGTGCAGAM\n", "moth.faa"), alignments=homologues)
    assert describe(queries) == [("a", "moth", "GAGAGTGCAGAM", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nMKV-LWE\n>b\nMR-QL\n", "not aligned"),
        (">a\nACG-TTA\n>b\nACGATTA\n", "nucleotides"),
        (">a\n----\n>b\nMKWE\n", "only gaps"),
        ("ATOM      1  N   MET A   1\n", "not FASTA"),
        ("", "no sequences"),
    ],
)
def test_read_queries_rejects_invalid_input(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_queries(write_file(text))
