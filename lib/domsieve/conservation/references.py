"""Select each alignment's reference sequence, and map its columns to the residues of a structure."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from domsieve.core.alignment import Alignment
from domsieve.core.notes import Notes
from domsieve.core.structure import Structure
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.matching.names import format_near_matches
from domsieve.util.typing import IndexArray

# A chain matches a sequence despite tags, point mutations and missing residues, but a homologue does not.
_MIN_IDENTITY = 0.9
_MIN_COVERAGE = 0.5  # of the shorter sequence
_MIN_ALIGNED_RESIDUES = 10
_KMER_LENGTH = 4
_MAX_CA_DISTANCE = 4.3  # angstroms between consecutive residues
_MAX_MISSING_RESIDUES = 200


class ChainMatch(NamedTuple):
    """A chain of a structure that has the sequence of an alignment's `row`."""

    chain: str
    row: int
    identity_count: int
    residues: IndexArray
    """Each column's index in the structure's residues, or -1."""


def find_reference_rows(
    alignments: Sequence[Alignment], names: Sequence[str], first_as_reference: bool
) -> dict[str, int]:
    """Return, by alignment name, the row of the earliest of `names` that the alignment contains.

    ``P12345`` also matches ``sp|P12345|NAME`` and ``P12345/40-95``, if that is unambiguous.
    """
    priority = {name: index for index, name in enumerate(dict.fromkeys(names))}
    rows, matched_names = {}, set[str]()
    for alignment in alignments:
        rows_by_name = _match_reference_names(alignment, priority) if names else {}
        matched_names.update(rows_by_name)
        if rows_by_name:
            name = min(rows_by_name, key=priority.__getitem__)
            # Duplicate rows are common (repeated queries, identical proteins), and any of them is valid.
            if len({_get_row_key(alignment, row) for row in rows_by_name[name]}) > 1:
                candidates = format_list(alignment.identifiers[row] for row in rows_by_name[name])
                raise InputError(
                    f"In {alignment.name}, the reference {name} could be {candidates}. "
                    "Provide the full identifier, or make it unique."
                )
            rows[alignment.name] = min(rows_by_name[name], key=alignment.identifiers.__getitem__)
        elif first_as_reference:
            rows[alignment.name] = 0
    if unknown := priority.keys() - matched_names:
        known = {identifier for alignment in alignments for identifier in alignment.identifiers}
        raise InputError(f"No alignment has the reference {format_near_matches(unknown, known, 3)}. Check its name.")
    return rows


def summarise_references(alignments: Sequence[Alignment], rows: dict[str, int]) -> Notes:
    unreferenced_names = [member.name for member in alignments if rows and member.name not in rows]
    references = [(member, rows[member.name]) for member in alignments if member.name in rows]
    truncated_references = [member.identifiers[row] for member, row in references if member.lacks_residues(row)]
    items = {
        "alignments without a reference": unreferenced_names,
        "references counted from 1, since their rows do not fit the ranges in their names": truncated_references,
    }
    return {item: format_counted_list(names) for item, names in items.items() if names}


def match_chains(
    alignments: Sequence[Alignment], rows: dict[str, int], structure: Structure
) -> dict[str, list[ChainMatch]]:
    """Return, by alignment name, the chains that match its reference, with the best match first.

    An alignment without an entry in `rows` uses the sequence that is most similar to the structure.
    """
    chains = {chain: _pad_chain_breaks(structure, chain) for chain in dict.fromkeys(structure.chains.tolist())}
    kmers, matches = _collect_kmers(structure.sequence), {}
    for alignment in (member for member in alignments if member.alphabet == "protein"):
        row = rows[alignment.name] if alignment.name in rows else _find_most_similar_row(alignment, kmers)
        candidates = (_align_chain(alignment, row, chain, *padded) for chain, padded in chains.items())
        if accepted := sorted(filter(None, candidates), key=lambda match: (-match.identity_count, match.chain)):
            matches[alignment.name] = accepted
    if not matches:
        references = [member.identifiers[rows[member.name]] for member in alignments if member.name in rows]
        raise InputError(
            f"No chain of {structure.name} is at least {_MIN_IDENTITY:.0%} identical to "
            f"{format_list(references, 3) or 'any aligned protein'}. Provide a structure of that protein, or add the "
            "structure's sequence to the alignment and use it as the reference."
        )
    return matches


def _get_row_key(alignment: Alignment, row: int) -> tuple[str, bytes]:
    return alignment.get_row(row), alignment.get_positions(row).tobytes()


def _match_reference_names(alignment: Alignment, names: dict[str, int]) -> dict[str, list[int]]:
    """Return the rows that match each of `names`, exactly if possible and otherwise by a part of the identifier."""
    exact, partial = dict[str, list[int]](), dict[str, list[int]]()
    for row, identifier in enumerate(alignment.identifiers):
        if identifier in names:
            exact.setdefault(identifier, []).append(row)
        stem = identifier.rpartition("/")[0] or identifier
        for part in {stem, *stem.split("|")} & names.keys():
            partial.setdefault(part, []).append(row)
    return partial | exact


def _collect_kmers(sequence: str) -> set[str]:
    return {sequence[start : start + _KMER_LENGTH] for start in range(len(sequence) - _KMER_LENGTH + 1)}


def _find_most_similar_row(alignment: Alignment, kmers: set[str]) -> int:
    def compute_sort_key(row: int) -> tuple[int, str, str]:
        sequence, _ = alignment.get_sequence(row)
        return -len(kmers & _collect_kmers(sequence)), alignment.identifiers[row], sequence

    return min(range(alignment.depth), key=compute_sort_key)


def _pad_chain_breaks(structure: Structure, chain: str) -> tuple[str, IndexArray]:
    """Return a chain's sequence with an X for each missing residue, and each letter's residue index or -1.

    Without the padding, a residue beside a missing loop could be aligned to the same amino acid across that loop.
    """
    residues = np.flatnonzero(structure.chains == chain)
    numbers = [int(match[0]) if (match := re.match(r"-?\d+", text)) else 0 for text in structure.residue_ids[residues]]
    is_break = np.linalg.norm(np.diff(structure.get_positions("CA")[residues], axis=0), axis=1) > _MAX_CA_DISTANCE
    missing_counts = (np.diff(numbers) - 1).clip(0, _MAX_MISSING_RESIDUES) * is_break
    padded = np.insert(residues, np.repeat(np.arange(1, len(residues)), missing_counts), -1)
    return "".join(structure.sequence[index] if index >= 0 else "X" for index in padded.tolist()), padded


def _align_chain(
    alignment: Alignment, row: int, chain: str, chain_sequence: str, chain_residues: IndexArray
) -> ChainMatch | None:
    from Bio.Align import PairwiseAligner

    sequence, columns = alignment.get_sequence(row)
    if not _collect_kmers(sequence) & _collect_kmers(chain_sequence.replace("X", "-")):
        return None
    aligner = PairwiseAligner(  # type: ignore[no-untyped-call]
        mode="local", match_score=2, mismatch_score=-1, open_gap_score=-11, extend_gap_score=-0.2, wildcard="X"
    )
    pairs = aligner.align(sequence, chain_sequence)[0].indices  # type: ignore[no-untyped-call]
    pairs = pairs[:, (pairs >= 0).all(axis=0) & (chain_residues[pairs[1]] >= 0)]
    identity_count, aligned_count = sum(sequence[i] == chain_sequence[j] for i, j in pairs.T), pairs.shape[1]
    min_aligned_count = max(_MIN_COVERAGE * min(len(sequence), int(np.sum(chain_residues >= 0))), _MIN_ALIGNED_RESIDUES)
    if aligned_count < min_aligned_count or identity_count < _MIN_IDENTITY * aligned_count:
        return None
    residue_by_position = np.full(len(sequence), -1)
    residue_by_position[pairs[0]] = chain_residues[pairs[1]]
    # An inserted residue has the index of the next column, and precedes that column's residue.
    positions = columns.searchsorted(np.arange(alignment.width), side="right") - 1
    return ChainMatch(chain, row, identity_count, np.where(alignment.codes[:, row], residue_by_position[positions], -1))
