"""The page in headless Chromium, against the real command."""

import io
import json
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from senolab.review.server import VIEWER

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH"),
    pytest.mark.skipif(not VIEWER.is_file(), reason="senolab was built without npm"),
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def serve(results):
    servers = []

    def start():
        command = [sys.executable, "-m", "senolab", "review", results, "--no-browser", "--json"]
        servers.append(subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE))
        return servers[-1], json.loads(servers[-1].stdout.readline())["address"]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def open_case(browser):
    context = browser.new_context(viewport={"width": 1300, "height": 800})
    addresses, faults = [], []
    context.on("request", lambda request: addresses.append(request.url))
    context.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))

    def open_page(address, name):
        page = context.new_page()
        page.goto(address)
        page.fill("#author", "Dr Ann")
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("#title")).to_have_text(name)
        return page

    yield open_page
    context.close()
    assert not faults
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:|data:", address) for address in addresses)


def settled(page):
    """The view as pixels, once it has stopped moving and loading."""
    before, same = None, 0
    while same < 3:
        page.wait_for_timeout(150)
        now = page.locator("#view").screenshot()
        before, same = now, same + 1 if now == before else 0
    return np.asarray(Image.open(io.BytesIO(now)).convert("RGB"), int)


def on_screen(page, points):
    """Where points of the slide lie in the window, going by the readout under the cursor."""
    probes, seen = np.array([[200, 300], [700, 600]]), []
    for probe in probes.tolist():
        page.mouse.move(*probe)
        seen.append(re.match(r"x (-?\d+), y (-?\d+)", page.inner_text("#readout")).groups())
    seen = np.array(seen, float)
    return (probes[0] + (points - seen[0]) * np.ptp(probes, axis=0) / np.ptp(seen, axis=0)).tolist()


def draw(page, left, top, right, bottom, freehand=True):
    corners = on_screen(
        page, np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    )
    page.keyboard.press("r")
    if freehand:
        page.mouse.move(*corners[0])
        page.mouse.down()
        for corner in corners[1:]:
            page.mouse.move(*corner, steps=4)
        page.mouse.up()
    else:
        for corner in corners:
            page.mouse.click(*corner)
        page.keyboard.press("Enter")
    expect(page.locator("#percent")).to_be_focused()


def enter(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_zoom_correct_undo_and_sign_off_survive_a_kill(serve, open_case, results):
    server, address = serve()
    page = open_case(address, "plain")
    expect(page.locator("#rcb")).to_contain_text("RCB-II")
    model = page.inner_text("#cellularity")
    page.get_by_role("button", name="40×").click()
    expect(page.locator("#scale-text")).to_have_text("20 µm · 40×")
    assert page.locator("#scale-bar").bounding_box()["width"] == pytest.approx(80, abs=2)
    page.keyboard.press("b")
    settled(page)

    draw(page, -50, -50, 1600, 1080)
    enter(page, "250")
    expect(page.locator("#message")).to_contain_text("outside 0 to 100")
    page.fill("#percent", "")
    enter(page, "1,5")
    expect(page.locator("#rcb")).to_have_text("RCB-I (1.014)")
    expect(page.locator("#model-cellularity")).to_have_text(model)
    page.keyboard.press("Control+z")
    expect(page.locator("#cellularity")).to_have_text(model)

    page.keyboard.press("d")
    expect(page.locator("#selection-title")).to_have_text("Densest: 1 of 6")
    enter(page, "100")
    expect(page.locator("#history li").first).to_contain_text("Set a field to 100%")
    corrected = page.inner_text("#cellularity")
    assert float(corrected[:-1]) == pytest.approx(170 / 6, abs=3)
    for name, value in (("positive_nodes", "5"), ("largest_metastasis_mm", "20")):
        page.fill(f"[name={name}]", value)
    page.click("#sign")
    expect(page.locator("#sign-result")).to_contain_text("RCB-III")
    page.click("#sign-confirm")
    expect(page.locator("#state")).to_have_text("signed off")

    server.kill()
    server.wait()
    assert re.search(r"\nplain,.*RCB-III.*signed off.*Dr Ann", (results / "cases.csv").read_text())
    page.click("#sign")
    expect(page.locator("#message")).to_contain_text("The server does not answer")
    page = open_case(serve()[1], "plain")
    expect(page.locator("#state")).to_have_text("signed off")
    expect(page.locator("#cellularity")).to_have_text(corrected)
    expect(page.locator("#history li")).to_have_count(5)
    expect(page.locator("#history .undone")).to_contain_text("Set a region to 1.5%")


def test_the_heat_map_lies_on_its_tissue_at_every_zoom(serve, open_case):
    page = open_case(serve()[1], "offset")
    page.add_style_tag(content=".navigator, .float { visibility: hidden }")

    def edges(mask):
        across, down = (np.flatnonzero(mask.mean(axis=axis) > 0.04) for axis in (0, 1))
        return across[0], down[0], across[-1], down[-1]

    settled(page)
    corner = on_screen(page, np.array([[1024, 512]]))[0]
    areas = []
    for turn in (100, -100, -100, -100, -100):
        page.mouse.move(*corner)
        for _ in range(2 if areas else 1):
            page.mouse.wheel(0, turn)
            page.wait_for_timeout(100)
        page.fill("#opacity", "0")
        red, green, _ = np.moveaxis(settled(page), 2, 0)
        tissue = red - green > 15
        page.fill("#opacity", "100")
        _, green, blue = np.moveaxis(settled(page), 2, 0)
        heat = green - blue > 60
        # JPEG smears colour over a pixel or two of the slide, which is many on the screen.
        screen_px = float(re.search(r"([\d.]+)×", page.text_content("#scale-text"))[1]) / 20
        np.testing.assert_allclose(edges(heat), edges(tissue), atol=2 + 1.5 * screen_px)
        areas.append(screen_px)
    assert areas[-1] > 10 * areas[0]


def test_a_bed_that_is_added_to_gets_scored_and_an_artefact_excluded(serve, open_case):
    page = open_case(serve()[1], "plain")
    page.get_by_role("button", name="5×", exact=True).click()
    settled(page)
    draw(page, 1500, -40, 2100, 1060, freehand=False)
    page.get_by_role("button", name="Add to bed").click()
    expect(page.locator("#area")).to_contain_text("Over 0.5243 mm²")
    assert float(page.inner_text("#cellularity")[:-1]) == pytest.approx(280 / 8, abs=3)
    page.mouse.click(*on_screen(page, np.array([[1800, 800]]))[0])
    assert re.search(r"Model [67]\d\.\d%", page.inner_text("#readout"))
    page.click("#exclude")
    expect(page.locator("#area")).to_contain_text("Over 0.4588 mm²")
    page.keyboard.press("u")
    expect(page.locator("#selection-title")).to_have_text("Least certain: 1 of 7")


def test_a_second_tab_is_told_and_keeps_what_was_typed(serve, open_case):
    address = serve()[1]
    first, second = open_case(address, "plain"), open_case(address, "plain")
    for page, value in ((first, "10"), (second, "90")):
        page.keyboard.press("d")
        enter(page, value)
        expect(page.locator("#history li")).to_contain_text("Set a field to 10%")
    expect(second.locator("#message")).to_contain_text("changed in another tab")
    second.keyboard.press("Enter")
    expect(second.locator("#history li").first).to_contain_text("Set a field to 90%")


def test_a_complete_response_is_confirmed_and_an_odd_name_stays_text(serve, open_case, odd_name):
    server, address = serve()
    page = open_case(address, odd_name)
    expect(page.locator("#state")).to_have_text("to confirm")
    page.click("#sign")
    page.click("#sign-confirm")
    expect(page.locator("#sign-dialog")).to_be_visible()
    page.check("#no-tumour")
    page.click("#sign-confirm")
    expect(page.locator("#rcb")).to_have_text("RCB-0 (0.000)")
    with page.expect_popup() as report:
        page.click("#report")
    expect(report.value.locator("h1")).to_have_text(f"Case {odd_name}")
    page.click("#home")
    expect(page.locator("#cases tr").last).to_contain_text(f"{odd_name}signed off")
    assert page.locator("img").count() == report.value.locator("img").count() == 0
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0
