import numpy as np
import pytest

from domsieve.flagging.model import ConfidenceModel, TreeEnsemble, load_model


def walk_tree(node, row):
    while isinstance(node, list):
        node = node[2] if row[node[0]] <= node[1] else node[3]
    return node


@pytest.mark.parametrize("name", load_model().weights)
def test_tree_ensemble_matches_tree_walk(name):
    entry, rng = load_model().weights[name], np.random.default_rng(0)
    ensemble = TreeEnsemble.from_trees(**entry)
    # Values on and beside the thresholds, in more rows than one batch holds.
    columns = [rng.choice([*values, *(values + 1e-3), -1e9], 520) for values in ensemble.thresholds]
    rows = np.column_stack(columns).tolist()[::13]
    expected = [sum(walk_tree(tree, row) for tree in entry["trees"]) for row in rows]
    actual = ensemble.predict(dict(zip(entry["features"], columns, strict=True)))
    np.testing.assert_allclose(actual[::13], expected, atol=1e-4)


def test_confidence_model_uses_first_ensemble_with_known_features():
    model = ConfidenceModel(
        {
            "rich": {"features": ["strength", "length"], "trees": [np.log(10)]},
            "poor": {"features": ["strength"], "trees": [np.log(2)]},
        }
    )
    assert model.predict({"strength": np.ones(2), "length": np.array([50, np.nan])}).tolist() == [0.9, 0.5]
