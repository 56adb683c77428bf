from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import domsieve
from domsieve import merge_profiles, superpose
from domsieve.folds.neighbours import select_neighbour_pairs
from tests.structure_helpers import STRUCTURES, assert_same_rows

LIBRARY = domsieve.read_fold_library(STRUCTURES / "library_v1.zip")


def get_rows(name):
    return LIBRARY.get_rows(LIBRARY.names.index(name))


def get_observed(name):
    return LIBRARY.observed[get_rows(name)]


def make_template_mask(*names):
    return np.isin(LIBRARY.names, names)


@pytest.mark.parametrize(
    ("one", "other", "tm_score", "tolerance"),
    [("d1cih__", "d1lfma_", 0.973, 0.002), ("1zaa1", "1ard", 0.615, 0.02), ("1A7G", "2sdf", 0.314, 0.05)],
)
def test_superpose_matches_tm_align(one, other, tm_score, tolerance):
    assert superpose(get_observed(one), get_observed(other)).tm_score == pytest.approx(tm_score, abs=tolerance)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(0, 70), st.integers(1, 20))
def test_superpose_aligns_rotated_copy_with_deletion(seed, start, length):
    whole = get_observed("d1cih__")
    kept = np.delete(np.arange(len(whole)), np.s_[start : start + length])
    moved = Rotation.random(random_state=seed).apply(whole.coordinates[kept]) + 300
    superposition = superpose(whole, replace(whole[kept], coordinates=moved.astype(np.float32)))
    assert superposition.pairs.tolist() == [[old, new] for new, old in enumerate(kept)]
    assert (superposition.tm_score, superposition.rmsd) == pytest.approx((1, 0), abs=0.01)


def test_superpose_rejects_mirror_image():
    original = get_observed("d1cih__")
    assert superpose(original, replace(original, coordinates=-original.coordinates)).tm_score < 0.45


@pytest.mark.parametrize(("reliable", "aligned"), [(60, 60), (30, 30), (29, 0)])
def test_superpose_aligns_only_reliable_residues(reliable, aligned):
    original = get_observed("d1cih__")
    superposition = superpose(
        replace(original, reliable=np.arange(len(original)) >= len(original) - reliable), original
    )
    assert superposition.pairs.tolist() == [[index, index] for index in range(len(original) - aligned, len(original))]


def test_select_neighbour_pairs_covers_each_family_of_superfamily():
    classes = ("a.1.1.2", "a.1.2.1", "a.1.1.1", "a.1.1.1", "a.1.1.1", "", "a.1.1.3", "")
    pairs = select_neighbour_pairs(replace(LIBRARY, classes=classes), 3)
    assert {member for pair in pairs for member in pair} == {0, 2, 3, 4, 6}
    assert {(0, 2), (0, 3), (0, 4), (2, 6), (3, 6), (4, 6), (0, 6)} <= set(pairs)
    assert select_neighbour_pairs(LIBRARY, 0) == []


def test_merge_profiles_follows_structural_alignment():
    merged, original = merge_profiles(LIBRARY), LIBRARY.profile
    tuna, yeast = get_rows("d1lfma_"), get_rows("d1cih__")
    superposition = superpose(get_observed("d1cih__"), get_observed("d1lfma_"))
    assert (superposition.pairs[:, 0] == superposition.pairs[:, 1] + 5).all()
    donor_weights = original.depth[yeast][5:] / (1 + (superposition.distances / 3) ** 2)
    expected = original.frequencies[tuna] + donor_weights[:, None] * original.frequencies[yeast][5:]
    np.testing.assert_allclose(merged.frequencies[tuna], expected / expected.sum(axis=1, keepdims=True), atol=1e-3)
    assert merged.core[yeast].tolist() == [0] * 5 + [1] * 103
    assert (merged.depth[tuna] > original.depth[tuna]).all()
    assert (merged.frequencies[get_rows("2sdf")] == original.frequencies[get_rows("2sdf")]).all()


def test_merge_profiles_exclusion_equals_removal():
    without = make_template_mask("1zaa1", "d1cih__")
    rest = merge_profiles(LIBRARY, without, np.flatnonzero(~without))
    assert_same_rows(rest, merge_profiles(LIBRARY.select_templates(~without)))
    assert (rest.frequencies != merge_profiles(LIBRARY, templates=np.flatnonzero(~without)).frequencies).any()


def test_merge_profiles_skips_low_tm_scores():
    dissimilar = replace(
        LIBRARY, superpositions=replace(LIBRARY.superpositions, tm_scores=np.full(4, 0.49, np.float32))
    )
    assert_same_rows(merge_profiles(dissimilar), merge_profiles(LIBRARY, without=np.ones(len(LIBRARY), bool)))


def test_superpose_ignores_single_confident_helix():
    cytochrome, finger = get_observed("d1cih__"), get_observed("1zaa1")
    poor = replace(cytochrome, reliable=np.isin(np.arange(len(cytochrome)), range(93, 105)))
    assert superpose(poor, finger).tm_score == 0
