"""The dendrogram layout that all tree figures use, and the figure of the genome tree."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from domsieve.core.tree import Tree
from domsieve.genome_tree.building import GenomeTree
from domsieve.plots.labels import Label, Labels
from domsieve.plots.style import (
    BLUE,
    INK,
    MARGIN,
    MUTED,
    add_axes,
    apply_style,
    create_figure,
    estimate_label_width,
    shorten_label,
)
from domsieve.util.typing import BoolArray, Float64Array, IndexArray

_MAX_LABELLED_ROWS = 1500  # 165 inches; PDF viewers stop at 200
_OVERVIEW_INCHES = 14.0
_OVERVIEW_LABELS = 50
_TREE_INCHES = 6.5
_TOP_INCHES = 1.35


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """The coordinates of a tree's nodes: the root is on the left, and each tip has a row."""

    tree: Tree
    x: Float64Array
    y: Float64Array
    """The row; NaN for a node inside a collapsed clade."""
    tips: IndexArray
    """The node of each row: a leaf, or a collapsed clade."""

    @classmethod
    def from_tree(cls, tree: Tree, x: Float64Array, is_expanded: BoolArray | None = None) -> Self:
        """Lay out the children of the `is_expanded` nodes, whose ancestors must be expanded too."""
        is_open = (tree.child_counts > 0) & (True if is_expanded is None else is_expanded)
        is_visible = np.append(True, is_open[tree.parents[1:]])
        tips = np.flatnonzero(is_visible & ~is_open)
        first, last = np.full((2, len(tree)), np.nan)
        first[tips] = last[tips] = np.arange(len(tips))
        for node, parent in reversed(tree.branches):
            if is_visible[node]:
                first[parent] = (first[node] + last[node]) / 2
                if math.isnan(last[parent]):
                    last[parent] = first[parent]
        return cls(tree, x, (first + last) / 2, tips)

    @property
    def label_step(self) -> int:
        """1 when every row can have a label; otherwise how many rows share one."""
        return 1 if len(self.tips) <= _MAX_LABELLED_ROWS else math.ceil(len(self.tips) / _OVERVIEW_LABELS)

    @property
    def font_size(self) -> float:
        return 10 if len(self.tips) <= 25 else 8 if len(self.tips) <= 300 or self.label_step > 1 else 7

    @property
    def line_scale(self) -> float:
        return 1.0 if self.label_step == 1 else 0.33

    @property
    def height(self) -> float:
        """In inches."""
        if self.label_step > 1:
            return _OVERVIEW_INCHES
        return len(self.tips) * {10: 0.28, 8: 0.16, 7: 0.11}[int(self.font_size)]

    def configure_axes(self, axes: Axes, right: float) -> None:
        """Hide the axes' decorations, and span x from the root to `right`, with the first row on top."""
        axes.set(xlim=(0, right), ylim=(len(self.tips) - 0.5, -0.5), xticks=[], yticks=[])
        axes.set_axis_off()

    def draw_branches(
        self,
        axes: Axes,
        colour: str,
        width: float = 1.0,
        mask: BoolArray | None = None,
        ends: Float64Array | None = None,
    ) -> None:
        """Draw the branches to the nodes in `mask`, up to the x-coordinates `ends`."""
        nodes = np.flatnonzero(~np.isnan(self.y) & (True if mask is None else mask) & (self.tree.parents >= 0))
        parents, ends = self.tree.parents[nodes], self.x if ends is None else ends
        x, y = [self.x[parents], self.x[parents], ends[nodes]], [self.y[parents], self.y[nodes], self.y[nodes]]
        self._draw_polylines(axes, x, y, colour, width)

    def draw_branch_ends(self, axes: Axes, colour: str, width: float, mask: BoolArray, starts: Float64Array) -> None:
        """Draw the remainder of those branches, from the x-coordinates `starts`."""
        self._draw_polylines(axes, [starts[mask], self.x[mask]], [self.y[mask]] * 2, colour, width)

    def _draw_polylines(
        self, axes: Axes, x: list[Float64Array], y: list[Float64Array], colour: str, width: float
    ) -> None:
        """Draw all polylines as one NaN-separated line, which is much faster than an artist for each."""
        points = (
            np.column_stack([*coordinates, np.full(len(coordinates[0]), np.nan)]).ravel() for coordinates in (x, y)
        )
        width *= self.line_scale
        # By default, matplotlib snaps only short paths to pixels.
        axes.plot(*points, color=colour, linewidth=width, solid_joinstyle="miter", clip_on=False, snap=True)

    def draw_scale(self, axes: Axes, max_depth: float) -> None:
        """Draw a scale bar above the first row."""
        length = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, max_depth)[1]
        row = -0.5 - 0.2 * len(self.tips) / self.height
        axes.plot([0, length], [row, row], color=MUTED, linewidth=1, marker="|", clip_on=False)
        axes.text(length, row, f"  {length:g}", color=MUTED, va="center_baseline")


@apply_style()
def plot_tree(genome_tree: GenomeTree) -> Figure:
    """Plot the tree with its branch lengths.

    Args:
        genome_tree: From `build_tree` or `adopt_tree`.

    Returns:
        The figure, whose height grows to label up to 1,500 genomes.
    """
    tree = genome_tree.tree
    if len(tree.leaves) < 2:
        return create_figure(8, 1, "Genome tree", "One genome has no tree.")
    layout = Dendrogram.from_tree(tree, tree.depths)
    labelled_leaves = layout.tips[:: layout.label_step]
    labels = [shorten_label(tree.names[leaf]) for leaf in labelled_leaves]
    inches = _TREE_INCHES + max(estimate_label_width(labels, layout.font_size), 1.0)

    sentences = [f"Root: {shorten_label(str(genome_tree.notes['root']))}."]
    if distance := genome_tree.notes.get("distance"):
        sentences.insert(0, f"Neighbour joining of shared families ({distance} distance).")
    if layout.label_step > 1:
        sentences.append(f"One genome in {layout.label_step} is named.")
    elif genome_tree.has_support:
        sentences.append("\nBlue numbers: % of bootstrap samples with that branch.")
    title = f"Tree of {len(tree.leaves):,} genomes"
    figure = create_figure(inches + 2 * MARGIN, _TOP_INCHES + layout.height + MARGIN, title, " ".join(sentences))

    axes = add_axes(figure, MARGIN, _TOP_INCHES, inches, layout.height)
    max_depth = float(tree.depths.max()) or 1.0
    inch = max_depth / _TREE_INCHES
    layout.configure_axes(axes, inches * inch)
    layout.draw_branches(axes, INK)
    starts = (layout.x if layout.label_step == 1 else np.full(len(tree), max_depth)) + 0.05 * inch
    names = [Label(starts[leaf], layout.y[leaf], label) for leaf, label in zip(labelled_leaves, labels, strict=True)]
    axes.add_artist(Labels(names, layout.font_size))
    if genome_tree.has_support and layout.label_step == 1:
        internal_nodes = np.flatnonzero(tree.child_counts)
        support = [
            Label(layout.x[node] + 0.02 * inch, layout.y[node], tree.names[node], BLUE) for node in internal_nodes
        ]
        axes.add_artist(Labels(support, layout.font_size - 2))
    if tree.has_lengths:
        layout.draw_scale(axes, max_depth)
    return figure
