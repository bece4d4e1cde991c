"""A paragraph for a paper. Each sentence is there only if it is true of the cases counted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from senolab import __version__
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.log.changes import SetOverall, in_force
from senolab.cases.log.trial import Roster
from senolab.cases.outcome import Source
from senolab.cases.results.stored_map import read_provenance
from senolab.cases.reviewed_case import ReviewedCase
from senolab.export.counting import counted, listed
from senolab.export.review_account import review_sentences
from senolab.maps.fields import has_classes
from senolab.maps.slide_map import BedOrigin, ModelFacts, Role
from senolab.models.scores import FIELD_UM
from senolab.rcb.formula import CLASSES, CUT_OFFS

_SYMMANS = (
    "Symmans WF, Peintinger F, Hatzis C, et al. Measurement of residual breast cancer burden to "
    "predict survival after neoadjuvant chemotherapy. J Clin Oncol 2007;25(28):4414–4422."
)
_PEI = (
    "Pei Z, Cao S, Lu L, Chen W. Direct cellularity estimation on breast cancer histopathology "
    "images using transfer learning. Comput Math Methods Med 2019."
)
_BEDS = {
    BedOrigin.OUTLINE: "given as an outline on",
    BedOrigin.PROPOSED: "proposed by the software on",
    BedOrigin.TISSUE: "taken as all the detected tissue on",
}
_FINDINGS = {
    "the bed's size": ("bed_length_mm", "bed_width_mm"),
    "the in situ share": ("in_situ_percent",),
    "the absence of positive nodes": ("positive_nodes",),
    "the largest metastasis": ("largest_metastasis_mm",),
}


@dataclass(frozen=True)
class ModelAccount:
    """What the model's own file adds to the facts that are stored with each slide."""

    shipped_name: str = ""
    training: str = ""
    follows_pei: bool = False


@dataclass
class Tally:
    """The facts of a run, gathered a case at a time. `roles` are after review, `origins` before."""

    results: list[CaseResult] = field(default_factory=list)
    roles: Counter[Role] = field(default_factory=Counter)
    origins: Counter[BedOrigin] = field(default_factory=Counter)
    slides_without_bed: int = 0
    models: dict[str, ModelFacts] = field(default_factory=dict)
    versions: set[str] = field(default_factory=set)
    mpps: set[float] = field(default_factory=set)
    has_classes: bool = False
    unscored_slides: int = 0
    roster: Roster = field(default_factory=Roster)

    def add(self, case: ReviewedCase, result: CaseResult) -> None:
        self.results.append(result)
        self.unscored_slides += len(case.failures)
        self.roles.update(slide.role for slide in case.corrected().values())
        for number, original in case.stored.maps.items():
            entry = case.case.slides[number]
            stored = read_provenance(case.run.folder / entry.folder, entry.inputs_key)
            self.versions.add(stored.senolab)
            if original.origin == BedOrigin.PROPOSED and original.bed.is_empty:
                self.slides_without_bed += 1
            else:
                self.origins[original.origin] += 1
            self.models[original.model.fingerprint] = original.model
            self.mpps.add(original.slide.mpp)
            self.has_classes |= has_classes(original.fields)


def methods_text(tally: Tally, accounts: dict[str, ModelAccount], left_out: int) -> str:
    """`accounts` are by fingerprint. `left_out` counts the cases that --signed-only dropped."""
    sentences = [
        *_material(tally, left_out),
        *_scoring(tally, accounts),
        *_burden(tally),
        *review_sentences(tally.results, tally.roster),
    ]
    references = [_SYMMANS]
    if any(account.follows_pei for account in accounts.values()):
        references.append(_PEI)
    cited = "".join(f"{number}. {text}\n" for number, text in enumerate(references, 1))
    return f"{' '.join(sentences)}\n\n{cited}"


def _material(tally: Tally, left_out: int) -> Iterator[str]:
    slides = counted(tally.roles[Role.BED], "slide") + " of the tumour bed"
    if nodes := tally.roles[Role.NODE]:
        slides += f" and {counted(nodes, 'slide')} of lymph nodes"
    cases = counted(len(tally.results), "case")
    yield f"Residual Cancer Burden (RCB) [1] was assessed in {cases}, on {slides}."
    if set_aside := sum(count for role, count in tally.roles.items() if not role.is_counted):
        yield f"We set aside {counted(set_aside, 'further slide')}."
    if left_out:
        yield f"We left out {counted(left_out, 'further case')} without a sign-off."
    if tally.unscored_slides:
        yield f"There was no result for {counted(tally.unscored_slides, 'further slide')}."


def _scoring(tally: Tally, accounts: dict[str, ModelAccount]) -> Iterator[str]:
    if not tally.models:
        return
    scanned = " to ".join(dict.fromkeys(f"{x:.3g}" for x in (min(tally.mpps), max(tally.mpps))))
    software = f"senolab {listed(sorted(tally.versions))}"
    if tally.versions != {__version__}:
        software += f" (results compiled with {__version__})"
    yield f"Slides scanned at {scanned} µm per pixel were scored with {software}."
    for fingerprint, model in tally.models.items():
        account = accounts.get(fingerprint, ModelAccount())
        name = f"The model “{account.shipped_name}”" if account.shipped_name else "The model"
        job = "estimated cancer cellularity"
        if tally.has_classes:
            job = "mapped invasive carcinoma, in situ carcinoma and benign epithelium"
        how = ""
        if account.follows_pei:
            how = ", by regression on the features of a pretrained network [2]"
        yield (
            f"{name} (recipe {model.recipe}, fingerprint {fingerprint[:12]}) {job} in fields of "
            f"{FIELD_UM} µm at {model.mpp:.3g} µm per pixel{how}."
        )
        yield from filter(None, (account.training, model.caveat))
    beds = [
        f"{how} {counted(tally.origins[o], 'slide')}"
        for o, how in _BEDS.items()
        if tally.origins[o]
    ]
    if beds:
        yield f"Before review, the bed was {listed(beds)}."
    if tally.slides_without_bed:
        slides = counted(tally.slides_without_bed, "slide")
        yield f"The software found no tumour, and so proposed no bed, on {slides}."
    if beds:
        yield "The software's cellularity for a case was the mean over its bed, weighted by area."
    if placed := sum(result.is_placed for result in tally.results):
        yield (
            f"In {counted(placed, 'case')}, the slides were placed on a map of the specimen, and "
            "the bed was measured across them in the slice where it was largest."
        )
    if own := sum(map(_has_own_cellularity, tally.results)):
        cases = counted(own, "case")
        yield f"A reviewer's own estimate took its place, wholly or in part, in {cases}."


def _has_own_cellularity(result: CaseResult) -> bool:
    standing = [c.action for c in in_force(result.changes) if c.reader == result.reader]
    latest = {action.slide: action.percent for action in standing if isinstance(action, SetOverall)}
    is_given = result.is_unaided or any(percent is not None for percent in latest.values())
    return is_given and result.outcome.bed is not None


def _burden(tally: Tally) -> Iterator[str]:
    proposed = []
    for label, names in _FINDINGS.items():
        count = sum(Source.PROPOSED in map(result.sources.get, names) for result in tally.results)
        if count:
            proposed.append(f"{label} in {counted(count, 'case')}")
    sources = {source for result in tally.results for source in result.sources.values()}
    if proposed:
        yield f"The software supplied {listed(proposed)}."
    if sources - {Source.PROPOSED}:
        which = (
            "The other findings" if proposed else "The bed's size, in situ share and nodal findings"
        )
        yield f"{which}, where known, were supplied by the investigators."
    classes = Counter(r.outcome.burden.rcb_class for r in tally.results if r.outcome.burden)
    counts = listed(f"{classes[name]:,} {name}" for name in CLASSES)
    if without := len(tally.results) - classes.total():
        counts += f"; {counted(without, 'case')} had no class"
    yield (
        f"Classes followed from the index at the cut-offs {CUT_OFFS[1]} and {CUT_OFFS[2]}, giving "
        f"{counts}."
    )
