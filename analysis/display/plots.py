"""The analysis page as one picture."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from analysis.display.inspection import MATRIX_TITLES, Curve, Inspection
from analysis.display.palette import INK, label_colour
from analysis.readings import Reading
from analysis.seconds import clock
from analysis.structure import Level

_ACCENT, _MARK = "#3b49c9", "#d1462f"
_SHADES = "bone_r"
_BAND = 0.035


def plot(target: Path | BinaryIO, inspection: Inspection, readings: Sequence[Reading], title: str) -> None:
    """Write strips, novelty and readings over one time axis, then the matrices, paths and scape."""
    lanes = [(f"{r.annotator}: {level.name}", level) for r in readings for level in r.structure.levels]
    heights = [0.28] * len(lanes) + [0.7 if len(s) > 1 else 0.2 for s in inspection.strips.values()] + [0.7, 0.7]
    figure = Figure(figsize=(14, sum(heights) + 10.5), dpi=100)
    figure.text(0.5, 0.99, title, size=15, ha="center", va="top", parse_math=False)
    above, below = figure.subfigures(2, squeeze=False, height_ratios=[sum(heights) + 1, 9.5], facecolor="none").flat
    _over_time(above, inspection, lanes, heights)
    _squares(below, inspection, lanes[0][1])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(target)


def _over_time(figure: SubFigure, inspection: Inspection, lanes: list[tuple[str, Level]], heights: list[float]) -> None:
    margin = 0.5 / (sum(heights) + 1)
    layout = {"left": 0.16, "right": 0.98, "top": 1 - margin, "bottom": margin, "hspace": 0.15}
    rows = iter(figure.subplots(len(heights), sharex=True, height_ratios=heights, gridspec_kw=layout))
    for name, level in lanes:
        _lane(_named(next(rows), name), level)
    for name, strip in inspection.strips.items():
        _image(_named(next(rows), name), strip, (0, inspection.duration, 0, 1), cmap=_SHADES, aspect="auto")
    for curve in inspection.curves:
        _novelty(axes := _named(next(rows), curve.title.replace(" (", "\n(")), curve)
    axes.set_xlim(0, inspection.duration)
    clock_ticks(axes.xaxis, 12)


def _named(axes: Axes, name: str) -> Axes:
    axes.set_ylabel(name, rotation=0, ha="right", va="center", size=9, parse_math=False)
    axes.set_yticks([])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=9)
    return axes


def _lane(axes: Axes, level: Level) -> None:
    spans = list(level.spans())
    colours = [label_colour(segment.label) for _, _, segment in spans]
    axes.broken_barh([(start, end - start) for start, end, _ in spans], (0, 1), color=colours, **_edges(level))
    for start, end, segment in spans:
        if end - start > 0.007 * level.end * len(segment.label):
            axes.text((start + end) / 2, 0.45, segment.label, ha="center", va="center", size=8, color=INK)
    axes.set_ylim(0, 1)


def _edges(level: Level) -> dict[str, Any]:
    """Lines between segments, unless there are so many that the lines would hide them."""
    return {"edgecolor": "white", "linewidth": 0.7 if len(level.segments) < 100 else 0}


def _novelty(axes: Axes, curve: Curve) -> None:
    axes.fill_between(curve.times, curve.values, color=_ACCENT, alpha=0.35, linewidth=0)
    axes.plot(curve.peaks, np.interp(curve.peaks, curve.times, curve.values), ".", color=_MARK)
    axes.set_ylim(0, 1.15)


def _squares(figure: SubFigure, inspection: Inspection, level: Level) -> None:
    layout = {"left": 0.045, "right": 0.98, "top": 0.96, "bottom": 0.05, "wspace": 0.16, "hspace": 0.18}
    panels = dict(zip([*MATRIX_TITLES, "scape"], figure.subplots(2, 3, gridspec_kw=layout).flat, strict=True))
    end, matrices = inspection.duration, inspection.matrices
    hues = colormaps["hsv"](matrices["shift"] / 12)
    hues[matrices["shift"] == 0], hues[..., 3] = 0.45, matrices["invariant"]
    for name, title in MATRIX_TITLES.items():
        _image(panels[name], hues if name == "shift" else matrices[name], (0, end, 0, end), cmap=_SHADES)
        _framed(panels[name], title, level, end, both=name != "lag")
    panels["shift"].set_title("Shift index (grey: same key; hue: semitones)", size=10)
    panels["invariant"].set_title("Transposition-invariant, with paths", size=10)
    for path in inspection.paths:
        panels["invariant"].plot(path[:, 0], path[:, 1], color=_MARK, linewidth=1.2)
    _scape(panels["scape"], inspection.scape, end)
    _framed(panels["scape"], "Fitness scape (length against centre)", level, end, both=False)


def _scape(axes: Axes, scape: np.ndarray, duration: float) -> None:
    size = len(scape)
    centred = np.full((size, 2 * size), np.nan)
    for row in range(size):
        centred[row, row : 2 * size - row] = np.repeat(scape[row, : size - row], 2)
    _image(axes, centred / (scape.max() or 1), (0, duration, 0, duration), cmap="magma_r")


def _image(axes: Axes, values: np.ndarray, extent: tuple[float, float, float, float], **options: Any) -> None:
    axes.imshow(values, origin="lower", extent=extent, interpolation="nearest", vmin=0, vmax=1, **options)


def _framed(axes: Axes, title: str, level: Level, duration: float, *, both: bool) -> None:
    """A title, clock times, and the reading along the time axes."""
    band = _BAND * duration
    starts, lengths, colours = zip(*((a, b - a, label_colour(s.label)) for a, b, s in level.spans()), strict=True)
    axes.bar(starts, band, lengths, -band, align="edge", color=colours, **_edges(level))
    if both:
        axes.barh(starts, band, lengths, -band, align="edge", color=colours, **_edges(level))
    axes.set(xlim=(-band * both, duration), ylim=(-band, duration))
    axes.set_title(title, size=10)
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        clock_ticks(axis, 6)


def clock_ticks(axis: Any, most: int) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 1.2, 1.5, 3, 6, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(max(seconds, 0))))
