"""No command removes or overwrites a file that senolab did not write, or that was edited since."""

import shutil
from pathlib import Path

import pytest
import typer

from senolab import InputError, Notice, overwriting, workflows
from senolab.cases.results.folder import read_run
from senolab.cli.main import app
from senolab.phantoms.slides import write_phantom_slide
from senolab.runs.publisher import Publisher, publish_anew
from senolab.store.files import write_text
from senolab.tables.writer import write_table

STORED = Path(__file__).parent / "formats/results-2"
TWO_SLIDES = STORED.with_name("results-1")
CASES = "case,bed_length_mm,bed_width_mm,cellularity_percent,in_situ_percent,positive_nodes"


def add_a_line(path):
    path.write_bytes(content := path.read_bytes() + b"\nmine\n")
    return content


def test_only_an_unedited_output_is_replaced_unasked(tmp_path):
    write_text(tmp_path / "a/out.txt", "first")
    path = shutil.move(tmp_path / "a", tmp_path / "moved") / "out.txt"
    write_text(path, "second")
    copy = shutil.copy(path, path.with_name("copy.txt"))
    edited = add_a_line(path)
    for hers in (path, copy):
        with pytest.raises(InputError, match=rf"{hers.name} would be overwritten.*--overwrite"):
            write_text(hers, "third")
    assert (path.read_bytes(), copy.read_text()) == (edited, "second")
    with overwriting():
        write_text(path, "third")
    write_text(path, "fourth")
    assert path.read_text() == "fourth"


def test_a_command_reruns_refuses_and_overwrites(tmp_path, senolab):
    cases, out = tmp_path / "cases.csv", tmp_path / "out.csv"
    for percent in (10, 20):
        cases.write_text(f"{CASES},largest_metastasis_mm\na,10,10,{percent},0,0,0\n")
        assert senolab("rcb", "--cases", cases, "--out", out).status == 0
    own, edited = out.read_bytes(), add_a_line(out)
    assert senolab("rcb", "--cases", cases, "--out", out).status == 2
    assert out.read_bytes() == edited
    assert senolab("rcb", "--cases", cases, "--out", out, "--overwrite").status == 0
    assert out.read_bytes() == own
    assert senolab("rcb", "--cases", cases, "--out", cases, "--overwrite").status == 2
    add_a_line(out)
    assert senolab("rcb", "--cases", cases, "--out", out).status == 2


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), {name for one in command.params for name in one.opts}


def test_every_command_that_writes_can_be_asked_to_overwrite():
    found = dict(commands(typer.main.get_command(app)))
    without = [name for name, options in found.items() if "--overwrite" not in options]
    assert without == ["trial"]  # it names no output, and only updates a folder's own results


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("agree a.csv b.csv --report figure.pdf", ".html"),
        ("cad froc a.csv --report figure.png", ".html"),
        ("patches cv a.csv --report figure.PDF", ".html"),
        ("tissue evaluate a.csv --report figure.docx", ".html"),
        ("patches cv a.csv --out held-out.xls", ".xlsx"),
    ],
)
def test_a_name_that_belies_its_format_is_refused_before_the_work(senolab, command, said):
    done = senolab(*command.split())
    assert (done.status, said in done.err) == (2, True)


def test_the_writers_refuse_such_names_too(tmp_path):
    table = {"case": ["a", "b"], "rcb_class": ["I", "II"]}
    with pytest.raises(InputError, match="web page"):
        workflows.agree_tables(table, table, report=tmp_path / "figure.pdf")
    with pytest.raises(InputError, match="cannot be in that format"):
        write_table(tmp_path / "table.json", ["a"], [])
    assert not list(tmp_path.iterdir())


def test_an_edited_file_of_an_export_stops_all_of_it(tmp_path):
    first, *_, last = workflows.export_results(TWO_SLIDES, tmp_path, format="qupath").files
    workflows.export_results(TWO_SLIDES, tmp_path, format="qupath")
    first.unlink()
    edited = add_a_line(last)
    with pytest.raises(InputError, match=last.name):
        workflows.export_results(TWO_SLIDES, tmp_path, format="qupath")
    assert (first.exists(), last.read_bytes()) == (False, edited)


def test_a_results_folder_stays_true_and_keeps_her_version(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "results", ignore=shutil.ignore_patterns("*.csv"))
    for _ in range(2):
        Publisher(folder).publish()
    assert not list(folder.rglob("kept"))
    paths = [folder / "cases.csv", folder / "reads.csv", folder / "index.html"]
    paths += [next(folder.glob("cases/*.html"))]
    own, edited = [path.read_bytes() for path in paths], {add_a_line(path) for path in paths}
    with pytest.warns(Notice, match="kept"):
        Publisher(folder).publish()
    assert [path.read_bytes() for path in paths] == own
    assert {path.read_bytes() for path in folder.rglob("kept/*")} == edited
    with pytest.raises(InputError, match="would be overwritten"):
        workflows.export_results(folder, folder / "cases.csv", format="redcap")


def test_her_page_is_not_cleared_as_the_report_of_a_case_that_left(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "results")
    (folder / "cases").mkdir(exist_ok=True)
    (folder / "cases/notes-20260101.html").write_text("mine")
    publish_anew(read_run(folder))
    assert [path.read_text() for path in folder.rglob("notes-*")] == ["mine"]


def test_a_slide_spares_her_folder_and_her_edits(tmp_path, senolab, phantom_model):
    slide, out = write_phantom_slide(tmp_path / "a.tif", [[70]], variants=1).path, tmp_path / "out"
    command = "slide", slide, "--model", phantom_model, "--out", out
    (out / ".work").mkdir(parents=True)
    for name in ("report.html", ".work/notes.txt"):
        (out / name).write_text("mine")
    assert (senolab(*command).status, (out / "report.html").read_text()) == (2, "mine")
    (out / "report.html").unlink()
    assert senolab(*command).status == 0
    edited = add_a_line(out / "tiles.csv")
    done = senolab(*command, "--mpp", 0.55)
    assert (done.status, "kept" in done.err) == (0, True)
    assert [path.read_bytes() for path in out.glob("kept/*")] == [edited]
    assert (out / ".work/notes.txt").read_text() == "mine"
