"""Metadata of families: Pfam's records, and classes such as SCOP classes, clans or the user's own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final


@dataclass(frozen=True)
class FamilyRecord:
    """The metadata of one family. A field that the source lacks is None."""

    accession: str
    name: str
    description: str | None = None
    clan: str | None = None
    clan_name: str | None = None
    type: str | None = None
    """Pfam's entry type, such as Domain, Family or Repeat."""
    gathering: tuple[float, float] | None = None
    """The gathering thresholds for the sequence and for a domain, in bits."""
    nested: tuple[str, ...] = ()
    """The names of families that may be nested in this one."""


@dataclass(frozen=True, eq=False)
class FamilyInfo:
    """Clans, descriptions, gathering thresholds and nesting of families, from `read_family_info`."""

    records: Mapping[str, FamilyRecord]
    """By accession without its version, and by name."""
    label: str
    """The source file, for messages."""


SCOP: Final = "SCOP class"

_SCCS = re.compile(r"([a-l])(\.\d+){1,3}")
_SCOP_CLASSES = {
    "a": "all alpha",
    "b": "all beta",
    "c": "alpha/beta",
    "d": "alpha+beta",
    "e": "multi-domain",
    "f": "membrane",
    "g": "small",
    "h": "coiled coil",
    "i": "low resolution",
    "j": "peptides",
    "k": "designed",
    "l": "artifacts",
}


def parse_scop_class(code: str) -> str | None:
    """Return the labelled SCOP class of a dotted code, or None for any other text.

    >>> parse_scop_class("a.126.1"), parse_scop_class("PF00069")
    ('a: all alpha', None)
    """
    sccs = _SCCS.fullmatch(code)
    return f"{sccs[1]}: {_SCOP_CLASSES[sccs[1]]}" if sccs else None


@dataclass(frozen=True, eq=False)
class FamilyClasses:
    """The classes of families, from `read_classes`."""

    schemes: Mapping[str, Mapping[str, str]]
    """For each scheme, such as clan, the class of each family under any of its identifiers."""
    label: str = "The classes"
    """The source, for messages."""

    def look_up(self, families: Sequence[str], names: Mapping[str, str]) -> dict[str, list[str | None]]:
        """Return the class of each of `families` in each scheme, by its identifier or else by its name."""
        return {
            scheme: [classes.get(family) or classes.get(names.get(family, "")) for family in families]
            for scheme, classes in self.schemes.items()
        }
