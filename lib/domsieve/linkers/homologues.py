"""Domain boundaries from the ends of homologues' local alignments.

Where several alignments end at one position and few span it, a domain probably ends there. The signal is strongest
if the homologues themselves end there. Fragments produce isolated ends that other alignments span.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from domsieve.core.hits import POSITIONS, Hits
from domsieve.core.proteins import Proteins
from domsieve.errors import InputError, format_list
from domsieve.linkers.domains import find_proteins
from domsieve.linkers.residues import Residues
from domsieve.matching.names import match_names
from domsieve.util.typing import BoolArray, Float64Array, IndexArray, Int32Array

_MAX_EVALUE = 1e-3
_MAX_IDENTITY = 90  # percent; closer hits that end early are mostly isoforms and fragments
# In residues.
_MIN_DOMAIN_LENGTH = 40
_MAX_TERMINAL_OVERHANG = 15
_NARROW_RADIUS, _WIDE_RADIUS = 4, 12
_SPAN_MARGIN = 25
_MIN_SEPARATION = 30
_MAX_COUNT = 30
"""Larger counts are clipped, so that a deep search cannot raise a probability by redundancy alone."""


class AlignmentEnds(NamedTuple):
    """Candidate boundaries: the local maxima of the density of alignment ends."""

    indices: IndexArray
    """The index of the residue after each candidate, among the residues of all proteins."""
    features: Float64Array
    """Shape (features, candidates), for a logistic regression."""


def find_alignment_ends(proteins: Proteins, residues: Residues, hits: Hits) -> AlignmentEnds:
    """Find the positions inside `proteins` where alignments end, as query or as target, and describe each."""
    alignments = _orient_hits(proteins, hits)
    offset, length = (values[alignments["protein_index"]] for values in (residues.offsets, residues.lengths))
    start, stop = alignments["start"].to_numpy() - 1, alignments["end"].to_numpy()
    is_n_terminal, is_c_terminal = (alignments[name].to_numpy() for name in ("is_n_terminal", "is_c_terminal"))
    is_start_internal, is_stop_internal = start >= _MIN_DOMAIN_LENGTH, length - stop >= _MIN_DOMAIN_LENGTH

    def select_ends(use_start: BoolArray | bool, use_stop: BoolArray | bool) -> IndexArray:
        starts, stops = (offset + start)[is_start_internal & use_start], (offset + stop)[is_stop_internal & use_stop]
        return np.sort(np.concatenate([starts, stops]))

    ends, terminal_ends = select_ends(True, True), select_ends(is_n_terminal, is_c_terminal)
    full_length_ends = select_ends(is_n_terminal & is_c_terminal, is_n_terminal & is_c_terminal)
    indices = _find_density_maxima(ends, len(residues.codes))

    is_long = stop - start > 2 * _SPAN_MARGIN
    span_starts, span_stops = (np.sort((offset + position)[is_long]) for position in (start, stop))
    spanning = np.searchsorted(span_starts, indices - _SPAN_MARGIN) - np.searchsorted(
        span_stops, indices + _SPAN_MARGIN
    )
    counts = [_count_within(ends, indices, _NARROW_RADIUS)]
    counts += [_count_within(subset, indices, _WIDE_RADIUS) for subset in (ends, terminal_ends, full_length_ends)]
    fractions = [count / (counts[1] + spanning + 1) for count in counts]
    return AlignmentEnds(indices, np.array([*np.log1p(np.minimum(counts, _MAX_COUNT)), *fractions]))


def _orient_hits(proteins: Proteins, hits: Hits) -> pd.DataFrame:
    """Tabulate the longest alignment of each protein with each homologue, in the protein's coordinates."""
    if missing := [name for name in POSITIONS if name not in hits.measures]:
        raise InputError(
            f"{hits.label} has no {format_list(missing)}. Provide hits in BLAST's 12 columns or from `domsieve search`."
        )
    measures, matches = hits.measures, _match_hit_names(proteins, hits)
    is_used = hits.query != hits.target
    for name, maximum in (("evalue", _MAX_EVALUE), ("identity", _MAX_IDENTITY)):
        if name in measures:
            is_used &= measures[name] <= maximum
    lengths = _get_known_lengths(proteins, hits, matches)
    qstart, qend, tstart, tend = (measures[name][is_used] for name in POSITIONS)
    query, target = hits.query[is_used], hits.target[is_used]
    homologue, homologue_end = np.append(target, query), np.append(tend, qend)
    overhang = lengths[homologue] - homologue_end
    table = pd.DataFrame(
        {
            "name_index": np.append(query, target),
            "homologue": homologue,
            "start": np.append(qstart, tstart),
            "end": np.append(qend, tend),
            "is_n_terminal": np.append(tstart, qstart) <= _MAX_TERMINAL_OVERHANG + 1,
            "is_c_terminal": (lengths[homologue] > 0) & (overhang <= _MAX_TERMINAL_OVERHANG),
        }
    ).merge(matches)

    # Some programs count the final stop as a residue.
    if len(invalid := table[table["end"] > proteins.lengths[table["protein_index"]] + 1]):
        index, end = invalid["protein_index"].iloc[0], invalid["end"].iloc[0]
        raise InputError(
            f"{proteins.names[index]} has {proteins.lengths[index]:,} residues in the FASTA but at least {end:,} in "
            f"{hits.label}. Provide the FASTA that was searched."
        )
    tie_breaks = [table[name] for name in ("is_n_terminal", "is_c_terminal", "start")]
    longest_first = np.lexsort([*tie_breaks, table["start"] - table["end"]])
    return table.iloc[longest_first].drop_duplicates(["protein_index", "homologue"])


def _match_hit_names(proteins: Proteins, hits: Hits) -> pd.DataFrame:
    """Return the matching (`name_index`, `protein_index`) pairs; an ambiguous identifier is resolved by its genome."""
    names = hits.names.to_pylist()
    matches = find_proteins(proteins, names)
    if matches.empty:
        raise InputError(
            f"No protein of {hits.label} is in the FASTA: the hits are on {format_list(names, 3)}; the FASTA has "
            f"{format_list(proteins.names, 3)}. Provide the FASTA that was searched."
        )
    if hits.genomes is not None:
        genome_map = match_names(hits.genomes.unique().to_pylist(), set(proteins.genomes))
        hit_genomes = hits.genomes.to_pandas().map(genome_map).to_numpy()[matches["name_index"]]
        genomes = pd.Index(proteins.genomes)[matches["protein_index"]]
        matches = matches[(hit_genomes == genomes) | (pd.isna(hit_genomes) & ~genomes.isin(genome_map.values()))]
    for indices in (
        matches[matches.duplicated("name_index", keep=False)].groupby("name_index")["protein_index"].unique()
    ):
        if len({proteins.sequences[index] for index in indices}) > 1:
            raise InputError(
                f"{proteins.names[indices[0]]} is a different protein in several genomes, and {hits.label} does not "
                "say which genome it means. Use `domsieve search`, or make the identifiers unique."
            )
    return matches


def _get_known_lengths(proteins: Proteins, hits: Hits, matches: pd.DataFrame) -> Int32Array:
    """Return the length of each of `hits.names`, from the hits or the FASTA; 0 if neither has it."""
    lengths = np.zeros(len(hits.names), np.int32) if hits.lengths is None else hits.lengths.copy()
    lengths[matches["name_index"]] = proteins.lengths[matches["protein_index"]]
    return lengths


def _count_within(sorted_positions: IndexArray, centres: IndexArray, radius: int) -> IndexArray:
    first = np.searchsorted(sorted_positions, centres - radius)
    return np.searchsorted(sorted_positions, centres + radius, "right") - first


def _find_density_maxima(sorted_ends: IndexArray, residue_count: int) -> IndexArray:
    """Select the ends with the most neighbours, at least `_MIN_SEPARATION` apart (non-maximum suppression)."""
    candidates = np.unique(sorted_ends)
    density = sum(_count_within(sorted_ends, candidates, radius) for radius in (1, _NARROW_RADIUS, _WIDE_RADIUS))
    is_suppressed = np.zeros(residue_count, bool)
    maxima = []
    for index in candidates[np.argsort(-density, kind="stable")].tolist():
        if not is_suppressed[index]:
            maxima.append(index)
            is_suppressed[index - _MIN_SEPARATION : index + _MIN_SEPARATION] = True
    return np.sort(np.array(maxima, np.intp))
