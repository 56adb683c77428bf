"""Training the network of the `combined` method by differentiating through the aligner.

The ranking loss makes a related template outscore those of other folds. The alignment loss concentrates a related
pair's odds on the paths that follow its structural alignment.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from domsieve.folds.features import INPUT_WIDTHS, ScoringNetwork, build_network_inputs, to_aligner_input
from domsieve.sequence.profile_aligner import AlignerInput, AlignerMode, TemplateLanes
from domsieve.sequence.profile_kernels import LANES
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray
from scripts.training.fold_gold import GoldStandard
from scripts.training.fold_gradients import compute_derivatives

_MAX_LENGTH = 450
_MIN_TM_SCORE = 0.4
_HALF_WEIGHT_DISTANCE = 4.0
"""The distance in angstroms at which an aligned pair has weight 0.5."""


@dataclass(frozen=True)
class TrainingOptions:
    steps: int = 260
    features: int = 32
    hidden_units: int = 64
    queries: int = 24
    learning_rate: float = 0.006
    weight_decay: float = 0.1
    dropout: float = 0.1
    temperature: float = 2.0
    ceiling: float = 24.0
    """Unrelated pairs are penalised above this score, less the log of their lengths' product."""
    ceiling_weight: float = 0.15
    alignment_shift: float = 0.05
    """Added to each pair's score in the alignment loss, which knows that the proteins are related."""
    alignment_weight: float = 0.2
    bonus: float = 1.0
    """The score added to a correctly aligned pair in the alignment loss."""
    single_sequence_fraction: float = 0.15
    """The probability that a protein is presented without its homologues."""
    min_pair_weight: float = 0.08
    """Pairs with a smaller gradient are sampled in proportion to it."""


@dataclass(frozen=True)
class Examples:
    inputs: Sequence[tuple[Float32Array, Float32Array]]
    """For each protein, the network's inputs with its family's profile and from its sequence alone."""
    groups: IndexArray
    """Shape (proteins, 3): the fold, superfamily and family index."""
    references: Mapping[tuple[int, int], tuple[IndexArray, Float32Array]]
    """For related proteins: the structurally aligned residues, and how well each pair of them fits, from 0 to 1."""

    @classmethod
    def from_gold(cls, gold: GoldStandard) -> "Examples":
        library = gold.library
        proteins = np.flatnonzero(gold.is_training & (library.lengths <= _MAX_LENGTH)).tolist()
        inputs = []
        for protein in proteins:
            observed = library.observed[library.get_rows(protein)]
            full, single = (
                build_network_inputs(*gold.make_query(protein, is_single_sequence=is_single), observed)
                for is_single in (False, True)
            )
            inputs.append((full, single))
        indices = {protein: index for index, protein in enumerate(proteins)}
        references = {
            (indices[first], indices[second]): (result.pairs, 1 / (1 + (result.distances / _HALF_WEIGHT_DISTANCE) ** 2))
            for (first, second), result in gold.references.items()
            if first in indices and second in indices and result.tm_score >= _MIN_TM_SCORE
        }
        return cls(inputs, gold.groups[proteins], references)


def train_network(
    examples: Examples,
    options: TrainingOptions = TrainingOptions(),
    terms: Collection[str] = INPUT_WIDTHS,
    seed: int = 0,
) -> ScoringNetwork:
    """Train with Adam, linear warm-up and linear decay. Inputs outside `terms` get zero weights."""
    rng = np.random.default_rng(seed)
    is_used = np.repeat([term in terms for term in INPUT_WIDTHS], list(INPUT_WIDTHS.values()))
    network = _initialise_network(options, rng)
    means, squares = ([np.zeros_like(weights) for weights in network] for _ in range(2))
    sampler = _Sampler(examples, rng)
    for step in range(1, options.steps + 1):
        for weights in network:
            weights[: len(is_used)][~is_used] = 0
        learning_rate = options.learning_rate * min(step / 10, 1, 1.5 * (1 - step / options.steps))
        gradients = _compute_gradients(network, examples, *sampler.draw(options.queries), options, rng)
        for weights, gradient, mean, square in zip(network, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            weights -= learning_rate * (direction + options.weight_decay * weights)
    return network


def _initialise_network(options: TrainingOptions, rng: np.random.Generator) -> ScoringNetwork:
    """Initialise as a plain profile comparison, with a negative shift and constant gap costs."""
    inputs, constant = sum(INPUT_WIDTHS.values()), INPUT_WIDTHS["profile"] - 1
    query = rng.normal(0, 0.01, (inputs + options.hidden_units, options.features + 2))
    query[range(20), range(20)] += 0.45
    query[constant, -2:] = 0.8, -0.5
    template = query.copy()
    query[constant, 20], template[constant, 20] = 0.6, -0.6
    hidden = rng.normal(0, inputs**-0.5, (inputs, options.hidden_units))
    return ScoringNetwork(*(weights.astype(np.float32) for weights in (hidden, query, template)))


class _Sampler:
    """Samples related pairs and negative templates, with similar template lengths so that the lanes are full."""

    def __init__(self, examples: Examples, rng: np.random.Generator) -> None:
        self.rng = rng
        self.pairs = np.array(list(examples.references))
        self.log_lengths = np.log([len(full) for full, _ in examples.inputs])
        first, second = examples.groups[self.pairs.T]
        levels = (first == second).sum(axis=1)
        # Down-weight queries with many partners at one level, and large folds.
        _, strata, partners = np.unique(self.pairs[:, 0] * 4 + levels, return_inverse=True, return_counts=True)
        self.weights = (partners[strata] ** -0.75) * np.bincount(examples.groups[:, 0])[first[:, 0]] ** -0.5
        self.weights *= np.exp(-0.5 * self.log_lengths[self.pairs[:, 1]])  # long pairs cost more time per example

    def draw(self, count: int) -> tuple[IndexArray, IndexArray]:
        """Return `count` queries and `LANES` templates, of which the first `count` are the queries' partners."""
        anchor = self.log_lengths[self.rng.choice(self.pairs[:, 1], p=self.weights / self.weights.sum())]
        length_similarity = np.exp(-(((self.log_lengths - anchor) / 0.35) ** 4)) + 1e-9
        probabilities = self.weights * length_similarity[self.pairs[:, 1]]
        queries, partners = self.rng.choice(self.pairs, count, p=probabilities / probabilities.sum(), replace=False).T
        others = self.rng.choice(
            len(length_similarity), LANES - count, p=length_similarity / length_similarity.sum(), replace=False
        )
        return queries, np.concatenate([partners, others])


class _ForwardPass:
    """One protein's activations, and the gradients of its outputs."""

    def __init__(
        self,
        network: ScoringNetwork,
        head: Float32Array,
        inputs: Float32Array,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        self.head, self.inputs = head, inputs
        self.activations = network.compute_activations(inputs)
        self.dropout_mask = (rng.random(self.activations.shape, np.float32) >= dropout) / np.float32(1 - dropout)
        self.activations *= self.dropout_mask
        self.outputs = self.activations @ head
        self.aligner_input: AlignerInput = to_aligner_input(self.outputs)
        self.output_gradients = np.zeros_like(self.outputs)

    def backpropagate(self, hidden_gradient: Float32Array, head_gradient: Float32Array) -> None:
        if self.output_gradients.any():
            self.output_gradients[:, -2:] *= expit(self.outputs[:, -2:])
            head_gradient += self.activations.T @ self.output_gradients
            units = slice(self.inputs.shape[1], None)
            is_active = (self.activations[:, units] > 0) * self.dropout_mask[:, units]
            hidden_gradient += self.inputs.T @ (self.output_gradients @ self.head[units].T * is_active)


def _compute_gradients(
    network: ScoringNetwork,
    examples: Examples,
    queries: IndexArray,
    templates: IndexArray,
    options: TrainingOptions,
    rng: np.random.Generator,
) -> ScoringNetwork:
    is_sequence_input = np.repeat(
        [not term.startswith("observed") for term in INPUT_WIDTHS], list(INPUT_WIDTHS.values())
    )

    def run_forward(protein: int, head: Float32Array, mask: BoolArray | bool) -> _ForwardPass:
        inputs = examples.inputs[protein][int(rng.random() < options.single_sequence_fraction)] * mask
        return _ForwardPass(network, head, inputs, options.dropout, rng)

    query_passes = [run_forward(query, network.query, is_sequence_input) for query in queries]
    template_passes = [run_forward(template, network.template, True) for template in templates]
    lanes = TemplateLanes.from_templates([forward_pass.aligner_input for forward_pass in template_passes])
    scores = np.array(
        [lanes.score_query(forward_pass.aligner_input, AlignerMode(sums_paths=True)) for forward_pass in query_passes]
    )
    scores -= np.log(
        np.outer(
            [len(forward_pass.inputs) for forward_pass in query_passes],
            [len(forward_pass.inputs) for forward_pass in template_passes],
        )
    )
    is_unrelated = examples.groups[queries, :1] != examples.groups[templates, 0]
    weights = _compute_ranking_gradients(scores, is_unrelated, options)
    probabilities = abs(weights) / options.min_pair_weight
    for row, column in np.argwhere(rng.random(weights.shape) < probabilities):
        query, template = query_passes[row], template_passes[column]
        matches = query.aligner_input.features @ template.aligner_input.features.T
        _accumulate_gradients(query, template, matches, weights[row, column] / min(probabilities[row, column], 1))
    for index, (query, template) in enumerate(zip(query_passes, template_passes, strict=False)):
        pairs, fits = examples.references[queries[index], templates[index]]
        matches = query.aligner_input.features @ template.aligner_input.features.T + np.float32(options.alignment_shift)
        rewarded = matches.copy()
        rewarded[tuple(pairs.T)] += options.bonus * fits
        if _accumulate_gradients(query, template, rewarded, -options.alignment_weight):
            _accumulate_gradients(query, template, matches, options.alignment_weight)

    gradients = ScoringNetwork(*map(np.zeros_like, network))
    for passes, head_gradient in ((query_passes, gradients.query), (template_passes, gradients.template)):
        for forward_pass in passes:
            forward_pass.backpropagate(gradients.hidden, head_gradient)
    return gradients


def _compute_ranking_gradients(scores: Float64Array, is_unrelated: BoolArray, options: TrainingOptions) -> Float64Array:
    """Differentiate the cross-entropy of selecting each query's partner, plus a penalty on top unrelated scores.

    Without the penalty, unrelated scores grow with length, and alignments do not stay local.
    """
    is_partner = np.eye(len(scores), scores.shape[1], dtype=np.bool_)
    logits = (scores - options.ceiling) / options.temperature
    cross_entropy_gradient = softmax(np.where(is_unrelated | is_partner, logits, -np.inf), axis=1) - is_partner
    unrelated_logits = np.where(is_unrelated, logits, -np.inf)
    excess = softmax(unrelated_logits, axis=1) * expit(logsumexp(unrelated_logits, axis=1, keepdims=True))
    return np.asarray((cross_entropy_gradient + options.ceiling_weight * excess) / options.temperature)


def _accumulate_gradients(query: _ForwardPass, template: _ForwardPass, matches: Float32Array, weight: float) -> bool:
    """Add one pair's gradients. Return False, adding nothing, if the pair is so similar that its odds overflow."""
    result = compute_derivatives(matches, query.aligner_input, template.aligner_input)
    if not result.score < 650:
        return False
    query.output_gradients[:, :-2] += weight * (result.matches @ template.aligner_input.features)
    template.output_gradients[:, :-2] += weight * (result.matches.T @ query.aligner_input.features)
    query.output_gradients[:, -2:] += weight * result.query_costs
    template.output_gradients[:, -2:] += weight * result.template_costs
    return True
