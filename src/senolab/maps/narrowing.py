"""What is left of a scored field when only a part of it counts."""

import numpy as np

from senolab.maps.detection import sure_percent
from senolab.maps.fields import CLASS_COLUMNS, unscored_fields
from senolab.models.scores import ClassMaps
from senolab.models.uncertainty import Uncertainty
from senolab.slides.geometry.tiling import Tiling


def narrow(
    amounts: np.void, scored: np.void, inside: np.ndarray | None, uncertainty: Uncertainty
) -> None:
    """Set `amounts` to what the model placed in the cells `inside`, not to the field's mean."""
    if scored["percent"] > 0 and scored["map_mean"] > 0:
        there = np.average(scored["map_percent"], weights=inside)
        percent = min(100, scored["percent"] * there / scored["map_mean"])
        amounts["percent"] = amounts["raw_percent"] = uncertainty.detected(percent)
    if "class_maps" in (scored.dtype.names or ()):
        classes = ClassMaps.of(scored["class_maps"], inside)
        for name in CLASS_COLUMNS:
            amounts[name] = getattr(classes, name)


def narrowed_fields(scored: np.ndarray, tiling: Tiling, uncertainty: Uncertainty) -> np.ndarray:
    """The fields of a smaller bed, from the maps of `scored`. Those that it lacks hold nothing."""
    wanted = unscored_fields(tiling, scored.dtype)
    index_of = {key: index for index, key in enumerate(scored[["column", "row"]].tolist())}
    indices = np.array([index_of.get(key, -1) for key in wanted[["column", "row"]].tolist()], int)
    fields = np.zeros_like(wanted)
    fields[indices >= 0] = scored[indices[indices >= 0]]
    for index in np.flatnonzero((indices >= 0) & (fields["part"] != wanted["part"])).tolist():
        record, inside = fields[index], tiling.inside(index)
        narrow(record, scored[indices[index]], inside, uncertainty)
        record["map_mean"] = np.average(record["map_percent"], weights=inside)
        record["low_percent"] = uncertainty.patch(sure_percent(fields[index : index + 1])[0])[0]
        record["high_percent"] = uncertainty.patch(record["raw_percent"])[1]
    for name in ("column", "row", "share", "part"):
        fields[name] = wanted[name]
    return fields
