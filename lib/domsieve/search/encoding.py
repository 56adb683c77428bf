"""Sequences and profiles as the flat arrays that the prefilter's kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pyhmmer import easel, plan7

from domsieve.util.typing import Float32Array, Float64Array, IndexArray, UInt8Array

_ALPHABET = easel.Alphabet.amino()
_BACKGROUND = np.array(plan7.Background(_ALPHABET).residue_frequencies, np.float32)
_RESIDUES = _ALPHABET.symbols[: _ALPHABET.K]
_AMBIGUITY_CODES = {"B": "ND", "J": "IL", "Z": "QE", "O": "K", "U": "C", "X": _RESIDUES}
_CODE_MEMBERS = np.array(
    [[residue in _AMBIGUITY_CODES.get(code, code) for residue in _RESIDUES] for code in _ALPHABET.symbols]
)
_IS_RESIDUE_CODE = _CODE_MEMBERS.any(axis=1)  # not a gap, a stop or missing data
_CODE_WEIGHTS = _CODE_MEMBERS * _BACKGROUND / np.where(_IS_RESIDUE_CODE, _CODE_MEMBERS @ _BACKGROUND, 1)[:, None]
_CODE_WEIGHTS = _CODE_WEIGHTS.astype(np.float32)

CODE_COUNT = len(_ALPHABET.symbols)
ROUNDING_SLACK = 0.01
"""Decides a near tie, which HMMER rounds in single precision, in favour of the higher score."""

_MIN_PROBABILITY = 1e-12  # keeps every score finite; raising a probability cannot lose a hit


@dataclass(frozen=True, eq=False)
class EncodedSequences:
    """Sequence `i` is `codes[offsets[i]:offsets[i + 1]]`, in Easel's amino acid codes."""

    codes: UInt8Array
    offsets: IndexArray

    @classmethod
    def from_digital(cls, sequences: Sequence[Any]) -> Self:
        codes = [bytes(sequence.sequence) for sequence in sequences]
        return cls(np.frombuffer(b"".join(codes), np.uint8), np.cumsum([0, *map(len, codes)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> IndexArray:
        return np.diff(self.offsets)


@dataclass(frozen=True, eq=False)
class EncodedProfiles:
    """The nodes of several profiles, concatenated. Profile `i` has nodes `offsets[i]:offsets[i + 1]`."""

    offsets: IndexArray
    match_scores: Float32Array
    """Log-odds in nats, of shape (CODE_COUNT, node_count). An ambiguity code scores its members' expectation."""
    transitions: Float64Array
    """Probabilities out of each node, of shape (7, node_count), in the order MM, MI, MD, IM, II, DM, DD."""
    first_occupancy: Float64Array
    """For each profile, the probability that a global alignment uses its first match state."""
    composition_odds: Float64Array
    """Each profile's mean composition over the background, of shape (profile_count, CODE_COUNT); NaN if unknown."""
    statistics: Float64Array
    """Location and slope of the MSV, Viterbi and Forward null distributions, of shape (3, 2, profile_count)."""

    @classmethod
    def from_hmms(cls, hmms: Sequence[Any]) -> Self:
        emissions = np.concatenate([np.asarray(hmm.match_emissions)[1:] for hmm in hmms])
        np.maximum(emissions, _MIN_PROBABILITY, out=emissions)
        emissions /= _BACKGROUND
        match_scores = np.empty((CODE_COUNT, len(emissions)), np.float32)
        residue_scores, ambiguous_scores = np.split(match_scores, [_ALPHABET.K])
        np.log(emissions.T, out=residue_scores)
        # Not a matrix product, after which BLAS's threads would spin.
        np.einsum("cr,rn->cn", _CODE_WEIGHTS[_ALPHABET.K :], residue_scores, out=ambiguous_scores)
        match_scores[~_IS_RESIDUE_CODE] = np.log(_MIN_PROBABILITY)
        transitions = [np.asarray(hmm.transition_probabilities) for hmm in hmms]
        unknown = np.full(_ALPHABET.K, np.nan)
        compositions = np.array([unknown if hmm.composition is None else hmm.composition for hmm in hmms], np.float64)
        return cls(
            offsets=np.cumsum([0, *(hmm.M for hmm in hmms)]),
            match_scores=match_scores,
            transitions=np.concatenate([rows[1:] for rows in transitions]).T.astype(np.float64, order="C"),
            first_occupancy=np.array([rows[0, :2].sum() for rows in transitions], np.float64),
            composition_odds=np.where(
                _IS_RESIDUE_CODE, np.einsum("pr,cr->pc", compositions / _BACKGROUND, _CODE_WEIGHTS), 1
            ),
            statistics=np.array([hmm.evalue_parameters.as_vector() for hmm in hmms], np.float64).T.reshape(3, 2, -1),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> IndexArray:
        return np.diff(self.offsets)

    def spread_over_nodes(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat each profile's value for each of its nodes."""
        return np.repeat(values, self.lengths)

    def get_node_positions(self) -> IndexArray:
        """Return each node's index within its profile."""
        return np.asarray(np.arange(self.offsets[-1]) - self.spread_over_nodes(self.offsets[:-1]))
