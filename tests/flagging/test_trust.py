import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domsieve.flagging.trust import Ranking

CONFIDENCES = st.lists(st.sampled_from([0, 0.2, 0.5, 0.9, 0.99, 0.999, 1]), max_size=30)


@given(CONFIDENCES, CONFIDENCES, st.sampled_from([1, 5]))
def test_ranking_qvalues_match_brute_force(real, decoys, redundancy):
    def compute_rate(threshold):
        accepted = [value for value in real if value >= threshold]
        correction = min(sum(1 - value for value in accepted), redundancy)
        return min((sum(value >= threshold for value in decoys) + correction) / len(accepted), 1)

    expected = [min(compute_rate(threshold) for threshold in real if threshold <= value) for value in real]
    ranking = Ranking(np.array(real, float), np.ones(len(real)), np.array(decoys, float), None, redundancy)
    assert ranking.qvalues.tolist() == pytest.approx(expected, abs=1e-6)
