"""Score the columns of alignments, rank their peaks, and map both to a reference sequence or structure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve import defaults
from domsieve.conservation.motif import find_core_columns
from domsieve.conservation.peaks import Peak, derive_pattern
from domsieve.conservation.rates import MAX_SEQUENCES, assign_grades
from domsieve.conservation.references import ChainMatch, find_reference_rows, match_chains, summarise_references
from domsieve.conservation.tracks import Scoring, Tracks, round_track
from domsieve.core.alignment import GAP, LETTERS, Alignment, get_unknown_code
from domsieve.core.notes import Notes
from domsieve.core.structure import Structure
from domsieve.errors import InputError, format_counted_list, format_list, validate_minimum, warn
from domsieve.matching.names import format_near_matches, match_names
from domsieve.util.parallel import track_progress
from domsieve.util.typing import Float64Array, IndexArray

_PEAK_TYPES = {
    "alignment": "str",
    **dict.fromkeys(("rank", "column", "start", "end"), "int64"),
    "height": "float64",
    "pattern": "str",
    **dict.fromkeys(("matching", "sequences"), "int64"),
}
_POSITION_COLUMNS = ("position", "start_position", "end_position")

type _Fields = dict[str, NDArray[Any]]
"""One alignment's part of the column table."""


@dataclass(frozen=True, eq=False)
class ColumnScores:
    """The result of `score_columns`: the tables that `domsieve arcs` writes, and their inputs."""

    columns: pd.DataFrame
    peaks: pd.DataFrame
    alignments: dict[str, Alignment]
    references: dict[str, str]
    """The reference sequence of each alignment that has one."""
    scoring: Scoring
    notes: Notes
    structure_grades: pd.DataFrame | None = None
    """With a structure: `chain`, `position`, `grade` and `insufficient_data` of each residue in a matching chain."""

    def find_alignment(self, name: str) -> str:
        """Return the alignment name in the tables that matches `name`."""
        if matches := match_names([name], self.alignments):
            return matches[name]
        raise InputError(f"The input has no alignment {format_near_matches([name], self.alignments)}. Check its name.")

    def select_alignment(self, name: str | None = None) -> tuple[Alignment, pd.DataFrame, pd.DataFrame]:
        """Return an alignment (by default the first) with its rows of `columns` and of `peaks`."""
        name = next(iter(self.alignments)) if name is None else self.find_alignment(name)
        columns, peaks = (table[table["alignment"] == name] for table in (self.columns, self.peaks))
        return self.alignments[name], columns, peaks


def score_columns(
    alignments: Alignment | Iterable[Alignment],
    *,
    score: defaults.ColumnScore = defaults.COLUMN_SCORE,
    neighbourhood: int = defaults.NEIGHBOURHOOD,
    smooth: int = defaults.SMOOTH,
    gaps: defaults.Gaps = defaults.GAPS,
    max_peaks: int = defaults.MAX_PEAKS,
    reference: str | Sequence[str] = (),
    first_as_reference: bool = False,
    structure: Structure | None = None,
) -> ColumnScores:
    """Score every column, and find the conserved regions, each with a pattern.

    The running time is linear in the number of cells and, for ARCS, in `neighbourhood`.

    Args:
        alignments: One or more alignments with distinct names.
        score: The score whose peaks are ranked. LOGOS and ARCS are always reported too. ``rate`` adds each
            column's evolutionary rate and its ConSurf grade.
        neighbourhood: Window size of ``arcs`` and ``jsd``, an odd number of columns.
        smooth: Window size of the moving average, an odd number of columns.
        gaps: ``discount`` scales a column's score by its occupancy. ``letter`` is the paper's literal formula, under
            which a column of gaps is conserved.
        max_peaks: Maximum number of peaks per alignment; 0 for all.
        reference: Sequences on which to report positions. Each alignment uses the earliest that it contains.
        first_as_reference: Use the first sequence of an alignment that contains no `reference`.
        structure: A structure of the reference, which by default is then the most similar sequence. It adds rates
            and grades, and positions become its residue numbers, as strings such as ``52A``.

    Returns:
        A table with a row per column and one with a row per peak. Coordinates are 1-based and inclusive.

    Raises:
        InputError: A parameter is out of range, no alignment contains a `reference`, or none matches `structure`.

    References:
        Song et al. (2006) ARCS: an aggregated related column scoring scheme for aligned sequences.
        Bioinformatics 22:2326.
        Mayrose et al. (2004) Comparison of site-specific rate-inference methods for protein sequences.
        Mol Biol Evol 21:1781.

    >>> example = Alignment.from_sequences(["MLQL", "MLQL", "WQQL", "W-LW"])
    >>> score_columns(example, gaps="letter").columns["logos"].round(4).tolist()
    [1.0, 0.5, 1.1887, 1.1887]
    """
    scoring = Scoring(score, neighbourhood, smooth, gaps)
    validate_minimum("max_peaks", max_peaks, 0)
    members = sort_alignments(alignments)
    rows = find_reference_rows(members, [reference] if isinstance(reference, str) else reference, first_as_reference)
    chains = match_chains(members, rows, structure) if structure else {}
    rows |= {name: matches[0].row for name, matches in chains.items()}

    columns, peaks, truncated_count = [], [], 0
    for alignment in track_progress(members, "Scoring", len(members)):
        tracks, row = Tracks(alignment, gaps), rows.get(alignment.name)
        track = tracks.compute_score(scoring)
        fields = _compute_column_fields(tracks, neighbourhood, track)
        if score == "rate" or structure:
            fields |= _compute_grade_fields(tracks, row)
        if rows:
            fields |= _get_reference_fields(alignment, row)
        if structure:
            fields |= _get_structure_fields(fields["position"], structure, chains.get(alignment.name, []))
        columns.append(fields)

        ranked_peaks = tracks.find_peaks(track, score, max_peaks + 1 if max_peaks else None)
        truncated_count += 0 < max_peaks < len(ranked_peaks)
        for rank, untrimmed_peak in enumerate(ranked_peaks[: max_peaks or None], start=1):
            pattern, matching_count, peak = derive_pattern(alignment, untrimmed_peak, row)
            location = (alignment.name, rank, peak.summit + 1, peak.start + 1, peak.end + 1, track[peak.summit])
            on_reference = _map_peak_to_reference(alignment, row, fields["position"], peak) if rows else ()
            peaks.append((*location, pattern, matching_count, alignment.depth, *on_reference))

    types = dict(_PEAK_TYPES)
    if rows:
        types |= {"reference": "str", **dict.fromkeys(_POSITION_COLUMNS, "str" if structure else "Int64")}
    peak_table = pd.DataFrame(peaks, columns=list(types)).astype(types)
    column_table = _build_column_table(members, columns)
    notes = _summarise_scores(members, scoring, peak_table)
    if truncated_count:
        notes[f"alignments with lower peaks than the {max_peaks} listed"] = truncated_count
    notes |= summarise_references(members, rows)
    if "grade" in column_table:
        notes |= _summarise_grades(members, column_table)
    by_name = {member.name: member for member in members}
    references = {name: by_name[name].identifiers[row] for name, row in rows.items()}
    structure_grades = None
    if structure:
        structure_grades = _map_grades_to_structure(structure, chains, dict(zip(by_name, columns, strict=True)))
        notes |= _summarise_chains(structure, chains, references, len(structure_grades))
    return ColumnScores(column_table, peak_table, by_name, references, scoring, notes, structure_grades)


def sort_alignments(alignments: Alignment | Iterable[Alignment]) -> list[Alignment]:
    """Sort alignments by name, and validate that the names are unique."""
    members = sorted([alignments] if isinstance(alignments, Alignment) else alignments, key=lambda member: member.name)
    if not members:
        raise InputError("There is no input. Provide one or more alignments.")
    if repeated := [name for name, count in Counter(member.name for member in members).items() if count > 1]:
        raise InputError(f"Several alignments are called {format_list(repeated)}. Make their names unique.")
    return members


def _compute_column_fields(tracks: Tracks, neighbourhood: int, track: Float64Array) -> _Fields:
    alignment = tracks.alignment
    residues = alignment.counts.copy()
    residues[:, GAP] = 0
    residues[alignment.known > 0, get_unknown_code(alignment.alphabet)] = 0
    return {
        "column": np.arange(1, alignment.width + 1),
        "consensus": residues.argmax(axis=1),
        "occupancy": round_track(alignment.occupancy),
        "logos": round_track(tracks.logos),
        "arcs": round_track(tracks.compute_arcs(neighbourhood)),
        "score": track,
    }


def _compute_grade_fields(tracks: Tracks, row: int | None) -> _Fields:
    """Standardise the rates over the reference's residues or, without a reference, over the core columns."""
    is_scored = np.zeros(tracks.alignment.width, bool)
    is_scored[find_core_columns(tracks.alignment)] = True
    if row is not None and tracks.alignment.codes[:, row].any():
        is_scored = tracks.alignment.codes[:, row] != GAP
    fields: _Fields = assign_grades(tracks.rates, is_scored)._asdict()
    return fields | {name: round_track(fields[name]) for name in ("rate", "rate_low", "rate_high")}


def _get_reference_fields(alignment: Alignment, row: int | None) -> _Fields:
    if row is None:
        return {"position": np.zeros(alignment.width, np.intp), "residue": np.full(alignment.width, -1)}
    return {"position": alignment.get_positions(row), "residue": alignment.codes[:, row].astype(np.intp)}


def _get_structure_fields(positions: IndexArray, structure: Structure, matches: Sequence[ChainMatch]) -> _Fields:
    """Replace the positions by the residue numbers of the best chain. Without a chain, they only become strings."""
    if matches:
        residue_ids = np.append(structure.residue_ids, "")[matches[0].residues]
        chains = np.append(structure.chains, "")[matches[0].residues]
    else:
        residue_ids, chains = np.where(positions, positions.astype(str), ""), np.full(len(positions), "")
    return {"position": residue_ids, "chain": chains, "sequence_position": positions}


def _map_peak_to_reference(
    alignment: Alignment, row: int | None, positions: NDArray[Any], peak: Peak
) -> tuple[int | str | None, ...]:
    """Return the reference's name, and its positions at the summit and at its first and last residues in the peak."""
    if row is None:
        return None, None, None, None
    columns = peak.start + np.flatnonzero(alignment.codes[peak.start : peak.end + 1, row])
    first, last = columns[[0, -1]] if len(columns) else (peak.summit, peak.summit)
    return alignment.identifiers[row], *(positions[column].item() or None for column in (peak.summit, first, last))


def _map_grades_to_structure(
    structure: Structure, chains: Mapping[str, list[ChainMatch]], fields_by_name: Mapping[str, _Fields]
) -> pd.DataFrame:
    """Return a row per graded residue. Where alignments overlap, the first by name takes precedence."""
    tables = [
        pd.DataFrame({key: fields_by_name[name][key] for key in ("grade", "insufficient_data")}, index=match.residues)
        for name, matches in chains.items()
        for match in matches
    ]
    grades = pd.concat(tables)
    residues = pd.DataFrame({"chain": structure.chains, "position": structure.residue_ids})
    return residues.join(grades[~grades.index.duplicated()], how="inner").reset_index(drop=True)


def _build_column_table(members: Sequence[Alignment], columns: Sequence[_Fields]) -> pd.DataFrame:
    joined: dict[str, Any] = {name: np.concatenate([fields[name] for fields in columns]) for name in columns[0]}
    for name in joined.keys() & {"consensus", "residue"}:
        joined[name] = pd.Categorical.from_codes(joined[name], pd.Index(list(LETTERS)))
    for name in joined.keys() & {"position", "sequence_position", "chain"}:
        values = pd.Series(joined[name], dtype="str" if joined[name].dtype.kind == "U" else "Int64")
        joined[name] = values.where(joined[name].astype(bool))  # 0 and the empty string mean undefined
    alignment_indices = np.repeat(np.arange(len(members)), [member.width for member in members])
    names = pd.Categorical.from_codes(alignment_indices, pd.Index([member.name for member in members]))
    return pd.DataFrame({"alignment": names, **joined})


def _summarise_grades(members: Sequence[Alignment], columns: pd.DataFrame) -> Notes:
    notes: Notes = {"columns with insufficient data for a grade": int(columns["insufficient_data"].sum())}
    if deep_names := [member.name for member in members if member.depth > MAX_SEQUENCES]:
        notes[f"alignments whose rates use at most {MAX_SEQUENCES} sequences"] = format_counted_list(deep_names)
    fractions = columns[columns["occupancy"] >= 0.5].groupby("alignment")["insufficient_data"].mean()
    if shallow_names := fractions.index[fractions > 0.5].tolist():
        warn(f"Most grades of {format_list(shallow_names)} are uncertain. Add more diverse homologues.")
    return notes


def _summarise_scores(members: Sequence[Alignment], scoring: Scoring, peaks: pd.DataFrame) -> Notes:
    nucleotides = [member.name for member in members if member.alphabet != "protein"]
    notes: Notes = {
        "alignments": len(members),
        "sequences": sum(member.depth for member in members),
        "columns": sum(member.width for member in members),
        "peaks": len(peaks),
        "score": scoring.score,
        "neighbourhood": scoring.neighbourhood,
        "smoothing window": scoring.smooth,
        "gaps": scoring.gaps,
    }
    if nucleotides:
        untrained = ", which motif scores without its trained model" if scoring.score == "motif" else ""
        notes[f"nucleotide alignments{untrained}"] = format_counted_list(nucleotides)
    if flat_names := sorted({member.name for member in members} - set(peaks["alignment"])):
        notes["alignments without a peak"] = format_counted_list(flat_names)
    if identical_names := [member.name for member in members if (member.counts.max(axis=1) == member.depth).all()]:
        notes["alignments of identical sequences, whose peaks mean nothing"] = format_counted_list(identical_names)
    return notes


def _summarise_chains(
    structure: Structure, chains: Mapping[str, list[ChainMatch]], references: Mapping[str, str], graded_count: int
) -> Notes:
    notes: Notes = {"structure": f"{structure.name}, with {graded_count:,} of {len(structure):,} residues graded"}
    for name, matches in chains.items():
        chain_names = format_list(match.chain or "(blank)" for match in matches)
        notes[f"chains that match {name}"] = f"{chain_names}, through {references[name]}"
    return notes
