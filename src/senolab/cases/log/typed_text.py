"""Cleaning what was typed or pasted in review, so that every file and page can hold it."""

import re
from collections.abc import Mapping

_LINE_BREAK = re.compile("\r\n|[\r\v\f\x85]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_NO_CHARACTER = re.compile("[\ud800-\udfff\ufffe\uffff]")  # such as half of an emoji


def with_clean_text(detail: Mapping[str, object]) -> dict[str, object]:
    return {
        key: _cleaned(value) if isinstance(value, str) else value for key, value in detail.items()
    }


def _cleaned(text: str) -> str:
    text = _LINE_BREAK.sub("\n", text)
    return _NO_CHARACTER.sub("\ufffd", _CONTROL.sub("", text))
