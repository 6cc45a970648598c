#!/usr/bin/env python3
"""Draws docs/peers.svg from the summary table of docs/performance.md. It needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
MODES = {"Geometric mean, hot": "Back to back", "Geometric mean, idle": "1 ms between calls"}

text = (DOCS / "performance.md").read_text()


def row(label):
    cells = re.search(rf"^\| {label} \|(.*)\|$", text, re.M)[1].split("|")
    return [cell.strip() for cell in cells]


plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})
peers = row("Summary")
figure, panels = plt.subplots(1, 2, figsize=(8.5, 3.2), sharex=True, sharey=True, layout="constrained")
for panel, (label, title) in zip(panels, MODES.items()):
    colours = ["#1f6feb" if peer.startswith("Granule") else "#afb8c1" for peer in peers]
    panel.bar_label(panel.barh(peers, list(map(float, row(label))), color=colours), fmt="%.2f", padding=3)
    panel.axvline(1, color="#57606a", linewidth=0.8, linestyle=":", zorder=0)
    panel.set_title(title, fontsize=11)
    panel.margins(x=0.12)
    panel.spines[["top", "right"]].set_visible(False)
panels[0].invert_yaxis()
figure.supxlabel("Time over the plain loop's on two cores, geometric mean of thirty loops; less is better", fontsize=10)
figure.savefig(DOCS / "peers.svg", metadata={"Date": None})
