"""The fitted sequence models and their thresholds. scripts/training/linkers.py writes the shipped weights."""

import json
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.errors import InputError, validate_minimum
from domsieve.linkers.domains import DOMAIN, LINKER, UNKNOWN, Domains, LabelledResidues
from domsieve.linkers.markov import MarkovModel, compute_smoothed_index, fit_index, fit_logistic, sample_models
from domsieve.linkers.neural import FamilyEvidence, LinkerNetwork
from domsieve.linkers.residues import AMINO_ACIDS, Residues
from domsieve.util.arrays import find_unique
from domsieve.util.neural import WindowCNN, compute_logistic
from domsieve.util.typing import Float32Array, Float64Array, IndexArray

WEIGHTS_FILE = "weights.json"
BOUNDARY_WEIGHTS_FILE = "boundary_weights.json"
DECIMALS = 4
"""The precision of reported probabilities."""

_MIN_TRAINING_PROTEINS = 10
_BATCH_RESIDUES = 100_000


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """Sensitivity and precision of residue scores at every cut-off."""

    cutoffs: Float64Array
    """The distinct scores, in descending order."""
    linker: IndexArray
    """The number of linker residues that reach each cut-off; likewise `domain`."""
    domain: IndexArray

    @classmethod
    def from_scores(cls, scores: NDArray[Any], states: NDArray[np.int8]) -> Self:
        """Build the curve from `scores`, ignoring residues whose state is unknown.

        >>> ThresholdCurve.from_scores(np.array([0.9, 0.8, 0.7, 0.1, 1.0]), np.array([1, 0, 1, 0, -1])).auc
        0.75
        """
        linker, domain = (np.sort(-scores[states == state]) for state in (LINKER, DOMAIN))
        negated = find_unique(np.concatenate([linker, domain]))
        return cls(-negated.astype(float), *(np.searchsorted(values, negated, "right") for values in (linker, domain)))

    @property
    def sensitivity(self) -> Float64Array:
        return np.asarray(self.linker / self.linker[-1])

    @property
    def precision(self) -> Float64Array:
        return self.linker / (self.linker + self.domain)

    @property
    def auc(self) -> float:
        """The probability that a linker residue outscores a domain residue; a tie counts half."""
        return float(np.trapezoid(np.append(0, self.sensitivity), np.append(0, self.domain / self.domain[-1])))

    @property
    def break_even_index(self) -> int:
        """The index of the cut-off at which sensitivity equals precision."""
        return int(np.searchsorted(self.linker + self.domain, self.linker[-1]))

    @property
    def break_even(self) -> float:
        """The value at which sensitivity equals precision, interpolated across ties."""
        called, sensitivity = np.append(0, self.linker + self.domain), np.append(0, self.sensitivity)
        return float(np.interp(self.linker[-1], called, sensitivity))

    @property
    def linker_fraction(self) -> float:
        """The fraction of labelled residues that are linker, which is the precision of a random predictor."""
        return float(self.precision[-1])


@dataclass(frozen=True, eq=False)
class IndexModel:
    """A linker index, with a logistic and a hidden Markov model over it. Returned by `fit_linker_index`."""

    index: Float32Array
    window: int
    line: list[float]
    """The intercept and slope of the log odds of a linker, against the smoothed index."""
    markov: MarkovModel
    thresholds: dict[str, float]
    """For `index` and `hmm`, the threshold at which sensitivity equals precision in training."""
    notes: Notes = field(default_factory=dict)

    @classmethod
    def fit(cls, examples: LabelledResidues, index: Float32Array, window: int, iterations: int, seed: int) -> Self:
        residues, states = examples
        values, is_known = compute_smoothed_index(residues, index, window), states != UNKNOWN
        line = fit_logistic([values[is_known]], states[is_known] == LINKER)
        draws = sample_models(values, residues.offsets, states, iterations, seed)
        model = cls(index, window, line, MarkovModel(*draws.mean(axis=0).round(6).tolist()), {})
        for method in ("index", "hmm"):
            model.thresholds[method] = find_break_even_threshold(
                model.predict_probabilities(residues, method), examples
            )
        return model

    @classmethod
    def from_lists(cls, stored: dict[str, Any]) -> Self:
        index, markov = np.array(stored["index"], np.float32), MarkovModel(**stored["markov"])
        notes: Notes = {"linker index": "as published"}
        return cls(index, stored["window"], stored["line"], markov, stored["thresholds"], notes)

    def to_lists(self) -> dict[str, Any]:
        scalars = {"window": self.window, "line": self.line, "thresholds": self.thresholds}
        return {"index": self.table["index"].tolist(), "markov": self.markov._asdict(), **scalars}

    @property
    def table(self) -> pd.DataFrame:
        """`amino_acid index`."""
        return pd.DataFrame({"amino_acid": list(AMINO_ACIDS), "index": self.index.astype(float).round(DECIMALS)})

    def smooth_index(self, residues: Residues) -> Float32Array:
        batches = residues.iter_batches(_BATCH_RESIDUES)
        return np.concatenate([compute_smoothed_index(batch, self.index, self.window) for batch in batches])

    def predict_probabilities(
        self, residues: Residues, method: str, smoothed: Float32Array | None = None
    ) -> Float32Array:
        values = self.smooth_index(residues) if smoothed is None else smoothed
        if method == "hmm":
            return self.markov.predict_probabilities(values, residues.offsets)
        return compute_logistic(self.line[0] + self.line[1] * values)


@dataclass(frozen=True, eq=False)
class NetworkModel:
    """The neural network with its calibration."""

    network: LinkerNetwork
    line: list[float]
    """The intercept and slope of the log odds of a linker, against the network's score."""
    family_slopes: list[float]
    """The slope of the log odds against each alignment feature."""
    threshold: float

    @classmethod
    def from_lists(cls, stored: dict[str, Any]) -> Self:
        network = LinkerNetwork(np.array(stored["properties"], np.float32), WindowCNN.from_lists(stored))
        return cls(network, stored["line"], stored["family_slopes"], stored["threshold"])

    def to_lists(self) -> dict[str, Any]:
        scalars = {"line": self.line, "family_slopes": self.family_slopes, "threshold": self.threshold}
        properties = self.network.properties.astype(float).round(DECIMALS).tolist()
        return {**scalars, "properties": properties, **self.network.network.to_lists()}

    def predict_probabilities(self, scores: Float32Array, family: FamilyEvidence | None = None) -> Float32Array:
        return compute_logistic(self.compute_log_odds(scores, family))

    def compute_log_odds(self, scores: Float32Array, family: FamilyEvidence | None = None) -> Float32Array:
        log_odds = self.line[0] + self.line[1] * scores
        if family:
            for slope, feature in zip(self.family_slopes, family.features, strict=True):
                log_odds[family.indices] += slope * feature
        return log_odds


@cache
def load_models() -> tuple[NetworkModel, IndexModel]:
    stored = json.loads(files("domsieve.linkers").joinpath(WEIGHTS_FILE).read_bytes())
    return NetworkModel.from_lists(stored["network"]), IndexModel.from_lists(stored["published_index"])


@cache
def load_boundary_weights() -> dict[str, Float64Array]:
    """Load the regression weights for `sequence`, `homologues` and `structure`, from scripts/training/boundaries.py."""
    stored = json.loads(files("domsieve.linkers").joinpath(BOUNDARY_WEIGHTS_FILE).read_bytes())
    return {source: np.array(weights) for source, weights in stored.items()}


def fit_linker_index(
    domains: Domains,
    *,
    window: int = defaults.LINKER_WINDOW,
    iterations: int = defaults.GIBBS_ITERATIONS,
    seed: int = defaults.SEED,
) -> IndexModel:
    """Fit the linker index, and the hidden Markov model over it, to proteins with known domains.

    It trains on one protein per architecture that has a linker: 4 to 20 residues between two domains.

    Args:
        domains: From `locate_domains`.
        window: The odd number of residues over which the index is averaged.
        iterations: Iterations of the Gibbs sampler. The first quarter are burn-in.
        seed: Random seed of the sampler.

    Returns:
        A model for `predict_linkers`.

    Raises:
        InputError: Fewer than ten architectures have a linker, or a parameter is out of range.
    """
    validate_training_parameters(window, iterations)
    examples = select_training_examples(domains)
    model = IndexModel.fit(examples, fit_index(examples), window, iterations, seed)
    model.notes["linker index"] = f"fitted to {len(domains.representatives):,} proteins of distinct architecture"
    model.notes.update({"Gibbs iterations": iterations, "seed": seed})
    return model


def select_training_examples(domains: Domains) -> LabelledResidues:
    if len(domains.representatives) < _MIN_TRAINING_PROTEINS:
        raise InputError(
            f"Fitting needs at least {_MIN_TRAINING_PROTEINS} proteins of distinct architecture with a linker "
            f"({defaults.MIN_LINKER_LENGTH} to {defaults.MAX_LINKER_LENGTH} residues between two domains), and these "
            f"domains give {len(domains.representatives)}. Provide the domains of a whole proteome."
        )
    return domains.labelled.take(domains.representatives)


def validate_training_parameters(window: int, iterations: int) -> None:
    if window not in range(1, defaults.MAX_LINKER_WINDOW + 1, 2):
        raise InputError(f"`window` must be an odd number from 1 to {defaults.MAX_LINKER_WINDOW}; got {window}.")
    validate_minimum("iterations", iterations, defaults.MIN_GIBBS_ITERATIONS)


def find_break_even_threshold(probabilities: Float32Array, examples: LabelledResidues) -> float:
    curve = ThresholdCurve.from_scores(probabilities, examples.states)
    return round(float(curve.cutoffs[curve.break_even_index]), DECIMALS)
