"""Finds each image's file in a folder."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from senolab.cad.matching.image_names import ImageNames
from senolab.errors import InputError, name_some
from senolab.store.files import PathLike

_NOT_IMAGES = (".csv", ".tsv", ".xlsx", ".json", ".xml", ".txt", ".roi", ".html", ".md")


class ImageFolder:
    """The files in a folder and below it. DICOM files often have no suffix, so any name will do.

    A folder that is named after one of `patients` holds no image of another.
    """

    def __init__(self, folder: PathLike, patients: Iterable[str] = ()) -> None:
        self.folder, self._patients = Path(folder), set(patients)
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the folder of the mammograms.")
        files = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
        images = (f for f in files if f.name[0] != "." and f.suffix.lower() not in _NOT_IMAGES)
        self._files = ImageNames(sorted(f.relative_to(folder).as_posix() for f in images))
        # INbreast's files start with their image's id, as in 20586908_6c61_MG_R_CC_ANON.dcm.
        self._by_start: dict[str, list[int]] = defaultdict(list)
        self._parents_of: dict[str, set[Path]] = defaultdict(set)
        for index, name in enumerate(self._files.names):
            for above in Path(name).parents[:-1]:
                self._parents_of[above.name].add(above.parent)
            if "_MG_" in name:
                self._by_start[Path(name).name.partition("_")[0]].append(index)

    def file_of(self, image: str, patient: str = "") -> Path:
        found = self._files.find(image) or self._by_start.get(image, [])
        names = [self._files.names[index] for index in found]
        if hers := [name for name in names if patient in name.split("/")[:-1]]:
            names = hers
        elif patient and names and all(self._is_anothers(name, image, patient) for name in names):
            raise InputError(
                f"{self.folder} has no file for image {image!r} of patient {patient!r}: "
                f"{names[0]} seems to be another patient's. Add hers or, if that is hers, give "
                "its path from that folder."
            )
        if len(names) > 1:
            raise InputError(
                f"Image {image!r} could be any of {name_some(names, 3)} in {self.folder}. Give "
                "its path from that folder, with the suffix."
            )
        if not names:
            hint = self._files.spelled_otherwise([image]) or "Add it, or correct the name."
            raise InputError(f"{self.folder} has no file for image {image!r}. {hint}")
        return self.folder / names[0]

    def _is_anothers(self, name: str, image: str, patient: str) -> bool:
        """Whether the file is in another patient's folder, or one beside this patient's.

        A folder that `image` itself names does not count.
        """
        stated = image.replace("\\", "/").split("/")[:-1]
        beside_hers = self._parents_of.get(patient, set())
        return any(
            above.name in self._patients or above.parent in beside_hers
            for above in Path(name).parents[:-1]
            if above.name not in stated
        )
