"""Rooting of gene trees by minimum duplications, with a relaxed molecular clock to break ties.

Clock penalties are in units of events (duplications and losses).
"""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from domsieve.core.tree import Tree
from domsieve.orthology.reconciliation import Event, Reconciler, SpeciesMapping
from domsieve.phylogeny.clades import list_children
from domsieve.phylogeny.rooting import reroot_tree
from domsieve.util.typing import Float64Array

_TOLERATED_LOG_RATIO = 0.7  # distances may differ by a factor of 2 without penalty
_CLOCK_PENALTY_WEIGHT = 12.0
_VARIANCE_WEIGHT = 16.0
_RELATIVE_PATH_OFFSET = 0.05  # as a fraction of the mean root-to-leaf distance

_UNIFORM_LENGTH_WEIGHT = 0.001  # absent or equal branch lengths only break ties
_COST_DECIMALS = 9  # smaller differences are ties, which the first branch wins


class Root(NamedTuple):
    """A root position: on the branch above `node`, or at `node` itself if it is a polytomy."""

    node: int
    is_polytomy: bool = False


class RootPoints(NamedTuple):
    """For the branch above each node, the root position that minimises the variance of root-to-leaf distances."""

    heights: Float64Array
    """The distance from the node towards its parent."""
    means: Float64Array
    variances: Float64Array
    shortest: Float64Array


def root_by_min_duplications(tree: Tree, species: Mapping[str, str], reconciler: Reconciler, guide: Reconciler) -> Tree:
    """Root `tree` on the branch or polytomy that implies the fewest duplications under `reconciler`.

    Ties are broken by the number of events under `guide` plus the clock penalty.
    """
    points = find_min_variance_points(tree)
    clock_costs = _compute_root_costs(points) * (1.0 if np.ptp(tree.spans[1:]) else _UNIFORM_LENGTH_WEIGHT)
    counts = count_events_by_root(tree, species, reconciler)
    guide_counts = counts if guide is reconciler else count_events_by_root(tree, species, guide)

    def get_sort_key(root: Root) -> tuple[int, float]:
        clock_cost = clock_costs[root.node]
        if root.is_polytomy:
            clock_cost = clock_costs[tree.parents == root.node].min(initial=clock_cost)
        return counts[root][0], round(sum(guide_counts[root]) + float(clock_cost), _COST_DECIMALS)

    best = min(counts, key=get_sort_key)
    return reroot_tree(tree, best.node, None if best.is_polytomy else points.heights[best.node])


def count_events(tree: Tree, species: Mapping[str, str], reconciler: Reconciler) -> tuple[int, int]:
    """Count the duplications and the losses under the current root."""
    return reduce(_add_event, reconciler.reconcile(tree, (species[name] for name in tree.leaf_names)), (0, 0))


def count_events_by_root(tree: Tree, species: Mapping[str, str], reconciler: Reconciler) -> dict[Root, tuple[int, int]]:
    """Count the duplications and the losses that each root position implies.

    This takes linear time, because moving the root across a node changes only that node's event.
    """
    events = reconciler.reconcile(tree, (species[name] for name in tree.leaf_names))
    without_root = {0: reduce(_add_event, events, (0, 0))}
    totals, above = dict[Root, tuple[int, int]](), dict[int, SpeciesMapping]()
    for parent, children in enumerate(list_children(tree)):
        neighbours = [events[child][0] for child in children] + ([above[parent]] if parent else [])
        other_counts = without_root[parent][0] - events[parent][1], without_root[parent][1] - events[parent][2]
        reversed_events: dict[SpeciesMapping, Event] = {}
        for index, child in enumerate(children):
            if (mapping := neighbours[index]) not in reversed_events:
                reversed_events[mapping] = reconciler.join_all(neighbours[:index] + neighbours[index + 1 :])
            above[child], without_root[child] = (
                reversed_events[mapping][0],
                _add_event(other_counts, reversed_events[mapping]),
            )
            totals[Root(child)] = _add_event(without_root[child], reconciler.join(mapping, above[child]))
        if len(neighbours) > 3:
            totals[Root(parent, is_polytomy=True)] = _add_event(other_counts, reconciler.join_all(neighbours))
    return totals


def compute_clock_penalty(log_ratio: float) -> float:
    """Penalise the log ratio of two distances that a strict clock would make equal."""
    return _CLOCK_PENALTY_WEIGHT * max(abs(log_ratio) - _TOLERATED_LOG_RATIO, 0.0) ** 2


def find_min_variance_points(tree: Tree) -> RootPoints:
    """Find the minimum-variance root position on every branch, in linear time."""
    lengths, clade_sizes, leaf_count = tree.spans, tree.leaf_counts, len(tree.leaves)
    depths = np.where(tree.child_counts == 0, tree.depths, 0.0)
    clade_distance_sums = tree.compute_subtree_sums(depths) - clade_sizes * tree.depths
    distance_sums = depths.sum() + tree.compute_path_sums(lengths * (leaf_count - 2 * clade_sizes))
    # Going x up from a node adds x to the paths inside its clade and takes x from the others.
    distance_imbalance, leaf_imbalance = 2 * clade_distance_sums - distance_sums, 2 * clade_sizes - leaf_count
    squares = (depths**2).sum() - tree.compute_path_sums(2 * lengths * distance_imbalance + leaf_count * lengths**2)
    heights = np.clip(
        (distance_sums * leaf_imbalance - distance_imbalance * leaf_count)
        / np.maximum(leaf_count**2 - leaf_imbalance**2, 1),
        0,
        lengths,
    )
    means = (distance_sums + heights * leaf_imbalance) / leaf_count
    nearest = _compute_nearest_leaf_distances(tree)
    shortest = np.minimum(nearest + heights, nearest[tree.parents] + lengths - heights)
    return RootPoints(
        heights, means, (squares + 2 * heights * distance_imbalance) / leaf_count + heights**2 - means**2, shortest
    )


def _compute_root_costs(points: RootPoints) -> Float64Array:
    """Penalise variable root-to-leaf distances, and a leaf that is much closer to the root than the mean."""
    scale = float(points.means.min()) or 1.0
    log_ratios = np.log(
        (points.means / scale + _RELATIVE_PATH_OFFSET) / (points.shortest / scale + _RELATIVE_PATH_OFFSET)
    )
    return np.add(_VARIANCE_WEIGHT * points.variances / scale**2, list(map(compute_clock_penalty, log_ratios.tolist())))


def _compute_nearest_leaf_distances(tree: Tree) -> Float64Array:
    nearest, lengths = np.where(tree.child_counts == 0, 0.0, np.inf).tolist(), tree.spans.tolist()
    for node, parent in reversed(tree.branches):
        nearest[parent] = min(nearest[parent], nearest[node] + lengths[node])
    for node, parent in tree.branches:
        nearest[node] = min(nearest[node], nearest[parent] + lengths[node])
    return np.array(nearest)


def _add_event(counts: tuple[int, int], event: Event) -> tuple[int, int]:
    return counts[0] + event[1], counts[1] + event[2]
