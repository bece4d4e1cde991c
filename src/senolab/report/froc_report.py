"""The HTML report of a detector's FROC, of a cross-validation, or of a ranker's training."""

from senolab import cad
from senolab.cad.training import Tuning
from senolab.report.froc_figures import curve_figure, tuning_figure
from senolab.report.page import figure_uri, write_page
from senolab.store.files import PathLike


def write_candidate_report(
    path: PathLike, result: cad.Froc | cad.CrossValidation | cad.Model
) -> None:
    """Write one self-contained page for a result of `froc`, `cross_validate` or `train`."""
    if isinstance(result, cad.Froc):
        results = [result, *([result.difference.other] if result.difference else [])]
        curves = figure_uri(curve_figure(results))
        write_page(path, "froc.html", result=result, results=results, curves=curves)
    elif isinstance(result, cad.CrossValidation):
        results = list(result.methods.values())
        write_page(
            path,
            "froc_validation.html",
            result=result,
            first=results[0],
            curves=figure_uri(curve_figure(results)),
            test_curves=figure_uri(curve_figure([*result.test.values()])) if result.test else None,
            tuning=_tuning_figures(result.tuning),
        )
    else:
        write_page(path, "froc_training.html", model=result, tuning=_tuning_figures(result.tuning))


def _tuning_figures(tuning: Tuning) -> dict[str, str]:
    return {name: figure_uri(tuning_figure(name, tried)) for name, tried in tuning.items()}
