from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import norm

from domsieve.linkers.domains import UNKNOWN
from domsieve.linkers.markov import MarkovModel, sample_models

MODEL = MarkovModel(
    domain_mean=0.05, linker_mean=-0.15, domain_sd=0.1, linker_sd=0.07, enter=0.02, leave=0.1, begin=0.3
)
VALUES = np.array([0.1, -0.2, -0.05, -0.1, 0.02, -0.12], np.float32)


def enumerate_paths(values):
    paths = np.array(list(product((0, 1), repeat=len(values))))
    step = [[1 - MODEL.enter, MODEL.enter], [MODEL.leave, 1 - MODEL.leave]]
    emitted = norm.pdf(values, np.take(MODEL[:2], paths), np.take(MODEL[2:4], paths)).prod(axis=1)
    moved = [
        (MODEL.begin if path[0] else 1 - MODEL.begin) * np.prod([step[a][b] for a, b in pairwise(path)])
        for path in paths
    ]
    return paths, emitted * moved / (emitted @ moved)


def simulate_values(proteins, length, rng):
    states = np.empty((proteins, length), np.int8)
    states[:, 0] = rng.random(proteins) < MODEL.begin
    for index in range(1, length):
        states[:, index] = rng.random(proteins) < np.where(states[:, index - 1], 1 - MODEL.leave, MODEL.enter)
    states = states.ravel()
    return rng.normal(np.take(MODEL[:2], states), np.take(MODEL[2:4], states)).astype(np.float32), states


def test_predict_probabilities_matches_path_enumeration():
    expected = [probabilities @ paths for paths, probabilities in map(enumerate_paths, (VALUES[:1], VALUES[1:]))]
    assert MODEL.predict_probabilities(VALUES, np.array([0, 1, 6])) == pytest.approx(np.concatenate(expected), abs=1e-6)


def test_draw_states_matches_conditional_distribution():
    known, draws = np.array([UNKNOWN, UNKNOWN, 0, UNKNOWN, UNKNOWN, 1], np.int8), 40_000
    paths, probabilities = enumerate_paths(VALUES)
    probabilities *= ((paths == known) | (known == UNKNOWN)).all(axis=1)
    rng, offsets = np.random.default_rng(0), np.arange(draws + 1) * 6
    drawn = MODEL.draw_states(np.tile(VALUES, draws), offsets, np.tile(known, draws), rng).reshape(draws, 6)
    frequencies = np.bincount(drawn @ 2 ** np.arange(6)[::-1], minlength=64) / draws
    assert frequencies == pytest.approx(probabilities / probabilities.sum(), abs=0.008)


@pytest.mark.parametrize("hidden", [1.0, 0.5, 0.0])
def test_sample_models_recovers_parameters(hidden):
    rng = np.random.default_rng(0)
    values, states = simulate_values(400, 150, rng)
    states[rng.random(len(states)) < hidden] = UNKNOWN
    draws = sample_models(values, np.arange(401) * 150, states, iterations=200, seed=1)
    assert draws.mean(axis=0)[:4] == pytest.approx(MODEL[:4], rel=0.03)
    assert draws.mean(axis=0)[4:] == pytest.approx(MODEL[4:], rel=0.15)
    assert (abs(draws.mean(axis=0) - MODEL) < 3.5 * draws.std(axis=0)).all()
