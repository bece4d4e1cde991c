"""How a report names the model behind its numbers."""

from senolab.maps.slide_map import ModelFacts
from senolab.models.loading import shipped_name


def model_text(model: ModelFacts) -> str:
    """The recipe alone is no name, since a laboratory's model may share it with a shipped one."""
    facts = f"recipe {model.recipe}, fingerprint {model.fingerprint[:12]}"
    name = shipped_name(model.fingerprint)
    return f"“{name}”, as shipped ({facts})" if name else facts
