"""From a DICOM image's stored values to the greys that are shown (PS3.3 C.11).

pydicom's own functions wrap the index of an 8-bit table, and raise on tags that are blank.
"""

import numpy as np
from pydicom import Dataset
from scipy.special import expit


def shown_greys(values: np.ndarray, data: Dataset) -> np.ndarray:
    """The grey of each stored value, on any scale, with dense tissue bright."""
    is_big_endian = not data.file_meta.TransferSyntaxUID.is_little_endian
    if _is_raw(data):
        # Such values rise with the X-rays that pass, which fall exponentially with density.
        return -np.log(values.clip(min=1))
    if table := _first_table(data, "ModalityLUTSequence"):
        greys = _looked_up(values, table, is_big_endian)
    else:
        slope = first_number(data, "RescaleSlope") or 1
        greys = values * slope + first_number(data, "RescaleIntercept")
    if table := _first_table(data, "VOILUTSequence"):
        greys = _looked_up(greys, table, is_big_endian) / (2 ** table.LUTDescriptor[2] - 1)
    elif first_number(data, "WindowWidth") > 0 and data.get("WindowCenter") is not None:
        greys = _windowed(greys, data)
    else:
        greys = (greys - greys.min()) / (np.ptp(greys) or 1)
    if table := _first_table(data, "PresentationLUTSequence"):
        return _looked_up(greys * (_entries(table) - 1), table, is_big_endian)
    # Either says that low values are bright. A mammogram often has both, which is said twice.
    is_inverse = data.get("PresentationLUTShape") == "INVERSE"
    return -greys if is_inverse or data.PhotometricInterpretation == "MONOCHROME1" else greys


def first_number(data: Dataset, keyword: str) -> float:
    """0 for a tag that is absent or blank."""
    return float(np.ravel(data.get(keyword) or 0)[0] or 0)


def _is_raw(data: Dataset) -> bool:
    sign = data.get("PixelIntensityRelationshipSign")
    rises = sign == 1 if sign else data.PhotometricInterpretation == "MONOCHROME1"
    is_linear = data.get("PixelIntensityRelationship") == "LIN"
    return data.get("PresentationIntentType") == "FOR PROCESSING" and is_linear and rises


def _first_table(data: Dataset, keyword: str) -> Dataset | None:
    tables = data.get(keyword) or []
    return next((one for one in tables if one.get("LUTDescriptor") and one.get("LUTData")), None)


def _entries(table: Dataset) -> int:
    """The count is unsigned even where the descriptor is not, and 0 stands for 65,536."""
    return table.LUTDescriptor[0] % 2**16 or 2**16


def _looked_up(values: np.ndarray, table: Dataset, is_big_endian: bool) -> np.ndarray:
    count, (_, first, bits) = _entries(table), table.LUTDescriptor
    if isinstance(table.LUTData, bytes):
        entries = np.frombuffer(table.LUTData, ">u2" if is_big_endian else "<u2")
    else:
        entries = np.ravel(table.LUTData)
    if bits <= 8 and len(entries) == (count + 1) // 2:  # two entries in each word
        entries = entries.astype("<u2").view(np.uint8)
    if first >= 2**15 and values.min() < 0:  # a negative start that was written as unsigned
        first -= 2**16
    return entries[:count].take(np.rint(values - first).astype(int), mode="clip").astype(float)


def _windowed(values: np.ndarray, data: Dataset) -> np.ndarray:
    centre, width = first_number(data, "WindowCenter"), first_number(data, "WindowWidth")
    function = str(data.get("VOILUTFunction")).upper()
    if function == "SIGMOID":
        return expit(4 * (values - centre) / width)
    if function != "LINEAR_EXACT" and width > 1:
        centre, width = centre - 0.5, width - 1
    return ((values - centre) / width + 0.5).clip(0, 1)
