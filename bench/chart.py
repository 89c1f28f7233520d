#!/usr/bin/env python3
"""Draws docs/performance.png from the first table of docs/performance.md, so that each figure stands once."""

import importlib
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
COLOURS = {"kjit": "#1f6fb2"}
OTHERS = "#a9b2ba"
COLUMNS = 3


def first_table(page: str) -> list[list[str]]:
    block = next(part for part in page.split("\n\n") if part.startswith("|"))
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in block.splitlines()]


def main() -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    header, _, *rows = first_table((DOCS / "performance.md").read_text())
    figure, panels = pyplot.subplots(len(rows) // COLUMNS, COLUMNS, figsize=(3.6 * COLUMNS, 4.2), layout="constrained")
    for panel, (title, *cells) in zip(panels.flat, rows, strict=True):
        medians = {who: cell.split()[0] for who, cell in zip(header[1:], cells, strict=True) if cell[:1].isdigit()}
        bars = panel.barh(
            list(medians),
            [float(text) for text in medians.values()],
            color=[COLOURS.get(who, OTHERS) for who in medians],
        )
        panel.bar_label(bars, list(medians.values()), padding=3)
        panel.set_title(title, loc="left", fontsize=10)
        panel.invert_yaxis()
        panel.margins(x=0.18)
        panel.set_xticks([])
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(DOCS / "performance.png", dpi=110)


if __name__ == "__main__":
    main()
