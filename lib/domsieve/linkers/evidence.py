"""Domain boundaries from structures, known domains and homologues, and their combination into residue probabilities.

A boundary's probability is that of a true boundary within `BOUNDARY_TOLERANCE` residues, over whole proteomes.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from domsieve.core.hits import Hits
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.defaults import BOUNDARY_TOLERANCE, MIN_PIECE_LENGTH
from domsieve.errors import InputError, format_counted_list, format_list, warn
from domsieve.linkers.domains import Domains
from domsieve.linkers.homologues import find_alignment_ends
from domsieve.linkers.models import DECIMALS, load_boundary_weights
from domsieve.linkers.residues import Residues
from domsieve.linkers.structural import ChainDomains, StructuralDomains, find_label_changes
from domsieve.util.neural import compute_logistic
from domsieve.util.typing import Float32Array, IndexArray

# In residues.
_TERMINUS_SCALE = 30
_MIN_SEPARATION = 30
_POSITION_ERROR = 2
_SEED_LENGTH = 12
_MIN_BLOCK_LENGTH = 4

_MIN_STRUCTURE_IDENTITY = 0.9


class Boundary(NamedTuple):
    """A linker, as a 0-based, half-open interval of its protein. It is empty where two domains abut."""

    protein_index: int
    start: int
    stop: int
    probability: float
    evidence: str


def collect_boundaries(
    proteins: Proteins,
    residues: Residues,
    log_odds: Float32Array,
    *,
    structures: StructuralDomains | None,
    domains: Domains | None,
    hits: Hits | None,
) -> tuple[list[Boundary], Notes]:
    """Collect the candidate boundaries of each source. `log_odds` is the network's score of each residue.

    A structure overrides the other sources in the region that it covers, and known domains override homologues.
    """
    is_decided = np.zeros(len(residues.codes), bool)
    boundaries: list[Boundary] = []
    notes: Notes = {}

    def get_undecided(candidates: Iterator[Boundary]) -> list[Boundary]:
        return [item for item in candidates if not is_decided[residues.offsets[item.protein_index] + item.start]]

    def mark_decided(protein_index: int, start: int, stop: int) -> None:
        is_decided[residues.get_slice(protein_index)][max(start, 0) : max(stop, 0)] = True

    if structures is not None:
        matches, notes = _match_chains(proteins, structures)
        for chain, protein_index, positions in matches:
            boundaries += get_undecided(_iter_chain_boundaries(chain, protein_index, positions))
            covered = positions[positions >= 0]
            mark_decided(protein_index, covered[0] + BOUNDARY_TOLERANCE, covered[-1] - BOUNDARY_TOLERANCE)
    if domains is not None:
        boundaries += get_undecided(iter_domain_boundaries(domains))
        for protein_index, spans in domains.get_spans(MIN_PIECE_LENGTH).items():
            for span in spans:
                mark_decided(protein_index, span.start + BOUNDARY_TOLERANCE, span.stop - BOUNDARY_TOLERANCE)
    if hits is not None:
        for boundary in boundaries:
            mark_decided(boundary.protein_index, boundary.start - _MIN_SEPARATION, boundary.stop + _MIN_SEPARATION)
        boundaries += get_undecided(_iter_homologue_boundaries(proteins, residues, log_odds, hits))
    return sorted(boundaries), notes


def iter_domain_boundaries(domains: Domains) -> Iterator[Boundary]:
    """Yield the gaps between adjacent known domains, unless a gap is long enough to hold another domain."""
    for protein_index, spans in domains.get_spans(MIN_PIECE_LENGTH).items():
        for left, right in pairwise(spans):
            if right.start - left.stop < MIN_PIECE_LENGTH:
                middle = (left.stop + right.start) // 2
                yield Boundary(protein_index, min(left.stop, middle), max(right.start, middle), 1.0, "domains")


def compute_sequence_features(residues: Residues, log_odds: Float32Array) -> list[Float32Array]:
    """Return the per-residue features of the sequence-only probability, for a logistic regression."""
    lengths = residues.lengths.astype(np.float32).repeat(residues.lengths)
    positions = (np.arange(len(lengths)) - residues.offsets[:-1].repeat(residues.lengths)).astype(np.float32)
    terminus_distance = np.minimum(positions, lengths - 1 - positions)
    return [log_odds, np.log(lengths), np.exp(-terminus_distance / _TERMINUS_SCALE)]


def compute_boundary_probabilities(
    residues: Residues, log_odds: Float32Array, boundaries: list[Boundary]
) -> Float32Array:
    """Return each residue's probability of being within tolerance of a boundary: by evidence, or else by sequence."""
    intercept, *slopes = load_boundary_weights()["sequence"].tolist()
    features = compute_sequence_features(residues, log_odds)
    scores = intercept + sum(slope * feature for slope, feature in zip(slopes, features, strict=True))
    probabilities: Float32Array = compute_logistic(scores)
    for protein_index, start, stop, probability, _ in boundaries:
        track = probabilities[residues.get_slice(protein_index)]
        indices = np.arange(max(start - 2 * BOUNDARY_TOLERANCE, 0), min(stop + 2 * BOUNDARY_TOLERANCE, len(track)))
        distances = np.maximum(start - indices, indices - stop).clip(min=0)
        peak = probability * compute_logistic((BOUNDARY_TOLERANCE - distances) / _POSITION_ERROR)
        track[indices] = np.maximum(track[indices], np.where(distances, peak, probability))
    return probabilities


def tabulate_boundaries(boundaries: list[Boundary]) -> pd.DataFrame:
    """Convert to 1-based, inclusive positions. Where domains abut, the linker is the last residue of the first."""
    rows = [
        (index, min(start + 1, stop), stop, max((start + stop) // 2, min(start + 1, stop)), probability, evidence)
        for index, start, stop, probability, evidence in boundaries
    ]
    dtypes = dict.fromkeys(["protein_index", "start", "end", "summit"], "int64")
    dtypes |= {"probability": "float64", "evidence": "str"}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes).round(DECIMALS)


def _iter_homologue_boundaries(
    proteins: Proteins, residues: Residues, log_odds: Float32Array, hits: Hits
) -> Iterator[Boundary]:
    ends, weights = find_alignment_ends(proteins, residues, hits), load_boundary_weights()["homologues"]
    probabilities = compute_logistic(weights[0] + weights[1:] @ np.vstack([ends.features, log_odds[ends.indices]]))
    protein_indices = residues.find_protein_indices(ends.indices)
    positions = ends.indices - residues.offsets[protein_indices]
    for index, position, probability in zip(protein_indices.tolist(), positions.tolist(), probabilities, strict=True):
        yield Boundary(index, position, position, float(probability), "homologues")


def _iter_chain_boundaries(chain: ChainDomains, protein_index: int, positions: IndexArray) -> Iterator[Boundary]:
    for before, after in find_label_changes(chain.labels):
        preceding, following = (part[part >= 0] for part in (positions[: before + 1], positions[after:]))
        if len(preceding) and len(following):
            probability = float(chain.boundary_probabilities[after])
            yield Boundary(protein_index, int(preceding[-1]) + 1, int(following[0]), probability, "structure")


def _match_chains(
    proteins: Proteins, structures: StructuralDomains
) -> tuple[list[tuple[ChainDomains, int, IndexArray]], Notes]:
    """Match chains to proteins by sequence, longest first. Each match has the chain's positions in the protein."""
    indices_by_sequence = pd.Series(proteins.sequences).groupby(proteins.sequences).indices
    matches, unmatched = [], []
    for chain in sorted(structures.chains, key=lambda chain: -len(chain.labels)):
        sequence = chain.structure.sequence
        if sequence in indices_by_sequence:
            chain_matches = [(int(index), np.arange(len(sequence))) for index in indices_by_sequence[sequence]]
        else:
            chain_matches = list(_iter_inexact_matches(proteins, sequence))
        matches += [(chain, *match) for match in chain_matches]
        if not chain_matches:
            unmatched.append(chain.structure.name)
    if not matches:
        raise InputError(
            f"No structure ({format_list(unmatched, 3)}) has the sequence of one of the proteins. "
            "Provide the matching FASTA, or omit it to use the structures' sequences."
        )
    if unmatched:
        warn(f"Skipped chains that match no protein ({format_counted_list(sorted(unmatched))}). Add their sequences.")
    return matches, {"proteins with a structure": len({index for _, index, _ in matches})}


def _iter_inexact_matches(proteins: Proteins, sequence: str) -> Iterator[tuple[int, IndexArray]]:
    """Yield each protein that contains `sequence` apart from unresolved residues, tags and point mutations."""
    starts = np.linspace(0, max(len(sequence) - _SEED_LENGTH, 0), 8, dtype=int)
    pattern = "|".join(sequence[start : start + _SEED_LENGTH] for start in starts)
    has_seed = pc.match_substring_regex(proteins.rows["sequence"], pattern).to_numpy()
    for index in np.flatnonzero(has_seed).tolist():
        positions = np.full(len(sequence), -1)
        matcher = SequenceMatcher(None, sequence, proteins.sequences[index], autojunk=False)
        for start, protein_start, size in matcher.get_matching_blocks():
            if size >= _MIN_BLOCK_LENGTH:
                positions[start : start + size] = np.arange(protein_start, protein_start + size)
        if np.mean(positions >= 0) >= _MIN_STRUCTURE_IDENTITY:
            yield index, positions
