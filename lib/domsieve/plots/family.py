"""One family on the genome tree: Figure 1 of Abeln et al. (2007)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from domsieve.flagging.flags import Flags
from domsieve.flagging.parsimony import Reconstruction
from domsieve.plots import style
from domsieve.plots.labels import Label, Labels
from domsieve.plots.tree import Dendrogram
from domsieve.util.typing import Float64Array

_MAX_EXPANDED_LEAVES = 100
_TREE_INCHES = 4.0
_TOP_INCHES = 1.5
# Column headings, and their offsets in inches from the end of the genome names.
_COLUMNS = {"E-value": 0.0, "copies": 0.8, "cluster\ndistance": 1.45, "verdict": 2.25}
_TABLE_INCHES = 4.0


@style.apply_style()
def plot_family(flags: Flags, family: str) -> Figure:
    """Plot a family's gains and losses on the tree, with its E-value and copy number in each genome.

    In a tree of over 100 genomes, a clade without events is collapsed into one row.

    Args:
        flags: From `flag_isolated`.
        family: An accession or a name.

    Returns:
        The figure, whose height grows with the number of rows.

    Raises:
        InputError: `flags` has no such family.
    """
    rows, history = flags.reconstruct_history(family)
    layout = _compute_layout(flags, rows, history)
    tree, states = layout.tree, history.states[:, 0]
    labels = [
        f"{tree.leaf_counts[tip]:,} genomes {'with' if states[tip] else 'without'} it"
        if tree.child_counts[tip]
        else style.shorten_label(tree.names[tip])
        for tip in layout.tips
    ]
    table_left = _TREE_INCHES + style.estimate_label_width(labels, layout.font_size) + 0.1
    inches = table_left + _TABLE_INCHES
    figure = style.create_figure(
        inches + 2 * style.MARGIN, _TOP_INCHES + layout.height + style.MARGIN, *_format_titles(flags, family)
    )
    axes = style.add_axes(figure, style.MARGIN, _TOP_INCHES, inches, layout.height)
    layout.configure_axes(axes, inches)
    _draw_history(axes, layout, history)
    _add_legend(figure, has_base=flags.parameters.base_evalue is not None)

    for heading, left in _COLUMNS.items():
        axes.text(table_left + left, -0.6, heading, weight="bold", va="bottom")
    cells_by_genome = dict(zip(rows.index, _format_cells(rows, flags.parameters.weak_evalue), strict=True))
    lefts = [_TREE_INCHES + 0.1, *(table_left + left for left in _COLUMNS.values())]
    texts, next_free_row = [], 0
    for row, (tip, label) in enumerate(zip(layout.tips, labels, strict=True)):
        cells, colour = cells_by_genome.get(tree.names[tip] if tree.child_counts[tip] == 0 else None, ([], style.MUTED))
        # If rows are too dense for labels, label only the flagged ones that fit.
        if layout.label_step > 1 and (colour != style.RED or row < next_free_row):
            continue
        next_free_row = row + layout.label_step // 2
        texts += [Label(left, row, text, colour) for left, text in zip(lefts, [label, *cells], strict=False)]
    axes.add_artist(Labels(texts, layout.font_size))
    if layout.label_step == 1:
        stripes = np.arange(0, len(layout.tips), 2)
        _draw_polygons(
            axes, [_TREE_INCHES, inches, inches, _TREE_INCHES], stripes, [-0.5, -0.5, 0.5, 0.5], style.STRIPE
        )
    return figure


def _compute_layout(flags: Flags, rows: pd.DataFrame, history: Reconstruction) -> Dendrogram:
    tree = flags.tree.normalised
    x = 0.15 + tree.depths * (_TREE_INCHES - 0.15)
    if len(tree.leaves) <= _MAX_EXPANDED_LEAVES:
        return Dendrogram.from_tree(tree, x)
    has_event = (history.gains | history.losses)[:, 0]
    has_event[tree.leaves] |= pd.Index(tree.leaf_names).isin(rows.index) != history.states[tree.leaves, 0]
    is_expanded = tree.compute_subtree_sums(has_event.astype(np.intp)) > has_event
    is_expanded[0] = True
    return Dendrogram.from_tree(tree, x, is_expanded)


def _format_titles(flags: Flags, family: str) -> tuple[str, str]:
    row = flags.families.set_index("family").loc[[flags.find_family(family)]].reset_index().iloc[0]
    title = row["family"] if pd.isna(row["name"]) else f"{row['family']}  {row['name']}"
    return style.shorten_label(title), (
        f"Trusted in {row['genomes']:,} of {len(flags.tree.tree.leaves):,} genomes; "
        f"isolated in {row['leaf_gains']:,} and flagged in {row['flagged']:,}. One most parsimonious history is drawn "
        f"(gains: {row['gains']:,}, losses: {row['losses']:,})."
    )


def _format_cells(rows: pd.DataFrame, weak_evalue: float) -> list[tuple[list[str], str]]:
    """Return the cell texts and the colour of each occurrence."""
    cells = []
    columns = rows[["evalue", "copies", "cluster_distance", "margin", "flagged", "trusted"]]
    for evalue, copies, distance, margin, flagged, trusted in columns.itertuples(index=False):
        verdict, colour = "", style.INK
        if not trusted:
            verdict, colour = ("flagged", style.RED) if flagged else ("not trusted", style.ORANGE)
        elif flagged:
            verdict, colour = "isolated, but curated", style.BLUE
        elif margin > 0:
            suffix = ", several copies" if evalue > weak_evalue else ", but strong" if evalue >= 0 else ""
            verdict, colour = f"isolated{suffix}", style.BLUE
        numbers = [f"{evalue:.2g}", f"{copies}", f"{distance:.2f}"]
        cells.append(([*("" if text == "nan" else text for text in numbers), verdict], colour))
    return cells


def _draw_history(axes: Axes, layout: Dendrogram, history: Reconstruction) -> None:
    tree, states = layout.tree, history.states[:, 0]
    midpoints = (layout.x + np.append(0, layout.x[tree.parents[1:]])) / 2
    inherited = np.append(False, states[tree.parents[1:]])
    for present, colour, width in ((False, style.FAINT, 0.9), (True, style.INK, 1.5)):
        # A branch has its parent's state up to its middle, where any change is marked.
        layout.draw_branches(axes, colour, width, inherited == present, ends=midpoints)
        layout.draw_branch_ends(axes, colour, width, states == present, midpoints)
        collapsed = layout.tips[(tree.child_counts[layout.tips] > 0) & (states[layout.tips] == present)]
        corners = np.column_stack([layout.x[collapsed], np.full((len(collapsed), 2), _TREE_INCHES)])
        _draw_polygons(axes, corners, layout.y[collapsed], [0, -0.4, 0.4], colour)
    for events, marker, colour in ((history.gains, ">", style.GREEN), (history.losses, "<", style.ORANGE)):
        nodes = events[:, 0]
        size = layout.font_size if layout.label_step == 1 else 3
        axes.plot(midpoints[nodes], layout.y[nodes], marker, color=colour, markersize=size, clip_on=False)


def _draw_polygons(
    axes: Axes,
    x: list[float] | Float64Array,
    rows: NDArray[np.number],
    y_offsets: list[float],
    colour: str,
) -> None:
    """Draw the same polygon in each of `rows`."""
    corners = np.stack(np.broadcast_arrays(x, np.add.outer(rows, y_offsets)), axis=-1)
    if len(corners):
        axes.add_artist(PathPatch(Path.make_compound_path_from_polys(corners), color=colour, linewidth=0, zorder=0))


def _add_legend(figure: Figure, has_base: bool) -> None:
    handles = [
        Line2D([], [], color=style.INK, linewidth=1.5, label="strong hit" if has_base else "trusted hit"),
        Line2D([], [], color=style.FAINT, label="none"),
        Line2D([], [], color=style.GREEN, marker=">", linestyle="", label="gain"),
        Line2D([], [], color=style.ORANGE, marker="<", linestyle="", label="loss"),
    ]
    width, height = figure.get_size_inches()
    corner = (style.MARGIN / width, 1 - 0.9 / height)
    figure.legend(handles=handles, loc="upper left", bbox_to_anchor=corner, ncols=4, borderaxespad=0, borderpad=0)
