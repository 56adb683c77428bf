"""Known motifs, and the PROSITE patterns that describe them."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from domsieve.errors import InputError

_ELEMENT = re.compile(r"(?:([A-Z])|\[(<?)([A-Z]+)(>?)\]|\{([A-Z]+)\})(?:\((\d{1,4})(?:,(\d{1,4}))?\))?")


@dataclass(frozen=True)
class Pattern:
    """A pattern in PROSITE's syntax.

    >>> pattern = Pattern.parse("[AG]-x(4)-G-K-[ST].")
    >>> pattern.regex.search("MIGAPGSGKST").span(1), pattern.complexity
    ((2, 10), 0.75)
    """

    text: str
    regex: re.Pattern[str]
    """Group 1 is the match. Matches may overlap, and each line is a sequence."""
    complexity: float
    """The fraction of positions that allow several residues (Song et al. 2006). A range counts as its mean."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Compile a PROSITE pattern, or raise `InputError`."""
        normalised = "".join(text.split()).rstrip(".").upper()
        parts, exact_count, length = [], 0.0, 0.0
        for element in normalised.removeprefix("<").removesuffix(">").split("-"):
            element_match = _ELEMENT.fullmatch(element)
            if not element_match or (element_match[7] and int(element_match[7]) < int(element_match[6])):
                raise InputError(
                    f"{text[:80]!r} is not a PROSITE pattern: {element[:20]!r} is no element. "
                    "Write it like [AG]-x(4)-G-K-[ST]."
                )
            letter, allows_start, allowed, allows_end, forbidden = element_match.groups()[:5]
            min_repeats = int(element_match[6] or 1)
            max_repeats = int(element_match[7] or min_repeats)
            if letter:
                residue_regex = "." if letter == "X" else letter
            elif allowed:
                residue_regex = f"(?:[{allowed}]{'|^' if allows_start else ''}{'|$' if allows_end else ''})"
            else:
                residue_regex = f"[^{forbidden}\n]"
            parts.append(f"{residue_regex}{{{min_repeats},{max_repeats}}}")
            length += (min_repeats + max_repeats) / 2
            exact_count += (min_repeats + max_repeats) / 2 if letter not in (None, "X") else 0
        body = "^" * normalised.startswith("<") + "".join(parts) + "$" * normalised.endswith(">")
        return cls(text.strip(), re.compile(f"(?=({body}))", re.MULTILINE), 1 - exact_count / (length or 1))


class KnownMotif(NamedTuple):
    """A motif at known columns (1-based, inclusive), or a pattern to locate in one alignment or in all."""

    alignment: str | None
    start: int | None = None
    end: int | None = None
    pattern: Pattern | None = None
