"""A sparse, weighted, undirected graph, and its connected components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from domsieve.util.typing import Int32Array


@dataclass(frozen=True, eq=False)
class SimilarityGraph:
    """An edge list that has each pair once, with `a` < `b`. A pair that is not listed has strength 0."""

    size: int
    a: Int32Array
    b: Int32Array
    strength: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.a)

    def select_rows(self, mask: NDArray[np.bool_]) -> Self:
        """Return the graph of the edges in `mask`."""
        if mask.all():
            return self
        indices = np.flatnonzero(mask)
        return type(self)(self.size, self.a.take(indices), self.b.take(indices), self.strength.take(indices))

    def find_strongest_links(self) -> NDArray[np.bool_]:
        """Mark each node's strongest edge, in shape (2, edges): row 0 is for node `a`, and row 1 for node `b`.

        Ties are broken by a hash of the pair. Breaking them by node order would link a whole tied family to one node.
        """
        max_strength = np.full(self.size, -np.inf)
        np.maximum.at(max_strength, self.a, self.strength)
        np.maximum.at(max_strength, self.b, self.strength)
        is_strongest = np.stack([max_strength.take(ends) == self.strength for ends in (self.a, self.b)])
        side, link = np.nonzero(is_strongest)
        node = np.where(side, self.b[link], self.a[link])
        tie_break_hash = _hash_keys(self.a[link].astype(np.int64) * self.size + self.b[link])
        max_hash = np.zeros(self.size, np.uint64)
        np.maximum.at(max_hash, node, tie_break_hash)
        is_strongest[side, link] = tie_break_hash == max_hash[node]
        return is_strongest


def find_connected_components(size: int, a: Int32Array, b: Int32Array) -> Int32Array:
    """Label each node with the smallest node of its component, by hooking and pointer jumping.

    Importing SciPy's implementation takes longer than this does on most graphs.

    >>> find_connected_components(5, np.array([3, 0]), np.array([4, 3]))
    array([0, 1, 2, 0, 0], dtype=int32)
    """
    labels = np.arange(size, dtype=np.int32)
    while len(a):
        np.minimum.at(labels, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(parents := labels.take(labels), labels):
            labels = parents
        a, b = labels.take(a), labels.take(b)
        crossing_edges = np.flatnonzero(a != b)
        a, b = a.take(crossing_edges), b.take(crossing_edges)
    return labels


def _hash_keys(keys: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Apply SplitMix64's finaliser, a bijective integer hash."""
    mixed = keys.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))
