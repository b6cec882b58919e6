"""The workbench without a browser: its controls are set from Python, as the browser would."""

import gc
import io
import itertools
import math
import subprocess
import sys
import threading
from dataclasses import dataclass
from html import unescape

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from PIL import Image

import evo_lib as evo
from evo_lib import stopping
from evo_lib.display.workbench import canvas, choosing, panel, problems, settings

SPACE = evo.Space(x=range(10), y=range(10), kind=["a", "b", "c"])
HOSTILE = ["<script>alert(1)</script>", "$x^$", "=1+1"]


def bowl(params):
    return {"error": (params["x"] - 3) ** 2 + abs(params["y"] - 7), "weights": params["y"]}


def descend(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descend(child)


class User:
    """Finds controls by the words that a user reads."""

    def __init__(self, *arguments, **options):
        self.bench = evo.Workbench(*arguments, **options)

    def __getitem__(self, name):
        found = (one for one in descend(self.bench) if name in self._names(one))
        return next(found)

    @staticmethod
    def _names(widget):
        return getattr(widget, "description", None), *widget._dom_classes

    def set(self, name, value):
        control = self[name]
        labelled = isinstance(control, widgets.Dropdown) and isinstance(value, str)
        setattr(control, "label" if labelled else "value", value)
        return self.settle()

    def press(self, name):
        assert not self[name].disabled
        self[name].click()
        return self.settle()

    def settle(self):
        search = self.bench.wait()
        assert self["evo-error"].value == ""
        return search

    def upload(self, name, text):
        file = {"name": name, "content": memoryview(text.encode()), "size": len(text), "type": ""}
        self["Upload a table"].set_state({"value": [file | {"last_modified": 0}]})
        self.settle()

    def shown(self):
        controls = widgets.IntSlider, widgets.FloatSlider, widgets.Dropdown
        visible = (one for one in descend(self.bench) if one.layout.display is None)
        return {one.description for one in visible if isinstance(one, controls)}

    def reproduces(self, **variables):
        exec(self.bench.code, variables)
        pyplot.close("all")
        return variables["search"].history == self.bench.search.history


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(panel, "REPLAY", 0)
    users = []

    def start(*arguments, **options):
        users.append(User(*arguments, **options))
        return users[-1]

    yield start
    for user in users:
        user.bench.close()
        user.bench.wait()


@pytest.fixture
def unpainted(monkeypatch):
    """Drawing is nearly all the time that a search of a toy takes."""
    monkeypatch.setattr(canvas.Canvas, "update", lambda *_: b"")


class Gate:
    """An objective that holds its nth call until it is stopped or let through."""

    fingerprint = "gate"

    def __init__(self, nth):
        self.nth, self.calls = nth, 0
        self.reached, self.open = threading.Event(), threading.Event()

    def __call__(self, params):
        self.calls += 1
        if self.calls == self.nth:
            self.reached.set()
            while not self.open.wait(0.005):
                stopping.checkpoint()
        return bowl(params)


def searches_alive():
    return sum(thread.name == "evo_lib search" for thread in threading.enumerate())


def test_the_default_is_the_classic_search_with_honest_scores(start):
    user = start(generations=3)
    search, data = user.settle(), evo.people()
    objective = evo.NetworkObjective(data)
    expected = evo.Search(evo.CLASSIC_SPACE, objective, evo.SteadyState(), search.seed).run(13)
    assert search.history == expected.history
    accuracy = objective.fit(expected.best.params).scores(data.test).loc["accuracy"]
    chose, tested = user["evo-card"].value.split("On 40 unseen test rows")
    assert f"<big>{expected.best.error:.4g}</big>" in chose
    assert f"{accuracy.score:.3f}</b><td>{accuracy.low:.3f} to {accuracy.high:.3f}" in tested
    assert "invented" in user["evo-title"].value
    user.set("Problem", "People, classic error")
    assert "test rows used for selection</h4><table>" in user["evo-card"].value


def test_the_first_curve_needs_no_heavy_import():
    code = "import sys, evo_lib; evo_lib.Workbench(generations=1).wait(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300).split()
    assert "evo_lib.training.compiled" in loaded
    assert not {"torch", "sklearn", "scipy.stats", "matplotlib.pyplot"} & set(loaded)


@pytest.mark.parametrize("strategy", settings.STRATEGIES)
def test_every_end_of_every_slider_works(start, unpainted, strategy):
    user = start(SPACE, bowl)
    user.set("Strategy", strategy)
    user.set("Generations", 3)
    names = sorted(user.shown() & {"Population size", "Mutation rate", "Elites"}, reverse=True)
    for ends in itertools.product(["min", "max"], repeat=len(names)):
        for name, end in zip(names, ends, strict=True):
            user.set(name, getattr(user[name], end))
        search = user.settle()
        for name in names:
            assert getattr(search.strategy, name.lower().replace(" ", "_")) == user[name].value
        assert search.generation == 4
        assert len({trial.genome for trial in search.history}) == len(search.history)
    assert user.set("Seed", 99).seed == 99
    longest = user.set("Generations", 200)
    assert longest.generation == 201 or "used up" in user["evo-status"].value
    assert user.set("Generations", 1).generation == 2


def test_only_controls_that_apply_are_shown(start, unpainted):
    user = start(SPACE, bowl)
    ours = {"Population size", "Mutation rate", "Selection", "Crossover", "Mutation"}
    user.set("Strategy", "Generational")
    assert user.shown() >= ours | {"Survival", "Elites"}
    user.set("Survival", "plus")
    assert "Elites" not in user.shown()
    user.set("Strategy", "HillClimb")
    assert user.shown() & ours == {"Mutation rate", "Mutation"}
    assert user.settle().strategy == evo.HillClimb()
    user.set("Strategy", "RandomSearch")
    assert user.shown() & ours == {"Population size"}


def test_pause_step_stop_and_run_reach_the_unbroken_search(start, unpainted):
    whole = evo.Search(SPACE, bowl, evo.SteadyState(), 4).run(generations=8).history
    gate = Gate(13)
    user = start(SPACE, gate, generations=8, seed=4)
    assert gate.reached.wait(60)
    assert user.press("Pause").history == whole[:12]
    assert user["evo-status"].value.startswith("<b>Paused")
    assert user.press("Step").history == whole[:13]
    assert user.press("Run").history == whole
    assert user.press("Stop").history == whole
    assert user.press("Step").history == whole[:10]
    assert user.press("Run").history == whole
    assert gate.calls == len(whole) + 1  # only the call that was cut short came twice


def test_a_search_stopped_within_a_generation_is_reproduced(start, unpainted):
    gate = Gate(4)
    user = start(SPACE, gate)
    assert gate.reached.wait(60)
    assert len(user.press("Stop").history) == 3
    assert "no evolution took place" in user["evo-status"].value
    assert user.reproduces(space=SPACE, objective=bowl)


def test_a_slider_cancels_the_search_under_way(start, unpainted):
    gate = Gate(3)
    user = start(SPACE, gate)
    old = user.bench.search
    assert gate.reached.wait(60)
    for size in range(11, 31):
        user["Population size"].value = size
    assert len(user.settle().history) == 30 + 50
    assert len(old.history) == 2


def test_closing_ends_the_search_and_frees_the_widgets(unpainted):
    before, gate = len(widgets.widget._instances), Gate(3)
    bench = evo.Workbench(SPACE, gate)
    assert gate.reached.wait(60)
    bench.close()
    assert len(bench.wait().history) == 2
    assert len(widgets.widget._instances) == before


def test_results_are_reused_until_the_objective_changes(start, unpainted):
    calls, shift = [], 0

    def objective(params):
        calls.append(tuple(params.values()))
        return params["x"] + shift

    user = start(SPACE, objective)
    user.settle()
    user.set("Mutation rate", 0.2)
    assert len(calls) == len(set(calls)) < 120
    shift = 100
    assert user.set("Mutation rate", 0.5).best.error >= 100

    noisy = start(SPACE, gate := Gate(0), reuse=False)
    noisy.settle()
    noisy.press("Run")
    assert gate.calls == 120


def test_memory_is_flat_over_200_runs(start, monkeypatch):
    monkeypatch.setattr(problems, "MOST_RESULTS", 100)
    draw, turn = canvas.Canvas.update, itertools.count()
    monkeypatch.setattr(canvas.Canvas, "update", lambda *a: b"" if next(turn) % 10 else draw(*a))
    user, blocks = start(objective=evo.toys.OneMax(), generations=10), []
    for run in range(230):
        user.set("Mutation rate", run // 100 / 10)
        user.set("Seed", run % 100)
        if run in (29, 229):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 200 * 50  # a search that was kept would cost 300 blocks
    assert searches_alive() == 0


def test_earlier_curves_are_labelled_drawn_and_cleared(start):
    user = start(SPACE, bowl, generations=5)
    user.settle()
    user.set("Population size", 4)
    user.set("Mutation rate", 0.1)
    legend, picture = user["evo-earlier"].value, user["evo-picture"].value
    assert "population size 10, mutation rate 0.5<" in legend
    assert "population size 4, mutation rate 0.5<" in legend
    user.bench._views.plot()(ax := pyplot.subplots(layout="constrained")[1])
    assert len(ax.figure.legends[0].get_texts()) == 2  # a saved figure names them too
    pyplot.close(ax.figure)
    user.press("Clear")
    assert user["evo-earlier"].value == ""
    assert user["evo-picture"].value != picture


def test_a_quick_frame_equals_one_drawn_from_scratch():
    searches = [evo.Search(SPACE, bowl, evo.SteadyState(), seed).run(30) for seed in (1, 2)]

    def plot(search):
        return lambda ax: evo.plots.convergence(search, ax=ax).set_ylim(-1, 50)

    reused = canvas.Canvas(6.4)
    frames = [reused.update(plot(search)) for search in searches]
    frames.append(canvas.Canvas(6.4).update(plot(searches[1])))
    assert frames[0] != frames[1] == frames[2]


@pytest.mark.parametrize("scale", [1e-7, 1e5, 1e9])
def test_long_numbers_stay_inside_the_picture(start, scale):
    user = start(SPACE, lambda params: (params["x"] - 5) * scale, generations=3)
    user.settle()
    ink = np.asarray(Image.open(io.BytesIO(user["evo-picture"].value)))[..., 3]
    assert not ink[0].any() and not ink[:, 0].any()


def test_an_error_shows_in_the_panel_and_run_goes_on(start, unpainted):
    calls = []

    def objective(params):
        calls.append(params)
        if len(calls) == 3:
            raise RuntimeError(HOSTILE[0])
        return bowl(params)

    user = start(SPACE, objective)
    assert len(user.bench.wait().history) == 2
    assert "<script>" not in user["evo-error"].value
    assert f"RuntimeError: {HOSTILE[0]}" in unescape(user["evo-error"].value)
    assert str(calls[2]) in unescape(user["evo-error"].value)
    assert len(user.press("Run").history) == 60


@pytest.mark.parametrize(
    ("space", "objective", "said"),
    [
        (SPACE, lambda params: math.nan, "no trial succeeded"),
        ({"x": [1]}, lambda params: 1, "used up"),
        (dict.fromkeys(HOSTILE, HOSTILE), lambda params: len(params["$x^$"]), "used up"),
    ],
)
def test_every_view_copes_with_an_odd_search(start, space, objective, said):
    user = start(space, objective)
    user.settle()
    user.set("Seeds", 5)
    assert said in user["evo-status"].value
    for tab in user["evo-tabs"].options:
        user.set("evo-tabs", tab)
        pages = [one.value for one in descend(user.bench) if isinstance(one, widgets.HTML)]
        assert "<script>" not in "".join(pages)


def test_only_the_visible_view_is_drawn(start):
    user = start(SPACE, bowl, generations=6)
    user.set("evo-tabs", "Microscope")
    picture = user["evo-picture"].value
    user.set("Seed", 5)
    assert "Generation 6." in user["evo-page"].value
    user.set("Generation shown", 2)
    assert "Generation 2." in user["evo-page"].value
    assert user["evo-picture"].value == picture


def test_many_seeds_equal_the_comparison_in_the_shown_python(start):
    user = start(generations=4)
    user.set("evo-tabs", "Many seeds")
    user.set("Mutation rate", 0.2)
    exec(user.bench.code, variables := {})
    pyplot.close("all")
    shown, expected = user.bench._views.comparison, variables["result"]
    assert shown.optimum == evo.people_landscape().optimum
    assert shown.curves["RandomSearch"].shape == (30, 14)
    np.testing.assert_equal(shown.curves, expected.curves)


@pytest.mark.parametrize("problem", [name for name in choosing.PROBLEMS if "file" not in name])
def test_the_shown_python_reproduces_each_problem(start, unpainted, problem):
    user = start(SPACE, bowl, generations=1)
    user.set("Population size", 2)
    assert user.set("Problem", problem).space != SPACE
    assert user.reproduces()


def test_the_shown_python_reproduces_operators_and_a_narrowed_space(start, unpainted):
    space = evo.Space({"x": range(10), "y": range(10), "class": HOSTILE, "$'": [(1, 2), (3, 4)]})
    user = start(space, bowl)
    user.set("Strategy", "Generational")
    user.set("Selection", "roulette")
    user.set("Elites", 3)
    genes = [one.children[1] for one in descend(user.bench) if "evo-gene" in one._dom_classes]
    genes[0].value, genes[2].value, genes[3].value = (2, 8), (0, 2), (1,)
    search = user.settle()
    assert search.space == space.narrow(x=range(2, 9), **{"class": HOSTILE[::2], "$'": [(3, 4)]})
    assert search.strategy == evo.Generational(selection="roulette", elites=3)
    assert user.reproduces(space=space, objective=bowl)


def test_a_strategy_of_ones_own_gets_the_sliders(start, unpainted, monkeypatch):
    @dataclass(frozen=True)
    class Copycat(evo.Strategy):
        def breed(self, search, rng):
            while True:
                yield evo.operators.redraw(search.population[0].genome, search.space, 0.5, rng)

    def swap(first, second, rng):
        return second

    for own in Copycat(80), evo.SteadyState(crossover=swap, mutation_rate=lambda _: 0.3):
        monkeypatch.setattr(sys.modules["__main__"], "mine", own, raising=False)
        user = start(SPACE, bowl, strategy=own)
        assert user.settle().strategy == own
        assert "Mutation rate" not in user.shown()
        assert user.set("Population size", 5).strategy.population_size == 5
        assert user.reproduces(space=SPACE, objective=bowl, mine=own)


def hostile_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 2)).round(3), columns=HOSTILE[1:])
    return table.assign(**{HOSTILE[0]: np.where(table["$x^$"] > 0, *HOSTILE[::2])})


def test_from_an_upload_to_saved_files(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    user, table = start(SPACE, bowl, generations=2), hostile_table()
    user.upload("../<b>mine.csv", table.to_csv(index=False, sep=";", decimal=","))
    assert user["Run"].disabled
    user.set("Target", HOSTILE[0])
    user.set("Metric", "AUC")
    user.set("Column", "=1+1")
    search = user.set("Its role", "ignored")
    assert (search.objective.data.features, search.objective.metric) == (["$x^$"], "auc")
    pages = [one.value for one in descend(user.bench) if isinstance(one, widgets.HTML)]
    assert "&lt;script&gt;" in user["evo-reading"].value and "<script>" not in "".join(pages)
    assert user.reproduces()

    (tmp_path / "search.csv").write_text("precious")
    for what in "figure", "history", "model":
        user.press(f"Save {what}")
    assert (tmp_path / "search.csv").read_text() == "precious"
    assert pd.read_csv("search-2.csv").error.tolist() == pytest.approx(search.to_frame().error)
    with Image.open("search.png") as figure:
        assert figure.size == (1600, 900)
    saved, fitted = evo.load_model("search.npz"), search.objective.fit(search.best.params)
    np.testing.assert_array_equal(saved.predict_proba(table), fitted.predict_proba(table))
    user.set("File name", "search.csv/inside")
    user.press("Save history")
    assert "Not saved" in user["evo-saved"].value


def test_a_bad_table_is_explained_and_can_be_corrected(start, unpainted):
    user = start(SPACE, bowl, generations=1)
    user.set("Problem", "Train on your file")
    user["File"].value = "no such file.csv"
    assert "no such file.csv" in user["evo-error"].value
    user.upload("a.csv", hostile_table().assign(same=1).to_csv(index=False))
    user["Target"].label = "same"
    assert "only one value" in user["evo-error"].value
    assert user["Run"].disabled
    assert user.set("Target", "$x^$").objective.data.task == "regression"
    user.set("Problem", "Train on Iris")
    assert user.set("Target", "petal width (cm)").objective.metric == "rmse"
    assert user.reproduces()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("objective", {"space": SPACE}),
        ("objective", {"space": SPACE, "objective": "bowl"}),
        ("space", {"objective": bowl}),
        ("space", {"space": [1, 2], "objective": bowl}),
        ("gene", {"space": {}, "objective": bowl}),
        ("strategy", {"strategy": evo.SteadyState}),
        ("strategy", {"strategy": "SteadyState"}),
        *(("generations", {"generations": bad}) for bad in (0, -1, 10**9, 2.5, "9")),
        *(("seed", {"seed": bad}) for bad in (-1, 10**30, None, True)),
        ("reuse", {"reuse": "no"}),
    ],
)
def test_bad_arguments_are_named(name, arguments):
    with pytest.raises((TypeError, ValueError), match=name):
        evo.Workbench(**arguments)
