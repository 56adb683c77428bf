"""Known domains located on protein sequences, and the residue labels that they imply."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from domsieve.core.assignments import Assignments
from domsieve.core.domains import select_significant_domains
from domsieve.core.notes import Notes
from domsieve.core.proteins import Proteins
from domsieve.defaults import MAX_LINKER_LENGTH, MIN_LINKER_LENGTH
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.linkers.residues import Residues
from domsieve.matching.identifiers import find_identifiers
from domsieve.matching.names import match_names
from domsieve.util.arrays import concatenate_ranges
from domsieve.util.typing import IndexArray

UNKNOWN, DOMAIN, LINKER = -1, 0, 1


class Span(NamedTuple):
    """A 0-based, half-open interval of a sequence."""

    start: int
    stop: int
    families: tuple[str, ...] = ()


class LabelledResidues(NamedTuple):
    """Proteins with per-residue labels, for training or evaluation."""

    residues: Residues
    states: NDArray[np.int8]
    """`DOMAIN`, `LINKER` or `UNKNOWN` for each residue."""

    def take(self, proteins: IndexArray) -> Self:
        return type(self)(self.residues.take(proteins), self.states[self.residues.get_indices(proteins)])

    def count_state(self, state: int) -> IndexArray:
        """Count each protein's residues in `state`."""
        protein_indices = self.residues.find_protein_indices(np.flatnonzero(self.states == state))
        return np.bincount(protein_indices, minlength=len(self.residues.lengths))


@dataclass(frozen=True, eq=False)
class Domains:
    """Known domains on protein sequences. Get them from `locate_domains`."""

    proteins: Proteins
    rows: pd.DataFrame
    """`protein_index start end family`, sorted; `protein_index` refers to `proteins`."""
    notes: Notes

    def __repr__(self) -> str:
        return f"<{len(self.rows):,} domains on {self.rows['protein_index'].nunique():,} proteins>"

    def get_spans(self, min_repeat_length: int) -> dict[int, list[Span]]:
        """Return each protein's domains in order, merging nested domains and repeats below `min_repeat_length`."""
        grouped = group_by_protein(self.rows)
        return {index: _merge_domains(rows, min_repeat_length) for index, rows in grouped.items()}

    @cached_property
    def labelled(self) -> LabelledResidues:
        """Per-residue labels. A gap of 4 to 20 residues between two domains is a linker; other gaps are unknown."""
        residues = Residues.from_sequences(self.proteins.sequences)
        protein_index, start, end = (self.rows[name].to_numpy() for name in ("protein_index", "start", "end"))
        states = np.full(len(residues.codes), UNKNOWN, np.int8)
        states[concatenate_ranges(residues.offsets[protein_index] + start - 1, end - start + 1)] = DOMAIN
        starts, stops = residues.find_runs(states == UNKNOWN)
        sizes = stops - starts
        is_inner = ~np.isin(starts, residues.offsets) & ~np.isin(stops, residues.offsets)
        is_linker = is_inner & (sizes >= MIN_LINKER_LENGTH) & (sizes <= MAX_LINKER_LENGTH)
        states[concatenate_ranges(starts[is_linker], sizes[is_linker])] = LINKER
        return LabelledResidues(residues, states)

    @cached_property
    def representatives(self) -> IndexArray:
        """The index of the most completely labelled protein with a linker, per architecture with repeats collapsed."""
        labelled = self.labelled
        has_linker = labelled.count_state(LINKER) > 0
        architectures = (
            self.rows[has_linker[self.rows["protein_index"]]]
            .groupby("protein_index")["family"]
            .agg(_format_architecture)
        )
        protein_indices = architectures.index.to_numpy()
        unknown_fraction = labelled.count_state(UNKNOWN)[protein_indices] / labelled.residues.lengths[protein_indices]
        return np.sort(
            architectures.iloc[np.argsort(unknown_fraction, kind="stable")].drop_duplicates().index.to_numpy()
        )


def locate_domains(proteins: Proteins, assignments: Assignments, *, max_evalue: float | None = None) -> Domains:
    """Locate domain hits on their proteins, discarding weak hits and those half covered by a stronger hit.

    Args:
        proteins: The searched sequences.
        assignments: Their hits, with 1-based, inclusive positions.
        max_evalue: Maximum E-value of a domain; further copies on the same protein count up to 1. By default 0.001 for
            the raw output of `assign_domains`, HMMER or BLAST, and no limit for other sources or curated hits.

    Returns:
        The accepted domains, sorted by protein and position.

    Raises:
        InputError: The hits have no positions, or do not match `proteins`.
    """
    hits, notes = select_significant_domains(assignments, max_evalue)
    has_position = hits["start"].notna() & hits["end"].notna()
    if not has_position.any():
        raise InputError("The domains have no positions. Provide start and end columns, as in HMMER's domtblout.")
    if not has_position.all():
        notes["domains left out: no position"] = int((~has_position).sum())
    hits = hits[has_position].reset_index(drop=True)

    rows = match_hits_to_proteins(proteins, hits, assignments.genomes)
    if rows.empty:
        raise InputError(
            f"No protein with a domain is in the FASTA: the domains are on {format_list(hits['protein'].unique(), 3)}; "
            f"the FASTA has {format_list(proteins.names, 3)}. Provide the FASTA that was searched."
        )
    missing = hits.drop(rows.index)
    is_foreign = ~missing["genome"].isin(rows["genome"])
    if foreign := sorted(set(missing["genome"][is_foreign])):
        notes["genomes with domains but no sequences, left out"] = format_counted_list(foreign)
    if unmatched_ids := sorted(set(missing["protein"][~is_foreign])):
        notes["proteins with domains but no sequence, left out"] = format_counted_list(unmatched_ids)
    rows = rows[["protein_index", "start", "end", "family"]].astype({"start": int, "end": int, "family": "str"})
    rows = rows.drop_duplicates().sort_values(["protein_index", "start", "end", "family"], ignore_index=True)
    _validate_positions(proteins, rows)
    notes["domains used"] = len(rows)
    return Domains(proteins, rows, notes | assignments.notes)


def find_proteins(proteins: Proteins, names: Sequence[str]) -> pd.DataFrame:
    """Return the matching (`name_index`, `protein_index`) pairs of `names` and `proteins`, in any genome."""
    protein_codes, protein_names = pd.factorize(proteins.rows["protein"].to_pandas())
    codes, distinct = pd.factorize(pd.Series(names, dtype="str"))
    matched_codes = find_identifiers(pa.array(list(distinct), pa.string()), pa.array(list(protein_names), pa.string()))
    protein_table = pd.DataFrame({"name": protein_codes, "protein_index": range(len(proteins))})
    return pd.DataFrame({"name": matched_codes[codes], "name_index": range(len(names))}).merge(protein_table)[
        ["name_index", "protein_index"]
    ]


def match_hits_to_proteins(proteins: Proteins, hits: pd.DataFrame, genomes: Sequence[str]) -> pd.DataFrame:
    """Return the `hits` that match a protein, with their original row labels and a `protein_index` column.

    A genome whose name occurs in both inputs is matched only to itself. Other hits are matched by identifier, which
    must be unambiguous.
    """
    pairs, genome_map = find_proteins(proteins, hits["protein"].tolist()), match_names(genomes, set(proteins.genomes))
    matched = hits.iloc[pairs["name_index"]].assign(protein_index=pairs["protein_index"].to_numpy())
    protein_genomes, hit_genomes = (
        pd.Series(proteins.genomes).to_numpy()[matched["protein_index"]],
        matched["genome"].astype("str").map(genome_map),
    )
    is_by_identifier = hit_genomes.isna() & ~pd.Index(protein_genomes).isin(genome_map.values())
    _validate_unique_sequences(proteins, matched[is_by_identifier])
    _validate_consistent_domains(matched[is_by_identifier])
    return matched[is_by_identifier | (hit_genomes == protein_genomes)]


def group_by_protein(rows: pd.DataFrame) -> dict[int, list[list[Any]]]:
    grouped = defaultdict(list)
    for protein_index, *rest in rows.itertuples(index=False, name=None):
        grouped[protein_index].append(rest)
    return grouped


def _validate_unique_sequences(proteins: Proteins, hits: pd.DataFrame) -> None:
    for protein_indices in (
        hits[hits.index.duplicated(keep=False)].groupby("protein", observed=True)["protein_index"].unique()
    ):
        if len({proteins.sequences[protein_index] for protein_index in protein_indices}) > 1:
            raise InputError(
                f"{proteins.names[protein_indices[0]]} is a different protein in "
                f"{format_list(proteins.genomes[index] for index in protein_indices)}, and no genome is stated. "
                "Add a column 'genome' with the FASTA files' names, or name the domain files after those."
            )


def _validate_consistent_domains(hits: pd.DataFrame) -> None:
    """Reject genomes that share an identifier, as in RefSeq, but disagree on its domains."""
    hits = hits.drop_duplicates(["genome", "protein_index", "family", "start", "end"])
    agreeing = hits.groupby(["protein_index", "family", "start", "end"], observed=True)["genome"].transform("size")
    disputed = hits[agreeing < hits.groupby("protein_index")["genome"].transform("nunique")]
    if len(disputed):
        conflicting_hits = hits[hits["protein_index"] == disputed["protein_index"].min()]
        raise InputError(
            f"{conflicting_hits['protein'].iloc[0]} has different domains in "
            f"{format_list(conflicting_hits['genome'].unique())}, and no FASTA file has these names. If they are "
            "genomes, name each FASTA file after its genome. If they are searches of the same proteins, concatenate "
            "them into one table."
        )


def _format_architecture(families: "pd.Series[str]") -> str:
    return "\t".join(family for family, _ in groupby(families))


def _validate_positions(proteins: Proteins, rows: pd.DataFrame) -> None:
    rows = rows.assign(length=proteins.lengths[rows["protein_index"]])
    invalid = rows[(rows["start"] < 1) | (rows["start"] > rows["end"]) | (rows["end"] > rows["length"])]
    if len(invalid):
        first = invalid.iloc[0]
        raise InputError(
            f"The domain {first['family']} at {first['start']}-{first['end']} does not fit "
            f"{proteins.names[first['protein_index']]}, which has {first['length']:,} residues ({len(invalid):,} of "
            f"{len(rows):,} domains do not fit). Provide the FASTA that was searched, and 1-based positions."
        )


def _merge_domains(domains: Iterable[list[Any]], min_repeat_length: int) -> list[Span]:
    """Merge domains that overlap by half of the shorter one, and adjacent short repeats."""
    units: list[Span] = []
    previous = None
    for first, stop, family in domains:
        unit = Span(first - 1, stop, (family,))
        is_short_copy = family == previous and stop - unit.start < min_repeat_length
        is_repeat = is_short_copy and unit.start - units[-1].stop <= MAX_LINKER_LENGTH
        while units and (is_repeat or _has_majority_overlap(units[-1], unit)):
            last, is_repeat = units.pop(), False
            unit = Span(last.start, max(last.stop, unit.stop), tuple(dict.fromkeys(last.families + unit.families)))
        units.append(unit)
        previous = family
    return units


def _has_majority_overlap(left: Span, right: Span) -> bool:
    return 2 * (min(left.stop, right.stop) - right.start) >= min(left.stop - left.start, right.stop - right.start)
