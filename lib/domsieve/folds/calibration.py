"""Significance of fold recognition scores, and the trained parameters that scripts/training/fold.py writes.

A method's statistic standardises one query's scores against null scores (unrelated templates or decoys). A
`Calibration` then maps the statistic to an error rate: the fraction of unrelated pairs that reach it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.core.fold_library import FoldLibrary
from domsieve.core.residues import SequenceProfile
from domsieve.folds.features import ScoringNetwork
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

_COVARIATE_COUNT = 5

_ERROR_RATES = np.array([0.9, 0.5, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5])
_TOP_UNRELATED_COUNT = 3
_LENGTH_RANGE, _DEPTH_RANGE = (30, 600), (1, 9)
"""Covariates are clipped to these ranges, outside which HOMSTRAD has too few families to fit a trend."""

_FRAGMENT_LENGTH = 16
_OUTLIER_Z_SCORE = 3.5
_MIN_SPREAD = 0.05
_MAX_RELATED_FRACTION = 0.05
_SPREAD_OFFSET = 4.0
_REVERSED_SCORE_WEIGHT = 0.5

PARAMETERS_FILE = "parameters.npz"


class Calibration(NamedTuple):
    """An empirical map from a method's statistic to an error rate."""

    weights: Float64Array
    """Regression weights that predict the statistic of a query's best unrelated templates from its covariates."""
    quantiles: Float64Array
    """For each of `_ERROR_RATES`, the upper quantile of the unrelated statistics divided by that prediction."""

    @classmethod
    def fit(cls, statistics: Float64Array, covariates: Float64Array, is_unrelated: BoolArray) -> Self:
        """Fit to searches with known classes. Each argument has one row per query."""
        best = np.sort(np.where(is_unrelated, statistics, -np.inf))[:, -_TOP_UNRELATED_COUNT:].mean(axis=1)
        weights, *_ = np.linalg.lstsq(covariates, best)
        return cls(weights, np.quantile((statistics / (covariates @ weights)[:, None])[is_unrelated], 1 - _ERROR_RATES))

    def estimate_error_rates(self, statistics: Float64Array, covariates: Float64Array) -> Float64Array:
        """Interpolate for one query or a batch. Beyond the last quantile, the log rate is extrapolated linearly."""
        quantiles, log_rates = self.quantiles, np.log(_ERROR_RATES)
        scaled = statistics / (covariates @ self.weights)[..., None]
        slope = (log_rates[-1] - log_rates[1]) / (quantiles[-1] - quantiles[1])
        return np.asarray(np.exp(np.interp(scaled, quantiles, log_rates) + slope * (scaled - quantiles[-1]).clip(0)))


class Scores(NamedTuple):
    """One query's scores, and the lengths of the corresponding templates."""

    values: Float64Array
    lengths: NDArray[np.int64]
    reversed_values: Float64Array | float = -np.inf
    """The scores of the reversed templates; minus infinity where not computed."""


type Statistic = Callable[[Scores, Scores], Float64Array]
"""Maps scores and null scores to a statistic. Higher is more significant."""
type Shuffle = Callable[[FoldLibrary, int, np.random.Generator], IndexArray]
"""Returns the library rows of a decoy with the length of one template."""


class ScoreTables(NamedTuple):
    """Log-odds, in nats."""

    solvation: Float32Array
    """Shape (burial classes, amino acids)."""
    substitutions: Float32Array
    """Shape (environments, template amino acids, query amino acids)."""
    predicted_states: Float32Array
    """Shape (6, 6), for AGAPE's states."""


@dataclass(frozen=True, eq=False)
class TrainedParameters:
    tables: ScoreTables
    network: ScoringNetwork
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    """By method and `NullModel.source`, as in ``combined by decoys``."""

    def save(self, path: Path) -> None:
        calibrations = {name: np.concatenate(calibration) for name, calibration in self.calibrations.items()}
        np.savez(path, allow_pickle=False, **self.tables._asdict(), **self.network._asdict(), **calibrations)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            arrays = dict(stored)
        tables, network = (
            ScoreTables(*map(arrays.pop, ScoreTables._fields)),
            ScoringNetwork(*map(arrays.pop, ScoringNetwork._fields)),
        )
        return cls(
            tables,
            network,
            {name: Calibration(*np.split(values, [_COVARIATE_COUNT])) for name, values in arrays.items()},
        )


def compute_query_covariates(profile: SequenceProfile) -> Float64Array:
    """Compute the regressors of a query's best null statistics, from its length and profile depth."""
    length = np.log(np.clip(len(profile), *_LENGTH_RANGE))
    depth = np.log(np.clip(profile.depth.mean(dtype=float), *_DEPTH_RANGE))
    return np.array([1, length, length**2, depth, length * depth])


def shuffle_residues(library: FoldLibrary, template: int, rng: np.random.Generator) -> IndexArray:
    """Make a decoy by permuting the template's residues."""
    return np.asarray(library.offsets[template] + rng.permutation(library.lengths[template]))


def shuffle_within_states(library: FoldLibrary, template: int, rng: np.random.Generator) -> IndexArray:
    """Make a decoy by permuting residues within each secondary-structure state."""
    states = library.observed[library.get_rows(template)].secondary
    rows = np.empty(len(states), np.intp)
    rows[np.argsort(states, kind="stable")] = np.lexsort((rng.random(len(states)), states))
    return np.asarray(library.offsets[template] + rows)


def sample_reversed_fragments(library: FoldLibrary, template: int, rng: np.random.Generator) -> IndexArray:
    """Make a decoy from reversed random fragments of the library, which preserves local composition."""
    length = library.lengths[template]
    starts = rng.integers(len(library.profile), size=-(-length // _FRAGMENT_LENGTH))
    return np.asarray((starts[:, None] - np.arange(_FRAGMENT_LENGTH)).ravel()[:length] % len(library.profile))


def compute_z_scores(scores: Scores, unrelated: Scores) -> Float64Array:
    """Standardise against a regression of the null scores on log length, fitted without outliers."""
    x, y = np.log(unrelated.lengths), unrelated.values
    is_inlier = y <= np.quantile(y, 1 - _MAX_RELATED_FRACTION)
    for _ in range(4):
        centre, mean = x[is_inlier].mean(), y[is_inlier].mean()
        # The ridge term keeps the slope near 0 if all templates have similar lengths.
        slope = (x - centre)[is_inlier] @ (y - mean)[is_inlier] / (((x - centre)[is_inlier] ** 2).sum() + 1)
        residuals = y - mean - slope * (x - centre)
        spread = max(residuals[is_inlier].std(), _MIN_SPREAD)
        is_inlier = residuals < _OUTLIER_Z_SCORE * spread
    return np.asarray((scores.values - mean - slope * (np.log(scores.lengths) - centre)) / spread)


def compute_tail_distance(scores: Scores, unrelated: Scores) -> Float64Array:
    """Measure the distance above the null scores' ninth decile, scaled by that decile's distance from the median.

    The length correction is for two summed passes, each with odds proportional to the template's length. A high score
    of the reversed template indicates biased composition or repeats, as in membrane helices, and is penalised.
    """
    median, decile = np.quantile(unrelated.values - 2 * np.log(unrelated.lengths), [0.5, 0.9])
    forward, backward = (values - 2 * np.log(scores.lengths) for values in (scores.values, scores.reversed_values))
    bias = _REVERSED_SCORE_WEIGHT * (backward - median).clip(0)
    return np.asarray((forward - bias - decile) / (decile - median + _SPREAD_OFFSET))


def compute_gumbel_variate(scores: Scores, unrelated: Scores) -> Float64Array:
    """Compute the reduced variate of a Gumbel distribution fitted to the upper quantiles of the null scores."""
    fractions = np.linspace(0.5, 1 - _MAX_RELATED_FRACTION / 2, 20)
    scale, location = np.polyfit(
        -np.log(-np.log(fractions)), np.quantile(compute_z_scores(unrelated, unrelated), fractions), 1
    )
    return np.asarray((compute_z_scores(scores, unrelated) - location) / max(scale, _MIN_SPREAD))


def compute_log_tail_probability(scores: Scores, unrelated: Scores) -> Float64Array:
    """Compute minus the log tail probability, from a linear fit of log score to log tail probability."""
    fractions = np.geomspace(0.5, _MAX_RELATED_FRACTION / 2, 20)

    def to_log_scale(values: Float64Array) -> Float64Array:
        """Shift by the first percentile of the null scores, because global scores may be negative."""
        return np.asarray(np.log1p((values - np.quantile(unrelated.values, 0.01)).clip(0)))

    slope, intercept = np.polyfit(-np.log(fractions), to_log_scale(np.quantile(unrelated.values, 1 - fractions)), 1)
    return np.asarray((to_log_scale(scores.values) - intercept) / max(slope, _MIN_SPREAD))


@cache
def load_default_parameters() -> TrainedParameters:
    return TrainedParameters.load(Path(__file__).with_name(PARAMETERS_FILE))
