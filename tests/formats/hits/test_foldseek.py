"""Rows in the layouts that Foldseek and its web server write."""

import pytest

from domsieve import read_hits


def format_table(*hits, tail=""):
    return "".join(f"q\t{target}\t0.412\t120\t68\t2\t1\t118\t3\t122\t{values}{tail}\n" for target, values in hits)


TM_ALIGNED = format_table(("a", "9.120E-01\t93"), ("b", "6.400E-01\t61"), ("c", "2.100E-01\t25"))


@pytest.mark.parametrize("fields", [["evalue", "score"], ["score"]])
@pytest.mark.parametrize(
    "header", ["", "query\ttarget\tfident\talnlen\tmismatch\tgapopen\tqstart\tqend\ttstart\ttend\tevalue\tbits\n"]
)
def test_read_hits_reads_tm_scores_as_scores(write_file, header, fields):
    hits = read_hits(write_file(header + TM_ALIGNED), fields=fields)
    assert {name: values.tolist() for name, values in hits.measures.items()} == {"score": [0.912, 0.64, 0.21]}
    assert "TM-scores" in hits.notes["format of the hits"]


def test_read_hits_detects_single_tm_score(write_file):
    assert "evalue" not in read_hits(write_file(format_table(("a", "1.000E+00\t100")))).measures


@pytest.mark.parametrize("lowest", ["0.000E+00", "3.000E-04"])
def test_read_hits_detects_scores_down_to_zero(write_file, lowest):
    hits = read_hits(write_file(TM_ALIGNED + format_table(("d", f"{lowest}\t0"))))
    assert hits.measures["score"].tolist() == [0.912, 0.64, 0.21, float(lowest)]


def test_read_hits_keeps_evalues_of_zero(write_file):
    hits = read_hits(write_file(format_table(("a", "0.0\t900"), ("b", "0.0\t800"), ("c", "0.02\t31"))))
    assert hits.measures["evalue"].tolist() == [0, 0, 0.02]


def test_read_hits_keeps_weak_evalues(write_file):
    hits = read_hits(write_file(format_table(("a", "2.100E-01\t43"), ("b", "6.400E-01\t31"), ("c", "9.120E-01\t25"))))
    assert hits.measures["evalue"].tolist() == [0.21, 0.64, 0.912]


@pytest.mark.parametrize("probability", ["1.000\t", ""], ids=["with probability", "older"])
def test_read_hits_reads_foldseek_server_columns(write_file, probability):
    content = format_table(
        ("a", f"{probability}6.180E-03\t209"), tail="\t118\t151\tFGY\tFG-Y\t-8.6,37.2\tMFGY\t9606\tHomo sapiens"
    )
    assert read_hits(write_file(content)).to_frame()[["evalue", "score"]].to_numpy().tolist() == [[6.18e-3, 209]]


def test_read_hits_ignores_extra_columns(write_file):
    hits = read_hits(write_file(format_table(("a", "1e-30\t209"), tail="\t118\t151\t97\t95")))
    assert hits.to_frame()[["evalue", "score"]].to_numpy().tolist() == [[1e-30, 209]]


@pytest.mark.parametrize("heading", ["lddt", "ttmscore", "raw"])
def test_read_hits_reads_foldseek_score_headings(write_file, heading):
    assert read_hits(write_file(f"query\ttarget\t{heading}\nq\ta\t0.8\n")).measures["score"].tolist() == [0.8]


def test_read_hits_distinguishes_wide_table_from_hmmer(write_file):
    hits = read_hits(write_file(format_table(("a", "1e-30\t209"), tail="\t118\t151\t0.97\t0.95\t0.81\t1.000")))
    assert hits.to_frame().iloc[0].tolist()[:4] == ["q", "a", 1e-30, 209]
