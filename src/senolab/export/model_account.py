"""What a methods paragraph can say of a run's model, from the model's own file."""

from collections.abc import Collection
from pathlib import Path

from senolab.cases.results.folder import MODEL
from senolab.errors import InputError
from senolab.export.methods import ModelAccount
from senolab.models.loading import load_model, shipped_name
from senolab.models.regression.method import Regression

_STARTER_DATA = "BRCA-M2C (Abousamra et al. 2021), with labels computed from its cell annotations"
_SHIPPED_DATA = {"starter": _STARTER_DATA, "starter-fast": _STARTER_DATA}
"""The starters' files keep their released fingerprints, and do not credit their data."""


def model_accounts(folder: Path, fingerprints: Collection[str]) -> dict[str, ModelAccount]:
    """A model file is used only if its fingerprint is the one that the results record."""
    accounts: dict[str, ModelAccount] = {}
    for fingerprint in fingerprints:
        name = shipped_name(fingerprint)
        try:
            model = load_model(name or folder / MODEL)
        except InputError:  # the folder's copy may have been removed to save space
            continue
        if model.fingerprint == fingerprint:
            accounts[fingerprint] = ModelAccount(
                name,
                f"It was trained on {_SHIPPED_DATA.get(name, model.trained_on['data'])}.",
                isinstance(model.trained.method, Regression),
            )
    return accounts
