"""How a report names the model behind its numbers."""

from senolab.maps.slide_map import ModelFacts
from senolab.models.loading import shipped_name


def model_text(model: ModelFacts) -> str:
    """A recipe does not name a model: a laboratory's own may have that of a shipped one."""
    facts = f"recipe {model.recipe}, fingerprint {model.fingerprint[:12]}"
    name = shipped_name(model.fingerprint)
    return f"“{name}”, as shipped ({facts})" if name else facts
