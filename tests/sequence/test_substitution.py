from Bio.Align import substitution_matrices

from domsieve.core.alignment import STANDARD_LETTERS
from domsieve.sequence.substitution import compute_self_scores, load_blosum62


def test_load_blosum62_equals_original_matrix_for_standard_residues():
    expected = substitution_matrices.load("BLOSUM62").select(STANDARD_LETTERS["protein"])
    assert load_blosum62().tolist() == expected.tolist()


def test_compute_self_scores_ignores_unknown_residues():
    assert compute_self_scores(["WA", "WXU*é", "BZ", ""]).tolist() == [15, 11, 8, 0]
