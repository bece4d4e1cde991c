"""Print the lower bounds of pyproject.toml as exact pins, so that a false one fails to install."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["cluster"] + extras["dicom"]:
    name, bound = requirement.split(">=")
    print(f"{name}=={bound}")
