"""Figures that compare clusterings across thresholds or programs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from domsieve.clustering.consistency import Consistency
from domsieve.plots import style

_METHOD_STYLES = {
    "sl-al": ("SL-AL", style.BLUE, "o"),
    "single": ("single", style.RED, "s"),
    "average": ("average", style.GREEN, "^"),
    "complete": ("complete", style.ORANGE, "v"),
    "fractional": ("fractional", style.MUTED, "D"),
}
_CRITERION_LABELS = {
    "covered": "covered identity (%)",
    "evalue": "E-value",
    "weighted": "weighted score",
    "global": "global score for each residue",
    "identity": "identity (%)",
    "score": "score",
}
_COUNT_TITLES = {"clusters": "Clusters, with singletons", "singletons": "Singletons", "largest": "Largest cluster"}
_SCORE_TITLES = {"cdc": "Domain consistency (CDC)", "precision": "Precision", "recall": "Recall", "f": "F"}
_PANEL_WIDTH, _PANEL_GAP = 2.4, 0.8


@style.apply_style()
def plot_sweep(sweep: pd.DataFrame) -> Figure:
    """Plot cluster counts and scores against the threshold.

    Args:
        sweep: From `sweep_thresholds`.

    Returns:
        A figure with one panel per measure and one line per method.
    """
    scores = [name for name in ("cdc" if _has_values(sweep, "cdc") else "recall", "precision", "f") if name in sweep]
    panels = _COUNT_TITLES | {name: _SCORE_TITLES[name] for name in scores}
    selected = sweep[sweep["chosen"]].iloc[0]
    width, height = 3 * (_PANEL_WIDTH + _PANEL_GAP) + style.MARGIN, 1.3 + len(panels) // 3 * 2.9
    subtitle = f"Stricter thresholds are to the right. The ring marks the result in use ({selected['threshold']:g})."
    figure = style.create_figure(width, height, "Clusters at each threshold", subtitle)

    # E-values span too many orders of magnitude for a log axis, so they are spaced by rank.
    evalues = np.unique(sweep["threshold"])[::-1] if selected["criterion"] == "evalue" else np.empty(0)

    def get_x_positions(thresholds: "pd.Series[float] | float") -> np.ndarray:
        return np.asarray(np.searchsorted(-evalues, np.negative(thresholds)) if len(evalues) else thresholds)

    for index, (column, title) in enumerate(panels.items()):
        axes = style.add_axes(
            figure, _PANEL_GAP + index % 3 * (_PANEL_WIDTH + _PANEL_GAP), 1.45 + index // 3 * 2.9, _PANEL_WIDTH, 2.0
        )
        if index:
            axes.sharex(figure.axes[0])
        for method, rows in sweep.groupby("method", sort=False):
            label, colour, marker = _METHOD_STYLES[str(method)]
            axes.plot(
                get_x_positions(rows["threshold"]), rows[column], color=colour, marker=marker, ms=3.5, label=label
            )
        axes.plot(get_x_positions(selected["threshold"]), selected[column], "o", ms=11, mfc="none", mec=style.INK)
        axes.set_title(title, loc="left", size=10)
        axes.set_xlabel(_CRITERION_LABELS[selected["criterion"]])
        if len(evalues):
            axes.set_xticks(range(len(evalues)), [f"{evalue:g}" for evalue in evalues], rotation=45, ha="right", size=7)
        if column in _COUNT_TITLES:
            _format_count_axis(
                axes, use_log_scale=column == "largest" and sweep[column].max() > 20 * sweep[column].min()
            )
    handles, labels = figure.axes[0].get_legend_handles_labels()
    corner = (style.MARGIN / width, 1 - 0.7 / height)
    figure.legend(handles, labels, loc="upper left", bbox_to_anchor=corner, ncols=len(labels), borderaxespad=0)
    return figure


@style.apply_style()
def plot_scores(result: Consistency) -> Figure:
    """Plot the scores of each clustering as bars, sorted by descending F.

    Args:
        result: From `score_clusterings`.

    Returns:
        A figure with one panel per score.
    """
    scores = result.scores.sort_values("f", ascending=False, kind="stable")
    panels = {name: title for name, title in _SCORE_TITLES.items() if _has_values(scores, name)}
    labels = [style.shorten_label(name) for name in scores["clustering"]]
    left, bars_height = style.MARGIN + style.estimate_label_width(labels, 9), 0.3 * len(labels)
    subtitle = "Splitting raises precision and CDC; lumping raises recall. F is high only if both are."
    figure = style.create_figure(
        max(left + 2.1 * len(panels), 6.5), bars_height + 1.75, "How well the clusters agree", subtitle
    )
    for index, (column, title) in enumerate(panels.items()):
        axes = style.add_axes(figure, left + 2.1 * index, 1.2, 1.8, bars_height)
        bars = axes.barh(range(len(labels)), scores[column], 0.7, color=style.BLUE if column == "f" else style.FAINT)
        axes.bar_label(bars, fmt="%.3f", padding=3)
        axes.set(xlim=(0, 1.25), xticks=(0, 0.5, 1), ylim=(len(labels) - 0.5, -0.5))
        axes.spines["bottom"].set_bounds(0, 1)
        axes.set_yticks(range(len(labels)), labels if index == 0 else [""] * len(labels), color=style.INK)
        axes.tick_params(axis="y", length=0)
        axes.set_title(title, loc="left", size=10)
    return figure


def _has_values(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def _format_count_axis(axes: Axes, use_log_scale: bool) -> None:
    if use_log_scale:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, 1.05 * max(axes.get_ylim()[1], 1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
