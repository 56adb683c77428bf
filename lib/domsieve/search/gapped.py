"""Viterbi and Forward scores of profile-sequence pairs, in HMMER's multihit local model (Eddy 2011).

One kernel computes both, in two semirings. Nodes are striped over the lanes (Farrar 2007). Paths of deletions that
cross lanes are completed by a prefix scan, once per residue. The three states of a node are rescaled so that they reach
the next match state at no cost, which leaves five transitions per node out of eight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.search.encoding import CODE_COUNT, ROUNDING_SLACK, EncodedProfiles, EncodedSequences
from domsieve.util.simd import Array, Code, Kernel, Value, Variable, copy_aligned, count_lanes
from domsieve.util.typing import Float32Array, Float64Array, IndexArray

FLANK_NATS = -3.0
"""HMMER's MSV and Viterbi filters charge this in place of the loops that emit unaligned residues."""

_UNITS_PER_NAT = 500 / np.log(2)  # as in HMMER's Viterbi filter
_MIN_WORD, _MAX_WORD = -32768, 32767
_MAX_VITERBI_UNITS = 12_000  # above it, HMMER's filter may have overflowed, which passes any threshold
_MIN_ODDS = 1e-15  # smaller Forward terms are dropped, because subnormal products are slow
_MIN_TRANSITION = 1e-3  # bounds the rescaling; raising a probability cannot lose a hit
_ENTRY, _INSERT_OPEN, _INSERT_EXTEND, _DELETE_OPEN, _DELETE_EXTEND, _DELETE_FROM_LANE_START = range(6)
_TRANSITION_COUNT = 6


def _convert_to_words(nats: NDArray[Any]) -> NDArray[np.int16]:
    units = nats * nats.dtype.type(_UNITS_PER_NAT)
    units += ROUNDING_SLACK
    return np.asarray(np.rint(units, out=units).clip(_MIN_WORD, _MAX_WORD, out=units), np.int16)


def _convert_to_odds(nats: NDArray[Any]) -> Float32Array:
    odds = np.exp(nats, dtype=np.float32)
    odds[odds < _MIN_ODDS] = 0
    return odds


@dataclass(frozen=True)
class Semiring:
    dtype: type[np.generic]
    zero: float
    one: float
    add: Callable[[Value, Value], Value]
    multiply: Callable[[Value, Value], Value]
    round_nats: Callable[[NDArray[Any]], NDArray[Any]]
    """Rounds a single score as HMMER does, before it is combined with others."""
    from_nats: Callable[[NDArray[Any]], NDArray[Any]]
    to_nats: Callable[[NDArray[Any]], NDArray[Any]]


VITERBI = Semiring(
    dtype=np.int16,
    zero=_MIN_WORD,
    one=0,
    add=Value.maximum,
    multiply=Value.add_saturating,
    round_nats=lambda nats: np.rint(nats * _UNITS_PER_NAT + ROUNDING_SLACK) / _UNITS_PER_NAT,
    from_nats=_convert_to_words,
    to_nats=lambda units: np.where(units > _MAX_VITERBI_UNITS, np.inf, units / _UNITS_PER_NAT + FLANK_NATS),
)
FORWARD = Semiring(
    dtype=np.float32,
    zero=0.0,
    one=1.0,
    add=Value.__add__,
    multiply=Value.__mul__,
    round_nats=lambda nats: nats,
    from_nats=_convert_to_odds,
    to_nats=lambda odds: np.where(np.isfinite(odds), np.log(np.maximum(odds, 1e-38), dtype=np.float64), np.inf),
)


@dataclass(frozen=True, eq=False)
class GappedScorer:
    semiring: Semiring
    offsets: IndexArray
    """Profile `i` has vectors `offsets[i]:offsets[i + 1]`."""
    emissions: NDArray[Any]
    """Of shape (CODE_COUNT, vector_count, lane_count)."""
    transitions: NDArray[Any]
    """Of shape (vector_count, _TRANSITION_COUNT, lane_count)."""
    lane_deletions: NDArray[Any]
    """The score of deleting the 1, 2, 4... lanes before each lane, of shape (profile_count, step_count, lane_count)."""

    @classmethod
    def from_profiles(cls, profiles: EncodedProfiles, semiring: Semiring) -> Self:
        lane_count, node_count = count_lanes(semiring.dtype), profiles.offsets[-1]
        vector_counts = -(-profiles.lengths // lane_count)
        offsets = np.append(0, np.cumsum(vector_counts))
        lanes, vectors = np.divmod(profiles.get_node_positions(), profiles.spread_over_nodes(vector_counts))
        nodes = np.full((offsets[-1], lane_count), node_count)
        nodes[profiles.spread_over_nodes(offsets[:-1]) + vectors, lanes] = np.arange(node_count)

        emission_shifts, node_transitions = _rescale_states(profiles, semiring)
        emissions = np.full((CODE_COUNT, node_count + 1), semiring.zero, semiring.dtype)
        emissions[:, :-1] = semiring.from_nats(profiles.match_scores + emission_shifts.astype(np.float32))
        transitions = np.pad(node_transitions, ((0, 0), (0, 1)))[:, nodes]

        deletions = np.cumsum(np.pad(transitions[_DELETE_EXTEND], ((1, 0), (0, 0))), axis=0)
        from_lane_start = deletions[:-1] - np.repeat(deletions[offsets[:-1]], vector_counts, axis=0)
        transitions = np.concatenate([transitions, from_lane_start[None]]).swapaxes(0, 1)
        before_lane = np.cumsum(np.pad(np.diff(deletions[offsets], axis=0), ((0, 0), (1, 0))), axis=1)[:, :-1]
        distances = np.array(_get_scan_distances(lane_count))[:, None]
        lane_deletions = before_lane[:, None] - before_lane[:, np.maximum(np.arange(lane_count) - distances, 0)]

        tables = emissions.take(nodes, axis=1), semiring.from_nats(transitions), semiring.from_nats(lane_deletions)
        return cls(semiring, offsets, *(copy_aligned(table, semiring.dtype) for table in tables))

    def score_pairs(self, sequences: EncodedSequences, pairs: IndexArray) -> Float64Array:
        """Return the score in nats, or infinity on overflow, for each row of (profile, sequence) in `pairs`."""
        semiring, lengths = self.semiring, sequences.lengths[pairs[:, 1]]
        loop_nats = np.log(lengths / (lengths + 3)) * (semiring is FORWARD)
        flanks = semiring.from_nats(np.column_stack([loop_nats, np.log(3 / (lengths + 3))]))
        row = np.zeros((2 * np.diff(self.offsets).max(), self.emissions.shape[-1]))
        scores = np.empty(len(pairs), semiring.dtype)
        _score_pairs(
            *(self.emissions, self.transitions, self.lane_deletions, self.offsets, int(self.offsets[-1])),
            *(sequences.codes, sequences.offsets, pairs, len(pairs), flanks),
            *(copy_aligned(row, semiring.dtype), scores),
        )
        return np.asarray(semiring.to_nats(scores), np.float64)


def _rescale_states(profiles: EncodedProfiles, semiring: Semiring) -> tuple[Float64Array, Float64Array]:
    """Return, in nats, what to add to each node's match scores, and its first five transitions.

    A match state is scaled by its weight of exits, so that the end state is a plain sum over match states. The insert
    and delete states are scaled to match it on their way to the next node.
    """
    probabilities = np.maximum(profiles.transitions, _MIN_TRANSITION)
    mm, mi, md, im, ii, dm, dd = semiring.round_nats(np.log(probabilities))
    exits = np.log(_compute_exit_weights(profiles, probabilities)) if semiring is FORWARD else np.zeros_like(mm)
    outgoing = mm - exits
    incoming = np.roll(outgoing, 1)
    delete_scale = dm - outgoing
    next_delete_scale = np.roll(delete_scale, -1)
    transitions = np.empty((_TRANSITION_COUNT - 1, len(mm)))
    transitions[_ENTRY] = semiring.round_nats(np.log(_compute_entry_probabilities(profiles))) - incoming
    transitions[_INSERT_OPEN] = mi - exits + im - outgoing
    transitions[_INSERT_EXTEND] = ii
    transitions[_DELETE_OPEN] = md - exits + next_delete_scale
    transitions[_DELETE_EXTEND] = dd - delete_scale + next_delete_scale
    return incoming + exits, transitions


def _compute_entry_probabilities(profiles: EncodedProfiles) -> Float64Array:
    """A local alignment starts at a node in proportion to the occupancy of its match state."""
    mm, mi, _, _, _, dm, _ = np.roll(profiles.transitions, 1, axis=1)
    factors, starts = mm + mi - dm, profiles.offsets[:-1]
    factors[starts], dm[starts] = 0, profiles.first_occupancy
    occupancy = np.maximum(_solve_recurrence(factors, dm), 1e-9)
    end_counts = profiles.spread_over_nodes(profiles.lengths) - profiles.get_node_positions()
    return np.asarray(occupancy / profiles.spread_over_nodes(np.add.reduceat(occupancy * end_counts, starts)))


def _compute_exit_weights(profiles: EncodedProfiles, transitions: Float64Array) -> Float64Array:
    """A match state exits directly, or from any delete state that follows it."""
    has_next = np.ones(profiles.offsets[-1])
    has_next[profiles.offsets[1:] - 1] = 0
    _, _, md, _, _, _, dd = transitions * has_next
    from_delete = _solve_recurrence(dd[::-1], np.ones_like(dd))[::-1]
    return np.asarray(1 + md * np.roll(from_delete, -1))


def _solve_recurrence(factors: Float64Array, terms: Float64Array) -> Float64Array:
    """Return `x` with `x[i] = factors[i] * x[i - 1] + terms[i]`; `factors[0]` must be 0."""
    solution = terms.copy()
    _apply_recurrence(np.ascontiguousarray(factors), solution, len(solution))
    return solution


def _get_scan_distances(lane_count: int) -> list[int]:
    return [2**step for step in range(lane_count.bit_length() - 1)]


@Kernel
def _apply_recurrence(code: Code, factors: Array, values: Array, count: Value) -> None:
    for index in code.loop(1, count):
        values[index] += factors[index] * values[index - 1]


@Kernel
def _score_pairs(
    code: Code,
    emissions: Array,
    transitions: Array,
    lane_deletions: Array,
    vector_offsets: Array,
    total_vector_count: Value,
    residues: Array,
    residue_offsets: Array,
    pairs: Array,
    pair_count: Value,
    flanks: Array,
    row: Array,
    scores: Array,
) -> None:
    """Fill `scores`. `row` holds two vectors for each of a profile's: the sum of its states, and its next inserts."""
    semiring = VITERBI if scores.dtype == VITERBI.dtype else FORWARD
    add, multiply = semiring.add, semiring.multiply
    emissions, transitions, lane_deletions, row = (
        array.as_vectors() for array in (emissions, transitions, lane_deletions, row)
    )
    zero, one = row.make_item(semiring.zero), row.make_item(semiring.one)
    half = row.make_item(semiring.from_nats(np.log([0.5])).item())
    distances = _get_scan_distances(row.lane_count)

    for pair in code.loop(0, pair_count):
        profile, sequence = pairs[pair * 2], pairs[pair * 2 + 1]
        first_vector = vector_offsets[profile]
        vector_count = vector_offsets[profile + 1] - first_vector
        flank_loop, flank_move = zero.coerce(flanks[pair * 2]), zero.coerce(flanks[pair * 2 + 1])
        for index in code.loop(0, vector_count * 2):
            row[index] = zero
        # HMMER's N state, and its J state, which always equals its C state.
        before_hit, after_hit = Variable(one), Variable(zero)
        # Delete states reached from earlier lanes: at each lane's first node, and at the node before that one.
        carried, wrapped = Variable(zero), Variable(zero)

        for position in code.loop(residue_offsets[sequence], residue_offsets[sequence + 1]):
            match_scores = emissions.offset(residues[position].to_index() * total_vector_count + first_vector)
            begin = multiply(add(before_hit.value, after_hit.value), flank_move)
            diagonal, delete, end = Variable(wrapped.value), Variable(zero), Variable(zero)
            for vector in code.loop(0, vector_count):
                node = transitions.offset((first_vector + vector) * _TRANSITION_COUNT)
                match = multiply(add(diagonal.value, multiply(begin, node[_ENTRY])), match_scores[vector])
                insert = row[vector * 2 + 1]
                diagonal.value = add(row[vector * 2], multiply(carried.value, node[_DELETE_FROM_LANE_START]))
                row[vector * 2] = add(add(match, insert), delete.value)
                row[vector * 2 + 1] = add(multiply(insert, node[_INSERT_EXTEND]), multiply(match, node[_INSERT_OPEN]))
                delete.value = add(multiply(delete.value, node[_DELETE_EXTEND]), multiply(match, node[_DELETE_OPEN]))
                end.value = add(end.value, match)

            carried.value = delete.value.shift_lanes(1, semiring.zero)
            for step, distance in enumerate(distances):
                from_earlier_lanes = carried.value.shift_lanes(distance, semiring.zero)
                skipped = lane_deletions[profile * len(distances) + step]
                carried.value = add(carried.value, multiply(from_earlier_lanes, skipped))
                end.value = add(end.value, end.value.permute([lane ^ distance for lane in range(row.lane_count)]))
            last_node = transitions.offset((first_vector + vector_count - 1) * _TRANSITION_COUNT)
            last = add(row[vector_count * 2 - 2], multiply(carried.value, last_node[_DELETE_FROM_LANE_START]))
            wrapped.value = last.shift_lanes(1, semiring.zero)
            before_hit.value = multiply(before_hit.value, flank_loop)
            after_hit.value = add(multiply(after_hit.value, flank_loop), multiply(end.value, half))

        scores[pair] = multiply(after_hit.value, flank_move).get_lane(0)
