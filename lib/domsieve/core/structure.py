"""The protein in a structure file: one model, one location for each atom, and no hydrogens or ligands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from domsieve.core.notes import Notes


@dataclass(frozen=True, eq=False)
class Structure:
    """The residues that have an alpha carbon, chain by chain, from `read_structures`."""

    name: str
    sequence: str
    """A modified residue has its parent's letter."""
    chains: NDArray[np.str_]
    """Each residue's chain identifier."""
    plddt: NDArray[np.float32]
    """Each residue's pLDDT, from 0 to 100; NaN unless this is a predicted model."""
    atom_residues: NDArray[np.int32]
    """Each atom's index in `sequence`, in ascending order."""
    atom_names: NDArray[np.bytes_]
    coordinates: NDArray[np.float32]
    residue_ids: NDArray[np.str_]
    """Each residue's number in the file (in mmCIF, the author's), followed by its insertion code: ``-4``, ``52A``."""

    def __len__(self) -> int:
        return len(self.sequence)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} residues>"

    def get_positions(self, atom_name: str) -> NDArray[np.float32]:
        """Return the coordinates of `atom_name` in each residue, in shape (residues, 3); NaN if it is missing."""
        positions = np.full((len(self), 3), np.nan, np.float32)
        is_atom = self.atom_names == atom_name.encode()
        positions[self.atom_residues[is_atom]] = self.coordinates[is_atom]
        return positions

    def select_residues(self, name: str, residues: NDArray[np.bool_]) -> Self:
        """Return the residues in the mask `residues` as a structure called `name`."""
        atoms = residues[self.atom_residues]
        return type(self)(
            name,
            "".join(self.sequence[index] for index in np.flatnonzero(residues)),
            self.chains[residues],
            self.plddt[residues],
            (residues.cumsum(dtype=np.int32) - 1)[self.atom_residues[atoms]],
            self.atom_names[atoms],
            self.coordinates[atoms],
            self.residue_ids[residues],
        )


@dataclass(frozen=True, eq=False)
class Structures:
    """Structures sorted by name, with notes on their files."""

    members: Sequence[Structure]
    notes: Notes = field(default_factory=dict)
    skip_reasons: Sequence[tuple[str, str]] = ()
    """The name of each skipped structure, and the reason."""

    def __iter__(self) -> Iterator[Structure]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: int) -> Structure:
        return self.members[index]

    def __repr__(self) -> str:
        return f"<{len(self):,} structures>"
