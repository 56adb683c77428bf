from itertools import product

import numpy as np
import pytest
from Bio.Align import substitution_matrices
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

import domsieve
from domsieve import Alignment, alignment_profile, score_columns
from domsieve.sequence.profiles import ColumnProfile, compute_sequence_weights, get_background
from tests.alignment_helpers import AMINO_ACIDS, draw_aligned_rows, make_random_rows
from tests.structure_helpers import assert_same_rows

ROWS = make_random_rows(3, 9, 25, gaps=0)
ALIGNMENT = Alignment.from_sequences(ROWS)


def compute_raw_score(score, **settings):
    return score_columns(ALIGNMENT, score=score, smooth=1, **settings).columns["score"].to_numpy()


def count_frequencies(weights):
    sums = [[sum(weights[np.array(column) == x]) for x in AMINO_ACIDS] for column in zip(*ROWS, strict=True)]
    return np.array(sums) / weights.sum()


def test_compute_sequence_weights_matches_published_example():
    weights = compute_sequence_weights(Alignment.from_sequences(["GYVGS", "GFDGF", "GYDGF", "GYQGG"]))
    assert weights / weights.sum() == pytest.approx([0.267, 0.267, 0.2, 0.267], abs=5e-4)


def test_compute_sequence_weights_ignores_insertions():
    assert len(set(compute_sequence_weights(Alignment.from_sequences(["MKWWWWL", "MK----L", "MK----L"])))) == 1


@given(draw_aligned_rows())
def test_column_profile_ignores_row_order(rows):
    one, other = (
        ColumnProfile.from_alignment(Alignment.from_sequences(ordered_rows), weighted=True)
        for ordered_rows in (rows, rows[::-1])
    )
    assert (one.counts == other.counts).all()


def test_column_profile_information_matches_scikit_bio():
    skbio = pytest.importorskip("skbio")
    conservation = skbio.TabularMSA(map(skbio.Protein, ROWS)).conservation()
    expected_entropy = (1 - conservation) * np.log2(len(skbio.Protein.definite_chars))
    assert compute_raw_score("al2co-unweighted") == pytest.approx(np.log2(20) - expected_entropy, abs=1e-6)


@pytest.mark.parametrize("suffix", ["", "-unweighted"])
def test_column_profile_matches_al2co_definitions(suffix):
    frequencies = count_frequencies(np.ones(len(ROWS)) if suffix else compute_sequence_weights(ALIGNMENT))
    blosum = substitution_matrices.load("BLOSUM62")
    pairs = sum(
        frequencies[:, i] * frequencies[:, j] * blosum[a][b] / np.sqrt(blosum[a][a] * blosum[b][b])
        for (i, a), (j, b) in product(enumerate(AMINO_ACIDS), repeat=2)
    )
    variance = np.sqrt(((frequencies - frequencies.mean(axis=0)) ** 2).sum(axis=1))
    assert compute_raw_score(f"al2co{suffix}") == pytest.approx(
        np.log2(20) - entropy(frequencies, base=2, axis=1), abs=1e-6
    )
    assert compute_raw_score(f"al2co-variance{suffix}") == pytest.approx(variance, abs=1e-6)
    assert compute_raw_score(f"al2co-pairs{suffix}") == pytest.approx(pairs, abs=1e-6)


def test_column_profile_divergence_matches_scipy():
    frequencies = count_frequencies(compute_sequence_weights(ALIGNMENT))
    divergence = np.array([jensenshannon(column, get_background("protein"), base=2) ** 2 for column in frequencies])
    assert compute_raw_score("jsd", neighbourhood=1) == pytest.approx(divergence, abs=1e-6)
    assert compute_raw_score("jsd", neighbourhood=3)[1:-1] == pytest.approx(
        divergence[1:-1] / 2 + (divergence[:-2] + divergence[2:]) / 4, abs=1e-6
    )


def make_protein_alignment(*rows):
    return Alignment.from_rows("test", [str(n) for n in range(len(rows))], [row.encode() for row in rows], "protein")


def test_alignment_profile_downweights_duplicates():
    profile = alignment_profile(make_protein_alignment("KL", "KL", "KL", "RV"))
    assert profile.frequencies[0, [AMINO_ACIDS.index("K"), AMINO_ACIDS.index("R")]] == pytest.approx([0.5, 0.5])
    assert profile.depth == pytest.approx([2, 2])


def test_alignment_profile_ignores_terminal_gaps():
    profile = alignment_profile(make_protein_alignment("AAAAAA", "A--AAA", "AAAA--", "AAAAAA"))
    assert profile.gaps.astype(bool).tolist() == [False, True, True, False, False, False]
    assert profile.deletions.astype(bool).tolist() == [False, True, False, False, False, False]
    assert (profile.coverage < 1).tolist() == [False] * 4 + [True] * 2


def test_alignment_profile_computes_depth_per_column():
    assert alignment_profile(make_protein_alignment("KLMW", "RVI-", "DEF-")).depth[3] == pytest.approx(1)


def test_alignment_profile_of_a3m_matches_full_alignment(write_file):
    (a3m,) = domsieve.read_alignments(write_file(">a\nMKLW\n>b\nMRedLW\n>c\nM-LW\n"))
    assert_same_rows(alignment_profile(a3m), alignment_profile(make_protein_alignment("MK--LW", "MREDLW", "M---LW")))
    inserted = alignment_profile(a3m, 1)
    assert inserted.sequence == "MREDLW"
    assert (inserted.depth > 1).tolist() == [True, True, False, False, True, True]


@given(st.lists(st.text("ACDWX-", min_size=7, max_size=7), min_size=1, max_size=6), st.randoms())
def test_alignment_profile_ignores_row_order(rows, random):
    profile = alignment_profile(make_protein_alignment("AC-DXWA", *rows))
    assert_same_rows(profile, alignment_profile(make_protein_alignment("AC-DXWA", *random.sample(rows, len(rows)))))
    assert set(profile.frequencies.sum(axis=1).round(5)) <= {0, 1}
    assert np.all((profile.deletions <= profile.gaps) & (profile.gaps < 1) & (profile.depth >= 1))
