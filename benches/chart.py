#!/usr/bin/env python3
"""Draws docs/crates.svg and docs/peers.svg from the tables of docs/performance.md. It needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"


def table(corner: str) -> dict[str, dict[str, str]]:
    """The table whose first cell is `corner`, by column and then by row."""
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    lines = text[text.index(f"| {corner} |") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip(" *") for cell in line.strip("|").split("|")] for line in lines)
    return {name: {row[0]: row[at] for row in rows} for at, name in enumerate(header)}


def draw(name: str, panels: dict[str, dict[str, float]], highlighted: str, caption: str) -> None:
    """One panel of bars for each title, with a line at 1."""
    height = 1 + 0.27 * len(next(iter(panels.values())))
    figure, axes = plt.subplots(1, len(panels), figsize=(8.5, height), sharex=True, sharey=True, layout="constrained")
    for panel, (title, bars) in zip(axes, panels.items()):
        colours = ["#1f6feb" if label.startswith(highlighted) else "#afb8c1" for label in bars]
        panel.bar_label(panel.barh(list(bars), list(bars.values()), color=colours), fmt="%.2f", padding=3)
        panel.axvline(1, color="#57606a", linewidth=0.8, linestyle=":", zorder=0)
        panel.set_title(title, fontsize=11)
        panel.margins(x=0.2)
        panel.spines[["top", "right"]].set_visible(False)
    axes[0].invert_yaxis()
    figure.supxlabel(caption, fontsize=10)
    figure.savefig(DOCS / name, metadata={"Date": None})


plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})

crates = table("Crate")
draw(
    "crates.svg",
    {
        f"{size} jobs": {name: float(cell.split("/")[0]) for name, cell in crates[size].items()}
        for size in ["Small", "Medium", "Large"]
    },
    "Geometric mean",
    "Time with the patch over time on rayon, which is the dotted line; two cores; less is better",
)

loops = table("Runtime")
draw(
    "peers.svg",
    {mode: {name: float(cell) for name, cell in loops[mode].items()} for mode in ["Back to back", "1 ms apart"]},
    "Granule",
    "Time over the plain loop's on two cores, geometric mean of thirty loops; less is better",
)
