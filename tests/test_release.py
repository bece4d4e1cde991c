"""What release 0f5ab3c promised: its names, arguments and flags, and its models' fingerprints.

`formats/release-0f5ab3c.json` was written by that release, and keeps only the names that a released
manual shows. Never write it again.
"""

import dataclasses
import importlib
import inspect
import json
from pathlib import Path

import pytest
import typer

from senolab import cellularity
from senolab.cli.main import app
from senolab.models import loading, uncertainty

FORMATS = Path(__file__).parent / "formats"
RELEASE = json.loads((FORMATS / "release-0f5ab3c.json").read_text("utf-8"))
MAY_DIFFER = {"model", "mpp"}
"""The default model is the best that ships; `starter` names the release's. `mpp` is the file's."""


def public(dotted_name):
    module, _, name = dotted_name.partition(":")
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


@pytest.mark.parametrize("name", RELEASE["signatures"])
def test_a_released_call_still_means_the_same(name):
    now = inspect.signature(public(name)).parameters
    then = RELEASE["signatures"][name]
    for position, (argument, kind, default) in enumerate(then):
        if kind == "POSITIONAL_OR_KEYWORD":
            assert (list(now)[position], now[argument].kind.name) == (argument, kind)
        if default is not None:
            assert now[argument].default is not inspect.Parameter.empty
            assert repr(now[argument].default) == default or argument in MAY_DIFFER
        assert argument in now
    added = now.keys() - {argument for argument, _, _ in then}
    assert all(now[argument].default is not inspect.Parameter.empty for argument in added)


@pytest.mark.parametrize("name", RELEASE["attributes"])
def test_a_released_class_keeps_its_attributes(name):
    cls = public(name)
    present = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    assert set(RELEASE["attributes"][name]) <= present


@pytest.mark.parametrize("words", RELEASE["commands"])
def test_a_released_command_keeps_its_flags(words):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    flags = {flag: one for one in command.params for flag in (*one.opts, *one.secondary_opts)}
    for flag, default in RELEASE["commands"][words].items():
        assert str(flags[flag].default) == default or flag.strip("-") in MAY_DIFFER
    added = [one for flag, one in flags.items() if flag not in RELEASE["commands"][words]]
    assert not any(one.required for one in added)


@pytest.mark.parametrize("name", RELEASE["fingerprints"])
def test_a_released_model_keeps_its_fingerprint_and_so_does_its_copy(name, tmp_path):
    model = cellularity.load_model(FORMATS / name if "/" in name else name)
    model.save(tmp_path / "copy")
    fingerprints = {model.fingerprint, cellularity.load_model(tmp_path / "copy").fingerprint}
    assert fingerprints == {RELEASE["fingerprints"][name]}


def test_a_field_that_a_later_version_adds_leaves_the_fingerprint(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Uncertainty(uncertainty.Uncertainty):
        added_later: float = 1.0

    monkeypatch.setattr(loading, "_STORED_CLASSES", [*loading._STORED_CLASSES, Uncertainty])
    model = cellularity.load_model("starter")
    assert model.uncertainty.added_later == 1
    assert model.fingerprint == RELEASE["fingerprints"]["starter"]
