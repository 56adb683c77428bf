from itertools import product

import numpy as np
import pytest

from domsieve import parse_newick
from domsieve.flagging.parsimony import LeafFamilyMatrix, ParsimonyCosts, find_events, reconstruct_states
from tests.helpers import make_random_tree


def enumerate_histories(tree, pattern, gain, loss):
    """Return the states of all nodes in every possible history, and the cost of each."""
    inner = np.flatnonzero(tree.child_counts)
    states = np.zeros((2 ** len(inner), len(tree)), bool)
    states[:, inner] = list(product([False, True], repeat=len(inner)))
    states[:, tree.leaves] = pattern
    parent_states = np.column_stack([np.zeros(len(states), bool), states[:, tree.parents[1:]]])
    return states, gain * (states & ~parent_states).sum(axis=1) + loss * (parent_states & ~states).sum(axis=1)


@pytest.mark.parametrize(("gain", "loss"), [(2, 1), (1, 1), (1, 3), (0.3, 0.1), (250, 0.7)])
@pytest.mark.parametrize("seed", range(12))
def test_reconstruct_states_matches_enumeration(seed, gain, loss):
    tree = make_random_tree(seed, 2 + seed % 9, max_children=2 + seed % 4)
    present = np.random.default_rng(seed).random((len(tree.leaves), 12)) < np.linspace(0, 1, 12)
    costs = ParsimonyCosts.from_floats(gain, loss)
    result = reconstruct_states(tree, present, costs)
    for family, pattern in enumerate(present.T):
        min_cost = enumerate_histories(tree, pattern, gain, loss)[1].min()
        assert gain * result.gains[:, family].sum() + loss * result.losses[:, family].sum() == pytest.approx(min_cost)
        assert result.states[tree.leaves, family].tolist() == pattern.tolist()
        for row, leaf in enumerate(tree.leaves):
            states, totals = enumerate_histories(tree, pattern | (tree.leaves == leaf), gain, loss)
            inherited = states[:, tree.parents[leaf]]
            margin = round(totals[inherited].min() - totals[~inherited].min(), 9)
            assert costs.convert_units(result.margins)[row, family] == margin


def test_reconstruct_states_breaks_ties_by_parent_state():
    # A gain at the root and two losses cost as much as two gains.
    tree = parse_newick("(a,b,c,d);")
    result = reconstruct_states(tree, np.array([[True], [True], [False], [False]]), ParsimonyCosts.from_floats(2, 1))
    assert (result.states[0, 0], result.losses.sum(), result.margins[:2, 0].tolist()) == (True, 2, [0, 0])
    # Under an absent root, the same tie goes the other way.
    tree = parse_newick("(v,w,x,y,z,(a,b,c,d));")
    result = reconstruct_states(tree, np.isin(tree.leaf_names, ["a", "b"])[:, None], ParsimonyCosts.from_floats(2, 1))
    assert (result.gains.sum(), result.losses.sum()) == (2, 0)


def test_reconstruct_states_does_not_overflow_on_large_polytomy():
    tree = parse_newick(f"({','.join(f'g{leaf}' for leaf in range(500))});")
    assert set(reconstruct_states(tree, np.ones((500, 1), bool), ParsimonyCosts.from_floats(2, 1)).margins.ravel()) == {
        -998
    }


def test_merge_equal_families_merges_exactly_the_equal_columns():
    states = np.random.default_rng(0).choice(3, (5, 300), p=[0.7, 0.2, 0.1])
    leaf, family = np.nonzero(states)
    matrix = LeafFamilyMatrix(make_random_tree(0, 5), leaf, family, 300)
    merged, patterns = matrix.merge_equal_families(states[leaf, family] == 2)
    assert merged.family_count == np.unique(states, axis=1).shape[1] < 100
    assert (np.equal.outer(patterns, patterns) == (states[:, :, None] == states[:, None]).all(axis=0)).all()


def test_find_events_equals_dense_reconstruction(monkeypatch):
    monkeypatch.setattr("domsieve.flagging.parsimony._BATCH_CELLS", 100)
    tree, costs, rng = make_random_tree(1, 9), ParsimonyCosts.from_floats(2, 1), np.random.default_rng(1)
    states = rng.choice(4, (9, 200), p=[0.4, 0.2, 0.3, 0.1])
    leaf, family = np.nonzero(states)
    matrix = LeafFamilyMatrix(tree, leaf, family, 200)
    events = find_events(matrix, states[leaf, family] == 2, states[leaf, family] == 3, costs)
    expected = reconstruct_states(tree, states == 2, costs, states == 3)
    for is_gain, cells in ((True, expected.gains), (False, expected.losses)):
        actual = events.loc[events["is_gain"] == is_gain, ["node", "family"]]
        assert sorted(actual.to_numpy().tolist()) == np.argwhere(cells).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_reconstruct_states_gives_unknown_leaves_their_cheapest_state(seed):
    tree, costs = make_random_tree(seed, 7, 3), ParsimonyCosts.from_floats(2, 1)
    patterns = np.array(list(product([False, True], repeat=7))).T

    def compute_costs(history):
        return 2 * history.gains.sum(axis=0) + history.losses.sum(axis=0)

    unknown = np.broadcast_to(np.arange(7)[:, None] >= 5, patterns.shape)  # the last two bits of each pattern
    expected = compute_costs(reconstruct_states(tree, patterns, costs)).reshape(-1, 4).min(axis=1)
    actual = compute_costs(reconstruct_states(tree, patterns & ~unknown, costs, unknown))
    assert actual[::4].tolist() == expected.tolist()
