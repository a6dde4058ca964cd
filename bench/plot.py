"""Draws the results of run.py."""

import importlib
from pathlib import Path
from typing import Any

Rows = list[dict[str, Any]]
CONTESTANTS = ("symbolic_shape_infer", "onnx-shape-inference", "onnx", "anfer", "floor")


def draw_models(axes: Any, rows: Rows) -> None:
    for name, marker in zip(CONTESTANTS, "^vsox", strict=True):
        points = [(row["nodes"], row[name]) for row in rows if isinstance(row.get(name), float)]
        if points:
            axes.loglog(*zip(*points, strict=True), marker, markersize=4, label=name)
    axes.set(title="Annotating a model", xlabel="nodes", ylabel="ms")
    axes.legend(fontsize="x-small")


def draw_growth(axes: Any, rows: Rows) -> None:
    for name in dict.fromkeys(row["workload"] for row in rows):
        points = [(row["nodes"], row["analyse ms"]) for row in rows if row["workload"] == name]
        axes.loglog(*zip(*points, strict=True), ".-", label=name)
    axes.set(title="Analysis on one thread", xlabel="nodes evaluated", ylabel="ms")
    axes.legend(fontsize="x-small")


def draw_threads(axes: Any, rows: Rows) -> None:
    axes.barh([row["workload"] for row in rows], [row["speed-up"] for row in rows])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set(title="Two threads against one", xlabel="speed-up", xlim=(0, 2))


def draw(results: dict[str, Rows], path: Path) -> None:
    """Draw one panel for each section that has one."""
    panels = {"models": draw_models, "growth": draw_growth, "threads": draw_threads}
    names = [name for name in panels if name in results]
    importlib.import_module("matplotlib").rcParams["svg.fonttype"] = "none"
    figure = importlib.import_module("matplotlib.figure").Figure(
        figsize=(4.2 * max(len(names), 1), 3.8), layout="constrained"
    )
    for at, name in enumerate(names):
        panels[name](figure.add_subplot(1, len(names), at + 1), results[name])
    figure.savefig(path, metadata={"Date": None})
