"""Draws how many times as fast as its peers auxtrace is, as SVG."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from rows import Figure, Ratio

WIDTH, MARGIN, TOP, BOTTOM = 760, 20, 66, 34
BARS_LEFT, BARS_RIGHT = 140, WIDTH - 80
HEADING_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 26, 19, 13
# It has a background of its own, since a page's theme need not be the one that the system prefers.
STYLE = """
svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --grid: #d8dee4;
      --met: #2f7ed8; --missed: #d9822b; font: 12px system-ui, "DejaVu Sans", sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --grid: #30363d; --met: #4493f8 }
}
text { fill: var(--ink) } .faint { fill: var(--faint) } .bold { font-weight: 600 }
.title { font-size: 15px } .end { text-anchor: end } .middle { text-anchor: middle }
.paper { fill: var(--paper) } .grid { fill: var(--grid) } .target { fill: var(--ink) }
.met { fill: var(--met) } .missed { fill: var(--missed) }
"""


def text(x: float, y: float, words: str, classes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{classes}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, classes: str) -> str:
    return (f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
            f'class="{classes}"/>')


def axis_ticks(most: float) -> range:
    """At most eight round steps, from 0 to at least `most`."""
    step = next(step * 10 ** power for power in range(9) for step in (1, 2, 5)
                if 8 * step * 10 ** power >= most)
    return range(0, math.ceil(most / step) * step + 1, step)


def legend() -> Iterator[str]:
    for x, width, kind in (WIDTH - 250, 12, "met"), (WIDTH - 180, 12, "missed"), \
            (WIDTH - 80, 2, "target"):
        yield box(x, 20, width, 12, kind)
        yield text(x + width + 6, 30, kind, "faint")


def draw_row(figure: Figure, y: float, ticks: range) -> Iterator[str]:
    scale = (BARS_RIGHT - BARS_LEFT) / ticks[-1]
    top = y + (ROW_HEIGHT - BAR_HEIGHT) / 2
    yield from (box(BARS_LEFT + tick * scale, y, 1, ROW_HEIGHT, "grid") for tick in ticks)
    yield text(BARS_LEFT - 8, top + 11, figure.trace, "end faint")
    yield box(BARS_LEFT, top, figure.value * scale, BAR_HEIGHT,
              "missed" if figure.met is False else "met")
    if figure.least:
        yield box(BARS_LEFT + figure.least * scale - 1, y + 1, 2, ROW_HEIGHT - 2, "target")
    yield text(WIDTH - MARGIN, top + 11, figure.amount, "bold end")


def draw(results: Sequence[tuple[Ratio, Figure]], machine: str) -> str:
    ticks = axis_ticks(max((max(f.value, f.least or 0) for _, f in results), default=1))
    title = "How many times as fast auxtrace is"
    parts = [text(MARGIN, 30, title, "title bold"), *legend(),
             text(MARGIN, 50, f"Whole processes, on {machine}. Only exact-match is a trace from "
                  "hardware.", "faint")]
    y = TOP - 8
    for row, group in groupby(results, key=lambda result: result[0]):
        y += HEADING_HEIGHT
        same = row.baseline.name.removeprefix("perf ") in row.ours.name
        parts.append(text(MARGIN, y - 6, f"{row.ours.name}, against "
                          + ("the same in perf" if same else row.baseline.name)))
        for _, figure in group:
            parts += draw_row(figure, y, ticks)
            y += ROW_HEIGHT
    parts += (text(BARS_LEFT + (BARS_RIGHT - BARS_LEFT) * tick / ticks[-1], y + 16, f"{tick}×",
                   "middle faint") for tick in ticks)
    height = y + BOTTOM
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
                      f'viewBox="0 0 {WIDTH} {height}" role="img">',
                      f"<title>{title}</title>", f"<style>{STYLE}</style>",
                      box(0, 0, WIDTH, height, "paper"), *parts, "</svg>\n"])
