"""Exact neighbour joining."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from domsieve.core.tree import Tree
from domsieve.errors import InputError
from domsieve.util.parallel import track_progress

_RELATIVE_TOLERANCE = 1e-10  # as a fraction of the maximum distance; smaller differences are ties
_RESCAN_CELLS = 100_000  # rows are rescanned in batches that stay in the cache


def neighbour_joining(distances: ArrayLike, names: Sequence[str]) -> Tree:
    """Build the unrooted neighbour-joining tree of a distance matrix.

    Every join equals that of the textbook algorithm. Ties go to the pair with the first names, where a cluster has the
    name of its first leaf. Time is nearly quadratic on tree-like distances, and cubic at worst.

    Reference: Saitou N, Nei M (1987) Mol Biol Evol 4:406-425.

    Args:
        distances: A symmetric matrix of shape (n, n), with a zero diagonal.
        names: The n distinct leaf names.

    Returns:
        The tree. Negative branch lengths are not corrected.

    Raises:
        InputError: `names` are too few or not distinct, or `distances` is not a valid matrix of that size.

    >>> tree = neighbour_joining([[0, 3, 4], [3, 0, 5], [4, 5, 0]], ["a", "b", "c"])
    >>> tree.lengths[tree.leaves].tolist()
    [1.0, 2.0, 3.0]
    """
    matrix = np.asarray(distances, np.float64)
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError("Neighbour joining needs at least two names, all different.")
    if matrix.shape != (len(names), len(names)):
        raise InputError(f"{len(names)} names need a square matrix of that size, not one of {matrix.shape}.")
    if not np.isfinite(matrix).all() or matrix.diagonal().any() or not np.allclose(matrix, matrix.T):
        raise InputError("Distances must be finite and symmetric, with zeros on the diagonal.")
    order = sorted(range(len(names)), key=names.__getitem__)
    return join_neighbours_inplace(matrix[np.ix_(order, order)], sorted(names))


def join_neighbours_inplace(distances: NDArray[np.float64], sorted_names: Sequence[str]) -> Tree:
    """Run `neighbour_joining` without validation, overwriting `distances`, whose rows follow `sorted_names`."""
    count = len(sorted_names)
    root = max(2 * count - 3, count)
    parents, lengths = np.full(root + 1, root), np.zeros(root + 1)
    clusters = _ActiveClusters(distances)
    for node in track_progress(range(count, root), "Joining", root - count):
        pair = clusters.find_best_pair()
        children = clusters.node[list(pair)]
        parents[children] = node
        lengths[children] = clusters.join(*pair, node)

    last = slice(clusters.count)
    remaining = np.nan_to_num(distances[last, last], posinf=0.0)
    sums = remaining.sum(axis=1)
    lengths[clusters.node[last]] = sums - sums.sum() / 4
    lengths[np.abs(lengths) <= clusters.tolerance] = 0.0
    parents[root] = -1
    return Tree.from_parents(parents, lengths, [*sorted_names, *[""] * (root + 1 - count)], rooted=False)


class _ActiveClusters:
    """The clusters that are not yet joined, in the first `count` rows of every array.

    The best pair minimises d[i, j] - u[i] - u[j], where u is a row's sum divided by (count - 2). `bound[i]` is a lower
    bound on d[i, j] - u[j] in row i, so only rows whose bound is below the current best are rescanned.
    """

    def __init__(self, distances: NDArray[np.float64]) -> None:
        self.count = len(distances)
        self.tolerance = _RELATIVE_TOLERANCE * float(distances.max())
        self.sums = distances.sum(axis=1)
        self.u = self.sums / max(self.count - 2, 1)
        self.bound = np.full(self.count, -np.inf)
        self.node = np.arange(self.count)
        self.name_rank = np.arange(self.count)
        self.distances = distances
        np.fill_diagonal(distances, np.inf)

    def find_best_pair(self) -> tuple[int, int]:
        """Return the rows of the pair with the minimum criterion."""
        lower_bounds = self.bound[: self.count] - self.u
        best = self._scan_row(int(lower_bounds.argmin())).min()
        candidates = np.flatnonzero(lower_bounds < best - self.tolerance / 2)
        batch_size = max(_RESCAN_CELLS // self.count, 1)
        if len(candidates) > batch_size:
            candidates = candidates[lower_bounds[candidates].argsort()]
        while len(candidates):
            rows, candidates = candidates[:batch_size], candidates[batch_size:]
            scanned = self.distances[rows, : self.count]
            scanned -= self.u
            self.bound[rows] = row_minima = scanned.min(axis=1)
            lower_bounds[rows] = row_minima = row_minima - self.u[rows]
            best = min(best, row_minima.min())
            candidates = candidates[lower_bounds[candidates] < best - self.tolerance / 2]

        tied = np.flatnonzero(lower_bounds <= best + self.tolerance)
        for row in tied[self.name_rank[tied].argsort()].tolist():
            partners = np.flatnonzero(self._scan_row(row) <= best + self.tolerance)
            if len(partners):
                return row, int(partners[self.name_rank[partners].argmin()])
        raise AssertionError("the row that gave the best value is always among the tied ones")

    def _scan_row(self, row: int) -> NDArray[np.float64]:
        """Return the criterion of each pair in `row`, and make its bound exact."""
        values: NDArray[np.float64] = self.distances[row, : self.count] - self.u
        self.bound[row] = values.min()
        values -= self.u[row]
        return values

    def join(self, first: int, second: int, node: int) -> tuple[float, float]:
        """Replace two clusters by `node`, and return the lengths of their branches."""
        d, count, old_u = self.distances, self.count, self.u
        pair_distance = d[first, second]
        first_length = (pair_distance + old_u[first] - old_u[second]) / 2
        kept_row, freed_row = sorted((first, second))

        to_node = d[first, :count] + d[second, :count]
        to_node -= pair_distance
        to_node /= 2
        to_node[first] = to_node[second] = 0.0
        self.sums[:count] -= to_node + pair_distance
        self.sums[kept_row] = to_node.sum()
        self.node[kept_row], self.name_rank[kept_row] = node, min(self.name_rank[first], self.name_rank[second])
        to_node[kept_row] = old_u[kept_row] = np.inf

        self.count = count = count - 1
        for values in (self.sums, self.bound, self.node, self.name_rank, old_u, to_node):
            values[freed_row] = values[count]
        d[freed_row, :count] = d[:count, freed_row] = d[count, :count]
        d[freed_row, freed_row] = np.inf
        d[kept_row, :count] = d[:count, kept_row] = to_node = to_node[:count]

        self.u = self.sums[:count] / (count - 2)
        bound = self.bound[:count]
        bound -= (self.u - old_u[:count]).max()
        np.minimum(bound, to_node - self.u[kept_row], out=bound)
        bound[kept_row] = (to_node - self.u).min()
        return first_length, pair_distance - first_length
