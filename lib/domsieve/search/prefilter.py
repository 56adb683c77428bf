"""Find the profile-sequence pairs that can pass HMMER's four filters, several times faster than HMMER does.

The filters (Eddy 2011) are MSV, composition bias, Viterbi and Forward. Each score here is HMMER's or an upper bound on
it, and each threshold is slightly relaxed, so no hit is lost. HMMER then scores the remaining pairs, about 1 in 1,000.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domsieve.search.encoding import CODE_COUNT, ROUNDING_SLACK, EncodedProfiles, EncodedSequences
from domsieve.search.gapped import FLANK_NATS, FORWARD, VITERBI, GappedScorer
from domsieve.search.ungapped import UNITS_PER_NAT, UngappedScorer
from domsieve.util.simd import Array, Code, Kernel, Value, Variable
from domsieve.util.typing import Float64Array, IndexArray

_MSV_PVALUE, _VITERBI_PVALUE, _FORWARD_PVALUE = 0.02, 1e-3, 1e-5  # hmmsearch's --F1, --F2 and --F3
_MARGIN_NATS = 0.02  # covers HMMER's single precision and its approximate exponential
_BIASED_START_PROBABILITY = 0.001
_BIASED_LENGTH_FRACTION = 1 / 8


class Prefilter:
    """The score tables of a group of pyhmmer's HMMs. Threads may share it."""

    def __init__(self, hmms: Sequence[Any]) -> None:
        profiles = EncodedProfiles.from_hmms(hmms)
        self._lengths, self._composition_odds = profiles.lengths, profiles.composition_odds
        self._ungapped = UngappedScorer.from_profiles(profiles)
        self._viterbi = GappedScorer.from_profiles(profiles, VITERBI)
        self._forward = GappedScorer.from_profiles(profiles, FORWARD)
        msv, viterbi, (forward_location, forward_slope) = profiles.statistics
        self._min_msv = _invert_gumbel(_MSV_PVALUE, *msv)
        self._min_msv_to_skip_viterbi = _invert_gumbel(_VITERBI_PVALUE, *msv)
        self._min_viterbi = _invert_gumbel(_VITERBI_PVALUE, *viterbi)
        self._min_forward = _to_threshold(forward_location - np.log(_FORWARD_PVALUE) / forward_slope)

    def find_candidates(self, targets: Sequence[Any]) -> IndexArray:
        """Return sorted rows of (profile, target) that include every pair that passes HMMER's filters.

        `targets` are pyhmmer's digital sequences.
        """
        sequences = EncodedSequences.from_digital(targets)
        pairs, msv = self._filter_by_msv(sequences)
        null = self._score_composition(sequences, pairs)
        # Comparisons are negated so that NaN, an unknown score, passes.
        passes = ~(msv - null < self._min_msv[pairs[:, 0]])
        pairs, msv, null = pairs[passes], msv[passes], null[passes]

        passes = ~(msv - null < self._min_msv_to_skip_viterbi[pairs[:, 0]])
        pending = pairs[~passes]
        viterbi = self._viterbi.score_pairs(sequences, pending)
        passes[~passes] = viterbi - null[~passes] >= self._min_viterbi[pending[:, 0]]
        pairs, null = pairs[passes], null[passes]

        return pairs[~(self._forward.score_pairs(sequences, pairs) - null < self._min_forward[pairs[:, 0]])]

    def _filter_by_msv(self, sequences: EncodedSequences) -> tuple[IndexArray, Float64Array]:
        """Return the pairs that can pass the MSV filter, and upper bounds on their scores in nats.

        MSV sums segments, each of which pays an entry cost. If the best segment does not repay it, no second one helps,
        and the score is known. Otherwise the bound is infinite.
        """
        flank_costs = _round_cost(3 / (sequences.lengths + 3))
        profile_costs = _round_cost(2 / (self._lengths * (self._lengths + 1))) + _round_cost(0.5)
        gains = self._ungapped.score_all(sequences) - profile_costs[:, None] - flank_costs
        offsets = FLANK_NATS - flank_costs / UNITS_PER_NAT
        min_gains = np.add.outer(self._min_msv, _score_background(sequences.lengths) - offsets) * UNITS_PER_NAT
        profiles, indices = np.nonzero((gains > 0) | (gains >= min_gains))
        gains = gains[profiles, indices]
        scores = np.where(gains > 0, np.inf, gains / UNITS_PER_NAT + offsets[indices])
        return np.column_stack([profiles, indices]), scores

    def _score_composition(self, sequences: EncodedSequences, pairs: IndexArray) -> Float64Array:
        """Return each pair's score in nats under HMMER's two-state null model, or NaN if it is unknown."""
        lengths = sequences.lengths[pairs[:, 1]]
        biased_lengths = self._lengths[pairs[:, 0]] * _BIASED_LENGTH_FRACTION
        switch_probabilities = 1 / (np.column_stack([lengths, biased_lengths]) + 1)
        odds = np.empty(len(pairs))
        _sum_composition_paths(
            self._composition_odds, sequences.codes, sequences.offsets, pairs, len(pairs), switch_probabilities, odds
        )
        return np.where(np.isfinite(odds), np.log(odds), np.nan) + _score_background(lengths)


def _score_background(lengths: IndexArray) -> Float64Array:
    return np.asarray(lengths * np.log(lengths / (lengths + 1)) - np.log(lengths + 1))


def _round_cost(probability: Any) -> NDArray[np.int16]:
    return np.asarray(np.rint(-np.log(probability) * UNITS_PER_NAT - ROUNDING_SLACK), np.int16)


def _invert_gumbel(pvalue: float, location: Float64Array, slope: Float64Array) -> Float64Array:
    return _to_threshold(location - np.log(-np.log1p(-pvalue)) / slope)


def _to_threshold(bits: Float64Array) -> Float64Array:
    return np.asarray(bits * np.log(2) - _MARGIN_NATS)


@Kernel
def _sum_composition_paths(
    code: Code,
    composition_odds: Array,
    residues: Array,
    offsets: Array,
    pairs: Array,
    pair_count: Value,
    switch_probabilities: Array,
    odds: Array,
) -> None:
    """The Forward algorithm for a background state and a state that has the profile's composition."""
    one = odds.make_item(1.0)
    for pair in code.loop(0, pair_count):
        emissions, sequence = composition_odds.offset(pairs[pair * 2] * CODE_COUNT), pairs[pair * 2 + 1]
        enter, leave = switch_probabilities[pair * 2], switch_probabilities[pair * 2 + 1]
        background, biased = Variable(one - _BIASED_START_PROBABILITY), Variable(one * _BIASED_START_PROBABILITY)
        for position in code.loop(offsets[sequence], offsets[sequence + 1]):
            emission = emissions[residues[position].to_index()]
            background.value, biased.value = (
                background.value * (one - enter) + biased.value * (emission * leave),
                background.value * enter + biased.value * (emission * (one - leave)),
            )
        odds[pair] = background.value + biased.value
