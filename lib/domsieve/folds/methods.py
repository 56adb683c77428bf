"""The five fold recognition methods: each one's aligner inputs, alignment mode and statistic.

The four published methods follow their descriptions, with weights and tables fitted here. Scores are in nats.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domsieve.core.residues import COIL, UNKNOWN_RESIDUE, ObservedStates, PredictedStates, SequenceProfile
from domsieve.folds import calibration
from domsieve.folds.calibration import TrainedParameters
from domsieve.folds.features import add_pseudocounts, build_network_inputs, compute_log_odds, to_aligner_input
from domsieve.folds.neighbours import MergedProfiles
from domsieve.sequence.profile_aligner import AlignerInput, AlignerMode
from domsieve.sequence.profiles import get_background
from domsieve.util.typing import Float32Array, Float64Array, IndexArray

_GLOBAL, _SUMMED = AlignerMode(is_local=False), AlignerMode(sums_paths=True)


class QueryData(NamedTuple):
    """The profile and predicted states of a query."""

    profile: SequenceProfile
    predicted: PredictedStates


class TemplateData(NamedTuple):
    """The profile, predicted states and observed states of one or more concatenated templates."""

    profile: SequenceProfile
    predicted: PredictedStates
    observed: ObservedStates
    get_merged_profiles: Callable[[], MergedProfiles]
    """Computes the profiles merged over each superfamily, which only some methods need."""


@dataclass(frozen=True)
class Method:
    encode_query: Callable[[QueryData, TrainedParameters], list[AlignerInput]]
    """Returns one input for each alignment pass, as does `encode_template`."""
    encode_template: Callable[[TemplateData, TrainedParameters], list[AlignerInput]]
    mode: AlignerMode
    statistic: calibration.Statistic
    shuffle: calibration.Shuffle | None = None
    """Generates decoys. If None, a large library's own templates provide the null scores."""
    combine_passes: Callable[..., Float64Array] = np.max
    """Combines the scores of the passes."""
    uses_merged_profiles: bool = False
    is_staged: bool = False
    """Whether the second pass runs only on the top templates of the first."""


class MethodWeights(NamedTuple):
    structure: float
    shift: float
    """Added to the score of every pair."""
    gap_open: float
    gap_extend: float


def encode_six_states(predicted: PredictedStates) -> Float32Array:
    """One-hot encode AGAPE's six states: helix, strand or coil, each exposed or buried."""
    states: IndexArray = 2 * predicted.secondary.argmax(axis=1) + (predicted.buried > 0.5)
    return np.eye(6, dtype=np.float32)[states]


def _encode_one_hot(profile: SequenceProfile) -> Float32Array:
    return np.eye(UNKNOWN_RESIDUE + 1, UNKNOWN_RESIDUE, dtype=np.float32)[profile.residues]


def _compute_pssm(profile: SequenceProfile | MergedProfiles) -> Float32Array:
    return compute_log_odds(profile.frequencies, profile.depth)


def _encode_secondary_structure(observed: ObservedStates) -> Float32Array:
    """One-hot encode the observed state; unreliable residues get a uniform distribution."""
    return np.where(observed.reliable[:, None], np.eye(3)[observed.secondary], 1 / 3).astype(np.float32)


def _make_input(
    weights: MethodWeights, *features: NDArray[np.floating], is_query: bool, gap_factor: Float32Array | float = 1
) -> AlignerInput:
    """Add the shift and gap costs. The gap opening cost is on the template, scaled per residue by `gap_factor`."""
    constant = np.full(len(features[0]), 1 if is_query else weights.shift)
    flank_cost = 0 if is_query else weights.gap_open / 2 * gap_factor
    return AlignerInput.from_blocks(*features, constant, flank_cost=flank_cost, skip_cost=weights.gap_extend)


def _encode_3d_pssm_query(query: QueryData, _: TrainedParameters) -> list[AlignerInput]:
    letters, states = _encode_one_hot(query.profile), np.eye(3)[query.predicted.secondary.argmax(axis=1)]
    make_input = partial(_make_input, WEIGHTS["3d-pssm"], is_query=True)
    return [
        make_input(_compute_pssm(query.profile), letters, states),
        make_input(letters, states),
        make_input(letters, states),
    ]


def _encode_3d_pssm_template(template: TemplateData, parameters: TrainedParameters) -> list[AlignerInput]:
    """Encode three passes: the template's sequence, its profile, and its superfamily's merged profile."""
    weights, observed = WEIGHTS["3d-pssm"], template.observed
    solvation = parameters.tables.solvation[observed.burial] * observed.reliable[:, None] * weights.structure
    states = (2 * _encode_secondary_structure(observed) - 1) * observed.reliable[:, None] * weights.structure
    make_input = partial(_make_input, weights, is_query=False)
    profiles = (template.profile, template.get_merged_profiles())
    return [
        make_input(_encode_one_hot(template.profile), solvation, states),
        *(make_input(_compute_pssm(profile) + solvation, states) for profile in profiles),
    ]


def _encode_fugue_query(query: QueryData, _: TrainedParameters) -> list[AlignerInput]:
    return [_make_input(WEIGHTS["fugue"], query.profile.frequencies, is_query=True)]


def _encode_fugue_template(template: TemplateData, parameters: TrainedParameters) -> list[AlignerInput]:
    """Score by environment-specific substitution tables. Gaps cost most in buried helices and strands."""
    weights, observed, frequencies = WEIGHTS["fugue"], template.observed, template.profile.frequencies
    scores = np.empty_like(frequencies)
    for environment, table in enumerate(parameters.tables.substitutions):
        in_environment = observed.environments == environment
        scores[in_environment] = frequencies[in_environment] @ table
    scores[~observed.reliable] = frequencies[~observed.reliable] @ parameters.tables.substitutions.mean(axis=0)
    rigidity = ((observed.secondary != COIL) + (observed.burial == 0) / 2) * observed.reliable
    return [_make_input(weights, scores, is_query=False, gap_factor=1 + weights.structure * rigidity)]


def _compute_hmap_profile(frequencies: Float32Array, depth: Float32Array) -> Float32Array:
    """Centre the square-root frequencies, so that conserved columns have more weight in the dot product."""
    return np.asarray(2 * (np.sqrt(add_pseudocounts(frequencies, depth)) - np.sqrt(get_background("protein"))))


def _expand_by_state(states: Float32Array, profile: Float32Array) -> Float32Array:
    return (states[:, :, None] * profile[:, None, :]).reshape(len(profile), -1)


def _encode_hmap_query(query: QueryData, _: TrainedParameters) -> list[AlignerInput]:
    profile, states = _compute_hmap_profile(query.profile.frequencies, query.profile.depth), query.predicted.secondary
    return [_make_input(WEIGHTS["hmap"], _expand_by_state(states, profile), states, is_query=True)]


def _encode_hmap_template(template: TemplateData, _: TrainedParameters, *, is_3d: bool) -> list[AlignerInput]:
    """Reward matching secondary structure additively and multiplicatively. `is_3d` uses merged core profiles."""
    weights, states = WEIGHTS["hmap"], _encode_secondary_structure(template.observed)
    profile = _compute_hmap_profile(template.profile.frequencies, template.profile.depth)
    if is_3d:
        merged = template.get_merged_profiles()
        is_core = merged.core[:, None] >= 0.5
        profile = np.where(is_core, _compute_hmap_profile(merged.frequencies, merged.depth), profile)
        states = np.where(is_core, merged.secondary, states)
    weighted = _expand_by_state(1 + weights.structure * states, profile)
    return [_make_input(weights, weighted, weights.structure * states, is_query=False, gap_factor=2 - states[:, COIL])]


def _encode_agape_query(query: QueryData, _: TrainedParameters) -> list[AlignerInput]:
    passes = (_compute_pssm(query.profile), _encode_one_hot(query.profile))
    return [
        _make_input(WEIGHTS["agape"], features, encode_six_states(query.predicted), is_query=True)
        for features in passes
    ]


def _encode_agape_template(template: TemplateData, parameters: TrainedParameters) -> list[AlignerInput]:
    """Encode sequence and profile passes, with predicted states only, so that prediction errors match too."""
    states = WEIGHTS["agape"].structure * encode_six_states(template.predicted) @ parameters.tables.predicted_states
    passes = (_encode_one_hot(template.profile), _compute_pssm(template.profile))
    return [_make_input(WEIGHTS["agape"], features, states, is_query=False) for features in passes]


def _encode_combined_query(query: QueryData, parameters: TrainedParameters) -> list[AlignerInput]:
    learned = to_aligner_input(
        parameters.network.compute_activations(build_network_inputs(*query)) @ parameters.network.query
    )
    return [
        learned,
        _make_input(WEIGHTS["combined"], query.profile.frequencies, _compute_pssm(query.profile) / 2, is_query=True),
    ]


def _encode_combined_template(template: TemplateData, parameters: TrainedParameters) -> list[AlignerInput]:
    """Encode the learned pass, trained on remote pairs, and a profile pass that rewards close homologues."""
    profile, network = template.profile, parameters.network
    learned = to_aligner_input(
        network.compute_activations(build_network_inputs(profile, template.predicted, template.observed))
        @ network.template
    )
    return [learned, _make_input(WEIGHTS["combined"], _compute_pssm(profile) / 2, profile.frequencies, is_query=False)]


def _make_hmap_method(*, is_3d: bool) -> Method:
    template, shuffle = partial(_encode_hmap_template, is_3d=is_3d), calibration.shuffle_within_states
    return Method(
        _encode_hmap_query,
        template,
        AlignerMode(),
        calibration.compute_gumbel_variate,
        shuffle,
        uses_merged_profiles=is_3d,
    )


WEIGHTS = {
    "combined": MethodWeights(structure=0, shift=0, gap_open=5, gap_extend=0.4),
    "3d-pssm": MethodWeights(structure=0.35, shift=0.15, gap_open=4, gap_extend=0.2),
    "fugue": MethodWeights(structure=1, shift=0.35, gap_open=1.2, gap_extend=0.07),
    "hmap": MethodWeights(structure=0.4, shift=-0.3, gap_open=1.5, gap_extend=0.1),
    "agape": MethodWeights(structure=0.4, shift=0, gap_open=3, gap_extend=0.2),
}
METHODS = {
    "combined": Method(
        _encode_combined_query,
        _encode_combined_template,
        _SUMMED,
        calibration.compute_tail_distance,
        combine_passes=np.sum,
        is_staged=True,
    ),
    "3d-pssm": Method(
        _encode_3d_pssm_query,
        _encode_3d_pssm_template,
        _GLOBAL,
        calibration.compute_log_tail_probability,
        uses_merged_profiles=True,
    ),
    "fugue": Method(
        _encode_fugue_query, _encode_fugue_template, _GLOBAL, calibration.compute_z_scores, calibration.shuffle_residues
    ),
    "hmap(1,2)": _make_hmap_method(is_3d=False),
    "hmap(1,2,3)": _make_hmap_method(is_3d=True),
    "agape": Method(
        _encode_agape_query,
        _encode_agape_template,
        AlignerMode(),
        calibration.compute_gumbel_variate,
        combine_passes=np.mean,
    ),
}
