import pytest

from domsieve import InputError, read_classes, read_sources

CLANS = "PF00001\tCL0192\tGPCR_A\t7tm_1\tA receptor, rhodopsin; 5'\nPF00006\t\t\tLone\tNo clan, \"none\n"
DAT = (
    "# STOCKHOLM 1.0\n#=GF ID   7tm_1\n#=GF AC   PF00001.24\n#=GF TP   Family\n#=GF CL   CL0192\n//\n"
    "# STOCKHOLM 1.0\n#=GF ID   Lone\n#=GF AC   PF00006.2\n#=GF TP   Repeat\n//\n"
)
DES = (
    "# dir.des.scope.txt\n46456\tcl\ta\t-\tAll alpha proteins\n46458\tsf\ta.1.1\t-\tGlobin-like\n"
    "14982\tpx\ta.1.1.1\td1dlwa_\t1dlw A:\n"
)
CLA = "# dir.cla\nd1dlwa_\t1dlw\tA:\ta.1.1.1\t14982\tcl=46456,cf=46457,sf=46458,fa=46459,dm=46460,sp=46461,px=14982\n"


@pytest.mark.parametrize("missing", ["", "\\N"])
def test_read_classes_indexes_clans_by_accession_and_name(write_file, missing):
    classes = read_classes(write_file(CLANS.replace("\t\t\t", f"\t{missing}\t{missing}\t")))
    expected = ["CL0192 GPCR_A", "CL0192 GPCR_A", "CL0192 GPCR_A", None]
    assert classes.look_up(["PF00001", "7tm_1", "x", "PF00006"], {"x": "7tm_1"}) == {"clan": expected}


def test_read_classes_reads_pfam_dat(write_file):
    classes = read_classes(write_file(DAT.replace("\n", "\r\n")))
    assert classes.look_up(["PF00001", "Lone"], {}) == {"clan": ["CL0192", None], "type": ["Family", "Repeat"]}


@pytest.mark.parametrize(
    ("content", "families"),
    [
        (DES, ["46458", "SSF46458", "d1dlwa_", "a.1.1"]),
        (CLA, ["46458", "SSF46458", "d1dlwa_", "a.1.1"]),
        (">d1dlwa_ a.1.1.1 (A:) Protozoan\nslfeq\n", ["d1dlwa_", "a.1.1"]),
        ("d1dlwa_\ta.1.1.1\n", ["d1dlwa_", "a.1"]),
    ],
)
def test_read_classes_reads_scop_files(write_file, content, families):
    assert read_classes(write_file(content)).look_up(families, {}) == {"SCOP class": ["a: all alpha"] * len(families)}


@pytest.mark.parametrize(
    "content",
    [
        "PF00001.3\tsmall ones\nNA\t$x$\nbare\t\n",
        "Class,Family\nsmall ones,PF00001\n$x$,NA\n",
        "\ufeffaccession;note;category\r\nPF00001;a;small ones\r\n\r\nNA;b;$x$\r\n",
    ],
)
def test_read_classes_reads_plain_table(write_file, content):
    assert read_classes(write_file(content)).look_up(["PF00001", "NA", "bare"], {}) == {
        "class": ["small ones", "$x$", None]
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tx\na\ty\n", "more than one class is given for a"),
        ("a\t1\tx\nb\t2\ty\n", "none is clearly the class"),
        ("a\nb\n", "two columns"),
        ("", "two columns"),
        (">a\nMKV\n", "gives no classes"),
    ],
)
def test_read_classes_rejects_invalid_table(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_classes(write_file(content))


def test_read_sources_follows_header(write_file):
    sources = read_sources(write_file("Species,Family\nE coli,PF00001.3\n"))
    assert sources.to_dict("records") == [{"family": "PF00001", "genome": "E coli"}]


def test_read_classes_reads_published_pfam_files(shared_data):
    directory = shared_data / "genomes" / "pfam_library"
    types = read_classes(directory / "Pfam-A.hmm.dat.gz").schemes["type"]
    assert sum(family[:2] == "PF" and family[2:].isdigit() and len(family) == 7 for family in types) == 19_632
    assert read_classes(directory / "Pfam-A.clans.tsv.gz").schemes["clan"]["PF00004"] == "CL0023 P-loop_NTPase"
