"""Line charts and contact sheets, drawn with Pillow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from regalia.maths.arrays import Array, Floats

_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#6b6b00")
_INK, _FAINT, _ALARM = "#30343c", "#e2e5ea", "#d02020"
#: Charts are drawn this many times too large and then reduced, since Pillow's lines are not anti-aliased.
_ZOOM = 2
_PANEL = 520, 190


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
    """Panels in a grid, under one legend. A curve has the same colour in all of them."""
    names = list({name: None for row in rows for panel in row for name in panel.curves})
    colors = {name: _COLORS[number % len(_COLORS)] for number, name in enumerate(names)}
    width, height = _PANEL[0] * _ZOOM, _PANEL[1] * _ZOOM
    across, font = max(map(len, rows), default=1), PIL.ImageFont.load_default(12 * _ZOOM)
    legend: list[tuple[str, float, int]] = []
    left, top = 16.0 * _ZOOM, 16 * _ZOOM
    for name in names:
        needed = font.getlength(name) + 44 * _ZOOM
        if left + needed > across * width and legend:
            left, top = 16 * _ZOOM, top + 18 * _ZOOM
        legend.append((name, left, top))
        left += needed
    top += 16 * _ZOOM
    canvas = PIL.Image.new("RGB", (across * width, top + len(rows) * height), "white")
    pen = PIL.ImageDraw.Draw(canvas)
    pen.font = font
    for name, x, y in legend:
        pen.line([x, y, x + 18 * _ZOOM, y], colors[name], 3 * _ZOOM)
        pen.text((x + 24 * _ZOOM, y), " ".join(name.split()), _INK, anchor="lm")
    for number, row in enumerate(rows):
        for column, panel in enumerate(row):
            _draw_panel(pen, panel, colors, column * width, top + number * height)
    return np.asarray(canvas.reduce(_ZOOM))


def _ticks(low: float, high: float) -> Floats:
    """Round numbers between two bounds, about five of them."""
    rough = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    return np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step


def _draw_panel(pen: PIL.ImageDraw.ImageDraw, panel: Panel, colors: Mapping[str, str], x: int, y: int) -> None:
    left, right = x + 48 * _ZOOM, x + (_PANEL[0] - 20) * _ZOOM
    top, bottom = y + 28 * _ZOOM, y + (_PANEL[1] - 26) * _ZOOM
    start, end = float(panel.times[0]), max(float(panel.times[-1]), float(panel.times[0]) + 1e-3)
    highest = 1.1 * max(1.0, panel.threshold or 0, *(float(curve.max()) for curve in panel.curves.values()))

    def level(value: float) -> float:
        return bottom + (top - bottom) * value / highest

    pen.text((left, y + 14 * _ZOOM), " ".join(panel.title.split()), _INK, anchor="lm")
    for value in _ticks(0, highest):
        pen.line([left, level(value), right, level(value)], _FAINT, _ZOOM)
        pen.text((left - 6 * _ZOOM, level(value)), f"{value:g}", _INK, anchor="rm")
    for time in _ticks(start, end):
        pen.text(
            (left + (right - left) * (time - start) / (end - start), bottom + 12 * _ZOOM),
            f"{time:g} s",
            _INK,
            anchor="mm",
        )
    if panel.threshold is not None:
        for dash in range(left, right, 10 * _ZOOM):
            pen.line([dash, level(panel.threshold), dash + 5 * _ZOOM, level(panel.threshold)], _ALARM, _ZOOM)
    across = left + (right - left) * (panel.times - start) / (end - start)
    for name, curve in panel.curves.items():
        points = np.stack([across, bottom + (top - bottom) * curve / highest], 1)
        pen.line(
            points.repeat(2 if len(points) == 1 else 1, 0).reshape(-1).tolist(), colors[name], 2 * _ZOOM, joint="curve"
        )
