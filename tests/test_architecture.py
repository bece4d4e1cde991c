"""The map of the code names every package, and no file that is gone."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/senolab"
QUOTED = set(re.findall(r"`([\w./]+)`", (ROOT / "docs/architecture.md").read_text("utf-8")))


def test_every_path_exists():
    paths = [path for path in QUOTED if "/" in path]
    assert len(paths) > 40
    assert [
        path for path in paths if not (SOURCE / path).exists() and not (ROOT / path).exists()
    ] == []


def test_every_package_is_named():
    assert {init.parent.name for init in SOURCE.glob("*/__init__.py")} <= QUOTED
