from itertools import product

import numpy as np
import pytest
from scipy import stats

import domsieve
from domsieve.folds import calibration
from domsieve.folds.calibration import Calibration, Scores, compute_query_covariates, load_default_parameters
from domsieve.sequence.profiles import make_sequence_profile
from tests.helpers import TEST_DATA

COUNT = 20_000


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_compute_z_scores_removes_length_and_ignores_true_hits(rng):
    lengths, noise = rng.integers(40, 600, COUNT), rng.normal(size=COUNT)
    noise[: COUNT // 25] += 50
    scores = Scores(3 * np.log(lengths) + 2 * noise, lengths)
    assert calibration.compute_z_scores(scores, scores) == pytest.approx(noise, rel=0.03, abs=0.1)


def test_compute_gumbel_variate_recovers_gumbel_distribution(rng):
    lengths, reduced = rng.integers(40, 600, COUNT), stats.gumbel_r.rvs(size=COUNT, random_state=rng)
    scores = Scores(np.log(lengths) + 1.7 * reduced, lengths)
    assert calibration.compute_gumbel_variate(scores, scores) == pytest.approx(reduced, abs=0.2)


def test_compute_log_tail_probability_recovers_power_law(rng):
    values = stats.pareto.rvs(3, size=COUNT, random_state=rng)
    scores = Scores(values, np.full(COUNT, 100))
    assert calibration.compute_log_tail_probability(scores, scores) == pytest.approx(
        -stats.pareto.logsf(values, 3), rel=0.04, abs=0.05
    )


def test_compute_tail_distance_penalises_high_reversed_score(rng):
    unrelated = Scores(rng.gumbel(size=500), np.full(500, 100))
    scores = Scores(np.full(3, 30.0), np.full(3, 100), np.array([-np.inf, -1, 25]))
    not_reversed, one_way, both_ways = calibration.compute_tail_distance(scores, unrelated)
    assert not_reversed == one_way > 1.5 * both_ways > 0


def test_shuffle_within_states_preserves_secondary_structure(rng):
    library = domsieve.read_fold_library(TEST_DATA / "structures" / "library_v1.zip")
    template_rows = np.flatnonzero(library.template_index == 1)
    rows = calibration.shuffle_within_states(library, 1, rng)
    assert sorted(rows) == template_rows.tolist()
    assert (rows != template_rows).mean() > 0.8
    assert (library.observed.secondary[rows] == library.observed.secondary[template_rows]).all()


def make_covariates(length, depth=1):
    profile = make_sequence_profile("A" * length)
    profile.depth[:] = depth
    return compute_query_covariates(profile)


def test_estimate_error_rates_holds_for_each_query_length():
    rng = np.random.default_rng(1)
    lengths = np.repeat([40, 100, 250, 600], 150)
    covariates = np.array([make_covariates(length) for length in lengths])
    training, held_out = rng.exponential(size=(2, len(lengths), 500)) * np.log(lengths / 10)[:, None]
    is_unrelated = rng.random(training.shape) > 0.02
    rates = Calibration.fit(training + 100 * ~is_unrelated, covariates, is_unrelated).estimate_error_rates(
        held_out, covariates
    )
    assert (rates < 0.005).reshape(4, -1).mean(axis=1) == pytest.approx([0.005] * 4, rel=0.25)


@pytest.mark.parametrize("name", load_default_parameters().calibrations)
def test_estimate_error_rates_decreases_beyond_calibrated_range(name):
    for length, depth in product([1, 100, 50_000], [1, 5, 20]):
        rates = (
            load_default_parameters()
            .calibrations[name]
            .estimate_error_rates(np.linspace(2, 60, 200), make_covariates(length, depth))
        )
        assert (np.diff(rates) < 0).all()
        assert 0 < rates[-1] < 1e-6 < rates[0] < 1
