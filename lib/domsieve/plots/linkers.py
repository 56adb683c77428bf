"""Linker probabilities along a protein, and the accuracy of the methods."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from domsieve.defaults import BOUNDARY_TOLERANCE
from domsieve.linkers.accuracy import LinkerAccuracy
from domsieve.linkers.cutting import Pieces
from domsieve.linkers.domains import Domains
from domsieve.linkers.prediction import Linkers
from domsieve.plots import style

_LEFT, _WIDTH = 0.9, 9.6
_TRACK_HEIGHT, _TRACK_PITCH = 1.9, 2.4
_RESIDUES_PER_ROW, _MAX_ROWS = 1500, 6
_CHARACTER_WIDTH = 0.07
_PANEL_WIDTH, _PANEL_PITCH = 2.8, 3.25


@style.apply_style()
def plot_linkers(
    linkers: Linkers, protein: str | int = 0, *, domains: Domains | None = None, pieces: Pieces | None = None
) -> Figure:
    """Plot the linker probability along one protein.

    Args:
        linkers: From `predict_linkers`.
        protein: Its identifier, or its index in `linkers.proteins`.
        domains: Known domains to draw.
        pieces: Cuts to draw.

    Returns:
        A figure with one row per 1,500 residues, up to six.

    Raises:
        InputError: No protein has this identifier.
    """
    protein_index = int(linkers.find_protein(protein)[0]) if isinstance(protein, str) else protein
    name, genome = linkers.proteins.names[protein_index], linkers.proteins.genomes[protein_index]
    track = linkers.probabilities[linkers.layout.get_slice(protein_index)]
    segments = linkers.segments[linkers.segments["protein_index"] == protein_index]
    known_domains = domains.rows[domains.rows["protein_index"] == protein_index] if domains else pd.DataFrame()
    cuts = []
    if pieces:
        protein_pieces = pieces.table[(pieces.table["protein"] == name) & (pieces.table["genome"] == genome)]
        cuts = (protein_pieces["start"][1:] - 0.5).tolist()

    rows = min(-(-len(track) // _RESIDUES_PER_ROW), _MAX_ROWS)
    span = -(-len(track) // rows)
    subtitle = (
        (f"{style.shorten_label(genome)}; " if genome else "")
        + f"{len(track):,} residues; method: {linkers.method}.\nThe dotted line is the threshold. "
        + ("Predicted linkers are orange." if len(segments) else "No linker is predicted.")
        + (" Known domains are blue." if len(known_domains) else "")
        + (" Dashed lines are cuts." if cuts else "")
    )
    figure = style.create_figure(_LEFT + _WIDTH + 0.4, 1.15 + rows * _TRACK_PITCH, style.shorten_label(name), subtitle)
    top = 1.1 * max(float(track.max()), linkers.threshold, 0.01)
    label = (
        "probability of a boundary\nwithin 10 residues" if linkers.method == "evidence" else "probability of a linker"
    )
    positions, is_linker = np.arange(1, len(track) + 1), np.zeros(len(track), bool)
    margin = BOUNDARY_TOLERANCE if linkers.method == "evidence" else 0
    for start, end in zip(segments["start"], segments["end"], strict=True):
        is_linker[max(start - 1 - margin, 0) : end + margin] = True
    for row in range(rows):
        axes = style.add_axes(figure, _LEFT, 1.0 + row * _TRACK_PITCH, _WIDTH, _TRACK_HEIGHT)
        window = slice(max(row * span - 1, 0), (row + 1) * span + 1)
        axes.fill_between(positions[window], track[window], color=style.FAINT, linewidth=0)
        axes.fill_between(positions[window], track[window], where=is_linker[window], color=style.ORANGE, linewidth=0)
        axes.plot(positions[window], track[window], color=style.MUTED, linewidth=0.6)
        axes.axhline(linkers.threshold, color=style.INK, linestyle=":", linewidth=0.8)
        axes.set(xlim=(row * span + 0.5, (row + 1) * span + 0.5), ylim=(-0.2 * top if len(known_domains) else 0, top))
        axes.vlines(cuts, *axes.get_ylim(), color=style.RED, linestyle="--", linewidth=0.9)
        axes.set(ylabel=label, xlabel="residue" if row == rows - 1 else None)
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top)
        axes.set_yticks([tick for tick in ticks if 0 <= tick <= min(top, 1)])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        _draw_domains(axes, known_domains, top)
    return figure


def _draw_domains(axes: Axes, known_domains: pd.DataFrame, top: float) -> None:
    first, last = axes.get_xlim()
    for domain in known_domains.to_dict("records"):
        left, right = max(domain["start"] - 0.5, first), min(domain["end"] + 0.5, last)
        if left < right:
            axes.barh(-0.1 * top, right - left, 0.13 * top, left, color=style.BLUE, edgecolor="white", linewidth=0.5)
            label = style.shorten_label(domain["family"])
            if _CHARACTER_WIDTH * len(label) < _WIDTH * (right - left) / (last - first):
                axes.text((left + right) / 2, -0.105 * top, label, color="white", size=7.5, ha="center", va="center")


@style.apply_style()
def plot_linker_accuracy(accuracy: LinkerAccuracy) -> Figure:
    """Plot sensitivity and precision against the cut-off.

    Args:
        accuracy: From `evaluate_linkers`.

    Returns:
        A figure with one panel per method.
    """
    subtitle = (
        f"Linker against domain residues in {accuracy.proteins:,} proteins. The dotted line is a random predictor.\n"
        "hmm and index are cross-validated. The network may have been trained on these families."
    )
    figure = style.create_figure(
        0.8 + len(accuracy.curves) * _PANEL_PITCH, 4.7, "Accuracy of predicted linkers", subtitle
    )
    for panel, (method, table) in enumerate(accuracy.cutoffs.groupby("method", sort=False)):
        curve = accuracy.curves[str(method)]
        axes = style.add_axes(figure, 0.8 + panel * _PANEL_PITCH, 1.45, _PANEL_WIDTH, 2.6)
        for column, colour in (("sensitivity", style.BLUE), ("precision", style.ORANGE)):
            axes.plot(table["cutoff"], table[column], color=colour, label=column)
        axes.axhline(curve.linker_fraction, color=style.INK, linestyle=":", linewidth=0.8)
        axes.set_title(f"{method}\nAUC {curve.auc:.2f}; the curves meet at {curve.break_even:.0%}", size=9, loc="left")
        axes.set(xlim=(0, None), ylim=(0, 1.02), xlabel="cut-off")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if panel == 0:
            axes.legend()
    return figure
