"""Run the notebooks and save them with small static pictures.

    python notebooks/refresh.py                 every lesson and solution
    python notebooks/refresh.py NOTEBOOK ...    only these

A saved widget cannot be shown again, so widgets are left out. If a cell's metadata names a
"picture" (a PNG file, from the repository's root), that takes the widget's place.
"""

import sys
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


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
    config = Config({"KernelManager": {"transport_encryption": "auto"}})
    NotebookClient(notebook, kernel_name="python3", config=config, **options).execute(
        cwd=path.parent
    )
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        if cell.cell_type == "code":
            cell.outputs = static_outputs(cell)
    nbformat.write(notebook, path)


def static_outputs(cell: NotebookNode) -> list[NotebookNode]:
    outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
    if "picture" in cell.metadata:
        picture = b64encode((FOLDER.parent / cell.metadata.picture).read_bytes()).decode()
        data = {"image/png": picture, "text/plain": "A picture. Run the cell to get the widget."}
        outputs.append(nbformat.v4.new_output("display_data", data))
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
