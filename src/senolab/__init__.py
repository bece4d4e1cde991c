"""Research software for measuring breast cancer in images. Not for clinical decisions."""

import os
import sys

from senolab.errors import InputError, Notice
from senolab.store.overwriting import overwriting

# Users hold patient data, and these two libraries send telemetry unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The hub reads its variable once, when it is imported, and that may have happened already.
if _hub := sys.modules.get("huggingface_hub.constants"):
    vars(_hub)["HF_HUB_DISABLE_TELEMETRY"] = True

__version__ = "0.1.0"
__all__ = ["InputError", "Notice", "__version__", "overwriting"]
