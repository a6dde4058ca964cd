"""Measures anfer beside its peers: prints tables, and writes results.json and results.svg."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import generated_models
import models
import onnx
import plot
import sample_models
import simplify
from workloads import WORKLOADS, lengthened

Row = dict[str, Any]
Section = Callable[[argparse.Namespace, Path], Iterator[Row]]
PHASES = ("analyse", "specialize", "passes")
THREADED_NODES = 100_000
GROWTH_TURNS = 3
HOSTILE = Path(__file__).resolve().parents[1] / "test" / "python" / "hostile.py"


def measure(*arguments: object) -> dict[str, float]:
    command = [str(models.BUILD / "bench" / "measure"), *map(str, arguments)]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def measure_beside_a_twin(*arguments: object) -> dict[str, float]:
    """Give the mean time of two processes that run at once, which share only the machine."""
    with ThreadPoolExecutor() as pool:
        twins = [pool.submit(measure, *arguments) for _ in range(2)]
        return {"analyse_ms": sum(twin.result()["analyse_ms"] for twin in twins) / 2}


def chosen_models(args: argparse.Namespace) -> dict[str, Path]:
    if args.models:
        return {path.stem: path for path in args.models}
    folder = args.output / "models"
    return sample_models.generated(folder) | (
        {} if args.offline else sample_models.downloaded(folder)
    )


def model_times(args: argparse.Namespace, _: Path) -> Iterator[Row]:
    """Milliseconds to annotate a model."""
    if args.patience > 0:
        models.warm_up()
    for name, path in chosen_models(args).items():
        model = path.read_bytes()
        times = models.race(model, args.patience)
        ours, floor, theirs = (times[key] or math.nan for key in ("anfer", "floor", "onnx"))
        yield {
            "model": name,
            "nodes": len(onnx.load_from_string(model).graph.node),
            **{
                key: f">{1e3 * args.patience:.0f}" if t == math.inf else t
                for key, t in times.items()
            },
            "onnx/anfer": theirs / ours,
            "anfer/floor": ours / floor,
        }


def simplifier_times(args: argparse.Namespace, _: Path) -> Iterator[Row]:
    """Milliseconds to simplify a model, and the nodes that are left."""
    for name, path in chosen_models(args).items():
        yield {"model": name, **simplify.race(path, max(args.patience, 1))}


def growth(args: argparse.Namespace, folder: Path) -> Iterator[Row]:
    """Each phase on one thread and over a tenth of the size, and the peaks of memory."""
    for name, workload in WORKLOADS.items():
        powers = range(3, round(math.log10(args.nodes)) + 1)
        paths = [workload.write(10**power, folder) for power in powers]
        # A process each, so that no size finds memory that an earlier round has touched.
        turns = [[measure("--compile", path) for path in paths] for _ in range(GROWTH_TURNS)]
        smaller: dict[str, float] = {}
        for runs in zip(*turns, strict=True):
            figures = {key: min(run[key] for run in runs) for key in runs[0]}
            analysis, *compiling = (figures[f"{phase}_ms"] for phase in PHASES)
            yield {
                "workload": name,
                "nodes": int(figures["nodes"]),
                "contexts": int(figures["contexts"]),
                **{f"{phase} ms": figures[f"{phase}_ms"] for phase in ("read", *PHASES)},
                **{
                    f"{phase} x": figures[f"{phase}_ms"] / smaller[f"{phase}_ms"]
                    if smaller
                    else None
                    for phase in PHASES
                },
                "compile/analyse": sum(compiling) / analysis,
                "bytes/node": figures["analyse_bytes"] / figures["nodes"],
                "compiled bytes/node": figures["passes_bytes"] / figures["nodes"],
            }
            smaller = figures


def refusals(_: argparse.Namespace, __: Path) -> Iterator[Row]:
    """The whole command on an input that passes a default limit, in CPU seconds."""
    command = [sys.executable, "-B", str(HOSTILE), "--refusals"]
    yield from map(json.loads, subprocess.check_output(command).splitlines())


def threads(args: argparse.Namespace, folder: Path) -> Iterator[Row]:
    """The analysis on two threads, and the shares of their time in which they do no work."""
    nodes = min(args.nodes, THREADED_NODES)
    jobs: dict[str, list[object]] = {
        name: [workload.write(nodes, folder)] for name, workload in WORKLOADS.items()
    }
    model = WORKLOADS["flat"].write(2000, folder)
    jobs["profiles"] = ["--profiles", nodes // 200, model]
    jobs["models"] = [*(args.models or [model] * 40)] * 5
    for name, job in jobs.items():
        turns = [
            (measure(*job), measure("--threads", 2, *job), measure_beside_a_twin(*job))
            for _ in range(args.turns)
        ]
        one, two, twins = (
            min(runs, key=lambda f: f["analyse_ms"]) for runs in zip(*turns, strict=True)
        )
        whole = 2 * two["analyse_ms"]
        is_batch = "work" not in two
        yield {
            "workload": name,
            "1 thread ms": one["analyse_ms"],
            "2 threads ms": two["analyse_ms"],
            "speed-up": one["analyse_ms"] / two["analyse_ms"],
            "two processes": 2 * one["analyse_ms"] / twins["analyse_ms"],
            "work/span": None if is_batch else two["work"] / two["span"],
            "serial %": None if is_batch else 100 * (whole / 2 - two["shared_ms"]) / whole,
            "idle %": None if is_batch else 100 * (2 * two["shared_ms"] - two["busy_ms"]) / whole,
            "locks %": None if is_batch else 100 * two["locks_ms"] / whole,
        }


def revision(args: argparse.Namespace, folder: Path) -> Iterator[Row]:
    """Analysing again after one function of the call tree has changed."""
    change = folder / "change.anf"
    change.write_text(f"graph @f0(%x0) {{ return @layer(Relu({lengthened(args.nodes)})) }}")
    path = WORKLOADS["tree"].write(min(args.nodes, THREADED_NODES), folder)
    figures = measure("--rounds", 5, "--revise", change, path)
    yield {
        "workload": "tree",
        "contexts": int(figures["contexts"]),
        "analysed again": int(figures["revised_contexts"]),
        "first ms": figures["read_ms"] + figures["analyse_ms"],
        "again ms": figures["revise_ms"],
    }


def weights(_: argparse.Namespace, folder: Path) -> Iterator[Row]:
    """The whole of `anfer infer`, on one graph with tiny weights and with 1 GiB of them."""
    paths = [folder / "light.onnx", folder / "heavy.onnx"]
    for path, width in zip(paths, (2, 1024), strict=True):
        onnx.save(generated_models.perceptron(256, width), path)

    def run(path: Path, *prefix: str) -> tuple[float, str]:
        start = time.perf_counter()
        command = [*prefix, str(models.BUILD / "anfer"), "infer", str(path)]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return time.perf_counter() - start, said

    turns = [[run(path)[0] for path in paths] for _ in range(30)]
    for path, times in zip(paths, zip(*turns, strict=True), strict=True):
        yield {
            "model": path.stem,
            "file MB": path.stat().st_size / 1e6,
            "ms": 1e3 * min(times),
            "resident MB": int(run(path, "time", "-f", "%M")[1].split()[-1]) / 1e3,
        }


SECTIONS: dict[str, Section] = {
    "models": model_times,
    "simplify": simplifier_times,
    "growth": growth,
    "refusals": refusals,
    "threads": threads,
    "revision": revision,
    "weights": weights,
}


def line(row: Row, cells: list[object]) -> str:
    texts = ["-" if c is None else f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells]
    rest = (
        text.rjust(max(len(key), 14 if key == "limit" else 9))
        for key, text in list(zip(row, texts, strict=True))[1:]
    )
    return "  ".join([texts[0].ljust(42 if "input" in row else 28), *rest])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, help="by default, some are generated and some downloaded"
    )
    parser.add_argument("--offline", action="store_true", help="download no model")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="run just these sections")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of the largest workloads")
    parser.add_argument("--turns", type=int, default=9, help="of one thread against two")
    parser.add_argument(
        "--patience",
        type=float,
        default=20,
        help="CPU seconds for a slow peer; 0 skips the symbolic ones",
    )
    parser.add_argument("--output", type=Path, default=models.BUILD.parent / "bench")
    args = parser.parse_args()
    results: dict[str, list[Row]] = {}
    for name in args.only or SECTIONS:
        print(f"\n{SECTIONS[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            for row in SECTIONS[name](args, Path(folder)):
                if name not in results:
                    print(line(row, list(row)))
                print(line(row, list(row.values())), flush=True)
                results.setdefault(name, []).append(
                    {key: None if cell != cell else cell for key, cell in row.items()}
                )
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "results.json").write_text(json.dumps(results, indent=1, allow_nan=False))
    plot.draw(results, args.output / "results.svg")
    print(f"\nwrote results.json and results.svg in {args.output}")


if __name__ == "__main__":
    main()
