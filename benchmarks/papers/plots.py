"""The plots of docs/results.md."""

from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.arper.studies import Table

_TICKS = [2, 5, 10, 20, 50, 100]


def plot_forgetting(table: Table, path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, tasks, title in zip(
        panels, ("all", "first"), ("All domains so far", "The first domain"), strict=True
    ):
        for name, results in table.items():
            by_step = zip(*(result["steps"] for result in results), strict=True)
            errors = [fmean(step["test"][tasks]["ser"] for step in steps) for steps in by_step]
            axes.plot(range(1, len(errors) + 1), errors, marker="o", label=name)
        axes.set(title=title, xlabel="Domains learned", yscale="log")
        axes.set_yticks(_TICKS, map(str, _TICKS))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Slot error rate, %")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(table), frameon=False
    )
    figure.savefig(path, dpi=110)


def plot_weight_change(table: Table, path: Path) -> None:
    grids = {"ARPER": table["ARPER"], "Prioritized replay + dropout": table["+ dropout"]}
    changes = {name: np.array(results[0]["weight_change"]) / 1000 for name, results in grids.items()}
    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    panels, top = figure.subplots(1, 2), max(change.max() for change in changes.values())
    for axes, (name, change) in zip(panels, changes.items(), strict=True):
        image = axes.imshow(change, vmin=0, vmax=top)
        axes.set(title=name, xlabel="Hidden units", ylabel="Gates", xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="Mean change of a weight")
    figure.savefig(path, dpi=110)
