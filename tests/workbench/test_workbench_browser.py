"""The workbench in Chromium against a real JupyterLab. How fast it is: benchmarks/workbench.py."""

import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.lab import PATIENCE, jupyter_lab
from evo_lib.display.workbench.settings import STRATEGIES

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "01_workbench.ipynb"
ALIVE = "sum(thread.name == 'evo_lib search' for thread in __import__('threading').enumerate())"
SLOW = """
import time
import evo_lib as evo

def slow(params):
    time.sleep(0.05)
    return params["x"]

bench = evo.Workbench({"x": range(100_000)}, slow, generations=50_000)
bench"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    expect.set_options(timeout=PATIENCE * 1000)
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        shutil.copy(NOTEBOOK, lab.folder)
        lab.open(NOTEBOOK.name)
        yield lab


@pytest.fixture
def lab(server):
    """The newcomer's notebook, with a new workbench from its first cell."""
    server.run_first_cell()
    server.wait_for("Finished")
    yield server
    assert server.panel.locator(".evo-error").inner_text().strip() == ""


def state(lab, expression):
    return lab.python(f"search = bench.wait(); print({expression})")


def settles(lab, code, expected):
    """Widgets reach the kernel by another thread than code does, so code may overtake a click."""
    deadline = time.monotonic() + PATIENCE
    while (printed := lab.python(f"print({code})")) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    return printed == expected


def run_shown_python(lab):
    lab.press("Python")
    lab.wait_for("import evo_lib", ".evo-page")
    code = lab.panel.locator(".evo-page pre").inner_text()
    lab.python(f"exec({code!r}, shown := {{}})")
    return state(lab, "shown['search'].history == search.history")


def test_both_sliders_and_each_button_change_the_plot(lab):
    lab.wait_for("95% interval", ".evo-card")
    for slider, share in ("Population size", 0), ("Mutation rate", 1):
        with lab.new_picture():
            lab.slide(slider, share)
        lab.wait_for("Finished")
    assert state(lab, "search.strategy.population_size, search.strategy.mutation_rate") == "2 1.0"
    lab.wait_for("population size 10, mutation rate 0.5", ".evo-earlier")
    with lab.new_picture():
        lab.press("Clear")
    with lab.new_picture():
        lab.press("Step")
    lab.wait_for("Paused. Generation 51")
    lab.press("Stop")
    lab.wait_for("Stopped")
    with lab.new_picture():
        lab.press("Step")
    lab.wait_for("Paused. Generation 0")
    with lab.new_picture():
        lab.press("Run")
    lab.wait_for("Finished. Generation 50")


def test_every_tab_and_strategy_and_the_scrubber(lab):
    lab.unfold("Problem")
    lab.choose("Problem", "People, recorded landscape")
    lab.wait_for("Recorded", ".evo-title")
    lab.unfold("Strategy")
    lab.press("Microscope")
    for strategy in sorted(STRATEGIES, key="NSGA2".__eq__):
        lab.choose("Strategy", strategy)
        lab.wait_for("Finished")
        assert settles(lab, "type(bench.wait().strategy).__name__", strategy)
        lab.wait_for(f"Generation {state(lab, 'search.generation - 1')}.", ".evo-page")
    lab.slide("Generation shown", 0.3)
    lab.wait_for("Generation 3.", ".evo-page")
    lab.slide("Generation shown", 1)
    lab.wait_for("Generation 10.", ".evo-page")
    lab.panel.locator(".widget-play button").first.click()
    lab.wait_for("Generation 1.", ".evo-page")
    tabs = lab.panel.locator(".evo-tabs button").all_inner_texts()
    assert len(tabs) == 10
    for tab in map(str.strip, tabs[2:-1]):
        with lab.new_picture():
            lab.press(tab)
    assert run_shown_python(lab) == "True"


def test_an_uploaded_table_becomes_a_saved_model(lab, tmp_path):
    script = "<script>window.struck=1</script><img src=x onerror=window.struck=1>"
    rows = [
        f"{row % 7};{row * 37 % 101},5;{'=1+1' if row % 7 > 3 else script}" for row in range(60)
    ]
    (tmp_path / "mine.csv").write_text("\n".join([f"$x^$;{script};<b>label", *rows]), "utf-8")
    lab.unfold("Problem")
    lab.upload(tmp_path / "mine.csv")
    lab.wait_for("Waiting")
    lab.choose("Target", "<b>label")
    lab.wait_for("predict <b>label in mine.csv", ".evo-title")
    lab.wait_for("$x^$", ".evo-reading")
    lab.wait_for("Finished")  # until its first frame, the card still shows the last problem's
    lab.wait_for("95% interval", ".evo-card")
    lab.unfold("Save")
    lab.press("Save model")
    lab.wait_for("search.npz", ".evo-saved")
    assert lab.python("print(evo.load_model('search.npz').target)") == "<b>label"
    assert run_shown_python(lab) == "True"
    assert lab.page.evaluate("window.struck") is None
    assert lab.panel.locator("mjx-container").count() == 0


def test_rapid_moves_and_a_rerun_leave_one_search_alive(server):
    lab = server
    lab.run_first_cell(SLOW)
    for move in range(20):
        lab.slide("Population size", 1 if move == 19 else move / 25)
    expect(lab.control("Population size").locator(".widget-readout")).to_have_text("50")
    lab.wait_for("Running. Generation 1")
    assert settles(lab, f"bench.search.strategy.population_size, {ALIVE}", "50 1")
    lab.press("Pause")
    lab.wait_for("Paused")
    assert settles(lab, ALIVE, "0")
    lab.press("Run")
    lab.wait_for("Running")

    lab.python("old = bench")
    lab.run_first_cell()
    lab.wait_for("Running. Generation 1")
    assert settles(lab, f"old is bench, {ALIVE}", "False 1")
    lab.press("Stop")
    lab.wait_for("Stopped")
    assert settles(lab, ALIVE, "0")
