from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact, hypergeom

from domsieve.audit.statistics import compute_exact_p_value


@given(st.lists(st.integers(0, 60), min_size=4, max_size=4))
def test_compute_exact_p_value_matches_scipy_on_one_table(cells):
    table = np.reshape(cells, (2, 2))
    assert compute_exact_p_value(table[None]) == pytest.approx(fisher_exact(table).pvalue, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "table", [[[51, 346], [669, 19405]], [[5300, 45000], [200000, 1800000]], [[900, 0], [0, 9000]]]
)
def test_compute_exact_p_value_matches_scipy_on_large_tables(table):
    assert compute_exact_p_value(np.array([table])) == pytest.approx(fisher_exact(table).pvalue, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(5))
def test_compute_exact_p_value_matches_enumeration_over_strata(seed):
    tables = np.random.default_rng(seed).integers(1, 7, (3, 2, 2))
    distributions = [hypergeom(table.sum(), table[0].sum(), table[:, 0].sum()).pmf(range(13)) for table in tables]
    probabilities = np.zeros(40)
    for cells in product(range(13), repeat=3):
        probabilities[sum(cells)] += np.prod([pmf[cell] for pmf, cell in zip(distributions, cells, strict=True)])
    expected = probabilities[probabilities <= probabilities[tables[:, 0, 0].sum()] * 1.0000001].sum()
    assert compute_exact_p_value(tables) == pytest.approx(expected)


def test_compute_exact_p_value_matches_r_over_strata():
    """The example of R's `mantelhaen.test`, with `exact = TRUE`."""
    rabbits = np.array([0, 0, 6, 5, 3, 0, 3, 6, 6, 2, 0, 4, 5, 6, 1, 0, 2, 5, 0, 0]).reshape(5, 2, 2)
    assert compute_exact_p_value(rabbits) == pytest.approx(0.0399449, rel=1e-6)
