"""What each file in a folder of slides is. None is passed over without being named."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from senolab.cases.results.folder import RUN
from senolab.cases.results.stored_map import FIELDS
from senolab.errors import InputError
from senolab.slides.readers.identity import slide_series

SCANS = (".svs", ".ndpi", ".scn", ".bif", ".mrxs", ".vms", ".vmu", ".svslide", ".avs", ".dcm")
_TIFFS = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff")
_OFTEN_CONVERTED = (
    ".czi",
    ".vsi",
    ".isyntax",
    ".i2syntax",
    ".kfb",
    ".sdpc",
    ".zvi",
    ".nd2",
    ".lif",
)
SLIDES = SCANS + _TIFFS + _OFTEN_CONVERTED
"""Of files that differ only in their suffix, the first of these is the slide."""
PICTURES = (".png", ".jpg", ".jpeg")
_OUTLINES = (".geojson", ".json", ".ndpa", ".annotations", ".xml", ".gz", ".zip")
_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".xls", ".txt", ".md", ".pdf", ".docx", ".html", ".log")
_LEFT_BY_PROGRAMS = ("thumbs.db", "desktop.ini", "dicomdir")
_SYSTEM_FOLDERS = (".", "__MACOSX", "$RECYCLE", "System Volume Information", "lost+found")
_SUFFIXES = "|".join(map(re.escape, (*SLIDES, *PICTURES, *_OUTLINES, ".ome", ".session", ".dicom")))
_EXPORTED = re.compile(r".*_[0-9a-f]{8}\.geojson")
_DICOM_PART = re.compile(r"(^|[ _.-])(level|label|overview|thumbnail|volume)[ _-]?\d*$", re.I)
_DICOM_NUMBER = re.compile(r"(dcm|i|img?|image|instance)?[\d._-]*|[0-9a-f_-]{32,}", re.I)
_OUTLINE_MARK = re.compile(rb'<(ASAP_)?[Aa]nnotations\b|<session\b|"(coordinates|features)"')


@dataclass
class FolderFiles:
    """`slides` has each one's name: its path within the folder, without suffixes.

    What is `unplaced` may be a slide or an outline, and what is `passed_over` is neither. Both
    give the reason. `ours` are the pictures and outlines that senolab wrote.
    """

    slides: dict[Path, str] = field(default_factory=dict)
    outlines: list[Path] = field(default_factory=list)
    ours: set[Path] = field(default_factory=set)
    unplaced: dict[Path, str] = field(default_factory=dict)
    passed_over: dict[Path, str] = field(default_factory=dict)


def without_suffixes(name: str) -> str:
    """`a.ome.tif`, `a.ndpi.ndpa` and `a.geojson.gz` are all `a`."""
    return re.sub(f"({_SUFFIXES})+$", "", name, flags=re.IGNORECASE)


def sort_files(folder: Path) -> FolderFiles:
    found, pictures = FolderFiles(), []
    series: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in _walk(folder, found):
        suffix = path.suffix.lower()
        if suffix in (".dcm", ".dicom") or suffix not in (*SLIDES, *PICTURES, *_OUTLINES):
            uid = None if suffix in _DOCUMENTS else slide_series(path)
            if uid:
                series[path.parent, uid].append(path)
                continue
            if uid == "":
                found.passed_over[path] = "it is DICOM, but no slide"
                continue
        if suffix in SLIDES:
            found.slides[path] = without_suffixes(path.relative_to(folder).as_posix())
        elif suffix in _OUTLINES and not _is_other_data(path):
            found.outlines.append(path)
        elif path in found.ours:
            continue
        elif suffix in PICTURES:
            pictures.append(path)
        elif suffix in (*_DOCUMENTS, *_OUTLINES) or path.name.lower() in _LEFT_BY_PROGRAMS:
            found.passed_over[path] = "it is no slide and no outline"
        else:
            found.unplaced[path] = "senolab reads no such file; convert it if it is needed"
    _add_dicom(found, folder, list(series.values()))
    _add_pictures(found, folder, pictures)
    found.outlines.sort(key=lambda path: _OUTLINES.index(path.suffix.lower()))
    found.ours.update(path for path in found.outlines if _EXPORTED.fullmatch(path.name))
    return found


def _walk(folder: Path, found: FolderFiles) -> list[Path]:
    """List the files, except hidden ones and those in a MIRAX or Zarr slide's own folder."""
    files: list[Path] = []
    seen: set[Path] = set()
    our_folders: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        here = Path(parent)
        is_mirax, is_zarr = "slidedat.ini" in map(str.lower, names), here.suffix.lower() == ".zarr"
        if is_zarr:
            found.unplaced[here] = "senolab reads no Zarr; convert it to OME-TIFF"
        if is_mirax and not any(Path(f"{here}.{end}").exists() for end in ("mrxs", "MRXS")):
            found.unplaced[here] = "it holds a MIRAX slide's data, but has no .mrxs file beside it"
        if is_mirax or is_zarr or here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith(_SYSTEM_FOLDERS))
        paths = [here / name for name in sorted(names) if not name.startswith(".")]
        files += paths
        if here != folder and here.parent not in our_folders and _is_ours(here, names):
            found.passed_over[here] = "it holds senolab's own results"
        if here.parent in our_folders or here in found.passed_over:
            our_folders.add(here)
            found.ours.update(paths)
    return files


def _is_ours(folder: Path, names: list[str]) -> bool:
    """A results folder, a slide's part of one, or exported corrections."""
    return RUN in names or FIELDS in names or b",set_for," in _head(folder / "labels.csv")


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}. It may hold slides.")


def _head(path: Path) -> bytes:
    """The start of a file. It is empty if the file cannot be read, which is reported later."""
    try:
        with path.open("rb") as file:
            return file.read(65_536) if path.is_file() else b""
    except OSError:
        return b""


def _is_other_data(path: Path) -> bool:
    """Scanners leave XML and JSON files of their own, under the slide's name."""
    if path.suffix.lower() not in (".xml", ".json"):
        return False
    head = _head(path).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return head.startswith((b"<", b"{", b"[")) and not _OUTLINE_MARK.search(head)


def _add_dicom(found: FolderFiles, folder: Path, series: list[list[Path]]) -> None:
    """A series is one slide. Where its files are merely numbered, it has its folder's name."""
    slides_in: dict[Path, int] = defaultdict(int)
    for path in [*found.slides, *(files[0] for files in series)]:
        slides_in[path.parent] += 1
    for files in series:
        first, stems = files[0], [_DICOM_PART.sub("", without_suffixes(f.name)) for f in files]
        words = zip(*(re.split(r"(?=[ _.-])", stem) for stem in stems), strict=False)
        stem = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words))
        subfolder = first.parent.relative_to(folder)
        if _DICOM_NUMBER.fullmatch(stem) and subfolder.parts and slides_in[first.parent] == 1:
            found.slides[first] = subfolder.as_posix()
        else:
            found.slides[first] = (subfolder / (stem or without_suffixes(first.name))).as_posix()


def _add_pictures(found: FolderFiles, folder: Path, pictures: list[Path]) -> None:
    if not found.slides:
        found.slides = {p: without_suffixes(p.relative_to(folder).as_posix()) for p in pictures}
        return
    hamamatsu = [path for path in found.slides if path.suffix.lower() in (".vms", ".vmu")]
    for path in [*pictures, *found.unplaced]:
        if any(s.parent == path.parent and os.fsencode(path.name) in _head(s) for s in hamamatsu):
            found.unplaced.pop(path, None)  # it is a part of that slide
        elif path not in found.unplaced:
            found.unplaced[path] = "it is a picture among scans; list it by hand if it is a slide"
