"""The ranking methods by name. A new one is a file here, and a line below."""

from pkgutil import resolve_name

from senolab.cad.ranking.training import RankingMethod

_WHERE = (
    "default:DEFAULT",
    "svm:CB_SVM",
    "svm:PB_SVM",
    "adaboost:ADABOOST",
    "adaboost:MDV_ADABOOST",
    "genetic:GENETIC",
    "stacked:STACKED",
    "averages:AVERAGE_THREE",
    "averages:AVERAGE_TWO",
    "averages:WEIGHTED_AVERAGE",
    "by_group:BY_LOCATION",
    "by_group:BY_VIEW",
    "adapted:ADAPTED",
    "vote:VOTE",
)

METHODS: dict[str, RankingMethod] = {
    method.name: method for method in (resolve_name(f"{__name__}.{where}") for where in _WHERE)
}
