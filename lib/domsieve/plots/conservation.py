"""Figures of score tracks with sequence logos (Schneider and Stephens 1990), of grades, and of motif accuracy."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator

from domsieve import defaults
from domsieve.conservation.accuracy import Accuracy, Site, select_neighbourhood
from domsieve.conservation.scoring import ColumnScores
from domsieve.core.alignment import STANDARD_LETTERS, Alignment, Alphabet
from domsieve.errors import InputError
from domsieve.plots import style
from domsieve.plots.labels import Label, Labels
from domsieve.sequence.profiles import ColumnProfile
from domsieve.util.typing import Float64Array, IndexArray, UInt8Array

_PURPLE = "#cc79a7"
_AMINO_ACID_COLOURS = {"KRH": style.BLUE, "DE": style.RED, "STNQ": style.GREEN, "GP": style.ORANGE, "C": _PURPLE}
_BASE_COLOURS = {"A": style.GREEN, "C": style.BLUE, "G": style.ORANGE, "TU": style.RED}
_MIN_LETTER_BITS = 0.02
_LETTER_WIDTH = 0.9

# Drawn in this order, each over the last.
_ACCURACY_SERIES = (
    ("top3", "#bcdcee", "top three"),
    ("top2", "#5aa9d4", "top two"),
    ("top1", style.BLUE, "highest peak"),
)

# Lengths are in inches.
_LEFT, _WIDTH = 0.9, 9.6
_TRACK_HEIGHT, _TRACK_PITCH = 1.7, 2.2
_LOGO_HEIGHT, _LOGO_PITCH = 1.0, 2.25
_COLUMNS_PER_ROW, _MAX_ROWS = 1000, 6
_MAX_CONSENSUS_COLUMNS = 90
_NUMBERED_PEAKS = 10
_LOGO_COLUMN_WIDTH, _LOGO_SPACING = 0.3, 0.6
_LABEL_CHARACTER_WIDTH = 0.058
_MIN_LOGO_OCCUPANCY = 0.25
_GRADES_PER_ROW, _MAX_GRADE_ROWS, _GRADE_ROW_PITCH = 60, 50, 0.42


class _Panel(NamedTuple):
    """The content of one peak's logo panel."""

    heading: str
    caption: list[str]
    columns: IndexArray
    labels: list[str]

    @property
    def logo_width(self) -> float:
        return min(len(self.columns) * _LOGO_COLUMN_WIDTH, _WIDTH)

    @property
    def width(self) -> float:
        return max(self.logo_width, 0.078 * len(self.heading), 0.068 * max(map(len, self.caption)))


@style.apply_style()
def plot_accuracy(accuracy: Accuracy) -> Figure:
    """Plot how often each score finds a known motif.

    Args:
        accuracy: The result of `score_accuracy`.

    Returns:
        A bar chart of all scores and, if the motifs have patterns, one of the selected score by pattern complexity.
    """
    scoring, has_patterns = accuracy.scoring, not accuracy.complexity.empty
    subtitle = (
        f"A hit is a summit inside the motif. Alignments: {len(accuracy.sites):,}. "
        f"Neighbourhood of arcs and jsd: {scoring.neighbourhood}."
    )
    figure = style.create_figure(8.5, 7.6 if has_patterns else 4.6, "Known motifs among the highest peaks", subtitle)
    axes = style.add_axes(figure, 2.1, 1.2, 6.0, 2.8)
    table = select_neighbourhood(accuracy.table, scoring.neighbourhood)
    for column, colour, label in _ACCURACY_SERIES:
        axes.barh(table["score"], table[column], color=colour, label=label)
    axes.set(xlim=(0, 100), ylim=(len(table) - 0.5, -0.5), xlabel="% of alignments")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, reverse=True)
    if has_patterns:
        _draw_complexity(style.add_axes(figure, 2.1, 4.9, 6.0, 1.9), accuracy)
    return figure


@style.apply_style()
def plot_track(
    scores: ColumnScores, name: str | None = None, *, logos: int = defaults.SHOWN_LOGOS, known: Sequence[Site] = ()
) -> Figure:
    """Plot the score along an alignment, with a sequence logo for each top peak.

    Args:
        scores: The result of `score_columns`.
        name: The alignment; by default the first.
        logos: The number of peaks that get a logo.
        known: Motif sites to mark below the track.

    Returns:
        A figure in which a long track wraps into several rows.

    Raises:
        InputError: `scores` has no alignment called `name`.
    """
    alignment, columns, peaks = scores.select_alignment(name)
    row_count = min(-(-alignment.width // _COLUMNS_PER_ROW), _MAX_ROWS)
    columns_per_row = -(-alignment.width // row_count)
    panels = _wrap_panels(_build_panel(alignment, columns, peak) for peak in peaks[:logos].to_dict("records"))
    reference = scores.references.get(alignment.name)
    subtitle = (
        f"{alignment.depth:,} sequences, {alignment.width:,} columns. "
        + ("The highest peaks are orange, and numbered by rank." if len(peaks) else "The score has no peak.")
        + (" Green bars are known motifs." if known else "")
    )
    axis_label = _describe_numbering(columns, reference)
    score_label = "conservation" if scores.scoring.score == "rate" else scores.scoring.score
    logos_top = 1.15 + row_count * _TRACK_PITCH
    height = logos_top + (panels[-1][0] + 1 if panels else 0) * _LOGO_PITCH + 0.15
    figure = style.create_figure(_LEFT + _WIDTH + 0.4, height, style.shorten_label(alignment.name), subtitle)

    for row in range(row_count):
        axes = style.add_axes(figure, _LEFT, 1.0 + row * _TRACK_PITCH, _WIDTH, _TRACK_HEIGHT)
        _draw_track(
            axes,
            columns,
            peaks[: max(logos, _NUMBERED_PEAKS)],
            known,
            row * columns_per_row + 1,
            (row + 1) * columns_per_row,
        )
        axes.set(ylabel=score_label, xlabel=axis_label if row == row_count - 1 else None)
        if reference:
            _set_residue_ticks(axes, columns[row * columns_per_row : (row + 1) * columns_per_row])
    for row, left, panel in panels:
        _draw_panel(figure, _LEFT + left, logos_top + row * _LOGO_PITCH, alignment, panel)
    return figure


@style.apply_style()
def plot_grades(scores: ColumnScores, name: str | None = None) -> Figure:
    """Plot the reference sequence, or else the consensus, coloured by conservation grade.

    Args:
        scores: The result of `score_columns` with the score ``rate`` or with a structure.
        name: The alignment; by default the first.

    Returns:
        A figure in ConSurf's colours. Above 3,000 residues it has no letters.

    Raises:
        InputError: `scores` has no grades, or no alignment called `name`.
    """
    alignment, columns, _ = scores.select_alignment(name)
    if "grade" not in columns:
        raise InputError("`scores` has no grades. Set `score` to rate in score_columns.")
    reference = scores.references.get(alignment.name)
    subtitle = f"Grades from {alignment.depth:,} sequences, by {_describe_numbering(columns, reference)}."
    letter_field, number_field = ("residue", "position") if reference else ("consensus", "column")
    columns = columns[columns[letter_field] != "-"]
    row_length = _GRADES_PER_ROW * max(math.ceil(len(columns) / (_GRADES_PER_ROW * _MAX_GRADE_ROWS)), 1)
    row_count = max(math.ceil(len(columns) / row_length), 1)
    height = row_count * _GRADE_ROW_PITCH
    figure = style.create_figure(_WIDTH + 0.8, height + 1.7, style.shorten_label(alignment.name), subtitle)

    # Each row of residues takes two units of y: one for its numbers, and one for its cells.
    axes = style.add_axes(figure, 0.4, 0.85, _WIDTH, height)
    rows, offsets = np.divmod(np.arange(len(columns)), row_length)
    grades = np.full((2 * row_count, row_length), np.nan)
    grades[2 * rows + 1, offsets] = columns["grade"].mask(columns["insufficient_data"], 0)
    letters = columns[letter_field].tolist() if row_length == _GRADES_PER_ROW else []
    _draw_grade_cells(axes, grades, list(zip(offsets, 2 * rows + 1, letters, strict=False)))
    is_tick = _get_residue_numbers(columns[number_field]) % (row_length // 6) == 0
    ticks = zip(offsets[is_tick], rows[is_tick], columns[number_field][is_tick], strict=True)
    axes.add_artist(Labels([Label(x, 2 * y + 0.1, str(text), style.MUTED) for x, y, text in ticks], 7, align="centre"))

    legend = style.add_axes(figure, 1.1, height + 1.15, 2.2, 0.2)
    grade_range = range(1, len(defaults.GRADE_COLOURS) + 1)
    _draw_grade_cells(legend, np.array([[*grade_range]]), [(grade - 1, 0, str(grade)) for grade in grade_range])
    legend.text(-0.8, 0, "variable", ha="right", va="center")
    legend.text(len(grade_range) - 0.2, 0, "conserved", va="center")
    legend = style.add_axes(figure, 4.6, height + 1.15, 0.24, 0.2)
    _draw_grade_cells(legend, np.zeros((1, 1)), [])
    legend.text(0.8, 0, "insufficient data", va="center")
    return figure


def _draw_grade_cells(axes: Axes, grades: Float64Array, letters: Iterable[tuple[int, int, str]]) -> None:
    """Draw a matrix of grades, in which 0 is insufficient data and NaN is blank, with `letters` as (x, y, text)."""
    colours = ListedColormap([defaults.INSUFFICIENT_DATA_COLOUR, *defaults.GRADE_COLOURS])
    axes.imshow(grades, cmap=colours, vmin=-0.5, vmax=colours.N - 0.5, aspect="auto", interpolation="nearest")
    labels = [Label(x, y, text, "white" if grades[y, x] == colours.N - 1 else style.INK) for x, y, text in letters]
    axes.add_artist(Labels(labels, 8, align="centre"))
    axes.set_axis_off()


def _describe_numbering(columns: pd.DataFrame, reference: str | None) -> str:
    if reference is None:
        return "alignment column"
    has_structure = "chain" in columns and (columns["position"] != columns["sequence_position"].astype(str)).any()
    return f"residue of {style.shorten_label(reference)}" + (", numbered as in the structure" if has_structure else "")


def _get_residue_numbers(positions: pd.Series) -> Float64Array:
    """Return positions as floats: NaN where they are undefined or have an insertion code."""
    return pd.to_numeric(positions, errors="coerce").to_numpy(float, na_value=np.nan)


def _set_residue_ticks(axes: Axes, columns: pd.DataFrame) -> None:
    """Label an axis of alignment columns with round positions in the reference."""
    numbers = _get_residue_numbers(columns["position"])
    ticks = MaxNLocator(integer=True, steps=[1, 2, 5, 10]).tick_values(0, len(columns))
    is_tick = numbers % max(ticks[1] - ticks[0], 1) == 0
    axes.set_xticks(columns["column"][is_tick], [f"{number:.0f}" for number in numbers[is_tick]])


def _draw_logo(axes: Axes, heights: Float64Array, alphabet: Alphabet) -> None:
    """Stack letters at x = 0, 1, ...; `heights` is in bits, with shape (columns, standard residues)."""
    letters, groups = STANDARD_LETTERS[alphabet], _AMINO_ACID_COLOURS if alphabet == "protein" else _BASE_COLOURS
    colour_of = {letter: colour for group, colour in groups.items() for letter in group}
    paths, colours = [], []
    for column, stack in enumerate(heights):
        order = np.argsort(stack, kind="stable")
        for residue, top in zip(order, stack[order].cumsum(), strict=True):
            if (height := stack[residue]) >= _MIN_LETTER_BITS:
                outline, codes = _get_glyph(letters[residue])
                paths.append(Path(outline * (_LETTER_WIDTH, 0.98 * height) + (column, top - height), codes))
                colours.append(colour_of.get(letters[residue], style.INK))
    axes.add_collection(PathCollection(paths, facecolors=colours, linewidths=0), autolim=False)
    axes.set(xlim=(-0.5, len(heights) - 0.5), ylim=(0, np.log2(len(letters))))


@cache
def _get_glyph(letter: str) -> tuple[Float64Array, UInt8Array]:
    """Return a letter's outline in a unit box centred on x = 0. The font's I has serifs, so it is not a solid block."""
    path = TextPath((0, 0), letter, prop=FontProperties(family="DejaVu Sans Mono", weight="bold"))
    box = path.get_extents()
    return (np.asarray(path.vertices) - box.min) / box.size - (0.5, 0), np.asarray(path.codes)


def _draw_complexity(axes: Axes, accuracy: Accuracy) -> None:
    table = accuracy.complexity[accuracy.complexity["score"] == accuracy.scoring.score]
    ranges = table[["complexity_from", "complexity_to", "alignments"]].itertuples(index=False)
    x_positions = np.arange(len(table))
    for column, colour, _ in _ACCURACY_SERIES:
        axes.bar(x_positions, table[column], color=colour)
    axes.set_xticks(x_positions, [f"{low:g} to {high:g}\nn = {count:,}" for low, high, count in ranges])
    axes.set(xlim=(-0.6, max(len(table), 4) - 0.4), ylim=(0, 100), ylabel=f"% found by {accuracy.scoring.score}")
    axes.set_xlabel("pattern complexity: the fraction of positions that allow several residues")


def _draw_track(
    axes: Axes, columns: pd.DataFrame, peaks: pd.DataFrame, known: Sequence[Site], first: int, last: int
) -> None:
    track = columns["score"].to_numpy()
    top, bottom = max(track.max(), 1e-3), min(track.min(), 0)
    in_peak = np.zeros(len(track), bool)
    for start, end in zip(peaks["start"], peaks["end"], strict=True):
        in_peak[start - 1 : end] = True
    shown, edges = track[first - 1 : last], np.arange(first, min(last, len(track)) + 2) - 0.5
    for values, colour in ((shown, style.FAINT), (shown * in_peak[first - 1 : last], style.ORANGE)):
        axes.fill_between(edges, np.append(values, 0), step="post", color=colour, linewidth=0)
    axes.plot(edges, np.append(shown, shown[-1]), drawstyle="steps-post", color=style.MUTED, linewidth=0.5)
    for site in known:
        axes.plot(
            [site.start - 0.5, site.end + 0.5],
            [bottom - 0.05 * top] * 2,
            color=style.GREEN,
            linewidth=4,
            solid_capstyle="butt",
        )
    axes.set(xlim=(first - 0.5, last + 0.5), ylim=(bottom - (0.1 * top if known else 0), 1.18 * top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if len(track) <= _MAX_CONSENSUS_COLUMNS:
        letters = [Label(column, bottom + 0.06 * top, letter) for column, letter in enumerate(columns["consensus"], 1)]
        axes.add_artist(Labels(letters, 7, align="centre"))

    label_positions: list[tuple[float, float]] = []
    label_width, label_height = 0.018 * (last - first + 1), 0.11 * top
    for rank, column, height in peaks[["rank", "column", "height"]].itertuples(index=False):
        if first <= column <= last:
            y = height + 0.03 * top
            while any(abs(column - x) < label_width and abs(y - other) < label_height for x, other in label_positions):
                y += label_height / 4
            label_positions.append((column, y))
            axes.text(column, y, str(rank), ha="center", va="bottom", weight="bold" if rank <= 3 else "normal")


def _build_panel(alignment: Alignment, columns: pd.DataFrame, peak: dict[Any, Any]) -> _Panel:
    spanned = np.arange(peak["start"] - 1, peak["end"])
    # Insertions in a few sequences would leave the logo mostly empty.
    occupancy = alignment.occupancy[spanned]
    shown = spanned[occupancy >= _MIN_LOGO_OCCUPANCY * occupancy.max()]
    heading = f"Peak {peak['rank']}: columns {peak['start']:,} to {peak['end']:,}"
    if pd.notna(peak.get("start_position")) and pd.notna(peak["end_position"]):
        heading = f"Peak {peak['rank']}: residues {peak['start_position']} to {peak['end_position']}"
    caption = ["No column is conserved enough for a pattern."]
    if pd.notna(peak["pattern"]):
        caption = [*textwrap.wrap(peak["pattern"], 140), f"matches {peak['matching']:,} of {peak['sequences']:,}"]
    return _Panel(heading, caption, shown, _format_column_labels(columns.iloc[shown]))


def _wrap_panels(panels: Iterable[_Panel]) -> list[tuple[int, float, _Panel]]:
    """Return each panel's row and left edge, wrapping at `_WIDTH`."""
    layout, row, left = [], 0, 0.0
    for panel in panels:
        if left and left + panel.width > _WIDTH:
            row, left = row + 1, 0
        layout.append((row, left, panel))
        left += panel.width + _LOGO_SPACING
    return layout


def _draw_panel(figure: Figure, left: float, top: float, alignment: Alignment, panel: _Panel) -> None:
    width, height = figure.get_size_inches()
    figure.text(left / width, 1 - (top + 0.15) / height, panel.heading, weight="bold")
    figure.text(left / width, 1 - (top + 0.23) / height, "\n".join(panel.caption), size=8, va="top")
    axes = style.add_axes(figure, left, top + 0.7, panel.logo_width, _LOGO_HEIGHT)
    profile = ColumnProfile(alignment.alphabet, alignment.counts[panel.columns])
    _draw_logo(axes, profile.frequencies * (profile.information * profile.occupancy)[:, None], alignment.alphabet)
    axes.set(ylabel="bits", xticks=[], yticks=np.linspace(0, int(axes.get_ylim()[1]), 3))
    # Genome coordinates are wider than a column, and then only some columns are labelled.
    max_label_width = _LABEL_CHARACTER_WIDTH * max(len(line) for label in panel.labels for line in label.split())
    step = math.ceil(max_label_width * len(panel.labels) / panel.logo_width)
    line_height = 0.1 * axes.get_ylim()[1] / _LOGO_HEIGHT
    labels = [
        Label(index, -number * line_height, line, style.MUTED)
        for index, label in list(enumerate(panel.labels))[::step]
        for number, line in enumerate(label.split(), start=1)
    ]
    axes.add_artist(Labels(labels, 6, align="centre"))


def _format_column_labels(columns: pd.DataFrame) -> list[str]:
    """Return the reference's residues with their positions or, if it has none in `columns`, the column numbers."""
    if "position" not in columns or columns["position"].isna().all():
        return [str(column) for column in columns["column"]]
    rows = columns[["residue", "position"]].itertuples(index=False)
    return [f"{residue}\n{position}" if pd.notna(position) else str(residue) for residue, position in rows]
