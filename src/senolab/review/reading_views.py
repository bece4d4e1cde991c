"""Signed readings as the JSON that sets them side by side."""

from dataclasses import replace

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.form import form_rows
from senolab.cases.log.changes import ROLE_WORDS
from senolab.cases.reviewed_case import ReviewedCase
from senolab.report.case_report import amount_text, class_meaning, input_rows, signer_text
from senolab.review.slide_views import Json, marks


def headline(result: CaseResult) -> Json:
    return {"reader": signer_text(result), "rcb_text": result.rcb_text}


def reading(case: ReviewedCase) -> Json:
    """What one reader signed and drew. It holds nothing of the model's, for a blind adjudicator."""
    result = case.result()
    return headline(result) | {
        "sign_off": result.revision,
        "is_blind": result.is_blind,
        "meaning": class_meaning(result.outcome),
        "not_evaluable": result.not_evaluable,
        "inputs": input_rows(replace(result, nodes_examined=None), result.outcome),
        "nodes_examined": result.nodes_examined,  # apart, since it is no input of the RCB
        "has_form": bool(result.form),
        "form": form_rows(result.form),
        "comment": result.comment,
        "slides": {
            slide_number: marks(slide) | {"role": slide.role, "amount": _amount(slide)}
            for slide_number, slide in case.corrected().items()
        },
    }


def _amount(slide: CorrectedSlide) -> str:
    """Readers may have given a slide different roles, so each pane says which."""
    if not slide.role.is_counted:
        return amount_text(slide)
    return ": ".join(filter(None, (ROLE_WORDS[slide.role].capitalize(), amount_text(slide))))
