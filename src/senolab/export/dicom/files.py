"""Writing a slide's two DICOM files."""

from pathlib import Path

from senolab.errors import InputError
from senolab.export.dicom.report import structured_report
from senolab.export.dicom.segmentation import segmentation
from senolab.export.dicom.source import read_source
from senolab.export.dicom.terms import result_uid, uid_of
from senolab.export.slide_findings import SlideFindings


def write_dicom(
    map_path: Path, report_path: Path, found: SlideFindings, slide: Path, with_patient: bool
) -> None:
    """Only the report is written for a reading that has no map."""
    try:
        alias = None if with_patient else found.result.case
        source = read_source(slide, found.slide.original.slide.offset_px, alias)
        uid = result_uid(found, source.header.SOPInstanceUID)
        uid = uid if with_patient else uid_of(uid, "without the patient")
        class_map = segmentation(found, source, uid) if found.has_map else None
        report = structured_report(found, source, class_map, uid)
    except InputError:
        raise
    except (AttributeError, IndexError, ValueError) as error:  # highdicom's, for a faulty header
        raise InputError(
            f"The DICOM header of {slide} is incomplete or invalid ({error}). Export the slide "
            "from its scanner or archive again."
        ) from error
    if class_map is not None:
        class_map.save_as(map_path, enforce_file_format=True)
    report.save_as(report_path, enforce_file_format=True)
