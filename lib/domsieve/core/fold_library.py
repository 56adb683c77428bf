"""A library of templates for fold recognition, as flat arrays with a row for each residue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.core.classification import RANKS, SCHEMES, Classification
from domsieve.core.notes import Notes
from domsieve.core.residues import ObservedStates, PredictedStates, SequenceProfile, StructOfArrays
from domsieve.util.typing import Float32Array


@dataclass(frozen=True, eq=False)
class Superpositions(StructOfArrays):
    """A row for each superposed pair of templates, in one order only."""

    first: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    second: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    tm_scores: Float32Array = field(default_factory=lambda: np.empty(0, np.float32))
    """Normalised by the length of the shorter template."""
    rmsd: Float32Array = field(default_factory=lambda: np.empty(0, np.float32))
    lengths: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    """The number of consecutive rows of `Equivalences` that belong to each pair."""


@dataclass(frozen=True, eq=False)
class Equivalences(StructOfArrays):
    """A row for each pair of residues that a superposition aligns. Residues are rows of the whole library."""

    first: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    second: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    distances: Float32Array = field(default_factory=lambda: np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class FoldLibrary:
    """Templates sorted by name, from `build_fold_library` or `read_fold_library`."""

    names: tuple[str, ...]
    offsets: NDArray[np.int64]
    """Template ``i`` has the rows from ``offsets[i]`` up to ``offsets[i + 1]``."""
    profile: SequenceProfile
    observed: ObservedStates
    predicted: PredictedStates
    classes: tuple[str, ...]
    """Empty for a template that has none."""
    scheme: str = "labels"
    superpositions: Superpositions = field(default_factory=Superpositions)
    equivalences: Equivalences = field(default_factory=Equivalences)
    notes: Notes = field(default_factory=dict)
    skip_reasons: Sequence[tuple[str, str]] = ()
    """The name of each skipped input, and the reason. Like `notes`, it is not saved."""
    residue_ids: NDArray[np.str_] | None = None
    """Each residue's number in its structure file, after its chain if several were joined; None before release 0.4."""
    class_names: Mapping[str, str] = field(default_factory=dict)
    """The names of folds and superfamilies, by dotted code."""

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<FoldLibrary of {len(self):,} templates, {len(self.profile):,} residues>"

    def get_rows(self, template: int) -> slice:
        """Return the residue rows of one template."""
        return slice(int(self.offsets[template]), int(self.offsets[template + 1]))

    def get_class_code(self, template: int, rank: str) -> str:
        """Return a template's dotted class, truncated to one of `RANKS`. A flat label is returned whole."""
        if self.scheme not in SCHEMES:
            return self.classes[template]
        return ".".join(self.classes[template].split(".")[: SCHEMES[self.scheme][RANKS.index(rank)]])

    def get_class_names(self, template: int) -> dict[str, str]:
        """Return a template's ``fold_name`` and ``superfamily_name``; empty where unknown."""
        return {f"{rank}_name": self.class_names.get(self.get_class_code(template, rank), "") for rank in RANKS[:2]}

    def get_residue_ids(self, template: int) -> NDArray[np.str_]:
        """Return a template's `residue_ids` or, if the library has none, its 1-based positions."""
        if self.residue_ids is None:
            return np.arange(1, self.lengths[template] + 1).astype(str)
        return self.residue_ids[self.get_rows(template)]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @cached_property
    def template_index(self) -> NDArray[np.intp]:
        """Each residue's template."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def sequences(self) -> dict[str, str]:
        return {name: self.profile[self.get_rows(template)].sequence for template, name in enumerate(self.names)}

    @property
    def skipped(self) -> pd.DataFrame:
        """`skip_reasons` as a table."""
        return pd.DataFrame(self.skip_reasons, columns=["input", "reason"], dtype="str")

    def select_templates(self, mask: NDArray[np.bool_]) -> Self:
        """Return the library of the templates in `mask`, with the superpositions among them."""
        rows, has_both = mask[self.template_index], mask[self.superpositions.first] & mask[self.superpositions.second]
        pairs, matches = self.superpositions[has_both], self.equivalences[has_both.repeat(self.superpositions.lengths)]
        new_template, new_row = (selection.cumsum(dtype=np.int32) - 1 for selection in (mask, rows))
        return type(self)(
            tuple(compress(self.names, mask)),
            np.append(0, self.lengths[mask].cumsum()),
            self.profile[rows],
            self.observed[rows],
            self.predicted[rows],
            tuple(compress(self.classes, mask)),
            self.scheme,
            replace(pairs, first=new_template[pairs.first], second=new_template[pairs.second]),
            replace(matches, first=new_row[matches.first], second=new_row[matches.second]),
            residue_ids=None if self.residue_ids is None else self.residue_ids[rows],
            class_names=self.class_names,
        )

    def compute_groups(self, rank: str) -> NDArray[np.intp]:
        """Return each template's fold, superfamily or family index. Unclassified templates are singletons."""
        classified = {name: label for name, label in zip(self.names, self.classes, strict=True) if label}
        groups = np.arange(len(self), 2 * len(self))
        if classified and rank in (known := Classification.from_classes(classified, self.scheme).groups):
            groups[np.array(self.classes) != ""] = known[rank]
        return groups
