"""The HTML report of a detector's FROC, of a cross-validation, or of a ranker's training."""

from pathlib import Path

from senolab import cad
from senolab.cad.ranking.training import Tuning
from senolab.report.froc_figures import curve_figure, tuning_figure, wide_figure
from senolab.report.froc_pictures import Gallery, gallery_of
from senolab.report.page import figure_uri, write_page
from senolab.store.files import PathLike
from senolab.tables.reader import TableSource


def write_candidate_report(
    path: PathLike,
    result: cad.Froc | cad.CrossValidation | cad.Model,
    *,
    images: PathLike | None = None,
    truth: TableSource | None = None,
) -> None:
    """Write one self-contained page for a result of `froc`, `cross_validate` or `train`.

    With the folder `images` it shows the worst false marks and the missed lesions. `truth` is the
    lesions.csv of `cad.match`, which by default is taken from beside the image list.
    """
    if isinstance(result, cad.Froc):
        results = [result, *(comparison.other for comparison in result.comparisons)]
        write_page(
            path,
            "froc.html",
            result=result,
            results=results,
            curves=figure_uri(curve_figure(results)),
            wide_curves=figure_uri(wide_figure(results)),
            gallery=_gallery(result, images, truth),
        )
    elif isinstance(result, cad.CrossValidation):
        results, tested = _with_detector(result.methods), _with_detector(result.test)
        write_page(
            path,
            "froc_validation.html",
            result=result,
            first=results[0],
            curves=figure_uri(curve_figure(results)),
            curve_count=len(results),
            wide_curves=figure_uri(wide_figure(results)),
            test_curves=figure_uri(curve_figure(tested)) if tested else None,
            test_curve_count=len(tested),
            gallery=_gallery(results[0], images, truth),
            tuning=_tuning_figures(result.tuning),
        )
    else:
        write_page(path, "froc_training.html", model=result, tuning=_tuning_figures(result.tuning))


def _with_detector(methods: dict[str, cad.Froc]) -> list[cad.Froc]:
    results = list(methods.values())
    return results + [one.detector_alone.other for one in results[:1] if one.detector_alone]


def _gallery(
    result: cad.Froc, images: PathLike | None, truth: TableSource | None
) -> Gallery | None:
    if images is None:
        return None
    listed = result.scored.image_list
    # Only the list that `cad match` wrote names its lesions, and has their places beside it.
    if truth is None and listed and listed.lesion_ids is not None:
        beside = Path(listed.source).with_name("lesions.csv")
        truth = beside if beside.is_file() else None
    return gallery_of(result, images, truth)


def _tuning_figures(tuning: Tuning) -> dict[str, str]:
    return {name: figure_uri(tuning_figure(name, tried)) for name, tried in tuning.items()}
