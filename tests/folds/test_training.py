import numpy as np
import pytest

import domsieve
from domsieve.folds.calibration import load_default_parameters
from domsieve.folds.methods import METHODS
from domsieve.sequence.profile_aligner import AlignerInput, AlignerMode, TemplateLanes
from scripts.training.fold_gold import GoldStandard
from scripts.training.fold_gradients import compute_derivatives
from scripts.training.fold_validation import encode_without_query_family
from tests.helpers import TEST_DATA


def test_compute_derivatives_matches_finite_differences():
    rng = np.random.default_rng(1)
    inputs = [
        AlignerInput.from_blocks(
            rng.normal(size=(n, 2)), flank_cost=rng.uniform(0, 1, n), skip_cost=rng.uniform(0, 1, n)
        )
        for n in (9, 12)
    ]
    scores = inputs[0].features @ inputs[1].features.T
    result = compute_derivatives(scores, *inputs)
    assert result.score == pytest.approx(
        TemplateLanes.from_templates(inputs[1:]).score_query(inputs[0], AlignerMode(sums_paths=True))[0], abs=0.02
    )

    def iter_finite_differences(values):
        for index in np.ndindex(values.shape):
            values[index] += 0.001
            yield (compute_derivatives(scores, *inputs).score - result.score) / 0.001
            values[index] -= 0.001

    assert list(iter_finite_differences(scores)) == pytest.approx(result.matches.ravel(), abs=0.005)
    for protein, expected in zip(inputs, (result.query_costs, result.template_costs), strict=True):
        assert list(iter_finite_differences(protein.flank_cost)) == pytest.approx(expected[:, 0], abs=0.005)
        assert list(iter_finite_differences(protein.skip_cost)) == pytest.approx(expected[:, 1], abs=0.005)


def test_encode_without_query_family_excludes_family():
    library = domsieve.read_fold_library(TEST_DATA / "structures" / "library_v1.zip")
    gold, method = GoldStandard(library, {}, [], np.ones(len(library), bool)), METHODS["3d-pssm"]
    sister, template, unrelated = map(library.names.index, ("d1cih__", "d1lfma_", "2sdf"))
    for query, is_merged in ((sister, False), (unrelated, True)):
        _, unmerged, merged = encode_without_query_family(gold, method, load_default_parameters(), query, template)
        assert (abs(unmerged.features - merged.features).max() > 0.05) == is_merged
