import csv
import io
import json
import socket

import numpy as np
import pytest
import tifffile
from bs4 import BeautifulSoup
from PIL import Image
from starlette.testclient import TestClient

from senolab import cellularity
from senolab.cases.results.folder import read_run, safe_name
from senolab.models.method import Runtime
from senolab.review import server
from senolab.review.routes import build_app
from senolab.review.service import ReviewService
from senolab.workflows import run_slide

TOKEN = "0123abcd"
PLAIN = f"/{TOKEN}/api/cases/{safe_name('plain')}"
LAST_COLUMN = [[1536, 0], [2048, 0], [2048, 1024], [1536, 1024]]


def client_for(results, slides=None):
    service = ReviewService(results, slides, Runtime())
    service.start()
    return TestClient(build_app(service, TOKEN), base_url="http://127.0.0.1:8765")


@pytest.fixture
def client(results):
    return client_for(results)


def change(client, kind, case=PLAIN, seen=None, **detail):
    seen = seen or client.get(case).json()
    asked = {"kind": kind, "author": "Ann", "slide": 0, **detail}
    return client.post(f"{case}/changes", json=asked | {n: seen[n] for n in ("revision", "basis")})


def row_of(results, name):
    with (results / "cases.csv").open(encoding="utf-8") as file:
        return next(row for row in csv.DictReader(file) if row["case"] == name)


def percent(reply):
    return reply.json()["outcome"]["bed"]["cellularity_percent"]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (f"/?token={TOKEN}", {}, 200),
        (PLAIN, {"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ("/", {}, 403),
        ("/?token=é", {}, 403),
        ("/api/cases", {}, 403),
        (f"/{TOKEN[:-1]}/static/main.js", {}, 403),
        (PLAIN, {"host": "pages.example:8765"}, 403),
        (PLAIN, {"host": "localhost.pages.example"}, 403),
        (PLAIN, {"origin": "http://127.0.0.1:9000"}, 403),
        (PLAIN, {"origin": "null"}, 403),
    ],
)
def test_token_host_and_origin(unreviewed, path, headers, status):
    app = build_app(ReviewService(unreviewed / "out", None, Runtime()), TOKEN)
    reply = TestClient(app, base_url="http://127.0.0.1:8765").get(path, headers=headers)
    assert reply.status_code == status
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert (TOKEN in reply.text) == (path == f"/?token={TOKEN}")


def test_nothing_but_the_runs_own_reports_is_served(client, results):
    (results / "notes.html").write_text("private")
    own, linked, _ = (f"{entry.folder}/report.html" for entry in read_run(results).slides)
    (results / linked).unlink()
    (results / linked).symlink_to(results.parent / "manifest.csv")
    assert [client.get(f"/{TOKEN}/results/{n}").status_code for n in ("cases.csv", own)] == [
        200
    ] * 2
    for name in ("notes.html", "run.json", "%2e%2e/manifest.csv", linked, "../static/%2e%2e"):
        assert client.get(f"/{TOKEN}/results/{name}").status_code == 404


def test_tiles_show_the_scanned_area(client):
    tiles = f"/{TOKEN}/api/cases/{safe_name('offset')}/slides/0/tiles"
    whole = np.asarray(Image.open(io.BytesIO(client.get(f"{tiles}/0/0_0.jpg").content)))
    rows, columns = np.nonzero(whole[..., 1] < 200)
    assert whole.shape == (384, 512, 3)
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == [256, 128, 383, 255]
    assert {client.get(f"{tiles}/{t}.jpg").status_code for t in ("2/4_0", "999/0_0")} == {400}


def test_a_correction_reaches_the_table_and_the_report_at_once(client, results):
    model = row_of(results, "plain")["cellularity_percent"]
    change(client, "set", points=[[0, 0], [2000, 0], [2000, 2000], [0, 2000]], percent=2)
    shown = change(client, "sign-off").json()
    row = row_of(results, "plain")
    assert (row["cellularity_percent"], row["model_cellularity_percent"]) == ("2.0", model)
    assert (row["rcb_index"], row["rcb_class"], row["model_rcb_class"]) == (
        "1.065",
        "RCB-I",
        "RCB-II",
    )
    assert (row["state"], row["signed_by"]) == ("signed off", "Ann")
    report = BeautifulSoup((results / shown["report"]).read_text("utf-8"), "html.parser").text
    assert all(t in report for t in ("Signed off by Ann", "RCB-I (1.065)", "Set a region to 2%"))


def test_a_redrawn_bed_gives_what_the_command_gives_for_it(client, results, phantom_model):
    points = [[100, 50], [2000, 300], [1800, 1000], [300, 800]]
    assert change(client, "bed", mode="replace", points=points).json()["state"] == "incomplete"
    scored, outline = client.post(f"{PLAIN}/score"), results.parent / "new.json"
    outline.write_text(json.dumps({"type": "Polygon", "coordinates": [points]}))
    expected = cellularity.map_slide(results.parent / "plain.tif", phantom_model, outline)
    assert percent(scored) == pytest.approx(expected.cellularity_percent, abs=0.5)
    assert scored.json()["bed_area_mm2"] == pytest.approx(expected.bed_area_mm2)
    assert percent(client_for(results).get(PLAIN)) == percent(scored)


def test_two_tabs_or_two_servers_never_overwrite_each_other(client, results):
    other = client_for(results)
    seen = other.get(PLAIN).json()
    first = change(client, "set", field=[0, 0], percent=10)
    for second in (client, other):
        refused = change(second, "set", seen=seen, field=[0, 0], percent=90)
        assert (refused.status_code, "not saved" in refused.json()["error"]) == (409, True)
        assert percent(second.get(PLAIN)) == percent(first)


def test_a_rerun_under_an_open_page_is_noticed(unreviewed, tmp_path, phantom_model):
    slide, case = unreviewed / "plain.tif", PLAIN
    run_slide(slide, tmp_path, phantom_model, unreviewed / "plain.json")
    client = client_for(tmp_path)
    change(client, "bed", mode="add", points=LAST_COLUMN)
    client.post(f"{case}/score")
    seen = change(client, "sign-off", not_evaluable="No findings").json()
    run_slide(slide, tmp_path, phantom_model, unreviewed / "clear.json")
    assert row_of(tmp_path, "plain")["state"] == "review outdated"
    assert change(client, "undo", seen=seen, change=seen["last_change"]).status_code == 409
    assert client.get(case).json()["bed_area_mm2"] == pytest.approx(6 * 0.256**2)


def test_odd_names_stay_text(client, results, odd_name):
    case = f"/{TOKEN}/api/cases/{safe_name(odd_name)}"
    shown = change(client, "sign-off", case, no_tumour=True, author="@<b>Ann</b>").json()
    assert shown["name"] == odd_name
    assert row_of(results, f"'{odd_name}")["signed_by"] == "'@<b>Ann</b>"
    for name in ("index.html", shown["report"]):
        page = BeautifulSoup((results / name).read_text("utf-8"), "html.parser")
        assert odd_name in page.body.text
        assert not page.select("img")
    assert "@<b>Ann</b>" in page.body.text


@pytest.mark.parametrize("body", [b"", b"[]", b"[" * 100_000, b"{}" + b" " * 2_000_000], ids=len)
def test_a_malformed_request_gets_a_message(unreviewed, body):
    app = build_app(ReviewService(unreviewed / "out", None, Runtime()), TOKEN)
    reply = TestClient(app, base_url="http://localhost").post(f"{PLAIN}/changes", content=body)
    assert (reply.status_code, "change" in reply.json()["error"]) == (400, True)


def test_a_slide_that_has_moved_costs_no_correction(results, tmp_path):
    run = read_run(results)
    for entry in run.slides:
        entry.path = str(results.parent / entry.name)
    run.save()
    (tmp_path / "archive/2024").mkdir(parents=True)
    (results.parent / "plain.tif").rename(tmp_path / "archive/2024/plain.tif")
    client = client_for(results)
    assert "has moved" in client.get(f"{PLAIN}/slides/0/fields").json()["picture"]["problem"]
    change(client, "bed", mode="add", points=LAST_COLUMN)
    assert "--slides FOLDER" in client.post(f"{PLAIN}/score").json()["error"]
    found = client_for(results, tmp_path / "archive").post(f"{PLAIN}/score")
    assert percent(found) == pytest.approx(280 / 8, abs=3)


def test_a_table_that_cannot_be_written_costs_no_correction(client, results):
    (results / "cases.csv").unlink()
    (results / "cases.csv").mkdir()
    shown = change(client, "sign-off").json()
    assert (shown["state"], "not up to date" in shown["warning"]) == ("signed off", True)
    (results / "cases.csv").rmdir()
    assert client.get(f"/{TOKEN}/api/cases").json()["warning"] == ""
    assert row_of(results, "plain")["state"] == "signed off"


def test_corrections_export_as_patches_that_training_reads(senolab, client, results, tmp_path):
    assert "no corrections" in senolab("review", results, "--export", tmp_path / "new").err
    change(client, "set", points=[[0, 0], [1100, 0], [1100, 1024], [0, 1024]], percent=0.5)
    change(client, "set", field=[0, 0], percent=1)
    change(client, "exclude", field=[1, 1])
    labels = senolab("review", results, "--export", tmp_path / "new", "--json").json["labels"]
    patches = cellularity.read_patches(labels)
    assert sorted(patches.cellularity_percent) == [0.5, 0.5, 1]
    assert set(patches.patients) == {"plain"}
    exported = np.asarray(Image.open(patches.images[np.argmax(patches.cellularity_percent)]))
    np.testing.assert_array_equal(
        exported, tifffile.imread(results.parent / "plain.tif")[:512, :512]
    )
    assert client.post(f"/{TOKEN}/api/export").json()["labels"] == str(
        results / "corrections/labels.csv"
    )
    assert senolab("review", results, "--export", tmp_path / "x", "--signed-only").status == 2


def test_the_command_says_why_it_cannot_start(senolab, results, monkeypatch, tmp_path):
    assert f"Did you mean {results}" in senolab("review", results.parent).err
    monkeypatch.setattr(server, "VIEWER", tmp_path / "viewer.js")
    assert "--force-reinstall --no-deps ." in senolab("review", results).err
    (tmp_path / "viewer.js").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = senolab("review", results, "--port", taken.getsockname()[1])
    assert (run.status, run.out) == (2, "")
    assert "Cannot listen on port" in run.err
