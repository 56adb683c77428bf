from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.stats import spearmanr

from domsieve import Alignment, DomsieveWarning, Tree, read_alignments, score_columns
from domsieve.conservation import rates
from domsieve.conservation.rates import Rates, assign_grades, compute_log_likelihoods, estimate_rates, load_model
from tests.alignment_helpers import MOTIFS, make_random_rows


def simulate_alignment(true_rates, generation_count, alphabet, seed):
    """Evolve one sequence along a balanced tree with 2 ** `generation_count` leaves."""
    model, rng = load_model(alphabet), np.random.default_rng(seed)
    cumulative = model.compute_transitions(0.15 * true_rates).cumsum(axis=2)
    states = rng.choice(len(model.letters), (1, len(true_rates)), p=model.frequencies)
    for _ in range(generation_count):
        thresholds = cumulative[np.arange(len(true_rates)), states.repeat(2, axis=0), :-1]
        states = (rng.random(thresholds.shape[:2])[..., None] > thresholds).sum(axis=2)
    return Alignment.from_sequences(["".join(row) for row in np.array(list(model.letters))[states]])


def test_score_columns_matches_rate4site():
    expected = pd.read_csv(MOTIFS / "rate4site.tsv", sep="\t")
    scores = score_columns(read_alignments(MOTIFS / "PS00302.fasta"), score="rate", first_as_reference=True)
    actual = scores.columns.dropna(subset="position")
    assert spearmanr(actual["rate"], expected["rate"]).statistic > 0.99
    for name in expected:
        assert np.abs(actual[name].to_numpy() - expected[name]).median() < 0.15, name


def test_compute_log_likelihoods_matches_sum_over_ancestral_states():
    model = load_model("protein")
    rate_matrix = model.eigenvectors * model.eigenvalues @ model.inverse_eigenvectors
    assert -model.frequencies @ rate_matrix.diagonal() == pytest.approx(1)
    lengths = {"a": 0.1, "b": 0.4, "c": 0.7, "d": 0.2, "": 0.3}
    tree = Tree.from_parents([4, 4, 5, 5, 5, -1], [*lengths.values(), 0], [*lengths, ""])
    states = {"a": 3, "b": 17, "c": 3, "d": 20}  # d is a gap
    a, b, c, _, inner = (expm(rate_matrix * 1.5 * length) for length in lengths.values())
    expected = sum(
        model.frequencies[root] * c[root, 3] * inner[root, node] * a[node, 3] * b[node, 17]
        for root, node in product(range(20), repeat=2)
    )
    leaf_states = np.array([[states[name]] for name in tree.leaf_names], np.uint8)
    assert compute_log_likelihoods(tree, leaf_states, model, np.array([1.5])).item() == pytest.approx(np.log(expected))


@pytest.mark.parametrize("alphabet", ["protein", "dna"])
def test_estimate_rates_recovers_simulated_rates(alphabet, monkeypatch):
    monkeypatch.setattr(rates, "_BLOCK_COLUMNS", 100)
    monkeypatch.setattr(rates, "MAX_SEQUENCES", 50)
    true_rates = np.random.default_rng(1).gamma(1, 1, 250)
    estimates = estimate_rates(simulate_alignment(true_rates, 6, alphabet, seed=2))
    assert spearmanr(estimates.mean, true_rates).statistic > 0.9
    assert estimates.residue_counts.max() == 50


def test_estimate_rates_does_not_underflow_on_deep_tree():
    estimates = estimate_rates(Alignment.from_sequences([f"W{row}" for row in make_random_rows(1, 400, 12)]))
    assert np.isfinite(estimates.mean).all()
    assert estimates.mean[0] < 0.1 < np.median(estimates.mean)


def test_assign_grades_bins_as_consurf():
    means = np.array([0.5, 1.6, 4.6, 5, 5.4, 7.4, 10.5, 0.1, 30])  # the scored ones have a mean of 5: bins of width 1
    half_widths = np.array([0, 0, 0, 1.4, 2, 0, 0, 0, 0])
    counts = np.array([6, 5, 9, 9, 9, 9, 9, 9, 9])
    grades = assign_grades(Rates(means, means - half_widths, means + half_widths, counts), np.arange(9) < 7)
    assert grades.grade.tolist() == [9, 8, 5, 5, 5, 3, 1, 9, 1]
    assert np.flatnonzero(grades.insufficient_data).tolist() == [1, 4]


@pytest.mark.parametrize("rows", [["MKWLDE"] * 8, ["MKW---", "---LDE"], ["MKWLDE", "MRWLDQ"]])
def test_score_columns_marks_grades_from_too_few_sequences(rows):
    with pytest.warns(DomsieveWarning, match="Add more diverse homologues"):
        columns = score_columns(Alignment.from_sequences(rows), score="rate").columns
    assert columns["insufficient_data"].all()
    assert np.isfinite(columns["rate"]).all()
