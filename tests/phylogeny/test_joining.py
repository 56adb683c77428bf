from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from domsieve import InputError, format_newick, neighbour_joining, parse_newick
from domsieve.phylogeny import joining
from tests.helpers import compute_bipartitions, compute_path_lengths, make_random_tree


def make_names(count):
    return [f"g{leaf:03}" for leaf in range(count)]


def make_symmetric(values):
    return np.triu(values, 1) + np.triu(values, 1).T


@pytest.mark.parametrize("seed", range(20))
def test_neighbour_joining_recovers_additive_tree(seed):
    tree = make_random_tree(seed, 3 + 3 * seed)
    joined = neighbour_joining(compute_path_lengths(tree), make_names(3 + 3 * seed))
    assert compute_bipartitions(joined) == compute_bipartitions(tree)
    assert compute_path_lengths(joined) == pytest.approx(compute_path_lengths(tree))


@pytest.mark.parametrize("seed", range(20))
def test_neighbour_joining_matches_scikit_bio(seed, monkeypatch):
    skbio = pytest.importorskip("skbio")
    monkeypatch.setattr(joining, "_RESCAN_CELLS", 300)
    count = 4 + 6 * seed
    distances = make_symmetric(np.random.default_rng(seed).random((count, count)))
    if seed % 2:
        distances += compute_path_lengths(make_random_tree(seed, count))
    theirs = parse_newick(str(skbio.tree.nj(skbio.DistanceMatrix(distances, make_names(count)), neg_as_zero=False)))
    ours = neighbour_joining(distances, make_names(count))
    assert compute_bipartitions(ours) == compute_bipartitions(theirs)
    assert compute_path_lengths(ours) == pytest.approx(compute_path_lengths(theirs), abs=1e-8)


def compute_textbook_newick(distances):
    """In exact fractions, so that a tie is a tie. A cluster goes by its first name."""
    labels = make_names(len(distances))
    d = {(a, b): Fraction(int(distances[i, j])) for i, a in enumerate(labels) for j, b in enumerate(labels)}
    clusters = {label: label for label in labels}
    while len(clusters) > 3:
        u = {a: sum(d[a, b] for b in clusters) / (len(clusters) - 2) for a in clusters}
        _, a, b = min((d[a, b] - u[a] - u[b], a, b) for a, b in combinations(sorted(clusters), 2))
        clusters[a] = f"({clusters[a]},{clusters.pop(b)})"
        for other in clusters.keys() - {a}:
            d[a, other] = d[other, a] = (d[a, other] + d[b, other] - d[a, b]) / 2
    return f"({','.join(clusters.values())});"


@pytest.mark.parametrize("seed", range(30))
def test_neighbour_joining_breaks_ties_by_name(seed):
    random = np.random.default_rng(seed)
    distances = make_symmetric(random.integers(0, 1 + seed % 4, (14, 14)))
    order = random.permutation(14)
    ours = neighbour_joining(distances[np.ix_(order, order)] / 7, [make_names(14)[row] for row in order])
    assert compute_bipartitions(ours) == compute_bipartitions(parse_newick(compute_textbook_newick(distances)))


def test_neighbour_joining_splits_distance_of_two_leaves():
    assert format_newick(neighbour_joining([[0, 1], [1, 0]], "ab")) == "(a:0.5,b:0.5);"


@pytest.mark.parametrize("distances", [[[0, 1], [2, 0]], [[0, np.nan], [np.nan, 0]], [[1, 1], [1, 1]], [[0]]])
def test_neighbour_joining_rejects_invalid_matrix(distances):
    with pytest.raises(InputError):
        neighbour_joining(distances, "ab")
