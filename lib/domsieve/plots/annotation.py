"""Figures of trusted domains: protein architectures, and gains and losses on the genome tree."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from domsieve.annotation.tables import Annotation
from domsieve.core.tree import Tree
from domsieve.plots import style
from domsieve.plots.labels import Label, Labels
from domsieve.plots.tree import Dendrogram

_ARCHITECTURE_COUNT = 20
_PROTEIN_INCHES, _PROTEIN_ROW_INCHES, _CAPTION_INCHES = 7.0, 0.5, 3.9
_DOMAIN_HEIGHT = 0.34  # of a row
_DOMAIN_FONT_SIZE = 7
_DRAWN_COLUMNS = ["start", "end", "label", "is_addition"]
_DOMAIN_STYLES: dict[bool, dict[str, Any]] = {
    False: {"facecolor": style.BLUE, "edgecolor": "white"},
    True: {"facecolor": style.ORANGE, "edgecolor": style.INK, "hatch": "////", "hatch_linewidth": 0.4},
}
_MAX_TIPS = 60
_LEVEL_INCHES, _TIP_INCHES = 0.68, 0.25
_TOP_INCHES = 1.35


@style.apply_style()
def plot_architectures(annotation: Annotation) -> Figure:
    """Draw a protein for each of the 20 most common architectures, those with added domains first.

    Args:
        annotation: From `annotate_domains` or `tabulate_domains`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    title, examples = "Domain architectures", _select_examples(annotation.architecture_table)
    if examples.empty:
        return style.create_figure(8, 1, title, "No trusted domain has a position on a protein.")
    is_shown = pc.is_in(annotation.domain_table["protein"], pa.array(examples["protein"].tolist()))
    domains = annotation.domain_table.filter(is_shown).to_pandas().astype({"genome": "str"})
    domains = domains.merge(examples[["genome", "protein"]].reset_index(names="row")).sort_values(["row", "start"])
    lengths = np.fmax(examples["length"].to_numpy(float), domains.groupby("row")["end"].max().to_numpy())

    height = _PROTEIN_ROW_INCHES * len(examples)
    subtitle = "One protein for each of the most common architectures, those with added domains first."
    figure = style.create_figure(_CAPTION_INCHES + _PROTEIN_INCHES + 0.9, _TOP_INCHES + height + 0.6, title, subtitle)
    axes = style.add_axes(figure, _CAPTION_INCHES, _TOP_INCHES, _PROTEIN_INCHES, height)
    axes.set(xlim=(0, lengths.max()), ylim=(len(examples) - 0.5, -0.7), yticks=[], xlabel="residue")
    axes.spines["left"].set_visible(False)
    axes.hlines(examples.index, 0, lengths, style.FAINT, linewidth=2, zorder=0)
    units_per_inch = lengths.max() / _PROTEIN_INCHES
    _draw_domains(axes, domains, units_per_inch)
    _draw_captions(axes, examples, -0.15 * units_per_inch)
    base_label = "passes the gathering threshold" if annotation.flags.trust.curated_count else "strong hit"
    labels = {False: base_label, True: "added by domsieve; [clan] or ? if the family is uncertain"}
    handles = [Patch(label=label, **_DOMAIN_STYLES[is_addition]) for is_addition, label in labels.items()]
    axes.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderpad=0)
    return figure


@style.apply_style()
def plot_events(annotation: Annotation) -> Figure:
    """Draw the genome tree as a cladogram, with the number of families gained and lost on each branch.

    Args:
        annotation: From `annotate_domains` or `tabulate_domains`.

    Returns:
        The figure. In a tree of over 60 genomes, the smallest clades are collapsed.
    """
    title, tree, branches = "Families gained and lost", annotation.labelled_tree, annotation.branches
    if len(tree.leaves) < 2:
        return style.create_figure(8, 1, title, "One genome has no tree.")
    layout = _compute_cladogram(tree)
    tips, visible = layout.tips[:: layout.label_step], np.flatnonzero(~np.isnan(layout.y))
    names = [
        f"{tree.names[tip]}: {tree.leaf_counts[tip]:,} genomes"
        if tree.child_counts[tip]
        else style.shorten_label(tree.names[tip])
        for tip in tips
    ]
    right = float(layout.x[tips].max())
    width = max(right + style.estimate_label_width(names, 9), 7.5)
    height = _TIP_INCHES * len(tips) if layout.label_step == 1 else layout.height
    subtitle = (
        "Gains (+) and losses (\N{MINUS SIGN}) in one most parsimonious history. The root's gains are the ancestor's "
        "families.\nevents.tsv lists them under the grey node names. Branches are not to scale. "
        f"Root: {style.shorten_label(str(annotation.flags.tree.notes['root']))}."
    )
    figure = style.create_figure(width + 2 * style.MARGIN, _TOP_INCHES + height + style.MARGIN, title, subtitle)
    axes = style.add_axes(figure, style.MARGIN, _TOP_INCHES, width, height)
    layout.configure_axes(axes, width)
    layout.draw_branches(axes, style.MUTED, 0.8)
    axes.plot([0, layout.x[0]], [layout.y[0]] * 2, color=style.MUTED, linewidth=0.8)
    axes.add_artist(
        Labels([Label(right + 0.06, layout.y[tip], name) for tip, name in zip(tips, names, strict=True)], 9)
    )
    if layout.label_step == 1:
        labels, parent_x = [], np.append(0, layout.x[tree.parents[1:]])
        for node in visible:
            x, y, (gains, losses) = parent_x[node] + 0.04, layout.y[node], branches.loc[node, ["gains", "losses"]]
            labels += [Label(x, y - 0.27, f"+{gains}" if gains else "", style.GREEN)]
            loss_x = x + style.estimate_label_width([f"+{gains}"], 7) - 0.08 if gains else x
            labels += [Label(loss_x, y - 0.27, f"-{losses}" if losses else "", style.RED)]
            if node not in tips:
                labels.append(Label(x, y + 0.25, tree.names[node], style.MUTED))
        axes.add_artist(Labels(labels, 7))
    return figure


def _select_examples(architectures: pa.Table) -> pd.DataFrame:
    """Return the first protein of each of the most common architectures, with its number of proteins in `count`."""
    table = architectures.filter(architectures["architecture"].is_valid())
    table = table.append_column("has_addition", pc.greater(table["additions"], 0))
    table = table.append_column("row", pa.array(np.arange(len(table))))
    groups = table.group_by(["architecture", "has_addition"]).aggregate([("row", "min"), ("row", "count")])
    groups = groups.append_column("is_multidomain", pc.match_substring(groups["architecture"], "~"))
    order = [(name, "descending") for name in ("has_addition", "is_multidomain", "row_count")]
    groups = groups.sort_by([*order, ("architecture", "ascending")])[:_ARCHITECTURE_COUNT]
    examples: pd.DataFrame = table.take(groups["row_min"]).drop_columns("row").to_pandas()
    return examples.assign(count=groups["row_count"].to_numpy())


def _draw_domains(axes: Axes, domains: pd.DataFrame, units_per_inch: float) -> None:
    """Draw each domain as a box. Its label goes above it, or below if the previous label is in the way."""
    labels = []
    for y, (_, protein_domains) in enumerate(domains.groupby("row")):
        free_x = {-0.33: -np.inf, 0.33: -np.inf}
        for start, end, label, is_addition in protein_domains[_DRAWN_COLUMNS].to_numpy():
            corner = (start - 1, y - _DOMAIN_HEIGHT / 2)
            axes.add_patch(Rectangle(corner, end - start + 1, _DOMAIN_HEIGHT, lw=0.5, **_DOMAIN_STYLES[is_addition]))
            if offset := next((offset for offset, x in free_x.items() if x <= start), None):
                text = style.shorten_label(label)
                free_x[offset] = start + (style.estimate_label_width([text], _DOMAIN_FONT_SIZE) - 0.1) * units_per_inch
                labels.append(Label(start, y + offset, text))
    axes.add_artist(Labels(labels, _DOMAIN_FONT_SIZE))


def _draw_captions(axes: Axes, examples: pd.DataFrame, x: float) -> None:
    products, identifiers = [], []
    for row, (protein, product, count) in enumerate(examples[["protein", "product", "count"]].to_numpy()):
        others = f" and {count - 1:,} more" if count > 1 else ""
        products.append(Label(x, row - 0.15, style.shorten_label(protein if pd.isna(product) else product)))
        detail = others.strip() if pd.isna(product) else style.shorten_label(protein + others)
        identifiers.append(Label(x, row + 0.17, detail, style.MUTED))
    axes.add_artist(Labels(products, 8, align="right"))
    axes.add_artist(Labels(identifiers, 7, align="right"))


def _compute_cladogram(tree: Tree) -> Dendrogram:
    """Expand the largest clades until there are `_MAX_TIPS` tips, and align the tips. x is in inches."""
    order = np.argsort(-tree.leaf_counts, kind="stable")
    is_expanded = np.zeros(len(tree), bool)
    is_expanded[order] = 1 + np.maximum(tree.child_counts[order] - 1, 0).cumsum() <= _MAX_TIPS
    is_expanded[0] = True
    levels = np.zeros(len(tree))
    for node, parent in reversed(tree.branches):
        if is_expanded[parent]:
            levels[parent] = max(levels[parent], levels[node] + 1)
    return Dendrogram.from_tree(tree, _LEVEL_INCHES * (1 + levels[0] - levels), is_expanded)
