import pytest

from domsieve import InputError, read_classification, read_identifiers


def get_shared_groups(truth):
    """Return, per rank, whether each other protein is in the first protein's group."""
    return {rank: (groups[1:] == groups[0]).tolist() for rank, groups in truth.groups.items()}


def format_cath_line(name, numbers):
    return f"{name}  {'  '.join(numbers.split('.'))}  1  1  1  1  59  1.000\n"


@pytest.mark.parametrize(
    ("text", "scheme"),
    [
        ("d1\tb.1.1.1\nd2\tb.1.1.2\nd3\tb.1.2.1\nd4\tb.2.1.1\n", "scop"),
        ("\ufeffSCCS;Domain ID\r\nb.1.1.1;d1\r\nb.1.1.2;d2\r\n\r\nb.1.2.1;d3\r\nb.2.1.1;d4\r\n", "scop"),
        (">d1 b.1.1.1 (A:) Globin\nMK\n>d2 b.1.1.2 x\nMK\n>d3/b.1.2.1\nMK\n>d4 b.2.1.1\nMK\n", "scop"),
        (
            "# dir.cla.scope.txt\n"
            + "".join(
                f"d{i}\t1abc\tA:\tb.{c}\t1{i}\tcl=1,cf=2\n" for i, c in enumerate(["1.1.1", "1.1.2", "1.2.1", "2.1.1"])
            ),
            "scop",
        ),
        (
            "# CATH List File, Format 2.0\n"
            + "".join(map(format_cath_line, "abcd", ["1.10.8.10.1", "1.10.8.10.2", "1.10.8.20.1", "1.10.10.10.1"])),
            "cath",
        ),
        ("e1abcA1 11.1.1.1\ne1abcA2 11.1.2.1\ne1abcB1 11.2.1.1\ne1abcB2 12.1.1.1\n", "ecod"),
    ],
    ids=["table", "spreadsheet", "ASTRAL", "dir.cla", "CATH list", "ECOD"],
)
def test_read_classification_detects_hierarchies(write_file, text, scheme):
    truth = read_classification(write_file(text))
    assert truth.scheme == scheme
    assert get_shared_groups(truth) == {
        "fold": [True, True, False],
        "superfamily": [True, False, False],
        "family": [False] * 3,
    }


@pytest.mark.parametrize(
    "text",
    [
        "p1\tkinase A\np2\tkinase A\np3\tkinase B\n",
        "family,species,member\nx,a,p1\nx,b,p2\ny,a,p3\nunknown,a,p4\n",
        "p1\tp1\np1\tp2\np3\tp3\n",
        "p1\tp1\np2\tp1\np3\tp3\n",
        "protein,family\np1,7\np2,7\np3,8\n",
        "p1 kinase A\np2 kinase A\np3 kinase B\n",
    ],
)
def test_read_classification_detects_flat_labels(write_file, text):
    truth = read_classification(write_file(text))
    assert (truth.scheme, truth.names, get_shared_groups(truth)["superfamily"]) == (
        "labels",
        ("p1", "p2", "p3"),
        [True, False],
    )


@pytest.mark.parametrize(
    "text",
    [
        "p1\tp2\np1\tp3\n",
        "seq1,seq2,related\np1,p2,1\np2,p3,0\np1,p3,1\n",
        "query,target\np1,p2\np2,p1\np3,p1\np1,p3\n",
    ],
)
def test_read_classification_detects_pairs(write_file, text):
    truth = read_classification(write_file(text))
    assert (truth.scheme, truth.names, truth.pairs.tolist()) == ("pairs", ("p1", "p2", "p3"), [1, 2, 3, 6])


def test_read_classification_treats_ecod_f_group_0_as_no_family(write_file):
    truth = read_classification(write_file("e1abcA1 11.1.1.0\ne1abcA2 11.1.1.0\n"))
    assert get_shared_groups(truth) == {"fold": [True], "superfamily": [True], "family": [False]}


def test_read_classification_skips_proteins_without_unique_class(write_file):
    truth = read_classification(write_file("d1\ta.1.1.1\nd2\ta.1.1.1,b.1.1.1\nd3\t\nd4\ta.1.1.1\n"))
    assert (truth.names, list(truth.notes.values())) == (("d1", "d4"), ["1: d3", "1: d2"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p1\t3.1.1.1\np2\t3.1.1.2\n", "could be CATH's, ECOD's or a flat label"),
        ("p1\tx\np1\ty\np2\tx\n", "related proteins or the labels"),
        ("p1\tp2\tp3\np4\tp5\n", "more than two columns"),
        ("d1\ta.1.1.1\nd2\ta.1.1.1\nd3\ta.1\n", "d3, 'a.1', names no superfamily"),
        (">p1 kinase\nMK\n", "give no classes"),
        ("p1\np2\n", "classifies nothing"),
    ],
)
def test_read_classification_rejects_ambiguous_files(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_classification(write_file(text))


@pytest.mark.parametrize("text", [">NA x\nMK\n>001\nMK\n", "NA, 001", "# queries\r\nNA\r\n\r\n001\tnote\r\n"])
def test_read_identifiers_parses_fasta_and_lists(write_file, text):
    assert read_identifiers(write_file(text)) == ["NA", "001"]


def test_read_identifiers_removes_formula_escapes(write_file):
    assert read_identifiers(write_file("'=a\n'-b\n'c\n-5\n")) == ["=a", "-b", "'c", "-5"]
