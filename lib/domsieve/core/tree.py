"""The tree type."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MIN_BATCH_SIZE = 4  # below this, scalar indexing is faster than fancy indexing


class BranchBatch(NamedTuple):
    """Branches of one depth with distinct parents, so that one vectorised step can update them all."""

    nodes: NDArray[np.intp] | int
    parents: NDArray[np.intp] | int
    are_leaves: bool


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree as arrays over its nodes, in preorder: node 0 is the root, and a parent precedes its children.

    Construct one with `from_parents`, which sorts children canonically, so that no result depends on the input order.
    """

    parents: NDArray[np.intp]
    """Each node's parent; -1 at the root."""
    lengths: NDArray[np.float64]
    """The length of the branch above each node; NaN if it is unknown."""
    names: tuple[str, ...]
    """Leaf names and inner labels."""
    rooted: bool = True

    @classmethod
    def from_parents(cls, parents: ArrayLike, lengths: ArrayLike, names: Sequence[str], *, rooted: bool = True) -> Self:
        """Build a tree from nodes in any order. Children are sorted by clade size, then by first leaf name.

        >>> Tree.from_parents([2, 2, -1], [1.0, 2.0, 0.0], ["b", "a", ""]).leaf_names
        ('a', 'b')
        """
        parent_indices = np.asarray(parents, np.intp)
        order = np.array(_compute_canonical_preorder(parent_indices.tolist(), names))
        new_indices = np.append(np.argsort(order), -1)
        ordered_lengths = np.asarray(lengths, np.float64)[order]
        ordered_lengths[0] = np.nan
        return cls(new_indices[parent_indices[order]], ordered_lengths, tuple(names[i] for i in order), rooted)

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return f"<Tree of {len(self.leaves):,} leaves>"

    @cached_property
    def child_counts(self) -> NDArray[np.intp]:
        return np.bincount(self.parents[1:], minlength=len(self))

    @cached_property
    def leaves(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.child_counts == 0)

    @cached_property
    def leaf_names(self) -> tuple[str, ...]:
        return tuple(self.names[leaf] for leaf in self.leaves)

    @cached_property
    def leaf_counts(self) -> NDArray[np.intp]:
        """The number of leaves under each node."""
        return self.compute_subtree_sums((self.child_counts == 0).astype(np.intp))

    @cached_property
    def branches(self) -> list[tuple[int, int]]:
        """Pairs of node and parent, in preorder."""
        return list(enumerate(self.parents.tolist()))[1:]

    @cached_property
    def branch_batches(self) -> list[BranchBatch]:
        """The branches in vectorisable batches, by increasing depth and with siblings in order."""
        depth, sibling_ranks = [0] * len(self), [0] * len(self)
        groups = defaultdict(list)
        for (node, parent), is_leaf in zip(self.branches, (self.child_counts[1:] == 0).tolist(), strict=True):
            depth[node] = depth[parent] + 1
            sibling_ranks[parent] += 1
            groups[depth[node], sibling_ranks[parent], is_leaf].append(node)
        batches = []
        for (*_, are_leaves), nodes in sorted(groups.items()):
            if len(nodes) >= _MIN_BATCH_SIZE:
                batches.append(BranchBatch(np.array(nodes), self.parents[nodes], are_leaves))
            else:
                batches += [BranchBatch(node, int(self.parents[node]), are_leaves) for node in nodes]
        return batches

    @property
    def has_lengths(self) -> bool:
        return not np.isnan(self.lengths).all()

    @cached_property
    def spans(self) -> NDArray[np.float64]:
        """Effective branch lengths: all 1 in a tree without lengths, otherwise 0 where missing or negative."""
        spans = np.fmax(self.lengths, 0.0) if self.has_lengths else np.ones(len(self))
        spans[0] = 0.0
        return spans

    @cached_property
    def depths(self) -> NDArray[np.float64]:
        """Each node's distance from the root."""
        return self.compute_path_sums(self.spans)

    def compute_subtree_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum `values`, which has a row for each node, over each node and its descendants."""
        sums = values.copy()
        if sums.ndim > 1:
            for nodes, parents, _ in reversed(self.branch_batches):
                sums[parents] += sums[nodes]
        else:
            for node, parent in reversed(self.branches):
                sums[parent] += sums[node]
        return sums

    def count_marked_leaves(self, marks: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Count the marked leaves under each node. `marks` has a row for each leaf."""
        counts = np.zeros((len(self), *marks.shape[1:]), np.int32)
        counts[self.leaves] = marks
        return self.compute_subtree_sums(counts)

    def compute_path_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum `values`, which has a row for each node, over each node and its ancestors."""
        sums = values.copy()
        for node, parent in self.branches:
            sums[node] += sums[parent]
        return sums

    def prune(self, leaf_names: Collection[str]) -> Self:
        """Keep only `leaf_names`. Nodes with one child are removed, and their branch lengths are summed."""
        requested = set(leaf_names)
        is_requested = np.zeros(len(self), bool)
        is_requested[self.leaves] = [name in requested for name in self.leaf_names]
        has_requested_leaf = self.compute_subtree_sums(is_requested)
        is_fork = np.bincount(self.parents[1:][has_requested_leaf[1:]], minlength=len(self)) > 1
        is_kept = is_requested | is_fork

        parents = self.parents.copy()
        lengths = self.spans.copy() if self.has_lengths else self.lengths.copy()
        for node, parent in self.branches:
            if not is_kept[parent]:
                parents[node] = parents[parent]
                lengths[node] += lengths[parent]
        kept = np.flatnonzero(is_kept)
        new_indices = np.append(np.cumsum(is_kept) - 1, -1)
        names = [self.names[node] for node in kept]
        return self.from_parents(new_indices[parents[kept]], lengths[kept], names, rooted=self.rooted)


def _compute_canonical_preorder(parents: list[int], names: Sequence[str]) -> list[int]:
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents):
        if parent >= 0:
            children[parent].append(node)
    root = parents.index(-1)
    top_down = [root]
    for node in top_down:
        top_down.extend(children[node])

    size, first_name = [1] * len(parents), list(names)
    for node in reversed(top_down):
        if node_children := children[node]:
            node_children.sort(key=lambda child: (size[child], first_name[child]), reverse=True)
            size[node] = sum(size[child] for child in node_children)
            first_name[node] = min(first_name[child] for child in node_children)

    preorder, stack = [], [root]
    while stack:
        preorder.append(stack.pop())
        stack.extend(children[preorder[-1]])
    return preorder
