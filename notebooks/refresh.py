"""Run the notebooks and save them with small static pictures.

    python notebooks/refresh.py                 every lesson and solution
    python notebooks/refresh.py NOTEBOOK ...    only these

A saved widget cannot be shown again, so widgets are left out. If a cell's metadata names a
"picture" (a PNG file, from the repository's root), that takes the widget's place.

A notebook must run with no file beside it, so each holds a copy of check.py, in the cell with the
tag "check". This script renews the copies.
"""

import sys
import tempfile
import time
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image
from traitlets.config import Config

FOLDER = Path(__file__).resolve().parent
WIDGET = "application/vnd.jupyter.widget-view+json"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
NO_WIDGET = "Run this cell to start the workbench."


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        if "check" in cell.metadata.get("tags", []):
            cell.source = (FOLDER / "check.py").read_text(encoding="utf-8").strip()
    options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
    config = Config({"KernelManager": {"transport_encryption": "auto"}})
    with tempfile.TemporaryDirectory() as empty:  # so that no earlier journal is found
        NotebookClient(notebook, kernel_name="python3", config=config, **options).execute(cwd=empty)
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for cell in cells:
        cell.metadata.pop("execution", None)
        cell.outputs = static_outputs(cell)
    nbformat.write(notebook, path)


def static_outputs(cell: NotebookNode) -> list[NotebookNode]:
    finished_bar = {"text/plain": ""}
    outputs = [output for output in cell.outputs if output.get("data") != finished_bar]
    if any(WIDGET in output.get("data", {}) for output in outputs):
        data = {"text/plain": NO_WIDGET}
        if "picture" in cell.metadata:
            picture = (FOLDER.parent / cell.metadata.picture).read_bytes()
            data["image/png"] = b64encode(picture).decode()
        outputs = [nbformat.v4.new_output("display_data", data)]
    for output in outputs:
        if "image/png" in output.get("data", {}):
            output.data["image/png"] = with_fewer_colours(output.data["image/png"])
    return outputs


def with_fewer_colours(png: str) -> str:
    """A plot needs no more than 256 colours, and is then about a third of the size."""
    smaller = BytesIO()
    picture = Image.open(BytesIO(b64decode(png))).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return b64encode(smaller.getvalue()).decode()


if __name__ == "__main__":
    everything = [*sorted(FOLDER.glob("*.ipynb")), *sorted(FOLDER.glob("solutions/*.ipynb"))]
    for path in [Path(name) for name in sys.argv[1:]] or everything:
        started = time.perf_counter()
        refresh(path)
        seconds, kilobytes = time.perf_counter() - started, path.stat().st_size / 1000
        print(f"{path.parent.name}/{path.name}: {seconds:.0f} s, {kilobytes:.0f} KB")
