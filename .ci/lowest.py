"""Print constraints.txt with each of our own dependencies lowered to its bound."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
# These must match a package that is lowered, so pip chooses them.
FOLLOWERS = {"dask", "llvmlite", "widgetsnbextension"}

project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
versions = dict(line.split("==") for line in lines if not line.startswith("#"))

for requirement in extras["lab"] + extras["dask"] + project["dependencies"]:
    if bound := re.match(r"([\w-]+)>=([\d.]+)", requirement):
        versions[bound[1]] = bound[2]
versions["jupyterlab_widgets"] = "1.1.11"  # shows the widgets of ipywidgets 7 in JupyterLab 4
versions["pyparsing"] = "3.2.5"  # later ones warn about the calls in matplotlib 3.10.0

for name, version in versions.items():
    if name not in FOLLOWERS:
        print(f"{name}=={version}")
