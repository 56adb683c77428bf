"""The BLOSUM62 substitution matrix."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from domsieve.core.alignment import STANDARD_LETTERS
from domsieve.sequence.encoding import encode_residues
from domsieve.util.typing import Float64Array

BLAST_LETTERS = STANDARD_LETTERS["protein"] + "BZX"
"""The standard amino acids and the ambiguity codes that have scores of their own."""


@cache
def load_blosum62(letters: str = STANDARD_LETTERS["protein"]) -> Float64Array:
    """Load BLAST's BLOSUM62, in half-bits, as a read-only matrix with rows and columns in the order of `letters`.

    >>> load_blosum62("AWX").tolist()
    [[4.0, -3.0, -1.0], [-3.0, 11.0, -1.0], [-1.0, -1.0, -1.0]]
    """
    from Bio.Align import substitution_matrices

    scores = np.array(substitution_matrices.load("BLASTP").select(letters))  # type: ignore[no-untyped-call]
    scores.flags.writeable = False
    return scores


def compute_self_scores(sequences: Sequence[str]) -> Float64Array:
    """Compute the raw BLOSUM62 score of each sequence against itself. An unknown residue scores 0."""
    diagonal = load_blosum62(BLAST_LETTERS).diagonal().clip(min=0)
    return np.array([diagonal.take(encode_residues(sequence, BLAST_LETTERS)).sum() for sequence in sequences])
