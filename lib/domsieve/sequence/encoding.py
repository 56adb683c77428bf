"""Protein sequences as arrays of residue codes."""

from functools import cache

import numpy as np

from domsieve.core.residues import AMINO_ACIDS
from domsieve.util.typing import UInt8Array


def encode_residues(sequence: str, letters: str = AMINO_ACIDS) -> UInt8Array:
    """Encode each residue as its index in `letters`, ignoring case. Any other character gets the index of X.

    >>> encode_residues("AcB").tolist()
    [0, 1, 20]
    """
    return np.frombuffer(sequence.encode("ascii", "replace").translate(_build_translation_table(letters)), np.uint8)


@cache
def _build_translation_table(letters: str) -> bytes:
    codes = {character: code for code, letter in enumerate(letters) for character in (letter, letter.lower())}
    return bytes(codes.get(chr(byte), codes["X"]) for byte in range(256))
