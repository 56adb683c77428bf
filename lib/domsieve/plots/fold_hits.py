"""Figure of one query's top template hits."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from domsieve import defaults
from domsieve.folds.hits import FoldHits
from domsieve.plots import style

_ROW_COUNT, _ROW_HEIGHT, _AXES_WIDTH = 15, 0.24, 6.4
_GRADE_STYLES = {
    "confident": (style.BLUE, f"confident (E-value up to {defaults.SIGNIFICANT_EVALUE:g})"),
    "possible": (style.ORANGE, "possible"),
    "insignificant": (style.FAINT, "insignificant"),
}
_STATE_STYLES = {"H": (style.RED, "helix"), "E": (style.GREEN, "strand")}


@style.apply_style()
def plot_fold_hits(result: FoldHits, query: int = 0) -> Figure:
    """Draw a query's top hits as bars over the residues that they cover.

    The best hit of each further confident domain is included, whatever its rank.

    Args:
        result: From `recognise_folds`.
        query: A 0-based row index of `result.queries`.

    Returns:
        The figure.
    """
    query_row: Any = result.queries.iloc[query]
    hits, alignments = (
        table[(table["query"] == query_row["query"]) & (table["query_genome"] == query_row["query_genome"])]
        for table in (result.hits, result.alignments)
    )
    is_additional_domain = hits["target"].isin(alignments["target"]) & (hits["evalue"] <= defaults.SIGNIFICANT_EVALUE)
    shown = hits[(np.arange(len(hits)) < _ROW_COUNT) | is_additional_domain].head(3 * _ROW_COUNT)
    names = shown["superfamily_name"].where(shown["superfamily_name"] != "", shown["fold_name"])
    descriptions = (shown["target"] + "  " + shown["target_class"] + "  " + names).str.strip()
    labels = ["predicted structure", *map(style.shorten_label, descriptions)]
    left, height = style.MARGIN + style.estimate_label_width(labels, 9), _ROW_HEIGHT * (len(labels) + 0.5)
    homologues = (
        f"a profile of {query_row['sequences']:,} sequences" if query_row["sequences"] > 1 else "its sequence alone"
    )
    counts = f"{len(shown)} of {len(hits):,} hits" if len(hits) else "No hits"
    genome = f" of {query_row['query_genome']}" if query_row["query_genome"] else ""
    masked = f" {query_row['masked']:,} residues of low complexity were not searched." if query_row["masked"] else ""
    figure = style.create_figure(
        left + _AXES_WIDTH + 1.7,
        height + 2.1,
        f"Templates for {style.shorten_label(query_row['query'] + genome)}",
        f"{counts} by {result.method}, from {homologues}.{masked}",
    )
    axes = style.add_axes(figure, left, 1.05, _AXES_WIDTH, height)
    axes.set(xlim=(0.5, query_row["qlen"] + 0.5), ylim=(len(labels) - 0.25, -0.75), xlabel="Position in the query")
    axes.set_yticks(range(len(labels)), labels, color=style.INK)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.spines["left"].set_visible(False)
    _draw_structure(axes, query_row["predicted_structure"])
    _draw_hits(axes, shown, alignments)
    handles = [Patch(color=colour, label=label) for colour, label in (*_GRADE_STYLES.values(), *_STATE_STYLES.values())]
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), handlelength=1.2, borderaxespad=1)
    return figure


def _draw_structure(axes: Axes, structure: str) -> None:
    axes.axhline(0, color=style.MUTED, linewidth=0.8, zorder=0)
    for state, (colour, _) in _STATE_STYLES.items():
        runs = [(run.start() + 0.5, len(run[0])) for run in re.finditer(f"{state}+", structure)]
        axes.broken_barh(runs, (-0.22, 0.44), color=colour, linewidth=0)


def _draw_hits(axes: Axes, hits: pd.DataFrame, alignments: pd.DataFrame) -> None:
    """Draw a row for each hit, with a bar for it and for each further copy in `alignments`."""

    def write_cells(row: float, cells: tuple[str, str], colour: str) -> None:
        for x, cell in zip((1.11, 1.22), cells, strict=True):
            axes.text(x, row, cell, transform=axes.get_yaxis_transform(), ha="right", va="center", color=colour)

    write_cells(0, ("E-value", "identity"), style.MUTED)
    hit: Any
    for row, hit in enumerate(hits.itertuples(), start=1):
        axes.axhline(row, color=style.STRIPE, linewidth=1, zorder=0)
        copies = alignments[(alignments["target"] == hit.target) & (alignments["qstart"] != hit.qstart)]
        for bar in (hit, *copies.itertuples()):
            colour, _ = _GRADE_STYLES[bar.grade]
            axes.barh(row, bar.qend - bar.qstart + 1, 0.62, bar.qstart - 0.5, color=colour, edgecolor="white")
        write_cells(row, (f"{hit.evalue:.2g}", f"{hit.identity:.0f}%"), style.INK)
