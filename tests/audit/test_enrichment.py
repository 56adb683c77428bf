from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from domsieve.audit.enrichment import compute_class_rates

SIZES = np.array([3, 8, 5, 9, 2, 7, 6, 4, 10, 1])
FLAGS = np.array([2, 3, 1, 0, 0, 1, 0, 2, 0, 0])
LABELS = ["x", "x", "x", "y", "y", "y", "y", "z", "z", None]


@pytest.fixture(scope="module")
def rates():
    flagged = np.concatenate([np.arange(size) < flags for size, flags in zip(SIZES, FLAGS, strict=True)])
    family = pd.Categorical(np.repeat(np.arange(10), SIZES))
    occurrences = pd.DataFrame({"family": family, "isolated": True, "flagged": flagged})
    table = compute_class_rates(occurrences, {"kind": LABELS}, 10, 20_000, 1)
    return table[table["measure"] == "flagged"].set_index("class")


def compute_two_sided_p_value(fractions, observed):
    return min(2 * min(np.mean(fractions >= observed), np.mean(fractions <= observed)), 1)


def test_compute_class_rates_family_p_values_match_enumeration(rates):
    assert rates.loc["x", ["families", "occurrences", "count", "overall"]].tolist() == [3, 16, 6, 9 / 54]
    for _, row in rates.iterrows():
        sets = np.array(list(combinations(range(9), row["families"])))
        fractions = FLAGS[sets].sum(axis=1) / SIZES[sets].sum(axis=1)
        assert row["p_value"] == pytest.approx(compute_two_sided_p_value(fractions, row["share"]), abs=0.02)


def test_compute_class_rates_cell_p_values_match_matrix_permutation(rates):
    cells = np.repeat([2, 1, 0], [9, 54 - 9, 90 - 54])
    shuffled = np.random.default_rng(0).permuted(np.tile(cells, (20_000, 1)), axis=1)
    for _, row in rates.iterrows():
        drawn = shuffled[:, : 10 * row["families"]]
        fractions = (drawn == 2).sum(axis=1) / (drawn > 0).sum(axis=1)
        assert row["p_value_by_entries"] == pytest.approx(compute_two_sided_p_value(fractions, row["share"]), abs=0.02)


def test_compute_class_rates_q_values_are_per_scheme_and_measure(rates):
    assert rates["q_value"].tolist() == pytest.approx(false_discovery_control(rates["p_value"]))
