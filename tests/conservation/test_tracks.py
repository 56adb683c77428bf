import pytest
from hypothesis import given
from hypothesis import strategies as st

from domsieve import Alignment, score_columns
from domsieve.conservation.tracks import compute_column_entropy, compute_dependencies
from domsieve.core import alignment as alignment_module
from tests.alignment_helpers import compute_naive_scores, draw_aligned_rows, make_random_rows

EXAMPLE = Alignment.from_sequences(["MLQL", "MLQL", "WQQL", "W-LW"])


def test_compute_logos_matches_published_example():
    assert compute_column_entropy(EXAMPLE) == pytest.approx([1, 1.5, 0.8113, 0.8113], abs=5e-5)
    logos = score_columns(EXAMPLE, gaps="letter").columns["logos"]
    assert logos.tolist() == pytest.approx([1, 0.5, 1.1887, 1.1887], abs=5e-5)


def test_compute_dependencies_is_asymmetric():
    rightwards, leftwards = compute_dependencies(EXAMPLE, 3)
    assert (*rightwards, *leftwards) == pytest.approx((0.75, 0.6556), abs=5e-5)


@given(draw_aligned_rows(), st.sampled_from([1, 3, 7, 41]), st.sampled_from(["discount", "letter"]))
def test_score_columns_matches_brute_force(rows, neighbourhood, gaps):
    columns = score_columns(Alignment.from_sequences(rows), neighbourhood=neighbourhood, gaps=gaps).columns
    logos, arcs = compute_naive_scores(rows, neighbourhood, gaps)
    windows = [arcs[max(index - 1, 0) : index + 2] for index in range(len(arcs))]
    assert columns["logos"].tolist() == pytest.approx(logos, abs=1e-6)
    assert columns["arcs"].tolist() == pytest.approx(arcs, abs=1e-6)
    assert columns["score"].tolist() == pytest.approx([sum(window) / len(window) for window in windows], abs=1e-6)


def test_score_columns_matches_brute_force_across_blocks(monkeypatch):
    monkeypatch.setattr(alignment_module, "_BLOCK_CELLS", 2000)
    rows = make_random_rows(1, 600, 20)
    columns = score_columns(Alignment.from_sequences(rows)).columns
    assert columns["arcs"].tolist() == pytest.approx(compute_naive_scores(rows, 7, "discount")[1], abs=1e-6)
