"""Tissue models of file format 2, which held one network's weights without its architecture.

Such a network is a mapper whose own verdict stands. This module is frozen, with its answers under
test: a results folder's copy of the model must go on answering as it did.
"""

from dataclasses import dataclass, replace

import numpy as np

from senolab.models.familiarity import Familiarity
from senolab.models.method import Runtime
from senolab.models.tissue.mapper import Mapper, MapperScorer
from senolab.models.tissue.verdict import Verdict
from senolab.models.trained import Trained
from senolab.store.model_file import Arrays

_RELEASED_DATA = {
    "2,911 images from atlas, bach, bcss, breakhis, m2c, m2c-AC, node, pcam": (
        "BACH (Aresta et al. 2019), BCSS (Amgad et al. 2019), BreakHis (Spanhol et al. 2016), "
        "PatchCamelyon (Veeling et al. 2018), BRCA-M2C (Abousamra et al. 2021) and model-labelled "
        "regions of the Pathology Atlas"
    )
}
"""The file that was shipped did not credit its data."""


@dataclass(frozen=True, eq=False)
class TissueNetwork:
    weights: Arrays
    verdict: Verdict
    seen: np.ndarray
    familiarity: Familiarity | None = None

    mpp = 256 / 196
    margin_px = 14
    tells_classes = True

    def as_mapper(self) -> Mapper:
        return replace(Mapper.of(self.weights, self.verdict), familiarity=self.familiarity)

    def open(self, runtime: Runtime) -> MapperScorer:
        from senolab.features.runtime import open_session  # slow to import
        from senolab.models.tissue.graph import mapper_graph

        if runtime.device != "cpu":
            return self.as_mapper().open(runtime)
        return self.as_mapper().run_by(open_session(mapper_graph(self.weights, as_format_2=True)))


def from_format_2(trained: Trained) -> Trained:
    if not isinstance(trained.method, TissueNetwork) or trained.seen is not None:
        return trained
    data = _RELEASED_DATA.get(trained.trained_on["data"], trained.trained_on["data"])
    return replace(
        trained, seen=trained.method.seen, trained_on=trained.trained_on | {"data": data}
    )
