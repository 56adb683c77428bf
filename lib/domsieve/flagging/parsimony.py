"""Weighted parsimony of gains and losses, vectorised over batches of families so that memory is bounded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domsieve.core.assignments import Occurrences
from domsieve.core.tree import Tree
from domsieve.defaults import MAX_COST, MIN_COST
from domsieve.errors import InputError
from domsieve.phylogeny.clades import compute_normalised_heights
from domsieve.util.parallel import map_in_threads, track_progress
from domsieve.util.typing import BoolArray, Float64Array, IndexArray, Int32Array

_BATCH_CELLS = 1_500_000  # about 100 MB of working arrays


@dataclass(frozen=True)
class ParsimonyCosts:
    """The costs of a gain and a loss as integer multiples of a unit, so that ties are exact."""

    gain: int
    loss: int
    unit: Fraction

    @classmethod
    def from_floats(cls, gain: float, loss: float) -> Self:
        """Convert to integer costs.

        >>> ParsimonyCosts.from_floats(0.3, 0.2)
        ParsimonyCosts(gain=3, loss=2, unit=Fraction(1, 10))
        """
        if not all(MIN_COST <= cost <= MAX_COST for cost in (gain, loss)):
            raise InputError(f"`gain_cost` and `loss_cost` must be from {MIN_COST:g} to {MAX_COST:g}.")
        exact_gain, exact_loss = (Fraction(cost).limit_denominator(10**4) for cost in (gain, loss))
        ratio = exact_gain / exact_loss
        return cls(ratio.numerator, ratio.denominator, exact_loss / ratio.denominator)

    def convert_units(self, units: NDArray[np.integer]) -> Float64Array:
        return units.astype(np.float64) * self.unit.numerator / self.unit.denominator


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Ancestral states and events. Each array has a column per family."""

    margins: NDArray[np.integer]
    """For each leaf, in units: the minimum cost with it and its parent present, minus that with its parent absent."""
    states: BoolArray
    """Per node, in one most parsimonious history. A tie keeps the parent's state, or is present at the root."""
    gains: BoolArray
    losses: BoolArray


@dataclass(frozen=True, eq=False)
class FamilyBatch:
    """Consecutive families, as a dense array of `shape` (leaf_count, family_count)."""

    first_family: int
    shape: tuple[int, int]
    entries: IndexArray
    """The ascending indices of the matrix entries in this batch."""
    cells: IndexArray
    """Their flat indices into an array of `shape`."""

    def mark_cells(self, mask: BoolArray | None = None) -> BoolArray:
        """Return which cells have an entry. `mask`, with an element per matrix entry, restricts the entries."""
        table = np.zeros(self.shape, bool)
        table.put(self.cells if mask is None else self.cells[mask[self.entries]], True)
        return table


class LeafFamilyMatrix:
    """A sparse matrix of hits or occurrences, by leaf and family. Entries with leaf -1 are in no batch."""

    def __init__(self, tree: Tree, leaf: NDArray[np.integer], family: NDArray[np.integer], family_count: int) -> None:
        self.tree, self.leaf, self.family, self.family_count = tree, leaf, family, family_count
        self._width = max(_BATCH_CELLS // len(tree.leaves), 1)
        self._first_families = range(0, family_count, self._width)
        batch_count = len(self._first_families)
        batch_index = np.where(leaf < 0, batch_count, family // self._width).astype(np.min_scalar_type(batch_count))
        self._entries = np.split(
            np.argsort(batch_index, kind="stable"), np.bincount(batch_index, minlength=batch_count).cumsum()
        )

    @classmethod
    def from_occurrences(cls, occurrences: Occurrences, tree: Tree) -> Self:
        hits = occurrences.assignments
        return cls(
            tree, find_leaf_indices(hits.genomes, tree)[occurrences.genome], occurrences.family, len(hits.families)
        )

    def merge_equal_families(self, mask: BoolArray) -> tuple[Self, IndexArray]:
        """Merge families whose entries have the same leaves and values of `mask`. Also return each one's new index.

        Most families of a pangenome repeat a few patterns, so a dense pass over the result is far shorter. Entries keep
        their indices, and must lie in distinct cells. Patterns are compared by a 64-bit hash.
        """
        keys = np.random.default_rng(0).integers(2**64, size=2 * len(self.tree.leaves) + 2, dtype=np.uint64)
        hashes = np.zeros(self.family_count, np.uint64)
        np.add.at(hashes, self.family, keys[2 * self.leaf + mask])
        pattern, distinct_hashes = pd.factorize(hashes)
        return type(self)(self.tree, self.leaf, pattern[self.family], len(distinct_hashes)), pattern

    def get_batch(self, first_family: int) -> FamilyBatch:
        entries = self._entries[first_family // self._width]
        width = min(self._width, self.family_count - first_family)
        cells = self.leaf[entries] * np.intp(width) + (self.family[entries] - first_family)
        return FamilyBatch(first_family, (len(self.tree.leaves), width), entries, cells)

    def map_batches[Result](self, function: Callable[[FamilyBatch], Result], description: str) -> list[Result]:
        """Apply `function` to each batch, on threads."""
        results = map_in_threads(lambda first: function(self.get_batch(first)), self._first_families)
        return list(track_progress(results, description, len(self._first_families)))


def reconstruct_states(
    tree: Tree, present: BoolArray, costs: ParsimonyCosts, unknown: BoolArray | None = None
) -> Reconstruction:
    """Reconstruct ancestral states in two traversals. `present` has shape (leaf_count, family_count).

    With two states, only the difference between a node's two Sankoff costs matters: present minus absent.
    A branch propagates that difference, clipped to the cost of a change on the branch. The sums thus fit a small
    dtype, and a leaf's margin is the difference at its parent without the leaf's own contribution.
    A leaf that is `unknown`, of the same shape as `present`, is missing data and takes its parent's state.
    """
    gain, loss = costs.gain, costs.loss
    dtype = np.min_scalar_type(-(int(tree.child_counts.max()) + 3) * max(gain, loss))
    below = np.zeros((len(tree), present.shape[1]), dtype)
    below[tree.leaves] = loss - present * dtype.type(gain + loss)  # the clipping limits
    if unknown is not None:
        below[tree.leaves] *= ~unknown
    passed_up = np.empty_like(below)
    for nodes, parents, _ in reversed(tree.branch_batches):
        passed_up[nodes] = passed = np.maximum(np.minimum(below[nodes], loss), -gain)
        below[parents] += passed

    overall = np.empty_like(below)
    overall[0] = below[0] + gain
    states = np.empty(below.shape, bool)
    states[0] = overall[0] <= 0
    for nodes, parents, are_leaves in tree.branch_batches:
        if not are_leaves:
            subtree_cost = below[nodes]
            overall[nodes] = subtree_cost + np.maximum(np.minimum(overall[parents] - passed_up[nodes], gain), -loss)
            states[nodes] = (subtree_cost < -gain) | (states[parents] & (subtree_cost <= loss))
    states[tree.leaves] = present if unknown is None else present | (unknown & states[tree.parents[tree.leaves]])

    margins = overall[tree.parents[tree.leaves]] - passed_up[tree.leaves] - gain
    inherited = states[tree.parents]
    inherited[0] = False
    return Reconstruction(margins, states, gains=states & ~inherited, losses=inherited & ~states)


def find_leaf_indices(genomes: Sequence[str], tree: Tree) -> Int32Array:
    """Return the index of each genome among the leaves, or -1."""
    return pd.Index(tree.leaf_names).get_indexer(pd.Index(genomes)).astype(np.int32)


def find_events(
    matrix: LeafFamilyMatrix, is_present: BoolArray, is_unknown: BoolArray, costs: ParsimonyCosts
) -> pd.DataFrame:
    """Return `node family is_gain` for the events of one most parsimonious history of the entries in `is_present`.

    `node` is the index of the node under the branch. Presence at the root is a gain there. Entries in `is_unknown`
    are missing data.
    """
    is_used = is_present | is_unknown
    entries = LeafFamilyMatrix(matrix.tree, matrix.leaf[is_used], matrix.family[is_used], matrix.family_count)
    is_known = is_present[is_used]
    is_missing = ~is_known
    patterns, family_patterns = entries.merge_equal_families(is_known)

    def find_in_batch(batch: FamilyBatch) -> pd.DataFrame:
        history = reconstruct_states(matrix.tree, batch.mark_cells(is_known), costs, batch.mark_cells(is_missing))
        cells = np.flatnonzero(history.gains | history.losses)
        node, column = np.divmod(cells, batch.shape[1])
        return pd.DataFrame(
            {"node": node, "pattern": batch.first_family + column, "is_gain": history.gains.take(cells)}
        )

    events = pd.concat(patterns.map_batches(find_in_batch, "Reconstructing histories"))
    families = pd.DataFrame({"family": np.arange(matrix.family_count), "pattern": family_patterns})
    return events.merge(families)[["node", "family", "is_gain"]]


def compute_histories(
    matrix: LeafFamilyMatrix, is_trusted: BoolArray, is_in_base: BoolArray, is_unknown: BoolArray, costs: ParsimonyCosts
) -> pd.DataFrame:
    """Return `genomes gains losses age` per family, from the trusted occurrences in the base pattern."""
    events = find_events(matrix, is_trusted & is_in_base, is_unknown, costs)
    gains, losses = events[events["is_gain"]], events[~events["is_gain"]]
    age = np.full(matrix.family_count, np.nan)
    np.fmax.at(age, gains["family"].to_numpy(), compute_normalised_heights(matrix.tree)[gains["node"]])
    families = {
        "genomes": matrix.family[is_trusted & (matrix.leaf >= 0)],
        "gains": gains["family"].to_numpy(),
        "losses": losses["family"].to_numpy(),
    }
    counts = {name: np.bincount(indices, minlength=matrix.family_count) for name, indices in families.items()}
    return pd.DataFrame(counts).assign(age=age)
