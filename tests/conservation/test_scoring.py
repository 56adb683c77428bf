from typing import get_args

import pandas as pd
import pytest
from hypothesis import given, settings

from domsieve import Alignment, InputError, defaults, read_alignments, score_columns
from tests.alignment_helpers import MOTIFS, draw_aligned_rows, get_rows, make_planted_alignment, make_random_rows

parametrize_score = pytest.mark.parametrize("score", get_args(defaults.ColumnScore))


@parametrize_score
def test_score_columns_ranks_planted_motif_first(score):
    assert 60 <= score_columns(make_planted_alignment(1), score=score).peaks["column"][0] <= 66
    assert 25 <= score_columns(read_alignments(MOTIFS / "rna.aln"), score=score).peaks["column"][0] <= 36


@parametrize_score
@pytest.mark.parametrize("filler", ["-", "X"])
def test_score_columns_finds_no_peak_in_gaps_or_unknown_residues(score, filler):
    rows = list(get_rows(make_planted_alignment(2)).values())
    rows = [row[:20] + ("W" if index == 0 else filler) * 15 + filler * 15 + row[20:] for index, row in enumerate(rows)]
    peaks = score_columns(Alignment.from_sequences(rows), score=score).peaks
    assert not peaks["column"].between(21, 50).any()
    assert 90 <= peaks["column"][0] <= 96


def test_score_columns_finds_no_summit_in_rare_insertion():
    rows = get_rows(make_planted_alignment(2, depth=500, motif="CWHDGK")).values()
    rows = [row[:62] + ("A" if index < 3 else "-") + row[62:] for index, row in enumerate(rows)]
    assert score_columns(Alignment.from_sequences(rows)).peaks["column"][0] in (62, 64)


def test_score_columns_counts_gap_as_letter():
    rows = [row[:20] + "-" * 15 + row[20:] for row in get_rows(make_planted_alignment(2, motif="CW")).values()]
    assert 21 <= score_columns(Alignment.from_sequences(rows), gaps="letter").peaks["column"][0] <= 35


@parametrize_score
def test_score_columns_ignores_row_order(score):
    rows = make_random_rows(4, 70, 90)
    one, other = (
        score_columns(Alignment.from_sequences(ordered_rows), score=score) for ordered_rows in (rows, rows[::-1])
    )
    pd.testing.assert_frame_equal(one.columns, other.columns, check_exact=True)
    pd.testing.assert_frame_equal(one.peaks, other.peaks, check_exact=True)


@parametrize_score
@settings(max_examples=15)
@given(rows=draw_aligned_rows(max_rows=4, max_columns=6))
def test_score_columns_is_finite_for_tiny_alignments(score, rows):
    assert score_columns(Alignment.from_sequences(rows), score=score).columns["score"].abs().lt(100).all()


def test_score_columns_reports_consensus_and_occupancy():
    columns = score_columns(Alignment.from_sequences(["W-XL", "W-XK", "F-EK", "---L"])).columns
    assert ("".join(columns["consensus"]), columns["occupancy"].tolist()) == ("W-EK", [0.75, 0, 0.25, 1])


@pytest.mark.parametrize(
    ("name", "positions"),
    [("sp|P1|KIN", [1, 0, 2, 3]), ("P1/40-42", [40, 0, 41, 42]), ("P1/9-7", [9, 0, 8, 7]), ("P1/40-99", [1, 0, 2, 3])],
)
def test_score_columns_reports_reference_positions(name, positions):
    scores = score_columns(Alignment.from_sequences({"other": "MKWL", name: "M-WL"}), reference="P1")
    assert scores.columns["position"].fillna(0).tolist() == positions
    assert any("counted from 1" in item for item in scores.notes) == (name == "P1/40-99")


def test_score_columns_counts_a3m_insertions_in_positions(write_file):
    scores = score_columns(read_alignments(write_file(">a\nMKWL\n>b\nggM-eeWLk\n")), reference="b")
    assert scores.columns["position"].fillna(0).tolist() == [3, 0, 6, 7]


def test_score_columns_accepts_duplicate_reference(write_file):
    query = ">101\nM-W\n"
    scores = score_columns(read_alignments(write_file(query + ">b\nMKW\n" + query)), reference="101")
    assert scores.columns["position"].fillna(0).tolist() == [1, 0, 2]
    with pytest.raises(InputError, match="make it unique"):
        score_columns(read_alignments(write_file(query + ">101\nMKW\n")), reference="101")


def test_score_columns_selects_reference_per_alignment():
    alignments = [Alignment.from_sequences({"x": "MKW", name.upper(): "-KW"}, name) for name in "abc"]
    scores = score_columns(alignments, reference=["B", "A"])
    assert (scores.references, scores.notes["alignments without a reference"]) == ({"a": "A", "b": "B"}, "1: c")
    assert score_columns(alignments, reference="A", first_as_reference=True).references["c"] == "x"


def test_score_columns_reports_identical_sequences():
    notes = score_columns(Alignment.from_sequences(["MKWLDEFHIKL"] * 3, "same")).notes
    assert notes["alignments of identical sequences, whose peaks mean nothing"] == "1: same"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"neighbourhood": 4}, "`neighbourhood` must be an odd number"),
        ({"smooth": -1}, "`smooth` must"),
        ({"score": "best"}, "must be one of arcs"),
        ({"reference": "P1"}, "could be P1/1-3, P1/5-7"),
        ({"reference": "P1/1-4"}, r"No alignment has the reference P1/1-4 \(close to P1/1-3\)"),
    ],
)
def test_score_columns_rejects_invalid_parameters(parameters, message):
    with pytest.raises(InputError, match=message):
        score_columns(Alignment.from_sequences({"P1/1-3": "MKW", "P1/5-7": "MRW"}), **parameters)
