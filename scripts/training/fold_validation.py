"""Cross-validation by fold: each query is searched against all templates, with parameters trained on other folds."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from domsieve import defaults
from domsieve.defaults import SEED
from domsieve.folds.calibration import Calibration, TrainedParameters, compute_query_covariates
from domsieve.folds.features import INPUT_WIDTHS
from domsieve.folds.methods import METHODS, Method
from domsieve.folds.neighbours import make_profile_merger
from domsieve.folds.scorer import LibraryScorer, NullModel, encode_templates
from domsieve.sequence.profile_aligner import AlignerInput, TemplateLanes
from domsieve.sequence.profiles import make_sequence_profile
from domsieve.structures.prediction import load_default_networks
from domsieve.util.typing import BoolArray, Float64Array, IndexArray
from scripts.training.fold_gold import GoldStandard, load_gold
from scripts.training.fold_network import Examples, TrainingOptions, train_network
from scripts.training.fold_tables import learn_tables
from scripts.training.homstrad import PART_COUNT, load_family_parts

_SINGLE_SEQUENCE_STEP = 4
"""To save time, the published methods search with every n-th single sequence only."""


class SearchResults(NamedTuple):
    """One row per query: all families with their homologues, followed by single sequences."""

    proteins: IndexArray
    is_single_sequence: BoolArray
    covariates: Float64Array
    is_unrelated: BoolArray
    statistics: dict[str, Float64Array]
    """By null model source; the default source comes first."""

    def fit_calibration(self, source: str, is_training: BoolArray) -> Calibration:
        """Fit a calibration to the pairs of proteins in `is_training`."""
        rows = is_training[self.proteins]
        return Calibration.fit(
            self.statistics[source][rows], self.covariates[rows], self.is_unrelated[rows] & is_training
        )


def train_parameters(
    gold: GoldStandard, options: TrainingOptions, terms: Collection[str] = INPUT_WIDTHS
) -> TrainedParameters:
    return TrainedParameters(learn_tables(gold), train_network(Examples.from_gold(gold), options, terms))


@dataclass(frozen=True, eq=False)
class CrossValidation:
    scop: Path
    cache: Path
    """Stores each part's parameters and scores. Empty its subdirectory `fold` after a change to the code."""
    _views: dict[int, GoldStandard] = field(default_factory=dict)

    @cached_property
    def gold(self) -> GoldStandard:
        return load_gold(self.scop, self.cache)

    @cached_property
    def parts(self) -> IndexArray:
        return load_family_parts(self.scop, self.cache).part[list(self.gold.library.names)].to_numpy()

    def get_view(self, part: int) -> GoldStandard:
        """Return the gold standard with `part` held out of the predictor and the training set."""
        if part not in self._views:
            excluded_parts = load_family_parts(self.scop, self.cache).parts[list(self.gold.library.names)]
            is_training = np.array([part not in parts for parts in excluded_parts])
            self._views[part] = self.gold.with_predictors([load_default_networks()[part]], is_training)
        return self._views[part]

    @cached_property
    def is_unrelated(self) -> BoolArray:
        return np.asarray(self.gold.groups[:, :1] != self.gold.groups[:, 0])

    def get_cache_path(self, name: str) -> Path:
        (self.cache / "fold").mkdir(exist_ok=True)
        return self.cache / "fold" / name

    def load_parameters(self, part: int) -> TrainedParameters:
        if not (path := self.get_cache_path(f"without_{part}.npz")).exists():
            train_parameters(self.get_view(part), TrainingOptions()).save(path)
        return TrainedParameters.load(path)

    def make_scorer(self, name: str, part: int) -> LibraryScorer:
        return LibraryScorer(
            self.get_view(part).library, METHODS[name], self.load_parameters(part), SEED, force_decoys=True
        )

    def load_scores(self, name: str, queries: IndexArray, is_single_sequence: bool) -> Float64Array:
        """Return scores of shape (queries, templates + decoys + reversed templates)."""
        by_part = []
        for part in range(PART_COUNT):
            if not (
                path := self.get_cache_path(f"{name}_{'bare' if is_single_sequence else 'aligned'}_{part}.npy")
            ).exists():
                scorer, view = self.make_scorer(name, part), self.get_view(part)
                part_queries = queries[self.parts[queries] == part].tolist()
                np.save(path, [_score_query(scorer, view, query, is_single_sequence) for query in part_queries])
            by_part.append(np.load(path))
        return np.concatenate(by_part)[np.argsort(np.argsort(self.parts[queries], kind="stable"))]

    def run_searches(self, name: str) -> SearchResults:
        library, method = self.gold.library, METHODS[name]
        aligned = np.arange(len(library))
        single = aligned[:: 1 if name == defaults.FOLD_METHOD else _SINGLE_SEQUENCE_STEP]
        scores = np.vstack([self.load_scores(name, aligned, False), self.load_scores(name, single, True)])
        rows = list(zip(*np.hsplit(scores, [-len(library)]), strict=True))
        profiles = [library.profile[library.get_rows(protein)] for protein in aligned.tolist()]
        profiles += [make_sequence_profile(profiles[protein].sequence) for protein in single]

        def compute_statistics(null_model: NullModel) -> Float64Array:
            return np.array(
                [
                    null_model.compute_statistics(forward_scores, reversed_scores, method.statistic)
                    for forward_scores, reversed_scores in rows
                ]
            )

        null_models = [
            NullModel.from_library(library, force) for force in ((True,) if method.shuffle else (False, True))
        ]
        proteins = np.append(aligned, single)
        return SearchResults(
            proteins,
            np.arange(len(proteins)) >= len(aligned),
            np.array(list(map(compute_query_covariates, profiles))),
            self.is_unrelated[proteins],
            {model.source: compute_statistics(model) for model in null_models},
        )


def encode_without_query_family(
    gold: GoldStandard, method: Method, parameters: TrainedParameters, query: int, template: int
) -> list[AlignerInput]:
    """Encode a template for each pass, excluding the query's family from its merged profile."""
    is_query_family = gold.groups[:, 2] == gold.groups[query, 2]
    return encode_templates(
        gold.library, np.array([template]), method, parameters, make_profile_merger(gold.library, is_query_family)
    )


def _score_query(scorer: LibraryScorer, gold: GoldStandard, query: int, is_single_sequence: bool) -> Float64Array:
    query_inputs = scorer.encode_query(gold.make_query(query, is_single_sequence=is_single_sequence))
    scores, reversed_scores = scorer.score_query(query_inputs)
    same_superfamily = np.flatnonzero(gold.groups[:, 1] == gold.groups[query, 1]).tolist()
    if scorer.method.uses_merged_profiles and len(same_superfamily) > 1:
        held_out_inputs = [
            encode_without_query_family(gold, scorer.method, scorer.parameters, query, template)
            for template in same_superfamily
        ]
        for row, inputs, *templates in zip(scores, query_inputs, *held_out_inputs, strict=True):
            row[same_superfamily] = TemplateLanes.from_templates(templates).score_query(inputs, scorer.method.mode)
    return np.append(scorer.method.combine_passes(scores, axis=0), reversed_scores)
