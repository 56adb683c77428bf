import numpy as np
import pytest
from scipy.stats import poisson, rankdata

from domsieve.audit.statistics import FamilyBootstrap
from domsieve.audit.threshold import count_by_decade, count_by_rank, find_rise, fit_ramp_starts

BASELINE = 0.02


def simulate_rise(seed, start=None, top=0.3, max_exponent=0, weak_evalue=1e-4, count=40_000):
    """Return the fit and the true independent fraction, for a rise to `top` over three decades from `start`."""
    rng = np.random.default_rng(seed)
    logs = rng.uniform(-60, max_exponent, count)
    fraction = np.interp(np.ceil(logs), [start, start + 3], [BASELINE, top]) if start else np.full(len(logs), BASELINE)
    bootstrap = FamilyBootstrap.from_families(rng.integers(300, size=len(logs)), 200, seed)
    rise = find_rise(np.sort(10**logs), 10**logs, rng.random(len(logs)) < fraction, weak_evalue, bootstrap)
    return rise, BASELINE / fraction.mean()


@pytest.mark.parametrize("start", [-12, -8, -4])
def test_find_rise_recovers_planted_rise(start):
    rise, independent = simulate_rise(0, start)
    assert rise.suggested == float(f"1e{start}")
    assert rise.baseline == pytest.approx(BASELINE, rel=0.1)
    assert rise.independent == pytest.approx(independent, abs=0.03)
    assert rise.independent_interval[0] < independent < rise.independent_interval[1]
    # With one hit an occurrence, the paper's form is the same number.
    assert rise.uniform == pytest.approx(rise.independent)


def test_find_rise_never_suggests_a_higher_threshold():
    rise, _ = simulate_rise(0, -3)
    assert (rise.threshold, rise.suggested) == (1e-3, 1e-4)


def test_find_rise_suggests_nothing_if_the_interval_is_wide():
    rise, _ = simulate_rise(0, -20, top=0.12, count=1500)
    assert rise.threshold_interval[1] > 1000 * rise.threshold_interval[0]
    assert (rise.is_cut, rise.suggested) == (False, None)


def test_find_rise_ignores_noise_and_slight_rise():
    assert [simulate_rise(seed)[0].threshold for seed in range(10)] == [None] * 10
    assert simulate_rise(0, -30, top=1.6 * BASELINE)[0].threshold is None


def test_find_rise_suggests_nothing_before_strict_cutoff():
    rise, _ = simulate_rise(0, -8, max_exponent=-4)
    assert (rise.threshold, rise.suggested) == (1e-8, None)
    assert simulate_rise(0, -8, max_exponent=-4, weak_evalue=1e-8)[0].suggested == 1e-8


@pytest.mark.parametrize("seed", range(6))
def test_fit_ramp_starts_maximises_scipy_poisson_likelihood(seed):
    rng = np.random.default_rng(seed)
    totals = rng.integers(50, 200, 20).astype(float)
    isolated_counts = rng.poisson(totals * np.linspace(0.05, 0.15, 20)).astype(float)

    def compute_likelihood(start, width):
        level = isolated_counts[: start + 1].sum() / totals[: start + 1].sum()
        steps = np.clip(np.arange(20) - start, 0, width)
        slope = (isolated_counts.sum() - level * totals.sum()) / (steps @ totals)
        return poisson.logpmf(isolated_counts, totals * (level + slope * steps)).sum() if slope > 0 else -np.inf

    _, expected = max((compute_likelihood(start, width), start) for start in range(19) for width in (1, 2, 3, 4, 6, 8))
    assert fit_ramp_starts(isolated_counts[None], totals[None]).tolist() == [expected]


def test_count_by_decade_includes_upper_edge_and_clips():
    evalues = np.array([0, 1e-300, 1e-4, 1.1e-4, 1e-3, 5e4, np.nan])
    table = count_by_decade(evalues[:-1], evalues, {"all": np.ones(7, bool)})
    filled = table[table["all"] > 0]
    assert dict(zip(filled["evalue"], filled["all"], strict=True)) == {1e-50: 2, 1e-4: 1, 1e-3: 2, 1e3: 1}
    assert table["assignments"].tolist() == table["all"].tolist()


def test_count_by_rank_matches_histogram_of_scipy_ranks():
    rng = np.random.default_rng(0)
    evalues, mask = 10 ** -rng.exponential(20, 4000), rng.random(4000) < 0.2
    expected, _ = np.histogram(rankdata(evalues)[mask] - 0.5, 40, (0, 4000))
    assert count_by_rank(np.sort(evalues), evalues, {"some": mask})["some"].tolist() == expected.tolist()


def test_count_by_rank_is_flat_with_ties():
    evalues = np.random.default_rng(0).choice([0, 0, 0, 1e-20, 1e-5, 0.3], 1003)
    with_unknown = np.append(evalues, np.nan)
    table = count_by_rank(np.sort(evalues), with_unknown, {"all": np.ones(1004, bool)})
    assert table["all"].tolist() == pytest.approx([1003 / 40] * 40, abs=0.01)
