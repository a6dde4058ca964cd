"""Measure the page of `anfer view` in headless Chromium: its size, and how soon it answers."""

from __future__ import annotations

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import anfer

# Each action counts until the browser has painted its result.
ACTIONS = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const typed = async (field, text) => {
    const start = performance.now();
    field.value = text;
    field.dispatchEvent(new Event("input"));
    await painted();
    return performance.now() - start;
  };
  await painted();
  const opened = performance.now();
  const size = document.querySelector("#sizes input");
  return [opened, size ? await typed(size, "8") : 0, await typed(byId("search"), "matmul")];
}"""


def one_round(browser: Browser, path: Path) -> list[float]:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(path.as_uri())
    times: list[float] = page.evaluate(ACTIONS)
    page.close()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print("model | MB | writing, ms | opening, ms | typing a size, ms | first search, ms")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        path = Path(folder) / "page.html"
        for model in arguments.models:
            start = time.perf_counter()
            anfer.view(model).save(path)
            writing = 1000 * (time.perf_counter() - start)
            rounds = [one_round(browser, path) for _ in range(arguments.rounds)]
            medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
            figures = " | ".join(f"{each:.0f}" for each in [writing, *medians])
            print(f"{model.name} | {path.stat().st_size / 1e6:.2f} | {figures}")


if __name__ == "__main__":
    main()
