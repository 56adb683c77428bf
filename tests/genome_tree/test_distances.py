import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from domsieve.genome_tree import distances
from domsieve.genome_tree.distances import GenomeContent, compute_content_distances


def make_content(present):
    return GenomeContent.from_cells(*np.nonzero(present[:, present.any(axis=0)]))


def compute_korbel_similarity(u, v):
    a, b = u.sum(), v.sum()
    return (u * v).sum() * np.hypot(a, b) / (np.sqrt(2) * a * b)


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("jaccard", "jaccard"),
        ("dice", "braycurtis"),
        ("ochiai", "cosine"),
        ("simpson", lambda u, v: 1 - (u * v).sum() / min(u.sum(), v.sum())),
        ("korbel", lambda u, v: 1 - compute_korbel_similarity(u, v)),
        ("log-korbel", lambda u, v: -np.log(compute_korbel_similarity(u, v))),
    ],
)
def test_compute_content_distances_matches_scipy(name, metric, monkeypatch):
    monkeypatch.setattr(distances, "_TILE_SIZE", 7)
    present = np.random.default_rng(1).random((30, 200)) < np.linspace(0, 1, 200)
    present[1] = present[0]
    actual = compute_content_distances(make_content(present), name)
    assert actual == pytest.approx(squareform(pdist(present.astype(float), metric)))
    assert (actual == actual.T).all()
    assert actual[0, 1] == 0


@pytest.mark.parametrize("families", [4095, 4096, 8191, 9000, 12286])
def test_compute_content_distances_is_exact_at_packing_limit(families):
    present = np.ones((5, families), bool)
    present[4, 1:] = False
    present[2, ::3] = False
    expected = squareform(pdist(present[:4].astype(float), "braycurtis"))
    assert compute_content_distances(make_content(present), "dice")[:4, :4] == pytest.approx(expected, abs=1e-12)


def test_compute_content_distances_is_finite_without_shared_families():
    present = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], bool)
    assert compute_content_distances(make_content(present), "log-korbel")[0].tolist() == pytest.approx(
        [0, np.log(2), np.log(4)]
    )


def test_resample_equals_resampling_the_columns_of_the_dense_matrix():
    present = np.hstack([np.eye(12, dtype=bool), np.random.default_rng(0).random((12, 60)) < 0.5])
    columns = np.random.default_rng(3).integers(72, size=72)
    actual = compute_content_distances(make_content(present).resample(np.random.default_rng(3)), "jaccard")
    assert actual == pytest.approx(squareform(pdist(present[:, columns], "jaccard")))
