"""Thousands of one-line labels as one artist."""

from functools import cache
from typing import Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform
from numpy.typing import NDArray

from domsieve.plots.style import INK

Align = Literal["left", "centre", "right"]

_OVERHANGS = {"left": 0, "centre": 0.5, "right": 1}  # the fraction of a label that lies before its point
_MIDDLE_TO_BASELINE = 0.33  # of the font's size
_PHASES = 3  # subpixel offsets at which a glyph can begin
_MAX_EMBEDDED_LABELS = 300  # with more, a PDF uses the viewer's font


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: str = INK


class Labels(Artist):
    """Labels at data coordinates. Plain ASCII skips Matplotlib's per-label text shaping and rasterising."""

    zorder = 3

    def __init__(self, labels: list[Label], size: float, *, align: Align = "left") -> None:
        super().__init__()
        self.labels = [label for label in labels if label.text]
        self.size, self.font, self.overhang = size, FontProperties(size=size), _OVERHANGS[align]

    def draw(self, renderer: RendererBase) -> None:
        self._draw_as_text(renderer, [label for label in self.labels if not _is_plain(label)], self.font)
        plain = list(filter(_is_plain, self.labels))
        if isinstance(renderer, RendererAgg):
            for colour in dict.fromkeys(label.colour for label in plain):
                self._draw_as_markers(renderer, [label for label in plain if label.colour == colour])
        elif len(plain) > _MAX_EMBEDDED_LABELS and isinstance(self.figure.canvas, FigureCanvasPdf):
            # Every PDF viewer has Helvetica, and sets it itself.
            with mpl.rc_context({"pdf.use14corefonts": True}):
                self._draw_as_text(
                    renderer, plain, FontProperties(family=["sans-serif"], weight="medium", size=self.size)
                )
        else:
            self._draw_as_text(renderer, plain, self.font)

    def _compute_baseline_points(self, renderer: RendererBase, labels: list[Label]) -> NDArray[np.float64]:
        """Return each label's baseline anchor in pixels."""
        points = self.get_transform().transform(np.reshape([(label.x, label.y) for label in labels], (-1, 2)))
        return np.asarray(points - (0, renderer.points_to_pixels(_MIDDLE_TO_BASELINE * self.size)))

    def _draw_as_text(self, renderer: RendererBase, labels: list[Label], font: FontProperties) -> None:
        height, context = renderer.get_canvas_width_height()[1], renderer.new_gc()
        width = cache(lambda text: renderer.get_text_width_height_descent(text, font, False)[0])
        for label, (x, y) in zip(labels, self._compute_baseline_points(renderer, labels).tolist(), strict=True):
            if self.overhang:
                x -= self.overhang * width(label.text)
            context.set_foreground(label.colour)
            renderer.draw_text(context, x, height - y if renderer.flipy() else y, label.text, font, 0)
        context.restore()

    def _draw_as_markers(self, renderer: RendererAgg, labels: list[Label]) -> None:
        """Draw labels of one colour with each glyph as a marker, which is rasterised once for all its positions."""
        points, face = self._compute_baseline_points(renderer, labels), get_font(findfont(self.font))
        face.set_size(self.size, renderer.dpi)
        letters = np.array([label.text for label in labels], bytes)[:, None].view(np.uint8)
        advances, outlines = np.zeros(128), {}
        for letter in np.unique(letters[letters > 0]).tolist():
            advances[letter] = face.load_char(letter).linearHoriAdvance / 2**16
            outlines[letter] = Path(*face.get_path())
        widths = advances[letters]
        ends = widths.cumsum(axis=1)
        starts = points[:, :1] - self.overhang * ends[:, -1:] + ends - widths
        x, phases = np.divmod(np.round(_PHASES * starts), _PHASES)
        positions = np.stack(np.broadcast_arrays(x, points[:, 1:].round()), axis=-1)

        context, colour = renderer.new_gc(), mpl.colors.to_rgba(labels[0].colour)
        context.set_linewidth(0)
        context.set_snap(False)
        for letter, outline in outlines.items():
            is_letter = letters == letter
            for phase in np.unique(phases[is_letter]):
                offsets, shift = (
                    Path(positions[is_letter & (phases == phase)]),
                    Affine2D().translate(phase / _PHASES, 0),
                )
                renderer.draw_markers(context, outline, shift, offsets, IdentityTransform(), colour)
        context.restore()


def _is_plain(label: Label) -> bool:
    return label.text.isascii() and label.text.isprintable()
