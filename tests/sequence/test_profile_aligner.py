"""The aligner against enumeration, a plain dynamic programme and Biopython."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from domsieve.sequence.profile_aligner import (
    AlignerInput,
    AlignerMode,
    TemplateLanes,
    align_profiles,
    compute_match_probabilities,
    score_profiles,
)
from domsieve.sequence.profile_kernels import LANES

MODES = st.builds(AlignerMode, st.booleans(), st.booleans())
SEEDS = st.integers(0, 2**32)


def make_random_input(rng, length):
    return AlignerInput.from_blocks(
        rng.normal(size=(length, 3)), flank_cost=rng.uniform(0, 1, length), skip_cost=rng.uniform(0, 0.6, length)
    )


def compute_gap_cost(query, template, before, after):
    (i, j), (k, m) = before, after
    if (k - i, m - j) == (1, 1):
        return 0
    flanks = query.flank_cost[[i, k]].sum() + template.flank_cost[[j, m]].sum()
    return flanks + query.skip_cost[i + 1 : k].sum() + template.skip_cost[j + 1 : m].sum()


def score_path(query, template, path):
    matches = sum(query.features[i] @ template.features[j] for i, j in path)
    return float(matches - sum(compute_gap_cost(query, template, *step) for step in pairwise(path)))


def is_allowed(query, template, path, mode):
    (i, j), (k, m) = path[0], path[-1]
    return mode.is_local or (min(i, j) == 0 and (k == len(query.skip_cost) - 1 or m == len(template.skip_cost) - 1))


def iter_paths(query, template, mode):
    rows, columns = range(len(query.skip_cost)), range(len(template.skip_cost))
    for size in range(1, min(len(rows), len(columns)) + 1):
        for indices in product(combinations(rows, size), combinations(columns, size)):
            if is_allowed(query, template, path := list(zip(*indices, strict=True)), mode):
                yield path


def score_naively(query, template, mode):
    """Every pair tries every earlier pair, with no gap states."""
    combine = np.logaddexp.reduce if mode.sums_paths else max
    rows, columns = len(query.skip_cost), len(template.skip_cost)
    ending = {}
    for i, j in product(range(rows), range(columns)):
        candidates = [
            ending[cell] - compute_gap_cost(query, template, cell, (i, j)) for cell in product(range(i), range(j))
        ]
        ending[i, j] = float(query.features[i] @ template.features[j]) + combine(
            [*candidates, 0] if mode.is_local or not candidates else candidates
        )
    return combine([score for (i, j), score in ending.items() if mode.is_local or i == rows - 1 or j == columns - 1])


@given(SEEDS, MODES)
def test_score_query_matches_naive_recurrence(seed, mode):
    rng = np.random.default_rng(seed)
    query, *templates = (make_random_input(rng, length) for length in rng.integers(1, 11, 4))
    expected = [score_naively(query, template, mode) for template in templates]
    assert TemplateLanes.from_templates(templates).score_query(query, mode) == pytest.approx(
        expected, abs=0.02 if mode.sums_paths else 1e-4
    )


@given(SEEDS, st.booleans())
def test_align_profiles_reaches_best_score(seed, is_local):
    rng, mode = np.random.default_rng(seed), AlignerMode(is_local)
    query, template = (make_random_input(rng, length) for length in rng.integers(1, 60, 2))
    path = align_profiles(query, template, mode)
    assert (np.diff(path, axis=0) > 0).all()
    assert is_allowed(query, template, path, mode)
    assert score_path(query, template, path) == pytest.approx(
        TemplateLanes.from_templates([template]).score_query(query, mode)[0], abs=1e-3
    )


@given(SEEDS, st.booleans())
def test_compute_match_probabilities_matches_enumeration(seed, is_local):
    rng, mode = np.random.default_rng(seed), AlignerMode(is_local, sums_paths=True)
    query, template = (make_random_input(rng, length) for length in rng.integers(1, 6, 2))
    paths = list(iter_paths(query, template, mode))
    scores = np.array([score_path(query, template, path) for path in paths])
    expected = np.zeros((len(query.skip_cost), len(template.skip_cost)))
    for path, probability in zip(paths, np.exp(scores - logsumexp(scores)), strict=True):
        expected[tuple(np.transpose(path))] += probability
    assert compute_match_probabilities(query, template, mode) == pytest.approx(expected, abs=0.01)


@given(SEEDS)
def test_score_query_matches_biopython(seed):
    rng, blosum = np.random.default_rng(seed), substitution_matrices.load("BLOSUM62")
    first = rng.integers(0, 20, 80)
    second = np.insert(np.delete(first, slice(20, 24)), 50, rng.integers(0, 20, 3))
    # A gap's first residue costs 12 in Biopython's terms: four flanks and one skip.
    query = AlignerInput.from_blocks(np.array(blosum)[first, :20], flank_cost=11 / 4, skip_cost=1)
    template = AlignerInput.from_blocks(np.eye(20)[second], flank_cost=11 / 4, skip_cost=1)
    peer = PairwiseAligner(mode="local", substitution_matrix=blosum, open_gap_score=-12, extend_gap_score=-1)
    expected = peer.score(*("".join(blosum.alphabet[code] for code in codes) for codes in (first, second)))
    assert TemplateLanes.from_templates([template]).score_query(query, AlignerMode())[0] == expected


@pytest.mark.parametrize("mode", [AlignerMode(False), AlignerMode(sums_paths=True)])
def test_score_query_is_independent_of_other_templates(mode):
    rng = np.random.default_rng(1)
    query, *templates = (make_random_input(rng, length) for length in rng.integers(1, 90, 2 * LANES + 7))
    alone = [TemplateLanes.from_templates([template]).score_query(query, mode)[0] for template in templates]
    assert TemplateLanes.from_templates(templates).score_query(query, mode) == pytest.approx(alone, abs=1e-4)


def test_align_profiles_handles_long_perfect_match():
    protein = AlignerInput.from_blocks(
        2 * np.eye(20)[np.random.default_rng(1).integers(0, 20, 1500)] - 0.3, flank_cost=2, skip_cost=1
    )
    protein = protein._replace(features=np.column_stack([protein.features, np.ones(1500, np.float32)]))
    query = protein._replace(features=protein.features * np.float32([1] * 20 + [-1]))
    mode = AlignerMode(sums_paths=True)
    assert TemplateLanes.from_templates([protein]).score_query(query, mode)[0] == pytest.approx(1500 * 3.6, rel=0.001)
    assert align_profiles(query, protein, mode).tolist() == [[index, index] for index in range(1500)]


@given(SEEDS, MODES)
def test_score_profiles_matches_naive_recurrence(seed, mode):
    rng = np.random.default_rng(seed)
    query, template = (make_random_input(rng, length) for length in rng.integers(1, 11, 2))
    assert score_profiles(query, template, mode) == pytest.approx(score_naively(query, template, mode), abs=0.02)
