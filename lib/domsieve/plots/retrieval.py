"""Figures that compare search methods."""

import math
from collections.abc import Iterator
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.typing import LineStyleType

from domsieve.defaults import MAX_ERRORS_PER_QUERY
from domsieve.plots import style
from domsieve.retrieval.comparison import Comparison

_COLOURS = (style.BLUE, style.RED, style.GREEN, style.ORANGE, style.INK)
_DASHES: tuple[LineStyleType, ...] = ("-", "--", ":", "-.")
_PANEL_SIZE = 3.6, 2.8


@style.apply_style()
def plot_roc(comparison: Comparison) -> Figure:
    """Plot each method's ROC curve, up to the largest n.

    Args:
        comparison: The result of `compare_methods`.

    Returns:
        A figure with a panel per level.
    """
    n = int(comparison.scores["n"].max())
    subtitle = f"ROC{n} is the mean height of a curve. A dot marks where a method's list ends."
    figure, panels = _create_level_panels(comparison, f"True pairs found, up to false positive {n:,}", subtitle)
    false_positive_counts = np.unique(np.linspace(0, n, 2001).astype(int))
    for level, axes in panels.items():
        _draw_coverage(axes, comparison, level, false_positive_counts, divisor=1)
        axes.set(xlabel="false positives", xlim=(0, n))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    return figure


@style.apply_style()
def plot_coverage(comparison: Comparison) -> Figure:
    """Plot each method's coverage against the number of errors per query.

    Args:
        comparison: The result of `compare_methods`.

    Returns:
        A figure with a panel per level.
    """
    subtitle = "Higher is better. A dot marks where a method's list ends."
    figure, panels = _create_level_panels(comparison, "Coverage against errors for each query", subtitle)
    query_count = comparison.query_count
    false_positive_counts = np.unique(np.geomspace(1, MAX_ERRORS_PER_QUERY * query_count, 500).round().astype(int))
    for level, axes in panels.items():
        _draw_coverage(axes, comparison, level, false_positive_counts, divisor=query_count)
        axes.set(xlabel="false positives for each query", xscale="log", xlim=(1 / query_count, MAX_ERRORS_PER_QUERY))
        _use_plain_log_ticks(axes)
    return figure


@style.apply_style()
def plot_rocn(comparison: Comparison) -> Figure:
    """Plot each method's ROCn with its 95% bootstrap interval.

    Args:
        comparison: The result of `compare_methods`.

    Returns:
        A figure with a panel per level and n.
    """
    labels = [style.shorten_label(method) for method in comparison.rankings]
    cases = comparison.scores.groupby(["level", "n"], sort=False)
    left, height = style.MARGIN + style.estimate_label_width(labels, 9), 0.25 * len(labels) + 0.15
    subtitle = "95% intervals. They may overlap for methods that do differ, as the verdict's test is paired."
    figure = style.create_figure(left + 6.2, 0.9 + len(cases) * (height + 0.75), "ROCn of each method", subtitle)
    for panel, ((level, n), scores) in enumerate(cases):
        axes = style.add_axes(figure, left, 1.15 + panel * (height + 0.75), 5.8, height)
        rows, colours = np.arange(len(scores)), [colour for _, colour, _ in _iter_method_styles(comparison)]
        axes.hlines(rows, scores["low"], scores["high"], colours)
        axes.scatter(scores["roc"], rows, c=colours, clip_on=False)
        axes.set(ylim=(len(scores) - 0.4, -0.6), yticks=[], xlim=(0, None))
        axes.set_title(f"ROC{n}, {level}", loc="left", size=10)
        for row, label in enumerate(labels):
            axes.text(-0.015, row, label, ha="right", va="center_baseline", transform=axes.get_yaxis_transform())
    return figure


@style.apply_style()
def plot_calibration(comparison: Comparison) -> Figure:
    """Plot reported E-values against the observed number of false positives per query.

    Args:
        comparison: The result of `compare_methods`.

    Returns:
        A figure with a curve for each method that has E-values and false positives.
    """
    title = "Reported against observed E-values"
    rankings = {
        name: ranking
        for name, ranking in comparison.rankings.items()
        if ranking.measure == "evalue" and ranking.false_counts.any()
    }
    if not rankings:
        return style.create_figure(7, 1, title, "No method was ranked by E-values and has false positives.")
    figure, top = _create_figure_with_legend(
        comparison, title, "Above the grey line, E-values promise fewer errors than there are.", 4.2
    )
    axes, query_count = style.add_axes(figure, 1.0, top, 5.2, 3.5), comparison.query_count
    min_evalue = 1e-3 / query_count
    for method, colour, line_style in _iter_method_styles(comparison):
        if method in rankings:
            evalues = rankings[method].false["key"]
            ranks = np.unique(np.geomspace(1, len(evalues), 500).round().astype(int))
            steps = np.maximum(evalues[ranks - 1], min_evalue), ranks / query_count
            axes.step(*steps, where="post", color=colour, linestyle=line_style, marker="." if len(ranks) < 20 else "")
    if len(rankings) < len(comparison.rankings):
        axes.set_title(
            "Methods without E-values or false positives are not drawn.", loc="left", size=9, color=style.MUTED
        )
    axes.plot([min_evalue, 100], [min_evalue, 100], color=style.FAINT, zorder=0)
    axes.set(xscale="log", yscale="log", xlim=(min_evalue, 100), ylim=(0.5 / query_count, 20))
    axes.set(xlabel="reported E-value", ylabel="false positives for each query")
    _use_plain_log_ticks(axes)
    return figure


def _iter_method_styles(comparison: Comparison) -> Iterator[tuple[str, str, LineStyleType]]:
    for method, (line_style, colour) in zip(comparison.rankings, cycle(product(_DASHES, _COLOURS))):
        yield method, colour, line_style


def _create_figure_with_legend(
    comparison: Comparison, title: str, subtitle: str, height: float, width: float = 7
) -> tuple[Figure, float]:
    """Return a figure with a legend of the methods, and the offset in inches below which `height` inches are free."""
    labels = [style.shorten_label(method) for method in comparison.rankings]
    column_count = max(int((width - 2 * style.MARGIN) // (style.estimate_label_width(labels, 9) + 0.6)), 1)
    top = 1.25 + 0.2 * math.ceil(len(labels) / column_count)
    figure = style.create_figure(width, top + height, title, subtitle)
    handles = [
        Line2D([], [], color=colour, linestyle=line_style) for _, colour, line_style in _iter_method_styles(comparison)
    ]
    corner = (style.MARGIN / width, 1 - 0.8 / (top + height))
    figure.legend(
        handles, labels, loc="upper left", bbox_to_anchor=corner, ncols=column_count, borderaxespad=0, borderpad=0
    )
    return figure, top


def _create_level_panels(comparison: Comparison, title: str, subtitle: str) -> tuple[Figure, dict[str, Axes]]:
    levels = list(comparison.scores["level"].unique())
    width, height = _PANEL_SIZE if len(levels) > 1 else (5.6, 3.4)
    column_count = min(len(levels), 2)
    row_count = math.ceil(len(levels) / column_count)
    figure, top = _create_figure_with_legend(
        comparison, title, subtitle, row_count * (height + 0.9) - 0.2, column_count * (width + 1.1) + 0.3
    )
    panels = {}
    for index, level in enumerate(levels):
        row, column = divmod(index, column_count)
        panels[level] = style.add_axes(figure, 1.05 + column * (width + 1.1), top + row * (height + 0.9), width, height)
        panels[level].set_title(level, loc="left", size=10)
    return figure, panels


def _draw_coverage(
    axes: Axes, comparison: Comparison, level: str, false_positive_counts: np.ndarray, divisor: int
) -> None:
    curves = {method: curve for (method, curve_level), curve in comparison.curves.items() if curve_level == level}
    for method, colour, line_style in _iter_method_styles(comparison):
        curve, end = curves[method], int(max(comparison.rankings[method].false_counts.sum(), false_positive_counts[0]))
        reached = np.append(false_positive_counts[false_positive_counts < end], min(end, false_positive_counts[-1]))
        axes.step(reached / divisor, curve.get_coverage(reached), where="post", color=colour, linestyle=line_style)
        if end < false_positive_counts[-1]:
            axes.plot(end / divisor, curve.get_coverage(end), "o", color=colour, markersize=5, clip_on=False)
            axes.hlines(curve.get_coverage(end), end / divisor, false_positive_counts[-1] / divisor, colour, alpha=0.3)
    axes.set(ylabel="fraction of true pairs found", ylim=(0, 1.05 * axes.get_ylim()[1]))


def _use_plain_log_ticks(axes: Axes) -> None:
    """Label logarithmic axes without mathtext, which the style disables."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator())
