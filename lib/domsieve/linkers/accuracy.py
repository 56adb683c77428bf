"""Residue-level evaluation of linker prediction, by the cross-validation protocol of Elsik's slides."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.core.notes import Notes
from domsieve.linkers.domains import Domains, LabelledResidues
from domsieve.linkers.markov import fit_index
from domsieve.linkers.models import (
    DECIMALS,
    IndexModel,
    ThresholdCurve,
    load_models,
    select_training_examples,
    validate_training_parameters,
)
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import Float32Array

_TABULATED_CUTOFFS = 200


@dataclass(frozen=True, eq=False)
class LinkerAccuracy:
    curves: Mapping[str, ThresholdCurve]
    proteins: int

    @property
    def table(self) -> pd.DataFrame:
        """`method auc break_even cutoff linker_share`. At `cutoff`, sensitivity and precision are both `break_even`."""
        rows = [
            (method, curve.auc, curve.break_even, curve.cutoffs[curve.break_even_index], curve.linker_fraction)
            for method, curve in self.curves.items()
        ]
        return pd.DataFrame(rows, columns=["method", "auc", "break_even", "cutoff", "linker_share"]).round(DECIMALS)

    @property
    def cutoffs(self) -> pd.DataFrame:
        """`method cutoff sensitivity precision`, in even steps of sensitivity."""
        tables = []
        for method, curve in self.curves.items():
            rows = np.unique(
                np.searchsorted(curve.sensitivity, np.linspace(1 / _TABULATED_CUTOFFS, 1, _TABULATED_CUTOFFS))
            )[::-1]
            columns = {"cutoff": curve.cutoffs, "sensitivity": curve.sensitivity, "precision": curve.precision}
            tables.append(pd.DataFrame({"method": method} | {name: values[rows] for name, values in columns.items()}))
        return pd.concat(tables, ignore_index=True).round(DECIMALS)

    @property
    def notes(self) -> Notes:
        notes: Notes = {"proteins evaluated, of distinct architecture": self.proteins}
        for method, curve in self.curves.items():
            notes[f"accuracy of {method}"] = f"AUC {curve.auc:.2f}; sensitivity = precision = {curve.break_even:.0%}"
        return notes


def evaluate_linkers(
    domains: Domains,
    *,
    window: int = defaults.LINKER_WINDOW,
    iterations: int = defaults.GIBBS_ITERATIONS,
    seed: int = defaults.SEED,
) -> LinkerAccuracy:
    """Evaluate the sequence methods on linker versus domain residues, in one protein per architecture with a linker.

    `index` and `hmm` are cross-validated in five folds. `network` is evaluated as shipped, without alignments, so its
    result is optimistic for families in its training set.

    Args:
        domains: From `locate_domains`.
        window: The odd number of residues over which the index is averaged.
        iterations: Iterations of the Gibbs sampler.
        seed: Random seed of the sampler and the folds.

    Returns:
        The sensitivity and precision of each method at every cut-off.

    Raises:
        InputError: Fewer than ten architectures have a linker, or a parameter is out of range.
    """
    validate_training_parameters(window, iterations)
    examples = select_training_examples(domains)
    network_model, _ = load_models()
    predictions = {
        "network": network_model.predict_probabilities(network_model.network.compute_scores(examples.residues))
    }
    predictions |= cross_validate_index(examples, window, iterations, seed)
    curves = {
        method: ThresholdCurve.from_scores(values.round(DECIMALS), examples.states)
        for method, values in predictions.items()
    }
    return LinkerAccuracy(curves, len(examples.residues.lengths))


def cross_validate_index(
    examples: LabelledResidues, window: int, iterations: int, seed: int
) -> dict[str, Float32Array]:
    """Return each residue's out-of-fold probability under `hmm` and `index`."""
    folds = np.random.default_rng(seed).permutation(len(examples.residues.lengths)) % defaults.CROSS_VALIDATION_FOLDS
    predictions = {method: np.empty(len(examples.states), np.float32) for method in ("hmm", "index")}

    def fit_without_fold(fold: int) -> IndexModel:
        training = examples.take(np.flatnonzero(folds != fold))
        return IndexModel.fit(training, fit_index(training), window, iterations, seed)

    for fold, model in enumerate(
        track_progress(
            map_in_threads(fit_without_fold, range(defaults.CROSS_VALIDATION_FOLDS)),
            "Folds",
            defaults.CROSS_VALIDATION_FOLDS,
        )
    ):
        held_out = np.flatnonzero(folds == fold)
        for method, values in predictions.items():
            values[examples.residues.get_indices(held_out)] = model.predict_probabilities(
                examples.residues.take(held_out), method
            )
    return predictions
