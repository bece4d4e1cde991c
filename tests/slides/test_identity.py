from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, VLWholeSlideMicroscopyImageStorage

from senolab.slides.readers.identity import slide_stamps


def write_dicom(path, series):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = VLWholeSlideMicroscopyImageStorage, "1.9"
    dataset.SeriesInstanceUID, dataset.Rows = series, 1
    dataset.save_as(path, enforce_file_format=True)
    return path


def stamps(*paths):
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


def test_a_dicom_slide_is_the_files_of_its_series(tmp_path):
    slide, level = write_dicom(tmp_path / "b.dcm", "1.2"), write_dicom(tmp_path / "a.dcm", "1.2")
    other = write_dicom(tmp_path / "other.dcm", "1.3")
    for length in (0, 50, 140, 200):
        (tmp_path / f"being copied {length}.dcm").write_bytes(other.read_bytes()[:length])
    assert slide_stamps(slide) == stamps(slide, level, slide)


def test_a_hamamatsu_slide_is_the_files_that_it_names(tmp_path):
    (slide := tmp_path / "s1.vms").write_text("[Virtual Microscope Specimen]\nImageFile=s1.jpg\n")
    for name in ("s1.jpg", "s1.geojson", "s10.vms"):
        (tmp_path / name).write_text(name)
    assert slide_stamps(slide) == stamps(slide, tmp_path / "s1.jpg", slide)


def test_a_mirax_slide_is_its_data_files(tmp_path):
    (tmp_path / "a").mkdir()
    files = [tmp_path / name for name in ("a.mrxs", "a/Data0000.dat", "a/Slidedat.ini")]
    for path in (*files, tmp_path / "a/Thumbs.db"):
        path.write_text(path.name)
    assert slide_stamps(files[0]) == stamps(*files)
