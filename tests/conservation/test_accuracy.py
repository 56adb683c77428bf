from dataclasses import replace

import pandas as pd
import pytest

from domsieve import Alignment, InputError, KnownMotif, Pattern, read_motifs, score_accuracy, score_columns
from domsieve.conservation.accuracy import locate_motifs
from scripts.training.motif import read_families
from tests.alignment_helpers import MOTIFS, make_planted_alignment, read_test_families


def test_score_accuracy_matches_peaks_of_score_columns():
    families, motifs = read_test_families(), read_motifs(MOTIFS / "truth.tsv")
    table = score_accuracy(families, motifs, neighbourhood=13).table
    assert table.query("score == 'arcs'")["neighbourhood"].tolist() == [3, 5, 7, 9, 11, 13]
    for row in table.fillna({"neighbourhood": 7}).itertuples():
        peaks = score_columns(families, score=row.score, neighbourhood=row.neighbourhood, max_peaks=3).peaks
        best = [
            peaks["rank"][(peaks["alignment"] == name) & peaks["column"].between(start, end)].min()
            for name, start, end, _ in motifs
        ]
        assert [row.top1, row.top2, row.top3] == [20 * sum(rank <= top for rank in best) for top in (1, 2, 3)]


def test_score_accuracy_bins_patterns_by_complexity():
    families = [
        replace(make_planted_alignment(1), name="a"),
        replace(make_planted_alignment(2, motif="WWPYMFQ", start=20), name="b"),
        make_planted_alignment(3, motif=""),
    ]
    motifs = [KnownMotif(None, pattern=Pattern.parse(text)) for text in ("C-W-H-D-x-K", "W-[WF]-[PA]-x-[ML]")]
    accuracy = score_accuracy(families, motifs)
    assert accuracy.motifs[["alignment", "start", "end"]].to_numpy().tolist() == [["a", 60, 65], ["b", 20, 24]]
    binned = accuracy.complexity.query("score == 'arcs'")
    assert binned[["complexity_from", "alignments", "top1"]].to_numpy().tolist() == [[0, 1, 100], [0.8, 1, 100]]
    assert accuracy.notes["alignments without a known motif, not judged"] == "1: planted"


def test_locate_motifs_matches_across_gaps():
    alignment = Alignment.from_sequences(["M--CW-HK", "MLLCWDHK", "--LCW-HE"], "a")
    sites, _ = locate_motifs([alignment], [KnownMotif("a.fasta", pattern=Pattern.parse("C-W-x(0,1)-H"))])
    assert [site[:2] for site in sites["a"]] == [(4, 7)]


@pytest.mark.parametrize(
    ("motif", "message"),
    [
        (KnownMotif("other", 1, 5), "are for other, but the alignments are called planted"),
        (KnownMotif("planted", 100, 121), "ends at column 121, but it has 120"),
        (KnownMotif("planted", pattern=Pattern.parse("W(9)")), "No pattern matches"),
    ],
)
def test_score_accuracy_rejects_invalid_motifs(motif, message):
    with pytest.raises(InputError, match=message):
        score_accuracy(make_planted_alignment(1), [motif])


def test_score_columns_reaches_published_prosite_accuracy(shared_data):
    alignments, motifs = read_families(shared_data / "motifs")
    aligned = set(
        pd.read_csv(shared_data / "motifs" / "families.tsv", sep="\t").query("motif_aligned == 'all'")["family"]
    )
    peaks = score_columns([alignment for alignment in alignments if alignment.name in aligned], max_peaks=3).peaks
    joined = peaks.astype({"alignment": object}).merge(pd.DataFrame(motifs), on="alignment", suffixes=("_peak", ""))
    assert joined.query("start <= column <= end")["alignment"].nunique() >= 0.777 * len(aligned)


def test_locate_motifs_matches_prosite_data_set(shared_data):
    alignments, motifs = read_families(shared_data / "motifs")
    sites, _ = locate_motifs(alignments.members, [motif._replace(start=None, end=None) for motif in motifs])
    assert {(name, *site[:2]) for name, family_sites in sites.items() for site in family_sites} == {
        motif[:3] for motif in motifs
    }
