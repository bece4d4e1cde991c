"""How a report names the model behind its numbers."""

from contextlib import suppress
from functools import cache

from senolab.errors import InputError
from senolab.maps.slide_map import ModelFacts
from senolab.models.loading import SHIPPED, load_model


def model_text(model: ModelFacts) -> str:
    """A recipe does not name a model: a laboratory's own may have that of a shipped one."""
    facts = f"recipe {model.recipe}, fingerprint {model.fingerprint[:12]}"
    name = next((name for name in SHIPPED if _fingerprint(name) == model.fingerprint), None)
    return f"“{name}”, as shipped ({facts})" if name else facts


@cache
def _fingerprint(name: str) -> str | None:
    with suppress(InputError):  # a damaged file that the run never used must cost no report
        return load_model(name).fingerprint
    return None
