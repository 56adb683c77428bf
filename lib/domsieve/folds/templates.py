"""Planning a library's templates: splitting structures into chains, and matching them to alignments and classes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from domsieve.core.alignment import Alignment
from domsieve.core.notes import Notes
from domsieve.core.residues import SequenceProfile
from domsieve.core.structure import Structure
from domsieve.defaults import MIN_TEMPLATE_LENGTH, Chains
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.matching.match_rate import validate_match_rate
from domsieve.matching.names import match_names
from domsieve.sequence.profiles import alignment_profile, make_sequence_profile, overlay_profile
from domsieve.util.typing import IndexArray

MIN_IDENTITY = 0.9
_MIN_COVERAGE = 0.8
_MIN_DOMAIN_LENGTH = 30
_KMER_LENGTH = 4
_CANDIDATE_ROW_COUNT = 5

_MIN_COPY_KMER_FRACTION = 0.8


class RowMatch(NamedTuple):
    """The pairwise alignment of a structure's sequence with one row of its family alignment."""

    row: int
    in_structure: IndexArray
    in_row: IndexArray
    identical: int
    is_same_protein: bool
    """Allows a few mutations, different termini, and loops that are missing from the structure."""


type AlignmentLoaders = Mapping[str, Callable[[], Alignment]]
"""Loaders by alignment name. Loading is lazy because all alignments together may not fit in memory."""


@dataclass(frozen=True, eq=False)
class Template:
    structure: Structure
    alignment: str | None
    """The name of its alignment."""
    label: str
    """The structural class, or an empty string."""


def find_closest_row(sequence: str, alignment: Alignment) -> RowMatch:
    """Find the first row equal to `sequence`, or else the row with the most identical residues."""
    rows = []
    for row in range(alignment.depth):
        rows.append(alignment.get_sequence(row)[0])
        if rows[-1] == sequence:
            return RowMatch(row, np.arange(len(sequence)), np.arange(len(sequence)), len(sequence), True)
    kmers = _extract_kmers(sequence)
    nonempty_rows = (row for row in range(len(rows)) if rows[row])
    candidates = sorted(nonempty_rows, key=lambda row: -len(kmers & _extract_kmers(rows[row])))[:_CANDIDATE_ROW_COUNT]
    matches = [_align_to_row(sequence, rows[row], row) for row in candidates]
    return max(matches, key=lambda match: (match.is_same_protein, match.identical))


def build_matched_profile(sequence: str, alignment: Alignment, match: RowMatch) -> SequenceProfile:
    """Map the matched row's profile onto the structure. Unmatched residues get a single-sequence profile."""
    row_profile = alignment_profile(alignment, match.row)
    return overlay_profile(make_sequence_profile(sequence), match.in_structure, row_profile[match.in_row])


def plan_templates(
    structures: Sequence[Structure], alignments: AlignmentLoaders, classes: Mapping[str, str], chains: Chains
) -> tuple[list[Template], Notes]:
    """Return the templates sorted by name, and notes. Alignments and classes match a file's or chain's name."""
    names = {name for item in structures for name in (item.name, *_get_chain_names(item))}
    alignment_by_name = match_names(names, alignments)
    class_by_name = {name: classes[matched] for name, matched in match_names(names, classes).items()}
    templates, remarks = [], defaultdict[str, list[str]](list)
    for structure in structures:
        if len(_get_chain_names(structure)) == 1:
            aliases = [structure.name, *_get_chain_names(structure)]
            templates.append(
                Template(
                    structure,
                    _get_first_match(alignment_by_name, aliases),
                    _get_first_match(class_by_name, aliases) or "",
                )
            )
        else:
            templates += _plan_multichain_templates(
                structure, alignments, alignment_by_name, class_by_name, chains, remarks
            )
    if repeated := [name for name, count in Counter(item.structure.name for item in templates).items() if count > 1]:
        raise InputError(
            f"A file and another file's chain would both be called {format_list(repeated)}. Rename the file."
        )

    unaligned = [item.structure.name for item in templates if not item.alignment]
    unclassified = [item.structure.name for item in templates if not item.label]
    unused = alignments.keys() - {item.alignment for item in templates}
    for noun, known_names, unmatched in (("alignments", alignments, unaligned), ("classes", classes, unclassified)):
        validate_match_rate(
            unmatched,
            len(templates),
            known_names,
            description="structures",
            known_label=f"the set of {noun}",
            suggest_matches=True,
            remedy=f"Use the same names for both (a manifest renames files), or provide only the {noun} in use.",
        )
    remarks["without an alignment"] = unaligned if alignments else []
    remarks["without a class"] = unclassified if classes else []
    remarks["alignments of no structure, not used"] = sorted(unused)
    notes: Notes = {remark: format_counted_list(matched) for remark, matched in remarks.items() if matched}
    return sorted(templates, key=lambda item: item.structure.name), notes


def _extract_kmers(sequence: str) -> set[str]:
    return {sequence[start : start + _KMER_LENGTH] for start in range(len(sequence) - _KMER_LENGTH + 1)}


def _align_to_row(sequence: str, other: str, row: int) -> RowMatch:
    best = next(iter(_make_aligner().align(sequence, other)), None)
    indices = np.empty((2, 0), np.intp) if best is None else best.indices
    in_structure, in_row = indices[:, (indices >= 0).all(axis=0)]
    identical = sum(
        sequence[index] in (other[row_index], "X") for index, row_index in zip(in_structure, in_row, strict=True)
    )
    is_whole = len(in_row) >= _MIN_COVERAGE * len(sequence)
    is_domain = len(in_row) >= max(_MIN_COVERAGE * len(other), _MIN_DOMAIN_LENGTH)
    is_same = identical >= MIN_IDENTITY * len(in_row) and (is_whole or is_domain)
    return RowMatch(row, in_structure, in_row, identical, is_same)


@cache
def _make_aligner() -> Any:
    """Configure an aligner for variants of one protein: local, to skip expression tags, and with cheap long gaps."""
    from Bio.Align import PairwiseAligner

    return PairwiseAligner(  # type: ignore[no-untyped-call]
        mode="local", match_score=2, mismatch_score=-1, open_gap_score=-5, extend_gap_score=-0.05
    )


def _get_first_match(by_name: Mapping[str, str], names: Iterable[str]) -> str | None:
    return next((by_name[name] for name in names if name in by_name), None)


def _get_chain_names(structure: Structure) -> dict[str, str]:
    return {f"{structure.name}_{chain}": chain for chain in dict.fromkeys(structure.chains.tolist())}


def _plan_multichain_templates(
    structure: Structure,
    alignments: AlignmentLoaders,
    alignment_by_name: Mapping[str, str],
    class_by_name: Mapping[str, str],
    chains: Chains,
    remarks: dict[str, list[str]],
) -> list[Template]:
    alignment, label = alignment_by_name.get(structure.name), class_by_name.get(structure.name, "")
    rows = alignments[alignment]() if alignment else None
    chain_structures = [
        structure.select_residues(name, structure.chains == chain)
        for name, chain in _get_chain_names(structure).items()
    ]
    named = [
        chain_structure
        for chain_structure in chain_structures
        if chain_structure.name in alignment_by_name or chain_structure.name in class_by_name
    ]
    distinct = _remove_duplicate_chains(chain_structures, named)
    # Without an alignment, a class joins chains only if none is a copy of another.
    applies_to_all = _covers_all_chains(structure, rows) if rows else label and len(distinct) == len(chain_structures)
    is_one_domain = len(distinct) > 1 and not named and applies_to_all
    if chains == "join" or (chains == "auto" and is_one_domain):
        remarks["chains joined into one template"].append(structure.name)
        return [Template(structure, alignment, label)]

    kept = [chain_structure for chain_structure in distinct if len(chain_structure) >= MIN_TEMPLATE_LENGTH] or distinct[
        :1
    ]
    remarks["chains left out, as copies or peptides"] += [
        chain_structure.name for chain_structure in chain_structures if chain_structure not in kept
    ]
    if len(kept) == 1 and not named:
        return [Template(replace(kept[0], name=structure.name), alignment, label)]
    remarks["chains made separate templates"].append(structure.name)
    # Chains found in the file's alignment inherit it and the class. If there are none, all do and fail validation.
    matching_chains = [
        chain_structure
        for chain_structure in kept
        if rows and find_closest_row(chain_structure.sequence, rows).is_same_protein
    ] or kept
    return [
        Template(
            chain_structure,
            alignment_by_name.get(chain_structure.name, alignment if chain_structure in matching_chains else None),
            class_by_name.get(chain_structure.name, label if chain_structure in matching_chains else ""),
        )
        for chain_structure in kept
    ]


def _remove_duplicate_chains(chain_structures: Sequence[Structure], named: Collection[Structure]) -> list[Structure]:
    """Keep the chains in `named` and the longest copy of each other protein; copies may lack different residues."""
    kept: dict[Structure, set[str]] = {}
    for chain_structure in sorted(
        chain_structures,
        key=lambda chain_structure: (chain_structure not in named, -len(chain_structure), chain_structure.name),
    ):
        kmers = _extract_kmers(chain_structure.sequence)
        if chain_structure in named or not any(
            kmers and len(kmers & other) >= _MIN_COPY_KMER_FRACTION * len(kmers) for other in kept.values()
        ):
            kept[chain_structure] = kmers
    return list(kept)


def _covers_all_chains(structure: Structure, alignment: Alignment) -> bool:
    match = find_closest_row(structure.sequence, alignment)
    matched = Counter(structure.chains[match.in_structure].tolist())
    sizes = Counter(structure.chains.tolist())
    return match.is_same_protein and all(2 * matched[chain] > size for chain, size in sizes.items())
