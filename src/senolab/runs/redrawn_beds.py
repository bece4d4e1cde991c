"""Scoring the fields that a bed has taken in since a pathologist redrew it."""

from pathlib import Path

from senolab.cases.case_readings import CaseReadings
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import MODEL, Run
from senolab.cases.reviewed_case import ReviewedCase
from senolab.errors import InputError, notify
from senolab.models.loading import load_model
from senolab.models.method import Runtime
from senolab.models.model import Model
from senolab.progress import track

_FIELDS_A_STEP = 500


class BedScorer:
    """Uses the run's own copy of its model, which is loaded only if there is a field to score."""

    def __init__(self, runtime: Runtime, slides: Path | None = None) -> None:
        self._runtime, self._slides = runtime, slides
        self._model: Model | None = None

    def score_some(self, case: ReviewedCase, most: int) -> bool:
        """Return whether there was anything left to score."""
        for number, corrected in case.corrected().items():
            if len(corrected.unscored):
                model = self._model_for(case.run, corrected.original.model.fingerprint)
                with case.open_slide(number, self._slides) as slide:
                    case.slides[number].score_more(case.standing, slide, model, most)
                return True
        return False

    def score_all(self, run: Run) -> None:
        log = ReviewLog(run.folder)
        reviewed, roster = log.stamps(), log.roster()
        for entry in track([case for case in run.cases if case.name in reviewed], "Reviews"):
            readings = CaseReadings(run, entry, roster)
            try:
                for reader in readings.readers():
                    while self.score_some(readings.by(reader), _FIELDS_A_STEP):
                        pass
            except InputError as error:
                notify(f"Case {entry.name}: {error}")

    def _model_for(self, run: Run, fingerprint: str) -> Model:
        if self._model is None or self._model.fingerprint != fingerprint:
            self._model = load_model(run.folder / MODEL).on(self._runtime)
        if self._model.fingerprint != fingerprint:
            raise InputError(f"{run.folder / MODEL} did not make these results. Run them again.")
        return self._model
