import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import domsieve
from domsieve.plots.labels import Label, Labels
from domsieve.plots.style import apply_style
from tests.helpers import AWKWARD_NAMES, make_random_tree


def make_flags(tree, weak):
    rows = [(genome, "core", 1e-50) for genome in tree.leaf_names] + [(genome, "$x$", 0.03) for genome in weak]
    return domsieve.flag_isolated(pd.DataFrame(rows, columns=["genome", "family", "evalue"]), tree)


def get_texts(figure):
    return [label.text for artist in figure.axes[0].artists for label in artist.labels]


@pytest.mark.parametrize("leaves", [10, 1000])
def test_plot_tree_labels_every_genome(leaves):
    tree = make_flags(make_random_tree(1, leaves), []).tree
    figure = domsieve.plot_tree(tree)
    assert get_texts(figure) == list(tree.tree.leaf_names)
    row_points = figure.axes[0].get_position().height * figure.get_figheight() * 72 / leaves
    assert 7 <= figure.axes[0].artists[0].font.get_size() < row_points


@pytest.mark.parametrize("name", ["Bacillus sp. K_12", "Müller"])
@pytest.mark.parametrize(("align", "ha"), [("left", "left"), ("centre", "center"), ("right", "right")])
@matplotlib.rc_context({"text.hinting": "none"})
def test_labels_match_matplotlib_text_positions(name, align, ha):
    def ink(draw):
        figure = Figure((4, 1))
        axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        draw(axes)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.argwhere(np.asarray(canvas.buffer_rgba())[..., 0] < 128).mean(axis=0)

    ours = ink(lambda axes: axes.add_artist(Labels([Label(0.5, 0.7, name)], 10, align=align)))
    assert ours == pytest.approx(ink(lambda axes: axes.text(0.5, 0.7, name, ha=ha, va="center_baseline")), abs=2)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("format", ["png", "pdf", "svg"])
def test_save_figures_accepts_many_labels_and_control_characters(format, caplog):
    figure, saved = Figure(), io.BytesIO()
    figure.add_subplot().add_artist(Labels([Label(0, 0, name) for name in ["a\x07b", *400 * ["c"]]], 8))
    figure.savefig(saved, format=format)
    assert (b"/Helvetica" in saved.getvalue(), caplog.messages) == (format == "pdf", [])


def test_plot_family_shows_values_and_names_as_text():
    tree = domsieve.Tree.from_parents([-1] + [0] * 13, [1.0] * 14, ["", r"$\bad{$", *AWKWARD_NAMES])
    figure = domsieve.plot_family(make_flags(tree, ["NA"]), "$x$")
    figure.savefig(io.BytesIO())
    shown = get_texts(figure)
    assert shown[shown.index("NA") :][:4] == ["NA", "0.03", "1", "flagged"]
    assert set(AWKWARD_NAMES) < set(shown)


def test_plot_family_collapses_large_tree():
    shown = get_texts(domsieve.plot_family(make_flags(make_random_tree(1, 1000), ["g007", "g500"]), "$x$"))
    folded = [int(text.split()[0]) for text in shown if text.endswith("without it")]
    named = [text for text in shown if text.startswith("g")]
    assert {"g007", "g500"} <= set(named)
    assert sum(folded) + len(named) == 1000
    assert len(folded) + len(named) < 100


def test_overview_plots_draw_the_counts():
    flags = make_flags(make_random_tree(1, 12), ["g003"])
    everything, isolated = (patch.get_data().values for patch in domsieve.plot_evalues(flags).axes[0].patches)
    assert (everything[0], everything.sum(), isolated.sum()) == (12, 13, 1)
    genomes = domsieve.plot_genomes(flags)
    assert get_texts(genomes)[0] == "g003"
    assert genomes.axes[0].collections[0].get_segments()[0].tolist() == [[0, 0], [1, 0]]


def test_save_figures_preserves_png_colours(tmp_path):
    tree = make_random_tree(1, 30)
    figure = domsieve.plot_family(make_flags(tree, tree.leaf_names[:3]), "$x$")
    domsieve.save_figures([("family", figure)], tmp_path)
    with apply_style():
        figure.savefig(tmp_path / "exact.png", dpi="figure")
    ours, exact = (matplotlib.image.imread(tmp_path / name)[..., :3] for name in ("family.png", "exact.png"))
    assert np.abs(ours - exact).max() < 0.04
