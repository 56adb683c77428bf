"""A multiple sequence alignment as a matrix of one-byte codes."""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.core.notes import Notes
from domsieve.errors import InputError

Alphabet = Literal["protein", "dna", "rna"]

LETTERS = "-" + string.ascii_uppercase
"""A code is an index into this string."""
GAP = 0
STANDARD_LETTERS: dict[Alphabet, str] = {"protein": "ACDEFGHIKLMNPQRSTVWY", "dna": "ACGT", "rna": "ACGU"}

_MISSING, _INVALID = 254, 255
_CODE_BY_LETTER = (
    {letter: code for code, capital in enumerate(LETTERS) for letter in (capital, capital.lower())}
    | dict.fromkeys(".~*!", GAP)  # MACSE marks a frameshift with "!".
    | {"?": _MISSING}
)
_ENCODE = bytes(_CODE_BY_LETTER.get(chr(byte), _INVALID) for byte in range(256))
_DECODE = LETTERS.encode().ljust(256)
_MIN_NUCLEOTIDE_FRACTION = 0.9
_LETTER_REPLACEMENTS = {
    "protein": [],
    "dna": ["UT", "XN"],
    "rna": ["TU", "XN"],
}  # for mixed DNA and RNA, and masked bases
_BLOCK_CELLS = 2**19
RANGE_SUFFIX = re.compile(r"/(\d+)-(\d+)$")
"""The suffix of a row identifier that gives its residue range in the protein."""


def encode_letters(letters: str) -> list[int]:
    return [LETTERS.index(letter) for letter in letters]


@dataclass(frozen=True, eq=False)
class Insertions:
    """The residues that A2M and A3M hold between the columns, sorted by row and column."""

    rows: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    columns: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    """The column that follows each inserted residue."""
    letters: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))


@dataclass(frozen=True, eq=False)
class Alignment:
    """Aligned sequences, from `read_alignments`, `align_families` or `from_sequences`."""

    name: str
    identifiers: Sequence[str]
    codes: NDArray[np.uint8]
    """Shape (columns, sequences), because every score is computed column by column."""
    alphabet: Alphabet
    insertions: Insertions = field(default_factory=Insertions)
    origins: Sequence[tuple[str, str]] = ()
    """Each row's protein and genome, if `align_families` received several genomes."""
    genes: Mapping[str, str] = field(default_factory=dict)
    """The gene of each row identifier, where the FASTA headers name one."""
    products: Mapping[str, str] = field(default_factory=dict)
    """The product of each row identifier, where it is known."""

    @classmethod
    def from_sequences(cls, sequences: Mapping[str, str] | Sequence[str], name: str = "alignment") -> Self:
        """Build an alignment from aligned rows, with or without identifiers.

        >>> Alignment.from_sequences(["MLQL", "MLQL", "WQQL", "W-LW"])
        <alignment: 4 protein sequences, 4 columns>
        """
        named = sequences if isinstance(sequences, Mapping) else {str(n): row for n, row in enumerate(sequences, 1)}
        return cls.from_rows(name, list(named), [row.encode() for row in named.values()])

    @classmethod
    def from_rows(
        cls,
        name: str,
        identifiers: Sequence[str],
        rows: Sequence[bytes],
        alphabet: Alphabet | None = None,
        insertions: Insertions | None = None,
        *,
        allow_single: bool = False,
    ) -> Self:
        """Encode and validate `rows`. Case is ignored, ``-.~*`` are gaps, and ``?`` is an unknown residue."""
        _validate_aligned(identifiers, rows, min_row_count=1 if allow_single else 2)
        codes = np.frombuffer(b"".join(rows).translate(_ENCODE), np.uint8).reshape(len(rows), -1)
        max_code = codes.max()
        if max_code == _INVALID:
            row, column = divmod(int(codes.argmax()), codes.shape[1])
            invalid_character = rows[row][column:].decode(errors="replace")[0]
            raise InputError(
                f"{identifiers[row]} holds {invalid_character!r} in column {column + 1}, "
                "which is no residue or gap. Fix the row."
            )
        codes = codes.T.copy()
        missing = np.nonzero(codes == _MISSING) if max_code == _MISSING else None
        if missing:
            codes[missing] = GAP
        if not codes.any():
            raise InputError("it holds nothing but gaps. Provide aligned sequences.")
        alphabet = alphabet or _detect_alphabet(codes)
        if missing:
            codes[missing] = get_unknown_code(alphabet)
        for old, new in map(encode_letters, _LETTER_REPLACEMENTS[alphabet]):
            codes[codes == old] = new
        return cls(name, identifiers, codes, alphabet, insertions or Insertions())

    def __repr__(self) -> str:
        return f"<{self.name}: {self.depth:,} {self.alphabet} sequences, {self.width:,} columns>"

    @property
    def depth(self) -> int:
        return int(self.codes.shape[1])

    @property
    def width(self) -> int:
        return int(self.codes.shape[0])

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """Letter counts, of shape (columns, len(LETTERS)). In a small family they take more memory than `codes`."""
        return count_letters(self.codes)

    @cached_property
    def known(self) -> NDArray[np.intp]:
        """The number of residues in each column, excluding unknown ones (X in proteins, N in nucleotides)."""
        known: NDArray[np.intp] = self.depth - self.counts[:, GAP] - self.counts[:, get_unknown_code(self.alphabet)]
        return known

    @cached_property
    def occupancy(self) -> NDArray[np.float64]:
        return self.known / self.depth

    def get_row(self, row: int) -> str:
        """Return one sequence with its gaps."""
        return self.codes[:, row].tobytes().translate(_DECODE).decode()

    def get_sequence(self, row: int) -> tuple[str, NDArray[np.intp]]:
        """Return one sequence without gaps, and the column of each residue. An inserted residue has the next column."""
        columns = np.flatnonzero(self.codes[:, row])
        letters = np.frombuffer(self.get_row(row).encode(), np.uint8)[columns]
        if not len(self.insertions.rows):
            return letters.tobytes().decode(), columns
        row_insertions = slice(*np.searchsorted(self.insertions.rows, [row, row + 1]))
        indices = np.searchsorted(columns, self.insertions.columns[row_insertions])
        letters = np.insert(letters, indices, self.insertions.letters[row_insertions])
        return letters.tobytes().decode(), np.insert(columns, indices, self.insertions.columns[row_insertions])

    def lacks_residues(self, row: int) -> bool:
        """Test whether the range in an identifier like ``P12345/40-95`` differs from the row's residue count."""
        span = RANGE_SUFFIX.search(self.identifiers[row])
        return span is not None and abs(int(span[2]) - int(span[1])) + 1 != len(self.get_sequence(row)[0])

    def get_positions(self, row: int) -> NDArray[np.intp]:
        """Return each column's 1-based position in one sequence; 0 at a gap.

        An identifier like ``P12345/40-95`` starts at 40, if the row has all of those 56 residues.
        """
        _, columns = self.get_sequence(row)
        positions = np.searchsorted(columns, np.arange(self.width), side="right")
        if (span := RANGE_SUFFIX.search(self.identifiers[row])) and not self.lacks_residues(row):
            first, last = int(span[1]), int(span[2])
            positions = first + (positions - 1) * (1 if first <= last else -1)
        return np.where(self.codes[:, row] == GAP, 0, positions)


@dataclass(frozen=True, eq=False)
class Alignments:
    """Alignments sorted by name, with notes on their source."""

    members: Sequence[Alignment]
    notes: Notes = field(default_factory=dict)
    skip_reasons: Sequence[tuple[str, str]] = ()
    """The name of each skipped alignment, and the reason."""

    @property
    def skipped(self) -> pd.DataFrame:
        """`skip_reasons` as a table."""
        return pd.DataFrame(self.skip_reasons, columns=["alignment", "reason"], dtype="str")

    def __iter__(self) -> Iterator[Alignment]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: int) -> Alignment:
        return self.members[index]

    def __repr__(self) -> str:
        return f"<{len(self):,} alignments>"


def get_unknown_code(alphabet: Alphabet) -> int:
    return LETTERS.index("X" if alphabet == "protein" else "N")


def iter_column_blocks(codes: NDArray[np.uint8]) -> list[slice]:
    """Split the columns into blocks whose temporary arrays fit in the CPU cache."""
    width, depth = codes.shape
    step = max(_BLOCK_CELLS // depth, 1)
    return [slice(start, min(start + step, width)) for start in range(0, width, step)]


def compute_cell_indices(codes: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Return each cell's index in a flattened array of shape (columns, len(LETTERS))."""
    return codes + np.arange(len(codes))[:, None] * len(LETTERS)


def count_letters(codes: NDArray[np.uint8], weights: NDArray[np.float64] | None = None) -> NDArray[np.intp]:
    """Count letters, in shape (columns, len(LETTERS)). `weights` are whole numbers, so sums are exact in any order."""
    counts = np.empty((len(codes), len(LETTERS)), np.intp)
    for block in iter_column_blocks(codes):
        repeated = None if weights is None else np.tile(weights, len(counts[block]))
        cells = compute_cell_indices(codes[block]).ravel()
        counts[block] = np.bincount(cells, repeated, counts[block].size).reshape(-1, len(LETTERS))
    return counts


def _validate_aligned(identifiers: Sequence[str], rows: Sequence[bytes], min_row_count: int) -> None:
    if len(rows) < min_row_count:
        description = "only one sequence" if rows else "no sequences"
        raise InputError(f"it has {description}, and an alignment needs at least two. Add homologues and align them.")
    if len(set(map(len, rows))) > 1:
        unequal_row = next(index for index, row in enumerate(rows) if len(row) != len(rows[0]))
        raise InputError(
            f"the sequences are not aligned: {identifiers[0]} has {len(rows[0]):,} columns and "
            f"{identifiers[unequal_row]} has {len(rows[unequal_row]):,}. "
            "Align them first (domsieve align, MAFFT), or check that the file is complete."
        )
    if not rows[0]:
        raise InputError("its sequences are empty. Provide aligned sequences.")


def _detect_alphabet(codes: NDArray[np.uint8]) -> Alphabet:
    totals = {letter: np.count_nonzero(codes == LETTERS.index(letter)) for letter in "ACGTUNX"}
    bases = sum(totals[letter] for letter in "ACGTU")
    if not bases or bases < _MIN_NUCLEOTIDE_FRACTION * (np.count_nonzero(codes) - totals["N"] - totals["X"]):
        return "protein"
    return "rna" if totals["U"] > totals["T"] else "dna"
