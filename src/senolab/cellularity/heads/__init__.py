"""Heads turn a field's features into its cellularity. A new one is a file here and a line below."""

from senolab.cellularity.heads.boosted import HuberTreesHead, RankNetTreesHead
from senolab.cellularity.heads.head import Head
from senolab.cellularity.heads.mlp import MlpHead
from senolab.cellularity.heads.nuclei import NucleiHead
from senolab.cellularity.heads.rank_svm import RankSvmHead
from senolab.cellularity.heads.ridge import RidgeHead
from senolab.cellularity.heads.svr import SvrHead

HEADS: dict[str, type[Head]] = {
    "mlp": MlpHead,
    "ridge": RidgeHead,
    "svr": SvrHead,
    "rank-svm": RankSvmHead,
    "gbdt-huber": HuberTreesHead,
    "gbdt-ranknet": RankNetTreesHead,
    "nuclei": NucleiHead,
}
