"""The evolutionary rate of each alignment column by empirical Bayes, and ConSurf's conservation grades.

The model is Rate4Site's (Mayrose et al. 2004): a neighbour-joining tree, JTT substitutions, and a gamma prior on the
rates. Likelihoods are computed once on a fixed grid of rates, so fitting the prior needs no further tree traversal.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from domsieve.core.alignment import LETTERS, STANDARD_LETTERS, Alignment, Alphabet, encode_letters
from domsieve.core.tree import Tree
from domsieve.phylogeny.joining import join_neighbours_inplace
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray, UInt8Array

MAX_SEQUENCES = 500
"""A deeper alignment is represented by this many of its distinct rows."""
GRADE_COUNT = 9

# Jones, Taylor and Thornton (1992): the lower triangle of the exchangeabilities, and the equilibrium frequencies.
_JTT_LETTERS = "ARNDCQEGHILKMFPSTWYV"
_JTT_EXCHANGEABILITIES = """
     58
     54  45
     81  16 528
     56 113  34  10
     57 310  86  49   9
    105  29  58 767   5 323
    179 137  81 130  59  26 119
     27 328 391 112  69 597  26  23
     36  22  47  11  17   9  12   6  16
     30  38  12   7  23  72   9   6  56 229
     35 646 263  26   7 292 181  27  45  21  14
     54  44  30  15  31  43  18  14  33 479 388  65
     15   5  10   4  78   4   5   5  40  89 248   4  43
    194  74  15  15  14 164  18  24 115  10 102  21  16  17
    378 101 503  59 223  53  30 201  73  40  59  47  29  92 285
    475  64 232  38  42  51  32  33  46 245  25 103 226  12 118 477
      9 126   8   4 115  18  10  55   8   9  52  10  24  53   6  35  12
     11  20  70  46 209  24   7   8 573  32  24   8  18 536  10  63  21  71
    298  17  16  31  62  20  45  47  11 961 180  14 323  62  23  38 112  25  16
"""
_JTT_FREQUENCIES = """
    0.076748 0.051691 0.042645 0.051544 0.019803 0.040752 0.061830 0.073152 0.022944 0.053761
    0.091904 0.058676 0.023826 0.040126 0.050901 0.068765 0.058565 0.014261 0.032102 0.066005
"""

_RATE_GRID = np.geomspace(0.02, 10, 24)
_LOG_RATE_STEP = np.log(_RATE_GRID[1] / _RATE_GRID[0])
_PRIOR_SHAPES = np.geomspace(0.2, 10, 30)
_PRIOR_MEANS = np.geomspace(0.5, 3, 19)
_MIN_BRANCH_LENGTH, _MAX_DISTANCE = 1e-3, 5.0  # substitutions per site
_BLOCK_COLUMNS = 512

# ConSurf's criteria for insufficient data.
_MIN_RESIDUES = 6
_MAX_GRADE_SPAN = 3


class Rates(NamedTuple):
    """The posterior rate of each column, relative to the tree's branch lengths."""

    mean: Float64Array
    lower_quartile: Float64Array
    upper_quartile: Float64Array
    residue_counts: IndexArray
    """The number of residues on which each estimate is based."""


class Grades(NamedTuple):
    """Rates standardised to a mean of 0 and a standard deviation of 1, and their grades."""

    rate: Float64Array
    rate_low: Float64Array
    rate_high: Float64Array
    grade: IndexArray
    """From 1 (variable) to 9 (conserved)."""
    insufficient_data: BoolArray


@dataclass(frozen=True, eq=False)
class SubstitutionModel:
    """A reversible model with one expected substitution per unit of time, as the eigensystem of its rate matrix."""

    letters: str
    frequencies: Float64Array
    eigenvalues: Float64Array
    eigenvectors: Float64Array
    inverse_eigenvectors: Float64Array

    def compute_transitions(self, times: Float64Array) -> Float64Array:
        """Return the transition probabilities, with shape (times, initial states, final states)."""
        decay = np.exp(times[:, None, None] * self.eigenvalues)
        return np.asarray((self.eigenvectors * decay) @ self.inverse_eigenvectors)


@cache
def load_model(alphabet: Alphabet) -> SubstitutionModel:
    """Return JTT for proteins, and Jukes-Cantor for nucleotides."""
    if alphabet == "protein":
        letters, frequencies = _JTT_LETTERS, np.array(_JTT_FREQUENCIES.split(), float)
        exchangeabilities = np.zeros((len(letters), len(letters)))
        exchangeabilities[np.tril_indices(len(letters), -1)] = _JTT_EXCHANGEABILITIES.split()
        exchangeabilities += exchangeabilities.T
    else:
        letters, frequencies, exchangeabilities = STANDARD_LETTERS[alphabet], np.ones(4), 1 - np.eye(4)
    frequencies /= frequencies.sum()
    roots, exit_rates = np.sqrt(frequencies), exchangeabilities @ frequencies
    symmetric = (exchangeabilities * np.outer(roots, roots) - np.diag(exit_rates)) / (frequencies @ exit_rates)
    eigenvalues, vectors = np.linalg.eigh(symmetric)
    return SubstitutionModel(letters, frequencies, eigenvalues, vectors / roots[:, None], vectors.T * roots)


def estimate_rates(alignment: Alignment) -> Rates:
    """Estimate the rate of each column. Gaps and ambiguous residues are missing data."""
    model = load_model(alignment.alphabet)
    states = _encode_distinct_rows(alignment, model)
    residue_counts = np.count_nonzero(states < len(model.letters), axis=0)
    if len(states) == 1:
        return Rates(np.ones(alignment.width), np.ones(alignment.width), np.ones(alignment.width), residue_counts)
    tree = join_neighbours_inplace(_estimate_distances(states, model), [f"{row:06}" for row in range(len(states))])
    leaf_states = states[[int(name) for name in tree.leaf_names]]
    blocks = np.split(leaf_states, range(_BLOCK_COLUMNS, alignment.width, _BLOCK_COLUMNS), axis=1)
    log_likelihoods = np.vstack([compute_log_likelihoods(tree, block, model, _RATE_GRID) for block in blocks])
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    posteriors = likelihoods * _fit_prior(likelihoods)
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    lower, upper = (_compute_quantiles(posteriors, probability) for probability in (0.25, 0.75))
    return Rates(posteriors @ _RATE_GRID, lower, upper, residue_counts)


def compute_log_likelihoods(
    tree: Tree, leaf_states: UInt8Array, model: SubstitutionModel, rates: Float64Array
) -> Float64Array:
    """Run Felsenstein's pruning algorithm, and return log likelihoods with shape (columns, rates).

    `leaf_states` has shape (leaves, columns). It indexes `model.letters`, and one past the last is missing data.
    """
    states_by_leaf = dict(zip(tree.leaves.tolist(), leaf_states, strict=True))
    log_scales = np.zeros((len(rates), leaf_states.shape[1]))
    partials: dict[int, Float64Array] = {}  # shape (rates, states, columns)
    for node, parent in reversed(tree.branches):
        transitions = model.compute_transitions(rates * max(tree.lengths[node], _MIN_BRANCH_LENGTH))
        if node in states_by_leaf:
            message = np.insert(transitions, len(model.letters), 1, axis=2)[:, :, states_by_leaf[node]]
        else:
            message = transitions @ partials.pop(node)
        if parent in partials:
            message *= partials[parent]
            scales = message.max(axis=1, keepdims=True)  # prevents underflow in deep trees
            message /= scales
            log_scales += np.log(scales[:, 0])
        partials[parent] = message
    return np.asarray(np.log(model.frequencies @ partials[0]) + log_scales).T


def assign_grades(rates: Rates, is_scored: BoolArray) -> Grades:
    """Standardise `rates` over the columns in `is_scored`, and bin them as ConSurf does (Landau et al. 2005).

    The nine bins have equal widths. Grade 9 starts at the lowest rate, grade 5 is centred on the mean, and grade 1
    has no upper limit.
    """
    sample = rates.mean[is_scored]
    if np.allclose(sample, sample[0]):
        zeros = np.zeros(len(rates.mean))
        return Grades(zeros, zeros, zeros, np.full(len(zeros), GRADE_COUNT // 2 + 1), np.ones(len(zeros), bool))
    z_scores = (np.array([rates.mean, rates.lower_quartile, rates.upper_quartile]) - sample.mean()) / sample.std()
    minimum = z_scores[0, is_scored].min()
    bins = np.floor((1 - z_scores / minimum) * GRADE_COUNT / 2).astype(np.intp)
    grades, max_grades, min_grades = (GRADE_COUNT - bins).clip(1, GRADE_COUNT)
    is_insufficient = (rates.residue_counts < _MIN_RESIDUES) | (max_grades - min_grades > _MAX_GRADE_SPAN)
    return Grades(z_scores[0], z_scores[1], z_scores[2], grades, is_insufficient)


def _encode_distinct_rows(alignment: Alignment, model: SubstitutionModel) -> UInt8Array:
    """Return up to `MAX_SEQUENCES` distinct rows as model states. Sorting makes them independent of the row order."""
    state_by_code = np.full(len(LETTERS), len(model.letters), np.uint8)
    state_by_code[encode_letters(model.letters)] = np.arange(len(model.letters))
    rows = sorted({row.tobytes() for row in state_by_code[alignment.codes.T]})
    indices = np.linspace(0, len(rows) - 1, min(len(rows), MAX_SEQUENCES)).round().astype(int)
    return np.array([np.frombuffer(rows[index], np.uint8) for index in indices])


def _estimate_distances(states: UInt8Array, model: SubstitutionModel) -> Float64Array:
    """Return the pairwise distances at which the model expects the observed identities."""

    def count_shared(mask: BoolArray) -> Float32Array:
        indicators = mask.astype(np.float32)
        return indicators @ indicators.T

    overlaps = count_shared(states < len(model.letters)).astype(float)
    matches = np.sum([count_shared(states == state) for state in range(len(model.letters))], axis=0, dtype=float)
    # One pseudocount gives fragments that do not overlap the mean identity.
    identities = (matches + matches.sum() / max(overlaps.sum(), 1)) / (overlaps + 1)
    times = np.linspace(_MAX_DISTANCE, 0, 200)
    expected_identities = model.compute_transitions(times).diagonal(axis1=1, axis2=2) @ model.frequencies
    distances = np.interp(identities, expected_identities, times)
    np.fill_diagonal(distances, 0)
    return np.asarray(distances)


def _fit_prior(likelihoods: Float64Array) -> Float64Array:
    """Return the gamma distribution on `_RATE_GRID` with the maximum marginal likelihood.

    Its mean is free, which corrects the tree's scale for the rate variation that the distances ignore.
    """
    shapes, means = (grid.reshape(-1, 1) for grid in np.meshgrid(_PRIOR_SHAPES, _PRIOR_MEANS))
    priors = _RATE_GRID**shapes * np.exp(-shapes * _RATE_GRID / means)
    priors[:, :1] /= -np.expm1(-shapes * _LOG_RATE_STEP)  # the first cell includes all lower rates
    priors /= priors.sum(axis=1, keepdims=True)
    return np.asarray(priors[np.log(likelihoods @ priors.T).sum(axis=0).argmax()])


def _compute_quantiles(posteriors: Float64Array, probability: float) -> Float64Array:
    """Return a quantile of each row of `posteriors`, interpolating the log rate within a grid cell."""
    cumulative = posteriors.cumsum(axis=1)
    cells = np.arange(len(posteriors)), (cumulative < probability).sum(axis=1)
    offsets = 0.5 - (cumulative[cells] - probability) / posteriors[cells]
    return np.asarray(_RATE_GRID[cells[1]] * np.exp(offsets * _LOG_RATE_STEP))
