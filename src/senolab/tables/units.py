"""The units that tables state, in their headers and after their numbers."""

import re
import string
import unicodedata

NM_IN = {"nm": 1, "µm": 1e3, "mm": 1e6, "cm": 1e7, "inch": 2.54e7, "m": 1e9}
"""The units of length, with the nanometres in each."""
SHARE_UNITS = ("percent", "fraction")
MPP_HEADERS = (
    *("um per px", "um px", "microns per pixel", "um per pixel", "um pixel"),
    *(
        f"{name} {length}{per_pixel}"
        for name in ("mpp", "resolution", "pixel size")
        for length in ("um", "microns", "nm", "mm")
        for per_pixel in ("", " px", " pixel", " per px", " per pixel")
    ),
)


def _metres(prefix: str) -> tuple[str, ...]:
    return tuple(prefix + word for word in ("metre", "metres", "meter", "meters"))


_SPELLINGS = {
    "nm": ("nm", *_metres("nano")),
    "µm": ("um", "micron", "microns", *_metres("micro")),
    "mm": ("mm", *_metres("milli")),
    "cm": ("cm", "cms", *_metres("centi")),
    "inch": ("in", "inch", "inches"),
    "m": ("m", *_metres("")),
    "px": ("px", "pixels"),
    "%": ("%", "percent"),
}
_UNIT_OF = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}
_UNIT_CHARACTERS = string.ascii_letters + "%/ µμ\xa0\u202f\uff05㎜㎝㎛"
_PER_PIXEL = re.compile(r"\s*(?:/|\bper\b|(?<=\bum) )\s*(?:px|pixel)s?\b")


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    return _PER_PIXEL.sub("", text.replace("μ", " u").replace("_", " ")).strip()


def unit_named(text: str) -> str:
    """The unit that `text` is, such as "cm" for "(centimetres)"; blank if it is none."""
    return _UNIT_OF.get(_tidy(text).strip("()[] ."), "")


def split_unit(cell: str) -> tuple[str, str]:
    """A cell without the unit that ends it, and that unit; blank if there is none."""
    number = cell.rstrip(_UNIT_CHARACTERS)
    if number == cell or not number[-1:].isdigit():
        return cell, ""
    unit = unit_named(cell[len(number) :])
    return (number, unit) if unit else (cell, "")


def units_in(header: str) -> set[str]:
    """The units that a header or a remark mentions."""
    text = _tidy(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header))  # BedLengthCm has three words
    words = re.findall(r"[^\W\d]+|%", text)
    # "in" and "m" are units only in brackets.
    found = {_UNIT_OF.get(word, "") for word in words if word not in ("in", "m")}
    found |= {unit_named(inside) for inside in re.findall(r"[(\[][^()\[\]]*[)\]]", text)}
    if words and words[-1].endswith("cm"):
        found.add("cm")
    return found - {""}


def share_unit_in(header: str) -> str | None:
    """The one of `SHARE_UNITS` that a header states, if any."""
    text = _tidy(header)
    if re.search(r"%|percent|per cent|pct|\b0\s*(-|–|to)\s*100\b", text):
        return "percent"
    if re.search(r"fraction|\b0\s*(-|–|to)\s*1\b", text):
        return "fraction"
    return None


def length_headers(*names: str) -> tuple[str, ...]:
    """These headers, with and without a unit of length."""
    units = ("mm", "cm", "um", "millimetres", "millimeters", "centimetres", "centimeters")
    endings = (*units, "microns", "inches", "in mm", "in cm", "in um")
    return (*(f"{name} {ending}" for ending in endings for name in names), *names)


def share_headers(*names: str) -> tuple[str, ...]:
    """These headers, with and without a word for percent or fraction."""
    forms = ("{} percent", "{}", "{} fraction", "percent {}", "{} in percent", "{} 0-100", "{} 0-1")
    forms_with_range = ("{} 0-100 percent", "{} percent 0-100", "{} fraction 0-1")
    return tuple(form.format(name) for name in names for form in forms + forms_with_range)


def count_headers(*names: str) -> tuple[str, ...]:
    """These headers, with and without a word for a count."""
    forms = ("{}", "{} n", "{} count", "{} number", "{} no", "n {}", "number of {}", "no of {}")
    return tuple(form.format(name) for form in forms for name in names)
