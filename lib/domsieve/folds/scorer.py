"""Scoring queries against all templates of a library with one method."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.core.fold_library import FoldLibrary
from domsieve.folds.calibration import Scores, Statistic, TrainedParameters, sample_reversed_fragments
from domsieve.folds.methods import Method, QueryData, TemplateData
from domsieve.folds.neighbours import MergedProfiles, make_profile_merger
from domsieve.sequence.profile_aligner import REVERSED, AlignerInput, TemplateLanes, align_profiles, score_profiles
from domsieve.util.parallel import map_in_threads
from domsieve.util.typing import Float64Array, IndexArray

_DECOY_COUNT = 128
_MIN_NULL_SUPERFAMILIES = 200
"""Smaller libraries cannot estimate the null distribution from their templates, and use decoys."""
_TEMPLATES_PER_CHUNK = 32
_RESCORED_PER_THOUSAND = 64
_MEDIAN_SECOND_SCORE = 0.8
"""The median second-pass score of unrelated pairs, minus the log of the product of their lengths."""


class NullModel(NamedTuple):
    """The source of a query's null scores: decoys, or one template of each superfamily."""

    decoy_templates: IndexArray
    """The template from which each decoy takes its length."""
    null_indices: IndexArray
    lengths: NDArray[np.int64]
    """The lengths of the templates, followed by those of the decoys."""

    @classmethod
    def from_library(cls, library: FoldLibrary, force_decoys: bool) -> Self:
        _, representatives = np.unique(library.compute_groups("superfamily"), return_index=True)
        if len(representatives) >= _MIN_NULL_SUPERFAMILIES and not force_decoys:
            return cls(np.empty(0, np.intp), representatives, library.lengths)
        decoy_templates = np.argsort(library.lengths, kind="stable")[
            (2 * np.arange(_DECOY_COUNT) + 1) * len(library) // (2 * _DECOY_COUNT)
        ]
        return cls(
            decoy_templates,
            len(library) + np.arange(_DECOY_COUNT),
            np.append(library.lengths, library.lengths[decoy_templates]),
        )

    @property
    def source(self) -> str:
        return "decoys" if len(self.decoy_templates) else "templates"

    def compute_statistics(
        self, scores: Float64Array, reversed_scores: Float64Array, statistic: Statistic
    ) -> Float64Array:
        template_scores = Scores(scores[: len(reversed_scores)], self.lengths[: len(reversed_scores)], reversed_scores)
        return statistic(template_scores, Scores(scores[self.null_indices], self.lengths[self.null_indices]))


class PassScores(NamedTuple):
    by_pass: Float64Array
    """Shape (passes, templates + decoys)."""
    reversed_scores: Float64Array
    """Each reversed template's pooled score; minus infinity where not computed."""


class LibraryScorer:
    """A library encoded for one method. Its score arrays hold the templates, followed by any decoys."""

    def __init__(
        self,
        library: FoldLibrary,
        method: Method,
        parameters: TrainedParameters,
        seed: int,
        *,
        force_decoys: bool = False,
    ) -> None:
        self.library, self.method, self.parameters = library, method, parameters
        self.passes = _encode_library(library, method, parameters)
        self.null_model = NullModel.from_library(library, force_decoys or method.shuffle is not None)
        rng, shuffle = np.random.default_rng(seed), method.shuffle or sample_reversed_fragments
        rows: list[slice | IndexArray] = [*map(library.get_rows, range(len(library)))]
        rows += [shuffle(library, model, rng) for model in self.null_model.decoy_templates]
        self.lanes = [
            TemplateLanes.from_templates([inputs.select_residues(selection) for selection in rows])
            for inputs in self.passes[: 1 if method.is_staged else None]
        ]

    def encode_query(self, query: QueryData) -> list[AlignerInput]:
        return self.method.encode_query(query, self.parameters)

    def score_query(self, query_inputs: list[AlignerInput]) -> PassScores:
        by_pass = [
            lanes.score_query(inputs, self.method.mode) for lanes, inputs in zip(self.lanes, query_inputs, strict=False)
        ]
        if self.method.is_staged:
            return self._run_second_stage(query_inputs, *by_pass)
        return PassScores(np.array(by_pass), np.full(len(self.library), -np.inf))

    def _run_second_stage(self, query_inputs: list[AlignerInput], first: Float64Array) -> PassScores:
        """Run the second pass and both reversed passes on the top templates; impute the median for the rest."""
        library, mode = self.library, self.method.mode
        count = _RESCORED_PER_THOUSAND * (1 + len(library) // 1000)
        best = np.argsort(np.log(library.lengths) - first[: len(library)], kind="stable")[:count]
        learned_inputs, profile_inputs = (
            [inputs.select_residues(library.get_rows(template)) for template in best] for inputs in self.passes
        )
        second: Float64Array = np.log(len(query_inputs[1].skip_cost) * self.null_model.lengths) + _MEDIAN_SECOND_SCORE
        reversed_scores = np.full(len(library), -np.inf)
        both_directions = TemplateLanes.from_templates(
            [*profile_inputs, *(inputs.select_residues(REVERSED) for inputs in profile_inputs)]
        )
        second[best], reversed_scores[best] = np.split(both_directions.score_query(query_inputs[1], mode), 2)
        reversed_scores[best] += TemplateLanes.from_templates(
            [inputs.select_residues(REVERSED) for inputs in learned_inputs]
        ).score_query(query_inputs[0], mode)
        return PassScores(np.array([first, second]), reversed_scores)

    def compute_significance(self, scored: PassScores) -> tuple[Float64Array, Float64Array]:
        """Return each template's pooled score and the method's statistic."""
        pooled = self.method.combine_passes(scored.by_pass, axis=0)
        statistics = self.null_model.compute_statistics(pooled, scored.reversed_scores, self.method.statistic)
        return pooled[: len(self.library)], statistics

    def rescore_template(self, segment_inputs: list[AlignerInput], scored: PassScores, template: int) -> PassScores:
        """Return a copy of a query's scores in which `template` is scored against one segment of that query."""
        by_pass, reversed_scores = scored.by_pass.copy(), scored.reversed_scores.copy()
        template_inputs = [inputs.select_residues(self.library.get_rows(template)) for inputs in self.passes]
        passes = list(zip(segment_inputs, template_inputs, strict=True))
        by_pass[:, template] = [score_profiles(query, inputs, self.method.mode) for query, inputs in passes]
        if self.method.is_staged:
            reversed_scores[template] = sum(
                score_profiles(query, inputs.select_residues(REVERSED), self.method.mode) for query, inputs in passes
            )
        return PassScores(by_pass, reversed_scores)

    def align_template(self, query_inputs: list[AlignerInput], scored: PassScores, template: int) -> IndexArray:
        """Align the query with `template`, using the highest-scoring pass."""
        best_pass = int(scored.by_pass[:, template].argmax())
        template_inputs = self.passes[best_pass].select_residues(self.library.get_rows(template))
        return align_profiles(query_inputs[best_pass], template_inputs, self.method.mode)

    def find_core(self, query_inputs: list[AlignerInput], template: int, pairs: IndexArray) -> tuple[int, int]:
        """Return the first and last template index of an alignment's highest-scoring segment, ignoring gap costs."""
        rows = self.library.offsets[template] + pairs[:, 1]
        pair_scores = [
            np.vecdot(query.features[pairs[:, 0]], templates.features[rows])
            for query, templates in zip(query_inputs, self.passes, strict=True)
        ]
        cumulative = np.append(0, np.sum(pair_scores, axis=0).cumsum())
        last = (cumulative[1:] - np.minimum.accumulate(cumulative[:-1])).argmax()
        return int(pairs[cumulative[: last + 1].argmin(), 1]), int(pairs[last, 1])


def encode_templates(
    library: FoldLibrary,
    templates: IndexArray,
    method: Method,
    parameters: TrainedParameters,
    merger: Callable[[Iterable[int]], MergedProfiles],
) -> list[AlignerInput]:
    """Return the concatenated aligner inputs of `templates`, one for each pass."""
    rows = np.concatenate([np.arange(*library.offsets[template : template + 2]) for template in templates])
    merged = partial(merger, templates.tolist())
    template_data = TemplateData(library.profile[rows], library.predicted[rows], library.observed[rows], merged)
    return method.encode_template(template_data, parameters)


def _encode_library(library: FoldLibrary, method: Method, parameters: TrainedParameters) -> list[AlignerInput]:
    """Encode all templates, in chunks to bound the size of temporary arrays."""
    encode_chunk = partial(
        encode_templates, library, method=method, parameters=parameters, merger=make_profile_merger(library)
    )
    chunks = np.array_split(np.arange(len(library)), -(-len(library) // _TEMPLATES_PER_CHUNK))
    passes = [
        AlignerInput(*(np.empty((len(library.profile), *values.shape[1:]), np.float32) for values in inputs))
        for inputs in encode_chunk(chunks[0][:1])
    ]
    for chunk, chunk_passes in zip(chunks, map_in_threads(encode_chunk, chunks), strict=True):
        for destination, part in zip(chain(*passes), chain(*chunk_passes), strict=True):
            destination[library.offsets[chunk[0]] : library.offsets[chunk[-1] + 1]] = part
    return passes
