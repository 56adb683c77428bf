"""Rearrangement of gene trees by nearest-neighbour interchange (NNI) and subtree prune and regraft (SPR).

A move is accepted if the duplications and losses that it saves outweigh the distances' support for the current
topology.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from domsieve.core.tree import Tree
from domsieve.orthology.distances import Distances
from domsieve.orthology.reconciliation import Reconciler, SpeciesMapping
from domsieve.orthology.rooting import compute_clock_penalty
from domsieve.phylogeny.clades import list_children

type Subtree = tuple[int, int]
"""A node and its neighbour, denoting the leaves reachable from the node without passing the neighbour."""

EVENT_COST = 0.8  # log-likelihood units per duplication or loss
_MIN_GAIN = 0.1

_DISTANCE_OFFSET = 0.02  # substitutions per site
_SAMPLED_LEAF_COUNT = 16  # per subtree of a quartet
_HOMOPLASY = 0.2  # variance from convergent substitutions, per squared distance

_MIN_SAVED_EVENTS = 2
_SPR_RADIUS = 8  # branches
_MAX_SPR_CANDIDATES = 4

_MAX_ROUNDS = 50


class MutableGeneTree:
    """A rooted binary gene tree that is modified in place. `names` labels the rows of `distances`."""

    def __init__(
        self, tree: Tree, species: Mapping[str, str], guide: Reconciler, distances: Distances, names: Sequence[str]
    ) -> None:
        self.parents: list[int] = tree.parents.tolist()
        self.lengths: list[float] = tree.spans.tolist()
        self.children = list_children(tree)
        self.mappings = [event[0] for event in guide.reconcile(tree, (species[name] for name in tree.leaf_names))]
        self._guide, self._distances = guide, distances
        row_by_name = {name: row for row, name in enumerate(names)}
        # For each node, the distance to its nearest descendant leaf, and that leaf's row.
        self._nearest_leaves = [(0.0, row_by_name.get(name, -1)) for name in tree.names]
        for node in np.flatnonzero(tree.child_counts)[::-1].tolist():
            self._update_nearest_leaf(node)

    def get_sibling(self, node: int) -> int:
        return sum(self.children[self.parents[node]]) - node

    def join(self, left: SpeciesMapping, right: SpeciesMapping) -> tuple[SpeciesMapping, int]:
        """Return the mapping of a node above two clades, and its number of duplications and losses."""
        mapping, duplications, losses = self._guide.join(left, right)
        return mapping, duplications + losses

    def get_distance(self, one: int, other: int) -> float:
        """Return the distance between the nearest leaves of two nodes, plus an offset that keeps it positive."""
        return (
            self._distances.matrix.item(self._nearest_leaves[one][1], self._nearest_leaves[other][1]) + _DISTANCE_OFFSET
        )

    def compute_quartet_support(self, *subtrees: Subtree) -> float:
        """Approximate the log-likelihood ratio of the topology AB|CD to AC|BD, for four subtrees A, B, C and D."""
        samples = [self._sample_leaves(*subtree) for subtree in subtrees]
        rows = np.array([row for subtree in samples for row in subtree])
        weights = np.repeat(np.eye(4), list(map(len, samples)), axis=1) * self._distances.residues[rows]
        column_count = weights.max(axis=1).min()
        weights /= weights.sum(axis=1, keepdims=True)
        mean_distances = (weights @ self._distances.matrix[rows[:, None], rows] @ weights.T).tolist()
        paired_distance, crossed_distance = (
            (mean_distances[0][1] + mean_distances[2][3]) / 2,
            (mean_distances[0][2] + mean_distances[1][3]) / 2,
        )
        # Divergence within a subtree averages out over its sampled leaves, so it adds no noise to a deep branch.
        noise_distance = paired_distance - sum(mean_distances[subtree][subtree] for subtree in range(4)) / 4
        branch_length = crossed_distance - paired_distance
        return float(
            column_count
            * branch_length
            * abs(branch_length)
            / (2 * (abs(branch_length) + _HOMOPLASY * noise_distance**2 + 1 / column_count))
        )

    def swap(self, outgoing: int, incoming: int) -> None:
        """Exchange a clade with its parent's sibling, or with its cousin across the root. Leaf depths are kept."""
        lower, upper = self.parents[outgoing], self.parents[incoming]
        dissolved = [lower] if upper == self.parents[lower] else [lower, upper]
        for node in dissolved:
            for child in self.children[node]:
                self.lengths[child] += self.lengths[node]
            self.lengths[node] = 0.0
        self.children[lower] = [self.get_sibling(outgoing), incoming]
        self.children[upper] = [self.get_sibling(incoming), outgoing]
        self.parents[outgoing], self.parents[incoming] = upper, lower
        for node in dissolved:
            self._update_node(node)

    def move(self, node: int, target: int) -> None:
        """Prune a clade and regraft it on the branch above `target`, as near to its former depth as possible."""
        attachment, sibling = self.parents[node], self.get_sibling(node)
        depth, old_parent = self._get_depth(node), self.parents[attachment]
        self.children[old_parent] = [self.get_sibling(attachment), sibling]
        self.parents[sibling] = old_parent
        self.lengths[sibling] += self.lengths[attachment]

        above = self.parents[target]
        self.children[above], self.children[attachment] = [self.get_sibling(target), attachment], [node, target]
        self.parents[attachment], self.parents[target] = above, attachment
        remaining_depth = max(depth - self._get_depth(above), 0.0)
        self.lengths[attachment] = min(self.lengths[target], remaining_depth) / 2
        self.lengths[target] -= self.lengths[attachment]
        self.lengths[node] = remaining_depth - self.lengths[attachment]
        for ancestor in (*self._list_ancestors(old_parent), *self._list_ancestors(attachment)):
            self._update_node(ancestor)

    def _list_ancestors(self, node: int) -> list[int]:
        lineage = [node]
        while lineage[-1]:
            lineage.append(self.parents[lineage[-1]])
        return lineage

    def _get_depth(self, node: int) -> float:
        return math.fsum(self.lengths[ancestor] for ancestor in self._list_ancestors(node))

    def _update_node(self, node: int) -> None:
        self.mappings[node] = self._guide.join(*(self.mappings[child] for child in self.children[node]))[0]
        self._update_nearest_leaf(node)

    def _update_nearest_leaf(self, node: int) -> None:
        self._nearest_leaves[node] = min(
            (self.lengths[child] + self._nearest_leaves[child][0], self._nearest_leaves[child][1])
            for child in self.children[node]
        )

    def _sample_leaves(self, start: int, origin: int) -> list[int]:
        """Return the distance-matrix rows of the subtree's leaves that are nearest to `start`."""
        rows: list[int] = []
        heap = [(0.0, start, origin)]
        while heap and len(rows) < _SAMPLED_LEAF_COUNT:
            depth, node, origin = heapq.heappop(heap)
            if not self.children[node]:
                rows.append(self._nearest_leaves[node][1])
            for child in self.children[node]:
                if child != origin:
                    heapq.heappush(heap, (depth + self.lengths[child], child, node))
            if node and self.parents[node] != origin:
                heapq.heappush(heap, (depth + self.lengths[node], self.parents[node], node))
        return rows


class SprMove(NamedTuple):
    """A candidate position for a pruned clade."""

    event_change: int
    """The change in the tree's number of duplications and losses."""
    steps: int
    target: int
    """The node above which the clade is regrafted."""
    subtrees: list[Subtree]
    """In the unrooted tree: the current sister, the subtrees along the path, and the new sister."""


def rearrange_tree(
    tree: Tree, species: Mapping[str, str], guide: Reconciler, distances: Distances, names: Sequence[str]
) -> Tree:
    """Apply NNI moves to a rooted binary tree, and SPR moves whenever no NNI move has a gain.

    `names` labels the rows of `distances`. If no move is accepted, `tree` itself is returned.
    """
    mutable_tree, rejected_moves = MutableGeneTree(tree, species, guide, distances, names), set[tuple[int, int, int]]()
    inner_nodes, nodes = np.flatnonzero(tree.child_counts)[:0:-1].tolist(), range(len(tree) - 1, 0, -1)
    round_count = 0
    while round_count < _MAX_ROUNDS and (
        sum(_apply_best_nni(mutable_tree, node, rejected_moves) for node in inner_nodes)
        or sum(_apply_best_spr(mutable_tree, node) for node in nodes)
    ):
        round_count += 1
    return Tree.from_parents(mutable_tree.parents, mutable_tree.lengths, tree.names) if round_count else tree


def iter_spr_moves(mutable_tree: MutableGeneTree, node: int) -> Iterator[SprMove]:
    """Yield the SPR moves of `node` that save events, ascending to the root and descending into each sibling."""
    mappings, join, clade_mapping = mutable_tree.mappings, mutable_tree.join, mutable_tree.mappings[node]
    lower, sibling = mutable_tree.parents[node], mutable_tree.get_sibling(node)
    rest, subtrees = mappings[sibling], [(sibling, lower)]
    event_change = -join(clade_mapping, rest)[1]
    yield from _iter_spr_moves_below(mutable_tree, node, sibling, event_change, _get_subtree_above(mutable_tree, lower))
    while lower and len(subtrees) <= _SPR_RADIUS:
        upper, aunt = mutable_tree.parents[lower], mutable_tree.get_sibling(lower)
        event_change -= join(mappings[lower], mappings[aunt])[1]
        with_aunt = join(rest, join(clade_mapping, mappings[aunt])[0])[1]
        yield from _iter_spr_moves_below(
            mutable_tree, node, aunt, event_change + with_aunt, subtrees + _get_subtree_above(mutable_tree, upper)
        )
        rest, events = join(rest, mappings[aunt])
        lower, event_change, subtrees = upper, event_change + events, [*subtrees, (aunt, upper)]
        if lower and (total := event_change + join(rest, clade_mapping)[1]) <= -_MIN_SAVED_EVENTS:
            yield SprMove(total, len(subtrees), lower, subtrees + _get_subtree_above(mutable_tree, lower))
        if rest == mappings[lower] and event_change > -_MIN_SAVED_EVENTS:  # pruning changes no further ancestor
            return


def _apply_best_spr(mutable_tree: MutableGeneTree, node: int) -> bool:
    """Apply the clade's best SPR move if it has a net gain. Return whether the tree changed."""
    if mutable_tree.parents[node] == 0:
        return False
    best_gain, target, clade = _MIN_GAIN, None, (node, mutable_tree.parents[node])
    for move in sorted(iter_spr_moves(mutable_tree, node))[:_MAX_SPR_CANDIDATES]:
        gain, (old_sister, *passed, new_sister) = -EVENT_COST * move.event_change, move.subtrees
        if gain > best_gain and len(passed) > 1:
            gain -= sum(
                mutable_tree.compute_quartet_support(clade, old_sister, new_sister, subtree)
                for subtree in (passed[0], passed[-1])
            )
            if gain > best_gain:
                best_gain, target = gain, move.target
    if target is not None:
        mutable_tree.move(node, target)
    return target is not None


def _iter_spr_moves_below(
    mutable_tree: MutableGeneTree, node: int, top: int, event_change: int, subtrees: list[Subtree]
) -> Iterator[SprMove]:
    """Yield the moves into the clade `top`. `event_change` is the change at all nodes outside it."""
    mappings, join, clade_mapping = mutable_tree.mappings, mutable_tree.join, mutable_tree.mappings[node]
    stack = [(top, event_change, subtrees)]
    while stack:
        target, event_change, subtrees = stack.pop()
        if event_change > -_MIN_SAVED_EVENTS or len(subtrees) > _SPR_RADIUS:
            continue
        if (total := event_change + join(clade_mapping, mappings[target])[1]) <= -_MIN_SAVED_EVENTS:
            yield SprMove(total, len(subtrees), target, [*subtrees, (target, mutable_tree.parents[target])])
        if below := mutable_tree.children[target]:
            event_change -= join(mappings[below[0]], mappings[below[1]])[1]
            for one, other in (below, below[::-1]):
                events = join(join(clade_mapping, mappings[one])[0], mappings[other])[1]
                stack.append((one, event_change + events, [*subtrees, (other, target)]))


def _get_subtree_above(mutable_tree: MutableGeneTree, node: int) -> list[Subtree]:
    return [(mutable_tree.parents[node], node)] if node else []


def _apply_best_nni(mutable_tree: MutableGeneTree, node: int, rejected_moves: set[tuple[int, int, int]]) -> bool:
    """Apply the best NNI across the branch above `node` if it has a net gain. Return whether the tree changed."""
    parent, aunt = mutable_tree.parents[node], mutable_tree.get_sibling(node)
    # The root lies on a branch, and the clades beyond it are the aunt's children.
    if parent == 0 and not mutable_tree.children[aunt]:
        return False
    incoming, cousin = mutable_tree.children[aunt] if parent == 0 else (aunt, None)
    first, second = mutable_tree.children[node]
    current = _count_local_events(mutable_tree, first, second, incoming, cousin)
    best_gain, best_outgoing = _MIN_GAIN, None
    for retained, outgoing in ((first, second), (second, first)):
        saving = (
            current
            - _count_local_events(mutable_tree, retained, incoming, outgoing, cousin)
            + _compute_clock_gain(mutable_tree, retained, outgoing, incoming, cousin)
        )
        gain = EVENT_COST * saving
        if gain > best_gain and (retained, outgoing, incoming) not in rejected_moves:
            rest = (mutable_tree.parents[parent], parent) if cousin is None else (cousin, aunt)
            gain -= mutable_tree.compute_quartet_support(
                (retained, node), (outgoing, node), (incoming, mutable_tree.parents[incoming]), rest
            )
            if gain > best_gain:
                best_gain, best_outgoing = gain, outgoing
            elif gain <= _MIN_GAIN:
                rejected_moves.add((retained, outgoing, incoming))
    if best_outgoing is not None:
        mutable_tree.swap(best_outgoing, incoming)
    return best_outgoing is not None


def _count_local_events(mutable_tree: MutableGeneTree, first: int, second: int, third: int, fourth: int | None) -> int:
    """Count the events of ((first, second), third), or of ((first, second), (third, fourth))."""
    mappings = mutable_tree.mappings
    left, events = mutable_tree.join(mappings[first], mappings[second])
    right, right_events = (
        (mappings[third], 0) if fourth is None else mutable_tree.join(mappings[third], mappings[fourth])
    )
    return events + right_events + mutable_tree.join(left, right)[1]


def _compute_clock_gain(
    mutable_tree: MutableGeneTree, retained: int, outgoing: int, incoming: int, cousin: int | None
) -> float:
    """Score an NNI under a relaxed molecular clock, in events: a sibling is rarely much more distant than an aunt.

    This keeps nearly identical proteins together where the unrooted tree is uninformative.
    """
    current, proposed = mutable_tree.get_distance(retained, outgoing), mutable_tree.get_distance(retained, incoming)
    if cousin is not None:
        current, proposed = (
            min(current, mutable_tree.get_distance(incoming, cousin)),
            min(proposed, mutable_tree.get_distance(outgoing, cousin)),
        )
    log_ratio = math.log(current / proposed)
    return math.copysign(compute_clock_penalty(log_ratio), log_ratio)
