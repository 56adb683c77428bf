import io
from itertools import pairwise

import pytest
from matplotlib.collections import PathCollection

from domsieve import Alignment, InputError, plot_grades, plot_track, score_columns
from tests.alignment_helpers import get_rows, make_planted_alignment, make_random_rows


def render_figure(figure):
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return figure


def test_plot_track_scales_letters_by_information():
    figure = plot_track(score_columns(make_planted_alignment(1)), logos=1)
    (letters,) = (collection for collection in figure.axes[1].collections if isinstance(collection, PathCollection))
    heights = sorted(path.get_extents().height for path in letters.get_paths())
    assert heights == pytest.approx([4.32] * 7, rel=0.03)


@pytest.mark.parametrize(("width", "rows"), [(50, 1), (5000, 5)])
def test_plot_track_wraps_rows_and_numbers_peaks(width, rows):
    scores = score_columns(Alignment.from_sequences(make_random_rows(1, 8, width), "$x$"))
    figure = render_figure(plot_track(scores, logos=2))
    numbers = sorted(
        int(text.get_text()) for axes in figure.axes[:rows] for text in axes.texts if text.get_text().isdigit()
    )
    assert (len(figure.axes), numbers) == (rows + 2, scores.peaks["rank"][:10].tolist())


def test_plot_track_reports_missing_peaks():
    figure = render_figure(plot_track(score_columns(Alignment.from_sequences(["M", "K"]))))
    assert "no peak" in figure.texts[1].get_text()


def test_plot_track_avoids_overlapping_labels():
    rows = get_rows(make_planted_alignment(1))
    alignment = Alignment.from_sequences({f"{name}/113836001-113836120": row for name, row in rows.items()})
    figure = plot_track(score_columns(alignment, first_as_reference=True), logos=1)
    axes = figure.axes[-1]
    (artist,) = axes.artists
    positions = [label for label in artist.labels if len(label.text) == 9]
    boxes = [axes.text(*label[:3], size=artist.size, ha="center").get_window_extent() for label in positions]
    assert len(boxes) > 1
    assert all(one.x1 < other.x0 for one, other in pairwise(boxes))


def make_offset_alignment():
    """Return an alignment whose reference starts at residue 101, after 20 columns of gaps."""
    rows = make_random_rows(1, 12, 120, gaps=0)
    return Alignment.from_sequences({"P1/101-200": "-" * 20 + rows[0][20:], **{row: row for row in rows[1:]}})


def test_plot_track_labels_axis_with_reference_positions():
    axes = plot_track(score_columns(make_offset_alignment(), reference="P1")).axes[0]
    ticks = {int(label.get_text()): label.get_position()[0] for label in axes.get_xticklabels()}
    assert len(ticks) >= 3
    assert ticks == {position: position - 80 for position in ticks}


def test_plot_grades_colours_reference_residues():
    scores = score_columns(make_offset_alignment(), score="rate", reference="P1")
    residues = scores.columns.dropna(subset="position")
    axes = render_figure(plot_grades(scores)).axes[0]
    letters, numbers = (artist.labels for artist in axes.artists)
    assert (
        axes.images[0].get_array().compressed().tolist()
        == (residues["grade"] * ~residues["insufficient_data"]).tolist()
    )
    assert [label.text for label in letters] == residues["residue"].tolist()
    assert (numbers[0].x, numbers[0].text) == (9, "110")


def test_plot_grades_rejects_scores_without_grades():
    with pytest.raises(InputError, match="no grades"):
        plot_grades(score_columns(make_offset_alignment()))
