"""Every lesson and solution runs as it is from a fresh kernel, and is stored fit for reading."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
SOLUTIONS = sorted(FOLDER.glob("solutions/*.ipynb"))


def name(path):
    return path.relative_to(FOLDER).as_posix()


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def check_cells(notebook):
    return [cell for cell in code_cells(notebook) if cell.source.startswith("# Check")]


@pytest.mark.parametrize("path", LESSONS + SOLUTIONS, ids=name)
def test_runs_cleanly_and_only_solutions_pass_the_checks(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, kernel_name="python3").execute(cwd=path.parent)
    for cell in code_cells(notebook):
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr", output
            assert not re.search("Warning:|Traceback", output.get("text", "")), output
    for cell in check_cells(notebook):
        printed = "".join(output.get("text", "") for output in cell.outputs)
        if path in SOLUTIONS:
            assert "Correct." in printed and "Not yet" not in printed, cell.source
        else:
            assert "Not yet" in printed, cell.source


@pytest.mark.parametrize("path", LESSONS + SOLUTIONS, ids=name)
def test_is_stored_small_and_static(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert path.stat().st_size < 600_000
    assert "widgets" not in notebook.metadata
    assert "vnd.jupyter.widget" not in path.read_text(encoding="utf-8")
    cells = code_cells(notebook)
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "run notebooks/refresh.py"
    assert not any("execution" in cell.metadata for cell in cells)
    assert not any(output.get("name") == "stderr" for cell in cells for output in cell.outputs)


@pytest.mark.parametrize("path", LESSONS, ids=name)
def test_has_exercises_whose_solution_faces_the_same_checks(path):
    lesson, solution = (
        [cell.source for cell in check_cells(nbformat.read(file, as_version=4))]
        for file in (path, FOLDER / "solutions" / path.name)
    )
    assert lesson and lesson == solution


@pytest.mark.parametrize("path", LESSONS + SOLUTIONS, ids=name)
def test_links_lead_somewhere(path):
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (path.parent / target).exists(), target
