"""The report's charts, as SVG."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scenetag.training.metrics import Ranking

_MOST_IN_A_LEGEND = 10
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "font.size": 9}  # a label may hold a $


@matplotlib.rc_context(_STYLE)
def roc_chart(rankings: Mapping[str, Ranking]) -> bytes:
    """Each class against the rest. Of many classes, only the weakest are named."""
    axes = _axes("false positive rate", "true positive rate")
    axes.plot([0, 1], [0, 1], ":", color="grey", linewidth=1)
    named = {}
    for place, label in enumerate(sorted(rankings, key=lambda label: rankings[label].area_under_roc())):
        _, accepted, rejected = rankings[label].error_rates()
        if place < _MOST_IN_A_LEGEND:
            (named[label],) = axes.plot(accepted, 1 - rejected, linewidth=1.3)
        else:
            axes.plot(accepted, 1 - rejected, color="lightgrey", linewidth=0.8, zorder=1)
    axes.legend(named.values(), named, loc="lower right", fontsize=8)
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def error_rates_chart(label: str, ranking: Ranking) -> bytes:
    """False acceptance and false rejection of one class, as its threshold moves."""
    axes = _axes(f"least probability to accept as {label}", "error rate")
    thresholds, accepted, rejected = ranking.error_rates()
    axes.step(thresholds.clip(0, 1), accepted, where="post", label="false acceptance (FAR)")
    axes.step(thresholds.clip(0, 1), rejected, where="post", label="false rejection (FRR)")
    equal = ranking.equal_error_rate()
    axes.axhline(equal, linestyle=":", color="grey", label=f"equal error rate {equal:.1%}")
    axes.legend(loc="upper center", fontsize=8)
    return _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(4.6, 3.8), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up, xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Axes) -> bytes:
    figure = axes.get_figure(root=True)
    assert figure
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the browser has the missing glyphs
        figure.savefig(output := io.BytesIO(), format="svg", metadata={"Date": None})
    return output.getvalue()
