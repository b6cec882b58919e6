"""The workbench in Chromium against a real JupyterLab. How fast it is: benchmarks/workbench.py.

The server has settings of its own, so it trusts no notebook, as after a fresh clone.
"""

import shutil
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import evo_lib as evo
from benchmarks.lab import PATIENCE, jupyter_lab

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "01_workbench.ipynb"
ALIVE = "sum(thread.name == 'evo_lib search' for thread in __import__('threading').enumerate())"
SPIRALS = """
import evo_lib as evo
bench = evo.Workbench(problem="Spirals", strategy=evo.Generational(), generations=4)
bench"""
SLOW = """
import time
import evo_lib as evo
from evo_lib.display.workbench import panel

panel.ASK_EVERY, panel.PATIENCE = 0.5, 2

def slow(params):
    time.sleep(0.05)
    return params["x"]

bench = evo.Workbench({"x": range(100_000)}, slow, generations=50_000)
bench"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    expect.set_options(timeout=PATIENCE * 1000)
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        errors = []
        lab.page.on("pageerror", lambda error: errors.append(error.stack))
        shutil.copy(NOTEBOOK, lab.folder)
        lab.open(NOTEBOOK.name)
        yield lab
        assert not [error for error in errors if "blob:" in error]  # where our scripts come from


def settles(lab, code, expected):
    """Widgets reach the kernel by another thread than code does, so code may overtake a click."""
    deadline = time.monotonic() + PATIENCE
    while (printed := lab.python(f"print({code})")) != expected and time.monotonic() < deadline:
        time.sleep(0.2)
    return printed == expected


def shown_python_reproduces(lab):
    lab.settle()
    code = lab.part("python").text_content()
    lab.python(f"exec({code!r}, shown := {{}})")
    return lab.python("print(shown['search'].history == bench.wait().history)") == "True"


def test_the_first_cell_of_a_fresh_clone_and_its_sliders_and_buttons(lab):
    lab.run_first_cell()
    lab.wait_for("95% interval", "card")
    expect(lab.page.get_by_text("Run this cell to start the workbench")).to_be_hidden()
    expect(lab.panel.locator(".evo-members .evo-member")).to_have_count(10)
    lab.run_first_cell("import evo_lib as evo\nbench = evo.Workbench()\nbench")
    lab.wait_for("95% interval", "card")
    lab.slide("Population size", 0)
    lab.wait_for("Finished. Generation 50, 52 trials")
    lab.wait_for("population size 10", "overview")
    lab.type("Mutation rate", "0,004")
    lab.settle()
    expect(lab.control("Mutation rate").locator("input:not([type])")).to_have_value("0.004")
    assert settles(lab, "bench.search.strategy.mutation_rate", "0.004")
    lab.press("Stop")
    lab.wait_for("Stopped")
    lab.button("Step").click(click_count=3)
    lab.wait_for("Paused. Generation 2,")
    lab.press("Run")
    lab.wait_for("Finished. Generation 50")


def test_the_keyboard_reaches_everything_and_arrow_keys_leave_one_earlier_curve(lab):
    lab.run_first_cell(SPIRALS)
    lab.wait_for("95% interval", "card")
    lab.control("Seed").locator("[type=range]").focus()
    for _ in range(14):
        lab.page.keyboard.press("ArrowRight")
    lab.wait_for("best so far: seed 15", "overview")
    assert settles(lab, "len(bench.wait() and bench._desk.controller.memory.earlier) < 4", "True")
    lab.wait_for("95% interval", "card")
    lab.panel.locator(".evo-leavers button").last.focus()
    reached = []
    for _ in range(5):
        lab.page.keyboard.press("Tab")
        reached.append(lab.page.evaluate("document.activeElement.textContent"))
    assert reached == ["Your table", "Operators", "Narrow the space", "Python", "Save"]
    lab.page.keyboard.press("Enter")
    expect(lab.button("Save model")).to_be_visible()


def test_every_view_follows_the_scrubber_and_a_cell_moves_the_sliders(lab):
    lab.run_first_cell(SPIRALS)
    lab.wait_for("95% interval", "card")
    lab.slide("Generation", 0.5)
    expect(lab.control("Generation")).to_contain_text("2 of 4")
    best = lab.python("print(bench.search.populations[2][0].number)")
    lab.panel.locator(".evo-member").first.click()
    lab.wait_for(f"Chosen: trial {best}", "card")
    lab.wait_for("validation", "learning")
    lab.press("Microscope")
    lab.wait_for("Generation 2.", "page")
    lab.press("Play")
    lab.wait_for("Generation 4.", "page")
    lab.press("Curve")
    lab.wait_for("each child", "chart")
    lab.press("Plots")
    lab.press("Family tree")
    lab.panel.get_by_alt_text("family_tree").wait_for()
    assert shown_python_reproduces(lab)
    lab.choose("Problem", "Rastrigin")
    lab.press("Many seeds")
    lab.wait_for("RandomSearch", "verdict")
    lab.panel.get_by_title("population size 5, mutation rate 0.5").click()
    expect(lab.control("Population size").locator("input:not([type])")).to_have_value("5")
    assert lab.part("error").text_content() == ""


def test_oversize_uploads_and_then_a_small_one_that_becomes_a_model(lab, tmp_path):
    script = "<script>window.struck=1</script><img src=x onerror=window.struck=1>"
    rows = [f"{at % 7};{at * 37 % 101},5;{'=1+1' if at % 7 > 3 else script}" for at in range(60)]
    (tmp_path / "mine.csv").write_text("\n".join([f"$x^$;{script};<b>label", *rows]), "utf-8")
    (tmp_path / "large.csv").write_text("wordy,b\n" + f"{'word ' * 400},1\n" * 6000)  # 12 MB
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(201_000_000)
    lab.run_first_cell(SPIRALS)
    lab.unfold("Your table")
    lab.upload(tmp_path / "huge.csv")
    lab.wait_for("huge.csv is too large", "error")
    lab.upload(tmp_path / "large.csv")
    lab.wait_for("wordy", "reading")
    lab.upload(tmp_path / "mine.csv")
    lab.choose("Target", "<b>label")
    lab.wait_for("predict <b>label in mine.csv")
    lab.wait_for("Finished")
    lab.wait_for("95% interval", "card")
    lab.unfold("Save")
    lab.press("Save model")
    lab.wait_for("search.npz", "saved")
    assert lab.python("print(evo.load_model('search.npz').target)") == "<b>label"
    assert shown_python_reproduces(lab)
    assert lab.page.evaluate("window.struck") is None
    assert lab.panel.locator("mjx-container").count() == 0


def test_rapid_moves_and_a_rerun_leave_one_search_alive(lab):
    lab.run_first_cell(SLOW)
    for move in range(8):
        lab.slide("Population size", move / 25)
    lab.settle()
    lab.wait_for("Running")
    assert settles(lab, ALIVE, "1")
    lab.python("old = bench")
    lab.run_first_cell()
    lab.wait_for("Running")
    assert settles(lab, f"old is bench, {ALIVE}", "False 1")


def test_after_a_reload_or_clearing_the_panel_returns_or_its_search_stops(lab):
    lab.run_first_cell(SLOW)
    lab.wait_for("Running")
    lab.reload(NOTEBOOK.name)  # its other cells have not run, so it is still not trusted
    expect(lab.page.get_by_text("Run this cell to start the workbench")).to_be_visible()
    assert stops_by_itself(lab)

    lab.command("notebook:clear-all-cell-outputs")
    lab.run_first_cell()
    lab.wait_for("Running")
    lab.command("notebook:clear-all-cell-outputs")
    assert stops_by_itself(lab)

    lab.open("mine.ipynb", SLOW)
    lab.run_first_cell()
    lab.wait_for("Running")
    lab.reload("mine.ipynb")  # all its cells have run, so it is trusted
    lab.wait_for("Running")
    lab.press("Pause")
    lab.wait_for("Paused")


def stops_by_itself(lab):
    """Running code counts as attention, so this asks only now and then."""
    for _ in range(PATIENCE // 4):
        lab.page.wait_for_timeout(3500)
        if lab.python(f"print({ALIVE})") == "0":
            return True
    return False


def test_after_a_restart_and_in_a_saved_notebook_a_line_says_to_run_the_cell(lab):
    lab.open("saved.ipynb", SLOW)
    lab.run_first_cell()
    lab.wait_for("Running")
    lab.restart()
    expect(lab.panel.get_by_text("Run this cell again")).to_be_visible()
    lab.reload("saved.ipynb")
    expect(lab.page.get_by_text("Run this cell to start the workbench")).to_be_visible()
    expect(lab.page.get_by_text("model not found")).to_be_attached()
    expect(lab.page.get_by_text("model not found")).to_be_hidden()


def test_the_microscope_keeps_its_marks_in_a_notebook_that_is_not_trusted(lab):
    toy = evo.toys.OneMax(8)
    page = evo.describe_generation(evo.Search(toy.space, toy, evo.SteadyState()).run(11))
    output = nbformat.v4.new_output("display_data", {"text/html": str(page)})
    cell = nbformat.v4.new_code_cell("page", outputs=[output])
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata=nbformat.read(NOTEBOOK, 4).metadata)
    nbformat.write(notebook, lab.folder / "scope.ipynb")
    lab.open("scope.ipynb")
    expect(lab.page.locator("td.mutated").first).to_have_css("border-top-color", "rgb(213, 94, 0)")
    expect(lab.page.locator("td.mutated").first).to_have_css("color", "rgb(17, 17, 17)")
    expect(lab.page.locator("td.cut").first).to_have_css("border-left-width", "4px")
    expect(lab.page.locator("td.unused").first).to_have_css(
        "background-color", "rgb(221, 221, 221)"
    )
