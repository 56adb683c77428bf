"""The linker index (Suyama and Ohara 2003), and the hidden Markov model over it (Bae, Mallick and Elsik 2005)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from domsieve.linkers.domains import DOMAIN, LINKER, UNKNOWN, LabelledResidues
from domsieve.linkers.residues import OTHER, Residues
from domsieve.util.neural import compute_logistic
from domsieve.util.parallel import track_progress
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

_BURN_IN_FRACTION = 0.25
_MIN_VARIANCE = 1e-8


# fmt: off
PUBLISHED_INDEX = np.array([
    0.0166, 0.5724, -0.1278, -0.1794, 0.3561, -0.0442, 0.1643, 0.2758, -0.2134, 0.2523,
    0.0197, -0.0786, -0.4188, -0.1051, -0.0762, -0.1629, -0.0701, 0.1782, 0.3836, 0.2500,
], np.float32)
"""From Elsik's slides, in the order of `AMINO_ACIDS`."""
# fmt: on

_PSEUDOCOUNTS = 20


_MAX_NEWTON_STEPS = 25
_RIDGE = 1e-3


class MarkovModel(NamedTuple):
    domain_mean: float
    linker_mean: float
    domain_sd: float
    linker_sd: float
    enter: float
    """The probability that a linker residue follows a domain residue."""
    leave: float
    begin: float
    """The probability that a protein's first residue is in a linker."""

    def predict_probabilities(self, values: Float32Array, offsets: IndexArray) -> Float32Array:
        """Return each residue's posterior probability of the linker state."""
        return self._decode(self._compute_evidence(values), offsets, np.empty(0, np.float32))

    def draw_states(
        self, values: Float32Array, offsets: IndexArray, known_states: NDArray[np.int8], rng: np.random.Generator
    ) -> BoolArray:
        """Sample a state path for all proteins, conditional on `values` and `known_states`."""
        evidence = np.where(known_states == UNKNOWN, self._compute_evidence(values), known_states)
        return self._decode(evidence, offsets, rng.random(len(values), np.float32)) > 0

    def _compute_evidence(self, values: Float32Array) -> Float32Array:
        """Return the linker state's emission likelihood, divided by the sum of both states' likelihoods."""
        domain, linker = (values - self.domain_mean) / self.domain_sd, (values - self.linker_mean) / self.linker_sd
        return compute_logistic((domain**2 - linker**2) / 2 + float(np.log(self.domain_sd / self.linker_sd)))

    def _decode(self, evidence: Float32Array, offsets: IndexArray, uniforms: Float32Array) -> Float32Array:
        from domsieve.linkers.decoding import run_forward_backward  # numba is slow to load

        return run_forward_backward(evidence, offsets, self.enter, self.leave, self.begin, uniforms)


def sample_models(
    values: Float32Array, offsets: IndexArray, known_states: NDArray[np.int8], iterations: int, seed: int
) -> Float64Array:
    """Run a Gibbs sampler that alternates between the parameters and the unknown states.

    Returns the draws after burn-in, with one row of `MarkovModel`'s fields each. If no linker is known, the lowest
    decile of `values` initialises the linker state.
    """
    rng = np.random.default_rng(seed)
    is_linker = known_states == LINKER if (known_states == LINKER).any() else values < np.quantile(values, 0.1)
    is_linker &= known_states != DOMAIN
    draws = []
    for _ in track_progress(range(iterations), "Gibbs sampling", iterations):
        model = _draw_model(values, offsets, is_linker, rng)
        is_linker = model.draw_states(values, offsets, known_states, rng)
        draws.append(model)
    return np.array(draws[int(_BURN_IN_FRACTION * iterations) :])


def fit_index(labelled: LabelledResidues) -> Float32Array:
    """Return -ln(frequency in linkers / frequency in domains) per amino acid, with pseudocounts."""
    linker, domain = (
        np.bincount(labelled.residues.codes[labelled.states == state], minlength=OTHER)[:OTHER]
        for state in (LINKER, DOMAIN)
    )
    domain_frequencies = (domain + 1) / (domain + 1).sum()
    linker_frequencies = (linker + _PSEUDOCOUNTS * domain_frequencies) / (linker.sum() + _PSEUDOCOUNTS)
    return np.asarray(-np.log(linker_frequencies / domain_frequencies), np.float32)


def compute_smoothed_index(residues: Residues, index: Float32Array, window: int) -> Float32Array:
    """Return each residue's mean `index` over `window`. Non-standard residues count as 0.

    >>> compute_smoothed_index(Residues.from_sequences(["PPX"]), PUBLISHED_INDEX, 3).round(2)
    array([-0.42, -0.28, -0.21], dtype=float32)
    """
    return residues.compute_window_means(np.append(index, 0)[residues.codes], window)


def fit_logistic(features: Sequence[NDArray[Any]], is_true: BoolArray) -> list[float]:
    """Fit a logistic regression by Newton's method, and return the intercept followed by one slope per feature."""
    design = np.stack([np.ones(len(is_true)), *features])
    weights = np.zeros(len(design))
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = compute_logistic(weights @ design)
        hessian = design * (probabilities * (1 - probabilities)) @ design.T + _RIDGE * np.eye(len(design))
        step = np.linalg.solve(hessian, design @ (is_true - probabilities) - _RIDGE * weights)
        weights += step
        if abs(step).max() < 1e-6:
            break
    return list(weights.round(5).tolist())


def _draw_model(
    values: Float32Array, offsets: IndexArray, is_linker: BoolArray, rng: np.random.Generator
) -> MarkovModel:
    """Draw the parameters under weak conjugate priors: uniform for probabilities, one pseudo-residue per state."""
    prior_mean, prior_variance = float(values.mean()), float(values.var()) + _MIN_VARIANCE
    means, deviations = [], []
    for state_values in (values[~is_linker], values[is_linker]):
        count, total = len(state_values) + 1, float((state_values - prior_mean).sum())
        squares = prior_variance + float(np.square(state_values - prior_mean).sum()) - total**2 / count
        variance = squares / rng.chisquare(count)
        means.append(rng.normal(prior_mean + total / count, np.sqrt(variance / count)))
        deviations.append(float(np.sqrt(variance)))

    is_same_protein = np.ones(len(values) - 1, bool)
    is_same_protein[offsets[1:-1] - 1] = False
    before, changes = is_linker[:-1], is_linker[1:] != is_linker[:-1]

    def draw_probability(is_success: BoolArray, is_trial: BoolArray | bool = True) -> float:
        return rng.beta(1 + np.count_nonzero(is_trial & is_success), 1 + np.count_nonzero(is_trial & ~is_success))

    enter, leave = (
        draw_probability(changes, is_same_protein & ~before),
        draw_probability(changes, is_same_protein & before),
    )
    begin = draw_probability(is_linker[offsets[:-1]])
    return MarkovModel(means[0], means[1], deviations[0], deviations[1], enter, leave, begin)
