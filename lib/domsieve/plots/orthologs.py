"""Figures of gene trees, of the orthologues shared between species, and of the pangenome."""

import math
from collections.abc import Collection
from itertools import permutations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from domsieve.orthology.gene_tree import GeneTree
from domsieve.orthology.orthogroups import CATEGORIES, Orthogroups
from domsieve.orthology.result import Orthologs
from domsieve.plots.labels import Label, Labels
from domsieve.plots.style import (
    BLUE,
    FAINT,
    INK,
    MARGIN,
    MUTED,
    ORANGE,
    RED,
    add_axes,
    apply_style,
    create_figure,
    estimate_label_width,
    shorten_label,
)
from domsieve.plots.tree import Dendrogram

_TREE_INCHES = 5.5
_TOP_INCHES = 1.5
_MIN_BRANCH_FRACTION = 0.015  # as a fraction of the tree's depth
_MAX_STRETCH = 0.2
_MAX_LABELLED_SPECIES = 80
_MAX_ANNOTATED_SPECIES = 12
_METHOD_LABELS = {"tree": "gene trees", "rbh": "reciprocal best hits"}


@apply_style()
def plot_gene_tree(gene_tree: GeneTree, marked: Collection[str] = ()) -> Figure:
    """Draw a gene tree with its duplications, its speciations and the species and product of each leaf.

    Args:
        gene_tree: From `Orthologs.trees` or `Orthologs.find_tree`.
        marked: Identifiers of the proteins to highlight.

    Returns:
        The figure.
    """
    tree = gene_tree.tree
    # Branches without length would hide the order of the events.
    levels = tree.compute_path_sums(np.ones(len(tree))).max()
    min_length = (float(tree.depths.max()) or 1.0) * min(_MIN_BRANCH_FRACTION, _MAX_STRETCH / levels)
    layout = Dendrogram.from_tree(tree, tree.compute_path_sums(np.maximum(tree.spans, min_length)) - min_length)
    labelled_leaves = layout.tips[:: layout.label_step]
    proteins = gene_tree.proteins[:: layout.label_step]
    names, species = (
        [shorten_label(protein.name) for protein in proteins],
        [shorten_label(protein.species) for protein in proteins],
    )
    name_inches = estimate_label_width(names, layout.font_size)
    products = [shorten_label(protein.product) for protein in proteins]
    species_inches = max(estimate_label_width(species, layout.font_size), 1.0)
    inches = _TREE_INCHES + name_inches + species_inches + estimate_label_width(products, layout.font_size)

    subtitle = "Two proteins are paralogues if their lines meet at a duplication, and otherwise orthologues."
    if layout.label_step > 1:
        subtitle += f" One in {layout.label_step} is named."
    title = f"{shorten_label(gene_tree.name)}: {len(tree.leaves):,} proteins"
    figure = create_figure(inches + 2 * MARGIN, _TOP_INCHES + layout.height + MARGIN, title, subtitle)
    axes = add_axes(figure, MARGIN, _TOP_INCHES, inches, layout.height)
    max_depth = float(layout.x.max())
    units_per_inch = max_depth / _TREE_INCHES
    layout.configure_axes(axes, inches * units_per_inch)
    layout.draw_branches(axes, INK)
    starts = (layout.x if layout.label_step == 1 else np.full(len(tree), max_depth)) + 0.08 * units_per_inch
    labels = [Label(starts[leaf], layout.y[leaf], name) for leaf, name in zip(labelled_leaves, names, strict=True)]
    for offset, texts in ((name_inches, species), (name_inches + species_inches, products)):
        x = max_depth + (offset + 0.1) * units_per_inch
        labels += [
            Label(x, layout.y[leaf], text, MUTED) for leaf, text in zip(labelled_leaves, texts, strict=True) if text
        ]
    for leaf, protein in zip(tree.leaves, gene_tree.proteins, strict=True):
        if protein.name in marked:
            axes.axhline(layout.y[leaf], color=ORANGE, alpha=0.3, linewidth=1.4 * layout.font_size, zorder=0)
    axes.add_artist(Labels(labels, layout.font_size))

    is_duplication, has_overlap = gene_tree.is_duplication, np.array(gene_tree.overlaps) > 0
    size = 0.65 * layout.font_size * layout.line_scale
    for mask, label, marker, colour, fill_colour in (
        (~is_duplication & ~gene_tree.is_split & (tree.child_counts > 0), "speciation", "o", BLUE, BLUE),
        (gene_tree.is_split, "split gene", "D", MUTED, "white"),
        (is_duplication & has_overlap, "duplication", "s", RED, RED),
        (is_duplication & ~has_overlap, "duplication or transfer, by the species tree alone", "s", RED, "white"),
    ):
        if mask.any():
            style = {
                "color": colour,
                "markerfacecolor": fill_colour,
                "markersize": size * (0.7 if marker == "o" else 1),
            }
            axes.plot(layout.x[mask], layout.y[mask], marker, label=label, clip_on=False, **style)  # type: ignore[arg-type]
    width, height = figure.get_size_inches()
    figure.legend(loc="upper left", bbox_to_anchor=(0.15 / width, 1 - 0.65 / height), ncols=4, handletextpad=0.1)
    if tree.has_lengths and tree.depths.any():
        layout.draw_scale(axes, max_depth)
    return figure


@apply_style()
def plot_shared_orthologs(orthologs: Orthologs) -> Figure:
    """Draw a heat map of how many proteins of each species have an orthologue in each other species.

    Args:
        orthologs: The result of any orthology method.

    Returns:
        The figure.
    """
    order = list(orthologs.shared.index if orthologs.species_tree is None else orthologs.species_tree.leaf_names)
    counts = np.ma.masked_array(orthologs.shared.loc[order, order].to_numpy(), np.eye(len(order), dtype=bool))
    step = math.ceil(len(order) / _MAX_LABELLED_SPECIES)
    names = [shorten_label(name) for name in order[::step]]
    side_inches, label_inches = max(0.16 * len(names), min(0.6 * len(names), 5.0), 2.4), estimate_label_width(names, 8)
    subtitle = (
        f"Proteins of the row's species with an orthologue in the column's, by {_METHOD_LABELS[orthologs.method]}."
    )
    figure = create_figure(
        max(side_inches + label_inches + 1.4, 6.8),
        side_inches + label_inches + 1.2,
        "Orthologues between species",
        subtitle,
    )
    axes = add_axes(figure, MARGIN + label_inches, 0.9, side_inches, side_inches)
    max_count = max(counts.max(), 1)
    image = axes.imshow(counts, cmap="Blues", vmin=0, vmax=max_count, interpolation="nearest")
    axes.set_xticks(range(0, len(order), step), names, rotation=90, size=8, color=INK)
    axes.set_yticks(range(0, len(order), step), names, size=8, color=INK)
    if len(order) <= _MAX_ANNOTATED_SPECIES:
        cells = [(column, row, counts[row, column]) for row, column in permutations(range(len(order)), 2)]
        labels = [Label(x, y, f"{count:,}", "white" if count > 0.6 * max_count else INK) for x, y, count in cells]
        axes.add_artist(Labels(labels, 8, align="centre"))
    else:
        figure.colorbar(image, add_axes(figure, MARGIN + label_inches + side_inches + 0.2, 0.9, 0.15, 2.0))
    return figure


@apply_style()
def plot_pangenome(orthogroups: Orthogroups) -> Figure:
    """Draw each genome's core, shell and unique genes, and the number of genomes per orthogroup.

    Args:
        orthogroups: From `find_orthogroups` or `Orthologs.orthogroups`.

    Returns:
        The figure.
    """
    genomes, groups = orthogroups.genomes, orthogroups.groups
    colours = dict(zip(CATEGORIES, (BLUE, ORANGE, FAINT), strict=True))
    step = math.ceil(len(genomes) / _MAX_LABELLED_SPECIES)
    names = [shorten_label(name) for name in genomes["genome"][::step]]
    height, label_inches = max(0.18 * len(names), 2.4), estimate_label_width(names, 8)
    subtitle = "Core orthogroups are in every genome, unique ones in one, and shell ones in between."
    figure = create_figure(label_inches + 8.8, height + 1.9, f"{len(groups):,} orthogroups", subtitle)

    axes = add_axes(figure, MARGIN + label_inches, 1.2, 4.2, height)
    left = np.zeros(len(genomes))
    for category, colour in colours.items():
        label = f"{category}: {(groups['category'] == category).sum():,} orthogroups"
        axes.barh(range(len(genomes)), genomes[category], 0.8, left, color=colour, label=label)
        left += genomes[category].to_numpy()
    axes.set_yticks(range(0, len(genomes), step), names, size=8, color=INK)
    axes.set(xlabel="genes", ylim=(len(genomes) - 0.5, -0.5))
    figure_width, figure_height = figure.get_size_inches()
    figure.legend(loc="upper left", bbox_to_anchor=(0.15 / figure_width, 1 - 0.65 / figure_height), ncols=3)

    axes = add_axes(figure, MARGIN + label_inches + 5.1, 1.2, 3.0, min(height, 3.0))
    for category, colour in colours.items():
        counts = groups.loc[groups["category"] == category, "genomes"].value_counts()
        axes.bar(counts.index, counts, color=colour)
    axes.set(xlabel="genomes that have the orthogroup", ylabel="orthogroups")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
