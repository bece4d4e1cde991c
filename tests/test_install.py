"""What a user meets when she installs senolab, and first asks it for help."""

import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import typer

from senolab import extras
from senolab.cli.main import app
from senolab.models.loading import SHIPPED

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def names(requirements):
    return {re.match(r"[\w.-]+", one)[0].lower().replace("_", "-") for one in requirements}


def test_messages_name_the_packages_of_each_extra():
    offered = PROJECT["optional-dependencies"]
    assert {extra: set(packages) for extra, packages in extras.PACKAGES.items()} == {
        extra: names(offered[extra]) for extra in offered.keys() - {"test", "lint"}
    }


def test_the_install_command_suits_the_environment(monkeypatch):
    monkeypatch.setattr(sys, "executable", r"C:\My Lab\python.exe")
    monkeypatch.setattr(extras, "find_spec", lambda name: True)
    assert extras.pip_install("a", "b") == r'"C:\My Lab\python.exe" -m pip install a b'
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert extras.pip_install("a") == r'uv pip install -p "C:\My Lab\python.exe" a'


def test_every_dependency_is_imported_and_pinned_for_ci():
    source = "\n".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    owners = packages_distributions()
    modules = re.findall(r"^\s*(?:import|from) (\w+)", source, re.M)
    imported = names(owner for module in modules for owner in owners.get(module, []))
    needed = names(PROJECT["dependencies"])
    assert needed - imported == {"openslide-bin"}  # openslide-python loads it
    assert needed <= names((ROOT / ".ci/requirements.txt").read_text("utf-8").split())


def commands(command, words=()):
    yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, name))


def test_no_help_shows_a_python_type(senolab, monkeypatch):
    built = typer.main.get_command(app)
    monkeypatch.setattr(typer.main, "get_command", lambda _: built)  # building it takes longest
    for words in commands(built):
        printed = senolab(*words, "--help").out
        assert "--help" in printed
        assert not re.findall(r"<bool>|\b(?:list|tuple|Optional)\[|\bPath\b|\bNone\b>", printed)
        assert not re.findall(r"<(?:str|int|float)\b|--\S+ <path", printed)


@pytest.mark.slow
def test_an_sdist_and_the_wheel_made_from_it_hold_the_viewer_and_the_models(tmp_path):
    pytest.importorskip("build")
    pytest.importorskip("hatchling")
    subprocess.run([sys.executable, "-m", "build", "-n", "-o", tmp_path, ROOT], check=True)
    with (
        tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist,
        zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel,
    ):
        for members in (sdist.getnames(), wheel.namelist()):
            files = {member.rpartition("/")[2] for member in members}
            assert {"openseadragon.min.js", "LICENSE.txt", "page.html", "slide.html"} <= files
            assert {f"{model}.safetensors" for model in SHIPPED} <= files
