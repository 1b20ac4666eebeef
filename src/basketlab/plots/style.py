"""The look of every figure."""

from pathlib import Path

import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterMathtext, NullFormatter

# Okabe and Ito's colour-blind-safe colours. Blue and orange are kept for the sign of an effect.
COMPLEMENT = "#0072B2"
SUBSTITUTE = "#E69F00"
NEUTRAL = "#666666"
PALETTE = ["#009E73", "#CC79A7", "#332288", "#999999", "#882255", "#88CCEE", "#999933"]


def use_style() -> None:
    """Apply the style. Text is never parsed as maths, so a product's name shows as typed."""
    plt.style.use("seaborn-v0_8-whitegrid")
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "figure.constrained_layout.use": True,
            "figure.dpi": 100,
            "figure.figsize": (7.5, 3.8),
            "font.family": "DejaVu Sans",
            "grid.color": "#E8E8E8",
            "svg.fonttype": "none",
            "svg.hashsalt": "basketlab",
            "text.parse_math": False,
        }
    )


def save(figure: Figure, path: Path) -> None:
    """Write an SVG that is the same, byte for byte, on every run."""
    # A log scale's own labels are maths, which this style would show as their source.
    for axis in figure.findobj(Axis):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:,.10g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(NullFormatter())
    figure.savefig(path, metadata={"Date": None, "Creator": None}, bbox_inches="tight")
