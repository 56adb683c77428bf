"""Per-residue features of a protein: its sequence profile, and its observed and predicted structural states."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from domsieve.core.alignment import STANDARD_LETTERS
from domsieve.util.typing import Float32Array, UInt8Array

AMINO_ACIDS: Final = STANDARD_LETTERS["protein"] + "X"
"""A residue's code is its index in this string."""
UNKNOWN_RESIDUE: Final = AMINO_ACIDS.index("X")
SECONDARY_STATES: Final = "HEC"
HELIX, STRAND, COIL = range(3)
DSSP_STATES: Final = "HGIEBTSC"
BURIAL_EDGES: Final = (0.07, 0.25, 0.45, 0.65)
"""The relative accessibilities that separate the five burial classes. Classes 0 and 1 count as buried."""
BACKBONE_SHAPES: Final = 16
CONTACT_SHAPES: Final = 20
ENVIRONMENTS: Final = 64


@dataclass(frozen=True, eq=False)
class StructOfArrays:
    """A dataclass of equally long arrays, which are indexed and concatenated together."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def round_to_half_precision(self) -> Self:
        """Round floats to half precision, so that a library is identical before and after it is saved."""
        arrays = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(a.astype(np.float16).astype(a.dtype) if a.dtype.kind == "f" else a for a in arrays))


@dataclass(frozen=True, eq=False)
class SequenceProfile(StructOfArrays):
    """Weighted alignment statistics at each residue of one sequence, without pseudocounts."""

    residues: UInt8Array
    frequencies: Float32Array
    """Shape (residues, 20). A row sums to 1, or to 0 where no sequence has a standard residue."""
    depth: Float32Array
    """The diversity of the sequences that have a residue here: exp of their mean entropy, from 1 to 20."""
    coverage: Float32Array
    """The fraction of the sequences that span this position. The three fractions below are relative to those."""
    gaps: Float32Array
    """The fraction that lack this residue."""
    deletions: Float32Array
    """The fraction in which a gap begins here."""
    insertions: Float32Array
    """The fraction with an insertion between this residue and the next."""

    @property
    def sequence(self) -> str:
        return "".join(AMINO_ACIDS[code] for code in self.residues)


@dataclass(frozen=True, eq=False)
class ObservedStates(StructOfArrays):
    """The structural states of each residue, computed from coordinates."""

    coordinates: Float32Array
    """Of the alpha carbon, in angstroms."""
    dssp: UInt8Array
    """An index into `DSSP_STATES`."""
    accessibility: Float32Array
    """Relative to the amino acid's maximum solvent-accessible area, from 0 to 1."""
    environments: UInt8Array
    """FUGUE's: 16 * (helix, strand, coil, positive phi) + 8 * accessible + three bits for the side chain's
    hydrogen bonds: 4 to another side chain, 2 to a main-chain NH, 1 to a main-chain CO."""
    backbone_shapes: UInt8Array
    """The nearest of de Brevern's 16 protein blocks."""
    contact_shapes: UInt8Array
    """Foldseek's 3Di letter, which describes the geometry between the residue and its nearest neighbour in space."""
    plddt: Float32Array
    """A predicted model's confidence, from 0 to 100; NaN in an experimental structure."""
    reliable: NDArray[np.bool_]
    """False where main-chain atoms are missing or the pLDDT is low. The other states are undefined there."""

    @property
    def secondary(self) -> UInt8Array:
        """An index into `SECONDARY_STATES`: H, G and I are helix, E and B are strand."""
        return np.array([HELIX] * 3 + [STRAND] * 2 + [COIL] * 3, np.uint8)[self.dssp]

    @property
    def burial(self) -> UInt8Array:
        """From 0, the most buried, to 4."""
        return np.digitize(self.accessibility, BURIAL_EDGES).astype(np.uint8)

    @property
    def buried(self) -> NDArray[np.bool_]:
        return self.accessibility < BURIAL_EDGES[1]


@dataclass(frozen=True, eq=False)
class PredictedStates(StructOfArrays):
    """Probabilities of the states of `ObservedStates`, predicted from sequence. Each has shape (residues, states)."""

    secondary: Float32Array
    burial: Float32Array
    backbone_shapes: Float32Array
    contact_shapes: Float32Array

    @property
    def buried(self) -> Float32Array:
        """The probability of a relative accessibility under 0.25."""
        return self.burial[:, 0] + self.burial[:, 1]
