"""The page on how well raters agree on cases' RCB."""

from collections.abc import Sequence
from datetime import date

from matplotlib.figure import Figure

from senolab.metrics.limits import PairedValues
from senolab.rcb.agreement import LABELS, CaseAgreement
from senolab.rcb.formula import CLASSES
from senolab.report import page
from senolab.store.files import PathLike


def write_case_agreement(
    path: PathLike, comparisons: Sequence[CaseAgreement], source: str, notes: Sequence[str] = ()
) -> None:
    """`source` names what was compared."""
    own_notes = (note for comparison in comparisons for note in comparison.notes)
    figures = [
        {
            LABELS[name]: page.figure_uri(_bland_altman(paired, LABELS[name], comparison))
            for name, paired in comparison.values.items()
            if paired.n > 1
        }
        for comparison in comparisons
    ]
    page.write_page(
        path,
        "case_agreement.html",
        sections=list(zip(comparisons, figures, strict=True)),
        notes=list(dict.fromkeys([*notes, *own_notes])),
        source=source,
        today=date.today().isoformat(),
        classes=CLASSES,
        labels=LABELS,
    )


def _bland_altman(paired: PairedValues, label: str, raters: CaseAgreement) -> Figure:
    axes = (figure := page.new_figure(4.2, 3.1)).subplots()
    for line, style in ((paired.lower_limit, "--"), (paired.bias, "-"), (paired.upper_limit, "--")):
        if line.value is not None and line.low is not None and line.high is not None:
            axes.axhspan(line.low, line.high, color=page.GREY, alpha=0.13, linewidth=0)
            axes.axhline(line.value, color=page.GREY, linewidth=0.9, linestyle=style)
    means, differences = (paired.first + paired.second) / 2, paired.second - paired.first
    size = 18 if paired.n < 500 else 6
    axes.scatter(means, differences, s=size, color=page.BLUE, alpha=0.7, linewidths=0, zorder=3)
    axes.set(title=label, xlabel="Mean of the two")
    names = (
        name if len(name) <= 20 else f"…{name[-19:]}" for name in (raters.second, raters.first)
    )
    axes.set_ylabel(" − ".join(names), parse_math=False)
    return figure
