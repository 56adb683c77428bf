import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from domsieve import evaluate_linkers
from domsieve.linkers.accuracy import cross_validate_index
from domsieve.linkers.domains import LabelledResidues
from domsieve.linkers.markov import fit_logistic
from domsieve.linkers.models import ThresholdCurve
from domsieve.linkers.residues import Residues
from tests.linkers.helpers import load_example


def test_threshold_curve_matches_scipy_and_counting():
    rng = np.random.default_rng(0)
    states = rng.integers(-1, 2, 500).astype(np.int8)
    scores = rng.normal(states).round(1)
    curve, linker, domain = ThresholdCurve.from_scores(scores, states), scores[states == 1], scores[states == 0]
    assert curve.auc == pytest.approx(mannwhitneyu(linker, domain).statistic / len(linker) / len(domain))
    for cutoff, sensitivity, precision in zip(curve.cutoffs, curve.sensitivity, curve.precision, strict=True):
        right, wrong = (linker >= cutoff).sum(), (domain >= cutoff).sum()
        assert (sensitivity, precision) == pytest.approx((right / len(linker), right / (right + wrong)))


def test_threshold_curve_break_even_handles_ties():
    states = np.array([1, 0, 1, 0, 0, 0, 0, 0], np.int8)
    assert ThresholdCurve.from_scores(-np.arange(8.0), states).break_even == 0.5
    assert ThresholdCurve.from_scores(np.zeros(8), states).break_even == 0.25


def test_fit_logistic_matches_scipy():
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000)
    is_true = rng.logistic(size=2000) < 2 * values - 3
    expected = minimize(lambda line: np.logaddexp(0, (1 - 2 * is_true) * (line[0] + line[1] * values)).sum(), [0, 0])
    assert fit_logistic([values], is_true) == pytest.approx(expected.x, abs=1e-3)


def test_cross_validate_index_does_not_leak_test_fold():
    # Each protein has a linker of its own letter, which the others have in their domains.
    letters = "ACDEFGHIKL"
    residues = Residues.from_sequences(
        [letters.replace(letter, "") + letter * 20 + "MNPQRSTVWY" * 9 for letter in letters]
    )
    states = np.tile(np.repeat([0, 1, 0], [9, 20, 90]), 10).astype(np.int8)
    assert (
        ThresholdCurve.from_scores(
            cross_validate_index(LabelledResidues(residues, states), 1, 20, 1)["index"], states
        ).auc
        < 0.7
    )


def test_evaluate_linkers_finds_planted_linkers():
    accuracy = evaluate_linkers(load_example(), iterations=20)
    assert accuracy.table["method"].tolist() == ["network", "hmm", "index"]
    assert (accuracy.table["auc"] > 0.9).all()
    assert accuracy.cutoffs.groupby("method")["sensitivity"].is_monotonic_decreasing.all()
