"""Line charts, drawn with matplotlib, and contact sheets, drawn with Pillow."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from regalia.maths.arrays import Array, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#6b6b00")
_INK, _FAINT, _ALARM = "#30343c", "#e2e5ea", "#d02020"
#: The layout in pixels: a panel with its margins, and the margins left, right, above and below its axes.
_PANEL_WIDTH, _PANEL_HEIGHT = 520, 190
_LEFT, _RIGHT, _ABOVE, _BELOW = 48, 20, 28, 26
_DPI = 100
#: The length of a dash, in widths of its line.
_DASH = 6
_STYLE = {
    "text.parse_math": False,  # Titles and labels are users' names, in which `$` is only a character.
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": _FAINT,
    "text.color": _INK,
}


@dataclass(frozen=True)
class Panel:
    """Some named curves over one axis of time."""

    title: str
    times: Floats
    curves: Mapping[str, Floats]
    #: A level that is marked with a line.
    threshold: float | None = None


def contact_sheet(frames: Sequence[Array], labels: Sequence[str]) -> Array:
    """Pictures of one size in a grid, each with a label."""
    height, width = frames[0].shape[:2]
    columns = len(frames) if len(frames) <= 4 else math.ceil(math.sqrt(1.6 * len(frames)))
    columns = math.ceil(len(frames) / math.ceil(len(frames) / columns))
    sheet = PIL.Image.new("RGB", (columns * width, math.ceil(len(frames) / columns) * height), "white")
    pen, font = PIL.ImageDraw.Draw(sheet), PIL.ImageFont.load_default(max(height // 24, 10))
    for number, (frame, label) in enumerate(zip(frames, labels, strict=True)):
        left, top = number % columns * width, number // columns * height
        sheet.paste(PIL.Image.fromarray(frame), (left, top))
        pen.text((left + 6, top + 4), label, _INK, font)
    return np.asarray(sheet)


def chart(rows: Sequence[Sequence[Panel]]) -> Array:
    """Panels in a grid under one legend, as uint8 (height, width, 3). A curve has the same colour in all of them."""
    # Importing matplotlib takes about half a second, which only a chart should cost.
    import matplotlib.style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    names = list({name: None for row in rows for panel in row for name in panel.curves})
    colors = {name: _COLORS[number % len(_COLORS)] for number, name in enumerate(names)}
    width = max(map(len, rows), default=1) * _PANEL_WIDTH
    # "default" sets aside the user's own matplotlibrc, which might send the names through TeX.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(dpi=_DPI)
        canvas = FigureCanvasAgg(figure)
        labels = [_one_line(name) for name in names]
        column_width = 60 + 7 * max(map(len, labels), default=0)  # A line's sample, and 7 pixels a character.
        handles = [Line2D([], [], color=color, linewidth=2) for color in colors.values()]
        legend = figure.legend(handles, labels, loc="upper left", ncols=max(width // column_width, 1), frameon=False)
        height = math.ceil(legend.get_window_extent().height) + 12 + len(rows) * _PANEL_HEIGHT
        figure.set_size_inches(width / _DPI, height / _DPI)
        for row_from_bottom, row in enumerate(reversed(rows)):
            for column, panel in enumerate(row):
                x, y = column * _PANEL_WIDTH + _LEFT, row_from_bottom * _PANEL_HEIGHT + _BELOW
                size = (_PANEL_WIDTH - _LEFT - _RIGHT) / width, (_PANEL_HEIGHT - _ABOVE - _BELOW) / height
                _draw_panel(figure.add_axes((x / width, y / height, *size)), panel, colors)
        pixels, shape = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    return np.frombuffer(pixels, np.uint8).reshape(shape[1], shape[0], 4)[..., :3]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _draw_panel(axes: "Axes", panel: Panel, colors: Mapping[str, str]) -> None:
    start, end = float(panel.times[0]), float(panel.times[-1])
    highest = max(1.0, panel.threshold or 0, *(float(curve.max()) for curve in panel.curves.values()))
    axes.set(title=_one_line(panel.title), xlim=(start, max(end, start + 1e-3)), ylim=(0, 1.1 * highest))
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter("{x:g} s")
    if panel.threshold is not None:
        axes.axhline(panel.threshold, color=_ALARM, linestyle="--", linewidth=0.8)
    marker = "o" if len(panel.times) == 1 else ""
    for number, (name, curve) in enumerate(panel.curves.items()):
        # Unclipped and above the frame, so that a curve that stays at zero can be seen.
        axes.plot(panel.times, curve, color=colors[name], marker=marker, clip_on=False, zorder=3)
        # Again in dashes that take turns, so that curves which lie on each other can all be seen.
        dashes = _DASH * number, (_DASH, _DASH * (len(panel.curves) - 1))
        axes.plot(panel.times, curve, color=colors[name], linestyle=dashes, clip_on=False, zorder=4)
