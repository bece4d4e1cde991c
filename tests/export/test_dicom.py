import shutil
import subprocess

import numpy as np
import pydicom
import pytest
import shapely

from senolab import workflows
from senolab.slides.slide import Slide

hd = pytest.importorskip("highdicom", reason="install the dicom extra")


@pytest.fixture(scope="module")
def exported(trial, tmp_path_factory):
    return workflows.export_results(trial, tmp_path_factory.mktemp("dicom"), format="dicom")


def in_slide_px(x_mm, y_mm):
    """The slide's first pixel has its centre at (20, 40) mm. Its rows run along −Y."""
    return (40 - y_mm) * 1000 + 0.5, (20 - x_mm) * 1000 + 0.5


def test_other_slides_are_told_how_to_become_dicom(exported):
    assert (len(exported.files), len(exported.problems)) == (2, 4)
    assert all("wsidicomizer" in problem for problem in exported.problems)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="install dicom3tools for its validator")
@pytest.mark.parametrize(("number", "kind"), [(0, "Segmentation"), (1, "Comprehensive3DSR")])
def test_an_independent_validator_finds_no_error(exported, number, kind):
    done = subprocess.run(["dciodvfy", exported.files[number]], capture_output=True)
    lines = done.stderr.decode(errors="replace").splitlines()
    assert kind in lines
    assert [line for line in lines if "Error" in line] == []


def test_the_map_lies_on_the_tumour_that_the_slide_shows(exported, trial):
    seg = hd.seg.segread(exported.files[0])
    assert (seg.PatientName, seg.ContentLabel) == ("", "SIGNED")
    fine = pydicom.dcmread(trial.parent / "fine.dcm", stop_before_pixels=True)
    assert [uids[2] for uids in seg.get_source_image_uids()] == [fine.SOPInstanceUID]
    origin = seg.TotalPixelMatrixOriginSequence[0]
    centre = origin.XOffsetInSlideCoordinateSystem, origin.YOffsetInSlideCoordinateSystem
    assert in_slide_px(*centre) == pytest.approx((8, 8))
    assert seg.ImageOrientationSlide == fine.ImageOrientationSlide
    spacing = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing
    assert spacing == [0.016, 0.016]

    invasive, in_situ, benign = np.moveaxis(seg.get_total_pixel_matrix() * 100, -1, 0).round()
    with Slide(trial.parent / "coarse.dcm") as slide:
        expected = 60 * (slide.read(slide.box, 768, 512)[2::4, 2::4, 0] < 128)
    expected[32:48, 32:48], expected[48:64, 64:80] = 10, 0
    assert np.array_equal(invasive, expected)
    assert not in_situ.any()
    assert benign[96:112, 144:176].sum() == benign.sum() == 80 * 16 * 32


def test_the_patient_leaves_only_when_she_asks(trial, tmp_path, monkeypatch, senolab):
    def identified(*arguments, read=pydicom.dcmread, **options):
        header = read(*arguments, **options)
        header.update(dict.fromkeys(("PatientID", "AccessionNumber", "InstitutionName"), "Quill"))
        header.update(dict.fromkeys(("PatientAddress", "ContainerIdentifier"), "Quill"))
        return header

    monkeypatch.setattr(pydicom, "dcmread", identified)
    senolab("export", trial, "--format", "dicom", "--out", tmp_path / "plain")
    senolab("export", trial, "--format", "dicom", "--out", tmp_path / "named", "--with-patient")
    monkeypatch.undo()
    for ending in ("seg", "sr"):
        (plain,), (named,) = (tmp_path.glob(f"{n}/*-{ending}.dcm") for n in ("plain", "named"))
        assert [word for word in ("Quill", "Müller") if word.encode() in plain.read_bytes()] == []
        plain, named = pydicom.dcmread(plain), pydicom.dcmread(named)
        assert (plain.PatientID, named.PatientID, named.PatientName) == (
            "007",
            "Quill",
            "Müller^Zoë",
        )
        assert plain.StudyInstanceUID == named.StudyInstanceUID
        assert plain.SOPInstanceUID != named.SOPInstanceUID


def test_the_report_holds_the_bed_and_the_signed_numbers(exported, trial):
    report = hd.sr.srread(exported.files[1])
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("FINAL", "UNVERIFIED")
    bed, hole = (
        shapely.Polygon(np.transpose(in_slide_px(*group.roi.value.T[:2])))
        for group in report.content.get_planar_roi_measurement_groups()
    )
    assert bed.bounds == pytest.approx((256, 256, 3071, 2047), abs=0.01)
    assert hole.bounds == pytest.approx((1024, 768, 1280, 1024), abs=0.01)
    case = report.content.get_image_measurement_groups()[0]
    values = {one.name.value: one.value for one in case.get_measurements()}
    signed = workflows.read_results(trial).rows()[0]
    assert values["RCB_INDEX"] == signed["rcb_index"]
    assert values["CELLULARITY"] == signed["cellularity_percent"]
    assert "signed off by =Åsa^Berg\\" in case[0].ContentSequence[-1].TextValue


def test_a_reopened_case_is_a_new_and_preliminary_document(exported, trial_copy, review):
    def report():
        done = workflows.export_results(trial_copy, trial_copy / "out", format="dicom")
        return pydicom.dcmread(done.files[1])

    first = pydicom.dcmread(exported.files[1]).SOPInstanceUID
    assert report().SOPInstanceUID == first
    review(trial_copy, "007", kind="undo", change=5)
    reopened = report()
    assert (reopened.SOPInstanceUID != first, reopened.PreliminaryFlag) == (True, "PRELIMINARY")


def test_a_z_offset_is_in_micrometres(trial_copy, monkeypatch):
    from senolab.export.dicom import files

    def raised(*arguments, read=files.read_source):
        source = read(*arguments)
        source.header.TotalPixelMatrixOriginSequence[0].ZOffsetInSlideCoordinateSystem = 12.5
        return source

    monkeypatch.setattr(files, "read_source", raised)
    seg, report = workflows.export_results(trial_copy, trial_copy / "out", format="dicom").files
    bed = hd.sr.srread(report).content.get_planar_roi_measurement_groups()[0]
    assert bed.roi.value[:, 2] == pytest.approx(0.0125)
    offsets = [e.value for e in pydicom.dcmread(seg).iterall() if e.keyword.startswith("ZOffset")]
    assert set(offsets) == {12.5}
