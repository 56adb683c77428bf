"""The accuracy tables of docs/arcs-accuracy.md: every score on PROSITE families, with `motif` cross-validated.

    python -m benchmarks.arcs_accuracy MOTIFS

MOTIFS is the directory of scripts/training/motif.py, with families.tsv (family, motif_aligned, group) as well.
"""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.stats import binomtest

import domsieve
from domsieve import defaults
from domsieve.conservation.accuracy import TOP_RANKS, Site, find_first_hit_rank
from domsieve.conservation.peaks import Peak
from domsieve.conservation.tracks import Scoring, Tracks, smooth_track
from domsieve.util.arrays import compute_window_sums
from scripts.training.motif import Example, read_families, train_networks

FOLDS = 10
ARCS, CROSS_VALIDATED = "arcs, N = 7", "motif, cross-validated"


def find_cross_validated_peaks(
    alignments: domsieve.Alignments, sites: Mapping[str, list[Site]], groups: pd.Series
) -> dict[str, list[Peak]]:
    """Find each family's peaks with networks trained without its group."""
    folds = {family: zlib.crc32(group.encode()) % FOLDS for family, group in groups.items()}
    examples = {entry.name: Example.from_alignment(entry, sites[entry.name]) for entry in alignments}
    models = [
        train_networks([example for name, example in examples.items() if folds[name] != fold]) for fold in range(FOLDS)
    ]
    peaks = {}
    for tracks in map(Tracks, alignments):
        name = tracks.alignment.name
        track = smooth_track(tracks.compute_motif_score(models[folds[name]]), defaults.SMOOTH)
        peaks[name] = tracks.find_peaks(track, "motif", max(TOP_RANKS))
    return peaks


def find_arcs_peaks(tracks: Tracks, neighbourhood: int, *, with_dependency: bool) -> list[Peak]:
    track = (
        tracks.compute_arcs(neighbourhood)
        if with_dependency
        else compute_window_sums(tracks.logos, np.ones(neighbourhood))
    )
    return tracks.find_peaks(smooth_track(track, defaults.SMOOTH), "arcs", max(TOP_RANKS))


def format_percentages(ranks: pd.Series) -> str:
    return " ".join(f"{100 * (ranks <= top).mean():.1f}" for top in TOP_RANKS)


def print_table(title: str, ranks: pd.DataFrame, subsets: Mapping[str, pd.Series]) -> None:
    print(f"\n| {title} | " + " | ".join(f"{name} ({mask.sum()})" for name, mask in subsets.items()) + " |")
    print("| --- " * (len(subsets) + 1) + "|")
    for name, column in ranks.items():
        print(f"| {name} | " + " | ".join(format_percentages(column[mask]) for mask in subsets.values()) + " |")


def print_comparison(ranks: pd.DataFrame, one: str, other: str) -> None:
    for top in (1, 3):
        first, second = ranks[one] <= top, ranks[other] <= top
        wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
        p_value = binomtest(wins, wins + losses).pvalue
        print(f"top {top}: only '{one}' {wins}, only '{other}' {losses}; sign test p = {p_value:.2g}")


def print_boundaries(name: str, peaks: Mapping[str, list[Peak]], sites: Mapping[str, list[Site]]) -> None:
    overlap_fractions = []
    for family, (peak, *_) in peaks.items():
        for site in sites[family]:
            if site.start <= peak.summit + 1 <= site.end:
                overlap = min(site.end, peak.end + 1) - max(site.start, peak.start + 1) + 1
                overlap_fractions.append((overlap / (site.end - site.start + 1), overlap / (peak.end - peak.start + 1)))
    covered, inside = np.mean(overlap_fractions, axis=0)
    print(f"{name}: a top peak that hits covers {covered:.0%} of the motif, and {inside:.0%} of it is motif")


def print_patterns(alignments: domsieve.Alignments) -> None:
    """Print how often each top peak's pattern matches its own family and the other families."""
    peaks = domsieve.score_columns(alignments, max_peaks=1).peaks.dropna()
    families = {entry.name: [entry.get_sequence(row)[0] for row in range(entry.depth)] for entry in alignments}
    first_sequences, sensitivities, false_positive_rates = (
        {name: sequences[0] for name, sequences in families.items()},
        [],
        [],
    )
    for name, pattern in zip(peaks["alignment"], peaks["pattern"], strict=True):
        regex: re.Pattern[str] = domsieve.Pattern.parse(pattern).regex
        sensitivities.append(np.mean([bool(regex.search(sequence)) for sequence in families[name]]))
        false_positive_rates.append(
            np.mean([bool(regex.search(first)) for other, first in first_sequences.items() if other != name])
        )
    print(
        f"{len(peaks)} top peaks have a pattern. {np.mean(np.equal(sensitivities, 1)):.1%} match all of their family; "
        f"on average a pattern matches {np.mean(sensitivities):.1%} of it, and {np.mean(false_positive_rates):.2%} "
        "of the other families' first sequences"
    )


@click.command(help=__doc__)
@click.argument("motifs", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(motifs: Path) -> None:
    domsieve.use_threads(1)
    alignments, known = read_families(motifs)
    families = pd.read_csv(motifs / "families.tsv", sep="\t", index_col="family").sort_index()
    accuracy = domsieve.score_accuracy(alignments, known)

    rows = accuracy.ranks[accuracy.ranks["score"] != "motif"]  # the shipped model has seen these families
    labels = rows["score"] + (", N = " + rows["neighbourhood"].astype("string")).fillna("")
    ranks = rows.assign(label=labels).pivot(index="alignment", columns="label", values="rank")[labels.unique()]
    ranks = ranks.astype(float)
    tracks = {entry.name: Tracks(entry) for entry in alignments}
    literal = {entry.name: Tracks(entry, "letter") for entry in alignments}
    default = {
        name: entry.find_peaks(entry.compute_score(Scoring()), "arcs", max(TOP_RANKS)) for name, entry in tracks.items()
    }
    additional_peaks = {
        f"{ARCS}, gap as a letter": {
            n: find_arcs_peaks(entry, 7, with_dependency=True) for n, entry in literal.items()
        },
        **{
            f"arcs, N = {size}, FD = 1": {n: find_arcs_peaks(t, size, with_dependency=False) for n, t in tracks.items()}
            for size in defaults.COMPARED_NEIGHBOURHOODS
        },
        CROSS_VALIDATED: find_cross_validated_peaks(alignments, accuracy.sites, families["group"]),
    }
    for label, peaks in additional_peaks.items():
        ranks[label] = pd.Series(
            {n: find_first_hit_rank(family_peaks, accuracy.sites[n]) for n, family_peaks in peaks.items()}, dtype=float
        )

    is_aligned = families["motif_aligned"] == "all"
    # The model's features and settings were chosen on the other two thirds of the groups.
    is_held_out = families["group"].map(lambda group: zlib.crc32(group.encode()) % 3 == 0)
    subsets = {"aligned in all": is_aligned, "aligned in most": ~is_aligned, "untouched": is_aligned & is_held_out}
    print_table("% in the top 1, 2, 3", ranks, subsets)
    complexity = accuracy.ranks.groupby("alignment")["complexity"].first()
    ranges = {
        f"{a} to {b}": complexity.between(a, b, "left") for a, b in ((0, 0.6), (0.6, 0.7), (0.7, 0.8), (0.8, 1.01))
    }
    print_table("pattern complexity", ranks[[ARCS, CROSS_VALIDATED]], {k: v & is_aligned for k, v in ranges.items()})
    print()
    print_comparison(ranks[is_aligned], ARCS, f"{ARCS}, FD = 1")
    print_comparison(ranks[is_aligned], CROSS_VALIDATED, ARCS)
    print_boundaries(ARCS, default, accuracy.sites)
    print_boundaries(CROSS_VALIDATED, additional_peaks[CROSS_VALIDATED], accuracy.sites)
    print_patterns(alignments)


if __name__ == "__main__":
    main()
