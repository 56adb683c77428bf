"""The style, layout and saving of every figure."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

# Okabe and Ito's colours, which colour-blind readers can tell apart.
INK = "#222222"
MUTED = "#6b6b6b"
FAINT = "#b9b9b9"
STRIPE = "#f3f3f3"
BLUE = "#0072b2"
ORANGE = "#e69f00"
RED = "#d55e00"
GREEN = "#009e73"

MARGIN = 0.3
"""The margin around a figure, in inches."""

_MAX_LABEL_LENGTH = 60
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name like $x$ is text
    "font.size": 9,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # text that can be searched and edited
}


@contextmanager
def apply_style() -> Iterator[None]:
    """Apply the style, as a decorator or context manager, without changing the caller's settings."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def create_figure(width: float, height: float, title: str, subtitle: str) -> Figure:
    """Create a figure of this size in inches. The titles occupy its top 0.8 inches."""
    figure = Figure((width, height), dpi=130 if height < 30 else 100)
    figure.text(MARGIN / width, 1 - 0.35 / height, title, size=13, weight="bold")
    figure.text(MARGIN / width, 1 - 0.45 / height, subtitle, color=MUTED, va="top")
    return figure


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes, positioned in inches from the top left. An automatic layout would render every label twice."""
    figure_width, figure_height = figure.get_size_inches()
    return figure.add_axes(
        (left / figure_width, 1 - (top + height) / figure_height, width / figure_width, height / figure_height)
    )


def shorten_label(label: str) -> str:
    """Put `label` on one line, and elide the middle of a long one, since names often differ at the end."""
    label = " ".join(label.split())
    half = _MAX_LABEL_LENGTH // 2
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: half - 1]}\N{HORIZONTAL ELLIPSIS}{label[-half:]}"


def estimate_label_width(labels: list[str], size: float) -> float:
    """Estimate the width in inches of the longest label at font size `size`."""
    ems = max(0.6 * len(label) + 0.15 * sum(map(str.isupper, label)) for label in labels)
    return ems * size / 72 + 0.15


@apply_style()
def save_figures(figures: Iterable[tuple[str, Figure]], directory: Path) -> None:
    """Write each figure as NAME.png, and all of them as figures.pdf.

    Args:
        figures: Pairs of name and figure.
        directory: An existing output directory.

    Raises:
        OSError: A file cannot be written.
    """
    # Without a date in it, the same run gives the same bytes.
    with PdfPages(directory / "figures.pdf", metadata={"CreationDate": None}) as pdf:
        for name, figure in figures:
            _save_png(figure, directory / f"{name}.png")
            pdf.savefig(figure)


def _save_png(figure: Figure, path: Path) -> None:
    """Save a palette PNG. Galaxy decodes every PNG in pure Python, and a palette more than halves that time."""
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGB", size, pixels, "raw", "RGBX")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, dpi=(figure.dpi, figure.dpi), compress_level=3)
