"""Every lesson runs alone in a real kernel, and is stored fit for reading."""

import re
import shutil
from base64 import b64decode
from functools import cache
from io import BytesIO
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbformat.sign import NotebookNotary
from PIL import Image

import evo_lib as evo
from benchmarks.lab import jupyter_lab

FOLDER = Path(__file__).parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
SOLUTIONS = sorted(FOLDER.glob("solutions/*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
# Open a notebook, and say if it is trusted. Only a widget needs a kernel for that.
OPEN = """async ([path, withKernel]) => {
    const kernelPreference = {shouldStart: withKernel, canStart: withKernel};
    const panel = await jupyterapp.commands.execute('docmanager:open', {path, kernelPreference});
    await panel.context.ready;
    if (withKernel) await panel.sessionContext.ready;
    return panel.content.widgets.every(cell => cell.model.type != 'code' || cell.model.trusted);
}"""


def name(path):
    return path.relative_to(FOLDER).as_posix()


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def check_cells(notebook):
    return [cell for cell in code_cells(notebook) if cell.source.startswith("# Check")]


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", [])]


def printed(cells):
    return "".join(output.get("text", "") for output in outputs(cells))


def up_to(notebook, words):
    """The notebook without the first cell that holds the words, and without all later ones."""
    end = next(at for at, cell in enumerate(notebook.cells) if words in cell.source)
    return nbformat.v4.new_notebook(cells=notebook.cells[:end])


def execute(notebook, folder, kernel=None):
    """Run it in a new kernel, or in the given one after deleting all its variables."""
    start = f"%reset -f\n__import__('os').chdir({str(folder)!r})"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(start))
    client = NotebookClient(notebook, kernel, kernel_name="python3", store_widget_state=False)
    client.execute()
    if kernel:
        client.kc.stop_channels()
    del notebook.cells[0]
    return notebook


@pytest.fixture(scope="module")
def kernel():
    """One for most tests, because the imports take as long as a lesson."""
    manager = AsyncKernelManager(kernel_name="python3")
    yield manager
    if manager.has_kernel:
        run_sync(manager.shutdown_kernel)(now=True)


@pytest.fixture(scope="module")
def run(kernel, tmp_path_factory):
    """Run a lesson once, in an empty folder. Lesson 8's kernel is killed where its text says."""

    @cache
    def run(path):
        folder = tmp_path_factory.mktemp(path.stem)
        if path.name.startswith("08"):
            execute(up_to(read(path), "Now restart the kernel"), folder, kernel)
            run_sync(kernel.restart_kernel)(now=True)
            (journal,) = folder.glob("results/*/search.jsonl")
            shutil.copytree(journal.parent, folder / "before_restart")
        return execute(read(path), folder, kernel), folder

    return run


@pytest.mark.parametrize("path", LESSONS, ids=name)
def test_runs_cleanly_with_no_file_beside_it(path, run):
    notebook, folder = run(path)
    for output in outputs(notebook.cells):
        assert output.output_type != "error" and output.get("name") != "stderr", output
        assert not re.search("Warning:|Traceback", output.get("text", "")), output
    for cell in check_cells(notebook):
        assert re.fullmatch(r"Not yet: .*\n", printed([cell])), cell.source
    for cell in code_cells(notebook):
        has_widget = any(WIDGET in output.get("data", {}) for output in cell.outputs)
        assert has_widget == ("bench = evo.Workbench(" in cell.source), cell.source
    assert {file.name for file in folder.iterdir()} <= {"results", "before_restart"}


def test_lesson_8_goes_on_after_its_kernel_is_killed(run):
    notebook, folder = run(FOLDER / "08_your_own_model.ipynb")
    assert "Trials found in the journal: 12" in printed(notebook.cells)
    (results,) = (folder / "results").iterdir()
    before = evo.Search.open(folder / "before_restart" / "search.jsonl").history
    after = evo.Search.open(results / "search.jsonl").history
    assert len(after) == 24 and after[:12] == before
    for trial in before:  # one that was trained again would have newer weights
        weights = Path("search.jsonl.trials", str(trial.number), "weights.pt")
        was, now = (root / weights for root in (folder / "before_restart", results))
        assert was.stat().st_mtime_ns == now.stat().st_mtime_ns
    assert "results of another objective" in printed(notebook.cells)
    assert (results / "convergence.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("task", "file"),
    [("binary", "my plants.csv"), ("multiclass", "plants.xlsx"), ("regression", "plants.tsv")],
)
def test_lesson_7_takes_another_file_and_says_where_the_report_is(task, file, kernel, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"water": rng.random(60).round(2), "soil": rng.choice(["a", "b"], 60)})
    table["growth"] = {
        "binary": np.where(table["water"] + rng.normal(0, 0.2, 60) > 0.5, "yes", "no"),
        "multiclass": pd.qcut(table["water"] + rng.normal(0, 0.2, 60), 3, ["low", "mid", "high"]),
        "regression": 10 * table["water"] + rng.normal(size=60),
    }[task]
    if file.endswith("xlsx"):
        table.to_excel(tmp_path / file, index=False)
    else:
        table.to_csv(tmp_path / file, index=False, sep="," if file.endswith("csv") else "\t")

    notebook = read(FOLDER / "07_your_own_table.ipynb")
    (choice,) = (cell for cell in notebook.cells if cell.source.startswith("path, target ="))
    choice.source = f"path, target = {file!r}, 'growth'"
    execute(notebook, tmp_path, kernel)

    assert any(task in one.get("data", {}).get("text/plain", "") for one in outputs(notebook.cells))
    report, model = re.search(r"Saved (.*) and (.*), next to", printed(notebook.cells)).groups()
    assert f"Predicting growth in {file}" in (tmp_path / report).read_text(encoding="utf-8")
    assert len(evo.load_model(tmp_path / model).predict(table)) == 60


def test_no_widget_error_in_a_fresh_copy_or_after_running_and_saving(run, tmp_path):
    with jupyter_lab(tmp_path) as lab:
        notary = NotebookNotary(data_dir=str(tmp_path / ".private" / "JUPYTER_DATA_DIR"))
        Path(notary.data_dir).mkdir(exist_ok=True)
        for path in LESSONS:
            shutil.copy(path, tmp_path)
            nbformat.write(run(path)[0], tmp_path / f"saved_{path.name}")
            notary.sign(read(tmp_path / f"saved_{path.name}"))  # as saving after a run does
        notary.store.close()

        settings = tmp_path / ".private" / "settings" / "@jupyterlab" / "notebook-extension"
        settings.mkdir()
        every_cell_is_drawn = '{"windowingMode": "none"}'
        (settings / "tracker.jupyterlab-settings").write_text(every_cell_is_drawn, encoding="utf-8")

        lab.open("empty.ipynb", "")
        for file in sorted(tmp_path.glob("*_*.ipynb")):
            has_widget = WIDGET in file.read_text(encoding="utf-8")
            trusted = lab.page.evaluate(OPEN, [file.name, has_widget])
            assert trusted == file.name.startswith("saved_"), file.name
            page = lab.page.get_by_role("tabpanel", name=file.name, exact=True)
            page.locator(".jp-OutputArea-output", has_text="Not yet").last.wait_for()
            if has_widget:
                page.get_by_text("Run this cell to start the workbench").wait_for()
                page.get_by_text("Loading widget").wait_for(state="detached")
            assert "Error displaying widget" not in page.inner_text(), file.name


@pytest.mark.parametrize("path", LESSONS + SOLUTIONS, ids=name)
def test_is_stored_small_and_static(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert path.stat().st_size < 400_000
    assert "widgets" not in notebook.metadata
    assert "vnd.jupyter.widget" not in path.read_text(encoding="utf-8")
    cells = code_cells(notebook)
    counts = [cell.execution_count for cell in cells]
    assert counts == list(range(1, len(cells) + 1)), "run notebooks/refresh.py"
    assert not any("execution" in cell.metadata for cell in cells)
    assert not any(output.get("name") == "stderr" for output in outputs(cells))


@pytest.mark.parametrize("path", LESSONS, ids=name)
def test_figures_fit_a_projector_without_shrinking(path):
    for output in outputs(read(path).cells):
        if png := output.get("data", {}).get("image/png"):
            assert Image.open(BytesIO(b64decode(png))).width <= 960


@pytest.mark.parametrize("path", LESSONS, ids=name)
def test_lesson_and_solution_have_the_same_checks(path):
    notebooks = read(path), read(FOLDER / "solutions" / path.name)
    lesson, solution = ([cell.source for cell in check_cells(one)] for one in notebooks)
    assert lesson and lesson == solution
    for notebook in notebooks:
        (copy,) = (cell for cell in notebook.cells if "check" in cell.metadata.get("tags", []))
        assert copy.source == (FOLDER / "check.py").read_text(encoding="utf-8").strip()


@pytest.mark.parametrize("path", LESSONS + SOLUTIONS, ids=name)
def test_links_lead_somewhere(path):
    prose = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (path.parent / target).exists(), target
