"""Gold standards of protein relationships."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.core.notes import Notes
from domsieve.errors import validate_choice
from domsieve.util.arrays import find_unique

RANKS: Final = ("fold", "superfamily", "family")
SCHEMES: Final[Mapping[str, tuple[int, ...]]] = {"scop": (2, 3, 4), "cath": (3, 4, 5), "ecod": (1, 2, 4)}
"""The number of leading fields of a dotted class that identify each of `RANKS`."""


@dataclass(frozen=True, eq=False)
class Classification:
    """Proteins in nested groups, or a list of related pairs, from `read_classification`."""

    names: tuple[str, ...]
    """Sorted."""
    scheme: str
    """One of `SCHEMES`, or ``labels`` or ``pairs``."""
    classes: tuple[str, ...] = ()
    """Each protein's class as written."""
    groups: Mapping[str, NDArray[np.intp]] = field(default_factory=dict)
    """Each protein's group index at those of `RANKS` that the classes specify. A flat label applies to all three."""
    pairs: NDArray[np.int64] | None = None
    """Related pairs in both orders, sorted, as ``first * len(names) + second``."""
    notes: Notes = field(default_factory=dict)

    @classmethod
    def from_classes(cls, classes: Mapping[str, str], scheme: str = "labels") -> Self:
        """Build a gold standard from each protein's flat label, or its dotted class under one of `SCHEMES`.

        >>> Classification.from_classes({"a": "b.1.1.1", "b": "b.1.2.1"}, "scop").groups["fold"].tolist()
        [0, 0]
        """
        validate_choice("scheme", scheme, [*SCHEMES, "labels"])
        names = tuple(sorted(classes))
        labels = tuple(classes[name] for name in names)
        if scheme == "labels":
            return cls(names, scheme, labels, dict.fromkeys(RANKS, _encode_labels(labels)))
        parts = [label.split(".") for label in labels]
        depth = max(map(len, parts))
        if scheme == "ecod":  # F-group 0 means that no family is assigned
            parts = [fields[:3] if fields[3:] == ["0"] else fields for fields in parts]
        groups = {
            # A protein that is not classified this deep is in a group of its own.
            rank: _encode_labels(
                [".".join(fields[:end]) if len(fields) >= end else f"\t{i}" for i, fields in enumerate(parts)]
            )
            for rank, end in zip(RANKS, SCHEMES[scheme], strict=True)
            if end <= depth
        }
        return cls(names, scheme, labels, groups)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Build a gold standard from related pairs, in either order. Any other pair of their proteins is unrelated."""
        codes, names = pd.factorize(pd.Index([name for pair in pairs for name in pair]), sort=True)
        first, second = codes.reshape(-1, 2)[codes[::2] != codes[1::2]].T
        keys = find_unique(np.concatenate([first * len(names) + second, second * len(names) + first]))
        return cls(tuple(names), "pairs", pairs=keys)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Classification of {len(self):,} proteins ({self.scheme})>"


def _encode_labels(labels: Sequence[str]) -> NDArray[np.intp]:
    return pd.factorize(pd.Index(labels))[0]
