import numpy as np
import pytest

from domsieve import format_newick, parse_newick
from tests.helpers import compute_path_lengths, list_clades, make_random_tree


def test_from_parents_ignores_child_order():
    assert format_newick(parse_newick("((d,c),(b,a),e);")) == format_newick(parse_newick("(e,(a,b),(c,d));"))


@pytest.mark.parametrize("seed", range(10))
def test_prune_preserves_leaf_distances(seed):
    tree = make_random_tree(seed, 20, max_children=4)
    kept = np.sort(np.random.default_rng(seed).choice(20, 6, replace=False))
    pruned = tree.prune([f"g{leaf:03}" for leaf in kept])
    assert compute_path_lengths(pruned) == pytest.approx(compute_path_lengths(tree)[np.ix_(kept, kept)])
    assert 1 not in pruned.child_counts


@pytest.mark.parametrize("max_children", [2, 6])
def test_compute_subtree_sums_batched_matches_sequential(max_children):
    tree = make_random_tree(1, 600, max_children)
    values = np.random.default_rng(1).random((len(tree), 2))
    assert ([tree.compute_subtree_sums(column) for column in values.T] == tree.compute_subtree_sums(values).T).all()
    assert tree.count_marked_leaves(np.ones((600, 1), bool))[:, 0].tolist() == [
        len(clade) for clade in list_clades(tree)
    ]
    assert len(tree.branch_batches) < len(tree) / 4
