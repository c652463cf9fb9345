"""The fleet's load curve as a picture."""

from typing import Any, BinaryIO

import numpy as np
from matplotlib.figure import Figure


def draw_load_curve(file: BinaryIO, curve: dict[str, Any]) -> None:
    """A PNG of the mean day before and after the appliances move."""
    hours = np.append(curve["minute_of_day"], 24 * 60) / 60
    load_kw, ratios = np.array(curve["load_kw"]), curve["peak_to_average"]
    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    rest_kw = load_kw - curve["appliance_kw"]
    axes.stairs(load_kw, hours, baseline=rest_kw, fill=True, color="#bcd6ea", label="The appliances' part")
    for when, kw, title, colour, line in (
        ("before", load_kw, "As metered", "#0072b2", "-"),
        ("after", curve["shifted_load_kw"], "Appliances moved off the peak", "#d55e00", "--"),
    ):
        ratio = "" if ratios[when] is None else f": peak {ratios[when]:.2f} × average"
        axes.stairs(kw, hours, baseline=None, linewidth=1.8, label=title + ratio, color=colour, linestyle=line)
    axes.set(title="The fleet's mean day", xlabel="Hour, local standard time", ylabel="kW per home")
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3))
    axes.set_ylim(bottom=min(0, rest_kw.min()))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", frameon=False)
    figure.savefig(file, format="png")
