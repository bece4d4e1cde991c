"""How soon the review page answers, in headless Chromium, on a slide of over 20,000 fields.

    python benchmarks/review_speed.py WORK_FOLDER

The slide and its results are those of `slide_memory.py`, and are made if the folder lacks them.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright
from slide_memory import LARGE, measure

ROUNDS = 15
# Times in the page, from a key to the frame that first shows its result.
STOPWATCH = """(done) => {
  const [isDone, frame] = [eval(done), () => new Promise(requestAnimationFrame)];
  window.lap = new Promise((resolve) => addEventListener("keydown", async ({ timeStamp }) => {
    while (!isDone()) await frame();
    await frame();
    resolve(performance.now() - timeStamp);
  }, { once: true, capture: true }));
}"""
# The slide has opaque pixels at its middle, and the heat map has been painted.
IN_VIEW = """() => ["#pixels canvas", "#overlay"].every((name) => {
  const canvas = document.querySelector(name);
  if (!canvas?.width) return false;
  const row = canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 1).data;
  return row.filter((value, i) => i % 4 === 3 && value).length > canvas.width / 3;
})"""


def first_view(browser: Browser, address: str) -> tuple[Page, float]:
    """From a case's address, in a browser with nothing cached, to the slide under its heat map."""
    page = browser.new_page(viewport={"width": 1600, "height": 900}, bypass_csp=True)
    page.goto(address, wait_until="commit")
    page.wait_for_function(IN_VIEW)
    return page, page.evaluate("performance.now()")


def timed_key(page: Page, key: str, selector: str, count: int) -> float:
    done = f"() => document.querySelectorAll('{selector}').length === {count}"
    page.evaluate(STOPWATCH, done)
    page.keyboard.press(key)
    return page.evaluate("window.lap")


def corrections(page: Page) -> dict[str, list[float]]:
    page.fill("#author", "Benchmark")
    laps: dict[str, list[float]] = {"Setting a field": [], "Setting a region": [], "Undo": []}
    for turn in range(ROUNDS):
        page.mouse.click(450 + 15 * turn, 200)
        page.keyboard.type("40")
        laps["Setting a field"].append(timed_key(page, "Enter", "#history li", 2 * turn + 1))
        page.keyboard.press("r")
        left = 320 + 20 * turn  # each region has about 2,000 fields, and overlaps the last
        page.mouse.move(left, 300)
        page.mouse.down()
        for corner in ((left + 250, 320), (left + 230, 560), (left + 10, 540)):
            page.mouse.move(*corner, steps=5)
        page.mouse.up()
        page.fill("#percent", "20")
        laps["Setting a region"].append(timed_key(page, "Enter", "#history li", 2 * turn + 2))
    for turn in range(ROUNDS):
        page.focus("#undo")
        laps["Undo"].append(timed_key(page, "Enter", "#history .undone", turn + 1))
    return laps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "whole/result.json").exists():
        measure(folder, LARGE, None, "starter-fast")
    fields = json.loads((folder / "whole/result.json").read_bytes())["tiles"]

    with tempfile.TemporaryDirectory() as copy, sync_playwright() as driver:
        shutil.copytree(folder / "whole", copy, dirs_exist_ok=True)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        command = [sys.executable, "-m", "senolab", "review", copy, "--no-browser", "--json"]
        start = time.perf_counter()
        with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE) as server:
            try:
                address = json.loads(server.stdout.readline())["address"]
                laps = {"Starting the command": [1000 * (time.perf_counter() - start)]}
                address += f"#{next(Path(copy).glob('cases/*.html')).stem}"
                for _ in range(3):
                    page, lap = first_view(browser, address)
                    laps.setdefault("First view", []).append(lap)
                    page.close()
                laps |= corrections(first_view(browser, address)[0])
            finally:
                server.terminate()
    print(f"| {fields:,} fields | Median, ms | Slowest, ms |\n|---|---|---|")
    for name, times in laps.items():
        print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |")


if __name__ == "__main__":
    main()
