"""The ranking methods by name. A new one is a file here that defines a `Method`, and a line below."""

from senolab.cad.methods import (
    adaboost,
    adapted,
    averages,
    by_group,
    default,
    genetic,
    stacked,
    svm,
    vote,
)

METHODS = {
    method.name: method
    for method in (
        default.DEFAULT,
        svm.CB_SVM,
        svm.PB_SVM,
        adaboost.ADABOOST,
        adaboost.MDV_ADABOOST,
        genetic.GENETIC,
        stacked.STACKED,
        averages.AVERAGE_THREE,
        averages.AVERAGE_TWO,
        averages.WEIGHTED_AVERAGE,
        by_group.BY_LOCATION,
        by_group.BY_VIEW,
        adapted.ADAPTED,
        vote.VOTE,
    )
}
