"""Analyse every model below a folder with Dask: survey_with_dask.py FOLDER.

Reports pickle, so the same job runs on a cluster once a dask.distributed Client exists.
"""

import sys
from pathlib import Path

import dask.bag

import anfer


def analyze(path: Path) -> anfer.Report | anfer.Error:
    """Return the failure too, so that one bad file does not end the job."""
    try:
        return anfer.analyze(path)
    except anfer.Error as error:
        return error


def main(folder: Path) -> None:
    """Print one line for each model."""
    paths = sorted(folder.rglob("*.onnx"))
    outcomes = dask.bag.from_sequence(paths).map(analyze).compute(scheduler="processes")
    for path, outcome in zip(paths, outcomes, strict=True):
        if isinstance(outcome, anfer.Error):
            print(f"{path.name}: {outcome.code}")
        else:
            counts = f"{len(outcome.values)} values, {len(outcome.requirements)} requirements"
            print(f"{path.name}: {counts}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
