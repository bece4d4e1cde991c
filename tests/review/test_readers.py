"""Several readers of one folder: what each may see, and how a final result comes about."""

import csv
import io
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import openpyxl
import pytest
from starlette.routing import Mount
from starlette.testclient import TestClient

from senolab import workflows
from senolab.cases.results.folder import read_run, safe_name
from senolab.cases.results.stored_map import read_slide_map, write_slide_map
from senolab.errors import InputError
from senolab.models.method import Runtime
from senolab.review.routes import build_app
from senolab.review.seat import take_seat
from senolab.review.service import ReviewService

CASE = f"/t/api/cases/{safe_name('proposed')}"
SQUARE = [[500, 500], [1500, 500], [1500, 1500], [500, 1500]]
TIME = re.compile(rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")


class Page(TestClient):
    """One person's server, and what her page would send it."""

    def __init__(self, folder, name=None, blind=False, adjudicate=False, threshold=None):
        self.folder = folder
        seat = take_seat(read_run(folder), name, blind, adjudicate, threshold)
        service = ReviewService(folder, None, Runtime(), seat)
        service.start()
        super().__init__(build_app(service, "t"), "http://localhost")

    def ask(self, kind, **detail):
        seen = self.get(CASE).json()
        asked = {"kind": kind, "author": "Typed", **detail}
        return self.post(
            f"{CASE}/changes", json=asked | {n: seen[n] for n in ("revision", "basis")}
        )

    def do(self, kind, **detail):
        reply = self.ask(kind, **detail)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def sign(self, percent, **detail):
        """A bed of 10 × 10 mm and no node: 1% is RCB-I, and 10% is RCB-II at 1.400."""
        bed = {"bed_length_mm": 10, "bed_width_mm": 10, "in_situ_percent": 0}
        self.do("findings", values=bed | {"positive_nodes": 0, "largest_metastasis_mm": 0})
        self.do("overall", percent=percent)
        return self.do("sign-off", **detail)

    def reopen(self):
        return self.do("undo", change=self.get(CASE).json()["last_change"], reason="Again")

    def choose(self, reader, reason="Why not"):
        readings = self.get(CASE).json()["readings"]
        (chosen,) = (one["sign_off"] for one in readings if one["reader"] == reader)
        return self.do("sign-off", chosen=chosen, reason=reason)

    def everything(self):
        """The answer of every route, so that a new one is covered too, and of every file."""
        (mount,) = (route for route in self.app.routes if isinstance(route, Mount))
        files = [path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*")]
        numbers = dict.fromkeys(("place", "level", "column", "row"), 0) | {"x": 600, "y": 600}
        answers = {}
        for route in mount.routes:
            for name in files if route.path.startswith("/results") else [""]:
                path = route.path_format.format(case_id=safe_name("proposed"), name=name, **numbers)
                method = "GET" if "GET" in route.methods else "POST"
                reply = self.request(method, f"/t{path}?show=invasive")
                content = reply.content.replace(bytes(self.folder), b"")
                if path.endswith(".xlsx") and reply.is_success:
                    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
                    content = repr(list(sheet.values)).encode()
                if reply.status_code != 404:
                    answers[path] = TIME.sub(b"", content)
        assert len(answers) >= len(mount.routes)
        return answers


def table(folder, name):
    with (folder / name).open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["case"] == "proposed"]


def final(folder, *columns):
    return [table(folder, "cases.csv")[0][column] for column in columns]


@pytest.mark.parametrize(("name", "blind"), [("Bo", False), ("Bo", True), (None, False)])
def test_no_answer_to_a_reader_changes_with_what_others_do(proposals, name, blind):
    own = Page(proposals, name, blind)
    own.do("comment", text="Mine")
    before = own.everything()
    ann = Page(proposals, "Ann")
    ann.do("set", slide=0, points=SQUARE, percent=77)
    ann.do("role", slide=1, role="other")
    ann.sign(37)
    ann.post("/t/api/export")
    Page(proposals, "Cy", adjudicate=True).choose("Ann")
    assert final(proposals, "cellularity_percent", "signed_by") == ["37.0", "Cy"]
    assert own.everything() == before


def test_no_answer_to_a_blind_reader_depends_on_the_model_until_she_signs(proposals, tmp_path):
    other = shutil.copytree(proposals, tmp_path / "other" / proposals.name)
    empty = read_slide_map(other / "slides/scar", "")
    for folder in (other / "slides/breast", other / "slides/node"):
        was = read_slide_map(folder, "")
        shutil.rmtree(folder)
        facts = {"slide": was.slide, "role": was.role, "model": replace(was.model, caveat="Other")}
        write_slide_map(folder, replace(empty.scored, **facts), "")
    for folder, text in ((proposals, "Tumour"), (other, "None")):
        (folder / "slides/breast/report.html").write_text(text)
    pages = [Page(folder, "Bo", blind=True) for folder in (proposals, other)]
    for page in pages:
        page.do("bed", slide=0, mode="replace", points=SQUARE)
        assert page.do("overall", slide=0, percent=20)["outcome"]["cellularity"] == "20.0%"
        assert page.ask("set", slide=0, points=SQUARE, percent=5).status_code == 400
    assert pages[0].everything() == pages[1].everything()

    signed = pages[0].sign(10)
    assert (signed["rcb_text"], signed["is_blind"]) == ("RCB-II (1.400)", True)
    assert signed["model_outcome"]["bed"]["cellularity_percent"] > 30
    assert pages[0].get(f"{CASE}/slides/0/foci").json()["foci"]
    assert pages[0].get("/t/results/slides/breast/report.html").text == "Tumour"
    assert table(proposals, "reads.csv")[0]["blind"] == "yes"
    pages[0].reopen()
    pages[0].sign(40)  # she has seen the model by now
    assert table(proposals, "reads.csv")[0]["blind"] == "no"


def test_readings_that_differ_have_no_result_until_one_is_chosen(proposals):
    ann, bo = Page(proposals, "Ann", blind=True), Page(proposals, "Bo")
    ann.sign(1)
    assert final(proposals, "rcb_class", "final_by") == ["RCB-I", "one reader"]
    bo.sign(10)
    assert final(proposals, "state", "rcb_class", "cellularity_percent") == [
        "to adjudicate",
        "",
        "",
    ]
    reads = [
        [row[n] for n in ("reader", "blind", "rcb_class")] for row in table(proposals, "reads.csv")
    ]
    assert reads == [["Ann", "yes", "RCB-I"], ["Bo", "no", "RCB-II"]]

    cy = Page(proposals, "Cy", adjudicate=True)
    (listed,) = cy.get("/t/api/cases").json()["cases"]
    assert (listed["name"], listed["rcb_text"], len(listed["readings"])) == ("proposed", "–", 2)
    assert "Say why" in cy.ask("sign-off", reason=" ").text
    cy.choose("Bo", "=A focus was missed")
    assert final(proposals, "rcb_index", "signed_by", "final_reader", "adjudication_reason") == [
        *("1.400", "Cy", "Bo", "'=A focus was missed")
    ]

    # Neither an adjudication nor the other reading outlasts a reading that is taken back.
    bo.reopen()
    assert final(proposals, "state", "rcb_class") == ["awaiting a reader", ""]
    bo.sign(1)
    assert final(proposals, "state", "rcb_class") == ["to adjudicate", ""]
    cy.sign(50, reason="Both are low")
    assert final(proposals, "cellularity_percent", "final_by") == ["50.0", "adjudication"]


def test_the_threshold_decides_between_readings_of_one_class(proposals):
    Page(proposals, "Ann").sign(10)
    Page(proposals, "Bo").sign(40)  # 1.772
    assert final(proposals, "rcb_index", "final_by") == ["1.400", "agreement"]
    assert not Page(proposals, adjudicate=True).get("/t/api/cases").json()["cases"]
    assert Page(proposals, adjudicate=True, threshold=0.37).get("/t/api/cases").json()["cases"]
    assert workflows.read_results(proposals).cases[0].state == "to adjudicate"


def test_an_adjudicator_sees_no_reading_before_it_is_signed(proposals):
    Page(proposals, "Ann", blind=True).sign(10)
    Page(proposals, "Bo").do("comment", text="Unfinished")
    cy = Page(proposals, "Cy", adjudicate=True)
    report = cy.get(f"/t/results/{cy.choose('Ann')['report']}").text
    assert "read without the model" in report
    assert not any(b"Unfinished" in answer for answer in cy.everything().values())


def test_two_readers_at_once_lose_nothing(proposals):
    def work(page):
        for number in range(8):
            page.do("comment", text=str(number))
        page.sign(10)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [Page(proposals, name) for name in ("Ann", "Bo")]))
    readings = workflows.read_results(proposals).readings
    assert [len(reading.changes) for reading in readings] == [11, 11]
    assert {row["signed_by"] for row in table(proposals, "reads.csv")} == {"Ann", "Bo"}
    assert final(proposals, "final_by") == ["agreement"]


def test_one_unnamed_reader_makes_no_table_of_reads(proposals):
    Page(proposals).sign(10)
    assert final(proposals, "state", "signed_by", "final_by") == ["signed off", "Typed", ""]
    assert not (proposals / "reads.csv").exists()


def test_a_forgotten_flag_or_another_spelling_unblinds_no_one(proposals, senolab):
    Page(proposals, "Dr Ann", blind=True).do("comment", text="Begun")
    shown = Page(proposals, " dr  ANN").get(CASE).json()
    assert (shown["comment"], shown["is_model_hidden"]) == ("Begun", True)
    Page(proposals, "Bo")
    for flags, message in (
        ([], "Give your name with --reader"),
        (["--blind"], "Add --reader"),
        (["--reader", "bo", "--blind"], "cannot read it blind"),
        (["--reader", "Dr Ann", "--adjudicate"], "has not signed"),
        (["--reader", " "], "Give a name"),
        (["--adjudicate", "--threshold", "-1"], "Give a difference"),
    ):
        run = senolab("review", proposals, "--no-browser", *flags)
        assert (run.status, message in run.err) == (2, True)


def test_agreement_and_exports_take_the_readings_and_the_final_result(proposals, tmp_path):
    Page(proposals, "Ann", blind=True).sign(1)
    bo = Page(proposals, "Bo")
    bo.do("set", slide=0, points=SQUARE, percent=77)
    bo.sign(10)
    with pytest.raises(InputError, match="no signed-off case"):
        workflows.export_results(proposals, tmp_path, format="xlsx", signed_only=True)
    Page(proposals, "Cy", adjudicate=True).choose("Bo")

    comparisons = workflows.agree_folder(proposals).comparisons
    assert [(one.first, one.second) for one in comparisons] == [
        ("Ann", "Bo"),
        *((name, "the model") for name in ("Ann", "Bo", "The final result")),
    ]
    assert comparisons[0].discordant[0].values == (1, 10)

    def exported(format):
        return workflows.export_results(proposals, tmp_path, format=format, signed_only=True).files

    book = openpyxl.load_workbook(exported("xlsx")[0])
    assert [cell.value for cell in book["Readings"]["B"]] == ["reader", "Ann", "Bo"]
    assert {cell.value for cell in book["Audit trail"]["E"]} == {"author", "Ann", "Bo", "Cy"}
    (record,) = csv.DictReader(exported("redcap")[0].read_text("utf-8").splitlines())
    assert (record["seno_rcb_index"], record["seno_final_reader"]) == ("1.4", "Bo")
    synoptic = exported("synoptic")[0].read_text("utf-8")
    assert "Status: adjudicated by Cy" in synoptic
    assert "class: RCB-II" in synoptic
    features = json.loads(exported("qupath")[0].read_bytes())["features"]
    assert "Set a region to 77% (Bo)" in [one["properties"].get("name") for one in features]
    methods = exported("methods")[0].read_text("utf-8")
    assert "by 1 adjudicator, by choosing a reading in 1 case." in methods
    assert "2 reviewers signed off 1 case" in methods
    assert "blind to the model's result for the case in 1 of the 2 readings" in methods
