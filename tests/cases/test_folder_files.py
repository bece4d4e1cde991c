import gzip
import json
import zipfile
from pathlib import Path

import pytest
import shapely
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from senolab import InputError
from senolab.slides.outlines.bed import read_outline
from senolab.workflows import make_manifest

BOX = json.dumps(shapely.box(0, 0, 30, 20).__geo_interface__)


def write(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_dicom(path, series, kind=uid.VLWholeSlideMicroscopyImageStorage):
    data = Dataset()
    data.SOPClassUID, data.SOPInstanceUID = kind, uid.generate_uid()
    data.SeriesInstanceUID, data.file_meta = f"2.25.{series}", FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)


def test_a_dicom_series_is_one_slide_with_its_own_or_its_folders_name(tmp_path):
    series = [
        ["P1_A1/DCM_0", "P1_A1/DCM_1"],
        ["P1_A2/2.25.81.dcm", "P1_A2/2.25.92.dcm"],
        ["P1_LN/P1_LN_label.dcm", "P1_LN/P1_LN_level-0.dcm"],
        ["P1_TAD.dcm", "P1_TAD_1.dcm"],
        ["P2_A/level-0.DCM"],
    ]
    for number, names in enumerate(series):
        for name in names:
            write_dicom(tmp_path / name, number)
    write_dicom(tmp_path / "P1_A1/report.dcm", 9, uid.Comprehensive3DSRStorage)
    write(tmp_path, {"P1_A1.geojson": BOX})
    found = make_manifest(tmp_path)
    assert [(row["case"], row["role"], bool(row["bed"])) for row in found.rows] == [
        ("P1", "bed", True),
        ("P1", "bed", False),
        ("P1", "node", False),
        ("P1", "unassigned", False),
        ("P2", "bed", False),
    ]
    assert (found.unplaced, list(found.passed_over)) == ({}, ["P1_A1/report.dcm"])


@pytest.mark.parametrize(
    "name",
    ["P1_A.json", "P1_A.svs.geojson", "P1_A.geojson.gz", "P1_A.zip", "sedeen/P1_A.session.xml"],
)
def test_an_outline_is_found_under_its_programs_suffix(tmp_path, name):
    write(tmp_path, {"P1_A.svs": "", name: "<session>" if "xml" in name else BOX})
    (row,) = make_manifest(tmp_path).rows
    assert row["bed"] == str(tmp_path / name)


def test_packed_outlines_are_read(tmp_path):
    (tmp_path / "a.geojson.gz").write_bytes(gzip.compress(BOX.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.geojson", BOX)
    assert [read_outline(tmp_path / name).area for name in ("a.geojson.gz", "a.zip")] == [600] * 2
    (tmp_path / "cut.gz").write_bytes(gzip.compress(BOX.encode())[:30])
    with pytest.raises(InputError, match="Cannot unpack"):
        read_outline(tmp_path / "cut.gz")


def test_every_file_is_used_or_named(tmp_path):
    used = {
        "P1_A.mrxs": "",
        "P1_A/Slidedat.ini": "",
        "P2_A.vms": "ImageFile=P2_A(0).jpg",
        "P2_A(0).jpg": "",
    }
    unplaced = dict.fromkeys(
        ["P3_A.svs.part", "P1_A.qpdata", "P4_A.geojson", "gross.jpg", "P5_A/Slidedat.ini"], ""
    ) | {"P6_A.xml": "<Annotations/>"}
    passed_over = {
        "P1_A.xml": "<scan/>",
        "P2_A.json": '{"scanner": 1}',
        "notes.txt": "",
        "P1_P1-A_0a1b2c3d.geojson": BOX,
        "results/run.json": "{}",
        "results/slides/a/heatmap.png": "",
        "results/slides/a/tiles.geojson": BOX,
        "patches/labels.csv": "image,cellularity_percent,patient,set_for,set_by",
        "patches/a.png": "",
    }
    write(tmp_path, used | unplaced | passed_over)
    found = make_manifest(tmp_path)
    assert [(Path(row["slide"]).name, row["bed"]) for row in found.rows] == [
        ("P1_A.mrxs", None),
        ("P2_A.vms", None),
    ]
    for named, names in ((found.unplaced, unplaced), (found.passed_over, passed_over)):
        assert set(named) == {name.split("/")[0] for name in names}
        assert all(name in str(found) for name in named)
