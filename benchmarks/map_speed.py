"""How soon the specimen map opens and follows a drag, in headless Chromium.

    python benchmarks/map_speed.py

The case has 30 placed blocks of 20 mm in one slice, and its bed spans them all. Their maps are
drawn, and they have no scans, whose thumbnails the page adds after the map has opened.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from review_case import FIELD_PX, MPP, SLIDES, draw_map
from review_speed import timed_key

from senolab.cases.results.folder import Case, Run, SlideEntry, safe_name
from senolab.cases.results.stored_map import write_slide_map
from senolab.maps.placement import Placement, Site
from senolab.maps.slide_map import Role, SlideFacts

SIDE_PX, ACROSS, DRAGS = 78 * FIELD_PX, 6, 5
FRAMES = """() => {
  window.frames_ms = [];
  const count = (before) => requestAnimationFrame((now) => {
    frames_ms.push(now - before);
    count(now);
  });
  requestAnimationFrame(count);
}"""


def write_case(folder: Path) -> None:
    facts = SlideFacts("", "", "generic-tiff", MPP, (SIDE_PX, SIDE_PX), (0, 0))
    drawn, entries, side_mm = draw_map(facts, Role.BED).scored, [], SIDE_PX * MPP / 1000
    for number in range(SLIDES):
        name, (row, column) = f"{number}.tif", divmod(number, ACROSS)
        site = Site(placement=Placement(column * side_mm, row * side_mm))
        entries.append(SlideEntry(f"slides/{number}", name, block=str(number), site=site))
        own = replace(drawn, slide=replace(facts, name=name, fingerprint=name))
        write_slide_map(folder / entries[-1].folder, own.in_proposed_bed, "")
    Run(folder, [Case("placed", entries, {"positive_nodes": 0})]).save()


def laps_of(page: Page) -> dict[str, list[float]]:
    page.fill("#author", "Benchmark")
    page.keyboard.press("Enter")
    page.wait_for_selector("#open-map")
    opening = timed_key(page, "p", "#map-pieces .piece", SLIDES)
    laps = {"Opening the map": [opening], "A frame of a drag": [], "From a drop to its bed": []}
    page.evaluate(FRAMES)
    for turn in range(DRAGS):
        box = page.locator("#map-pieces .tissue").nth(turn).bounding_box()
        assert box
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.evaluate("frames_ms.length = 0")
        page.mouse.move(x - 10, y - 30, steps=40)
        laps["A frame of a drag"] += page.evaluate("frames_ms")
        page.evaluate("window.before = document.querySelector('#map-beds path')")
        start = page.evaluate("performance.now()")
        page.mouse.up()
        page.wait_for_function("!window.before.isConnected")
        laps["From a drop to its bed"].append(page.evaluate("performance.now()") - start)
    return laps


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        write_case(Path(folder))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        command = [sys.executable, "-m", "senolab", "review", folder, "--no-browser", "--json"]
        with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE) as server:
            try:
                address = json.loads(server.stdout.readline())["address"]
                page = browser.new_page(viewport={"width": 1600, "height": 900}, bypass_csp=True)
                page.set_default_timeout(120_000)
                page.goto(f"{address}#{safe_name('placed')}")
                laps = laps_of(page)
            finally:
                server.terminate()
    print(f"| {SLIDES} blocks | Median, ms | Slowest, ms |\n|---|---|---|")
    for name, times in laps.items():
        print(f"| {name} | {statistics.median(times):.0f} | {max(times):.0f} |")


if __name__ == "__main__":
    main()
