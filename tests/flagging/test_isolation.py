import numpy as np
import pytest

from domsieve.flagging.isolation import compute_cluster_distances
from domsieve.phylogeny.clades import compute_normalised_heights, normalise_tree
from tests.helpers import compute_path_lengths, make_random_tree


@pytest.mark.parametrize("seed", range(8))
def test_compute_cluster_distances_matches_pairwise_definition(seed):
    tree = make_random_tree(seed, 15, max_children=4)
    rank = np.argsort(np.argsort(tree.leaf_names))
    distances = compute_path_lengths(normalise_tree(tree))[np.ix_(rank, rank)]
    pattern = np.random.default_rng(seed).permutation(15) < 2 + seed
    scores = (distances[:, pattern].sum(axis=1) / distances.sum(axis=1))[pattern]
    actual = compute_cluster_distances(
        tree, compute_normalised_heights(tree), np.column_stack([pattern, np.arange(15) == 3])
    )
    assert actual[pattern, 0] == pytest.approx(scores / scores.mean())
    assert np.isnan(actual[3, 1])
