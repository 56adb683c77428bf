"""Overview figures of `flag`: E-values, flags per genome, and confidence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator, NullLocator, PercentFormatter

from domsieve.flagging.flags import Flags
from domsieve.flagging.trust import Ranking
from domsieve.plots import style
from domsieve.plots.labels import Label, Labels
from domsieve.util.typing import Float64Array

_STRONGEST_EXPONENT = -30
_WEAKEST_EXPONENT = 3
_MAX_GENOMES = 100
_BAR_LINE_WIDTH = 9
_MAX_POINTS = 5000
_MAX_RATE = 0.08
_EVALUE_RANGE = (1e-100, 1e6)  # a logarithmic axis overflows on extreme values


@style.apply_style()
def plot_evalues(flags: Flags) -> Figure:
    """Plot the E-values of all and of isolated occurrences, and the isolated fraction.

    Args:
        flags: From `flag_isolated`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    table = flags.occurrences[["evalue", "margin"]].dropna()
    title = "E-values of all and of isolated occurrences"
    if table.empty:
        return style.create_figure(8, 1, title, "The input has no E-values, so nothing could be flagged.")
    subtitle = "Chance hits are weak and fall anywhere on the tree: where they begin, the isolated share rises."
    figure = style.create_figure(8.5, 6.6, title, subtitle)

    threshold = np.log10(max(flags.parameters.weak_evalue, 10.0**_STRONGEST_EXPONENT))
    clipped = table["evalue"].to_numpy().clip(10.0**_STRONGEST_EXPONENT, 10.0**_WEAKEST_EXPONENT)
    # A bin includes its upper edge, as a threshold does.
    bins = np.ceil(np.log10(clipped)).astype(np.intp) - _STRONGEST_EXPONENT
    size = max(int(bins.max()), -_STRONGEST_EXPONENT) + 1
    totals = np.bincount(bins, minlength=size)
    isolated = np.bincount(bins[table["margin"] > 0], minlength=size)
    edges = np.arange(size + 1) + _STRONGEST_EXPONENT - 1

    counts, fractions = style.add_axes(figure, 1.0, 1.0, 7.2, 2.8), style.add_axes(figure, 1.0, 4.2, 7.2, 1.7)
    counts.stairs(totals, edges, fill=True, color=style.FAINT, label="all occurrences")
    counts.stairs(isolated, edges, fill=True, color=style.BLUE, label="isolated")
    counts.set(yscale="log", ylim=(0.7, max(2 * totals.max(), 12)), ylabel="occurrences")
    counts.yaxis.set(major_formatter=FuncFormatter(lambda count, _: f"{count:,.0f}"), minor_locator=NullLocator())
    counts.legend(loc="lower left", bbox_to_anchor=(0.1, 0.92), ncols=2)
    counts.text(threshold, 0.98, " weak", color=style.RED, va="top", transform=counts.get_xaxis_transform())
    fractions.stairs(isolated / np.maximum(totals, 1), edges, fill=True, color=style.BLUE)
    fractions.set(ylabel="share that is isolated", xlabel="best E-value of the family in the genome")
    fractions.set_ylim(0, max(fractions.get_ylim()[1], 0.05))
    fractions.yaxis.set(
        major_formatter=PercentFormatter(1, decimals=0), major_locator=MaxNLocator(5, steps=[1, 2, 5, 10])
    )
    for axes in (counts, fractions):
        axes.axvline(threshold, color=style.RED, linestyle="--", linewidth=1)
        axes.set_xlim(edges[0], edges[-1])
        axes.xaxis.set(major_locator=MultipleLocator(5), major_formatter=FuncFormatter(_format_exponent))
    return figure


@style.apply_style()
def plot_genomes(flags: Flags) -> Figure:
    """Plot flagged and other isolated occurrences in the 100 genomes with the most flags.

    Args:
        flags: From `flag_isolated`.

    Returns:
        The figure.
    """
    table = flags.genomes.dropna().astype({"flagged": int, "isolated": int})
    shown = table.sort_values(["flagged", "isolated"], ascending=False, kind="stable")[:_MAX_GENOMES]
    labels = [style.shorten_label(genome) for genome in shown["genome"]]
    left, height = style.MARGIN + style.estimate_label_width(labels, 8), max(0.16 * len(shown), 0.6)
    subtitle = "A genome stands out when it is contaminated, poorly annotated, or far from all the others."
    if len(shown) < len(table):
        median = table["flagged"].median()
        subtitle += f"\nThe {len(shown)} of {len(table):,} with the most flags; the median of all is {median:g}."
    figure = style.create_figure(left + 6.4, height + 2.15, "Flags in each genome", subtitle)

    axes = style.add_axes(figure, left, 1.5, 6.0, height)
    rows, flagged, isolated = np.arange(len(shown)), shown["flagged"], shown["isolated"]
    axes.hlines(rows, 0, flagged, style.RED, label="flagged: isolated and weak", linewidth=_BAR_LINE_WIDTH)
    axes.hlines(rows, flagged, isolated, style.BLUE, label="isolated, but kept", linewidth=_BAR_LINE_WIDTH)
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlim=(0, 1.03 * max(isolated.max(), 1)), yticks=[], xlabel="families")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.tick_params(labeltop=True, top=True)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1 + 0.28 / height), ncols=2, borderaxespad=0, borderpad=0)
    label_x = -0.01 * axes.get_xlim()[1]
    axes.add_artist(Labels([Label(label_x, row, label) for row, label in enumerate(labels)], 8, align="right"))
    return figure


@style.apply_style()
def plot_confidence(flags: Flags) -> Figure:
    """Plot the confidence of candidate domains against E-value and, with decoys, the yield of each ranking.

    Args:
        flags: From `flag_isolated`.

    Returns:
        The figure, which states the reason if there is nothing to draw.
    """
    candidates, has_decoys = flags.trust.candidates, flags.trust.has_decoys
    title = "Confidence in candidate domains"
    if not len(candidates.confidence):
        return style.create_figure(8, 1, title, "The input has no weak hits outside its trusted domains.")
    subtitle = "At one E-value, confidence depends on the protein's other hits and on the family's trusted domains."
    figure = style.create_figure(11 if has_decoys else 8, 5.3, title, subtitle)

    axes = style.add_axes(figure, 0.9, 1.2, 5 if has_decoys else 6.8, 3.4)
    step = -(-len(candidates.evalue) // _MAX_POINTS)
    _draw_points(axes, candidates.evalue, candidates.confidence, step, style.BLUE, "candidates")
    if candidates.decoy_evalue is not None and candidates.decoy_confidence is not None:
        _draw_points(axes, candidates.decoy_evalue, candidates.decoy_confidence, step, style.RED, "decoys")
        _draw_yields(style.add_axes(figure, 6.9, 1.2, 3.8, 3.4), candidates)
    if flags.trust.threshold <= 1:
        axes.axhline(flags.trust.threshold, color=style.INK, linestyle="--", linewidth=1, label="threshold")
    axes.set(xscale="log", ylim=(-0.02, 1.02), xlabel="E-value", ylabel="confidence")
    low, high = np.log10(axes.dataLim.intervalx)
    axes.set_xlim(10 ** (np.floor(low) - 0.1), 10 ** (np.ceil(high) + 0.1))  # whole decades, so that two have labels
    axes.xaxis.set(major_formatter=FuncFormatter(_format_number), minor_formatter=FuncFormatter(lambda *_: ""))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0, markerscale=2)
    return figure


def _format_exponent(exponent: float, _: int) -> str:
    prefix = "\N{LESS-THAN OR EQUAL TO} " if exponent == _STRONGEST_EXPONENT else ""
    return f"{prefix}1e{exponent:.0f}" if exponent else "1"


def _format_number(value: float, _: int) -> str:
    return f"{value:g}"


def _draw_points(
    axes: Axes, evalue: Float64Array, confidence: Float64Array, step: int, colour: str, label: str
) -> None:
    label += f" (1 in {step})" if step > 1 else ""
    points, size = (evalue[::step].clip(*_EVALUE_RANGE), confidence[::step]), 2.8 if len(evalue) > 100 else 4.5
    axes.plot(*points, "o", markersize=size, color=colour, alpha=0.5, markeredgewidth=0, label=label)


def _draw_yields(axes: Axes, candidates: Ranking) -> None:
    curves = ("by confidence", candidates, style.BLUE), ("by E-value", candidates.rank_by_evalue(), style.MUTED)
    for label, ranking, colour in curves:
        rates = np.sort(ranking.qvalues)
        grid = np.linspace(0, _MAX_RATE, 400)
        axes.plot(grid, np.searchsorted(rates, grid, "right"), color=colour, label=label)
    axes.set(xlim=(0, _MAX_RATE), xlabel="false discovery rate", ylabel="domains added")
    axes.set_ylim(0, max(axes.get_ylim()[1], 1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_xticks(np.linspace(0, _MAX_RATE, 5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderpad=0)
