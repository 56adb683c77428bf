"""Structural domains, by recursive bisection of a chain's contact map.

As in PDP (Alexandrov and Shindyalov 2003) and UniDoc (Zhu et al. 2023), a candidate split either cuts the chain once
or excises a segment whose ends are close in space. Here a multinomial logistic model scores all candidates against
leaving the residues whole, which gives each boundary a probability.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.core.structure import Structure, Structures
from domsieve.defaults import BOUNDARY_TOLERANCE, MIN_PLDDT
from domsieve.errors import InputError, format_list
from domsieve.linkers.models import load_boundary_weights
from domsieve.util.arrays import compute_window_means, find_run_starts
from domsieve.util.neural import compute_logistic
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import BoolArray, Float32Array, Float64Array, IndexArray

MIN_DOMAIN_LENGTH = 30

_MIN_SEGMENT_LENGTH = 15
_MIN_SPLIT_PROBABILITY = 0.5
_CONSENSUS_CANDIDATES = 200
_PLDDT_WINDOW = 11
_MIN_ORDERED_CONTACTS = 1.0
"""Long-range contacts per residue, below which a confident segment is an isolated helix and not part of a domain."""
_MIN_LONG_RANGE_SEPARATION = 6
_MODEL_ROLE = re.compile(r"[-_.](predicted_aligned_error|pae|scores|full_data|confidences|(un)?relaxed|model)(?![a-z])")
"""The words in which the file names of a model and of its PAE differ."""
# In ångströms.
_CONTACT_DISTANCE, _CONTACT_SOFTNESS = 8.0, 1.5
_MAX_EXCISION_DISTANCE = 12.0
_MAX_HYDROGEN_BOND_DISTANCE = 3.5
_MAX_PAE, _PAE_SOFTNESS = 10.0, 2.0


class ChainDomains(NamedTuple):
    structure: Structure
    """A single chain."""
    labels: IndexArray
    """Each residue's domain, from 0; -1 for a disordered residue."""
    boundary_probabilities: Float64Array
    """For the first residue after each boundary, the probability that a true boundary is within tolerance."""


@dataclass(frozen=True, eq=False)
class StructuralDomains:
    """The result of `parse_domains`."""

    chains: Sequence[ChainDomains]
    notes: Notes

    def __repr__(self) -> str:
        return f"<{len(self.table):,} domains in {len(self.chains):,} chains>"

    @cached_property
    def proteins(self) -> Proteins:
        """The sequences of the chains' resolved residues, for `predict_linkers`."""
        sequences = {"_".join(chain.structure.name.split()): chain.structure.sequence for chain in self.chains}
        return Proteins.from_sequences(sequences, "structures")

    @cached_property
    def table(self) -> pd.DataFrame:
        """`structure chain domain residues length plddt`. `residues` lists ranges in the file's own numbering."""
        rows = []
        for structure, labels, _ in self.chains:
            starts, ids = find_run_starts(labels), structure.residue_ids
            runs = list(zip(starts, [*starts[1:], len(labels)], strict=True))
            for label in range(labels.max() + 1):
                ranges = ",".join(f"{ids[start]}-{ids[stop - 1]}" for start, stop in runs if labels[start] == label)
                plddt = structure.plddt[labels == label]
                rows.append((structure.name, structure.chains[0], label + 1, ranges, len(plddt), float(plddt.mean())))
        return pd.DataFrame(rows, columns=["structure", "chain", "domain", "residues", "length", "plddt"]).round(1)


@dataclass(frozen=True, eq=False)
class ContactMap:
    """The pairwise features of one chain's residues. All matrices are symmetric."""

    positions: Float32Array
    """The beta carbons (alpha for glycine), in shape (residues, 3)."""
    is_hydrophobic: BoolArray
    contacts: Float32Array
    """From 0 to 1; 0 for neighbours in the sequence."""
    sheet_bonds: BoolArray
    helix_bonds: BoolArray
    is_close: BoolArray

    @classmethod
    def from_structure(cls, chain: Structure, pae: Float32Array | None = None) -> Self:
        """Compute the features of `chain`. Contacts with a high predicted aligned error `pae` are down-weighted."""
        beta = chain.get_positions("CB")
        positions = np.where(np.isnan(beta), chain.get_positions("CA"), beta)
        distances = _compute_distances(positions, positions)
        indices = np.arange(len(chain), dtype=np.int32)
        separation = abs(indices[:, None] - indices)
        contacts = compute_logistic((_CONTACT_DISTANCE - distances) / _CONTACT_SOFTNESS) * (separation > 2)
        bonds = _compute_distances(chain.get_positions("N"), chain.get_positions("O")) < _MAX_HYDROGEN_BOND_DISTANCE
        bonds |= bonds.T
        if pae is not None:
            confidence = compute_logistic((_MAX_PAE - np.minimum(pae, pae.T)) / _PAE_SOFTNESS)
            contacts *= confidence
            bonds &= confidence > 0.5
        is_close = distances < _MAX_EXCISION_DISTANCE
        is_hydrophobic = np.array([letter in "ACFILMVWY" for letter in chain.sequence])
        return cls(
            positions,
            is_hydrophobic,
            contacts,
            bonds & (separation >= _MIN_LONG_RANGE_SEPARATION),
            bonds & (separation == 4),
            is_close,
        )


class Splits(NamedTuple):
    """Candidate splits of a list of residues. Each separates the slice `start:stop` from the rest."""

    starts: IndexArray
    stops: IndexArray
    features: Float64Array
    """Shape (candidates, features)."""

    def compute_probabilities(self, weights: Float64Array) -> Float64Array:
        """Return each candidate's probability. The remainder to 1 is the probability of a single domain."""
        scores = self.features @ weights
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, initial=0)))

    def choose_consensus(self, probabilities: Float64Array) -> tuple[int, int]:
        """Return the (start, stop) that is expected to be within tolerance of the true split most often."""
        top = np.argsort(-probabilities, kind="stable")[:_CONSENSUS_CANDIDATES]
        distances = np.maximum(*(abs(np.subtract.outer(cuts[top], cuts[top])) for cuts in (self.starts, self.stops)))
        best = top[((1 - distances / (2 * BOUNDARY_TOLERANCE)).clip(min=0) @ probabilities[top]).argmax()]
        return int(self.starts[best]), int(self.stops[best])


def parse_domains(structures: Structures, pae: Mapping[str, Float32Array] | None = None) -> StructuralDomains:
    """Split each distinct chain into compact domains, which may consist of several segments.

    In a predicted model, regions with a mean pLDDT below 70 belong to no domain. Time and memory are quadratic in the
    length of a chain.

    Args:
        structures: From `read_structures`. A chain of a structure with several is named ``structure_chain``.
        pae: From `read_pae`: predicted aligned errors in ångströms, in shape (residues, residues), by the name of
            the structure or of AlphaFold's or ColabFold's file. Contacts with a high error are ignored.

    Returns:
        The domains of each chain, and the probability of each boundary.

    Raises:
        InputError: A matrix of `pae` matches no structure by name, or has the wrong size.
    """
    pae = pae or {}
    pae_names = _match_pae_names([structure.name for structure in structures], list(pae))

    def parse_structure(structure: Structure) -> list[ChainDomains]:
        matrix = pae[pae_names[structure.name]] if structure.name in pae_names else None
        if matrix is not None and matrix.shape != (len(structure), len(structure)):
            raise InputError(
                f"The PAE matrix {pae_names[structure.name]} has {len(matrix):,} rows, but {structure.name} has "
                f"{len(structure):,} residues. Provide the matrix of this model, without ligands or nucleic acids."
            )
        return [
            _parse_chain(chain, None if matrix is None else matrix[np.ix_(mask, mask)])
            for chain, mask in _iter_distinct_chains(structure)
        ]

    parsed = track_progress(map_in_threads(parse_structure, structures.members), "Parsing domains", len(structures))
    chains = [chain for structure_chains in parsed for chain in structure_chains]
    notes: Notes = {
        "distinct chains": len(chains),
        "structural domains": sum(int(chain.labels.max()) + 1 for chain in chains),
        "structures with PAE": len(pae_names),
    }
    return StructuralDomains(chains, notes | structures.notes)


def partition_residues(
    contact_map: ContactMap, residues: IndexArray, weights: Float64Array
) -> tuple[IndexArray, Float64Array]:
    """Partition `residues` into domains, numbered in order of their first residue.

    Returns:
        For each residue of the chain, its domain (-1 outside `residues`), and the probability of the boundary before
        it (0 where there is none).
    """
    labels = np.full(len(contact_map.positions), -1)
    stack, domains = [residues] if len(residues) else [], []
    while stack:
        members = stack.pop()
        splits = enumerate_splits(contact_map, members)
        probabilities = splits.compute_probabilities(weights)
        if probabilities.sum() < _MIN_SPLIT_PROBABILITY:
            domains.append(members)
            continue
        part = slice(*(_snap_to_gap(members, cut) for cut in splits.choose_consensus(probabilities)))
        stack += [members[part], np.delete(members, part)]
    for label, members in enumerate(sorted(domains, key=lambda members: members[0])):
        labels[members] = label

    # Splitting only the two adjacent domains keeps the other boundaries from competing for the probability.
    boundary_probabilities = np.zeros(len(labels))
    for before, after in find_label_changes(labels):
        members = np.flatnonzero(np.isin(labels, labels[[before, after]]))
        splits = enumerate_splits(contact_map, members)
        cut = np.searchsorted(members, after)
        is_near = np.minimum(abs(splits.starts - cut), abs(splits.stops - cut)) <= BOUNDARY_TOLERANCE
        boundary_probabilities[after] = splits.compute_probabilities(weights)[is_near].sum()
    return labels, boundary_probabilities


def find_label_changes(labels: IndexArray) -> list[tuple[int, int]]:
    """Return the indices of each two consecutive labelled residues that are in different domains.

    >>> find_label_changes(np.array([0, 0, -1, 1, -1, 1, 0]))
    [(1, 3), (5, 6)]
    """
    labelled = np.flatnonzero(labels >= 0)
    changes = np.flatnonzero(np.diff(labels[labelled]))
    return list(zip(labelled[changes].tolist(), labelled[changes + 1].tolist(), strict=True))


def enumerate_splits(contact_map: ContactMap, members: IndexArray) -> Splits:
    """List the candidate splits of the residues `members`, with their features, in O(residues²) time."""
    count, submatrix = len(members), np.ix_(members, members)
    starts, stops = np.nonzero(np.triu(contact_map.is_close[submatrix], MIN_DOMAIN_LENGTH))
    is_valid = (np.minimum(starts, count - stops) >= _MIN_SEGMENT_LENGTH) & (
        count - (stops - starts) >= MIN_DOMAIN_LENGTH
    )
    single_cuts = np.arange(MIN_DOMAIN_LENGTH, count - MIN_DOMAIN_LENGTH + 1)
    starts, stops = np.append(0 * single_cuts, starts[is_valid]), np.append(single_cuts, stops[is_valid])

    sizes = np.array([stops - starts, count - (stops - starts)])
    contacts = contact_map.contacts[submatrix]
    internal, interface = _sum_blocks(contacts, starts, stops)
    is_hydrophobic = contact_map.is_hydrophobic[members]
    _, hydrophobic_interface = _sum_blocks(contacts * np.outer(is_hydrophobic, is_hydrophobic), starts, stops)
    sheet_internal, sheet_cuts = _sum_blocks(contact_map.sheet_bonds[submatrix], starts, stops)
    _, helix_cuts = _sum_blocks(contact_map.helix_bonds[submatrix], starts, stops)
    log_densities = np.log(internal / sizes + 1)
    log_radii, log_whole_radius = _compute_log_radii(contact_map.positions[members], starts, stops)
    features = [
        np.ones(len(starts)),
        starts > 0,
        np.sqrt(interface / sizes.min(axis=0)),
        np.sqrt(sheet_cuts),
        np.sqrt(helix_cuts),
        *np.log(np.sort(sizes, axis=0)),
        *np.sort(log_densities, axis=0),
        *np.sort(log_radii, axis=0),
        np.full(len(starts), log_whole_radius),
        np.full(len(starts), contact_map.helix_bonds[submatrix].sum() / count),
        np.sqrt(hydrophobic_interface / sizes.min(axis=0)),
        np.sqrt(interface / sizes.max(axis=0)),
        np.log1p(np.minimum(sheet_internal[0], sheet_internal[1])),
    ]
    return Splits(starts, stops, np.column_stack(features))


def _match_pae_names(structure_names: list[str], pae_names: list[str]) -> dict[str, str]:
    """Map structure names to PAE names. A single structure and a single matrix match whatever their names."""
    if len(structure_names) == len(pae_names) == 1:
        return {structure_names[0]: pae_names[0]}
    by_stem = {_MODEL_ROLE.sub("", name): name for name in pae_names}
    matches = {name: by_stem[stem] for name in structure_names if (stem := _MODEL_ROLE.sub("", name)) in by_stem}
    if unmatched := sorted(set(pae_names) - set(matches.values())):
        raise InputError(
            f"The PAE of {format_list(unmatched, 3)} matches no structure ({format_list(structure_names, 3)}). "
            "Name each PAE file after its structure."
        )
    return matches


def _iter_distinct_chains(structure: Structure) -> Iterator[tuple[Structure, BoolArray]]:
    """Yield the first chain with each sequence, and the mask of its residues."""
    masks: dict[str, BoolArray] = {}
    letters = np.array(list(structure.sequence))
    for chain_id in dict.fromkeys(structure.chains):
        mask = structure.chains == chain_id
        masks.setdefault("".join(letters[mask]), mask)
    for mask in masks.values():
        name = structure.name if len(masks) == 1 else f"{structure.name}_{structure.chains[mask][0]}"
        yield structure.select_residues(name, mask), mask


def _parse_chain(chain: Structure, pae: Float32Array | None) -> ChainDomains:
    contact_map = ContactMap.from_structure(chain, pae)
    ordered = _find_ordered_residues(chain, contact_map)
    return ChainDomains(chain, *partition_residues(contact_map, ordered, load_boundary_weights()["structure"]))


def _find_ordered_residues(chain: Structure, contact_map: ContactMap) -> IndexArray:
    """Return all residues of an experimental structure, or a model's confident segments that have tertiary contacts."""
    if np.isnan(chain.plddt).any():
        return np.arange(len(chain))
    is_ordered = compute_window_means(chain.plddt.astype(np.float64), np.ones(_PLDDT_WINDOW)) >= MIN_PLDDT
    long_range = np.triu(contact_map.contacts, _MIN_LONG_RANGE_SEPARATION)
    contact_counts = (long_range + long_range.T) @ is_ordered
    for segment in np.split(np.arange(len(chain)), find_run_starts(is_ordered)[1:]):
        if contact_counts[segment].mean() < _MIN_ORDERED_CONTACTS:
            is_ordered[segment] = False
    return np.flatnonzero(is_ordered)


def _snap_to_gap(members: IndexArray, cut: int) -> int:
    """Move `cut` to a nearby gap in `members`, such as a disordered region, so that it leaves no tiny segment."""
    gaps = np.flatnonzero(np.diff(members) > 1) + 1
    return int(min(gaps[abs(gaps - cut) <= BOUNDARY_TOLERANCE], key=lambda gap: abs(gap - cut), default=cut))


def _compute_distances(first: Float32Array, second: Float32Array) -> Float32Array:
    return np.asarray(np.sqrt(sum(np.subtract.outer(first[:, axis], second[:, axis]) ** 2 for axis in range(3))))


def _sum_blocks(
    matrix: Float32Array | BoolArray, starts: IndexArray, stops: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """Sum a symmetric `matrix` within both parts of each split, in shape (2, splits), and between the parts."""
    table = np.pad(matrix.cumsum(axis=0, dtype=np.float64).cumsum(axis=1), (1, 0))
    inner = table[stops, stops] - 2 * table[starts, stops] + table[starts, starts]
    between = (table[stops, -1] - table[starts, -1] - inner).clip(min=0)
    return np.array([inner, table[-1, -1] - inner - 2 * between]), between


def _compute_log_radii(positions: Float32Array, starts: IndexArray, stops: IndexArray) -> tuple[Float64Array, float]:
    """Return log(radius of gyration / residues^(1/3)) of both parts of each split, and of all `positions`."""
    coordinates = positions.astype(np.float64)
    terms = np.column_stack([np.ones(len(positions)), coordinates, (coordinates**2).sum(axis=1)])
    sums = np.pad(terms.cumsum(axis=0), ((1, 0), (0, 0)))

    def compute_log_radius(moments: Float64Array) -> Float64Array:
        count = moments[..., 0]
        variance = moments[..., 4] / count - (moments[..., 1:4] ** 2).sum(axis=-1) / count**2
        return np.asarray(np.log1p(variance) / 2 - np.log(count) / 3)

    inner = sums[stops] - sums[starts]
    return compute_log_radius(np.array([inner, sums[-1] - inner])), float(compute_log_radius(sums[-1]))
