#!/usr/bin/env python3
"""Draws docs/performance.png from two tables of docs/performance.md, so that each figure stands once."""

import importlib
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent.parent / "docs"
OURS, OTHERS = "#1f6fb2", "#a9b2ba"
COLUMNS = 3


def table(page: str, heading: str) -> list[list[str]]:
    """The first one under the heading: its header, and then its rows."""
    block = next(part for part in page.split(f"## {heading}\n\n")[1].split("\n\n") if part.startswith("|"))
    header, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in block.splitlines())
    return [header, *rows]


def draw_speed(panel: Any, rows: list[list[str]]) -> None:
    names = [row[0].replace("_", "\n").replace(" ", "\n") for row in rows]
    bars = panel.bar(names, [float(row[2]) for row in rows], color=OURS)
    panel.bar_label(bars, [row[2] for row in rows], padding=2)
    panel.axhline(1, color=OTHERS, zorder=0)
    panel.set_title("Kernels with KJIT_CONSTANT, times as fast as nvcc's (the line)", loc="left", fontsize=11)
    panel.margins(x=0.02, y=0.15)
    panel.set_yticks([])


def draw_times(panel: Any, header: list[str], row: list[str]) -> None:
    medians = {who: cell.split()[0] for who, cell in zip(header[1:], row[1:], strict=True) if cell}
    colours = [OURS if who == "kjit" else OTHERS for who in medians]
    bars = panel.barh(list(medians), [float(text) for text in medians.values()], color=colours)
    panel.bar_label(bars, list(medians.values()), padding=3)
    panel.set_title(row[0], loc="left", fontsize=10)
    panel.invert_yaxis()
    panel.margins(x=0.2)
    panel.set_xticks([])


def main() -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    page = (DOCS / "performance.md").read_text()
    header, *rows = table(page, "Builds and loads")
    figure = pyplot.figure(figsize=(3.6 * COLUMNS, 6.8), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(2, 3))
    draw_speed(top.subplots(), table(page, "Specialised kernels")[1:])
    for panel, row in zip(bottom.subplots(len(rows) // COLUMNS, COLUMNS).flat, rows, strict=True):
        draw_times(panel, header, row)
    for panel in figure.axes:
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    figure.savefig(DOCS / "performance.png", dpi=110)


if __name__ == "__main__":
    main()
