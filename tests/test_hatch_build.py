import base64
import hashlib
import importlib.util
import io
import tarfile
from pathlib import Path

import pytest

pytest.importorskip("hatchling")


@pytest.fixture
def build():
    spec = importlib.util.spec_from_file_location(
        "build", Path(__file__).parents[1] / "hatch_build.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run_hook(build, root):
    build.ViewerHook(str(root), {}, None, None, str(root), "wheel").initialize("standard", {})
    return sorted(path.name for path in (root / build.VENDOR).glob("*"))


def test_without_npm_the_build_goes_on_with_a_warning(build, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert run_hook(build, tmp_path) == []
    assert "npm is missing" in capsys.readouterr().err


def test_only_the_pinned_archive_is_unpacked(build, tmp_path):
    with tarfile.open(archive := tmp_path / "viewer.tgz", "w:gz") as package:
        for member in (*build.MEMBERS, "package/README.md"):
            package.addfile(tarfile.TarInfo(member), io.BytesIO())
    build.download = lambda _: archive
    with pytest.raises(RuntimeError, match="not the pinned one"):
        run_hook(build, tmp_path)
    assert not (tmp_path / build.VENDOR).exists()
    build.INTEGRITY = base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
    assert run_hook(build, tmp_path) == ["LICENSE.txt", "integrity.txt", "openseadragon.min.js"]
