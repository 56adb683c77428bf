import gzip
import io
import warnings

import dendropy
import pytest
from Bio import Align, AlignIO
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from pyhmmer import easel

from domsieve import Alignment, InputError, read_alignments, write_stockholm
from tests.alignment_helpers import get_rows, make_random_rows
from tests.helpers import AWKWARD_NAMES

ROWS = {f"seq{number}": row for number, row in enumerate(make_random_rows(1, 5, 137))}
BIOPYTHON_FORMATS = ["fasta", "clustal", "stockholm", "phylip", "phylip-sequential", "phylip-relaxed", "nexus"]
VALID_FASTA = ">a\nMKW\n>b\nM-W\n"
MSF = "  x.msf  MSF: 4  Type: P  Check: 0 ..\n Name: a  Len: 4\n Name: b  Len: {}\n//\n\n   1  4\na  MK WL\nb  ~K W\n"


def format_with_biopython(format, copies=1):
    records = [SeqRecord(Seq(row), name, annotations={"molecule_type": "protein"}) for name, row in ROWS.items()]
    AlignIO.write([MultipleSeqAlignment(records)] * copies, text := io.StringIO(), format)
    return text.getvalue()


@pytest.mark.parametrize("format", BIOPYTHON_FORMATS)
@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: f"\n\n{text}\n\n".replace("\n", " \r\n").encode("utf-8-sig"),
        lambda text: text.rstrip().replace(" ", "\N{NO-BREAK SPACE}").encode(),
    ],
)
def test_read_alignments_parses_biopython_output(write_file, format, encode):
    (alignment,) = read_alignments(write_file(encode(format_with_biopython(format))))
    assert (get_rows(alignment), alignment.alphabet) == (ROWS, "protein")


@pytest.mark.parametrize(
    ("schema", "options"),
    [
        ("nexus", {"preserve_spaces": True}),
        ("nexus", {"simple": True, "preserve_spaces": True}),
        ("phylip", {"strict": True}),
    ],
)
def test_read_alignments_parses_dendropy_output(write_file, schema, options):
    rows = dict(zip(["E coli", "it's", "Strain 12", "ten_letter", "001"], ROWS.values(), strict=True))
    text = dendropy.ProteinCharacterMatrix.from_dict(rows).as_string(schema, **options)
    assert get_rows(read_alignments(write_file(text))[0]) == rows


@pytest.mark.parametrize("format", ["stockholm", "pfam", "clustal", "clustallike", "phylip", "phylips", "afa"])
def test_read_alignments_parses_hmmer_output(write_file, format):
    rows = {name: row * 2 for name, row in ROWS.items()}
    sequences = [easel.TextSequence(name=name, sequence=row) for name, row in rows.items()]
    easel.TextMSA(sequences=sequences).write(file := io.BytesIO(), format)
    assert get_rows(read_alignments(write_file(file.getvalue()))[0]) == rows


def test_read_alignments_rejects_header_without_sequence(write_file):
    with pytest.raises(InputError, match="sequences are empty"):
        read_alignments(write_file(">a\n"), allow_single=True)


@pytest.mark.parametrize("format", ["clustal", "stockholm", "phylip"])
def test_read_alignments_parses_several_per_file(write_file, format):
    alignments = read_alignments(write_file(format_with_biopython(format, 2), "two.txt"))
    assert [(alignment.name, get_rows(alignment)) for alignment in alignments] == [("two_1", ROWS), ("two_2", ROWS)]


@pytest.mark.parametrize("format", BIOPYTHON_FORMATS)
def test_read_alignments_rejects_truncated_file(write_file, format):
    with pytest.raises(InputError, match=r"truncated|complete"):
        read_alignments(write_file(format_with_biopython(format).rstrip()[:-22]))


@pytest.mark.parametrize(
    ("content", "format", "rows"),
    [
        (">a x\nmk.w\n; remark\n>b\nMK L*\n", "auto", {"a": "MK-W", "b": "MKL-"}),
        (">a\nMK.W\n>b\nM-lW\n", "a2m", {"a": "MKW", "b": "M-W"}),
        (">a\nsMK.W\n>b\ntM-lW\n", "auto", {"a": "MKW", "b": "M-W"}),
        (">a\nMk.W\n>b\nMrlW\n", "auto", {"a": "MK-W", "b": "MRLW"}),
        ("# STOCKHOLM 1.0\na MK\nb M_\n#=GC RF xx\na WL\nb W.\n//\n", "auto", {"a": "MKWL", "b": "M-W-"}),
        ("# STOCKHOLM 1.0\na MKW\nb .R.\n//\n", "auto", {"a": "MKW", "b": "-R-"}),
        ("MSF: 2\nName: a Len: 2\nName: b Len: 2\n//\n\na MK\nb .R\n", "auto", {"a": "MK", "b": "-R"}),
        ("CLUSTAL\na MK\nb M-\na WL\nb WF\n", "auto", {"a": "MKWL", "b": "M-WF"}),
        ("2 3 i\na MKW\nb M-W\n", "auto", {"a": "MKW", "b": "M-W"}),
        ("#A3M#\n>ss_pred\nCCH\n>a\nMKW\n>b\nM-llW\n", "auto", {"a": "MKW", "b": "M-W"}),
        (">a\nACGU?\n>b\nACGTX\n>c\nACGUA\n", "auto", {"a": "ACGUN", "b": "ACGUN", "c": "ACGUA"}),
        ("CLUSTAL\n\na MK 2\nb M- 1\n  * \n\na W 3\nb W 2\n", "auto", {"a": "MKW", "b": "M-W"}),
        ("2 3\nE coli K12MKW\nB subtilis.R.\n", "auto", {"E coli K12": "MKW", "B subtilis": "MRW"}),
        (MSF.format(3), "auto", {"a": "MKWL", "b": "-KW-"}),
        ("  >a\n  MKW\n  >b\n  M-W\n", "auto", {"a": "MKW", "b": "M-W"}),
        (">P1;a\nsequence\nMKW*\n>P1;b\nsequence\nM-\nW*\n", "auto", {"a": "MKW", "b": "M-W"}),
        (
            "MSF: 2\nName: 1 Len: 2\nName: 2 Len: 2\n//\n\n  1\n1 M\n2 M\n\n  2\n1 K\n2 R\n",
            "auto",
            {"1": "MK", "2": "MR"},
        ),
        ("My multiple sequence alignment\nCLUSTAL\n\na MKW\nb M-W\n", "auto", {"a": "MKW", "b": "M-W"}),
        ("My multiple sequence alignment\n" + VALID_FASTA, "auto", {"a": "MKW", "b": "M-W"}),
        ("Kalign (2.0) alignment in ClustalW format\n\na MKW\nb M-W\n", "auto", {"a": "MKW", "b": "M-W"}),
        ("2 3\nStrain 1  MKW\nStrain 2  MRW\n", "auto", {"Strain 1": "MKW", "Strain 2": "MRW"}),
        (
            "#nexus\nbegin characters; dimensions nchar=4; format interleave matchchar=. gap=_;\n"
            "matrix [a [nested] remark; it's long]\n'it''s [a]' MK\nb .{KR}\n\n'it''s [a]' WL\nb _.\n;end;",
            "auto",
            {"it's [a]": "MKWL", "b": "MX-L"},
        ),
    ],
)
def test_read_alignments_parses_format_variants(write_file, content, format, rows):
    assert get_rows(read_alignments(write_file(content), format=format)[0]) == rows


@pytest.mark.parametrize(
    ("content", "rows", "remark"),
    [
        (">a\nMKW-L\n>b\n.R.-.\n>c\n..-E.\n", ["MKW-L", "MRW-L", "MK-EL"], "dots read as the first"),
        ("CLUSTAL\n\na MKW\nb .R.\n", ["MKW", "MRW"], "dots read as the first"),
        ("2 3\na MKW\nb M.W\n", ["MKW", "MKW"], "dots read as the first"),
        (">a\nMKW\n>b\n.R.\n>c\nM.F\n", ["MKW", "-R-", "M-F"], None),
        (">a\nMkKW\n>b\nMKWl\n", ["MKKW", "MKWL"], "lower case read as residues"),
        (VALID_FASTA + VALID_FASTA, ["MKW", "M-W"] * 2, "sequences that share a name"),
    ],
)
def test_read_alignments_reports_ambiguous_interpretation(write_file, content, rows, remark):
    alignments = read_alignments(write_file(content))
    assert list(map(alignments[0].get_row, range(alignments[0].depth))) == rows
    assert [item.startswith(remark) for item in alignments.notes] == ([True] if remark else [])


def test_read_alignments_keeps_duplicate_clustal_names(write_file):
    (alignment,) = read_alignments(write_file("CLUSTAL\n\nlong MK\nlong MR\n\nlong W\nlong F\n"))
    assert [alignment.get_row(0), alignment.get_row(1)] == ["MKW", "MRF"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (">a\nMKW\n>b\nMK\n", "not aligned: a has 3 columns and b has 2"),
        (">a\nacgt\n>b\nacg\n", "not aligned"),
        (">a\nMKW\n", "only one sequence"),
        (">a\n--\n>b\n--\n", "nothing but gaps"),
        (">a\n>b\n", "sequences are empty"),
        (">a\nMKW\n>b\nM@W\n", "b holds '@' in column 2"),
        ("MKW\n" + VALID_FASTA, "residues above the first header"),
        (MSF.format(4), "b has 3 of the 4 columns"),
        ("#NEXUS\nbegin data; dimensions ntax=3 nchar=2; matrix\na MK\nb MR\n;end;", "NTAX is 3"),
        ("#NEXUS\nbegin data; dimensions nchar=2; format nolabels; matrix\nMK\nMR\nMK\nMW\n;end;", "no names"),
        pytest.param("2 " + "9" * 5000, "not an alignment", id="endless number"),
        ("#NEXUS\nbegin trees; tree t = (a,b); end;", "only trees"),
        ("# STOCKHOLM 1.0\na MKW\nb MRW\n//\n" + VALID_FASTA, "more text follows"),
        ("a\tb\n", "not an alignment in a known format"),
        ("\n", "empty"),
    ],
)
def test_read_alignments_rejects_invalid_files(write_file, content, message):
    with pytest.raises(InputError, match=f"bad.txt: .*{message}"):
        read_alignments(write_file(content, "bad.txt"))


def test_read_alignments_names_invalid_alignment(write_file):
    path = write_file(
        "".join(f"# STOCKHOLM 1.0\n#=GF ID {n}\na MKW\nb {r}\n//\n" for n, r in [("x", "MK"), ("y", "MRW")])
    )
    with pytest.raises(InputError, match=r"(?s)alignment x: the sequences are not aligned.*skip_bad"):
        read_alignments(path)
    alignments = read_alignments(path, skip_bad=True)
    assert ([alignment.name for alignment in alignments], alignments.skipped["alignment"].tolist()) == (["y"], ["x"])


def test_read_alignments_numbers_duplicate_ids(write_file):
    path = write_file("".join(f"# STOCKHOLM 1.0\n#=GF ID {name}\na MKW\nb MRW\n//\n" for name in "xyx"))
    assert [alignment.name for alignment in read_alignments(path)] == ["x_1", "x_3", "y"]


def test_read_alignments_disambiguates_file_names(write_file):
    assert [
        alignment.name
        for alignment in read_alignments([write_file(VALID_FASTA, "a.fa"), write_file(VALID_FASTA, "a.aln")])
    ] == [
        "a.aln",
        "a.fa",
    ]
    assert [
        alignment.name
        for alignment in read_alignments([write_file(VALID_FASTA, "x/a.fa"), write_file(VALID_FASTA, "y/a.fa")])
    ] == [
        "x",
        "y",
    ]
    with pytest.raises(InputError, match="would all be called"):
        read_alignments([write_file(VALID_FASTA, "a.fa")] * 2)


def test_write_stockholm_round_trips(tmp_path):
    path = tmp_path / "out.sto"
    write_stockholm([Alignment.from_sequences(ROWS, name) for name in AWKWARD_NAMES], path)
    assert [alignment.name for alignment in read_alignments(path)] == sorted(AWKWARD_NAMES)
    assert all({r.id: str(r.seq) for r in alignment} == ROWS for alignment in AlignIO.parse(path, "stockholm"))
    write_stockholm([Alignment.from_sequences({"#7": "MKW", "a b": "M-W"}, "only")], path)
    assert [(alignment.name, get_rows(alignment)) for alignment in read_alignments(path)] == [
        ("only", {"_#7": "MKW", "a_b": "M-W"})
    ]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *((f"{name}.aln", "clustal") for name in ("hedgehog", "opuntia", "muscle", "msaprobs")),
        *((f"{name}.sto", "stockholm") for name in ("rfam2.seed", "Pkinase", "MADE1")),
        ("PF00018_balibase.afa", "fasta"),
        *((name, "phylip") for name in ("interlaced.phy", "globins-all.phy")),
        *((name, "nexus") for name in ("primates.nex", "avian_ovomucoids.nex")),
        ("sequential.phy", "phylip-sequential"),
        ("W_prot.msf", "msf"),
    ],
)
def test_read_alignments_matches_biopython_on_real_files(shared_data, name, format):
    path = shared_data / "alignments" / name
    with warnings.catch_warnings(action="ignore"):
        expected = [[str(record.seq) for record in alignment] for alignment in AlignIO.parse(path, format)]
    normalised = [[row.upper().replace(".", "-").replace("?", "X") for row in rows] for rows in expected]
    assert [list(get_rows(alignment).values()) for alignment in read_alignments(path)] == normalised


def test_read_alignments_matches_biopython_on_a2m(shared_data):
    path = shared_data / "alignments/msaprobs.a2m"
    expected, (actual,) = Align.read(path, "a2m"), read_alignments(path)
    assert actual.width == expected.column_annotations["state"].count("D")
    assert [actual.get_sequence(row)[0] for row in range(actual.depth)] == [
        str(alignment.seq) for alignment in expected.sequences
    ]


def test_read_alignments_keeps_origins_despite_trailing_spaces(write_file):
    text = "# STOCKHOLM 1.0\n#=GF AU domsieve\n#=GS a OS oak\n#=GS b OS elm\na MKW\nb M-W\n//\n"
    assert read_alignments(write_file(text.replace("\n", " \n")))[0].origins == (("a", "oak"), ("b", "elm"))


@pytest.mark.parametrize(
    ("name", "size"),
    [("globins50.msf", (50, 171)), ("hhsuite_query.a3m", (59, 431)), ("RF00162.fasta.gz", (4757, 107))],
)
def test_read_alignments_matches_published_sizes(shared_data, name, size):
    (alignment,) = read_alignments(shared_data / "alignments" / name)
    assert (alignment.depth, alignment.width) == size
