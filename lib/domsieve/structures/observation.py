"""Residue states computed from coordinates: secondary structure, burial, environment and local shape."""

from dataclasses import replace

import numpy as np
from biotite.structure import AtomArray, sasa
from biotite.structure.alphabet import to_3di
from biotite.structure.alphabet.pb import PB_ANGLES
from numpy.typing import NDArray
from scipy.spatial import KDTree

from domsieve import defaults
from domsieve.core.residues import BURIAL_EDGES, ObservedStates
from domsieve.core.structure import Structure
from domsieve.errors import InputError
from domsieve.sequence.encoding import encode_residues
from domsieve.structures.dssp import Backbone, assign_dssp
from domsieve.util.typing import Float32Array, Float64Array, UInt8Array

# In the order of `AMINO_ACIDS`. The areas are the theoretical maxima of Tien et al. (2013), for DSSP's radii.
MAX_ACCESSIBLE_AREAS = np.array(
    [129, 167, 193, 223, 240, 104, 224, 197, 236, 201, 224, 195, 159, 225, 274, 155, 172, 174, 285, 263, 197]
)
_SIDE_CHAIN_ATOM_COUNTS = np.array([1, 2, 4, 5, 7, 0, 6, 4, 5, 4, 4, 4, 3, 5, 7, 2, 3, 3, 10, 8, 4])
_MAIN_CHAIN_RADII = {b"N": 1.65, b"CA": 1.87, b"C": 1.76, b"O": 1.4, b"OXT": 1.4}
_SIDE_CHAIN_RADIUS = 1.8
_SPHERE_RADIUS_EXPONENT = 0.3
_SURFACE_POINTS = 100

# Atom types: the amino acid's one-letter code, followed by the atom name.
_HYDROXYLS_AND_RINGS = [b"SOG", b"TOG1", b"YOH", b"HND1", b"HNE2", b"CSG"]
_DONORS = [*_HYDROXYLS_AND_RINGS, b"RNE", b"RNH1", b"RNH2", b"NND2", b"QNE2", b"KNZ", b"WNE1"]
_ACCEPTORS = [*_HYDROXYLS_AND_RINGS, b"DOD1", b"DOD2", b"EOE1", b"EOE2", b"NOD1", b"QOE1", b"MSD"]
_MAX_HYDROGEN_BOND_LENGTH = 3.5
_POSITIVE_PHI = 3
_ALPHA_CARBON_SPACING_RANGE = (3.3, 4.3)
_MAX_BOUNDING_VOLUME = 2000**3


def observe_structure(structure: Structure, *, min_plddt: float = defaults.MIN_PLDDT) -> ObservedStates:
    """Compute the structural states of each residue, in the context of all the structure's chains.

    Args:
        structure: From `read_structures`.
        min_plddt: Residues of a predicted model below this pLDDT (0 to 100) are marked unreliable.

    Returns:
        Arrays with one row per residue.

    Raises:
        InputError: If most residues lack main-chain atoms, or the coordinates are implausible for a protein.
    """
    backbone = Backbone.from_structure(structure)
    _validate_coordinates(structure, backbone)
    max_areas = MAX_ACCESSIBLE_AREAS[encode_residues(structure.sequence)]
    observed = ObservedStates(
        coordinates=backbone.ca,
        dssp=assign_dssp(backbone),
        accessibility=(compute_accessible_areas(structure, backbone) / max_areas).clip(0, 1).astype(np.float32),
        environments=_encode_side_chain_bonds(structure),
        backbone_shapes=_assign_protein_blocks(backbone),
        contact_shapes=_assign_3di_letters(structure),
        plddt=structure.plddt,
        reliable=backbone.is_complete & ~(structure.plddt < min_plddt),
    )
    conformations = np.where(backbone.phi > 0, _POSITIVE_PHI, observed.secondary)
    environments = 16 * conformations + 8 * (observed.accessibility >= BURIAL_EDGES[0]) + observed.environments
    return replace(observed, environments=environments.astype(np.uint8))


def compute_accessible_areas(structure: Structure, backbone: Backbone) -> Float64Array:
    """Compute each residue's solvent-accessible area, in square angstroms.

    A side chain that lacks over half of its atoms is modelled as one sphere. Otherwise its neighbours would count as
    exposed, and a disordered lysine as buried.
    """
    radii = np.full(len(structure.atom_names), _SIDE_CHAIN_RADIUS)
    for name, radius in _MAIN_CHAIN_RADII.items():
        radii[structure.atom_names == name] = radius
    in_side_chain = ~np.isin(structure.atom_names, list(_MAIN_CHAIN_RADII))
    atom_counts = _SIDE_CHAIN_ATOM_COUNTS[encode_residues(structure.sequence)]
    is_truncated = (2 * np.bincount(structure.atom_residues, in_side_chain) < atom_counts) & backbone.is_complete
    is_kept = ~(in_side_chain & is_truncated[structure.atom_residues])
    radius_factors = atom_counts[is_truncated] ** _SPHERE_RADIUS_EXPONENT
    centres = (backbone.ca + backbone.beta_vectors * atom_counts[:, None] ** (1 / 3))[is_truncated]

    spheres = _make_atom_array(np.concatenate([structure.coordinates[is_kept], centres]))
    radii = np.append(radii[is_kept], _SIDE_CHAIN_RADIUS * radius_factors)
    areas = sasa(spheres, ignore_ions=False, point_number=_SURFACE_POINTS, vdw_radii=radii)
    return np.asarray(
        np.bincount(np.append(structure.atom_residues[is_kept], np.flatnonzero(is_truncated)), areas), float
    )


def _validate_coordinates(structure: Structure, backbone: Backbone) -> None:
    if (is_incomplete := ~backbone.is_complete).mean() > 0.5:
        raise InputError(
            f"{structure.name}: {is_incomplete.sum():,} of its {len(structure):,} residues lack main-chain atoms, as "
            "in a trace of alpha carbons. Provide a model with all atoms."
        )
    if (
        not _ALPHA_CARBON_SPACING_RANGE[0]
        < (spacing := np.median(np.linalg.norm(np.diff(backbone.ca, axis=0), axis=1)))
        < _ALPHA_CARBON_SPACING_RANGE[1]
    ):
        raise InputError(
            f"{structure.name}: adjacent alpha carbons are {spacing:.2f} apart; expected 3.8. "
            "Provide coordinates in angstroms, with the residues in chain order."
        )
    if (extent := np.ptp(structure.coordinates, axis=0)).prod(dtype=float) > _MAX_BOUNDING_VOLUME:
        raise InputError(
            f"{structure.name}: its atoms lie up to {extent.max():,.0f} angstroms apart. Remove those that have "
            "placeholders for coordinates."
        )


def _make_atom_array(coordinates: NDArray[np.floating]) -> AtomArray:
    atoms = AtomArray(len(coordinates))
    atoms.coord = coordinates
    return atoms


def _encode_side_chain_bonds(structure: Structure) -> UInt8Array:
    """Compute the three hydrogen-bond bits of `ObservedStates.environments`, from distances alone."""
    letters = np.frombuffer(structure.sequence.encode(), "S1")[structure.atom_residues]
    atom_types = np.strings.add(letters, structure.atom_names)
    is_donor, is_acceptor = np.isin(atom_types, _DONORS), np.isin(atom_types, _ACCEPTORS)
    is_amide, is_carbonyl = (structure.atom_names == b"N") & (letters != b"P"), structure.atom_names == b"O"
    polar = np.flatnonzero(is_donor | is_acceptor | is_amide | is_carbonyl)
    pairs = polar[KDTree(structure.coordinates[polar]).query_pairs(_MAX_HYDROGEN_BOND_LENGTH, output_type="ndarray")]
    pairs = pairs[np.not_equal(*structure.atom_residues[pairs].T)]
    atoms, partners = np.concatenate([pairs, pairs[:, ::-1]]).T
    to_side_chain = (is_donor[atoms] & is_acceptor[partners]) | (is_acceptor[atoms] & is_donor[partners])
    bonds = (
        4 * to_side_chain + 2 * (is_acceptor[atoms] & is_amide[partners]) + (is_donor[atoms] & is_carbonyl[partners])
    )
    bits = np.zeros(len(structure), np.uint8)
    np.bitwise_or.at(bits, structure.atom_residues[atoms], bonds.astype(np.uint8))
    return bits


def _assign_protein_blocks(backbone: Backbone) -> UInt8Array:
    """Assign the nearest protein block. Unlike Biotite, skip undefined angles, so that chain ends get a block."""
    angles: Float32Array = np.pad(np.column_stack([backbone.phi, backbone.psi]).ravel(), 3, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(angles, PB_ANGLES.shape[1])[::2]
    deviations = (windows[:, None] - PB_ANGLES + 180) % 360 - 180
    return np.asarray(np.nansum(deviations**2, axis=2).argmin(axis=1), np.uint8)


def _assign_3di_letters(structure: Structure) -> UInt8Array:
    atoms = _make_atom_array(structure.coordinates)
    atoms.res_id, atoms.atom_name = structure.atom_residues, structure.atom_names.astype(str)
    with np.errstate(invalid="ignore", divide="ignore"):
        (letters,), _ = to_3di(atoms)
    return np.asarray(letters.code, np.uint8)
