"""The figures of an audit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from domsieve.audit.auditing import Audit, format_base_column
from domsieve.audit.enrichment import HIGHER, LOWER, TYPICAL
from domsieve.audit.statistics import compute_log_evalues
from domsieve.defaults import BASE_EVALUES
from domsieve.plots import style
from domsieve.util.typing import Float64Array

_NO_EVALUES = "The input has no E-values."
_COUNT_FORMAT = "{x:,.0f}"
_RANK_TICKS = 5
_DISTANCES = {"cluster_distance": "cluster distance", "source_distance": "distance to source"}
_BIN_COUNT = 50
_MIN_COUNT_FOR_MEAN = 10
_INDICATOR_TITLES = {
    "overlapped": "Under a stronger hit of another family",
    "unconfirmed": "Not found by the second method",
    "removed": "Gone in the later release",
}
_VERDICT_COLOURS = {HIGHER: style.RED, LOWER: style.BLUE, TYPICAL: style.INK}
_MAX_CLASSES = 20
_CLASS_ROW_HEIGHT = 0.2  # inches


@style.apply_style()
def plot_threshold(audit: Audit) -> Figure:
    """Plot the E-value distributions (the paper's Figure 2), and the isolated fraction with its rise.

    Args:
        audit: From `audit_flags`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    title, table, rise = "Where isolated occurrences start to rise", audit.distributions, audit.rise
    if table.empty:
        return style.create_figure(8, 1, title, _NO_EVALUES)
    subtitle = "The baseline suggests transfer or contamination. False positives add to it at weak E-values."
    figure = style.create_figure(8.5, 7, title, subtitle)
    counts, fractions = style.add_axes(figure, 1.0, 1.2, 7.2, 2.5), style.add_axes(figure, 1.0, 4.4, 7.2, 2.0)
    exponents = np.log10(table["evalue"].to_numpy()).round()
    edges = np.append(exponents[0] - 1, exponents)

    counts.stairs(table["assignments"], edges, fill=True, color=style.FAINT, label="all hits")
    counts.stairs(table["isolated"], edges, fill=True, color=style.BLUE, label="isolated occurrences")
    counts.stairs(table["occurrences"], edges, color=style.INK, label="all occurrences")
    counts.stairs(table["single_copy"], edges, color=style.ORANGE, label="single-copy occurrences")
    counts.set(yscale="log", ylim=(0.7, max(2 * table["assignments"].max(), 12)), ylabel="count")
    counts.yaxis.set_major_formatter(_COUNT_FORMAT)
    counts.yaxis.set_minor_locator(NullLocator())

    fractions.stairs(table["isolated"] / table["occurrences"].clip(lower=1), edges, fill=True, color=style.BLUE)
    fractions.set(ylabel="share that is isolated", xlabel="E-value", ylim=(0, max(fractions.get_ylim()[1], 0.05)))
    fractions.yaxis.set(
        major_formatter=PercentFormatter(1, decimals=0), major_locator=MaxNLocator(5, steps=[1, 2, 5, 10])
    )
    if rise:
        fractions.axhline(rise.baseline, color=style.INK, linewidth=1, label=f"baseline: {rise.baseline:.2%}")
    if rise and rise.threshold_interval and rise.threshold:
        fractions.axvspan(*np.log10(rise.threshold_interval), color=style.GREEN, alpha=0.15, linewidth=0, zorder=0)
        label = f"{'rise before a cut' if rise.is_cut else 'start of the rise'}: {rise.threshold:g} (95% band)"
        fractions.axvline(np.log10(rise.threshold), color=style.GREEN, label=label)
    in_use = np.log10(max(audit.weak_evalue, table["evalue"].iloc[0]))
    fractions.axvline(in_use, color=style.RED, linestyle="--", linewidth=1, label=f"in use: {audit.weak_evalue:g}")

    def format_exponent(exponent: float, _: int) -> str:
        prefix = "\N{LESS-THAN OR EQUAL TO} " if exponent == exponents[0] else ""
        return f"{prefix}1e{exponent:.0f}" if exponent else "1"

    for axes in (counts, fractions):
        axes.set_xlim(edges[0], max(edges[-1], 0))
        axes.xaxis.set(major_locator=MaxNLocator(12, steps=[5, 10]), major_formatter=FuncFormatter(format_exponent))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderpad=0)
    return figure


@style.apply_style()
def plot_ranks(audit: Audit) -> Figure:
    """Plot the ranked distributions (the paper's Figures 3, 5 and S2).

    Args:
        audit: From `audit_flags`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    title, ranks = "Occurrences by the rank of their E-value", audit.ranks
    if ranks.empty:
        return style.create_figure(8, 1, title, _NO_EVALUES)
    subtitle = "Steps hold equally many hits, so a random set is flat. A rise on the right suggests false positives."
    figure = style.create_figure(11, 8.4, title, subtitle)
    isolated, bases, all_axes, single_copy_axes = (
        _add_rank_axes(figure, ranks, left, top) for top in (1.25, 5.05) for left in (0.95, 6.35)
    )

    _draw_rank_line(isolated, ranks["isolated"], "isolated", style.BLUE)
    _draw_rank_line(isolated, ranks["far_from_cluster"], "cluster distance above 1.2", style.MUTED, ":")
    if audit.rise and not np.isnan(audit.rise.uniform):
        level = audit.rise.uniform * ranks["isolated"].mean()
        isolated.axhline(level, color=style.INK, linewidth=1, label=f"uniform part: {audit.rise.uniform:.0%}")

    for base, colour in zip(BASE_EVALUES, (style.RED, style.ORANGE, style.GREEN, style.BLUE), strict=True):
        _draw_rank_line(bases, ranks[format_base_column(base)], f"base at or below {base:g}", colour)
    if "consensus" in ranks:
        _draw_rank_line(bases, ranks[format_base_column("consensus")], "consensus as the base", style.INK, "--")

    for axes, prefix, total in ((all_axes, "", "occurrences"), (single_copy_axes, "single_copy_", "single_copy")):
        _draw_rank_line(axes, ranks[total], "all", style.INK)
        _draw_rank_line(axes, ranks[total] - ranks[f"{prefix}isolated"], "without the isolated", style.BLUE, ":")
        if "consensus" in ranks:
            # The second method may cover only some genomes and families.
            shared = ranks[f"{prefix}consensus"] / ranks[f"{prefix}covered"]
            _draw_rank_line(axes, ranks[total] * shared, "consensus, scaled to all", style.GREEN, "--")

    titles = ("Isolated occurrences", "Isolated against a base pattern", "All occurrences", "Single-copy occurrences")
    for axes, name in zip((isolated, bases, all_axes, single_copy_axes), titles, strict=True):
        axes.set_title(name, loc="left", size=10, weight="bold", y=1.02)
        axes.set_ylim(0, 1.3 * max(axes.get_ylim()[1], 3))
        axes.legend(loc="upper left", ncols=2, columnspacing=1)
    return figure


@style.apply_style()
def plot_distances(audit: Audit) -> Figure:
    """Plot cluster distance (the paper's Figure 4) and distance to source (Figure S1) against E-value.

    Args:
        audit: From `audit_flags`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    title, logs = "Distances on the tree against E-value", compute_log_evalues(audit.evidence)
    masks = {name: ~np.isnan(logs + audit.evidence[name].to_numpy()) for name in _DISTANCES if name in audit.evidence}
    masks = {name: rows for name, rows in masks.items() if rows.any()}
    if not masks:
        return style.create_figure(8, 1, title, "No family has an E-value and is in two genomes.")
    subtitle = (
        "A steady slope would mean that real hits weaken at the edge of their family, and may be flagged for it.\n"
        "Darker cells hold more occurrences; the line is the mean."
    )
    figure = style.create_figure(8.5, 1.0 + 3.7 * len(masks), title, subtitle)
    for row, (name, rows) in enumerate(masks.items()):
        axes = style.add_axes(figure, 1.0, 1.3 + 3.7 * row, 7.2, 2.75)
        _draw_density(axes, logs[rows], audit.evidence[name].to_numpy()[rows])
        axes.set(xlabel="log10 of the E-value", ylabel=_DISTANCES[name])
        axes.set_title(_format_r_squared(audit.correlations, name), loc="left", size=9, y=1.01)
    return figure


@style.apply_style()
def plot_saturation(audit: Audit) -> Figure:
    """Plot each family's genome count against the genomes in which a false positive would be isolated.

    Args:
        audit: From `audit_flags`.

    Returns:
        The figure.
    """
    subtitle = "The fuller a family's pattern, the fewer genomes in which a false positive could be flagged."
    figure = style.create_figure(7.5, 5.6, "Saturation of the patterns", subtitle)
    axes = style.add_axes(figure, 1.0, 1.15, 6.2, 3.8)
    points = audit.saturation.value_counts(["genomes", "potential_leaf_gains"], sort=False).reset_index()
    sizes = 12 * np.sqrt(points["count"]).clip(upper=20)
    axes.scatter(points["genomes"], points["potential_leaf_gains"], sizes, style.BLUE, alpha=0.5, lw=0, rasterized=True)
    axes.set(xlabel="genomes with the family", ylabel="genomes in which a new hit would be isolated")
    axes.set_title(_format_r_squared(audit.correlations, "potential_leaf_gains"), loc="left", size=9, y=1.01)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return figure


@style.apply_style()
def plot_tests(audit: Audit) -> Figure:
    """Plot each indicator of a false positive in flagged and other occurrences (the paper's Tables 3 and 4).

    Args:
        audit: From `audit_flags`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    title, tests = "Signs of a false hit, in flagged and in other occurrences", audit.tests.dropna(subset="share")
    if tests.empty:
        explanation = "A test needs flags, and overlapping hits, a second method or a later release."
        return style.create_figure(8, 1, title, explanation)
    subtitle = "The last comparison of each is the strictest: it shows what isolation adds to the E-value."
    indicators = tests.groupby("test", sort=False)
    figure = style.create_figure(9.6, 1.0 + 1.9 * len(indicators), title, subtitle)
    for index, (indicator, rows) in enumerate(indicators):
        axes = style.add_axes(figure, 2.1, 1.25 + 1.9 * index, 3.7, 1.2)
        middles = np.arange(len(rows))
        axes.barh(middles - 0.19, rows["share"], 0.36, color=style.RED, label="flagged")
        axes.barh(middles + 0.19, rows["expected"], 0.36, color=style.FAINT, label="others")
        _label_rows(axes, list(rows["against"]), _INDICATOR_TITLES[str(indicator)])
        for middle, (_, row) in enumerate(rows.iterrows()):
            size = f"{row['ratio']:.2f} times ({row['low']:.2f} to {row['high']:.2f})" if row["high"] > 0 else ""
            significance = f"p = {row['p_value']:.1g}" if row["p_value"] else "p < 1e-300"
            text = f"{row['verdict']}\n{', '.join(filter(None, [size, significance]))}"
            axes.text(1.03, middle, text, size=8, va="center", transform=axes.get_yaxis_transform())
    figure.legend(*axes.get_legend_handles_labels(), loc="upper right", ncols=2, borderaxespad=1.3)
    return figure


@style.apply_style()
def plot_classes(audit: Audit) -> Figure:
    """Plot the isolated and flagged fractions of up to 20 unusual or large classes (the paper's Table 2).

    Args:
        audit: From `audit_flags`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    title = "Rates for each class"
    if audit.classes.empty:
        return style.create_figure(8, 1, title, "No classes were given.")
    subtitle = (
        "Grey: where 98% of random sets of as many families (in brackets) fall. Red is higher, and blue lower.\n"
        "Of 50 classes, one may fall outside by chance; the table has q-values."
    )
    shown = {str(scheme): _select_class_labels(rows) for scheme, rows in audit.classes.groupby("scheme")}
    left = style.MARGIN + max(style.estimate_label_width(list(labels), 9) for labels in shown.values())
    heights = [_CLASS_ROW_HEIGHT * max(len(labels), 2) for labels in shown.values()]
    figure = style.create_figure(left + 7.4, 1.0 + sum(heights) + 0.9 * len(heights), title, subtitle)
    top = 1.4
    for (scheme, labels), height in zip(shown.items(), heights, strict=True):
        for index, measure in enumerate(("isolated", "flagged")):
            rows = audit.classes[(audit.classes["scheme"] == scheme) & (audit.classes["measure"] == measure)]
            shown_rows = rows.set_index("class").loc[labels.index]
            axes = style.add_axes(figure, left + 3.7 * index, top, 3.3, height)
            middles = np.arange(len(shown_rows))
            axes.hlines(middles, shown_rows["low"], shown_rows["high"], style.FAINT, linewidth=6)
            axes.axvline(shown_rows["overall"].iloc[0], color=style.MUTED, linewidth=0.8)
            axes.scatter(
                shown_rows["share"], middles, 18, shown_rows["verdict"].map(_VERDICT_COLOURS), zorder=3, clip_on=False
            )
            # The band of a class of one family may reach 100%, which would compress the others.
            axes.set_xlim(0, max(1.3 * shown_rows["share"].max(), 0.01))
            suffix = f": {len(shown_rows)} of {len(rows):,}" if len(shown_rows) < len(rows) else ""
            _label_rows(
                axes, [""] * len(shown_rows) if index else list(labels), f"{measure.capitalize()} by {scheme}{suffix}"
            )
        top += height + 0.9
    return figure


def _add_rank_axes(figure: Figure, ranks: pd.DataFrame, left: float, top: float) -> Axes:
    axes = style.add_axes(figure, left, top, 4.3, 2.55)
    step = len(ranks) // _RANK_TICKS
    marked = ranks[step - 1 :: step]
    labels = [f"{rank:g}\n{evalue:.1g}" for rank, evalue in zip(marked["rank"], marked["evalue"], strict=True)]
    axes.set_xticks([0, *marked["rank"]], ["0", *labels])
    axes.set(xlim=(0, 1), xlabel="rank among all hits, and its E-value", ylabel="occurrences")
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_COUNT_FORMAT)
    return axes


def _draw_rank_line(axes: Axes, counts: "pd.Series[float]", label: str, colour: str, dashes: str = "-") -> None:
    axes.plot((np.arange(len(counts)) + 0.5) / len(counts), counts, dashes, color=colour, label=label)


def _draw_density(axes: Axes, x: Float64Array, y: Float64Array) -> None:
    x_edges, y_edges = (np.histogram_bin_edges(values, _BIN_COUNT) for values in (x, y))
    column, row = (
        np.minimum((values - edges[0]) / (edges[1] - edges[0]), _BIN_COUNT - 1).astype(np.intp)
        for values, edges in ((x, x_edges), (y, y_edges))
    )
    counts = np.bincount(row * _BIN_COUNT + column, minlength=_BIN_COUNT**2).reshape(_BIN_COUNT, _BIN_COUNT)
    axes.pcolormesh(x_edges, y_edges, counts, cmap="Blues", norm=LogNorm(0.3, int(counts.max())), rasterized=True)
    totals = counts.sum(axis=0)
    means = np.bincount(column, y, _BIN_COUNT) / np.where(totals < _MIN_COUNT_FOR_MEAN, np.nan, totals)
    axes.plot((x_edges[1:] + x_edges[:-1]) / 2, means, color=style.ORANGE)


def _format_r_squared(correlations: pd.DataFrame, name: str) -> str:
    rows = correlations[correlations["y"] == name].dropna()
    pairs = zip(rows["r_squared"], rows["among"], strict=True)
    return "; ".join(f"r\N{SUPERSCRIPT TWO} = {value:.3f} among {among}" for value, among in pairs)


def _select_class_labels(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return labels by class: first the unusual classes with several families, then the largest."""
    ranked = rows.assign(unusual=(rows["verdict"] != TYPICAL) & (rows["families"] > 1))
    ranked = ranked.sort_values(["unusual", "families", "class"], ascending=[False, False, True])
    sizes = ranked.drop_duplicates("class")[:_MAX_CLASSES].set_index("class")["families"].sort_index()
    return pd.Series([f"{style.shorten_label(str(name))} ({size:,})" for name, size in sizes.items()], sizes.index)


def _label_rows(axes: Axes, labels: list[str], title: str) -> None:
    axes.set(yticks=[], ylim=(len(labels) - 0.5, -0.5), xlim=(0, min(max(axes.get_xlim()[1], 0.01), 1)))
    axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(title, loc="left", size=10, weight="bold", y=1)
    for row, label in enumerate(labels):
        axes.text(-0.02, row, label, ha="right", va="center_baseline", transform=axes.get_yaxis_transform())
