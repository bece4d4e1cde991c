"""`genetic`: a linear classifier bred for its FROC area (section 2.4)."""

import numpy as np

from senolab.cad.ranking.training import Classifier, RankerFit, RankingMethod, Training
from senolab.learn.genetic_linear import GeneticLinear
from senolab.learn.two_classes import Standardiser


def _fit(training: Training) -> RankerFit:
    X, label = training.candidates.features, training.candidates.label

    def trained(rows: np.ndarray) -> GeneticLinear:
        line = GeneticLinear(window=training.settings.window, random_state=training.settings.seed)
        return line.fit(X[rows], label[rows], training.truth.part(rows))

    held_out = training.hold_out(
        "genetic", lambda rows, left_out: trained(rows).decision_function(X[left_out])
    )
    return RankerFit(Classifier(trained(np.arange(len(X)))), held_out=held_out)


GENETIC = RankingMethod("genetic", _fit, (Classifier, GeneticLinear, Standardiser))
