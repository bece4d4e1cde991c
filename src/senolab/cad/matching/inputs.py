"""Reads detections and lesions, and puts each in its image of the image list."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from senolab.cad.image_list import ImageList
from senolab.cad.matching.coco import FileNames, is_coco, read_coco
from senolab.cad.matching.image_names import ImageNames
from senolab.cad.matching.region_tables import read_region_table
from senolab.cad.matching.regions import Regions, find_hits
from senolab.errors import InputError, name_some, notify
from senolab.tables.reader import TableSource


def read_regions(
    source: TableSource, columns: Mapping[str, str] | None, called: str, *, unsized_ok: bool = False
) -> tuple[Regions, FileNames | None]:
    """The regions and, from COCO JSON alone, the file names of its image ids."""
    if is_coco(source):
        return read_coco(Path(str(source)))
    return read_region_table(source, columns, called, unsized_ok=unsized_ok), None


def with_file_names(
    regions: Regions, own: FileNames, shared: FileNames, listed: ImageList
) -> Regions:
    """Replace COCO's ids by what the image list calls the images.

    `own` are the names that the same file gives, and `shared` those of the truth or the list.
    """
    names = ImageNames(listed.image.tolist())
    ids, index = np.unique(regions.columns["image"], return_inverse=True)
    file_names = own or shared
    # Ids that are not the data set's can only be names. The two readings are never mixed.
    if not own and not shared.keys() >= set(ids.tolist()) and all(map(names.find, ids.tolist())):
        return regions
    called = [file_names.get(image_id, image_id) for image_id in ids.tolist()]
    by_name = sum(bool(names.find(name)) for name in shared.values())
    if by_name < sum(bool(names.find(image_id)) for image_id in shared):
        id_of = {name: image_id for image_id, name in shared.items()}
        called = [id_of.get(name, name) for name in called]
    return replace(regions, columns=regions.columns | {"image": np.array(called, str)[index]})


def check_ids_are_not_names(
    bare: Regions, marks: Regions, lesions: Regions, listed: ImageList
) -> None:
    """Some detectors write 7 for 7.png, whatever id the truth gives that file.

    `bare` are the detections with their ids as written, and `marks` the same in their images.
    """
    names = ImageNames(listed.image.tolist())
    ids, index = np.unique(bare.columns["image"], return_inverse=True)
    rows = [names.find(image_id) for image_id in ids.tolist()]
    if not rows or any(len(found) != 1 for found in rows):
        return
    by_name = replace(bare, columns=bare.columns | {"image": np.ravel(rows)[index]})
    as_ids, as_names = (len(set(find_hits(one, lesions, None)[1])) for one in (marks, by_name))
    if as_names > as_ids:
        raise InputError(
            f"{bare.source}: each image_id is both an id of {lesions.source} and the name of "
            f"another image. As ids the marks find {as_ids:,} lesions, and as names {as_names:,}. "
            "If they are names, give each detection its file_name; if ids, give --as-given."
        )


def placed(regions: Regions, listed: ImageList, listed_only: bool) -> Regions:
    """The regions with `image` as a row of the list. Those of other images are refused."""
    names, patients = ImageNames(listed.image.tolist()), listed.patient.tolist()
    images = regions.columns["image"].tolist()
    owners = regions.columns.get("patient", np.full(len(regions), "")).tolist()
    pairs = list(zip(images, owners, strict=True))
    rows = {}
    for image, patient in dict.fromkeys(pairs):
        found = names.find(image)
        hers = [row for row in found if patient in ("", patients[row])]
        if len(hers) > 1:
            raise InputError(
                f"Image {image!r} of {regions.source} could be any of {len(hers)} in "
                f"{listed.source}. Give its whole path, or add a column 'patient'."
            )
        if len(found) == 1 and not hers:
            raise InputError(
                f"Image {image!r} is of patient {patient!r} in {regions.source}, but of "
                f"{patients[found[0]]!r} in {listed.source}. Correct one of them."
            )
        rows[image, patient] = hers[0] if hers else -1
    row_of_region = np.array([rows[pair] for pair in pairs], int)
    regions = replace(regions, columns=regions.columns | {"image": row_of_region})
    if not (unknown := [image for (image, _), row in rows.items() if row < 0]):
        return regions
    said = (
        f"{regions.source} has {len(unknown):,} image(s) that {listed.source} does not list: "
        f"{name_some(map(repr, unknown), 3)}."
    )
    if misspelled := names.spelled_otherwise(unknown):
        raise InputError(f"{said} {misspelled} Spell the ids alike in both.")
    if not listed_only:
        raise InputError(f"{said} {_remedy(regions, names, len(unknown) == len(rows))}")
    notify(f"{said} Their {(row_of_region < 0).sum():,} row(s) are left out.")
    return regions.take(row_of_region >= 0)


def _remedy(regions: Regions, names: ImageNames, none_met: bool) -> str:
    if not none_met:
        return "List every image read or, to judge the listed ones alone, give --listed-only."
    said = f"No id meets; the list has {name_some(map(repr, names.names), 3)}."
    if is_coco(regions.source):
        return f"{said} Add a column 'coco_id' to the list, with each image's id in the JSON."
    return f'{said} Use the same ids in both, or name their column with --column "image=HEADER".'
