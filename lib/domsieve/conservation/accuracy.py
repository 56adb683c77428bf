"""Evaluate the column scores on known motifs, as in Tables 1 and 2 and Figure 9 of Song et al. (2006)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from domsieve import defaults
from domsieve.conservation.peaks import Peak
from domsieve.conservation.scoring import sort_alignments
from domsieve.conservation.tracks import WINDOWED_SCORES, Scoring, Tracks
from domsieve.core.alignment import Alignment
from domsieve.core.motifs import KnownMotif, Pattern
from domsieve.core.notes import Notes
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.matching.names import format_near_matches, match_names
from domsieve.util.parallel import track_progress

TOP_RANKS = (1, 2, 3)

_COMPLEXITY_EDGES = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class Site(NamedTuple):
    """The column range of a motif, 1-based and inclusive."""

    start: int
    end: int
    pattern: Pattern | None


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The result of `score_accuracy`: the tables that `domsieve arcs --truth` adds."""

    table: pd.DataFrame
    """For each score and neighbourhood, the percentage of alignments with a motif in the top 1, 2 and 3 peaks."""
    complexity: pd.DataFrame
    """The same for each range of pattern complexity, at the chosen neighbourhood. Empty without patterns."""
    ranks: pd.DataFrame
    """For each alignment, score and neighbourhood, the rank of the highest peak in a motif, if it is in the top 3."""
    sites: dict[str, list[Site]]
    scoring: Scoring
    notes: Notes

    @property
    def motifs(self) -> pd.DataFrame:
        """The columns, pattern and pattern complexity of each known motif."""
        rows = [
            (name, start, end, pattern and pattern.text, pattern and round(pattern.complexity, 4))
            for name, sites in self.sites.items()
            for start, end, pattern in sites
        ]
        table = pd.DataFrame(rows, columns=["alignment", "start", "end", "pattern", "complexity"])
        return table.astype({"pattern": "str", "complexity": float})


def locate_motifs(alignments: Sequence[Alignment], motifs: Iterable[KnownMotif]) -> tuple[dict[str, list[Site]], Notes]:
    """Return the motif sites by alignment name, and notes on the motifs and alignments that were skipped."""
    motifs_by_name: dict[str | None, list[KnownMotif]] = defaultdict(list)
    for motif in dict.fromkeys(motifs):
        motifs_by_name[motif.alignment].append(motif)
    unassigned_motifs, names = motifs_by_name.pop(None, []), [alignment.name for alignment in alignments]
    if len(alignments) > 1 and any(motif.start for motif in unassigned_motifs):
        raise InputError("The known motifs do not say which alignment their columns are in. Add a column 'alignment'.")
    motif_names = [name for name in motifs_by_name if name is not None]
    matches = match_names(motif_names, names)
    if motif_names and not matches:
        raise InputError(
            f"The known motifs are for {format_near_matches(motif_names, names, 3)}, but the alignments are called "
            f"{format_list(names, 3)}. Use the same names in both."
        )
    assigned_motifs = {name: motifs_by_name[motif_name] for motif_name, name in matches.items()}

    located = {
        alignment.name: _find_sites(alignment, [*assigned_motifs.get(alignment.name, ()), *unassigned_motifs])
        for alignment in alignments
    }
    sites = {name: alignment_sites for name, alignment_sites in located.items() if alignment_sites}
    if not sites:
        raise InputError(
            "No pattern matches half of an alignment's sequences at the same columns. Check the patterns, or provide "
            "the motifs' columns as 'alignment, start, end'."
        )
    skip_reasons = {
        "known motifs of alignments that are not in the input": sorted(set(motif_names) - matches.keys()),
        "alignments whose pattern was not found, not judged": sorted(assigned_motifs.keys() - sites),
        "alignments without a known motif, not judged": sorted(set(names) - assigned_motifs.keys() - sites.keys()),
    }
    return sites, {item: format_counted_list(names) for item, names in skip_reasons.items() if names}


def score_accuracy(
    alignments: Alignment | Iterable[Alignment],
    motifs: Iterable[KnownMotif],
    *,
    score: defaults.ColumnScore = defaults.COLUMN_SCORE,
    neighbourhood: int = defaults.NEIGHBOURHOOD,
    smooth: int = defaults.SMOOTH,
    gaps: defaults.Gaps = defaults.GAPS,
) -> Accuracy:
    """Measure how often each score has the summit of a top peak inside a known motif.

    Args:
        alignments: One or more alignments with distinct names.
        motifs: Known motifs, as column ranges or PROSITE patterns.
        score: The score that the notes and the figure report. The tables hold all scores.
        neighbourhood: Window size in columns, evaluated in addition to 3, 5, 7, 9 and 11.
        smooth: As in `score_columns`.
        gaps: As in `score_columns`.

    Returns:
        The percentage of alignments with a motif in the top 1, 2 and 3 peaks, and each motif's rank.

    Raises:
        InputError: No motif belongs to any alignment, or a motif extends past its alignment's end.

    >>> family = Alignment.from_sequences(["AKLMWCHWEDST", "GRVIWCHWKNAP", "SEFYWCHWQGLV"], "family")
    >>> score_accuracy(family, [KnownMotif("family", 5, 8)]).notes["motif in the top 1, 2, 3 peaks (%)"]
    '100.0, 100.0, 100.0'
    """
    scoring = Scoring(score, neighbourhood, smooth, gaps)
    members = sort_alignments(alignments)
    sites, skip_reasons = locate_motifs(members, motifs)
    sizes = sorted({*defaults.COMPARED_NEIGHBOURHOODS, neighbourhood})
    variants = [
        (name, size)
        for name in get_args(defaults.ColumnScore)
        for size in (sizes if name in WINDOWED_SCORES else [None])
    ]
    rows = []
    for alignment in track_progress(
        [member for member in members if member.name in sites], "Comparing scores", len(sites)
    ):
        tracks, alignment_sites = Tracks(alignment, gaps), sites[alignment.name]
        complexities = [
            pattern.complexity for pattern in dict.fromkeys(site.pattern for site in alignment_sites) if pattern
        ]
        complexity = round(sum(complexities) / len(complexities), 4) if complexities else np.nan
        for name, size in variants:
            peaks = tracks.find_peaks(
                tracks.compute_score(Scoring(name, size or neighbourhood, smooth, gaps)), name, max(TOP_RANKS)
            )
            rows.append((alignment.name, complexity, name, size, find_first_hit_rank(peaks, alignment_sites)))
    ranks = pd.DataFrame(rows, columns=["alignment", "complexity", "score", "neighbourhood", "rank"])
    ranks = ranks.astype({"neighbourhood": "Int64", "rank": "Int64"})

    table = _compute_hit_percentages(ranks, ["score", "neighbourhood"])
    reported_row = select_neighbourhood(table, neighbourhood).set_index("score").loc[score]
    notes: Notes = {
        "alignments with a known motif": len(sites),
        "motif in the top 1, 2, 3 peaks (%)": ", ".join(f"{reported_row[f'top{top}']:.1f}" for top in TOP_RANKS),
        "training data of the score motif": "PROSITE families, so its accuracy on those is optimistic",
    }
    return Accuracy(
        table,
        _bin_by_complexity(select_neighbourhood(ranks, neighbourhood)),
        ranks,
        sites,
        scoring,
        notes | skip_reasons,
    )


def find_first_hit_rank(peaks: Sequence[Peak], sites: Sequence[Site]) -> int | None:
    """Return the 1-based rank of the highest peak whose summit is in a site, if any."""
    hits = (rank for rank, peak in enumerate(peaks, 1) if any(s.start <= peak.summit + 1 <= s.end for s in sites))
    return next(hits, None)


def select_neighbourhood(table: pd.DataFrame, size: int) -> pd.DataFrame:
    """Select the rows with this neighbourhood size, and those of scores that use no neighbourhood."""
    return table[table["neighbourhood"].fillna(size) == size]


def _find_sites(alignment: Alignment, motifs: Sequence[KnownMotif]) -> list[Site]:
    sites = [Site(motif.start, motif.end, motif.pattern) for motif in motifs if motif.start and motif.end]
    for site in sites:
        if site.end > alignment.width:
            raise InputError(
                f"A known motif of {alignment.name} ends at column {site.end:,}, but it has {alignment.width:,} "
                "columns. Provide column numbers of this alignment."
            )
    if patterns := [motif.pattern for motif in motifs if motif.pattern and not motif.start]:
        sites += _match_patterns(alignment, patterns)
    return sorted(sites, key=lambda site: (site.start, site.end, site.pattern.text if site.pattern else ""))


def _match_patterns(alignment: Alignment, patterns: Sequence[Pattern]) -> list[Site]:
    """Return the column ranges at which a pattern matches in at least half of the sequences."""
    sequences, residue_columns = zip(*map(alignment.get_sequence, range(alignment.depth)), strict=True)
    text = "\n".join(sequences)
    columns = (
        np.concatenate([np.append(row_columns, 0) for row_columns in residue_columns]).clip(max=alignment.width - 1) + 1
    )
    sites = []
    for pattern in patterns:
        spans = (match.span(1) for match in pattern.regex.finditer(text))
        span_counts = Counter((int(columns[start]), int(columns[end - 1])) for start, end in spans if end > start)
        sites += [Site(*span, pattern) for span, count in span_counts.items() if 2 * count >= alignment.depth]
    return sites


def _compute_hit_percentages(ranks: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    hits = {f"top{top}": 100.0 * (ranks["rank"] <= top).fillna(False).astype(float) for top in TOP_RANKS}
    groups = ranks.assign(**hits).groupby(keys, sort=False, dropna=False)
    table = groups[list(hits)].mean().round(1)
    table.insert(0, "alignments", groups.size())
    return table.reset_index()


def _bin_by_complexity(ranks: pd.DataFrame) -> pd.DataFrame:
    """Compute hit percentages per complexity bin. Bins are half-open, except that the last includes 1."""
    known = ranks.dropna(subset="complexity").sort_values("complexity", kind="stable")
    edges = np.array(_COMPLEXITY_EDGES)
    bins = edges[:-1].searchsorted(known["complexity"], side="right") - 1
    binned = known.assign(complexity_from=edges[bins], complexity_to=edges[bins + 1])
    return _compute_hit_percentages(binned, ["complexity_from", "complexity_to", "score", "neighbourhood"])
