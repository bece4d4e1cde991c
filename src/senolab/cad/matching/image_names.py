"""Finds an image in a list by its name, or by its file name alone where that is unique."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from senolab.tables.ids import loose_key

_SUFFIX = re.compile(r"\.(dcm|dicom|png|tiff?|jpe?g|pgm|bmp|webp|mhd|nii(\.gz)?)$", re.IGNORECASE)


class ImageNames:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self.names):
            self._exact[_tidy(name)].append(index)
            self._by_stem[_parts(name)[-1]].append(index)

    def find(self, name: str) -> list[int]:
        """The indexes of all that may be meant. Folders must agree as far as both names go."""
        if exact := self._exact.get(_tidy(name)):
            return exact
        parts = _parts(name)
        return [
            index
            for index in self._by_stem.get(parts[-1], [])
            if all(
                a == b for a, b in zip(parts[::-1], _parts(self.names[index])[::-1], strict=False)
            )
        ]

    def spelled_otherwise(self, names: Iterable[str]) -> str:
        """Say how one of these names differs from a listed one, if only in its spelling."""
        loose = {_loose(name): name for name in self.names}
        for name in names:
            if twin := loose.get(_loose(name)):
                return f"{name!r} differs from {twin!r} in case, leading zeros, marks or folder."
        return ""


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _parts(name: str) -> list[str]:
    return _SUFFIX.sub("", _tidy(name)).split("/")


def _loose(name: str) -> str:
    return loose_key(_parts(name)[-1].removesuffix(".0"))
