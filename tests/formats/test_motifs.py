import pytest

from domsieve import InputError, read_motifs


def to_tuples(motifs):
    return [(name, start, end, pattern and pattern.text) for name, start, end, pattern in motifs]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("alignment\tstart\tend\n001\t3\t9\n", [("001", 3, 9, None)]),
        ("NA 3 9\nb 1 2\n", [("NA", 3, 9, None), ("b", 1, 2, None)]),
        ('\ufeffEnd;Start;Family;Pattern\r\n9;3;a;"C-x(1,2)-H"\r\n;;;\r\n', [("a", 3, 9, "C-x(1,2)-H")]),
        ("a\tC-x(1,2)-H\nb\tW-W\n", [("a", None, None, "C-x(1,2)-H"), ("b", None, None, "W-W")]),
        ("id\tpattern\nPS1\tC-x(1,2)-H\n", [(None, None, None, "C-x(1,2)-H")]),
        (
            "pattern\nC-x(1,2)-H.\n[ST]-x(2,4)-W\n",
            [(None, None, None, "C-x(1,2)-H."), (None, None, None, "[ST]-x(2,4)-W")],
        ),
        ("a\t3\t9\tC-x-H\nb\t1\t2\n", [("a", 3, 9, "C-x-H"), ("b", 1, 2, None)]),
        ("cluster\tstart\tend\tpattern\na\t3\t9\tNA\n", [("a", 3, 9, None)]),
        ("motif\tstart\tend\nP-loop\t3\t9\n", [(None, 3, 9, None)]),
        ("PA   [ST]-x-[RK].\nCC   /SKIP-FLAG=TRUE;\n//\nPA   C-H.\n//\n", [(None, None, None, "C-H.")]),
        ("ID   ONE; PATTERN.\nPA   C-x(1,2)-\nPA   H.\n//\n", [(None, None, None, "C-x(1,2)-H.")]),
    ],
)
def test_read_motifs_parses_tables_and_patterns(write_file, content, expected):
    assert to_tuples(read_motifs(write_file(content))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("alignment\tstart\tend\na\t9\t3\n", "line 2: a motif needs"),
        ("alignment\tstart\tend\na\t0\t3\n", "line 2: a motif needs"),
        ("alignment\tpattern\na\tC-[DE\n", "line 2: 'C-.DE' is not a PROSITE pattern"),
        ("alignment\tstart\tend\n", "no motifs"),
        ("protein\tstart\tend\nP1\t3\t9\n", "line 1: it is not clear what the column 'protein' names"),
        (">a\nMKV\n", "not known motifs"),
        ("", "not known motifs"),
    ],
)
def test_read_motifs_rejects_invalid_files(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_motifs(write_file(content))
