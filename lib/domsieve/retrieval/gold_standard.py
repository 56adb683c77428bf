"""Classify pairs of proteins as true, false or undecided according to a gold standard."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from domsieve.core.classification import Classification
from domsieve.defaults import Level, Weighting
from domsieve.errors import InputError
from domsieve.util.arrays import is_in_sorted
from domsieve.util.graph import find_connected_components
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

# For each level: true pairs share the first rank, and not the second.
_LEVELS: dict[Level, tuple[str, str | None]] = {
    "homolog": ("superfamily", None),
    "family": ("family", None),
    "superfamily": ("superfamily", "family"),
    "fold": ("fold", "superfamily"),
}
# SCOP folds that are probably homologous: Rossmann-like folds, and beta-propellers of 4 to 8 blades.
_RELATED_FOLDS = (
    ("c.2", "c.3", "c.4", "c.5", "c.27", "c.28", "c.30", "c.31"),
    ("b.66", "b.67", "b.68", "b.69", "b.70"),
)
MIN_RESAMPLING_GROUPS = 10


class Relation(IntEnum):
    """The closest group that two proteins share."""

    UNRELATED = 0
    FOLD = 1
    SUPERFAMILY = 2
    FAMILY = 3
    UNDECIDED = -1


@dataclass(frozen=True, eq=False)
class GoldStandard:
    """A classification, with masks of the proteins that were queries and that were in the database."""

    truth: Classification
    is_query: BoolArray
    is_searched: BoolArray
    """The proteins in the searched database."""
    exceptions: bool = False
    """Whether pairs within one of the sets of related folds count as undecided."""

    def __post_init__(self) -> None:
        if self.exceptions and self.truth.scheme != "scop":
            raise InputError("`exceptions` applies to folds of SCOP, but the gold standard is not SCOP. Omit it.")

    def classify_pairs(self, query: NDArray[np.integer], target: NDArray[np.integer]) -> NDArray[np.int8]:
        """Return the `Relation` of each pair of protein indices."""
        if self.truth.pairs is not None:
            keys = query.astype(np.int64) * len(self.truth) + target
            return is_in_sorted(keys, self.truth.pairs) * np.int8(Relation.FAMILY)
        relations = np.zeros(len(query), np.int8)
        related_indices = np.flatnonzero(self._merged_folds.take(query) == self._merged_folds.take(target))
        query, target = query[related_indices], target[related_indices]
        shared_rank_count = sum(
            (groups[query] == groups[target]).astype(np.int8) for groups in self.truth.groups.values()
        )
        relations[related_indices] = np.where(shared_rank_count, shared_rank_count, Relation.UNDECIDED)
        return relations

    @cached_property
    def _merged_folds(self) -> IndexArray:
        """Each protein's fold, with `exceptions` merged. Proteins that differ in it are unrelated."""
        merged_folds = self.truth.groups["fold"].copy()
        for number, folds in enumerate(_RELATED_FOLDS if self.exceptions else (), start=1):
            prefixes = tuple(f"{fold}." for fold in folds)
            merged_folds[[label.startswith(prefixes) for label in self.truth.classes]] = -number
        return merged_folds

    @staticmethod
    def is_true(relations: NDArray[np.int8], level: Level) -> BoolArray:
        shared_rank, excluded_rank = _LEVELS[level]
        min_relation = Relation[shared_rank.upper()]
        return np.asarray(relations == min_relation if excluded_rank else relations >= min_relation)

    def count_partners(self, level: Level) -> IndexArray:
        """Return each protein's number of true pairs, or 0 if it was not a query."""
        shared_rank, excluded_rank = _LEVELS[level]
        groups, pairs = self.truth.groups, self.truth.pairs
        if pairs is not None:
            query, target = np.divmod(pairs, len(self.truth))
            counts = np.bincount(query[self.is_searched[target]], minlength=len(self.truth)) * (excluded_rank is None)
        elif {shared_rank, excluded_rank or shared_rank} <= groups.keys():
            excluded_counts = self._count_group_members(groups[excluded_rank]) if excluded_rank else self.is_searched
            counts = self._count_group_members(groups[shared_rank]) - excluded_counts
        else:
            raise InputError(f"The gold standard names no families, which the level {level!r} needs. Choose another.")
        if not counts[self.is_query].any():
            raise InputError(
                f"No query has a true partner at the level {level!r}. Choose another level; "
                "flat labels and lists of pairs have only 'homolog'."
            )
        return counts * self.is_query

    def compute_pair_weights(self, level: Level, weighting: Weighting) -> Float64Array:
        """Return the weight of a true pair by query, such that all pairs, queries or superfamilies weigh the same."""
        partners = self.count_partners(level)
        if weighting == "pairs":
            return np.ones(len(partners))
        totals = partners if weighting == "queries" else np.bincount(self.superfamilies, partners)[self.superfamilies]
        return 1 / np.maximum(totals, 1)

    @cached_property
    def superfamilies(self) -> IndexArray:
        """Each protein's superfamily index; for a list of pairs, its connected component."""
        if self.truth.pairs is None:
            return self.truth.groups["superfamily"]
        first, second = np.array(np.divmod(self.truth.pairs, len(self.truth)), np.int32)
        return np.unique(find_connected_components(len(self.truth), first, second), return_inverse=True)[1]

    def get_resampling_units(self, level: Level) -> IndexArray | None:
        """Return each protein's bootstrap group, which no true pair crosses, or None if there are too few groups."""
        groups = self.truth.groups["fold"] if level == "fold" else self.superfamilies
        return groups if len(np.unique(groups[self.count_partners(level) > 0])) >= MIN_RESAMPLING_GROUPS else None

    def _count_group_members(self, groups: IndexArray) -> IndexArray:
        return np.bincount(groups[self.is_searched], minlength=groups.max() + 1)[groups]
