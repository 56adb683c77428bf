"""Backbone geometry, and secondary structure by Kabsch and Sander (1983) with DSSP 4's preference for pi helices.

Biotite has only P-SEA, which uses alpha carbons alone; benchmarks/structure_accuracy.py compares both with mkdssp.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from biotite.structure import dihedral
from scipy.spatial import KDTree

from domsieve.core.residues import DSSP_STATES
from domsieve.core.structure import Structure
from domsieve.util.typing import BoolArray, Float32Array, IndexArray, UInt8Array

_MAX_PEPTIDE_BOND_LENGTH = 2.5

_ALPHA, _THREE_TEN, _PI, _STRAND, _BRIDGE, _TURN, _BEND, _LOOP = range(len(DSSP_STATES))
_COUPLING_CONSTANT = 27.888  # kcal/mol times angstroms, for the partial charges of C=O and N-H
_MAX_BOND_ENERGY = -0.5
_MAX_ALPHA_CARBON_DISTANCE = 9.0
_MIN_BEND_DEGREES = 70


@dataclass(frozen=True, eq=False)
class Backbone:
    """Backbone atom coordinates in angstroms, shape (residues, 3); NaN for a missing atom."""

    n: Float32Array
    ca: Float32Array
    c: Float32Array
    o: Float32Array
    is_proline: BoolArray

    @classmethod
    def from_structure(cls, structure: Structure) -> Self:
        n, ca, c, o = map(structure.get_positions, ("N", "CA", "C", "O"))
        return cls(n, ca, c, o, np.array(list(structure.sequence)) == "P")

    def __len__(self) -> int:
        return len(self.ca)

    @cached_property
    def is_complete(self) -> BoolArray:
        return np.asarray(np.isfinite(self.n + self.c + self.o).all(axis=1))

    @cached_property
    def is_bonded_to_previous(self) -> BoolArray:
        """Whether each residue has a peptide bond to the preceding one."""
        bonds = np.linalg.norm(self.n[1:] - self.c[:-1], axis=1)
        return np.append(False, bonds <= _MAX_PEPTIDE_BOND_LENGTH)

    @cached_property
    def fragment_ids(self) -> IndexArray:
        """The 1-based number of each residue's segment between chain breaks."""
        return np.cumsum(~self.is_bonded_to_previous)

    def is_unbroken(self, before: int, after: int) -> BoolArray:
        """Test each residue for having `before` and `after` neighbours without a chain break."""
        padded = np.pad(self.fragment_ids, (before, after))
        return np.asarray((padded[: len(self)] == self.fragment_ids) & (padded[before + after :] == self.fragment_ids))

    @property
    def beta_vectors(self) -> Float32Array:
        """Vectors from each alpha carbon to its beta carbon in ideal geometry."""
        before, after = self.ca - self.n, self.c - self.ca
        return np.asarray(0.57 * before - 0.54 * after - 0.58 * np.cross(before, after))

    @cached_property
    def phi(self) -> Float32Array:
        return _compute_dihedrals(self.is_bonded_to_previous, np.roll(self.c, 1, axis=0), self.n, self.ca, self.c)

    @cached_property
    def psi(self) -> Float32Array:
        return _compute_dihedrals(
            np.roll(self.is_bonded_to_previous, -1), self.n, self.ca, self.c, np.roll(self.n, -1, axis=0)
        )


@dataclass
class _Ladder:
    """Consecutive bridges between the residue ranges [`first`, `last`] and, later in the chain, [`low`, `high`]."""

    is_parallel: bool
    first: int
    last: int
    low: int
    high: int


class _HydrogenBonds:
    """Backbone hydrogen bonds, as residue indices of the C=O acceptor and the N-H donor."""

    def __init__(self, backbone: Backbone) -> None:
        self.residue_count = len(backbone)
        close_pairs = KDTree(backbone.ca).query_pairs(_MAX_ALPHA_CARBON_DISTANCE, output_type="ndarray")
        acceptors, donors = np.concatenate(
            [close_pairs[close_pairs[:, 1] > close_pairs[:, 0] + 1], close_pairs[:, ::-1]]
        ).T
        energies = _compute_bond_energies(backbone, acceptors, donors)
        bonded = np.flatnonzero((energies < _MAX_BOND_ENERGY) & ~backbone.is_proline[donors])
        bonded = bonded[np.lexsort([energies[bonded], donors[bonded]])]
        # Each donor keeps its two lowest-energy bonds.
        bonded = bonded[np.arange(len(bonded)) - np.searchsorted(donors[bonded], donors[bonded]) < 2]
        self.acceptors, self.donors = acceptors[bonded], donors[bonded]

    def has_bond(self, acceptors: IndexArray, donors: IndexArray) -> BoolArray:
        return np.isin(
            acceptors * 2 * self.residue_count + donors, self.acceptors * 2 * self.residue_count + self.donors
        )


def assign_dssp(backbone: Backbone) -> UInt8Array:
    """Assign each residue its secondary structure, as an index into `DSSP_STATES`."""
    bonds = _HydrogenBonds(backbone)
    states = np.full(len(backbone), _LOOP, np.uint8)
    for ladder in sorted(
        _merge_bulged_ladders(_find_ladders(backbone, bonds), backbone), key=lambda ladder: ladder.last > ladder.first
    ):
        state = _STRAND if ladder.last > ladder.first else _BRIDGE
        states[ladder.first : ladder.last + 1] = states[ladder.low : ladder.high + 1] = state

    residues = np.arange(len(backbone))
    turns = {step: bonds.has_bond(residues, residues + step) & backbone.is_unbroken(0, step) for step in (3, 4, 5)}
    for step, state, replaced_states in ((4, _ALPHA, range(_LOOP)), (3, _THREE_TEN, []), (5, _PI, [_ALPHA])):
        is_free = np.isin(states, [_LOOP, *replaced_states])
        spans = np.flatnonzero(turns[step][:-1] & turns[step][1:])[:, None] + np.arange(1, step + 1)
        states[spans[is_free[spans].all(axis=1)]] = state
    for step, starts in turns.items():
        inner = (np.flatnonzero(starts)[:, None] + np.arange(1, step)).ravel()
        states[inner[states[inner] == _LOOP]] = _TURN
    states[(states == _LOOP) & _is_bent(backbone)] = _BEND
    return states


def _compute_dihedrals(is_defined: BoolArray, *atoms: Float32Array) -> Float32Array:
    """Compute dihedral angles in degrees; NaN where `is_defined` is false."""
    with np.errstate(invalid="ignore", divide="ignore"):
        angles = dihedral(*atoms)
    return np.where(is_defined, np.degrees(angles), np.float32("nan"))


def _compute_norms(vectors: Float32Array) -> Float32Array:
    return np.asarray(np.linalg.norm(vectors, axis=1).clip(1e-3))


def _compute_bond_energies(backbone: Backbone, acceptors: IndexArray, donors: IndexArray) -> Float32Array:
    """Compute the electrostatic energy of each acceptor-donor pair, in kcal/mol."""
    carbonyls = np.roll(backbone.c - backbone.o, 1, axis=0)
    hydrogens = backbone.n + np.where(
        backbone.is_bonded_to_previous[:, None], carbonyls / _compute_norms(carbonyls)[:, None], 0
    )
    n, h, c, o = backbone.n[donors], hydrogens[donors], backbone.c[acceptors], backbone.o[acceptors]
    return np.round(
        _COUPLING_CONSTANT
        * (
            1 / _compute_norms(o - n)
            + 1 / _compute_norms(c - h)
            - 1 / _compute_norms(o - h)
            - 1 / _compute_norms(c - n)
        ),
        3,
    )


def _find_ladders(backbone: Backbone, bonds: _HydrogenBonds) -> list[_Ladder]:
    """Group beta bridges into ladders, sorted by first residue."""
    # A bridge lies within one residue of a bond.
    shifts = np.array([(0, 0), (1, 0), (0, -1), (1, -1)])
    pairs = (np.column_stack([bonds.acceptors, bonds.donors])[:, None] + shifts).reshape(-1, 2)
    pairs = np.unique(np.sort(pairs.clip(0, len(backbone) - 1), axis=1), axis=0)
    i, j = pairs[backbone.is_unbroken(1, 1)[pairs].all(axis=1) & (pairs[:, 1] >= pairs[:, 0] + 3)].T
    has_bond = bonds.has_bond
    parallel = (has_bond(i - 1, j) & has_bond(j, i + 1)) | (has_bond(j - 1, i) & has_bond(i, j + 1))
    is_bridge = parallel | (has_bond(i, j) & has_bond(j, i)) | (has_bond(i - 1, j + 1) & has_bond(j - 1, i + 1))

    by_next_bridge: dict[tuple[bool, int, int], _Ladder] = {}
    for is_parallel, first, partner in zip(*(values[is_bridge].tolist() for values in (parallel, i, j)), strict=True):
        ladder = by_next_bridge.pop((is_parallel, first, partner), _Ladder(is_parallel, first, first, partner, partner))
        ladder.last, ladder.low, ladder.high = first, min(ladder.low, partner), max(ladder.high, partner)
        by_next_bridge[is_parallel, first + 1, partner + (1 if is_parallel else -1)] = ladder
    return sorted(by_next_bridge.values(), key=lambda ladder: (ladder.first, ladder.low))


def _merge_bulged_ladders(ladders: list[_Ladder], backbone: Backbone) -> list[_Ladder]:
    """Merge ladders separated by at most one residue on one strand and four on the other (a beta bulge)."""
    merged: list[_Ladder] = []
    fragment_ids = backbone.fragment_ids
    for ladder in ladders:
        for earlier in merged:
            step = ladder.first - earlier.last
            partner_step = ladder.low - earlier.high if ladder.is_parallel else earlier.low - ladder.high
            if (
                earlier.is_parallel == ladder.is_parallel
                and ((0 < step < 6 and 0 <= partner_step < 3) or (0 < step < 3 and 0 <= partner_step < 6))
                and (fragment_ids[earlier.first], fragment_ids[earlier.low])
                == (fragment_ids[ladder.last], fragment_ids[ladder.low])
            ):
                earlier.last = ladder.last
                earlier.low, earlier.high = min(earlier.low, ladder.low), max(earlier.high, ladder.high)
                break
        else:
            merged.append(ladder)
    return merged


def _is_bent(backbone: Backbone) -> BoolArray:
    incoming = backbone.ca - np.roll(backbone.ca, 2, axis=0)
    outgoing = np.roll(incoming, -2, axis=0)
    cosines = (incoming * outgoing).sum(axis=1) / (_compute_norms(incoming) * _compute_norms(outgoing))
    return np.asarray(backbone.is_unbroken(2, 2) & (cosines < np.cos(np.radians(_MIN_BEND_DEGREES))))
