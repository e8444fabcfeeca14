"""Line charts as inline SVG. Runs' names stay out of them: the page has its own legend."""

import io
from collections.abc import Sequence

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #222222 #8c6d31 #7b4fd1".split()  # noqa: SIM905
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "nmt", "font.size": 10}

# A run's number, and its points.
Line = tuple[int, Sequence[float] | Sequence[str], Sequence[float]]


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def chart(
    lines: Sequence[Line], x_label: str, y_label: str, log: bool = False, markers: bool = True
) -> Markup:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(4.4, 3))
        figure.subplots_adjust(0.15, 0.16, 0.97, 0.97)
        axes = figure.subplots()
        for index, xs, ys in lines:
            axes.plot(xs, ys, marker="o" if markers else "", markersize=4, color=colour(index))
        axes.set(xlabel=x_label, ylabel=y_label)
        if log:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(LogFormatter())
            axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
        axes.grid(color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return Markup("<svg" + svg.getvalue().partition("<svg")[2])
